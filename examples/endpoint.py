"""A complete pacbench endpoint. Run `python endpoint.py [PORT]`, then replace `decide`."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def decide(question: dict) -> dict[str, float]:
    """Weigh each legal direction: near pellets are good, and near ghosts are bad."""
    odds = {}
    for direction, route in question["routes"].items():
        in_danger = route["ghost_approaching"] and route["nearest_ghost"] < route["length"] + 4
        odds[direction] = (0.01 if in_danger else 1) / (route["nearest_pellet"] or 99)
    return {direction: weight / sum(odds.values()) for direction, weight in odds.items()}


class Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1  # Keep connections, and reply in one packet.

    def do_POST(self) -> None:
        question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(decide(question)).encode()
        self.send_response_only(200)  # Unlike send_response, this logs nothing.
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 8787
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
