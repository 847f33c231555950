"""Cluster crossover: trying the connected sets of units on which two states differ."""

from typing import Any

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import Array
from ...jit.kernel import Kernel, inlined

_ONE = np.uint64(1)


@inlined
def _adopt(
    rows: Rows, weak: int, kept: Array, waiting: Array, queue: Array, seed: Any
) -> tuple[int, Any]:
    """Flip each cluster of waiting units if that lowers the energy. A coin decides a tie."""
    starts, neighbours, weights, biases = rows
    total, largest = 0, np.uint64(0)
    for root in range(len(biases)):
        if not waiting[root]:
            continue
        waiting[root], queue[0] = 0, root
        head, end, change = np.uint64(0), _ONE, 0
        while head < end:
            unit = np.uint64(queue[head])
            field = np.int64(biases[unit])
            for k in range(np.uint64(starts[unit]), np.uint64(starts[unit + _ONE])):
                other = neighbours[k]
                field += weights[k] * kept[other]
                # Branches would be mispredicted here, so the queue is written either way.
                joins = waiting[other] & (abs(weights[k]) > weak)
                queue[end] = other
                waiting[other] ^= joins
                end += np.uint64(joins)
            change += (1 - 2 * kept[unit]) * field
            kept[unit] ^= 1
            head += _ONE
        seed = seed * np.uint64(6364136223846793005) + _ONE
        largest = end if end > largest else largest
        if change < np.int64(seed >> np.uint64(63)):
            total += change
        else:
            for at in range(end):
                kept[queue[at]] ^= 1
    return total, largest


@Kernel
def recombine(
    rows: Rows,
    weak: int,
    kept: Array,
    energies: Array,
    offered: Array,
    mirrored: bool,
    key: np.uint64,
    waiting: Array,
    queue: Array,
    largest: Array,
) -> None:
    """Give each kept state the better side of every cluster on which it differs from its offer.

    Weights up to `weak` do not join clusters. With `mirrored`, the clusters on which the two agree
    are then tried too. `largest` gets the size of the largest cluster on which they differ.
    """
    for row in range(len(kept)):
        state, offer = kept[row], offered[row]
        for agreeing in range(1 + mirrored):
            for unit in range(len(state)):
                waiting[unit] = state[unit] ^ offer[unit] ^ agreeing
            change, size = _adopt(rows, weak, state, waiting, queue, key ^ np.uint64(energies[row]))
            energies[row] += change
            if not agreeing:
                largest[row] = size
