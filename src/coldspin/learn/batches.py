"""The weighted rows that a machine learns from."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..replicas.resampling import copy_counts
from .data import Data
from .tuning import TUNING

# Counts beyond this many for each row, as in a histogram, would make an epoch needlessly long.
_MOST_REPEATS, _SHORT_EPOCH = 10, 10_000


class TrainingSet:
    """Rows that each epoch draws in proportion to their weights. Whole weights count copies.

    The rows are kept in an order of their own, so that copies give the same model as counts do.
    """

    def __init__(self, data: Data, labels: Array | None, weights: Array) -> None:
        if not weights.any():
            raise InputError("Every row has a weight of zero, so there is nothing to learn from.")
        self.data, self.labels, self.weights = data, labels, weights
        mixer, keys = np.random.default_rng(0).random(data.n_units, np.float32), []
        for rows in data.ranges():
            keys.append(np.einsum("ij,j->i", np.fmin(data.take(rows), 2), mixer))
        self._keys = np.concatenate(keys)
        order = np.lexsort([self._keys] + ([] if labels is None else [labels]))
        self._order = order[weights[order] > 0]
        self._are_counts = bool((weights == weights.round()).all())
        self.size = max(len(self._order), TUNING.batch_size)
        if self._are_counts:
            self.size = int(min(weights.sum(), max(_MOST_REPEATS * self.size, _SHORT_EPOCH)))

    def epoch(self, generator: np.random.Generator, least: int = 0) -> Array:
        """Return the shuffled row numbers of one epoch."""
        weights = self.weights[self._order]
        counts = copy_counts(np.log(weights), max(self.size, least), generator)
        if self._are_counts and weights.sum() == self.size:
            counts = weights.astype(np.intp)
        return generator.permutation(np.repeat(self._order, counts))

    def some(self, count: int) -> Array:
        """Return the numbers of up to this many rows, always the same."""
        return self.epoch(np.random.default_rng(0), count)[:count]

    def chosen(self, share: float) -> Array:
        """Mark about this share of the rows. Copies of a row go together."""
        distinct, places = np.unique(self._keys[self._order], return_inverse=True)
        marks = np.zeros(len(self._keys), bool)
        order = np.random.default_rng(0).permutation(len(distinct))
        marks[self._order] = order[places] < int(share * len(distinct))
        return marks

    def greyness(self) -> float:
        """Return 0 for bits, and near 1 if values vary far less than bits with their means."""
        values, means = self.data.take(self.some(TUNING.batch_size)), self.means()
        return min(
            float(np.fmax(values * (1 - values), 0).mean() / np.mean(means * (1 - means) + 1e-9)), 1
        )

    @cached_property
    def is_redundant(self) -> bool:
        """Whether most inputs are much like some other one, as pixels are."""
        values = self.data.take(self.some(min(TUNING.probe_rows, 2**22 // self.data.n_units + 2)))
        values = np.where(np.isnan(values), self.means(), values)
        values = values[:, np.ptp(values, axis=0) > 0]
        scores = (values - values.mean(axis=0)) / values.std(axis=0)
        some = np.arange(0, values.shape[1], values.shape[1] // 128 + 1)
        echoes = np.abs(scores[:, some].T @ scores) / len(values)
        echoes[range(len(some)), some] = 0
        least = TUNING.least_echo + 3 / min(len(values), len(self._order)) ** 0.5
        return bool(2 * (echoes > least).any(axis=1).sum() > len(some))

    def means(self) -> Array:
        """Return the inputs' means, drawn toward 1/2 so that a constant one has finite odds."""
        rows, totals, counts = self.some(TUNING.opening_rows), 0.5, 1
        for part in self.data.ranges(len(rows)):
            values = self.data.take(rows[part])
            totals, counts = totals + np.nansum(values, 0), counts + (values == values).sum(0)
        return np.asarray(totals / counts)
