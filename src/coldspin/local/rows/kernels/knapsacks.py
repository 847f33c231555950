"""Tabu search on the core of a problem with a few long rows (Vasquez and Vimont, 2005).

Each move is the best of all flips and swaps, which vectors weigh 64 at a time. It lowers the
priced excess of the rows, among which the last asks for less than the best energy so far. A state
is tabu if it has been visited (Lai, Hao, Glover and Lü, 2018).
"""

from typing import Any, NamedTuple

import numpy as np

from ....arrays import LANES, Array
from ....jit.kernel import Kernel
from ....jit.simd.random import draw, scalar_seed
from ....jit.simd.vectors import below, load, lowest_bit, select, splat, store
from ....replicas.kernels.chains import Chains, keep_if_best


class Core(NamedTuple):
    """Rows say values'x <= bounds. The last column is zero, so that a swap with it is a flip."""

    values: Array
    bounds: Array
    prices: Array
    keys: Array
    """A random word for each column."""
    start: Array
    walk: int
    """How many moves are made before the search starts afresh."""
    moves: int
    """The number of moves in a step."""


class Walks(NamedTuple):
    changes: Array
    """What a flip of each column adds to each row, times its price, as float32."""
    excesses: Array
    visited: Array
    clocks: Array


@Kernel
def search_cores(core: Core, chains: Chains, walks: Walks, piece: Any) -> None:
    (rows, width), mask = core.values.shape, np.uint64(64 * walks.visited.shape[1] - 1)
    one, six, low = np.uint64(1), np.uint64(6), np.uint64(63)
    sweeps, lowest, spare = piece.sweeps, piece.lowest, piece.scratch.thresholds
    for number in range(piece.first, piece.end):
        state = chains.states[number]
        changes, visited = walks.changes[number], walks.visited[number]
        excesses, clock, key = walks.excesses[number], walks.clocks[number, 0], np.uint64(0)
        for column in range(width):
            key ^= core.keys[column] * np.uint64(state[column])
        for step in range(len(sweeps.temperatures)):
            seed = scalar_seed(sweeps.key, number, sweeps.first + step)
            for _ in range(core.moves):
                if clock % core.walk == 0:
                    for word in range(len(visited)):
                        visited[word] = 0
                    for row in range(rows):
                        excesses[row] = -core.bounds[row]
                    key = np.uint64(0)
                    for column in range(width):
                        seed, luck = draw(seed, 1024)
                        state[column] = luck < 1024 * core.start[column]
                        key ^= core.keys[column] * np.uint64(state[column])
                        for row in range(rows):
                            value = core.values[row, column]
                            excesses[row] += state[column] * value
                            changes[row, column] = (
                                (1 - 2 * state[column]) * value * core.prices[row]
                            )
                clock, is_feasible = clock + 1, True
                visited[(key & mask) >> six] |= one << (key & low)
                for row in range(rows - 1):
                    is_feasible &= excesses[row] <= 0
                    spare[LANES + row] = excesses[row] * core.prices[row]
                if is_feasible:
                    keep_if_best(chains, number, excesses[rows - 1])
                # Before any state is feasible, the energy does not count.
                wanted = chains.best_energies[number] - 1
                spare[LANES + rows - 1] = (excesses[rows - 1] - wanted) * core.prices[rows - 1]
                least, dropped, taken = np.float32(np.inf), width - 1, width - 1
                for one_column in range(width):
                    if not state[one_column] and one_column < width - 1:
                        continue
                    for first in range(0, width, LANES):
                        totals = splat(0, np.float32, LANES)
                        for row in range(rows):
                            base = spare[LANES + row] + changes[row, one_column]
                            excess = load(changes, row * width + first, LANES) + base
                            totals = totals + select(below(0, excess), excess, 0)
                        lanes = below(totals, least)
                        if lanes:
                            store(spare, 0, totals)
                        while lanes:
                            lane = np.int64(lowest_bit(lanes))
                            lanes &= lanes - one
                            place = (key ^ core.keys[one_column] ^ core.keys[first + lane]) & mask
                            if (
                                spare[lane] < least
                                and not (visited[place >> six] >> (place & low)) & one
                            ):
                                least, dropped, taken = spare[lane], one_column, first + lane
                for column in (dropped, taken):
                    key ^= core.keys[column]
                    for row in range(rows):
                        excesses[row] += (1 - 2 * state[column]) * core.values[row, column]
                        changes[row, column] = -changes[row, column]
                    state[column] ^= column < width - 1
            lowest[step] = min(lowest[step], chains.best_energies[number])
        walks.clocks[number, 0] = clock
