import functools
import gc
import os
import random
import re
import shutil
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from playing import write_entry
from servers import Server

from pacbench.analysis.game_review import judgements
from pacbench.analysis.judge import Judgement
from pacbench.cli import run
from pacbench.game.replay import batch
from pacbench.players import heartbeat
from pacbench.ranking import committed
from pacbench.web import caching, entry_pages

_ALL_SLOW = re.compile(r"^pytestmark = \[?\s*pytest.mark.(slow|models|servers|cluster)", re.M)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _sites_judge_only_seed_0():
    """To keep the tests quick. The work stays in this process, where the patch is."""

    def judge(replay):
        unjudged = [Judgement(None, (), ())] * len(replay.decisions)
        return judgements(replay) if replay.seed == 0 else unjudged

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(caching, "judgements", judge)
        patch.setattr(entry_pages, "map_files", lambda work, files, **_: map(work, files))
        yield


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return batch.available_cores() + 1  # Many tests wait for a server or a browser.


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the slow tests.")


def pytest_ignore_collect(collection_path, config):
    """Skips files that are slow as a whole, as importing their libraries takes seconds."""
    if config.getoption("quick") and collection_path.match("test_*.py"):
        return bool(_ALL_SLOW.search(collection_path.read_text("utf-8"))) or None
    return None


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("browser")
        item.add_marker("slow")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_collection_finish():
    gc.freeze()  # Sweeping the SDKs' types again would stall a recorder in this process.
    gc.set_threshold(50_000)  # As the command does.


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    def expect(self, code, *, out="", err=""):
        """Checks the exit code and a piece of each stream, and shows all the output if it fails."""
        __tracebackhide__ = True
        shown = f"exit {self.code}\n--- stdout\n{self.out}--- stderr\n{self.err}"
        assert self.code == code, f"expected exit {code}, got {shown}"
        assert out in self.out, f"expected {out!r} on stdout, got {shown}"
        assert err in self.err, f"expected {err!r} on stderr, got {shown}"
        return self


@pytest.fixture(autouse=True)
def _own_surroundings(monkeypatch, tmp_path, tmp_path_factory):
    for name in list(os.environ):
        is_a_providers = name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE", "_OPENAI_ENDPOINT"))
        if is_a_providers or name.startswith(("GITHUB_", "GIT_", "OLLAMA_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")  # TRL reports each trainer that is made.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _busy_machine_is_no_stall(monkeypatch):
    """A stall has a question asked again, which would shift the requests that tests count.

    The tests of stalls suspend a process of their own, which keeps the real threshold.
    """
    monkeypatch.setattr(heartbeat, "STALL_SECONDS", 60)


@pytest.fixture(autouse=True)
def _audits_draw_known_seeds(monkeypatch):
    """Otherwise a rare draw would fail an honest model, or make a game too long for a test."""
    dice = random.Random(0)
    monkeypatch.setattr(random, "SystemRandom", lambda: dice)


@pytest.fixture
def cli(capsys):
    def pacbench(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr())

    return pacbench


@pytest.fixture
def serve():
    servers = []

    def start(behaviour, **options):
        servers.append(Server(behaviour, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def full_entries(tmp_path_factory):
    """Two entries of 100 short games: `slow` by alice, and `slower` by bob."""
    root = tmp_path_factory.mktemp("entries")
    write_entry(root / "slow", "Slow", "alice", latency_ms=1400)
    write_entry(root / "slower", "Slower", "bob", latency_ms=2000)
    return root


_remembered = functools.cache(batch.summarise_bytes)


@pytest.fixture
def replays(full_entries, tmp_path, monkeypatch):
    """A copy of the full entries. The same bytes are simulated only once, to keep tests quick."""
    monkeypatch.setattr(batch, "available_cores", lambda: 1)
    monkeypatch.setattr(batch, "summarise_bytes", _remembered)
    monkeypatch.setattr(committed, "summarise_bytes", _remembered)
    return shutil.copytree(full_entries, tmp_path / "replays")


@pytest.fixture
def no_figures(monkeypatch, request):
    """A suite's figures take seconds to draw, so only their own test has them."""
    if "figures" not in request.node.name:
        monkeypatch.setattr("pacbench.jobs.reporting.job.find_spec", lambda name: None)
