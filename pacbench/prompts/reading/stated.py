"""Finds an answer that a reply marks as one: `Answer: left`, a JSON field, a tag or a box."""

import json
import re
from itertools import islice

from pacbench.errors import UnusableAnswerError
from pacbench.prompts.reading.plain import (
    COMMITMENT,
    REASON,
    commits_to_another,
    introduces_a_mistake,
    plain_move,
    stands,
    supports,
    takes_back,
)
from pacbench.prompts.reading.words import (
    DIRECTION,
    DOOM,
    NEGATION,
    bare_direction,
    directions_in,
    names_another,
    sentences,
    tidy,
)

_WORD = r"[\w'-]+"
_LABELLED = re.compile(
    rf"(?:[-\d)]+ )?(?P<label>(?:{_WORD} ){{0,4}}(?:move|direction|choice|decision|action|answer)"
    rf"(?: {_WORD}){{0,3}})(?::| -) (?:(?:go|move|turn|head) )?{DIRECTION}(?P<tail>.*)"
)
# A label may also be of another time, of somebody else, or of a move that is only weighed.
_OF_ANOTHER_MOVE = re.compile(
    r"\b(?:last|previous\w*|prior|past|earlier|old|original|initial|first|second\w*|later|future"
    r"|after|then|current\w*|facing|heading|ghosts?|blinky|pinky|inky|clyde|opponent|enemy|if"
    r"|possible|potential|legal|valid|available|open|candidate|alternat\w+|other|another|opposite"
    r"|reverse|backup|fallback|default|example|sample|tempting|naive|obvious|consider\w*|reject\w*"
    r"|discard\w*|eliminat\w*|exclu\w*|ruled|forbidden|in(?:valid|correct)|un\w+|poor\w*|least"
    r"|risk\w*|silly|stupid|weak\w*|suboptimal|inferior|\d)\b"
)


def labelled_moves(parts: list[str]) -> dict[int, str]:
    """By the place of each sentence that is a label and a direction."""
    return {
        index: found["way"]
        for index, part in enumerate(parts)
        if (found := _LABELLED.fullmatch(part.rstrip(".!;\n")))
        and not any(each.search(found["label"]) for each in (_OF_ANOTHER_MOVE, DOOM, NEGATION))
        and not directions_in(found["label"])
        and supports(found["tail"], found["way"])
        and not introduces_a_mistake(parts[index - 1] if index else "")
    }


def labelled_move(text: str) -> str | None:
    """No list knows every label, so it counts only if nothing else in the reply is against it."""
    parts = list(sentences(text))
    moves = labelled_moves(parts)
    if len(set(moves.values())) != 1:
        return None
    last, way = moves.popitem()
    is_sure = stands(way, text, parts[last + 1 :]) and not commits_to_another(parts[:last], way)
    return way if is_sure else None


_KEYS = ("answer", "finalanswer", "move", "bestmove", "nextmove", "choice", "action", "decision")
_MOST_OBJECTS = 200

_WRAPPED = re.compile(
    r"<(answer|final_answer|final|move|direction)>(?P<tagged>[^<]{0,400})(?:</\1>|\Z)"
    r"|\\boxed\{(?P<boxed>(?:[^{}]|\{[^{}]{0,40}\}){0,80})\}",
    re.IGNORECASE,
)
# Only these words may come before it in its clause: "the wrong answer" marks nothing.
_MARKER = re.compile(
    r"(?:^|(?<=[\n(>])|(?<=[.!?,;:)-] )|(?<=[.!?]))"
    r"(?:(?:so|thus|therefore|hence|and|ok|i think|i believe|that|here is|here's|my|the|our|his"
    r"|best|correct|real|actual|one-word|short|revised|corrected|updated) ){0,6}"
    r"(?:(?:final )?answer|final (?:move|choice|decision|direction))"
    r"(?::| -|\n|(?P<verb> (?:is|would be|will be|should be)\b:?))\s?"
)
# Small models copy it from prompt 2, and may go on in prose: "WORD, indicating that he goes left".
_ECHO = re.compile(r"word\b[,:=( -]*(?:\w+ing\b[^:.]{0,60}?(?::| that) |(?:as|meaning|which is) )?")
_SECOND_THOUGHT = re.compile(
    r"(?:(?:no|nope|but|oh|hmm+) )?(?:no|nope|wait|oops|scratch that)\b(?! \w)"
)
_VALUE = re.compile(rf"[-(<> ]*(?:{COMMITMENT})?{DIRECTION}")
_ALTERNATIVE = re.compile(rf"[)>]?,? ?(?:or |and |/|\| ?|, |then )+(?:maybe |go )?{DIRECTION}")

_OBJECT = "(object)"  # It stands before the answer that was found in a JSON object.
_NOTES = r"(?:memory|memories|notes?|notepad|scratchpad|history|log|journal|diary|lessons?)"
_NOTES_TAG = re.compile(rf"<{_NOTES}>", re.IGNORECASE)
_NOTES_LABEL = re.compile(rf"(?m)(?:^|(?<=[.!] ))(?:\w+ ){{0,2}}{_NOTES}(?: \w+){{0,3}}(?::|$)")
_CORRECTION = re.compile(
    r"\b(?:wait|actually|hmm+|oops|correct\w+|scratch that|instead|reflection|reconsider\w*"
    r"|second thoughts?|revised|final)\b"
)


