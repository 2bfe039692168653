"""The pages that watch and play a game, with the requests that the viewer shows.

A page holds only a game's inputs: the browser does the simulating.
"""

import base64
import gzip
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import orjson

from pacbench._util.text import last_part
from pacbench.analysis.game_review import probabilities
from pacbench.errors import UsageError
from pacbench.game.engine.geometry import COLUMNS, DIRECTION_NAMES
from pacbench.game.referee import ANSWER, PAUSED, Decision
from pacbench.game.replay.records import MAX_SAID_LENGTH, Replay, Settings
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.player_settings import HISTORY, MAX_THOUGHT_LENGTH, NOTES
from pacbench.players.requests import body_of, has_known_requests
from pacbench.prompts.drawing import tiles
from pacbench.prompts.questions.memory import latest_note, note_of, past_turns
from pacbench.prompts.questions.messages import shown_to
from pacbench.prompts.questions.picture import squares_of
from pacbench.prompts.questions.views import FOG, FULL, HINTS, IMAGE, OUTLINED, SHOWN
from pacbench.ranking.entries import BASELINE
from pacbench.ranking.labels import LABELS, memory_labels
from pacbench.web.rendering import PLAYABLE_RULES, asset, render

Opponent = dict[str, Any]  # An entry, as the play page and the side-by-side page list it.

_ODDS_SCALE = 10_000
_MOST_CHARACTERS_OF_WORDS = 3000  # On a site, longer replies are packed.
_MOST_CHARACTERS_OF_REQUESTS = 533_336  # 400 kB, in base64
_LONG_TEXT = 4000
_LONG_TEXT_IN_A_HISTORY = 100  # Every question comes back in up to eight later requests.
_LONG_NOTE = 40
_STYLES = ("base.css", "screen.css", "viewer.css")


def opponent(name: str, settings: Settings, scores: dict[int, int], **link: str) -> Opponent:
    """Describes an entry. `link` is the `folder` of its games' pages, or a `command` to watch."""
    shown = shown_to(settings.player) or HINTS
    tags = {
        BASELINE: settings.player.is_in_process,
        **{LABELS[key].text: True for key in memory_labels(settings.player)},
        SHOWN[shown]: shown != HINTS,
        "paused clock": settings.clock == PAUSED,
    }
    unusual = [tag for tag, applies in tags.items() if applies]
    conditions = {"rules": settings.rules, "is_in_fog": shown == FOG}
    return {"name": name, **conditions, "tags": unusual, "scores": scores, **link}


def play_page(
    opponents: list[Opponent],
    seed: int | None,
    rules: str = DEFAULT_RULES,
    view: str = FULL,
    home: str | None = None,
) -> bytes:
    """Returns the page on which a person plays. With no seed, it draws one of the leaderboard's."""
    if rules not in PLAYABLE_RULES:
        raise UsageError(f"the browser has no implementation of the rules {rules}")
    board = {"seed": seed, "rules": rules, "view": view, "entries": opponents}
    return render("play.html", board=board, home=home, playable_rules=PLAYABLE_RULES)


@cache
def shared_assets() -> dict[str, bytes]:
    """Returns what a site's game pages all load, under names that change with the content."""
    texts = {"css": "".join(map(asset, _STYLES)), "js": asset("viewer/player.js")}
    return {
        f"assets/viewer-{hashlib.sha256(text.encode()).hexdigest()[:8]}.{kind}": text.encode()
        for kind, text in texts.items()
    }


def viewer_page(
    replay: Replay,
    name: str,
    *,
    is_on_site: bool = False,
    is_ranked_on: bool = True,
    first_decision: int | None = None,
) -> bytes:
    player = replay.settings.player
    is_asked = has_known_requests(player)
    replies = (decision.reply for decision in replay.decisions)
    length = sum(len(reply.said or "") + len(reply.thought or "") for reply in replies)
    has_words_apart = is_on_site and length > _MOST_CHARACTERS_OF_WORDS
    game = game_inputs(replay, with_words=not has_words_apart) | {
        "first_decision": first_decision,
        "requests": _packed_requests(replay) if is_asked else None,
        "notes": _packed(list(map(note_of, replay.decisions))) if player.memory == NOTES else None,
        "words": _packed(list(map(_words, replay.decisions))) if has_words_apart else None,
    }
    shared = [f"../../{path}" for path in shared_assets()] if is_on_site else None
    return render(
        "viewer.html",
        name=name,
        game=game,
        shared=shared,
        is_asked=is_asked,
        is_ranked_on=is_ranked_on,
        remembers=memory_labels(player),
        styles=_STYLES,
    )


