"""Stochastic simulated annealing."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from ..checks import choice, flag, strict_settings, whole_number
from ..errors import InputError
from ..kernels.acceptance import Rule
from ..kernels.replicas import Polling
from ..runtime.run import Job, Method, Run, Steps
from ..schedule import Geometric, Schedule, Tabulated
from .cooling import Cooling, fill_in
from .network import Network
from .probe import probe
from .temperatures import automatic_schedule
from .walk import Walk, choose_walkers

_DEFAULT_SWEEPS = 1000
_MAX_SWEEPS = 10**15

# In sweep order, flipping every tie would march all domain walls in step, never to meet.
_HESITATION = 0.05

# Before the one long anneal of a timed run come short ones: four times longer each while a target
# may be met early, or else a single one, so that Ctrl-C in a long run has a cooled answer.
_FIRST_TRIAL = 256
_TRIAL_GROWTH = 4
_TRIAL_SHARE = 1 / 8
_LONG_RUN_SECONDS = 10


@strict_settings
@dataclass(frozen=True)
class Annealing(Method):
    """Independent reads that flip single units while the temperature falls.

    Args:
        num_sweeps: The length of each read; a sweep is n polls. By default it follows from the
            schedule or the time limit, and is otherwise 1,000.
        schedule: `Geometric`, `Linear`, an array of temperatures, or None for automatic ones.
        order: "sweep" polls the units in turn; "random" polls them at random, and is slower.
        rule: "metropolis" or "gibbs".
        sweeps_per_temperature: How long each temperature is held.
        pair_moves: Whether sweeps also flip neighbours two at a time. By default they do if the
            schedule is automatic, the order is "sweep", and penalty terms block single flips.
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
        hold = whole_number("sweeps_per_temperature", self.sweeps_per_temperature, 1, _MAX_SWEEPS)
        sweeps = self.num_sweeps
        if sweeps is not None:
            sweeps = whole_number("num_sweeps", sweeps, 0, _MAX_SWEEPS)
            if sweeps % hold:
                raise InputError(
                    f"num_sweeps={sweeps} must be a multiple of sweeps_per_temperature={hold}."
                )
        schedule = self.schedule
        length = schedule.length if isinstance(schedule, Geometric) else None
        if schedule is not None and not isinstance(schedule, Schedule):
            schedule = Tabulated(schedule)
            length = len(schedule.values)
        if length is not None and sweeps not in (None, length * hold):
            raise InputError(
                f"The schedule has {length} temperatures, which make {length * hold} sweeps, but "
                f"num_sweeps is {sweeps}. Leave num_sweeps out, or set sweeps_per_temperature."
            )
        object.__setattr__(self, "schedule", schedule)
        object.__setattr__(self, "sweeps_per_temperature", hold)
        object.__setattr__(self, "num_sweeps", sweeps if length is None else length * hold)

    def start(self, job: Job) -> Run:
        return _Anneal(self, job)


def _plan(
    settings: Annealing, network: Network, count: int | None
) -> tuple[Schedule, int | None, Polling]:
    """Settle what the user left open, probing the problem only if something is."""
    at_random, pairs = settings.order == "random", settings.pair_moves
    gaps = cache(lambda: probe(network))
    if pairs is None:
        pairs = settings.schedule is None and not at_random and len(gaps().paired) > 0

    def automatic() -> Tabulated:
        used = gaps() if pairs else replace(gaps(), paired=np.empty(0))
        return automatic_schedule(used, network.quantum)

    return *fill_in(settings.schedule, count, automatic), Polling(at_random, pairs)


def _tolerance(schedule: Schedule, count: int) -> float:
    """How far a field may be off: far below the working temperatures, and below the last one."""
    temperatures = np.sort(schedule.at(np.linspace(0, 1, 64), count))
    return float(min(temperatures[0], 0.005 * temperatures[6]))


class _Anneal(Walk):
    schedule: Schedule

    def __init__(self, settings: Annealing, job: Job) -> None:
        network = Network.of(job.model)
        self._hold = hold = settings.sweeps_per_temperature
        count = None if settings.num_sweeps is None else settings.num_sweeps // hold
        self.schedule, count, polling = _plan(settings, network, count)
        self.fits_clock = count is None and job.time_limit is not None and network.max_reach > 0
        if count is None:
            count = max(_DEFAULT_SWEEPS // hold, 2)
        self._cooling = Cooling(self.schedule, count, hold)
        self.total_steps = None if self.fits_clock else count * hold
        self.finished = count == 0

        self._trial, self._repeat_trials = 0, job.has_target
        if self.fits_clock and settings.schedule is None and hold == 1:
            long_run = (job.time_limit or 0) >= _LONG_RUN_SECONDS
            self._trial = _FIRST_TRIAL if job.has_target or long_run else 0
        if self._trial:
            self._cooling = Cooling(self.schedule, self._trial, hold)

        generator = job.generator()
        walkers = choose_walkers(
            job,
            network.narrowed(_tolerance(self.schedule, count)),
            generator,
            reads=job.num_reads,
            polling=polling,
            fits_clock=self.fits_clock,
            shuffle_idle=count > 0,
        )
        rule = Rule(settings.rule == "gibbs", 0.0 if polling.at_random else _HESITATION)
        super().__init__(job, walkers, rule, generator)

    def advance(self, steps: int, affordable: int | None) -> Steps:
        if self.fits_clock and affordable is not None:
            if self._cooling.remaining > affordable * _TRIAL_SHARE:
                self._trial = 0
            if not self._trial:
                self._cooling.refit(affordable)
        done = self._sweep(self._cooling.take(steps))
        if self._trial and not self._cooling.remaining:
            self._trial = self._trial * _TRIAL_GROWTH if self._repeat_trials else 0
            self._cooling = Cooling(self.schedule, self._trial or _DEFAULT_SWEEPS, self._hold)
        self.finished = not self._cooling.remaining
        return done
