"""Keeps the slow parts of a game's page for the next build. Every game is still verified."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import orjson
import zstandard

from pacbench._util.files import write_file
from pacbench.analysis.game_review import judgements
from pacbench.analysis.judge import JUDGE_VERSION, Judgement
from pacbench.game.replay.container import compress
from pacbench.game.replay.records import Replay


def cached_judgements(folder: Path | None, replay: Replay) -> list[Judgement]:
    """Judges a verified replay, or reads the cache. Its digest stands for all its positions."""
    key = f"{JUDGE_VERSION} {replay.settings.rules} {replay.seed} {replay.ending.digest}"
    rows = _cached(folder, key, "judged", lambda: list(map(tuple, judgements(replay))))
    return [Judgement(skill, tuple(right), tuple(safe), lead) for skill, right, safe, lead in rows]


def cached_page(folder: Path | None, file: bytes, title: str, make: Callable[[], bytes]) -> bytes:
    """Makes a game's page, or reads the one that this very source has made of this file."""
    if folder is None:
        return make()
    key = f"{hashlib.sha256(file).hexdigest()} {title}"
    page: str = _cached(folder, key, "page", lambda: make().decode(), source_digest())
    return page.encode()


@cache
def source_digest() -> str:
    package = Path(__file__).parents[1]
    files = (path for path in package.rglob("*") if path.suffix in (".py", ".html", ".js", ".css"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()


def _cached(
    folder: Path | None, key: str, kind: str, make: Callable[[], Any], version: str = ""
) -> Any:
    """Another version takes the same file, so that the folder does not grow with each."""
    if folder is None:
        return make()
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.{kind}"
    with suppress(OSError, zstandard.ZstdError, ValueError, TypeError):  # The frame has a checksum.
        stored_key, stored = orjson.loads(zstandard.decompress(path.read_bytes()))
        if stored_key == key + version:
            return stored
    write_file(path, compress(orjson.dumps([key + version, made := make()])))
    return made
