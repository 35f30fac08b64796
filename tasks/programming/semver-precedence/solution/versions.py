"""Orders version numbers by Semantic Versioning 2.0."""


def sort_key(version: str) -> tuple[object, ...]:
    release, _, pre_release = version.partition("+")[0].partition("-")
    major, minor, patch = map(int, release.split("."))
    identifiers = [
        (0, int(part), "") if part.isdigit() else (1, 0, part) for part in pre_release.split(".")
    ]
    return major, minor, patch, not pre_release, identifiers


def compare(a: str, b: str) -> int:
    first, second = sort_key(a), sort_key(b)
    return (first > second) - (first < second)
