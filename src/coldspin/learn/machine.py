"""The parameters of a Boltzmann machine over bits."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import expit

from ..arrays import Array
from ..problem import Problem, one_hot
from .arithmetic import product
from .tuning import TUNING
from .wiring import Wiring


@dataclass(frozen=True, eq=False)
class Machine:
    """A machine with P(state) in proportion to exp(-energy). `weights` match `wiring.links`.

    `centres` are each unit's mean on the data. They do not affect the distribution.
    """

    wiring: Wiring
    weights: Array
    biases: Array
    centres: Array
    known: dict[bytes, Any] = field(default_factory=dict)
    """Findings about the distribution, keyed by a digest of the parameters, which may change."""

    @classmethod
    def new(
        cls, wiring: Wiring, means: Array, spread: float, seed: int, hidden_odds: float = 0.0
    ) -> "Machine":
        """Start with small random weights, and biases that give the visible units these means."""
        weights = np.random.default_rng(seed).standard_normal(wiring.links.shape, np.float32)
        weights *= np.float32(spread)
        weights *= wiring.links
        means = means.clip(TUNING.rarest, 1 - TUNING.rarest)
        centres = np.append(means, np.full(wiring.n_hidden, expit(hidden_odds))).astype(np.float32)
        machine = cls(wiring, weights, wiring.units.odds(centres), centres)
        machine.keep_fields_at(centres, weights)
        return machine

    def as_type(self, dtype: Any) -> "Machine":
        """Copy the machine. Training is in float32, and answers are in float64."""
        biases, centres = self.biases.astype(dtype), self.centres.astype(dtype)
        return Machine(self.wiring, self.weights.astype(dtype, order="C"), biases, centres)

    def keep_fields_at(self, centres: Array, change: Array) -> None:
        """Shift the biases to make up for this change in the weights."""
        rows, offset = len(change), self.wiring.offset
        self.biases[:rows] -= change @ centres[offset:]
        self.biases[offset:] -= centres[:rows] @ change

    def from_earlier(self, values: Array) -> Array:
        """Return the fields that the units from `offset` on get from those before them."""
        return product(values[:, : len(self.weights)], self.weights)

    def fields(self, values: Array, units: slice, earlier: Array | None = None) -> Array:
        """Return the log-odds of some units, given the others. `earlier` saves a product."""
        offset, (first, end, _) = self.wiring.offset, units.indices(self.wiring.n)
        fields = np.empty((len(values), end - first), self.weights.dtype)
        fields[:] = self.biases[units]
        if (begin := max(first, offset)) < end:
            earlier = self.from_earlier(values) if earlier is None else earlier
            fields[:, begin - first :] += earlier[:, begin - offset : end - offset]
        if len(later := self.weights[units]):
            fields[:, : len(later)] += product(values[:, offset:], later.T)
        return fields

    def energy(self, values: Array, earlier: Array | None = None) -> Array:
        earlier = self.from_earlier(values) if earlier is None else earlier
        pairs = np.einsum("ij,ij->i", earlier, values[:, self.wiring.offset :])
        return -(values @ self.biases).astype(np.float64) - pairs

    def free_energy(self, layer: slice, values: Array) -> Array:
        """Return the energy of all units, or of one of two layers with the other summed out."""
        wiring = self.wiring
        if values.shape[1] == wiring.n:
            return self.energy(values)
        other = wiring.inputs if layer.start else wiring.hidden
        weights = self.weights[wiring.inputs, wiring.n_visible - wiring.offset :]
        fields = product(values, weights.T if layer.start else weights) + self.biases[other]
        summed = wiring.units_of(other).log_sums(fields).sum(axis=1)
        return -(values @ self.biases[layer]).astype(np.float64) - summed

    def between(self, first: Array, second: Array) -> Array:
        """Return a block of the symmetric matrix of weights, for two rising lists of units."""
        block, offset = np.zeros((len(first), len(second)), self.weights.dtype), self.wiring.offset
        for part, rows, columns in (block, first, second), (block.T, second, first):
            rows, skipped = rows[rows < len(self.weights)], np.searchsorted(columns, offset)
            part[: len(rows), skipped:] += self.weights[rows[:, None], columns[skipped:] - offset]
        return block

    def symmetric(self) -> Array:
        matrix = np.zeros((self.wiring.n,) * 2, self.weights.dtype)
        matrix[: len(self.weights), self.wiring.offset :] = self.weights
        return matrix + matrix.T

    def to_problem(self) -> Problem:
        wiring, (rows, columns) = self.wiring, np.nonzero(self.wiring.links)
        units = np.arange(wiring.n)
        places = np.append(rows, units), np.append(columns + wiring.offset, units)
        values = np.append(self.weights[rows, columns], self.biases)
        problem = Problem.from_qubo(scipy.sparse.coo_array((-values, places), (wiring.n,) * 2))
        groups = {
            f"one value from unit {first}": units[first : first + size]
            for first, size in wiring.units.groups
        }
        if wiring.n_categories:
            groups["one category"] = units[wiring.categories]
        rules = [one_hot(members.tolist(), name) for name, members in groups.items()]
        return problem.subject_to(*rules) if rules else problem
