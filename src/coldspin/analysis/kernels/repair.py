"""Greedy repair of broken constraints, which looks at no energy."""

from typing import Any

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.random import draw
from .linear import Linear, excess

# Looking at all of a long row for each flip would make its repair quadratic.
_MOST_CANDIDATES = 64


@inlined
def _change(linear: Linear, sums: Array, unit: int, sign: int) -> float:
    """Return what a flip would add to the distance from the feasible region."""
    change = 0.0
    for k in range(linear.unit_starts[unit], linear.unit_starts[unit + 1]):
        row = linear.unit_rows[k]
        after = excess(linear, row, sums[row] + sign * linear.unit_values[k])
        change += linear.scales[row] * (after - excess(linear, row, sums[row]))
    return change


@inlined
def _choose(
    linear: Linear, state: Array, sums: Array, barred: Array, row: int, seed: Any
) -> tuple[Any, int]:
    """Return a unit whose flip eases a broken row and does the least harm to the others, or -1."""
    first, size = linear.row_starts[row], linear.row_starts[row + 1] - linear.row_starts[row]
    chosen, least, ties, over = -1, 0.0, 0, sums[row] > linear.upper[row]
    # A long row is sampled at random, and read in order only if that finds nothing.
    for step in range(-size * (size > _MOST_CANDIDATES), size):
        seed, pick = draw(seed, size)
        entry = first + (pick if step < 0 else step)
        unit = linear.row_units[entry]
        sign = 1 - 2 * state[unit]
        if not barred[unit] and (sign * linear.row_values[entry] < 0) == over:
            change = _change(linear, sums, unit, sign)
            if change <= least:
                ties = 1 + ties * (change == least)
                seed, pick = draw(seed, ties)
                chosen, least = chosen if pick else unit, change
        if step < 0 <= chosen and (least < 0 or step + size >= _MOST_CANDIDATES):
            break
    return seed, chosen


@Kernel
def repair(
    linear: Linear, state: Array, sums: Array, barred: Array, most: int, seed: np.uint64
) -> None:
    """Flip up to `most` units of broken rows, each at most once and none that takes the state
    further out. `sums` has the total of each row. Groups are not kept."""
    rows, quiet = len(sums), 0
    seed, row = draw(seed, rows)
    while quiet < rows:
        row, quiet = (row + 1) % rows, quiet + 1
        while most and excess(linear, row, sums[row]):
            seed, unit = _choose(linear, state, sums, barred, row, seed)
            if unit < 0:
                break
            for k in range(linear.unit_starts[unit], linear.unit_starts[unit + 1]):
                sums[linear.unit_rows[k]] += (1 - 2 * state[unit]) * linear.unit_values[k]
            state[unit] ^= 1
            barred[unit], most, quiet = True, most - 1, 0
