"""The wire: one timed HTTP request, with the proxy and the TLS roots that the machine names."""

import asyncio
import codecs
import errno
import ipaddress
import os
import re
import socket
import ssl
import sys
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp
import orjson

from pacbench import __version__
from pacbench.errors import EndpointError, UsageError
from pacbench.players.heartbeat import Heartbeat
from pacbench.players.http.access import Access

_MAX_BODY_BYTES = 1 << 20
_MAX_LONG_BODY_BYTES = 128 << 20  # A stream, or a reply with logprobs, has a record for each token.
_LONGEST_STREAM_MS = 3_600_000
_LONGEST_LINE = 1 << 16  # Of one that is still coming. Its start says what it is.
_KEEP_ALIVE_SECONDS = 60
_CONNECT_SECONDS = 10
_SECONDS_TO_CLOSE = 0.1
_SECONDS_FOR_THE_COUNTS = 2
_NEWS = re.compile(rb"(?:data|error):(?!\s*(?:\{\s*\}|\[DONE\]|ping|keep.?alive)?\s*$)", re.I)
_PING = re.compile(rb'data: ?\{ ?"type": ?"(?:ping|keepalive)"')
_LAST_EVENT = re.compile(
    rb'data: ?\[DONE\]|"type": ?"(?:message_stop|response\.(?:completed|incomplete|failed))"'
)
_STOP_REASON = re.compile(rb'"(?:finish_reason|finishReason|stop_reason)": ?"\w')


class Response(NamedTuple):
    """What came of one request. The body is parsed later, off the clock."""

    status: int | None  # None if there was no response.
    headers: Mapping[str, str] = {}
    body: bytes = b""
    latency_ms: int = 0
    idle_ms: int = 0  # The part of the latency in which only keep-alives came.
    error: str | None = None  # Why there was no response, or why its body was not read.
    was_sent: bool = True
    is_stream: bool = False
    fell_silent: bool = False
    has_stalled: bool = False  # Whether this process stood still meanwhile.


class Transport:
    """Reuses connections over https, where TLS is costly, and on Linux for one game at a time.

    Python's http.server, which many endpoints use, serves one connection at a time. On a reused
    one it also holds a body back until its headers are acknowledged, which only Linux can hasten.
    """

    def __init__(self, access: Access, headers: Mapping[str, str], at_once: int) -> None:
        self.access = access
        self.was_reached = False
        self.absences = 0  # The requests that found nothing listening.
        self._proxy = proxy_for(access.url)
        reuse = access.is_https or (at_once == 1 and sys.platform == "linux")
        own = {"Content-Type": "application/json", "User-Agent": f"pacbench/{__version__}"}
        trace = aiohttp.TraceConfig()
        trace.on_request_chunk_sent.append(_on_sent)  # The headers go out with the only chunk.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, force_close=not reuse, ssl=tls_context(), socket_factory=_keep_alive_socket
            ),
            headers={**own, **headers},
            skip_auto_headers=["Accept", "Accept-Encoding"],
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS),
            trace_configs=[trace],
        )
        self.heartbeat = Heartbeat()

    async def close(self) -> None:
        self.heartbeat.stop()
        await self._session.close()

    async def post(self, url: str, body: Any, limit_seconds: float, may_be_long: bool) -> Response:
        """Sends JSON. For a stream, the time limit applies to each silence and not to the whole."""
        stalls, reader = self.heartbeat.stalls(), _TimedReader(limit_seconds, may_be_long)
        # llama.cpp drops a connection after a stream, with no word, which would cost a retry.
        is_single_use = body.get("stream") and not self.access.is_https
        try:
            async with (
                reader.timeout,
                self._session.post(
                    url,
                    data=orjson.dumps(body),
                    headers={"Connection": "close"} if is_single_use else None,
                    proxy=self._proxy,
                    allow_redirects=False,
                    trace_request_ctx={"reader": reader},
                ) as incoming,
            ):
                await reader.read(incoming)
            response = reader.response()
        except aiohttp.InvalidURL:
            raise UsageError("the URL, or the proxy's, is not valid") from None
        except (aiohttp.ClientError, OSError) as error:
            _raise_for_handshake(error, self.access)
            response = reader.response(_describe(error))
        self.was_reached |= response.was_sent
        self.absences += not response.was_sent
        return response._replace(has_stalled=self.heartbeat.stalls() > stalls)


