"""The static leaderboard site, as a map from paths to bytes."""

from collections.abc import Callable
from pathlib import Path

from pacbench.game.rulebook import start_game
from pacbench.game.seeds import RANKED_SEEDS
from pacbench.prompts.drawing.scene import still
from pacbench.ranking.board import Board, Table, TableKey, rank_entries
from pacbench.ranking.entries import BASELINE, MODEL, Entry
from pacbench.ranking.formats import as_json
from pacbench.ranking.status import CONTRADICTED
from pacbench.web.addresses import SiteUrls, address, model_address, ranking_address
from pacbench.web.entry_pages import EntryPages
from pacbench.web.gif import as_png
from pacbench.web.overview import models_of
from pacbench.web.rendering import render
from pacbench.web.viewer import Opponent, opponent, play_page, shared_assets, versus_page

_HIGH_SCORES = 5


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
    for key, table in table_of.items():
        choices = {"all": table, "false": _without(table, True), "true": _without(table, False)}
        page = render("ranking.html", urls=urls, table=table, tables=tables, choices=choices)
        files[ranking_address(key)] = page
    for model in (models := models_of(tables)):
        if model.first.kind == MODEL:
            entered = [table_of[key] for key in model.cells]
            page = render("model.html", urls=urls, model=model, tables=entered)
            files[model_address(model.first)] = page
    first = [standing.entry for standing in tables[0].standings] if tables else entries
    # Models take the honours; baselines stand in only until there is one.
    stand_ins = [entry for entry in first if entry.kind != MODEL or entry.shortfalls]
    contenders = [entry for entry in first if entry.takes_a_rank] or stand_ins
    files["index.html"] = render(
        "index.html",
        urls=urls,
        tables=tables,
        unranked=board.unranked,
        models=models,
        high_scorers=sorted(contenders, key=lambda entry: -entry.totals.high_score)[:_HIGH_SCORES],
        games=sum(entry.totals.games for entry in entries),
    )
    return files


def _without(table: Table, trained: bool) -> Table:
    """Ranks a table again without these models. One whose author did not say stays."""
    entries = [row.entry for row in table.standings]
    kept = [each for each in entries if each.kind != MODEL or each.trained is not trained]
    found = (each for each in rank_entries(kept).tables if each.key == table.key)
    return next(found, Table(table.key, []))


def _as_opponent(entry: Entry) -> Opponent:
    scores = {seed: ending.score for seed, ending in entry.endings.items() if seed in RANKED_SEEDS}
    listed = opponent(entry.name, entry.settings, scores, folder=address(entry))
    listed["tags"] += ["trained"] * bool(entry.trained)
    listed["tags"] += [CONTRADICTED] * (entry.status == CONTRADICTED)
    listed["tags"] += ["assisted"] * bool(entry.assistance)
    return listed
