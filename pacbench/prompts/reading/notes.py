"""Takes a model's note out of its reply, so that nothing in it can be read as a move.

Notes come out before anything else is read, as one may hold an answer, a tag or a speaker's name.
"""

import json
import re
from typing import NamedTuple

import orjson

from pacbench.player_settings import MAX_NOTE_BYTES
from pacbench.prompts.reading.thoughts import Parts, split_reply
from pacbench.prompts.reading.words import directions_in

_MOST_ESCAPED_BYTES = 2 * MAX_NOTE_BYTES + 2  # JSON takes six for each control character.
_MOST_NOTES = 50  # In one reply. Any more count as never closed.
_MARK = "\ue000"  # For private use. While a reply is split, a note's number stands between two.
_STAND_IN = re.compile(f"{_MARK}([0-9]+){_MARK}")
_NAME = r"(?:(?:my|new|updated)[ _]){0,2}notes?"
_TAG, _CLOSING = rf"<\s?{_NAME}\s?>", rf"</\s?{_NAME}\s?>"
_KEY = rf"""\s{{0,80}}(?:["']{_NAME}["']\s*:\s*|{_NAME}\s*:\s*(?=["']))"""
_OPENING = re.compile(rf"(?P<tag>{_TAG})|(?:(?P<comma>,)|(?<=\{{)){_KEY}", re.IGNORECASE)
_LANDMARK = re.compile(rf"(?P<tag>{_TAG})|(?P<closing>{_CLOSING})|[{{,]{_KEY}", re.IGNORECASE)
_NEVER_OPENED = re.compile(rf"(?:\A|(?<={_MARK}))[^{_MARK}]*{_CLOSING}", re.IGNORECASE)
_ECHO = "and"  # The prompt says "between <notes> and </notes>".
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)
_ESCAPE = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_AFTER_A_VALUE = re.compile(r"\s*(?:(?P<comma>,\s*)|(?=\}))")
# Small models write a heading in place of the tags.
_HEADING = re.compile(
    r'^[-#*" \d.]{0,12}(?:here are )?(?:(?:my|new|updated) ){0,2}notes'
    r'(?: for(?: \w+){1,3})?[*"]*(?::\**|$)',
    re.IGNORECASE | re.MULTILINE,
)
_ANSWER_LINE = re.compile(r"^[#* ]*(?:final )?answer\**:", re.IGNORECASE | re.MULTILINE)


class _Found(NamedTuple):
    note: str | None
    as_written: str
    in_its_place: str


class NotedReply(NamedTuple):
    parts: Parts  # What it said has no notes.
    note: str | None
    ends_in_its_move: bool = True  # Otherwise its last word may be a note's.
    unread: str = ""  # All from the start of a note that has no proper end.


def split_noted_reply(text: str) -> NotedReply:
    """Splits a reply as `split_reply` does. The last note outside its thoughts is the one."""
    marked, found = _with_stand_ins(text)
    said, thought, run_on = split_reply(marked)
    end = left_open.start() if (left_open := _OPENING.search(said)) else len(said)
    closed = _NEVER_OPENED.sub("\n", said[:end])
    written = (found[int(number)].note for number in _STAND_IN.findall(closed))
    if not (notes := [note for note in written if note is not None]):
        closed, notes = _without_a_headed_note(closed)
    ending = closed.rpartition(_MARK)[2].strip().rpartition("\n")[2]
    ends_in_its_move = bool(directions_in(ending.lower())) and said.endswith(ending)

    def restored(text: str) -> str:
        return _STAND_IN.sub(lambda at: found[int(at[1])].as_written, text)

    without_notes = _STAND_IN.sub(lambda at: found[int(at[1])].in_its_place, closed).strip()
    parts = Parts(without_notes, restored(thought), restored(run_on))
    note = next(filter(None, reversed(notes)), "") if notes else None  # It may name bare tags.
    return NotedReply(parts, note, ends_in_its_move, restored(said[end:]))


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
    """Reads to the last closing tag before any other note, as a note may quote one."""
    text, depth, closing = opening.string, 1, None
    for landmark in _LANDMARK.finditer(text, opening.end()):
        if closing and not landmark["closing"]:
            break
        depth += bool(landmark["tag"]) - bool(landmark["closing"])
        closing = landmark if depth <= 0 else None
    if closing is None:
        return None
    note = text[opening.end() : closing.start()].rstrip().lstrip("\r\n")
    note = note if "\n" in note else note.lstrip()  # A map's first row keeps its indent.
    return _Found(None if note == _ECHO else note, text[opening.start() : closing.end()], "\n")


def _json_note(opening: re.Match[str]) -> _Found | None:
    """Reads a key's value, and takes one comma with it, so that the object stays valid."""
    text, start = opening.string, opening.end()
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        if not (quoted := _QUOTED.match(text, start)):
            return None
        # A drawing has backslashes that JSON does not know.
        mended = _ESCAPE.sub(lambda at: at[0] if at[1] else "\\\\", quoted[0])
        value, end = json.loads(mended, strict=False), quoted.end()
    if not (after := _AFTER_A_VALUE.match(text, end)):
        return None
    note = value if isinstance(value, str | None) else text[start:end]
    comma = ", " if opening["comma"] and after["comma"] else ""
    return _Found(note, text[opening.start() : after.end()], comma)


def _without_a_headed_note(said: str) -> tuple[str, list[str]]:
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
