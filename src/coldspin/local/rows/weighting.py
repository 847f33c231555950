"""Constraint weighting under any linear rows, on all bits or on the core of the relaxation."""

import math
from dataclasses import replace

import numpy as np

from ...analysis.kernels.rows import Rows
from ...analysis.recovery.core import as_core
from ...analysis.recovery.reformulation import Reformulation
from ...arrays import Array, repeated
from ...ising.kernels.scalar import start_replicas
from ...jit.sets import empty_sets
from ...replicas.dispatch import HIGHEST, Call
from ...runtime.budget import Budget
from ...runtime.engine import Engine, Features
from ...runtime.run import Job
from ...runtime.steps import Stepper, Until
from ..weighted import WeightedSearches, chains_at, count_searches, effort_for
from .kernels import weighting


class Settings:
    # A move is the best of those in this many broken rows and among this many dear units.
    sampled_rows, sampled_units = 16, 32
    # A flipped unit is tabu for this many moves, and a random number below the second.
    tenure, spread = 1, 4
    # See `weighting.Rules`.
    growth, pressure, spell = 1.00001, 0.03, 100_000
    # The first core, as a multiple of the bits that have no reduced cost, and its growth.
    first_core, core_growth = 1.8, 1.5


class RowSearches(WeightedSearches):
    def __init__(self, job: Job) -> None:
        size = count_searches(job)
        instance, starts = job.instance, job.starts
        assert instance.constraints is not None
        network, linear, n = instance.network, instance.constraints.ungrouped, instance.n
        centres, rows = network.centres, len(linear.lower)
        cheap = np.where(network.reach > 0, centres < 0, -1).astype(np.int8)
        largest = np.zeros(rows, np.int64)
        np.maximum.at(largest, linear.unit_rows, np.abs(linear.unit_values))
        rules = weighting.Rules(
            largest,
            cheap,
            instance.terms.degree < 2,
            1 / _typical_change(network.rows),
            effort_for(len(linear.row_units) + n),
            Settings.sampled_rows,
            Settings.sampled_units,
            Settings.tenure,
            Settings.spread,
            Settings.growth,
            Settings.pressure,
            Settings.spell,
        )
        dtype = network.rows.weights.dtype
        terms = len(network.products.values) if network.products else 0
        kept = weighting.Weights(
            np.empty((size, n), dtype),
            np.empty((size, terms), np.int32),
            np.zeros((size, rows), np.int64),
            np.zeros((size, rows)),
            np.zeros((size, n)),
            np.zeros((size, n)),
            empty_sets(size, rows),
            empty_sets(size, n),
            np.zeros((size, 16)),
        )
        kept.numbers[:, weighting.BUMP] = 1
        chains = chains_at(np.zeros((size, n)) if starts is None else repeated(starts, size))
        problem = network.rows, np.empty((0, 0), dtype), network.incidence
        start_replicas(*problem, chains.best_states.copy(), chains, kept.fields, kept.counts)
        chains.best_energies[:] = HIGHEST  # It knows nothing of the rows.
        call = Call(weighting.search_weighted.on_piece, (*problem, linear, rules), (chains, kept))
        super().__init__(job, call, rules.effort)


def _typical_change(rows: Rows) -> float:
    sizes = np.abs(np.concatenate([rows.biases, rows.weights]), dtype=float)
    return float(sizes[sizes > 0].mean()) if sizes.any() else 1.0


class CoreRowSearches(Engine):
    """Searches of the bits that the relaxation leaves in doubt, whose number grows until a state is
    feasible. After a break they start again, as HiGHS does."""

    start_energy = math.inf

    def __init__(self, job: Job) -> None:
        self._job, self._factor, self._is_spent = job, Settings.first_core, False
        self._core: tuple[Reformulation, RowSearches] | None = None

    def open(self, budget: Budget) -> None:
        job, has_state = self._job, self._core is not None and self._core[1].is_feasible
        if job.pool and job.pool.relaxation and not has_state:
            form = as_core(job.instance, *job.pool.relaxation, self._factor)
            self._factor, self._is_spent = self._factor * Settings.core_growth, form is None
            if form is not None:
                own = replace(job, instance=form.instance, budget=budget, starts=None)
                self._core = form, RowSearches(own)
        if self._core is not None:
            self._core[1].open(budget)

    @property
    def is_spent(self) -> bool:
        return self._is_spent

    def turn(self, mark: float, seen: Features) -> Stepper:
        return (
            self._core[1].turn(mark, seen) if self._core else Until(lambda: True, lambda: iter(()))
        )

    def states(self) -> Array:
        if self._core is None:
            return np.zeros((1, self._job.instance.n), np.int8)
        return self._core[0].lift(self._core[1].states())

    def best(self) -> Array:
        return self.states()[0]
