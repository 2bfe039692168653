"""Runs a network on a batch of prompts, and computes the likelihood of each possible reply.

The prefix that all the prompts share is read only once, and kept in a cache.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import DynamicLayer

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.players.hf.prompting import Prompt, Tokens

# The most that two ways to compute one log-likelihood may differ by.
_ROUNDING, _ROUNDING_AT_HALF_PRECISION = 0.002, 0.25
_MOST_PADDING_ON_A_CPU = 0.05  # There, a token of padding costs as much as a real one.

# Takes the tokens of a reply so far, and returns the logits before each and after the last.
Continuation = Callable[[Tokens], Any]


class Shortcuts(NamedTuple):
    cache: bool = False
    batches: bool = False


class Network:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.is_seq2seq: bool = module.config.is_encoder_decoder
        self.is_exact: bool = module.dtype == torch.float32
        self.shortcuts = Shortcuts()
        self._prefix: Tokens | None = None  # The tokens that every prompt so far began with,
        self._prefix_cache: Any = None  # and the key-value cache for them.

    def choose_shortcuts(self, log_likelihoods: Callable[[], Any]) -> None:
        """Turns on the most shortcuts that leave the result as it is, which may be none."""
        self.shortcuts = Shortcuts()
        plain = log_likelihoods()
        rounding = _ROUNDING if self.is_exact else _ROUNDING_AT_HALF_PRECISION
        for self.shortcuts in (Shortcuts(True, True), Shortcuts(batches=True), Shortcuts(True)):
            with suppress(Exception):  # Each kind fails in its own way.
                if torch.allclose(log_likelihoods(), plain, atol=rounding, rtol=0):
                    return
        self.shortcuts = Shortcuts()

    def inputs(self, prompts: Sequence[Prompt], pad_at: int | None = None) -> dict[str, Any]:
        """Returns the batch's tensors. Each prompt is padded at `pad_at`, or else at its end."""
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
        """Clears the offset that Qwen's vision models keep from one prompt to the next."""
        if hasattr(self.module.base_model, "rope_deltas"):
            self.module.base_model.rope_deltas = None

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


def log_likelihoods(
    network: Network, prompts: Sequence[Prompt], replies: Sequence[Tokens], is_trial: bool = False
) -> Any:
    """Returns a row for each prompt and a column for each reply. A trial pads all that it can."""
    starts = sorted({reply[:-1] for reply in replies}, key=len, reverse=True)
    found = torch.zeros(len(prompts), len(replies))
    for rows in _groups(network, prompts, any(starts), is_trial):
        after = _read(network, [prompts[row] for row in rows])
        waiting = dict(enumerate(replies))
        for start in starts:  # The longest come first, and often settle the shorter ones too.
            settled = [n for n, reply in waiting.items() if start[: len(reply) - 1] == reply[:-1]]
            if not settled:
                continue
            logs = after(start).float().log_softmax(-1)
            for column in settled:
                reply = waiting.pop(column)
                found[rows, column] = logs[:, range(len(reply)), list(reply)].sum(1).cpu()
    return found


def _groups(
    network: Network, prompts: Sequence[Prompt], has_long_replies: bool, is_trial: bool
) -> Iterator[list[int]]:
    """Yields the prompts that go through the network together, which are of about one length."""
    is_cpu = network.module.device.type == "cpu"
    most_padding = _MOST_PADDING_ON_A_CPU if is_cpu and not is_trial else float("inf")
    goes_on_after_padding = has_long_replies and network.shortcuts.cache and not network.is_seq2seq
    if goes_on_after_padding and not can_mask_gaps(network.cached_prefix(prompts[:1])[0]):
        most_padding = 0
    group: list[int] = []
    for row in sorted(range(len(prompts)), key=lambda row: len(prompts[row].tokens)):
        padding = len(prompts[row].tokens) / len(prompts[(group or [row])[0]].tokens) - 1
        if group and (padding > most_padding or not network.shortcuts.batches):
            yield group
            group = []
        group.append(row)
    yield group


def _read(network: Network, prompts: Sequence[Prompt]) -> Continuation:
    if network.is_seq2seq:
        return _read_with_encoder(network, prompts)
    if network.shortcuts.cache:
        return _read_with_cache(network, prompts)

    def read_again(start: Tokens) -> Any:
        inputs = network.inputs([prompt.followed_by(start) for prompt in prompts])
        places = [range(len(each.tokens) - 1, len(each.tokens) + len(start)) for each in prompts]
        return _output_at(network, inputs, places, use_cache=False).logits

    return read_again


def _read_with_encoder(network: Network, prompts: Sequence[Prompt]) -> Continuation:
    inputs, first = network.inputs(prompts), network.module.generation_config.decoder_start_token_id

    def decode(start: Tokens) -> Any:
        rows = network.tensor([(first, *start)] * len(prompts))
        output = network.module(**inputs, decoder_input_ids=rows, use_cache=False)
        inputs["encoder_outputs"] = (output.encoder_last_hidden_state,)
        return output.logits

    return decode


def _read_with_cache(network: Network, prompts: Sequence[Prompt]) -> Continuation:
    cache, known = network.cached_prefix(prompts)
    inputs, lengths = network.inputs(prompts), [len(prompt.tokens) for prompt in prompts]
    inputs["input_ids"] = inputs["input_ids"][:, known:]
    places = [[length - known - 1] for length in lengths]
    read = _output_at(network, inputs, places, cache=cache, use_cache=True)

    def go_on(start: Tokens) -> Any:
        if not start:
            return read.logits
        more = {"input_ids": network.tensor([start] * len(prompts))}
        if min(lengths) < max(lengths):
            mask = torch.nn.functional.pad(inputs["attention_mask"], (0, len(start)), value=1)
            more |= {"attention_mask": mask, "position_ids": mask.cumsum(1)[:, -len(start) :] - 1}
        after = network.module(**more, cache=copy.deepcopy(read.cache), use_cache=True)
        return torch.cat([read.logits, after.logits], 1)

    return go_on


def _output_at(
    network: Network, inputs: dict[str, Any], places: Sequence[Sequence[int]], **options: Any
) -> Any:
    """Computes logits at those places alone. Nothing looks ahead, so padding needs no mask."""

    def pick(_layer: object, arguments: tuple[Any, ...]) -> Any:
        rows = [[row] for row in range(len(places))]
        return arguments[0][torch.tensor(rows), torch.tensor(list(map(list, places)))]

    unmasked = {key: value for key, value in inputs.items() if key != "attention_mask"}
    with network.module.get_output_embeddings().register_forward_pre_hook(pick):
        output = network.module(**unmasked, **options)
    if output.logits.shape[1] != len(places[0]):  # It uses that layer's weights, and not the layer.
        output.logits = pick(None, (output.logits,))
    return output
