"""Recognising set covering, of which independent sets, set packing and vertex cover are cases."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from ..arrays import Array
from ..problem.constraints import Inequalities
from .instance import Instance
from .quadratic import matrix_of, pair_rows
from .views import Remainder, View, cached_view


class Settings:
    # A row that allows one bit is a clause for each two of them. This many take some 100 MB.
    most_pairs = 2**22


class Covering(NamedTuple):
    """Each row of `matrix` needs one of its columns, which have `costs`.

    Choosing column k flips the bit `units[k]` of the state `base`, whose score is `offset`.
    """

    matrix: Any
    costs: Array
    units: Array
    base: Array
    offset: int


@cached_view
def covering_view(instance: Instance) -> View[Covering]:
    """Describe a linear energy under those clauses that each bit satisfies by one value only.

    The remainder has the numbers of the other rows among the `simplified` ones.
    """
    if instance.constraints is None or instance.formula is None or instance.formula.degree > 1:
        return View(lambda: None)
    rows = instance.constraints.simplified
    sizes, lengths = np.abs(rows.values), np.diff(rows.starts)
    least, most = rows.extremes
    is_floor = rows.lower > least
    needed = np.where(is_floor, rows.lower - least, most - rows.upper)
    is_clause = rows.sums(sizes < needed[rows.owners]) == 0
    is_packing = ~is_clause & (most - least == lengths) & (needed == lengths - 1)
    is_odd = (is_floor & (rows.upper < most)) | (lengths == 0) | (needed > most - least)
    fits = (is_clause | is_packing) & ~is_odd
    # A bit serves by the value that most of its rows want. A row that wants the other is left out.
    wishes = np.where((rows.values > 0) == is_floor[rows.owners], 1, -1)
    wanted = np.bincount(rows.units, wishes * fits[rows.owners], instance.n) > 0
    fits &= rows.sums((wishes > 0) != wanted[rows.units]) == 0
    return View(
        lambda: _described(instance, rows.taken(fits), is_floor[fits], is_packing[fits]),
        Remainder(np.flatnonzero(~fits)),
    )


def _described(
    instance: Instance, rows: Inequalities, is_floor: Array, is_packing: Array
) -> Covering | None:
    n, lengths = instance.n, np.diff(rows.starts)
    helps, wanted = (rows.values > 0) == is_floor[rows.owners], np.zeros(n, np.int8)
    wanted[rows.units] = helps
    if (lengths[is_packing] ** 2).sum() > 2 * Settings.most_pairs:
        return None
    matrix = matrix_of(rows._replace(values=np.ones(len(helps))), n)
    pairs = pair_rows(matrix[is_packing].T @ matrix[is_packing])
    matrix = scipy.sparse.vstack([matrix[~is_packing], pairs], "csr")
    biases = instance.network.rows.biases.astype(np.int64)
    costs = np.where(wanted, biases, -biases)
    # A column that costs nothing is always chosen, and so is the only column of a row.
    is_taken = costs <= 0
    is_taken[matrix[np.diff(matrix.indptr) == 1].indices] = True
    matrix = matrix[matrix @ is_taken == 0]
    units, base = np.unique(matrix.indices), np.where(is_taken, wanted, 1 - wanted).astype(np.int8)
    if not len(units):
        return None
    return Covering(matrix[:, units], costs[units], units, base, int(biases @ base))
