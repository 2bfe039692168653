"""Finds the move in a reply of more than one word. It must be one move, and never be taken back.

First comes an answer that the reply marks as one: `Answer: left`, a JSON field, a tag or a box.
Then comes any other label, such as `My move: left`, and last the plain prose.
"""

import json
import re
from itertools import islice
from typing import NamedTuple

from pacbench.errors import UnusableAnswerError
from pacbench.prompts.reading.words import (
    DIRECTION,
    DOOM,
    NEGATION,
    RETRACTION,
    bare_direction,
    directions_in,
    is_damning,
    names_another,
    sentences,
    tidy,
)

_LONGEST_SENTENCE = 600

_VERB = "(?:go|move|turn|head|take|choose|pick|select|steer|continue|proceed|run|flee|escape)"
_GOING = "(?:going|moving|turning|heading|taking|choosing|continuing)"
_TO = "(?::| him| pac-?man| going| with| straight| back| to| the| direction| of){0,4} "
_SURELY = "(?: definitely| therefore| clearly| now| just| simply| thus| probably)?"
_WHO = "(?:i|we|he|you|pac[- ]?man|the player)"
_WILL = (
    "(?:'ll|'d| will| would| should| must| shall| ought to| had better"
    "|(?:'m| am| is| are) going to| (?:needs?|ha(?:s|ve)|chooses?|decides?|wants?) to)"
)
_NOUN = "(?:move|direction|choice|decision|action)"
_BEST = (
    "(?:best|better|safest|safer|optimal|correct|only safe|wisest|recommended|chosen|decided"
    "|selected)"
)
_THING = rf"(?:{_NOUN}|option|way|path|route|exit|bet|answer|course of action)"
_IS = "(?: is| would be| will be| should be| seems(?: to be)?| looks(?: like)?)"

# What leads up to the direction, as in "Pac-Man should go" or "the best move is".
_COMMITMENT = (
    rf"(?:i (?:think|believe|would say) (?:that )?)?(?:"
    rf"(?:let's |just |please |it(?:'s| is) {_BEST} to )?{_VERB}{_TO}"
    rf"|{_WHO}{_SURELY}{_WILL}?{_SURELY} {_VERB}(?:e?s)?{_TO}"
    rf"|(?:i'm |i am )(?:going|moving|turning|choosing){_TO}"
    rf"|i(?:'d| would)? (?:recommend|suggest|say|prefer)"
    rf"(?: {_GOING}| (?:that )?{_WHO} {_VERB})?{_TO}"
    rf"|(?:(?:the |my |his |your |pac-?man's )?"
    rf"(?:{_BEST} (?:next )?{_THING}|(?:next )?{_NOUN})"
    rf"|the (?:way|direction) (?:that )?{_WHO} should {_VERB})"
    rf"(?: here| now| for {_WHO})?(?: to {_VERB})?(?:{_IS}|(?=:))(?: to {_VERB}| {_GOING})?{_TO})"
)
_CLAUSE = r"(?:^|(?<=[,:-] )|(?<=\bso )|(?<=\btherefore )|(?<=\bthus )|(?<=\bhence ))"
_COMMITS = re.compile(rf"{_CLAUSE}{_COMMITMENT}{DIRECTION}")
_PRAISES = re.compile(
    rf"{_CLAUSE}(?:i think )?(?:{_GOING} )?(?:to )?(?:the )?{DIRECTION}(?: {_THING})?{_IS}{_SURELY}"
    rf"(?: the| my| his)? (?:{_BEST}(?: {_THING})?|way to go|answer|choice)"
)
_NAMES = re.compile(rf"{_CLAUSE}(?:going |to the )?{DIRECTION}")

