"""Orders of times that the precedences allow. Time 0 stays first.

A side of 0 looks at predecessors and goes forward in time, and a side of 1 does the opposite.
"""

from typing import Any, NamedTuple

import numpy as np

from ....analysis.tasks.project import Arcs
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.spans import span


class Ordering(NamedTuple):
    """The times in `order`. `links` is [side, time], with one more neighbour of each, or a number
    past the last time."""

    order: Array
    links: Array
    marks: Array
    spare: Array
    keys: Array


@inlined
def carry(arcs: Arcs, ordering: Ordering, source: int, target: int) -> None:
    """Move the time at one place to another, along with those between that must stay beyond it."""
    order, links, marks, spare, _ = ordering
    side = int(target < source)
    step, kept, moved = 1 - 2 * side, source, 0
    for place in range(source, target + step, step):
        time = order[np.uint64(place)]
        is_moved = (place == source) | marks[links[side, time]]
        for arc in span(arcs.starts[side], time):
            is_moved |= marks[arcs.others[side, arc]]
        marks[time], spare[np.uint64(moved)], order[np.uint64(kept)] = is_moved, time, time
        moved, kept = moved + is_moved, kept + step * (not is_moved)
    for k in range(moved):
        order[kept + step * k], marks[spare[k]] = spare[k], False


@inlined
def sort_by_keys(arcs: Arcs, ordering: Ordering, is_afresh: Any) -> None:
    """Sort, with each key raised to those before it. Unless `is_afresh`, few are out of place."""
    order, keys, size = ordering.order, ordering.keys, len(ordering.order)
    keys[0], gap = -np.inf, size if is_afresh else 1
    for time in range(size):
        order[time] = time if is_afresh else order[time]
        for arc in span(arcs.starts[0], time):
            keys[time] = max(keys[time], keys[arcs.others[0, arc]])
    while gap:  # Shell's method.
        gap = gap // 3 + (gap > 0 and gap < 3)
        for place in range(gap, size):
            time, k = order[place], place
            while k >= gap and (keys[order[k - gap]], order[k - gap]) > (keys[time], time):
                order[k], k = order[k - gap], k - gap
            order[k] = time
        gap *= gap > 1
