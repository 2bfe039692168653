"""A journal: the answer log of a game under way, in a hidden file beside the game's own."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from pacbench.errors import ReplayError
from pacbench.game.referee import Referee
from pacbench.game.replay.fields import read_header, read_price
from pacbench.game.replay.overrides import read_overrides
from pacbench.game.replay.records import Settings
from pacbench.game.replay.verification import verify_decision
from pacbench.jobs.asking.answer_log import read_log, without_last_outage
from pacbench.jobs.recording.output import Output

JOURNAL_SUFFIX = ".pacbench-journal"


class UnfinishedGame(NamedTuple):
    settings: Settings
    referee: Referee
    price: tuple[float, float] | None
    overrides: list[str]

    @property
    def seed(self) -> int:
        return self.referee.game.seed


def journal_path(output: Output, settings: Settings, seed: int) -> Path:
    """The name holds a hash of the user's settings, so a job with others spoils nothing."""
    tag = hashlib.sha256(b"%d %s" % (seed, chosen_settings(settings))).hexdigest()[:8]
    game = output.path_of(seed)
    return game.with_name(f".{game.name[:100]}.{tag}{JOURNAL_SUFFIX}")


def chosen_settings(settings: Settings) -> bytes:
    """Returns the settings as JSON, without what a warm-up adds to them."""
    unsettled = settings._replace(player=settings.player.settled_like(None))
    return orjson.dumps(unsettled.fields(), option=orjson.OPT_SORT_KEYS)


def unfinished_games(output: Output) -> dict[Path, UnfinishedGame]:
    """Every journal of the output that holds an answer, whatever its settings."""
    start = f".{output.path.name[:100]}." if output.is_one_file else "."
    paths = sorted(output.folder.glob(f".*{JOURNAL_SUFFIX}"))
    games = {path: read_journal(path) for path in paths if path.name.startswith(start)}
    return {path: game for path, game in games.items() if game and game.referee.decisions}


def read_journal(path: Path) -> UnfinishedGame | None:
    """As far as it verifies. None if not even its header does."""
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
    referee = settings.referee(seed)
    for reply in without_last_outage(replies):
        referee.play(reply)
    return UnfinishedGame(settings, referee, price, read_overrides(header))
