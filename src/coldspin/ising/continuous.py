"""Continuous values beside a set of replicas, whose bits then follow the signs of those values."""

import numpy as np

from ..analysis.network import Network
from ..arrays import LANES, Array, aligned_zeros, pack
from ..replicas.base import Continuous, Replicas
from ..replicas.dispatch import Call
from ..schedule import Linear
from .kernels.bifurcation import Particles
from .kernels.mean_field import Means
from .lanes import LaneReplicas
from .replicas import BitReplicas


class Settings:
    # A field of one standard deviation pushes this hard. The pull to zero falls from just above
    # that, where a typical unit leaves zero, to where all are held at their walls.
    push, pulls = 0.9, (1.05, 0.1)
    # Small, so that the start state only breaks the symmetry.
    start_spread = 0.1


def bifurcation_schedule(network: Network) -> Linear:
    per_pull = network.quantum * network.spreads[1] / (2 * Settings.push)
    return Linear(Settings.pulls[0] * per_pull, Settings.pulls[1] * per_pull)


class _BitValues(Continuous):
    _call: Call

    def __init__(self, replicas: Replicas) -> None:
        assert isinstance(replicas, BitReplicas)
        self._replicas = replicas

    def sweep(self, temperatures: Array) -> Array:
        return self._replicas.sweep(temperatures, self._call)

    def _signs(self) -> Array:
        """Return the replicas' spins as [stream, unit, lane]."""
        replicas = self._replicas
        spare = replicas.streams * replicas.lanes - replicas.size
        rows = np.pad(2 * replicas.colouring.inward(replicas.states()) - 1, ((0, spare), (0, 0)))
        return rows.reshape(replicas.streams, replicas.lanes, replicas.n).transpose(0, 2, 1)

    def _by_replica(self, values: Array) -> Array:
        streams, n, lanes = values.shape
        rows = values.transpose(0, 2, 1).reshape(streams * lanes, n)[: self._replicas.size]
        return np.array(self._replicas.colouring.outward(rows))


class Oscillators(_BitValues):
    """The positions and velocities of discrete simulated bifurcation (Goto et al., 2021).

    That is mean field with momentum, in which a unit feels the signs of its neighbours. Each unit's
    push is scaled to its own weights here, so that hubs and leaves order together.
    """

    cost, buffers = 2.0, ("_motion",)

    def __init__(
        self, replicas: Replicas, network: Network, generator: np.random.Generator
    ) -> None:
        super().__init__(replicas)
        (spreads, typical), spread = network.spreads, Settings.start_spread
        self._motion = self._replicas.new_motion()
        motion = self._replicas.by_unit(self._motion)
        for stream in motion:
            np.multiply(generator.random(stream.shape, np.float32), spread, out=stream)
        motion[:, :, 0] *= self._signs()
        motion[:, :, 1] -= spread / 2
        gains = self._replicas.colouring.inward((-Settings.push / spreads).astype(np.float32))
        stiffness = 2 * Settings.push / typical
        self._call = self._replicas.bifurcation_call(Particles(self._motion, gains, stiffness))

    def means(self) -> Array:
        return self._by_replica(self._replicas.by_unit(self._motion)[:, :, 0])


class MeanValues(_BitValues):
    """The values of s = tanh(l / T), which start at the corners that the replicas hold."""

    cost, buffers = 6.0, ("_values", "_converged")

    def __init__(self, replicas: Replicas, tolerance: float) -> None:
        super().__init__(replicas)
        assert isinstance(replicas, LaneReplicas)
        self._values = aligned_zeros((replicas.streams, replicas.signals, LANES), np.float32)
        self._values[:, : replicas.n] = self._signs()
        self._converged = np.zeros(replicas.streams, np.int64)
        live = pack(np.ones((replicas.size, 1), np.int8))[:, 0].copy()
        centres = replicas.network.centres.astype(np.float32)
        means = Means(self._values, centres, live, tolerance, self._converged)
        self._call = replicas.mean_field_call(means)

    def means(self) -> Array:
        return self._by_replica(self._values[:, : self._replicas.n])

    def converged_at(self) -> int | None:
        return int(self._converged.max()) if self._converged.all() else None
