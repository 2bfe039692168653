# Compiled with mypyc: annotations are checked at run time.
"""The JSON objects in a replay's text."""

from typing import Any

import orjson

from pacbench.errors import ReplayError


class Lines:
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

    def last(self) -> dict[str, Any]:
        """Returns the last line, and leaves the position as it is."""
        return self._parse(self._lines[-1])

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
