"""Orders the targets of a build."""


def build_order(needs: dict[str, list[str]]) -> list[str]:
    order: list[str] = []

    def visit(target: str) -> None:
        if target not in order:
            for need in needs[target]:
                visit(need)
            order.append(target)

    for target in sorted(needs):
        visit(target)
    return order
