"""The loop that drives every search: it checks targets and limits, calls back and saves."""

import math
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..result import Result, Snapshot, StopReason
from .answers import Asked, attach_result, evaluations_of
from .checkpoint import Checkpoint, Leg
from .memory import Lost
from .recorder import Recorder
from .run import Job, Method, Run, Steps, Work, merged_facts
from .saved import Standing
from .session import Session
from .solutions import Solutions

# A target that the user added up in another order may differ in its last digits.
_TARGET_TOLERANCE = 1e-13
# Between two looks at its states for solutions, a timed run works this many times as long as one.
_WORK_PER_LOOK = 40


class Watchers(NamedTuple):
    """What the user has asked to be checked, told or kept as a run goes on."""

    target: float | None = None
    callback: Callable[[Snapshot], object] | None = None
    checkpoint: Checkpoint | None = None
    solutions: Solutions | None = None
    sequel: Callable[[bool], Method] | None = None
    """Looks for more solutions afterwards. It is told whether to take all the time left."""
    looks: bool = False
    """Whether states on the way may be solutions."""


class _Scored(NamedTuple):
    """Whole states, with the user's own energies and the number of constraints that each breaks."""

    states: Array
    energies: Array
    broken: Array

    def ranked(self) -> tuple["_Scored", Array]:
        order = np.argsort(self.energies, kind="stable")
        order = order[np.argsort(self.broken[order], kind="stable")]
        return _Scored(*(array[order] for array in self)), order


