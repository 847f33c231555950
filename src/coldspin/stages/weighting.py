"""Searches that weight the rows that stay broken, as a run that carries on from job to job."""

import math

import numpy as np

from ..arrays import Array
from ..lowering.covering import Covering
from ..replicas.weighted import CoverSearches, RowSearches, WeightedSearches
from ..runtime.run import Job, Run, Steps, Work


class Settings:
    # An untimed run takes about as long as the anneal beside it.
    untimed_searches, untimed_steps = 2, 200


class Weighting(Run):
    start_energy = math.inf

    def __init__(self, covering: Covering | None, workers: int) -> None:
        self._covering, self._workers = covering, workers
        self._searches: WeightedSearches | None = None

    def start(self, job: Job) -> tuple[Run, Work]:
        if self._searches is None:
            size = self._workers if job.budget.time_limit else Settings.untimed_searches
            key = job.generator().bit_generator.random_raw()
            self._searches = (
                RowSearches(job.instance, job.starts, size, key)
                if self._covering is None
                else CoverSearches(job.instance, self._covering, size, key)
            )
            self.stages = [self._searches.name]
        return self, self._work(job, self._searches)

    def _work(self, job: Job, searches: WeightedSearches) -> Work:
        budget = job.budget
        count = min(searches.size, budget.workers.count) if budget.time_limit else searches.size
        budget.open(count * searches.step_seconds, count, Settings.untimed_steps, True)
        while steps := min(budget.piece, max(budget.steps_until(), budget.steps == 0)):
            yield Steps(np.zeros(steps), searches.advance(steps, count, budget.workers))

    def states(self) -> Array:
        assert self._searches is not None
        return self._searches.states()

    def best(self) -> Array:
        return self.states()[0]
