"""Checks that a checkpoint holds one set of weights, as the libraries would load just one."""

import json
from pathlib import Path

import torch
from transformers.modeling_utils import load_state_dict
from transformers.utils import has_file

from pacbench.players.hf.source import Source

# Each in the order in which the libraries prefer them.
_OF_A_MODEL = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_OF_AN_ADAPTER = ("adapter_model.safetensors", "adapter_model.bin")
_ANY_WEIGHTS = ("*.safetensors", "pytorch_model*.bin", "adapter_model.bin", "*trainables.bin")
# A trainer's state for resuming, and Mistral's copy for its own library.
_FOR_OTHER_PROGRAMS = ("optimizer*", "*_fsdp*", "consolidated*")


def require_one_set_of_weights(source: Source, *, is_adapter: bool) -> None:
    """Raises ValueError if a file of weights would be left out, unless it is a mere copy."""
    if source.folder:
        _check_folder(source.folder, _OF_AN_ADAPTER if is_adapter else _OF_A_MODEL)
    elif is_adapter and any(has_file(source.name, n, revision=source.commit) for n in _OF_A_MODEL):
        raise ValueError(
            "it holds both an adapter and a whole model, so it is unclear which is meant. "
            "Download one of them to a folder"
        )


def _check_folder(folder: Path, names: tuple[str, ...]) -> None:
    chosen = next((folder / name for name in names if (folder / name).is_file()), None)
    if chosen is None:  # The loader will say so.
        return
    loaded = {chosen}
    if chosen.suffix == ".json":
        loaded = {folder / name for name in json.loads(chosen.read_bytes())["weight_map"].values()}
    stored = {path for pattern in _ANY_WEIGHTS for path in folder.glob(pattern)}
    for other in sorted(stored - loaded):
        is_for_us = not other.name.startswith(".") and not any(
            map(other.match, _FOR_OTHER_PROGRAMS)
        )
        if is_for_us and not _is_a_copy(other, loaded):
            raise ValueError(
                f"{other.name} holds other weights than {chosen.name}, so it is unclear which are "
                f"meant. Move the files that you do not mean out of {folder}"
            )


def _is_a_copy(file: Path, originals: set[Path]) -> bool:
    """Tells by the weights that both have, as only some formats store a tied weight twice."""
    copied = load_state_dict(str(file))
    matches = [
        torch.equal(weight.to(copied[key].dtype), copied[key])
        for original in originals
        for key, weight in load_state_dict(str(original)).items()
        if key in copied
    ]
    return bool(matches) and all(matches)
