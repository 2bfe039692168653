"""A run's files: its replays, its manifest and its journals. No game is ever overwritten.

A journal is the answer log of a game under way, in a hidden file beside the game's own.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import orjson

from pacbench._util import options
from pacbench._util.files import write_file
from pacbench._util.locks import locked
from pacbench._util.text import count, printable
from pacbench.errors import ManifestError, PacbenchError, ReplayError, UsageError
from pacbench.game.referee import Referee
from pacbench.game.replay.batch import read_claims, replays_in
from pacbench.game.replay.container import read_file
from pacbench.game.replay.fields import read_client, read_header, read_price
from pacbench.game.replay.manifest import (
    MANIFEST_NAME,
    Manifest,
    check_login,
    check_name,
    check_url,
    read_manifest,
    today,
)
from pacbench.game.replay.overrides import read_overrides
from pacbench.game.replay.records import Client, Replay, Settings
from pacbench.game.replay.summary import GameSummary, summarise
from pacbench.game.replay.verification import verify_bytes, verify_decision
from pacbench.game.seeds import RANKED_SEEDS, file_name
from pacbench.jobs.asking.answer_log import may_be_an_outage, read_log

JOURNAL_SUFFIX = ".pacbench-journal"


@dataclass
class Credits:
    """What the submitter says about a run. None leaves a field as it is."""

    name: str | None = None
    by: str | None = None
    url: str | None = None
    trained: bool | None = None

    def __post_init__(self) -> None:
        for name, value in [("name", self.name), ("by", self.by), ("url", self.url)]:
            if value is not None:
                options.text(name, value)
        if not isinstance(self.trained, bool | None):
            raise options.wrong_type("trained", self.trained, "True or False")
        try:
            self.name = None if self.name is None else check_name(self.name)
            self.by = check_login(self.by)
            self.url = check_url(self.url)
        except ManifestError as error:
            raise UsageError(str(error)) from None


class Output:
    """A folder of games, or a `.zst` file for one."""

    def __init__(self, path: Path, seeds: Sequence[int] | None, credits: Credits) -> None:
        self.path = path
        self.is_one_file = path.suffix.lower() == ".zst"
        self.seeds = seeds if seeds is not None else [0] if self.is_one_file else RANKED_SEEDS
        if self.is_one_file and len(self.seeds) != 1:
            raise UsageError(f"{path} can hold one game: give one seed, or a folder for them all")
        self.folder = path.parent if self.is_one_file else path
        self.existing: dict[int, GameSummary] = {}
        self.manifest: Manifest | None = None
        self.credits = credits
        self._verified: dict[bytes, GameSummary] = {}  # By hash, so a second look is quick.

    def path_of(self, seed: int) -> Path:
        return self.path if self.is_one_file else self.folder / file_name(seed)

    @contextmanager
    def opened(self, wait_seconds: float = 0.2) -> Iterator[None]:
        """Locks and reads the output. It fails before any request if no game could be kept."""
        with locked(self.path, is_folder=not self.is_one_file, wait_seconds=wait_seconds):
            self.look()
            yield

    def look(self) -> None:
        """Reads what is there, and writes nothing."""
        self.existing, self.manifest = {}, None
        if not self.folder.is_dir():
            return
        if self.is_one_file:
            paths = [self.path] if os.path.lexists(self.path) else []
        else:
            paths = [Path(path) for path in replays_in(str(self.folder))]
            self._read_manifest()
        for path in paths:
            game = self._summary_of(path)
            is_other_seed = self.is_one_file and game.seed not in self.seeds
            if is_other_seed or path != self.path_of(game.seed):
                raise PacbenchError(
                    f"{path} holds seed {game.seed}, which does not belong under that name: "
                    "move it away, or choose another output"
                )
            self.existing[game.seed] = game

    def _summary_of(self, path: Path) -> GameSummary:
        try:
            data = read_file(str(path))
            if (digest := hashlib.sha256(data).digest()) not in self._verified:
                self._verified[digest] = summarise(verify_bytes(data))
        except ReplayError as error:
            raise ReplayError(
                f"{path}: {error}. Move it away, and its game is played again"
            ) from None
        return self._verified[digest]

    def _read_manifest(self) -> None:
        path = self.folder / MANIFEST_NAME
        try:
            self.manifest = read_manifest(path) if path.exists() else None
        except ManifestError as error:
            raise ManifestError(f"{path}: {error}. Mend it or delete it") from None

    def require_settings(self, settings: Settings) -> None:
        for seed, game in self.existing.items():
            if difference := game.settings.difference(settings):
                raise PacbenchError(
                    f"{self.path_of(seed)} was recorded with other settings (its {difference}): "
                    f"use the same settings, or {options.another_output()}"
                )

    def how_to_start_again(self) -> str:
        return (
            f"To replace them, move {self.path} away and run the same {options.job()}. To keep "
            f"both, give the new model {options.another_output()}"
        )

    @property
    def would_rename(self) -> bool:
        """Whether the credits would replace a name or a page that the games here were given."""
        if (old := self.manifest) is None:
            return False
        has_new_name = old.name != self._folder_name and self.credits.name not in (None, old.name)
        return has_new_name or (old.url is not None and self.credits.url not in (None, old.url))

    @property
    def _folder_name(self) -> str:
        return printable(self.folder.resolve().name)[:64].strip() or "run"

    def write_manifest(self) -> None:
        if self.is_one_file:
            return
        old = self.manifest or Manifest(self._folder_name, None, None, today())
        is_complete = all(seed in self.existing for seed in self.seeds)
        new = Manifest(
            self.credits.name or old.name,
            self.credits.by or old.by,
            self.credits.url or old.url,
            old.recorded if is_complete else today(),
            old.trained if self.credits.trained is None else self.credits.trained,
        )
        if new != self.manifest:
            write_file(self.folder / MANIFEST_NAME, new.to_bytes())
            self.manifest = new

    def require_files(self, seeds: Iterable[int]) -> None:
        """Raises PacbenchError if a game that was saved here has gone."""
        if gone := [seed for seed in seeds if not self.path_of(seed).exists()]:
            raise PacbenchError(
                f"{self.path_of(gone[0])} was moved or deleted during the run, so the run is not "
                f"whole: put it back, or run the same {options.job()} to play what is missing"
            )

    def save(self, replay: Replay) -> None:
        write_file(self.path_of(replay.seed), replay.to_bytes(), overwrite=False)


class UnfinishedGame(NamedTuple):
    seed: int
    settings: Settings
    referee: Referee
    price: tuple[float, ...] | None
    overrides: list[str]
    client: Client | None


def journal_path(output: Output, settings: Settings, seed: int) -> Path:
    """Names a journal by a hash of the user's settings, so a job with others spoils nothing."""
    tag = hashlib.sha256(b"%d %s" % (seed, chosen_settings(settings))).hexdigest()[:8]
    game = output.path_of(seed)
    return game.with_name(f".{game.name[:100]}.{tag}{JOURNAL_SUFFIX}")


