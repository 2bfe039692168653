"""Computes the likelihood of each possible reply to a batch of prompts."""

import copy
from collections.abc import Callable, Iterator, Sequence
from inspect import signature
from typing import Any

import torch

from pacbench.players.hf.network import Network, can_mask_gaps
from pacbench.players.hf.prompting import Prompt, Tokens

_MOST_PADDING_ON_A_CPU = 0.05  # There, a token of padding costs as much as a real one.

# Takes the tokens of a reply so far, and returns the logits before each and after the last.
Continuation = Callable[[Tokens], Any]


def log_likelihoods(network: Network, prompts: Sequence[Prompt], replies: Sequence[Tokens]) -> Any:
    """Returns a row for each prompt and a column for each reply. A trial pads all that it can."""
    starts = sorted({reply[:-1] for reply in replies}, key=len, reverse=True)
    found = torch.zeros(len(prompts), len(replies))
    for rows in _groups(network, prompts, any(starts)):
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
    network: Network, prompts: Sequence[Prompt], has_long_replies: bool
) -> Iterator[list[int]]:
    """Yields the prompts that go through the network together, which are of about one length."""
    is_cpu = network.module.device.type == "cpu"
    most_padding = _MOST_PADDING_ON_A_CPU if is_cpu and not network.is_trial else float("inf")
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
    if not (network.shortcuts.batches or network.shortcuts.cache):
        return _read_plainly(network, prompts[0])
    if network.is_seq2seq:
        return _read_with_encoder(network, prompts)
    if network.shortcuts.cache:
        return _read_with_cache(network, prompts)

    def read_again(start: Tokens) -> Any:
        inputs = network.inputs([prompt.followed_by(start) for prompt in prompts])
        places = [range(len(each.tokens) - 1, len(each.tokens) + len(start)) for each in prompts]
        return _output_at(network, inputs, places, use_cache=False).logits

    return read_again


def _read_plainly(network: Network, prompt: Prompt) -> Continuation:
    """Calls the model as its library's manual does. Every shortcut must match this."""
    module = network.module
    may_trim = "logits_to_keep" in signature(type(network.core).forward).parameters

    def read_whole(start: Tokens) -> Any:
        if network.is_seq2seq:
            rows = network.tensor([(module.generation_config.decoder_start_token_id, *start)])
            inputs = network.inputs([prompt]) | {"decoder_input_ids": rows}
        else:
            inputs = network.inputs([prompt.followed_by(start)])
        inputs |= {"logits_to_keep": len(start) + 1} if may_trim else {}
        return module(**inputs, use_cache=False).logits[:, -len(start) - 1 :]

    return read_whole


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
    with network.core.get_output_embeddings().register_forward_pre_hook(pick):
        output = network.module(**unmasked, **options)
    if output.logits.shape[1] != len(places[0]):  # It uses that layer's weights, and not the layer.
        output.logits = pick(None, (output.logits,))
    return output
