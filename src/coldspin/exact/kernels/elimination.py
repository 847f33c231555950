"""The steps of variable elimination, in logarithms so that no temperature overflows.

`sums` has a row for each value of the variable that goes, and room for a whole number of vectors.
That variable changes slowest in each of its tables.
"""

import math

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel
from ...jit.simd.softplus import FULL_TERMS, exp_of_minus, log_of_one_plus
from ...jit.simd.vectors import below, convert, load, select, splat, store, view

WIDTH = 32

_ONE_BITS, _FRACTION = 1023 << 52, (1 << 52) - 1
# Beyond this, `exp_of_minus` stands for zero.
_VANISHING = 700.0


@Kernel
def transfer(
    table: Array,
    strides: Array,
    shape: Array,
    first: int,
    end: int,
    offsets: Array,
    sums: Array,
    backwards: bool,
) -> None:
    """Add a table to `sums`, whose columns are the cells `first` to `end` of a larger one with
    this `shape`; or, `backwards`, add those cells to the table.

    The cells come in runs as long as `offsets`, which are whole last axes.
    """
    filled, axis, offsets[0] = 1, len(shape), 0
    while filled < len(offsets):
        axis -= 1
        for at in range(filled, filled * shape[axis]):
            offsets[at] = offsets[at - filled] + strides[axis]
        filled *= shape[axis]
    for start in range(first, end, filled):
        base, rest = 0, np.uint32(start // filled)
        for outer in range(axis - 1, -1, -1):
            size = np.uint32(shape[outer])
            base += np.int64(rest % size) * strides[outer]
            rest = np.uint32(rest // size)
        for value in range(len(sums)):
            own = table[base + value * (len(table) // len(sums)) :]
            cells = sums[value, start - first :]
            if backwards:
                for at in range(np.uint64(filled)):
                    own[offsets[at]] += cells[at]
            else:
                for at in range(np.uint64(filled)):
                    cells[at] += own[offsets[at]]


@Kernel
def sum_out(sums: Array, logs: Array) -> None:
    """Put the logarithm of each column's sum of exponentials in `logs`, and leave each value's
    share of that sum in `sums`."""
    for at in range(0, sums.shape[1], WIDTH):
        top, total = load(sums[0], at, WIDTH), splat(0, np.float64, WIDTH)
        for value in range(1, len(sums)):
            own = load(sums[value], at, WIDTH)
            top = select(below(top, own), own, top)
        for value in range(len(sums)):
            gap = top - load(sums[value], at, WIDTH)
            weight = select(below(gap, _VANISHING), exp_of_minus(gap, FULL_TERMS), 0.0)
            store(sums[value], at, weight)
            total = total + weight
        total = select(below(total, 1.0), 1.0, total)  # A column with no weight at all.
        inverse, bits = 1.0 / total, view(total, np.int64)
        for value in range(len(sums)):
            store(sums[value], at, load(sums[value], at, WIDTH) * inverse)
        fraction = view((bits & _FRACTION) | _ONE_BITS, np.float64) - 1.0
        doublings = convert((bits - _ONE_BITS) >> 52, np.float64)
        store(logs, at, top + (doublings * math.log(2) + log_of_one_plus(fraction)))


@Kernel
def look_up(
    table: Array,
    strides: Array,
    scope: Array,
    values: Array,
    first: int,
    places: Array,
    sums: Array,
) -> None:
    """Add a table to `sums`, whose columns are those of `values[variable]` from `first` on."""
    count = np.uint64(len(places))
    for at in range(count):
        places[at] = 0
    for axis in range(len(scope)):
        own, stride = values[scope[axis], first:], np.uint32(strides[axis])
        for at in range(count if stride else np.uint64(0)):
            places[at] += stride * np.uint32(own[at])
    for value in range(len(sums)):
        entries, cells = table[value * (len(table) // len(sums)) :], sums[value]
        for at in range(count):
            cells[at] += entries[places[at]]
