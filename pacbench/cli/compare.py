import sys

import click

from pacbench.cli.options import json_option, report_text
from pacbench.jobs.reviewing.comparing import OTHER_RULES, compare

_FORMATS = ["text", "json", "latex"]


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="A B [C...]")
@click.option("--format", "form", type=click.Choice(_FORMATS), default="text", show_default=True)
@click.option(
    "--allow", type=click.Choice([OTHER_RULES]), help="Compare runs under different rules."
)
@json_option
def command(runs: tuple[str, ...], form: str, allow: str | None, as_json: bool) -> None:
    """Tell whether the differences between runs are real.

    Each is a folder of games or a single game, or else each is a quiz file.
    """
    found, form = compare(*runs, allow=allow or (), verbose=True), "json" if as_json else form
    sys.stdout.write(found.latex() if form == "latex" else report_text(found, form == "json"))
