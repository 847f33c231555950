"""A pairwise energy over bits with whole coefficients, stored unit by unit."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel
from ...jit.simd.vectors import lowest_bit, retyped


class Rows(NamedTuple):
    """Setting bit i adds its field to the energy: biases[i] plus the weights of its set neighbours.

    Row i spans starts[i] to starts[i + 1]. A zero weight to the unit itself pads each row to an
    even length.
    """

    starts: Array
    neighbours: Array
    weights: Array
    biases: Array


@Kernel
def count_entries(pairs: Array, starts: Array) -> None:
    """Fill in `starts`, which must be all zero, with the place where each row begins."""
    for k in range(len(pairs)):
        starts[pairs[k, 0] + 1] += 1
        starts[pairs[k, 1] + 1] += 1
    for i in range(1, len(starts)):
        starts[i] += starts[i - 1] + (starts[i] & 1)


@Kernel
def fill_rows(
    pairs: Array,
    couplings: Array,
    spin: bool,
    factor: int,
    rows: Rows,
    wide: bool,
    cursors: Array,
    reach: Array,
) -> int:
    """Fill in `rows`, whose starts are set and whose biases hold the linear coefficients.

    Spins are rewritten as bits, and the factor that the coefficients have in common with `factor`
    is divided out and returned. One function thus gives the same rows over spins and over bits.
    `cursors` is a copy of the starts. `reach` gets each unit's largest possible
    |field|. `wide` weights are int64, and are given as pairs of int32.
    """
    (starts, neighbours, weights, biases), n, scale = rows, len(reach), 4 if spin else 1
    for i in range(n):
        biases[i] *= 2 if spin else 1
    for k in range(len(couplings) if spin else 0):
        biases[pairs[k, 0]] -= 2 * couplings[k]
        biases[pairs[k, 1]] -= 2 * couplings[k]
    for k in range(n + len(couplings)):
        size = abs(biases[k] if k < n else couplings[k - n] * scale)
        while size != 0 and size != factor and factor != 1:
            factor, size = size, factor % size
    factor += factor == 0

    # The factor is nearly always a power of two, and a division would take most of the time.
    shift = np.int64(lowest_bit(np.uint64(factor)))
    for k in range(len(couplings)):
        weight = couplings[k] * scale >> shift
        if factor >> shift > 1:
            weight //= factor >> shift
        for side in range(2):
            i = pairs[k, side]
            at = cursors[i]
            neighbours[at], cursors[i] = pairs[k, 1 - side], at + 1
            if wide:
                retyped(weights, np.int64)[at] = weight
            else:
                weights[at] = weight
    for i in range(n):
        if cursors[i] < starts[i + 1]:
            neighbours[cursors[i]] = i
        biases[i] //= factor
        middle, span = 2 * biases[i], 0
        for at in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            weight = retyped(weights, np.int64)[at] if wide else weights[at]
            middle, span = middle + weight, span + abs(weight)
        reach[i] = (abs(middle) + span) >> 1
    return factor
