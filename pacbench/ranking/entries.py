"""An entry: one folder of games. The leaderboard and the gate judge it by this one standard."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from pacbench._util.text import path_text, shorten
from pacbench.analysis.totals import Score, Totals, total
from pacbench.errors import ManifestError, PacbenchError, ReplayError, reason
from pacbench.game.referee import DEFAULT_DEADLINE_MS, PAUSED, Ending
from pacbench.game.replay.batch import map_files, replays_in, summarise_file
from pacbench.game.replay.fresh import FRESH_FOLDER, NOTE_NAME, FreshNote, parse_note
from pacbench.game.replay.manifest import (
    ENTRY_ID,
    ENTRY_ID_RULE,
    MANIFEST_NAME,
    Manifest,
    parse_manifest,
    small_file,
)
from pacbench.game.replay.player_info import HUMAN, PlayerInfo
from pacbench.game.replay.records import LONGEST_RANKED_DEADLINE_MS, Settings
from pacbench.game.replay.summary import GameSummary
from pacbench.game.seeds import RANKED_SEEDS, file_name, format_seeds
from pacbench.prompts.questions.messages import unknown_setting
from pacbench.ranking.baselines import Bot, bot_of
from pacbench.ranking.status import (
    CONTRADICTED,
    SELF_REPORTED,
    Confirmation,
    confirmation_of,
)

MODEL, BASELINE = "model", "baseline"
OWN, FRESH = "own", "fresh"  # The games that an entry is ranked on.
MOST_PACKED_BYTES = 50_000_000
MOST_UNPACKED_BYTES = 150_000_000

_MOST_PROBLEMS_SHOWN = 10
_PLAIN_KEY = re.compile(r"[\w.-]{1,40}", re.ASCII)
# Several providers switch a tool on with no text at all, as in {"web_search_options": {}}.
_TOOL_KEY = re.compile(r"tool|search|plugin|function|mcp|code_?(?:exec|interp)", re.IGNORECASE)
_MOST_IN_A_LIST = 16  # More numbers could be a text's tokens.

Parsed = TypeVar("Parsed")
Verdicts = Mapping[str, GameSummary | ReplayError]  # The verifier's result, by file name.


class Problem(NamedTuple):
    path: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}. {self.remedy}"


class BrokenEntryError(PacbenchError):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(str(problems[0]))
        self.problems = problems


class GameSet(NamedTuple):
    """An entry's own games, or its fresh ones."""

    folder: str
    endings: dict[int, Ending]  # By seed, in order.
    totals: Totals

    @classmethod
    def of(cls, folder: str, games: list[GameSummary]) -> Self:
        return cls(folder, dict(sorted((game.seed, game.ending) for game in games)), total(games))


@dataclass(frozen=True)
class Entry:
    """A folder of verified games with the same settings. Any shortfall leaves it unranked."""

    id: str
    folder: str
    manifest: Manifest | None
    settings: Settings
    own: GameSet
    ranked: GameSet  # All its figures come from these, which are its own or its fresh games.
    shortfalls: list[Problem]
    confirmation: Confirmation | None

    @property
    def ranked_on(self) -> str:
        return FRESH if self.confirmation and self.confirmation.is_ranked_on else OWN

    @cached_property
    def score(self) -> Score:
        return Score.of(self.totals.scores)

    @property
    def totals(self) -> Totals:
        return self.ranked.totals

    @property
    def digests(self) -> set[str]:
        return {ending.digest for ending in self.own.endings.values()}

    @property
    def assistance(self) -> list[str]:
        return assistance(self.settings.player)

    @property
    def status(self) -> str:
        return self.confirmation.status if self.confirmation else SELF_REPORTED

    @property
    def trained(self) -> bool | None:
        return self.manifest.trained if self.manifest else None

    @property
    def takes_a_rank(self) -> bool:
        return self.kind == MODEL and self.status != CONTRADICTED

    @property
    def name(self) -> str:
        return self.manifest.name if self.manifest else self.id

    @property
    def bot(self) -> Bot | None:
        return bot_of(self.settings.player)

    @property
    def title(self) -> str:
        """Its name for a reader. A bot's full entry has one in plain words."""
        return self.bot.title if self.bot and not self.shortfalls else self.name

    @property
    def is_the_projects_own(self) -> bool:
        """Whether the maintainers entered it, as only they may name no author."""
        return self.by is None

    @property
    def by(self) -> str | None:
        return self.manifest.by if self.manifest else None

    @property
    def url(self) -> str | None:
        return self.manifest.url if self.manifest else None

    @property
    def kind(self) -> str:
        if self.settings.player.protocol == HUMAN:
            return HUMAN
        return BASELINE if self.settings.player.is_in_process else MODEL

    @property
    def unranked_because(self) -> str:
        return "; ".join(shortfall.cause for shortfall in self.shortfalls)


