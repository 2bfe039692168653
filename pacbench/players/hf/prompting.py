"""Turns chat messages into a model's tokens, and checks that the whole question survives that."""

import base64
import io
import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import cycle, islice
from typing import Any, NamedTuple, Self

import transformers
from jinja2 import TemplateError
from PIL import Image

from pacbench._util.options import option
from pacbench._util.text import shorten
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import Fields
from pacbench.prompts.questions.messages import Message, picture_and_text
from pacbench.prompts.questions.plain_text import plain_text
from pacbench.prompts.reading.thoughts import (
    before_any_mark,
    closing_mark,
    open_thought,
    opens_a_thought,
)

_ASKED, _ANSWERED, _ASKED_AGAIN = "Qz1zQ", "Qz2zQ", "Qz3zQ"
_TODAY = datetime(2025, 1, 1)  # For templates that print the date, so that an audit gets the same.
_CLOCK = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
Tokens = tuple[int, ...]

_TAIL_LENGTH = 100  # Of the prompt: enough to settle how a word after it is split into tokens.
_MOST_WORDS_LOST = 0.1


def takes_pictures(config: Any) -> bool:
    return type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING


class Template:
    """A chat template. Trying it out shows where an answer starts, and how a turn ends."""

    def __init__(self, tokenizer: Any, text: Any, keywords: Mapping[str, Any], sees: bool) -> None:
        self._tokenizer = tokenizer
        text = tokenizer.get_chat_template(text if isinstance(text, str) else None)
        self._text = _CLOCK.sub(lambda call: json.dumps(_TODAY.strftime(call[2])), text)
        self._keywords = {key: value for key, value in keywords.items() if key in self._text}
        question = [{"role": "user", "content": _ASKED}]
        self._is_in_parts = sees  # Whether a message's content is a list, and not just text.
        is_lost = _ASKED not in self._tried(question, is_open=True)
        if is_lost or "'text'" in self._tried(question):
            self._is_in_parts = not sees
        self._asking = self.render(question, is_open=True)
        self._has_generation_prompt = self._asking != self._tried(question)
        turn = [*question, {"role": "assistant", "content": _ANSWERED}]
        self._answered = self._tried(turn)
        self._followed = self._tried([*turn, {"role": "user", "content": _ASKED_AGAIN}])

    def render(self, messages: list[Message], *, is_open: bool = False, **more: Any) -> str:
        """Returns the messages as text. `is_open` adds the start of the model's own turn."""
        keywords = self._keywords | {"tokenize": False, "add_generation_prompt": is_open} | more
        turns = list(map(_in_parts, messages)) if self._is_in_parts else messages
        try:
            text = self._tokenizer.apply_chat_template(turns, chat_template=self._text, **keywords)
        except (TemplateError, TypeError) as why:
            raise EndpointError(f"the model's chat template refuses the question: {why}") from None
        return str(text)

    def _tried(self, messages: list[Message], *, is_open: bool = False) -> str:
        try:
            return self.render(messages, is_open=is_open)
        except EndpointError:
            return ""

    def takes(self, keyword: str) -> bool:
        return keyword in self._keywords

    def lead_in(self, *, may_think: bool) -> str:
        """Returns what a finished turn has before its answer and the generation prompt lacks."""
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
        """Returns the opening tag of a thought that the prompt leaves open."""
        return open_thought(self._asking.rpartition(_ASKED)[2] + lead_in)

    @property
    def after_an_answer(self) -> str:
        """The text that ends the model's turn, or else the text that starts the next one."""
        between = self._followed.partition(_ANSWERED)[2].partition(_ASKED_AGAIN)[0]
        return self._answered.partition(_ANSWERED)[2].strip() or between.strip()


def closing(opened: str, text: str) -> str:
    """Returns a thought's closing tag, and a blank line if the tags have lines of their own."""
    return f"\n{closing_mark(opened)}\n\n" if text.endswith(">\n") else closing_mark(opened)


def _in_parts(message: Message) -> Message:
    picture, text = picture_and_text(message)
    parts = [{"type": "image"}] if picture else []
    return {"role": message["role"], "content": [*parts, {"type": "text", "text": text}]}


class Prompt(NamedTuple):
    tokens: Tokens
    tail: str = ""
    token_kinds: Fields | None = None  # These two are for a picture.
    pixels: Fields | None = None

    def followed_by(self, tokens: Sequence[int]) -> Self:
        return self._replace(tokens=(*self.tokens, *tokens))

    def stretched(self, length: int) -> Self:
        """Repeats its last tokens, which are never a picture's, until it has that many."""
        more = max(0, length - len(self.tokens))
        return self.followed_by(list(islice(cycle(self.tokens[-8:]), more)))


class Reader(NamedTuple):
    """What turns a question into a model's input."""

    tokenizer: Any
    chat_template: Any
    processor: Any = None  # Only for pictures.


