"""Prints a row each for stepping and judging, beside ALE's Ms. Pac-Man. Use the compiled engine."""

import random
import time
from collections.abc import Callable
from itertools import compress
from pathlib import Path
from statistics import median

import ale_py
import gymnasium

import pacbench
from pacbench.analysis.judge import judge
from pacbench.game.replay.verification import load_replay

ROOT = Path(__file__).parent.parent
dice = random.Random(0)
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def environment(name: str, **options: str) -> Callable[[], None]:
    env = gymnasium.make(name, **options)
    _, info = env.reset(seed=0)
    actions = range(env.action_space.n)

    def step() -> None:
        nonlocal info
        mask = info.get("action_mask")
        legal = actions if mask is None else list(compress(actions, mask.tolist()))
        _, _, terminated, truncated, info = env.step(dice.choice(legal))
        if terminated or truncated:
            _, info = env.reset()

    return step


def plain_game(view: str) -> Callable[[], None]:
    """The full view is slower: it makes a new dict for each pellet, which a caller may change."""
    game = pacbench.Game(1000)

    def step() -> None:
        nonlocal game
        game.answer(dice.choice(game.question(view)["legal"]))
        if game.over:
            game = pacbench.Game(dice.randrange(1000, 10**6))

    return step


def rate(step: Callable[[], None]) -> float:
    started, steps = time.process_time(), 0
    while (seconds := time.process_time() - started) < 0.2:
        for _ in range(100):
            step()
        steps += 100
    return steps / seconds


def main() -> None:
    steppers = {
        '`ALE/MsPacman-v5`, `obs_type="ram"`': environment("ALE/MsPacman-v5", obs_type="ram"),
        "`PacBench-v0`": environment("pacbench.gym:PacBench-v0"),
        '`PacBench-v0`, `observation="grid"`': environment(
            "pacbench.gym:PacBench-v0", observation="grid"
        ),
        '`PacBench-v0`, `rules="wild-1"`': environment("pacbench.gym:PacBench-v0", rules="wild-1"),
        "`Game`, with `question()`": plain_game("full"),
        '`Game`, with `question("routes")`': plain_game("routes"),
    }
    rounds = [[rate(step) for step in steppers.values()] for _ in range(25)]  # Side by side.
    for index, name in enumerate(steppers):
        steps, ratio = median(r[index] for r in rounds), median(r[index] / r[0] for r in rounds)
        scale = f", {ratio:.1f} times ALE" if index else ""
        print(f"| {name} | {steps:,.0f} steps a CPU second{scale} |")
    games = [
        referee.game.clone()
        for path in sorted(ROOT.glob("replays/*/seed-00[0-2].zst"))
        for referee, _ in load_replay(str(path)).questions()
    ]
    started = time.process_time()
    for game in games:
        judge(game)
    ms = (time.process_time() - started) / len(games) * 1000
    print(f"| Judging {len(games):,} questions from every entry | {ms:.2f} ms each |")


if __name__ == "__main__":
    main()
