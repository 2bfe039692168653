"""Answers in 100 ms, and reports as its cost how many milliseconds it really held the request."""

import asyncio
import socket
import time

import orjson
from aiohttp import web


async def answer(request: web.Request) -> web.Response:
    started = time.perf_counter()
    routes = orjson.loads(await request.read())["routes"]
    odds = {way: 1 / (route["nearest_pellet"] or 99) for way, route in routes.items()}
    await asyncio.sleep(0.1)
    held_ms = (time.perf_counter() - started) * 1000
    return web.Response(body=orjson.dumps(odds | {"costUsd": held_ms}))


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/", answer)
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"Listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)
