"""Tabu search among the bits that the relaxation of a few knapsack rows leaves in doubt."""

import numpy as np

from ...arrays import LANES, Array, aligned_zeros
from ...replicas.dispatch import Call
from ...runtime.run import Job
from ..weighted import MOST_EFFORT, WeightedSearches, chains_at, count_searches
from .core import core_of
from .kernels import knapsacks


class Settings:
    # A walk in a core makes this many moves, and knows its states by so many bits of a hash. A
    # unit of energy too many counts this many times its price in the rows.
    walk, hash_bits, urgency = 10_000, 22, 1.5


class CoreSearches(WeightedSearches):
    def __init__(self, job: Job) -> None:
        size = count_searches(job)
        lowered = core_of(job.instance)
        assert lowered is not None
        self._lowered, (rows, count) = lowered, lowered.values.shape
        spare = LANES - count % LANES
        keys = np.random.default_rng(0).bit_generator.random_raw(count)
        prices, effort = lowered.prices.copy(), rows * (count + spare) ** 2 // LANES
        prices[-1] *= Settings.urgency
        core = knapsacks.Core(
            np.pad(lowered.values, ((0, 0), (0, spare))).copy(),
            lowered.bounds,
            prices,
            np.pad(keys, (0, spare)),
            np.pad(lowered.relaxation, (0, spare)),
            Settings.walk,
            MOST_EFFORT // effort + 1,
        )
        walks = knapsacks.Walks(
            aligned_zeros((size, rows, count + spare), np.float32),
            np.zeros((size, rows + 8), np.int64),
            np.zeros((size, 2**Settings.hash_bits // 64), np.uint64),
            np.zeros((size, 8), np.int64),
        )
        chains = chains_at(np.zeros((size, count + spare)))
        call = Call(knapsacks.search_cores.on_piece, (core,), (chains, walks))
        super().__init__(job, call, core.moves * effort // 2)
        self._offset = lowered.offset

    def states(self) -> Array:
        states = np.tile(self._lowered.base, (len(self._chains.states), 1))
        states[:, self._lowered.units] = super().states()[:, : len(self._lowered.units)]
        return states
