"""Which searches "auto" sets against each other, given the structure of a problem."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..analysis.instance import Instance
from ..analysis.recovery.one_hot import in_bits, without_objective
from ..analysis.recovery.reformulation import Reformulation
from ..analysis.recovery.soft_cover import with_least_penalties
from ..analysis.recovery.structure import Structure, structure_of
from ..exact.meeting_search import Meet, suits_meeting
from ..local.partitions.search import Partitions
from ..local.rows.core import core_of, greedy_state, is_knapsack
from ..local.weighted import BidSearches, CoreSearches, CoverSearches, RowSearches, WeightedSearches
from ..local.weighting import Weighting
from ..mip.program import Program, program_of
from ..replicas.polish import start_polish
from ..runtime.run import Job, Run, Work
from ..schedule import Geometric
from .field import Entrant, Field, Start
from .methods.annealing import Annealing
from .portfolio import Portfolio


class Settings:
    # A larger graph is partitioned far better with coarse levels than without.
    largest_flat = 500
    # Annealing under constraints is slow to start. It joins other searches only with up to this
    # many units for each second, or this many without a time limit.
    units_per_second, most_untimed_units = 30_000, 10_000
    # With more rows, the relaxation of a cover takes long and says little.
    tallest_cover = 10_000
    # Of a typical penalty: the range in which covers freeze. An untimed run has these sweeps.
    cover_temperatures, cover_sweeps = (0.2, 0.11), 5000


def portfolio_for(job: Job, annealing: Start) -> Portfolio | None:
    """None if only `annealing` of the problem as it stands would take part."""
    instance, limit = job.instance, job.budget.time_limit
    whole, seen = Reformulation(instance, is_exact=True), structure_of(instance)
    entrants, rows = list(_specialists(job, seen, annealing)), seen.rows
    is_mesh = seen.partitioning and len(seen.partitioning.sizes) > Settings.largest_flat
    most = Settings.most_untimed_units if limit is None else limit * Settings.units_per_second
    is_slow = is_mesh or seen.covering or (entrants and instance.n > most)
    if rows and rows.found and not (seen.choices or is_slow):
        entrants.append(Entrant(rows, annealing))
    if not instance.judge or not (
        is_slow or (instance.constraints and rows and rows.found and not seen.choices)
    ):
        entrants.append(Entrant(whole, annealing))
    is_tall = seen.covering and len(seen.covering[1].cover.row_starts) > Settings.tallest_cover
    linear = (
        (whole, None)
        if is_mesh or is_tall
        else _linear(instance, seen.stated or (None if instance.graph else rows))
    )
    if len(entrants) == 1 and entrants[0].form is whole and linear[1] is None:
        return None
    exact = Entrant(rows, Meet.start) if rows and suits_meeting(rows.instance, limit) else None
    polish = None if instance.judge else Entrant(whole, start_polish)
    field = Field(entrants, linear, exact, polish, bool(seen.covering))
    return Portfolio(job, field, _first_states(job))


def _specialists(job: Job, seen: Structure, annealing: Start) -> Iterator[Entrant]:
    def weighting(
        form: Reformulation, make: Callable[..., WeightedSearches], *given: object
    ) -> Entrant:
        return Entrant(form, Weighting(partial(make, *given), job.budget.workers.count).start)

    if seen.choices:
        yield from [] if job.instance.graph else [Entrant(seen.choices, annealing)]
    elif seen.covering:
        form, covering = seen.covering
        yield weighting(form, CoverSearches, covering)
        yield Entrant(form.then(with_least_penalties(form.instance, covering)), _anneal_cover)
    elif (rows := seen.rows) and seen.partitioning:
        yield Entrant(rows, Partitions(seen.partitioning, job.seed).start)
    elif rows:
        if is_knapsack(rows.instance, job.budget.time_limit) and (core := core_of(rows.instance)):
            yield weighting(rows, CoreSearches, core)
        if BidSearches.suits(rows.instance):
            yield weighting(rows, BidSearches)
        yield weighting(rows, RowSearches)


def _anneal_cover(job: Job) -> tuple[Run, Work]:
    """Flips are rare, so a few long reads do far better than a population."""
    sizes = np.abs(job.instance.terms.groups[-1].coefficients)
    hot, cold = np.quantile(sizes, [0.75, 0.25]) * Settings.cover_temperatures
    is_timed = job.budget.time_limit is not None
    method = Annealing(None if is_timed else Settings.cover_sweeps, Geometric(hot, cold))
    run, work = method.start(replace(job, num_reads=job.budget.workers.count if is_timed else 2))
    run.stages = ["annealing with the least penalties"]
    return run, work


def explainer_for(job: Job) -> Portfolio:
    """For an instance that is known to be infeasible."""
    stated = None if job.instance.graph else Reformulation(job.instance, is_exact=True)
    form, program = _linear(job.instance, stated)
    return Portfolio(
        job, Field([], (form, program and program.without_objective())), _first_states(job)
    )


def _first_states(job: Job) -> np.ndarray:
    if job.starts is not None:
        return job.starts
    if (graph := job.instance.graph) is not None:
        return graph.domains.random(job.generator(), 1)
    bits = greedy_state(job.instance)
    if (constraints := job.instance.constraints) is not None:
        constraints.repair(bits, job.generator().bit_generator.random_raw(), len(bits))
    return bits[None]


def _linear(instance: Instance, form: Reformulation | None) -> tuple[Reformulation, Program | None]:
    """The form to give to HiGHS, and its program. A graph's rows may be linear in bits, though its
    objective is not."""
    if form is None and instance.graph and (form := in_bits(without_objective(instance.graph))):
        program = program_of(form.instance)
        return form, program and program.without_objective()
    form = form or Reformulation(instance, is_exact=True)
    program = program_of(form.instance)
    return form, program if program and (program.is_complete or form.is_exact) else None
