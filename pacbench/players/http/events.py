"""An event stream: following it as it comes, and reading its events afterwards."""

import codecs
import re
from typing import Any

from sseclient import SSEClient

from pacbench.prompts.reading.answers import parse_json

_OPENINGS = (b"data:", b"event:", b"error:", b"id:", b"retry:", b":")
_ERROR_FIELD = re.compile(rb"(?<![^\r\n])error:")  # llama.cpp's, which the standard would ignore.
_NEWS = re.compile(rb"(?:data|error):(?!\s*(?:\{\s*\}|\[DONE\]|ping|keep.?alive)?\s*$)", re.I)
_PING = re.compile(rb'data: ?\{ ?"type": ?"(?:ping|keepalive)"')
_LAST_EVENT = re.compile(
    rb'data: ?\[DONE\]|"type": ?"(?:message_stop|response\.(?:completed|incomplete|failed))"'
)
_STOP_REASON = re.compile(rb'"(?:finish_reason|finishReason|stop_reason)": ?"\w')
_LONGEST_LINE = 1 << 16  # Of one that is still coming. Its start says what it is.
_SECONDS_TO_CLOSE = 0.1
_SECONDS_FOR_THE_COUNTS = 2


class StreamMonitor:
    """Tells a model's words from what only keeps a connection alive, cheaply and on the clock."""

    def __init__(self) -> None:
        self.seconds_to_end: float | None = None  # What is left to wait, once the answer is whole.
        self._line = b""

    def has_news(self, chunk: bytes) -> bool:
        *lines, self._line = re.split(rb"[\r\n]", self._line + chunk)
        self._line = self._line[:_LONGEST_LINE]
        lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]
        for line in lines:
            if _LAST_EVENT.search(line):
                self.seconds_to_end = _SECONDS_TO_CLOSE
            elif self.seconds_to_end is None and _STOP_REASON.search(line):
                self.seconds_to_end = _SECONDS_FOR_THE_COUNTS
        return any(_NEWS.match(line) and not _PING.match(line) for line in [*lines, self._line])


def looks_like_a_stream(body: bytes) -> bool:
    return body.removeprefix(codecs.BOM_UTF8).lstrip().startswith(_OPENINGS)


def events_in(body: bytes) -> list[Any]:
    """The data of each. An error of any form, or a damaged event, becomes `{"error": ...}`."""
    standard = _ERROR_FIELD.sub(b"event: error\ndata:", body)
    found: list[Any] = []
    for event in SSEClient(iter([standard])).events():
        data = parse_json(event.data)
        if event.event == "error" and not (isinstance(data, dict) and data.get("error")):
            data = {"error": data or event.data or "the stream reported an error"}
        elif data is None and event.data.startswith("{"):
            data = {"error": "the stream broke off"}
        found.append(event.data if data is None else data)
    return found
