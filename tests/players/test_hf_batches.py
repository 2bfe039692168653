"""A batch must answer as each question would be answered alone."""

import json

import pytest
from checkpoint_kinds import PLAYABLE, as_the_libraries_load_it
from playing import lines_of
from tiny_models import (
    OTHER_NETWORKS,
    Library,
    plain_likelihoods,
    plain_odds,
    save,
    torch,
    transformers,
)

import pacbench
from pacbench.jobs.quizzing.sets import positions
from pacbench.players.hf.source import Checkpoint, Source

pytestmark = pytest.mark.slow
hf_model = Library("pacbench.players.hf.model")

SHORT = "Pac-Man can go $legal. Which way?"  # For the networks that read a token at a time.


@pytest.fixture
def batch_sizes(monkeypatch):
    forward, sizes = transformers.LlamaForCausalLM.forward, []

    def counting(self, input_ids, **others):
        sizes.append(len(input_ids))
        return forward(self, input_ids, **others)

    monkeypatch.setattr(transformers.LlamaForCausalLM, "forward", counting)
    return sizes


def questions(number, **wording):
    info = pacbench.hf_player("any", **wording).info
    asked = [each.referee("quiz-1") for each in positions("quiz-1")[:number]]
    from pacbench.prompts.questions.messages import chat_messages

    return [hf_model.Question(chat_messages(each, info), each.legal()) for each in asked]


def loaded(kind, asked, writes, has_pictures=False, dtype=None):
    model = hf_model.LoadedModel.of(
        Checkpoint(Source.named(kind), dtype=dtype).pinned(None),
        {"chat_template_kwargs": {}},
        None,
        has_pictures,
    )
    model.choose_shortcuts(
        sorted(asked, key=lambda each: len(each.legal))[:: len(asked) - 1], 12 * writes
    )
    return model


def wrapped(kind, question):
    text = question.messages[0]["content"]
    return text if kind == "seq2seq" else f"user:\n{text}</s>assistant:\n"


@pytest.mark.parametrize("kind", ["chat", "seq2seq", "qwen3.5", *OTHER_NETWORKS])
def test_batched_odds_are_those_of_whole_passes(kind, monkeypatch):
    monkeypatch.setattr("pacbench.players.hf.likelihoods._MOST_PADDING_ON_A_CPU", 9)  # As on a GPU.
    network, _ = save(kind)
    asked = questions(6, prompt=SHORT)
    model = loaded(kind, asked, writes=False)
    assert model.shortcuts.batches
    assert model.shortcuts.cache or kind in ("mamba", "rwkv")
    for question, odds in zip(asked, model.odds(asked), strict=True):
        text = wrapped(kind, question)
        plain = plain_likelihoods(network, model.prompter.tokenizer, text, question.legal)
        found = {way: share * odds.legal_mass for way, share in odds.shares.items()}
        assert found == pytest.approx(plain, rel=5e-3, abs=0)


@pytest.mark.parametrize("kind", ["chat", "seq2seq", "qwen3.5", *OTHER_NETWORKS])
def test_a_batch_writes_what_generate_writes(kind, monkeypatch):
    monkeypatch.setattr("pacbench.players.hf.writing._STEPS_TO_START_AGAIN", 1)
    network, words = save(kind)
    network.generation_config.eos_token_id = ends = list(range(0, 400, 9))  # For uneven lengths.
    network.save_pretrained(kind)
    asked = questions(6, prompt=SHORT)
    model = loaded(kind, asked, writes=True)
    words = model.prompter.tokenizer
    for question, written in zip(asked, model.write(asked, 12), strict=True):
        start = torch.tensor([words.encode(wrapped(kind, question))])
        made = network.generate(start, max_new_tokens=12, do_sample=False)[0].tolist()
        made = made[1 if kind == "seq2seq" else start.shape[1] :]
        assert written.raw == words.decode([token for token in made if token not in ends])
        assert written.writing.is_cut_off == (made[-1] not in ends)
        assert model.write([question], 12)[0].raw == written.raw


@pytest.mark.parametrize(("kind", "has_cache"), [("chat", True), ("mamba", False)])
def test_half_precision_hides_no_wrong_cache(kind, has_cache):
    save(kind)
    assert loaded(kind, questions(6, prompt=SHORT), writes=False).shortcuts.cache == has_cache
    halved = loaded(kind, questions(6, prompt=SHORT), writes=False, dtype="bfloat16")
    assert halved.shortcuts[:2] == (True, has_cache)


