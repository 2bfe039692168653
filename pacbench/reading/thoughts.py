"""Tells a model's thoughts from its answer, where both come in one text."""

import re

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
_TAG = re.compile(rf"(?P<closing>{_CLOSING})|{_OPENING}", re.IGNORECASE)


def split_thoughts(text: str) -> tuple[str, str]:
    """The answer and the thoughts.

    A template may open the thought in the prompt, so all before a lone closing tag is thought. So
    is all after an opening tag that is never closed.
    """
    said: list[str] = []
    thoughts: list[str] = []
    depth = position = 0
    for tag in _TAG.finditer(text):
        (thoughts if depth else said).append(text[position : tag.start()])
        position = tag.end()
        if not tag["closing"]:
            depth += 1
        elif depth:
            depth -= 1
        else:
            thoughts += said
            said = []
    (thoughts if depth else said).append(text[position:])
    thought = "\n".join(filter(None, map(str.strip, thoughts)))
    # A thought that was cut off at its very start still shows that the model thinks.
    return "\n".join(said).strip(), thought or ("..." if depth else "")
