"""A scripted provider on loopback. It stands in for the volunteer's own web proxy, and answers each
CONNECT itself, over TLS, so agents keep their real host names and nothing leaves this machine.
Asked directly, it is a local model server.

Usage: model_server.py FOLDER. It reads replies.json there, writes ca.pem and requests.jsonl,
prints its port, and ends with its standard input.

Each call to a model takes the next reply, and the last one repeats. A reply is one of
  {"run": command}, {"tool": name, "input": {...}}, {"say": text}, {"refuse": text},
  {"status": code, "error": {...}}, {"drop": true}
and may name another "model". The log gets each call with the disjoint counters that were sent
back. A subagent, whose prompt is "Help.", and a call with no tools are answered at once.
A path that ends in /token refreshes an OAuth login. Any other echoes its headers, and mints a key.
"""

import base64
import hashlib
import itertools
import json
import re
import ssl
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from model_apis import api_of, chat, tools_of, unstreamed

FOLDER = Path(sys.argv[1])
REPLIES = json.loads((FOLDER / "replies.json").read_text())
NUMBERS, TURNS = itertools.count(), itertools.count()
REFRESHED = {
    "access_token": "dummy.refreshed.access",
    "refresh_token": "dummy.refreshed.refresh",
    "expires_in": 3600,
}
ACCOUNT = {
    "id": "dummy",
    "workspace_backend_origin": "NO_CONSTRAINT",
    "account_routing_override": "NO_CONSTRAINT",
}
ASIDE = {"/token": REFRESHED, "/accounts/check": {"accounts": [ACCOUNT]}}
HOSTS = "chatgpt.com *.openai.com *.anthropic.com *.claude.com *.deepseek.com *.kimi.com *.googleapis.com"
LOCK = threading.Lock()


def make_tls():
    def issue(name, *more):
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new.split(), *files, *more], cwd=FOLDER, check=True, capture_output=True)

    names = ",".join(f"DNS:{host}" for host in HOSTS.split())
    issue("ca")
    by_ca = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    issue("server", *by_ca, "-addext", f"subjectAltName={names}")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / "server.pem", FOLDER / "server.key")
    return context


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.request = TLS.wrap_socket(self.connection, server_side=True)
        self.setup()
        self.close_connection = False

    def do_GET(self):
        if self.headers["Upgrade"]:
            self.serve_socket()
        else:
            self.do_POST()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Content-Encoding"] == "zstd":
            body = subprocess.check_output(["zstd", "-d"], input=body)
        api = api_of(self.path)
        if api is None:
            self.note({"body": body.decode(errors="replace")})
            minted = {"headers": dict(self.headers), "raw_key": "dummy.minted.key"}
            known = [body for end, body in ASIDE.items() if self.path.split("?")[0].endswith(end)]
            return self.reply(200, json.dumps((known + [minted])[0]))
        request = json.loads(body)
        reply, events = self.answer(api, request)
        if "status" in reply:
            return self.reply(
                reply["status"], json.dumps({"type": "error", "error": reply["error"]})
            )
        if not request.get("stream") and "streamGenerate" not in self.path:
            whole = "{" if "drop" in reply else json.dumps(unstreamed(api, events))
            return self.reply(200, whole, missing=1000 if "drop" in reply else 0)
        named = [f"event: {it['type']}\n" if "type" in it else "" for it in events]
        stream = "".join(f"{name}data: {json.dumps(it)}\n\n" for name, it in zip(named, events))
        if api is chat and "drop" not in reply:
            stream += "data: [DONE]\n\n"
        self.reply(200, stream, "text/event-stream", missing=1000 if "drop" in reply else 0)

    def answer(self, api, request):
        with LOCK:
            number = next(NUMBERS)
            is_warm_up = request.get("generate") is False
            is_aside = not tools_of(request) and "previous_response_id" not in request
            if (
                is_warm_up
                or is_aside
                or re.search(r'"(text|content)": "Help\.', json.dumps(request))
            ):
                reply = {"say": "Helped."}
            else:
                reply = REPLIES[min(next(TURNS), len(REPLIES) - 1)]
            tokens = {"input": 1000 + number, "cache_read": 300 + 7 * number}
            tokens |= {"cache_write": 50 + 3 * number, "output": 20 + number}
            if is_warm_up or "status" in reply or "drop" in reply:
                tokens = dict.fromkeys(tokens, 0)
            model = (
                reply.get("model") or request.get("model") or self.path.split("/")[-1].split(":")[0]
            )
            events = [] if "status" in reply else list(api(reply, number, tokens, model, request))
            self.note({"tokens": tokens, "request": request})
        return reply, events[:1] if "drop" in reply else events

    def serve_socket(self):
        magic = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        accept = base64.b64encode(hashlib.sha1(magic.encode()).digest())
        self.send_header("Sec-WebSocket-Accept", accept.decode())
        self.end_headers()
        self.close_connection = True
        while (message := self.read_message()) is not None:
            reply, events = self.answer(api_of(self.path), json.loads(message))
            if "status" in reply:
                events = [{"type": "error", "status": reply["status"], "error": reply["error"]}]
            for data in (json.dumps(event).encode() for event in events):
                short = len(data) < 126
                size = bytes([len(data)]) if short else struct.pack(">BH", 126, len(data))
                self.wfile.write(b"\x81" + size + data)
            if "drop" in reply:
                return

    def read_message(self):
        head = self.rfile.read(2)
        if len(head) < 2 or head[0] != 0x81:
            return None
        size = head[1] & 127
        if size >= 126:
            size = int.from_bytes(self.rfile.read(2 if size == 126 else 8))
        mask = self.rfile.read(4)
        return bytes(a ^ b for a, b in zip(self.rfile.read(size), itertools.cycle(mask)))

    def note(self, more):
        named = map(self.headers.get, ["x-api-key", "x-goog-api-key", "Authorization"])
        key = next(filter(None, named), None)
        line = {"host": self.headers["Host"], "method": self.command, "path": self.path, "key": key}
        with open(FOLDER / "requests.jsonl", "a") as log:
            log.write(json.dumps(line | {"headers": dict(self.headers)} | more) + "\n")

    def reply(self, status, body, kind="application/json", missing=0):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body) + missing))
        self.send_header("Retry-After-Ms", "50")
        self.send_header("X-Echo", self.headers["x-api-key"] or self.headers["Authorization"] or "")
        self.end_headers()
        self.wfile.write(body.encode())
        self.close_connection = missing > 0

    def log_message(self, *_):
        pass


TLS = make_tls()
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.handle_error = lambda *_: None
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
