"""Games under way outlive any stop, and two models' games are never mixed."""

import json
import random
import subprocess
from collections import Counter

import pytest
from playing import PACBENCH, contents, first_legal_ending, lines_of
from servers import WARM_UP, Response, except_at, first_legal, nearest_pellet
from writers import CHAT, writer

from pacbench.jobs.asking.same_model import QUESTIONS

FOR_EVER = range(10**9)


def stop_mid_game(cli, serve, behaviour=first_legal, answers=10):
    server = serve(except_at(FOR_EVER[answers:], lambda _: Response(status=402), behaviour))
    ran = cli("record", server.url, "-o", "run", "--seeds", 0)
    ran.expect(3, err=f"Kept {answers} answers of games under way in run")


def test_a_killed_run_resumes_mid_game_and_buys_no_answer_twice(cli, serve, tmp_path):
    def kill(request):
        recorder.kill()
        recorder.wait()

    model = writer("{Other} is bad.\nAnswer: {way}", "Hmm.")
    server = serve(except_at([25], kill, model))
    command = ["record", server.url + CHAT, "-o", "run", "--seeds", "0-2", "--prompt", "2"]
    recorder = subprocess.Popen([*PACBENCH, *command, "--parallel", "3"])
    assert recorder.wait() != 0
    cli(*command).expect(0, err="Resuming 3 games after 2")
    assert sorted(contents(tmp_path / "run")) == [
        *(f"seed-00{seed}.zst" for seed in range(3)),
        "submission.json",
    ]
    games = [lines_of(f"run/seed-00{seed}.zst") for seed in range(3)]
    assert [game[-1] for game in games] == [first_legal_ending(seed) for seed in range(3)]
    assert all(line["thought"] == "Hmm." for game in games for line in game[1:-1])
    times_asked = Counter(json.dumps(request.body) for request in server.requests)
    repeats = sum(times_asked.values()) - len(times_asked)
    assert repeats <= WARM_UP + 25 + QUESTIONS + 3  # In the two checks, or in flight.


@pytest.mark.parametrize(
    ("damage", "kept"),
    [
        (lambda text: text[:-9], 9),
        (lambda text: text + b"\0" * 50, 10),
        (lambda text: text.replace(b'"tick":0,', b'"tick":1,'), 0),
        (lambda text: text[:20], 0),
    ],
    ids=["torn", "zeros", "edited", "no header"],
)
def test_a_damaged_journal_loses_only_what_is_damaged(cli, serve, tmp_path, damage, kept):
    stop_mid_game(cli, serve)
    (journal,) = tmp_path.glob("run/.*")
    journal.write_bytes(damage(journal.read_bytes()))
    server = serve(first_legal)
    ran = cli("record", server.url, "-o", "run", "--seeds", 0).expect(0)
    assert (f"after {kept} answers" in ran.err) == bool(kept)
    end = lines_of("run/seed-000.zst")[-1]
    assert (end, len(server.requests)) == (first_legal_ending(0), WARM_UP + 2 * end["decisions"])
    assert not list(tmp_path.glob("run/.*"))


def test_a_game_under_way_keeps_its_settled_parameters(cli, serve):
    wordy = serve(
        except_at(FOR_EVER[10:], lambda _: Response(status=402), writer("He goes {way}."))
    )
    cli("record", wordy.url + CHAT, "-o", "game.zst").expect(3, err="Kept ")
    server = serve(writer("He goes {way}."))
    cli("record", server.url + CHAT, "-o", "game.zst").expect(0, err="Resuming 1 game")
    assert {request.body["max_tokens"] for request in server.requests} == {16}


def test_another_models_answers_are_not_resumed(cli, serve):
    stop_mid_game(cli, serve, nearest_pellet)
    cli("record", serve(first_legal).url, "-o", "run", "--seeds", 0).expect(0, err="start again")
    assert lines_of("run/seed-000.zst")[-1] == first_legal_ending(0)


def test_a_model_that_samples_resumes_and_may_be_renamed(cli, serve):
    dice = random.Random(0)

    def sampler(request):
        return {dice.choice(request.body["legal"]): 1}

    stop_mid_game(cli, serve, sampler)
    command = ("record", serve(sampler).url, "-o", "run")
    cli(*command, "--seeds", "0-1").expect(0, err="Resuming 1 game after 10 answers")
    assert "Warning" not in cli(*command, "--seeds", "0-2", "--name", "New").expect(0).err


@pytest.mark.parametrize(
    "flags", [["--seeds", "0-1"], ["--seeds", "0-2"], ["--seeds", "0-1", "--name", "v2"]]
)
def test_a_new_checkpoint_neither_joins_nor_renames_the_old_games(cli, serve, tmp_path, flags):
    cli("record", serve(first_legal).url, "-o", "run", "--seeds", "0-1", "--name", "v1")
    before = contents(tmp_path / "run")
    ran = cli("record", serve(nearest_pellet).url, "-o", "run", *flags)
    ran.expect(1, err="recorded questions differently").expect(1, err="move run away and run")
    assert contents(tmp_path / "run") == before
