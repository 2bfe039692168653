"""Finds a move under a label in the model's own words, such as `Intended move: left`."""

import re

from pacbench.prompts.reading.plain import (
    commits_to_another,
    introduces_a_mistake,
    stands,
    supports,
)
from pacbench.prompts.reading.words import DIRECTION, DOOM, NEGATION, directions_in, sentences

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
