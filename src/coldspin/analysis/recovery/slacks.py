"""Slack bits taken out of equalities, since a search would have to guess them at every move."""

from typing import Any

import numpy as np
import scipy

from ...arrays import Array
from ..constraints import Constraints
from ..instance import Instance
from ..quadratic import Quadratic, matrix_of, owners_of, quadratic_of, rows_of
from .reformulation import Reformulation, counted


class Settings:
    # Slack may have a price, which rounding can make uneven. It may be off by this share of the
    # objective's median coefficient.
    unevenness = 0.01


def without_slacks(instance: Instance) -> Reformulation | None:
    """Take out the slack bits. They occur in one equality and no product, make every number up to
    their total, and cost in proportion to their coefficients."""
    energy = quadratic_of(instance)
    assert instance.constraints is not None
    assert energy is not None
    rows, n = instance.constraints.simplified, instance.n
    owners, sizes = rows.owners, np.abs(rows.values)
    private = (np.bincount(rows.units, minlength=n) == 1) & (np.diff(energy.couplings.indptr) == 0)
    candidates = private[rows.units] & (rows.lower == rows.upper)[owners]
    # One-hot groups are kept by swaps, and need all their bits for that.
    candidates &= (rows.sums(sizes) > np.diff(rows.starts))[owners]
    costs = energy.linear[rows.units]
    usual = np.abs(energy.linear[energy.linear != 0])
    allowed = Settings.unevenness * float(np.median(usual)) if len(usual) else 0.0
    prices, is_slack = np.zeros(len(rows.lower)), np.zeros(len(sizes), bool)
    for row in np.flatnonzero(rows.sums(candidates & (sizes == 1))).tolist():
        own = rows.starts[row] + np.flatnonzero(candidates[rows.starts[row] : rows.starts[row + 1]])
        top = own[sizes[own].argmax()]
        price = 0.0 if (costs[own] == 0).any() else costs[top] / rows.values[top]
        own = own[np.abs(costs[own] - price * rows.values[own]) <= allowed * (price != 0)]
        own = own[np.argsort(sizes[own], kind="stable")]
        own = own[np.logical_and.accumulate(2 * sizes[own] <= np.cumsum(sizes[own]) + 1)]
        if 1 < len(own) < rows.starts[row + 1] - rows.starts[row]:
            prices[row], is_slack[own] = price, True
    if not is_slack.any():
        return None
    kept = np.setdiff1d(np.arange(n), rows.units[is_slack])
    matrix, slack = matrix_of(rows, n)[:, kept], rows.values * is_slack
    least, most = rows.sums(np.minimum(slack, 0)), rows.sums(np.maximum(slack, 0))
    constant, linear, couplings = energy.taken(kept)
    energy = Quadratic(constant + float(prices @ rows.lower), linear - prices @ matrix, couplings)
    ranges = Constraints(len(kept), rows_of(matrix, rows.lower - most, rows.upper - least))
    bits = scipy.sparse.csr_array(
        (slack[is_slack], (owners[is_slack], rows.units[is_slack])), (len(least), n)
    )
    having = np.flatnonzero(most > least)

    def lift(states: Array) -> Array:
        whole = np.zeros((len(states), n), np.int8)
        whole[:, kept] = states
        _spell(whole, (rows.lower - least)[having] - (matrix[having] @ states.T).T, bits[having])
        return whole

    found = (counted(n - len(kept), "slack bit"),)
    reduced = Instance(energy.polynomial(), ranges)
    return Reformulation(reduced, found, lift, lambda states: states[:, kept])


def _spell(states: Array, wanted: Array, bits: Any) -> None:
    """Set each row's `bits`, the largest first, to be as much above their least as is `wanted`."""
    lengths = np.diff(bits.indptr)
    entries = np.lexsort((-np.abs(bits.data), owners_of(bits)))
    for rank in range(lengths.max()):
        some = np.flatnonzero(lengths > rank)
        places = entries[bits.indptr[some] + rank]
        values = bits.data[places]
        taken = wanted[:, some] >= np.abs(values)
        wanted[:, some] -= taken * np.abs(values)
        states[:, bits.indices[places]] = taken ^ (values < 0)
