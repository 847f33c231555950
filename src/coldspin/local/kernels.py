"""The rules by which annealing adapts the penalty of each constraint, and its mix of moves.

After a sweep that ends infeasible, the broken rows' penalties grow; after a feasible one, all
decay. So a replica hovers at the edge of the feasible region, where the best states lie.
"""

from typing import Any

import numpy as np

from ..arrays import Array
from ..jit.kernel import inlined
from ..jit.simd.random import draw

_GROWTH, _DECAY, _SLOW_DECAY = 1.1, 0.96, 0.9995
# A lower penalty than this share of the temperature would hardly be felt.
_LEAST = 0.1
# Each way to move keeps this share of the time, and its record fades by this factor in a sweep.
_LEAST_SHARE, _FADING = 0.02, 0.98
SPENT, WON, TRIED, CHANCE = range(4)

COPIES_PER_SWEEP = 32
"""The most copies of a best state per sweep. A large problem cannot afford one at every move."""


@inlined
def adapted(
    penalty: float,
    is_broken: bool,
    is_feasible: bool,
    temperature: float,
    scale: float,
    highest: float,
) -> float:
    """Return a row's next penalty. `scale` is one over a typical coefficient of the row."""
    decay = 1.0 if temperature == 0 else _DECAY if is_feasible else _SLOW_DECAY
    penalty = min(penalty * (_GROWTH if is_broken else decay), highest * scale)
    return max(penalty, _LEAST * temperature * scale)


def new_ways(size: int, count: int) -> Array:
    """Return a record of so many ways to move for each replica. At first, only one is taken."""
    ways = np.zeros((size, CHANCE + 1, count))
    ways[:, CHANCE, 0] = 1
    return ways


@inlined
def chosen_way(ways: Array, seed: Any) -> tuple[Any, int]:
    seed, luck = draw(seed, 2**20)
    way, left = 0, luck / 2**20 - ways[CHANCE, 0]
    while left >= 0 and way + 1 < ways.shape[1] and ways[CHANCE, way + 1]:
        way += 1
        left -= ways[CHANCE, way]
    return seed, way


@inlined
def note_way(ways: Array, way: int, work: float, has_won: bool) -> None:
    ways[SPENT, way] += work
    ways[WON, way] += has_won
    ways[TRIED, way] += 1


@inlined
def review_ways(ways: Array, favour: Array) -> None:
    """Share the time among the first ways: by `favour` times the square of wins for work."""
    count = len(favour)
    spent, won, tried, total, chances = 1.0, 1.0, 1.0, 0.0, 0.0
    for way in range(count):
        spent, won, tried = spent + ways[SPENT, way], won + ways[WON, way], tried + ways[TRIED, way]
    for way in range(count):  # A way starts with one win at the usual cost.
        ways[CHANCE, way] = (
            favour[way] * ((ways[WON, way] + 1) / (ways[SPENT, way] + spent / won)) ** 2
        )
        total += ways[CHANCE, way]
    for way in range(count):
        each = (ways[SPENT, way] + 0.1 * spent / tried) / (ways[TRIED, way] + 0.1)
        ways[CHANCE, way] = (ways[CHANCE, way] / total + _LEAST_SHARE) / each
        chances += ways[CHANCE, way]
    for way in range(count):
        ways[CHANCE, way] /= chances
        for row in range(CHANCE):
            ways[row, way] *= _FADING
