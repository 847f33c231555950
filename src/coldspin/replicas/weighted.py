"""Searches that weight the rows that stay broken. They have no temperature and keep no samples."""

from typing import Any

import numpy as np

from .. import costs
from ..arrays import LANES, Array, aligned_zeros
from ..kernels.constraints import covering, weighting
from ..kernels.constraints.sets import empty_sets
from ..kernels.simd.acceptance import Rule
from ..kernels.sweeps.chains import Chains, Sweeps
from ..kernels.sweeps.scalar import start_replicas
from ..kernels.terms.rows import Rows
from ..lowering.covering import Covering
from ..lowering.instance import Instance
from ..lowering.network import Network
from ..runtime.workers import Workers
from .compiled import GAP_BYTES
from .dispatch import HIGHEST, Call, Piece


class Settings:
    # The entries that a step visits, for each entry of the rows, and at most: about a sweep.
    effort, most_effort = 8, 2**17
    # A move is the best of those in this many broken rows and among this many dear units.
    sampled_rows, sampled_units = 4, 32
    # A flipped unit is tabu for this many moves, and a random number below the second.
    tenure, spread = 2, 8
    # See `weighting.Rules`.
    growth, pressure = 1.0002, 0.02


class WeightedSearches:
    """Independent searches, each of which keeps its best state."""

    name: str

    def __init__(self, network: Network, call: Call, effort: int, key: int) -> None:
        self._network, self._call, self._chains = network, call, call.streams[0]
        self.size, self.step_seconds = len(self._chains.states), effort * costs.WEIGHTED_ENTRY
        self._sweeps = Sweeps(np.empty(0), 0, np.uint64(key), Rule(False, 0.0))
        call.compile(self._sweeps)

    def advance(self, steps: int, count: int, workers: Workers) -> Array:
        """Move the first `count` searches, and return their lowest energy after each step."""
        sweeps = self._sweeps._replace(temperatures=np.zeros(steps))
        self._sweeps = self._sweeps._replace(first=sweeps.first + steps)
        seconds = steps * self.step_seconds * count
        return self._energies(self._call.run(sweeps, count, seconds, workers))

    def _energies(self, scores: Array) -> Array:
        return self._network.energy(scores)

    def states(self) -> Array:
        """The best of each search, the lowest first."""
        return self._chains.best_states[self._chains.best_energies.argsort(kind="stable")]


def _chains_at(starts: Array) -> Chains:
    size, n = starts.shape
    states, best = np.zeros((size, n + GAP_BYTES), np.int8), np.array(starts, np.int8, order="C")
    return Chains(states, np.zeros((size, 1), np.int64), best, np.full(size, HIGHEST))


def _effort(entries: int) -> int:
    return min(Settings.effort * entries + 1, Settings.most_effort)


class CoverSearches(WeightedSearches):
    name = "set covering"

    def __init__(self, instance: Instance, lowered: Covering, size: int, key: int) -> None:
        self._lowered, cover = lowered, lowered.cover
        n, rows = len(cover.costs), len(cover.row_starts) - 1
        scores, prices, stamps = aligned_zeros((3, size, n + -n % LANES), np.int32)
        covers = covering.Covers(
            np.zeros((size, rows), np.int64),
            np.zeros((size, rows), np.int32),
            np.zeros((size, len(cover.partners) * bool(len(cover.places))), np.int32),
            scores,
            prices.view(np.float32),
            stamps,
            np.zeros((size, n + GAP_BYTES), bool),
            empty_sets(size, n),
            empty_sets(size, rows),
            np.zeros((size, 16), np.int64),
        )
        chains, effort = _chains_at(np.zeros((size, n))), _effort(len(cover.row_columns))
        chains.best_states[:] = 1
        super().__init__(
            instance.network, Call(_cover, (cover, effort), (chains, covers)), effort, key
        )

    def _energies(self, scores: Array) -> Array:
        return super()._energies(np.where(scores < HIGHEST, scores + self._lowered.offset, HIGHEST))

    def states(self) -> Array:
        states = np.tile(self._lowered.base, (self.size, 1))
        states[:, self._lowered.units] ^= super().states()
        return states


class RowSearches(WeightedSearches):
    name = "constraint weighting"

    def __init__(self, instance: Instance, starts: Array | None, size: int, key: int) -> None:
        assert instance.constraints is not None
        network, linear, n = instance.network, instance.constraints.ungrouped, instance.n
        centres, rows = network.centres, len(linear.lower)
        cheap = np.where(network.reach > 0, centres < 0, -1).astype(np.int8)
        largest = np.zeros(rows, np.int64)
        np.maximum.at(largest, linear.unit_rows, np.abs(linear.unit_values))
        rules = weighting.Rules(
            largest,
            cheap,
            1 / _typical_change(network.rows),
            _effort(len(linear.row_units) + n),
            Settings.sampled_rows,
            Settings.sampled_units,
            Settings.tenure,
            Settings.spread,
            Settings.growth,
            Settings.pressure,
        )
        dtype, terms = (
            network.rows.weights.dtype,
            len(network.products.values) if network.products else 0,
        )
        kept = weighting.Weights(
            np.empty((size, n), dtype),
            np.empty((size, terms), np.int32),
            np.zeros((size, rows), np.int64),
            np.zeros((size, rows)),
            np.zeros((size, n)),
            np.zeros((size, n)),
            empty_sets(size, rows),
            empty_sets(size, n),
            np.zeros((size, 16)),
        )
        kept.numbers[:, weighting.BUMP] = 1
        chains = _chains_at(np.zeros((size, n)) if starts is None else np.resize(starts, (size, n)))
        problem = network.rows, np.empty((0, 0), dtype), network.incidence
        start_replicas(*problem, chains.best_states.copy(), chains, kept.fields, kept.counts)
        chains.best_energies[:] = HIGHEST  # It knows nothing of the rows.
        call = Call(_weigh, (*problem, linear, rules), (chains, kept))
        super().__init__(network, call, rules.effort, key)


def _typical_change(rows: Rows) -> float:
    sizes = np.abs(np.concatenate([rows.biases, rows.weights]), dtype=float)
    return float(sizes[sizes > 0].mean()) if sizes.any() else 1.0


def _cover(fixed: Any, streams: Any, piece: Piece) -> None:
    covering.search_covers.apply(fixed, streams, piece[:3], (piece.scratch.picks, piece.lowest))


def _weigh(fixed: Any, streams: Any, piece: Piece) -> None:
    weighting.search_weighted.apply(fixed, streams, piece[:3], [piece.lowest])
