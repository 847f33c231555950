"""A set of replicas as a run, in which each replica is one of the reads that the user gets."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .. import costs
from ..arrays import Array
from ..runtime.run import Job, Run
from ..runtime.state import Names, State
from ..runtime.steps import Progress, Work
from .base import Continuous, Replicas


class Settings:
    # Penalties keep growing while a replica is infeasible, so it gets this many sweeps to recover.
    sweeps_if_infeasible = 1000


class Reads(Run):
    saved: ClassVar[Names] = "replicas", "_values"

    def __init__(self, job: Job, replicas: Replicas, values: Continuous | None = None) -> None:
        self.job, self.budget, self.replicas, self._values = job, job.budget, replicas, values
        self.start_energy, self.rounding = replicas.best_energy, replicas.rounding
        self.prepare: Callable[[], object] = lambda: None

    def restore(self, state: State) -> None:
        self.prepare()  # A probe of a black box must find the oracle as it was at the start.
        super().restore(state)

    @property
    def layout(self) -> list[Any]:
        return [type(self.replicas).__name__, self.replicas.size, self.replicas.n]

    def open_budget(self, sweeps: int | None, fits_clock: bool = False) -> None:
        replicas, whole = self.replicas, self.job.returned or self.job.instance
        seconds = replicas.sweep_seconds * (self._values.cost if self._values else 1)
        reserve = whole.ranking_seconds(self.job.num_reads or replicas.size)
        reserve += replicas.size * replicas.n * costs.MEAN_VALUE / 2 if self._values else 0
        self.budget.open(seconds, replicas.streams * replicas.team, sweeps, fits_clock, reserve)
        self.budget.allow_some_work()

    def sweep(self, temperatures: Array, values: Continuous | None = None) -> Progress:
        """Flip units, or move continuous `values`."""
        lowest = (values or self.replicas).sweep(temperatures)
        return Progress(temperatures, lowest, self.replicas.best_energy)

    def states(self) -> Array:
        return self.replicas.states()

    def best(self) -> Array:
        return self.replicas.best()

    def means(self) -> Array | None:
        return None if self._values is None else self._values.means()


def descend(reads: Reads) -> Work:
    """Sweep at a temperature of zero until that changes nothing."""
    replicas, budget, done = reads.replicas, reads.budget, 0
    while True:
        # Most descents end within a few sweeps; a long one gets longer pieces.
        lone = replicas.quiet_sweeps == 1
        due = min(budget.piece, 1 + done // 4) if lone else replicas.quiet_sweeps
        before, done = replicas.scores, done + due
        while due:
            due -= (count := min(due, budget.piece))
            yield reads.sweep(np.zeros(count))
            if budget.fits_clock and not budget.steps_until():
                return
        hopeful = not (lone or replicas.is_feasible) and done < Settings.sweeps_if_infeasible
        if not hopeful and (replicas.scores >= before).all():
            return
