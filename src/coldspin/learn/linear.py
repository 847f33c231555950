"""A linear Gaussian model of a table. It keeps the tight relations that bins would blur."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .tuning import TUNING

_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Gaussian:
    means: Array
    precision: Array

    @classmethod
    def fitted(cls, rows: Array, weights: Array, ridges: Array) -> "Gaussian":
        """Fit rows with gaps by expectation-maximisation. `ridges` are added to the variances."""
        shares, gaps = weights / weights.sum(), np.isnan(rows)
        known = np.maximum(shares @ ~gaps, 1e-300)
        filled = np.where(gaps, shares @ np.where(gaps, 0, rows) / known, rows)
        doubt = np.diag((shares @ (filled - shares @ filled) ** 2) * (1 / known - 1))
        (least, most), before = TUNING.gaussian_steps, 0
        for step in range(1, most + 1):
            centred = filled - (means := shares @ filled)
            covariance = (centred.T * shares) @ centred + doubt + np.diag(ridges)
            model, doubt = cls(means, np.linalg.inv(covariance)), np.zeros(covariance.shape)
            change, before = np.abs(covariance - before).max(), covariance
            if not gaps.any() or (step >= least and change < TUNING.gaussian_change):
                break
            for some, columns, found, spreads in model._conditionals(rows):
                filled[some[:, None], columns] = found
                cells = (columns[:, :, None] * len(means) + columns[:, None]).ravel()
                weighted = (spreads * shares[some, None, None]).ravel()
                doubt += np.bincount(cells, weighted, doubt.size).reshape(doubt.shape)
        return model

    def _conditionals(self, rows: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Yield rows with equally many gaps: their numbers, and the columns, means and covariances
        of their gaps."""
        gaps = np.isnan(rows)
        pulls, counts = np.where(gaps, 0, rows - self.means) @ self.precision, gaps.sum(axis=1)
        for count in np.unique(counts[counts > 0]).tolist():
            alike = np.flatnonzero(counts == count)
            for some in np.array_split(alike, len(alike) * count**2 // _VALUES_AT_ONCE + 1):
                columns = np.nonzero(gaps[some])[1].reshape(len(some), count)
                spreads = np.linalg.inv(self.precision[columns[:, :, None], columns[:, None]])
                shifts = np.einsum("rij,rj->ri", spreads, pulls[some[:, None], columns])
                yield some, columns, self.means[columns] - shifts, spreads

    def filled(self, rows: Array) -> tuple[Array, Array]:
        """Return the rows with each gap at its mean given the rest, and each cell's variance."""
        means, variances = rows.copy(), np.zeros(rows.shape)
        for some, columns, found, spreads in self._conditionals(rows):
            means[some[:, None], columns] = found
            variances[some[:, None], columns] = np.diagonal(spreads, axis1=1, axis2=2)
        return means, variances


def explains(categories: Array, reals: Array, counts: Array) -> bool:
    """Tell whether the mean of any real column differs between categories by more than chance."""
    for column in reals.T:
        known = ~np.isnan(column + categories)
        values, weights, codes = column[known], counts[known], categories[known].astype(np.intp)
        totals = np.bincount(codes, weights)
        if (free := np.count_nonzero(totals) - 1) > 0:
            values = values - np.average(values, weights=weights)
            between = np.bincount(codes, weights * values) ** 2 @ (1 / np.maximum(totals, 1e-300))
            # Below twice what noise gives, the categories' means add more error than they remove.
            if between > 2 * free * np.average(values**2, weights=weights):
                return True
    return False