class _TimedReader:
    """Reads one response, and times it up to the last chunk that is more than a keep-alive."""

    def __init__(self, limit_seconds: float, may_be_long: bool) -> None:
        self.timeout = asyncio.timeout(None)
        self._limit_seconds = limit_seconds
        self._limit_bytes = _MAX_LONG_BODY_BYTES if may_be_long else _MAX_BODY_BYTES
        self._head = Response(None)
        self._content = bytearray()
        self._line = b""  # The stream's last line, which has not ended yet.
        self._started_ns = self._latency_ms = self._idle_ms = 0
        self._seconds_to_end: float | None = None  # What is left to wait, once the answer is whole.

    def start(self) -> None:
        """Runs as the request goes out, so connecting and TLS are never charged to the model."""
        self._started_ns = time.perf_counter_ns()
        self._wait_afresh()

    async def read(self, incoming: aiohttp.ClientResponse) -> None:
        _acknowledge_now(incoming)
        is_stream = incoming.status == 200 and incoming.content_type == "text/event-stream"
        self._head = Response(incoming.status, incoming.headers, is_stream=is_stream)
        self._limit_bytes = _MAX_LONG_BODY_BYTES if is_stream else self._limit_bytes
        self._latency_ms, heard_ms, idle_ms = self._elapsed_ms(), 0, 0
        async for chunk in incoming.content.iter_any():
            before_ms, heard_ms = heard_ms, self._elapsed_ms()
            self._content += chunk
            if len(self._content) > self._limit_bytes:
                return
            ending = self._seconds_to_end
            if has_news := self._follow_stream(chunk) if is_stream else not chunk.isspace():
                self._latency_ms, self._idle_ms = heard_ms, idle_ms
            else:
                idle_ms += heard_ms - before_ms
            is_at_work = has_news or self._seconds_to_end != ending
            if is_stream and is_at_work and heard_ms < _LONGEST_STREAM_MS:
                self._wait_afresh()

    def response(self, error: str | None = None) -> Response:
        """Returns what was read. A stream is kept after an error, as it may still be whole."""
        head = self._head._replace(latency_ms=self._latency_ms, fell_silent=self.timeout.expired())
        if error and not head.is_stream:
            lost = Response(None, latency_ms=self._elapsed_ms(), error=error)
            return lost._replace(was_sent=bool(self._started_ns), fell_silent=head.fell_silent)
        if len(self._content) > self._limit_bytes:
            return head._replace(error=f"the reply is larger than {self._limit_bytes >> 20} MiB")
        return head._replace(body=bytes(self._content), idle_ms=self._idle_ms)

    def _follow_stream(self, chunk: bytes) -> bool:
        """Notes the answer's end, and returns whether the chunk is more than a keep-alive."""
        *lines, self._line = re.split(rb"[\r\n]", self._line + chunk)
        self._line = self._line[:_LONGEST_LINE]
        lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]
        for line in lines:
            if _LAST_EVENT.search(line):
                self._seconds_to_end = _SECONDS_TO_CLOSE
            elif self._seconds_to_end is None and _STOP_REASON.search(line):
                self._seconds_to_end = _SECONDS_FOR_THE_COUNTS
        return any(_NEWS.match(line) and not _PING.match(line) for line in [*lines, self._line])

    def _wait_afresh(self) -> None:
        seconds = self._seconds_to_end or self._limit_seconds
        self.timeout.reschedule(asyncio.get_running_loop().time() + seconds)

    def _elapsed_ms(self) -> int:
        """Returns the time since the request went out, rounded up, or 0 if it never did."""
        return self._started_ns and -((self._started_ns - time.perf_counter_ns()) // 1_000_000)


async def _on_sent(_session: object, context: SimpleNamespace, _params: object) -> None:
    context.trace_request_ctx["reader"].start()


def _keep_alive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Opens a socket with TCP keep-alives, as routers forget a connection in a long silence."""
    opened = socket.socket(*address[:3])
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


def proxy_for(url: str) -> str | None:
    """Returns the environment's proxy. aiohttp's own lookup adds a millisecond to every answer."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    names = [host, f"[{host}]:{port}" if ":" in host else f"{host}:{port}"]
    if is_this_machine(host) or any(map(urllib.request.proxy_bypass, names)):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    if proxy and not proxy.lower().startswith(("http://", "https://")):
        raise UsageError(
            "only HTTP proxies are supported, and the environment names another kind: set "
            f"{parts.scheme.upper()}_PROXY to an HTTP one, or add the host to NO_PROXY"
        )
    return proxy


def is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified  # Servers print 0.0.0.0 as their own.


def tls_context() -> ssl.SSLContext | bool:
    """Returns the system's roots on macOS and Windows, and elsewhere True, for OpenSSL's."""
    has_own_roots = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    if has_own_roots or sys.platform not in ("darwin", "win32"):
        return True
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _raise_for_handshake(error: Exception, access: Access) -> None:
    """Raises EndpointError if TLS was refused. If it just broke off, the connection was dropped."""
    cause = getattr(error, "certificate_error", None) or error.__cause__ or error
    if not isinstance(error, aiohttp.ClientSSLError) or isinstance(cause, ssl.SSLEOFError):
        return
    advice = (  # Never to drop TLS, which would send the key in clear.
        "if the certificate is sound, this Python lacks its root: name a file of roots in "
        "SSL_CERT_FILE"
        if isinstance(cause, ssl.SSLCertVerificationError)
        else "check that this is the port on which the server speaks TLS"
    )
    said = access.for_message(str(cause))
    raise EndpointError(f"TLS failed with {access.shown} ({said}): {advice}") from None


def _describe(error: Exception) -> str:
    """Describes an error without aiohttp's words, which can quote the URL or a proxy's password."""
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
