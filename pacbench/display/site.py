"""The static leaderboard site, as a map from paths to bytes."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pacbench.analysis import review_text
from pacbench.analysis.findings import findings
from pacbench.analysis.postmortem import Catch, catches
from pacbench.analysis.review import Review, review_games, sample_of
from pacbench.build import IS_COMPILED
from pacbench.display import charts, sharing
from pacbench.display.addresses import Homes, address, game_page
from pacbench.display.headline import headline
from pacbench.display.rendering import render
from pacbench.display.viewer import Rival, play_page, shared_assets, tags_of, viewer_page
from pacbench.engine.maze import Maze
from pacbench.errors import ReplayError
from pacbench.replay.batch import map_files
from pacbench.replay.container import read_file
from pacbench.replay.fresh import FRESH_FOLDER
from pacbench.replay.verification import verify_bytes
from pacbench.seeds import RANKED_SEEDS, file_name
from pacbench.submissions import formats
from pacbench.submissions.entries import BASELINE, MODEL, Entry
from pacbench.submissions.ranking import Board, Contest, Standing
from pacbench.submissions.status import CONTRADICTED

JUDGED_QUESTIONS = 3000 if IS_COMPILED else 150  # Of each entry: a few seconds' work.

_HIGH_SCORES = 5


def build_site(
    board: Board, homes: Homes, on_entry: Callable[[], None] = lambda: None
) -> dict[str, bytes]:
    everyone = [*board.standings, *board.unranked]
    entries = [standing.entry for standing in everyone]
    files = {"leaderboard.json": formats.as_json(board).encode(), **shared_assets()}
    baselines = {
        each.entry.id: _review(each.entry)
        for each in board.standings
        if each.entry.kind == BASELINE
    }
    for standing in everyone:
        rules = standing.entry.settings.rules
        alike = {
            key: each
            for key, each in baselines.items()
            if each.settings and each.settings.rules == rules
        }
        pages = _entry_files(standing, alike, homes)
        files |= {f"{address(standing.entry)}/{name}": data for name, data in pages.items()}
        on_entry()
    files["play.html"] = play_page(
        [rival(entry, address(entry)) for entry in entries], None, home="index.html"
    )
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
        headline=headline,
        high_scorers=sorted(contenders, key=lambda entry: -entry.totals.high_score)[:_HIGH_SCORES],
        games=sum(entry.totals.games for entry in entries),
        address=address,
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
    return Rival(entry.name, entry.settings.rules, tags_of(entry.settings) + marks, scores, folder)


def featured_seeds(entry: Entry) -> dict[str, int]:
    seeds = sorted(entry.endings, key=lambda seed: (-entry.endings[seed].score, seed))
    return {"best": seeds[0], "median": seeds[len(seeds) // 2], "worst": seeds[-1]}


def _only_maze(entry: Entry) -> Maze | None:
    """None if its games were in different mazes."""
    mazes = [entry.settings.referee(seed).game.maze for seed in list(entry.endings)[:2]]
    return mazes[0] if mazes[0].layout == mazes[-1].layout else None


def _path(entry: Entry, seed: int) -> str:
    return f"{entry.folder}/{file_name(seed)}"


def _review(entry: Entry) -> Review:
    endings = {_path(entry, seed): ending for seed, ending in entry.endings.items()}
    return review_games(entry.name, sample_of(endings, JUDGED_QUESTIONS))


class _Examined(NamedTuple):
    data: bytes  # The very bytes that were verified.
    page: bytes
    digest: str
    deaths: list[Catch]
    latencies: list[int]


def _examine(name: str, path: str) -> _Examined:
    data = read_file(path)
    replay = verify_bytes(data)
    latencies = [decision.reply.latency_ms for decision in replay.decisions]
    page = viewer_page(replay, name, is_on_site=True)
    return _Examined(data, page, replay.ending.digest, catches(replay), latencies)


def _entry_files(
    standing: Standing, baselines: dict[str, Review], homes: Homes
) -> dict[str, bytes]:
    entry = standing.entry
    paths = {seed: _path(entry, seed) for seed in entry.endings}
    name = f"{entry.name} (baseline)" if entry.kind == BASELINE else entry.name
    files: dict[str, bytes] = {}
    deaths: list[Catch] = []
    latencies: list[int] = []
    for seed, game in zip(paths, map_files(partial(_examine, name), paths.values()), strict=True):
        if game.digest != entry.endings[seed].digest:
            raise ReplayError(f"{paths[seed]} changed while the site was being built")
        files |= {file_name(seed): game.data, game_page(seed): game.page}
        deaths += game.deaths
        latencies += game.latencies
    for seed in entry.check.scores if entry.check else ():
        name = f"{FRESH_FOLDER}/{file_name(seed)}"
        files[name] = read_file(f"{entry.folder}/{name}")
    review = baselines.get(entry.id) or _review(entry)
    own_address = homes.site and f"{homes.site}{address(entry)}/"
    snippet = sharing.snippet(entry, own_address)
    files |= {"badge.svg": sharing.badge(entry), "badge.md": f"{snippet}\n".encode()}
    files["index.html"] = render(
        "entry.html",
        homes=homes,
        own_address=own_address,
        standing=standing,
        entry=entry,
        featured=featured_seeds(entry),
        score_bars=charts.score_bars([ending.score for ending in entry.endings.values()]),
        latency_bars=charts.latency_bars(latencies),
        maze=_only_maze(entry),
        contest=Contest.of(entry.settings),
        death_spots=Counter((death.x, death.y) for death in deaths).most_common(),
        killers=Counter(death.ghost for death in deaths),
        review=review,
        findings=findings(review),
        baselines={each.id: each.skills for key, each in baselines.items() if key != entry.id},
        snippet=snippet,
        file_name=file_name,
        game_page=game_page,
        formats=formats,
        reviews=review_text,
        sharing=sharing,
    )
    return files
