#!/usr/bin/env python3
"""Give each reader of outside data inputs of size n and 10n, then inputs past its limits."""

import argparse
import gzip
import hashlib
import io
import json
import os
import re
import resource
import struct
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

# Writes an input of some size into the current folder, and returns the command that reads it.
Case = Callable[[int], str]

TASK = """artifacts = ["/logs/artifacts/model.patch"]
verifier.environment_mode = "separate"
"""
RESULT = '{"task_name": "t", "agent_info": {"name": "a"}}'
STEP = '{"source": "agent", "message": "Hello", "metrics": {"prompt_tokens": 5}},'
CPU_SECONDS = 60
MEMORY_BYTES = 8 << 30


def write(path: str, content: str | bytes) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def each(template: str, count: int) -> str:
    return "".join(template.replace("#", str(number)) for number in range(count))


def bundle(names: Iterable[str], roots: str = "[]") -> str:
    manifest = f'{{"kind":"bundle","roots":{roots},"version":1}}'.encode()
    write("in.tar", tar_of([("bundle.json", manifest), *((name, b"") for name in names)]))
    subprocess.run(["zstd", "-q", "--rm", "in.tar"], check=True)
    return "verify in.tar.zst --trust trust.txt"


def folder(count: int) -> str:
    for number in range(count):
        write(f"in/{number}", str(number))
    return "store add in"


def pack(count: int) -> str:
    run(folder(count))
    return "store check"


def text(content: str) -> str:
    write("in.txt", content)
    return "verify in.txt --trust trust.txt"


def task(settings: str = "", files: dict[str, str] | None = None) -> str:
    usual = {"task.toml": TASK + settings, "instruction.md": "Go", "pre_artifacts.sh": "true"}
    for path, content in {**usual, "tests/test.sh": "true", **(files or {})}.items():
        write(f"task/{path}", content)
    return "task id task"


def links(count: int) -> str:
    command = task(files={"tests/big": "x" * count * 1000})
    for number in range(count):
        os.symlink("big", f"task/tests/{number}")
    return command


def trajectory(content: str) -> str:
    write("trial/result.json", RESULT)
    write("trial/agent/trajectory.json", content)
    return "import trial --benchmark b"


def report(kind: str, content: str) -> str:
    lists = {"f2p_node_ids": ["0"], "grade": {"format": kind, "reports": ["report"]}}
    write("config.json", json.dumps(lists))
    write("reports/report", content)
    return "score tests --config config.json --reports reports"


def patch(line: str, count: int, settings: str = "") -> str:
    task(settings)
    write("in.patch", f"--- /dev/null\n+++ b/a\n@@ -0,0 +1,{count} @@\n" + each(line, count))
    return "seal --patch in.patch --task task --agent a -o out.bundle"


def table(content: str) -> str:
    write("in.csv", content)
    return "import in.csv --benchmark b"


def board(content: str) -> str:
    run(table(content))
    return "board --tier reported"


def gate(trace: str = "", source: str = "", height: int = 1, stated: int | None = None) -> str:
    def chunk(data: bytes) -> bytes:
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", 4096, stated or height, 8, 0, 0, 0, 0)
    chunks = [header, b"IDAT" + zlib.compress(bytes(4097 * height)), b"IEND"]
    write("drawing/out/final.png", b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))
    write("drawing/src/draw.py", source)
    write("in.strace", trace)
    return f"gate drawing --size 4096x{height} --trace in.strace"


def connect(piece: str, count: int) -> str:
    return gate(f"7 connect(3, <{piece * count}>, 16) = 0\n")


def compose(content: str) -> str:
    files = {"environment/docker-compose.yaml": content, "environment/Dockerfile": "FROM a"}
    return task(files={**files, "task.toml": "[environment]"})


