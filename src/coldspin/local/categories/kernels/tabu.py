"""Tabu search for a colouring, over the vertices in conflict (Hertz and de Werra, 1987)."""

from typing import Any, NamedTuple

import numpy as np

from ....arrays import LANES, Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw_words, seeded
from ....jit.simd.vectors import below, load, lowest_bit, store
from ....jit.spans import rows_at, span
from .terms import relist

WIDTH = 16
"""A vertex's colours are padded to a multiple of this."""
NEVER = 2**30
"""A number above any vertex's weight of conflicts, and above any count of moves."""

_ONE = np.uint64(1)


class Edges(NamedTuple):
    """The graph's edges, with positive weights, in compressed rows."""

    starts: Array
    neighbours: Array
    weights: Array
    colours: int


class Walks(NamedTuple):
    """The tabu searches, a row per stream. For each vertex and colour, `costs` has the weight of
    the neighbours of that colour, and `expiries` the move from which it is allowed again.

    `troubled` lists the vertices in conflict, and `ranks` says where in it each one is, or -1.
    `counts` has the moves made (-1 before the first), the length of that list, the weight of the
    conflicts, its least so far, which is that of `best`, and the range of a tenure's random part.
    """

    colours: Array
    costs: Array
    expiries: Array
    troubled: Array
    ranks: Array
    counts: Array
    best: Array


MOVES, _TROUBLED, _TOTAL, LEAST, SPREAD = range(5)


@inlined
def _relist(walk: Walks, vertex: Any, in_conflict: bool) -> None:
    count = walk.counts[_TROUBLED]
    walk.counts[_TROUBLED] = relist(walk.troubled, walk.ranks, count, vertex, in_conflict)


@inlined
def _begin(edges: Edges, walk: Walks, width: int) -> None:
    colours, costs, counts = walk.colours, walk.costs, walk.counts
    counts[MOVES] = counts[_TROUBLED] = counts[_TOTAL] = 0
    for vertex in range(len(colours)):
        row = vertex * width
        for colour in range(width):
            is_padding = colour >= edges.colours
            costs[row + colour] = NEVER * is_padding
            walk.expiries[row + colour] = NEVER * (is_padding or colour == colours[vertex])
        for k in span(edges.starts, vertex):
            costs[np.uint64(row + colours[edges.neighbours[k]])] += edges.weights[k]
        walk.ranks[vertex], walk.best[vertex] = -1, colours[vertex]
        _relist(walk, vertex, costs[row + colours[vertex]] > 0)
        counts[_TOTAL] += costs[row + colours[vertex]]
    counts[_TOTAL] = counts[LEAST] = counts[_TOTAL] // 2


@inlined
def _best_moves(walk: Walks, width: int, ties: Array) -> int:
    """Put the best moves in `ties` and count them. One that beats the best state is never tabu."""
    costs, counts, lowest, found = walk.costs, walk.counts, NEVER // 2, 0
    now, record = counts[MOVES], max(counts[LEAST] - counts[_TOTAL], -NEVER)
    for rank in range(counts[_TROUBLED]):
        vertex = np.uint32(walk.troubled[rank])
        own = costs[np.uint64(vertex * width + walk.colours[vertex])]
        for at in range(vertex * width, (vertex + 1) * width, WIDTH):
            changes = load(costs, at, WIDTH) - own
            mask = below(load(walk.expiries, at, WIDTH), now) | below(changes, record)
            mask &= below(changes, lowest + 1)
            while mask:
                slot = np.uint64(at) + lowest_bit(mask)
                mask &= mask - _ONE
                change = costs[slot] - own
                found *= change >= lowest
                lowest = min(lowest, change)
                ties[np.uint64(found)] = slot
                found += (change == lowest) & (found < len(ties) - 1)
    return found


@inlined
def _recolour(edges: Edges, walk: Walks, width: int, slot: Any, chance: Any) -> None:
    colours, costs, counts = walk.colours, walk.costs, walk.counts
    vertex, new = slot // width, slot % width
    old, colours[vertex] = colours[vertex], new
    for k in span(edges.starts, vertex):
        other, weight = edges.neighbours[k], edges.weights[k]
        costs[np.uint64(other * width + old)] -= weight
        costs[np.uint64(other * width + new)] += weight
        if (colours[other] == old) | (colours[other] == new):
            _relist(walk, other, costs[other * width + colours[other]] > 0)
    _relist(walk, vertex, costs[slot] > 0)
    counts[_TOTAL] += costs[slot] - costs[vertex * width + old]
    # The tenure of Galinier and Hao (1999): 0.6 for each vertex in conflict, and a random part.
    tenure = counts[_TROUBLED] * 3 // 5 + (chance * counts[SPREAD] >> 8)
    walk.expiries[vertex * width + old], walk.expiries[slot] = counts[MOVES] + tenure, NEVER
    if counts[_TOTAL] <= counts[LEAST]:
        counts[LEAST] = counts[_TOTAL]
        for i in range(len(colours)):
            walk.best[i] = colours[i]


@Kernel
def search_colourings(edges: Edges, moves: int, walks: Walks, piece: Any) -> None:
    """Run tabu searches, making `moves` moves for each sweep."""
    sweeps, draws, ties = piece.sweeps, piece.scratch.picks[:LANES], piece.scratch.picks[LANES:]
    width = -(-edges.colours // WIDTH) * WIDTH
    for s in range(piece.first, piece.end):
        walk = rows_at(walks, s)
        if walk.counts[MOVES] < 0:
            _begin(edges, walk, width)
        for step in range(len(sweeps.temperatures)):
            generator = seeded(sweeps.key, s, sweeps.first + step)
            for turn in range(moves):
                if turn % LANES == 0:
                    generator, words = draw_words(generator)
                    store(draws, 0, words)
                walk.counts[MOVES] += 1
                found, draw = _best_moves(walk, width, ties), np.int64(draws[turn % LANES])
                if found:
                    _recolour(edges, walk, width, ties[(draw >> 8) * found >> 24], draw & 255)
