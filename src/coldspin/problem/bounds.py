"""The bounds of constraints, and the rounding that they pick up on their way in."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..expression.tolerance import ROUNDING
from .coefficients import checked


def read_bounds(given: Any, absent: float, count: int, what: str) -> list[Any]:
    """Read a bound for each row, as Python numbers, so that large integers stay exact."""
    bounds = [given]
    if not isinstance(given, int | float | None):
        array = np.array(given, object)
        if array.shape not in ((), (1,), (count,)):
            raise InputError(f"Give {what} as one number, or one for each of its {count} rows.")
        bounds = array.ravel().tolist()
    for place, bound in enumerate(bounds):
        if bound is None or (isinstance(bound, float | np.floating) and bound == absent):
            bounds[place] = absent
        elif type(bound) not in (int, float) or not abs(bound) < 1e300:
            bounds[place] = checked([bound], lambda _: what.capitalize(), "bounds").item()
    return bounds * count if len(bounds) == 1 else bounds


def uncrossed(lower: float, upper: float, title: str) -> float:
    """Return the lower bound, or the upper one if only rounding puts it above that."""
    if lower <= upper:
        return lower
    if (lower % 1 or upper % 1) and lower - upper <= min(ROUNDING * abs(upper), 1e-3):
        return upper
    raise InputError(f"In {title}, the lower bound {lower} is above the upper bound {upper}.")
