"""Lanes of a dense problem whose weights have one size, such as a spin glass of signs."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..arrays import LANES, Array
from ..jit.simd.acceptance import TILE
from ..replicas.base import Setup
from ..replicas.kernels.team import Tiling
from .kernels.planes import CELL, Planes, fill_planes
from .lanes import LaneReplicas

# A count then fits 16 bits.
_MOST_UNITS = 2**16


def _cells(n: int) -> int:
    return -(-n // CELL)


class PlaneReplicas(LaneReplicas):
    def _words(self, network: Network) -> int:
        return _cells(network.n) * (CELL + LANES // 2)

    def _colour(self, network: Network) -> None:
        return None

    def _lay_out(self) -> tuple[Any, Tiling, Any]:
        rows, cells = self.network.rows, _cells(self.n)
        bits = np.zeros((self.n, cells, 2), np.uint32)
        planes = Planes(bits, rows.biases.copy(), self.network.step, 2 * CELL * cells)
        fill_planes(rows, planes)
        return planes, Tiling(*self.colouring.tiles(TILE)), planes

    @classmethod
    def _block_seconds(cls, setup: Setup) -> float:
        network = setup.network
        fits = network.is_plain and network.n < _MOST_UNITS
        suits = fits and setup.purpose == "search" and network.step == network.max_weight > 0
        return costs.plane_sweep(network.n) if suits else math.inf

    def load(self, states: Array, scores: Array | None = None) -> None:
        """Load the states and ignore their scores, since the cells have to be rebuilt too."""
        super().load(states)

    def copy(self, sources: Array, targets: Array) -> None:
        super().copy(sources, targets)
        cells = self._chains.states.view(np.uint32)[:, self._rows.first_cell :]
        cells = cells[:, : _cells(self.n) * LANES].reshape(self.streams, -1, LANES)
        cells[targets // LANES, :, targets % LANES] = cells[sources // LANES, :, sources % LANES]
