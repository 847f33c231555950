"""States as rows of 32-bit words, and what selection and blind crossover do with them.

In each kernel a block takes a row at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from . import block
from .compiling import inlined, kernel, pasted
from .random import draw, seeded

THREADS = 128

_u32 = np.uint32


class Packed(NamedTuple):
    """`size` rows of `n` bits, from row `first` of `words`. A row's spare bits are clear."""

    words: Array
    first: int
    size: int
    n: int


@inlined
def width_of(rows: Packed) -> Any:
    return _u32((rows.n + 31) >> 5)


@pasted
def row_of(rows: Packed, number: Any) -> Array:
    start = (rows.first + np.int64(number)) * np.int64(width_of(rows))
    return rows.words[start : start + np.int64(width_of(rows))]


@inlined
def bit_of(row: Array, unit: Any) -> Any:
    return _u32(row[_u32(unit) >> _u32(5)] >> (_u32(unit) & _u32(31)) & _u32(1))


@inlined
def _below(end: Any, column: Any) -> Any:
    """Return the bits of a row's word that stand for the units below `end`."""
    count: Any = min(max(np.int64(end) - 32 * np.int64(column), 0), 32)
    return _u32((np.int64(1) << count) - 1)


@kernel(THREADS)
def copy_rows(source: Packed, target: Packed, moves: Array, count: int) -> None:
    """Make `count` moves. Each is a source row, a target row, and whether to mirror the state."""
    for move in range(np.int64(block.number()), count, np.int64(block.count())):
        old, new = row_of(source, moves[3 * move]), row_of(target, moves[3 * move + 1])
        for column in range(block.thread(), width_of(source), block.threads()):
            new[column] = old[column] ^ _below(source.n * np.int64(moves[3 * move + 2]), column)


@kernel(THREADS)
def randomise(rows: Packed, key: np.uint64) -> None:
    for number in range(block.number(), _u32(rows.size), block.count()):
        row, seed = row_of(rows, number), seeded(key, number, 0)
        for column in range(block.thread(), width_of(rows), block.threads()):
            row[column] = draw(seed, column) & _below(rows.n, column)


@kernel(THREADS)
def blend(mothers: Packed, fathers: Packed, children: Packed, cuts: int, key: np.uint64) -> None:
    """Cross rows at one or two random `cuts`, or at every unit if that is 0."""
    for number in range(block.number(), _u32(children.size), block.count()):
        mother, father = row_of(mothers, number), row_of(fathers, number)
        child, seed = row_of(children, number), seeded(key, number, 0)
        for column in range(block.thread(), width_of(children), block.threads()):
            taken = _u32(0) if cuts else draw(seed, column)
            for cut in range(cuts):
                place = np.int64(draw(seed, cut)) * (children.n + 1) >> 32
                taken = _u32(taken ^ ~_below(place, column))
            child[column] = mother[column] ^ ((mother[column] ^ father[column]) & taken)


@inlined
def warp_total(value: Any) -> Any:
    distance = 1
    while distance < block.WARP:
        value, distance = value + block.traded(value, distance), 2 * distance
    return value


@inlined
def add_up(totals: Array, index: Any, value: Any) -> None:
    """Add the values of all threads to one total."""
    value = warp_total(value)
    if block.thread() % block.WARP == 0:
        block.add(totals, index, value)


@kernel(THREADS)
def count_differences(first: Packed, second: Packed, totals: Array) -> None:
    for number in range(block.number(), _u32(first.size), block.count()):
        one, other, count = row_of(first, number), row_of(second, number), np.int64(0)
        for column in range(block.thread(), width_of(first), block.threads()):
            count += np.int64(block.set_bits(_u32(one[column] ^ other[column])))
        add_up(totals, number, count)


@kernel(block.WARP)
def weigh_bits(rows: Packed, weights: Array, share: int, totals: Array) -> None:
    """Sum weights over each row's set bits. Every `share` rows have the next row of `weights`.

    A block is one warp, so that floats are always added in the same order.
    """
    for number in range(np.int64(block.number()), rows.size, np.int64(block.count())):
        row, own, total = row_of(rows, number), weights[number // share], totals.dtype.type(0)
        for unit in range(block.thread(), _u32(rows.n), block.threads()):
            if bit_of(row, unit):
                total += own[unit]
        add_up(totals, number, total)
