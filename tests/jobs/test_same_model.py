"""The check that a player is the model that gave the stored answers."""

import itertools
import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from checkpoints import Checkpoint, behind_http, stored_files
from playing import contents, first_legal_ending, lines_of
from servers import Response, except_at, first_legal
from writers import CHAT, writer

import pacbench


@pytest.mark.slow
def test_a_checkpoint_that_differs_at_one_question_in_ten_is_caught_on_a_budget():
    def priced(checkpoint):
        return checkpoint.as_player("chat function", None)

    pacbench.record(priced(Checkpoint()), "old", seeds=range(3), clock="paused")
    caught = 0
    for version in range(1, 101):
        run = shutil.copytree("old", f"run-{version}")
        try:
            pacbench.record(priced(Checkpoint(version)), run, seeds=[0], clock="paused", max_cost=9)
        except pacbench.ChangedModelError:
            caught += 1
    assert caught >= 95


def by_pellets(question):
    routes = question["routes"]
    return min(routes, key=lambda way: routes[way]["nearest_pellet"] or 99)


def at_random(question, dice=random.Random(0)):  # noqa: B008
    return dice.choice(question["legal"])


def with_a_bug(question):
    return "nowhere" if question["tick"] % 4 == 1 else by_pellets(question)


@pytest.mark.parametrize("seeds", [range(3), range(5)], ids=["finished", "more seeds"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (Checkpoint().decide, by_pellets),
        (by_pellets, at_random),
        (at_random, by_pellets),
        (with_a_bug, by_pellets),
        (by_pellets, with_a_bug),
    ],
)
def test_an_edited_function_never_gets_the_old_score(old, new, seeds):
    pacbench.record(old, "run", seeds=range(3), name="mine")
    before = contents(Path("run"))
    with pytest.raises(pacbench.ChangedModelError):
        pacbench.record(new, "run", seeds=seeds, name="mine")
    assert contents(Path("run")) == before
    assert len(pacbench.record(old, "run", seeds=seeds, name="mine")) == len(seeds)


def named(name, behaviour=first_legal):
    return lambda request: behaviour(request) | {"model": name, "usage": {"cost": 0.01}}


@pytest.mark.parametrize("out", [("record", "-o", "run"), ("quiz", "-o", "a.jsonl")])
def test_a_new_name_from_the_server_is_a_new_model(cli, serve, out):
    server = serve(except_at(range(50, 10**6), named("step-2000"), named("step-1000")))
    command = (out[0], server.url, *out[1:], "--parallel", 1)
    cli(*command).expect(1, err="now names its model step-2000, and not step-1000")
    cli(*command, "--max-cost", 0.1).expect(1, err="now names its model step-2000")
    assert not any(b"step-2000" in data for data in stored_files().values())
    server.behaviour = named("step-1000")
    cli(*command, "--max-cost", 0.6).expect(3, err="Kept ")


def test_a_pool_of_servers_may_give_several_names(cli, serve):
    url = serve(lambda request: named(f"node-{request.number % 7}")(request)).url
    for seeds in ("0", "0-1"):
        cli("record", url, "-o", "run", "--seeds", seeds).expect(0, err="More than one model")


@pytest.mark.parametrize("status", [401, 404, 503, None])
def test_games_are_renamed_only_once_they_are_checked(cli, serve, status):
    server = serve(first_legal)
    command = ("record", server.url, "-o", "run", "--seeds", 0, "--patience", 0, "--name")
    cli(*command, "V1").expect(0)
    before, server.behaviour = contents(Path("run")), lambda _: Response(status=status)
    if status is None:
        server.close()
    cli(*command, "V2").expect(3, err="Nothing was renamed")
    assert contents(Path("run")) == before


