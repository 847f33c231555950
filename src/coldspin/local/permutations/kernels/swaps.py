"""Sweeps of a quadratic assignment. A swap is priced from two rows of each matrix (Burkard and
Rendl, 1984), in O(n), or in the number of flows that it touches."""

from typing import Any, NamedTuple

import numpy as np

from ....arrays import Array, aligned_zeros
from ....jit.kernel import Kernel, inlined
from ....jit.simd.acceptance import fill_thresholds
from ....jit.simd.random import seeded
from ....jit.simd.vectors import lane_total, load
from ....replicas.kernels.chains import Chains
from .slots import Slots, read, write

WIDTH = 16
"""The rows of both matrices are padded to a multiple of this."""


class Matrices(NamedTuple):
    """The energy is the constant, the slots' linear costs and half the sum of flow times distance.

    Both diagonals are zero. Unless both matrices are symmetric, each has its transpose beside it.
    The flows are either dense or in compressed rows, and the other form is empty.
    """

    slots: Slots
    flow: Array
    starts: Array
    columns: Array
    weights: Array
    distance: Array
    halves: int
    linear: Array
    """The cost of each item in each slot, or an empty array."""
    constant: float
    partners: int
    """How many swaps a sweep tries for each slot, up to 64."""


@inlined
def _dense_change(given: Matrices, placed: Array, r: int, s: int) -> float:
    """Return a swap's change. `placed` has the distances between slots, to be read along rows."""
    flow, width = given.flow, placed.shape[1]
    a, b = r * width, s * width
    total = (load(flow, a, WIDTH) - load(flow, b, WIDTH)) * (
        load(placed, b, WIDTH) - load(placed, a, WIDTH)
    )
    for k in range(WIDTH, width, WIDTH):
        more = load(flow, a + k, WIDTH) - load(flow, b + k, WIDTH)
        total = total + more * (load(placed, b + k, WIDTH) - load(placed, a + k, WIDTH))
    # The sum took the pair's own flows for lost.
    u, v = np.uint32(r), np.uint32(s)
    own = np.float64(flow[u, v] + flow[v, u]) * (placed[u, v] + placed[v, u])
    return float(lane_total(total) + 0.5 * given.halves * own)


@inlined
def _sparse_change(given: Matrices, order: Array, r: int, s: int) -> float:
    """Return slot r's share of the change from swapping r and s."""
    n, total, old, new = len(order), 0.0, given.distance[order[r]], given.distance[order[s]]
    for entry in range(given.starts[r], given.starts[r + 1]):
        column = given.columns[entry]
        half = n * (column >= n)
        item = half + order[column - half]
        if column - half == s:
            total += 0.5 * given.weights[entry] * (new[half + order[r]] - old[item])
        else:
            total += given.weights[entry] * (new[item] - old[item])
    return total


@inlined
def change(given: Matrices, order: Array, placed: Array, r: int, s: int) -> float:
    if len(placed):
        total = _dense_change(given, placed, r, s)
    else:
        total = _sparse_change(given, order, r, s) + _sparse_change(given, order, s, r)
    if len(given.linear):
        linear, a, b = given.linear, order[r], order[s]
        total += (linear[r, b] - linear[r, a]) + (linear[s, a] - linear[s, b])
    return total


@inlined
def swap(given: Matrices, order: Array, placed: Array, r: int, s: int) -> None:
    n = len(order)
    order[r], order[s] = order[s], order[r]
    if len(placed):
        first, second = placed[r], placed[s]
        for k in range(len(first)):
            first[k], second[k] = second[k], first[k]
        for half in range(given.halves):
            u, v = np.uint32(half * n + r), np.uint32(half * n + s)
            for k in range(n):
                placed[k, u], placed[k, v] = placed[k, v], placed[k, u]


@inlined
def energy_of(given: Matrices, order: Array, placed: Array) -> float:
    n, total, linear = len(order), 0.0, 0.0
    for k in range(0, placed.size, WIDTH):
        total += lane_total(load(given.flow, k, WIDTH) * load(placed, k, WIDTH))
    for r in range(len(given.starts) - 1):
        for entry in range(given.starts[r], given.starts[r + 1]):
            half = n * (given.columns[entry] >= n)
            item = half + order[given.columns[entry] - half]
            total += given.weights[entry] * given.distance[order[r], item]
    for r in range(len(given.linear)):
        linear += given.linear[r, order[r]]
    return total / 2 + linear + given.constant


@inlined
def place(given: Matrices, state: Array, order: Array, placed: Array) -> None:
    read(given.slots, state, order)
    n = len(order)
    for r in range(len(placed)):
        for half in range(given.halves):
            row, source = placed[r, half * n :], given.distance[order[r], half * n :]
            for k in range(n):
                row[k] = source[order[k]]


@Kernel
def _sweep(given: Matrices, chains: Chains, piece: Any, order: Array, placed: Array) -> None:
    n, sweeps, thresholds = len(order), piece.sweeps, piece.scratch.thresholds
    for stream in range(piece.first, piece.end):
        place(given, chains.states[stream], order, placed)
        energy, best = energy_of(given, order, placed), chains.best_energies[stream]
        if energy < best:
            best = energy
            write(given.slots, order, 0, chains.best_states[stream])
        for step, temperature in enumerate(sweeps.temperatures):
            generator, moved = seeded(sweeps.key, stream, sweeps.first + step), False
            # Partners lie up to half way round, and successive sweeps take them in turn.
            nearest = (sweeps.first + step) * given.partners % (n // 2)
            for r in range(n):
                generator = fill_thresholds(generator, sweeps.rule, 1.0, 1, thresholds)
                for k in range(given.partners):
                    s = r + 1 + nearest + k - n // 2 * (nearest + k >= n // 2)
                    s -= n * (s >= n)
                    delta = change(given, order, placed, r, s)
                    if delta < temperature * thresholds[k]:
                        swap(given, order, placed, r, s)
                        energy, moved = energy + delta, True
                        if energy < best:
                            best = energy
                            write(given.slots, order, 0, chains.best_states[stream])
            if moved:
                # Afresh, so that rounding does not pile up.
                energy = energy_of(given, order, placed)
            piece.lowest[step] = min(piece.lowest[step], energy)
        write(given.slots, order, 0, chains.states[stream])
        chains.energies[stream, 0], chains.best_energies[stream] = energy, best


@Kernel
def _price(given: Matrices, states: Array, changes: Array, order: Array, placed: Array) -> None:
    n, count = changes.shape[1:]
    for number, state in enumerate(states):
        place(given, state, order, placed)
        for r in range(n):
            for k in range(count):
                s = (r + 1 + k * (n - 1) // count) % n
                changes[number, r, k] = change(given, order, placed, r, s)


def memory(given: Matrices) -> tuple[Array, Array]:
    """Allocate work arrays per thread, not per replica, as they are as large as the matrices."""
    order = np.empty(len(given.distance), np.uint32)
    return order, aligned_zeros(given.flow.shape, given.flow.dtype.type)


def sweep(fixed: Any, chains: Any, piece: Any) -> None:
    _sweep(fixed[0], chains, piece, *memory(fixed[0]))


def some_changes(given: Matrices, states: Array) -> Array:
    """Return the changes of swapping each slot with evenly spaced others, as [state, slot, k]."""
    n = len(given.distance)
    changes = np.empty((len(states), n, min(n - 1, 2 * given.partners + 1)))
    _price(given, states, changes, *memory(given))
    return changes
