"""Meeting in the middle as a search, for equalities that a local search would never hit."""

import math

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array
from ..runtime.budget import Budget
from ..runtime.engine import Engine
from ..runtime.pool import Pool
from ..runtime.run import Job
from ..runtime.steps import Progress, Stepper, Until, Work
from ..runtime.workers import even_ranges
from .meeting import Meeting, meeting_seconds


class Settings:
    # A random state must be at most this likely to meet the equalities.
    rarity = 1e-7
    # It may be cut short, so it may need this many times the limit; or these seconds, if untimed.
    overrun, untimed_seconds = 4, 5.0


def suits_meeting(instance: Instance, limit: float | None) -> bool:
    constraints = instance.constraints
    seconds = Settings.untimed_seconds if limit is None else Settings.overrun * limit
    if constraints is None or not 8 <= instance.n <= 72 or meeting_seconds(instance.n) > seconds:
        return False
    rows = constraints.simplified
    variances = rows.sums(rows.values.astype(float) ** 2)[rows.lower == rows.upper] / 4
    chance = np.exp(-np.log1p(2 * math.pi * variances).sum() / 2)
    return constraints.has_weighted_equality and bool(chance < Settings.rarity)


class Meet(Engine):
    """An engine that lists the solutions of the equalities. A step is a class of sums."""

    saved, start_energy = ("_done", "_pool", "proven_optimal"), math.inf

    def __init__(self, job: Job) -> None:
        instance, self._pool, self._done = job.instance, Pool(job.instance, job.num_reads or 1), 0
        assert instance.constraints is not None
        rows = instance.constraints.simplified
        self._meeting = Meeting(rows.taken(rows.lower == rows.upper), instance.n)
        self._seconds = meeting_seconds(instance.n) / self._meeting.classes
        self._pool.offer(np.zeros((1, instance.n), np.int8))
        self._pool.offer(self._meeting.solutions(range(1)))  # Compiles on this thread.

    def open(self, budget: Budget) -> None:
        self._budget = budget
        budget.open(self._seconds, 4, self._meeting.classes)

    def turn(self, *_: object) -> Stepper:
        return Until(lambda: self._done == self._meeting.classes, self._piece)

    def _piece(self) -> Work:
        meeting, workers, done = self._meeting, self._budget.workers, self._done
        count = min(self._budget.piece, meeting.classes - done)
        parts = [range(done + a, done + b) for a, b in even_ranges(count, workers.count)]
        found = workers.map(meeting.solutions, parts, self._seconds * len(parts[0]))
        self._pool.offer(np.concatenate(found))
        self._done += count
        self.proven_optimal = self._done == meeting.classes and meeting.is_complete
        yield Progress.at(self._pool.energy, count)

    def states(self) -> Array:
        return self._pool.states.copy()

    def best(self) -> Array:
        return self._pool.states[0].copy()
