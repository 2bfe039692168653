"""The table of promises: each fault, in every job, with every kind of player.

No job mixes two models, overspends, scores an outage, loses an answer or stores a key.
"""

import itertools
import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import pytest
import zstandard
from checkpoints import (
    AGENTS,
    KINDS,
    LAST_ANSWER,
    OVER_HTTP,
    Checkpoint,
    ProviderError,
    behind_http,
    stored_files,
)
from playing import lines_of, posix_only
from servers import WARM_UP

import pacbench
from pacbench.jobs.agents.served_agent import ServedAgent
from pacbench.jobs.asking.same_model import QUESTIONS
from pacbench.players.serving import serving

JOBS = ["record", "quiz", "audit", "kept audit", "suite"]
GAMES = {"seeds": range(3), "clock": "paused"}
KEY = "sk-proj-0123456789abcdefghij"


class FailedSuiteError(pacbench.PacbenchError):
    pass


def table(*without):
    """Pairs each job with each kind of player, though a suite's file can name no function.

    `make test` runs one diagonal, which has every job and every kind but hf/.
    """
    kinds = [kind for kind in KINDS if kind not in without]
    quick_kinds = [kind for kind in kinds if kind != "hf"]
    diagonal = list(zip([*reversed(JOBS), *JOBS], quick_kinds, strict=False))
    pairs = [
        pytest.param(job, kind, marks=[] if (job, kind) in diagonal else pytest.mark.slow)
        for job, kind in itertools.product(JOBS, kinds)
        if job != "suite" or kind in (*OVER_HTTP, "hf")
    ]
    return pytest.mark.parametrize(("job", "kind"), pairs)


class Bench:
    """Runs one job with one kind of player, whose model is the checkpoint that was last served."""

    def __init__(self, job, kind, url, patch):
        self.job, self.kind, self.url, self._patch = job, kind, url, patch

    def serve(self, checkpoint):
        if self.kind == "hf":
            pytest.importorskip("tiny_models").save("chat", checkpoint.version)
        self.checkpoint = checkpoint
        self.player = checkpoint.as_player(self.kind, self.url, self._patch)
        return checkpoint

    def run(self, checkpoint=None, **options):
        if checkpoint:
            self.serve(checkpoint)
        if self.job == "suite":
            return self._suite(**options)
        if self.job == "record":
            return list(pacbench.record(self.player, "out", parallel=1, **GAMES, **options))
        if self.job == "quiz":
            return pacbench.quiz(self.player, "out.jsonl", 70, parallel=1, **options).accuracy
        if self.job == "kept audit":
            options |= {"sample": 8, "fresh": 3, "keep": True, "by": "ada"}
        else:
            options |= {"sample": 70, "fresh": 3 if self.kind in AGENTS else None}
        self.audit = found = pacbench.audit("entry", self.player, seed=1, **options)
        if self.job == "kept audit":  # Each draws other seeds.
            games = [lines_of(path)[1:-1] for path in Path("entry/fresh").glob("*.zst")]
            self.fresh_moves = sum(map(len, games))
            return len(games), {line["outcome"] for game in games for line in game}
        return found.verdict, found.agreement, found.fresh and found.fresh.fresh.mean

    def _suite(self, max_cost=None):
        named = "hf/./chat" if self.kind == "hf" else self.player.access.url
        lines = [
            'views = "routes"',
            'seeds = "0-2"',
            'clock = "paused"',
            "quiz = 8",
            "parallel = 1",
        ]
        lines += ["[[players]]", f'player = "{named}"', 'name = "Ours"']
        lines += [f"patience = {self.checkpoint.patience}"] * (self.kind != "hf")
        lines += ["agent = true"] * (self.kind in AGENTS)
        Path("s.toml").write_text("\n".join([f"max_cost = {max_cost}"] * bool(max_cost) + lines))
        found = pacbench.suite("s.toml", "out")
        if found.failures:
            raise FailedSuiteError(" ".join(found.failures.values()))
        (cell,) = found.to_dict()["cells"]
        return cell["mean"], cell["backup_rate"], cell["quiz_mark"]

    def run_anew(self, checkpoint):
        """What a job that was never disturbed gives."""
        for folder in ("out", "entry/fresh"):
            shutil.rmtree(folder, ignore_errors=True)
        Path("out.jsonl").unlink(missing_ok=True)
        return self.run(checkpoint)


@pytest.fixture
def bench(job, kind, serve, monkeypatch, no_figures):
    agent = ServedAgent(lambda: bench.checkpoint.make())
    with serving(agent, "127.0.0.1", 0) as host:
        server = serve(lambda request: behind_http(bench.checkpoint)(request))
        bench = Bench(
            job, kind, host if kind == "served agent" else server.url, monkeypatch.setattr
        )
        if "audit" in job:
            bench.serve(Checkpoint())
            pacbench.record(bench.player, "entry", **GAMES)
        yield bench


def in_a_process(work):
    """A new Python would import PyTorch again."""
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def answers_kept():
    return {
        path: data for path, data in stored_files().items() if path.suffix in (".zst", ".jsonl")
    }


