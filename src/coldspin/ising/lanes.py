"""Replicas in vector lanes, 64 to a block. This is multi-spin coding (Isakov et al., 2015)."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..arrays import LANES, Array, aligned_zeros, pack, unpack
from ..jit.simd.acceptance import TILE
from ..replicas.base import Setup
from ..replicas.compiled import GAP_BYTES
from ..replicas.dispatch import Call, Piece
from ..replicas.kernels.team import Tiling
from .classes import Colouring
from .kernels.bifurcation import Particles, drive_lanes
from .kernels.copying import copy_lanes
from .kernels.lanes import start_lanes, sweep_lanes
from .kernels.mean_field import Means, relax_lanes
from .replicas import BitReplicas

# Added to the energy of a spare lane, so that it is never the best.
_SPARE = 2**62


def _field_bytes(network: Network, tiles: Array) -> Array:
    """Return the size of the integers that each tile's fields need."""
    reach, widest = np.maximum.reduceat(network.reach, tiles), network.rows.weights.itemsize
    return np.where(reach < 2**7, 1, np.where(reach < 2**15, 2, widest)).astype(np.uint8)


def block_seconds(network: Network) -> float:
    width = 1.0
    if network.max_reach >= 2**7:
        width = float(_field_bytes(network, np.arange(0, network.n, TILE)).mean())
    return costs.lane_sweep(network.n, len(network.rows.weights), network.long_entries, width)


class LaneReplicas(BitReplicas):
    """Replicas whose lanes all visit one unit at once, so without random order or constraints."""

    lanes, buffers = LANES, ("_best_lanes",)

    def __init__(self, setup: Setup, starts: Array, words: Array | None = None) -> None:
        """Start from `starts`, or from packed `words`, of which `starts` gives only the shape.

        The units then keep their numbers, for a subclass that works on the words itself.
        """
        network, blocks = setup.network, -(-len(starts) // LANES)
        room = -(-(self._words(network) * 8 + GAP_BYTES) // GAP_BYTES) * GAP_BYTES // 8
        states = aligned_zeros((blocks, room), np.uint64)
        colouring = self._colour(network) if words is None else None
        super().__init__(setup, starts, states, np.zeros((blocks, LANES), np.int64), colouring)
        self._rows, self._tiling, self._plan = self._lay_out()
        self.team = self._largest_team(self._tiling)
        self._best_lanes = np.zeros(blocks, np.uint64)
        self._start(pack(starts) if words is None else words)

    def _words(self, network: Network) -> int:
        """Return the number of words that a block needs."""
        return network.n + (0 if network.products is None else network.products.slots)

    def _colour(self, network: Network) -> Colouring | None:
        return Colouring.of(network)

    def _lay_out(self) -> tuple[Any, Tiling, Any]:
        """Return the source of the kernels' fields, the tiles, and the plan for sweeping one."""
        tiling = Tiling(*self.colouring.tiles(TILE))
        reaches = np.maximum.reduceat(self.network.reach, tiling.tiles[:-1]).clip(1)
        return self.network.rows, tiling, reaches

    @classmethod
    def _block_seconds(cls, setup: Setup) -> float:
        return block_seconds(setup.network)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        instance, moves = setup.instance, setup.moves
        plain = instance.formula and not (instance.constraints or moves.at_random or moves.pairs)
        if not plain or setup.purpose in ("probe", "few"):
            return math.inf
        return -(-size // LANES) * cls._block_seconds(setup)

    @classmethod
    def default_size(cls, setup: Setup, timed: int | None) -> int:
        return LANES * (2 if timed is None else setup.workers.count)

    def _start(self, words: Array) -> None:
        chains, network, words = self._chains, self.network, self.colouring.inward(words)
        words = np.ascontiguousarray(words)
        chains.states[:], chains.energies[:] = 0, 0
        chains.energies.ravel()[self.size :] = _SPARE
        start_lanes(self._rows, network.circuit, words, chains, self._best_lanes)

    def load(self, states: Array, scores: Array | None = None) -> None:
        if scores is None:
            return self._start(pack(states))
        self._chains.states[:, : self.n] = self.colouring.inward(pack(states))
        self._chains.energies.ravel()[: self.size] = scores
        self._chains.energies.ravel()[self.size :] = _SPARE

    def copy(self, sources: Array, targets: Array) -> None:
        copy_lanes(self._chains.states, self.n, sources, targets)
        self._chains.energies.ravel()[targets] = self._chains.energies.ravel()[sources]

    def states(self, count: int | None = None) -> Array:
        count = count or self.size
        words = self._chains.states[: -(-count // LANES), : self.n]
        return unpack(self.colouring.outward(words), count)

    def best(self) -> Array:
        block = self._chains.best_energies.argmin()
        lanes = int(self._best_lanes[block])
        bits = self._chains.best_states[block] & np.uint64(lanes & -lanes) != 0
        return self.colouring.outward(bits.view(np.int8))

    @property
    def _flips(self) -> Call:
        problem = self._rows, self.network.circuit, self._tiling, self._plan
        return Call(_sweep, problem, (self._chains, self._best_lanes), largest_team=self.team)

    def bifurcation_call(self, particles: Particles) -> Call:
        network, (motion, *forces) = self.network, particles
        problem = self._rows, network.circuit, network.max_reach < 2**15, tuple(forces)
        return Call(_drive, problem, (self._chains, self._best_lanes, motion))

    @property
    def signals(self) -> int:
        """The number of values in a replica: its units, and partial products of long terms."""
        return int(self._chains.states.shape[1])

    def mean_field_call(self, means: Means) -> Call:
        """Return the kernel that relaxes these values, whose signs the bits then follow."""
        network, (values, centres, *rest) = self.network, means
        problem = network.rows, network.circuit, network.reach, centres
        return Call(_relax, problem, (self._chains, self._best_lanes, (values, *rest)))


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    sweeps, first, end, scratch, lowest = piece
    memory = scratch.team, scratch.thresholds, scratch.table, lowest
    sweep_lanes.apply(fixed, streams, (sweeps, first, end), memory)


def _drive(fixed: Any, streams: Any, piece: Piece) -> None:
    (*problem, forces), (*replicas, motion) = fixed, streams
    work = Particles(motion, *forces), piece.sweeps.temperatures, piece.first, piece.end
    drive_lanes.apply(problem, replicas, work, [piece.lowest])


def _relax(fixed: Any, streams: Any, piece: Piece) -> None:
    (*problem, centres), (*replicas, (values, *rest)) = fixed, streams
    work = piece.sweeps.temperatures, piece.sweeps.first, piece.first, piece.end, piece.lowest
    relax_lanes.apply(problem, replicas, [Means(values, centres, *rest)], work)
