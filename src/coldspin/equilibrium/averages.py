"""Averages over draws, with standard errors that allow for draws that depend on each other."""

import numpy as np

from ..arrays import Array
from .stops import Estimate

# So many values at a time are turned into float64.
_BATCH_VALUES = 2**22


def mean_of(rows: Array, groups: Array | None, ess: float) -> Estimate:
    """Return the mean row. Its error is the larger of that between the independent groups and that
    of `ess` independent draws. The first is noisy, and blind if one group has all the rows."""
    from scipy.sparse import csr_array  # Slow to import.

    count, flat = len(rows), rows.reshape(len(rows), -1)
    means, variances = np.empty((2, flat.shape[1]))
    numbers = np.zeros(count, int) if groups is None else np.unique(groups, return_inverse=True)[1]
    members, step = csr_array((np.ones(count), (numbers, np.arange(count)))), _BATCH_VALUES // count
    for first in range(0, flat.shape[1], step := max(step, 1)):
        some = slice(first, first + step)
        means[some] = flat[:, some].mean(axis=0, dtype=np.float64)
        deviations = flat[:, some] - means[some]
        with np.errstate(invalid="ignore", divide="ignore"):
            variances[some] = (deviations**2).sum(axis=0) / (count - 1) / min(ess, count)
        if (size := members.shape[0]) > 1:
            between = ((members @ deviations) ** 2).sum(axis=0) * size / (size - 1) / count**2
            variances[some] = np.maximum(variances[some], between)
    value, stderr = (part.reshape(rows.shape[1:]) for part in (means, np.sqrt(variances)))
    return Estimate(value, stderr) if rows.ndim > 1 else Estimate(value.item(), stderr.item())
