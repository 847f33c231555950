"""The default method: exact search where that is quick, and otherwise a table of stages."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ... import costs
from ...analysis.instance import Instance
from ...analysis.recovery.signs import may_have_penalties
from ...arrays import Array
from ...checks import strict_settings
from ...exact.bounds import termwise_bound
from ...exact.enumerator import scan_seconds
from ...exact.presolve import Presolved
from ...ising import bifurcation, cycling, hubs, renormalisation
from ...jit.timing import off_the_clock
from ...local.categories import colouring
from ...local.permutations import iterated
from ...replicas import annealing, memetic, population_annealing
from ...replicas.population import Population, Stage
from ...runtime.places import Place, resumable
from ...runtime.run import Job, Method, Run, Work
from ...schedule import Schedule
from .. import products
from ..epochs import run_epochs
from .exhaustive import Exhaustive
from .functions import method_for_function


class Settings:
    # Up to this size, enumeration is quicker than any search.
    always_exhaustive = 16
    # Past this size, enumeration takes minutes.
    largest_exhaustive = 36
    # The seconds that it may take in an untimed run, and its share of a time limit: about what a
    # search would take. Under constraints a search is slower, and it seldom meets an equality
    # with large weights at all.
    plain, constrained, equality = (0.01, 1 / 4), (0.1, 1 / 4), (5.0, 2.0)
    # The sweeps of an untimed run. Those under constraints cost several times more.
    sweeps, constrained_sweeps = 2000, 750
    # Of a time limit: the most that looking for structure may take.
    analysis_share = 0.4


@strict_settings
@dataclass(frozen=True)
class Auto(Method):
    """Exact search where that is quick. Otherwise exact reductions, then population annealing and
    genetic search in shares that follow from the problem and the budget. See `result.stages`."""

    name: ClassVar[str] = "auto"
    stages: ClassVar[tuple[Stage, ...]] = (
        products.STAGE,
        colouring.STAGE,
        annealing.STAGE,
        bifurcation.STAGE,
        cycling.STAGE,
        renormalisation.STAGE,
        population_annealing.STAGE,
        hubs.STAGE,
        memetic.STAGE,
    )
    own_stages: ClassVar[dict[str, tuple[Stage, ...]]] = {
        "tour": (iterated.KICKS,),
        "assignment": (iterated.TABU,),
    }
    """For the kinds of replica that have better ones."""

    def start(self, job: Job) -> tuple[Run, Work]:
        whole, limit = job.instance, job.budget.time_limit
        if whole.box or _is_enumerable(whole, limit):
            method = method_for_function(job) if whole.box else Exhaustive()
            run, work = method.start(job)
            expanded = _Expanded(job, run, None, [method.name])
            may_conflict = whole.judge and not whole.box
            return expanded, resumable(expanded.explained)(work) if may_conflict else work
        if _may_have_structure(whole, limit):
            portfolio = _entrants().portfolio_for(job, self._start_stages)
            if portfolio is not None:
                return portfolio, portfolio.work()
        return self._start_stages(job)

    def _start_stages(self, job: Job) -> tuple[Run, Work]:
        whole, limit = job.instance, job.budget.time_limit
        presolved = Presolved(whole, job.budget)
        core, starts = (
            presolved.instance,
            None if job.starts is None else presolved.project(job.starts),
        )
        names = [f"reduction to {core.n} of {whole.n} variables"] * (core.n < whole.n)
        inner = replace(job, instance=core, starts=starts, returned=whole)
        if _is_enumerable(core, limit):
            run, work = Exhaustive().start(inner)
            return _Expanded(job, run, presolved, names + [Exhaustive.name] * (core.n > 0)), work
        sweeps = Settings.constrained_sweeps if core.judge else Settings.sweeps
        population = Population(inner, None, None if limit else sweeps)
        expanded = _Expanded(job, population, presolved, names)
        stages = self.own_stages.get(population.replicas.name, self.stages)
        return expanded, resumable(expanded.until_proven)(run_epochs(population, stages, names))


def _entrants() -> Any:
    with off_the_clock():  # Like loading a kernel, importing SciPy's graphs happens once.
        from .. import entrants
    return entrants


def _may_have_structure(instance: Instance, limit: float | None) -> bool:
    """And whether there is time to look for it."""
    if instance.judge is not None:
        return True  # Annealing under constraints takes longer to start than looking does.
    seconds = costs.ANALYSIS + costs.ANALYSED_TERM * instance.model.num_terms
    has_time = limit is None or seconds <= Settings.analysis_share * limit
    return has_time and may_have_penalties(instance)


def _is_enumerable(instance: Instance, limit: float | None) -> bool:
    n, constraints = instance.n, instance.constraints
    if instance.graph:
        seconds = instance.count * scan_seconds(instance)
        return seconds < (
            Settings.constrained[0] if limit is None else limit * Settings.constrained[1]
        )
    if not Settings.always_exhaustive < n <= Settings.largest_exhaustive:
        return n <= Settings.always_exhaustive
    seconds, share = Settings.plain
    if constraints is not None:
        seconds, share = (
            Settings.equality if constraints.has_weighted_equality else Settings.constrained
        )
    return bool(2**n * scan_seconds(instance) < (seconds if limit is None else share * limit))


class _Expanded(Run):
    """Another run, with the units that presolve removed put back."""

    def __init__(self, job: Job, inner: Run, presolved: Presolved | None, names: list[str]) -> None:
        self._job, self._inner, self._presolved, self.stages = job, inner, presolved, names
        self.start_energy, self._met_bound = inner.start_energy, False
        self._explainer: Any = None

    def until_proven(self, place: Place, work: Work) -> Work:
        """The work, cut short if the best state meets a lower bound."""
        model, budget = self._job.instance.model, self._job.budget
        self.bound = bound = termwise_bound(self._job.instance)
        if bound is not None:
            budget.keep_pieces_short()
        for steps in place.through(work):
            if bound is not None and steps.energies.min(initial=steps.best_energy) <= bound:
                self._met_bound = model.evaluate(self.best()[None]).item() == bound
            yield steps
            if self._met_bound:
                return budget.end_early()

    def explained(self, place: Place, work: Work) -> Work:
        """The work of an exact search, and then that of finding out why nothing is feasible."""
        yield from place.through(work)
        if self.proven_optimal and self._job.instance.ranks(self.best()[None])[0][0]:
            self._explainer = _entrants().explainer_for(self._job)
            yield from self._explainer.explain()
            self.conflict = self._explainer.conflict
            self.conflict_unfinished = self._explainer.conflict_unfinished

    def close(self) -> None:
        if self._explainer is not None:
            self._explainer.close()

    @property
    def proven_optimal(self) -> bool:  # type: ignore[override]
        is_exact = self._presolved is None or self._presolved.is_exact
        return self._met_bound or (self._inner.proven_optimal and is_exact)

    @property
    def rounding(self) -> float:  # type: ignore[override]
        return self._inner.rounding + (0 if self._presolved is None else self._presolved.rounding)

    @property
    def schedule(self) -> Schedule | None:  # type: ignore[override]
        return self._inner.schedule

    def _expanded(self, bits: Array) -> Array:
        return bits if self._presolved is None else self._presolved.expand(bits)

    def states(self) -> Array:
        states, wanted = self._inner.states(), self._job.num_reads
        if wanted not in (None, len(states)):
            states = states[np.arange(wanted or 0) % len(states)]
        return self._expanded(states)

    def best(self) -> Array:
        return self._expanded(self._inner.best()[None])[0]

    def welcome(self, best: Array, members: Array | None) -> None:
        if (presolved := self._presolved) is not None:
            best = presolved.project(best[None])[0]
            members = None if members is None else presolved.project(members)
        self._inner.welcome(best, members)
