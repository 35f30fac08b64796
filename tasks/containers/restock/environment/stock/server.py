"""Keeps its counts in a file, so that they are part of its container's state."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

STOCK = Path("/app/stock.json")


class Shelves(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(STOCK.read_bytes())

    def do_PUT(self) -> None:
        counts = json.loads(STOCK.read_text())
        counts[self.path[1:]] = int(self.rfile.read(int(self.headers["Content-Length"])))
        STOCK.write_text(json.dumps(counts, sort_keys=True))
        self.do_GET()


HTTPServer(("", 8000), Shelves).serve_forever()
