"""Searches that weight the rows that stay broken. They have no temperature and keep no samples."""

import math

import numpy as np

from .. import costs
from ..analysis.kernels.linear import INFEASIBLE
from ..arrays import Array
from ..replicas.compiled import GAP_BYTES
from ..replicas.dispatch import HIGHEST, Call
from ..replicas.kernels.chains import Chains, Sweeps
from ..runtime.budget import Budget
from ..runtime.engine import Engine, Features
from ..runtime.run import Job
from ..runtime.steps import Progress, Stepper, Until, Work


class Settings:
    # The entries that a step visits, for each entry of the rows: about a sweep.
    effort = 8
    # An untimed run takes about as long as the anneal beside it.
    untimed_searches, untimed_steps = 2, 200


MOST_EFFORT = 2**17
"""The most entries that a step visits."""


class WeightedSearches(Engine):
    """Independent searches, each of which keeps its best state. They carry on from turn to turn."""

    saved, buffers = ("_steps",), ("_streams",)
    start_energy, _offset = math.inf, 0

    def __init__(self, job: Job, call: Call, effort: int) -> None:
        self._network, self._budget, self._call = job.instance.network, job.budget, call
        self._streams, self._chains = call.streams, call.streams[0]
        self._key, self._steps = job.generator().bit_generator.random_raw(), 0
        self._step_seconds = effort * costs.WEIGHTED_ENTRY
        call.compile(Sweeps.cold(0))

    def open(self, budget: Budget) -> None:
        self._budget, size = budget, len(self._chains.states)
        self._count = count = min(size, budget.workers.count) if budget.time_limit else size
        budget.open(count * self._step_seconds, count, Settings.untimed_steps, True)

    def turn(self, mark: float, _: Features) -> Stepper:
        budget = self._budget

        def step() -> Work:
            steps = min(budget.piece, max(budget.steps_until(mark), 1))
            sweeps, self._steps = Sweeps.cold(steps, self._steps, self._key), self._steps + steps
            seconds = steps * self._step_seconds * self._count
            scores = self._call.run(sweeps, self._count, seconds, budget.workers)
            scores = np.where(scores < HIGHEST, scores + self._offset, HIGHEST)
            yield Progress(sweeps.temperatures, self._network.energy(scores))

        return Until(lambda: budget.steps and not budget.steps_until(mark), step)

    @property
    def is_feasible(self) -> bool:
        return bool(self._chains.best_energies.min() < INFEASIBLE)

    def states(self) -> Array:
        """Return the best state of each search, the lowest first."""
        return self._chains.best_states[self._chains.best_energies.argsort(kind="stable")]

    def best(self) -> Array:
        return self.states()[0]


def count_searches(job: Job) -> int:
    """Give each thread a search, unless the run is untimed and so must not depend on them."""
    return job.budget.workers.threads if job.budget.time_limit else Settings.untimed_searches


def chains_at(starts: Array) -> Chains:
    size, n = starts.shape
    states, best = np.zeros((size, n + GAP_BYTES), np.int8), np.array(starts, np.int8, order="C")
    return Chains(states, np.zeros((size, 1), np.int64), best, np.full(size, HIGHEST))


def effort_for(entries: int) -> int:
    return min(Settings.effort * entries + 1, MOST_EFFORT)