def assistance(player: PlayerInfo) -> list[str]:
    """Names each kind of help that a player had from its author."""
    kinds = {
        "a system prompt": player.system,
        "a prefill": player.prefill,
        "a prompt of its own": player.template,
        "a chat template from elsewhere": player.tokenizer,
        "text or tools in its extra body": not _is_numbers_and_switches(player.extra_body),
    }
    return [kind for kind, is_given in kinds.items() if is_given]


def _is_numbers_and_switches(value: object) -> bool:
    if isinstance(value, dict):
        return all(
            _PLAIN_KEY.fullmatch(key)
            and (each in (None, False) or not _TOOL_KEY.search(key))
            and _is_numbers_and_switches(each)
            for key, each in value.items()
        )
    if isinstance(value, list):
        return len(value) <= _MOST_IN_A_LIST and all(map(_is_numbers_and_switches, value))
    return not isinstance(value, str)


def build_entry(
    entry_id: str,
    folder: str,
    files: Verdicts,
    manifest: Manifest | ManifestError | None,
    fresh: Verdicts,
    note: FreshNote | ManifestError | None,
) -> Entry:
    """Makes an entry from its verified and parsed files, or raises BrokenEntryError."""
    problems = [*_faults(folder, files), *_fresh_faults(f"{folder}/{FRESH_FOLDER}", fresh, note)]
    if isinstance(manifest, ManifestError):
        remedy = "Mend it, or delete it and run the same `pacbench record` command again."
        problems.append(Problem(f"{folder}/{MANIFEST_NAME}", str(manifest), remedy))
    if problems or isinstance(manifest, ManifestError) or isinstance(note, ManifestError):
        raise BrokenEntryError(problems)
    games, fresh_games = _verified(files), _verified(fresh)
    require_allowed_size(folder, 0, sum(game.text_size for game in games))
    settings, own = games[0].settings, GameSet.of(folder, games)
    causes = shortfalls_of(entry_id, settings, set(own.endings), manifest)
    shortfalls = [Problem(folder, cause, remedy) for cause, remedy in causes]
    confirmation = confirmation_of(games, fresh_games, note) if note else None
    is_fresh = confirmation and confirmation.is_ranked_on
    ranked = GameSet.of(f"{folder}/{FRESH_FOLDER}", fresh_games) if is_fresh else own
    return Entry(entry_id, folder, manifest, settings, own, ranked, shortfalls, confirmation)


def _verified(files: Verdicts) -> list[GameSummary]:
    return [game for game in files.values() if isinstance(game, GameSummary)]


def require_allowed_size(folder: str, packed: int, unpacked: int) -> None:
    if excess := excess_of(packed, unpacked):
        raise BrokenEntryError([Problem(folder, f"it is too large: {excess}", how_to_trim(folder))])


def excess_of(packed: int, unpacked: int) -> str | None:
    """Describes the size limit that an entry of so many bytes breaks, if it breaks one."""
    sizes = [(packed, MOST_PACKED_BYTES, "MB"), (unpacked, MOST_UNPACKED_BYTES, "MB unpacked")]
    for size, limit, unit in sizes:
        if size > limit:
            return f"{size / 1e6:,.1f} {unit}, where an entry may have {limit / 1e6:,.0f} MB"
    return None


def how_to_trim(folder: str) -> str:
    command = f"pacbench trim {folder} --keep-thoughts 1000 -o NEW"
    return f"`{command}` makes a copy with shorter thoughts."


def _fresh_faults(
    folder: str, files: Verdicts, note: FreshNote | ManifestError | None
) -> Iterator[Problem]:
    remedy = "Restore the folder as `pacbench audit --keep` wrote it."
    if isinstance(note, ManifestError) or (files and note is None):
        yield Problem(f"{folder}/{NOTE_NAME}", str(note or "it is missing"), remedy)
    if files:
        yield from _faults(folder, files)
    for game in _verified(files):
        if isinstance(note, FreshNote) and game.seed not in note.seeds:
            yield Problem(f"{folder}/{file_name(game.seed)}", "its seed was not drawn", remedy)


def _faults(folder: str, files: Verdicts) -> Iterator[Problem]:
    if not files:
        yield Problem(folder, "it holds no replay", "Record its games, or remove the folder.")
    games = {name: game for name, game in files.items() if isinstance(game, GameSummary)}
    headers = [game.settings for game in games.values()]
    usual = max(headers[:100], key=headers[:100].count, default=None)
    for name, game in files.items():
        path = f"{folder}/{name}"
        if isinstance(game, ReplayError):
            remedy = "Restore the file as `pacbench record` wrote it."
            yield Problem(path, f"it does not verify: {game}", remedy)
        elif name != (proper := file_name(game.seed)):
            if proper in games and games[proper].seed == game.seed:
                cause = f"it repeats seed {game.seed}, which is in {proper}"
                yield Problem(path, cause, "Delete it: each seed is played once.")
            else:
                cause = f"it is misnamed: it holds seed {game.seed}"
                yield Problem(path, cause, f"Rename it to {proper}.")
        elif usual and (difference := game.settings.difference(usual)):
            cause = f"the settings are mixed: its {difference}"
            yield Problem(path, cause, "Record all the games with one command, in a new folder.")


