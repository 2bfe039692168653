"""A cache of judgements between builds of a site, as judging takes most of a build's time."""

import hashlib
from contextlib import suppress
from pathlib import Path

import orjson
import zstandard

from pacbench._util.files import write_file
from pacbench.analysis.game_review import judgements
from pacbench.analysis.judge import JUDGE_VERSION, Judgement
from pacbench.game.replay.container import compress
from pacbench.game.replay.records import Replay


def cached_judgements(replay: Replay, folder: Path | None) -> list[Judgement]:
    """Judges a verified replay, or reads the cache. Its digest stands for all its positions."""
    if folder is None:
        return judgements(replay)
    key = f"{JUDGE_VERSION} {replay.settings.rules} {replay.seed} {replay.ending.digest}"
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.judged"
    with suppress(OSError, zstandard.ZstdError, ValueError, TypeError):  # The frame has a checksum.
        stored_key, rows = orjson.loads(zstandard.decompress(path.read_bytes()))
        if stored_key == key and len(rows) == len(replay.decisions):
            return [Judgement(k, tuple(right), tuple(safe), lead) for k, right, safe, lead in rows]
    found = judgements(replay)
    write_file(path, compress(orjson.dumps([key, list(map(tuple, found))])))
    return found
