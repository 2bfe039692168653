"""A Python function behind the `odds` protocol, or a chat function behind `chat`."""

import importlib
import importlib.util
import json
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import ModuleType
from typing import Any

import orjson

from pacbench._util.blocking import blocking
from pacbench.errors import PacbenchError, UsageError, reason
from pacbench.players.calling import awaited
from pacbench.players.chat import ChatReply, as_chat_reply
from pacbench.players.http.protocols.failures import RAISED
from pacbench.players.secrets import print_exception
from pacbench.prompts.reading.answers import parse_json

_MAX_REQUEST_BYTES = 1 << 20

Function = Callable[[Any], Any]

_waited_for = blocking(awaited)


def load_function(target: str) -> Function:
    place, _, name = target.rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"name the function as FILE.py:FUNCTION or MODULE:FUNCTION, not {target}")
    module = _load_module(place)
    try:
        function = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise UsageError(f"{place} has no {name}") from None
    if not callable(function):
        raise UsageError(f"{name} in {place} is no function")
    return function


def _load_module(place: str) -> ModuleType:
    path = Path(place)
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise PacbenchError(f"cannot read {place}: there is no such file")
    sys.path.insert(0, str(path.resolve().parent if is_file else Path.cwd()))  # As Python would.
    try:
        return _run_file(path) if is_file else importlib.import_module(place)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise PacbenchError(f"there is no module {place}") from None
        print_exception()
        raise PacbenchError(f"{place} failed as it was loaded") from None


def _run_file(path: Path) -> ModuleType:
    """Under its own name if that is free, so that what it has pickled can be loaded."""
    name = f"served_{path.stem}" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class RefusedError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class FunctionServer(ThreadingHTTPServer):
    """The function takes a whole request. Calls take turns, as few models can be shared."""

    request_queue_size = 256

    def __init__(self, function: Function, host: str, port: int, is_chat: bool = False) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._function = function
        self._is_chat = is_chat
        self._turn = threading.Lock()
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise PacbenchError(f"cannot listen on {host}, port {port}: {reason(error)}") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}"
        self.url += "/v1/chat/completions" if is_chat else ""

    def answer(self, request: Any) -> tuple[int, bytes]:
        if not isinstance(request, dict):
            return 400, orjson.dumps({"error": "send a JSON object, as pacbench record does"})
        if self._is_chat and "messages" not in request:
            return 400, orjson.dumps({"error": f"this is a chat function: ask it at {self.url}"})
        with self._turn:
            try:
                answer = _waited_for(self._function(request))
                return 200, _completion(answer) if self._is_chat else _encoded(answer)
            except RefusedError as error:
                return error.status, orjson.dumps({"error": str(error)})
            except Exception as error:
                print_exception()  # Its words may hold a key, so they stay on this side.
                said = f"the served function raised {type(error).__name__}: see its server's log"
                return 500, orjson.dumps({"error": said, RAISED: True})


def _completion(returned: object) -> bytes:
    written = as_chat_reply(returned)
    message = {"role": "assistant", "content": written.text, "reasoning": written.thought or None}
    choice = {
        "index": 0,
        "message": message,
        "finish_reason": "length" if written.cut_off else "stop",
    }
    return json.dumps({"choices": [choice], "usage": usage_fields(written)}, default=float).encode()


def usage_fields(written: ChatReply) -> dict[str, float | None]:
    return {
        "prompt_tokens": written.tokens_in,
        "completion_tokens": written.tokens_out,
        "cost": written.cost_usd,
    }


def _encoded(answer: object) -> bytes:
    if isinstance(answer, str):
        answer = {answer: 1}
    if not isinstance(answer, Mapping):
        raise TypeError(f"return a direction or a dict of odds, not {type(answer).__name__}")
    # The standard encoder keeps NaN, which must be refused and not read as "no odds".
    return json.dumps(dict(answer), default=float).encode()


class _Handler(BaseHTTPRequestHandler):
    server: FunctionServer
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # One packet a reply, or a reused connection stalls for 40 ms.

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        is_readable = length.isdecimal() and len(length) < 9 and int(length) <= _MAX_REQUEST_BYTES
        self.close_connection |= not is_readable
        status, body = self.server.answer(is_readable and parse_json(self.rfile.read(int(length))))
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with suppress(ConnectionError):  # The recorder has stopped waiting.
            super().handle()
