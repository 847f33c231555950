"""Exponentials and logarithms of vectors."""

import math

import numpy as np

from ..kernel import inlined
from .vectors import Vector, below, select, view

FULL_TERMS = 12
"""So many terms give an exponential to the precision of float64."""

_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
# Adding this to a float64 leaves the nearest integer in its lowest bits.
_ROUNDER = 1.5 * 2**52


@inlined
def exp_of_minus(x: Vector, terms: int) -> Vector:
    """Return exp(-x) for x >= 0, by so many terms of its series. It stays level beyond 700."""
    x = select(below(x, 700.0), x, 700.0)
    shifted = x * _LOG2_E + _ROUNDER
    halvings = shifted - _ROUNDER
    r = halvings * _LN2_HIGH - x + halvings * _LN2_LOW
    series = r * (1 / terms) + 1.0
    for k in range(terms - 1, 0, -1):
        series = series * (r * (1 / k)) + 1.0
    return view(view(series, np.int64) - (view(shifted, np.int64) << 52), np.float64)


@inlined
def log_of_one_plus(x: Vector) -> Vector:
    """Return ln(1 + x) for x from 0 to 1, by the series of 2 atanh(x / (2 + x))."""
    z = x / (x + 2.0)
    square = z * z
    series = square * (1 / 31) + 1 / 29
    for k in range(27, 0, -2):
        series = series * square + 1 / k
    return z * series * 2.0


@inlined
def magnitude(x: Vector) -> Vector:
    return view(view(x, np.int64) & 0x7FFFFFFFFFFFFFFF, np.float64)
