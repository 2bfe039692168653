"""One entry's part of the site: its games, each verified and judged, its page and its badge."""

import hashlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import orjson
import zstandard

from pacbench._util.files import write_file
from pacbench.analysis import review_text
from pacbench.analysis.game_review import Catch, JudgedGame, Move, catches, judged_game, judgements
from pacbench.analysis.judge import JUDGE_VERSION, Judgement
from pacbench.analysis.review import Review
from pacbench.analysis.review_text import findings, strengths
from pacbench.errors import ReplayError
from pacbench.game.engine.maze import Maze
from pacbench.game.referee import REALTIME, Reply
from pacbench.game.replay.batch import map_files
from pacbench.game.replay.container import compress, read_file
from pacbench.game.replay.fresh import FRESH_FOLDER
from pacbench.game.replay.records import Replay
from pacbench.game.replay.verification import verify_bytes
from pacbench.game.rulebook import DEFAULT_RULES, RULEBOOKS
from pacbench.game.seeds import file_name
from pacbench.prompts.questions.views import HINTS
from pacbench.ranking.board import Standing, Table, TableKey
from pacbench.ranking.entries import BASELINE, MODEL, Entry
from pacbench.ranking.formats import markdown_text
from pacbench.ranking.status import CONTRADICTED, SELF_REPORTED
from pacbench.web import charts
from pacbench.web.addresses import SiteUrls, address, game_page
from pacbench.web.briefing import Briefing
from pacbench.web.labels import LABELS, memory_labels
from pacbench.web.rendering import render
from pacbench.web.viewer import viewer_page

_UNKNOWN_ADDRESS = "ADDRESS-OF-THIS-FOLDER/"  # In a browser, the page puts the real one in.
_LETTER_WIDTH = 6.6


class _Examined(NamedTuple):
    data: bytes  # The very bytes that were verified.
    page: bytes
    digest: str
    deaths: list[Catch]
    latencies: list[int]
    judged: JudgedGame


def _cached_judgements(replay: Replay, folder: Path | None) -> list[Judgement]:
    """Judges a verified replay, or reads the cache. Its digest stands for all its positions."""
    if folder is None:
        return judgements(replay)
    key = f"{JUDGE_VERSION} {replay.settings.rules} {replay.seed} {replay.ending.digest}"
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.judged"
    with suppress(OSError, zstandard.ZstdError, ValueError, TypeError):  # The frame has a checksum.
        stored_key, rows = orjson.loads(zstandard.decompress(path.read_bytes()))
        if stored_key == key and len(rows) == len(replay.decisions):
            return [Judgement(k, tuple(right), tuple(safe), lead) for k, right, safe, lead in rows]
    found = judgements(replay)
    write_file(path, compress(orjson.dumps([key, list(map(tuple, found))])))
    return found


def _examine(name: str, cache: Path | None, path: str) -> _Examined:
    data = read_file(path)
    replay = verify_bytes(data)
    latencies = [decision.reply.latency_ms for decision in replay.decisions]
    page, deaths = viewer_page(replay, name, is_on_site=True), catches(replay)
    judged = judged_game(path, replay, _cached_judgements(replay, cache), deaths)
    return _Examined(data, page, replay.ending.digest, deaths, latencies, judged)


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
        for seed in entry.confirmation.scores if entry.confirmation else ():
            name = f"{FRESH_FOLDER}/{file_name(seed)}"
            self._files[name] = read_file(f"{entry.folder}/{name}")

    def files(
        self, baselines: list["EntryPages"], table: Table | None, urls: SiteUrls
    ) -> dict[str, bytes]:
        entry, rules = self.entry, self.entry.settings.rules
        own_address = urls.site and f"{urls.site}{address(entry)}/"
        badge, snippet = _badge(entry), _snippet(entry, own_address or _UNKNOWN_ADDRESS)
        rulebook = RULEBOOKS[rules]
        has_one_maze = isinstance(rulebook.maze, Maze) or len(entry.endings) == 1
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
            score_bars=charts.score_bars([ending.score for ending in entry.endings.values()]),
            latency_bars=charts.latency_bars(self._latencies),
            maze=rulebook.maze_for(min(entry.endings)) if has_one_maze else None,
            death_spots=Counter((death.x, death.y) for death in self._deaths).most_common(),
            killers=Counter(death.ghost for death in self._deaths),
            review=self.review,
            reviews=review_text,
            strengths=strengths(self.review.skills),
            findings=findings(self.review),
            worst_moves=[(move, self._reply_at(move)) for move in self.review.worst_moves],
            baselines={each.entry.name: each.review.skills for each in others},
            badge=badge,
            snippet=snippet,
        )
        markdown = {"badge.md": f"{snippet}\n".encode()} if own_address else {}
        return self._files | markdown | {"badge.svg": badge, "index.html": page}

    def _reply_at(self, move: Move) -> Reply:
        return verify_bytes(self._files[file_name(move.seed)]).decisions[move.decision].reply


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
