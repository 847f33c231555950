"""The base of the kinds of replica whose states are the values of a graph's variables."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from ..arrays import Array
from ..runtime.oracle import UNSCORED, as_energy
from .base import Setup
from .compiled import GAP_BYTES, KernelReplicas
from .kernels.chains import Chains


class ValueReplicas(KernelReplicas):
    """Replicas with int32 states, whose scores are energies, or above `UNSCORED` if infeasible.

    A replica that is infeasible for the moment is represented by the best state that it has seen.
    A kind allocates what it keeps, and then calls this constructor, which loads the start states.
    """

    def __init__(self, setup: Setup, starts: Array) -> None:
        self.domains, graph, (size, n) = setup.instance.domains, setup.instance.graph, starts.shape
        states, best = np.zeros((size, n + GAP_BYTES // 4), np.int32), np.zeros((size, n), np.int32)
        chains = Chains(states, np.zeros((size, 1)), best, np.full(size, math.inf))
        super().__init__(setup, starts, chains)
        self.rounding = 1e-9 * float(graph.outputs.size[0]) if graph and not graph.is_whole else 0.0
        self.load(starts)

    @abstractmethod
    def _start(self) -> None:
        """Work out `_chains.energies` and all else from `_chains.states`, and keep the best."""

    def iterate(self, temperatures: Array) -> Array:
        """Improve the states by iterated local search, in about the time that `sweep` takes."""
        return self.sweep(temperatures)

    def load(self, states: Array, scores: Array | None = None) -> None:
        self._chains.states[:, : self.n] = states
        self._start()

    @property
    def _infeasible(self) -> Array:
        return self._chains.energies[:, 0] >= UNSCORED

    @property
    def scores(self) -> Array:
        return np.where(self._infeasible, self._chains.best_energies, self._chains.energies[:, 0])

    def states(self, count: int | None = None) -> Array:
        chains = self._chains
        current = chains.states[:, : self.n]
        return np.where(self._infeasible[:, None], chains.best_states, current)[:count]

    def best(self) -> Array:
        return self._chains.best_states[self._chains.best_energies.argmin()].copy()

    def energy_of(self, score: Any) -> float:
        return as_energy(score)

    def _energies(self, scores: Array) -> Array:
        return np.where(scores < UNSCORED, scores, math.inf)

    def cross(self, mothers: Array, fathers: Array, from_father: Array) -> Array:
        return self.domains.crossed(mothers, fathers, from_father)
