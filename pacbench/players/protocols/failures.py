"""The shapes that errors take."""

from typing import Any

from pacbench.players.answers import as_number, dig


def error_text(document: Any) -> str | None:
    """A server's own words for what went wrong, wherever its API puts them."""
    paths: list[tuple[str | int, ...]] = [
        ("error",),
        ("error", "message"),
        ("choices", 0, "error", "message"),
        ("message",),
        ("detail",),
        ("detail", "message"),
        ("detail", "error_type"),
    ]
    for path in paths:
        if isinstance(text := dig(document, *path), str) and text:
            return text
    text, field = dig(document, "detail", 0, "msg"), dig(document, "detail", 0, "loc", 1)
    if isinstance(text, str):
        return f"{field}: {text}" if isinstance(field, str) else text
    return None


def embedded_status(document: Any) -> int | None:
    """The HTTP code of an error that came inside a 200."""
    for error in (dig(document, "error"), dig(document, "choices", 0, "error")):
        for code in (dig(error, "code"), dig(error, "status")):
            if code is not None and 400 <= (number := as_number(code)) < 600:
                return int(number)
    return None
