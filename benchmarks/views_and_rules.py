"""Rows of docs/performance.md: the cost of a picture, and of the rules `wild-1`."""

import subprocess
import tempfile
import time
from pathlib import Path

import orjson
from measuring import PACBENCH, measure, row

import pacbench
from pacbench.game.replay.verification import load_replay
from pacbench.prompts.questions.picture import picture_of

REPLAYS = Path(__file__).parent.parent / "replays"


def pictures() -> None:
    paths = sorted(REPLAYS.glob("bot-hints*/seed-00?.zst"))
    games = [referee.game.clone() for p in paths for referee, _ in load_replay(str(p)).questions()]
    started = time.process_time()
    size = sum(len(picture_of(game)) for game in games) / len(games)
    each_ms = (time.process_time() - started) / len(games) * 1000
    row(
        f"Drawing and encoding {len(games):,} pictures",
        f"{each_ms:.1f} ms each, and {size:,.0f} bytes in base64",
    )


def ticks_a_second(folders: list[Path]) -> float:
    verdicts = subprocess.check_output([PACBENCH, "verify", "--json", *folders]).splitlines()
    ticks = sum(orjson.loads(line)["ticks"] for line in verdicts)
    start_up = measure(PACBENCH, "verify", folders[0] / "seed-000.zst", runs=3).cpu
    return ticks / (measure(PACBENCH, "verify", "-j1", *folders, runs=3).cpu - start_up)


def verification() -> None:
    for what, bots in [
        ("the bots' entries", "*"),
        ("`bot:random`'s short games alone", "random"),
    ]:
        wild = sorted(REPLAYS.glob(f"bot-{bots}-wild"))
        classic = [each.with_name(each.name.removesuffix("-wild")) for each in wild]
        rate, usual = ticks_a_second(wild), ticks_a_second(classic)
        row(
            f"`verify` under `wild-1`, {what}",
            f"{rate:,.0f} ticks a CPU second, {rate / usual:.2f} times `classic-1`",
        )


def memory() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(10_000):
            game = pacbench.Game(seed, rules="wild-1")
            while not game.over:
                game.answer("up", latency_ms=9999)
            game.save(Path(scratch, "few" if seed < 1000 else "more", f"{seed}.zst"))
        few, many = (
            measure(PACBENCH, "verify", "-j1", each) for each in (f"{scratch}/few", scratch)
        )
    row(
        "`verify`, 1,000 and 10,000 different mazes",
        f"{few.memory_mb:.0f} and {many.memory_mb:.0f} MB",
    )


if __name__ == "__main__":
    pictures()
    verification()
    memory()
