"""A model's layers, with the shortcuts that it is run with, and the tensors that it is given.

The prefix that all the prompts share may be read only once, and kept in a cache.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import DynamicLayer

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.players.hf.borrowing import Change, changed
from pacbench.players.hf.fast_layers import MOST_WEIGHTS_TO_COPY, fast_layers, is_adapted
from pacbench.players.hf.prompting import Prompt, Tokens


class Shortcuts(NamedTuple):
    batches: bool = False
    cache: bool = False
    merged: bool = False  # An adapter, into the weights of its base.
    onednn: bool = False


PLAIN = Shortcuts()


class Network:
    """A model of transformers or of PEFT. Call it only while it is `running`."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.core = module.get_base_model() if hasattr(module, "get_base_model") else module
        self.is_seq2seq: bool = module.config.is_encoder_decoder
        self.is_exact: bool = module.dtype == torch.float32
        self.size: int = self.core.num_parameters()
        self.devices = {weight.device for weight in module.parameters()}
        self.shortcuts = PLAIN  # Those in use at the moment.
        self.is_trial = False
        self._layers = list(module.modules())
        self.known_tokens = max(
            module.config.get_text_config().vocab_size,
            getattr(self.core.get_input_embeddings(), "num_embeddings", 0),
        )
        self._fast_layers: dict[tuple[bool, bool], list[Change]] = {}
        self._prefix: Tokens | None = None  # The tokens that every prompt so far began with,
        self._prefix_cache: Any = None  # and the key-value cache for them.

    @property
    def possible_shortcuts(self) -> Shortcuts:
        """Those that could help. Only float32 on a CPU gains enough from quicker layers."""
        may_replace = self.is_exact and {each.type for each in self.devices} == {"cpu"}
        may_merge = self.size <= MOST_WEIGHTS_TO_COPY and any(map(is_adapted, self._layers))
        has_onednn = torch.backends.mkldnn.is_available()
        return Shortcuts(True, True, may_replace and may_merge, may_replace and has_onednn)

    @contextmanager
    def running(self, shortcuts: Shortcuts, *, is_trial: bool = False) -> Iterator[None]:
        """Readies the model for inference with these shortcuts, and afterwards undoes that."""
        self.shortcuts, self.is_trial = shortcuts, is_trial
        # With `inference_mode`, what a layer keeps for later could not be trained with.
        with torch.no_grad(), changed(self._changes()):
            try:
                yield
            finally:
                if is_trial:  # The next trial may have other layers.
                    self._prefix = self._prefix_cache = None

    def _changes(self) -> Iterator[Change]:
        yield from ((layer, "training", False) for layer in self._layers if layer.training)
        if self.is_exact and (own := vars(self.module).get("_original_forward")):
            yield self.module, "forward", own  # Without the mixed precision that a trainer adds.
        if hasattr(self.core.base_model, "rope_deltas"):
            yield self.core.base_model, "rope_deltas", None
        merged, onednn = kind = self.shortcuts.merged, self.shortcuts.onednn
        if any(kind) and kind not in self._fast_layers:
            self._fast_layers.clear()
            may_copy = self.size <= MOST_WEIGHTS_TO_COPY
            found = fast_layers(self.module, merged=merged, onednn=onednn, may_copy=may_copy)
            self._fast_layers[kind] = found
        yield from self._fast_layers.get(kind, ())

    def inputs(self, prompts: Sequence[Prompt], pad_at: int | None = None) -> dict[str, Any]:
        """Returns the batch's tensors. Each prompt is padded at `pad_at`, or else at its end."""
        self._forget_positions()
        longest = max(len(prompt.tokens) for prompt in prompts)
        self.require_known(prompts)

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

    def require_known(self, prompts: Sequence[Prompt]) -> None:
        if (highest := max(max(prompt.tokens) for prompt in prompts)) >= self.known_tokens:
            raise EndpointError(
                f"the tokenizer gives token {highest:,}, and the model knows only "
                f"{self.known_tokens:,}: name its own tokenizer with {option('tokenizer')}"
            )

    def _forget_positions(self) -> None:
        """Clears the offset that Qwen's vision models keep from one prompt to the next."""
        if hasattr(self.core.base_model, "rope_deltas"):
            self.core.base_model.rope_deltas = None

    def tensor(self, rows: Sequence[Any]) -> Any:
        return torch.tensor(rows, device=self.module.device)

    def cached_prefix(self, prompts: Sequence[Prompt]) -> tuple[Any, int]:
        """Returns a copy of the cache for the prompts' shared prefix, and that prefix's length."""
        if not self.shortcuts.cache or self.is_seq2seq or prompts[0].pixels:
            return None, 0  # An encoder reads it all at once, and a picture comes first.
        rows = [prompt.tokens[:-1] for prompt in prompts]
        columns = zip(*rows, rows[0] if self._prefix is None else self._prefix, strict=False)
        start = tuple(each[0] for each in takewhile(lambda each: len(set(each)) == 1, columns))
        if start and start != self._prefix:
            self._forget_positions()
            read = self.module(input_ids=self.tensor([start]), use_cache=True, logits_to_keep=1)
            self._prefix_cache = read.cache
        self._prefix = start
        if not start:
            return None, 0
        cache = copy.deepcopy(self._prefix_cache)
        if len(prompts) > 1:
            cache.reorder_cache(self.tensor([0] * len(prompts)))
        return cache, len(start)


def can_mask_gaps(cache: Any) -> bool:
    """Returns whether padding can be masked. Sliding windows and recurrent layers see it."""
    return cache is not None and all(type(layer) is DynamicLayer for layer in cache.layers)
