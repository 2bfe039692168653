"""The games of an assistant that makes its own moves, one at a time, in one output."""

import math
import time

from pacbench._util.text import count, listing
from pacbench.errors import PacbenchError
from pacbench.game.referee import INVALID, Referee, Reply
from pacbench.game.replay.records import (
    Replay,
    Settings,
    decision_fields,
    header_fields,
    notes_fields,
)
from pacbench.jobs.agents import tool_play
from pacbench.jobs.asking.answer_log import AnswerLog
from pacbench.jobs.asking.recorded import names_in
from pacbench.jobs.recording.journal import journal_path, unfinished_games
from pacbench.jobs.recording.output import Output
from pacbench.jobs.recording.recorder import stranding_error
from pacbench.players.calling import header_name
from pacbench.prompts.questions.views import FULL, VIEWS


class McpRun:
    """Expects an opened output. A game that has begun always counts, whatever is restarted."""

    def __init__(self, output: Output, settings: Settings) -> None:
        self._output, self._settings = output, settings
        self._view = settings.player.view or FULL
        self._scores = {seed: game.score for seed, game in output.existing.items()}
        self._referee: Referee | None = None
        self._asked_at = time.monotonic()
        self._client: str | None = None
        self._clients = {name for game in output.existing.values() for name in game.served_by}
        output.require_settings(settings)
        found = unfinished_games(output)
        if others := {path: game for path, game in found.items() if game.settings != settings}:
            raise stranding_error(others, settings)
        for path, game in found.items():
            self._clients |= names_in(each.reply for each in game.referee.decisions)
            if game.seed in self._scores:  # A kill came between saving it and tidying up.
                path.unlink()
            elif self._referee is None:
                self._begin(game.seed, [each.reply for each in game.referee.decisions])
        self._save_if_over()

    @property
    def is_under_way(self) -> bool:
        return self._referee is not None

    def admit(self, client: str | None) -> None:
        """Raises PacbenchError if another assistant's program has played in this output."""
        self._client = header_name(client or "") or None
        if self._client and self._clients and self._client not in self._clients:
            raise PacbenchError(
                f"{self._output.path} holds the games of {listing(sorted(self._clients))}, and one "
                f"folder is for one assistant. Ask your user to give {self._client} another folder."
            )

    def picture(self) -> str | None:
        """Of the open question, as a PNG in base64, if the view has one."""
        return VIEWS[self._view].picture(self._referee.game) if self._referee else None

    def new_game(self) -> str:
        self._save_if_over()
        news = []
        if referee := self._referee:
            while not referee.game.is_over():
                referee.play(Reply(INVALID, detail="the game was given up"))
            news.append(
                f"You gave up a game. The backup rule finished it with {referee.game.score:,} "
                f"points, and that counts. {self._save_if_over()}"
            )
        seed = next((each for each in self._output.seeds if each not in self._scores), None)
        if seed is None:
            if news:
                return news[0]
            raise PacbenchError(self._standing())
        self._output.write_manifest()
        self._begin(seed, [])
        return "\n".join([*news, self.look()])

    def look(self) -> str:
        return tool_play.position(self._open_game(), self._view)

    def move(self, direction: str) -> str:
        referee = self._open_game()
        reply = tool_play.chosen(referee, direction)
        # An assistant often waits for its user, so no time is held against it.
        taken_ms = math.ceil(1000 * (time.monotonic() - self._asked_at))
        reply.latency_ms = min(taken_ms, referee.deadline_ms)
        reply.served_by, referee = self._client, referee.clone()
        self._journal.add(decision_fields(referee.play(reply)), reply)
        self._referee = referee  # Only now, so that a move that could not be written is not made.
        self._asked_at = time.monotonic()
        return f"{tool_play.after_a_move(referee, self._view)} {self._save_if_over()}".rstrip()

    def _open_game(self) -> Referee:
        self._save_if_over()  # An earlier try may have met a full disk.
        if self._referee is None:
            raise PacbenchError("No game is under way. Call new_game to start one.")
        return self._referee

    def _begin(self, seed: int, earlier: list[Reply]) -> None:
        settings = self._settings
        referee = settings.referee(seed)
        lines = [decision_fields(referee.play(reply)) for reply in earlier]
        header = header_fields(settings, seed) | notes_fields(None, [])
        self._journal = AnswerLog(journal_path(self._output, settings, seed), header, lines)
        self._referee, self._asked_at = referee, time.monotonic()

    def _save_if_over(self) -> str:
        if self._referee is None or not self._referee.game.is_over():
            return ""
        replay = Replay(self._settings, self._referee)
        self._output.save(replay)
        self._journal.discard()
        self._scores[replay.seed], self._referee = replay.ending.score, None
        return self._standing()

    def _standing(self) -> str:
        scores = self._scores.values()
        is_done = all(seed in self._scores for seed in self._output.seeds)
        onward = "No games are left to play." if is_done else "Call new_game to play on."
        mean = sum(scores) / len(scores)
        return f"Your mean is {mean:,.0f} over {count(len(scores), 'game')}. {onward}"
