import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from pacbench.cli.console import remark, result
from pacbench.replay.player import Player
from pacbench.replay.runs import load_run
from pacbench.text import count, json_text

if TYPE_CHECKING:
    from pacbench.analysis.comparison import Comparison


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def command(a: str, b: str, as_json: bool) -> None:
    """Tell whether the difference between two runs is real.

    A and B are folders of games, or single games.
    """
    runs = [list(load_run(path).values()) for path in (a, b)]
    from pacbench.analysis.comparison import compare, p_text

    first, second = (run[0].settings._replace(player=Player("any")) for run in runs)
    if difference := first.difference(second):
        remark(f"Warning: the runs were not played alike: in A, {difference}.")
    scores_a, scores_b = ({game.seed: game.ending.score for game in run} for run in runs)
    found = compare(scores_a, scores_b)
    verdict = _verdict(found, a, b)
    if as_json:
        sys.stdout.write(json_text(asdict(found) | {"verdict": verdict}, indent=True))
        return
    result(f"A           {found.mean_a:,.0f} over {count(found.games_a, 'game')} in {a}")
    result(f"B           {found.mean_b:,.0f} over {count(found.games_b, 'game')} in {b}")
    line = f"Difference  {found.difference:+,.0f}"
    if found.interval is not None and found.p_value is not None:
        low, high = found.interval
        method = f"paired on {found.games_a} shared seeds" if found.paired else "unpaired (Welch)"
        line += f", 95% interval {low:+,.0f} to {high:+,.0f}, {p_text(found.p_value)}, {method}"
    result(line)
    result(verdict)


def _verdict(found: "Comparison", a: str, b: str) -> str:
    if found.interval is None:
        return "A single game says nothing about luck, so there is no verdict: record more games."
    if found.interval == (0, 0):
        return "The scores are identical, so more games are unlikely to tell the runs apart."
    if found.is_real:
        better, worse = (a, b) if found.difference > 0 else (b, a)
        return f"{better} is better than {worse}: these games settle it."
    if found.games_to_settle is None:
        return "No difference shows: the means are equal, so no number of games can be estimated."
    return (
        "Too close to call: the difference could be luck. If it is real, about "
        f"{found.games_to_settle:,} games each would settle it, four times in five."
    )
