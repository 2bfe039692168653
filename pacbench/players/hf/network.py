"""A network that takes several prompts at once, and remembers the start that they all share."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import DynamicLayer

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.players.hf.prompting import Prompt, Tokens

# Between two ways to work out one log-likelihood.
_ROUNDING, _ROUNDING_AT_HALF_PRECISION = 0.002, 0.25


class Shortcuts(NamedTuple):
    cache: bool = False
    batches: bool = False


class Network:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.is_seq2seq: bool = module.config.is_encoder_decoder
        self.is_exact: bool = module.dtype == torch.float32
        self.shortcuts = Shortcuts()
        self._start: Tokens | None = None  # The tokens that every prompt so far began with,
        self._start_cache: Any = None  # and the network's memory of them.

    def choose_shortcuts(self, log_likelihoods: Callable[[], Any]) -> None:
        """Takes the most that leave the result as it is. Some kinds of network allow none."""
        self.shortcuts = Shortcuts()
        plain = log_likelihoods()
        rounding = _ROUNDING if self.is_exact else _ROUNDING_AT_HALF_PRECISION
        for self.shortcuts in (Shortcuts(True, True), Shortcuts(batches=True), Shortcuts(True)):
            with suppress(Exception):  # Each kind fails in its own way.
                if torch.allclose(log_likelihoods(), plain, atol=rounding, rtol=0):
                    return
        self.shortcuts = Shortcuts()

    def inputs(self, prompts: Sequence[Prompt], pad_at: int | None = None) -> dict[str, Any]:
        """The padding goes at the end of each, unless it has a place."""
        self._forget_positions()
        longest = max(len(prompt.tokens) for prompt in prompts)
        known = len(self.module.get_input_embeddings().weight)
        if (highest := max(max(prompt.tokens) for prompt in prompts)) >= known:
            raise EndpointError(
                f"the tokenizer gives token {highest:,}, and the model knows only {known:,}: "
                f"name its own tokenizer with {option('tokenizer')}"
            )

        def padded(prompt: Prompt, values: Sequence[int], filler: int = 0) -> list[int]:
            row = [*values, *[0] * (len(prompt.tokens) - len(values))]
            at = len(row) if pad_at is None else pad_at
            return row[:at] + [filler] * (longest - len(row)) + row[at:]

        # Any token of text will do for padding, as long as it does not stand for a picture.
        rows = {
            "input_ids": [padded(each, each.tokens, each.tokens[-1]) for each in prompts],
            "attention_mask": [padded(each, [1] * len(each.tokens)) for each in prompts],
        }
        for key in prompts[0].token_kinds or ():
            rows[key] = [padded(each, (each.token_kinds or {})[key]) for each in prompts]
        inputs = {key: self.tensor(value) for key, value in rows.items()}
        for key in prompts[0].pixels or ():
            joined = torch.cat([torch.as_tensor((each.pixels or {})[key]) for each in prompts])
            dtype = self.module.dtype if joined.is_floating_point() else None
            inputs[key] = joined.to(self.module.device, dtype)
        return inputs

    def _forget_positions(self) -> None:
        """Qwen's vision models keep an offset from the last prompt, and apply it to any cache."""
        if hasattr(self.module.base_model, "rope_deltas"):
            self.module.base_model.rope_deltas = None

    def tensor(self, rows: Sequence[Any]) -> Any:
        return torch.tensor(rows, device=self.module.device)

    def known_start(self, prompts: Sequence[Prompt]) -> tuple[Any, int]:
        """A copy of the memory of the prompts' fixed start, and the tokens in that."""
        if not self.shortcuts.cache or self.is_seq2seq or prompts[0].pixels:
            return None, 0  # An encoder reads it all at once, and a picture comes first.
        rows = [prompt.tokens[:-1] for prompt in prompts]
        columns = zip(*rows, rows[0] if self._start is None else self._start, strict=False)
        start = tuple(each[0] for each in takewhile(lambda each: len(set(each)) == 1, columns))
        if start and start != self._start:
            self._forget_positions()
            read = self.module(input_ids=self.tensor([start]), use_cache=True, logits_to_keep=1)
            self._start_cache = read.cache
        self._start = start
        if not start:
            return None, 0
        cache = copy.deepcopy(self._start_cache)
        if len(prompts) > 1:
            cache.reorder_cache(self.tensor([0] * len(prompts)))
        return cache, len(start)


def can_mask_gaps(cache: Any) -> bool:
    """A sliding window would count the padding, and a recurrent layer would take it in."""
    return cache is not None and all(type(layer) is DynamicLayer for layer in cache.layers)
