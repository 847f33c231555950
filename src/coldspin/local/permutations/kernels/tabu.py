"""Iterated tabu search of a dense quadratic assignment (Taillard, 1991; Misevičius, 2012).

The change of every swap is kept. After a move, all but two rows of changes follow from one outer
product, so an iteration takes O(n^2).
"""

from typing import Any, NamedTuple

import numpy as np

from ....arrays import Array, aligned_zeros
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw_words, seeded
from ....jit.simd.vectors import below, load, lowest_bit, select, store
from ....replicas.kernels.chains import Chains
from .slots import write
from .swaps import WIDTH, Matrices, change, energy_of, memory, place, swap


class Tabu(NamedTuple):
    iterations: int
    """The number of tabu moves in a sweep."""
    sweeps: int
    """The length of a walk, which starts from the replica's state after `kicks` random swaps."""
    kicks: int
    least_tenure: int
    tenures: int


class Walks(NamedTuple):
    """Each replica's tabu walk, a row each. The replica takes only states that improve on it."""

    states: Array
    changes: Array
    """The change of swapping slots r and s, at [r, s] for r < s, and infinite elsewhere."""
    until: Array
    """The last iteration in which an item may not return to a slot, at [slot, item]."""
    ages: Array
    """The sweeps since the replica was last moved by other means."""


@inlined
def _choose(changes: Array, until: Array, order: Array, now: int, record: float) -> tuple[int, int]:
    """Return the cheapest swap that is allowed, or is cheaper than `record`."""
    least, u, v, width = np.inf, 0, 0, changes.shape[1]
    for r in range(len(order) - 1):
        first = (r + 1) // WIDTH * WIDTH
        lowest = load(changes, r * width + first, WIDTH)
        for k in range(first + WIDTH, width, WIDTH):
            more = load(changes, r * width + k, WIDTH)
            lowest = select(below(more, lowest), more, lowest)
        if not below(lowest, least):
            continue
        for k in range(first, width, WIDTH):
            mask = below(load(changes, r * width + k, WIDTH), least)
            while mask:
                s = k + int(np.int64(lowest_bit(mask)))
                mask &= mask - np.uint64(1)
                allowed = min(until[r, order[s]], until[s, order[r]]) < now
                if changes[r, s] < least and (allowed or changes[r, s] < record):
                    least, u, v = changes[r, s], r, s
    return u, v


@inlined
def _price(given: Matrices, order: Array, placed: Array, changes: Array, u: int, v: int) -> None:
    for s in range(len(order)):
        for r in u, v:
            if r != s:
                changes[min(r, s), max(r, s)] = change(given, order, placed, r, s)


@inlined
def _move(
    given: Matrices, order: Array, placed: Array, changes: Array, u: int, v: int, rows: Array
) -> None:
    n, width, flows, distances = len(order), changes.shape[1], rows[0], rows[1]
    for half in range(0, given.halves * n, n):
        a, b, c, d = given.flow[u, half:], given.flow[v, half:], placed[u, half:], placed[v, half:]
        for k in range(n):
            flows[k], distances[k] = a[k] - b[k], c[k] - d[k]
        for r in range(n - 1):
            flow, distance = flows[r], distances[r]
            for k in range((r + 1) // WIDTH * WIDTH, width, WIDTH):
                more = (load(flows, k, WIDTH) - flow) * (load(distances, k, WIDTH) - distance)
                store(changes, r * width + k, load(changes, r * width + k, WIDTH) + more)
    swap(given, order, placed, u, v)
    _price(given, order, placed, changes, u, v)


@Kernel
def _sweep(
    given: Matrices,
    tabu: Tabu,
    chains: Chains,
    walks: Walks,
    piece: Any,
    order: Array,
    placed: Array,
    rows: Array,
) -> None:
    n, sweeps, picks = len(order), piece.sweeps, piece.scratch.picks
    for stream in range(piece.first, piece.end):
        state, changes, until = chains.states[stream], walks.changes[stream], walks.until[stream]
        if walks.ages[stream] % tabu.sweeps:
            place(given, walks.states[stream], order, placed)
        for step in range(len(sweeps.temperatures)):
            generator = seeded(sweeps.key, stream, sweeps.first + step)
            age, lowest = walks.ages[stream] % tabu.sweeps, chains.energies[stream, 0]
            if age == 0:
                place(given, state, order, placed)
                for _ in range(tabu.kicks * (walks.ages[stream] > 0)):
                    generator, words = draw_words(generator)
                    store(picks, 0, words)
                    swap(given, order, placed, picks[0] % n, picks[1] % n)
                for r in range(n):
                    for s in range(changes.shape[1]):
                        changes[r, s] = change(given, order, placed, r, s) if r < s < n else np.inf
                    for s in range(n):
                        until[r, s] = -1
            energy = energy_of(given, order, placed)
            for now in range(age * tabu.iterations, (age + 1) * tabu.iterations):
                u, v = _choose(changes, until, order, now, lowest - energy)
                if u == v:
                    continue
                generator, words = draw_words(generator)
                store(picks, 0, words)
                until[u, order[u]] = now + tabu.least_tenure + picks[0] % tabu.tenures
                until[v, order[v]] = now + tabu.least_tenure + picks[1] % tabu.tenures
                energy += changes[u, v]
                _move(given, order, placed, changes, u, v, rows)
                # Kept changes of real numbers drift, so a record is checked.
                energy = energy_of(given, order, placed) if energy < lowest else energy
                if energy < lowest:
                    chains.energies[stream, 0] = lowest = energy
                    write(given.slots, order, 0, state)
                    if energy < chains.best_energies[stream]:
                        chains.best_energies[stream] = energy
                        write(given.slots, order, 0, chains.best_states[stream])
            walks.ages[stream] += 1
            piece.lowest[step] = min(piece.lowest[step], lowest)
            write(given.slots, order, 0, walks.states[stream])


def sweep(fixed: Any, streams: Any, piece: Any) -> None:
    changes = streams[1].changes
    rows = aligned_zeros((2, changes.shape[2]), changes.dtype.type)
    _sweep.apply(fixed, streams, [piece], memory(fixed[0]), [rows])
