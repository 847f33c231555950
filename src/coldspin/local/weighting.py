"""Searches that weight the rows that stay broken, as a run that carries on from job to job."""

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..runtime.places import Place, resumable
from ..runtime.run import Job, Run, Steps, Work
from .weighted import WeightedSearches


class Settings:
    # An untimed run takes about as long as the anneal beside it.
    untimed_searches, untimed_steps = 2, 200


class Weighting(Run):
    start_energy = math.inf

    def __init__(self, make: Callable[[Job, int, int], WeightedSearches], workers: int) -> None:
        """`make` takes the first job, the number of searches and their key."""
        self._make, self._workers = make, workers
        self._searches: WeightedSearches | None = None

    def start(self, job: Job) -> tuple[Run, Work]:
        if self._searches is None:
            size = self._workers if job.budget.time_limit else Settings.untimed_searches
            self._searches = self._make(job, size, job.generator().bit_generator.random_raw())
            self.stages = [self._searches.name]
        return self, resumable(self._work)(job, self._searches)

    def _work(self, place: Place, job: Job, searches: WeightedSearches) -> Work:
        budget = job.budget
        count = min(searches.size, budget.workers.count) if budget.time_limit else searches.size
        budget.open(count * searches.step_seconds, count, Settings.untimed_steps, True)
        place.mark()
        while steps := min(budget.piece, max(budget.steps_until(), budget.steps == 0)):
            yield Steps(np.zeros(steps), searches.advance(steps, count, budget.workers))
            place.mark()

    def states(self) -> Array:
        assert self._searches is not None
        return self._searches.states()

    def best(self) -> Array:
        return self.states()[0]
