#!/usr/bin/env python3
"""Time streamed events and a large download through the proxy, against a direct connection."""

import argparse
import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

EVENTS = 2000
DOWNLOAD_MIB = 1024
TASK = Path(__file__).resolve().parent.parent / "tasks/programming/build-order"
# The same program runs as the agent and on the host. Both read the server's clock.
CLIENT = """
import json, os, statistics, time, urllib.request
def ask(path, body=None):
    headers = {"x-api-key": os.environ["KEY"]}
    return urllib.request.urlopen(urllib.request.Request(os.environ["URL"] + path, body, headers))
delays = []
for line in ask("/v1/messages", b'{"model": "m", "messages": []}'):
    if b'"sent"' in line:
        delays.append((time.monotonic_ns() - json.loads(line[6:])["sent"]) / 1e6)
began, size, reply = time.monotonic(), 0, ask("/v1/models")
while part := reply.read(1 << 20):
    size += len(part)
figures = {"events": len(delays), "median_ms": statistics.median(delays), "mib": size >> 20}
figures |= {"p99_ms": statistics.quantiles(delays, n=100)[-1], "seconds": time.monotonic() - began}
urllib.request.urlopen(urllib.request.Request(os.environ["URL"] + "/v1/messages/count_tokens",
    json.dumps(figures).encode()))
"""
REPORTS: list[dict[str, float]] = []


class Provider(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def begin(self, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def event(self, kind: str, **fields: object) -> None:
        self.wfile.write(
            f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
        )

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.begin("text/event-stream")
        if self.path.endswith("count_tokens"):
            REPORTS.append(json.loads(body))
            return
        self.event("message_start", message={"id": "1", "model": "m", "usage": {"input_tokens": 1}})
        self.event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        for _ in range(EVENTS):
            time.sleep(0.005)
            delta = {"type": "text_delta", "text": "a few more words "}
            self.event("content_block_delta", index=0, delta=delta, sent=time.monotonic_ns())
        self.event("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": 1})
        self.event("message_stop")

    def do_GET(self) -> None:
        self.begin("application/octet-stream")
        part = os.urandom(1 << 20)
        for _ in range(DOWNLOAD_MIB):
            self.wfile.write(part)

    def log_message(self, *_: object, **__: object) -> None:
        pass


def serve(folder: Path) -> int:
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    for more in (
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        f"-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key {leaf}",
    ):
        subprocess.run(f"{new} {more}".split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.pem", folder / "server.key")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def peak_megabytes(command: list[str], folder: Path, variables: dict[str, str]) -> float:
    process = subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    return usage.ru_maxrss * 1024 / 1e6


def show(name: str, figures: dict[str, float]) -> None:
    if (figures["events"], figures["mib"]) != (EVENTS, DOWNLOAD_MIB):
        raise SystemExit(f"{name}: not everything arrived: {figures}")
    delays = f"{figures['median_ms']:.2f} ms at the median, {figures['p99_ms']:.2f} ms at 99%"
    print(f"{name:8} an event takes {delays}; 1 GiB takes {figures['seconds']:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build of benchproof")
    parser.add_argument("sandboxes", nargs="*", default=["builtin"])
    args = parser.parse_args()
    binary = os.path.abspath(shutil.which(args.binary) or args.binary)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        host = f"127.0.0.1:{serve(folder)}"
        variables = {"PATH": os.environ["PATH"], "KEY": "a.made.up.key.for.a.benchmark"}
        variables |= {"URL": f"https://{host}", "SSL_CERT_FILE": str(folder / "ca.pem")}
        variables |= {"BENCHPROOF_HOME": str(folder / "home"), "HOME": name}
        variables |= {key: value for key, value in os.environ.items() if key.startswith("DOCKER_")}
        (folder / "agent.toml").write_text(
            f"name = 'client'\nhosts = ['{host}']\nlogin = [{{variable = 'KEY'}}]\n"
            f"env.URL = 'https://{host}'\nfiles.'client.py' = {json.dumps(CLIENT)}\n"
            "command = 'no_proxy= NO_PROXY= python3 /benchproof/home/client.py'\n"
        )
        peak_megabytes([sys.executable, "-c", CLIENT], folder, variables)
        show("direct", direct := REPORTS.pop())
        for sandbox in args.sandboxes:
            run = [binary, "run", str(TASK), "--agent", "./agent.toml", "-o", sandbox]
            peak = peak_megabytes([*run, "--sandbox", sandbox], folder, variables)
            show(sandbox, proxied := REPORTS.pop())
            added = proxied["median_ms"] - direct["median_ms"]
            ratio = proxied["seconds"] / direct["seconds"]
            print(f"{'':8} adds {added:.2f} ms; downloads in {ratio:.1f} times; peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