def test_a_question_longer_than_any_in_the_trial_gets_no_shortcut():
    """The trial's are all shorter than the length at which this model's positions change."""
    PLAYABLE["Positions that change with the length"]()
    model = loaded("made", questions(6, prompt=SHORT), writes=False)
    assert model.shortcuts[:2] == (True, True)
    asked = [*questions(2, prompt=SHORT), *questions(2, prompt=SHORT + " Well?" * 300)]
    for question, odds in zip(asked, model.odds(asked), strict=True):
        plain = plain_odds(*as_the_libraries_load_it(), wrapped("made", question), question.legal)
        assert odds.shares == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize(("kind", "is_merged"), [("LoRA", True), ("LoRA on 4 bits", False)])
def test_an_adapter_is_merged_only_where_that_changes_nothing(kind, is_merged):
    PLAYABLE[kind]()
    model = loaded("made", questions(6, prompt=SHORT), writes=False)
    assert model.shortcuts[:3] == (True, True, is_merged)


def test_a_reply_that_could_outgrow_the_trial_is_written_as_the_plain_model_writes_it():
    PLAYABLE["Positions that change with the length"]()
    asked = questions(3, prompt=SHORT + " Well?" * 60)
    model = loaded("made", asked, writes=True)
    assert (model.shortcuts.cache, model._proven_length < 640) == (True, True)
    assert model.write(asked[:1], 400)[0].raw == model.write_plainly(asked[0], 400).raw
    model.choose_shortcuts(asked, 400)
    assert not model.shortcuts.batches
    assert [each.raw for each in model.write(asked[:2], 400)] == [
        model.write_plainly(each, 400).raw for each in asked[:2]
    ]


def test_no_kernel_is_fetched_from_the_hub():
    save("chat")
    assert not loaded("chat", questions(2), writes=False).network.module.use_kernels


def test_pictures_go_in_a_batch_too():
    save("vision")
    asked = questions(4, view="image")
    model = loaded("vision", asked, writes=False, has_pictures=True)
    assert model.shortcuts[:2] == (True, True)
    for question, odds in zip(asked, model.odds(asked), strict=True):
        assert odds.shares == pytest.approx(model.odds([question])[0].shares, abs=1e-4)


def test_paused_games_are_batched_and_pass_an_audit_that_is_not(cli, batch_sizes):
    save("chat")
    flags = ["--view", "routes", "--clock", "paused", "--seeds", "0-5", "--parallel", 5, "--json"]
    found = json.loads(cli("record", "hf/chat", *flags, "-o", "run").expect(0).out)
    assert max(batch_sizes) == 5
    assert not any("queueing" in warning for warning in found["warnings"])
    batch_sizes.clear()
    cli("audit", "run", "hf/chat", "--sample", 20).expect(0, out="Passed")
    assert set(batch_sizes[-30:]) == {1}


def test_the_realtime_clock_times_each_question_alone(cli, monkeypatch):
    save("chat")
    odds, sizes = hf_model.LoadedModel.odds, []
    monkeypatch.setattr(
        hf_model.LoadedModel, "odds", lambda m, asked: sizes.append(len(asked)) or odds(m, asked)
    )
    flags = ["--view", "routes", "--seeds", "0-1", "--parallel", 4, "--clock", "realtime"]
    cli("record", "hf/chat", *flags, "-o", "run").expect(0, err="one question at a time")
    assert set(sizes[-20:]) == {1}


@pytest.mark.parametrize("words", ["CUDA out of memory", "Invalid buffer size: 19.31 GiB"])
def test_a_batch_is_halved_when_memory_runs_out(cli, monkeypatch, words):
    save("chat")
    odds = hf_model.LoadedModel.odds

    def cramped(model, asked):
        if len(asked) > 4:
            raise RuntimeError(words)
        return odds(model, asked)

    monkeypatch.setattr(hf_model.LoadedModel, "odds", cramped)
    ran = cli("quiz", "hf/chat", "--view", "routes", "--questions", 32, "-o", "q.jsonl")
    ran.expect(0, err="now answers 4 questions at once")
    assert [line["outcome"] for line in lines_of("q.jsonl")[1:]] == ["answer"] * 32
