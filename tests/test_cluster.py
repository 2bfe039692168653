"""A real Ray cluster of two nodes. `make test-cluster` runs these, in a network of their own."""

import shutil
import socket
import threading
import time
from pathlib import Path

import pytest
from playing import lines_of
from writers import CHAT, writer

import pacbench

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(900)]
KEY = "sk-must-stay-on-this-machine"


@pytest.fixture
def cluster(monkeypatch):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    from ray.cluster_utils import Cluster

    here = Path.cwd()
    (here / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")  # The nodes cannot find a folder by the path that we give.
    nodes = Cluster()
    for _ in range(2):
        nodes.add_node(num_cpus=1, include_dashboard=False)
    monkeypatch.chdir(here)
    (here / "pacbench.py").write_text("raise ImportError('a worker took the source of a clone')")
    yield nodes
    nodes.shutdown()


def kill_a_node_after(cluster, pattern, games):
    def watch():
        while len(list(Path().glob(pattern))) < games:
            time.sleep(0.02)
        watch.games_then = len(list(Path().glob(pattern)))
        cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    threading.Thread(target=watch, daemon=True).start()
    return watch


def games_in(folder):
    found = {path.relative_to(folder): lines_of(path) for path in Path(folder).glob("*/*.zst")}
    return {path: (lines[0]["player"], lines[-1]) for path, lines in found.items()}


def test_a_bots_games_survive_the_death_of_a_node(cluster):
    Path("s.toml").write_text('players = ["bot:search"]\nseeds = "0-23"')
    killer = kill_a_node_after(cluster, "spread/*/*.zst", 4)
    assert pacbench.suite("s.toml", "spread", ray=cluster.address).failures == {}
    assert killer.games_then < 24
    pacbench.suite("s.toml", "here")
    assert (len(games_in("here")), games_in("spread")) == (24, games_in("here"))


def test_a_models_games_survive_it_too_and_no_key_leaves(cluster, serve, monkeypatch):
    from tiny_models import save

    save("chat")
    monkeypatch.setenv("PACBENCH_API_KEY", KEY)
    server = serve(lambda request: writer()(request) | {"usage": {"cost": 0.01}})
    Path("s.toml").write_text(
        f'players = ["hf/chat", "{server.url}{CHAT}"]\nviews = ["routes", "maze"]\n'
        'seeds = "0-11"\nclock = "paused"\nparallel = 2\nquiz = 8\nmax_cost = 0.5'
    )
    killer = kill_a_node_after(cluster, "spread/chat-*/*.zst", 4)
    found = pacbench.suite("s.toml", "spread", ray=cluster.address)
    assert [cell.startswith("endpoint") for cell in found.failures] == [True, True], found.failures
    assert killer.games_then < 24
    assert len(server.requests) + len(server.probes) <= 51
    for folder in Path("spread").glob("endpoint*/"):
        shutil.rmtree(folder)
    Path("s.toml").write_text(Path("s.toml").read_text().replace(f', "{server.url}{CHAT}"', ""))
    pacbench.suite("s.toml", "here")
    assert (len(games_in("here")), games_in("spread")) == (24, games_in("here"))
    logs = [
        path for path in Path(cluster.head_node.get_logs_dir_path()).rglob("*") if path.is_file()
    ]
    assert logs
    assert not any(KEY.encode() in path.read_bytes() for path in logs)
