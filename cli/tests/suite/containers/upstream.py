"""An HTTP proxy that stands in for the whole internet: `upstream.py FOLDER`.

It answers from FOLDER/HOST/PATH and connects to nothing. It prints its port, notes each request in
FOLDER/requests, and ends TLS under the authority in FOLDER/ca.pem. A file PATH.redirect holds where
PATH has moved to, and a folder NAME.git is served by git.
"""

import shutil
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

ROOT = Path(sys.argv[1]).resolve()
LOCK = threading.Lock()


def certify(name, *more):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
    with LOCK:
        if not (ROOT / f"{name}.pem").exists():
            command = ["openssl", "req", "-x509", *key, *files, *more]
            subprocess.run(command, cwd=ROOT, check=True, capture_output=True)


class Proxy(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        host = self.path.split(":")[0]
        extensions = [
            "-addext",
            f"subjectAltName=DNS:{host}",
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
        certify(host, "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(ROOT / f"{host}.pem", ROOT / f"{host}.key")
        self.request = context.wrap_socket(self.request, server_side=True)
        self.setup()
        self.close_connection = False

    def do_GET(self):
        url, host = urlsplit(self.path), self.headers["Host"]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with LOCK, (ROOT / "requests").open("a") as log:
            print(self.command, host + url.path, *self.headers.values(), file=log)
        path = ROOT / host / unquote(url.path).lstrip("/")
        path = path / "index.html" if path.is_dir() else path
        moved = Path(f"{path}.redirect")
        if ".git/" in url.path:
            self.serve_git(str(path).split(".git/")[0] + ".git", body)
        elif moved.exists():
            self.begin(302, 0, Location=moved.read_text().strip())
        elif path.is_file():
            kind = "text/html" if path.suffix == ".html" else "application/octet-stream"
            self.begin(200, path.stat().st_size, **{"Content-Type": kind, "Set-Cookie": "crumb=1"})
            if self.command != "HEAD":
                with path.open("rb") as file:
                    shutil.copyfileobj(file, self.wfile)
        else:
            self.begin(404, 0)

    do_HEAD = do_POST = do_GET

    def serve_git(self, repository, body):
        is_first = self.command == "GET"
        command = ["git", "upload-pack", "--stateless-rpc", *["--advertise-refs"] * is_first]
        version = {"GIT_PROTOCOL": self.headers.get("Git-Protocol", "")}
        said = subprocess.check_output([*command, repository], input=body, env=version)
        kind = "application/x-git-upload-pack-" + ("advertisement" if is_first else "result")
        self.begin(200, len(said), **{"Content-Type": kind})
        self.wfile.write(said)

    def begin(self, status, length, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length, **headers}.items():
            self.send_header(name, value)
        self.end_headers()


certify("ca", "-addext", "keyUsage=keyCertSign")
server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
print(server.server_port, flush=True)
server.serve_forever()
