"""A few replicas of a sparse pairwise problem, swept by colour classes."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..arrays import LANES, Array, aligned_zeros
from ..replicas.base import Setup
from ..replicas.dispatch import Call, Piece
from ..replicas.kernels.team import Tiling
from .classes import Colouring
from .descent import move
from .kernels.sparse import sweep_sparse
from .scalar import ScalarReplicas, sweeps_plainly


class Settings:
    # Units whose thresholds are drawn together.
    tile = 1024
    # Every member of a team reads the fields of all, so a larger one would gain little.
    largest_team = 4


class SparseReplicas(ScalarReplicas):
    def _colour(self, setup: Setup) -> Colouring:
        return Colouring.of(setup.network)

    def _allocate(self) -> tuple[Array, Array]:
        self._tiling = Tiling(*self.colouring.tiles(Settings.tile))
        self.team = min(self._largest_team(self._tiling), Settings.largest_team)
        self._copies = max(min(self.team, self._setup.workers.count // self.size), 1)
        self._opens = np.zeros((self.n // LANES + 2) * LANES, np.int8)
        self._opens[self.colouring.classes] = 1
        fields = aligned_zeros((self.size, self._copies * len(self._opens)), np.int32)
        fields[:, : self.n] = self.network.rows.biases
        return np.empty((0, 0), np.int32), fields

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if not sweeps_plainly(setup):
            return math.inf
        return size * costs.class_sweep(setup.network.n, len(setup.network.rows.weights))

    def load(self, states: Array, scores: Array | None = None) -> None:
        """Load the states by flips, so that only the units that change take time."""
        own = self._chains.states, self._fields, self._chains.energies.ravel()

        def work(_: int, first: int, end: int) -> None:
            bits, rows = self.colouring.inward(states[first:end]), slice(first, end)
            move(self.network, bits, 0, (own[0][rows], own[1][rows], own[2][rows]))

        self._join_fields()
        work(0, 0, 0)  # Compiles on this thread.
        self._setup.workers.share(self.size, self.sweep_seconds, work)
        self._keep_best()

    def _join_fields(self) -> None:
        """Add up the copies of the fields, for the kernels that know only one."""
        if self._copies > 1:
            copies = self._fields.reshape(self.size, self._copies, -1)
            copies[:, 0], copies[:, 1:] = copies.sum(axis=1, dtype=np.int32), 0

    def sweep(self, temperatures: Array, call: Call | None = None) -> Array:
        if call is not None:
            self._join_fields()
        return super().sweep(temperatures, call)

    @property
    def _flips(self) -> Call:
        problem = self.network.rows, self._tiling, self._opens
        return Call(_sweep, problem, (self._chains, self._fields), largest_team=self._copies)


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    sweeps, first, end, scratch, lowest = piece
    memory = scratch.team, scratch.thresholds, scratch.picks.view(np.int32), lowest
    sweep_sparse.apply(fixed, streams, (sweeps, first, end), memory)
