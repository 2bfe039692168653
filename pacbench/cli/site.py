import os
import re
from contextlib import suppress
from pathlib import Path

import click

from pacbench._util.console import remark, result
from pacbench._util.locks import locked
from pacbench._util.progress import Notifier
from pacbench._util.publishing import publish
from pacbench.errors import PacbenchError, UsageError
from pacbench.game.build import IS_COMPILED, SLOW_JUDGING
from pacbench.ranking import git
from pacbench.ranking.board import rank_entries
from pacbench.ranking.entries import load_entries
from pacbench.web.addresses import SiteUrls, github_pages_of

# They go into commands that visitors paste, so nothing in them may mean anything to a shell.
_ADDRESS = re.compile(r"https?://[\w.-]+(?::\d+)?(?:/[\w.@%+~/-]*)?", re.ASCII)
_FOLDER = re.compile(r"\w[\w./-]*", re.ASCII)


@click.command()
@click.argument("folder", type=Path, default="replays", metavar="[DIR]")
@click.option("--out", "-o", required=True, type=Path, help="The folder to write the site into.")
@click.option(
    "--repo", metavar="URL", help="The leaderboard's repository. [default: GitHub Actions']"
)
@click.option("--source", metavar="URL", help="pacbench's own repository, if that is another.")
@click.option(
    "--site-url", metavar="URL", help="Where it will be served. [default: --repo's GitHub Pages]"
)
@click.option(
    "--manual", metavar="URL", help="Link to the manual, at an address or a path from the site."
)
@click.option(
    "--cache",
    type=Path,
    metavar="DIR",
    help="Keep the slow parts of the work here, for the next build.",
)
def command(folder: Path, out: Path, cache: Path | None, **addresses: str | None) -> None:
    """Build the static leaderboard site.

    Every game in DIR (replays by default) is verified and judged. Other files in OUT are left
    alone.
    """
    from pacbench.web.site import build_site

    for path in filter(None, (out, cache)):
        if path.resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"{path} is inside {folder}, where it would be taken for an entry")
    urls = _site_urls(folder, **addresses)
    entries = load_entries(folder, remark)
    if entries and not IS_COMPILED:
        remark(f"{SLOW_JUDGING} --cache spares the next build that work.")
    if entries and not urls.site:
        remark("No badge.md is written, as a badge needs the site's address: give --site-url.")
    games = sum(entry.totals.games for entry in entries)
    with locked(out, is_folder=True):
        with Notifier(is_verbose=True).counting(games, "games") as on_game:
            files = build_site(rank_entries(entries), urls, cache, on_game)
        publish(files, out, ".pacbench-site.json")
    result(str(out / "index.html"))


def _site_urls(
    folder: Path, repo: str | None, source: str | None, site_url: str | None, manual: str | None
) -> SiteUrls:
    if not repo and (name := os.environ.get("GITHUB_REPOSITORY")):
        repo = f"{os.environ.get('GITHUB_SERVER_URL') or 'https://github.com'}/{name}"
    repo, source = _checked("--repo", repo), _checked("--source", source)
    site_url = _checked("--site-url", site_url or (repo and github_pages_of(repo)))
    manual = manual if _FOLDER.fullmatch(manual or "") else _checked("--manual", manual)
    return SiteUrls(repo, source, site_url and f"{site_url}/", _place_of(folder), manual)


def _place_of(folder: Path) -> str:
    """Returns the folder's path from the top of its repository, which is where authors submit."""
    with git.inside(folder), suppress(PacbenchError):
        if _FOLDER.fullmatch(place := git.place_in_the_repository()):
            return place
    return "replays"


def _checked(flag: str, url: str | None) -> str | None:
    if url and not _ADDRESS.fullmatch(url):
        raise UsageError(
            f"{flag} must be a plain web address, such as https://github.com/you/board"
        )
    return url.rstrip("/") if url else None
