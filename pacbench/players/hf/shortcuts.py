"""Chooses the shortcuts for a network: each is used only once it has matched the plain model."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from typing import Any

import torch
from torch.utils._pytree import tree_map

from pacbench.players.hf.network import PLAIN, Network, Shortcuts

# The most that two ways to compute one log-likelihood may differ by.
_ROUNDING, _ROUNDING_AT_HALF_PRECISION = 0.002, 0.25
_HALVES = (torch.float16, torch.bfloat16)


def is_alike(found: Any, plain: Any, rounding: float = _ROUNDING) -> bool:
    return bool(torch.allclose(found, plain, atol=rounding, rtol=0, equal_nan=True))


def proven_shortcuts(network: Network, trial: Callable[[], Any]) -> Shortcuts:
    """Returns the most shortcuts under which the trial's log-likelihoods stay as they are."""

    def run(shortcuts: Shortcuts, *, is_widened: bool = False) -> Any:
        with (
            network.running(shortcuts, is_trial=True),
            _InFloat32() if is_widened else nullcontext(),
        ):
            return trial()

    plain, widened_plain = run(PLAIN), cache(lambda: run(PLAIN, is_widened=True))

    def matches(shortcuts: Shortcuts) -> bool:
        with suppress(Exception):  # Each kind of model fails in its own way.
            if is_alike(found := run(shortcuts), plain):
                return True
            # Half precision's rounding could hide a fault, so the proof is made in float32.
            if not network.is_exact and is_alike(found, plain, _ROUNDING_AT_HALF_PRECISION):
                return is_alike(run(shortcuts, is_widened=True), widened_plain())
        return False

    if matches(wanted := network.possible_shortcuts):
        return wanted
    proven = PLAIN
    for name in (name for name in Shortcuts._fields if getattr(wanted, name)):
        more = proven._replace(**{name: True})
        if more != wanted and matches(more):  # All of them together have failed already.
            proven = more
    return proven


class _InFloat32(torch.overrides.TorchFunctionMode):
    """Widens each operation's arguments, which needs no room for a second copy of the model."""

    def __torch_function__(
        self, function: Any, _types: object, arguments: Any = (), keywords: Any = None
    ) -> Any:
        arguments, keywords = tree_map(_widened, (arguments, keywords or {}))
        with torch._C._DisableAutocast():
            return function(*arguments, **keywords)


def _widened(value: Any) -> Any:
    if isinstance(value, torch.Tensor) and value.dtype in _HALVES:
        return value.float()
    return torch.float32 if isinstance(value, torch.dtype) and value in _HALVES else value
