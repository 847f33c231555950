"""Bounds for variables that have none, from the rows that they are in."""

from typing import Any

import numpy as np

from ...arrays import Array
from ...expression.variables import MAX_VALUE


def implied_bounds(
    matrix: Any, pairs: Array, row_bounds: Array, bounds: Array, is_whole: Array
) -> Array:
    """Infer missing bounds. `matrix` has a column for each variable, then each pair's product."""
    n, squares, unknown = len(bounds), np.equal(*pairs.T), np.inf
    while unknown > (unknown := int((np.abs(bounds) > MAX_VALUE).sum())) > 0:
        with np.errstate(invalid="ignore", over="ignore"):
            corners = bounds[pairs[:, 0], :, None] * bounds[pairs[:, 1], None, :]
        corners = np.where(np.isnan(corners), 0, corners).reshape(-1, 4)
        products = np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)
        products[squares, 0] = products[squares, 0].clip(0)
        found = _propagated(
            matrix,
            row_bounds,
            np.vstack([bounds, products]),
            np.append(is_whole, is_whole[pairs].all(axis=1)),
        )
        bounds, roots = found[:n], np.full((n, 1), np.inf)
        roots[pairs[squares, 0], 0] = np.floor(np.sqrt(found[n:][squares, 1]))
        bounds = np.where(np.isinf(bounds), bounds.clip(-roots, roots), bounds)
    return np.sort(bounds)


def _propagated(matrix: Any, row_bounds: Array, bounds: Array, is_whole: Array) -> Array:
    """Propagate row bounds to variables. Both arrays have rows of (lower, upper). A bound that fits
    an integer stays as it is, and one that no row brings within that limit becomes infinite."""
    from scipy.sparse import hstack, vstack  # Slow to import.

    # With minus each variable beside it, all bounds are upper ones, and all rows read
    # "a sum of variables with positive weights is at least this".
    n, signed = len(bounds), vstack([matrix, -matrix])
    weights = hstack([signed.maximum(0), (-signed).maximum(0)], format="csr")
    weights.eliminate_zeros()
    needed = np.append(row_bounds[:, 0], -row_bounds[:, 1])
    most = np.append(bounds[:, 1], -bounds[:, 0])
    most[most > MAX_VALUE] = np.inf
    given, by_column, turned = most.copy(), weights.tocsc(), np.roll(np.arange(2 * n), n)
    rows = np.flatnonzero(np.isfinite(needed))
    while len(rows):
        entries = weights[rows].tocoo()
        (owners, columns), values = entries.coords, entries.data
        endless = np.isinf(most[columns])
        reach = np.where(endless, 0, values * most[columns])
        total, size, count = (np.bincount(owners, a)[owners] for a in (reach, abs(reach), endless))
        # The others give at most so much, so this one must give the rest.
        rest = needed[rows][owners] - (total - reach)
        found = (1e-12 * (size + abs(rest)) - rest) / values
        found = np.where(is_whole[columns % n], np.floor(found + 1e-9), -rest / values)
        useful = (count == endless) & np.isinf(given[turned[columns]]) & (found <= MAX_VALUE)
        was_endless = np.isinf(most)
        np.minimum.at(most, turned[columns[useful]], found[useful])
        # Only a new bound starts another round: tightening one could go on for ever.
        rows = np.unique(by_column[:, np.flatnonzero(was_endless & np.isfinite(most))].indices)
    lower, upper = -most[n:], most[:n]
    # Bounds that cross leave no feasible state, and the rows will say so.
    lower = np.where(np.isinf(given[n:]), np.minimum(lower, upper), lower)
    return np.stack([lower, np.maximum(lower, upper)], axis=1)
