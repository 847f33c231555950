"""Fields of 64 replicas of a dense problem whose weights have one size, as counts of set bits.

After its words, a block holds its states a second time, as cells: a vector with 32 units of a
replica in each lane. One population count then adds up 32 weights for every lane.
"""

from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined, variant_of
from ...jit.simd.acceptance import Setting, fill_thresholds
from ...jit.simd.random import Generator
from ...jit.simd.vectors import (
    Vector,
    bit_counts,
    convert,
    load,
    retyped,
    select,
    splat,
    store,
    view,
)
from .lanes import Units, field_of, set_word, sweep_planned, tile_by_threshold

CELL = 32
_ONE, _CELL, _LANES = np.uint64(1), np.uint64(CELL), np.uint64(LANES)
# The counts of this many cells add up within a byte.
_BATCH = np.uint64(31)
_BYTES = 4 * LANES


class Planes(NamedTuple):
    """A unit's field is its bias plus a step for each neighbour that is set, or that is clear where
    the weight is negative. `bits[unit, cell]` marks the neighbours, and then the negative ones."""

    bits: Array
    biases: Array
    step: int
    first_cell: int
    """Where the cells begin in a block, counted in uint32."""


@Kernel
def fill_planes(rows: Rows, planes: Planes) -> None:
    """Set the bits, which are zero, and adjust the biases, which are those of the rows."""
    for unit in range(len(rows.biases)):
        bits, negative, cell = planes.bits[unit], np.int64(0), np.uint64(0)
        linked = signs = np.int64(0)
        for k in range(np.uint64(rows.starts[unit]), np.uint64(rows.starts[unit + 1])):
            other, weight = np.uint64(rows.neighbours[k]), np.int64(rows.weights[k])
            if other // _CELL != cell:
                cell = other // _CELL
                linked, signs = np.int64(bits[cell, 0]), np.int64(bits[cell, 1])
            bit = np.int64(weight != 0) << np.int64(other % _CELL)
            linked, signs = linked | bit, signs | (bit & weight >> 63)
            bits[cell, 0], bits[cell, 1], negative = linked, signs, negative + (weight < 0)
        planes.biases[unit] -= negative * planes.step


@inlined
def _count(planes: Planes, cells: Array, unit: Any, first: Any, end: Any) -> Vector:
    """Count a unit's steps over some cells, in the two halves of each lane."""
    total, bits = splat(0, np.int32, LANES), planes.bits[unit]
    while first < end:
        counts = splat(0, np.uint8, _BYTES)
        last = first + _BATCH if first + _BATCH < end else end
        for cell in range(first, last):
            units = load(cells, np.uint64(planes.first_cell) + cell * _LANES, LANES)
            counts = counts + bit_counts(view((units ^ bits[cell, 1]) & bits[cell, 0], np.uint8))
        both, first = view(counts, np.int32), last
        total = total + (both & 0xFF00FF) + (both >> 8 & 0xFF00FF)
    return total


@variant_of(field_of, Planes)
def _(planes: Planes, circuit: None, words: Array, unit: Any, dtype: Any) -> Vector:
    """Count a unit's field. The latest flips' cell comes last, so the others need not wait."""
    cells, count = retyped(words, np.uint32), np.uint64(planes.bits.shape[1])
    turn = (np.uint64(unit) + _CELL - _ONE) // _CELL
    total = _count(planes, cells, unit, turn, count) + _count(
        planes, cells, unit, np.uint64(0), turn
    )
    return convert(((total & 0xFFFF) + (total >> 16)) * planes.step + planes.biases[unit], dtype)


@inlined
def set_with_cell(
    words: Array, unit: Any, word: Any, first_cell: int, size: Any, dtype: Any
) -> None:
    """Set a unit's word, and its bit in each lane of its cell, which holds `size` units."""
    cells, bit = retyped(words, dtype), _ONE << np.uint64(unit) % size
    at = np.uint64(first_cell) + np.uint64(unit) // size * _LANES
    cleared = load(cells, at, LANES) & ~bit
    store(cells, at, select(word, cleared | bit, cleared))
    words[unit] = word


@variant_of(set_word, Planes)
def _(planes: Planes, words: Array, unit: Any, word: Any) -> None:
    set_with_cell(words, unit, word, planes.first_cell, _CELL, np.uint32)


@variant_of(sweep_planned, Planes)
def sweep_by_thresholds(
    planes: Any,
    problem: Any,
    tile: tuple[int, Units],
    words: Array,
    generator: Generator,
    setting: Setting,
    thresholds: Array,
) -> Vector:
    (rule, temperature, _), units = setting, tile[1]
    fill_thresholds(generator, rule, temperature, units[1] - units[0], thresholds)
    return tile_by_threshold(planes, None, words, units, thresholds, np.int32, np.int32)
