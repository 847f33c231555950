"""The arithmetic of a learning step: products that skip zeros, and the change to the weights."""

from typing import NamedTuple

import numpy as np

from ...arrays import LANES, Array
from ...jit.kernel import Kernel
from ...jit.simd.vectors import load, lowest_bit, splat, store

PANEL = 2 * LANES


@Kernel
def multiply(
    rows: Array, masks: Array, matrix: Array, flipped: bool, block: Array, sums: Array, out: Array
) -> None:
    """Multiply `rows` by `matrix`, transposed if `flipped`, for a result a panel wide or more.

    `masks` mark the non-zeros of the rows, 64 to a word. Each block of the matrix is copied to
    aligned memory that fits the first-level cache.
    """
    depth, width = rows.shape[1], out.shape[1]
    for panel in range(0, width, PANEL):
        left = min(panel, width - PANEL)
        for part in range(masks.shape[1]):
            top = LANES * part
            count = np.uint64(min(LANES, depth - top))
            for j in range(PANEL * flipped):
                source = matrix[left + j, top:]
                for k in range(count):
                    block[k, j] = source[k]
            for k in range(0 if flipped else np.int64(count)):
                for half in (0, LANES):
                    store(block[k], half, load(matrix[top + k], left + half, LANES))
            for row in range(np.uint64(len(rows))):
                low, high = splat(0, np.float32, LANES), splat(0, np.float32, LANES)
                if part:
                    low, high = load(sums[row], 0, LANES), load(sums[row], LANES, LANES)
                mask = masks[row, part]
                while mask:
                    entry = lowest_bit(mask)
                    mask &= mask - np.uint64(1)
                    value = rows[row, np.uint64(top) + entry]
                    low = low + load(block[entry], 0, LANES) * value
                    high = high + load(block[entry], LANES, LANES) * value
                store(sums[row], 0, low)
                store(sums[row], LANES, high)
        for row in range(len(rows)):
            for half in (0, LANES):
                store(out[row], left + half, load(sums[row], half, LANES))


@Kernel
def sum_listed(starts: Array, listed: Array, matrix: Array, panel: Array, out: Array) -> None:
    """Sum into each row of `out` its listed rows of `matrix`, which is a vector wide or more.

    One vector's width of the matrix at a time is copied to `panel`, which stays in the cache.
    """
    for first in range(0, out.shape[1], LANES):
        left = min(first, out.shape[1] - LANES)
        for row in range(len(matrix)):
            store(panel[row], 0, load(matrix[row], left, LANES))
        for row in range(len(out)):
            total = splat(0, np.float32, LANES)
            for entry in listed[starts[row] : starts[row + 1]]:
                total = total + load(panel, entry * LANES, LANES)
            store(out[row], left, total)


class Pace(NamedTuple):
    """RMSProp's settings. `share` is the weight of this step in the mean square of a slope, and a
    `floor` of 0 asks for unscaled steps. `momentum` is the weight of the last step in this one."""

    rate: np.float32
    decay: np.float32
    share: np.float32
    floor: np.float32
    momentum: np.float32


@Kernel
def climb(
    weights: Array,
    links: Array,
    slopes: Array,
    row_centres: Array,
    column_sums: Array,
    squares: Array,
    last_steps: Array,
    pace: Pace,
) -> None:
    """Step along `slopes` less the outer product of the two vectors. `slopes` gets the steps."""
    rate, decay, share, floor, momentum = pace
    rest = np.float32(1) - momentum
    tiny = np.float32(1e-20)  # Keeps the squares clear of subnormal numbers, which are slow.
    for i in range(len(weights)):
        row, linked, steps, centre = weights[i], links[i], slopes[i], row_centres[i]
        for j in range(len(row)):
            slope = steps[j] - centre * column_sums[j] - decay * row[j]
            steps[j] = slope * np.float32(linked[j])
        means = squares[i]
        for j in range(len(row) if floor else 0):
            means[j] += share * (steps[j] * steps[j] + tiny - means[j])
            steps[j] /= np.sqrt(means[j]) + floor
        if momentum:
            last = last_steps[i]
            for j in range(len(row)):
                steps[j] = last[j] = momentum * last[j] + rest * steps[j] + tiny * linked[j]
        for j in range(len(row)):
            steps[j] *= rate
            row[j] += steps[j]
