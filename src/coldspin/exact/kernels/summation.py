"""Summing units out exactly, in logarithms so that no temperature overflows."""

import math

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel
from ...jit.simd.softplus import FULL_TERMS, exp_of_minus, magnitude
from ...jit.simd.vectors import load, splat, store

WIDTH = 32

# Each factor is at most 2, so this many fit a float64.
_FACTORS_PER_LOG = 1000


@Kernel
def add_summed_out(low_fields: Array, high_fields: Array, scratch: Array, totals: Array) -> None:
    """Add ln(1 + exp(f)) to `totals[high, low]` for each unit, whose f is the sum of
    `low_fields[low // WIDTH, unit, low % WIDTH]` and `high_fields[high, unit]`."""
    units = high_fields.shape[1]
    for part in range(len(low_fields)):
        fields = low_fields[part]
        for high in range(len(high_fields)):
            row = totals[high]
            for first in range(0, units, _FACTORS_PER_LOG):
                doubled, product = splat(0, np.float64, WIDTH), splat(1, np.float64, WIDTH)
                for unit in range(
                    np.uint64(first), np.uint64(min(first + _FACTORS_PER_LOG, units))
                ):
                    field = load(fields, unit * np.uint64(WIDTH), WIDTH) + high_fields[high, unit]
                    doubled = doubled + (field + magnitude(field))
                    product = product * exp_of_minus(magnitude(field), FULL_TERMS) + product
                store(row, part * WIDTH, load(row, part * WIDTH, WIDTH) + doubled * 0.5)
                store(scratch, 0, product)
                for lane in range(WIDTH):
                    row[part * WIDTH + lane] += math.log(scratch[lane])
