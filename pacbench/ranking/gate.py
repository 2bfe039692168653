"""Judges a pull request from git objects, running nothing of the head's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pacbench._util.text import listing
from pacbench.game.replay.fresh import FRESH_FOLDER, fingerprint
from pacbench.game.replay.manifest import MANIFEST_NAME, Manifest
from pacbench.game.replay.records import Settings
from pacbench.game.seeds import format_seeds
from pacbench.ranking import committed, git
from pacbench.ranking.board import Standing, TableKey, rank_entries
from pacbench.ranking.committed import BaseEntry, Snapshot, States, entry_of
from pacbench.ranking.entries import BASELINE, MODEL, BrokenEntryError, Entry, Problem
from pacbench.ranking.names import look_alike, name_fault

_HOUSEKEEPING = ("README.md", ".gitkeep")
# How much an entry may share with the games of others.
_REFUSED_SHARE = 0.9
_REMARKED_SHARE = 0.5
_LONG_GAME = 50  # In decisions. Two honest models may well share a shorter one.
_LONG_OPENING = 150  # A game that shares so many decisions is a copy, however it goes on.
_MOST_LONG_GAMES = 2


@dataclass
class Verdict:
    problems: list[Problem] = field(default_factory=list)
    standings: list[Standing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def judge(
    base: str,
    head: str,
    root: str,
    author: str | None,
    maintainers: Sequence[str],
    *,
    is_merge_queue: bool = False,
) -> Verdict:
    """Judges a pull request. A merge queue has no author: its requests were judged before."""
    base, head = git.commit_of(base), git.commit_of(head)
    points = git.branch_points(base, head)
    changed = sorted({path for point in points for path in git.changed_paths(point, head)})
    if any(path == root or path.startswith(f"{root}/") for path in changed):
        logins = [*maintainers, *committed.maintainers_in(base)]
        is_maintainer = is_merge_queue or any(_same_login(author, login) for login in logins)
        forks = [Snapshot(point, root) for point in points]
        gate = _Gate(Snapshot(base, root), Snapshot(head, root), forks, author, is_maintainer)
        verdict = gate.verdict(changed)
    else:
        verdict = Verdict(notes=[f"Nothing under {root}/ changed, so there is nothing to judge."])
    names = {path.removeprefix(f"{root}/").split("/")[0] for path in git.uncommitted_paths(root)}
    verdict.notes += [
        f"{root}/{name} has files that are not committed yet, and those were not judged."
        for name in sorted(names)[:10]
    ]
    return verdict


@dataclass
class _Gate:
    base: Snapshot
    head: Snapshot
    forks: list[Snapshot]
    author: str | None
    is_maintainer: bool

    def verdict(self, changed: list[str]) -> Verdict:
        touched = sorted(set(filter(None, (entry_of(self.head.root, path) for path in changed))))
        verdict = Verdict(problems=list(self._scope_problems(changed, touched)))
        if len(touched) > 1 and not self.is_maintainer:
            return verdict  # Or one pull request could have any number of games simulated.
        submitted = []
        for entry_id in touched:
            verdict.problems += self._base_problems(entry_id)
            if not self.is_maintainer:
                verdict.problems += self._audit_problems(entry_id)
            if entry_id not in self.head.folders:
                verdict.notes.append(f"The entry {entry_id} is removed.")
                continue
            try:
                submitted.append(self.head.entry(entry_id))
            except BrokenEntryError as error:
                verdict.problems += error.problems
        # Only a maintainer can submit several entries at once, and may copy anyway.
        states = self.head.states(submitted[0].id) if len(submitted) == 1 else {}
        others = list(self._other_entries(touched, states, verdict)) if submitted else []
        for entry in submitted:
            verdict.problems += [*entry.shortfalls, *_stale_fresh_games(entry)]
            has_new_games = self.head.games(entry.id) != self.base.games(entry.id)
            if has_new_games or entry.manifest != self.base.manifest(entry.id):
                verdict.problems += [*self._name_problems(entry, touched), *_date_problems(entry)]
            verdict.problems += self._declaration_problems(entry, has_new_games)
            if not self.is_maintainer:
                verdict.problems += [
                    *self._credit_problems(entry),
                    *self._relabelling_problems(entry),
                ]
            if has_new_games:
                self._judge_copying(entry, others, verdict)
        if not verdict.problems:
            rivals = [
                each.as_a_rival
                for each in others
                if each.is_full and not (each.is_contradicted or each.settings.player.is_in_process)
            ]
            verdict.standings = rank_entries(submitted, rivals).standings
            verdict.notes += self._caveats()
        return verdict

    def _caveats(self) -> list[str]:
        if self.author is None and self.is_maintainer:
            return ["This is a merge queue: scope, ownership and copying were checked before it."]
        if self.author is None:
            return ["No --author was given, so who owns the entry was not checked."]
        if self.is_maintainer:
            return ["The author is a maintainer, so scope, ownership and copying were not checked."]
        return []

    def _scope_problems(self, changed: list[str], touched: list[str]) -> Iterator[Problem]:
        root = self.head.root
        for path in changed:
            if entry_of(root, path):
                continue
            file = self.head.files.get(path)
            is_housekeeping = self.is_maintainer and path.removeprefix(f"{root}/") in _HOUSEKEEPING
            if file and file.mode != committed.PLAIN_FILE:
                yield committed.mode_problem(path, file)
            elif file and not is_housekeeping:
                yield Problem(path, "it is a stray file", f"Keep to one folder, {root}/ID/.")
            elif not self.is_maintainer:
                remedy = "Send that change in a pull request of its own."
                yield Problem(path, "it changed, and is outside the entry's folder", remedy)
        if not self.is_maintainer:
            for other in touched[1:]:
                cause = f"it changed, and is outside the folder of the entry {touched[0]}"
                yield Problem(f"{root}/{other}", cause, "Open one pull request for each entry.")

    def _base_problems(self, entry_id: str) -> Iterator[Problem]:
        files = self.base.folders.get(entry_id)
        folder = f"{self.base.root}/{entry_id}"
        owner = self.base.owner(entry_id) if files else None
        may_change = self.is_maintainer or not self.author or _same_login(owner, self.author)
        if files and not may_change:
            cause = f"this id is taken: the entry is by {owner or 'the maintainers'}"
            yield Problem(folder, f"{cause}, not {self.author}", "Use a new folder for yours.")
        elif files != self.head.folders.get(entry_id) and any(
            files != fork.folders.get(entry_id) for fork in self.forks
        ):  # The merge would hold a mixture that nobody has checked.
            cause = "the base has changed this entry since the branch point"
            yield Problem(folder, cause, "Update your branch from the base.")

    def _other_entries(
        self, touched: list[str], states: States, verdict: Verdict
    ) -> Iterator[BaseEntry]:
        for entry_id in self.base.folders:
            if entry_id not in touched:
                try:
                    yield self.base.base_entry(entry_id, states)
                except BrokenEntryError as error:
                    verdict.notes.append(f"The rank leaves out a broken entry of the base: {error}")

    def _name_problems(self, entry: Entry, touched: list[str]) -> Iterator[Problem]:
        """Refuses a misleading or taken name. An author may use one again under other labels."""
        path, remedy = f"{entry.folder}/{MANIFEST_NAME}", "Choose another name."
        if fault := name_fault(entry.name, is_baseline=entry.kind == BASELINE):
            yield Problem(path, f"the name cannot be used: {fault}", remedy)
        for other in sorted({*self.base.folders, *touched} - {entry.id}):
            commit = self.head if other in touched else self.base
            manifest = commit.manifest(other)
            if not isinstance(manifest, Manifest) or not look_alike(manifest.name, entry.name):
                continue
            is_own = (manifest.by or "").lower() == (entry.by or "").lower()
            if not is_own or _would_look_the_same(commit.settings(other), entry.settings):
                cause = f'the name "{entry.name}" is already taken by the entry {other}'
                yield Problem(path, cause, remedy)

    def _declaration_problems(self, entry: Entry, has_new_games: bool) -> Iterator[Problem]:
        """Requires `trained`, except of an unchanged entry that came in without it."""
        old = self.base.manifest(entry.id)
        must_say = has_new_games or (isinstance(old, Manifest) and old.trained is not None)
        if must_say and entry.kind == MODEL and entry.manifest and entry.trained is None:
            cause = "it does not say whether the model was trained on pacbench"
            remedy = "Run the same `pacbench record` command with --trained or --untrained."
            yield Problem(f"{entry.folder}/{MANIFEST_NAME}", cause, remedy)

    def _credit_problems(self, entry: Entry) -> Iterator[Problem]:
        if entry.kind == BASELINE:
            cause = "it is a baseline, played in process, and only maintainers add those"
            yield Problem(entry.folder, cause, "Serve the model over HTTP, and record its URL.")
        if entry.manifest and not _same_login(entry.by, self.author or entry.by):
            cause = f'"by" is {entry.by or "null"}, not the pull request\'s author'
            remedy = f"Run the same `pacbench record` command with --by {self.author or 'LOGIN'}."
            yield Problem(f"{entry.folder}/{MANIFEST_NAME}", cause, remedy)

    def _audit_problems(self, entry_id: str) -> Iterator[Problem]:
        """Leaves fresh games to the maintainers, and with them the games that they test."""
        base, head, folder = self.base, self.head, f"{self.head.root}/{entry_id}"
        is_changed = head.fresh(entry_id) != base.fresh(entry_id)
        if base.fresh(entry_id) and (is_changed or head.games(entry_id) != base.games(entry_id)):
            cause = "it has fresh games, so only a maintainer may change or remove its games"
            yield Problem(folder, cause, "Restore it, and enter a new version in a new folder.")
        elif is_changed:
            cause = "only maintainers may add fresh games"
            yield Problem(f"{folder}/{FRESH_FOLDER}", cause, "Remove the folder.")

    def _relabelling_problems(self, entry: Entry) -> Iterator[Problem]:
        """Keeps an audit's verdict with the name and the training that the maintainer saw."""
        old, path = self.base.manifest(entry.id), f"{entry.folder}/{MANIFEST_NAME}"
        if not (isinstance(old, Manifest) and self.base.fresh(entry.id)):
            return
        if old.name != entry.name or (old.trained and not entry.trained):
            cause = "it has fresh games, so only a maintainer may rename it or call it untrained"
            yield Problem(path, cause, "Restore the file.")

    def _judge_copying(self, entry: Entry, others: list[BaseEntry], verdict: Verdict) -> None:
        found = _likeness(entry, [each for each in others if not _is_twin(each, entry)])
        if found.is_copy and not self.is_maintainer:
            remedy = "Submit your own model's games, once. If these are, ask a maintainer to."
            verdict.problems.append(Problem(entry.folder, found.text, remedy))
        elif found.text:
            verdict.notes.append(f"Worth a look, in {entry.id}: {found.text}.")


