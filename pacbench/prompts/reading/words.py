"""The vocabulary of a written move. The patterns here are for text that has been tidied."""

import re
import unicodedata
from collections.abc import Iterator

DIRECTION = r"\b(?P<way>up|left|down|right)(?:wards?)?\b(?!-(?!hand))"
_ANY_DIRECTION = re.compile(DIRECTION)

_ANOTHER = re.compile(r"\b(?:opposite|(?:other|another|reverse) (?:way|exit|direction|one))\b")
_MARKUP = re.compile(r"</?\|?[a-z_][\w ]{0,30}\|?/?>|\\(?:text(?:bf|tt)?|mathrm|mathbf)\b")
_DECORATION = re.compile(
    r"[*_`\"#$\\\[\]{}\u201c\u201d\u2190-\u2193\u2b05-\u2b07\u27a1\ufe0f\u2705\u2581\u0120\u010a]"
    r"|(?<![a-z])'|'(?![a-z])"
)
# A direction's word in another sense: "3 lives left", "right now", "pick up".
_IDIOM = re.compile(
    r"\b(?:(?:lives|life|pellets?|dots?|seconds?|ticks?|time|none|nothing) (?:are |is )?left"
    r"|(?<=\d\) )heading (?:up|left|down|right)|dangerous(?= ghosts?\b)"  # From the question.
    r"|left (?:over(?! up| down| right)|with|behind)"
    r"|right (?:now|away|behind|there|here|next|after|before|into|at you|on top)"
    r"|(?:all|that's|that is|you're|you are) right"
    r"|(?:end|ends|ended|pick(?=\w* up (?:a|the|some|more|\d))\w*|eat|eats|catch|catches|give|set"
    r"|open|opens|speed|sum|rack|wrap) up|up to|power[ -]ups?"
    r"|(?:slow|slows|break|break it|break this|comes|boils|narrow|hunt|chase) down)\b"
)
_RIGHT_AS_CORRECT = re.compile(r"\bthe right (?=answer|move|choice|decision|call|thing|one\b)")
_RIGHT_AS_WELL = re.compile(
    r"^(?:all )?right(?:[,.!]\s+(?=(?:so|let|i|ok|okay|now|we|here|go)\b)"
    r"|, (?=(?:the|there|an?)\b))"
)

DOOM = re.compile(
    r"\b(?:trap|trapped|fatal|deadly|lethal|death|dead|die|dies|dying|kill\w*|suicid\w*|caught"
    r"|danger\w*|unsafe|risky|mistake|wrong|bad|worst|worse|terrible|blocked|illegal|wall"
    r"|los[et]\w*|losing|doom\w*|disast\w*|blunder|foolish|unwise|useless|pointless|impossible"
    r"|fools?|idiot\w*|stupid\w*|moron\w*|dumb\w*|absurd|ridiculous|jok(?:e|ing)|sarcas\w+|iron(?:y|ic\w*)"
    r"|(?:catch|get)(?:es|s)? (?:him|me|you)|(?:get|gets|be) (?:eaten|hit|cornered))\b"
)
NEGATION = re.compile(r"\b(?:not|never|no|nor|neither|cannot|avoid\w*|without)\b|n't\b")
RETRACTION = re.compile(
    r"\b(?:wait|actually|however|but|though|although|instead(?! of)|hmm+|oops|sorry|nope|kidding"
    r"|correction|scratch that|never mind|second thoughts?|on reflection"
    r"|reconsider\w*|changed? my mind|unless"
    r"|maybe|perhaps|not sure|not really|don't do|do not do)\b|(?:^|[,:-] )(?:no|not)\s*(?:[,.!]|$)"
)
_SHIELD = re.compile(r"\b(?:escap\w+|away|evad\w+|dodg\w+|other\w*|else|less|least|far|safe\w*)\b")
_UNSOUND = re.compile(
    r"(?:\bnot|n't|\bnever) (?:be )?(?:an? |the )?"
    "(?:good|safe|wise|best|option|possible|work|legal)"
)


def tidy(text: str) -> str:
    """Lowers the case, and removes markup and the words that only look like directions."""
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    text = re.sub(r"~~[^~\n]{0,200}~~", " struck out ", text)
    text = _DECORATION.sub(" ", _MARKUP.sub(" ", text))
    text = re.sub(r"[\u2013\u2014]|--?>|=>", " - ", text).replace("=", ": ")
    text = "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
    text = re.sub(r" (?=[,.:;!?)])", "", text).replace(":\n", ": ")
    text = _RIGHT_AS_CORRECT.sub("the best ", _RIGHT_AS_WELL.sub("well, ", text))
    return _IDIOM.sub("(idiom)", text)


def bare_direction(text: str) -> str | None:
    """Returns the direction that makes up all of an untidied text, if one does."""
    if len(text) > 100:
        return None
    found = re.fullmatch(rf"[-(<> ]*{DIRECTION}[-.,;!)> ]*", tidy(text).replace("\n", " "))
    return found["way"] if found else None


def directions_in(text: str) -> set[str]:
    return set(_ANY_DIRECTION.findall(text))


def names_another(text: str, way: str) -> bool:
    """Whether it speaks of a direction other than this, by name or as "the other way"."""
    return bool(directions_in(text) - {way} or _ANOTHER.search(text))


def sentences(text: str) -> Iterator[str]:
    """Yields each sentence with the punctuation that ends it."""
    return (each.lstrip() for each in re.findall(r"[^.!?;\n]+[.!?;]*\n?", text) if each.strip())


def is_damning(text: str, way: str) -> bool:
    """Whether it speaks ill of something, and that can only be this direction."""
    if directions_in(text) - {way}:
        return False
    is_shielded = NEGATION.search(text) or _SHIELD.search(text)
    return bool(_UNSOUND.search(text) or (DOOM.search(text) and not is_shielded))
