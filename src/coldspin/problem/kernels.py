"""Energies of given states, 64 at a time, for terms of any degree."""

import numpy as np

from ..arrays import LANES, Array
from ..jit.kernel import Kernel, inlined
from ..jit.simd.vectors import load, retyped, select, store

# With fewer terms than this, reading the tallies would cost more than they save.
_LEAST_TALLIED = 2000


def add_terms(indices: Array, coefficients: Array, spin: bool, words: Array, totals: Array) -> None:
    """Add the terms' values in each packed state to `totals`, always in the same order.

    The values and the totals are both int64 or both float64. One kernel serves both.
    """
    values, is_real = np.ascontiguousarray(coefficients, totals.dtype), totals.dtype.kind == "f"
    tallies = np.empty((8 * (len(indices) >= _LEAST_TALLIED), 256), np.int64)
    add_values(indices, values.view(np.int64), is_real, spin, words, totals.view(np.int64), tallies)


@Kernel
def add_values(
    indices: Array,
    values: Array,
    is_real: bool,
    spin: bool,
    words: Array,
    totals: Array,
    tallies: Array,
) -> None:
    if is_real:
        _add(indices, retyped(values, np.float64), spin, words, retyped(totals, np.float64))
    elif len(tallies):
        _tally(indices, values, spin, words, totals, tallies)
    else:
        _add(indices, values, spin, words, totals)


@inlined
def _positive(indices: Array, term: int, spin: bool, units: Array) -> np.uint64:
    """Return the mask of the states in which a term's product is 1."""
    all_set, even_unset = ~np.uint64(0), ~np.uint64(0)
    for position in range(indices.shape[1]):
        all_set &= units[indices[term, position]]
        even_unset ^= ~units[indices[term, position]]
    return even_unset if spin else all_set


@inlined
def _add(indices: Array, coefficients: Array, spin: bool, words: Array, totals: Array) -> None:
    for block in range(len(words)):
        units, total = words[block], load(totals, block * LANES, LANES)
        for term in range(len(indices)):
            mask, value = _positive(indices, term, spin, units), coefficients[np.uint64(term)]
            if spin:
                total = select(mask, total + value, total - value)
            else:
                total = select(mask, total + value, total)
        store(totals, block * LANES, total)


@inlined
def _tally(
    indices: Array, coefficients: Array, spin: bool, words: Array, totals: Array, tallies: Array
) -> None:
    """Whole numbers add up in any order, so one sum serves the eight states of a byte of a mask."""
    for block in range(len(words)):
        units = words[block]
        for byte in range(8):
            for pattern in range(256):
                tallies[byte, pattern] = 0
        for term in range(len(indices)):
            mask, value = _positive(indices, term, spin, units), coefficients[np.uint64(term)]
            for byte in range(8):
                tallies[byte, mask >> np.uint64(8 * byte) & np.uint64(255)] += value
        for lane in range(LANES):
            total = totals[block * LANES + lane]
            for pattern in range(256):
                value = tallies[lane >> 3, pattern]
                total += value if pattern >> (lane & 7) & 1 else -value * spin
            totals[block * LANES + lane] = total
