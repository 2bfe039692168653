"""Prints how well the quiz orders scripted players as their games do. Use the compiled engine."""

import random
from collections.abc import Callable
from itertools import combinations
from statistics import fmean

from scipy.stats import spearmanr

from pacbench.game.engine.geometry import DIRECTION_NAMES, opposite
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.game.rulebook import new_referee
from pacbench.jobs.quizzing.sets import positions
from pacbench.players.bots import bot
from pacbench.prompts.questions.views import observe

PlayerInfo = Callable[[Referee], str]
GAMES = 40
dice = random.Random(0)


def baseline(name: str) -> PlayerInfo:
    return lambda referee: bot(name)(referee).choice


def slipping(player: PlayerInfo, rate: float, to: str | None = None) -> PlayerInfo:
    def choose(referee: Referee) -> str:
        if dice.random() >= rate or (to and to not in referee.legal()):
            return player(referee)
        return to or dice.choice(referee.legal())

    return choose


def weighing(pellets: float, ghosts: float, prey: float) -> PlayerInfo:
    def worth(route: dict) -> float:
        lead = (route["ghost_to_junction"] or 99) - route["length"]
        danger = bool(route["ghosts_in_corridor"] and route["ghost_approaching"]) + (lead < 2) / 2
        gain = pellets / (route["nearest_pellet"] or 99) + prey / (
            route["nearest_frightened"] or 99
        )
        return gain - ghosts * danger + dice.random() / 100

    def choose(referee: Referee) -> str:
        routes = observe(referee, "routes")["routes"]
        return max(routes, key=lambda way: worth(routes[way]))

    return choose


def onward(referee: Referee) -> str:
    back = DIRECTION_NAMES[opposite(referee.game.pacman.direction)]
    return dice.choice([way for way in referee.legal() if way != back])


PLAYERS = [
    *map(baseline, ("backup", "random", "greedy")),
    onward,
    lambda referee: referee.legal()[0],
    *(slipping(baseline("search"), rate) for rate in (0, 0.03, 0.08, 0.15, 0.3, 0.5)),
    *(slipping(baseline("greedy"), rate) for rate in (0.2, 0.5)),
    *(slipping(baseline("greedy"), rate, way) for rate, way in [(0.3, "left"), (0.8, "up")]),
    *(weighing(1, ghosts, prey) for ghosts in (0, 0.3, 3) for prey in (0, 15)),
    *(weighing(pellets, ghosts, 0) for pellets, ghosts in [(0, 1), (-1, 0), (1, -2)]),
]


def mean_score(player: PlayerInfo) -> float:
    scores = []
    for seed in range(GAMES):
        referee = new_referee(seed, "paused", 30_000)
        while not referee.game.is_over():
            referee.play(Reply(ANSWER, choice=player(referee)))
        scores.append(referee.game.score)
    return fmean(scores)


def main() -> None:
    means = list(map(mean_score, PLAYERS))
    asked = [(each.referee("quiz-1"), each.right) for each in positions("quiz-1")]
    answers = [[player(referee)[0] in right for referee, right in asked] for player in PLAYERS]
    figures = []
    for questions in (400, 2000):
        accuracies = [fmean(each[:questions]) for each in answers]
        pairs = combinations(sorted(zip(means, accuracies, strict=True)), 2)
        close = [high[1] > low[1] for low, high in pairs if 1.1 < high[0] / low[0] < 1.3]
        figures.append(
            f"{spearmanr(means, accuracies).statistic:.2f} at {questions:,} positions, where "
            f"{sum(close)} of {len(close)} pairs 10-30% apart are in order"
        )
    spread = f"{min(means):,.0f} to {max(means):,.0f}"
    print(f"{len(PLAYERS)} players with means of {spread}: {'; '.join(figures)}")


if __name__ == "__main__":
    main()
