"""Stochastic simulated annealing."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Literal

import numpy as np

from ...blackbox.metered import CoolByCalls
from ...checks import choice, flag, strict_settings, whole_number
from ...replicas.base import Moves
from ...replicas.cooling import (
    MAX_SWEEPS,
    Passes,
    checked_length,
    fill_in,
    is_open,
    rounding_tolerance,
)
from ...replicas.reads import Reads
from ...runtime.run import Job, Method, Run
from ...runtime.steps import NO_PROGRESS, Once, Series, Stepper, Work
from ...schedule import Schedule, Tabulated
from ..kinds import default_size, new_replicas, setup_of
from ..probe import probe
from ..temperatures import automatic_schedule


@strict_settings
@dataclass(frozen=True)
class Annealing(Method):
    """Independent reads that flip single units while the temperature falls.

    Args:
        num_sweeps: The length of each read; a sweep proposes n flips. By default it follows from
            the schedule or the time limit, and is otherwise 1,000, or 250 for a black box.
        schedule: `Geometric`, `Linear`, an array of temperatures, or None for automatic ones.
        order: "sweep" visits the units in turn; "random" picks them at random, and is slower.
        rule: "metropolis" or "gibbs".
        sweeps_per_temperature: How long each temperature is held.
        pair_moves: Whether sweeps also flip neighbours two at a time. By default they do if the
            schedule is automatic, the order is "sweep", and penalty terms block single flips.
            Under constraints the default is a partner that makes up for a flip in one of its rows,
            and False turns that off too.
    """

    name: ClassVar[str] = "annealing"

    num_sweeps: int | None = None
    schedule: Schedule | Any = None
    order: Literal["sweep", "random"] = "sweep"
    rule: Literal["metropolis", "gibbs"] = "metropolis"
    sweeps_per_temperature: int = 1
    pair_moves: bool | None = None

    def __post_init__(self) -> None:
        choice("order", self.order, ("sweep", "random"))
        choice("rule", self.rule, ("metropolis", "gibbs"))
        if self.pair_moves is not None:
            object.__setattr__(self, "pair_moves", flag("pair_moves", self.pair_moves))
        hold = whole_number("sweeps_per_temperature", self.sweeps_per_temperature, 1, MAX_SWEEPS)
        sweeps, schedule = checked_length(self.num_sweeps, self.schedule, hold)
        object.__setattr__(self, "schedule", schedule)
        object.__setattr__(self, "sweeps_per_temperature", hold)
        object.__setattr__(self, "num_sweeps", sweeps)

    def start(self, job: Job) -> tuple[Run, Stepper]:
        instance = job.instance
        hold = self.sweeps_per_temperature
        at_random = self.order == "random"
        given = None if self.num_sweeps is None else self.num_sweeps // hold
        open_ended = given is None and getattr(self.schedule, "ratio", None) is None
        limit = job.budget.time_limit if open_ended else None
        gaps, pairs = cache(lambda: probe(instance, job.oracle, limit)), self.pair_moves
        if pairs is None and self.schedule is None and instance.formula and not at_random:
            pairs = len(gaps().paired) > 0 or None

        def automatic() -> Tabulated:
            return automatic_schedule(gaps() if pairs else replace(gaps(), paired=np.empty(0)))

        # The probe waits until it is needed: a black box then has its start states to show.
        plan = cache(lambda: fill_in(self.schedule, given, automatic))
        setup = setup_of(
            job,
            moves=Moves(self.rule == "gibbs", at_random, pairs),
            tolerance=lambda: rounding_tolerance(*plan()),
            purpose="look" if given == 0 else "search",
            time_limit=limit,
        )
        has_terms = instance.formula and (instance.network.max_reach or instance.constraints)
        flat = not (instance.n if instance.formula is None else has_terms)
        timed = open_ended and not flat and job.budget.time_limit is not None
        counted = open_ended and not flat and job.allowance.calls is not None
        size = job.num_reads or (1 if counted else default_size(job, setup, timed))
        if instance.box and given:
            job.oracle.plan(given * hold * size * instance.n)
        reads = Reads(job, new_replicas(job, setup, size, stirred=given != 0))
        if instance.formula or not is_open(self.schedule):
            reads.schedule = plan()[0]

        reads.open_budget(None, timed and not counted)

        @cache
        def prepare() -> int:
            reads.schedule, count = plan()
            count = count or max(reads.replicas.default_sweeps // hold, 2)
            reads.open_budget(None if counted else count * hold, timed and not counted)
            return count

        def announce() -> Work:
            prepare()
            yield NO_PROGRESS._replace(best_energy=reads.replicas.best_energy)

        def cool() -> Stepper:
            trial = reads.replicas.trial_sweeps * (self.schedule is None and hold == 1)
            count = prepare()
            return CoolByCalls(reads) if counted else Passes(reads, count, hold, trial)

        reads.prepare = prepare
        return reads, Series() if given == 0 else Series(partial(Once, announce), cool)
