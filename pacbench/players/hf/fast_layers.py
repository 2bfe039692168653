"""Quicker stand-ins for a model's layers. They work on copies, so the model stays as it is."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from pacbench.players.hf.borrowing import Change

MOST_WEIGHTS_TO_COPY = 1_000_000_000  # In a model.

_LEAST_WEIGHTS_FOR_ONEDNN = 100_000  # In a layer. Smaller ones gain less than a call costs.


def is_adapted(layer: Any) -> bool:
    return hasattr(type(layer), "merge") and hasattr(type(layer), "get_base_layer")


def fast_layers(module: Any, *, merged: bool, onednn: bool, may_copy: bool) -> list[Change]:
    """Returns a new `forward` for each layer that an adapter can be merged into or oneDNN run."""
    found: list[Change] = []
    waiting = [module]
    while waiting:
        layer = stand_in = waiting.pop()
        if merged and is_adapted(layer):
            (twin := copy.deepcopy(layer)).merge()
            stand_in = twin.get_base_layer()
        else:
            waiting += layer.children()
        if onednn and (forward := _with_onednn(stand_in, may_copy)):
            found.append((layer, "forward", forward))
        elif stand_in is not layer:
            found.append((layer, "forward", stand_in.forward))
    return found


def _with_onednn(layer: Any, may_copy: bool) -> Callable[[Any], Any] | None:
    """Replaces PyTorch's MKL with oneDNN, which is twice as fast on AMD processors."""
    if type(layer) is not torch.nn.Linear or layer.weight.numel() < _LEAST_WEIGHTS_FOR_ONEDNN:
        return None
    weight = layer.weight.detach()
    if may_copy:
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, None)
    return partial(_linear, weight, layer.bias)


def _linear(weight: Any, bias: Any, states: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
