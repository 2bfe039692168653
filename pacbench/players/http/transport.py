"""One timed HTTP exchange."""

import asyncio
import errno
import os
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import aiohttp

from pacbench import __version__
from pacbench.errors import EndpointError, UsageError
from pacbench.players.http.access import Access
from pacbench.players.http.events import StreamMonitor
from pacbench.players.http.network import handshake_error, proxy_for, tls_advice, tls_context

MAX_BODY_BYTES = 1 << 20
MAX_LONG_BODY_BYTES = 128 << 20  # A stream, or a reply with logprobs, has a record for each token.
_LONGEST_STREAM_SECONDS = 3600
_KEEP_ALIVE_SECONDS = 60
_CONNECT_SECONDS = 10


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes | None  # None if it is over the limit
    latency_ms: int
    limit_bytes: int = MAX_BODY_BYTES
    is_stream: bool = False
    has_stalled: bool = False  # A stream that fell silent, and was given up.
    idle_ms: int = 0  # Of the latency, spent on nothing but keeping the connection alive.


class Request(NamedTuple):
    url: str
    body: bytes
    limit_seconds: float  # Of silence, if the reply is a stream.
    limit_bytes: int = MAX_BODY_BYTES


class NoResponseError(Exception):
    """The connection failed or stalled. `waited_ms` is None if the request was never sent."""

    def __init__(self, cause: str, waited_ms: int | None, is_silence: bool) -> None:
        super().__init__(cause)
        self.is_silence = is_silence
        self.waited_ms = waited_ms


