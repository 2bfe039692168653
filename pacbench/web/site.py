"""The static leaderboard site, as a map from paths to bytes."""

from collections.abc import Callable
from pathlib import Path

from pacbench.game.seeds import RANKED_SEEDS
from pacbench.ranking import formats
from pacbench.ranking.board import Board
from pacbench.ranking.entries import BASELINE, MODEL, Entry
from pacbench.ranking.status import CONTRADICTED
from pacbench.web import charts, sharing
from pacbench.web.addresses import Homes, address, fork_of, game_page
from pacbench.web.entry_pages import EntryPages, featured_seeds
from pacbench.web.headline import front_headline, leader_line
from pacbench.web.rendering import render
from pacbench.web.viewer import Rival, play_page, shared_assets, tags_of, versus_page

_HIGH_SCORES = 5


def build_site(
    board: Board, homes: Homes, cache: Path | None, on_game: Callable[[], None]
) -> dict[str, bytes]:
    everyone = [EntryPages(each, cache, on_game) for each in [*board.standings, *board.unranked]]
    entries = [each.entry for each in everyone]
    baselines = [e for e in everyone if e.entry.kind == BASELINE and not e.entry.shortfalls]
    files = {"leaderboard.json": formats.as_json(board).encode(), **shared_assets()}
    for each in everyone:
        pages = each.files(baselines, homes)
        files |= {f"{address(each.entry)}/{name}": data for name, data in pages.items()}
    rivals = [rival(entry, address(entry)) for entry in entries]
    files["play.html"] = play_page(rivals, None, home="index.html")
    files["versus.html"] = versus_page(rivals=rivals)
    if homes.site:
        files["preview.png"] = sharing.preview_picture()
    # Models take the honours; baselines stand in only until there is one.
    tables = board.tables
    first = [standing.entry for standing in tables[0].standings] if tables else entries
    contenders = _models(first) or [
        entry for entry in first if entry.kind != MODEL or entry.shortfalls
    ]
    files["index.html"] = render(
        "index.html",
        homes=homes,
        tables=tables,
        unranked=board.unranked,
        headline=front_headline,
        leader_line=leader_line,
        high_scorers=sorted(contenders, key=lambda entry: -entry.totals.high_score)[:_HIGH_SCORES],
        games=sum(entry.totals.games for entry in entries),
        address=address,
        fork_of=fork_of,
        featured_seeds=featured_seeds,
        game_page=game_page,
        charts=charts,
        formats=formats,
    )
    return files


def _models(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.takes_a_rank]


def rival(entry: Entry, folder: str) -> Rival:
    scores = {seed: ending.score for seed, ending in entry.endings.items() if seed in RANKED_SEEDS}
    marks = ["trained"] * bool(entry.trained) + [CONTRADICTED] * (entry.status == CONTRADICTED)
    marks += ["assisted"] * bool(entry.assistance)
    return Rival(entry.name, entry.settings.rules, tags_of(entry.settings) + marks, scores, folder)
