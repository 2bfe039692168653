"""One loaded model, which can weigh the directions as replies, or write a reply of its own."""

import base64
import copy
import io
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import torch
import transformers
from PIL import Image

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import Fields
from pacbench.players.chat import ChatReply
from pacbench.prompts.questions.messages import Message, picture_and_text

_CUE = "\nAnswer:"  # For a model with no chat template.
_TAIL_LENGTH = 100  # Of the prompt: enough to settle how a word after it is split into tokens.


class _Prompt(NamedTuple):
    inputs: Any  # Tensors, by name.
    tail: str


class LoadedModel:
    def __init__(self, place: str, revision: str | None, fields: Fields) -> None:
        """`fields` has the keywords for the chat template and for the processor."""
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        source = {"revision": revision, "trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(place, **source)
        self.sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        self.device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._network = _network(place, config, self.sees, self.device, source)
        reader = transformers.AutoProcessor if self.sees else transformers.AutoTokenizer
        self._reader = reader.from_pretrained(place, **source)
        self._tokenizer = self._reader.tokenizer if self.sees else self._reader
        self._fields = fields
        self._is_seq2seq = config.is_encoder_decoder
        self._context = getattr(config.get_text_config(), "max_position_embeddings", None)
        self._start: list[int] | None = None  # The tokens that every prompt so far began with,
        self._start_cache: Any = None  # and the network's memory of them.

    def keeps(self, text: str) -> bool:
        """Whether its tokens hold the text exactly."""
        tokens = self._tokens(text)
        return text in self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)

    @torch.inference_mode()
    def odds(self, messages: list[Message], legal: Sequence[str]) -> tuple[dict[str, float], int]:
        """Each direction's likelihood as the reply, scaled to add up to 1, and the tokens read."""
        prompt = self._prompt(messages)
        state = self._read(prompt.inputs)
        totals = [
            torch.stack([self._likelihood(state, each) for each in self._spellings(prompt, way)])
            for way in legal
        ]
        shares = torch.stack([each.logsumexp(0) for each in totals]).softmax(0)
        if not shares.isfinite().all():
            raise EndpointError(
                "the model's likelihoods are not numbers: its weights may be broken"
            )
        return dict(zip(legal, shares.tolist(), strict=True)), prompt.inputs["input_ids"].shape[1]

    @torch.inference_mode()
    def write(self, messages: list[Message], most_tokens: int) -> ChatReply:
        """Greedily, so that an audit gets the same reply."""
        inputs = self._prompt(messages).inputs
        length = inputs["input_ids"].shape[1]
        if self._context:
            most_tokens = min(most_tokens, self._context - (0 if self._is_seq2seq else length))
        cache = self._cache_for(inputs)[0]
        tokens = self._network.generate(
            **inputs,
            **({"cache": cache} if cache else {}),
            max_new_tokens=most_tokens,
            max_length=None,
            do_sample=False,
            num_beams=1,
        )[0, 1 if self._is_seq2seq else length :].tolist()
        ends = self._network.generation_config.eos_token_id
        has_ended = tokens[-1] in (ends if isinstance(ends, list) else [ends])
        return ChatReply(
            self._tokenizer.decode(tokens, skip_special_tokens=True),
            cut_off=not has_ended,
            tokens_in=length,
            tokens_out=len(tokens),
        )

    def _prompt(self, messages: list[Message]) -> _Prompt:
        prefill = messages[-1]["content"].rstrip() if messages[-1]["role"] == "assistant" else None
        if self._reader.chat_template:
            prompt = self._templated(messages, is_begun=prefill is not None)
        elif any(picture_and_text(message)[0] for message in messages):
            raise EndpointError("the model has no chat template to say where a picture goes")
        else:
            text = "\n".join(message["content"] for message in messages).rstrip()
            text += "" if prefill is not None or self._is_seq2seq else _CUE
            prompt = _Prompt(self._tokenizer(text, return_tensors="pt", verbose=False), text)
        length = prompt.inputs["input_ids"].shape[1]
        if self._context and length >= self._context:
            raise EndpointError(
                f"a question takes {length:,} tokens, and the model reads {self._context:,} at "
                f"most: try {option('view', 'routes')}"
            )
        inputs = prompt.inputs.to(self.device)
        if "pixel_values" in inputs:
            inputs["pixel_values"] = inputs["pixel_values"].to(self._network.dtype)
        return _Prompt(inputs, "" if self._is_seq2seq else prompt.tail[-_TAIL_LENGTH:])

    def _templated(self, messages: list[Message], *, is_begun: bool) -> _Prompt:
        turns = list(map(_in_parts, messages)) if self.sees else messages
        keywords = self._fields["chat_template_kwargs"].items()
        how = {key: value for key, value in keywords if key in str(self._reader.chat_template)}
        how["continue_final_message" if is_begun else "add_generation_prompt"] = True
        text = self._reader.apply_chat_template(turns, tokenize=False, **how)
        if self.sees:
            how["processor_kwargs"] = dict(self._fields.get("mm_processor_kwargs", {}))
        inputs = self._reader.apply_chat_template(
            turns, tokenize=True, return_dict=True, return_tensors="pt", **how
        )
        return _Prompt(inputs, text)

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _spellings(self, prompt: _Prompt, way: str) -> list[tuple[int, ...]]:
        """A capital or a space before it changes a word's tokens, so each form counts."""
        before, found = self._tokens(prompt.tail), []
        for word in (way, way.title(), f" {way}", f" {way.title()}"):
            whole = self._tokens(prompt.tail + word)
            is_apart = whole[: len(before)] == before
            found.append(tuple(whole[len(before) :] if is_apart else self._tokens(word)))
        return list(dict.fromkeys(found))

    def _cache_for(self, inputs: Any) -> tuple[Any, int]:
        """A copy of the memory of the prompt's fixed start, and the tokens in that."""
        if self._is_seq2seq or self.sees:  # An encoder reads it all at once, and pictures lead.
            return None, 0
        tokens = inputs["input_ids"][0, :-1].tolist()
        if self._start is None:
            self._start = tokens
            return None, 0
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(tokens, self._start, strict=False))
        start = [token for token, _ in pairs]
        if start != self._start or self._start_cache is None:
            first = inputs["input_ids"][:, : len(start)]
            self._start = start
            self._start_cache = self._after(first).get("cache") if start else None
        return copy.deepcopy(self._start_cache), len(start) if self._start_cache else 0

    def _after(self, input_ids: Any, **others: Any) -> Any:
        return self._network(input_ids=input_ids, use_cache=True, logits_to_keep=1, **others)

    def _read(self, inputs: Any) -> Any:
        """The network's output at the start of the reply."""
        if self._is_seq2seq:
            first = self._network.generation_config.decoder_start_token_id
            return self._network(**inputs, decoder_input_ids=self._row([first]), use_cache=True)
        cache, known = self._cache_for(inputs)
        if cache:
            return self._after(inputs["input_ids"][:, known:], cache=cache)
        return self._after(**inputs)

    def _likelihood(self, state: Any, tokens: tuple[int, ...]) -> Any:
        """Its logarithm, summed over the tokens."""
        logits = state.logits[0, -1:]
        if len(tokens) > 1:
            row, cache = self._row(tokens[:-1]), copy.deepcopy(state.cache)
            given = (
                {"decoder_input_ids": row, "encoder_outputs": (state.encoder_last_hidden_state,)}
                if self._is_seq2seq
                else {"input_ids": row}
            )
            logits = torch.cat([logits, self._network(**given, cache=cache).logits[0]])
        return logits.float().log_softmax(1)[range(len(tokens)), list(tokens)].sum()

    def _row(self, tokens: Sequence[int]) -> Any:
        return torch.tensor([tokens], device=self.device)


def _network(place: str, config: Any, sees: bool, device: Any, source: dict[str, Any]) -> Any:
    if sees:
        kind = transformers.AutoModelForImageTextToText
    elif config.is_encoder_decoder:
        kind = transformers.AutoModelForSeq2SeqLM
    else:
        kind = transformers.AutoModelForCausalLM
    # Most CPUs are far slower at the half precision that checkpoints come in.
    dtype = torch.float32 if device == "cpu" else "auto"
    network, report = kind.from_pretrained(place, dtype=dtype, output_loading_info=True, **source)
    made_for = " ".join(config.architectures or [])
    if report["missing_keys"] or "ForMaskedLM" in made_for:  # It would guess with random weights.
        raise ValueError(f"it is {made_for or 'a model'} with no whole set of weights for writing")
    return network.to(device).eval()


def _in_parts(message: Message) -> Message:
    picture, text = picture_and_text(message)
    parts: list[dict[str, Any]] = [{"type": "text", "text": text}]
    if picture:
        image = Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB")
        parts.insert(0, {"type": "image", "image": image})
    return {"role": message["role"], "content": parts}
