"""The static leaderboard site, as a map from paths to bytes."""

from collections.abc import Callable
from pathlib import Path

from pacbench.game.rulebook import start_game
from pacbench.game.seeds import RANKED_SEEDS
from pacbench.prompts.drawing.scene import still
from pacbench.ranking.board import Board, Table, TableKey
from pacbench.ranking.entries import BASELINE, MODEL, Entry
from pacbench.ranking.formats import as_json
from pacbench.ranking.status import CONTRADICTED
from pacbench.web.addresses import SiteUrls, address, model_address, ranking_address
from pacbench.web.entry_pages import EntryPages
from pacbench.web.gif import as_png
from pacbench.web.models import models_of
from pacbench.web.rendering import render
from pacbench.web.viewer import Opponent, opponent, play_page, shared_assets, versus_page


def build_site(
    board: Board, urls: SiteUrls, cache: Path | None, on_game: Callable[[], None]
) -> dict[str, bytes]:
    everyone = [EntryPages(each, cache, on_game) for each in [*board.standings, *board.unranked]]
    entries, tables = [each.entry for each in everyone], board.tables
    baselines = [e for e in everyone if e.entry.kind == BASELINE and not e.entry.shortfalls]
    table_of = {table.key: table for table in tables}
    files = {"leaderboard.json": as_json(board).encode(), **shared_assets()}
    for each in everyone:
        pages = each.files(baselines, table_of.get(TableKey.of(each.entry.settings)), urls)
        files |= {f"{address(each.entry)}/{name}": data for name, data in pages.items()}
    opponents = list(map(_as_opponent, entries))
    files["play.html"] = play_page(opponents, None, home="index.html")
    files["versus.html"] = versus_page([], opponents)
    if urls.site:
        files["preview.png"] = as_png(still(start_game(0)))
    offered = [table for table in tables if table.models] or tables
    pages_of = {each.entry.id: each for each in everyone}
    shared: dict[str, object] = {"urls": urls, "offered": offered, "unranked": board.unranked}
    shared["games"] = sum(entry.totals.games for entry in entries)

    def ranking_page(table: Table | None, path: str) -> bytes:
        game = table and pages_of[table.leader.id].best_game()
        return render("index.html", table=table, path=path, game=game, **shared)

    files["index.html"] = ranking_page(next(iter(offered), None), "")
    for key, table in table_of.items():
        files[ranking_address(key)] = ranking_page(table, ranking_address(key))
    for model in models_of(tables):
        if model.first.kind == MODEL:
            entered = [table_of[key] for key in model.cells]
            page = render("model.html", urls=urls, model=model, tables=entered)
            files[model_address(model.first)] = page
    return files


def _as_opponent(entry: Entry) -> Opponent:
    """Lists its author's games, as only those are on seeds that other entries have played."""
    endings = entry.own.endings
    scores = {seed: endings[seed].score for seed in endings if seed in RANKED_SEEDS}
    listed = opponent(entry.title, entry.settings, scores, folder=address(entry))
    listed["tags"] += ["trained"] * bool(entry.trained)
    listed["tags"] += [CONTRADICTED] * (entry.status == CONTRADICTED)
    listed["tags"] += ["assisted"] * bool(entry.assistance)
    return listed
