"""What an author can take elsewhere: a badge, a line for a model card, and a link's picture."""

import io

from pacbench.game.referee import REALTIME
from pacbench.game.rulebook import DEFAULT_RULES, start_game
from pacbench.prompts.drawing.scene import still
from pacbench.prompts.questions.views import HINTS
from pacbench.ranking.board import TableKey
from pacbench.ranking.entries import MODEL, Entry
from pacbench.ranking.formats import markdown_text
from pacbench.ranking.status import CONTRADICTED, SELF_REPORTED
from pacbench.web.rendering import render

OWN_ADDRESS = "ADDRESS-OF-THIS-FOLDER/"  # In a browser, the page puts the real one in its place.

_LETTER_WIDTH = 6.6


def _caption(entry: Entry) -> str:
    usual = (DEFAULT_RULES, HINTS, REALTIME)
    rules, shown, clock, is_agent = TableKey.of(entry.settings)
    notes = [each for each in (rules, shown, clock) if each not in usual] + ["agent"] * is_agent
    notes += ["trained"] if entry.trained else []
    notes += ["not ranked"] if entry.shortfalls else []
    notes += ["assisted"] if entry.assistance else []
    if check := entry.check if entry.status != SELF_REPORTED else None:
        notes.append(entry.status + ("" if check.is_ranked_on else f" at {check.mean:,.0f}"))
    elif entry.kind == MODEL:
        notes.append(SELF_REPORTED)
    return ", ".join([entry.score.text, *notes])


def badge(entry: Entry) -> bytes:
    caption = _caption(entry)
    width = round(len(caption) * _LETTER_WIDTH) + 14
    colour = "#ff9aa8" if entry.status == CONTRADICTED else "#ffd92b"
    return render("badge.svg", caption=caption, width=width, colour=colour)


def snippet(entry: Entry, folder: str | None) -> str:
    folder = folder or OWN_ADDRESS
    # A plain server names no encoding for badge.md, so it keeps to ASCII.
    caption = markdown_text(_caption(entry)).replace("±", "&plusmn;")
    return f"[![pacbench: {caption}]({folder}badge.svg)]({folder}index.html)"


def preview_picture() -> bytes:
    picture = io.BytesIO()
    still(start_game(0)).save(picture, "PNG", optimize=True)
    return picture.getvalue()
