"""A tour as an array with its inverse, and the moves that rearrange it.

Nothing here depends on where the array begins, so a tour may be stored from any city on.
"""

from typing import Any, NamedTuple

import numpy as np

from ....arrays import Array
from ....jit.kernel import inlined

# The reversals that a kick and its descent may take. Most take a dozen.
_JOURNAL = 1024


class Cycle(NamedTuple):
    order: Array
    places: Array
    journal: Array
    """The first place and the length of each reversal since the last `forget`."""
    stack: Array
    """The cities whose edges have changed, and may now be improved."""
    stacked: Array
    counts: Array
    """The lengths of the journal and of the stack."""

    @classmethod
    def new(cls, n: int) -> "Cycle":
        order, places, stack, stacked = np.zeros((4, n), np.uint32)
        return cls(order, places, np.zeros((_JOURNAL, 2), int), stack, stacked, np.zeros(2, int))


@inlined
def beside(cycle: Cycle, city: int, step: int) -> int:
    """Return the next city if `step` is 1, and the one before if it is -1."""
    n, place = len(cycle.order), cycle.places[city] + step
    return cycle.order[np.uint32(place + n * (place < 0) - n * (place == n))]


@inlined
def steps(cycle: Cycle, a: int, b: int, step: int) -> int:
    """Return how many steps in the direction `step` lead from a to b."""
    count = (np.int64(cycle.places[b]) - np.int64(cycle.places[a])) * step
    return int(count + len(cycle.order) * (count < 0))


@inlined
def turn(cycle: Cycle, first: int, length: int) -> None:
    n, order, places = len(cycle.order), cycle.order, cycle.places
    low, high = first, first + length - 1
    for _ in range(length // 2):
        i, j = np.uint32(low - n * (low >= n)), np.uint32(high - n * (high >= n))
        a, b = order[i], order[j]
        order[i], order[j], places[b], places[a] = b, a, i, j
        low, high = low + 1, high - 1


@inlined
def _reverse(cycle: Cycle, first: Any, length: Any) -> None:
    first -= len(cycle.order) * (first >= len(cycle.order))
    turn(cycle, first, length)
    cycle.journal[cycle.counts[0], 0], cycle.journal[cycle.counts[0], 1] = first, length
    cycle.counts[0] += 1


@inlined
def has_room(cycle: Cycle) -> bool:
    return bool(cycle.counts[0] + 4 <= len(cycle.journal))


@inlined
def forget(cycle: Cycle) -> None:
    cycle.counts[0] = 0


@inlined
def undo(cycle: Cycle) -> None:
    for entry in range(cycle.counts[0] - 1, -1, -1):
        turn(cycle, cycle.journal[entry, 0], cycle.journal[entry, 1])


@inlined
def push(cycle: Cycle, city: int) -> None:
    if not cycle.stacked[city]:
        cycle.stack[cycle.counts[1]], cycle.stacked[city] = city, 1
        cycle.counts[1] += 1


@inlined
def pop(cycle: Cycle) -> int:
    cycle.counts[1] -= 1
    city: int = cycle.stack[cycle.counts[1]]
    cycle.stacked[city] = 0
    return city


@inlined
def flip(cycle: Cycle, a: int, b: int, c: int, d: int) -> None:
    """Replace the edges ab and cd, which run the same way, with ac and bd."""
    if beside(cycle, a, 1) != b:
        a, b, c, d = d, c, b, a
    length = steps(cycle, a, c, 1)
    other = len(cycle.order) - length
    _reverse(cycle, np.int64(cycle.places[b if length <= other else d]), min(length, other))


@inlined
def reorder(cycle: Cycle, heads: tuple[int, ...]) -> None:
    """Put in the opposite order the segments that begin at these cities, which are in the tour's
    order. No segment changes its direction, and the longest does not move."""
    count, longest, most = len(heads), 0, 0
    for k in range(count):
        length = steps(cycle, heads[k], heads[(k + 1) % count], 1)
        if length > most:
            longest, most = k, length
    start, done = np.int64(cycle.places[heads[(longest + 1) % count]]), np.int64(0)
    for k in range(longest + 2, longest + count + 1):
        end = np.int64(cycle.places[heads[k % count]]) - start
        end += len(cycle.order) * (end < 0)
        _reverse(cycle, start + done, end - done)
        done = end
    _reverse(cycle, start, done)
