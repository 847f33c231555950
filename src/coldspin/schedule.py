"""Cooling schedules. Whatever is left as None is chosen from the problem and the budget."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .checks import positive_number, shown, strict_settings, whole_number
from .errors import InputError


class Schedule(ABC):
    """A sequence of temperatures from `start` to `stop`."""

    @abstractmethod
    def at(self, fractions: Array, count: int) -> Array:
        """Return the temperatures at these fractions, 0 to 1, of a run through `count` of them."""

    def temperatures(self, count: int) -> Array:
        """Return the `count` temperatures of a run of that length."""
        return self.at(np.linspace(0, 1, whole_number("count", count, 0)), count)


@dataclass(frozen=True)
class _Between(Schedule):
    start: float | None = None
    stop: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                object.__setattr__(self, name, positive_number(name, value))
        if self.start is not None and self.stop is not None and self.start < self.stop:
            raise InputError(
                f"start={self.start} is colder than stop={self.stop}. These are temperatures, not "
                "their inverses: swap them, or give an array of temperatures to heat up."
            )

    def _ends(self) -> tuple[float, float]:
        if self.start is None or self.stop is None:
            raise InputError(f"{self} has an open end. result.schedule has both filled in.")
        return self.start, self.stop


@strict_settings
@dataclass(frozen=True)
class Linear(_Between):
    """A schedule whose temperature falls in equal steps."""

    def at(self, fractions: Array, count: int) -> Array:
        start, stop = self._ends()
        return np.clip(start * (1 - fractions) + stop * fractions, stop, start)


@strict_settings
@dataclass(frozen=True)
class Geometric(_Between):
    """A schedule with T(k + 1) = ratio * T(k), fixed by any 3 of start, stop, ratio and length."""

    ratio: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ratio is not None and self.ratio >= 1:
            raise InputError(f"ratio must lie between 0 and 1, such as 0.95, not {self.ratio}.")

    @property
    def length(self) -> int | None:
        """How many temperatures lie from start down to stop, if those and the ratio are given."""
        if self.start is None or self.stop is None or self.ratio is None:
            return None
        return int((math.log(self.stop) - math.log(self.start)) / math.log(self.ratio) + 1e-6) + 1

    def at(self, fractions: Array, count: int) -> Array:
        if self.ratio is not None and self.start is not None:
            return self.start * self.ratio ** np.rint(fractions * (count - 1))
        start, stop = self._ends()
        return np.clip(start ** (1 - fractions) * stop**fractions, stop, start)


class Tabulated(Schedule):
    """Listed temperatures, interpolated for a run of another length."""

    def __init__(self, temperatures: Any) -> None:
        try:
            values = np.array(temperatures)
        except ValueError:
            values = np.array(None)
        if values.ndim != 1 or values.dtype.kind not in "iuf" or len(values) == 0:
            raise InputError(
                "schedule must be Geometric(...), Linear(...) or a list of temperatures, "
                f"not {shown(temperatures)}."
            )
        valid = np.isfinite(values) & (values > 0)
        if not valid.all():
            positive_number(f"The temperature schedule[{valid.argmin()}]", values[valid.argmin()])
        self.values: Array = values.astype(np.float64)
        self.values.flags.writeable = False

    @property
    def start(self) -> float:
        return float(self.values[0])

    @property
    def stop(self) -> float:
        return float(self.values[-1])

    def at(self, fractions: Array, count: int) -> Array:
        last = len(self.values) - 1
        # A run of a single sweep should end cold.
        positions = fractions * last if count > 1 else np.full(len(fractions), last)
        if (
            count == len(self.values)
            and np.abs(positions - np.rint(positions)).max(initial=0) < 1e-6
        ):
            return self.values[np.rint(positions).astype(np.intp)]
        lower = positions.astype(np.intp)
        share = positions - lower
        return self.values[lower] * (1 - share) + self.values[np.minimum(lower + 1, last)] * share

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tabulated) and np.array_equal(self.values, other.values)

    def __hash__(self) -> int:
        return hash(self.values.tobytes())

    def __repr__(self) -> str:
        return f"<Tabulated: {len(self.values)} temperatures, {self.start:.4g} to {self.stop:.4g}>"
