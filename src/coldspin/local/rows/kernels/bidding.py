"""Wedelin's heuristic (1995) for set partitioning, with the memory of Bastert, Hummel and de Vries
(2010).

Each row in turn prices itself between its two cheapest columns, which is coordinate ascent on the
Lagrangian dual. It also pushes those two apart, ever harder, until the signs of the reduced costs
make a feasible state.
"""

from typing import Any, NamedTuple

import numpy as np

from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw, scalar_seed
from ....jit.spans import rows_at
from ....replicas.kernels.chains import Chains, keep_if_best

PUSH, RISE, MEMORY, CLIMBS = range(4)


class Partitioned(NamedTuple):
    """Rows that need at least one of their columns, allow at most one, or both."""

    starts: Array
    columns: Array
    needs: Array
    limits: Array
    costs: Array
    nudge: float
    """The least push, which breaks ties."""
    passes: int
    """The number of passes over the rows in a step."""
    first_rise: float
    memory: float
    noise: float
    loyalty: float
    hardest: float


class Bids(NamedTuple):
    reduced: Array
    pushes: Array
    prices: Array
    order: Array
    numbers: Array


@inlined
def _bid(problem: Partitioned, own: Bids, row: int) -> bool:
    """Update a row, and return whether it held before."""
    reduced, pushes, columns, memory = own.reduced, own.pushes, problem.columns, own.numbers[MEMORY]
    first, end = np.uint64(problem.starts[row]), np.uint64(problem.starts[row + 1])
    least, second, count = np.inf, np.inf, 0
    for k in range(first, end):
        count += reduced[columns[k]] < 0
        cost = reduced[columns[k]] + (1 - memory) * pushes[k]
        least, second = min(least, cost), min(second, max(least, cost))
    second = least + problem.nudge if second == np.inf else second
    change, push = (least + second) / 2, own.numbers[PUSH]
    change = change if problem.needs[row] else min(change, -own.prices[row])
    change = change if problem.limits[row] else max(change, -own.prices[row])
    own.prices[row] += change
    push = push / (1 - push) * (second - least) + problem.nudge * (push + 1e-3)
    for k in range(first, end):
        cost = reduced[columns[k]] + (1 - memory) * pushes[k] - change
        added = push if cost < 0 else -push
        reduced[columns[k]], pushes[k] = cost - added, memory * pushes[k] + added
    return not ((problem.needs[row] and count == 0) or (problem.limits[row] and count > 1))


@inlined
def _keep_if_feasible(problem: Partitioned, own: Bids, chains: Chains, number: int) -> bool:
    state, cost = chains.states[number], 0
    for column in range(len(problem.costs)):
        state[column] = own.reduced[column] < 0
        cost += state[column] * problem.costs[column]
    for row in range(len(problem.needs)):
        count = 0
        for k in range(problem.starts[row], problem.starts[row + 1]):
            count += state[problem.columns[k]]
        if (problem.needs[row] and count == 0) or (problem.limits[row] and count > 1):
            return False
    keep_if_best(chains, number, cost)
    return True


@inlined
def _restart(problem: Partitioned, own: Bids, best: Array, seed: np.uint64) -> None:
    """Reset the prices and the pushes, which feed on themselves and are no use to the next climb.
    The columns of the best state get a discount, so that the next climb ends near it."""
    seed, luck = draw(seed, 1024)
    discount = problem.loyalty * luck / 1024
    for column in range(len(problem.costs)):
        seed, luck = draw(seed, 2**20)
        own.reduced[column] = (
            problem.costs[column] + (problem.noise - discount * best[column]) * luck / 2**20
        )
    for k in range(len(own.pushes)):
        own.pushes[k] = 0
    for row in range(len(own.prices)):
        own.prices[row] = 0
    own.numbers[PUSH] = 0


@Kernel
def search_bids(problem: Partitioned, chains: Chains, bids: Bids, piece: Any) -> None:
    sweeps, lowest = piece.sweeps, piece.lowest
    for number in range(piece.first, piece.end):
        own = rows_at(bids, number)
        order, numbers = own.order, own.numbers
        for step in range(len(sweeps.temperatures)):
            seed = scalar_seed(sweeps.key, number, sweeps.first + step)
            for _ in range(problem.passes):
                broken = 0
                for place in range(len(order)):
                    seed, pick = draw(seed, len(order) - place)
                    order[place], order[place + pick] = order[place + pick], order[place]
                    broken += not _bid(problem, own, order[place])
                numbers[PUSH] += numbers[RISE]
                is_over = broken == 0 and _keep_if_feasible(problem, own, chains, number)
                if is_over or numbers[PUSH] > problem.hardest or numbers[CLIMBS] == 0:
                    # Later climbs are slower, which is better.
                    seed, luck = draw(seed, 1024)
                    numbers[CLIMBS] += 1
                    _restart(problem, own, chains.best_states[number], seed)
                    numbers[RISE] = problem.first_rise / np.sqrt(numbers[CLIMBS])
                    numbers[MEMORY] = problem.memory * luck / 1024
            lowest[step] = min(lowest[step], chains.best_energies[number])
