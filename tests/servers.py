"""Real HTTP servers on loopback, which behave as a test tells them to."""

import itertools
import json
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pacbench.players.cutting import NOTICE

WARM_UP = 3  # requests before the first game
PROBE = -1000  # The number of each request that only measures the context.


@dataclass
class Request:
    number: int
    path: str
    headers: dict
    body: dict
    handler: BaseHTTPRequestHandler


@dataclass
class Response:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def nearest_pellet(request):
    routes = request.body["routes"]
    return {way: 1 / (route["nearest_pellet"] or 99) for way, route in routes.items()}


def first_legal(request):
    return {request.body["legal"][0]: 1}


def except_at(numbers, misbehave, behave=first_legal):
    """Misbehaves on the given requests, counted from the first after the warm-up."""
    return lambda request: (misbehave if request.number - WARM_UP in numbers else behave)(request)


class Server:
    """A behaviour returns a Response, JSON for a 200, or None to drop the connection."""

    def __init__(self, behaviour, tls=None, port=0):
        self.behaviour = behaviour
        self.requests, self.probes = [], []
        self.closing = threading.Event()
        numbers = itertools.count()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                data = self.rfile.read(int(self.headers["Content-Length"]))
                if owner.closing.is_set():  # An open connection outlives its server.
                    self.close_connection = True
                    return
                is_probe = NOTICE.encode() in data
                number = PROBE if is_probe else next(numbers)
                request = Request(number, self.path, dict(self.headers), json.loads(data), self)
                (owner.probes if is_probe else owner.requests).append(request)
                self.close_connection = True
                with suppress(ConnectionError):
                    if (response := owner.answer(request)) is not None:
                        # Reuse is much quicker, but a false length shows only when it closes.
                        self.close_connection = "Content-Length" in getattr(response, "headers", ())
                        send(
                            self, response if isinstance(response, Response) else Response(response)
                        )

        self._http = ThreadingHTTPServer(("127.0.0.1", port), Handler, bind_and_activate=False)
        self._http.request_queue_size = 128
        self._http.server_bind()
        self._http.server_activate()
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        """A stand-in's own fault stops the run at once, where a crash would be waited out."""
        try:
            return self.behaviour(request)
        except ConnectionError:
            raise
        except Exception:
            traceback.print_exc()
            return Response({"error": "the stand-in failed"}, 401)

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()


def send(handler, response):
    body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
    handler.send_response_only(response.status)
    for name, value in {"Content-Length": len(body), **response.headers}.items():
        handler.send_header(name, str(value))
    handler.end_headers()
    handler.wfile.write(body)
