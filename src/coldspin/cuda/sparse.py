"""Replicas of a sparse problem on the card, swept by colour classes."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import costs
from ..arrays import Array
from ..replicas.base import Setup
from .kernels import block, counts, sparse
from .kernels.chains import HEAD_BYTES, Piece
from .kernels.rules import Particles, Tilting
from .layout import colours_of, lay_out
from .replicas import CardReplicas

# What a block may have on any card without asking.
_SHARED_BYTES = 48 * 1024
# Places are numbered in 32 bits, and padding may multiply the entries.
_MOST_ENTRIES = 2**30


class _Tables(NamedTuple):
    arrays: Any
    threads: int


class _ByClasses(CardReplicas):
    @classmethod
    def _block_bytes(cls, setup: Setup) -> int:
        return -(-cls.lanes // 8) * (setup.network.n + 1)

    def _memory(self, dtype: Any) -> tuple[int, Array | None]:
        """Return the shared bytes of a block, and room for the words if they do not fit there."""
        needed = HEAD_BYTES + -(-np.dtype(dtype).itemsize * (self.n + 1) // 8) * 8
        if needed <= _SHARED_BYTES:
            return needed, None
        return HEAD_BYTES, self.card.empty((self.blocks, self.n + 1), dtype)


class SparseOnCard(_ByClasses):
    lanes, untimed_size = sparse.LANES, 1024

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        entries = len(setup.network.rows.weights)
        if entries > _MOST_ENTRIES:
            return math.inf
        return costs.card_sparse_sweep(setup.network.n, entries, -(-size // cls.lanes))

    @classmethod
    def _table_bytes(cls, setup: Setup) -> int:
        return 2 * sum(part.nbytes for part in setup.network.rows)

    def _build(self) -> _Tables:
        starts, neighbours, weights, biases = self.network.rows
        layout = lay_out(colours_of(self.network), np.diff(starts), self.n, sparse.CHUNK)
        others, placed = layout.owners, np.zeros(len(layout.owners), weights.dtype)
        others[layout.places], placed[layout.places] = neighbours, weights
        entries = sparse.Entries(layout.tasks, others, placed, np.pad(biases, (0, 1)))
        return _Tables(entries, min(layout.threads, sparse.THREADS))

    @cached_property
    def _plan(self) -> tuple[_Tables, int, Array | None]:
        return self._kept(type(self), self._build), *self._memory(np.uint8)

    def _launch(self, piece: Piece, particles: Particles | None, tilting: Tilting | None) -> None:
        (entries, threads), shared, spill = self._plan
        given = entries, spill, self._chains, piece, particles, tilting
        sparse.sweep_sparse(self.blocks, threads, shared, *given)


class CountsOnCard(_ByClasses):
    """For weights of a few steps each. Its replicas share random numbers, and its best state
    depends on how a run is cut into pieces. So it suits only the populations of timed runs."""

    lanes, untimed_size = block.WARP, 4096

    @staticmethod
    def _links(setup: Setup) -> int:
        network = setup.network
        return (
            2 * (int(network.reach.sum()) + int(np.abs(network.centres).sum())) // network.spin_step
        )

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        network = setup.network
        if not (setup.time_limit and setup.moves.loose and network.is_plain and network.step):
            return math.inf
        is_deep = 2 * network.max_reach // network.spin_step > 2 ** counts.DEPTHS[-1] - 2
        if is_deep or cls._links(setup) > counts.MOST_LINKS:
            return math.inf
        return costs.card_count_sweep(network.n, cls._links(setup), -(-size // cls.lanes))

    @classmethod
    def _table_bytes(cls, setup: Setup) -> int:
        return 8 * cls._links(setup) + 32 * setup.network.n

    def _build(self) -> _Tables:
        network, n, step = self.network, self.n, self.network.spin_step
        (starts, neighbours, weights, _), units = network.rows, np.arange(n)
        # A field is a weight to unit n, which has its own row as the last colour class.
        owners = np.concatenate([np.repeat(units, np.diff(starts)), units, np.full(n, n)])
        others = np.concatenate([neighbours, np.full(n, n), units])
        weights = np.concatenate([weights, -network.centres, -network.centres]) // step
        order = np.argsort(owners, kind="stable")
        listed = np.repeat((2 * others + (weights > 0))[order], np.abs(weights[order]))
        degrees = np.bincount(owners, np.abs(weights), n + 1).astype(np.int64)
        colours = colours_of(network)
        layout = lay_out(np.append(colours, colours.max() + 1), degrees, n, counts.CHUNK)
        links = (2 * layout.owners).astype(np.uint16 if n < 2**15 else np.uint32)
        links[layout.places], degrees[n] = listed, 0
        seated = degrees[layout.tasks.units].astype(np.uint16)
        needed = np.frexp(seated.reshape(-1, block.WARP).max(axis=1) + 1)[1]
        depths = np.array(counts.DEPTHS, np.uint8)[np.searchsorted(counts.DEPTHS, needed)]
        arrays = counts.Links(layout.tasks, links, seated, depths, step, int((listed & 1).sum()))
        return _Tables(arrays, min(layout.threads, counts.THREADS))

    @cached_property
    def _plan(self) -> tuple[_Tables, int, Array | None]:
        return self._kept(type(self), self._build), *self._memory(np.uint32)

    def _launch(self, piece: Piece, particles: Particles | None, tilting: Tilting | None) -> None:
        (links, threads), shared, spill = self._plan
        counts.sweep_counts(self.blocks, threads, shared, links, spill, self._chains, piece)
