"""The static leaderboard site, as a map from paths to bytes."""

import hashlib
from collections import Counter
from pathlib import Path

from pacbench.analysis.postmortem import Catch, catches
from pacbench.board import formats
from pacbench.board.entries import MODEL, Entry
from pacbench.board.ranking import Board, Standing
from pacbench.errors import ReplayError
from pacbench.replay.batch import map_files
from pacbench.replay.container import read_file
from pacbench.replay.manifest import ENTRY_ID
from pacbench.replay.verification import load_replay, verify_bytes
from pacbench.seeds import file_name
from pacbench.views import charts
from pacbench.views.pages import render
from pacbench.views.viewer import viewer_page

_HIGH_SCORES = 5


def build_site(board: Board) -> dict[str, bytes]:
    files = {"leaderboard.json": formats.as_json(board).encode()}
    everyone = [*board.standings, *board.unranked]
    for standing in everyone:
        folder = address(standing.entry)
        files |= {f"{folder}/{name}": data for name, data in _entry_files(standing).items()}
    # Models take the honours; baselines stand in only until there is one.
    first_table = [each.entry for each in (board.tables[0].standings if board.tables else everyone)]
    contenders = [entry for entry in first_table if entry.kind == MODEL] or first_table
    files["index.html"] = render(
        "index.html",
        board=board,
        high_scorers=sorted(contenders, key=lambda entry: -entry.totals.high_score)[:_HIGH_SCORES],
        games=sum(each.entry.totals.games for each in everyone),
        address=address,
        featured_seeds=featured_seeds,
        game_page=game_page,
        charts=charts,
        formats=formats,
    )
    return files


def address(entry: Entry) -> str:
    """An unranked folder may have any name, which is not always safe in a link."""
    is_safe = ENTRY_ID.fullmatch(entry.id)
    return f"entries/{entry.id if is_safe else hashlib.sha256(entry.id.encode()).hexdigest()[:12]}"


def game_page(seed: int) -> str:
    return f"{Path(file_name(seed)).stem}.html"


def featured_seeds(entry: Entry) -> dict[str, int]:
    seeds = sorted(entry.endings, key=lambda seed: (-entry.endings[seed].score, seed))
    return {"best": seeds[0], "median": seeds[len(seeds) // 2], "worst": seeds[-1]}


def _examine(path: str) -> tuple[bytes, str, list[Catch], list[int]]:
    """The bytes to offer for download are the very bytes that were verified."""
    data = read_file(path)
    replay = verify_bytes(data)
    latencies = [decision.reply.latency_ms for decision in replay.decisions]
    return data, replay.ending.digest, catches(replay), latencies


def _entry_files(standing: Standing) -> dict[str, bytes]:
    entry = standing.entry
    paths = {seed: f"{entry.folder}/{file_name(seed)}" for seed in entry.endings}
    files = {}
    deaths: list[Catch] = []
    latencies: list[int] = []
    for seed, examined in zip(paths, map_files(_examine, paths.values()), strict=True):
        files[file_name(seed)], digest, game_deaths, game_latencies = examined
        if digest != entry.endings[seed].digest:
            raise ReplayError(f"{paths[seed]} changed while the site was being built")
        deaths += game_deaths
        latencies += game_latencies
    featured = featured_seeds(entry)
    for seed in dict.fromkeys(featured.values()):
        files[game_page(seed)] = viewer_page(load_replay(paths[seed]), entry.name, "index.html")
    files["index.html"] = render(
        "entry.html",
        standing=standing,
        entry=entry,
        featured=featured,
        score_bars=charts.score_bars([ending.score for ending in entry.endings.values()]),
        latency_bars=charts.latency_bars(latencies),
        death_spots=Counter((death.x, death.y) for death in deaths).most_common(),
        killers=Counter(death.ghost for death in deaths),
        file_name=file_name,
        game_page=game_page,
        formats=formats,
    )
    return files
