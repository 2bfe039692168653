"""Says where the files of a checkpoint are, and pins each part to exact files."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from pacbench._util.options import option
from pacbench._util.text import path_text, shorten
from pacbench.errors import ChangedModelError, UsageError
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.player_settings import DTYPES
from pacbench.players.calling import header_name

PREFIX = "hf/"

_MODEL_FILES = (
    "*.safetensors",
    "pytorch_model*.bin",
    "*config.json",
    "tokenizer.*",
    "*.jinja",
    "adapter_model.bin",
)
TOKENIZER_FILES = ("token*", "*.jinja", "*tokens*.json", "vocab*", "merges.txt", "*.model")
FLOAT32 = "float32"  # What a header with no dtype means.


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


class Source(NamedTuple):
    """A model on the Hub, or in a folder."""

    name: str  # For the header, so it is never a path.
    folder: Path | None = None
    revision: str | None = None  # A commit on the Hub, or a digest of the folder's files.

    @classmethod
    def named(cls, text: str) -> Self:
        """Parses `NAME`, `NAME@REVISION` or `FOLDER`, with or without the prefix."""
        text = text.removeprefix(PREFIX)
        if not text:
            raise UsageError(f"name the model too, as in {PREFIX}NAME or {PREFIX}FOLDER")
        folder = Path(os.path.expanduser(text))
        if folder.is_dir():
            return cls(path_text(folder.resolve().name), folder)
        if text.startswith((".", "/", "~")) or text.count("/") > 1 + 2 * ("@" in text):
            raise UsageError(f"{text} is neither a folder here nor a model's name on the Hub")
        name, _, revision = text.partition("@")
        return cls(name, None, revision or None)

    @classmethod
    def on_the_hub(cls, name: str | None, revision: str | None) -> Self | None:
        """Returns a header's source. A stranger may have written that, so it is never a folder."""
        return cls(name, None, revision) if name and is_commit(revision) else None

    @property
    def place(self) -> str:
        return str(self.folder or self.name)

    @property
    def commit(self) -> str | None:
        return None if self.folder else self.revision

    def pinned(self, earlier: "Source | None", files: tuple[str, ...] = _MODEL_FILES) -> Self:
        """Returns a copy with an exact revision: the user's choice, or else the earlier one."""
        if self.folder is None:
            from huggingface_hub import resolve_revision

            before = earlier.revision if earlier and earlier.name == self.name else None
            found = resolve_revision(self.name, revision=self.revision or before)
            return self._replace(revision=str(found.resolved))
        whole = hashlib.sha256()
        paths = (path for pattern in files for path in self.folder.glob(pattern))
        for path in sorted(filter(Path.is_file, paths)):
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return self._replace(revision=f"sha256:{whole.hexdigest()}")


class Checkpoint(NamedTuple):
    """All the parts that are loaded for one model."""

    model: Source
    base: Source | None = None  # Only an adapter has one.
    tokenizer: Source | None = None  # Only if it is from elsewhere.
    dtype: str | None = None

    def pinned(self, earlier: PlayerInfo | None) -> Self:
        """Pins every part. What the user left open is taken from the `earlier` answers."""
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
    def folders(self) -> list[Path]:
        """The folders of the parts that are not on the Hub."""
        return [part.folder for part in self if isinstance(part, Source) and part.folder]

    def moved(self, place_of: Callable[[Path], Path]) -> Self:
        """Returns a copy in which each folder is replaced by `place_of` it."""
        parts: list[Any] = [
            p._replace(folder=place_of(p.folder)) if isinstance(p, Source) and p.folder else p
            for p in self
        ]
        return type(self)(*parts)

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
        """Raises ChangedModelError if a part has changed. The dtype `auto` passes until loaded."""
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
    """Finds the base that an adapter names, which is often a path on the trainer's machine."""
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
