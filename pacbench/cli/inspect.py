import sys
from typing import Any

import click

from pacbench.analysis.decision_log import decision_log
from pacbench.analysis.game_review import judgements
from pacbench.build import IS_COMPILED, SLOW_JUDGING
from pacbench.cli.console import remark, result
from pacbench.display.narration import death_reports, seconds_text
from pacbench.drawing.frames import clock_text
from pacbench.engine.geometry import DIRECTION_NAMES
from pacbench.referee import ANSWER
from pacbench.replay.runs import load_one_game
from pacbench.text import count, json_text, listing, share_text

_SAID_LENGTH = 60
_QUICK_TO_JUDGE = 100
_ROW = "{:>4}  {:>6}  {:<7}  {:>4} {:>4} {:>4} {:>5}  {:<5}  {:>5}  {:>4}  {:>6}  {}"


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(file: str, as_json: bool) -> None:
    """Show a game's decisions, and why he died."""
    replay = load_one_game(file)
    log, deaths, ending = decision_log(replay), death_reports(replay), replay.ending
    if not IS_COMPILED and len(log) > _QUICK_TO_JUDGE:
        remark(SLOW_JUDGING)
    for row, judgement in zip(log, judgements(replay), strict=True):
        is_wrong = row["outcome"] == ANSWER and judgement.is_wrong(row["move"])
        row |= {"skill": judgement.skill, "right": list(judgement.right), "wrong": is_wrong}
    if as_json:
        report = {"seed": replay.seed, **replay.settings.fields(), **ending._asdict()}
        report |= {"decisions": log, "deaths": deaths}
        sys.stdout.write(json_text(report))
        return
    headings = ("#", "time", "at", *DIRECTION_NAMES, "move", "ms", "wait", "score", "")
    result(_ROW.format(*headings).rstrip())
    killers = {death["decision"]: death["ghost"].title() for death in deaths}
    for row in log:
        result(_log_line(row))
        ending_text = f"caught by {killers[row['decision']]}" if row["decision"] in killers else ""
        if not row["moved"]:
            waited = seconds_text(row["waited"], 2)
            result(f"      {ending_text or 'time up'} after {waited} of waiting: he never moved")
        elif ending_text:
            result(f"      {ending_text}")
    result()
    result(
        f"Seed {replay.seed}: {ending.score:,} points in {clock_text(ending.ticks)}, level "
        f"{ending.level}, {count(ending.decisions, 'decision')}, {count(ending.backups, 'backup')}."
    )
    for number, death in enumerate(deaths, 1):
        result(f"Death {number} at {clock_text(death['tick'])}: {death['summary']}")
        last_chance = log[(death["escape"] or death)["decision"]]
        for kind in ("thought", "said"):
            if kind in last_chance:
                result(f"  At decision {last_chance['decision']} it {kind}:")
                for line in last_chance[kind].splitlines():
                    result(f"    | {line}")
    if not deaths:
        result("He was never caught.")


def _log_line(row: dict[str, Any]) -> str:
    odds = row["probabilities"]
    cells = [
        "#" if way not in row["legal"] else share_text(odds[way]) if way in odds else "."
        for way in DIRECTION_NAMES
    ]
    note = "" if row["outcome"] == ANSWER else f"backup ({row['outcome']}) {row.get('detail', '')}"
    if row["wrong"]:
        note = f"wrong ({row['skill']}): better {listing(row['right'], 'or')}"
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
