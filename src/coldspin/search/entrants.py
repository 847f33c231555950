"""Which searches "auto" sets against each other, given the structure of a problem."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..lowering.instance import Instance
from ..lowering.knapsack import core_of, is_knapsack
from ..lowering.program import Program, program_of
from ..lowering.recovery.one_hot import in_bits, without_objective
from ..lowering.recovery.reformulation import Reformulation
from ..lowering.recovery.soft_cover import with_least_penalties
from ..lowering.recovery.structure import structure_of
from ..replicas.weighted import BidSearches, CoreSearches, CoverSearches, RowSearches
from ..runtime.run import Job, Run, Work
from ..schedule import Geometric
from ..stages.meeting import Meet, suits_meeting
from ..stages.partitioning import Partitions
from ..stages.polish import start_polish
from ..stages.portfolio import Entrant, Field, Portfolio
from ..stages.weighting import Weighting
from .annealing import Annealing


class Settings:
    # A larger graph is partitioned far better with coarse levels than without.
    largest_flat = 500
    # With more rows, the relaxation of a cover takes long and says little.
    tallest_cover = 10_000
    # Of a typical penalty: the range in which covers freeze. An untimed run has these sweeps.
    cover_temperatures, cover_sweeps = (0.2, 0.11), 5000


def portfolio_for(job: Job, annealing: Callable[[Job], tuple[Run, Work]]) -> Portfolio | None:
    """None if only `annealing` of the problem as it stands would take part."""
    whole, seen = Reformulation(job.instance, is_exact=True), structure_of(job.instance)
    rows, workers, entrants = seen.rows, job.budget.workers.count, []
    if seen.choices and not job.instance.graph:
        entrants.append(Entrant(seen.choices, annealing))
    elif rows and seen.partitioning:
        entrants.append(Entrant(rows, Partitions(seen.partitioning, job.seed).start))
    elif rows and not (seen.choices or seen.covering):
        if is_knapsack(rows.instance) and (core := core_of(rows.instance)):
            entrants.append(Entrant(rows, Weighting(partial(CoreSearches, core), workers).start))
        if BidSearches.suits(rows.instance):
            entrants.append(Entrant(rows, Weighting(BidSearches, workers).start))
        entrants += [Entrant(rows, Weighting(RowSearches, workers).start)]
        entrants += [Entrant(rows, annealing)] if rows.found else []
    if seen.covering:
        entrants.append(
            Entrant(
                seen.covering[0], Weighting(partial(CoverSearches, seen.covering[1]), workers).start
            )
        )
        soft = with_least_penalties(seen.covering[0].instance, seen.covering[1])
        entrants.append(Entrant(seen.covering[0].then(soft), _anneal_cover))
    is_mesh = seen.partitioning and len(seen.partitioning.sizes) > Settings.largest_flat
    is_replaced = seen.covering or (job.instance.constraints and rows and rows.found)
    if not (job.instance.judge and (is_mesh or is_replaced)):
        entrants.append(Entrant(whole, annealing))
    is_tall = seen.covering and len(seen.covering[1].cover.row_starts) > Settings.tallest_cover
    linear = (whole, None) if is_mesh or is_tall else _linear(job.instance, seen.stated or rows)
    if len(entrants) == 1 and entrants[0].form is whole and linear[1] is None:
        return None
    meets = rows and suits_meeting(rows.instance, job.budget.time_limit)
    exact = Entrant(rows, Meet.start) if rows and meets else None
    polish = None if job.instance.judge else Entrant(whole, start_polish)
    return Portfolio(
        job, Field(entrants, linear, exact, polish, bool(seen.covering)), _first_states(job)
    )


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
    graph = job.instance.graph
    return (
        graph.domains.random(job.generator(), 1)
        if graph
        else np.zeros((1, job.instance.n), np.int8)
    )


def _linear(instance: Instance, form: Reformulation | None) -> tuple[Reformulation, Program | None]:
    """The form to give to HiGHS, and its program. A graph's rows may be linear in bits, though its
    objective is not."""
    if form is None and instance.graph and (form := in_bits(without_objective(instance.graph))):
        program = program_of(form.instance)
        return form, program and program.without_objective()
    form = form or Reformulation(instance, is_exact=True)
    program = program_of(form.instance)
    return form, program if program and (program.is_complete or form.is_exact) else None
