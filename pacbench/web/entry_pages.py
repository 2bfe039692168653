"""One entry's part of the site: its games, each verified and judged, its page and its badge."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile, ZipInfo

from pacbench.analysis import review_text
from pacbench.analysis.game_review import Catch, JudgedGame, Move, catches, judged_game
from pacbench.analysis.review import Review
from pacbench.analysis.review_text import findings, strengths
from pacbench.errors import ReplayError
from pacbench.game.engine.maze import Maze
from pacbench.game.referee import REALTIME, Reply
from pacbench.game.replay.batch import map_files
from pacbench.game.replay.container import read_file
from pacbench.game.replay.fresh import FRESH_FOLDER
from pacbench.game.replay.verification import verify_bytes
from pacbench.game.rulebook import DEFAULT_RULES, RULEBOOKS
from pacbench.game.seeds import file_name
from pacbench.prompts.questions.views import HINTS
from pacbench.ranking.board import Standing, Table, TableKey
from pacbench.ranking.entries import BASELINE, MODEL, Entry, GameSet
from pacbench.ranking.formats import markdown_text
from pacbench.ranking.labels import LABELS, memory_labels
from pacbench.ranking.status import CONTRADICTED, SELF_REPORTED
from pacbench.web import charts
from pacbench.web.addresses import SiteUrls, address, game_page, replay_file
from pacbench.web.briefing import Briefing
from pacbench.web.caching import cached_judgements, cached_page, source_digest
from pacbench.web.models import featured_seeds
from pacbench.web.rendering import render
from pacbench.web.viewer import game_inputs, viewer_page

_UNKNOWN_ADDRESS = "ADDRESS-OF-THIS-FOLDER/"  # In a browser, the page puts the real one in.
_LETTER_WIDTH = 6.6


class _Published(NamedTuple):
    data: bytes  # The very bytes that were verified.
    page: bytes
    digest: str
    # These are only for the games that the entry is ranked on.
    deaths: list[Catch]
    latencies: list[int]
    judged: JudgedGame | None


def _published(name: str, cache: Path | None, is_ranked_on: bool, path: str) -> _Published:
    data = read_file(path)
    replay = verify_bytes(data)
    make = partial(viewer_page, replay, name, is_on_site=True, is_ranked_on=is_ranked_on)
    page = cached_page(cache, data, f"{is_ranked_on} {name}", make)
    if not is_ranked_on:
        return _Published(data, page, replay.ending.digest, [], [], None)
    latencies, deaths = [each.reply.latency_ms for each in replay.decisions], catches(replay)
    judged = judged_game(path, replay, cached_judgements(cache, replay), deaths)
    return _Published(data, page, replay.ending.digest, deaths, latencies, judged)


class EntryPages:
    def __init__(self, standing: Standing, cache: Path | None, on_game: Callable[[], None]) -> None:
        self.entry = entry = standing.entry
        self.review = Review(entry.name, [])
        self._standing = standing
        self._files: dict[str, bytes] = {}
        self._replays: dict[int, bytes] = {}  # Of the games that it is ranked on.
        self._deaths: list[Catch] = []
        self._latencies: list[int] = []
        if entry.own is not entry.ranked:  # Side by side and Play need the seeds that all share.
            for seed, game in self._publish(entry.own, cache):
                self._files[file_name(seed)] = game.data
        for seed, game in self._publish(entry.ranked, cache):
            assert game.judged
            self._files[replay_file(entry, seed)] = self._replays[seed] = game.data
            self._deaths += game.deaths
            self._latencies += game.latencies
            self.review.add(game.judged)
            on_game()
        for seed in entry.confirmation.scores if entry.confirmation else ():
            name = f"{FRESH_FOLDER}/{file_name(seed)}"
            self._files[name] = self._files.get(name) or read_file(f"{entry.folder}/{name}")

    def _publish(self, games: GameSet, cache: Path | None) -> Iterator[tuple[int, _Published]]:
        """Adds the page of each game."""
        entry = self.entry
        name = f"{entry.title} (baseline)" if entry.kind == BASELINE else entry.name
        paths = {seed: f"{games.folder}/{file_name(seed)}" for seed in games.endings}
        if cache:
            source_digest()  # Before the workers are forked, or each would work it out.
        work = partial(_published, name, cache, games is entry.ranked)
        for seed, game in zip(
            paths, map_files(work, paths.values(), is_slow_work=True), strict=True
        ):
            if game.digest != games.endings[seed].digest:
                raise ReplayError(f"{paths[seed]} changed while the site was being built")
            self._files[game_page(seed)] = game.page
            yield seed, game

    def best_game(self) -> dict[str, Any]:
        """Returns what a browser needs to play its best game."""
        replay = verify_bytes(self._replays[featured_seeds(self.entry)["best"]])
        return game_inputs(replay, with_words=False)

    def files(
        self, baselines: list["EntryPages"], table: Table | None, urls: SiteUrls
    ) -> dict[str, bytes]:
        entry, rules = self.entry, self.entry.settings.rules
        own_address = urls.site and f"{urls.site}{address(entry)}/"
        badge, snippet = _badge(entry), _snippet(entry, own_address or _UNKNOWN_ADDRESS)
        rulebook = RULEBOOKS[rules]
        has_one_maze = isinstance(rulebook.maze, Maze) or entry.totals.games == 1
        key = TableKey.of(entry.settings)
        others = [
            each
            for each in baselines
            if each is not self and TableKey.of(each.entry.settings).bots_join(key)
        ]
        page = render(
            "entry.html",
            urls=urls,
            own_address=own_address,
            unknown_address=_UNKNOWN_ADDRESS,
            standing=self._standing,
            entry=entry,
            table=table,
            briefing=Briefing(entry),
            score_bars=charts.score_bars(entry.totals.scores),
            latency_bars=charts.latency_bars(self._latencies),
            maze=rulebook.maze_for(min(entry.ranked.endings)) if has_one_maze else None,
            death_spots=Counter((death.x, death.y) for death in self._deaths).most_common(),
            killers=Counter(death.ghost for death in self._deaths),
            review=self.review,
            reviews=review_text,
            strengths=strengths(self.review.skills),
            findings=findings(self.review),
            worst_moves=[(move, self._reply_at(move)) for move in self.review.worst_moves],
            baselines={each.entry.title: each.review.skills for each in others},
            badge=badge,
            snippet=snippet,
        )
        markdown = {"badge.md": f"{snippet}\n".encode()} if own_address else {}
        own = {"badge.svg": badge, "index.html": page, "games.zip": self._archive()}
        return self._files | markdown | own

    def _archive(self) -> bytes:
        """Packs the games that it is ranked on. The file has no dates, so a rebuild keeps it."""
        with ZipFile(stream := BytesIO(), "w") as archive:
            for seed, data in self._replays.items():
                name = f"{address(self.entry).rpartition('/')[2]}/{file_name(seed)}"
                archive.writestr(ZipInfo(name), data)
        return stream.getvalue()

    def _reply_at(self, move: Move) -> Reply:
        return verify_bytes(self._replays[move.seed]).decisions[move.decision].reply


def _caption(entry: Entry) -> str:
    usual = (DEFAULT_RULES, HINTS, REALTIME)
    rules, shown, clock, _ = TableKey.of(entry.settings)
    notes = [each for each in (rules, shown, clock) if each not in usual]
    notes += [LABELS[key].text for key in memory_labels(entry.settings.player)]
    notes += ["trained"] if entry.trained else []
    notes += ["not ranked"] if entry.shortfalls else []
    notes += ["assisted"] if entry.assistance else []
    if check := entry.confirmation if entry.status != SELF_REPORTED else None:
        notes.append(entry.status + ("" if check.is_ranked_on else f" at {check.mean:,.0f}"))
    elif entry.kind == MODEL:
        notes.append(SELF_REPORTED)
    return ", ".join([entry.score.text, *notes])


def _badge(entry: Entry) -> bytes:
    caption = _caption(entry)
    width = round(len(caption) * _LETTER_WIDTH) + 14
    colour = "#ff9aa8" if entry.status == CONTRADICTED else "#ffd92b"
    return render("badge.svg", caption=caption, width=width, colour=colour)


def _snippet(entry: Entry, folder: str) -> str:
    # A plain server names no encoding for badge.md, so it keeps to ASCII.
    caption = markdown_text(_caption(entry)).replace("±", "&plusmn;")
    return f"[![pacbench: {caption}]({folder}badge.svg)]({folder}index.html)"
