"""Prints the table of docs/performance.md: `python benchmarks/run.py PURE_VENV COMPILED_VENV`."""

import itertools
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import orjson
import zstandard
from action import time_action
from measuring import measure, row, serving

from pacbench.game.referee import ANSWER, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Replay, Settings
from pacbench.game.replay.verification import load_replay
from pacbench.players.bots import bot

ROOT = Path(__file__).parent.parent
# A fixed list, so that a new entry does not move the figures.
CORPUS = [
    *(f"bot-{name}" for name in ("backup", "greedy", "random", "search")),
    "flan-t5-small",
    "ms-marco-minilm-l12-v2",
    "ms-marco-minilm-l6-v2",
    "smollm2-135m-instruct",
]


def corpus(folder: Path, games: int) -> Path:
    entries = itertools.cycle(ROOT / "replays" / name for name in CORPUS)
    for number in range(games // 100):
        shutil.copytree(
            next(entries), folder / f"entry-{number}", ignore=shutil.ignore_patterns("fresh")
        )
    return folder


def ticks_in(folder: Path, program: Path) -> int:
    verdicts = subprocess.check_output([program, "verify", "--json", folder]).splitlines()
    return sum(orjson.loads(line)["ticks"] for line in verdicts)


def verification(pure: Path, compiled: Path, scratch: Path) -> None:
    small, large = corpus(scratch / "800", 800), corpus(scratch / "8000", 8000)
    ticks = ticks_in(small, compiled)
    slow = measure(pure, "verify", "-j1", small)
    fast = measure(compiled, "verify", "-j1", small, runs=5)
    row(
        f"`verify`, 800 games ({ticks:,} ticks), pure",
        f"{ticks / slow.cpu:,.0f} ticks a CPU second",
    )
    row(
        "The same, compiled",
        f"{ticks / fast.cpu:,.0f} ticks a CPU second, {slow.cpu / fast.cpu:.0f} times pure",
    )
    one, two = (measure(compiled, "verify", f"-j{jobs}", large, runs=3) for jobs in (1, 2))
    gain = one.wall / two.wall
    row("8,000 games, 2 jobs", f"{two.wall:.1f} s, {gain:.2f} times one job")
    boards = (measure(compiled, "leaderboard", each, runs=3) for each in (small, large))
    for name, (few, many) in [("`verify`, one job", (fast, one)), ("`leaderboard`", boards)]:
        time, memory = many.wall / few.wall, many.memory_mb / few.memory_mb
        row(
            f"{name}, 800 and 8,000 games",
            f"{few.wall:.2f} and {many.wall:.2f} s ({time:.1f} times); "
            f"{few.memory_mb:.0f} and {many.memory_mb:.0f} MB ({memory:.2f} times)",
        )


def start_up(compiled: Path) -> None:
    imports = measure(
        compiled.with_name("python"), "-c", "import click, orjson, zstandard", runs=21
    )
    one = measure(compiled, "verify", ROOT / "replays/bot-greedy/seed-000.zst", runs=21)
    ratio = one.wall / imports.wall
    measured = f"{one.wall * 1000:.0f} ms, {ratio:.1f} times importing click, orjson and zstandard"
    row("`verify`, one file", measured)


def recording(pure: Path, compiled: Path, scratch: Path) -> None:
    with serving(ROOT / "examples/endpoint.py") as url:
        for name, program in [("compiled", compiled), ("pure", pure)]:
            wall = measure(program, "record", url, "-o", scratch / name).wall
            rate = ticks_in(scratch / name, compiled) / 60 / wall
            measured = f"{wall:.1f} s, {rate:,.0f} s of game a second"
            row(f"`record`, 100 games, example endpoint, {name}", measured)
    with serving(ROOT / "benchmarks/slow_endpoint.py") as url:
        measure(compiled, "record", url, "-o", scratch / "slow", "--seeds=0-31", "--parallel=16")
    added = [
        decision.reply.latency_ms - decision.reply.cost_usd
        for path in (scratch / "slow").glob("*.zst")
        for decision in load_replay(str(path)).decisions
    ]
    median, p99 = statistics.median(added), statistics.quantiles(added, n=100)[98]
    measured = f"median {median:.1f} ms, p99 {p99:.1f} ms"
    row("Latency added, 16 games at once", measured)


def size() -> None:
    """Greedy play, with four probabilities of 17 digits at every junction."""
    dice, greedy = random.Random(0), bot("greedy")
    settings = Settings("realtime", 2000, PlayerInfo("odds", view="full", prompt=1))
    sizes = []
    for seed in range(100):
        referee = settings.referee(seed)
        while not referee.game.is_over():
            odds = {way: dice.random() / 4 for way in ("up", "left", "down", "right")}
            odds[greedy(referee).choice] += 0.25
            referee.play(Reply(ANSWER, dice.randint(80, 300), odds))
        sizes.append((len(Replay(settings, referee).to_bytes()), referee.game.tick))
    per_minute = sum(size for size, _ in sizes) * 3600 / sum(ticks for _, ticks in sizes)
    row("60 s of game on disk", f"{per_minute:,.0f} bytes")


def hostile_files(compiled: Path, scratch: Path) -> None:
    bomb = zstandard.ZstdCompressor(level=1).compressobj()
    files = {
        "bomb": b"".join(bomb.compress(bytes(1 << 24)) for _ in range(256)) + bomb.flush(),
        "huge-line": zstandard.compress(b'{"a":[' + b"[]," * 1_390_000 + b"0]}"),
        "deep": zstandard.compress(b'{"a":' + b"[" * 4_000_000),
        "many-lines": zstandard.compress(b"\n" * 4_000_000 + b"{}"),
    }
    costs = []
    for name, data in files.items():
        (scratch / name).write_bytes(data)
        costs.append(measure(compiled, "verify", scratch / name, exit_code=1, memory_cap=512 << 20))
    slowest, most = max(cost.wall for cost in costs), max(cost.memory_mb for cost in costs)
    row(
        "A 4 GiB bomb, a huge line, deep nesting, 4 million lines",
        f"each refused within {slowest:.2f} s and {most:.0f} MB, under a 512 MiB cap",
    )


def action() -> None:
    few, many = time_action(8), time_action(80)
    row(
        "The Action on one new entry, install included, beside 8 and 80 others",
        f"{few:.1f} and {many:.1f} s ({many / few:.2f} times)",
    )


def main() -> None:
    pure, compiled = (Path(venv).absolute() / "bin/pacbench" for venv in sys.argv[1:])
    for program, engine in [(pure, "pure"), (compiled, "compiled")]:
        if engine not in subprocess.check_output([program, "--version"], text=True):
            sys.exit(f"{program} does not run the {engine} engine")
    print("| What | Measured |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        call = timeit.repeat("f(1)", "def f(x): pass", number=10**6, repeat=15)
        row("For scale: an empty Python call", f"{statistics.median(call) * 1000:.0f} ns")
        verification(pure, compiled, Path(scratch))
        start_up(compiled)
        recording(pure, compiled, Path(scratch))
        size()
        hostile_files(compiled, Path(scratch))
        action()
    python = compiled.with_name("python")
    for script in ("views_and_rules.py", "site_building.py", "stepping.py"):
        subprocess.run([python, ROOT / "benchmarks" / script], check=True)
    ranking = subprocess.check_output([python, ROOT / "benchmarks/quiz_ranking.py"], text=True)
    row("The quiz's rank correlation with mean scores", ranking.strip())


if __name__ == "__main__":
    main()
