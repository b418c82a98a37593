"""A mapping that forgets, so that memory stays bounded however long a log is."""

from collections.abc import Iterable
from itertools import repeat
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Holds at least the last `capacity` of weight that was put in, and at most twice that."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.weight = capacity, 0
        self.new: dict[K, V] = {}
        self.old: dict[K, V] = {}

    def get(self, key: K) -> V | None:
        found = self.new.get(key)
        return self.old.get(key) if found is None else found

    def put(self, key: K, value: V, weight: int = 1) -> V:
        self.new[key] = value
        self._grow(weight)
        return value

    def put_all(self, keys: Iterable[K], value: V) -> None:
        size = len(self.new)
        self.new.update(zip(keys, repeat(value)))
        self._grow(len(self.new) - size)

    def _grow(self, weight: int) -> None:
        self.weight += weight
        if self.weight > self.capacity:
            self.old, self.new, self.weight = self.new, {}, 0
