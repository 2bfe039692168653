"""Serves a Python function over HTTP in the `odds` or the `chat` protocol."""

import json
import logging
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from aiohttp import web
from anyio import CapacityLimiter, to_thread
from anyio.from_thread import start_blocking_portal

from pacbench._util.console import write_or_give_up
from pacbench._util.portal import blocking
from pacbench.errors import PacbenchError, reason
from pacbench.players.chat import ChatReply, as_chat_reply, takes_a_temperature
from pacbench.players.http.protocols.failures import RAISED
from pacbench.players.secrets import print_exception
from pacbench.prompts.reading.answers import parse_json

_MAX_REQUEST_BYTES = 1 << 20
_SILENT = logging.Logger("silent", logging.CRITICAL)  # aiohttp quotes bad headers, keys and all.

Function = Callable[[Any], Any]


class RefusedError(Exception):
    """A served function raises this to answer with an HTTP status and a reason."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def on_messages(chat: Callable[..., Any]) -> Function:
    """Returns a function that gives a chat function a request's messages, and its temperature."""
    takes_it = takes_a_temperature(chat)

    def answer(request: dict[str, Any]) -> Any:
        temperature = request.get("temperature")
        if takes_it and temperature is not None:
            return chat(request["messages"], temperature=temperature)
        if temperature:  # Every run sends 0 unless it is told otherwise.
            raise RefusedError(400, "the served function has no parameter named temperature")
        return chat(request["messages"])

    return answer


def serve_forever(function: Function, host: str, port: int, is_chat: bool = False) -> None:
    with serving(function, host, port, is_chat) as url:
        write_or_give_up(sys.stdout, f"Listening on {url}\n")
        while True:
            time.sleep(1)


@contextmanager
def serving(function: Function, host: str, port: int, is_chat: bool = False) -> Iterator[str]:
    """Serves a function that takes a whole request, and yields its URL."""
    one_at_a_time = CapacityLimiter(1)  # Few models can be shared between threads.

    async def handle(request: web.Request) -> web.Response:
        body = None
        with suppress(web.HTTPRequestEntityTooLarge, web.RequestPayloadError):
            body = parse_json(await request.read())
        if not isinstance(body, dict):
            return _error(400, "send a JSON object of under 1 MiB, as pacbench record does")
        if is_chat and "messages" not in body:
            return _error(400, f"this is a chat function: ask it at {url}")
        return await to_thread.run_sync(
            _respond, function, body, is_chat, abandon_on_cancel=True, limiter=one_at_a_time
        )

    app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
    app.router.add_post("/{path:.*}", handle)
    runner = web.AppRunner(app, access_log=None, logger=_SILENT, shutdown_timeout=0.01)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with start_blocking_portal() as portal, socket.socket(family) as listener:
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((host, port))
        except OSError as error:
            raise PacbenchError(f"cannot listen on {host}, port {port}: {reason(error)}") from None
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        url += "/v1/chat/completions" if is_chat else ""
        portal.call(runner.setup)
        try:
            portal.call(web.SockSite(runner, listener, backlog=256).start)
            yield url
        finally:
            portal.call(runner.cleanup)


@blocking
async def _wait_for(answer: Awaitable[Any]) -> Any:
    """Runs an async function on a loop of its own, so that it cannot hold up the server's."""
    return await answer


def _respond(function: Function, body: dict[str, Any], is_chat: bool) -> web.Response:
    try:
        answer = function(body)
        answer = _wait_for(answer) if isinstance(answer, Awaitable) else answer
        # The standard encoder keeps NaN, which must be refused and not read as "no odds".
        text = json.dumps(_completion(answer) if is_chat else _odds(answer), default=float)
        return web.json_response(text=text)
    except RefusedError as error:
        return _error(error.status, str(error))
    except BaseException as error:
        print_exception()  # Its message may hold a key, so it stays on this side.
        said = f"the served function raised {type(error).__name__}: see its server's log"
        return web.json_response({"error": said, RAISED: True}, status=500)


def _error(status: int, text: str) -> web.Response:
    return web.json_response({"error": text}, status=status)


def _completion(returned: object) -> dict[str, Any]:
    written = as_chat_reply(returned)
    message = {"role": "assistant", "content": written.text, "reasoning": written.thought or None}
    choice = {
        "index": 0,
        "message": message,
        "finish_reason": "length" if written.cut_off else "stop",
    }
    return {"choices": [choice], "usage": usage_fields(written)}


def usage_fields(written: ChatReply) -> dict[str, float | None]:
    return {
        "prompt_tokens": written.tokens_in,
        "completion_tokens": written.tokens_out,
        "cost": written.cost_usd,
    }


def _odds(answer: object) -> dict[str, Any]:
    if not isinstance(answer, str | Mapping):
        raise TypeError(f"return a direction or a dict of odds, not {type(answer).__name__}")
    return {answer: 1} if isinstance(answer, str) else dict(answer)