def versus_page(games: Sequence[tuple[str, Replay]], opponents: Sequence[Opponent] = ()) -> bytes:
    """Returns a page of two named games. With none, it offers any two of a site's entries."""
    sides = [
        {"name": name, "game": game_inputs(replay, with_words=False)} for name, replay in games
    ]
    return render("versus.html", board={"sides": sides, "entries": opponents}, is_on_site=not games)


def game_inputs(replay: Replay, *, with_words: bool) -> dict[str, Any]:
    return {
        "rules": replay.settings.rules,
        "seed": replay.seed,
        "clock": replay.settings.clock,
        "deadline_ms": replay.settings.deadline_ms,
        "view": FOG if replay.settings.player.view == FOG else FULL,  # Others are drawn alike.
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
    """Cuts the odds short. They are only shown, and 100 pages of them must stay small."""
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


def _packed_requests(replay: Replay) -> str | None:
    """Rebuilds and packs a game's requests. Returns None if they would swell the page."""
    player = replay.settings.player
    has_pictures = player.view == IMAGE
    player = replace(player, view=OUTLINED) if has_pictures else player
    has_long_texts = len(orjson.dumps(player.header())) > _LONG_TEXT
    long = _LONG_TEXT_IN_A_HISTORY if player.memory == HISTORY else _LONG_TEXT
    texts: dict[str, int] = {}
    bodies, pictures, pictures_sent = [], [], []
    sheet: dict[tiles.Square, str] = {}  # A letter for each square packs far better than a PNG.
    for referee, _ in replay.questions():
        body = body_of(referee, player)
        if player.memory or has_long_texts:
            note = latest_note(referee) if player.memory == NOTES else ""
            body = _with_texts_apart(body, texts, long, note)
        bodies.append(body)
        if has_pictures:
            squares = squares_of(referee.game)
            pictures.append("".join(sheet.setdefault(s, chr(48 + len(sheet))) for s in squares))
            remembered = past_turns(len(referee.decisions)) if player.memory == HISTORY else 0
            pictures_sent.append(1 + remembered)
    art = {
        "side": tiles.SIDE,
        "columns": COLUMNS,
        "palette": list(tiles.PALETTE.values()),
        "sheet": [tiles.pixels_of(square).hex()[1::2] for square in sheet],
    }
    whole: dict[str, object] = {"bodies": bodies, "texts": list(texts)}
    if has_pictures:
        whole |= {"pictures": pictures, "pictures_sent": pictures_sent, "art": art}
    return text if len(text := _packed(whole)) <= _MOST_CHARACTERS_OF_REQUESTS else None


def _with_texts_apart(value: Any, texts: dict[str, int], long: int, note: str) -> Any:
    """Moves long texts into `texts`, as gzip cannot see repeats that lie so far apart.

    It also cuts out the model's note, which the page holds already.
    """
    if isinstance(value, dict):
        return {key: _with_texts_apart(each, texts, long, note) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_texts_apart(each, texts, long, note) for each in value]
    if isinstance(value, str) and len(note) > _LONG_NOTE and note in value:
        return {"pacbench note between": _with_texts_apart(value.split(note), texts, long, "")}
    if isinstance(value, str) and len(value) > long:
        return {"pacbench text": texts.setdefault(value, len(texts))}
    return value


def _packed(value: object) -> str:
    """Returns gzipped JSON in base64, which a browser can unpack by itself."""
    return base64.b64encode(gzip.compress(orjson.dumps(value), 6, mtime=0)).decode()
