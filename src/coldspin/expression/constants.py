"""The numbers that users combine with expressions, checked once."""

import math
from functools import cached_property
from numbers import Number
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError, WrongType
from .forms import Forms
from .tolerance import common_denominators

# Up to here, float64 holds every whole number.
EXACT = 2**53


def as_numpy(given: Any, what: str) -> Array:
    try:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    except ValueError:
        raise InputError(f"{what} has rows of different lengths.") from None


def numbers(given: Any, what: str = "A constant") -> Array:
    """Convert real, finite numbers to a new float64 array. Integers that may round are refused."""
    array = as_numpy(given, what)
    real = array.dtype.kind in "biuf" or all(
        isinstance(item, Number | np.bool_) and item.imag == 0  # type: ignore[union-attr]
        for item in array.flat
    )
    if not real or array.dtype.kind == "c":
        raise WrongType(f"{what} must hold real numbers, not {shown(given)}.")
    if array.dtype.kind in "iuO":
        for item in array[(array >= EXACT) | (array <= -EXACT)].tolist():
            if isinstance(item, int | np.integer):
                raise InputError(f"{what} has an integer of 2^53 or more, which would be rounded.")
    values = array.astype(np.float64)
    if not (finite := np.isfinite(values)).all():
        place = [int(k) for k in np.unravel_index(finite.argmin(), values.shape)]
        where = f" at {place}" if place else ""
        raise InputError(f"{what} is {values[tuple(place)]}{where}, not finite.")
    return values


def infinities_in(given: Any) -> Array | None:
    """Return the numbers as an array if any of them is infinite, and otherwise None."""
    if isinstance(given, float):
        return np.array(given) if math.isinf(given) else None
    values = as_numpy(given, "A constant") if not hasattr(given, "tocsr") else np.empty(0)
    return values if values.dtype.kind == "f" and np.isinf(values).any() else None


class LookupTable:
    """The numbers of a lookup, flattened."""

    # Lookups that are written in a loop share one copy, for as long as the table stays the same.
    _copies: ClassVar[WeakValueDictionary[int, "LookupTable"]] = WeakValueDictionary()

    def __init__(self, values: Array) -> None:
        self.shape, self.values = values.shape, values.ravel()
        self.whole = bool((np.rint(values) == values).all())
        self.ends = (values.min(), values.max()) if values.size else (0.0, 0.0)

    @cached_property
    def denominator(self) -> float:
        """A factor that makes every entry whole, or infinity."""
        if self.whole:
            return 1
        size = len(self.values)
        entries = Forms(np.array([0, size]), np.zeros(size, np.int8), self.values, np.zeros(1))
        return common_denominators(entries).item()

    @classmethod
    def of(cls, given: Any) -> "LookupTable":
        array, copy = as_numpy(given, "A lookup's table"), cls._copies.get(id(given))
        if copy is None or not np.array_equal(array, copy.values.reshape(copy.shape)):
            copy = cls._copies[id(given)] = cls(numbers(given, "A lookup's table"))
        return copy

    def bounds(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Bound the entries from each index in `lower` to its index in `upper`."""
        width = len(self.values) + 1
        keys = lower.astype(np.intp) * width + upper.astype(np.intp) + 1
        spans, numbers = np.unique(keys, return_inverse=True)
        firsts, ends = np.divmod(spans, width)
        lengths = ends - firsts
        if not (short := lengths < width - 1).any() or lengths[short].sum() > 8 * width + 10**6:
            short = lengths == 1  # Scanning long spans that overlap would take quadratic time.
        least, most = (np.full(len(spans), end) for end in self.ends)
        if short.any():
            cuts = np.stack([firsts[short], ends[short]], axis=1).ravel()
            part = np.append(self.values[cuts[0] : cuts.max()], 0)
            least[short], most[short] = (
                extreme.reduceat(part, cuts - cuts[0])[::2] for extreme in (np.minimum, np.maximum)
            )
        return least[numbers], most[numbers]
