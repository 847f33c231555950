"""A set of numbers with constant time to add, remove or draw one."""

from typing import Any

import numpy as np

from ..arrays import Array
from .kernel import inlined

# A set is an array of two rows: its items, and the place of each. The size ends the first row.


def empty_sets(count: int, numbers: int) -> Array:
    # Padding keeps two threads off one cache line.
    return np.zeros((count, 2, numbers + 16), np.uint32)


@inlined
def size_of(items: Array) -> Any:
    return np.int64(items[0, items.shape[1] - 1])


@inlined
def clear(items: Array) -> None:
    items[0, items.shape[1] - 1] = 0


@inlined
def add(items: Array, item: Any) -> None:
    size = items[0, items.shape[1] - 1]
    items[0, size], items[1, item], items[0, items.shape[1] - 1] = item, size, size + 1


@inlined
def remove(items: Array, item: Any) -> None:
    size = np.uint32(size_of(items) - 1)
    last, place = items[0, size], items[1, item]
    items[0, place], items[1, last], items[0, items.shape[1] - 1] = last, place, size
