"""What a machine believes about the free units of some rows.

Exact sums, samples and mean field all give weighted components. Within one, linked units are
independent, so the mean of a product is the product of the means.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import softmax

from ..arrays import Array
from .arithmetic import log_sum


class Mixture(NamedTuple):
    """The means of the units in each component, its weight, and the row that it belongs to."""

    values: Array
    weights: Array
    owners: Array

    @classmethod
    def even(cls, values: Array, total: float) -> "Mixture":
        return cls(values, np.full(len(values), total / len(values)), np.arange(len(values)))

    @classmethod
    def joined(cls, parts: Sequence["Mixture"]) -> "Mixture":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def means(self, rows: int) -> Array:
        places = self.owners, np.arange(len(self.owners))
        return scipy.sparse.csr_array((self.weights, places), (rows, len(places[1]))) @ self.values


class Part(NamedTuple):
    """The log-weights [row, category, component] of some rows. A machine that has no category
    units has one category here. `values` makes the components at some indices."""

    rows: Array
    logs: Array
    values: Callable[[Array, Array, Array], Array]


class Posterior:
    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts

    @cached_property
    def logs(self) -> Array:
        """The logarithm of the sum of exp(-energy) over the free units, as [row, category]."""
        logs = np.concatenate([log_sum(part.logs) for part in self._parts])
        return logs[np.argsort(np.concatenate([part.rows for part in self._parts]))]

    @property
    def probabilities(self) -> Array:
        return softmax(self.logs, axis=1)

    def mixture(self, shares: Array, floor: float) -> Mixture:
        """Return the components, with weights that add up to `shares[row, category]`.

        The lightest are left out: together, less than `floor` of a row's category.
        """
        mixtures = []
        for rows, logs, values in self._parts:
            weights = np.exp(logs - self.logs[rows, :, None]) * shares[rows, :, None]
            kept = np.nonzero(np.abs(weights) > floor / logs.shape[2])
            mixtures.append(Mixture(values(*kept), weights[kept], rows[kept[0]]))
        return Mixture.joined(mixtures)

    def means(self, floor: float = 0) -> Array:
        """Return the means [row, unit], averaged over the categories."""
        return self.mixture(self.probabilities, floor).means(len(self.logs))
