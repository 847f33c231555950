"""A pairwise energy over bits as a sparse matrix, for the algebra that recognises its structure."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from ..arrays import Array
from ..problem.constraints import Inequalities
from ..problem.polynomial import Polynomial, Terms, symmetric_matrix
from .instance import Instance
from .views import cached_view

ROUNDING = 1e-11
"""The share of a float64 that a few sums and products may lose."""


class Quadratic(NamedTuple):
    """The energy constant + linear'x + x'(couplings)x / 2, with symmetric, hollow couplings."""

    constant: float
    linear: Array
    couplings: Any

    @property
    def n(self) -> int:
        return len(self.linear)

    def polynomial(self) -> Polynomial:
        upper = scipy.sparse.triu(self.couplings).tocoo()
        pieces = [
            Terms.constant(np.array([self.constant])),
            Terms(np.arange(self.n)[:, None], self.linear),
            Terms(np.column_stack(upper.coords), upper.data),
        ]
        if all(is_whole(values) for _, values in pieces):
            pieces = [Terms(units, values.astype(np.int64)) for units, values in pieces]
        return Polynomial.collect(self.n, "binary", pieces)

    def without_squares(self, rows: Any, totals: Array, weights: Array) -> "Quadratic":
        """Subtract the sum of weight * (row'x - total)^2, and what rounding leaves of it."""
        block = (rows.T @ scipy.sparse.diags_array(weights) @ rows).tocsr()
        squares = block.diagonal()
        linear = self.linear - squares + 2 * (rows.T @ (weights * totals))
        linear[np.abs(linear) <= ROUNDING * np.abs(self.linear)] = 0
        block = 2 * (block - scipy.sparse.diags_array(squares))
        couplings = self.couplings - block
        couplings = couplings.multiply(abs(couplings) > ROUNDING * abs(block)).tocsr()
        return Quadratic(self.constant - weights @ totals**2, linear, couplings)

    def taken(self, units: Array) -> "Quadratic":
        """Return the energy over these units, with all other bits clear."""
        return Quadratic(self.constant, self.linear[units], self.couplings[units][:, units])

    def mirrored(self) -> "Quadratic":
        """Return the energy as a function of 1 - x."""
        sums = self.couplings.sum(axis=1)
        constant = self.constant + self.linear.sum() + sums.sum() / 2
        return Quadratic(constant, -self.linear - sums, self.couplings)


@cached_view
def quadratic_of(instance: Instance) -> Quadratic | None:
    model = instance.formula
    if model is None or model.degree > 2 or model.dtype == object:
        return None
    constant, (units, values), (pairs, weights) = map(model.over("binary").of_degree, range(3))
    couplings = symmetric_matrix(model.n, pairs, weights.astype(float))
    linear = np.bincount(units[:, 0], values, model.n).astype(float)
    return Quadratic(float(constant.coefficients.sum()), linear, couplings)


def is_whole(values: Array) -> bool:
    return bool((np.rint(values) == values).all() and np.abs(values).sum() < 2**62)


def owners_of(matrix: Any) -> Array:
    """Return the row of each entry of a CSR matrix."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def with_entries(matrix: Any, kept: Array) -> Any:
    starts = np.append(0, np.cumsum(kept))[matrix.indptr]
    return scipy.sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)


def pair_rows(links: Any) -> Any:
    """Return a matrix with a row of two ones for each entry above the diagonal of `links`."""
    pairs = np.column_stack(scipy.sparse.triu(links, 1).coords)
    entries = np.ones(pairs.size), pairs.ravel(), 2 * np.arange(len(pairs) + 1)
    return scipy.sparse.csr_array(entries, (len(pairs), links.shape[1]))


def matrix_of(rows: Inequalities, n: int) -> Any:
    return scipy.sparse.csr_array(
        (rows.values, rows.units, rows.starts), (len(rows.lower), n), copy=True
    )


def rows_of(matrix: Any, lower: Array, upper: Array) -> Inequalities:
    """Convert a CSR matrix and its bounds, all whole numbers, to rows."""
    arrays = matrix.indptr, matrix.indices, matrix.data, lower, upper
    return Inequalities(*(np.asarray(array).astype(np.int64) for array in arrays))
