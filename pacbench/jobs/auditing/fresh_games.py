"""Where an audit's games on unseen seeds go. They are recorded as any others are."""

import random
from dataclasses import replace
from pathlib import Path

from pacbench._util.files import write_file
from pacbench._util.options import option
from pacbench.errors import ManifestError, PacbenchError, UsageError
from pacbench.game.replay.fresh import (
    FRESH_FOLDER,
    FRESH_SEEDS,
    MOST_FRESH_GAMES,
    NOTE_NAME,
    PROVIDER,
    VIAS,
    FreshNote,
    fingerprint,
    parse_note,
)
from pacbench.game.replay.manifest import small_file, today
from pacbench.jobs.auditing.plan import Plan
from pacbench.jobs.recording.output import Credits, Output


class UnkeptGames(Output):
    """Games that lie beside the audit's log, under its lock, until there is a verdict."""

    def __init__(self, folder: Path, plan: Plan, seed: int) -> None:
        recorded = {game.seed for game in plan.games}
        drawn = random.Random(seed).sample(FRESH_SEEDS, plan.fresh + len(recorded))
        super().__init__(folder, [s for s in drawn if s not in recorded][: plan.fresh], Credits())
        self.look()

    def write_manifest(self) -> None:
        self.folder.mkdir(exist_ok=True)


class KeptGames(Output):
    """Games in the entry's own folder. A resume may add to their seeds, but can drop none."""

    def __init__(self, run: Path, plan: Plan, by: str | None) -> None:
        login = Credits(by=by).by
        if not (plan.fresh and login):
            needed = f"{option('fresh')} and {option('by')}"
            raise UsageError(f"{option('keep', True)} needs {needed}, which is your GitHub login")
        if not run.is_dir():
            raise UsageError(f"{option('keep', True)} needs an entry's folder, and {run} is a file")
        if plan.fresh > MOST_FRESH_GAMES:
            raise UsageError(f"{option('keep', True)} keeps {MOST_FRESH_GAMES} games at most")
        super().__init__(run / FRESH_FOLDER, [], Credits())
        self._plan, self._login = plan, login

    def _read_existing(self) -> None:
        """The seeds are drawn under the lock, or two audits would each store their own."""
        folder, plan, login = self.folder, self._plan, self._login
        entry = fingerprint(game.digest for game in plan.games)
        old = _note_in(folder) or FreshNote(login, today(), entry, [])
        if old.entry != entry:
            raise PacbenchError(f"{folder} is of games that the entry no longer has: remove it")
        if old.by.lower() != login.lower():
            raise PacbenchError(f"the games in {folder} were run by {old.by}, who must add to them")
        taken = {*old.seeds, *(game.seed for game in plan.games)}
        drawn = random.SystemRandom().sample(FRESH_SEEDS, plan.fresh + len(taken))
        new = [seed for seed in drawn if seed not in taken][: max(0, plan.fresh - len(old.seeds))]
        self.note = replace(old, recorded=today() if new else old.recorded, seeds=old.seeds + new)
        self.seeds = self.note.seeds
        super()._read_existing()

    def reach_via(self, via: str) -> None:
        """Games that came by several ways are worth only what the weakest of those proves."""
        if not self.existing:
            self.note = replace(self.note, via=via)
        elif len(self.existing) < len(self.seeds):
            before = self.note.via
            # An older note does not say, but a header shows whose files played.
            known = before or (via if via != PROVIDER else None)
            self.note = replace(self.note, via=known and max(known, via, key=list(VIAS).index))

    def how_to_start_again(self) -> str:
        return "Audit the model that played them, or remove that folder"

    def write_manifest(self) -> None:
        write_file(self.folder / NOTE_NAME, self.note.to_bytes())


def _note_in(folder: Path) -> FreshNote | None:
    path = folder / NOTE_NAME
    if not path.exists() and any(folder.glob("*.zst")):
        raise PacbenchError(f"{path} is missing: restore it, or remove the folder")
    try:
        return parse_note(small_file(path)) if path.exists() else None
    except ManifestError as error:
        raise ManifestError(f"{path}: {error}. Restore it") from None
