"""Checks by simulation what `compare` says that a run can show, for docs/performance.md.

Each trial draws seeds from the games of two entries, and moves the first one's scores so that the
true difference is the one that `compare` says it would find.
"""

import random
from pathlib import Path
from statistics import fmean

from pacbench.analysis.comparison import difference_of
from pacbench.game.replay.batch import load_run

PAIRS = [("bot-hints", "pythia-14m-lora"), ("search-imitator", "ppo"), ("bot-flood", "bot-hints-2")]
TRIALS = 1000

dice = random.Random(0)


def scores_of(entry):
    games = load_run(str(Path(__file__).parents[1] / "replays" / entry)).values()
    return {game.seed: game.score for game in games}


def trial(a, b, games, difference):
    shift = round(difference - fmean(a.values()) + fmean(b.values()))
    seeds = list(enumerate(dice.choices(list(a), k=games)))
    return difference_of({n: a[s] + shift for n, s in seeds}, {n: b[s] for n, s in seeds})


print(
    "| Games | The smallest gain that it finds | How often it was found |\n| ---: | ---: | ---: |"
)
for games in (20, 100, 250):
    gains, found = [], []
    for a, b in (map(scores_of, pair) for pair in PAIRS):
        claimed = fmean(trial(a, b, games, 0).detectable_difference for _ in range(200))
        gains.append(claimed / fmean(b.values()))
        found += [trial(a, b, games, claimed).is_real for _ in range(TRIALS)]
    print(f"| {games} | {min(gains):.0%} to {max(gains):.0%} | {fmean(found):.0%} |")
