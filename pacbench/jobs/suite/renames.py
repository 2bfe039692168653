"""Gives each renamed player of a suite its stored outputs, and no other player's."""

import os
import secrets

from pacbench._util.progress import Notifier
from pacbench.errors import EndpointError, PacbenchError
from pacbench.game.replay.overrides import CHANGING_MODEL, REUSE
from pacbench.jobs.asking.job import Job, KnownModel
from pacbench.jobs.asking.same_model import QUESTIONS
from pacbench.jobs.asking.work import Remaining
from pacbench.jobs.suite.index import Index
from pacbench.jobs.suite.parts import Part


async def follow_renames(index: Index, parts: list[Part], notifier: Notifier) -> list[Part]:
    """Moves outputs to their players' new names, and returns the parts that can go on.

    Two players that swap names look just like two that swap ports. There, and wherever else an
    output's owner is in doubt, the model is asked.
    """
    old_names: dict[Part, str] = {}
    owners, listed = _Owners(index), {part.name for part in parts}
    for part, names in index.candidates(parts).items():
        is_plain = len(names) == 1 and names[0] not in listed and not index.has_same_settings(part)
        for name in [each for each in names if each not in old_names.values()]:
            if is_plain or await owners.is_of(part, name):
                old_names[part] = name
                break
    _move(index, old_names, notifier)
    for part in parts:
        if error := owners.errors.get(part.cell.row):
            part.cell.fail(error)
    return [part for part in parts if part.cell.row not in owners.errors]


def likely_names(index: Index, parts: list[Part]) -> dict[Part, str]:
    """Guesses where each output is stored, and leaves out a part whose folder is another's."""
    old = {part: names[0] for part, names in index.candidates(parts).items() if names}
    return {part: part.name for part in parts if part.name not in old.values()} | old


class _Owners:
    """Asks whether a player gave an output's answers, once for all that share a model."""

    def __init__(self, index: Index) -> None:
        self.errors: dict[str, PacbenchError] = {}  # By row.
        self._index = index
        self._known: dict[tuple[str, str], bool] = {}

    async def is_of(self, part: Part, name: str) -> bool:
        row, player = part.cell.row, part.cell.player
        if row in self.errors or not player.may_change_in_a_job:
            return row not in self.errors
        work = part.read(self._index.folder / name)
        key = row, self._index.model_of(part, work, name) or name
        if key not in self._known:
            # These two would skip the check, and cannot say which output is this player's.
            allowed = part.cell.terms.allowed - {REUSE, CHANGING_MODEL}
            terms = part.cell.terms._replace(allowed=allowed)
            job = Job(player, Notifier(False), terms, is_quiz=part.is_quiz, known=KnownModel())
            try:
                doubt = await job.check(work, [work.stored()], Remaining((0, 0)), QUESTIONS, 0)
            except EndpointError as cause:
                self.errors[row] = type(cause)(
                    f"only the model can show whether {name} is this player's, but {cause}"
                )
                return False
            finally:
                part.cell.terms.budget.release()
            self._known[key] = doubt is None
        return self._known[key]


def _move(index: Index, old_names: dict[Part, str], notifier: Notifier) -> None:
    places = dict(old_names)
    for part, old_name in old_names.items():
        if os.path.lexists(index.folder / part.name):
            index.move(part.name, aside := f"former-{secrets.token_hex(2)}-{part.name}")
            if owner := next((each for each in places if places[each] == part.name), None):
                places[owner] = aside
            else:
                notifier.say(f"{part.name} was another player's, and is now {aside}.")
        index.move(places.pop(part), part.name)
        notifier.say(f"{old_name} is now {part.name}, which has the same address and settings.")