def test_an_audit_never_uses_the_answers_of_another_address(cli, serve):
    honest, other = (serve(named("m", behind_http(Checkpoint(version)))) for version in (0, 1))
    cli("record", honest.url, "-o", "run", "--seeds", "0-3").expect(0)
    for server in (honest, other):
        cli("audit", "run", server.url, "--max-cost", 1).expect(3, err="Kept 97 answers")
    cli("audit", "run", other.url).expect(1, err="Resuming after 97", out="Failed")
    cli("audit", "run", honest.url).expect(0, err="Resuming after 97", out="Passed")


def test_a_journal_with_other_negotiated_parameters_is_set_aside(cli, serve):
    def chat(template):
        return serve(lambda request: writer(template)(request) | {"usage": {"cost": 0.01}}).url

    wordy, brief = chat("He goes {way}.") + CHAT, chat("{way}") + CHAT
    cli("record", wordy, "-o", "other", "--seeds", 1, "--max-cost", 0.2).expect(3)
    cli("record", brief, "-o", "run", "--seeds", 0).expect(0)
    (journal,) = Path("other").glob(".*")
    shutil.copy(journal, "run")
    cli("record", brief, "-o", "run", "--seeds", "0-1").expect(0, err="other parameters")
    assert Path("run/.set-aside-1", journal.name).read_bytes() == journal.read_bytes()


def test_a_quiz_file_that_is_deleted_mid_job_is_written_again(cli, serve):
    def deleting(request):
        Path("a.jsonl").unlink()
        return first_legal(request)

    behaviour = except_at([9], lambda _: Response(status=402), except_at([5], deleting))
    cli("quiz", serve(behaviour).url, "-o", "a.jsonl", "--parallel", 1).expect(3, err="Kept 9")
    assert len(lines_of("a.jsonl")) == 1 + 9


def test_another_models_unfinished_game_does_not_condemn_the_finished_ones(cli, serve):
    def other(request):
        is_over = request.number > 60
        return Response(status=402) if is_over else {request.body["legal"][-1]: 1}

    server = serve(except_at(range(40, 99), other))  # It changes just after the first check.
    cli("record", serve(first_legal).url, "-o", "run", "--seeds", "0-2").expect(0)
    cli("record", server.url, "-o", "run", "--seeds", "0-3").expect(3, err="of games under way")
    ran = cli("record", serve(first_legal).url, "-o", "run", "--seeds", "0-3")
    ran.expect(0, err="1 unfinished game will start again")
    assert lines_of("run/seed-003.zst")[-1] == first_legal_ending(3)


@pytest.mark.parametrize("agent", [False, True])
def test_a_server_that_rounds_differently_from_its_cache_is_the_same_model(
    serve, monkeypatch, agent
):
    seeds = itertools.count()  # The check is statistical, and about one draw in 60 would fail it.
    dice = SimpleNamespace(Random=lambda seed=None: random.Random(seed or next(seeds)))
    monkeypatch.setattr("pacbench.jobs.asking.same_model.random", dice)
    seen, first_time, from_the_cache = set(), Checkpoint(), Checkpoint(1, one_in=5)

    def behaviour(request):
        question = request.body | {"agent": None}
        model = from_the_cache if str(question) in seen else first_time
        seen.add(str(question))
        return {model.decide(question): 1}

    player = pacbench.endpoint(serve(behaviour).url, view="routes", agent=agent)
    for games in (4, 5):
        assert len(pacbench.record(player, "run", seeds=range(games), clock="paused")) == games


@pytest.mark.parametrize("luck", [2, 12, 242, 298])
def test_a_model_that_samples_keeps_its_games_when_chance_fails_the_last_check(luck):
    def play():
        seeds = range(3 * luck, 3 * luck + 3)
        return pacbench.record(lambda q: at_random(q, dice), "run", seeds=seeds, name="mine")

    dice = random.Random(luck)
    with pytest.raises(pacbench.ChangedModelError, match="may be chance"):
        play()
    games = {path: path.read_bytes() for path in Path("run").glob("*.zst")}
    assert len(games) == len(play()) == 3
    assert games == {path: path.read_bytes() for path in games}
