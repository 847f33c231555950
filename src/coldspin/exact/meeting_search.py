"""Meeting in the middle as a search, for equalities that a local search would never hit."""

import math

import numpy as np

from ..analysis.constraints import chosen_rows
from ..analysis.instance import Instance
from ..arrays import Array
from ..runtime.pool import Elite
from ..runtime.run import Job, Run, Steps, Work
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


class Meet(Run):
    stages = ("meeting in the middle",)
    start_energy = math.inf

    def __init__(self, job: Job) -> None:
        self._job, self._elite = job, Elite(job.instance, job.num_reads or 1)
        self._elite.offer(np.zeros((1, job.instance.n), np.int8))

    @classmethod
    def start(cls, job: Job) -> tuple[Run, Work]:
        return (run := cls(job)), run._work()

    def _work(self) -> Work:
        instance, budget, done = self._job.instance, self._job.budget, 0
        assert instance.constraints is not None
        rows = instance.constraints.simplified
        meeting = Meeting(chosen_rows(rows, rows.lower == rows.upper), instance.n)
        seconds = meeting_seconds(instance.n) / meeting.classes
        self._elite.offer(meeting.solutions(range(1)))  # Compiles on this thread.
        budget.open(seconds, 4, meeting.classes)
        while done < meeting.classes:
            count = min(budget.piece, meeting.classes - done)
            parts = [range(done + a, done + b) for a, b in even_ranges(count, budget.workers.count)]
            found = budget.workers.map(meeting.solutions, parts, seconds * len(parts[0]))
            self._elite.offer(np.concatenate(found))
            done += count
            self.proven_optimal = done == meeting.classes and meeting.is_complete
            yield Steps(np.zeros(count), np.full(count, self._elite.energy, float))

    def states(self) -> Array:
        return self._elite.states.copy()

    def best(self) -> Array:
        return self._elite.states[0].copy()
