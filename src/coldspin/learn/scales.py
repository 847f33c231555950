"""The bins of a column of real numbers, which let units of two values stand for it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..arrays import Array
from .tuning import TUNING

_KNOTS = 256


@dataclass(frozen=True, eq=False)
class Scale:
    """A column's bins, parted by `edges`, whose rows have these `shares`, `means` and `variances`.

    `knots` are evenly spaced quantiles, from the least value to the largest.
    """

    edges: Array
    shares: Array
    means: Array
    variances: Array
    knots: Array
    is_whole: bool

    @classmethod
    def of(cls, column: Array, weights: Array, bins: int) -> "Scale":
        known = ~np.isnan(column)
        values, places = np.unique(column[known], return_inverse=True)
        counts = np.bincount(places, weights[known])
        firsts = np.arange(1, len(values)) if len(values) <= bins else _cuts(counts, bins)
        owners = np.searchsorted(firsts, np.arange(len(values)), "right")
        lowest = values[np.append(0, firsts)]
        totals = np.bincount(owners, counts)
        # Measuring from each bin's first value keeps the mean of a single value exact.
        means = lowest + np.bincount(owners, counts * (values - lowest[owners])) / totals
        variances = np.bincount(owners, counts * (values - means[owners]) ** 2) / totals
        levels = np.linspace(0, counts.sum(), _KNOTS + 1)
        knots = values[np.searchsorted(counts.cumsum(), levels).clip(max=len(values) - 1)]
        edges, is_whole = values[firsts - 1] / 2 + values[firsts] / 2, not (values % 1).any()
        return cls(edges, totals / totals.sum(), means, variances, knots, bool(is_whole))

    @property
    def size(self) -> int:
        return len(self.means)

    @property
    def mean(self) -> float:
        return float(self.shares @ self.means)

    @property
    def spread(self) -> float:
        """The standard deviation, or 1 for a constant."""
        return float(np.sqrt(self.shares @ (self.variances + (self.means - self.mean) ** 2))) or 1.0

    def bins(self, values: Array) -> Array:
        """Encode values with a unit for each bin, of which one is on."""
        return np.searchsorted(self.edges, values)[:, None] == np.arange(self.size)

    def levels(self, values: Array) -> Array:
        """Encode values with a unit for the value, and a thermometer of units that rise from one
        bin's mean to the next. Far values count for less, so that no outlier decides alone."""
        with np.errstate(over="ignore"):
            rises = (values[:, None] - self.means[:-1]) / np.diff(self.means)
            scores = ((values - self.mean) / self.spread).clip(-1e6, 1e6)
        tamed = TUNING.tamed_spreads * np.arcsinh(scores / TUNING.tamed_spreads)
        return np.column_stack(
            [0.5 + TUNING.value_gain * tamed, TUNING.rise_gain * rises.clip(0, 1)]
        )

    def moments(self, shares: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of the value, given each row's shares of the bins."""
        means = shares @ self.means
        return means, (shares * (self.variances + (self.means - means[:, None]) ** 2)).sum(axis=1)

    def drawn(self, bins: Array, generator: np.random.Generator) -> Array:
        """Draw values like those that the data have in each of these bins."""
        ranks = self.shares.cumsum()[bins] - self.shares[bins] * generator.random(len(bins))
        values = np.interp(ranks, np.linspace(0, 1, len(self.knots)), self.knots)
        ends = np.concatenate([[-np.inf], self.edges, [np.inf]])
        values = values.clip(ends[bins], ends[bins + 1])
        values = np.where(self.variances[bins] > 0, values, self.means[bins])
        return np.rint(values) if self.is_whole else values

    def log_densities(self, values: Array) -> Array:
        """Return each value's log-density in its bin: even inside, falling off in outer bins.

        For whole numbers it is that of a cell of width 1, so that it is a probability.
        """
        middle = self.means[:1]
        edges = self.edges if self.size > 1 else middle
        bins = np.searchsorted(edges, values)
        is_outer, side = (bins == 0) | (bins == len(edges)), np.minimum(bins, 1) * -1
        floor = 0.5 if self.is_whole else 1e-9 * self.spread
        tails = np.maximum(np.abs(self.means[[0, -1]] - edges[[0, -1]]), floor)[side]
        beyond = np.abs(values - edges[side]) / tails
        widths = np.append(np.append(1, np.diff(edges)), 1)[bins]
        # The tails are those of a Pareto distribution, as real columns have outliers.
        outer = -np.log(tails) - (TUNING.tail_power + 1) * np.log1p(beyond / TUNING.tail_power)
        logs = np.where(is_outer, outer - np.log(2) * (self.size == 1), -np.log(widths))
        if self.is_whole:  # A bin that has one number gives it all its weight.
            is_atom = (self.variances == 0)[bins.clip(max=self.size - 1)]
            logs = np.where(is_atom & np.isin(values, self.means), 0, np.minimum(logs, 0))
        return logs


def _cuts(counts: Array, bins: int) -> Array:
    """Return the first of the distinct values in each bin but the lowest.

    Bins are narrower in the tails, where a value says most. A common value, such as a zero for
    "none", has a bin to itself and takes no more than that from the rest.
    """
    common = np.flatnonzero(counts > counts.sum() / bins)
    rest = np.delete(np.arange(len(counts)), common)
    parts = max(bins - len(common), 2)
    levels = ndtr(TUNING.tail_stretch * ndtri(np.arange(1, parts) / parts))
    ranks = (counts[rest].cumsum() - counts[rest] / 2) / counts[rest].sum()
    firsts = np.concatenate(
        [rest[np.searchsorted(ranks, levels).clip(max=len(rest) - 1)], common, common + 1]
    )
    return np.unique(firsts[(firsts > 0) & (firsts < len(counts))])