@dataclass
class _Stopwatch:
    """Starts when the request goes out, so connecting and TLS are never charged to the model."""

    timeout: asyncio.Timeout
    limit_seconds: float
    started_ns: int | None = None

    def start(self) -> None:
        self.started_ns = time.perf_counter_ns()
        self.timeout.reschedule(asyncio.get_running_loop().time() + self.limit_seconds)

    def hear(self, seconds_to_end: float | None) -> None:
        """While a stream flows, the model is still at work."""
        if (self.elapsed_ms() or 0) < _LONGEST_STREAM_SECONDS * 1000:
            seconds = seconds_to_end or self.limit_seconds
            self.timeout.reschedule(asyncio.get_running_loop().time() + seconds)

    def elapsed_ms(self) -> int | None:
        if self.started_ns is None:
            return None
        return -((self.started_ns - time.perf_counter_ns()) // 1_000_000)


async def _on_sent(_session: object, context: SimpleNamespace, _params: object) -> None:
    context.trace_request_ctx["stopwatch"].start()


def _keep_alive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Routers forget a connection that is silent through a long thought."""
    family, kind, protocol, *_ = address
    opened = socket.socket(family, kind, protocol)
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # macOS has the second.
        if hasattr(socket, name):
            opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE_SECONDS)
    return opened


def _acknowledge_now(response: aiohttp.ClientResponse) -> None:
    if sys.platform == "linux" and response.connection and response.connection.transport:
        with suppress(OSError, AttributeError):  # It may have been closed already.
            opened = response.connection.transport.get_extra_info("socket")
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def _open_session(headers: Mapping[str, str], *, reuse: bool) -> aiohttp.ClientSession:
    trace = aiohttp.TraceConfig()
    # The body is one chunk, and the headers go out with it.
    trace.on_request_chunk_sent.append(_on_sent)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            limit=0, force_close=not reuse, ssl=tls_context(), socket_factory=_keep_alive_socket
        ),
        headers={
            "Content-Type": "application/json",
            "User-Agent": f"pacbench/{__version__}",
            **headers,
        },
        skip_auto_headers=["Accept", "Accept-Encoding"],
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS),
        trace_configs=[trace],
    )


class Transport:
    """Reuses connections over https, where TLS is costly, and on Linux for one game at a time.

    Python's http.server, which many endpoints use, serves one connection at a time. On a reused
    one it also holds a body back until its headers are acknowledged, which only Linux can hasten.
    """

    def __init__(self, access: Access, headers: Mapping[str, str], at_once: int) -> None:
        self._access = access
        self._proxy = proxy_for(access.url)
        reuse = access.is_https or (at_once == 1 and sys.platform == "linux")
        self._session = _open_session(headers, reuse=reuse)

    async def close(self) -> None:
        await self._session.close()

    async def post(self, request: Request) -> Response:
        stopwatch = _Stopwatch(asyncio.timeout(None), request.limit_seconds)
        reading: _Reading | None = None
        try:
            async with (
                stopwatch.timeout,
                self._session.post(
                    request.url,
                    data=request.body,
                    proxy=self._proxy,
                    allow_redirects=False,
                    trace_request_ctx={"stopwatch": stopwatch},
                ) as response,
            ):
                _acknowledge_now(response)
                reading = _Reading(response, request.limit_bytes)
                await reading.read(stopwatch)
                return reading.response()
        except aiohttp.InvalidURL:
            raise UsageError("the URL, or the proxy's, is not valid") from None
        except (aiohttp.ClientError, OSError) as error:
            if tls_error := handshake_error(error):
                cause = self._access.for_message(str(tls_error))
                raise EndpointError(
                    f"TLS failed with {self._access.shown} ({cause}): {tls_advice(tls_error)}"
                ) from None
            is_silence = stopwatch.timeout.expired()
            if reading and reading.is_stream:  # Its events will show whether it is whole.
                return reading.response()._replace(has_stalled=is_silence)
            raise NoResponseError(_describe(error), stopwatch.elapsed_ms(), is_silence) from None


class _Reading:
    """A body as it comes. It is parsed later, off the clock."""

    def __init__(self, response: aiohttp.ClientResponse, limit_bytes: int) -> None:
        self.is_stream = response.status == 200 and response.content_type == "text/event-stream"
        self._response = response
        self._limit_bytes = MAX_LONG_BODY_BYTES if self.is_stream else limit_bytes
        self._content = bytearray()
        self._latency_ms = self._idle_ms = 0

    async def read(self, stopwatch: _Stopwatch) -> None:
        flow, heard_ms, idle_ms = StreamMonitor(), 0, 0
        self._latency_ms = stopwatch.elapsed_ms() or 0
        async for chunk in self._response.content.iter_any():
            before_ms, heard_ms = heard_ms, stopwatch.elapsed_ms() or 0
            self._content += chunk
            if len(self._content) > self._limit_bytes:
                return
            ending = flow.seconds_to_end
            has_news = flow.has_news(chunk) if self.is_stream else not chunk.isspace()
            if has_news:
                self._latency_ms, self._idle_ms = heard_ms, idle_ms
            else:
                idle_ms += heard_ms - before_ms
            if self.is_stream and (has_news or flow.seconds_to_end != ending):
                stopwatch.hear(flow.seconds_to_end)

    def response(self) -> Response:
        body = bytes(self._content) if len(self._content) <= self._limit_bytes else None
        status, headers = self._response.status, self._response.headers
        response = Response(status, headers, body, self._latency_ms, self._limit_bytes)
        return response._replace(is_stream=self.is_stream, idle_ms=self._idle_ms)


def _describe(error: Exception) -> str:
    """In our own words: aiohttp's can quote the URL and the proxy's password."""
    if isinstance(error, TimeoutError):
        return "no reply came"
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return "the proxy refused the connection"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the host name was not found"
    if isinstance(error, aiohttp.ClientConnectorError):
        return _why_not_connected(error.os_error)
    if isinstance(error, aiohttp.ClientResponseError):
        return "the reply is not HTTP"
    return "the connection was dropped"


def _why_not_connected(error: OSError) -> str:
    if isinstance(error, ConnectionRefusedError):  # Windows gives it the number of another error.
        return "connection refused"
    is_known = error.errno in errno.errorcode and not hasattr(error, "winerror")
    return os.strerror(error.errno).lower() if error.errno and is_known else "cannot connect"
