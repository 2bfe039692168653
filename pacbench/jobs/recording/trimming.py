"""`trim`: a copy of a run with shorter thoughts. Its moves and its scores stay as they are."""

import os
import shutil
from pathlib import Path

from pacbench._util.files import PARTIAL_SUFFIX, hidden_beside, write_file
from pacbench._util.locks import locked
from pacbench._util.text import last_part
from pacbench.errors import PacbenchError
from pacbench.game.replay.batch import load_run
from pacbench.game.replay.manifest import MANIFEST_NAME
from pacbench.game.replay.verification import load_replay
from pacbench.game.seeds import file_name


def trim(run: Path, out: Path, thought_length: int) -> tuple[int, int]:
    """Writes the copy, and returns the size of the games in bytes, before and after."""
    files = load_run(str(run))
    before = after = 0
    with locked(out):
        if os.path.lexists(out):
            raise PacbenchError(f"{out} exists already: name a new folder")
        copy = hidden_beside(out, f".copy{PARTIAL_SUFFIX}")  # It takes its name once it is whole.
        try:
            for file in files:
                replay = load_replay(file)
                for decision in replay.decisions:
                    decision.reply.thought = last_part(decision.reply.thought or "", thought_length)
                write_file(copy / file_name(replay.seed), data := replay.to_bytes())
                before, after = before + Path(file).stat().st_size, after + len(data)
            if (run / MANIFEST_NAME).exists():
                shutil.copy(run / MANIFEST_NAME, copy)
            copy.rename(out)
        finally:
            shutil.rmtree(copy, ignore_errors=True)
    return before, after
