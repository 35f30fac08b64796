"""Holds a table of graphs against their answers, and writes a JUnit report."""

from html import escape

GRAPHS = {
    "chain": ({"a": ["b"], "b": ["c"], "c": []}, ["c", "b", "a"]),
    "diamond": ({"a": ["c", "b"], "b": ["d"], "c": ["d"], "d": []}, list("dcba")),
    "no_entry": ({"app": ["libc"]}, ["libc", "app"]),
    "needs_itself": ({"a": ["a"]}, ValueError("cycle: a -> a")),
    "inner_cycle": ({"a": ["c"], "b": ["c"], "c": ["b"]}, ValueError("cycle: c -> b -> c")),
}


def answer(needs):
    try:
        return __import__("order").build_order(needs)
    except Exception as error:  # noqa: BLE001 (whatever it raises is a result)
        return error


solved = True
with open("/logs/verifier/graphs.xml", "w") as report:
    print('<testsuite name="order">', file=report)
    for name, (needs, expected) in GRAPHS.items():
        found, failure = repr(answer(needs)), ""
        if found != repr(expected):
            solved = False
            failure = f"<failure>{escape(found)} is not {escape(repr(expected))}</failure>"
        print(f'<testcase classname="order" name="{name}">{failure}</testcase>', file=report)
    print("</testsuite>", file=report)
with open("/logs/verifier/reward.txt", "w") as reward:
    print(int(solved), file=reward)
