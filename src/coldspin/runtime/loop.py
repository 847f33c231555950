"""The loop that drives every search: it checks targets and limits, and calls back and reports."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..result import Result, Snapshot, StopReason
from .answers import evaluations_of
from .recorder import Recorder
from .run import Job, Method
from .session import Session

# A target that the user added up in another order may differ in its last digits.
_TARGET_TOLERANCE = 1e-13


class _Scored(NamedTuple):
    """Whole states, with the user's own energies and the number of constraints that each breaks."""

    states: Array
    energies: Array
    broken: Array


class Loop:
    def __init__(
        self,
        session: Session,
        job: Job,
        method: Method,
        target: float | None,
        callback: Callable[[Snapshot], object] | None,
    ) -> None:
        self._session, self._problem, self._subspace = session, session.problem, session.subspace
        self._job, self._name, self._target, self._callback = job, method.name, target, callback
        self._oracle = job.oracle if job.instance.box else None
        self._run, self._work = method.start(job)
        self._recorder = Recorder(self._run.start_energy)
        self._checked_energy, self._called = math.inf, 0

    def result(self) -> Result:
        """Run to the end."""
        self._session.so_far = lambda: self.finish("interrupted")
        with closing(self._run):
            return self.finish(self._iterate())

    def _iterate(self) -> StopReason:
        budget = self._job.budget
        budget.record(0)
        while not self._meets_target():
            late = budget.steps and budget.seconds_left <= 0
            if late and not (budget.fits_clock or self._run.proven_optimal):
                return "time_limit"
            if self._oracle and self._oracle.calls_left <= 0 and not self._run.proven_optimal:
                return "max_evaluations"
            steps = next(self._work, None)
            if steps is not None:
                self._recorder.add(steps, *budget.record(len(steps.energies)))
            if (steps is None or budget.is_paused) and self._callback_stops():
                return "callback"
            if steps is None:
                return "time_limit" if budget.fits_clock else "completed"
            self._session.report(self._fraction, self._note(self._recorder.best_energy))
        return "target"

    @property
    def _fraction(self) -> float | None:
        done, oracle = self._job.budget.fraction, self._oracle
        return max(done or 0, oracle.calls / oracle.most_calls) or done if oracle else done

    def _callback_stops(self) -> bool:
        recorder = self._recorder
        if self._callback is None or recorder.sweep == self._called:
            return False
        self._called = recorder.sweep
        snapshot = Snapshot(
            sweep=recorder.sweep,
            time=self._job.budget.clock.elapsed,
            temperature=recorder.temperature,
            energy=recorder.energy,
            best_energy=recorder.best_energy,
            best_objective=self._problem.goal.of(recorder.best_energy),
            states=self._subspace.to_states(self._run.states()),
            means=self._subspace.to_means(self._run.means()),
        )
        answer = self._callback(snapshot)
        return isinstance(answer, bool | np.bool_ | int) and bool(answer)

    def _scored(self, bits: Array) -> _Scored:
        remembered = None
        if self._oracle:
            remembered = self._oracle.energies(bits := self._oracle.affordable(bits))
        states = self._subspace.to_states(bits)
        energies = self._problem.model.evaluate(states) if remembered is None else remembered
        return _Scored(states, energies, self._problem.infeasibility(states))

    def _meets_target(self) -> bool:
        """The kernels' energy says when to look; the user's coefficients decide."""
        target, energy = self._target, self._recorder.best_energy
        if target is None or energy >= self._checked_energy:
            return False
        self._checked_energy, best = energy, self._scored(self._run.best()[None])
        objective = self._problem.goal.of(best.energies.item())
        shortfall = target - objective if self._problem.maximize else objective - target
        allowed = _TARGET_TOLERANCE * abs(target) if isinstance(objective, float) else 0
        return bool(shortfall <= allowed and not best.broken.item())

    def _note(self, energy: float) -> str:
        return (
            f"best {self._problem.goal.of(energy):.12g}" if energy < math.inf else "none feasible"
        )

    def finish(self, reason: StopReason) -> Result:
        run, problem, budget = self._run, self._problem, self._job.budget
        states, energies, broken = self._scored(run.states())
        order = np.argsort(energies, kind="stable")
        order = order[np.argsort(broken[order], kind="stable")]
        states, energies, broken = states[order], energies[order], broken[order]
        state, energy = states[0].copy(), energies[:1].item()
        if not np.array_equal((seen := run.best()[None]), self._subspace.to_bits(states[:1])):
            best = self._scored(seen)
            if (best.broken.item(), best.energies.item()) < (broken[0], energy):
                state, energy = best.states[0], best.energies.item()
        violations = problem.violations(state) if problem.constraints else {}
        means = self._subspace.to_means(run.means())
        ended = reason in ("completed", "max_evaluations") or (
            reason == "time_limit" and budget.fits_clock
        )
        note = self._note(math.inf if violations else energy)
        self._session.report_end(1 if ended else budget.fraction, note)
        elapsed, bound = budget.clock.elapsed, energy if run.proven_optimal else run.bound
        is_infeasible = bool(violations) and (run.proven_infeasible or run.proven_optimal)
        return Result(
            state=state,
            energy=energy,
            objective=problem.goal.of(energy),
            states=states,
            energies=energies,
            objectives=problem.goal.of(energies.copy()),
            read_numbers=order,
            feasible_rows=broken == 0,
            labels=problem.variables.names,
            method=self._name,
            stages=tuple(run.stages or [self._name]),
            stop_reason=reason,
            proven_optimal=run.proven_optimal and not violations,
            elapsed=elapsed,
            seed=self._job.seed,
            trace=self._recorder.trace(elapsed, float(energy), run.rounding),
            schedule=run.schedule,
            num_sweeps=budget.steps,
            violations=violations,
            bound=None if bound is None or is_infeasible else problem.goal.of(bound),
            proven_infeasible=is_infeasible,
            conflict=problem.constraint_names(run.conflict if is_infeasible else ()),
            variables=problem.variables,
            eliminated=problem.variables.eliminated_values(state),
            means=None if means is None else means[order],
            num_evaluations=self._oracle.calls if self._oracle else None,
            evaluations=evaluations_of(self._session, self._job),
        )
