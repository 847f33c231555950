"""The search of a problem with continuous variables, whose amounts linear programming sets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...analysis.instance import Instance
from ...analysis.recovery.linearisation import NotLinear, mixed_form
from ...arrays import Array, repeated
from ...errors import InputError
from ...exact.bounds import termwise_bound
from ...mip.solver import LinearSolver
from ...runtime.pool import Pool
from ...runtime.run import Job, PooledRun
from ...runtime.steps import Progress, Work


class Settings:
    # A look at what HiGHS has found, and what is left for ending it, with its most share.
    step_seconds, closing_seconds, most_reserve = 0.02, 0.03, 0.04


def check_linear(instance: Instance, title: Callable[[int], str]) -> None:
    """Refuse a problem whose amounts no linear program can set. `title` names a column."""
    try:
        mixed_form(instance)
    except NotLinear as fault:
        name = title(fault.column) if fault.column >= 0 else ""
        raise InputError(fault.cause.format(name)) from None


class Amounts(PooledRun):
    """Branch and bound, and beside it a search of neighbourhoods of the best state."""

    saved, start_energy = ("pool",), math.inf

    def __init__(self, job: Job) -> None:
        self.pool, self._reads = Pool(job.instance, job.num_reads or 1), job.num_reads or 1
        self._budget, domains = job.budget, job.instance.domains
        self.pool.offer(domains.random(job.generator(), 1) if job.starts is None else job.starts)
        if (bound := termwise_bound(job.instance)) is not None:
            self.pool.bounds["terms"] = bound
        most = Settings.most_reserve * (job.budget.time_limit or 0)
        job.budget.open(Settings.step_seconds, 1, None, True, min(Settings.closing_seconds, most))
        self._solver = LinearSolver(replace(job, pool=self.pool), mixed_form(job.instance))
        self.start_energy = self.pool.energy

    def work(self) -> Work:
        yield from self._solver.work(self._budget.seconds_left)
        self._solver.check()
        if self.is_proven or self._budget.seconds_left > 0:
            self._budget.end_early()
        yield Progress.at(self.pool.energy, 1)

    @property
    def stages(self) -> Sequence[str]:  # type: ignore[override]
        return self._solver.stages

    def states(self) -> Array:
        return repeated(self.pool.states, self._reads)

    def best(self) -> Array:
        return np.array(self.pool.states[0])

    def welcome(self, best: Array, members: Array | None) -> None:
        self.pool.offer(best[None])

    def close(self) -> None:
        self._solver.close()
