# Compiled with mypyc: annotations are checked at run time.
"""Re-simulates a replay from its inputs, and compares everything else that it claims."""

from __future__ import annotations

from typing import Any

import orjson

from pacbench.errors import ReplayError, UnusableAnswerError
from pacbench.referee import Referee
from pacbench.replay.container import read_file, unpack
from pacbench.replay.fields import read_header, read_reply
from pacbench.replay.records import Replay, show, state_text


def load_replay(path: str) -> Replay:
    """The verified game in a file. A ReplayError names the file."""
    try:
        return verify_bytes(read_file(path))
    except ReplayError as error:
        raise ReplayError(f"{path}: {error}") from None


def verify_bytes(data: bytes) -> Replay:
    """The verified game in a file's bytes. Any other bytes raise ReplayError."""
    lines = _Lines(unpack(data))
    header = lines.next()
    if header is None:
        raise ReplayError("the file holds no text")
    seed, settings = read_header(header)
    referee = settings.referee(seed)
    while not referee.game.is_over():
        _verify_decision(referee, lines.next())
    replay = Replay(settings, referee)
    _verify_ending(replay, lines.next())
    if lines.has_more():
        raise ReplayError("there is trailing data after the end line")
    return replay


class _Lines:
    """Parses each line only when it is reached, so that a flood of lines costs nothing."""

    def __init__(self, text: bytes) -> None:
        self._lines = text.rstrip().split(b"\n")
        self._number = 0

    def has_more(self) -> bool:
        return self._number < len(self._lines)

    def next(self) -> dict[str, Any] | None:
        while self.has_more():
            text = self._lines[self._number]
            self._number += 1
            if len(text) > 0 and (text[0] == ord("{") or not text.isspace()):
                return self._parse(text)
        return None

    def _parse(self, text: bytes) -> dict[str, Any]:
        try:
            line = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise ReplayError(self._explain(text, error.msg)) from None
        if not isinstance(line, dict):
            raise ReplayError(f"line {self._number} is not a JSON object")
        return line

    def _explain(self, text: bytes, cause: str) -> str:
        if text.strip() == b"{" and self.has_more():
            return "the JSON is spread over several lines: `jq -c` puts each record back on one"
        if self._number == 1 and not text.lstrip().startswith(b"{"):
            return "this is not a replay: it is neither zstd nor JSON Lines"
        if not self.has_more() and not text.endswith(b"}"):
            return f"the file is cut off in line {self._number}"
        return f"line {self._number} is not valid JSON ({cause})"


def _verify_decision(referee: Referee, line: dict[str, Any] | None) -> None:
    index, tick = len(referee.decisions), referee.game.tick
    try:
        if line is None:
            raise ReplayError("the file is cut off before the game is over")
        if "end" in line and "outcome" not in line:
            raise ReplayError("the replay ends here, but the game is not over")
        _expect_number(line, "tick", tick)
        decision = referee.play(read_reply(line, referee.deadline_ms))
        _expect_text(line, "state", state_text(decision.state))
        _expect_text(line, "move", decision.move)
        _expect_number(line, "wait", decision.wait)
    except (ReplayError, UnusableAnswerError) as error:
        raise ReplayError(f"decision {index}, tick {tick}: {error}") from None


def _verify_ending(replay: Replay, line: dict[str, Any] | None) -> None:
    ending = replay.ending
    if line is None:
        raise ReplayError("the file is cut off: it has no end line")
    if "outcome" in line and "end" not in line:
        raise ReplayError(
            f"decision {ending.decisions}, tick {ending.ticks}: "
            "the game is over, but the replay goes on"
        )
    try:
        for key, value in ending._asdict().items():
            if isinstance(value, str):
                _expect_text(line, key, value)
            else:
                _expect_number(line, key, value)
    except ReplayError as error:
        raise ReplayError(f"end line, tick {ending.ticks}: {error}") from None


def _expect_number(line: dict[str, Any], key: str, recomputed: int) -> None:
    recorded = line.get(key)
    if not isinstance(recorded, int) or isinstance(recorded, bool) or recorded != recomputed:
        raise _mismatch(line, key, recomputed)


def _expect_text(line: dict[str, Any], key: str, recomputed: str) -> None:
    recorded = line.get(key)
    if not isinstance(recorded, str) or recorded != recomputed:
        raise _mismatch(line, key, recomputed)


def _mismatch(line: dict[str, Any], key: str, recomputed: object) -> ReplayError:
    recorded = f"recorded as {show(line[key])}" if key in line else "missing"
    return ReplayError(f"{key} is {recorded}, but recomputed as {show(recomputed)}")
