"""From the user's schedule to the temperature of each sweep."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..kernels.jit import Array
from ..schedule import Geometric, Linear, Schedule, Tabulated

# If the user's one end lies beyond the other, automatic end, the run still cools by this factor.
_LEAST_COOLING = 3.0


def fill_in(
    schedule: Schedule | None, count: int | None, automatic: Callable[[], Tabulated]
) -> tuple[Schedule, int | None]:
    """The schedule with its ends chosen, and its number of temperatures if that follows."""
    if schedule is None:
        return automatic(), count
    if not isinstance(schedule, Geometric | Linear):
        return schedule, count
    start, stop = schedule.start, schedule.stop
    if isinstance(schedule, Geometric) and schedule.ratio is not None and count is not None:
        return _with_ratio(schedule, schedule.ratio ** max(count - 1, 0), automatic), count
    if start is None or stop is None:
        default = automatic()
        start = start or max(default.start, (stop or 0) * _LEAST_COOLING)
        stop = stop or min(default.stop, start / _LEAST_COOLING)
    if count == 1 and schedule.start is None:
        start = stop
    schedule = replace(schedule, start=start, stop=stop)
    return schedule, (schedule.length if isinstance(schedule, Geometric) else None) or count


def _with_ratio(schedule: Geometric, fall: float, automatic: Callable[[], Tabulated]) -> Geometric:
    """`fall` is the last temperature over the first."""
    if schedule.start is None and schedule.stop is not None:
        start = schedule.stop / fall if fall else math.inf
        if start == math.inf:
            raise InputError(
                f"{schedule} would start infinitely hot. Use fewer sweeps or a higher ratio."
            )
        return replace(schedule, start=start)
    start = schedule.start or automatic().start
    return replace(schedule, start=start, stop=schedule.stop or start * fall or None)


class Cooling:
    """One pass through `count` temperatures of a schedule, each held for `hold` sweeps."""

    def __init__(self, schedule: Schedule, count: int, hold: int) -> None:
        self._schedule, self._count, self._hold = schedule, count, hold
        self._done = 0
        # A temperature's number and its fraction of the schedule. Later ones are evenly spaced.
        self._anchor = 0, 0.0

    @property
    def remaining(self) -> int:
        return self._count * self._hold - self._done

    def _fractions(self, numbers: Array) -> Array:
        number, fraction = self._anchor
        share = (numbers - number) / max(self._count - 1 - number, 1)
        return fraction * (1 - share) + share

    def take(self, sweeps: int) -> Array:
        """The next temperatures, one for each of up to `sweeps` sweeps."""
        first = self._done
        self._done += min(sweeps, self.remaining)
        numbers = np.arange(first, self._done) // self._hold
        return self._schedule.at(self._fractions(numbers), self._count)

    def refit(self, sweeps: int) -> None:
        """Spread the rest of the schedule over about `sweeps` more sweeps, and still end cold."""
        if self._done == 0:
            self._count = max(sweeps // self._hold, 2)
            return
        current = (self._done - 1) // self._hold
        if current < self._count - 1:
            self._anchor = current, float(self._fractions(np.array(current)))
            self._count = max((self._done + sweeps) // self._hold, current + 2)