_OPENER = (
    "(?:so|ok|okay|well|yes|sure|alright|therefore|thus|hence|overall|finally|now|definitely|however"
    "|in (?:short|conclusion|summary|one word)|conclusion|verdict|result|recommendation|response"
    "|reply|output|solution|one word|assistant)"
)
_OPENERS = re.compile(rf"(?:{_OPENER}[,:]? )*|.*\b(?:so|therefore|thus|hence),? ")
_GROUNDS = re.compile(
    rf"(?:{_OPENER},? )*(?:since|because|as|given|with|to|based on|considering|looking at|from"
    r"|in (?:this|order)|at (?:this|the|junction)|for safety|of (?:these|the))\b"
)
_SUPPOSING = re.compile(
    r"\b(?:if|unless|suppose|supposing|assuming|whether|when|otherwise|or|either|normally|usually"
    r"|example|next junction,|later|after that|earlier|last time)(?!\w)"
)
_FILLER = re.compile(
    r"(?:-hand| now| here| next| instead(?! of)| again| it is|,? please| \(idiom\)| exit| path| way"
    r"| corridor| direction| route| turn| for pac-?man| to (?:go|take)$| from here"
    r"| in this (?:case|situation)| (?:at|from) (?:this|the) junction"
    r"| (?:at|to|from)(?: junction)? \(\d+, ?\d+\))*"
)
_REASON = re.compile(
    r",? \(?(?:because|since|as|so that|so (?:he|i|we|you) can|in order to|towards?|away from"
    r"|not (?:up|left|down|right)|rather than|instead of|than|over|avoiding|for (?:the|more|safety)"
    r"|(?:to|and) (?:eat|avoid|escape|get|collect|reach|grab|stay|flee|evade|maximi[sz]e|score|keep"
    r"|dodge|chase|catch|clear|survive|be safe|gain|pick|\(idiom\))|to the (?:near|pellet|power))"
)
# With no object, what is avoided is the direction itself: "up is the best way to avoid".
_SHUNS_IT = re.compile(
    r"\b(?:avoid(?:ed)?|away from|clear of|out of)"
    r"(?: here| now| taking| going| for now| at all costs| \(idiom\))*"
    r"(?:$|[,:(]| [-(]| because| since| as )"
)
_HEDGES = re.compile(r"\b(?:if|then)\b")
_ASIDE = re.compile(
    r"(?:,| -| \(|:(?! nearest pellet))"  # With a colon, that only repeats the question.
    r".*\b(?:safe\w*|best|clear|(?:nearest|closest|more|most) pellets?)\b"
)
_THREAT = re.compile(r"\b(?:ghosts?|blinky|pinky|inky|clyde|fewer|farther|further|longer|empty)\b")
_FOR_LATER = re.compile(r"^(?:(?:plan )?(?:for )?later|after that|afterwards|at the next junction)")
_ASKS_THE_MOVE = re.compile(rf"\b(?:which|what|where)\b.*\b(?:should|best|to go|{_THING})\b")
_PRAISE = re.compile(r"\b(?:better|best|safer|safest|also|too[.!]|as well|equally)")
_WARNING = re.compile(r"\b(?:not to do|(?:n't|not|never|avoid) (?:do )?(?:this|the following))")
# What a sentence after the move must be about, if it is to be taken for a reason.
_EXPLAINS = re.compile(
    r"\b(?:pellets?|dots?|food|fruit|cherry|points?|score|ghosts?|blinky|pinky|inky|clyde|safe\w*"
    r"|junctions?|corridors?|steps?|exits?|paths?|routes?|maze|walls?|lives|near\w*|clos(?:e|er|est)"
    r"|escap\w+|avoid\w*|danger\w*|trap\w*|risk\w*|best|optimal|clear|open|good luck|let me know"
    r"|hope th\w+ helps|explanation|reason\w*)\b|^[^a-z]*$|^answer: word\W*$"
    rf"|^(?:it|that|this)(?:'s| is)(?: an?| the| my)? (?:good|fine|{_BEST})(?: {_THING})?\W*$"
)
_REFUSING = (
    r"(?:\bnot|n't|\bnever|\bcannot|\bavoid\w*|instead of|rather than|except|anything but)"
    rf"(?: ever| want| to| the| {_VERB}| {_GOING}){{0,4}}"
)
_CONDEMNED = (
    r"(?::| is| would be| leads to| means| looks| seems)(?: an?| too| very| certain| clearly)*"
    rf" (?:{DOOM.pattern}|not (?:safe|good|an option)|out\b)"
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
_VALUE = re.compile(rf"[-(<> ]*(?:{_COMMITMENT})?{DIRECTION}")
_ALTERNATIVE = re.compile(rf"[)>]?,? ?(?:or |and |/|\| ?|, |then )+(?:maybe |go )?{DIRECTION}")

_OBJECT = "(object)"  # It stands before the answer that was found in a JSON object.
_NOTES = r"(?:memory|memories|notes?|notepad|scratchpad|history|log|journal|diary|lessons?)"
_NOTES_TAG = re.compile(rf"<{_NOTES}>", re.IGNORECASE)
_NOTES_LABEL = re.compile(rf"(?m)(?:^|(?<=[.!] ))(?:\w+ ){{0,2}}{_NOTES}(?: \w+){{0,3}}(?::|$)")
_CORRECTION = re.compile(
    r"\b(?:wait|actually|hmm+|oops|correct\w+|scratch that|instead|reflection|reconsider\w*"
    r"|second thoughts?|revised|final)\b"
)


class _Choice(NamedTuple):
    way: str
    is_settled: bool  # Whether more words could no longer turn the sentence round.


def stated_move(text: str, is_cut_off: bool) -> str | None:
    """Returns the last stated answer. Raises UnusableAnswerError if unclear or withdrawn."""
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
    opening = bare_direction(since.partition("\n")[0])
    return is_data and (_commits_to_another(last, move) or opening not in (None, move))


def _value_of(rest: str) -> str | None:
    found = _VALUE.match(rest)
    if not found:
        return None
    way, tail = found["way"], rest[found.end() :]
    has_ended = re.match(r"$|[\n.!;,:)>]| [-(]| [^\w\s]", tail) or _REASON.match(tail)
    if not has_ended or _ALTERNATIVE.match(tail):
        return None
    later = list(sentences(tail.lstrip(",:)> -")))
    for part in later:
        if "answer" in part and directions_in(part) - {way} and not DOOM.search(part):
            return None  # A later answer, in words that the marker does not know.
    return None if _is_withdrawn(later, way) else way


def _is_withdrawn(later: list[str], way: str) -> bool:
    """Whether a plain no, or a turn to another move, follows. Mere doubts withdraw nothing."""
    if any(re.match(_SECOND_THOUGHT, part) for part in later):
        return True
    if set(labelled_moves(later).values()) - {way}:
        return True
    return any(names_another(part, way) for part in later) and _takes_back(later, way)


def _as_marker(wrapped: re.Match[str]) -> str:
    return f"\nanswer: {wrapped['tagged'] or wrapped['boxed'] or 'nothing'}\n"


def _with_json_as_markers(text: str) -> str:
    """Rewrites JSON objects as `answer:` lines. A reason or a list inside one does not count."""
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


def labelled_moves(parts: list[str]) -> dict[int, str]:
    """Returns the direction of each sentence that is a label and a direction, by its index."""
    return {
        index: found["way"]
        for index, part in enumerate(parts)
        if (found := _LABELLED.fullmatch(part.rstrip(".!;\n")))
        and not any(each.search(found["label"]) for each in (_OF_ANOTHER_MOVE, DOOM, NEGATION))
        and not directions_in(found["label"])
        and _supports(found["tail"], found["way"])
        and not _introduces_a_mistake(parts[index - 1] if index else "")
    }


def labelled_move(text: str) -> str | None:
    """Returns a labelled move. Labels vary, so it counts only if nothing else is against it."""
    parts = list(sentences(text))
    moves = labelled_moves(parts)
    if len(set(moves.values())) != 1:
        return None
    last, way = moves.popitem()
    is_sure = _stands(way, text, parts[last + 1 :]) and not _commits_to_another(parts[:last], way)
    return way if is_sure else None


def plain_move(text: str, is_cut_off: bool) -> str | None:
    """Returns the move that prose commits to. If cut off, it must have opened with that move."""
    parts = list(sentences(text))
    choices = {
        index: choice
        for index, part in enumerate(parts)
        if (choice := _choice_in(part, parts[index - 1] if index else ""))
    }
    ways = {choice.way for choice in choices.values()}
    if len(ways) != 1:
        return None
    way = ways.pop()
    if is_cut_off and not (0 in choices and choices[0].is_settled):
        return None
    return way if _stands(way, text, parts[max(choices) + 1 :], is_cut_off) else None


def _stands(way: str, text: str, later: list[str], is_cut_off: bool = False) -> bool:
    """Whether the text never rules a move out, and the sentences after it only give reasons.

    A sentence that is not understood could be irony, so it leaves the move in doubt.
    """
    whole = later[:-1] if is_cut_off else later
    if not all(_EXPLAINS.search(part) or names_another(part, way) for part in whole):
        return False
    if re.search(rf"{_REFUSING} {way}\b|\b{way}{_CONDEMNED}", text):
        return False
    return not _takes_back(later, way) and all(_sets_aside(part, way) for part in later)


def _commits_to_another(parts: list[str], way: str) -> bool:
    """Whether a sentence commits to another move. One that merely opens with it does not."""
    choices = (_choice_in(part, "", (_COMMITS, _PRAISES)) for part in parts)
    return any(choice and choice.way != way for choice in choices)


def _takes_back(later: list[str], way: str) -> bool:
    """Whether the sentences after an answer withdraw it, or commit to another."""
    for part in later:
        choice = _choice_in(part, "")
        if RETRACTION.search(part) or is_damning(part, way) or (choice and choice.way != way):
            return True
    return False


def _sets_aside(sentence: str, way: str) -> bool:
    """Whether the sentence is no reason to think that another direction is meant."""
    if not names_another(sentence, way):
        return True
    is_against = any(each.search(sentence) for each in (DOOM, NEGATION, _THREAT, _FOR_LATER))
    return is_against and not _PRAISE.search(sentence)


def _choice_in(
    sentence: str,
    previous: str,
    patterns: tuple[re.Pattern[str], ...] = (_COMMITS, _PRAISES, _NAMES),
) -> _Choice | None:
    words = sentence.rstrip(".!;\n")
    if "?" in sentence or len(words) > _LONGEST_SENTENCE or _introduces_a_mistake(previous):
        return None
    for pattern in patterns:
        for found in pattern.finditer(words):
            way, lead = found["way"], words[: found.start()]
            tail = _FILLER.sub("", words[found.end() :], count=1)
            if pattern is _NAMES:
                is_led_well = bool(_OPENERS.fullmatch(lead)) and _invites_the_move(previous)
            else:
                is_led_well = _leads_to_a_move(lead, way)
            if is_led_well and not _SUPPOSING.search(lead) and _supports(tail, way):
                return _Choice(way, words != sentence or bool(_REASON.match(tail)))
    return None


def _invites_the_move(previous: str) -> bool:
    """Whether a bare direction after this is a move, and not a list's item or another answer."""
    if "?" in previous:
        return bool(_ASKS_THE_MOVE.search(previous)) and not _THREAT.search(previous)
    return not re.search(rf"{DIRECTION}\n", previous)


def _introduces_a_mistake(previous: str) -> bool:
    if "?" in previous:
        return bool(DOOM.search(previous) or NEGATION.search(previous))
    is_about_what_follows = re.search(
        r"\b(?:worst|wrong|bad) (?:move|way|idea|answer)|\b(?:fool|idiot|moron|joke|sarcas)",
        previous,
    )
    return bool(
        _WARNING.search(previous) or (is_about_what_follows and not directions_in(previous))
    )


def _leads_to_a_move(lead: str, way: str) -> bool:
    if _OPENERS.fullmatch(lead):
        return True
    if lead.endswith(": ") or is_damning(lead, way) or _COMMITS.search(lead):
        return False
    return bool(_GROUNDS.match(lead) or directions_in(lead) - {way})


def _supports(tail: str, way: str) -> bool:
    if not tail:
        return True
    if is_damning(tail, way) or any(each.search(tail) for each in (RETRACTION, _HEDGES, _SHUNS_IT)):
        return False
    if _REASON.match(tail):
        return True
    # "Go down, the ghost is on the left"
    if re.match(r", (?:the|an?|there)\b", tail) and directions_in(tail) - {way}:
        is_about_another = way not in directions_in(tail) and not NEGATION.search(tail)
        return is_about_another and _sets_aside(tail, way)
    has_doubt = NEGATION.search(tail) or _THREAT.search(tail) or directions_in(tail)
    return bool(_ASIDE.match(tail)) and not has_doubt