@posix_only
@table()
@pytest.mark.slow
def test_a_second_process_a_kill_and_a_changed_model(bench, job, kind, tmp_path):
    hanging, released = multiprocessing.Event(), threading.Event()
    bench.serve(Checkpoint(at={LAST_ANSWER: lambda: hanging.set() or released.wait(100)}))

    def on_another_node():
        os.environ["TMPDIR"] = tempfile.tempdir = str(tmp_path)
        bench.run()

    first = in_a_process(on_another_node)
    try:
        assert hanging.wait(60)
        before, answers = stored_files(), answers_kept()
        with pytest.raises(pacbench.PacbenchError, match="another pacbench is writing"):
            bench.run(second := Checkpoint())
        assert (second.calls, stored_files()) == (0, before)
    finally:
        first.kill()
        first.join()
        released.set()

    other = Checkpoint(1, one_in=2 if job == "kept audit" or kind in AGENTS else 10)
    if job == "audit":  # It has no result to protect, so the new model gets its own verdict.
        found = bench.run(other)
        state = Path(os.environ["XDG_STATE_HOME"], "pacbench")
        assert found == bench.run(other)
        assert kind in AGENTS or found[0] == "failed"
        for path in (state / ".set-aside-1").iterdir():
            path.rename(state / path.name)
    else:
        with pytest.raises(FailedSuiteError if job == "suite" else pacbench.ChangedModelError):
            bench.run(other)
    assert answers_kept() == answers if job == "suite" else stored_files() == before

    resumed = bench.run(again := Checkpoint())
    assert not [p for p in stored_files() if p.name.endswith("journal") or p.is_absolute()]
    if job == "kept audit":
        assert (resumed, pacbench.leaderboard(".").unranked[0].id) == ((3, {"answer"}), "entry")
        return
    assert resumed == bench.run_anew(unbroken := Checkpoint())
    if job != "suite" and kind not in AGENTS:  # No answer is bought twice, but for the check.
        warm_up = {"function": 0, "hf": WARM_UP + 4}.get(kind, WARM_UP)  # hf/ tries its template.
        assert LAST_ANSWER + again.calls == unbroken.calls + warm_up + QUESTIONS


@table("hf", "async function")  # The weights of hf/ are in memory.
def test_a_model_that_changes_during_the_job(bench, job):
    changing = Checkpoint(one_in=2)
    changing.at = {LAST_ANSWER: lambda: setattr(changing, "version", 1)}
    with pytest.raises(pacbench.PacbenchError, match="seems to have changed during this call"):
        bench.run(changing)
    if job == "kept audit":  # Or a server could have a bad draw played again.
        assert len(list(Path("entry/fresh").glob("*.zst"))) == 3
        assert '"model_changed": true' in Path("entry/fresh/audit.json").read_text()
        return
    assert any(".set-aside-1" in path.parts for path in stored_files())
    assert bench.run(Checkpoint()) == bench.run_anew(Checkpoint())


@table("function", "hf", "async function")  # The first two have no price.
def test_a_budget_holds_and_each_resume_gets_further_or_stops_at_once(bench, job, kind):
    budget, stops = 0.3, 0
    while True:
        before, paid = stored_files(), Checkpoint()
        try:
            found = bench.run(paid, max_cost=budget)
            break
        except (pacbench.BudgetError, FailedSuiteError) as error:
            said, stops = str(error), stops + 1
        finally:
            assert paid.calls * paid.price <= budget + paid.price * 1.001
        assert stops < 30
        if "takes about $" in said:
            assert paid.calls <= WARM_UP * (2 if job == "suite" else 1) or stored_files() != before
            budget += 0.3
        else:
            assert stored_files() != before
    assert stops
    assert found == bench.run_anew(Checkpoint())


@table("hf")
def test_an_outage_is_never_scored(bench, kind):
    def fail():
        raise ProviderError(503, "overloaded")

    failing = bench.serve(Checkpoint(at=dict.fromkeys(range(LAST_ANSWER, LAST_ANSWER + 5), fail)))
    if kind not in OVER_HTTP:  # An exception stops the job, which is then resumed.
        with pytest.raises(ProviderError):
            bench.run()
        bench.serve(Checkpoint())
    assert bench.run() == bench.run_anew(Checkpoint())
    assert failing.calls > LAST_ANSWER


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@table()
def test_a_failed_write_is_named_and_loses_no_answer(bench, job):
    import resource

    here, there = multiprocessing.Pipe()
    child = multiprocessing.Value("i")

    def fill_the_disk():
        resource.prlimit(child.value, resource.RLIMIT_FSIZE, (0, 0))

    def run():
        child.value = os.getpid()
        try:
            there.send(f"no error: {bench.run()}")
        except Exception as error:
            there.send(f"{isinstance(error, pacbench.PacbenchError)} {error}")

    bench.serve(Checkpoint(at={LAST_ANSWER: fill_the_disk}))
    in_a_process(run).join()
    assert here.recv().startswith("True cannot write ")
    resumed = bench.run(again := Checkpoint())
    assert resumed == bench.run_anew(unbroken := Checkpoint())
    if job in ("record", "quiz") and bench.kind not in AGENTS:
        assert again.calls <= unbroken.calls - LAST_ANSWER + 2 * WARM_UP + QUESTIONS + 1


@table("hf", "async function")
def test_a_key_in_an_error_reaches_no_file_and_no_message(bench, kind, monkeypatch, capfd, caplog):
    monkeypatch.setenv("PACBENCH_API_KEY" if "url" in kind else "OPENAI_API_KEY", KEY)
    caplog.set_level("INFO")
    words = f"the key {KEY} is not valid"

    def refuse():
        if kind in OVER_HTTP:
            raise ProviderError(400, words)
        return words  # What a function raises goes to its own caller, but what it says is stored.

    def stop():
        raise ProviderError(402, words if kind in OVER_HTTP else "no credit")

    said = []
    for troubles in ({20: refuse} | dict.fromkeys(range(LAST_ANSWER, 999), stop), {}):
        try:
            bench.run(Checkpoint(at=troubles, patience=0.2))
        except (pacbench.PacbenchError, ProviderError):
            said.append(traceback.format_exc())
        for path, data in stored_files().items():
            assert KEY.encode() not in (
                zstandard.decompress(data) if path.suffix == ".zst" else data
            )
    assert said
    assert KEY not in "".join([*said, *capfd.readouterr(), caplog.text])
