"""A chat template, and what trying it out shows: where an answer starts, and how a turn ends."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from pacbench.errors import EndpointError
from pacbench.prompts.questions.messages import Message, picture_and_text
from pacbench.prompts.reading.thoughts import (
    before_any_mark,
    closing_mark,
    open_thought,
    opens_a_thought,
)

_ASKED, _ANSWERED, _ASKED_AGAIN = "Qz1zQ", "Qz2zQ", "Qz3zQ"
_TODAY = datetime(2025, 1, 1)  # For templates that print the date, so that an audit gets the same.
_CLOCK = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


class Template:
    def __init__(self, tokenizer: Any, text: Any, keywords: Mapping[str, Any], sees: bool) -> None:
        self._tokenizer = tokenizer
        text = tokenizer.get_chat_template(text if isinstance(text, str) else None)
        self._text = _CLOCK.sub(lambda call: json.dumps(_TODAY.strftime(call[2])), text)
        self._keywords = {key: value for key, value in keywords.items() if key in self._text}
        question = [{"role": "user", "content": _ASKED}]
        self._is_in_parts = sees
        if not self._tried(question, is_open=True).count(_ASKED) or "'text'" in self._tried(
            question
        ):
            self._is_in_parts = not sees
        self._asking = self.render(question, is_open=True)
        self._has_generation_prompt = self._asking != self._tried(question)
        turn = [*question, {"role": "assistant", "content": _ANSWERED}]
        self._answered = self._tried(turn)
        self._followed = self._tried([*turn, {"role": "user", "content": _ASKED_AGAIN}])

    def render(self, messages: list[Message], *, is_open: bool = False, **more: Any) -> str:
        """`is_open` adds the start of the model's own turn."""
        fixed = {"tokenize": False, "add_generation_prompt": is_open}
        turns = list(map(_in_parts, messages)) if self._is_in_parts else messages
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    turns, chat_template=self._text, **(self._keywords | fixed | more)
                )
            )
        except (TemplateError, TypeError) as error:
            raise EndpointError(
                f"the model's chat template refuses the question: {error}"
            ) from None

    def _tried(self, messages: list[Message], *, is_open: bool = False) -> str:
        try:
            return self.render(messages, is_open=is_open)
        except EndpointError:
            return ""

    def takes(self, keyword: str) -> bool:
        return keyword in self._keywords

    def lead_in(self, *, may_think: bool) -> str:
        """What a finished turn has before its answer, and the generation prompt leaves out."""
        before, found, _ = self._answered.partition(_ANSWERED)
        is_longer = found and before.startswith(self._asking)
        lead = before.removeprefix(self._asking).rstrip(" ") if is_longer else ""
        if may_think and self._has_generation_prompt:
            return ""
        # Some templates give past turns an empty thought, though their model never writes one.
        if may_think or opens_a_thought(lead):
            return before_any_mark(lead)
        if opened := self.thought_opened(lead):
            lead += closing(opened, self._asking + lead)
        return lead

    def thought_opened(self, lead_in: str) -> str | None:
        """The mark of a thought that the prompt leaves open."""
        return open_thought(self._asking.rpartition(_ASKED)[2] + lead_in)

    @property
    def after_an_answer(self) -> str:
        """What ends the model's turn, or failing that, what starts the next one."""
        between = self._followed.partition(_ANSWERED)[2].partition(_ASKED_AGAIN)[0]
        return self._answered.partition(_ANSWERED)[2].strip() or between.strip()


def closing(opened: str, text: str) -> str:
    """Models that put the marks on lines of their own expect a blank line after each."""
    return f"\n{closing_mark(opened)}\n\n" if text.endswith(">\n") else closing_mark(opened)


def _in_parts(message: Message) -> Message:
    picture, text = picture_and_text(message)
    parts = [{"type": "image"}] if picture else []
    return {"role": message["role"], "content": [*parts, {"type": "text", "text": text}]}
