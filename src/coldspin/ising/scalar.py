"""Replicas that move one at a time and keep their fields: for few reads and for dense problems."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..arrays import LANES, Array, aligned_zeros
from ..replicas.base import Setup
from ..replicas.compiled import GAP_BYTES
from ..replicas.dispatch import Call, Piece
from ..runtime.state import State
from .classes import Colouring
from .kernels.bifurcation import Particles, drive_replicas
from .kernels.scalar import Order, fill_deltas, start_replicas, sweep_replicas
from .replicas import BitReplicas

# Most descents end within this many sweeps.
PROBE_SWEEPS = 4
# Pairs are drawn at random, so a few quiet sweeps prove nothing.
_QUIET_PAIR_SWEEPS = 32


def _dense_field_type(network: Network) -> type:
    return np.int16 if network.max_reach < 2**15 else network.rows.weights.dtype.type


def _flip_seconds(network: Network) -> tuple[float, float]:
    """Estimate a flip's seconds by visiting the neighbours, and by adding a row of a matrix."""
    dense = costs.dense_flip(network.n, np.dtype(_dense_field_type(network)).itemsize)
    return costs.sparse_flip(network.n, len(network.rows.weights)), dense


def is_dense(network: Network) -> bool:
    """Tell whether a matrix is quicker by a clear margin, which has to pay for its memory."""
    sparse, dense = _flip_seconds(network)
    return 2 * dense < sparse


def replica_seconds(network: Network) -> float:
    flip = _flip_seconds(network)[is_dense(network)]
    return costs.scalar_sweep(network.n, network.long_entries, flip)


def sweeps_plainly(setup: Setup) -> bool:
    """Tell whether a search flips single units in turn, on a pairwise problem that fits int32."""
    instance, moves = setup.instance, setup.moves
    if instance.formula is None or instance.constraints or moves.at_random or moves.pairs:
        return False
    return setup.purpose in ("search", "few") and setup.network.is_plain and instance.n > 0


def _matrix(network: Network) -> Array:
    """Return the weights as a matrix whose rows are padded to whole vectors."""
    starts, neighbours, weights, _ = network.rows
    dtype = _dense_field_type(network)
    if dtype is np.int16 and np.abs(weights).max(initial=0) < 2**7:
        dtype = np.int8
    matrix = aligned_zeros((network.n, -(-network.n // LANES) * LANES), dtype)
    for row, first, end in zip(matrix, starts.tolist(), starts[1:].tolist(), strict=False):
        row[neighbours[first:end]] = weights[first:end]
    return matrix


class ScalarReplicas(BitReplicas):
    def __init__(self, setup: Setup, starts: Array) -> None:
        (size, n), network = starts.shape, setup.network
        states, energies = np.zeros((size, n + GAP_BYTES), np.int8), np.zeros((size, 1), np.int64)
        super().__init__(setup, starts, states, energies, self._colour(setup))
        self._order = Order(setup.moves.at_random, bool(setup.moves.pairs))
        self.quiet_sweeps = _QUIET_PAIR_SWEEPS if self._order.pairs else self.quiet_sweeps
        matrix, self._fields = self._allocate()
        terms = 0 if network.products is None else len(network.products.values)
        self._counts = np.empty((size, terms), np.int32)
        self._problem = self.network.rows, matrix, network.incidence
        self.load(starts)

    def _colour(self, setup: Setup) -> Colouring | None:
        return None

    def _allocate(self) -> tuple[Array, Array]:
        """Return the matrix of weights, which may be empty, and room for the fields."""
        network, dtype = self.network, self.network.rows.weights.dtype
        if not self._wants_matrix():
            return np.empty((0, 0), dtype), np.empty((self.size, self.n), dtype)
        matrix = _matrix(network)
        return matrix, aligned_zeros((self.size, matrix.shape[1]), _dense_field_type(network))

    def _wants_matrix(self) -> bool:
        return is_dense(self.network) and self._setup.purpose != "probe"

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if setup.instance.formula is None or setup.instance.constraints or setup.purpose == "tanh":
            return math.inf
        return size * replica_seconds(setup.network) * (1 + bool(setup.moves.pairs))

    def load(self, states: Array, scores: Array | None = None) -> None:
        self._chains.states[:] = 0
        bits = np.array(self.colouring.inward(states), np.int8, order="C")
        start_replicas(*self._problem, bits, self._chains, self._fields, self._counts)

    def restore(self, state: State) -> None:
        """Work the fields out from the states, as their layout depends on the number of workers."""
        self.load(self.colouring.outward(state["_chains"][0][:, : self.n]))
        super().restore(state)

    def _keep_best(self) -> None:
        """Update the best states, for a subclass that sets the states and energies itself."""
        states, energies, best_states, best_energies = self._chains
        better = energies[:, 0] < best_energies
        best_states[better], best_energies[better] = states[better, : self.n], energies[better, 0]

    def copy(self, sources: Array, targets: Array) -> None:
        for rows in self._chains.states, self._chains.energies, self._fields, self._counts:
            rows[targets] = rows[sources]

    def states(self, count: int | None = None) -> Array:
        return self.colouring.outward(self._chains.states[:count, : self.n].copy())

    def best(self) -> Array:
        best = self._chains.best_states[self._chains.best_energies.argmin()]
        return self.colouring.outward(best.copy())

    def escape_costs(self) -> Array:
        self.sweep(np.zeros(PROBE_SWEEPS))
        return self._deltas()

    def _deltas(self) -> Array:
        """Return the energy change of flipping each unit of each replica."""
        if (incidence := self.network.incidence) is None:
            return self._fields[:, : self.n] * (1 - 2 * self._chains.states[:, : self.n])
        deltas = np.empty((self.size, self.n), np.int64)
        fill_deltas(incidence, self._chains.states, self._fields, self._counts, deltas)
        return deltas

    @property
    def _flips(self) -> Call:
        streams = (self._chains, self._fields, self._counts), self._order
        return Call(_sweep, self._problem, streams)

    def bifurcation_call(self, particles: Particles) -> Call:
        streams = self._chains, self._fields, self._counts, particles.motion
        return Call(_drive, (*self._problem, particles[1:]), streams)


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    (replicas, order), (sweeps, first, end, scratch, lowest) = streams, piece
    memory = scratch.thresholds, scratch.picks, lowest
    sweep_replicas.apply(fixed, replicas, (sweeps, order, first, end), memory)


def _drive(fixed: Any, streams: Any, piece: Piece) -> None:
    (*problem, forces), (*replicas, motion) = fixed, streams
    work = Particles(motion, *forces), piece.sweeps.temperatures, piece.first, piece.end
    drive_replicas.apply(problem, replicas, work, [piece.lowest])
