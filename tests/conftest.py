import functools
import gc
import os
import shutil
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from playing import write_entry
from servers import Server

from pacbench.analysis import judgement_cache
from pacbench.analysis.game_review import judgements
from pacbench.analysis.judge import Judgement
from pacbench.cli import run
from pacbench.game.replay import batch
from pacbench.ranking import committed

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _judge_only_seed_0(replay):
    """To keep the tests quick, a site finds nothing to judge in any other game."""
    if replay.seed == 0:
        return judgements(replay)
    return [Judgement(None, (), ())] * len(replay.decisions)


judgement_cache.judgements = _judge_only_seed_0


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("browser")


def pytest_collection_finish():
    gc.freeze()  # Sweeping the SDKs' types again would stall a recorder in this process.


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
        if is_a_providers or name.startswith(("GITHUB_", "GIT_", "BENCH_ENDPOINT")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.chdir(tmp_path)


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
