"""Minimising a maximum by ever tighter searches for a feasible state.

A maximum is flat almost everywhere, so it guides no move. As a bound on each of its variables, it
leaves constraints that do, and often a structure with a search of its own.
"""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from ...analysis.instance import Instance
from ...analysis.peaks import peaks_of
from ...analysis.views import Remainder, without
from ...arrays import Array
from ...runtime.budget import Budget
from ...runtime.clock import Clock
from ...runtime.engine import Engine, Features, Subsolver
from ...runtime.run import Job
from ...runtime.steps import Progress, Stepper, Until, Work
from .rounds import schedule_of
from .scheduler import Scheduler


class Settings:
    # A step is a piece of the inner search, which takes about this long.
    step_seconds = 2e-3


class Tightening(Engine):
    """The best state so far, and searches below it. A break loses the search under way."""

    saved, start_energy = ("_generator", "_best", "_energy", "_is_over"), math.inf

    def __init__(self, job: Job, subsolvers: Sequence[Subsolver]) -> None:
        peaks, graph = peaks_of(job.instance), job.instance.graph
        assert peaks is not None
        assert graph is not None
        self._instance, self._peaks, self._generator = job.instance, peaks, job.generator()
        self._rows = without(graph, Remainder(terms=np.zeros(1, np.intp)))
        # HiGHS would take longer to start than most of these searches do.
        self._subsolvers = [row for row in subsolvers if row.when != "beside"]
        self._best, self._energy = graph.domains.random(self._generator, 1)[0], math.inf
        self._is_over = False

    def open(self, budget: Budget) -> None:
        self._budget = budget
        budget.open(Settings.step_seconds, 1, None, True)

    @property
    def is_spent(self) -> bool:
        return self._is_over

    def turn(self, mark: float, seen: Features) -> Stepper:
        end = mark if seen.timed else math.inf
        return Until(lambda: self._is_over or self._budget.spent >= end, lambda: self._search(end))

    def _search(self, end: float) -> Work:
        domains, peaks, upper = self._rows.domains, self._peaks, self._rows.domains.upper.copy()
        if self._energy < math.inf:
            upper[peaks] = np.minimum(upper[peaks], self._best[peaks].max() - 1)
        if (upper < domains.lower).any():
            self._is_over = True
            return
        instance = Instance(replace(self._rows, domains=replace(domains, upper=upper)))
        limit = None if end == math.inf else max(end - self._budget.spent, 1e-4)
        budget, seed = Budget(limit, Clock(), self._budget.workers), self._generator.integers(2**62)
        run = Scheduler(Job(instance, budget, 1, 1024, None, int(seed), None), self._subsolvers)
        with closing(run):
            budget.record(0)
            for progress in schedule_of(run).work():
                budget.record(len(progress.energies))
                yield Progress.at(self._energy)
            state = run.best()[None]
        ((distance, energy),) = self._instance.ranks(state)
        if distance:
            self._is_over = limit is None or run.proven_infeasible
        else:
            self._best, self._energy = state[0], energy
        yield Progress.at(self._energy)

    def states(self) -> Array:
        return self._best[None].copy()

    def best(self) -> Array:
        return self._best.copy()
