"""Orders the targets of a build, or names a cycle among them."""


def build_order(needs: dict[str, list[str]]) -> list[str]:
    done: dict[str, None] = {}

    def finish(targets: list[str], path: list[str]) -> None:
        for target in targets:
            if target in path:
                cycle = [*path[path.index(target) :], target]
                raise ValueError("cycle: " + " -> ".join(cycle))
            if target not in done:
                finish(needs.get(target, []), [*path, target])
                done[target] = None

    finish(sorted(needs), [])
    return list(done)
