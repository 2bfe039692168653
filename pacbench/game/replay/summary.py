# Compiled with mypyc: annotations are checked at run time.
"""The few figures of a game that a run's statistics need."""

from typing import Final, NamedTuple

from pacbench._util.text import shorten
from pacbench.game.referee import ANSWER, BACKUP_CAUSES, TIMEOUT, Ending
from pacbench.game.replay.player_info import MAX_PLAYER_BYTES
from pacbench.game.replay.records import (
    MAX_DETAIL_LENGTH,
    MAX_SAID_LENGTH,
    Client,
    Replay,
    Settings,
)
from pacbench.player_settings import MAX_THOUGHT_LENGTH

_MOST_NAMES: Final = 20
_LINE_BYTES: Final = 600  # A decision with every field but its texts.
_ESCAPE_BYTES: Final = 12  # The longest way to write one character.


class GameSummary(NamedTuple):
    seed: int
    settings: Settings
    ending: Ending
    pellets: int
    ghosts: int
    backups: dict[str, int]  # by cause
    retried: int  # questions
    waited: int  # questions
    latencies: list[int]
    cost_usd: float | None
    served_by: list[str]
    is_cost_estimated: bool
    tokens_in: int | None
    tokens_out: int | None
    excess: str | None  # What the file holds that no recorder writes.
    price: tuple[float, ...] | None
    text_size: int  # The unpacked size of its file.
    overrides: list[str]
    client: Client | None
    providers: list[str]
    ticks_waited: int  # For answers that came, or came too late.
    new_agents: int  # That took over from one whose memory was lost.

    @property
    def score(self) -> int:
        return self.ending.score

    @property
    def decisions(self) -> int:
        return self.ending.decisions

    @property
    def digest(self) -> str:
        return self.ending.digest


def summarise(replay: Replay) -> GameSummary:
    backups = dict.fromkeys(BACKUP_CAUSES, 0)
    retried = waited = 0
    cost: float | None = None
    is_cost_whole, is_cost_estimated = True, False
    tokens_in: int | None = None
    tokens_out: int | None = None
    served_by: list[str] = []
    for decision in replay.decisions:
        reply = decision.reply
        if reply.outcome != ANSWER:
            backups[reply.outcome] += 1
        if reply.retries > 0:
            retried += 1
        if decision.wait > 0:
            waited += 1
        if reply.cost_usd is not None:
            cost = (cost or 0.0) + reply.cost_usd
            is_cost_estimated = is_cost_estimated or reply.is_cost_estimated
        elif reply.outcome == ANSWER:
            is_cost_whole = False
        if reply.tokens_in is not None:
            tokens_in = (tokens_in or 0) + reply.tokens_in
        if reply.tokens_out is not None:
            tokens_out = (tokens_out or 0) + reply.tokens_out
        if reply.served_by is not None and len(served_by) < _MOST_NAMES:
            name = shorten(reply.served_by, MAX_DETAIL_LENGTH)
            if name not in served_by:
                served_by.append(name)
    settings = replay.settings._replace(player=replay.settings.player.bounded())
    return GameSummary(
        replay.seed,
        settings,
        replay.ending,
        replay.pellets_eaten,
        replay.ghosts_eaten,
        backups,
        retried,
        waited,
        [decision.reply.latency_ms for decision in replay.decisions],
        cost if is_cost_whole else None,
        served_by,
        is_cost_estimated,
        tokens_in,
        tokens_out,
        _excess(replay) if settings == replay.settings else "a header of over 64 KiB",
        replay.price,
        replay.text_size,
        replay.overrides,
        replay.client,
        sorted({each.reply.provider or "" for each in replay.decisions} - {""})[:_MOST_NAMES],
        sum(each.wait for each in replay.decisions if each.reply.outcome in (ANSWER, TIMEOUT)),
        sum(each.reply.is_new_agent for each in replay.decisions),
    )


def _excess(replay: Replay) -> str | None:
    allowed_bytes = 2 * MAX_PLAYER_BYTES
    for decision in replay.decisions:
        reply = decision.reply
        served_by, said = len(reply.served_by or ""), len(reply.said or "")
        thought = len(reply.thought or "")
        if served_by > MAX_DETAIL_LENGTH or said > MAX_SAID_LENGTH or thought > MAX_THOUGHT_LENGTH:
            return f"a note of {max(served_by, said, thought):,} characters"
        characters = served_by + said + thought + len(reply.detail or "") + len(reply.notes or "")
        characters += len(reply.provider or "")
        allowed_bytes += _LINE_BYTES + _ESCAPE_BYTES * characters
    return "fields that pacbench does not know" if replay.text_size > allowed_bytes else None
