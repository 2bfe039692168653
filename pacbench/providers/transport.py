"""One timed HTTP exchange."""

import asyncio
import errno
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import aiohttp

from pacbench import __version__
from pacbench.errors import EndpointError, UsageError
from pacbench.providers.access import Access
from pacbench.providers.network import handshake_error, proxy_for, tls_advice, tls_context

MAX_BODY_BYTES = 1 << 20
_CONNECT_SECONDS = 10
_STALL_MS = 30


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes | None  # None if it is over the limit
    latency_ms: int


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

    def elapsed_ms(self) -> int | None:
        if self.started_ns is None:
            return None
        return -((self.started_ns - time.perf_counter_ns()) // 1_000_000)


async def _on_sent(_session: object, context: SimpleNamespace, _params: object) -> None:
    context.trace_request_ctx["stopwatch"].start()


def _open_session(headers: Mapping[str, str], *, reuse: bool) -> aiohttp.ClientSession:
    trace = aiohttp.TraceConfig()
    # The body is one chunk, and the headers go out with it.
    trace.on_request_chunk_sent.append(_on_sent)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=not reuse, ssl=tls_context()),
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
    """Reuses connections for https, where TLS is costly, and for one quick game at a time.

    Python's http.server, which many endpoints use, serves one connection at a time, and can
    stall every answer on a reused one for 40 ms. So over plain http, two slow answers in a row
    or a dropped connection end reuse for good. The warm-up is long enough to find that out.
    """

    def __init__(self, access: Access, headers: Mapping[str, str], games_at_once: int) -> None:
        self._headers = headers
        self._access = access
        self._proxy = proxy_for(access.url)
        self._is_reuse_on_trial = not access.is_https and games_at_once == 1
        self._slow_in_a_row = 0
        self._session = _open_session(headers, reuse=access.is_https or self._is_reuse_on_trial)

    async def close(self) -> None:
        await self._session.close()

    async def post(self, body: bytes, limit_seconds: float) -> Response:
        try:
            response = await self._post(body, limit_seconds)
        except NoResponseError as error:
            if error.waited_ms is not None:
                await self._end_trial_of_reuse()
            raise
        self._slow_in_a_row = self._slow_in_a_row + 1 if response.latency_ms > _STALL_MS else 0
        if self._slow_in_a_row == 2:
            await self._end_trial_of_reuse()
        return response

    async def _end_trial_of_reuse(self) -> None:
        if self._is_reuse_on_trial:
            self._is_reuse_on_trial = False
            await self._session.close()
            self._session = _open_session(self._headers, reuse=False)

    async def _post(self, body: bytes, limit_seconds: float) -> Response:
        stopwatch = _Stopwatch(asyncio.timeout(None), limit_seconds)
        try:
            async with (
                stopwatch.timeout,
                self._session.post(
                    self._access.url,
                    data=body,
                    proxy=self._proxy,
                    allow_redirects=False,
                    trace_request_ctx={"stopwatch": stopwatch},
                ) as response,
            ):
                content = await _read_capped(response)
                latency_ms = stopwatch.elapsed_ms() or 0
                return Response(response.status, response.headers, content, latency_ms)
        except aiohttp.InvalidURL:
            raise UsageError("the URL, or the proxy's, is not valid") from None
        except (aiohttp.ClientError, OSError) as error:
            if tls_error := handshake_error(error):
                cause = self._access.for_message(str(tls_error))
                raise EndpointError(
                    f"TLS failed with {self._access.shown} ({cause}): {tls_advice(tls_error)}"
                ) from None
            is_silence = stopwatch.timeout.expired()
            raise NoResponseError(_describe(error), stopwatch.elapsed_ms(), is_silence) from None


async def _read_capped(response: aiohttp.ClientResponse) -> bytes | None:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            return None
    return bytes(content)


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