def stated_move(text: str, is_cut_off: bool) -> str | None:
    """The last stated answer. Raises UnusableAnswerError if that one is unclear or withdrawn."""
    marked = tidy(
        _WRAPPED.sub(_as_marker, _with_json_as_markers(_NOTES_TAG.sub("\nnotes: ", text)))
    )
    for marker in reversed(list(_MARKER.finditer(marked))):
        echo = _ECHO.match(marked, marker.end())
        rest = marked[(echo or marker).end() :]
        if (
            (echo and not directions_in(rest))
            or _MARKER.match(rest)
            or (marker["verb"] and not directions_in(next(sentences(rest), "")))
        ):
            continue  # "The answer is simple" states nothing.
        move = (None if echo else _value_of(rest)) or plain_move(rest, is_cut_off)
        if move and _only_follows_another(marked[: marker.start()], move):
            raise UnusableAnswerError(f"the reply gives an answer, and then notes the move {move}")
        if move:
            return move
        if is_cut_off:
            return None
        raise UnusableAnswerError(f"the stated answer is no single direction: {rest or 'empty'}")
    return None


def _only_follows_another(before: str, move: str) -> bool:
    """Whether a move stands in notes or data after another answer, and does not correct it."""
    earlier = list(_MARKER.finditer(before))
    since = before[earlier[-1].end() :] if earlier else before
    is_data = since.rstrip().endswith(_OBJECT)
    if _CORRECTION.search(since) or not (is_data or _NOTES_LABEL.search(since)):
        return False
    if earlier:
        return _value_of(since) not in (None, move)
    last = list(sentences(since))[-3:]
    return is_data and (commits_to_another(last, move) or _opens_with_another(since, move))


def _opens_with_another(text: str, move: str) -> bool:
    return bare_direction(text.partition("\n")[0]) not in (None, move)


def _value_of(rest: str) -> str | None:
    found = _VALUE.match(rest)
    if not found:
        return None
    way, tail = found["way"], rest[found.end() :]
    has_ended = re.match(r"$|[\n.!;,:)>]| [-(]| [^\w\s]", tail) or REASON.match(tail)
    if not has_ended or _ALTERNATIVE.match(tail):
        return None
    later = list(sentences(tail.lstrip(",:)> -")))
    for part in later:
        if "answer" in part and directions_in(part) - {way} and not DOOM.search(part):
            return None  # A later answer, in words that the marker does not know.
    return None if _is_withdrawn(later, way) else way


def _is_withdrawn(later: list[str], way: str) -> bool:
    """A stated answer outweighs doubts about it, but not a plain no, or a turn to another."""
    if any(re.match(_SECOND_THOUGHT, part) for part in later):
        return True
    if set(labelled_moves(later).values()) - {way}:
        return True
    return any(names_another(part, way) for part in later) and takes_back(later, way)


def _as_marker(wrapped: re.Match[str]) -> str:
    return f"\nanswer: {wrapped['tagged'] or wrapped['boxed'] or 'nothing'}\n"


def _with_json_as_markers(text: str) -> str:
    """Only an object's own fields count: a reason or a list of options inside it does not."""
    pieces, position = [], 0
    for start in islice(re.finditer(r'\[\s*\{|\{\s*"', text), _MOST_OBJECTS):
        if start.start() < position:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except (ValueError, RecursionError):
            break  # What lies inside a broken object may be anything.
        lead = text[position : start.start()]
        pieces += [lead, "\n(data)\n" if _heads_notes(lead) else _json_as_marker(value)]
        position = end
    return "".join([*pieces, text[position:]])


def _heads_notes(lead: str) -> bool:
    """Whether the text before an object ends in a label such as `Memory:`."""
    last_line = tidy(re.sub(r"```\w*", "", lead[-200:])).rpartition("\n")[2]
    return any(label.end() == len(last_line) for label in _NOTES_LABEL.finditer(last_line))


def _json_as_marker(value: object) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    fields = value.items() if isinstance(value, dict) else ()
    named = {re.sub("[^a-z]", "", key.lower()): answer for key, answer in fields}
    # "direction" may also be the way that he faces, so any other key comes first.
    answers = [named[key] for key in _KEYS if key in named] or [named.get("direction")]
    if len(answers) == 1 and isinstance(answers[0], dict):
        return _json_as_marker(answers[0])
    texts = [answer for answer in answers if isinstance(answer, str)]
    ways = {bare_direction(each) for each in texts} - {None}
    if not ways and (way := bare_direction(str(named.get("direction")))):
        ways = {way}
    stated = " or ".join(sorted(map(str, ways)) or texts)
    return f"\n{_OBJECT}\nanswer: {stated}\n" if stated else "\n(data)\n"
