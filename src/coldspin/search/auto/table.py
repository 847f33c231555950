"""The table of subsolvers. `python -m benchmarks ablation` measures what each row earns."""

from collections.abc import Callable

from ...analysis.peaks import peaks_of
from ...analysis.recovery.reformulation import Reformulation
from ...analysis.recovery.soft_cover import with_least_penalties
from ...exact.cores import Cores
from ...exact.meeting_search import Meet
from ...exact.scan import Scan
from ...ising import cycling, hubs
from ...ising.renormalisation import Renormalisation, suits_renormalisation
from ...lcg.search import Learning
from ...local import iterated
from ...local.categories import forests
from ...local.categories.colouring import Head
from ...local.covering.search import CoverSearches
from ...local.partitions.search import Partitions
from ...local.rows.bidding import BidSearches
from ...local.rows.core import core_of, is_knapsack
from ...local.rows.knapsacks import CoreSearches
from ...local.rows.weighting import CoreRowSearches, RowSearches
from ...mip.solver import LinearSolver
from ...replicas import annealing, memetic, polish, population_annealing
from ...replicas.population import Population
from ...runtime.engine import Features, Subsolver
from ...runtime.run import Job
from ...runtime.steps import Stepper
from ..populations import cover_population, new_population
from . import opening
from .forms import Forms
from .tightening import Tightening


class Settings:
    # The sweeps of an untimed run. Those under constraints cost several times more.
    sweeps, constrained_sweeps = 2000, 750
    # With this many sweeps for each unit, breeding is a match for population annealing.
    ample_sweeps_per_unit = 30
    # A search of the hubs needs this many sweeps.
    hub_sweeps = 1000


_SLOW_KINDS = "general", "routes", "tasks", "shop", "mixed shop"
ALL, SPARE = 1000, 0.01
"""The share that leaves the other rows of an engine no time, and one that yields to any other."""


def _population(job: Job) -> Population:
    sweeps = Settings.constrained_sweeps if job.instance.is_constrained else Settings.sweeps
    return new_population(job, None, None if job.budget.time_limit else sweeps)


def on_population(
    name: str,
    start: Callable[[Population, float, Features], Stepper],
    share: Callable[[Features], float],
) -> Subsolver:
    return Subsolver(name, _annealed, _population, start, share)


def _polished(forms: Forms) -> list[Reformulation]:
    return [form for form in forms.annealed if form is forms.whole]


def _softened(forms: Forms) -> list[Reformulation]:
    return [forms.cover.then(with_least_penalties(forms.cover.instance))] if forms.cover else []


def _knapsacks(forms: Forms) -> list[Reformulation]:
    rows = forms.rows
    suits = rows and is_knapsack(rows.instance, forms.limit) and core_of(rows.instance)
    return [rows] if rows and suits else []


def _set_partitions(forms: Forms) -> list[Reformulation]:
    return [forms.rows] if forms.rows and BidSearches.suits(forms.rows.instance) else []


def _relaxed(forms: Forms) -> list[Reformulation]:
    form = forms.linear
    return [form] if form and form.instance.constraints and not forms.cover else []


def _annealed(forms: Forms) -> list[Reformulation]:
    return forms.annealed


def _peaked(forms: Forms) -> list[Reformulation]:
    return [form for form in forms.annealed if peaks_of(form.instance) is not None]


def _tightening(job: Job) -> Tightening:
    return Tightening(job, SUBSOLVERS)


def _if(kind: str, share: float) -> Callable[[Features], float]:
    return lambda seen: share * (seen.kind == kind)


def _can_resample(seen: Features) -> bool:
    """Tell whether the replicas have a common weight. Constrained ones have their own penalties."""
    return not seen.constrained and seen.kind not in _SLOW_KINDS


def _genetic_share(seen: Features) -> float:
    if seen.kind in _SLOW_KINDS:
        return 0  # Its sweeps are slow, and crossover breaks what its chains have kept.
    is_ample = seen.sweeps > Settings.ample_sweeps_per_unit * seen.n
    if seen.clustered:
        return ALL * (not suits_renormalisation(seen))
    return seen.constrained or is_ample


def _renormalisation_share(seen: Features) -> float:
    return (ALL if seen.clustered else 3) * suits_renormalisation(seen)


def _shop_share(seen: Features) -> float:
    """Where more than the makespan counts, it competes with annealing, which sees it all."""
    return {"shop": ALL, "mixed shop": 2 * SPARE}.get(seen.kind, 0)


def _has_hubs(seen: Features) -> bool:
    return seen.hubs and not seen.clustered and seen.sweeps > Settings.hub_sweeps


# fmt: off
SUBSOLVERS = (
    Subsolver("meeting in the middle", lambda forms: [forms.equalities], Meet, when="first"),
    Subsolver("exhaustive", lambda forms: forms.enumerated, Scan, when="first"),
    Subsolver("core-guided search", lambda forms: [forms.clauses], Cores, when="first"),
    Subsolver("clause learning", lambda forms: [forms.learnt], Learning),
    Subsolver("polish by clause learning", lambda forms: [forms.learnt], Learning, when="last",
              share=lambda seen: seen.timed, stage="clause learning"),
    Subsolver("clause learning of bits", lambda forms: [forms.learnt_bits], Learning,
              share=lambda seen: seen.stuck, stage="clause learning"),
    Subsolver("weighting of the core", _relaxed, CoreRowSearches, share=lambda seen: seen.relaxed,
              stage="constraint weighting"),
    Subsolver("set covering", lambda forms: [forms.cover], CoverSearches),
    Subsolver("annealing with the least penalties", _softened, cover_population, annealing.start),
    Subsolver("multilevel partitioning", lambda forms: [forms.partition], Partitions),
    Subsolver("tabu search of the core", _knapsacks, CoreSearches),
    Subsolver("Lagrangian search", _set_partitions, BidSearches),
    Subsolver("constraint weighting", lambda forms: [forms.rows], RowSearches),
    Subsolver("tightening", _peaked, _tightening),
    Subsolver("opening", _annealed, _population, opening.start, when="opening", stage="annealing"),
    on_population("iterated local search", iterated.start_kicks, _if("tour", ALL)),
    on_population("genetic tabu search", iterated.start_tabu, _if("assignment", ALL)),
    on_population("critical path search", iterated.start_shop, _shop_share),
    on_population("tabu search", Head, _if("colouring", 6)),
    on_population("annealing", annealing.start, lambda seen: SPARE),
    on_population("thermal cycling", cycling.start, lambda seen: ALL * seen.lone),
    on_population("renormalisation", Renormalisation, _renormalisation_share),
    on_population("population annealing", population_annealing.start, _can_resample),
    on_population("hub search", hubs.start, lambda seen: ALL * _has_hubs(seen)),
    on_population("genetic search", memetic.start, _genetic_share),
    Subsolver("forest elimination", _annealed, _population, forests.start, when="last",
              share=lambda seen: 3 * (seen.kind == "categories")),
    Subsolver("polish", _polished, _population, polish.start, when="last", stage="annealing",
              share=lambda seen: seen.alone or not seen.constrained),
    Subsolver("HiGHS", lambda forms: [forms.linear], LinearSolver, when="beside"),
)
# fmt: on
