"""The blocking functions: their threads, their event loops and Ctrl-C."""

import asyncio
import contextvars
import multiprocessing
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from playing import KNOWN, first_legal_ending, lines_of, posix_only

import pacbench


def first_legal(question):
    return question["legal"][0]


async def first_legal_async(question):
    return first_legal(question)


def digest(player, out="game.zst", **options):
    return pacbench.record(player, out, seeds=[0], clock="paused", **options)[0].digest


def test_jobs_run_side_by_side_in_several_threads():
    everyone = threading.Barrier(3, timeout=60)

    def job(number):
        own, threads = threading.current_thread(), set()

        def player(question):
            if not threads:
                everyone.wait()
            threads.add(threading.current_thread())
            return first_legal(question)

        return digest(player, f"{number}.zst"), threads == {own}

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(job, range(3))) == [(first_legal_ending(0)["digest"], True)] * 3


def test_as_many_calls_go_at_once_as_the_user_asks_for():
    everyone, calls = threading.Barrier(48, timeout=60), iter(range(10**6))

    def player(question):
        if next(calls) < 48:
            everyone.wait()
        return first_legal(question)

    assert pacbench.quiz(player, "quiz.jsonl", 48, parallel=48).invalid == 0


def test_a_job_leaves_no_thread_behind():
    before = set(threading.enumerate())
    pacbench.quiz(first_legal, "quiz.jsonl", 48, parallel=8)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


def test_a_users_background_task_rests_between_jobs_and_is_kept():
    tasks = []

    async def player(question):
        tasks[:] = tasks or [asyncio.create_task(asyncio.Event().wait())]
        return first_legal(question)

    digest(player)
    assert not tasks[0].get_loop().is_running()
    assert not tasks[0].done()
    tasks[0].cancel()
    digest(player, "again.zst")
    assert tasks[0].cancelled()


@posix_only
def test_a_plain_function_may_use_what_belongs_to_its_callers_thread():
    local = threading.local()  # As torch.no_grad() keeps its state.
    local.is_set = True
    with closing(sqlite3.connect(":memory:")) as database:

        def player(question):
            assert local.is_set
            signal.signal(signal.SIGUSR1, signal.getsignal(signal.SIGUSR1))
            return database.execute("select ?", [first_legal(question)]).fetchone()[0]

        async def cell():
            return digest(player, "cell.zst")

        assert digest(player) == asyncio.run(cell()) == first_legal_ending(0)["digest"]


@pytest.mark.parametrize(("is_async", "parallel"), [(False, 1), (False, 2), (True, 1)])
def test_context_variables_reach_a_function(is_async, parallel):
    variable, seen = contextvars.ContextVar("mine", default=None), set()

    def player(question):
        seen.add(variable.get())
        return first_legal(question)

    async def async_player(question):
        return player(question)

    variable.set("set")
    digest(async_player if is_async else player, parallel=parallel)
    assert seen == {"set"}


@pytest.mark.parametrize("error", [KeyError, SystemExit, KeyboardInterrupt])
def test_the_next_job_gets_the_same_loop_however_one_ended(error):
    loops = set()

    async def player(question):
        loops.add(asyncio.get_running_loop())
        return first_legal(question)

    async def failing(question):
        raise error

    digest(player, "before.zst")
    with pytest.raises(error):
        pacbench.record(failing, "failed", parallel=2)
    digest(player, "after.zst")
    assert len(loops) == 1


@pytest.mark.parametrize("is_async", [False, True])
def test_a_function_may_run_a_job_of_its_own(is_async):
    inner = []

    def player(question):
        if not inner:
            inner.append(digest(first_legal, "inner.zst"))
        return first_legal(question)

    async def async_player(question):
        return player(question)

    assert [digest(async_player if is_async else player)] == inner


@posix_only
def test_a_forked_child_runs_jobs():
    expected = digest(first_legal_async)
    child = multiprocessing.get_context("fork").Process(
        target=digest, args=[first_legal_async, "child.zst"], kwargs={"parallel": 2}, daemon=True
    )
    child.start()
    child.join(60)
    assert pacbench.verify("child.zst").digest == expected == digest(first_legal, "after.zst")


def interrupted(command, is_ready):
    """Presses Ctrl-C once, and returns the exit code and the rest of stderr."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        try:
            assert any(is_ready(line) for line in job.stderr)
            job.send_signal(signal.SIGINT)
            return job.wait(60), job.stderr.read()
        finally:
            job.kill()


HANGING = """
import sys, time, pacbench
calls = iter(range(10**6))

def player(question):
    if next(calls) == 12:
        print("stuck", file=sys.stderr)
        time.sleep(999)
    return question["legal"][0]

try:
    pacbench.record(player, "run", seeds=[0], clock="paused", parallel={}, verbose=True)
except KeyboardInterrupt:
    sys.exit(130)
"""


@posix_only
@pytest.mark.parametrize("parallel", [1, 2])
def test_ctrl_c_ends_a_function_that_hangs_and_the_game_resumes(parallel):
    command = [sys.executable, "-c", HANGING.format(parallel)]
    code, said = interrupted(command, lambda line: line == "stuck\n")
    assert (code, "Kept 12 answers" in said) == (130, True), said
    assert len(lines_of(*Path("run").glob(".*"))) == 1 + 12
    assert digest(first_legal, "run", name="player") == first_legal_ending(0)["digest"]


@posix_only
def test_a_bot_shows_progress_and_stops_at_ctrl_c():
    script = (
        "import pacbench.cli, pacbench._util.progress as progress\n"
        "progress._SECONDS_TO_FIRST_LINE = 0\n"
        "pacbench.cli.main()"
    )
    arguments = ["record", "bot:search", "-o", "run", "--seeds", "0-9999"]
    code, said = interrupted([sys.executable, "-c", script, *arguments], lambda line: "/10" in line)
    assert (code, said.endswith("Interrupted.\n")) == (130, True), said
    assert not list(Path("run").glob(".*lock"))


@pytest.mark.slow
@pytest.mark.parametrize("step", ["__init__", "odds"])
def test_ctrl_c_reaches_a_hugging_face_model_while_it_loads_or_computes(step, monkeypatch):
    pytest.importorskip("tiny_models").save("chat", 0)

    def hang(*_):
        assert threading.current_thread() is threading.main_thread()
        signal.raise_signal(signal.SIGINT)
        threading.Event().wait(60)

    monkeypatch.setattr(f"pacbench.players.hf.model.LoadedModel.{step}", hang)
    with pytest.raises(KeyboardInterrupt):
        digest(pacbench.hf_player("chat", view="routes"))


@pytest.mark.parametrize("call", ["pacbench.verify(file)", "pacbench.cli.run(['verify', file])"])
def test_verify_does_not_import_anyio(call):
    file = str(KNOWN / "time-cap-a.jsonl")
    script = f"import sys, pacbench.cli; file = {file!r}; {call}; print('anyio' in sys.modules)"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert said.split()[-1] == "False"
