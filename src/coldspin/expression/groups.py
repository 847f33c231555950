"""The values of the operations that read a whole group of nodes. Arrays are [node, state]."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array

TIME_ROUNDING = 1e-11
"""The share of its size by which a real time may be off, so that 0.1 + 0.2 ends by 0.3."""


class Group(NamedTuple):
    """The first node of a group's sources and of its targets, and the number of its members."""

    source: int
    target: int
    n: int


def received(sent: Array, senders: Array, defaults: Array) -> Array:
    """Return the value of each receiver's sender, or its default if that is past the last."""
    n, senders = len(sent), senders.astype(np.intp)
    return np.where(senders < n, np.take_along_axis(sent, np.minimum(senders, n - 1), 0), defaults)


def totals(values: Array, owners: Array, count: int) -> Array:
    """Sum the values by their owners. An owner past the last counts for none."""
    width = values.shape[1]
    bins = (owners.astype(np.intp) * width + np.arange(width)).ravel()
    sums = np.bincount(bins, values.ravel(), (count + 1) * width)
    return sums.reshape(count + 1, width)[:count]


def loads(starts: Array, ends: Array, demands: Array, resources: Array) -> Array:
    """Return the demand on each task's resource as it starts, or 0 if it takes up nothing."""
    n, moments = len(starts), starts + TIME_ROUNDING * np.abs(starts)
    demands = np.where((ends > moments) & (demands > 0), demands, 0)
    # The sort is stable, so at any one time the loads are read last.
    events = np.concatenate([ends, starts, moments]), np.tile(resources, (3, 1))
    order, changes = np.lexsort(events, axis=0), np.concatenate([-demands, demands, 0 * demands])
    found = np.empty(changes.shape)
    np.put_along_axis(found, order, np.take_along_axis(changes, order, 0).cumsum(axis=0), 0)
    return np.where(demands > 0, found[2 * n :], 0)
