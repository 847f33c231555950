"""All the states that lie one small change from a given one."""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array
from ..local.general.neighbours import REACH

# Penalties block single flips, so bits flip two at a time if that gives no more states than these.
# A weighted equality blocks most pairs too, so under constraints they flip more at a time.
_MOST_PAIRED, _MOST_CONSTRAINED = 2100, 13_000


def _radius(instance: Instance) -> int:
    """Return the most bits to flip at a time."""
    n, radius = instance.n, 1
    furthest, most = (n, _MOST_CONSTRAINED) if instance.constraints else (2, _MOST_PAIRED)
    while radius < furthest and _count_flips(n, radius + 1) <= most:
        radius += 1
    return radius


def _count_flips(n: int, radius: int) -> int:
    return sum(math.comb(n, count) for count in range(1, radius + 1))


@lru_cache(maxsize=1)
def _flips(n: int, radius: int) -> Array:
    flips = np.zeros((_count_flips(n, radius), n), np.int8)
    units = (some for count in range(1, radius + 1) for some in combinations(range(n), count))
    for row, some in zip(flips, units, strict=True):
        row[list(some)] = 1
    return flips


def count_neighbours(instance: Instance) -> int:
    """Return an upper bound on the number of rows that `neighbours` gives."""
    if instance.is_bits:
        return _count_flips(instance.n, _radius(instance))
    domains = instance.domains
    changes = np.minimum(domains.sizes[domains.is_plain] - 1, 2 * REACH).sum()
    changes += sum(lists.n * (lists.n + lists.count + 1) for lists in domains.lists)
    return int(changes) + sum(len(columns) ** 2 // 2 for columns, _ in domains.orders)


def neighbours(instance: Instance, state: Array) -> Array:
    """List the states in which a few bits flip, a value changes, two items of an order swap, or
    an item of some lists moves."""
    if instance.is_bits:
        return state ^ _flips(instance.n, _radius(instance))
    domains, steps = instance.domains, np.arange(-REACH, REACH + 1)
    values = state[:, None] + domains.strides[:, None] * steps[steps != 0]
    inside = (values >= domains.lower[:, None]) & (values <= domains.upper[:, None])
    inside &= domains.is_plain[:, None]
    columns = np.nonzero(inside)[0]
    found = [_changed(state, columns, values[inside], columns, values[inside])]
    for columns, _ in domains.orders:
        first, second = columns[np.array(np.triu_indices(len(columns), 1))]
        found.append(_changed(state, first, state[second], second, state[first]))
    for lists in domains.lists:
        moved = lists.relocations(state)
        found.append(np.tile(state, (len(moved), 1)))
        found[-1][:, lists.columns] = moved
    return domains.pinned(np.concatenate(found))


def _changed(state: Array, first: Array, values: Array, second: Array, others: Array) -> Array:
    rows, numbers = np.tile(state, (len(first), 1)), np.arange(len(first))
    rows[numbers, first], rows[numbers, second] = values, others
    return rows
