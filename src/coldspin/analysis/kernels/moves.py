"""Symmetric moves of one variable of any kind, for energies whose terms are unknown."""

from typing import Any

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.random import draw, scalar_seed

INTEGER, PERMUTATION = 2, 4
KIND, LOWER, STRIDE, SIZE, PLACE, FIRST, END, MEMBER = range(8)
"""The rows of a table of moves, which has a column for each variable. `MEMBER` lists the free
variables of all permutations. In that list, each has its own `PLACE`, and its permutation's span
from `FIRST` to `END`."""

UNIT = 2**32 - 1
"""The bits of a move's code that have its unit. The others have a seed."""

# Of ten moves of a permutation, so many swap two values and reverse the run between them. The rest
# shift that run by one place. Each kind suits another kind of function.
_SWAPS, _REVERSALS = 4, 3


@inlined
def _reorder(table: Array, state: Array, unit: int, seed: Any) -> Any:
    own, first, length = (
        table[PLACE, unit],
        table[FIRST, unit],
        table[END, unit] - table[FIRST, unit],
    )
    seed, way = draw(seed, 10)
    seed, other = draw(seed, length - 1)
    other += first + (other + first >= own)
    count, step = abs(other - own), 1 if other > own else -1
    swaps = 1 if way < _SWAPS else (count + 1) // 2 if way < _SWAPS + _REVERSALS else count
    for k in range(swaps if length > 1 else 0):
        near = own + k * step
        far = other - k * step if way < _SWAPS + _REVERSALS else near + step
        a, b = table[MEMBER, near], table[MEMBER, far]
        state[a], state[b] = state[b], state[a]
    return seed


@inlined
def move(table: Array, state: Array, unit: int, seed: Any) -> Any:
    """Change a variable unless it is clamped, and return the next seed."""
    kind, size, lower, stride = (
        table[KIND, unit],
        table[SIZE, unit],
        table[LOWER, unit],
        table[STRIDE, unit],
    )
    if size == 1:
        return seed
    if kind == PERMUTATION:
        return _reorder(table, state, unit, seed)
    if size == 2:
        state[unit] = 2 * lower + stride - state[unit]
    elif kind == INTEGER:  # Its steps are of every scale, and wrap round at its ends.
        seed, bits = draw(seed, 2**31)
        step = int(float(size) ** ((bits >> 1) * 2.0**-30))
        state[unit] = lower + (state[unit] - lower + (step if bits & 1 else -step)) % size
    else:
        seed, pick = draw(seed, size - 1)
        state[unit] = lower + pick + (lower + pick >= state[unit])
    return seed


@inlined
def move_by_code(table: Array, state: Array, code: int) -> None:
    move(table, state, code & UNIT, scalar_seed(np.uint64(code), 0, 0))


@Kernel
def move_rows(table: Array, rows: Array, codes: Array) -> None:
    for k in range(len(rows)):
        move_by_code(table, rows[k], codes[k])
