"""A few replicas of a sparse pairwise problem, swept by colour classes."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..arrays import LANES, Array, aligned_zeros
from ..kernels.sweeps.sparse import sweep_sparse
from ..kernels.sweeps.team import Tiling
from ..lowering.colouring import Colouring
from .base import Setup
from .descent import descended
from .dispatch import Call, Piece
from .scalar import ScalarReplicas, sweeps_plainly


class Settings:
    # Units whose thresholds are drawn together.
    tile = 512
    # Every member of a team reads the fields of all, so a larger one would gain little.
    largest_team = 4


class SparseReplicas(ScalarReplicas):
    def _colour(self, setup: Setup) -> Colouring:
        return Colouring.of(setup.network)

    def _allocate(self) -> tuple[Array, Array]:
        self._tiling = Tiling(*self.colouring.tiles(Settings.tile))
        spare = self._setup.workers.count // self.size
        self._team = max(min(self._largest_team(self._tiling), Settings.largest_team, spare), 1)
        self._opens = np.zeros((self.n // LANES + 2) * LANES, np.int8)
        self._opens[self.colouring.classes] = 1
        fields = aligned_zeros((self.size, self._team * len(self._opens)), np.int32)
        return np.empty((0, 0), np.int32), fields

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if not sweeps_plainly(setup):
            return math.inf
        return size * costs.class_sweep(setup.network.n, len(setup.network.rows.weights))

    def load(self, states: Array, scores: Array | None = None) -> None:
        chains, n = self._chains, self.n
        found = descended(self.network, self.colouring.inward(states), 0)
        chains.states[:, :n], self._fields[:, :n], chains.energies[:, 0] = found
        self._fields[:, n:] = 0
        self._keep_best()

    def sweep(self, temperatures: Array, call: Call | None = None) -> Array:
        if call is not None and self._team > 1:  # Other kernels know one copy of the fields only.
            copies = self._fields.reshape(self.size, self._team, -1)
            copies[:, 0], copies[:, 1:] = copies.sum(axis=1, dtype=np.int32), 0
        return super().sweep(temperatures, call)

    @property
    def _flips(self) -> Call:
        problem = self.network.rows, self._tiling, self._opens
        return Call(_sweep, problem, (self._chains, self._fields), largest_team=self._team)


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    sweeps, first, end, scratch, lowest = piece
    memory = scratch.team, scratch.thresholds, scratch.picks.view(np.int32), lowest
    sweep_sparse.apply(fixed, streams, (sweeps, first, end), memory)
