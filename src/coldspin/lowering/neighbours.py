"""All the states that lie one small change from a given one."""

import numpy as np

from ..arrays import Array
from .instance import Instance

# Constraints and penalties block single flips, so up to this many bits flip in pairs too.
_MOST_PAIRED = 64
# A wide integer goes this far each way.
_REACH = 8


def count_neighbours(instance: Instance) -> int:
    """At most."""
    n = instance.n
    if instance.graph is None:
        return n * (n + 1) // 2 if n <= _MOST_PAIRED else n
    domains = instance.graph.domains
    changes = np.minimum(domains.sizes[domains.permutations < 0] - 1, 2 * _REACH).sum()
    return int(changes) + sum(len(columns) ** 2 // 2 for columns, _ in domains.orders)


def neighbours(instance: Instance, state: Array) -> Array:
    """A variable takes another value, or two places of a permutation swap theirs."""
    if instance.graph is None:
        n = instance.n
        first, second = np.triu_indices(n) if n <= _MOST_PAIRED else (np.arange(n),) * 2
        return _changed(state, first, 1 - state[first], second, 1 - state[second])
    domains, steps = instance.graph.domains, np.arange(-_REACH, _REACH + 1)
    values = state[:, None] + domains.strides[:, None] * steps[steps != 0]
    inside = (values >= domains.lower[:, None]) & (values <= domains.upper[:, None])
    inside &= domains.permutations[:, None] < 0
    columns = np.nonzero(inside)[0]
    found = [_changed(state, columns, values[inside], columns, values[inside])]
    for columns, _ in domains.orders:
        first, second = columns[np.array(np.triu_indices(len(columns), 1))]
        found.append(_changed(state, first, state[second], second, state[first]))
    return np.concatenate(found)


def _changed(state: Array, first: Array, values: Array, second: Array, others: Array) -> Array:
    rows, numbers = np.tile(state, (len(first), 1)), np.arange(len(first))
    rows[numbers, first], rows[numbers, second] = values, others
    return rows