def chosen_settings(settings: Settings) -> bytes:
    """Returns the settings as JSON, without what a warm-up adds to them."""
    unsettled = settings._replace(player=settings.player.settled_like(None))
    return orjson.dumps(unsettled.fields(), option=orjson.OPT_SORT_KEYS)


def unfinished_games(output: Output) -> dict[Path, UnfinishedGame]:
    """Reads every journal of the output that holds an answer, whatever its settings."""
    return {path: game for path, game in begun_games(output).items() if game.referee.decisions}


def begun_games(output: Output) -> dict[Path, UnfinishedGame]:
    start = f".{output.path.name[:100]}." if output.is_one_file else "."
    paths = sorted(output.folder.glob(f".*{JOURNAL_SUFFIX}"))
    games = {path: read_journal(path) for path in paths if path.name.startswith(start)}
    return {path: game for path, game in games.items() if game}


def as_begun(
    settings: Settings, output: Output, unfinished: dict[Path, UnfinishedGame]
) -> Settings:
    """Returns the settings as the output's games have them, where their user left a choice open."""
    if finished := next(iter(output.existing.values()), None):
        return settings.resuming(finished.settings)
    for path, game in unfinished.items():
        resumed = settings.resuming(game.settings)
        if path == journal_path(output, resumed, game.seed):  # Others have other settings too.
            return resumed
    return _as_in_its_folder(settings, output) if output.is_one_file else settings


def _as_in_its_folder(settings: Settings, output: Output) -> Settings:
    """A run may be recorded one file at a time, as Inspect does, and must stay in one wording."""
    if output.path.name != file_name(output.seeds[0]):
        return settings
    if first := min(output.folder.glob("seed-*.zst"), default=None):
        with suppress(ReplayError):
            stored = read_claims(read_file(str(first))).settings
            resumed = settings.resuming(stored)
            if chosen_settings(resumed) == chosen_settings(stored):
                return resumed
    return settings


def read_journal(path: Path) -> UnfinishedGame | None:
    """Reads a journal as far as it verifies. Returns None if not even its header does."""
    try:
        lines = read_log(path)
    except ReplayError as error:  # It may hold answers, so it must not be written over.
        raise ReplayError(f"{path}: {error}") from None
    try:
        header = lines.next() or {}
        (seed, settings), price = read_header(header), read_price(header)
    except ReplayError:
        return None
    referee, replies = settings.referee(seed), []
    with suppress(ReplayError):
        while not referee.game.is_over():
            verify_decision(referee, lines.next())
            replies.append(referee.decisions[-1].reply)
    while replies and may_be_an_outage(replies[-1]):
        replies.pop()
    referee = settings.referee(seed)
    for reply in replies:
        referee.play(reply)
    return UnfinishedGame(
        seed, settings, referee, price, read_overrides(header), read_client(header)
    )


def stranding_error(games: dict[Path, UnfinishedGame], settings: Settings) -> PacbenchError:
    """Explains why a job may not start: its first saved game would shut these journals out."""
    path, first = next(iter(games.items()))
    player = settings.player.settled_like(first.settings.player).resuming(first.settings.player)
    difference = first.settings.difference(settings._replace(player=player))
    answers = count(sum(len(game.referee.decisions) for game in games.values()), "answer")
    journals = path if len(games) == 1 else path.with_name(f".*{JOURNAL_SUFFIX}")
    return PacbenchError(
        f"{path.parent} holds {answers} of {count(len(games), 'unfinished game')} with other "
        f"settings (there, {difference or f'the seed is {first.seed}, or the name differs'}). To "
        f"resume, run the {options.job()} with those settings. To start again, choose another "
        f"{options.option('out')}, or delete {journals}"
    )
