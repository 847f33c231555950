"""From the user's schedule to the temperature of each sweep."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import whole_number
from ..errors import InputError
from ..runtime.budget import Budget
from ..runtime.state import Stateful
from ..runtime.steps import Progress, Stepper, Work
from ..schedule import Geometric, Linear, Schedule, Tabulated
from .base import Continuous
from .reads import Reads

MAX_SWEEPS = 10**15


class Settings:
    # If the user's one end lies beyond the automatic other, the run still cools by this factor.
    least_cooling = 3.0
    # Trials grow by this factor and end at this share of the time left, so they cost the last
    # anneal little.
    trial_growth, trial_share = 4, 1 / 8
    # A run of this many seconds may well be stopped by Ctrl-C.
    long_run = 10
    # Of a late working temperature: an error in a field that no acceptance rate shows.
    rounding_share = 0.005


def checked_length(sweeps: Any, schedule: Any, hold: int) -> tuple[int | None, Schedule | None]:
    """Return the number of sweeps, if the settings fix it, and the schedule as a `Schedule`."""
    if sweeps is not None:
        sweeps = whole_number("num_sweeps", sweeps, 0, MAX_SWEEPS)
        if sweeps % hold:
            raise InputError(
                f"num_sweeps={sweeps} must be a multiple of sweeps_per_temperature={hold}."
            )
    length = schedule.length if isinstance(schedule, Geometric) else None
    if schedule is not None and not isinstance(schedule, Schedule):
        schedule = Tabulated(schedule)
        length = len(schedule.values)
    if length is not None and sweeps not in (None, length * hold):
        raise InputError(
            f"The schedule has {length} temperatures, which make {length * hold} sweeps, but "
            f"num_sweeps is {sweeps}. Leave num_sweeps out, or make the two agree."
        )
    return sweeps if length is None else length * hold, schedule


def rounding_tolerance(schedule: Schedule, count: int | None = None) -> float:
    """Return how far a field may be off: far below the working temperatures, and below the last."""
    temperatures = np.sort(schedule.at(np.linspace(0, 1, 64), 1000 if count is None else count))
    return float(min(temperatures[0], Settings.rounding_share * temperatures[6]))


def is_open(schedule: Schedule | None) -> bool:
    """Tell whether the schedule may need automatic temperatures."""
    if isinstance(schedule, Geometric | Linear):
        return schedule.start is None or schedule.stop is None
    return schedule is None


def fill_in(
    schedule: Schedule | None, count: int | None, automatic: Callable[[], Schedule]
) -> tuple[Schedule, int | None]:
    """Return the schedule with its ends chosen, and its number of temperatures if that follows."""
    if schedule is None:
        return automatic(), count
    if not isinstance(schedule, Geometric | Linear):
        return schedule, count
    start, stop = schedule.start, schedule.stop
    if isinstance(schedule, Geometric) and schedule.ratio is not None and count is not None:
        return _with_ratio(schedule, schedule.ratio ** max(count - 1, 0), automatic), count
    if start is None or stop is None:
        hottest, coldest = automatic().temperatures(2).tolist()
        start = start or max(hottest, (stop or 0) * Settings.least_cooling)
        stop = stop or min(coldest, start / Settings.least_cooling)
    if count == 1 and schedule.start is None:
        start = stop
    schedule = replace(schedule, start=start, stop=stop)
    return schedule, (schedule.length if isinstance(schedule, Geometric) else None) or count


def _with_ratio(schedule: Geometric, fall: float, automatic: Callable[[], Schedule]) -> Geometric:
    """Choose the open ends, given that the last temperature is `fall` times the first."""
    if schedule.start is None and schedule.stop is not None:
        start = schedule.stop / fall if fall else math.inf
        if start == math.inf:
            raise InputError(
                f"{schedule} would start infinitely hot. Use fewer sweeps or a higher ratio."
            )
        return replace(schedule, start=start)
    start = schedule.start or float(automatic().temperatures(2)[0])
    return replace(schedule, start=start, stop=schedule.stop or start * fall or None)


def part_of(schedule: Schedule, times: Sequence[float], fractions: Sequence[float]) -> Tabulated:
    """Return a schedule that reaches these fractions of another at these shares of its length."""
    return Tabulated(schedule.at(np.interp(np.linspace(0, 1, 201), times, fractions), 2))


class Cooling(Stateful):
    """One pass through `count` temperatures of a schedule, each held for `hold` sweeps."""

    saved = "_count", "_done", "_anchor"

    def __init__(self, schedule: Schedule, count: int, hold: int = 1, begin: float = 0.0) -> None:
        self._schedule, self._count, self._hold = schedule, count, hold
        self._done = 0
        # A temperature's number and its fraction of the schedule. Later ones are evenly spaced.
        self._anchor = 0, begin

    @property
    def remaining(self) -> int:
        return self._count * self._hold - self._done

    @property
    def progress(self) -> float:
        """The fraction of the schedule that it has reached."""
        return float(self._fractions(np.array(self._done // self._hold)))

    def _fractions(self, numbers: Array) -> Array:
        number, fraction = self._anchor
        share = (numbers - number) / max(self._count - 1 - number, 1)
        return fraction * (1 - share) + share

    def take(self, sweeps: int) -> Array:
        """Return the next temperatures, one for each of up to `sweeps` sweeps."""
        first = self._done
        self._done += min(sweeps, self.remaining)
        numbers = np.arange(first, self._done) // self._hold
        return self._schedule.at(self._fractions(numbers), self._count)

    def take_until(self, mark: float | None, budget: Budget, most: int = MAX_SWEEPS) -> Array:
        """Return the next piece's temperatures. A timed run first fits the rest to `mark`."""
        if budget.fits_clock and mark is not None:
            self.refit(budget.steps_until(mark))
        return self.take(min(budget.piece, most))

    def pieces(self, sweeps: int, mark: float | None, budget: Budget) -> Iterator[Array]:
        """Yield the temperatures of the next `sweeps`, or of all that remain, a piece at a time."""
        while sweeps and self.remaining:
            temperatures = self.take_until(mark, budget, sweeps)
            sweeps -= len(temperatures)
            yield temperatures

    def refit(self, sweeps: int) -> None:
        """Spread the rest of the schedule over about `sweeps` more sweeps, and still end cold."""
        if self._done == 0:
            self._count = max(sweeps // self._hold, 2)
            return
        current = (self._done - 1) // self._hold
        if current < self._count - 1:
            self._anchor = current, float(self._fractions(np.array(current)))
            self._count = max((self._done + sweeps) // self._hold, current + 2)


class Passes(Stepper):
    """One pass of reads through their schedule, which a timed run fits to its budget.

    Given a `trial` length, short passes come first: longer each while a target may be met early,
    or else a single one, so that Ctrl-C in a long run has a cooled answer.
    """

    saved = "_trial", "_cooling"

    def __init__(
        self,
        reads: Reads,
        count: int,
        hold: int = 1,
        trial: int = 0,
        reserve: int = 0,
        values: Continuous | None = None,
    ) -> None:
        """Leave `reserve` sweeps for what follows. With `values`, those move in place of flips."""
        assert reads.schedule is not None
        budget, self._repeat = reads.budget, reads.job.target_energy is not None
        is_long = (budget.time_limit or 0) >= Settings.long_run
        self._trial = trial * (budget.fits_clock and (self._repeat or is_long))
        self._reads, self._reserve, self._values = reads, reserve, values
        self._cool = partial(Cooling, reads.schedule, hold=hold)
        self._cooling, self._count = self._cool(self._trial or count), count

    @property
    def is_done(self) -> bool:
        is_settled = self._values is not None and self._values.converged_at() is not None
        return is_settled or not (self._cooling.remaining or self._trial)

    def step(self) -> Work:
        budget = self._reads.budget
        if not self._cooling.remaining:
            self._trial *= Settings.trial_growth * self._repeat
            self._cooling = self._cool(self._trial or self._count)
        if budget.fits_clock:
            left = max(budget.steps_until() - self._reserve, 0)
            # Before any step has been timed, `left` is a guess.
            if budget.steps and self._cooling.remaining > left * Settings.trial_share:
                self._trial = 0
            if not self._trial:
                self._cooling.refit(left)
        done = self._reads.sweep(self._cooling.take(budget.piece), self._values)
        if self._values is not None and (converged := self._values.converged_at()) is not None:
            budget.end_early()
            kept = converged - budget.steps
            done = Progress(done.temperatures[:kept], done.energies[:kept])
        yield done
