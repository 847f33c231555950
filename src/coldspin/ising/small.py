"""A few anneals of a tiny problem, with no network, probe or threads: they would take longer."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import LANES, Array
from ..jit.simd.acceptance import Rule
from ..replicas.compiled import TIE_DAMPING
from .kernels.small import BATCH, anneal_small


class Settings:
    # Beyond this many visits, the general set-up has paid for itself.
    most_visits = 150_000
    # Real fields drift by 1e-16 of the largest coefficient, which must not hide the least.
    widest_range, largest = 1e9, 1e100
    # The anneal ends where a flip against the least coefficient has a chance of 2e-9.
    frozen = 1 / 10


@dataclass(frozen=True)
class Small:
    """An energy over spins: that of the `biases` and of half the symmetric `matrix`."""

    matrix: Array
    biases: Array
    least: float

    @classmethod
    def of(cls, linear: Array, quadratic: Array, spin: bool, sweeps: int) -> "Small | None":
        """Build the problem, or return None if it does not suit. `quadratic` is the rows, columns
        and weights of distinct pairs, and `sweeps` counts all reads."""
        n, (rows, columns, weights) = len(linear), quadratic
        if n > LANES or n * sweeps > Settings.most_visits:
            return None
        sizes = np.abs(np.concatenate([linear, weights]), dtype=np.float64)
        most, least = float(sizes.max(initial=0)), float(sizes[sizes > 0].min(initial=math.inf))
        if not (1 / Settings.largest < most < min(least * Settings.widest_range, Settings.largest)):
            return None
        matrix, biases = np.zeros((n, n)), linear.astype(np.float64)
        matrix[rows, columns] = matrix[columns, rows] = weights
        if spin:
            return cls(matrix, biases, least)
        return cls(matrix / 4, biases / 2 + matrix.sum(axis=1) / 4, least / 2)

    def temperatures(self, count: int) -> Array:
        """Return temperatures that fall geometrically from the strongest field's typical size."""
        strongest = math.sqrt((np.square(self.matrix).sum(axis=1) + np.square(self.biases)).max())
        coldest = self.least * Settings.frozen
        rate = math.log(strongest / coldest) / max(count - 1, 1)
        return coldest * np.exp(np.arange(count - 1.0, -1, -1) * rate)

    def anneal(self, temperatures: Array, gibbs: bool, reads: int, seed: int) -> Array:
        """Anneal each read, and return the spins that it ends with."""
        states, rule = np.empty((reads, len(self.biases)), np.int8), Rule(gibbs, TIE_DAMPING)
        scratch = np.empty(len(self.biases)), np.empty(BATCH * LANES, np.float32)
        anneal_small(
            self.matrix, self.biases, temperatures, rule, np.uint64(seed), states, *scratch
        )
        return states
