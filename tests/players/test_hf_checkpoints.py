"""`hf/` gives the odds that plain transformers and PEFT give for a folder, or it refuses."""

from pathlib import Path

import pytest
from checkpoint_kinds import (
    PLAYABLE,
    REFUSED,
    adapt,
    as_the_libraries_load_it,
    base,
    largest_difference,
    with_a_token,
)
from tiny_models import torch

import pacbench

pytestmark = pytest.mark.slow

ASKING = {"view": "routes", "wording": 1}


def quiz(**settings):
    return pacbench.quiz(pacbench.hf_player("made", **ASKING, **settings), "q.jsonl", 4)


@pytest.mark.parametrize("kind", PLAYABLE)
def test_a_checkpoint_has_the_odds_that_its_libraries_give(kind):
    PLAYABLE[kind]()
    before = torch.get_rng_state()
    quiz()
    assert torch.get_rng_state().equal(before)
    assert largest_difference("q.jsonl", *as_the_libraries_load_it(), **ASKING) < 0.001


@pytest.mark.parametrize("kind", REFUSED)
def test_a_checkpoint_that_would_play_in_part_is_refused(cli, kind):
    make, reason = REFUSED[kind]
    make()
    cli("quiz", "hf/made", "-o", "q.jsonl").expect(3, err=reason)
    assert not Path("q.jsonl").exists()


def test_an_adapter_whose_trainer_shrank_the_embeddings_plays_as_it_was_trained():
    network, words = base(vocab_size=512)
    tuned = adapt(with_a_token(network, words)).eval()
    quiz()
    assert largest_difference("q.jsonl", tuned, words, **ASKING) < 0.001
