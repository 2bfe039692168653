"""An entry's `fresh/` folder: games that a maintainer played later, on seeds drawn at random."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from pacbench.errors import ManifestError
from pacbench.game.referee import MAX_SEED
from pacbench.game.replay.manifest import check_date, check_login, parse_object
from pacbench.game.seeds import TRAINING_SEEDS

FRESH_FOLDER = "fresh"
NOTE_NAME = "audit.json"
FRESH_SEEDS = range(TRAINING_SEEDS.start, MAX_SEED)
MOST_FRESH_GAMES = 500

# How the auditor reached the model, from what proves the most to what proves the least.
WEIGHTS, PROVIDER, FILES, URL = "weights", "provider", "files", "url"
VIAS = {
    WEIGHTS: "loaded its public weights",
    PROVIDER: "called a named provider at the provider's own address",
    FILES: "ran it from files that may not be public",
    URL: "called its author's URL, and anything could be behind that",
}


@dataclass(frozen=True)
class FreshNote:
    by: str
    recorded: str
    entry: str  # The fingerprint of the games that these are set against.
    seeds: list[int]  # All that were drawn, so that a resume plays the same ones.
    via: str | None = None  # Older notes do not say.
    model_changed: bool = False  # While it played these games.

    @property
    def who_ran_it(self) -> str:
        return f"{self.by} {VIAS[self.via] if self.via else 'did not record how it was reached'}"

    def to_bytes(self) -> bytes:
        fields = {key: value for key, value in asdict(self).items() if value is not False}
        return json.dumps(fields, indent=2).encode() + b"\n"


def fingerprint(digests: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(sorted(digests)).encode(errors="replace")).hexdigest()


def parse_note(data: bytes) -> FreshNote:
    fields = parse_object(data, '"by", "recorded", "entry" and "seeds"')
    entry, seeds = fields.get("entry"), fields.get("seeds")
    if not isinstance(entry, str):
        raise ManifestError('"entry" must be the fingerprint that `pacbench audit` wrote')
    if not isinstance(seeds, list) or not all(type(s) is int and s in FRESH_SEEDS for s in seeds):
        raise ManifestError('"seeds" must be the list that `pacbench audit` drew')
    if (via := fields.get("via")) not in (None, *VIAS):
        raise ManifestError(f'"via" must be one of {", ".join(VIAS)}')
    by = check_login(fields.get("by") or "")
    assert by is not None
    has_changed = bool(fields.get("model_changed"))
    return FreshNote(by, check_date(fields.get("recorded")), entry, seeds, via, has_changed)
