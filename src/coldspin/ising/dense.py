"""Replicas of a dense pairwise problem, which share each panel of its matrix in the cache."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..arrays import LANES, Array, aligned_zeros
from ..replicas.base import Setup
from ..replicas.dispatch import Call, Piece, Scratch
from ..replicas.kernels.chains import Chains, Sweeps
from .kernels.bifurcation import Particles
from .kernels.dense import Logs, Panels, fill_panels, sweep_dense
from .scalar import ScalarReplicas, sweeps_plainly


class Settings:
    # Replicas that use a panel in turn. The logs of more would crowd it out of the cache.
    batch = 32
    # A narrow type pays if this many weights add up within it.
    least_sum = 8


_STILL = Particles(np.empty((0, 0), np.float32), np.empty(0, np.float32), 0.0)


def _width(network: Network) -> int:
    """Return the number of bytes that a weight takes."""
    largest = Settings.least_sum * network.max_weight
    return 1 if largest < 2**7 else 2 if largest < 2**15 else 4


def _room(n: int) -> int:
    return -(-n // LANES) * LANES


def _new_logs(size: int, n: int) -> Logs:
    marks = np.zeros((2 * size, _room(n) // LANES + 1), np.int64)
    return Logs(np.empty((2 * size, 2 * n), np.uint32), marks)


class DenseReplicas(ScalarReplicas):
    def _allocate(self) -> tuple[Array, Array]:
        network, width, room = self.network, _width(self.network), _room(self.n)
        batch = (2 ** (8 * width - 1) - 1) // max(network.max_weight, 1) if width < 4 else self.n
        self._panels = Panels(aligned_zeros((room * self.n * width,), np.int8), width, batch)
        fill_panels(network.rows, self._panels)
        return np.empty((0, 0), np.int32), aligned_zeros((self.size, room), np.int32)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if not sweeps_plainly(setup):
            return math.inf
        return size * costs.panel_sweep(setup.network.n, _width(setup.network))

    def load(self, states: Array, scores: Array | None = None) -> None:
        """Load the states, and work out their fields from a log of the set bits."""
        chains, n, biases = self._chains, self.n, self.network.rows.biases
        chains.states[:, :n], self._fields[:, :n] = states, biases
        nothing = Sweeps(np.empty(0), 0, np.uint64(0), self._rule)

        def work(_: int, first: int, end: int) -> None:
            piece = Piece(nothing, first, end, Scratch.new(), np.empty(0, np.int64))
            _sweep((self._panels, _STILL), (chains, self._fields), piece, from_zero=True)

        work(0, 0, 0)  # Compiles on this thread.
        self._setup.workers.share(self.size, self.sweep_seconds, work)
        doubled = (self._fields[:, :n] + biases.astype(np.int64)) * states
        chains.energies[:, 0] = doubled.sum(axis=1) // 2
        self._keep_best()

    @property
    def _flips(self) -> Call:
        return Call(_sweep, (self._panels, _STILL), (self._chains, self._fields))

    def new_motion(self) -> Array:
        return aligned_zeros((self.size, 2 * _room(self.n)), np.float32)

    def by_unit(self, motion: Array) -> Array:
        return motion.reshape(self.size, 2, -1, 1)[:, :, : self.n].transpose(0, 2, 1, 3)

    def bifurcation_call(self, particles: Particles) -> Call:
        gains = np.pad(particles.gains, (0, -self.n % LANES), "edge")
        fixed = self._panels, (gains, particles.stiffness)
        return Call(_drive, fixed, (self._chains, self._fields, particles.motion))


def _sweep(fixed: Any, streams: Any, piece: Piece, from_zero: bool = False) -> None:
    (panels, particles), (sweeps, first, end, scratch, lowest) = fixed, piece
    chains: Chains = streams[0]
    n, memory = chains.best_states.shape[1], (scratch.picks.view(np.int32), lowest)
    for low in range(first, max(end, first + 1), Settings.batch):
        high = min(low + Settings.batch, end)
        logs = _new_logs(high - low, n)
        for slot, state in enumerate(chains.states[low:high] if from_zero else ()):
            logs.marks[2 * slot, -1] = len(units := np.flatnonzero(state))
            logs.entries[2 * slot, : len(units)] = LANES * units
        sweep_dense(panels, chains, streams[1], particles, sweeps, low, high, logs, *memory)


def _drive(fixed: Any, streams: Any, piece: Piece) -> None:
    (panels, forces), (*replicas, motion) = fixed, streams
    _sweep((panels, Particles(motion, *forces)), replicas, piece)
