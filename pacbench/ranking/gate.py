"""Judges a pull request from git objects, running nothing of the head's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from pacbench.game.replay.manifest import MANIFEST_NAME, Manifest
from pacbench.ranking import git
from pacbench.ranking.board import RankedScore, Standing, TableKey, rank_entries
from pacbench.ranking.committed import PLAIN_FILE, BaseEntry, Snapshot, maintainers_in, mode_problem
from pacbench.ranking.confirmations import authors_problems, stale_fresh_games
from pacbench.ranking.copying import likeness
from pacbench.ranking.entries import BASELINE, MODEL, BrokenEntryError, Entry, Problem
from pacbench.ranking.history import with_history
from pacbench.ranking.names import look_alike, name_fault

_HOUSEKEEPING = ("README.md", ".gitkeep")


@dataclass
class Verdict:
    problems: list[Problem] = field(default_factory=list)
    standings: list[Standing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _same_login(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and first.lower() == second.lower()


def judge(
    base: str,
    head: str,
    root: str,
    author: str | None,
    maintainers: Sequence[str],
    *,
    is_merge_queue: bool = False,
) -> Verdict:
    """A merge queue names no author, and holds pull requests whose authors were judged before."""
    base, head = git.commit_of(base), git.commit_of(head)
    points = git.branch_points(base, head)
    changed = sorted({path for point in points for path in git.changed_paths(point, head)})
    if any(_is_under(root, path) for path in changed):
        logins = [*maintainers, *maintainers_in(base)]
        is_maintainer = is_merge_queue or any(_same_login(author, login) for login in logins)
        forks = [Snapshot(point, root) for point in points]
        review = _Review(Snapshot(base, root), Snapshot(head, root), forks, author, is_maintainer)
        verdict = review.verdict(changed)
    else:
        verdict = Verdict(notes=[f"Nothing under {root}/ changed, so there is nothing to judge."])
    names = {path.removeprefix(f"{root}/").split("/")[0] for path in git.uncommitted_paths(root)}
    verdict.notes += [
        f"{root}/{name} has files that are not committed yet, and those were not judged."
        for name in sorted(names)[:10]
    ]
    return verdict


def _is_under(root: str, path: str) -> bool:
    return path == root or path.startswith(f"{root}/")


def _date_problems(entry: Entry) -> Iterator[Problem]:
    latest = (
        (datetime.now(UTC) + timedelta(days=1)).date().isoformat()
    )  # Somewhere, it is tomorrow.
    if entry.manifest and entry.manifest.recorded > latest:
        cause = f'"recorded" is {entry.manifest.recorded}, which has not come yet'
        yield Problem(f"{entry.folder}/{MANIFEST_NAME}", cause, "Give the day of the recording.")


def _is_own_on_another_clock(other: BaseEntry, entry: Entry) -> bool:
    """One model may be entered on both, but not to leave a contradiction behind."""
    mine, theirs = TableKey.of(entry.settings), TableKey.of(other.settings)
    is_twin = mine.clock != theirs.clock and mine.shown == theirs.shown
    return is_twin and _same_login(other.by, entry.by) and not other.is_contradicted


@dataclass
class _Review:
    base: Snapshot
    head: Snapshot
    forks: list[Snapshot]
    author: str | None
    is_maintainer: bool

    def verdict(self, changed: list[str]) -> Verdict:
        touched = sorted(set(filter(None, map(self.head.entry_of, changed))))
        verdict = Verdict(problems=list(self._scope_problems(changed, touched)))
        if len(touched) > 1 and not self.is_maintainer:
            return verdict  # Or one pull request could have any number of games simulated.
        submitted = []
        for entry_id in touched:
            verdict.problems += self._base_problems(entry_id)
            if entry_id not in self.head.folders:
                verdict.notes.append(f"The entry {entry_id} is removed.")
                if not self.is_maintainer:
                    verdict.problems += authors_problems(self.base, self.head, entry_id, None, {})
                continue
            try:
                submitted.append(self.head.entry(entry_id))
            except BrokenEntryError as error:
                verdict.problems += error.problems
        # Only a maintainer can submit several entries at once, and may copy anyway.
        states = self.head.states(submitted[0].id) if len(submitted) == 1 else {}
        rivals = list(self._rivals(touched, states, verdict)) if submitted else []
        for entry in submitted:
            verdict.problems += [*entry.shortfalls, *stale_fresh_games(entry)]
            has_new_games = self.head.games(entry.id) != self.base.games(entry.id)
            if has_new_games or entry.manifest != self.base.manifest(entry.id):
                verdict.problems += [*self._name_problems(entry, touched), *_date_problems(entry)]
            verdict.problems += self._declaration_problems(entry, has_new_games)
            if not self.is_maintainer:
                verdict.problems += self._credit_problems(entry)
                verdict.problems += authors_problems(self.base, self.head, entry.id, entry, states)
            if has_new_games:
                self._judge_copying(entry, rivals, verdict)
        if not verdict.problems:
            ranked = [each for each in rivals if each.is_full and not each.is_contradicted]
            marks = [RankedScore(each.settings, each.score) for each in ranked]
            submitted = with_history(submitted, self.base.commit, self.base.root)
            verdict.standings = rank_entries(submitted, marks).standings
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
            if self.head.entry_of(path):
                continue
            file = self.head.files.get(path)
            is_housekeeping = self.is_maintainer and path.removeprefix(f"{root}/") in _HOUSEKEEPING
            if file and file.mode != PLAIN_FILE:
                yield mode_problem(path, file)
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

    def _rivals(
        self, touched: list[str], states: dict[int, list[object]], verdict: Verdict
    ) -> Iterator[BaseEntry]:
        for entry_id in self.base.folders:
            if entry_id not in touched:
                try:
                    yield self.base.rival(entry_id, states)
                except BrokenEntryError as error:
                    verdict.notes.append(f"The rank leaves out a broken entry of the base: {error}")

    def _name_problems(self, entry: Entry, touched: list[str]) -> Iterator[Problem]:
        """An author may give one model's entries the same name, one in each table."""
        path, remedy = f"{entry.folder}/{MANIFEST_NAME}", "Choose another name."
        if fault := name_fault(entry.name, is_baseline=entry.kind == BASELINE):
            yield Problem(path, f"the name cannot be used: {fault}", remedy)
        for other in sorted({*self.base.folders, *touched} - {entry.id}):
            commit = self.head if other in touched else self.base
            manifest = commit.manifest(other)
            if not isinstance(manifest, Manifest) or not look_alike(manifest.name, entry.name):
                continue
            is_own = (manifest.by or "").lower() == (entry.by or "").lower()
            if not is_own or commit.contest(other) == TableKey.of(entry.settings):
                cause = f'the name "{entry.name}" is already taken by the entry {other}'
                yield Problem(path, cause, remedy)

    def _declaration_problems(self, entry: Entry, has_new_games: bool) -> Iterator[Problem]:
        """An entry that came in without saying may stay as it is."""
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

    def _judge_copying(self, entry: Entry, rivals: list[BaseEntry], verdict: Verdict) -> None:
        found = likeness(
            entry, [each for each in rivals if not _is_own_on_another_clock(each, entry)]
        )
        if found and found.is_copy and not self.is_maintainer:
            remedy = "Submit your own model's games, once. If these are, ask a maintainer to."
            verdict.problems.append(Problem(entry.folder, found.text, remedy))
        elif found:
            verdict.notes.append(f"Worth a look, in {entry.id}: {found.text}.")
