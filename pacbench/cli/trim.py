from pathlib import Path

import click

from pacbench._util.console import result
from pacbench.jobs.recording.trimming import trim


@click.command()
@click.argument("run", type=Path)
@click.option("--out", "-o", required=True, type=Path, help="A new folder for the copy.")
@click.option(
    "--keep-thoughts",
    required=True,
    type=click.IntRange(0),
    metavar="N",
    help="Keep the last N characters of each thought.",
)
def command(run: Path, out: Path, keep_thoughts: int) -> None:
    """Copy a run with shorter thoughts, to make it smaller."""
    before, after = trim(run, out, keep_thoughts)
    result(f"{out} has the same games in {after / 1e6:,.1f} MB, down from {before / 1e6:,.1f} MB.")