class Loop:
    def __init__(self, session: Session, job: Job, method: Method, watchers: Watchers) -> None:
        self._session, self._problem, self._subspace = session, session.problem, session.subspace
        self._seed, self._watchers, self._solutions = job.seed, watchers, watchers.solutions
        self._clock, self._checkpoint = session.budget.clock, watchers.checkpoint
        if job.instance.box and (self._checkpoint or self._solutions):
            job = replace(job, allowance=job.allowance._replace(listener=self._hear))
        self._leg = Leg(job, method)
        self._run: Run | None = None
        self._recorder, self._sequels = Recorder(math.inf), list[str]()
        self._checked_energy, self._called, self._next_look = math.inf, 0, 0.0

    def result(self) -> Result:
        """Run to the end."""
        self._session.so_far = lambda: self._so_far("interrupted")
        try:
            reason = self._search()
            if reason in ("completed", "time_limit", "target") and not self._leg.ended:
                reason = self._look_further(reason)
        except Exception as error:
            if self._leg.job.instance.box:
                attach_result(error, self._so_far("error"))
            elif self._run is not None:
                self._save()
            raise
        return self._finish(reason)

    def _search(self) -> StopReason:
        legs: Iterable[Leg] = [self._leg]
        if self._checkpoint is not None:
            legs = self._checkpoint.legs(self._leg.job, self._leg.method)
        for leg in legs:
            with suppress(Lost):
                return self._follow(leg)
        raise AssertionError("The last leg has no bookmark to miss.")

    def _follow(self, leg: Leg) -> StopReason:
        self._leg, self._run = leg, None
        if leg.goes_on and leg.earlier:
            self._recorder = Recorder.after(leg.earlier.points)
        run, work = leg.method.start(leg.job)
        if not leg.goes_on:
            self._recorder = Recorder(run.start_energy)
        self._run, self._called = run, self._recorder.sweep
        if leg.ended:
            return leg.ended
        followed = (
            leg.trail.follow(work, run, self._recorder, self._solutions) if leg.trail else work
        )
        with closing(run):
            return self._iterate(leg.job, run, followed, is_sequel=False)

    def _look_further(self, reason: StopReason) -> StopReason:
        """With the time that the search has left."""
        job, solutions, whole = self._leg.job, self._solutions, self._session.budget
        if solutions is None or self._watchers.sequel is None or self._run is None:
            return reason
        self._offer_all(self._run, recalls=whole.time_limit is not None)
        left = None if whole.time_limit is None else whole.time_limit - self._clock.elapsed
        if self._run.proven_infeasible or (left is not None and left <= 0):
            return reason
        budget = whole.leg(left, whole.workers.local)
        budget.clock.set(0)
        job = replace(job, budget=budget)
        method = self._watchers.sequel(reason == "time_limit")
        self._sequels.append(method.name)
        further = self._iterate(job, *method.start(job), is_sequel=True)
        return reason if further == "completed" else further

    def _iterate(self, job: Job, run: Run, work: Work, is_sequel: bool) -> StopReason:
        budget, oracle = job.budget, job.oracle if job.instance.box else None
        budget.record(0)
        while is_sequel or not self._meets_target(run):
            late = budget.steps and budget.seconds_left <= 0
            if late and not (budget.fits_clock or run.proven_optimal):
                return "time_limit"
            if oracle and oracle.calls_left <= 0 and not run.proven_optimal:
                return "max_evaluations"
            steps = next(work, None) if is_sequel else self._next_steps(run, work)
            if steps is not None:
                ahead = self._clock.elapsed - budget.clock.elapsed
                began, ended = budget.record(len(steps.energies))
                self._recorder.add(steps, began + ahead, ended + ahead)
            if self._watchers.looks and not is_sequel:
                self._look(job, run)
            if (steps is None or budget.is_paused) and self._callback_stops(run):
                return "callback"
            if steps is None:
                return "time_limit" if budget.fits_clock else "completed"
            if self._checkpoint is not None and self._checkpoint.is_due:
                self._save()
            self._session.report(self._fraction(job), self._note(self._recorder.best_energy))
        return "target"

    def _next_steps(self, run: Run, work: Work) -> Steps | None:
        """After a break, the work first has to get back to its bookmark."""
        checkpoint, earlier = self._checkpoint, self._leg.earlier
        if checkpoint is None or earlier is None or not checkpoint.is_seeking:
            return next(work, None)
        while (steps := next(work, None)) is not None and checkpoint.is_seeking:
            pass
        # A timed run has no time to find again what it found after the bookmark.
        if self._leg.job.budget.fits_clock and len(earlier.best):
            run.welcome(self._subspace.to_bits(earlier.best[:1])[0], None)
        return steps

    def _fraction(self, job: Job) -> float | None:
        done = max(job.budget.fraction or 0, self._session.budget.fraction or 0)
        if job.budget.fits_clock:
            done = self._session.budget.fraction or 0
        if job.instance.box:
            done = max(done, job.oracle.calls / job.oracle.most_calls)
        return done or job.budget.fraction

    def _look(self, job: Job, run: Run) -> None:
        """Only a timed run may choose its moments by the clock."""
        began, budget = self._clock.elapsed, job.budget
        if budget.is_paused or (budget.time_limit is not None and began >= self._next_look):
            assert self._solutions is not None
            self._solutions.offer(run.states())
            self._next_look = began + _WORK_PER_LOOK * (self._clock.elapsed - began)

    def _hear(self, rows: Array, energies: Array) -> None:
        """A black box has answered. One piece of its work may take hours."""
        if self._solutions is not None:
            self._solutions.offer(rows, energies)
        if self._checkpoint is not None and self._checkpoint.is_due:
            self._save()

    def _callback_stops(self, run: Run) -> bool:
        recorder, callback = self._recorder, self._watchers.callback
        if callback is None or recorder.sweep == self._called:
            return False
        self._called = recorder.sweep
        snapshot = Snapshot(
            sweep=recorder.sweep,
            time=self._clock.elapsed,
            temperature=recorder.temperature,
            energy=recorder.energy,
            best_energy=recorder.best_energy,
            best_objective=self._problem.goal.of(recorder.best_energy),
            states=self._subspace.to_states(run.states()),
            means=self._subspace.to_means(run.means()),
        )
        answer = callback(snapshot)
        return isinstance(answer, bool | np.bool_ | int) and bool(answer)

    def _scored(self, bits: Array) -> _Scored:
        remembered, job = None, self._leg.job
        if job.instance.box:
            remembered = job.oracle.energies(bits := job.oracle.affordable(bits))
        states = self._subspace.to_states(bits)
        energies = self._problem.model.evaluate(states) if remembered is None else remembered
        return _Scored(states, energies, self._problem.infeasibility(states))

    def _bests(self, run: Run) -> Array:
        """The run's best state, and that from before a break."""
        best, earlier = run.best()[None], self._leg.earlier
        if earlier is None:
            return best
        return np.concatenate([best, self._subspace.to_bits(earlier.best[:1])], dtype=best.dtype)

    def _best(self, run: Run) -> _Scored:
        return _Scored(*(array[:1] for array in self._scored(self._bests(run)).ranked()[0]))

    def _meets_target(self, run: Run) -> bool:
        """The kernels' energy says when to look; the user's coefficients decide."""
        target, energy = self._watchers.target, self._recorder.best_energy
        if target is None or energy >= self._checked_energy:
            return False
        self._checked_energy, best = energy, self._scored(run.best()[None])
        objective = self._problem.goal.of(best.energies.item())
        shortfall = target - objective if self._problem.maximize else objective - target
        allowed = _TARGET_TOLERANCE * abs(target) if isinstance(objective, float) else 0
        return bool(shortfall <= allowed and not best.broken.item())

    def _note(self, energy: float) -> str:
        return (
            f"best {self._problem.goal.of(energy):.12g}" if energy < math.inf else "none feasible"
        )

    def _facts(self, run: Run) -> dict[str, Any]:
        facts, earlier = run.facts(), self._leg.earlier
        facts["stages"] = [*(run.stages or [self._leg.method.name]), *self._sequels]
        return merged_facts(earlier.facts if earlier and self._leg.goes_on else {}, facts)

    def _offer_all(self, run: Run, recalls: bool) -> None:
        """A black box's answers are offered as they come, but for those that were known."""
        assert self._solutions is not None
        if recalls:
            self._recall()
        if (job := self._leg.job).instance.box:
            self._solutions.offer(*job.oracle.answers())
        elif not self._sequels:
            self._solutions.offer(np.concatenate([run.best()[None], run.states()]))

    def _recall(self) -> None:
        """Offer the solutions from before a break. An untimed run finds them again itself."""
        if self._solutions is not None and (earlier := self._leg.earlier) is not None:
            bits = self._subspace.to_bits(earlier.best)
            self._solutions.offer(bits, self._scored(bits.copy()).energies)

    def _save(self, result: Result | None = None) -> None:
        """On the way, or with the `result` at the end."""
        checkpoint, run, job, began = (
            self._checkpoint,
            self._run,
            self._leg.job,
            self._clock.elapsed,
        )
        if checkpoint is None or checkpoint.is_seeking or self._leg.ended:
            return
        to_states, means = self._subspace.to_states, None
        if result is not None:
            best, energy = result.state[None], result.energy
        elif job.instance.box:  # It must not be called for this.
            energy = job.oracle.best_energy
            best = to_states(job.oracle.best[None].copy())[: int(energy < math.inf)]
            if (
                (earlier := self._leg.earlier)
                and (earlier.energy or 0) < energy
                and len(earlier.best)
            ):
                best, energy = earlier.best[:1], earlier.energy or 0
        else:
            assert run is not None
            best, energies, _ = self._best(run)
            energy = energies.item()
        reads = best[:0]
        if self._solutions is not None:
            if self._session.budget.time_limit is not None:
                self._recall()
            best = np.concatenate([best, to_states(self._solutions.rows)])
        if result is not None and self._solutions is None:
            in_order = np.argsort(result.read_numbers)
            reads, means = result.states[in_order], None if run is None else run.means()
        elif run is not None and (count := checkpoint.most_reads()):
            reads = to_states(run.states()[:count])
        standing = Standing(
            best=best,
            energy=energy if len(best) else None,
            reads=reads,
            means=means,
            points=self._recorder.points(began),
            schedule=None if run is None else run.schedule,
            facts={} if run is None else self._facts(run),
            stop_reason=None if result is None else result.stop_reason,
        )
        checkpoint.save(standing, job, began)

    def _so_far(self, reason: StopReason) -> Result | None:
        """A black box may stop a run before its method has reads, or be unable to score them."""
        job = self._leg.job
        if job.instance.box and (self._run is None or reason == "error"):
            if job.oracle.best_energy == math.inf:
                return None
            job.oracle.close()
            self._run = Asked(job)
        return None if self._run is None else self._finish(reason)

    def _finish(self, reason: StopReason) -> Result:
        run, problem, job, solutions = self._run, self._problem, self._leg.job, self._solutions
        assert run is not None
        means = None
        if solutions is None:
            (states, energies, broken), order = self._scored(run.states()).ranked()
            means = self._subspace.to_means(run.means())
        else:
            self._offer_all(run, recalls=True)
            states, energies = self._subspace.to_states(solutions.rows), solutions.energies
            broken, order = np.zeros(len(states), int), np.arange(len(states))
        best = _Scored(states[:1].copy(), energies[:1], broken[:1])
        if not np.array_equal(self._bests(run), self._subspace.to_bits(best.states)):
            seen = self._best(run)
            if not len(states) or (seen.broken[0], seen.energies[0]) < (broken[0], energies[0]):
                best = seen
        state, energy, facts = best.states[0], best.energies.item(), self._facts(run)
        violations = problem.violations(state) if problem.constraints else {}
        ended = reason in ("completed", "max_evaluations") or (
            reason == "time_limit" and job.budget.fits_clock
        )
        note = self._note(math.inf if violations else energy)
        self._session.report_end(1 if ended else self._fraction(job), note)
        elapsed, bound = self._clock.elapsed, energy if facts["proven_optimal"] else facts["bound"]
        is_infeasible = bool(violations) and (facts["proven_infeasible"] or facts["proven_optimal"])
        result = Result(
            state=state,
            energy=energy,
            objective=problem.goal.of(energy),
            states=states,
            energies=energies,
            objectives=problem.goal.of(energies.copy()),
            read_numbers=order,
            feasible_rows=broken == 0,
            labels=problem.variables.names,
            method=self._session.title,
            stages=tuple(facts["stages"]),
            stop_reason=reason,
            proven_optimal=facts["proven_optimal"] and not violations,
            elapsed=elapsed,
            seed=self._seed,
            trace=self._recorder.trace(elapsed, float(energy), facts["rounding"]),
            schedule=run.schedule,
            num_sweeps=self._recorder.sweep,
            violations=violations,
            bound=None if bound is None or is_infeasible else problem.goal.of(bound),
            proven_infeasible=is_infeasible,
            conflict=problem.constraint_names(facts["conflict"] if is_infeasible else ()),
            variables=problem.variables,
            eliminated=problem.variables.eliminated_values(state),
            means=None if means is None else means[order],
            has_solutions=solutions is not None,
            num_evaluations=job.oracle.calls if job.instance.box else None,
            evaluations=evaluations_of(self._session, job),
        )
        self._save(result)
        return result
