"""Deterministic (mean-field) annealing."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Literal

from ... import costs
from ...arrays import LANES, repeated
from ...checks import choice, flag, positive_number, strict_settings
from ...errors import InputError
from ...ising.continuous import MeanValues, Oscillators, bifurcation_schedule
from ...local.categories.replicas import CategoryReplicas, Shares
from ...replicas.base import Continuous, Moves
from ...replicas.cooling import Passes, checked_length, fill_in, rounding_tolerance
from ...replicas.reads import Reads, descend
from ...runtime.run import Job, Method, Run
from ...runtime.steps import Once, Series, Stepper
from ...schedule import Schedule
from ..kinds import default_size, new_replicas, setup_of
from ..probe import probe
from ..temperatures import mean_field_schedule

# A position and a velocity in float32, where other methods have one byte.
_VALUE_BYTES = 8
# The signs end next to a local minimum, which this many cold sweeps reach.
_POLISH_SWEEPS = 4
# Making the values should take at most this share of a time limit.
_START_UP_SHARE = 0.25


@strict_settings
@dataclass(frozen=True)
class MeanField(Method):
    """An anneal in which each unit's value, from -1 to 1, leaves zero as the temperature falls.

    `result.means` has the last values, and each row of `result.states` their signs, polished.

    Categories and small integers hold a softmax over their values, whatever `update` and
    `tolerance` are. `result.means` then has the mean value of each variable.

    Args:
        num_sweeps: As for `Annealing`. Polishing adds a few.
        schedule: As for `Annealing`.
        update: "tanh" is the chapter's s = tanh(l / T), unit by unit. "momentum" is discrete
            simulated bifurcation, which is much stronger.
        tolerance: "tanh" stops early once every value stays this close to -1 or to +1.
        polish: Whether greedy search follows the rounding.
    """

    name: ClassVar[str] = "mean-field"

    num_sweeps: int | None = None
    schedule: Schedule | Any = None
    update: Literal["momentum", "tanh"] = "momentum"
    tolerance: float = 1e-4
    polish: bool = True

    def __post_init__(self) -> None:
        choice("update", self.update, ("momentum", "tanh"))
        sweeps, schedule = checked_length(self.num_sweeps, self.schedule, 1)
        object.__setattr__(self, "num_sweeps", sweeps)
        object.__setattr__(self, "schedule", schedule)
        object.__setattr__(self, "polish", flag("polish", self.polish))
        object.__setattr__(self, "tolerance", positive_number("tolerance", self.tolerance))
        if self.tolerance >= 1:
            raise InputError(f"tolerance must lie between 0 and 1, not {self.tolerance}.")

    def start(self, job: Job) -> tuple[Run, Stepper]:
        if job.instance.box:
            raise InputError(
                "Mean-field annealing needs the energy at values between the two states of a unit, "
                "which a black box cannot give. Use annealing, or give its terms to from_terms."
            )
        if job.instance.graph:
            return self._start_softmax(job)
        instance, tanh = job.instance.with_penalties("Mean-field annealing"), self.update == "tanh"
        job = replace(job, instance=instance, most_reads=max(job.most_reads // _VALUE_BYTES, 1))

        def automatic() -> Schedule:
            return mean_field_schedule(instance) if tanh else bifurcation_schedule(instance.network)

        schedule, given = fill_in(self.schedule, self.num_sweeps, automatic)
        timed = given is None and bool(job.budget.time_limit and instance.network.max_reach)
        # On a huge problem, a block of values and a probe would take much of a short run.
        start_up = LANES * instance.n * costs.MEAN_VALUE
        hurried = timed and start_up > _START_UP_SHARE * (job.budget.time_limit or 0)
        pairs = self.polish and not (tanh or hurried) and len(probe(instance).paired) > 0
        setup = setup_of(
            job,
            moves=Moves(pairs=pairs),
            tolerance=lambda: rounding_tolerance(schedule, given),
            purpose="tanh" if tanh else "few" if hurried else "search",
        )
        size = job.budget.workers.count if hurried else default_size(job, setup, timed)
        # The chapter's update is deterministic, so one start state needs one read.
        is_fixed = tanh and job.starts is not None
        size = job.num_reads or (1 if is_fixed else min(size, job.most_reads))
        replicas = new_replicas(job, setup, size)
        moving = partial(Oscillators, replicas, setup.network, setup.generator)
        values = MeanValues(replicas, self.tolerance) if tanh else moving()
        return self._begin(Reads(job, replicas, values), values, schedule, given, timed)

    def _start_softmax(self, job: Job) -> tuple[Run, Stepper]:
        if CategoryReplicas.cost(setup := setup_of(job), 1) == math.inf:
            raise InputError(
                "Mean-field annealing needs the mean of the energy over independent variables. "
                "It can work that out if each term and each constraint is a table over a few "
                "variables with few values, with no permutation, sequences, no_overlap or "
                "cumulative, and no linear constraint on more "
                'than two variables. Use "auto" or annealing.'
            )
        schedule, given = fill_in(
            self.schedule, self.num_sweeps, lambda: mean_field_schedule(job.instance)
        )
        timed = given is None and job.budget.time_limit is not None
        # The update is deterministic, so one start state needs one read.
        size = job.num_reads or (default_size(job, setup, timed) if job.starts is None else 1)
        starts = setup.random_starts(size) if job.starts is None else job.starts
        replicas = CategoryReplicas(setup, repeated(starts, size))
        return self._begin(
            Reads(job, replicas, values := Shares(replicas)), values, schedule, given, timed
        )

    def _begin(
        self, reads: Reads, values: Continuous, schedule: Schedule, given: int | None, timed: bool
    ) -> tuple[Run, Stepper]:
        reads.schedule, count = schedule, reads.replicas.default_sweeps if given is None else given
        reads.open_budget(count, timed)
        trial = reads.replicas.trial_sweeps * (self.schedule is None and self.update == "momentum")
        reserve = _POLISH_SWEEPS * reads.replicas.quiet_sweeps * self.polish
        parts: list[Callable[[], Stepper]] = [
            partial(Passes, reads, count, 1, trial, reserve, values)
        ]
        parts += [partial(Once, partial(descend, reads))] * self.polish
        return reads, Series(*parts) if count else Series()
