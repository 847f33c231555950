"""The loop that drives every search: it checks targets and limits, calls back and saves."""

import math
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..result import Result, Snapshot, StopReason, gap_of
from .answers import Asked, attach_result
from .budget import Budget
from .checkpoint import Checkpoint, Leg
from .clock import Spacing
from .outcome import Outcome
from .recorder import Recorder
from .run import Job, Method, Run
from .session import Session
from .solutions import Solutions
from .state import Stateful
from .steps import Stepper, Work

# A target that the user added up in another order may differ in its last digits.
_TARGET_TOLERANCE = 1e-13
# Between two looks at its states for solutions, a timed run works this many times as long as one.
_WORK_PER_LOOK = 40


class Watchers(NamedTuple):
    """What the user has asked to be checked, told or kept as a run goes on."""

    target: float | None = None
    callback: Callable[[Snapshot], object] | None = None
    checkpoint: Checkpoint | None = None
    gap: float | None = None
    on_solution: Callable[[Snapshot], object] | None = None
    solutions: Solutions | None = None
    sequel: Callable[[bool], Method] | None = None
    """A builder of the later search for more solutions, told whether to take all the time left."""
    looks: bool = False
    """Whether states on the way may be solutions."""


class Loop:
    def __init__(self, session: Session, job: Job, method: Method, watchers: Watchers) -> None:
        self._session, self._problem, self._subspace = session, session.problem, session.subspace
        self._watchers, self._clock = watchers, session.budget.clock
        self._checkpoint, self._solutions = watchers.checkpoint, watchers.solutions
        if job.instance.box and (self._checkpoint or self._solutions):
            job = replace(job, allowance=job.allowance._replace(listener=self._hear))
        self._job, self._method, self._is_restoring = job, method, False
        self._doubted: tuple[float, float | None] | None = None
        self._checked_energy, self._called, self._looks = math.inf, 0, Spacing(_WORK_PER_LOOK)
        self._heard, self._told, self._reports = math.nan, math.inf, Spacing(_WORK_PER_LOOK)

    def result(self) -> Result:
        """Run the search to its end, and return the result."""
        legs: Iterable[Leg] = [Leg(self._job, self._method)]
        if self._checkpoint is not None:
            legs = self._checkpoint.legs(self._job, self._method)
        for leg in legs:
            self._outcome = outcome = Outcome(self._session, leg, self._job.seed, self._solutions)
            self._session.so_far = lambda: self._so_far("interrupted")
            try:
                if (reason := self._follow(leg)) is None:
                    continue
            except Exception as error:
                if outcome.oracle:
                    attach_result(error, self._so_far("error"))
                elif outcome.run is not None:
                    with suppress(Exception):  # The first error is the one to tell of.
                        self._save()
                raise
            return self._finish(reason)
        raise AssertionError("The last leg has no snapshot, so it always fits.")

    def _follow(self, leg: Leg) -> StopReason | None:
        """Search, or return None if the leg's snapshot is of another search than this call's."""
        outcome, budget = self._outcome, leg.job.budget
        self._is_restoring = leg.snapshot is not None
        run, stepper = leg.method.start(leg.job)
        with closing(run):
            layout = [budget.fits_clock, *run.layout]
            if leg.snapshot is not None and leg.snapshot.layout != layout:
                return None
            if not leg.goes_on:
                outcome.recorder = Recorder(run.start_energy)
            parts = [run, stepper, budget, outcome.recorder, *filter(None, [self._solutions])]
            if leg.snapshot is not None:
                self._restore(leg, run, parts)
            outcome.run, self._called, self._is_restoring = run, outcome.recorder.sweep, False
            if leg.ended:
                return leg.ended
            reason = self._iterate(leg.job, run, self._work(stepper, budget, layout, parts))
        if reason in ("completed", "time_limit", "target", "gap") and not run.proven_infeasible:
            return self._look_further(run, reason)
        return reason

    def _restore(self, leg: Leg, run: Run, parts: list[Stateful]) -> None:
        assert leg.snapshot is not None
        pairs, budget = list(zip(parts, leg.snapshot.states, strict=True)), leg.job.budget
        # The stepper needs the run's engines, and building it may move them. So the run goes twice.
        for part, state in [pairs[0], pairs[1], pairs[0], *pairs[2:]]:
            part.restore(state)
        budget.clock.set(budget.clock.elapsed + leg.snapshot.seconds)
        # A timed run has no time to find again what it found after the snapshot.
        if budget.fits_clock and leg.earlier is not None and len(leg.earlier.best):
            run.welcome(self._subspace.to_bits(leg.earlier.best[:1])[0], None)

    def _work(
        self, stepper: Stepper, budget: Budget, layout: list[Any], parts: list[Stateful]
    ) -> Work:
        while not stepper.is_done:
            if self._checkpoint is not None and budget.steps:
                self._checkpoint.note_state(layout, parts)
            yield from stepper.step()

    def _look_further(self, run: Run, reason: StopReason) -> StopReason:
        """Look for more solutions, in the time that the search has left."""
        outcome, whole = self._outcome, self._session.budget
        if self._watchers.sequel is None:
            return reason
        outcome.gather_solutions(run)
        left = None if whole.time_limit is None else whole.time_limit - self._clock.elapsed
        if left is not None and left <= 0:
            return reason
        job = replace(outcome.leg.job, budget=whole.leg(left, whole.workers.local))
        job.budget.clock.set(0)
        method = self._watchers.sequel(reason == "time_limit")
        outcome.sequels.append(method.name)
        sequel, stepper = method.start(job)
        further = self._iterate(job, sequel, stepper.work())
        return reason if further == "completed" else further

    def _iterate(self, job: Job, run: Run, work: Work) -> StopReason:
        budget, oracle, recorder = job.budget, self._outcome.oracle, self._outcome.recorder
        is_sequel = run is not self._outcome.run
        budget.record(0)
        while is_sequel or not self._meets_target(run):
            if not is_sequel and self._is_near_bound(run):
                return "gap"
            late = budget.steps and budget.seconds_left <= 0
            if late and not (budget.fits_clock or run.is_proven):
                return "time_limit"
            if oracle and oracle.calls_left <= 0 and not run.proven_optimal:
                return "max_evaluations"
            if (steps := next(work, None)) is not None:
                ahead = self._clock.elapsed - budget.clock.elapsed
                began, ended = budget.record(len(steps.energies))
                recorder.add(steps, began + ahead, ended + ahead)
            if self._watchers.looks and not is_sequel:
                self._look(budget, run)
            if (steps is None or budget.is_paused) and self._callback_stops(run):
                return "callback"
            if not is_sequel and self._solution_stops(run, is_last=steps is None):
                return "callback"
            if steps is None:
                return "time_limit" if budget.fits_clock else "completed"
            self._save_if_due()
            self._session.report(
                self._fraction(budget),
                self._note(recorder.best_energy, self._gap(recorder.best_energy, run)),
            )
        return "target"

    def _fraction(self, budget: Budget) -> float | None:
        """Return the share that is done. Only the session's clock covers all the legs of a run."""
        done, oracle = self._session.budget.fraction, self._outcome.oracle
        if not budget.fits_clock and budget.fraction is not None:
            done = max(done or 0, budget.fraction)
        return max(done or 0, oracle.calls / oracle.most_calls) or done if oracle else done

    def _look(self, budget: Budget, run: Run) -> None:
        """Offer the states as solutions if due. Only a timed run may go by the clock."""
        began = self._clock.elapsed
        if budget.is_paused or (budget.time_limit is not None and began >= self._looks.due):
            assert self._solutions is not None
            self._solutions.offer(run.states())
            self._looks.record(began, self._clock.elapsed)

    def _hear(self, rows: Array, energies: Array) -> None:
        """Take in a black box's answers, and save if due. One piece of its work may take hours."""
        if self._solutions is not None:
            self._solutions.offer(rows, energies)
        self._save_if_due()

    def _callback_stops(self, run: Run) -> bool:
        recorder, callback = self._outcome.recorder, self._watchers.callback
        if callback is None or recorder.sweep == self._called:
            return False
        self._called = recorder.sweep
        states, means = self._subspace.to_states(run.states()), self._subspace.to_means(run.means())
        return self._call(callback, recorder.best_energy, states, means)

    def _solution_stops(self, run: Run, is_last: bool) -> bool:
        """Report a better state. Scoring one is kept to a small share of the time."""
        listener, energy = self._watchers.on_solution, self._outcome.recorder.best_energy
        is_new = energy != self._heard and energy < math.inf
        if listener is None or not (
            is_last or (is_new and self._clock.elapsed >= self._reports.due)
        ):
            return False
        began, self._heard = self._clock.elapsed, energy
        best = self._outcome.scored(run.best()[None])
        is_better = not best.broken.item() and best.energies.item() < self._told
        self._told = best.energies.item() if is_better else self._told
        stops = is_better and self._call(listener, self._told, best.states, None)
        self._reports.record(began, self._clock.elapsed)
        return stops

    def _call(
        self,
        function: Callable[[Snapshot], object],
        best: float,
        states: Array,
        means: Array | None,
    ) -> bool:
        """Give a user's function a snapshot, and return whether it asks to stop."""
        recorder = self._outcome.recorder
        snapshot = Snapshot(
            sweep=recorder.sweep,
            time=self._clock.elapsed,
            temperature=recorder.temperature,
            energy=recorder.energy,
            best_energy=best,
            best_objective=self._problem.goal.of(best),
            states=states,
            means=means,
        )
        answer = function(snapshot)
        return isinstance(answer, bool | np.bool_ | int) and bool(answer)

    def _meets_target(self, run: Run) -> bool:
        """Tell whether the user's coefficients meet the target. The kernels say when to look."""
        target, energy = self._watchers.target, self._outcome.recorder.best_energy
        if target is None or energy >= self._checked_energy or self._is_far(energy, run):
            return False
        self._checked_energy, best = energy, self._outcome.scored(run.best()[None])
        objective = self._problem.goal.of(best.energies.item())
        shortfall = target - objective if self._problem.maximize else objective - target
        allowed = _TARGET_TOLERANCE * abs(target) if isinstance(objective, float) else 0
        return bool(shortfall <= allowed and not best.broken.item())

    def _is_far(self, energy: float, run: Run) -> bool:
        """Tell whether an energy misses the target by more than a plain formula's kernels round."""
        job = self._job
        is_plain = job.instance.formula is not None and not job.instance.is_constrained
        wanted = job.target_energy
        return (
            is_plain and wanted is not None and energy - wanted > run.rounding + 1e-6 * abs(wanted)
        )

    def _gap(self, energy: float, run: Run) -> float | None:
        goal, bound = self._problem.goal, run.bound
        return None if bound is None else gap_of(goal.of(energy), goal.of(bound))

    def _is_near_bound(self, run: Run) -> bool:
        """Tell whether the gap is small enough, by the verdict on the best state. A proof ends a
        run by itself."""
        wanted, energy = self._watchers.gap, self._outcome.recorder.best_energy
        if wanted is None or run.is_proven or (gap := self._gap(energy, run)) is None:
            return False
        if gap > wanted or (energy, run.bound) == self._doubted:
            return False
        self._doubted, judged = (energy, run.bound), self._outcome.gap()
        return judged is not None and judged <= wanted

    def _note(self, energy: float, gap: float | None) -> str:
        best, rest = self._problem.goal.of(energy), f", gap {gap:.2%}" if gap and gap < 1 else ""
        return f"best {best:.12g}{rest}" if energy < math.inf else "none feasible"

    def _save_if_due(self) -> None:
        if self._checkpoint is not None and self._checkpoint.is_due:
            self._save()

    def _save(self, result: Result | None = None) -> None:
        checkpoint, outcome, began = self._checkpoint, self._outcome, self._clock.elapsed
        if checkpoint is not None and not (self._is_restoring or outcome.leg.ended):
            checkpoint.save(outcome.standing(checkpoint.most_reads, result), outcome.leg.job, began)

    def _so_far(self, reason: StopReason) -> Result | None:
        """Return the result so far. A black box may stop before it has reads, or fail on them."""
        outcome = self._outcome
        if outcome.oracle and outcome.oracle.has_only_failed:
            return None
        if outcome.oracle and (outcome.run is None or reason == "error"):
            if outcome.oracle.best_energy == math.inf:
                return None
            outcome.oracle.close()
            outcome.run = Asked(outcome.leg.job)
        return None if outcome.run is None else self._finish(reason)

    def _finish(self, reason: StopReason) -> Result:
        result, budget = self._outcome.result(reason), self._outcome.leg.job.budget
        ended = reason in ("completed", "max_evaluations") or (
            reason == "time_limit" and budget.fits_clock
        )
        note = self._note(result.energy if result.feasible else math.inf, result.gap)
        self._session.report_end(1 if ended else self._fraction(budget), note)
        self._save(result)
        return result
