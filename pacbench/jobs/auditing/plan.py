"""What an audit will ask, which is known before any request."""

import os
from statistics import fmean
from typing import NamedTuple

import orjson

from pacbench._util import options
from pacbench._util.progress import Notifier
from pacbench._util.text import count, shorten
from pacbench.errors import PacbenchError, UsageError
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.replay.runs import load_run
from pacbench.game.replay.summary import GameSummary
from pacbench.game.seeds import MAX_GAMES
from pacbench.jobs.asking.consistency import MOST_ROUNDS
from pacbench.jobs.asking.recorded import Recorded, sample_questions

USUAL_SAMPLE = 200


class Plan(NamedTuple):
    games: list[GameSummary]
    pool: list[Recorded]  # It starts with the sample.
    sample: int
    fresh: int
    seed: int | None
    min_agreement: float | None

    @property
    def settings(self) -> Settings:
        return self.games[0].settings

    @property
    def identity(self) -> list[object]:
        digests = [game.ending.digest for game in self.games]
        return [digests, self.settings.fields(), *map(str, self[2:])]

    @property
    def questions(self) -> tuple[int, int]:
        """The fewest, if the evidence is clear at once, and the most that are likely if not."""
        fresh = round(self.fresh * fmean(game.ending.decisions for game in self.games))
        if self.min_agreement is not None:
            return len(self.pool) + fresh, len(self.pool) + fresh
        fewest = min(len(self.pool), self.sample + self.sample // 2)
        return fewest + fresh, MOST_ROUNDS * min(len(self.pool), self.sample) + fresh


def plan_audit(
    run: str | os.PathLike[str],
    sample: int,
    fresh: int | None,
    seed: int | None,
    min_agreement: float | None,
) -> Plan:
    sample = options.whole_number("sample", sample, 1)
    fresh = 0 if fresh is None else options.whole_number("fresh", fresh, 2, MAX_GAMES)
    seed = None if seed is None else options.whole_number("seed", seed, 0)
    if min_agreement is not None:
        min_agreement = options.number("min_agreement", min_agreement, 0, 1)
    games = load_run(os.fspath(run))
    if fresh and len(games) < 2:
        raise UsageError(
            f"{options.option('fresh')} compares scores, so the run must have at least 2 games"
        )
    pool = sample_questions(
        games, sample * (MOST_ROUNDS if min_agreement is None else 1), seed or 0
    )
    if not pool:
        raise PacbenchError("the backup rule made every move of this run: nothing can be asked")
    return Plan(list(games.values()), pool, sample, fresh, seed, min_agreement)


def announce(player: PlayerInfo, notifier: Notifier) -> None:
    """Much of a request is the submitter's choice, and it is sent with the auditor's key."""
    if player.is_in_process:
        return
    settings = {key: value for key, value in player.header().items() if value is not None}
    for key in settings.keys() & {"system", "template", "prefill"}:
        settings[key] = f"({count(len(settings[key]), 'character')}) {shorten(settings[key], 200)}"
    notifier.say(f"The model will be asked with {orjson.dumps(settings).decode()}.")
    question = "The entry's extra_body can change what a request costs. Send it?"
    if player.extra_body and notifier.choose(question, ["no", "yes"]) == "no":
        raise PacbenchError("nothing was sent")
