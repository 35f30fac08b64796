"""Plays stories to a cache of two entries, and writes a CTRF report."""

import json
from pathlib import Path

# A step is "put KEY [TTL]", "wait SECONDS", "has KEY" or "lacks KEY".
STORIES = {
    ("eviction", "oldest goes"): "put a, put b, put c, lacks a, has b, has c",
    ("eviction", "reading counts as use"): "put a, put b, has a, put c, lacks b, has a",
    ("expiry", "at the deadline"): "put a 5, put b, wait 4, has a, wait 1, lacks a, has b",
    ("expiry", "zero lifetime"): "put a 0, lacks a",
    ("expiry", "put again"): "put a 1, put a, wait 9, has a",
    ("expiry", "expired go first"): "put a, put b 1, wait 2, put c, has a, has c",
}


def play(story):
    from cache import Cache

    waits = []
    cache = Cache(2, clock=lambda: sum(waits))
    for step in story.split(", "):
        verb, word, *ttl = step.split()
        if verb == "wait":
            waits.append(int(word))
        elif verb == "put":
            cache.put(word, word.upper(), *map(int, ttl))
        else:
            expected = word.upper() if verb == "has" else None
            assert cache.get(word) == expected, f"{step!r} is untrue in: {story}"


tests = []
for (suite, name), story in STORIES.items():
    test = {"suite": [suite], "name": name, "status": "passed", "duration": 0}
    try:
        play(story)
    except Exception as error:  # noqa: BLE001 (whatever it raises is a result)
        test.update(status="failed", message=repr(error))
    tests.append(test)

failed = sum(test["status"] == "failed" for test in tests)
summary = dict.fromkeys(["skipped", "pending", "other", "start", "stop"], 0)
summary.update(tests=len(tests), passed=len(tests) - failed, failed=failed)
results = {"tool": {"name": "check_cache"}, "summary": summary, "tests": tests}
report = {"reportFormat": "CTRF", "specVersion": "0.0.0", "results": results}
Path("/logs/verifier/stories.json").write_text(json.dumps(report))
Path("/logs/verifier/reward.json").write_text(json.dumps({"reward": int(not failed)}))
