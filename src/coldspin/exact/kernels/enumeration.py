"""The energies of all states, a block at a time, for terms of any degree.

A state is a number whose bit i says that bit i is set, or that spin i is +1. Its lowest bits pick a
vector lane, the next a table row and the rest a block. Each term is put in the row of its own
units, and a subset-sum transform (Walsh-Hadamard for spins) turns that table into energies. All
numbers are int64, so the energies are exact.
"""

from typing import NamedTuple

import numpy as np

from ...analysis.kernels.linear import INFEASIBLE
from ...arrays import Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.vectors import Vector, below, load, select, smallest, splat, store

BLOCK_BITS = 12
WIDTH = 16
BLOCK_SIZE = 1 << BLOCK_BITS


class BlockTerms(NamedTuple):
    """Terms in row order, with a value for each lane. `outer_masks` has a term's units beyond the
    block, and `outer_wanted` those that a product of literals wants set."""

    row_starts: Array
    outer_masks: Array
    outer_wanted: Array
    by_lane: Array
    spin: bool


class BlockRows(NamedTuple):
    """A constraint's sum is that of its entries for the lane, the table row and the outer bits."""

    by_lane: Array
    by_row: Array
    by_outer_bit: Array
    lower: Array
    upper: Array


@inlined
def _is_odd(bits: int) -> int:
    """Return the parity of the number of ones in up to 32 bits."""
    bits ^= bits >> 16
    bits ^= bits >> 8
    bits ^= bits >> 4
    return (0x6996 >> (bits & 15)) & 1


@inlined
def _gather(terms: BlockTerms, block: int, table: Array) -> None:
    """Put in each row the sum of its terms, given the values of the block's own units."""
    row_starts, outer_masks, outer_wanted, by_lane, spin = terms
    for row in range(np.uint64(BLOCK_SIZE // WIDTH)):
        total = splat(0, table.dtype, WIDTH)
        for term in range(row_starts[row], row_starts[row + np.uint64(1)]):
            outer = outer_masks[term] & block
            factor = 1 - 2 * _is_odd(outer) if spin else np.int64(outer == outer_wanted[term])
            total = total + load(by_lane, term * np.uint64(WIDTH), WIDTH) * factor
        store(table, row * np.uint64(WIDTH), total)


@inlined
def _butterfly(without: Vector, within: Vector, spin: bool) -> tuple[Vector, Vector]:
    """Return the energies at a unit's two values, from the terms without and with it."""
    return (without + within, without - within) if spin else (without, without + within)


@inlined
def _lesser(a: Vector, b: Vector) -> Vector:
    return select(below(a, b), a, b)


@inlined
def _transform(table: Array, spin: bool) -> Vector:
    """Turn terms into energies, two units at a time. Return the least energy in each lane."""
    stride, least = WIDTH, load(table, 0, WIDTH)
    while stride < BLOCK_SIZE:
        last = 4 * stride == BLOCK_SIZE
        for first in range(0, BLOCK_SIZE, 4 * stride):
            for at in range(first, first + stride, WIDTH):
                a, b = load(table, at, WIDTH), load(table, at + stride, WIDTH)
                c, d = load(table, at + 2 * stride, WIDTH), load(table, at + 3 * stride, WIDTH)
                (a, b), (c, d) = _butterfly(a, b, spin), _butterfly(c, d, spin)
                (a, c), (b, d) = _butterfly(a, c, spin), _butterfly(b, d, spin)
                store(table, at, a)
                store(table, at + stride, b)
                store(table, at + 2 * stride, c)
                store(table, at + 3 * stride, d)
                if last:
                    four = _lesser(_lesser(a, b), _lesser(c, d))
                    least = _lesser(least, four) if at else four
        stride *= 4
    return least


@inlined
def _rank_infeasible(rows: BlockRows, block: int, table: Array) -> Vector:
    """Give each infeasible state its rank in place of its energy. Return each lane's least."""
    for k in range(len(rows.lower)):
        outer = 0
        for bit in range(rows.by_outer_bit.shape[1]):
            outer += rows.by_outer_bit[k, bit] * (block >> bit & 1)
        lanes = load(rows.by_lane, k * WIDTH, WIDTH) + outer
        for row in range(BLOCK_SIZE // WIDTH):
            sums, energies = lanes + rows.by_row[k, row], load(table, row * WIDTH, WIDTH)
            broken = below(sums, rows.lower[k]) | below(rows.upper[k], sums)
            ranks = select(below(energies, INFEASIBLE), INFEASIBLE, energies) + 1
            store(table, row * WIDTH, select(broken, ranks, energies))
    least = load(table, 0, WIDTH)
    for at in range(WIDTH, BLOCK_SIZE, WIDTH):
        least = _lesser(least, load(table, at, WIDTH))
    return least


@Kernel
def scan_blocks(
    terms: BlockTerms, rows: BlockRows | None, blocks: Array, tables: Array, lowest: Array
) -> None:
    """Put each block's least energy in `lowest`, and its energies in the next of `tables`."""
    for step in range(len(blocks)):
        table = tables[step % len(tables)]
        _gather(terms, blocks[step], table)
        least = _transform(table, terms.spin)
        if rows is not None:
            least = _rank_infeasible(rows, blocks[step], table)
        lowest[step] = smallest(least)
