"""The prompts that a header may name. A new one is added beside the old, which never changes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pacbench.engine.state import GameState
from pacbench.questions import wording


class Prompt(NamedTuple):
    instructions: Callable[[GameState], str]
    criteria: Callable[[GameState], dict[str, str]]
    state: Callable[[GameState, str], dict[str, Any]]
    chat: Callable[[GameState, str], str]
    answer: str = "{}"  # How a reply that does as it is asked gives a direction.
    invites_reasoning: bool = False


_FIRST = Prompt(wording.instructions, wording.criteria, wording.state, wording.ask_for_a_word)
PROMPTS = {
    1: _FIRST,
    2: _FIRST._replace(chat=wording.ask_for_reasons, answer="Answer: {}", invites_reasoning=True),
}
DEFAULT_PROMPT = 1
