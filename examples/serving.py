"""The HTTP plumbing that the model examples share."""

import json
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer


def serve(answer: Callable[[dict], dict], port: int) -> None:
    """Answer each JSON request on loopback, one at a time, until interrupted."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, reply = 200, answer(request)
            except (KeyError, TypeError, ValueError) as error:
                status, reply = 400, {"error": f"unexpected request: {error!r}"}
            body = json.dumps(reply).encode()
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
        try:
            server.serve_forever()
        except KeyboardInterrupt:
            return
