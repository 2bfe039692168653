"""Takes a model's note out of its reply, so that nothing in it can be read as a move.

Notes come out before anything else is read, as one may hold an answer, a tag or a speaker's name.
"""

import json
import re
from contextlib import suppress
from typing import NamedTuple

import orjson

from pacbench.player_settings import MAX_NOTE_BYTES
from pacbench.prompts.reading.thoughts import Parts, split_reply
from pacbench.prompts.reading.words import directions_in

_MOST_ESCAPED_BYTES = 2 * MAX_NOTE_BYTES + 2  # JSON takes six for each control character.
_MOST_NOTES = 50  # In one reply. Any more count as never closed.
_MARK = "\ue000"  # For private use. While a reply is split, a note's number stands between two.
_STAND_IN = re.compile(f"{_MARK}([0-9]+){_MARK}")
_TAG, _CLOSING = r"<\s?notes?\s?>", r"</\s?notes?\s?>"
_KEY = r"""\s{0,80}["']notes?["']\s*:\s*"""
_OPENING = re.compile(rf"(?P<tag>{_TAG})|(?:(?P<comma>,)|(?<=\{{)){_KEY}", re.IGNORECASE)
_TAGGED = re.compile(  # As far as the last closing tag before another note, as it may quote one.
    rf"((?:(?!{_TAG}|{_CLOSING}).)*+(?={_CLOSING})(?:(?!{_TAG}|[{{,]{_KEY}).)*){_CLOSING}",
    re.IGNORECASE | re.DOTALL,
)
_NEVER_CLOSED = re.compile(rf"(?:{_OPENING.pattern})[^{_MARK}]*", re.IGNORECASE)
_NEVER_OPENED = re.compile(rf"(?:\A|(?<={_MARK}))[^{_MARK}]*{_CLOSING}", re.IGNORECASE)
_AFTER_A_VALUE = re.compile(r"\s*(?:(?P<comma>,\s*)|(?=\}))")
# Small models write a heading in place of the tags.
_HEADING = re.compile(
    r'^[#*" ]*(?:\w+ ){0,2}notes(?: \w+){0,3}[*"]*:\**', re.IGNORECASE | re.MULTILINE
)
_ANSWER_LINE = re.compile(r"^[#* ]*(?:final )?answer\**:", re.IGNORECASE | re.MULTILINE)


class _Found(NamedTuple):
    note: str | None
    as_written: str
    in_its_place: str


class NotedReply(NamedTuple):
    parts: Parts  # What it said has no notes.
    note: str | None
    ends_in_its_move: bool  # Otherwise its last word may be a note's.


def split_noted_reply(text: str) -> NotedReply:
    """Splits a reply as `split_reply` does. The last note outside its thoughts is the one."""
    marked, found = _with_stand_ins(text)
    said, thought, run_on = split_reply(marked)
    notes = [found[int(number)].note for number in _STAND_IN.findall(said)]
    closed = _NEVER_OPENED.sub("\n", _NEVER_CLOSED.sub("\n", said))
    if not notes:
        closed, notes = _without_a_headed_note(closed)
    ending = closed.rpartition(_MARK)[2].strip().rpartition("\n")[2]
    ends_in_its_move = bool(directions_in(ending.lower())) and said.endswith(ending)
    parts = Parts(
        _STAND_IN.sub(lambda at: found[int(at[1])].in_its_place, closed).strip(),
        _STAND_IN.sub(lambda at: found[int(at[1])].as_written, thought),
        _STAND_IN.sub(lambda at: found[int(at[1])].as_written, run_on),
    )
    return NotedReply(parts, notes[-1] if notes else None, ends_in_its_move)


def _with_stand_ins(text: str) -> tuple[str, list[_Found]]:
    pieces: list[str] = []
    found: list[_Found] = []
    position = searched = 0
    for _ in range(_MOST_NOTES):
        if not (opening := _OPENING.search(text, searched)):
            break
        searched = opening.end()
        if whole := _tagged_note(opening) if opening["tag"] else _json_note(opening):
            pieces.append(text[position : opening.start()].replace(_MARK, ""))
            pieces.append(f"{_MARK}{len(found)}{_MARK}")
            found.append(whole)
            position = searched = opening.start() + len(whole.as_written)
    return "".join([*pieces, text[position:].replace(_MARK, "")]), found


def _tagged_note(opening: re.Match[str]) -> _Found | None:
    rest = _TAGGED.match(opening.string, opening.end())
    return rest and _Found(rest[1].strip(), opening[0] + rest[0], "\n")


def _json_note(opening: re.Match[str]) -> _Found | None:
    """Reads a key's value, and takes one comma with it, so that the object stays valid."""
    text, start = opening.string, opening.end()
    with suppress(ValueError, RecursionError):
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        if after := _AFTER_A_VALUE.match(text, end):
            note = value if isinstance(value, str | None) else text[start:end]
            comma = ", " if opening["comma"] and after["comma"] else ""
            return _Found(note, text[opening.start() : after.end()], comma)
    return None


def _without_a_headed_note(said: str) -> tuple[str, list[str | None]]:
    """Such a note runs to the last line that is an answer, unless one came before it."""
    if not (heading := _HEADING.search(said)):
        return said, []
    before, rest = said[: heading.start()], said[heading.end() :]
    answers = [] if _ANSWER_LINE.search(before) else list(_ANSWER_LINE.finditer(rest))
    end = answers[-1].start() if answers else len(rest)
    return before + rest[end:], [rest[:end].strip()]


def stored_note(note: str) -> str:
    """Returns as much of a note's start as a replay may hold."""
    kept = note.encode(errors="replace")[:MAX_NOTE_BYTES].decode(errors="ignore")
    while len(orjson.dumps(kept)) > _MOST_ESCAPED_BYTES:
        kept = kept[:-1]
    return kept
