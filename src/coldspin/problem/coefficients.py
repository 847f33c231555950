"""Coefficients as arrays that lose nothing: int64, float64, or Python ints where int64 is short.

Floats and long integers add up exactly as limbs. A value is the sum of limb * 2**exponent, and
limbs are small enough that int64 holds any sum of them.
"""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ..arrays import Array, chunks
from ..checks import shown
from ..errors import InputError

_INT64_ROOM = 2**62
_LARGEST_TOTAL = 1e300
_LIMB_BITS = 61

WIDE = 2.0**33
"""The ratio of sizes beyond which a float64 sum keeps under six digits of the smaller number."""


def as_array(values: Any, name: str) -> Array:
    """Convert what the user gave to an array, with large integers intact."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} must all have the same length.") from None
    # NumPy rounds a large int in a list that holds a float, and makes text of numbers beside text.
    rounded = array.dtype.kind == "f" and np.abs(array).max(initial=0) >= 2.0**53
    if not isinstance(values, np.ndarray) and (rounded or array.dtype.kind in "US"):
        return np.array(values, dtype=object)
    return array


def checked(
    values: Array | Sequence[Any], where: Callable[[int], str], what: str = "coefficients"
) -> Array:
    """Return the values as a flat array of finite reals. `where` names the entry at a position."""
    if not isinstance(values, np.ndarray):
        plain = set(map(type, values)) <= {int, float, np.float64, np.int64}
        values = as_array(values, "the values") if plain else np.fromiter(values, object)
    if values.dtype.kind not in "biuf":
        return _from_objects(values.tolist(), where, what)
    if values.dtype.kind != "f":
        return values.astype(np.int64 if largest(values) < _INT64_ROOM else object, copy=False)
    finite = np.isfinite(values)
    if not finite.all():
        position = int(finite.argmin())
        raise _not_a_number(where(position), values[position], what)
    return values.astype(np.float64, copy=False)


def finite_array(values: Any, name: str) -> Array:
    """Return a new array of finite floats, in the shape that the user gave."""
    array = as_array(values, name)
    flat = checked(array.ravel(), lambda place: f"Entry {place} of {name}", "its entries")
    return flat.astype(np.float64).reshape(array.shape)


def _not_a_number(place: str, value: object, what: str) -> InputError:
    return InputError(f"{place} is {shown(value)}, but {what} must be finite real numbers.")


def _from_objects(values: list[Any], where: Callable[[int], str], what: str) -> Array:
    for position, value in enumerate(values):
        real = isinstance(value, numbers.Real | Decimal | np.bool_)
        if not real or not (isinstance(value, int) or math.isfinite(value)):
            raise _not_a_number(where(position), value, what)
        if abs(int(value)) > _LARGEST_TOTAL:
            raise InputError(
                f"{where(position)} is above the limit of 1e300. Scale the problem down."
            )
    exact = [
        isinstance(v, numbers.Integral) or (abs(v) < _INT64_ROOM and v == int(v)) for v in values
    ]
    if all(exact):
        return np.array([int(value) for value in values], dtype=object)
    return np.array(values, dtype=np.float64)


def largest(values: Array) -> float:
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def magnitude(values: Array) -> float:
    """Return the sum of the absolute values."""
    with np.errstate(over="ignore"):
        return float(sum(np.abs(part).sum(dtype=np.float64) for part in chunks(values)))


def _is_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return True
    whole = all((np.rint(part) == part).all() for part in chunks(values))
    return whole and largest(values) < _INT64_ROOM


def summable_type(values: Array) -> type | None:
    """Return the type that `unified` would give the values: int64, float64, or else None."""
    if values.dtype.kind not in "biuf":
        return None
    total = sum(magnitude(part.astype(np.float64, copy=False)) for part in chunks(values))
    if _is_whole(values):
        return np.int64 if total < _INT64_ROOM else None
    return np.float64 if total <= _LARGEST_TOTAL else None


def unified(arrays: Sequence[Array]) -> list[Array]:
    """Convert the arrays to one type that holds any sum of their entries, exactly if whole."""
    total = sum(map(magnitude, arrays))
    if total > _LARGEST_TOTAL:
        raise InputError("The coefficients add up to more than 1e300. Scale the problem down.")
    if not all(map(_is_whole, arrays)):
        return [values.astype(np.float64, copy=False) for values in arrays]
    if total < _INT64_ROOM:
        return [values.astype(np.int64, copy=False) for values in arrays]
    return [v if v.dtype == object else v.astype(np.int64).astype(object) for v in arrays]


def times(values: Array, factor: float) -> Array:
    whole = values.dtype == np.int64 and isinstance(factor, int)
    if whole and max(int(largest(values)), 1) * abs(factor) >= _INT64_ROOM:
        values = values.astype(object)
    with np.errstate(over="ignore"):
        return values * factor


def divided(values: Array, divisor: int) -> Array:
    if values.dtype.kind != "f" and not (values % divisor).any():
        return values // divisor
    return values.astype(np.float64) / divisor


def limbs_of(values: Array) -> Iterator[tuple[Array, int]]:
    """Yield the limbs with their exponents, largest first. There is at least one."""
    if values.dtype == np.int64:
        yield values, 0
        return
    while True:
        exponent = math.frexp(magnitude(values))[1] - _LIMB_BITS
        if values.dtype == object:
            exponent = max(exponent, 0)
            limb = np.sign(values) * (np.abs(values) >> exponent)
            values = values - (limb << exponent)
        else:
            limb = np.trunc(np.ldexp(values, -exponent))
            values = values - np.ldexp(limb, exponent)
        yield limb.astype(np.int64), exponent
        if not values.any():
            return


def joined(limbs: Sequence[Array], exponents: Sequence[int]) -> Array:
    """Join limbs into Python integers that count steps of 2**exponents[-1]."""
    parts = zip(limbs, exponents, strict=True)
    return np.asarray(sum(limb.astype(object) << (e - exponents[-1]) for limb, e in parts))


def exact_sum(limbs: Sequence[Array], exponents: Sequence[int], dtype: np.dtype) -> Array:
    """Join limbs into values of `dtype`, rounded once if that is float64."""
    total, exponent = joined(limbs, exponents), exponents[-1]
    return (total << exponent if exponent >= 0 else total / (1 << -exponent)).astype(dtype)
