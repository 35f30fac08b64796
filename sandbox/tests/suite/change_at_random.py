"""`change SEED COUNT TOP...` alters the trees at random, and `list TOP...` prints all about them."""

import contextlib
import hashlib
import os
import random
import shutil
import stat
import sys

NAMES = [b"a", b"b", b"a b", b".wh.a", b"new\nline", b"\xff%41", b"-", "é".encode(), b"n" * 200]


def walk(tops):
    for top in tops:
        yield top
        if os.path.isdir(top) and not os.path.islink(top):
            yield from walk([os.path.join(top, name) for name in sorted(os.listdir(top))])


def remove(path):
    if stat.S_ISDIR(os.lstat(path).st_mode):
        shutil.rmtree(path)
    else:
        os.remove(path)


def write(path, mode, data):
    # The time is put back, as by `cp -p`, so it tells nothing.
    before = os.stat(path) if os.path.exists(path) else None
    with open(path, mode) as file:
        file.write(data)
    if before:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def change_one(rng, tops):
    kinds = {path: stat.S_IFMT(os.lstat(path).st_mode) for path in walk(tops)}
    folder = rng.choice([path for path in kinds if kinds[path] == stat.S_IFDIR])
    file = rng.choice([path for path in kinds if kinds[path] == stat.S_IFREG] or [b"/none"])
    old = rng.choice([path for path in kinds if path not in tops] or [b"/none"])
    new = os.path.join(folder, rng.choice(NAMES))
    data = rng.randbytes(rng.choice([0, 1, 100, 100, 700_000]))
    changes = [
        lambda: os.mkdir(new),
        lambda: os.mkdir(new),
        lambda: write(new, "xb", data),
        lambda: write(new, "xb", data),
        lambda: write(file, rng.choice(["wb", "ab", "r+b"]), data),
        lambda: os.symlink(rng.choice([old, b"../gone", b"/"]), new),
        lambda: (write(file, "ab", b""), os.link(file, new)),
        lambda: os.mkfifo(new),
        lambda: remove(old),
        lambda: (remove(old), os.mkdir(old)),
        lambda: (remove(old), write(old, "xb", data)),
        lambda: os.path.lexists(new) or new.startswith(old) or shutil.move(old, new),
        lambda: os.chmod(rng.choice([file, folder]), rng.randrange(0o10000)),
        lambda: os.lchown(old, rng.choice([0, 1, 1000]), rng.choice([0, 50])),
        lambda: os.utime(old, ns=(0, rng.randrange(2**60)), follow_symlinks=False),
        lambda: os.setxattr(file, "user.note", data[:50]),
    ]
    with contextlib.suppress(OSError, TypeError):
        rng.choice(changes)()


def describe(tops):
    first_names = {}
    for path in walk(tops):
        it = os.lstat(path)
        facts = [path, oct(it.st_mode), it.st_uid, it.st_gid, it.st_mtime_ns]
        if stat.S_ISREG(it.st_mode):
            with open(path, "rb") as file:
                facts.append(hashlib.sha256(file.read()).hexdigest())
            facts.append(first_names.setdefault((it.st_dev, it.st_ino), path))
            facts += [os.getxattr(path, name) for name in os.listxattr(path)]
        elif stat.S_ISLNK(it.st_mode):
            facts.append(os.readlink(path))
        print(facts)


if sys.argv[1] == "list":
    describe([os.fsencode(top) for top in sys.argv[2:]])
else:
    generator = random.Random(int(sys.argv[2]))
    for _ in range(int(sys.argv[3])):
        change_one(generator, [os.fsencode(top) for top in sys.argv[4:]])
