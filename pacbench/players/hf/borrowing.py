"""Uses a model for a moment, and leaves it as it was, since its owner may be training it."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

Change = tuple[Any, str, Any]  # An object, the name of one of its attributes, and a value for that.

_ABSENT = object()
_one_at_a_time = threading.RLock()  # Two jobs may share a model, and all share the random state.


@contextmanager
def changed(changes: Iterable[Change]) -> Iterator[None]:
    """Sets attributes for now. They go in each object's own dict, where they also hide methods."""
    with _one_at_a_time, ExitStack() as undoing:
        for owner, name, value in changes:
            own: dict[str, Any] = owner.__dict__
            if (before := own.get(name, _ABSENT)) is _ABSENT:
                undoing.callback(own.pop, name, None)
            else:
                undoing.callback(own.__setitem__, name, before)
            own[name] = value
        yield


@contextmanager
def kept_random_state(devices: Iterable[Any]) -> Iterator[None]:
    """Restores PyTorch's random state afterwards, on the CPU and on these devices."""
    others = [each for each in devices if each.type not in ("cpu", "meta")]
    kind = others[0].type if others else "cpu"
    with _one_at_a_time, torch.random.fork_rng(others, device_type=kind):
        yield
