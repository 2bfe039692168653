"""One entry's part of the site: its games, each verified and judged, and the page about them."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pacbench.analysis import review_text
from pacbench.analysis.findings import findings, strengths
from pacbench.analysis.game_review import Catch, JudgedGame, Move, catches, judged_game
from pacbench.analysis.judgement_cache import cached_judgements
from pacbench.analysis.review import Review
from pacbench.errors import ReplayError
from pacbench.game.engine.maze import Maze
from pacbench.game.referee import Reply
from pacbench.game.replay.batch import map_files
from pacbench.game.replay.container import read_file
from pacbench.game.replay.fresh import FRESH_FOLDER
from pacbench.game.replay.verification import verify_bytes
from pacbench.game.seeds import file_name
from pacbench.ranking import formats
from pacbench.ranking.board import Standing, Table, TableKey
from pacbench.ranking.entries import BASELINE, Entry
from pacbench.web import charts, sharing
from pacbench.web.addresses import SiteUrls, address, game_page
from pacbench.web.briefing import briefing_of
from pacbench.web.rendering import render
from pacbench.web.viewer import viewer_page


class _Examined(NamedTuple):
    data: bytes  # The very bytes that were verified.
    page: bytes
    digest: str
    deaths: list[Catch]
    latencies: list[int]
    judged: JudgedGame


def _examine(name: str, cache: Path | None, path: str) -> _Examined:
    data = read_file(path)
    replay = verify_bytes(data)
    latencies = [decision.reply.latency_ms for decision in replay.decisions]
    page, deaths = viewer_page(replay, name, is_on_site=True), catches(replay)
    judged = judged_game(path, replay, cached_judgements(replay, cache), deaths)
    return _Examined(data, page, replay.ending.digest, deaths, latencies, judged)


def featured_seeds(entry: Entry) -> dict[str, int]:
    seeds = sorted(entry.endings, key=lambda seed: (-entry.endings[seed].score, seed))
    return {"best": seeds[0], "median": seeds[len(seeds) // 2], "worst": seeds[-1]}


class EntryPages:
    def __init__(self, standing: Standing, cache: Path | None, on_game: Callable[[], None]) -> None:
        self.entry = entry = standing.entry
        self.review = Review(entry.name, [])
        self._standing = standing
        self._files: dict[str, bytes] = {}
        self._deaths: list[Catch] = []
        self._latencies: list[int] = []
        name = f"{entry.name} (baseline)" if entry.kind == BASELINE else entry.name
        paths = {seed: f"{entry.folder}/{file_name(seed)}" for seed in entry.endings}
        games = map_files(partial(_examine, name, cache), paths.values(), is_slow_work=True)
        for seed, game in zip(paths, games, strict=True):
            if game.digest != entry.endings[seed].digest:
                raise ReplayError(f"{paths[seed]} changed while the site was being built")
            self._files |= {file_name(seed): game.data, game_page(seed): game.page}
            self._deaths += game.deaths
            self._latencies += game.latencies
            self.review.add(game.judged)
            on_game()
        for seed in entry.check.scores if entry.check else ():
            name = f"{FRESH_FOLDER}/{file_name(seed)}"
            self._files[name] = read_file(f"{entry.folder}/{name}")

    def files(
        self, baselines: list["EntryPages"], table: Table | None, homes: SiteUrls
    ) -> dict[str, bytes]:
        entry = self.entry
        own_address = homes.site and f"{homes.site}{address(entry)}/"
        snippet = sharing.snippet(entry, own_address)
        rules = entry.settings.rules
        page = render(
            "entry.html",
            homes=homes,
            own_address=own_address,
            standing=self._standing,
            entry=entry,
            contest=TableKey.of(entry.settings),
            table=table,
            briefing=briefing_of(entry),
            strengths=strengths(self.review.skills),
            featured=featured_seeds(entry),
            score_bars=charts.score_bars([ending.score for ending in entry.endings.values()]),
            latency_bars=charts.latency_bars(self._latencies),
            maze=self._only_maze(),
            death_spots=Counter((death.x, death.y) for death in self._deaths).most_common(),
            killers=Counter(death.ghost for death in self._deaths),
            review=self.review,
            skills=self.review.skills,
            findings=findings(self.review),
            worst_moves=[(move, self._reply_at(move)) for move in self.review.worst_moves],
            baselines={
                each.entry.name: each.review.skills
                for each in baselines
                if each is not self and each.entry.settings.rules == rules
            },
            snippet=snippet,
            file_name=file_name,
            formats=formats,
            reviews=review_text,
            sharing=sharing,
        )
        markdown = {"badge.md": f"{snippet}\n".encode()} if own_address else {}
        return self._files | markdown | {"badge.svg": sharing.badge(entry), "index.html": page}

    def _reply_at(self, move: Move) -> Reply:
        return verify_bytes(self._files[file_name(move.seed)]).decisions[move.decision].reply

    def _only_maze(self) -> Maze | None:
        """None if its games were in different mazes."""
        settings = self.entry.settings
        mazes = [settings.referee(seed).game.maze for seed in list(self.entry.endings)[:2]]
        return mazes[0] if mazes[0].layout == mazes[-1].layout else None
