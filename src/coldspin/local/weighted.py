"""Searches that weight the rows that stay broken. They have no temperature and keep no samples."""

from typing import Any

import numpy as np

from .. import costs
from ..analysis.covering import Covering
from ..analysis.instance import Instance
from ..analysis.kernels.rows import Rows
from ..analysis.network import Network
from ..arrays import LANES, Array, aligned_zeros
from ..ising.kernels.scalar import start_replicas
from ..jit.sets import empty_sets
from ..jit.simd.acceptance import Rule
from ..replicas.compiled import GAP_BYTES
from ..replicas.dispatch import HIGHEST, Call, Piece
from ..replicas.kernels.chains import Chains, Sweeps
from ..runtime.run import Job
from ..runtime.workers import Workers
from .covering import kernels as covering
from .rows.core import Knapsack
from .rows.kernels import bidding, knapsacks, weighting


class Settings:
    # The entries that a step visits, for each entry of the rows, and at most: about a sweep.
    effort, most_effort = 8, 2**17
    # A move is the best of those in this many broken rows and among this many dear units.
    sampled_rows, sampled_units = 16, 32
    # A flipped unit is tabu for this many moves, and a random number below the second.
    tenure, spread = 1, 4
    # A walk in a core makes this many moves, and knows its states by so many bits of a hash. A
    # unit of energy too many counts this many times its price in the rows.
    walk, hash_bits, urgency = 10_000, 22, 1.5
    # See `bidding.Partitioned`. The nudge is a share of the mean cost.
    nudge, first_rise, memory, noise, loyalty, hardest = 0.3, 2e-3, 0.95, 0.003, 0.2, 0.4
    # See `weighting.Rules`.
    growth, pressure, spell = 1.00001, 0.03, 100_000


class WeightedSearches:
    """Independent searches, each of which keeps its best state."""

    name: str
    _offset = 0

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
        scores = self._call.run(sweeps, count, seconds, workers)
        return self._network.energy(np.where(scores < HIGHEST, scores + self._offset, HIGHEST))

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

    def __init__(self, lowered: Covering, job: Job, size: int, key: int) -> None:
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
            job.instance.network, Call(_cover, (cover, effort), (chains, covers)), effort, key
        )
        self._offset = lowered.offset

    def states(self) -> Array:
        states = np.tile(self._lowered.base, (self.size, 1))
        states[:, self._lowered.units] ^= super().states()
        return states


class CoreSearches(WeightedSearches):
    name = "tabu search of the core"

    def __init__(self, lowered: Knapsack, job: Job, size: int, key: int) -> None:
        self._lowered, (rows, count) = lowered, lowered.values.shape
        spare = LANES - count % LANES
        keys = np.random.default_rng(key).bit_generator.random_raw(count)
        prices, effort = lowered.prices.copy(), rows * (count + spare) ** 2 // LANES
        prices[-1] *= Settings.urgency
        core = knapsacks.Core(
            np.pad(lowered.values, ((0, 0), (0, spare))).copy(),
            lowered.bounds,
            prices,
            np.pad(keys, (0, spare)),
            np.pad(lowered.relaxation, (0, spare)),
            Settings.walk,
            Settings.most_effort // effort + 1,
        )
        walks = knapsacks.Walks(
            aligned_zeros((size, rows, count + spare), np.float32),
            np.zeros((size, rows + 8), np.int64),
            np.zeros((size, 2**Settings.hash_bits // 64), np.uint64),
            np.zeros((size, 8), np.int64),
        )
        call = Call(_swap, (core,), (_chains_at(np.zeros((size, count + spare))), walks))
        super().__init__(job.instance.network, call, core.moves * effort // 2, key)
        self._offset = lowered.offset

    def states(self) -> Array:
        states = np.tile(self._lowered.base, (self.size, 1))
        states[:, self._lowered.units] = super().states()[:, : len(self._lowered.units)]
        return states


class BidSearches(WeightedSearches):
    name = "Lagrangian search"

    def __init__(self, job: Job, size: int, key: int) -> None:
        assert job.instance.constraints is not None
        rows, network = job.instance.constraints.simplified, job.instance.network
        prices, entries = network.rows.biases.astype(np.int64), len(rows.units)
        nudge, passes = Settings.nudge * np.abs(prices).mean(), Settings.most_effort // entries + 1
        problem = bidding.Partitioned(
            rows.starts,
            rows.units.astype(np.uint32),
            rows.lower == 1,
            rows.upper == 1,
            prices,
            nudge,
            passes,
            Settings.first_rise,
            Settings.memory,
            nudge * Settings.noise,
            nudge * Settings.loyalty,
            Settings.hardest,
        )
        bids = bidding.Bids(
            np.zeros((size, len(prices))),
            np.zeros((size, entries)),
            np.zeros((size, len(rows.lower))),
            np.tile(np.arange(len(rows.lower)), (size, 1)),
            np.zeros((size, 16)),
        )
        call = Call(_bid, (problem,), (_chains_at(np.zeros((size, len(prices)))), bids))
        super().__init__(network, call, passes * entries, key)

    @staticmethod
    def suits(instance: Instance) -> bool:
        """A linear energy, under rows of which some need one bit and some allow one."""
        if instance.constraints is None or instance.formula is None or instance.formula.degree != 1:
            return False
        rows = instance.constraints.simplified
        is_open = (rows.upper == 1) | (rows.upper >= np.diff(rows.starts))
        fits = (rows.values == 1).all() and (is_open & (rows.lower <= 1)).all()
        return bool(fits and (rows.lower == 1).any() and (rows.upper == 1).any())


class RowSearches(WeightedSearches):
    name = "constraint weighting"

    def __init__(self, job: Job, size: int, key: int) -> None:
        instance, starts = job.instance, job.starts
        assert instance.constraints is not None
        network, linear, n = instance.network, instance.constraints.ungrouped, instance.n
        centres, rows = network.centres, len(linear.lower)
        cheap = np.where(network.reach > 0, centres < 0, -1).astype(np.int8)
        largest = np.zeros(rows, np.int64)
        np.maximum.at(largest, linear.unit_rows, np.abs(linear.unit_values))
        rules = weighting.Rules(
            largest,
            cheap,
            instance.terms.degree < 2,
            1 / _typical_change(network.rows),
            _effort(len(linear.row_units) + n),
            Settings.sampled_rows,
            Settings.sampled_units,
            Settings.tenure,
            Settings.spread,
            Settings.growth,
            Settings.pressure,
            Settings.spell,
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


def _bid(fixed: Any, streams: Any, piece: Piece) -> None:
    bidding.search_bids.apply(fixed, streams, piece[:3], [piece.lowest])


def _swap(fixed: Any, streams: Any, piece: Piece) -> None:
    memory = piece.scratch.thresholds, piece.lowest
    knapsacks.search_cores.apply(fixed, streams, piece[:3], memory)


def _weigh(fixed: Any, streams: Any, piece: Piece) -> None:
    weighting.search_weighted.apply(fixed, streams, piece[:3], [piece.lowest])
