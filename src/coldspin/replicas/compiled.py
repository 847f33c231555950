"""What the kinds of replica share whose sweeps are Numba kernels."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from .. import costs
from ..arrays import Array, aligned_zeros
from ..ising.classes import Colouring
from ..ising.kernels.bifurcation import Particles
from ..jit.simd.acceptance import Rule
from .base import Replicas, Setup
from .dispatch import HIGHEST, Call
from .kernels.chains import Chains, Sweeps
from .kernels.team import Tiling

GAP_BYTES = 64
"""Room after each row of states, so that two threads never write to one cache line."""

# In sweep order, flipping every tie would march all domain walls in step, never to meet.
TIE_DAMPING = 0.05


class KernelReplicas(Replicas):
    """A stream is what one thread sweeps with one sequence of random numbers."""

    def __init__(self, setup: Setup, starts: Array, chains: Chains) -> None:
        super().__init__(setup, starts)
        self._setup, self._chains, self.streams, self._sweeps = setup, chains, len(chains.states), 0
        self._rule = Rule(setup.moves.gibbs, 0.0 if setup.moves.at_random else TIE_DAMPING)
        self._compiled: set[object] = set()

    @property
    @abstractmethod
    def _flips(self) -> Call:
        """The kernel of an ordinary sweep."""

    @abstractmethod
    def _energies(self, scores: Array) -> Array:
        """`energy_of` for an array."""

    @property
    def constants(self) -> Any:
        return self._flips.constants

    @cached_property
    def _key(self) -> np.uint64:
        return np.uint64(self._setup.generator.bit_generator.random_raw())

    @property
    def best_score(self) -> Any:
        return self._chains.best_energies.min().item()

    def _scaled(self, temperatures: Array) -> Array:
        """In the units of the scores."""
        return np.array(temperatures, float)

    def sweep(self, temperatures: Array, call: Call | None = None) -> Array:
        """A `call` takes the place of the flips."""
        scaled = self._scaled(temperatures)
        call, sweeps = call or self._flips, Sweeps(scaled, self._sweeps, self._key, self._rule)
        call = call._replace(worst=math.inf if self._chains.energies.dtype == float else HIGHEST)
        if call.function not in self._compiled:
            self._compiled.add(call.function)
            call.compile(sweeps)
        self._sweeps += len(scaled)
        seconds = self.sweep_seconds * len(scaled)
        return self._energies(call.run(sweeps, self.streams, seconds, self._setup.workers))


class CompiledReplicas(KernelReplicas):
    """Bits over a `Network`, with `lanes` replicas in each stream."""

    lanes = 1

    def __init__(
        self,
        setup: Setup,
        starts: Array,
        states: Array,
        energies: Array,
        colouring: Colouring | None = None,
    ) -> None:
        """With a `colouring`, the kernels and `network` number the units as it does."""
        best = np.zeros((len(states), starts.shape[1]), states.dtype), np.full(len(states), HIGHEST)
        super().__init__(setup, starts, Chains(states, energies, *best))
        self.colouring = colouring or Colouring.none(setup.network)
        self.network = self.colouring.network
        self.rounding, self.unit = self.network.rounding, self.network.quantum

    def _scaled(self, temperatures: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = np.minimum(temperatures / self.unit, 1e30)
        # Float32 thresholds must stay above zero, or a tie could not flip.
        scaled[(scaled < 1e-20) & (temperatures > 0)] = 1e-20
        return scaled

    def _largest_team(self, tiling: Tiling) -> int:
        if (phases := len(tiling.phases) - 1) == 1:
            return 1
        return max(int(self.sweep_seconds / self.streams / (phases + 2) / costs.TEAM_SHARE), 1)

    def new_motion(self) -> Array:
        """Room for positions and velocities, laid out as the kernel wants."""
        return aligned_zeros((self.streams, self.n, 2, self.lanes), np.float32)

    def by_unit(self, motion: Array) -> Array:
        """A view of it as [stream, unit, position or velocity, lane]."""
        return motion

    def bifurcation_call(self, particles: Particles) -> Call:
        """The kernel that moves these particles, whose signs the bits then follow."""
        raise NotImplementedError

    @property
    def scores(self) -> Array:
        return self._chains.energies.ravel()[: self.size].copy()

    def energy_of(self, score: Any) -> float:
        return float(self.network.energy(score))

    def _energies(self, scores: Array) -> Array:
        return self.network.energy(scores)
