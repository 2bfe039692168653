"""Tells a model's answer from its thoughts, and from the turns that it invents after its own."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_DEEPEST = 8  # tags
_LONGEST_SEARCHED = 20_000  # characters

_NAME = (
    r"[\w:]{0,12}(?:think|thought|reason|reflect|analy|scratch|monologue|deliberat|plan|rationale)"
    r"\w{0,12}"
)
_CLOSING = (
    rf"</\s?{_NAME}\s?>|\[/{_NAME}\]|\u25c1/{_NAME}\u25b7|<\|(?:end|/){_NAME}\|>"
    r"|<channel\|>|<\|channel\|>final<\|message\|>|assistantfinal"
)
_OPENING = (
    rf"<{_NAME}(?: [^<>]{{0,80}})?>|\[think\]|\u25c1{_NAME}\u25b7|<\|{_NAME}\|>"
    r"|<\|channel>thought|<\|channel\|>analysis<\|message\|>"
)
_ODD_PAIRS = {
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}
_END_TOKEN = r"<\|(?:im_end|eot_id|endoftext|end_of_text|user)\|>|<end_of_turn>|</s>|\[INST\]"
_SPEAKER = r"(?:^[#* ]{0,8}(?:human|user)|^### instruction|<\|im_start\|>user)\**(?::|$)"
_TAG = re.compile(
    rf"(?P<closing>{_CLOSING})|{_OPENING}|(?P<end>{_END_TOKEN})|(?P<speaker>{_SPEAKER})",
    re.IGNORECASE | re.MULTILINE,
)
# These also head the parts of one reply, so they open another turn only after an answer.
_AFTER_AN_ANSWER = re.compile(
    r"(?:\A\W*(?:up|left|down|right)\W*$|^.{0,40}\b(?:answer|move)\W{1,6}(?:up|left|down|right)\b)"
    r"(?s:.{0,2000}?)(?P<turn>^[#*]{0,4} ?"
    r"(?:(?:question|q|instruction|system|assistant|response)\**:|you steer pac-man))",
    re.IGNORECASE | re.MULTILINE,
)


class Parts(NamedTuple):
    said: str
    thought: str
    run_on: str  # The turns that a model invents when nothing stops it at the end of its own.


def split_reply(text: str) -> Parts:
    """Splits a reply into its answer, its thoughts and the turns that it invented.

    All before a lone closing tag is thought, as a template may have opened it in the prompt. So is
    all after an opening tag that is never closed.
    """
    said: list[str] = []
    thoughts: list[str] = []
    open_tags: list[str] = []
    position, end = 0, len(text)
    for tag in _TAG.finditer(text):
        if tag["speaker"] and (open_tags or _is_in_an_unopened_thought(text, tag.end())):
            continue
        if tag["end"] or tag["speaker"]:
            end = tag.start()
            break
        (thoughts if open_tags else said).append(text[position : tag.start()])
        position = tag.end()
        if not tag["closing"]:
            # A thought may name its own tag, which opens nothing.
            open_tags += [] if tag[0] in open_tags[:_DEEPEST] else [tag[0]]
        elif open_tags:
            open_tags.pop()
        else:
            thoughts += said
            said = []
    (thoughts if open_tags else said).append(text[position:end])
    own, run_on = "\n".join(said).strip(), text[end:]
    if found := _AFTER_AN_ANSWER.search(own[:_LONGEST_SEARCHED]):
        own, run_on = own[: found.start("turn")].strip(), own[found.start("turn") :] + run_on
    thought = "\n".join(filter(None, map(str.strip, thoughts)))
    # A thought that was cut off at its very start still shows that the model thinks.
    return Parts(own, thought or ("..." if open_tags else ""), run_on)


def _is_in_an_unopened_thought(text: str, position: int) -> bool:
    following = _TAG.search(text, position)
    if not following or not following["closing"]:
        return False
    return "assistant" not in text[position : following.start()].lower()


def before_any_mark(text: str) -> str:
    """Returns the text before the first tag that opens or closes a thought."""
    return text[: next((tag.start() for tag in _marks_in(text)), len(text))]


def open_thought(text: str) -> str | None:
    """Returns the tag of a thought that the text opens and does not close."""
    last = list(_marks_in(text))[-1:]
    return last[0][0] if last and not last[0]["closing"] else None


def opens_a_thought(text: str) -> bool:
    return any(not tag["closing"] for tag in _marks_in(text))


def closing_mark(opening: str) -> str:
    if opening in _ODD_PAIRS:
        return _ODD_PAIRS[opening]
    if begins := re.search("begin|start", opening, re.IGNORECASE):
        return opening.replace(begins[0], "END" if begins[0].isupper() else "end")
    return re.sub(r"^(<\||.)([^ ]*)(?: .*(?=>))?", r"\1/\2", opening)


def _marks_in(text: str) -> Iterator[re.Match[str]]:
    return (tag for tag in _TAG.finditer(text) if not (tag["end"] or tag["speaker"]))
