"""The pages that watch and play a game. They hold only inputs: the browser does the simulating."""

import hashlib
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from pacbench._util.text import last_part
from pacbench.analysis.decision_log import probabilities
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, PAUSED, Decision
from pacbench.game.replay.records import MAX_SAID_LENGTH, Replay, Settings
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.player_settings import MAX_THOUGHT_LENGTH
from pacbench.prompts.questions.messages import shown_to
from pacbench.prompts.questions.views import HINTS, SHOWN
from pacbench.ranking.entries import BASELINE
from pacbench.web.rendering import render, script, static_text
from pacbench.web.requests import has_known_requests, packed, packed_requests

_ODDS_SCALE = 10_000
_MOST_CHARACTERS_IN_A_PAGE = 3000
_STYLES = ("base.css", "screen.css", "viewer.css")


class Rival(NamedTuple):
    """An entry, as the play page lists it. `folder` has its games' pages, if there are any."""

    name: str
    rules: str
    tags: list[str]
    scores: dict[int, int]
    folder: str | None = None
    command: str | None = None


def tags_of(settings: Settings) -> list[str]:
    """What sets an entry's games apart from a model's with hints, on the realtime clock."""
    tags = [BASELINE] if settings.player.is_in_process else []
    tags += ["agent"] * bool(settings.player.agent)
    shown = shown_to(settings.player) or HINTS
    tags += [] if shown == HINTS else [SHOWN[shown]]
    return [*tags, "paused clock"] if settings.clock == PAUSED else tags


@cache
def shared_assets() -> dict[str, bytes]:
    """What a site's game pages all load. The names change with the content, to get past caches."""
    texts = {"css": "".join(map(static_text, _STYLES)), "js": script("viewer/player.js")}
    return {
        f"assets/viewer-{hashlib.sha256(text.encode()).hexdigest()[:8]}.{kind}": text.encode()
        for kind, text in texts.items()
    }


def viewer_page(
    replay: Replay, name: str, *, is_on_site: bool = False, first_decision: int | None = None
) -> bytes:
    is_asked = has_known_requests(replay.settings.player)
    replies = (decision.reply for decision in replay.decisions)
    length = sum(len(reply.said or "") + len(reply.thought or "") for reply in replies)
    has_words_apart = is_on_site and length > _MOST_CHARACTERS_IN_A_PAGE
    game = _game(replay, with_words=not has_words_apart) | {
        "first_decision": first_decision,
        "requests": packed_requests(replay) if is_asked else None,
        "words": packed(list(map(_words, replay.decisions))) if has_words_apart else None,
    }
    shared = [f"../../{path}" for path in shared_assets()] if is_on_site else None
    return render(
        "viewer.html",
        replay=replay,
        name=name,
        game=game,
        shared=shared,
        is_asked=is_asked,
        styles=_STYLES,
    )


def versus_page(games: Sequence[tuple[str, Replay]] = (), rivals: Sequence[Rival] = ()) -> bytes:
    """Of two named games, or else a site's page, on which any two of its entries can be chosen."""
    sides = [{"name": name, "game": _game(replay, with_words=False)} for name, replay in games]
    board = {"sides": sides, "entries": [rival._asdict() for rival in rivals]}
    return render("versus.html", board=board, is_on_site=not games)


def _game(replay: Replay, *, with_words: bool) -> dict[str, Any]:
    return {
        "rules": replay.settings.rules,
        "seed": replay.seed,
        "clock": replay.settings.clock,
        "deadline_ms": replay.settings.deadline_ms,
        "inputs": [_input(decision, with_words) for decision in replay.decisions],
        "ending": replay.ending._asdict(),
    }


def _input(decision: Decision, with_words: bool) -> list[Any]:
    reply = decision.reply
    notes = {"detail": reply.detail} if reply.detail else {}
    if with_words and (reply.said or reply.thought):
        notes |= {key: note for key, note in _words(decision).items() if note}
    answer = decision.move if reply.outcome == ANSWER else reply.outcome
    fields = [reply.latency_ms, answer, _shares(probabilities(reply)), notes or None]
    while fields[-1] is None:
        fields.pop()
    return fields


def _shares(odds: dict[str, float]) -> list[float | None] | None:
    """The odds are only shown, so they are cut short: 100 pages of them must stay small."""
    if not odds:
        return None
    cut: dict[str, float] = {way: int(share * _ODDS_SCALE + 1e-6) for way, share in odds.items()}
    if len(set(cut.values())) < len(set(odds.values())):  # A false tie would name another exit.
        cut = {way: round(share * _ODDS_SCALE, 2) for way, share in odds.items()}
    return [cut.get(way) for way in DIRECTION_NAMES]


def _words(decision: Decision) -> dict[str, str]:
    return {
        "said": last_part(decision.reply.said or "", MAX_SAID_LENGTH),
        "thought": last_part(decision.reply.thought or "", MAX_THOUGHT_LENGTH),
    }


def play_page(
    rivals: list[Rival], seed: int | None, rules: str = DEFAULT_RULES, home: str | None = None
) -> bytes:
    """With no seed, the page draws one of the leaderboard's."""
    board = {"seed": seed, "rules": rules, "entries": [rival._asdict() for rival in rivals]}
    return render("play.html", board=board, home=home)
