"""What an audit will ask, which is known before any request."""

import os
import secrets
from statistics import fmean
from typing import NamedTuple

import orjson

from pacbench._util import options
from pacbench._util.progress import Notifier
from pacbench._util.text import count, shorten
from pacbench.analysis.comparison import ENOUGH_FRESH_GAMES
from pacbench.errors import PacbenchError, UsageError
from pacbench.game.replay.records import Settings
from pacbench.game.replay.runs import load_run
from pacbench.game.replay.summary import GameSummary
from pacbench.game.seeds import MAX_GAMES
from pacbench.jobs.asking.consistency import MOST_ROUNDS
from pacbench.player_settings import HTTP_PROTOCOLS
from pacbench.players.player import Player

USUAL_SAMPLE = 200


class Plan(NamedTuple):
    files: dict[str, GameSummary]
    sample: int
    fresh: int
    seed: int | None  # The user's.
    min_agreement: float | None

    @property
    def games(self) -> list[GameSummary]:
        return list(self.files.values())

    @property
    def settings(self) -> Settings:
        return self.games[0].settings

    @property
    def identity(self) -> list[object]:
        digests = [game.ending.digest for game in self.games]
        return [digests, self.settings.fields(), *map(str, self[1:])]

    @property
    def pool_size(self) -> int:
        answered = sum(game.ending.decisions - game.ending.backups for game in self.games)
        return min(answered, self.sample * (MOST_ROUNDS if self.min_agreement is None else 1))

    def drawn_seed(self) -> int:
        """A submitter who could foresee the sample would need to be honest only there."""
        return secrets.randbits(48) if self.seed is None else self.seed

    @property
    def questions(self) -> tuple[int, int]:
        """The fewest, if the evidence is clear at once, and the most that are likely if not."""
        fresh = round(self.fresh * fmean(game.ending.decisions for game in self.games))
        if self.settings.player.agent:
            return fresh, fresh
        if self.min_agreement is not None:
            return self.pool_size + fresh, self.pool_size + fresh
        fewest = min(self.pool_size, self.sample + self.sample // 2)
        return fewest + fresh, MOST_ROUNDS * min(self.pool_size, self.sample) + fresh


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
    if next(iter(games.values())).settings.player.agent:
        if min_agreement is not None or len(games) < 2:
            raise UsageError(
                "an agent is audited by whole fresh games, so the run must have at least 2 games, "
                f"and {options.option('min_agreement')} has no use"
            )
        fresh = fresh or ENOUGH_FRESH_GAMES
    if fresh and len(games) < 2:
        raise UsageError(
            f"{options.option('fresh')} compares scores, so the run must have at least 2 games"
        )
    plan = Plan(games, sample, fresh, seed, min_agreement)
    if not plan.pool_size:
        raise PacbenchError("the backup rule made every move of this run: nothing can be asked")
    return plan


def asked_as_recorded(
    player: Player, plan: Plan, send_extra_body: bool, notifier: Notifier
) -> Player:
    """Sets the player up as the entry's was. The submitter chose that, but the auditor pays."""
    own, chosen = player.info.extra_body, player.with_settings_of(plan.settings.player)
    info = chosen.info
    if bool(info.agent) != bool(plan.settings.player.agent):
        raise UsageError(
            "no agent played that run, so audit it with a player that has no memory"
            if info.agent
            else "an agent played that run, so audit it with that agent, or with its URL"
        )
    if (
        info.protocol in HTTP_PROTOCOLS
        and info.extra_body not in (None, own)
        and not send_extra_body
    ):
        raise UsageError(
            f"the entry adds {shorten(orjson.dumps(info.extra_body).decode(), 1000)} to every "
            "request, which can change what a request costs. To send that at your expense, give "
            f"{options.option('send_extra_body', True)}"
        )
    if not info.is_in_process:
        shown = {key: value for key, value in info.header().items() if value is not None}
        for key in shown.keys() & {"system", "template", "prefill"}:
            shown[key] = f"({count(len(shown[key]), 'character')}) {shorten(shown[key], 200)}"
        notifier.say(f"The model will be asked with {orjson.dumps(shown).decode()}.")
    return chosen