def shortfalls_of(
    entry_id: str, settings: Settings, seeds: set[int], manifest: Manifest | None
) -> Iterator[tuple[str, str]]:
    if missing := set(RANKED_SEEDS) - seeds:
        remedy = "Run the same `pacbench record` command without --seeds, to finish seeds 0-99."
        yield f"missing seeds {format_seeds(missing)}", remedy
    yield from lasting_shortfalls(entry_id, settings, seeds)
    if manifest is None:
        yield f"no {MANIFEST_NAME}", "Run the same `pacbench record` command with --name and --by."


def lasting_shortfalls(
    entry_id: str, settings: Settings, seeds: set[int]
) -> Iterator[tuple[str, str]]:
    """Yields the cause and remedy of each shortfall that recording more games cannot mend."""
    if extra := seeds - set(RANKED_SEEDS):
        yield f"extra seeds {format_seeds(extra)}", "Remove them: an entry has seeds 0-99 only."
    least = DEFAULT_DEADLINE_MS[settings.clock]
    most = LONGEST_RANKED_DEADLINE_MS if settings.clock == PAUSED else least
    if not least <= settings.deadline_ms <= most:
        allowed = f"{least} to {most}" if most > least else least
        cause = f"a deadline of {settings.deadline_ms} ms, not {allowed}"
        yield cause, "Record into a new folder without --deadline-ms."
    if not settings.player.is_in_process and (unknown := unknown_setting(settings.player)):
        yield "the unknown {} {}".format(*unknown), "Record with `pacbench record URL`."
    if settings.player.template:
        yield "a prompt of its own", "Record into a new folder with --prompt 1, 2 or 3."
    if settings.player.protocol == HUMAN:
        yield "a person as its player", "Only models are ranked."
    if not ENTRY_ID.fullmatch(entry_id):
        yield "a folder name that is not a valid id", f"Rename it: {ENTRY_ID_RULE}."


def load_entries(root: Path, say: Callable[[str], None]) -> list[Entry]:
    """Verifies every entry under `root`. If any is broken, raises an error that names them all."""
    folders = _entry_folders(root, say)
    listed = [(replays_in(str(folder)), _fresh_games_in(folder)) for folder in folders]
    verdicts = map_files(summarise_file, (path for own, fresh in listed for path in own + fresh))
    entries, broken = [], []
    notes: list[str] = []
    for folder, paths in zip(folders, listed, strict=True):
        entry_id = path_text(Path(os.path.abspath(folder)).name)
        files, fresh = ({os.path.basename(path): next(verdicts) for path in each} for each in paths)
        manifest = _parsed(folder / MANIFEST_NAME, parse_manifest)
        note = _parsed(folder / FRESH_FOLDER / NOTE_NAME, parse_note)
        size = sum(map(os.path.getsize, filter(os.path.isfile, paths[0])))
        try:
            require_allowed_size(folder.as_posix(), size, 0)
            entries.append(build_entry(entry_id, folder.as_posix(), files, manifest, fresh, note))
        except BrokenEntryError as error:
            broken.append(entry_id)
            notes += map(str, error.problems[:_MOST_PROBLEMS_SHOWN])
            if more := error.problems[_MOST_PROBLEMS_SHOWN:]:
                notes.append(f"... and {len(more)} more.")
    if broken:
        failure = PacbenchError(f"nothing is ranked while an entry is broken: {', '.join(broken)}")
        failure.__notes__ = notes
        raise failure
    return entries


def _entry_folders(root: Path, say: Callable[[str], None]) -> list[Path]:
    try:
        folders = sorted(p for p in root.iterdir() if p.is_dir() and not p.name.startswith("."))
    except OSError as error:
        raise PacbenchError(f"cannot read {root}: {reason(error)}") from None
    with_games = [folder for folder in folders if replays_in(str(folder))]
    if with_games in ([], [root / FRESH_FOLDER]) and replays_in(str(root)):
        return [root]
    if without := [folder.name for folder in folders if folder not in with_games]:
        say(f"Left out, with no games in them: {shorten(', '.join(without), 300)}.")
    if not with_games:
        say(f"{root} holds no entry yet: record one with `-o {root / 'my-model'}`.")
    return with_games


def _fresh_games_in(folder: Path) -> list[str]:
    return replays_in(str(folder / FRESH_FOLDER)) if (folder / FRESH_FOLDER).is_dir() else []


def _parsed(path: Path, parse: Callable[[bytes], Parsed]) -> Parsed | ManifestError | None:
    try:
        return parse(small_file(path)) if os.path.lexists(path) else None
    except ManifestError as error:
        return error
