"""`chat`: OpenAI-compatible chat completions, read from logprobs or else from the written word."""

import math
import re
import string
from typing import Any

from pacbench.players.answers import as_number, dig, direction_named, sum_odds
from pacbench.questions import wording
from pacbench.referee import ANSWER, Referee, Reply, UnusableAnswerError

FIRST_PARAMETERS = {"max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": 20}

# Beside ASCII: typographic quotes, and the marks that tokenizers use for a space or a newline.
_DECORATION = string.whitespace + string.punctuation + "\u201c\u201d\u2018\u2019\u2581\u0120\u010a"
_WORD = re.compile(r"[^\W_]+")


def request(referee: Referee, player: dict[str, Any]) -> dict[str, Any]:
    messages = [{"role": "user", "content": wording.chat_prompt(referee.game, player["view"])}]
    if player.get("prefill"):
        messages.append({"role": "assistant", "content": player["prefill"]})
    return {"messages": messages, **player.get("parameters", FIRST_PARAMETERS)}


def read(document: Any, player: dict[str, Any]) -> Reply:
    message = dig(document, "choices", 0, "message")
    if not isinstance(message, dict):
        raise UnusableAnswerError("the reply has no choices[0].message")
    if message.get("refusal"):
        raise UnusableAnswerError("the model refused")
    # A thinking model's logprobs describe its thoughts, not its answer.
    if not has_thoughts(document) and (odds := _odds_of_first_word(document)):
        return Reply(ANSWER, odds=odds)
    return Reply(ANSWER, choice=_written_direction(written_text(document, player)))


def _content(document: Any) -> str:
    content = dig(document, "choices", 0, "message", "content")
    if isinstance(content, list):
        return "".join(text for part in content if isinstance(text := dig(part, "text"), str))
    return content if isinstance(content, str) else ""


def has_thoughts(document: Any) -> bool:
    message = dig(document, "choices", 0, "message")
    aside = dig(message, "reasoning") or dig(message, "reasoning_content")
    return bool(aside) or "<think>" in _content(document)


def written_text(document: Any, player: dict[str, Any]) -> str:
    """What the model itself wrote, without the prefill that some servers repeat, or thoughts."""
    text = _content(document).removeprefix(player.get("prefill", ""))
    return text.rpartition("</think>")[2].partition("<think>")[0].strip(_DECORATION)


def _bare(token: object) -> str:
    return token.strip(_DECORATION) if isinstance(token, str) else ""


def _odds_of_first_word(document: Any) -> dict[str, float]:
    positions = dig(document, "choices", 0, "logprobs", "content")
    if not isinstance(positions, list) or not positions:
        return {}
    first = next((each for each in positions if _bare(dig(each, "token"))), positions[0])
    listed = dig(first, "top_logprobs")
    candidates = listed if isinstance(listed, list) and listed else [first]
    return sum_odds(
        (_bare(dig(each, "token")), _probability(dig(each, "logprob"))) for each in candidates
    )


def _probability(logprob: object) -> float | None:
    if logprob is None:  # How servers write minus infinity.
        return None
    try:
        return math.exp(as_number(logprob))
    except OverflowError:
        return math.inf


def _written_direction(text: str) -> str:
    words = [direction_named(word) for word in _WORD.findall(text)]
    named = [word for word in words if word]
    if named and (words[0] or len(set(named)) == 1):
        return named[0]
    if not text:
        raise UnusableAnswerError("the model wrote no answer")
    raise UnusableAnswerError(f"the reply names no single direction: {text}")
