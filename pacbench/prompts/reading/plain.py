"""Reads prose that marks no answer. It must commit to one move, and never take that back."""

import re
from typing import NamedTuple

from pacbench.prompts.reading.words import (
    DIRECTION,
    DOOM,
    NEGATION,
    RETRACTION,
    directions_in,
    is_damning,
    names_another,
    sentences,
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
COMMITMENT = (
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
_COMMITS = re.compile(rf"{_CLAUSE}{COMMITMENT}{DIRECTION}")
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
REASON = re.compile(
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


class _Choice(NamedTuple):
    way: str
    is_settled: bool  # Whether more words could no longer turn the sentence round.


def plain_move(text: str, is_cut_off: bool) -> str | None:
    """A reply that was cut off must open with its answer, or it may have been only a first idea."""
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
    return way if stands(way, text, parts[max(choices) + 1 :], is_cut_off) else None


def stands(way: str, text: str, later: list[str], is_cut_off: bool = False) -> bool:
    """Whether the text never rules a move out, and the sentences after it only give reasons.

    A sentence that is not understood could be irony, so it leaves the move in doubt.
    """
    whole = later[:-1] if is_cut_off else later
    if not all(_EXPLAINS.search(part) or names_another(part, way) for part in whole):
        return False
    if re.search(rf"{_REFUSING} {way}\b|\b{way}{_CONDEMNED}", text):
        return False
    return not takes_back(later, way) and all(_sets_aside(part, way) for part in later)


def commits_to_another(parts: list[str], way: str) -> bool:
    """A line that only opens with a direction, as in a list of the exits, commits to nothing."""
    choices = (_choice_in(part, "", (_COMMITS, _PRAISES)) for part in parts)
    return any(choice and choice.way != way for choice in choices)


def takes_back(later: list[str], way: str) -> bool:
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
    if "?" in sentence or len(words) > _LONGEST_SENTENCE or introduces_a_mistake(previous):
        return None
    for pattern in patterns:
        for found in pattern.finditer(words):
            way, lead = found["way"], words[: found.start()]
            tail = _FILLER.sub("", words[found.end() :], count=1)
            if pattern is _NAMES:
                is_led_well = bool(_OPENERS.fullmatch(lead)) and _invites_the_move(previous)
            else:
                is_led_well = _leads_to_a_move(lead, way)
            if is_led_well and not _SUPPOSING.search(lead) and supports(tail, way):
                return _Choice(way, words != sentence or bool(REASON.match(tail)))
    return None


def _invites_the_move(previous: str) -> bool:
    """Not if a bare direction after it would go on with a list, or answer another question."""
    if "?" in previous:
        return bool(_ASKS_THE_MOVE.search(previous)) and not _THREAT.search(previous)
    return not re.search(rf"{DIRECTION}\n", previous)


def introduces_a_mistake(previous: str) -> bool:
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


def supports(tail: str, way: str) -> bool:
    if not tail:
        return True
    if is_damning(tail, way) or any(each.search(tail) for each in (RETRACTION, _HEDGES, _SHUNS_IT)):
        return False
    if REASON.match(tail):
        return True
    # "Go down, the ghost is on the left"
    if re.match(r", (?:the|an?|there)\b", tail) and directions_in(tail) - {way}:
        is_about_another = way not in directions_in(tail) and not NEGATION.search(tail)
        return is_about_another and _sets_aside(tail, way)
    has_doubt = NEGATION.search(tail) or _THREAT.search(tail) or directions_in(tail)
    return bool(_ASIDE.match(tail)) and not has_doubt
