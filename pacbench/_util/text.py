"""Formats text for people, and makes other people's text harmless."""

import codecs
import os

import orjson

JOINERS = "\u200c\u200d"  # Invisible, but part of some scripts and of emoji.
# JSON leaves these raw: the later control codes, line separators, and what turns text round.
_JSON_ESCAPES = {
    code: f"\\u{code:04x}"
    for code in [*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
}


def _visible(char: str, previous: str) -> str:
    if char.isprintable() or (
        char in JOINERS and previous.isprintable() and not previous.isascii()
    ):
        return char
    return " " if char.isspace() else ascii(char)[1:-1]


def printable(text: str) -> str:
    """Returns the text as one line that no terminal or workflow runner takes for a command."""
    if not text.isprintable():
        text = "".join(map(_visible, text, " " + text))
    # The Actions runner obeys `::` at the start of a line, and `##[` anywhere in it.
    if text.lstrip().startswith("::"):
        text = text.replace("::", "\\::", 1)
    return text.replace("##[", "## [")


def path_text(path: str) -> str:
    """Returns a name from the file system, without the lone surrogates that stand for bad bytes."""
    return os.fsencode(path).decode(errors="replace")


def json_text(value: object, *, indent: bool = False) -> str:
    """Returns JSON for stdout, with escapes for whatever a terminal or a runner might obey."""
    text = orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else None).decode()
    if not text.isascii() or "\x7f" in text:
        text = text.translate(_JSON_ESCAPES)
    return text.replace("##[", "#\\u0023[") + "\n"


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def last_part(text: str, limit: int) -> str:
    return text[max(0, len(text) - limit) :]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(words: list[str], conjunction: str = "and") -> str:
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def share_text(share: float) -> str:
    """Returns a percentage. Halves round up, as they do in the viewer."""
    return f"{int(share * 100 + 0.5 + 1e-9)}%"


def money(usd: float, *, is_estimate: bool = False) -> str:
    figure = (
        f"${usd:.2g}" if 1e-4 <= usd < 0.01 else f"${usd:.6f}" if 0 < usd < 1e-4 else f"${usd:,.2f}"
    )
    return f"{figure} (estimated)" if is_estimate else figure


def minutes(seconds: float) -> str:
    whole = int(seconds)
    return f"{whole // 60}:{whole % 60:02}"


def as_utf8(data: bytes) -> bytes:
    """Undoes what Windows tools do to a text file: a byte order mark, or UTF-16."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            return data.decode("utf-16").encode()
        except UnicodeError:
            return data
    return data.removeprefix(codecs.BOM_UTF8)
