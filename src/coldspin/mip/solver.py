"""The linear program beside a search: it trades states with the elite, and holds the proofs."""

import math

import numpy as np

from ..analysis.recovery.core import as_core
from ..analysis.recovery.reformulation import Reformulation
from ..problem.verdict import Conflict, states_in
from ..runtime.pool import UNRANKED, Elite
from ..runtime.run import Job, Steps, Work
from .conflicts import propagated_conflict
from .program import Program
from .programming import Programming


class Settings:
    # HiGHS takes a good part of this to start.
    least_limit = 0.25
    # Without a time limit, it has this long to settle whether anything is feasible.
    untimed_seconds = 3.0
    # It tries to leave out this many rows of a conflict that propagation has found.
    untimed_tries = 300
    # More processes would mostly find the same improvements.
    most_processes = 8
    # The longest that the loop waits for an answer.
    wait_seconds = 0.02


class Companion:
    def __init__(
        self, job: Job, elite: Elite, form: Reformulation, program: Program | None
    ) -> None:
        """`program` is that of `form`. Without one, it does nothing."""
        self._budget, self._elite, self._form, self._program = job.budget, elite, form, program
        limit, instance = job.budget.time_limit or Settings.untimed_seconds, job.instance
        self._rows = instance.num_constraints
        self._domains = instance.frame.domains if instance.frame else None
        self._highs: Programming | None = None
        if program is not None and limit >= Settings.least_limit:
            # An untimed run must not depend on how far HiGHS has come.
            task = program if job.budget.time_limit else program.without_objective()
            self._highs = Programming(task, self._rows, limit, job.seed)
        self.rank, self.stages = UNRANKED, list[str]()
        """The last improvement that it made, and what it has done."""
        self.conflict: Conflict | None = None
        self.bound = -math.inf

    def propagate(self) -> None:
        """Once, and only while nothing is feasible."""
        program, self._program = self._program, None
        if program is None or not self._form.is_exact or self._elite.energy < math.inf:
            return
        if (found := propagated_conflict(program, self._has_time)) is not None:
            stated = tuple(row for row in found.rows if row < self._rows)
            self.conflict, self.stages = found._replace(rows=stated), ["propagation"]
            self.close()

    def _has_time(self, tries: int) -> bool:
        """An untimed run counts its tries at a smaller conflict, so that it can be repeated."""
        is_timed = self._budget.time_limit is not None
        return self._budget.seconds_left > 0 if is_timed else tries < Settings.untimed_tries

    def core(self, factor: float) -> Reformulation | None:
        """Once the relaxation is solved, and if a core of that size leaves most bits out."""
        if self._highs is None or (relaxation := self._highs.subproblems.relaxation) is None:
            return None
        core = as_core(self._form.instance, *relaxation, factor)
        return core and self._form.then(core)

    def processes(self, wanted: int) -> int:
        """How many of so many it can use."""
        is_useful = self._highs is not None and self._highs.is_useful(self._elite.energy)
        return min(wanted, Settings.most_processes) * is_useful

    def tend(self, wanted: int, seconds: float, wait: float = 0.0) -> None:
        """Hand out tasks of at most so many seconds, and take in what has been found."""
        if (highs := self._highs) is None:
            return
        elite, form = self._elite, self._form
        highs.launch(
            self.processes(wanted), lambda: form.project(elite.states[:1])[0], elite.energy, seconds
        )
        for state in highs.collect(wait):
            # HiGHS knows nothing of permutations.
            states, before = states_in(self._domains, form.lift(state[None])), elite.rank
            if (rank := elite.offer(states)) < before and not rank[0]:
                self.rank, self.stages = rank, [*form.found, "HiGHS"]
        self.bound = highs.bound(elite.energy) if form.is_exact else -math.inf
        if self.bound == math.inf:
            self.conflict, self.stages = highs.conflict, ["HiGHS"]
        elif self.bound == elite.energy:
            self.stages = ["HiGHS"]
        elif self.bound > -math.inf:
            self.stages = self.stages or ["linear relaxation"]
        if not self.processes(1):
            self.close()

    def work(self, seconds: float) -> Work:
        """With all the cores. With one, its tasks end in time for the next search."""
        budget, count = self._budget, self._budget.workers.count if self._budget.fits_clock else 1
        end = budget.clock.elapsed + min(seconds, self._highs.limit if self._highs else 0)
        while (left := end - budget.clock.elapsed) > 0 and self.processes(1):
            self.tend(
                count, left if count == 1 else budget.seconds_left, min(left, Settings.wait_seconds)
            )
            steps = int(budget.fits_clock)  # An untimed run must not depend on the wait.
            yield Steps(
                np.zeros(steps), np.full(steps, float(self._elite.energy)), self._elite.energy
            )

    def close(self) -> None:
        if self._highs is not None:
            self._highs.close()
        self._highs = None
