"""The energies of all states, a block at a time, for terms of any degree.

A state is a number whose bit i says that bit i is set, or that spin i is -1. Its lowest bits pick a
vector lane, the next a table row and the rest a block. Each term is put in the row of its own
units, and a subset-sum transform (Walsh-Hadamard for spins) turns that table into energies. Every
block starts from the coefficients, so rounding errors do not build up.
"""

import numpy as np

from .jit import Array, Kernel, inlined
from .vectors import below, load, select, smallest, splat, store

LANE_BITS = 4
BLOCK_BITS = 12
WIDTH = 1 << LANE_BITS


@inlined
def _is_odd(bits: int) -> int:
    """The parity of the number of ones in up to 32 bits."""
    bits ^= bits >> 16
    bits ^= bits >> 8
    bits ^= bits >> 4
    return (0x6996 >> (bits & 15)) & 1


@inlined
def _block_energies(masks: Array, by_lane: Array, spin: bool, block: int, table: Array) -> None:
    size = len(table)
    for at in range(0, size, WIDTH):
        store(table, at, splat(0, table.dtype, WIDTH))
    for term in range(len(masks)):
        outer, at = masks[term] >> BLOCK_BITS, masks[term] & (size - WIDTH)
        factor = 1 - 2 * _is_odd(outer & block) if spin else np.int64((outer & block) == outer)
        store(table, at, load(table, at, WIDTH) + load(by_lane, term * WIDTH, WIDTH) * factor)
    stride = WIDTH
    while stride < size:
        for first in range(0, size, 2 * stride):
            for at in range(first, first + stride, WIDTH):
                low, high = load(table, at, WIDTH), load(table, at + stride, WIDTH)
                store(table, at, low + high if spin else low)
                store(table, at + stride, low - high if spin else low + high)
        stride *= 2


@inlined
def _is_worse(energies: Array, states: Array, a: int, b: int) -> bool:
    return bool(energies[a] > energies[b] or (energies[a] == energies[b] and states[a] > states[b]))


@inlined
def _replace_worst(energies: Array, states: Array, energy: float, state: int) -> None:
    """Put a state in place of the root of a max-heap."""
    energies[0], states[0] = energy, state
    at, child = 0, 1
    while child < len(energies):
        if child + 1 < len(energies) and _is_worse(energies, states, child + 1, child):
            child += 1
        if not _is_worse(energies, states, child, at):
            return
        energies[at], energies[child] = energies[child], energies[at]
        states[at], states[child] = states[child], states[at]
        at, child = child, 2 * child + 1


@Kernel
def keep_lowest(
    masks: Array,
    by_lane: Array,
    spin: bool,
    num_states: int,
    first_block: int,
    table: Array,
    heap_energies: Array,
    heap_states: Array,
    lowest: Array,
) -> None:
    """Visit a block for each entry of `lowest`, which gets its least energy, and update the heap.

    `masks` holds each term's units as bits, and `by_lane` its value in each lane of row 0.
    """
    for step in range(len(lowest)):
        block = first_block + step
        _block_energies(masks, by_lane, spin, block, table)
        least = load(table, 0, WIDTH)
        for at in range(0, len(table), WIDTH):
            row = load(table, at, WIDTH)
            least = select(below(row, least), row, least)
        lowest[step] = smallest(least)
        if lowest[step] < heap_energies[0]:
            for at in range(min(len(table), num_states)):
                if table[at] < heap_energies[0]:
                    _replace_worst(heap_energies, heap_states, table[at], block << BLOCK_BITS | at)
