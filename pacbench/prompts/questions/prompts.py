"""The prompts that a header may name. A new one is added beside the old, which never changes."""

from collections.abc import Callable
from typing import NamedTuple

from pacbench.game.engine.state import GameState
from pacbench.prompts.questions import wording


class Prompt(NamedTuple):
    """What a language model is asked, after a view has described the situation."""

    question: Callable[[GameState], str]
    answer: str = "{}"  # How a reply that does as it is asked gives a direction.
    invites_reasoning: bool = False  # Then the reply gets room, and thinking is left as it is.
    is_json: bool = False


PROMPTS = {
    1: Prompt(wording.ask_for_a_word),
    2: Prompt(wording.ask_for_reasons, answer="Answer: {}", invites_reasoning=True),
    3: Prompt(wording.ask_for_json, '{{"move": "{}"}}', invites_reasoning=True, is_json=True),
}
OWN_PROMPT = Prompt(lambda game: "", invites_reasoning=True)  # A template may ask for anything.
DEFAULT_PROMPT = 1
PROVIDERS_PROMPT = 3  # The default for a provider that is given by name.
