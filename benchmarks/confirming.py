"""Prints the table of docs/auditing.md: how often fresh games contradict an entry, by simulation.

Both runs are drawn from the scores of an entry in replays/. The fresh ones are then scaled down.
"""

import random
from collections import Counter
from pathlib import Path

from pacbench.game.replay.batch import read_claims
from pacbench.ranking.status import CONTRADICTED, status_of

TRIALS = 10_000  # For each entry, and a tenth of that where there is a gap.


def statuses(scores: list[int], games: int, share: float, dice: random.Random) -> Counter[str]:
    return Counter(
        status_of(
            dice.choices(scores, k=100), [round(share * s) for s in dice.choices(scores, k=games)]
        )[0]
        for _ in range(TRIALS if share == 1 else TRIALS // 10)
    )


def main() -> None:
    folders = sorted((Path(__file__).parent.parent / "replays").iterdir())
    entries = [
        [read_claims(p.read_bytes()).score for p in sorted(each.glob("*.zst"))] for each in folders
    ]
    dice = random.Random(0)
    for share in (1, 0.9, 0.8, 0.7, 0.6, 0.5):
        cells = []
        for games in (30, 100):
            found = [statuses(scores, games, share, dice) for scores in entries]
            whole = sum(found, Counter())
            cells.append(f"{whole[CONTRADICTED] / whole.total():.1%}")
            if share == 1:
                cells[-1] += f" (at most {max(each[CONTRADICTED] for each in found) / TRIALS:.1%})"
        print(f"| {share:.0%} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
