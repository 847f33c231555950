"""Lanes of a dense problem whose weights have one size, such as a spin glass of signs."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..arrays import LANES, Array
from ..jit.internals import target_features
from ..jit.simd.acceptance import TILE
from ..replicas.base import Setup
from ..replicas.kernels.team import Tiling
from .kernels import nibbles, planes
from .lanes import LaneReplicas

# A count then fits 16 bits.
_MOST_UNITS = 2**15


def _first_cell(n: int) -> int:
    """Return the bytes that the words take, in whole cache lines."""
    return -(-n // 8) * 64


def _cell_type() -> tuple[int, np.dtype[Any]]:
    """Return the units in a cell, and the type of its lanes. Either gives the same results."""
    if "+avx512bitalg" in target_features():
        return planes.CELL, np.dtype(np.uint32)
    return nibbles.CELL, np.dtype(np.int8)


class PlaneReplicas(LaneReplicas):
    def _words(self, network: Network) -> int:
        units, dtype = _cell_type()
        cells = -(-network.n // units) * dtype.itemsize * LANES
        return (_first_cell(network.n) + cells + 2 * nibbles.CELL * LANES) // 8

    def _colour(self, network: Network) -> None:
        return None

    def _lay_out(self) -> tuple[Any, Tiling, Any]:
        rows, (units, dtype) = self.network.rows, _cell_type()
        rest = rows.biases.copy(), self.network.step, _first_cell(self.n) // dtype.itemsize
        cells = -(-self.n // units)
        source: Any
        if units == planes.CELL:
            source = planes.Planes(np.zeros((self.n, cells, 2), np.uint32), *rest)
            planes.fill_planes(rows, source)
        else:
            codes, values = np.arange(256)[:, None], np.arange(16)
            counts = np.bitwise_count((values ^ codes) & codes >> 4).astype(np.int8)
            source = nibbles.Nibbles(np.zeros((cells, cells, units), np.uint8), counts, *rest)
            nibbles.fill_nibbles(rows, source)
        return source, Tiling(*self.colouring.tiles(TILE)), source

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
        units, dtype = _cell_type()
        cells = self._chains.states.view(dtype)[:, self._rows.first_cell :]
        cells = cells[:, : -(-self.n // units) * LANES].reshape(self.streams, -1, LANES)
        cells[targets // LANES, :, targets % LANES] = cells[sources // LANES, :, sources % LANES]
