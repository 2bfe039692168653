"""Answers in 100 ms, and reports as its cost how many milliseconds it really held the request.

It is a bare protocol, so that no web framework's time is taken for the recorder's.
"""

import asyncio
import time

import orjson


class Exchange(asyncio.Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport, self.received = transport, b""

    def data_received(self, data: bytes) -> None:
        if not self.received:
            self.started = time.perf_counter()
        self.received += data
        try:
            routes = orjson.loads(self.received.partition(b"\r\n\r\n")[2])["routes"]
        except orjson.JSONDecodeError:
            return  # More is on its way.
        odds = {way: 1 / (route["nearest_pellet"] or 99) for way, route in routes.items()}
        asyncio.get_running_loop().call_later(0.1, self.answer, odds)

    def answer(self, odds: dict[str, float]) -> None:
        body = orjson.dumps(odds | {"costUsd": (time.perf_counter() - self.started) * 1000})
        self.transport.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        self.transport.close()


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Exchange, "127.0.0.1", 0)
    print(f"Listening on http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
