"""Recognising set covering, of which independent sets, set packing and vertex cover are cases."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu, vstack

from ..arrays import Array
from ..local.covering.kernels import Cover
from .instance import Instance


class Settings:
    # A row that allows one bit is a clause for each two of them. This many take some 100 MB.
    most_pairs = 2**22


class Covering(NamedTuple):
    """Choosing column k flips the bit `units[k]` of `base`, whose score is `offset`."""

    cover: Cover
    units: Array
    base: Array
    offset: int


def covering_of(instance: Instance) -> Covering | None:
    """If each row is a clause, and each bit satisfies its clauses by one value only."""
    if instance.constraints is None or instance.formula is None or instance.formula.degree > 1:
        return None
    rows, n = instance.constraints.simplified, instance.n
    owners, sizes, lengths = rows.owners, np.abs(rows.values), np.diff(rows.starts)
    least, most = rows.sums(np.minimum(rows.values, 0)), rows.sums(np.maximum(rows.values, 0))
    is_floor = rows.lower > least
    needed = np.where(is_floor, rows.lower - least, most - rows.upper)
    is_clause = rows.sums(sizes < needed[owners]) == 0
    is_packing = ~is_clause & (most - least == lengths) & (needed == lengths - 1)
    helps, wanted = (rows.values > 0) == is_floor[owners], np.zeros(n, np.int8)
    wanted[rows.units] = helps
    if (
        not (is_clause | is_packing).all()
        or ((is_floor & (rows.upper < most)) | (lengths == 0) | (needed > most - least)).any()
        or (wanted[rows.units] != helps).any()
        or (lengths[is_packing] ** 2).sum() > 2 * Settings.most_pairs
    ):
        return None
    matrix = csr_array((np.ones(len(sizes)), rows.units, rows.starts), (len(lengths), n))
    pairs = np.column_stack(triu(matrix[is_packing].T @ matrix[is_packing], 1).coords)
    ends = np.ones(pairs.size), pairs.ravel(), 2 * np.arange(len(pairs) + 1)
    matrix = vstack([matrix[is_clause], csr_array(ends, (len(pairs), n))], "csr")
    biases = instance.network.rows.biases.astype(np.int64)
    costs = np.where(wanted, biases, -biases)
    # A column that costs nothing is always chosen, and so is the only column of a row.
    is_taken = costs <= 0
    is_taken[matrix[np.diff(matrix.indptr) == 1].indices] = True
    matrix = matrix[matrix @ is_taken == 0]
    units, base = np.unique(matrix.indices), np.where(is_taken, wanted, 1 - wanted).astype(np.int8)
    if not len(units):
        return None
    return Covering(_linked(matrix[:, units], costs[units]), units, base, int(biases @ base))


def _linked(matrix: csr_array, costs: Array) -> Cover:
    is_pair = np.diff(matrix.indptr) == 2
    by_row, paired = matrix[np.argsort(~is_pair, kind="stable")], 2 * np.count_nonzero(is_pair)
    by_row.data = np.arange(by_row.nnz)
    by_column, places = by_row.tocsc(), np.empty(by_row.nnz, np.int64)
    places[by_column.data] = np.arange(by_row.nnz)
    lists: Any = (
        *(by_column.indptr, by_column.indices, by_row.indptr, by_row.indices),
        by_column.indptr[:-1] + np.bincount(by_row.indices[:paired], minlength=len(costs)),
        np.append(by_row.indices, 0)[by_column.data ^ 1],
        places[:paired],
    )
    rates = (costs.min() / costs).astype(np.float32)
    return Cover._make([*(part.astype(np.uint32) for part in lists), costs, rates])
