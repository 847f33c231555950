"""Energies of given states, 64 at a time, for terms of any degree."""

import numpy as np

from ..arrays import LANES, Array
from ..jit.kernel import Kernel, inlined
from ..jit.simd.vectors import load, retyped, select, store


def add_terms(indices: Array, coefficients: Array, spin: bool, words: Array, totals: Array) -> None:
    """Add the terms' values in each packed state to `totals`, always in the same order.

    The values and the totals are both int64 or both float64. One kernel serves both.
    """
    values, is_real = np.ascontiguousarray(coefficients, totals.dtype), totals.dtype.kind == "f"
    add_values(indices, values.view(np.int64), is_real, spin, words, totals.view(np.int64))


@Kernel
def add_values(
    indices: Array, values: Array, is_real: bool, spin: bool, words: Array, totals: Array
) -> None:
    if is_real:
        _add(indices, retyped(values, np.float64), spin, words, retyped(totals, np.float64))
    else:
        _add(indices, values, spin, words, totals)


@inlined
def _add(indices: Array, coefficients: Array, spin: bool, words: Array, totals: Array) -> None:
    for block in range(len(words)):
        units = words[block]
        total = load(totals, block * LANES, LANES)
        for term in range(len(indices)):
            all_set, even_unset = ~np.uint64(0), ~np.uint64(0)
            for position in range(indices.shape[1]):
                all_set &= units[indices[term, position]]
                even_unset ^= ~units[indices[term, position]]
            value = coefficients[np.uint64(term)]
            if spin:
                total = select(even_unset, total + value, total - value)
            else:
                total = select(all_set, total + value, total)
        store(totals, block * LANES, total)