def tar_of(members: Iterable[tuple[str, bytes]]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def image(layers: int, files: int) -> str:
    tars = [tar_of((f"{at}/{i}", b"%d" % i) for i in range(files)) for at in range(layers)]
    digests = [f"sha256:{hashlib.sha256(tar).hexdigest()}" for tar in tars]
    root = {"type": "layers", "diff_ids": digests}
    config = json.dumps({"architecture": "amd64", "os": "linux", "rootfs": root}).encode()
    names = [f"{at}/layer.tar" for at in range(layers)]
    manifest = json.dumps([{"Config": "config.json", "RepoTags": ["a:b"], "Layers": names}])
    index = [("config.json", config), ("manifest.json", manifest.encode())]
    write("in.tar", tar_of([*zip(names, tars, strict=True), *index]))
    return "image load in.tar --sandbox builtin"


def layer(changes: int) -> str:
    run("task new task --form container")
    write("agent.sh", f"mkdir /app/new && cd /app/new && seq {changes} | xargs touch")
    return "run task --agent command --script agent.sh --sandbox builtin -o out.bundle"


def leaderboard(rows: int, tasks: int) -> str:
    details = {str(task): {"resolved": task % 2 == 0} for task in range(tasks)}
    row = {"resolved": 50, "per_instance_details": details}
    results = [{"name": f"m{i}", "folder": f"m{i}", **row} for i in range(rows)]
    write("in.json", json.dumps({"leaderboards": [{"name": "b", "results": results}]}))
    return "import in.json --benchmark b"


def zipped_trials(count: int) -> str:
    with zipfile.ZipFile("in.zip", "w") as archive:
        for number in range(count):
            archive.writestr(f"job/{number}/result.json", RESULT.replace('"t"', f'"t{number}"'))
    return "import in.zip --benchmark b"


def gzipped(content: bytes, times: int) -> str:
    for _ in range(times):
        content = gzip.compress(content, compresslevel=1)
    write("in.gz", content)
    return "import in.gz --benchmark b"


GROWING: dict[str, tuple[int, Case]] = {
    "bundle: members": (10_000, lambda n: bundle(f"attachments/{i}" for i in range(n))),
    "bundle: deep paths": (100, lambda n: bundle(f"attachments/{i}{'/a' * 120}" for i in range(n))),
    "node: links": (50_000, lambda n: bundle([], f"[{','.join([json.dumps('0' * 64)] * n)}]")),
    "tree: entries": (3_000, folder),
    "pack: objects": (3_000, pack),
    "note: lines": (10_000, lambda n: text("a\n" * n)),
    "task: files": (2_000, lambda n: task(files={f"tests/{i}": "" for i in range(n)})),
    "task: ignore files": (
        1_000,
        lambda n: task(files={f"tests/{i}/.harborignore": "a" for i in range(n)}),
    ),
    "task: ignore rules": (
        500,
        lambda n: task(
            files={".gitignore": each("*a#*b\n", n), **{f"tests/{i}": "" for i in range(n)}}
        ),
    ),
    "task: settings": (3_000, lambda n: patch("+\n", 1, each("verifier.env.V# = '${V}'\n", n))),
    "task: Dockerfile": (
        5_000,
        lambda n: task(files={"tests/Dockerfile": "FROM a\n" + each("COPY test.sh /#\n", n)}),
    ),
    "trajectory: steps": (20_000, lambda n: trajectory(f'{{"steps": [{STEP * n} {{}}]}}')),
    "trajectory: long name": (
        3_000,
        lambda n: trajectory(
            f'{{"agent": {{"model_name": "{"m" * 50 * n}"}}, "steps": [{STEP * n} {{}}]}}'
        ),
    ),
    "trajectory: open string": (5_000, lambda n: trajectory('\\" NaN ' * n)),
    "trajectory: near secrets": (
        20_000,
        lambda n: trajectory(
            "".join(part * n for part in ["token=", "eyJa.", "a@", "://a:", "sk-", "\\", "/home/"])
        ),
    ),
    "report: CTRF": (
        50_000,
        lambda n: report("ctrf", '{"results": {"tests": [' + each('{"name": "#"},', n) + "0]}}"),
    ),
    "report: JUnit": (
        50_000,
        lambda n: report("junit", "<a>" + each('<testcase name="#"/>', n) + "</a>"),
    ),
    "report: attributes": (20_000, lambda n: report("junit", "<a" + each(' a#=""', n) + "/>")),
    "patch: lines": (100_000, lambda n: patch("+total = part(#)\n", n)),
    "patch: secrets": (20_000, lambda n: patch("+ghp_aB3aB3aB3aB3aB3aB3aB3aB3#\n", n)),
    "table: rows": (10_000, lambda n: table("task,model,reward\n" + each("t#,m,1\n", n))),
    "table: columns": (20_000, lambda n: table(f"task,model,reward{each(',c#', n)}\nt,m,1\n")),
    "table: unlike rewards": (300, lambda n: board("task,model,reward\n" + each("t#,m,1/1#\n", n))),
    "picture: rows": (800, lambda n: gate(height=n)),
    "source: lines": (10_000, lambda n: gate(source=each("import a#; b = 'c' * #\n", n))),
    "trace: calls": (30_000, lambda n: gate(each('7 creat("/tmp/#", 0666) = 3\n', n))),
    "trace: open string": (2_000, lambda n: connect('\\"{sa_family=A ', n)),
    "trace: addresses": (2_000, lambda n: connect("{sa_family=A, sin_port=htons(1)", n)),
    "compose: variables": (
        3_000,
        lambda n: compose("services:\n main:\n  environment:\n" + each("   V#: a\n", n)),
    ),
    "image: files": (10_000, lambda n: image(1, n)),
    "image: layers": (20, lambda n: image(n, 200)),
    "layer: changes": (10_000, layer),
    "results: rows": (25, lambda n: leaderboard(n, 500)),
    "results: zipped trials": (1_000, zipped_trials),
}

DEEP = 1_000_000
PAST_LIMITS: dict[str, Callable[[], str]] = {
    "bundle: implied folders": lambda: bundle(
        f"attachments/{i}" + f"/{'a' * 30}" * 126 for i in range(20_000)
    ),
    "node: nesting": lambda: bundle([], "[" * DEEP),
    "note: size": lambda: text("a\n" * 50 * DEEP),
    "task: nesting": lambda: task("metadata.a = " + "[" * DEEP),
    "task: dotted keys": lambda: task("metadata" + ".a" * (DEEP // 4) + " = 1"),
    "task: symlinks": lambda: links(10_000),
    "trajectory: nesting": lambda: trajectory("[" * DEEP),
    "trajectory: objects": lambda: trajectory("[" + '{"":0},' * 15 * DEEP + "0]"),
    "report: CTRF nesting": lambda: report("ctrf", '{"results":' + "[" * DEEP),
    "report: JUnit nesting": lambda: report("junit", "<a>" * DEEP),
    "patch: lines": lambda: patch("\n" * 200 * DEEP, 1),
    "table: trials": lambda: table(f"task,model,passed,attempted\nt,m,1,{DEEP**2}\n"),
    "table: columns": lambda: table("task,model,reward" + "," * 100 * DEEP),
    "picture: stated size": lambda: gate(stated=2**31 - 1),
    "source: size": lambda: gate(source="a" * 40 * DEEP),
    "trace: size": lambda: gate("a" * 100 * DEEP),
    "trace: folders": lambda: gate(each('7 creat("/#' + "/a" * 2000 + '", 0666) = 3\n', 15_000)),
    "trace: symlink loop": lambda: gate(
        f'7 symlink("/l{"/a" * 20 * DEEP}", "/l") = 0\n7 open("/l", O_RDONLY) = 3\n'
    ),
    "compose: services": lambda: compose("services:\n" + each(" s#: {image: a}\n", 160)),
    "compose: size": lambda: compose("#" * 10 * DEEP),
    "compose: aliases": lambda: compose(
        "x-0: &a0 [a]\n"
        + "".join(f"x-{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(30))
        + "services: {main: {command: *a30}}"
    ),
    "image: layers": lambda: image(2_560, 1),
    "layer: changes": lambda: layer(510_000),
    "results: nesting": lambda: gzipped(b"task,model,reward\nt,m,1\n", 40),
    "results: size": lambda: gzipped(b"a" * 1_000 * DEEP, 2),
}


def confine() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def run(command: str) -> tuple[float, int, str]:
    """CPU seconds, the most MB of memory, and how it ended."""
    timed = ["time", "--quiet", "--format=%U %S %M", "--output=usage", os.environ["BENCHPROOF"]]
    done = subprocess.run(
        [*timed, *command.split()], capture_output=True, text=True, preexec_fn=confine, check=False
    )
    user, system, kilobytes = Path("usage").read_text().split()
    said = " ".join((done.stderr.strip() or done.stdout).split())
    ending = f"exit {done.returncode}: {said[-90:]}"
    return float(user) + float(system), int(kilobytes) // 1000, ending


def measure(case: Callable[..., str], *size: int) -> tuple[float, int, str]:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["BENCHPROOF_HOME"] = f"{scratch}/home"
        init = [os.environ["BENCHPROOF"], "init", "--json"]
        started = subprocess.check_output(init, stderr=subprocess.DEVNULL)
        write("trust.txt", json.loads(started)["trust"])
        return run(case(*size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchproof", type=Path, help="the binary")
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    args = parser.parse_args()
    os.environ["BENCHPROOF"] = str(args.benchproof.resolve())

    for name, (size, case) in GROWING.items():
        if re.search(args.only, name):
            small, _, _ = measure(case, size)
            large, memory, ending = measure(case, 10 * size)
            ratio = large / max(small, 0.01)
            print(f"{name:26}{small:6.2f} s{large:6.2f} s{ratio:6.1f}x{memory:6} MB  {ending}")
    for name, past in PAST_LIMITS.items():
        if re.search(args.only, f"past {name}"):
            seconds, memory, ending = measure(past)
            print(f"past {name:29}{seconds:6.2f} s{memory:13} MB  {ending}")


if __name__ == "__main__":
    main()
