"""Constraints recovered from the coefficients of a QUBO in which they are penalties."""

import numpy as np

from ...arrays import Array
from ...problem.constraints import Inequalities
from ..constraints import Constraints
from ..instance import Instance
from ..quadratic import ROUNDING, Quadratic, owners_of, pair_rows, rows_of, with_entries
from .cliques import find_cliques
from .reformulation import Reformulation, counted
from .squares import Squares, find_squares


def as_rows(energy: Quadratic) -> Reformulation | None:
    """Restate the squares among the terms as equalities."""
    parts = []
    for find in find_squares, find_cliques:
        if energy.couplings.nnz and (squares := find(energy)) is not None:
            parts.append(squares)
            energy = energy.without_squares(*squares)
    if not parts:
        return None
    matrix, totals, _ = Squares.joined(parts)
    counts = (matrix != 0).sum(axis=1) == (matrix == 1).sum(axis=1)
    one_hot = counts & (totals == 1)
    # Two bits of a one-hot group are never set together, so their coupling does not matter.
    together = (groups := matrix[one_hot]).T @ groups
    couplings = (energy.couplings - energy.couplings.multiply(together > 0)).tocsr()
    kinds = {"one-hot group": one_hot, "fixed count": counts & ~one_hot, "squared sum": ~counts}
    found = tuple(counted(int(some.sum()), kind) for kind, some in kinds.items() if some.any())
    rows = rows_of(matrix, totals, totals)
    return Reformulation(_instance(energy._replace(couplings=couplings), rows), found)


def as_pairs(energy: Quadratic) -> Reformulation | None:
    """Restate all couplings as rows, if each costs at least what one of its bits gains, as in an
    independent set or, with the bits mirrored, a vertex cover."""
    couplings = energy.couplings
    if not couplings.nnz or couplings.data.min() < 0:
        return None
    for mirrored in False, True:
        constant, linear, _ = energy.mirrored() if mirrored else energy
        gains = -np.maximum(linear[owners_of(couplings)], linear[couplings.indices])
        if (couplings.data >= gains * (1 - ROUNDING)).all():
            ones = np.ones((pairs := pair_rows(couplings)).shape[0])
            none = with_entries(couplings, np.zeros(couplings.nnz, bool))
            instance = _instance(Quadratic(constant, linear, none), rows_of(pairs, 0 * ones, ones))
            form = Reformulation(instance, (counted(len(ones), "at-most-one pair"),))
            return form._replace(lift=_mirror, project=_mirror) if mirrored else form
    return None


def _mirror(states: Array) -> Array:
    return 1 - states


def _instance(energy: Quadratic, rows: Inequalities) -> Instance:
    return Instance(energy.polynomial(), Constraints(energy.n, rows))
