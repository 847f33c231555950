"""Constraints that only fix how many variables have each value, as in an alloy."""

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms
from ..expression.graph import Graph
from ..expression.nodes import Op


def composition_of(graph: Graph) -> Array | None:
    """Return the number of free variables with each value, if the rows say that and no more."""
    domains, n = graph.domains, graph.n
    free = np.flatnonzero(domains.sizes > 1)
    is_alike = (
        len(np.unique(np.column_stack([domains.lower, domains.upper, domains.sizes])[free], axis=0))
        == 1
    )
    if (
        len(free) < 2
        or not is_alike
        or (graph.lower != graph.upper).any()
        or domains.sizes.max() > len(free)
    ):
        return None
    lower, stride, size = domains.lower[free[0]], domains.strides[free[0]], domains.sizes[free[0]]
    # What each node counts: a variable, and the number of its value. A bit counts itself.
    tests = graph.forms.taken(graph.first)
    nodes, weights = (np.append(each, 0)[tests.starts[:-1]] for each in tests[1:3])
    is_test = (graph.ops == Op.EQUAL) & (tests.lengths == 1) & (nodes < n) & (np.abs(weights) == 1)
    variables = np.append(
        np.arange(n) if size == 2 else np.full(n, -1), np.where(is_test, nodes, -1)
    )
    values = np.append(np.ones(n), (-tests.constants * weights - lower) / stride)
    low, high = graph.bounds(Forms.identity(0, len(variables)))
    counts = np.full(size, -1)
    for number, total in zip(graph.rows, graph.upper, strict=True):
        row = graph.forms.taken(np.array([number]))
        is_open = low[row.nodes] < high[row.nodes]
        own, prices = row.nodes[is_open], (row.values * (high - low)[row.nodes])[is_open]
        if (
            not np.array_equal(np.sort(variables[own]), free)
            or np.ptp(prices)
            or np.ptp(values[own])
        ):
            return None
        count, value = (
            (total - row.constants[0] - row.values @ low[row.nodes]) / prices[0],
            values[own[0]],
        )
        if (
            count % 1
            or count < 0
            or value not in range(size)
            or counts[int(value)] not in (-1, count)
        ):
            return None
        counts[int(value)] = count
    if np.count_nonzero(counts < 0) == 1:
        counts[counts < 0] = len(free) - counts.sum() - 1
    return counts if counts.min() >= 0 and counts.sum() == len(free) else None
