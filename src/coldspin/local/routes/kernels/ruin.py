"""Taking items out of their lists, and the moves that cut and rejoin whole lists.

The strings are those of SISR (Christiaens and Vanden Berghe, 2020).
"""

from typing import Any

import numpy as np

from ....analysis.routes.guide import Guide
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.simd.random import draw
from .links import CLEAN, LOGGED, OPEN, Rings, put, take

# The mean number of items that go, and the longest string.
_REMOVED, _LONGEST = 10, 10
_LONGEST_EMPTIED, _FINE = 60, 2**20


@inlined
def _uniform_below(seed: Any, end: float) -> tuple[Any, int]:
    seed, luck = draw(seed, _FINE)
    return seed, int(end * luck / _FINE)


@inlined
def _take_string(guide: Guide, rings: Rings, item: Any, longest: float, seed: Any) -> Any:
    """Take out a string about an item. Half of the time, a run in its middle stays."""
    n, length = guide.lists.n, np.int64(rings.lengths[rings.owners[item]])
    seed, size = _uniform_below(seed, min(float(length), longest))
    seed, kept = draw(seed, 2 * (length - size - 1) * (size > 0))
    size, kept = size + 1, (kept // 2 + 1) * (kept % 2)
    seed, back = draw(seed, size + kept)
    seed, gap = draw(seed, size - 1)
    first, last, span = item, item, 1
    while span < size + kept:
        is_back = rings.before[first] < n and (span <= back or rings.after[last] >= n)
        first, last = (rings.before[first], last) if is_back else (first, rings.after[last])
        span += 1
    for k in range(span):
        node, first = first, rings.after[first]
        if not gap < k <= gap + kept:
            take(guide, rings, node)
    return seed


@inlined
def ruin(
    guide: Guide,
    rings: Rings,
    centre: Any,
    is_near: bool,
    empties: bool,
    used: int,
    pool: Array,
    seed: Any,
) -> tuple[Any, int]:
    """Take out strings near an item or anywhere, from lists of which `used` are not empty.

    If it `empties` lists, the first one or two go whole. Return how many items then wait in the
    pool, among them some that were out already.
    """
    (_, n, count, optional), size = guide.lists, 0
    longest = min(_LONGEST if is_near else 3, n / max(used, 1))
    seed, strings = _uniform_below(seed, 4 * _REMOVED / (1 + longest) - 1 if is_near else 5.0)
    seed, guests = draw(seed, _REMOVED * optional)
    seed, again = draw(seed, used)
    seed, whole = draw(seed, 2)
    whole = (whole + 1) * empties
    for turn in range(guide.neighbours.shape[1]):
        seed, anywhere = draw(seed, n)
        item = guide.neighbours[centre, turn] if is_near or not turn else np.uint32(anywhere)
        route = rings.owners[item]
        if route == count and size <= guests and optional:
            is_new = True
            for k in range(size + rings.counts[LOGGED]):
                is_new &= item != (pool[k] if k < size else rings.log[k - size, 0])
            pool[size], size = item, size + is_new
        elif route < count and whole:
            for _ in range(rings.lengths[route] * (rings.lengths[route] <= _LONGEST_EMPTIED)):
                take(guide, rings, rings.after[n + route])
            whole, strings = whole - 1, max(strings - 1, whole - 2)
        elif route < count and strings >= 0 and (rings.marks[route] == CLEAN or not again):
            seed, strings = _take_string(guide, rings, item, longest, seed), strings - 1
        if strings < 0 and (size > guests or not optional or turn > 3 * _REMOVED):
            break
    done = 0
    while done < rings.counts[LOGGED]:  # Mates go together, or none could change its list.
        pool[size] = item = rings.log[done, 0]
        size, done, mate = size + 1, done + 1, np.uint32(guide.mates[item, 0])
        if rings.owners[mate] < count:
            take(guide, rings, mate)
    return seed, size


@inlined
def splice(guide: Guide, rings: Rings, item: Any, pool: Array, seed: Any) -> Any:
    """Make a neighbour follow an item, by a reversal or by swapping the tails of their lists. Or
    else swap two whole lists."""
    _, n, count, _ = guide.lists
    seed, rank = draw(seed, min(guide.neighbours.shape[1], 12))
    seed, pick = draw(seed, rings.counts[OPEN])
    other, route = guide.neighbours[item, rank], rings.owners[item]
    second = rings.owners[other] if rank else rings.open[pick]
    if max(route, second) == count:
        return seed
    a, b = (item, rings.before[other]) if rank else (np.uint32(n + route), np.uint32(n + second))
    size, node = 0, rings.after[a]
    while node < n and not (size and pool[size - 1] == other and rank):
        pool[size], size, node = node, size + 1, rings.after[node]
    own, node = size, rings.after[b]
    while node < n and route != second:
        pool[size], size, node = node, size + 1, rings.after[node]
    for k in range(2 * size):
        moved, is_own = pool[k % size], k - size < own
        if k < size:
            take(guide, rings, moved)
        else:
            target = second if is_own else route
            put(guide, rings, moved, target, a if route == second else rings.before[n + target])
    return seed
