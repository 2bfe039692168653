"""The prompts that a header may name. A new one is added beside the old, which never changes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pacbench.engine.state import Game
from pacbench.questions import wording


class Prompt(NamedTuple):
    instructions: Callable[[Game], str]
    criteria: Callable[[Game], dict[str, str]]
    state: Callable[[Game, str], dict[str, Any]]
    chat: Callable[[Game, str], str]


PROMPTS = {1: Prompt(wording.instructions, wording.criteria, wording.state, wording.chat_prompt)}
DEFAULT_PROMPT = 1
