"""`inspect`: one game's decisions, and why he died."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pacbench._util.progress import Notifier
from pacbench._util.report import Report
from pacbench._util.text import count, listing, share_text
from pacbench.analysis.decision_log import decision_log
from pacbench.analysis.game_review import Death, post_mortems
from pacbench.analysis.judge import better_exits, judge
from pacbench.game.build import IS_COMPILED, SLOW_JUDGING
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.engine.tables import TICKS_PER_SECOND
from pacbench.game.referee import ANSWER, Decision
from pacbench.game.replay.records import Replay
from pacbench.game.replay.runs import load_one_game
from pacbench.prompts.drawing.frames import clock_text


def seconds_text(ticks: int, digits: int) -> str:
    """Halves round up, as they do in the viewer."""
    units = (ticks * 10**digits + TICKS_PER_SECOND // 2) // TICKS_PER_SECOND
    return f"{units / 10**digits:.{digits}f} s"


def death_reports(replay: Replay) -> list[dict[str, Any]]:
    """Each post-mortem's fields, and a `summary` for people."""
    return [
        asdict(death) | {"summary": _summary(death, replay.decisions[death.decision])}
        for death in post_mortems(replay)
    ]


def _summary(death: Death, last: Decision) -> str:
    escape = death.escape
    text = f"{death.ghost.title()} caught him at ({death.x},{death.y})"
    if death.waiting and last.reply.outcome == ANSWER:
        text += f" while he waited for an answer that took {last.reply.latency_ms:,} ms"
    elif death.waiting:
        text += f" while he waited for the backup move ({last.reply.outcome})"
    if escape is None:
        return f"{text}. With answers this late, no other exit would have saved him."
    mover = "he went" if escape.outcome == ANSWER else "the backup rule sent him"
    text += (
        f". Last chance: decision {escape.decision} at ({escape.x},{escape.y}), "
        f"{seconds_text(death.tick - escape.tick, 1)} earlier, where {mover} "
        f"{escape.move}. He could have survived by going {listing(escape.exits, 'or')}"
    )
    if escape.probability is None:
        return f"{text}."
    return f"{text}; the model put {share_text(escape.probability)} on {escape.exit}."


_SAID_LENGTH = 60
_QUICK_TO_JUDGE = 100
_ROW = "{:>4}  {:>6}  {:<7}  {:>4} {:>4} {:>4} {:>5}  {:<5}  {:>5}  {:>4}  {:>6}  {}"


class Inspection(Report):
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._log = decision_log(replay)
        self._deaths = death_reports(replay)
        for row, (referee, decision) in zip(self._log, replay.questions(), strict=True):
            judgement = judge(referee.game)
            better = (
                better_exits(referee.game, judgement, decision) if row["outcome"] == ANSWER else ()
            )
            row |= {"skill": judgement.skill, "right": list(judgement.right), "wrong": bool(better)}
            row["better"] = list(better)

    def _fields(self) -> dict[str, Any]:
        replay = self._replay
        game = {"seed": replay.seed, **replay.settings.fields(), **replay.ending._asdict()}
        return game | {"decisions": self._log, "deaths": self._deaths}

    def _lines(self) -> Iterator[str]:
        ending = self._replay.ending
        yield from self._decision_lines()
        yield ""
        yield (
            f"Seed {self._replay.seed}: {ending.score:,} points in {clock_text(ending.ticks)}, "
            f"level {ending.level}, {count(ending.decisions, 'decision')}, "
            f"{count(ending.backups, 'backup')}."
        )
        yield from self._death_lines() if self._deaths else ["He was never caught."]

    def _decision_lines(self) -> Iterator[str]:
        headings = ("#", "time", "at", *DIRECTION_NAMES, "move", "ms", "wait", "score", "")
        yield _ROW.format(*headings).rstrip()
        fates = {death["decision"]: f"caught by {death['ghost'].title()}" for death in self._deaths}
        for row in self._log:
            yield _log_line(row)
            fate = fates.get(row["decision"])
            if not row["moved"]:
                waited = seconds_text(row["waited"], 2)
                yield f"      {fate or 'time up'} after {waited} of waiting: he never moved"
            elif fate:
                yield f"      {fate}"

    def _death_lines(self) -> Iterator[str]:
        for number, death in enumerate(self._deaths, 1):
            yield f"Death {number} at {clock_text(death['tick'])}: {death['summary']}"
            last_chance = self._log[(death["escape"] or death)["decision"]]
            for kind in ("thought", "said"):
                if kind in last_chance:
                    yield f"  At decision {last_chance['decision']} it {kind}:"
                    yield from (f"    | {line}" for line in last_chance[kind].splitlines())


def inspect_game(file: str, notifier: Notifier) -> Inspection:
    replay = load_one_game(file)
    if not IS_COMPILED and len(replay.decisions) > _QUICK_TO_JUDGE:
        notifier.say(SLOW_JUDGING)
    return Inspection(replay)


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
    return _ROW.format(
        row["decision"],
        clock_text(row["tick"]),
        f"({row['x']},{row['y']})",
        *cells,
        row["move"],
        row["latency_ms"],
        row["waited"] or "",
        row["score"],
        note.strip(),
    ).rstrip()
