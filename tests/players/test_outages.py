"""Whose fault was it? The world's is waited out, and only the model's is scored."""

import signal
import subprocess
import threading
import time

import pytest
from playing import PACBENCH, first_legal_ending, lines_of, posix_only
from servers import WARM_UP, Response, except_at, first_legal
from writers import CHAT, completion, writer

QUICK = ("--deadline-ms", 300)


@pytest.fixture(autouse=True)
def _short_run_on(monkeypatch):
    monkeypatch.setattr("pacbench.players.player._RUN_ON_SECONDS", 0.5)


def record(cli, server, *flags, path=""):
    cli("record", server.url + path, "-o", "game.zst", *flags).expect(0)
    return lines_of("game.zst")[1:]


def out_for(seconds, misbehave):
    """From the fifth question on. `misbehave` is told how long the outage has left."""
    until = []

    def behaviour(request):
        if request.number == WARM_UP + 4:
            until.append(time.monotonic() + seconds)
        left = until[0] - time.monotonic() if until else 0
        return misbehave(request, left) if left > 0 else first_legal(request)

    return behaviour


def frozen(request, left):
    time.sleep(left)
    return first_legal(request)


def dropped_late(request, left):
    time.sleep(0.8)


def restarting(request, left):
    """It drops one request, and then takes the next while it is still loading."""
    return None if request.number == WARM_UP + 4 else frozen(request, left)


@pytest.mark.parametrize(
    ("seconds", "misbehave"),
    [
        pytest.param(2.1, frozen, marks=pytest.mark.slow),
        (0.3, lambda request, left: Response(b"oops", 500)),
        (0.1, dropped_late),
        (1.0, restarting),
    ],
    ids=["frozen", "500", "dropped late", "restarting"],
)
def test_an_outage_changes_no_move_and_counts_as_a_retry(cli, serve, seconds, misbehave):
    roomy = ("--clock", "paused", "--deadline-ms", 700)  # A busy machine must not cost a move.
    *decisions, end = record(cli, serve(out_for(seconds, misbehave)), *roomy)
    assert end == first_legal_ending(0)
    assert decisions[4]["retries"] >= 1


def test_a_500_is_asked_again_no_sooner_than_it_says(cli, serve):
    times = []

    def behaviour(request):
        times.append(time.monotonic())
        is_out = request.number == WARM_UP
        return Response(b"", 500, {"Retry-After": 0.5}) if is_out else first_legal(request)

    record(cli, serve(behaviour))
    assert times[WARM_UP + 1] - times[WARM_UP] >= 0.45


@pytest.mark.parametrize(
    "finish", ["network_error", "insufficient_system_resource", "failed", "TIMEOUT", "cancelled"]
)
def test_a_reply_that_broke_off_is_asked_again(cli, serve, finish):
    broken = completion("")
    broken["choices"][0]["finish_reason"] = finish
    *decisions, end = record(cli, serve(except_at([2], lambda _: broken, writer())), path=CHAT)
    assert (end, decisions[2]["retries"]) == (first_legal_ending(0), 1)


@pytest.mark.parametrize(
    ("fault", "outcome", "asked"),
    [
        (lambda request: Response(b"oops", 500), "error", 4),
        (lambda request: None, "error", 4),
        pytest.param(lambda request: time.sleep(1.5), "timeout", 2, marks=pytest.mark.slow),
        (lambda request: frozen(request, 0.45), "timeout", 1),
    ],
    ids=["crashes", "drops", "hangs", "is slow"],
)
def test_a_fault_on_one_question_is_the_models(cli, serve, fault, outcome, asked):
    hard = []

    def behaviour(request):
        hard.extend([request.body] * (request.number == WARM_UP + 4))
        return fault(request) if request.body in hard else first_legal(request)

    server = serve(behaviour)
    *decisions, end = record(cli, server, *QUICK)
    assert (decisions[4]["outcome"], end["backups"]) == (outcome, 1)
    assert sum(request.body in hard for request in server.requests) == asked
    assert decisions[4].get("retries", 0) == asked - 1


@pytest.mark.slow
def test_a_server_that_stays_silent_stops_the_run(cli, serve):
    server = serve(except_at(range(999), lambda _: server.closing.wait() and None))
    ran = cli("record", server.url, "-o", "run", "--deadline-ms", 20, "--patience", 0.1)
    ran.expect(3, err="unavailable for 0.1 s (no reply came)")


@posix_only
@pytest.mark.slow
def test_a_suspended_recorder_asks_again(serve):
    all_four = threading.Barrier(4, timeout=60)

    def suspend(request):
        if all_four.wait() == 0:
            recorder.send_signal(signal.SIGSTOP)
            threading.Timer(1.5, recorder.send_signal, [signal.SIGCONT]).start()
        time.sleep(0.1)
        return first_legal(request)

    server = serve(except_at(range(8, 12), suspend))
    flags = ["--seeds", "0-3", "--parallel", "4", "--deadline-ms", "1000"]
    recorder = subprocess.Popen([*PACBENCH, "record", server.url, "-o", "run", *flags])
    assert recorder.wait() == 0
    games = [lines_of(f"run/seed-00{seed}.zst") for seed in range(4)]
    assert [game[-1] for game in games] == [first_legal_ending(seed) for seed in range(4)]
    assert all(any("retries" in line for line in game) for game in games)


@pytest.mark.parametrize("seeds", ["0", "0-1"], ids=["the last game", "an earlier one"])
@pytest.mark.parametrize("garbage", [Response(b"nonsense"), Response(status=400)])
def test_a_game_that_an_outage_ended_is_not_scored(cli, serve, tmp_path, seeds, garbage):
    last = first_legal_ending(0)["decisions"] - 1
    server = serve(except_at(range(last, 999), lambda _: garbage))
    command = ("record", server.url, "-o", "run", "--seeds", seeds)
    cli(*command).expect(3, err="nor does one that it answered before")
    assert not list(tmp_path.glob("run/*.zst"))
    server.behaviour = first_legal
    cli(*command).expect(0, out="Backups     0%")
    assert lines_of("run/seed-000.zst")[-1] == first_legal_ending(0)


def test_a_model_that_is_unclear_for_long_is_scored_while_it_answers_the_control(cli, serve):
    def behaviour(request):
        return first_legal(request) if request.body["tick"] == 0 else {"no": "idea"}

    *decisions, end = record(cli, serve(behaviour))
    assert end["backups"] == len(decisions) - 1 > 10
