"""Lagrangian search of set partitions, by Wedelin's heuristic."""

import numpy as np

from ...analysis.instance import Instance
from ...replicas.dispatch import Call
from ...runtime.run import Job
from ..weighted import MOST_EFFORT, WeightedSearches, chains_at, count_searches
from .kernels import bidding


class Settings:
    # See `bidding.Partitioned`. The nudge is a share of the mean cost.
    nudge, first_rise, memory, noise, loyalty, hardest = 0.3, 2e-3, 0.95, 0.003, 0.2, 0.4


class BidSearches(WeightedSearches):
    def __init__(self, job: Job) -> None:
        size = count_searches(job)
        assert job.instance.constraints is not None
        rows, network = job.instance.constraints.simplified, job.instance.network
        prices, entries = network.rows.biases.astype(np.int64), len(rows.units)
        nudge, passes = Settings.nudge * np.abs(prices).mean(), MOST_EFFORT // entries + 1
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
        chains = chains_at(np.zeros((size, len(prices))))
        call = Call(bidding.search_bids.on_piece, (problem,), (chains, bids))
        super().__init__(job, call, passes * entries)

    @staticmethod
    def suits(instance: Instance) -> bool:
        """Tell whether the energy is linear, under rows that need one bit or allow one."""
        if instance.constraints is None or instance.formula is None or instance.formula.degree != 1:
            return False
        rows = instance.constraints.simplified
        is_open = (rows.upper == 1) | (rows.upper >= np.diff(rows.starts))
        fits = (rows.values == 1).all() and (is_open & (rows.lower <= 1)).all()
        return bool(fits and (rows.lower == 1).any() and (rows.upper == 1).any())
