"""What an author can take elsewhere: a badge, a line for a model card, and a link's picture."""

import io

from pacbench.display.rendering import render
from pacbench.drawing.scene import still
from pacbench.referee import PAUSED
from pacbench.rulebook import start_game
from pacbench.submissions.entries import Entry
from pacbench.submissions.formats import markdown_text

OWN_ADDRESS = "ADDRESS-OF-THIS-FOLDER/"  # In a browser, the page puts the real one in its place.

_LETTER_WIDTH = 6.6


def _caption(entry: Entry) -> str:
    notes = ["paused"] if entry.settings.clock == PAUSED else []
    notes += ["not ranked"] if entry.shortfalls else []
    return ", ".join([entry.totals.score_text, *notes])


def badge(entry: Entry) -> bytes:
    caption = _caption(entry)
    return render("badge.svg", caption=caption, width=round(len(caption) * _LETTER_WIDTH) + 14)


def snippet(entry: Entry, folder: str | None) -> str:
    folder = folder or OWN_ADDRESS
    return f"[![pacbench: {markdown_text(_caption(entry))}]({folder}badge.svg)]({folder}index.html)"


def preview_picture() -> bytes:
    picture = io.BytesIO()
    still(start_game(0)).save(picture, "PNG", optimize=True)
    return picture.getvalue()
