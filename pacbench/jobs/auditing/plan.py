"""What an audit will ask, which is known before any request."""

import os
import random
from statistics import fmean

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import count, shorten
from pacbench.analysis.comparison import ENOUGH_FRESH_GAMES
from pacbench.errors import PacbenchError, UsageError
from pacbench.game.referee import ANSWER
from pacbench.game.replay.batch import load_run
from pacbench.game.replay.verification import load_replay
from pacbench.game.seeds import MAX_GAMES
from pacbench.jobs.asking.recorded import MOST_ROUNDS, Recorded
from pacbench.player_settings import HTTP_PROTOCOLS, NOTES
from pacbench.players.http.protocols import is_language_model
from pacbench.players.player import Player

USUAL_SAMPLE = 200


class Plan:
    """Checks an audit's arguments, and loads the run."""

    def __init__(
        self,
        run: str | os.PathLike[str],
        sample: int,
        fresh: int | None,
        seed: int | None,
        min_agreement: float | None,
    ) -> None:
        self.sample = options.whole_number("sample", sample, 1)
        self.fresh = 0 if fresh is None else options.whole_number("fresh", fresh, 2, MAX_GAMES)
        self.seed = None if seed is None else options.whole_number("seed", seed, 0)
        if min_agreement is not None:
            min_agreement = options.number("min_agreement", min_agreement, 0, 1)
        self.min_agreement = min_agreement
        files = load_run(os.fspath(run))
        self.games = list(files.values())
        self.settings = self.games[0].settings
        if self.settings.player.agent:
            if min_agreement is not None or len(files) < 2:
                raise UsageError(
                    "an agent is audited by whole fresh games, so the run must have at least 2 "
                    f"games, and {option('min_agreement')} has no use"
                )
            self.fresh = self.fresh or ENOUGH_FRESH_GAMES
        if self.settings.player.memory == NOTES:
            if len(files) < 2:
                raise UsageError(
                    "notes can be forged, so only fresh games can pass this audit, and the run "
                    "must have at least 2 games to compare those with"
                )
            self.fresh = self.fresh or ENOUGH_FRESH_GAMES
        if self.fresh and len(files) < 2:
            raise UsageError(
                f"{option('fresh')} compares scores, so the run must have at least 2 games"
            )
        self._answered = [  # The questions that the model itself answered.
            (file, index)
            for file, game in files.items()
            for index in range(game.ending.decisions - game.ending.backups)
        ]
        if not self._answered:
            raise PacbenchError("the backup rule made every move of this run: nothing can be asked")
        rounds = MOST_ROUNDS if min_agreement is None else 1
        self._pool_size = min(len(self._answered), self.sample * rounds)

    def questions(self, fresh_games: int) -> tuple[int, int]:
        """Returns the fewest, if the evidence is clear at once, and the most that are likely."""
        fresh = round(fresh_games * fmean(game.ending.decisions for game in self.games))
        if self.settings.player.agent:
            return fresh, fresh
        if self.min_agreement is not None:
            return self._pool_size + fresh, self._pool_size + fresh
        fewest = min(self._pool_size, self.sample + self.sample // 2)
        return fewest + fresh, MOST_ROUNDS * min(self._pool_size, self.sample) + fresh

    def pool(self, seed: int) -> list[Recorded]:
        """Draws all the questions that may be asked, evenly and in random order."""
        chosen, found = random.Random(seed).sample(self._answered, self._pool_size), {}
        wanted = set(chosen)
        for file in {file for file, _ in chosen}:
            own = (q for q in load_replay(file).questions() if q[1].reply.outcome == ANSWER)
            for index, (referee, decision) in enumerate(own):
                if (file, index) in wanted:
                    found[file, index] = Recorded(referee.clone(), decision)
        return [found[place] for place in chosen if place in found]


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
    memory = plan.settings.player.memory
    if (info.memory if is_language_model(info) else None) != memory:
        raise UsageError(
            f"that run had {option('memory', memory)}, so audit it with a language model"
            if memory
            else f"that run had no memory, so audit it with a player that has no {option('memory')}"
        )
    adds_to_requests = info.protocol in HTTP_PROTOCOLS and info.extra_body not in (None, own)
    if adds_to_requests and not send_extra_body:
        raise UsageError(
            f"the entry adds {shorten(orjson.dumps(info.extra_body).decode(), 1000)} to every "
            "request, which can change what a request costs. To send that at your expense, give "
            + option("send_extra_body", True)
        )
    if not info.is_in_process:
        shown = {key: value for key, value in info.header().items() if value is not None}
        for key, text in shown.items():
            if isinstance(text, str) and len(text) > 200:
                shown[key] = f"({count(len(text), 'character')}) {shorten(text, 200)}"
        notifier.say(f"The model will be asked with {orjson.dumps(shown).decode()}.")
    return chosen
