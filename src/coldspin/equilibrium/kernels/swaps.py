"""Swaps of two bits in 64 lanes (Kawasaki, 1966), with each lane's weight."""

from typing import Any

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...ising.kernels.lanes import deltas_of
from ...jit.kernel import Kernel, inlined
from ...jit.simd.acceptance import (
    Rule,
    accept_by_table,
    draw_thresholds,
    make_table,
    new_dice,
    suits_table,
)
from ...jit.simd.random import draw, scalar_seed, seeded
from ...jit.simd.vectors import Vector, below, convert, select, splat
from .graph import get, put
from .metropolis import Walk


@inlined
def _half_swapped(rows: Rows, words: Array, a: Any, b: Any, dtype: Any) -> tuple[Any, Vector]:
    """Give `a` the bits of `b`. Return the lanes where they differed, and the cost of a swap."""
    differ, deltas = words[a] ^ words[b], deltas_of(rows, None, words, a, dtype)
    words[a] ^= differ
    return differ, deltas + deltas_of(rows, None, words, b, dtype)


@inlined
def _sweep(rows: Rows, reach: int, words: Array, heat: float, seed: Any, table: Array) -> Vector:
    """Offer each unit a swap with a random other, and return the change in each lane's energy."""
    rule, change, dice = Rule(False, 0.0), splat(0, np.int64, LANES), new_dice(seeded(seed, 0, 0))
    by_table, chances = suits_table(rule, heat, 2 * reach), make_table(rule, heat, table)
    for a in range(np.uint64(len(words))):
        seed, other = draw(seed, len(words) - 1)
        b = np.uint64(other) + np.uint64(other >= a)
        if by_table:
            differ, small = _half_swapped(rows, words, a, b, np.int8)
            dice, taken = accept_by_table(dice, rule, heat, chances, small)
            change = change + convert(select(taken & differ, small, 0), np.int64)
        else:
            differ, deltas = _half_swapped(rows, words, a, b, np.int32)
            limits = draw_thresholds(seeded(seed, 0, 0), rule, heat)
            taken = below(convert(deltas, np.float32), limits)
            change = change + convert(select(taken & differ, deltas, 0), np.int64)
        words[a] ^= differ & ~taken
        words[b] ^= differ & taken
    return change


@Kernel
def temper_swaps(
    rows: Rows,
    scale: tuple[int, float, float],
    states: Array,
    totals: tuple[Array, Array],
    walk: Walk,
    first_block: int,
    end_block: int,
    words: Array,
    table: Array,
) -> None:
    """Reweight and sweep some blocks, as `temper_sites` does. `scale` has the largest field, and
    the unit and offset of the energy."""
    (reach, unit, offset), points = scale, walk.points
    for block in range(first_block, end_block):
        values, weights, score = states[block], get(totals[1], block), splat(0, np.int64, LANES)
        for a in range(len(words)):
            words[a] = 0
        for a in range(np.uint64(len(words))):
            word, deltas = below(0, get(values, a)), deltas_of(rows, None, words, a, np.int32)
            words[a], score = word, score + convert(select(word, deltas, 0), np.int64)
        for step in range(1, len(points)):
            beta, excess = points[step, 0], convert(score, np.float64) * unit + (offset - walk.zero)
            weights = weights - excess * (beta - points[step - 1, 0])
            seed = scalar_seed(walk.key, block, walk.first_sweep + step)
            heat = min(max(1 / (beta * unit), 1e-20), 1e30)
            score = score + _sweep(rows, reach, words, heat, seed, table)
        for a in range(len(words)):
            put(values, a, select(words[a], splat(1, np.int32, LANES), 0))
        put(totals[0], block, convert(score, np.float64) * unit + offset)
        put(totals[1], block, weights)
