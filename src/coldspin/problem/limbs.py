"""Exact sums of floats and of long integers, as sums of a few int64 limbs.

A value is the sum of limb * 2**exponent. Limbs are small enough that int64 holds any sum of them.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array
from .coefficients import magnitude

_LIMB_BITS = 61

WIDE = 2.0**33
"""The ratio of sizes beyond which a float64 sum keeps under six digits of the smaller number."""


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
