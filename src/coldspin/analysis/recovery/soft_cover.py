"""A cover with the least penalties that keep its optimum: each row costs its cheapest column.

A swap then passes through an uncovered row at no cost, so plain annealing makes swaps freely.
"""

import numpy as np

from ...arrays import Array
from ...problem.polynomial import Polynomial, Terms, by_degree
from ..covering import covering_view
from ..instance import Instance
from .reformulation import Reformulation


def with_least_penalties(instance: Instance) -> Reformulation:
    """Restate a cover with no constraints, and with a set bit for each column that is not chosen.

    Lifting a state mends each uncovered row by its cheapest column.
    """
    covering, network = covering_view(instance).whole, instance.network
    assert covering is not None
    rows, scores, units, base, offset = covering
    n, columns, costs = len(units), rows.indices, scores * network.quantum
    firsts, lengths = rows.indptr[:-1], np.diff(rows.indptr)
    cheapest = np.minimum.reduceat((scores.argsort().argsort())[columns], firsts)
    cheapest = scores.argsort()[cheapest]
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
