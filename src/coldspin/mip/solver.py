"""HiGHS as a subsolver that works beside the others, and trades states with the pool."""

import math

from ..analysis.recovery.linearisation import Linearised
from ..analysis.recovery.reformulation import Reformulation
from ..errors import InputError, Unbounded
from ..problem.verdict import states_in
from ..runtime.pool import UNRANKED
from ..runtime.run import Job
from ..runtime.steps import Progress, Work
from .conflicts import propagated_conflict
from .program import Program, program_of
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


class LinearSolver:
    def __init__(self, job: Job, form: Reformulation) -> None:
        """Work on the linear program of `form`, whose states lift to those of the job."""
        program = program_of(form.instance)
        limit = job.budget.time_limit or Settings.untimed_seconds
        assert program is not None
        assert job.pool is not None
        self._budget, self._pool, self._form = job.budget, job.pool, form
        self._program: Program | None = program
        self._rows, self._domains = job.instance.num_constraints, job.instance.domains
        self._highs: Programming | None = None
        self.has_amounts = bool(program.is_amount.any())
        self.is_on_trial = isinstance(form.instance.graph, Linearised) and not self.has_amounts
        """Whether HiGHS has yet to show that it earns its cores, as a search is often better."""
        self._last: Programming | None = None
        if self._domains.has_real:  # Nothing else can search it.
            limit = job.budget.time_limit or math.inf
            self._last = self._highs = Programming(program, self._rows, limit, job.seed)
        elif limit >= Settings.least_limit:
            # An untimed run must not depend on how far HiGHS has come.
            optimises = job.budget.time_limit and form.has_energy
            task = program if optimises else program.without_objective()
            self._highs = Programming(task, self._rows, limit, job.seed, self.is_on_trial)
        self.rank, self.stages = UNRANKED, list[str]()
        """The rank of HiGHS's last improvement, and what `result.stages` should say of it."""

    def check(self) -> None:
        """Raise an error if a program with continuous columns has no optimum, or has had no run."""
        if self._last is not None and self._last.is_unbounded:
            raise Unbounded(
                "The objective has no best value: continuous variables can improve it without end. "
                "A bound or a constraint is missing."
            )
        if self._last is not None and self._last.error is not None:
            raise InputError(f"Continuous variables need HiGHS, which failed: {self._last.error}")

    def propagate(self) -> None:
        """Look for a conflict by propagation: once, and only while nothing is feasible."""
        program, self._program = self._program, None
        if program is None or not self._form.is_exact or self._pool.energy < math.inf:
            return
        if (found := propagated_conflict(program, self._has_time)) is not None:
            stated = tuple(row for row in found.rows if row < self._rows)
            self._pool.conflict, self.stages = found._replace(rows=stated), ["propagation"]
            self.close()

    def _has_time(self, tries: int) -> bool:
        """Tell whether to try for a smaller conflict. An untimed run counts, to be repeatable."""
        is_timed = self._budget.time_limit is not None
        return self._budget.seconds_left > 0 if is_timed else tries < Settings.untimed_tries

    def processes(self, wanted: int) -> int:
        """Return how many of the wanted processes it can use."""
        is_useful = self._highs is not None and self._highs.is_useful(self._pool.energy)
        return min(wanted, Settings.most_processes) * is_useful

    def tend(self, wanted: int, seconds: float, wait: float = 0.0) -> None:
        """Hand out tasks of at most so many seconds, and take in what has been found."""
        if (highs := self._highs) is None:
            return
        pool, form = self._pool, self._form
        highs.launch(
            self.processes(wanted), lambda: form.project(pool.states[:1])[0], pool.energy, seconds
        )
        for state in highs.collect(wait):
            # HiGHS knows nothing of permutations.
            states, before = states_in(self._domains, form.lift(state[None])), pool.rank
            if (rank := pool.offer(states)) < before and not rank[0]:
                self.rank, self.stages = rank, [*form.found, "HiGHS"]
        pool.relaxation = highs.subproblems.relaxation if form.instance.is_bits else None
        bound = highs.bound(pool.energy) if form.is_exact else -math.inf
        pool.bounds["HiGHS"] = bound
        if bound == math.inf:
            pool.conflict, self.stages = highs.conflict, ["HiGHS"]
        elif bound == pool.energy:
            self.stages = ["HiGHS"]
        elif bound > -math.inf:
            self.stages = self.stages or ["linear relaxation"]
        if not self.processes(1):
            self.close()

    def work(self, seconds: float) -> Work:
        """Work on all the cores. If there is just one, tasks end in time for the next search."""
        budget, count = self._budget, self._budget.workers.count if self._budget.fits_clock else 1
        end = budget.clock.elapsed + min(seconds, self._highs.limit if self._highs else 0)
        while (left := end - budget.clock.elapsed) > 0 and self.processes(1):
            longest = left if count == 1 else budget.seconds_left
            self.tend(count, longest, min(left, Settings.wait_seconds))
            # An untimed run must not depend on the wait, so it counts no steps.
            yield Progress.at(self._pool.energy, int(budget.fits_clock))

    def close(self) -> None:
        if self._highs is not None:
            self._highs.close()
        self._highs = None
