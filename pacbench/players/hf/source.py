"""Where a model's files are, and exactly which files they are."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple, Self

from pacbench._util.text import path_text
from pacbench.errors import UsageError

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


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


class Source(NamedTuple):
    name: str  # For the header, so it is never a path.
    folder: Path | None = None
    revision: str | None = None  # A commit on the Hub, or a digest of the folder's files.

    @classmethod
    def named(cls, text: str) -> Self:
        """From `NAME`, `NAME@REVISION` or `FOLDER`, with or without the prefix."""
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
        """From a header, which may be a stranger's, and so never leads to a folder here."""
        return cls(name, None, revision) if name and is_commit(revision) else None

    @property
    def place(self) -> str:
        return str(self.folder or self.name)

    @property
    def commit(self) -> str | None:
        return None if self.folder else self.revision

    def pinned(self, earlier: "Source | None", files: tuple[str, ...] = _MODEL_FILES) -> Self:
        """With its exact revision: the user's choice, or else the one that was used before."""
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
