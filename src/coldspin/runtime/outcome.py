"""What a search has found, by the user's own coefficients: as a result, and for a checkpoint."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..problem.verdict import Claims, Verdict, verdict
from ..result import Result, StopReason, gap_of
from .answers import evaluations_of
from .checkpoint import Leg
from .recorder import Recorder
from .run import Run, merged_facts
from .saved import Standing
from .session import Session
from .solutions import Solutions


class Scored(NamedTuple):
    """Whole states, with the user's own energies and the number of constraints that each breaks."""

    states: Array
    energies: Array
    broken: Array

    @property
    def order(self) -> Array:
        order = np.argsort(self.energies, kind="stable")
        return order[np.argsort(self.broken[order], kind="stable")]

    def taken(self, rows: Array) -> "Scored":
        return Scored(*(array[rows] for array in self))


class Outcome:
    """The findings of one leg of a run, together with those from before a break."""

    def __init__(self, session: Session, leg: Leg, seed: int, solutions: Solutions | None) -> None:
        self._session, self._problem, self._subspace = session, session.problem, session.subspace
        self.leg, self._seed, self._solutions = leg, seed, solutions
        self.oracle = leg.job.oracle if leg.job.instance.box else None
        self.run: Run | None = None
        """The method's run, or None until it has started."""
        self.sequels: list[str] = []
        """The names of the searches for solutions that have followed the method's."""
        goes_on = leg.goes_on and leg.earlier
        self.recorder = Recorder.after(goes_on.points) if goes_on else Recorder(math.inf)

    def scored(self, bits: Array) -> Scored:
        remembered = None
        if self.oracle:
            remembered = self.oracle.energies(bits := self.oracle.affordable(bits))
        states = self._subspace.to_states(bits)
        energies = self._problem.model.evaluate(states) if remembered is None else remembered
        return Scored(states, energies, self._problem.infeasibility(states))

    def _bests(self, run: Run) -> Array:
        """Return the run's best state, and that from before a break."""
        best, earlier = run.best()[None], self.leg.earlier
        if earlier is None:
            return best
        return np.concatenate([best, self._subspace.to_bits(earlier.best[:1])], dtype=best.dtype)

    def _best(self, run: Run) -> Scored:
        bests = self.scored(self._bests(run))
        return bests.taken(bests.order[:1])

    def _facts(self, run: Run) -> dict[str, Any]:
        facts, earlier = run.facts(), self.leg.earlier
        facts["stages"] = [*(run.stages or [self.leg.method.name]), *self.sequels]
        facts = merged_facts(earlier.facts if earlier and self.leg.goes_on else {}, facts)
        return facts if self.leg.can_prove else facts | Claims()._asdict()

    def gather_solutions(self, run: Run, is_last: bool = False) -> None:
        """Offer the run's states, or a black box's answers, which include those known before."""
        assert self._solutions is not None
        self._recall_solutions(is_last)
        if self.oracle:
            self._solutions.offer(*self.oracle.answers())
        elif not self.sequels:
            self._solutions.offer(np.concatenate([run.best()[None], run.states()]))

    def _recall_solutions(self, is_last: bool) -> None:
        """Offer the solutions from before a break. An untimed run has to find them again first."""
        earlier, is_timed = self.leg.earlier, self._session.budget.time_limit is not None
        if self._solutions and earlier and (is_last or (is_timed and not self.oracle)):
            bits = self._subspace.to_bits(earlier.best)
            self._solutions.offer(bits, self.scored(bits.copy()).energies)

    def _best_so_far(self) -> tuple[Array, float | None]:
        """Return the best state as one row or none, and its energy, without calling a black box."""
        if self.oracle is None:
            assert self.run is not None
            best = self._best(self.run)
            return best.states, best.energies.item()
        energy, earlier = self.oracle.best_energy, self.leg.earlier
        if earlier is not None and earlier.energy is not None and earlier.energy < energy:
            return earlier.best[:1], earlier.energy
        states = self._subspace.to_states(self.oracle.best[None].copy())
        return (states, energy) if energy < math.inf else (states[:0], None)

    def standing(self, most_reads: int, result: Result | None) -> Standing:
        """Return what a checkpoint keeps of the run: on the way, or of the `result` at the end."""
        run, to_states, means = self.run, self._subspace.to_states, None
        best, energy = (result.state[None], result.energy) if result else self._best_so_far()
        reads = best[:0]
        if self._solutions is not None:
            self._recall_solutions(is_last=False)
            best = np.concatenate([best, to_states(self._solutions.rows)])
        if run is not None and result is not None and self._solutions is None:
            reads, means = result.states[np.argsort(result.read_numbers)], run.means()
        elif run is not None and most_reads:
            reads = to_states(run.states()[:most_reads])
        return Standing(
            best=best,
            energy=energy,
            reads=reads,
            means=means,
            points=self.recorder.points(self._session.budget.clock.elapsed),
            schedule=None if run is None else run.schedule,
            facts={} if run is None else self._facts(run),
            stop_reason=None if result is None else result.stop_reason,
        )

    def _rows(self, run: Run) -> tuple[Scored, Array]:
        """Return the reads or the solutions, best first, and the number of each."""
        if (solutions := self._solutions) is None:
            reads = self.scored(run.states())
            return reads.taken(order := reads.order), order
        self.gather_solutions(run, is_last=True)
        states, count = self._subspace.to_states(solutions.rows), len(solutions.energies)
        return Scored(states, solutions.energies, np.zeros(count, int)), np.arange(count)

    def _verdict(self, best: Scored, facts: dict[str, Any]) -> Verdict:
        claims, bits = Claims(*map(facts.get, Claims._fields)), self._subspace.to_bits(best.states)  # type: ignore[arg-type]
        seemed_feasible = not self._session.instance.distances(bits).item()
        return verdict(self._problem, best.states[0], best.energies.item(), claims, seemed_feasible)

    def gap(self) -> float | None:
        """Return the gap that a result would have now."""
        assert self.run is not None
        judged = self._verdict(best := self._best(self.run), self._facts(self.run))
        objective = self._problem.goal.of(best.energies.item())
        return None if judged.violations else gap_of(objective, judged.bound)

    def result(self, reason: StopReason) -> Result:
        run, problem = self.run, self._problem
        assert run is not None
        rows, order = self._rows(run)
        best = rows.taken(np.arange(len(order))[:1])
        if not np.array_equal(self._bests(run), self._subspace.to_bits(best.states)):
            seen = self._best(run)
            both = Scored(*map(np.concatenate, zip(best, seen, strict=True)))
            best = best if both.order[0] < len(best.states) else seen
        state, energy, facts = best.states[0], best.energies.item(), self._facts(run)
        if self.oracle and energy == math.inf and not problem.infeasibility(state[None]).item():
            raise self.oracle.no_answer()
        means = None if self._solutions else self._subspace.to_means(run.means())
        elapsed = self._session.budget.clock.elapsed
        return Result(
            state=state,
            energy=energy,
            objective=problem.goal.of(energy),
            states=rows.states,
            energies=rows.energies,
            objectives=problem.goal.of(rows.energies.copy()),
            read_numbers=order,
            feasible_rows=(rows.broken == 0) & (rows.energies < math.inf),
            labels=problem.variables.names,
            method=self._session.title,
            stages=tuple(facts["stages"]),
            stop_reason=reason,
            elapsed=elapsed,
            seed=self._seed,
            trace=self.recorder.trace(elapsed, float(energy), facts["rounding"]),
            schedule=run.schedule,
            num_sweeps=self.recorder.sweep,
            **self._verdict(best, facts)._asdict(),
            variables=problem.variables,
            eliminated=problem.variables.eliminated_values(state),
            means=None if means is None else means[order],
            has_solutions=self._solutions is not None,
            num_evaluations=self.oracle.calls if self.oracle else None,
            evaluations=evaluations_of(self._session, self.leg.job),
        )
