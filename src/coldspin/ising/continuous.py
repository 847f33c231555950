"""Continuous values beside a set of replicas, whose bits then follow the signs of those values."""

import numpy as np

from ..arrays import LANES, Array, aligned_zeros, pack
from ..replicas.base import Continuous, Replicas
from ..replicas.dispatch import Call
from .kernels.bifurcation import Particles
from .kernels.mean_field import Means
from .lanes import LaneReplicas
from .replicas import BitReplicas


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
    """The positions and velocities of simulated bifurcation, which start within `spread` of zero.

    A unit's push is its field times its gain, and its pull to zero is T times `stiffness`.
    """

    cost, buffers = 2.0, ("_motion",)

    def __init__(
        self,
        replicas: Replicas,
        gains: Array,
        stiffness: float,
        spread: float,
        generator: np.random.Generator,
    ) -> None:
        super().__init__(replicas)
        self._motion = self._replicas.new_motion()
        motion = self._replicas.by_unit(self._motion)
        for stream in motion:
            np.multiply(generator.random(stream.shape, np.float32), spread, out=stream)
        motion[:, :, 0] *= self._signs()
        motion[:, :, 1] -= spread / 2
        gains = self._replicas.colouring.inward(gains)
        self._call = self._replicas.bifurcation_call(Particles(self._motion, gains, stiffness))

    def copy(self, sources: Array, targets: Array, factors: Array) -> None:
        """Copy replicas, and scale positions and velocities by `factors` so that copies part."""
        replicas, motion = self._replicas, self._replicas.by_unit(self._motion)
        streams, lanes = np.divmod([sources, targets], replicas.lanes)
        motion[streams[1], :, :, lanes[1]] = motion[streams[0], :, :, lanes[0]] * factors[:, None]
        replicas.copy(sources, targets)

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
