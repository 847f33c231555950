"""Clause learning for the makespan of a project (Schutt et al., 2011; Horbach, 2010).

The best schedule often differs from all good ones throughout, and annealing then misses it. A SAT
solver is asked for one that ends sooner than the best so far, with a bit for each time and moment.
"""

from typing import Any

import numpy as np

from ...analysis.tasks.project import BEGIN, DEMANDS, END, LINE, Project, amounts_of, project_of
from ...arrays import Array
from ...exact.attempts import Attempt
from ...replicas.population import Population
from ...runtime.clock import loaded
from ...runtime.engine import Features
from ...runtime.steps import Once, Progress, Stepper, Work

# The literals that it can take in for each of its seconds, and at most.
_LITERALS_PER_SECOND, _MOST_LITERALS = 1e6, 1e7
_TRUE = 1


class _Shortening(Attempt):
    def __init__(self, project: Project, state: Array) -> None:
        super().__init__()
        self._times, self._state, self._last = project.times, state, project.makespan
        (starts, others, places), size = self._times.arcs, len(self._times.columns)
        lags, self._uses = amounts_of(project, state)
        after = np.repeat(np.arange(size), np.diff(starts[0]))
        self._arcs = list(
            zip(others[0].tolist(), after.tolist(), lags[places[0]].tolist(), strict=True)
        )
        self._users = np.repeat(np.arange(size), np.diff(self._times.uses))
        is_given = (self._times.columns >= 0) & (np.arange(size) != self._last)
        length = self._earliest(np.where(is_given, state[self._times.columns], self._times.lower))[
            self._last
        ]
        self._low, self._high = (
            self._earliest(self._times.lower),
            self._times.upper.clip(max=2**40).astype(np.int64),
        )
        self._high[self._last] = length - 1
        for before, time, lag in reversed(self._arcs):
            self._high[before] = min(self._high[before], self._high[time] - lag)
        self._first = _TRUE + 1 + np.append(0, np.cumsum(self._high - self._low))
        spans = (self._high - self._low)[self._users] + self._uses[:, END] - self._uses[:, BEGIN]
        weights = self._uses[:, DEMANDS : DEMANDS + self._times.width].sum(axis=1)
        self.size = float(spans @ (3.0 + weights)) + 2.0 * len(after) / size * self._first[-1]

    def _earliest(self, floors: Array) -> Array:
        found = floors.astype(np.int64)
        for before, time, lag in self._arcs:
            found[time] = max(found[time], found[before] + lag)
        return found

    def _by(self, time: Any, moments: Any) -> Array:
        """Return the literals that say that a time is no later than some moments."""
        bits = self._first[time] + moments - self._low[time]
        return np.where(
            moments < self._low[time], -_TRUE, np.where(moments < self._high[time], bits, _TRUE)
        )

    def _encode(self, solver: Any) -> None:
        def add(*literals: Array) -> None:
            clauses = np.column_stack(literals)
            solver.append_formula(clauses[(clauses != _TRUE).all(axis=1)].tolist())

        solver.add_clause([_TRUE])
        for before, time, lag in self._arcs + [(k, k, -1) for k in range(len(self._low))]:
            moments = np.arange(self._low[time], self._high[time])
            add(-self._by(time, moments), self._by(before, moments - lag))
        # A further bit says that a task runs at a moment.
        lows, highs = (
            self._low[self._users] + self._uses[:, BEGIN],
            self._high[self._users] + self._uses[:, END],
        )
        counts = (highs - lows) * (self._uses[:, BEGIN] < self._uses[:, END])
        tasks, runs = np.repeat(np.arange(len(counts)), counts), np.arange(counts.sum())
        moments, uses = (highs - counts.cumsum())[tasks] + runs, self._uses[tasks]
        runs += self._first[-1]
        add(
            *(
                sign * self._by(self._users[tasks], moments - uses[:, k])
                for sign, k in ((-1, BEGIN), (1, END))
            ),
            runs,
        )
        order, width = np.lexsort((moments, uses[:, LINE])), self._times.width
        for own in np.split(
            order, 1 + np.flatnonzero(np.diff(moments[order]) | np.diff(uses[order, LINE]))
        ):
            for kind in range(DEMANDS, DEMANDS + width * bool(len(own))):
                # The solver counts a literal as often as it is listed.
                literals = np.repeat(runs[own], uses[own, kind].clip(0))
                solver.add_atmost(literals.tolist(), int(uses[own[0], kind + width]))

    def search(self) -> None:
        from pysat.solvers import Gluecard4  # Slow to import.

        columns, is_open = self._times.columns, (self._low <= self._high).all()
        with Gluecard4() as solver:
            if is_open:
                self._encode(solver)
            while is_open and self.ask(solver, []):
                falses = np.append([0, 0], np.cumsum(np.array(solver.get_model()) < 0))
                times = self._low + np.diff(falses[self._first.clip(max=len(falses) - 1)])
                times[self._last] = self._low[self._last]
                times, state = self._earliest(times), self._state.copy()
                state[columns[columns >= 0]] = times[columns >= 0]
                self.found.append(state)
                solver.add_clause([int(self._by(self._last, times[self._last] - 1))])
        self.is_proven = True


def start(population: Population, mark: float, _: Features) -> Stepper:
    def work() -> Work:
        project, budget = project_of(population.job.instance), population.budget
        assert project is not None
        if population.replicas.energy_of(population.incumbent[0]) == np.inf:
            return
        attempt = _Shortening(project, population.incumbent[1])
        if attempt.size > min(_LITERALS_PER_SECOND * (mark - budget.spent), _MOST_LITERALS):
            return
        loaded("pysat.solvers")
        for states, is_proven in attempt.watched(budget, mark):
            for state in states:
                population.welcome(state, None)
            population.proven_optimal = is_proven
            energy = population.replicas.energy_of(population.incumbent[0])
            yield Progress.at(energy, int(is_proven or bool(states)))

    return Once(work)
