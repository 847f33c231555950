"""A cover with the least penalties that keep its optimum: each row costs its cheapest column.

A swap then passes through an uncovered row at no cost, so plain annealing makes swaps freely.
"""

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Array
from ...problem.polynomial import Polynomial, Terms, by_degree
from ..covering import Covering
from ..instance import Instance
from .reformulation import Reformulation


def with_least_penalties(instance: Instance, covering: Covering) -> Reformulation:
    """A set bit is a column that is not chosen. Lifting mends each row by its cheapest column."""
    (cover, units, base, offset), network = covering, instance.network
    n, columns, costs = len(units), cover.row_columns, cover.costs * network.quantum
    rows = csr_array((np.ones(len(columns), np.int32), columns, cover.row_starts.astype(np.int64)))
    firsts, lengths = rows.indptr[:-1], np.diff(rows.indptr)
    cheapest = np.minimum.reduceat((cover.costs.argsort().argsort())[columns], firsts)
    cheapest = cover.costs.argsort()[cheapest]
    constant = np.array([network.offset + network.quantum * offset + costs.sum()])
    terms = [Terms.constant(constant), Terms(np.arange(n)[:, None], -costs)]
    model = Polynomial.collect(n, "binary", terms + by_degree(columns, lengths, costs[cheapest]))

    def lift(states: Array) -> Array:
        chosen, whole = 1 - states, np.tile(base, (len(states), 1))
        for state in chosen:
            state[cheapest[rows @ state == 0]] = 1
        whole[:, units] ^= chosen
        return whole

    return Reformulation(Instance(model), (), lift, lambda states: 1 - (states ^ base)[:, units])
