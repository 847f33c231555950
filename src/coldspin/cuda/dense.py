"""Replicas of a dense problem on the card, one to a block of threads."""

from functools import cached_property

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..replicas.base import Setup
from .kernels import block, dense
from .kernels.chains import Piece
from .kernels.dense import Known, Matrix
from .kernels.rules import Particles, Tilting
from .replicas import CardReplicas


class Settings:
    # The units of a tile. A larger one needs more rounds to settle, and a sweep needs fewer.
    tile = 256
    # Digits are as narrow as allows this many rows to be added at once.
    least_batch = 32


def _digits(network: Network) -> tuple[int, int]:
    """Return the bits of a weight in the matrix, and how many rows may be added at once."""
    step = network.step or 1
    for bits in 8, 16, 32:
        if 2 * network.max_reach // step < 2 ** (bits - 1):
            return bits, dense.THREADS
        if (
            batch := (2 ** (bits - 1) - 1) // max(network.max_weight // step, 1)
        ) >= Settings.least_batch:
            return bits, min(batch, dense.THREADS)
    return 64, dense.THREADS


class DenseOnCard(CardReplicas):
    lanes, untimed_size, timed_blocks = 1, 256, 2

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        return costs.card_dense_sweep(setup.network.n, _digits(setup.network)[0] // 8, size)

    @classmethod
    def _table_bytes(cls, setup: Setup) -> int:
        return (setup.network.n + 8) ** 2 * _digits(setup.network)[0] // 8

    @classmethod
    def _block_bytes(cls, setup: Setup) -> int:
        return (setup.network.n + 8) * (1 + setup.network.rows.biases.itemsize)

    @property
    def _threads(self) -> int:
        return min(-(-self.n // block.WARP) * block.WARP, Settings.tile)

    def _build(self) -> Matrix:
        (bits, batch), n = _digits(self.network), self.n
        words, rows = self.card.empty((n, -(-n * bits // 64)), np.uint64), self.rows
        middles = np.uint64(sum(1 << top for top in range(bits - 1, 64, bits)))
        shift = (64 // bits).bit_length() - 1
        matrix = Matrix(words, rows.biases, self.network.step or 1, shift, middles, batch)
        dense.fill_matrix(self.card.blocks_for(n), self._threads, 0, rows, matrix)
        return matrix

    @cached_property
    def _plan(self) -> tuple[Matrix, Known]:
        matrix = self._kept(type(self), self._build)
        shape = self.size, 1 << matrix.shift, matrix.words.shape[1]
        bits = self.card.empty((self.size, self.n), np.uint8)
        known = Known(bits, self.card.empty(shape, matrix.biases.dtype))
        dense.clear_replicas(self.size, self._threads, 0, matrix, known)
        return matrix, known

    def _launch(self, piece: Piece, particles: Particles | None, tilting: Tilting | None) -> None:
        given = *self._plan, self._chains, piece, particles, tilting
        dense.sweep_dense(self.size, self._threads, dense.SHARED_BYTES, *given)
