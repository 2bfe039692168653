"""`inspect`: one game's decisions, and why he died."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pacbench._util.report import Report
from pacbench._util.text import count, last_part, listing, share_text, shorten
from pacbench.analysis.game_review import Catch, catches, probabilities
from pacbench.analysis.judge import better_exits, judge
from pacbench.analysis.lookahead import Search
from pacbench.analysis.review_text import JUDGED_WITH_FULL_SIGHT
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import TICKS_PER_SECOND
from pacbench.game.referee import ANSWER, Decision
from pacbench.game.replay.records import MAX_DETAIL_LENGTH, MAX_SAID_LENGTH, Replay, decision_fields
from pacbench.prompts.drawing.frames import clock_text
from pacbench.prompts.questions.observation import place
from pacbench.prompts.questions.views import FOG

_HORIZON_TICKS = 3 * TICKS_PER_SECOND
_SAID_LENGTH = 60
_ROW = "{:>4}  {:>6}  {:<7}  {:>4} {:>4} {:>4} {:>5}  {:<5}  {:>5}  {:>4}  {:>6}  {}"


@dataclass(frozen=True)
class Escape:
    """The last question before a death at which another exit would have saved him."""

    decision: int
    tick: int
    x: int
    y: int
    move: str
    outcome: str
    exit: str
    probability: float | None
    exits: list[str]


@dataclass(frozen=True)
class Death(Catch):
    waiting: bool
    escape: Escape | None
    summary: str


class Inspection(Report):
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._log = list(_decision_log(replay))
        self._deaths = list(post_mortems(replay))

    def _fields(self) -> dict[str, Any]:
        replay = self._replay
        game = {"seed": replay.seed, **replay.settings.fields(), **replay.ending._asdict()}
        client = {"client": replay.client._asdict()} if replay.client else {}
        return game | client | {"decisions": self._log, "deaths": self._deaths}

    def _lines(self) -> Iterator[str]:
        ending = self._replay.ending
        yield from [*self._decision_lines(), ""]
        yield (
            f"Seed {self._replay.seed}: {ending.score:,} points in {clock_text(ending.ticks)}, "
            f"level {ending.level}, {count(ending.decisions, 'decision')}, "
            f"{count(ending.backups, 'backup')}."
        )
        if client := self._replay.client:
            yield f"An assistant played it through {' '.join(client).strip()}."
        if self._replay.settings.player.view == FOG:
            yield JUDGED_WITH_FULL_SIGHT
        yield from self._death_lines() if self._deaths else ["He was never caught."]

    def _decision_lines(self) -> Iterator[str]:
        headings = ("#", "time", "at", *DIRECTION_NAMES, "move", "ms", "wait", "score", "")
        yield _ROW.format(*headings).rstrip()
        fates = {death.decision: f"caught by {death.ghost.title()}" for death in self._deaths}
        for row in self._log:
            yield _log_line(row)
            fate = fates.get(row["decision"])
            if not row["moved"]:
                waited = _seconds_text(row["waited"], 2)
                yield f"      {fate or 'time up'} after {waited} of waiting: he never moved"
            elif fate:
                yield f"      {fate}"

    def _death_lines(self) -> Iterator[str]:
        for number, death in enumerate(self._deaths, 1):
            yield f"Death {number} at {clock_text(death.tick)}: {death.summary}"
            last_chance = self._log[(death.escape or death).decision]
            for kind, verb in {"thought": "thought", "notes": "noted", "said": "said"}.items():
                if last_chance.get(kind):
                    yield f"  At decision {last_chance['decision']} it {verb}:"
                    yield from (f"    | {line}" for line in last_chance[kind].splitlines())


def _decision_log(replay: Replay) -> Iterator[dict[str, Any]]:
    """Yields each decision with its place and judgement. A death or the end may cut its wait."""
    next_ticks = [*(decision.tick for decision in replay.decisions[1:]), replay.ending.ticks]
    for index, (referee, decision) in enumerate(replay.questions()):
        game, reply, judgement = referee.game, decision.reply, judge(referee.game)
        better = better_exits(game, judgement, decision) if reply.outcome == ANSWER else ()
        notes = {  # A replay may hold longer ones than any recorder writes.
            "served_by": shorten(reply.served_by or "", MAX_DETAIL_LENGTH),
            "said": last_part(reply.said or "", MAX_SAID_LENGTH),
        }
        yield {
            "decision": index,
            **decision_fields(decision),
            **{key: note for key, note in notes.items() if note},
            **place(game.pacman),
            "score": game.score,
            "legal": referee.legal(),
            "probabilities": probabilities(reply),
            "waited": min(decision.wait, next_ticks[index] - decision.tick),
            "moved": next_ticks[index] > decision.tick + decision.wait,
            "skill": judgement.skill,
            "right": judgement.right,
            "wrong": bool(better),
            "better": list(better),
        }


def _log_line(row: dict[str, Any]) -> str:
    odds = row["probabilities"]
    cells = [
        "#" if way not in row["legal"] else share_text(odds[way]) if way in odds else "."
        for way in DIRECTION_NAMES
    ]
    note = "" if row["outcome"] == ANSWER else f"backup ({row['outcome']}) {row.get('detail', '')}"
    if row["wrong"]:
        note = f"wrong ({row['skill']}): better {listing(row['better'], 'or')}"
    if "said" in row:
        words = " ".join(row["said"].split())
        note += f' "{"..." if len(words) > _SAID_LENGTH else ""}{words[-_SAID_LENGTH:]}"'
    where = (row["decision"], clock_text(row["tick"]), f"({row['x']},{row['y']})")
    played = (row["move"], row["latency_ms"], row["waited"] or "", row["score"])
    return _ROW.format(*where, *cells, *played, note.strip()).rstrip()


def post_mortems(replay: Replay) -> Iterator[Death]:
    """Yields each death, with the last chance to escape it and a summary for people."""
    games = [referee.game.clone() for referee, _ in replay.questions()]
    for catch in catches(replay):
        last = replay.decisions[catch.decision]
        waiting = catch.tick <= last.tick + last.wait
        escape = _last_escape(games, replay.decisions, catch)
        text = f"{catch.ghost.title()} caught him at ({catch.x},{catch.y})"
        if waiting and last.reply.outcome == ANSWER:
            text += f" while he waited for an answer that took {last.reply.latency_ms:,} ms"
        elif waiting:
            text += f" while he waited for the backup move ({last.reply.outcome})"
        summary = f"{text}. {_escape_text(escape, catch)}."
        yield Death(**vars(catch), waiting=waiting, escape=escape, summary=summary)


def _last_escape(games: list[GameState], decisions: list[Decision], catch: Catch) -> Escape | None:
    for index in range(catch.decision, -1, -1):
        game, decision = games[index], decisions[index]
        if game.rounds != games[catch.decision].rounds:
            break
        # From an early question, three seconds would not even reach the death.
        until = max(game.tick + _HORIZON_TICKS, catch.tick)
        exits = [
            DIRECTION_NAMES[way]
            for way in game.exits()
            if DIRECTION_NAMES[way] != decision.move
            and Search().survives(game, way, decision.wait, until)
        ]
        if exits:
            odds, spot = probabilities(decision.reply), place(game.pacman)
            best = max(exits, key=lambda way: odds.get(way, 0))
            played = (spot["x"], spot["y"], decision.move, decision.reply.outcome)
            return Escape(index, game.tick, *played, best, odds.get(best), exits)
    return None


def _escape_text(escape: Escape | None, catch: Catch) -> str:
    if escape is None:
        return "With answers this late, no other exit would have saved him"
    mover = "he went" if escape.outcome == ANSWER else "the backup rule sent him"
    text = (
        f"Last chance: decision {escape.decision} at ({escape.x},{escape.y}), "
        f"{_seconds_text(catch.tick - escape.tick, 1)} earlier, where {mover} "
        f"{escape.move}. He could have survived by going {listing(escape.exits, 'or')}"
    )
    if escape.probability is None:
        return text
    return f"{text}; the model put {share_text(escape.probability)} on {escape.exit}"


def _seconds_text(ticks: int, digits: int) -> str:
    """Rounds halves up, as the viewer does."""
    units = (ticks * 10**digits + TICKS_PER_SECOND // 2) // TICKS_PER_SECOND
    return f"{units / 10**digits:.{digits}f} s"
