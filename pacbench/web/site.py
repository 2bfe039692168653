"""The static leaderboard site, as a map from paths to bytes."""

from collections.abc import Callable
from pathlib import Path

from pacbench.game.seeds import RANKED_SEEDS
from pacbench.ranking import formats
from pacbench.ranking.board import Board, Table, TableKey, rank_entries
from pacbench.ranking.entries import BASELINE, MODEL, Entry
from pacbench.ranking.status import CONTRADICTED
from pacbench.web import charts, contrasts, overview, sharing
from pacbench.web.addresses import SiteUrls, address, fork_of, model_address, ranking_address
from pacbench.web.entry_pages import EntryPages, featured_seeds
from pacbench.web.overview import front_headline, headline
from pacbench.web.rendering import render
from pacbench.web.viewer import Rival, play_page, shared_assets, tags_of, versus_page

_HIGH_SCORES = 5


def build_site(
    board: Board, homes: SiteUrls, cache: Path | None, on_game: Callable[[], None]
) -> dict[str, bytes]:
    everyone = [EntryPages(each, cache, on_game) for each in [*board.standings, *board.unranked]]
    entries, tables = [each.entry for each in everyone], board.tables
    baselines = [e for e in everyone if e.entry.kind == BASELINE and not e.entry.shortfalls]
    files = {"leaderboard.json": formats.as_json(board).encode(), **shared_assets()}
    for each in everyone:
        contest = TableKey.of(each.entry.settings)
        table = next((table for table in tables if table.contest == contest), None)
        pages = each.files(baselines, table, homes)
        files |= {f"{address(each.entry)}/{name}": data for name, data in pages.items()}
    rivals = [rival(entry, address(entry)) for entry in entries]
    files["play.html"] = play_page(rivals, None, home="index.html")
    files["versus.html"] = versus_page(rivals=rivals)
    if homes.site:
        files["preview.png"] = sharing.preview_picture()
    models = overview.models_of(tables)
    for table in tables:
        files[ranking_address(table.contest)] = _ranking_page(table, tables, homes)
    for model in models:
        if model.first.kind == MODEL:
            files[model_address(model.first)] = _model_page(model, tables, homes)
    # Models take the honours; baselines stand in only until there is one.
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
        models=models,
        overview=overview,
        high_scorers=sorted(contenders, key=lambda entry: -entry.totals.high_score)[:_HIGH_SCORES],
        games=sum(entry.totals.games for entry in entries),
        fork_of=fork_of,
        featured_seeds=featured_seeds,
        charts=charts,
        formats=formats,
    )
    return files


def _ranking_page(table: Table, tables: list[Table], homes: SiteUrls) -> bytes:
    def without(trained: bool) -> Table:
        """Ranked again among themselves. An entry whose author did not say stays."""
        entries = [row.entry for row in table.standings]
        kept = [each for each in entries if each.kind != MODEL or each.trained is not trained]
        found = (each for each in rank_entries(kept).tables if each.contest == table.contest)
        return next(found, Table(table.contest, []))

    return render(
        "ranking.html",
        homes=homes,
        table=table,
        tables=tables,
        choices={"all": table, "false": without(True), "true": without(False)},
        headline=headline,
        charts=charts,
        formats=formats,
    )


def _model_page(model: overview.Model, tables: list[Table], homes: SiteUrls) -> bytes:
    return render(
        "model.html",
        homes=homes,
        model=model,
        tables=[table for table in tables if table.contest in model.cells],
        hints=contrasts.worth_of_hints(model.entries),
        new_mazes=contrasts.cost_of_new_mazes(model.entries),
        contest_of=TableKey.of,
        overview=overview,
        charts=charts,
    )


def _models(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.takes_a_rank]


def rival(entry: Entry, folder: str) -> Rival:
    scores = {seed: ending.score for seed, ending in entry.endings.items() if seed in RANKED_SEEDS}
    marks = ["trained"] * bool(entry.trained) + [CONTRADICTED] * (entry.status == CONTRADICTED)
    marks += ["assisted"] * bool(entry.assistance)
    return Rival(entry.name, entry.settings.rules, tags_of(entry.settings) + marks, scores, folder)
