"""No job mixes two models, buys an answer twice or loses one, whatever the player."""

import multiprocessing
import os
import random
import shutil
import tempfile
from pathlib import Path

import pytest
from checkpoints import JOBS, LAST_ANSWER, Checkpoint
from playing import contents, lines_of, posix_only
from servers import WARM_UP, Response, except_at, first_legal
from writers import CHAT, completion, writer

import pacbench
from pacbench.jobs.asking.same_model import QUESTIONS

KINDS = ["url", "chat url", "function", "chat function", "async function", "hf"]


def behind_http(checkpoint):
    def behaviour(request):
        if "messages" in request.body:
            return completion(checkpoint.chat(request.body["messages"]))
        return {checkpoint.decide(request.body): 1}

    return behaviour


def stored_files():
    roots = [Path(), Path(os.environ["XDG_STATE_HOME"])]
    found = [path for root in roots for path in root.rglob("*") if path.is_file()]
    return {p: p.read_bytes() for p in found if p.parts[0] != "chat" and p.name[-4:] != "lock"}


def outcome(result):
    if isinstance(result, pacbench.Audit):
        return result.verdict, result.agreement
    return result.accuracy if isinstance(result, pacbench.QuizResult) else list(result)


@posix_only
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("job", JOBS)
def test_a_second_process_a_kill_and_a_changed_model(job, kind, serve, monkeypatch, tmp_path):
    forking = multiprocessing.get_context("fork")  # A new Python would import PyTorch again.
    server, hanging = serve(None), forking.Event()
    stuck = Checkpoint(on_hang=lambda: hanging.set() or server.closing.wait())
    save = pytest.importorskip("tiny_models").save if kind == "hf" else lambda *_: None

    def player(checkpoint):
        save("chat", checkpoint.version)
        server.behaviour = behind_http(checkpoint)
        return checkpoint.as_player(kind, server.url, monkeypatch.setattr)

    def on_another_node(player):
        os.environ["TMPDIR"] = tempfile.tempdir = str(tmp_path)
        JOBS[job](player)

    if "audit" in job:
        pacbench.record(player(Checkpoint()), "entry", seeds=range(3), clock="paused")
    first = forking.Process(target=on_another_node, args=[player(stuck)])
    first.start()
    try:
        assert hanging.wait(60)
        before = stored_files()
        with pytest.raises(pacbench.PacbenchError, match="another pacbench is writing"):
            JOBS[job](player(second := Checkpoint()))
        assert (second.calls, stored_files()) == (0, before)
    finally:
        first.kill()
        first.join()

    if job == "audit":  # It has no result to protect, so the new model gets its own verdict.
        state = Path(os.environ["XDG_STATE_HOME"], "pacbench")
        (log,) = state.glob("*.jsonl")
        assert JOBS[job](player(Checkpoint(1))).verdict == "failed"
        (state / ".set-aside-1" / log.name).rename(log)
    else:
        with pytest.raises(pacbench.ChangedModelError):
            JOBS[job](player(Checkpoint(1, one_in=2 if job == "kept audit" else 10)))
    assert stored_files() == before

    resumed = JOBS[job](player(again := Checkpoint()))
    assert not [path for path in stored_files() if path.name[0] == "." or path.is_absolute()]
    warm_up = {"function": 0, "hf": WARM_UP + 4}.get(kind, WARM_UP)  # hf/ also tries its template.
    if job == "kept audit":  # Its seeds are drawn at random, so its games say what it had to ask.
        assert pacbench.leaderboard(".").unranked[0].id == "entry"
        moves = sum(lines_of(path)[-1]["decisions"] for path in Path("entry/fresh").glob("*.zst"))
        assert (resumed.verdict, resumed.fresh.fresh.games) == ("passed", 3)
        needed, checks = (
            warm_up + resumed.evidence.draws + moves,
            resumed.evidence.draws + QUESTIONS,
        )
    else:
        shutil.rmtree("out", ignore_errors=True)
        Path("out.jsonl").unlink(missing_ok=True)
        unbroken = Checkpoint()
        assert outcome(resumed) == outcome(JOBS[job](player(unbroken)))
        needed, checks = unbroken.calls, QUESTIONS
    assert LAST_ANSWER + again.calls == needed + warm_up + checks


def test_a_checkpoint_that_differs_at_one_question_in_ten_is_caught_on_a_budget():
    def priced(checkpoint):
        def chat(messages):
            return pacbench.ChatReply(checkpoint.chat(messages), cost_usd=0.01)

        return pacbench.chat_player(chat, view="routes")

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
