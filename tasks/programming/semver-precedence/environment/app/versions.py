"""Orders version numbers."""


def sort_key(version: str) -> tuple[object, ...]:
    major, minor, patch = version.split(".")
    return int(major), int(minor), int(patch)


def compare(a: str, b: str) -> int:
    return (sort_key(a) > sort_key(b)) - (sort_key(a) < sort_key(b))