def _same_login(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first.lower() == second.lower()


def _date_problems(entry: Entry) -> Iterator[Problem]:
    latest = datetime.now(UTC).date() + timedelta(days=1)  # Somewhere, it is tomorrow.
    if entry.manifest and entry.manifest.recorded > latest.isoformat():
        cause = f'"recorded" is {entry.manifest.recorded}, which has not come yet'
        yield Problem(f"{entry.folder}/{MANIFEST_NAME}", cause, "Give the day of the recording.")


def _stale_fresh_games(entry: Entry) -> Iterator[Problem]:
    if entry.confirmation and entry.confirmation.note.entry != fingerprint(entry.digests):
        cause = "these were played for games that the entry no longer has"
        yield Problem(f"{entry.folder}/{FRESH_FOLDER}", cause, "Remove the folder.")


def _would_look_the_same(one: Settings | None, other: Settings) -> bool:
    """Whether two entries would stand in one table, with no memory to tell them apart."""
    if one is None:
        return False
    return (TableKey.of(one), one.player.memory) == (TableKey.of(other), other.player.memory)


def _is_twin(other: BaseEntry, entry: Entry) -> bool:
    """Whether it is the author's own entry on another clock, and was not contradicted there."""
    mine, theirs = TableKey.of(entry.settings), TableKey.of(other.settings)
    is_on_another_clock = mine.clock != theirs.clock and mine.shown == theirs.shown
    return is_on_another_clock and _same_login(other.by, entry.by) and not other.is_contradicted


class _Likeness(NamedTuple):
    text: str  # Empty if nothing is worth a remark.
    is_copy: bool


def _likeness(entry: Entry, base: list[BaseEntry]) -> _Likeness:
    """Describes what it shares with entries on any clock, as quick answers play alike on all."""
    others = [each for each in base if each.settings.rules == entry.settings.rules]
    for other in others:
        if 2 * (shared := len(entry.digests & other.digests)) > len(entry.digests):
            text = f"{shared} of its games have the same digests as the entry {other.id}"
            return _Likeness(text, is_copy=True)
        # A copy that plays on past the other's last death has more decisions of its own.
        taken, questions = sum(other.openings.values()), sum(other.lengths.values())
        if other.is_full and taken > _REFUSED_SHARE * questions:
            text = f"its games open with {taken:,} of the {questions:,} decisions of {other.id}"
            return _Likeness(text, is_copy=True)
    share, text = _shared_openings(entry, others)
    if share > _REFUSED_SHARE:
        return _Likeness(text, is_copy=True)
    sources = {seed: other.id for other in others for seed in _long_games_taken_from(other)}
    if len(sources) > _MOST_LONG_GAMES:
        whose = listing(sorted(set(sources.values())))
        text = f"{len(sources)} long games are those of {whose}, move for move"
        return _Likeness(f"{text} (seeds {format_seeds(sources)})", is_copy=True)
    return _Likeness(text if share > _REMARKED_SHARE else "", is_copy=False)


def _long_games_taken_from(other: BaseEntry) -> list[int]:
    return [
        seed
        for seed, shared in other.openings.items()
        if shared >= min(_LONG_OPENING, max(_LONG_GAME, _REFUSED_SHARE * other.lengths[seed]))
    ]


def _shared_openings(entry: Entry, others: list[BaseEntry]) -> tuple[float, str]:
    """Sums each game's longest shared opening, so copying from several entries hides nothing."""
    sources: Counter[str] = Counter()
    for seed in entry.own.endings if others else ():
        length, source = max((other.openings.get(seed, 0), other.id) for other in others)
        sources[source] += length
    share = sources.total() / entry.own.totals.questions
    names = [name for name, length in sources.most_common(3) if 5 * length > sources.total()]
    whose = listing(names) or "several others"
    return share, f"{share:.0%} of its decisions lie in openings that it shares with {whose}"
