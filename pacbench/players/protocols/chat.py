"""`chat`: OpenAI-compatible chat completions, read from logprobs or else from the written word."""

import math
import re
import string
from collections.abc import Iterator
from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.players.answers import as_number, dig, direction_named, sum_odds
from pacbench.players.protocols.base import Exchange, Protocol
from pacbench.questions.shaping import prompt_of, view_of
from pacbench.referee import ANSWER, Referee, Reply
from pacbench.replay.player import Fields, Player

FIRST_PARAMETERS = {"max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": 20}

# Beside ASCII: typographic quotes, and the marks that tokenizers use for a space or a newline.
_DECORATION = string.whitespace + string.punctuation + "\u201c\u201d\u2018\u2019\u2581\u0120\u010a"
_ROOM_FOR_A_WORD = 16  # Also the least that some providers accept.
_WORD = re.compile(r"[^\W_]+")


class Chat(Protocol):
    path_endings = ("/chat/completions",)
    is_text = True

    def question(self, referee: Referee, player: Player) -> dict[str, Any]:
        messages = [
            {"role": "user", "content": prompt_of(player).chat(referee.game, view_of(player))}
        ]
        if player.prefill:
            messages.append({"role": "assistant", "content": player.prefill})
        return {"messages": messages, **(player.parameters or FIRST_PARAMETERS)}

    def read(self, document: Any, player: Player) -> Reply:
        message = dig(document, "choices", 0, "message")
        if not isinstance(message, dict):
            raise UnusableAnswerError("the reply has no choices[0].message")
        if message.get("refusal"):
            raise UnusableAnswerError("the model refused")
        # A thinking model's logprobs describe its thoughts, not its answer.
        if not has_thoughts(document) and (odds := _odds_of_first_word(document)):
            return Reply(ANSWER, odds=odds)
        return Reply(ANSWER, choice=_written_direction(written_text(document, player)))

    def conversation(self, referee: Referee, player: Player, move: str) -> list[Fields]:
        answer = f"{(player.prefill or '').rstrip()} {move}".lstrip()
        return [
            self.question(referee, player)["messages"][0],
            {"role": "assistant", "content": answer},
        ]

    def first_parameters(self, player: Player) -> Fields:
        return FIRST_PARAMETERS

    def alternatives(self, player: Player, exchange: Exchange) -> Iterator[Fields]:
        current, document = dict(player.parameters or {}), exchange.document
        if exchange.status in (400, 422):
            complaint = f"{dig(document, 'error', 'param')} {self.error_text(document)}".lower()
            yield from _after_refusal(current, complaint)
        elif exchange.status == 200:
            if has_thoughts(document):
                yield current | {"reasoning_effort": "none"}
            if exchange.reply.odds is None or not written_text(document, player):
                yield _roomier(current)

    def advice(self, player: Player, exchange: Exchange) -> str:
        if dig(exchange.document, "choices"):
            return 'Turn its thinking off with --extra-body, or try --prefill "Pac-Man should go".'
        return super().advice(player, exchange)

    def remarks(self, answers: list[Reply]) -> Iterator[str]:
        masses = [sum(reply.odds.values()) for reply in answers if reply.odds]
        if not masses:
            yield "The server gives no logprobs, so the move is read from the written word."
        elif max(masses) < 0.5:
            yield (
                f"Warning: the model puts at most {max(masses):.0%} on starting its reply with a "
                'direction. Small models do better with --prefill "Pac-Man should go".'
            )


PROTOCOL = Chat()


def _content(document: Any) -> str:
    content = dig(document, "choices", 0, "message", "content")
    if isinstance(content, list):
        return "".join(text for part in content if isinstance(text := dig(part, "text"), str))
    return content if isinstance(content, str) else ""


def has_thoughts(document: Any) -> bool:
    message = dig(document, "choices", 0, "message")
    aside = dig(message, "reasoning") or dig(message, "reasoning_content")
    return bool(aside) or "<think>" in _content(document)


def written_text(document: Any, player: Player) -> str:
    """What the model itself wrote, without the prefill that some servers repeat, or thoughts."""
    text = _content(document).removeprefix(player.prefill or "")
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


def _after_refusal(current: dict[str, Any], complaint: str) -> Iterator[dict[str, Any]]:
    plain = _roomier(_without(current, "logprobs", "top_logprobs"))
    if "reasoning" in complaint and "reasoning_effort" in current:
        yield _without(plain, "reasoning_effort")
    if "max_completion_tokens" in complaint and "max_tokens" in current:
        yield _without(current, "max_tokens") | {"max_completion_tokens": current["max_tokens"]}
    if "_tokens" in complaint:
        yield _roomier(current)
    if "temperature" in complaint:
        yield _without(current, "temperature")
    if "top_logprobs" in complaint and "top_logprobs" in current:
        yield current | {"top_logprobs": 5}
    if "logprobs" in complaint:
        yield current | {"reasoning_effort": "none"}  # Reasoning models give them only so.
    # The server names no culprit, or the remedy failed: ask for less and less.
    yield _without(plain, "reasoning_effort")
    yield _without(plain, "reasoning_effort", "temperature")


def _without(parameters: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in parameters.items() if key not in keys}


def _roomier(parameters: dict[str, Any]) -> dict[str, Any]:
    length = "max_tokens" if "max_tokens" in parameters else "max_completion_tokens"
    return parameters | {length: _ROOM_FOR_A_WORD}
