"""Turns chat messages into a model's tokens, and proves that the question survives it."""

import base64
import io
import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import transformers
from PIL import Image

from pacbench._util.options import option
from pacbench._util.text import shorten
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import Fields
from pacbench.players.hf.checkpoint import Checkpoint
from pacbench.players.hf.loading import files_of, sees
from pacbench.players.hf.source import Source
from pacbench.players.hf.template import Template
from pacbench.prompts.questions.messages import Message, picture_and_text

Tokens = tuple[int, ...]

_CUE = "\nAnswer:"  # For a model with no chat template.
_TAIL_LENGTH = 100  # Of the prompt: enough to settle how a word after it is split into tokens.
_MOST_WORDS_LOST = 0.1


class Prompt(NamedTuple):
    tokens: Tokens
    tail: str = ""
    token_kinds: Fields | None = None  # These two are for a picture.
    pixels: Fields | None = None

    def followed_by(self, tokens: Sequence[int]) -> Self:
        return self._replace(tokens=(*self.tokens, *tokens))


class Prompter:
    def __init__(
        self, checkpoint: Checkpoint, config: Any, fields: Fields, has_pictures: bool
    ) -> None:
        """`fields` has the keywords for the chat template and for the processor."""
        whole = checkpoint.base or checkpoint.model
        source = checkpoint.tokenizer or _with_a_tokenizer(checkpoint.model) or whole
        self.tokenizer = _tokenizer(source)
        self._processor = None
        if has_pictures:  # Some processors need more libraries, which text can do without.
            self._processor = transformers.AutoProcessor.from_pretrained(
                whole.place, **files_of(whole)
            )
            self._processor.tokenizer = self.tokenizer
        self._sees, self._is_seq2seq = sees(config), config.is_encoder_decoder
        text = self.tokenizer.chat_template
        if self._sees:
            text = _processors_template(source) or text or _processors_template(whole)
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
            text = "\n".join(message["content"] for message in messages).rstrip()
            text += "" if is_begun or self._is_seq2seq else _CUE
        text += self.lead_in
        return text.rstrip(" ") if self.drops_last_space else text

    def prompt(self, messages: list[Message]) -> Prompt:
        text = self.text(messages)
        start = self.tokenizer.bos_token
        is_bare = not self.template or (self._sees and not (start and text.startswith(start)))
        if pictures := [each for message in messages if (each := picture_and_text(message)[0])]:
            prompt = self._with_pictures(text, pictures, is_bare)
        else:
            prompt = Prompt(self.tokens(text, add_special_tokens=is_bare))
            if (
                is_bare
                and not self._is_seq2seq
                and self.tokenizer.eos_token_id in prompt.tokens[-1:]
            ):
                prompt = Prompt(prompt.tokens[:-1])  # The answer would start another document.
        if self.context and len(prompt.tokens) >= self.context:
            raise EndpointError(
                f"a question takes {len(prompt.tokens):,} tokens, and the model reads "
                f"{self.context:,} at most: try {option('view', 'routes')}"
            )
        return prompt._replace(tail="" if self._is_seq2seq else text[-_TAIL_LENGTH:])

    def _with_pictures(self, text: str, pictures: list[str], is_bare: bool) -> Prompt:
        assert self._processor is not None
        images = [Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB") for png in pictures]
        how = {**self._picture_keywords, "return_tensors": "pt", "add_special_tokens": is_bare}
        inputs = dict(self._processor(text=[text], images=[images], **how))
        tokens = inputs.pop("input_ids")
        inputs.pop("attention_mask", None)
        kinds = {
            key: inputs.pop(key)[0].tolist() for key in list(inputs) if key.endswith("type_ids")
        }
        return Prompt(tuple(tokens[0].tolist()), "", kinds, inputs)

    def tokens(self, text: str, add_special_tokens: bool = False) -> Tokens:
        how = {"add_special_tokens": add_special_tokens, "verbose": False}
        return tuple(self.tokenizer.encode(text, **how))

    def decoded(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def _spellings(self, tail: str, way: str) -> list[Tokens]:
        """A capital or a space before it changes a word's tokens, so each form counts."""
        before, found = self.tokens(tail), []
        for word in (way, way.title(), f" {way}", f" {way.title()}"):
            whole = self.tokens(tail + word)
            is_apart = whole[: len(before)] == before and whole != before
            tokens = whole[len(before) :] if is_apart else self.tokens(word)
            # The unknown token stands for every word that the tokenizer lacks.
            if tokens and self.tokenizer.unk_token_id not in tokens:
                found.append(tokens)
        if not found:
            raise EndpointError(f'the model cannot answer, as its tokenizer has no word "{way}"')
        return list(dict.fromkeys(found))

    def keeps(self, text: str) -> bool:
        """Whether its tokens hold the text exactly."""
        return text in self.decoded(self.tokens(text))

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
    """Without the spaces, which some tokenizers put between the pieces of a word."""
    letters = "".join(_words(kept))
    return [word for word in _words(text) if word not in letters]


def _tokenizer(source: Source) -> Any:
    try:
        return transformers.AutoTokenizer.from_pretrained(source.place, **files_of(source))
    except Exception as error:  # Its own words blame a missing library.
        if _with_a_tokenizer(source):
            raise
        raise ValueError(
            f"{source.place} has no tokenizer files. Name the model that it was trained from with "
            f"{option('tokenizer')}"
        ) from error


def _with_a_tokenizer(source: Source) -> Source | None:
    """A trainer that changed the tokenizer saves it beside the adapter."""
    names = ("tokenizer_config.json", "tokenizer.json")
    has_one = (transformers.utils.has_file(source.place, n, revision=source.commit) for n in names)
    return source if any(has_one) else None


def _processors_template(source: Source) -> Any:
    settings, _ = transformers.ProcessorMixin.get_processor_dict(
        source.place, revision=source.commit
    )
    return settings.get("chat_template")
