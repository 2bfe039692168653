"""Where a model's files are, and exactly which files they are."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple, Self

from pacbench._util.text import path_text
from pacbench.errors import UsageError

PREFIX = "hf/"

_MODEL_FILES = ("*.safetensors", "pytorch_model*.bin", "*config.json", "tokenizer.*", "*.jinja")


class Source(NamedTuple):
    name: str  # For the header, so it is never a path.
    folder: Path | None = None
    chosen_revision: str | None = None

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

    def revision(self, settled: str | None) -> str:
        """A commit on the Hub, or a digest of a folder's files."""
        if self.folder is None:
            from huggingface_hub import resolve_revision

            found = resolve_revision(self.name, revision=self.chosen_revision or settled)
            return str(found.resolved)
        whole = hashlib.sha256()
        for path in sorted(path for pattern in _MODEL_FILES for path in self.folder.glob(pattern)):
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return f"sha256:{whole.hexdigest()}"
