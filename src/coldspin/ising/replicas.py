"""The base of the kinds of replica whose states are bits over a `Network`."""

from typing import Any

import numpy as np

from .. import costs
from ..arrays import Array, aligned_zeros
from ..replicas.base import Setup
from ..replicas.compiled import KernelReplicas
from ..replicas.dispatch import HIGHEST, Call
from ..replicas.kernels.chains import Chains
from ..replicas.kernels.team import Tiling
from .classes import Colouring
from .kernels.bifurcation import Particles


class BitReplicas(KernelReplicas):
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
        """Set up the chains. The kernels and `network` number the units as any `colouring` does."""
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
        """Allocate positions and velocities, laid out as the kernel wants."""
        return aligned_zeros((self.streams, self.n, 2, self.lanes), np.float32)

    def by_unit(self, motion: Array) -> Array:
        """Return a view of `motion` as [stream, unit, position or velocity, lane]."""
        return motion

    def bifurcation_call(self, particles: Particles) -> Call:
        """Return the kernel that moves these particles, whose signs the bits then follow."""
        raise NotImplementedError

    @property
    def scores(self) -> Array:
        return self._chains.energies.ravel()[: self.size].copy()

    def energy_of(self, score: Any) -> float:
        return float(self.network.energy(score))

    def _energies(self, scores: Array) -> Array:
        return self.network.energy(scores)
