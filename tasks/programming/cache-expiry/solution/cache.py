"""A least-recently-used cache whose entries can expire."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable


class Cache:
    def __init__(self, capacity: int, clock: Callable[[], float] = time.monotonic):
        self.capacity, self.clock = capacity, clock
        self.entries: OrderedDict[str, tuple[object, float]] = OrderedDict()

    def get(self, key: str) -> object:
        value, deadline = self.entries.get(key, (None, -math.inf))
        if deadline <= self.clock():
            return None
        self.entries.move_to_end(key)
        return value

    def put(self, key: str, value: object, ttl: float | None = None) -> None:
        now = self.clock()
        self.entries[key] = value, math.inf if ttl is None else now + ttl
        self.entries.move_to_end(key)
        for old in [name for name, (_, end) in self.entries.items() if end <= now]:
            del self.entries[old]
        if len(self.entries) > self.capacity:
            self.entries.popitem(last=False)
