from pathlib import Path

import click

from pacbench.board.entries import load_entries
from pacbench.board.ranking import rank_entries
from pacbench.cli.console import remark, result
from pacbench.errors import UsageError


@click.command()
@click.argument("folder", type=Path, default="replays", metavar="[DIR]")
@click.option("--out", "-o", required=True, type=Path, help="The folder to write the site into.")
def command(folder: Path, out: Path) -> None:
    """Build the static leaderboard site.

    Every game in DIR (replays by default) is verified first. Other files in OUT are left alone.
    """
    from pacbench.views.publishing import publish
    from pacbench.views.site import build_site

    if out.resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"{out} is inside {folder}, where it would be taken for an entry")
    publish(build_site(rank_entries(load_entries(folder, remark))), out)
    result(str(out / "index.html"))
