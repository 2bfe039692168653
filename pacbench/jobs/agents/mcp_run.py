"""An assistant's games. They live in their folder, so any number of servers can share them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

import orjson

from pacbench._util.text import count, listing, path_text
from pacbench.analysis.totals import Score
from pacbench.errors import PacbenchError
from pacbench.game.referee import INVALID, Referee, Reply
from pacbench.game.replay.records import (
    Client,
    Replay,
    Settings,
    decision_fields,
    header_fields,
    notes_fields,
)
from pacbench.jobs.asking.answer_log import AnswerLog
from pacbench.jobs.asking.recorded import names_in
from pacbench.jobs.recording.output import (
    Output,
    UnfinishedGame,
    as_begun,
    begun_games,
    journal_path,
    stranding_error,
)
from pacbench.players.fog_bots import FOG_BOTS
from pacbench.prompts.questions.views import FOG

_SECONDS_TO_WAIT = 10  # Another server holds the lock for one call.


class McpRun:
    """The run as its folder holds it. It is valid only while `opened` holds the lock."""

    def __init__(self, output: Output, settings: Settings, client: Client) -> None:
        self._output, self._client = output, client
        self.settings, begun = _checked_settings(settings, output)
        self._endings = {seed: game.ending for seed, game in output.existing.items()}
        self._require_its_client(list(begun.values()))
        self.referee: Referee | None = None  # Of the game that is under way.
        for path, game in begun.items():
            if game.seed in self._endings:  # A kill came between saving it and tidying up.
                path.unlink()
            elif self.referee is None:
                self.referee = game.referee
        self._save_if_over()  # An earlier try may have met a full disk.

    @property
    def turn(self) -> int:
        """The open question's number. It counts on through the games, so no two have the same."""
        earlier = sum(ending.decisions for ending in self._endings.values())
        return earlier + (len(self.referee.decisions) if self.referee else 0)

    @property
    def is_done(self) -> bool:
        return self.referee is None and self._next_seed() is None

    def begin(self) -> None:
        seed = self._next_seed()
        assert seed is not None
        self._output.write_manifest()
        self._write_journal(self.settings.referee(seed))

    def play(self, reply: Reply) -> Referee:
        """Plays a move, and returns its game. One that cannot be written is not made."""
        assert self.referee is not None
        referee = self.referee.clone()
        reply.served_by = self._client.name
        referee.play(reply)
        self._write_journal(referee)
        self._save_if_over()
        return referee

    def give_up(self) -> int:
        """Has the backup rule finish the game, and returns its score."""
        referee = self.referee
        assert referee is not None
        while not referee.game.is_over():
            referee.play(Reply(INVALID, detail="the game was given up"))
        self._save_if_over()
        return referee.game.score

    def progress(self) -> str:
        """Says how the run stands, for the assistant."""
        under_way = [self.referee.game.seed] if self.referee else []
        left = len({*self._output.seeds, *under_way} - self._endings.keys())
        if not self._endings:
            return f"You have {count(left, 'game')} to play."
        score = Score.of([ending.score for ending in self._endings.values()])
        mean = f"Your mean is {score.text} over {count(len(self._endings), 'game')}"
        if left:
            return f"{mean}, with {left:,} to go."
        margin = " (with its 95% margin)" if score.margin is not None else ", too few for a margin"
        kept = f"The replays are in {path_text(str(self._output.path))}."
        return f"{mean}{margin}. {_baselines(self.settings)}{kept} No games are left to play."

    def _next_seed(self) -> int | None:
        return next((seed for seed in self._output.seeds if seed not in self._endings), None)

    def _require_its_client(self, begun: list[UnfinishedGame]) -> None:
        finished = self._output.existing.values()
        clients = [game.client for game in finished] + [game.client for game in begun]
        names = {client.name for client in clients if client}
        names |= {name for game in finished for name in game.served_by}
        names |= names_in(each.reply for game in begun for each in game.referee.decisions)
        if names and self._client.name not in names:
            raise PacbenchError(
                f"{self._output.path} holds the games of {listing(sorted(names))}, and one folder "
                f"is for one assistant. Give {self._client.name} another folder."
            )

    def _write_journal(self, referee: Referee) -> None:
        """Writes the whole journal, as another server may be next, and then keeps the game."""
        settings, seed = self.settings, referee.game.seed
        header = header_fields(settings, seed) | notes_fields(None, [], client=self._client)
        journal = AnswerLog(journal_path(self._output, settings, seed), header)
        journal.replace_answers(map(decision_fields, referee.decisions))
        self.referee = referee

    def _save_if_over(self) -> None:
        if self.referee is None or not self.referee.game.is_over():
            return
        replay = Replay(self.settings, self.referee)
        replay.client = self._client
        self._output.save(replay)
        journal_path(self._output, self.settings, replay.seed).unlink(missing_ok=True)
        self._endings[replay.seed], self.referee = replay.ending, None


@contextmanager
def opened(output: Output, settings: Settings, client: Client) -> Iterator[McpRun]:
    """Locks and reads the run. Raises PacbenchError if it has other settings or another client."""
    with output.opened(_SECONDS_TO_WAIT):
        yield McpRun(output, settings, client)


def require_usable(output: Output, settings: Settings) -> None:
    """Raises PacbenchError now, for a folder in which no assistant could ever play."""
    # A lock removes a folder that it made and left empty, which would stop a server that waits.
    with suppress(OSError):  # `opened` then fails too, and says why.
        output.folder.mkdir(parents=True, exist_ok=True)
    with output.opened(_SECONDS_TO_WAIT):
        _checked_settings(settings, output)


def _checked_settings(
    settings: Settings, output: Output
) -> tuple[Settings, dict[Path, UnfinishedGame]]:
    """Returns the run's settings and its begun games. Raises PacbenchError if a move had others."""
    begun = begun_games(output)
    settings = as_begun(settings, output, begun)
    output.require_settings(settings)
    own = {
        path: game
        for path, game in begun.items()
        if game.settings == settings and (not output.is_one_file or game.seed in output.seeds)
    }
    others = {path: begun[path] for path in begun if path not in own}
    if any(game.referee.decisions for game in others.values()):
        raise stranding_error(others, settings)
    return settings, own


def _baselines(settings: Settings) -> str:
    """Gives the scores of the bots in fog to an assistant in fog, and the others to any other."""
    stored = orjson.loads((files("pacbench.jobs.agents") / "baselines.json").read_bytes())
    scores = [
        f"{name} {Score(*score).text}"
        for name, score in stored.get(settings.rules, {}).items()
        if (name.removeprefix("bot:") in FOG_BOTS) == (settings.player.view == FOG)
    ]
    lead = "Over the leaderboard's 100 games, these simple programs score"
    return f"{lead}: {'; '.join(scores)}. " if scores else ""
