"""Sets of seeds, as people write them."""

import operator
import re
from collections.abc import Iterable

from pacbench._util.options import option
from pacbench.errors import UsageError
from pacbench.game.referee import MAX_SEED

RANKED_SEEDS = range(100)
QUIZ_SEEDS = range(3_000_000_000, 3_000_100_000)
# Past the seeds that people pick by hand.
TRAINING_SEEDS = range(1_000_000, QUIZ_SEEDS.start)
WARM_UP_SEEDS = range(MAX_SEED - 199, MAX_SEED + 1)
MAX_GAMES = 1_000_000

_RANGE = re.compile(r"\s*([0-9]{1,20})\s*(?:[-\u2013]\s*([0-9]{1,20})\s*)?")


def parse_seeds(text: str) -> list[int]:
    seeds: dict[int, None] = {}
    name = option("seeds")
    for part in text.split(","):
        match = _RANGE.fullmatch(part)
        if not match:
            raise UsageError(f"{name} cannot read {part!r}: write 0-99, 7 or 1,5-9")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise UsageError(f"{name} {part} runs backwards: write {last}-{first}")
        if last > MAX_SEED:
            raise UsageError(f"{name} {part} is too large: seeds go from 0 to {MAX_SEED}")
        if len(seeds) + last - first >= MAX_GAMES:
            raise UsageError(f"{name} names more than {MAX_GAMES:,} games")
        seeds |= dict.fromkeys(range(first, last + 1))
    return list(seeds)


def format_seeds(seeds: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for seed in sorted(seeds):
        if runs and seed == runs[-1][1] + 1:
            runs[-1][1] = seed
        else:
            runs.append([seed, seed])
    parts = [str(first) if first == last else f"{first}-{last}" for first, last in runs]
    return ",".join(parts if len(parts) <= 12 else [*parts[:12], "..."])


def file_name(seed: int) -> str:
    return f"seed-{seed:03}.zst"


def checked_seed(seed: int) -> int:
    number = int(operator.index(seed))
    if not 0 <= number <= MAX_SEED:
        raise UsageError(f"seeds go from 0 to {MAX_SEED}, so {number} is not one")
    return number


def checked_seeds(seeds: Iterable[int] | None) -> list[int] | None:
    return None if seeds is None else list(dict.fromkeys(map(checked_seed, seeds)))