class Prompter:
    """Builds a model's prompts. `fields` has keywords for its chat template and processor."""

    def __init__(self, reader: Reader, config: Any, fields: Fields) -> None:
        self.tokenizer, text, self._processor = reader
        self._sees, self._is_seq2seq = takes_pictures(config), config.is_encoder_decoder
        keywords = fields["chat_template_kwargs"]
        self.template = Template(self.tokenizer, text, keywords, self._sees) if text else None
        self._picture_keywords = fields.get("mm_processor_kwargs", {})
        self.context = getattr(config.get_text_config(), "max_position_embeddings", None)
        self.lead_in = ""  # The warm-up settles these two.
        self.drops_last_space = False
        self.spellings = cache(self._spellings)

    def text(self, messages: list[Message]) -> str:
        is_begun = messages[-1]["role"] == "assistant"
        if self.template and is_begun:
            return self.template.render(messages, continue_final_message=True)
        if self.template:
            text = self.template.render(messages, is_open=True)
        elif any(picture_and_text(message)[0] for message in messages):
            raise EndpointError("the model has no chat template to say where a picture goes")
        else:
            text = plain_text(messages, has_cue=not self._is_seq2seq)
        text += self.lead_in
        return text.rstrip(" ") if self.drops_last_space else text

    def prompt(self, messages: list[Message]) -> Prompt:
        text = self.text(messages)
        start = self.tokenizer.bos_token
        is_bare = not self.template or (self._sees and not (start and text.startswith(start)))
        if pictures := [each for message in messages if (each := picture_and_text(message)[0])]:
            prompt = self._with_pictures(text, pictures, is_bare)
        else:
            tokens = self.tokens(text, add_special_tokens=is_bare)
            # After that last token, the answer would start another document.
            is_closed = is_bare and self.tokenizer.eos_token_id in tokens[-1:]
            prompt = Prompt(tokens[:-1] if is_closed and not self._is_seq2seq else tokens)
        if self.context and len(prompt.tokens) >= self.context:
            ideas = [option("view", "routes"), f"the shorter {option('wording', 1)}"]
            if any(each["role"] == "assistant" for each in messages[:-1]):
                ideas.append(f"no {option('memory')}")
            raise EndpointError(
                f"a question takes {len(prompt.tokens):,} tokens, and the model reads "
                f"{self.context:,} at most: try {', or '.join(ideas)}"
            )
        return prompt._replace(tail="" if self._is_seq2seq else text[-_TAIL_LENGTH:])

    def _with_pictures(self, text: str, pictures: list[str], is_bare: bool) -> Prompt:
        assert self._processor is not None
        images = [Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB") for png in pictures]
        how = {**self._picture_keywords, "return_tensors": "pt", "add_special_tokens": is_bare}
        inputs = dict(self._processor(text=[text], images=[images], **how))
        tokens = inputs.pop("input_ids")
        inputs.pop("attention_mask", None)
        kind_keys = [key for key in inputs if key.endswith("type_ids")]
        kinds = {key: inputs.pop(key)[0].tolist() for key in kind_keys}
        return Prompt(tuple(tokens[0].tolist()), "", kinds, inputs)

    def tokens(self, text: str, add_special_tokens: bool = False) -> Tokens:
        how = {"add_special_tokens": add_special_tokens, "verbose": False}
        return tuple(self.tokenizer.encode(text, **how))

    def decoded(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def _spellings(self, tail: str, way: str) -> list[Tokens]:
        """Returns a direction's tokens in each form: with or without a capital and a space."""
        before, found = self.tokens(tail), []
        for word in (way, way.title(), f" {way}", f" {way.title()}"):
            whole = self.tokens(tail + word)
            is_apart = whole[: len(before)] == before and whole != before
            tokens = whole[len(before) :] if is_apart else self.tokens(word)
            # The unknown token stands for every word that the tokenizer lacks.
            if tokens and self.tokenizer.unk_token_id not in tokens:
                found.append(tokens)
        if not found:
            raise EndpointError(
                f'the model cannot answer, as its tokenizer has no word "{way}". If its own '
                f"tokenizer is elsewhere, name that with {option('tokenizer')}"
            )
        return list(dict.fromkeys(found))

    def require_whole(self, messages: list[Message]) -> None:
        """Raises EndpointError if the template or the tokenizer loses part of a question."""
        text = self.text(messages)
        asked = [picture_and_text(message)[1] for message in messages]
        for message, words in zip(messages, asked, strict=True):
            if _lost(words, text):
                raise EndpointError(
                    f"the model's chat template leaves out all or part of the {message['role']} "
                    f"message. Mend it, or name another with {option('tokenizer')}"
                )
        words = "\n".join(asked)
        lost = _lost(words, self.decoded(self.tokens(text)))
        if len(lost) > _MOST_WORDS_LOST * len(_words(words)):
            raise EndpointError(
                f"the model's tokenizer loses {len(lost)} words of the question, such as "
                f'"{shorten(lost[0], 40)}". If the checkpoint has no tokenizer files, name the '
                f"model that it was trained from with {option('tokenizer')}"
            )


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+|[0-9]", text.lower())


def _lost(text: str, kept: str) -> list[str]:
    """Returns the words that `kept` lacks. It ignores spaces, which some tokenizers add."""
    letters = "".join(_words(kept))
    return [word for word in _words(text) if word not in letters]
