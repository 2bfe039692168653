"""A player in this process is held to the same rules as one behind HTTP."""

import asyncio
import signal
import subprocess
import sys
import time

import pytest
from checkpoints import Checkpoint
from playing import ROOT, first_legal_ending, lines_of, posix_only

import pacbench
from pacbench.players import blame, heartbeat
from pacbench.players.heartbeat import STALL_SECONDS

SUSPENDED = """
import os, signal, sys, time, pacbench
from checkpoints import Checkpoint

def suspend():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(0.05)

model = Checkpoint(at={20: suspend})
pacbench.record(model.as_player(sys.argv[1], None), sys.argv[2], deadline_ms=400)
"""


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["function", "chat function", "async function"])
def test_ctrl_z_is_not_scored(kind, tmp_path):
    command = [sys.executable, "-c", SUSPENDED, kind, tmp_path / "game.zst"]
    with subprocess.Popen(command, cwd=ROOT / "tests", stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        time.sleep(0.7)
        recorder.send_signal(signal.SIGCONT)
    _, *decisions, ending = lines_of("game.zst")
    assert (ending, sum("retries" in each for each in decisions)) == (first_legal_ending(0), 1)


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_slow_function_gets_no_second_try(is_busy, monkeypatch):
    monkeypatch.setattr(heartbeat, "STALL_SECONDS", STALL_SECONDS)  # The real threshold.

    def think():
        until = time.perf_counter() + 0.4
        while time.perf_counter() < until:
            is_busy or time.sleep(0.01)

    model = Checkpoint(at={20: think})
    (game,) = pacbench.record(model.decide, "game.zst", deadline_ms=300)
    assert (game.backups, model.calls) == (
        1,
        2 * game.decisions - 1,
    )  # The check asks the answered ones again.


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(blame, "_FIRST_PAUSE_SECONDS", 0.001)


def blank_at(is_blank, blank=""):
    model = Checkpoint()

    def chat(messages):
        move = model.chat(messages)
        return blank if is_blank(model.calls, messages[-1]["content"]) else move

    return pacbench.chat_player(chat)


@pytest.mark.parametrize("blank", ["", " \n", None])
@pytest.mark.parametrize(
    "calls", [range(10, 60, 3), range(10, 25)], ids=["at random", "for a time"]
)
def test_a_providers_blank_replies_are_not_scored(calls, blank):
    (game,) = pacbench.record(blank_at(lambda call, _: call in calls, blank), "game.zst")
    assert game.digest == first_legal_ending(0)["digest"]


def test_a_blank_that_one_question_always_gets_is_the_models_own():
    first = pacbench.Game(0).messages()[0]["content"]
    (game,) = pacbench.record(blank_at(lambda _, text: text == first), "game.zst")
    assert (game.backups, lines_of("game.zst")[1]["outcome"]) == (1, "invalid")


def test_blanks_that_never_end_stop_the_job(monkeypatch):
    monkeypatch.setattr(blame, "DEFAULT_OUTAGE_TIMEOUT", 0)
    with pytest.raises(pacbench.EndpointError, match="only blank replies") as stop:
        pacbench.record(blank_at(lambda call, _: call > 13), "game.zst")
    assert "Kept 10 answers" in stop.value.__notes__[0]


@pytest.mark.parametrize("parallel", [1, 8])
@pytest.mark.parametrize("kind", ["function", "chat function", "async function"])
@pytest.mark.parametrize(
    "error", [StopIteration, asyncio.CancelledError, SystemExit, KeyboardInterrupt]
)
def test_whatever_a_function_raises_comes_through(error, kind, parallel):
    def fail():
        raise error

    with pytest.raises(error):
        pacbench.record(Checkpoint(at={60: fail}).as_player(kind, None), "run", parallel=parallel)
