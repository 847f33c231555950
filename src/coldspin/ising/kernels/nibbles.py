"""The fields of `planes.py` by tables of partial sums, for CPUs that cannot count bits in vectors.

A cell is a vector of bytes, with four units of a replica in each, so one byte shuffle adds up four
weights for every lane. The units of a cell share one pass over the other cells, and a block keeps
their sums after its cells.
"""

from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined, variant_of
from ...jit.simd.native import lookup
from ...jit.simd.vectors import Vector, after, convert, load, retyped, splat, store
from .lanes import field_of, set_word, sweep_planned
from .planes import set_with_cell, sweep_by_thresholds

CELL = 4
_ONE, _CELL, _LANES = np.uint64(1), np.uint64(CELL), np.uint64(LANES)
# The counts of this many cells add up within a byte that starts at its lowest value.
_BATCH, _LOWEST = np.uint64(63), -128
_SUMS = CELL * LANES


class Nibbles(NamedTuple):
    """A unit's field is its bias plus a step for each neighbour that is set, or that is clear where
    the weight is negative. `codes[own cell, other cell, place]` marks a unit's neighbours in its
    high four bits, and the negative ones in the low four."""

    codes: Array
    counts: Array
    """The number of steps for each code and each value of a cell."""
    biases: Array
    step: int
    first_cell: int
    """Where the cells begin in a block, counted in bytes."""


@Kernel
def fill_nibbles(rows: Rows, nibbles: Nibbles) -> None:
    """Set the codes, which are zero, and adjust the biases, which are those of the rows."""
    for unit in range(np.uint64(len(rows.biases))):
        codes, place, negative = nibbles.codes[unit // _CELL], unit % _CELL, np.int64(0)
        for k in range(np.uint64(rows.starts[unit]), np.uint64(rows.starts[unit + _ONE])):
            other, weight = np.uint64(rows.neighbours[k]), np.int64(rows.weights[k])
            code = 16 * np.int64(weight != 0) + np.int64(weight < 0)
            codes[other // _CELL, place] |= code << np.int64(other % _CELL)
            negative += weight < 0
        nibbles.biases[unit] -= negative * nibbles.step


@inlined
def _count(nibbles: Nibbles, code: Any, cell: Vector) -> Vector:
    return lookup(load(nibbles.counts, np.uint64(code) * np.uint64(16), 16), cell)


@inlined
def _add_counts(
    nibbles: Nibbles, cells: Array, sums: Array, own: Any, first: Any, end: Any
) -> None:
    """Add the counts over some cells to the sums of the four units of their `own`."""
    codes = nibbles.codes[own]
    while first < end:
        a = b = c = d = splat(_LOWEST, np.int8, LANES)
        last = first + _BATCH if first + _BATCH < end else end
        for other in range(first, last):
            cell = load(cells, other * _LANES, LANES)
            a, b = (
                a + _count(nibbles, codes[other, 0], cell),
                b + _count(nibbles, codes[other, 1], cell),
            )
            c, d = (
                c + _count(nibbles, codes[other, 2], cell),
                d + _count(nibbles, codes[other, 3], cell),
            )
        for place, counts in enumerate((a, b, c, d)):
            total = load(sums, place * LANES, LANES) + convert(counts, np.int16) - _LOWEST
            store(sums, place * LANES, total)
        first = last


@variant_of(field_of, Nibbles)
def _(nibbles: Nibbles, circuit: None, words: Array, unit: Any, dtype: Any) -> Vector:
    """Count a unit's field. Units must come in their order.

    The latest flips' cell comes last, so the others need not wait.
    """
    own, place, end = (
        np.uint64(unit) // _CELL,
        np.uint64(unit) % _CELL,
        np.uint64(len(nibbles.codes)),
    )
    cells = after(retyped(words, np.int8), np.uint64(nibbles.first_cell))
    sums = retyped(after(cells, end * _LANES), np.int16)
    if not place:
        store(sums, 0, splat(0, np.int16, _SUMS))
        _add_counts(nibbles, cells, sums, own, own + _ONE, end)
        _add_counts(nibbles, cells, sums, own, np.uint64(0), own)
    inside = _count(nibbles, nibbles.codes[own, own, place], load(cells, own * _LANES, LANES))
    total = load(sums, place * _LANES, LANES) + convert(inside, np.int16)
    return convert(convert(total, np.int32) * nibbles.step + nibbles.biases[unit], dtype)


@variant_of(set_word, Nibbles)
def _(nibbles: Nibbles, words: Array, unit: Any, word: Any) -> None:
    set_with_cell(words, unit, word, nibbles.first_cell, _CELL, np.int8)


variant_of(sweep_planned, Nibbles)(sweep_by_thresholds)
