"""Warns, once and early, of a run that will be too large for the leaderboard."""

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench.game.replay.container import MAX_TEXT_BYTES
from pacbench.game.replay.records import Replay
from pacbench.game.seeds import RANKED_SEEDS
from pacbench.jobs.recording.output import Output
from pacbench.ranking.sizes import excess_of, how_to_trim


class Growth:
    def __init__(self, output: Output, notifier: Notifier) -> None:
        self._output = output
        self._notifier = notifier
        self._games = self._packed = self._unpacked = 0
        self._has_warned = False
        for seed, game in output.existing.items():
            self._add(seed, game.text_size)

    def _add(self, seed: int, unpacked: int) -> None:
        self._games += 1
        self._packed += self._output.path_of(seed).stat().st_size
        self._unpacked += unpacked

    def note(self, replay: Replay) -> None:
        """Once it has been saved. Without thoughts, a game is too small to be worth measuring."""
        if self._has_warned or replay.seed not in RANKED_SEEDS:
            return
        has_thoughts = any(decision.reply.thought for decision in replay.decisions)
        self._add(replay.seed, min(MAX_TEXT_BYTES, len(replay.to_text())) if has_thoughts else 0)
        sizes = (size * len(RANKED_SEEDS) // self._games for size in (self._packed, self._unpacked))
        if excess := excess_of(*sizes):
            self._has_warned = True
            self._notifier.warn(
                f"at this rate, 100 games will take {excess}. Stop, and resume with a "
                f"lower {option('keep_thoughts')}. Or afterwards, "
                + how_to_trim(str(self._output.path))
            )
