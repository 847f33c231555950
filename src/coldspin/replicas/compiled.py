"""The base of the kinds of replica whose sweeps are Numba kernels."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array
from ..jit.simd.acceptance import Rule
from ..runtime.state import Names
from .base import Replicas, Setup
from .dispatch import HIGHEST, Call
from .kernels.chains import Chains, Sweeps

GAP_BYTES = 64
"""Room after each row of states, so that two threads never write to one cache line."""

# In sweep order, flipping every tie would march all domain walls in step, never to meet.
TIE_DAMPING = 0.05


class KernelReplicas(Replicas):
    """Replicas in streams. One thread sweeps a stream with one sequence of random numbers."""

    saved = "_sweeps", "_drawn_key", "_generator"
    buffers: ClassVar[Names] = ("_chains",)

    def __init__(self, setup: Setup, starts: Array, chains: Chains) -> None:
        super().__init__(setup, starts)
        self._setup, self._chains, self.streams, self._sweeps = setup, chains, len(chains.states), 0
        self._rule = Rule(setup.moves.gibbs, 0.0 if setup.moves.at_random else TIE_DAMPING)
        self._compiled: set[object] = set()
        self._generator, self._drawn_key = setup.generator, 0

    @property
    @abstractmethod
    def _flips(self) -> Call:
        """The kernel of an ordinary sweep."""

    @abstractmethod
    def _energies(self, scores: Array) -> Array:
        """Apply `energy_of` to an array."""

    @property
    def _key(self) -> np.uint64:
        self._drawn_key = self._drawn_key or self._generator.bit_generator.random_raw()
        return np.uint64(self._drawn_key)

    @property
    def best_score(self) -> Any:
        return self._chains.best_energies.min().item()

    def _scaled(self, temperatures: Array) -> Array:
        """Convert temperatures to the units of the scores."""
        return np.array(temperatures, float)

    def sweep(self, temperatures: Array, call: Call | None = None) -> Array:
        """Sweep once at each temperature, by flips or by the `call` that replaces them."""
        scaled = self._scaled(temperatures)
        call, sweeps = call or self._flips, Sweeps(scaled, self._sweeps, self._key, self._rule)
        call = call._replace(worst=math.inf if self._chains.energies.dtype == float else HIGHEST)
        if call.function not in self._compiled:
            self._compiled.add(call.function)
            call.compile(sweeps)
        self._sweeps += len(scaled)
        seconds = self.sweep_seconds * len(scaled)
        return self._energies(call.run(sweeps, self.streams, seconds, self._setup.workers))
