"""The parts of a checkpoint, each pinned: its weights, an adapter's base, and its tokenizer."""

import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from pacbench._util.options import option
from pacbench._util.text import shorten
from pacbench.errors import ChangedModelError, UsageError
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.player_settings import DTYPES
from pacbench.players.calling import header_name
from pacbench.players.hf.source import TOKENIZER_FILES, Source

FLOAT32 = "float32"  # What a header with no dtype means.


class Checkpoint(NamedTuple):
    """As the user chose it, or once it is pinned, as it is loaded."""

    model: Source
    base: Source | None = None  # Only an adapter has one.
    tokenizer: Source | None = None  # Only if it is from elsewhere.
    dtype: str | None = None

    def pinned(self, earlier: PlayerInfo | None) -> Self:
        """What the user left open is as it was for the `earlier` answers."""
        then = earlier or PlayerInfo("")
        model = self.model.pinned(Source.on_the_hub(then.model, then.revision))
        old_base = Source.on_the_hub(then.base, then.base_revision)
        old_tokenizer = Source.on_the_hub(then.tokenizer, then.tokenizer_revision)
        tokenizer = self.tokenizer or old_tokenizer
        if then.tokenizer and not tokenizer:
            raise UsageError(
                f"the recorded answers took their tokenizer from a folder called "
                f"{shorten(then.tokenizer, 80)}: give that folder with {option('tokenizer')}"
            )
        base = None
        if settings := _adapter_settings(model):
            base = (self.base or old_base or _named_base(model, settings)).pinned(old_base)
            if _adapter_settings(base):
                raise ValueError(f"its base, {base.place}, is an adapter too: merge that one first")
        elif self.base:
            raise UsageError(f"{option('base')} is for an adapter, and {model.place} is not one")
        dtype = self.dtype or (earlier and (earlier.dtype or FLOAT32))
        if dtype not in (None, *DTYPES):
            raise ValueError(f"the recorded dtype is {shorten(str(dtype), 80)}, which is unknown")
        tokenizer = tokenizer and tokenizer.pinned(old_tokenizer, TOKENIZER_FILES)
        return type(self)(model, base, tokenizer, dtype)

    @property
    def is_on_the_hub(self) -> bool:
        return not any(part and part.folder for part in (self.model, self.base, self.tokenizer))

    def described(self, info: PlayerInfo) -> PlayerInfo:
        base, tokenizer = self.base, self.tokenizer
        return replace(
            info,
            revision=self.model.revision,
            base=base and header_name(base.name),
            base_revision=base and base.revision,
            tokenizer=tokenizer and header_name(tokenizer.name),
            tokenizer_revision=tokenizer and tokenizer.revision,
            dtype=None if self.dtype == FLOAT32 else self.dtype,
        )

    def require_as(self, earlier: PlayerInfo, info: PlayerInfo) -> None:
        """Raises ChangedModelError. What `auto` means is known only once it is loaded."""
        now = self.described(info)
        parts = {
            "revision": ("revision", None),
            "base_revision": ("a base at revision", None),
            "tokenizer_revision": ("the tokenizer", "that comes with the model"),
            "dtype": ("the dtype", FLOAT32),
        }
        for key, (label, usual) in parts.items():
            old, new = (getattr(each, key) or usual for each in (earlier, now))
            if new not in (old, "auto"):
                raise ChangedModelError(
                    f"the earlier answers are from {label} {shorten(str(old), 80)}, and "
                    f"{now.model} now has {label} {new}: choose another output"
                )


def _adapter_settings(model: Source) -> dict[str, object] | None:
    from transformers.utils import find_adapter_config_file

    path = find_adapter_config_file(model.place, revision=model.commit)
    return dict(json.loads(Path(path).read_bytes())) if path else None


def _named_base(adapter: Source, settings: dict[str, object]) -> Source:
    """Trainers often store a path, which means something only on their own machine."""
    name, revision = settings.get("base_model_name_or_path"), settings.get("revision")
    if isinstance(name, str) and name:
        for folder in [Path(name), adapter.folder / name] if adapter.folder else []:
            if folder.is_dir():
                return Source.named(str(folder.resolve()))
        if name[0].isalnum() and name.count("/") <= 1 and not Path(name).exists():
            return Source(name, None, revision if isinstance(revision, str) else None)
    raise ValueError(
        f"it is an adapter, and its base model ({name or 'not named'}) is not here. Name the base "
        f"with {option('base')}"
    )
