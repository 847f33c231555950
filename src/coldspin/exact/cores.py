"""Core-guided search for clauses, by PySAT's RC2 (Ignatiev, Morgado and Marques-Silva, 2019).

Where hard clauses encode a plan or a circuit, a SAT solver learns what flips cannot find. It either
ends soon with a proof or gets nowhere, so it has one short turn before the other searches.
"""

import math
from typing import Any

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array
from ..problem.polynomial import Terms
from ..runtime.budget import Budget
from ..runtime.clock import loaded
from ..runtime.engine import Engine
from ..runtime.pool import Pool
from ..runtime.run import Job
from ..runtime.steps import Once, Progress, Stepper, Work
from .attempts import WAIT_SECONDS, Attempt


class Settings:
    # Its share of the time limit. Reading the clauses takes a while, so it has these seconds too,
    # if they are within this larger share.
    share, usual_seconds, largest_share = 0.15, 0.5, 0.5
    # The literals that it can take in for each of its seconds.
    literals_per_second = 1e6
    least_seconds = 0.05


def _seconds_of(limit: float) -> float:
    return max(Settings.share * limit, min(Settings.usual_seconds, Settings.largest_share * limit))


def suits_cores(instance: Instance, limit: float | None) -> bool:
    """An untimed run has none, as it must not depend on how far a thread has come."""
    hard, seconds = instance.constraints and instance.constraints.clauses, _seconds_of(limit or 0)
    if not (hard and instance.formula) or seconds < Settings.least_seconds:
        return False
    groups = instance.formula.over_literals()
    size = sum(group.units.size for group in (*groups, *hard.groups))
    is_whole = all(group.coefficients.dtype.kind == "i" for group in groups)
    are_costs = all((values > 0).all() for literals, values in groups if literals.shape[1] > 1)
    is_small = size <= Settings.literals_per_second * seconds
    return instance.formula.vartype == "binary" and is_whole and are_costs and is_small


def _clauses(products: Terms) -> Array:
    """Return the clauses that forbid some products of literals, as DIMACS numbers them."""
    literals = products.units.astype(np.int64)
    return ((literals >> 1) + 1) * (2 * (literals & 1) - 1)


class _Attempt(Attempt):
    """One run of RC2. It finds any state that keeps the hard clauses, and then the best."""

    def __init__(self, instance: Instance) -> None:
        super().__init__()
        self._instance = instance

    def _keep(self, oracle: Any) -> None:
        state, model = np.zeros(self._instance.n, np.int8), oracle.get_model()[: self._instance.n]
        state[: len(model)] = np.array(model) > 0
        self.found.append(state)

    def _formula(self) -> Any:
        from pysat.formula import WCNF  # Slow to import.

        instance, formula = self._instance, WCNF()
        assert instance.constraints is not None
        assert instance.constraints.clauses is not None
        formula.nv = instance.n
        for group in instance.constraints.clauses.over_literals():
            formula.hard += _clauses(group).tolist()
        for group in instance.terms.over_literals():
            if group.degree:  # A gain from one literal is a cost of its negation.
                formula.soft += (_clauses(group) * np.sign(group.coefficients)[:, None]).tolist()
                formula.wght += np.abs(group.coefficients).tolist()
        return formula

    def search(self) -> None:
        from pysat.examples.rc2 import RC2, RC2Stratified

        formula = self._formula()
        kind = RC2Stratified if len(set(formula.wght)) > 1 else RC2
        with kind(formula, adapt=True, exhaust=True, minz=True) as solver:
            solver._call_oracle = lambda assumptions, **_: self.ask(solver.oracle, assumptions)
            if self.ask(solver.oracle, []):
                self._keep(solver.oracle)
                solver.compute()
                self._keep(solver.oracle)
                self.is_proven = True


class Cores(Engine):
    """An engine that makes one attempt, which a checkpoint begins again."""

    saved, start_energy = ("_pool", "proven_optimal"), math.inf

    def __init__(self, job: Job) -> None:
        self._instance, self._pool = job.instance, Pool(job.instance, 1)
        self._pool.offer(np.zeros((1, job.instance.n), np.int8))
        self._seconds = _seconds_of(job.budget.time_limit or 0)
        loaded("pysat.examples.rc2")

    def open(self, budget: Budget) -> None:
        self._budget = budget
        budget.open(WAIT_SECONDS, 1, None, fits_clock=True)

    def turn(self, *_: object) -> Stepper:
        return Once(self._work)

    def _work(self) -> Work:
        end = min(self._budget.spent + self._seconds, self._budget.total)
        for states, is_proven in _Attempt(self._instance).watched(self._budget, end):
            self.proven_optimal = is_proven
            for state in states:
                self._pool.offer(state[None])
            yield Progress.at(self._pool.energy, 1)

    def states(self) -> Array:
        return self._pool.states.copy()

    def best(self) -> Array:
        return self._pool.states[0].copy()
