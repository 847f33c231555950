"""Bit-sliced numbers, and the Metropolis rule for 512 of them at a time.

A plane is a vector with one binary digit of each number. A flip at level L costs L steps, and half
a step more in an odd group. It is accepted if twelve random digits fall below those of its chance,
which are Boolean functions of L's planes. One lane in 4,096 is picked out, and decided by what the
twelve digits leave over, so the chances are exact.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ..kernel import inlined
from .acceptance import Rule, minus_log
from .native import majority
from .random import Generator, draw_bytes
from .vectors import (
    Vector,
    below,
    convert,
    join,
    load,
    repeated,
    retyped,
    reversed_fours,
    splat,
    store,
    view,
)

WORDS = 8
"""The number of words in a plane."""
LEVELS = 16
"""The number of levels in the table. Higher ones must have chances too small for the digits."""

_DIGITS = 12
_PICKED = 2.0**-_DIGITS
_MEAN_GAP = -1 / math.log1p(-_PICKED)
# For even and then odd groups, the table has the digits of each four levels as the place of a
# function, the chances of the picked lanes, and the digits as numbers.
_CHANCES, _WHOLE, _ODD = 64, 96, 128


class Odds(NamedTuple):
    """The chances at one temperature. `levels` of them have digits; more than LEVELS is too hot."""

    table: Array
    levels: int
    ratio: float
    """The ratio of a level's chance to that of the level below."""


@inlined
def add(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """Return the sum of three planes, and the carry."""
    total = a ^ b ^ c
    return total, majority(a, b, c)


@inlined
def choose(mask: Vector, chosen: Vector, other: Vector) -> Vector:
    return other ^ (mask & (chosen ^ other))


@inlined
def new_odds(rule: Rule, temperature: float, step: int, scratch: Array) -> Odds:
    table, chances = retyped(scratch, np.uint32), retyped(scratch, np.float32)
    root, levels = math.exp(-step / 2 / temperature) if temperature > 0 else 0.0, 0
    for odd in range(2):
        base, power = odd * _ODD, root if odd else 1.0
        for level in range(LEVELS + 1):
            chance = power if level or odd else math.exp(-rule.damping) * (temperature > 0)
            whole = np.int64(chance * (2**_DIGITS / (1 - _PICKED)))
            table[base + _WHOLE + level], power = whole, power * root * root
            chances[base + _CHANCES + level] = chance * 2**_DIGITS - whole * (1 - _PICKED)
            levels = level + 1 if whole and level >= levels else levels
        for digit in range(_DIGITS):
            bits = below(0, load(table, base + _WHOLE, LEVELS) & 1 << digit)
            for four in range(4):
                table[base + 4 * digit + four] = (np.int64(bits) >> 4 * four & 15) * WORDS
    return Odds(table, levels, root * root)


@inlined
def _tabulate(ones: Vector, twos: Vector, functions: Array) -> None:
    """Store the sixteen Boolean functions of two planes. Bit k of a number is its value at k."""
    of_ones = join(join(ones & 0, ones ^ -1), join(ones, ones | -1))
    both, clear = repeated(ones & twos, 4), repeated((ones ^ -1) & twos, 4)
    low = of_ones & repeated(twos ^ -1, 4)
    store(functions, 0, join(join(low, low | clear), join(low | both, low | both | clear)))


@inlined
def _digits(
    odds: Odds, at: Any, planes: tuple[Vector, ...], functions: Array, fours: int
) -> Vector:
    digits = load(functions, odds.table[at], WORDS)
    if fours > 1:
        digits = choose(planes[2], load(functions, odds.table[at + np.uint64(1)], WORDS), digits)
    if fours > 2:
        low = load(functions, odds.table[at + np.uint64(2)], WORDS)
        high = load(functions, odds.table[at + np.uint64(3)], WORDS)
        digits = choose(planes[3], choose(planes[2], high, low), digits)
    return digits


@inlined
def _draw_two(
    dice: tuple[Generator, Generator],
) -> tuple[tuple[Generator, Generator], Vector, Vector]:
    """Draw from two generators, which need not wait for each other."""
    (first, a), (second, b) = draw_bytes(dice[0]), draw_bytes(dice[1])
    return (first, second), view(a, np.uint32), view(b, np.uint32)


@inlined
def _compare(
    draws: tuple[Vector, ...],
    odds: Odds,
    odd: int,
    planes: tuple[Vector, ...],
    functions: Array,
    fours: int,
) -> Vector:
    """Compare the random digits with the chances', last first.

    Six draws give the high digits, and the low digits of other units in other replicas. So no
    replica meets a bit twice, and one decision in 64 depends on a bit that another has seen.
    """
    accepted, at = splat(0, np.uint64, WORDS), np.uint64(odd * _ODD)
    for is_high in range(2):
        for bits in draws:
            own = view(bits if is_high else reversed_fours(bits), np.uint64)
            accepted = majority(_digits(odds, at, planes, functions, fours), own, accepted)
            at += np.uint64(4)
    return accepted


@inlined
def accept_by_digits(
    dice: tuple[Generator, Generator],
    odds: Odds,
    odd: int,
    planes: tuple[Vector, ...],
    functions: Array,
) -> tuple[tuple[Generator, Generator], Vector]:
    """Return which lanes accept their flips, given levels from 0 to 15 in four planes."""
    dice, a, b = _draw_two(dice)
    dice, c, d = _draw_two(dice)
    dice, e, f = _draw_two(dice)
    draws = a, b, c, d, e, f
    _tabulate(planes[0], planes[1], functions)
    if odds.levels <= 4:
        return dice, _compare(draws, odds, odd, planes, functions, 1) & (
            (planes[2] | planes[3]) ^ -1
        )
    if odds.levels <= 8:
        return dice, _compare(draws, odds, odd, planes, functions, 2) & (planes[3] ^ -1)
    return dice, _compare(draws, odds, odd, planes, functions, 4)


@inlined
def draw_pick(generator: Generator, scratch: Array) -> tuple[Generator, Any, float]:
    """Return how many lanes come before the next picked one, and a uniform draw for it."""
    generator, bits = draw_bytes(generator)
    uniform = convert(view(view(bits, np.uint32) >> 1 | 1, np.int32), np.float32)
    numbers = retyped(scratch, np.float32)
    store(numbers, 0, uniform)
    draw = numbers[1] * 2.0**-31
    store(numbers, 0, minus_log(uniform, 31))
    return generator, np.int64(abs(numbers[0]) * _MEAN_GAP), draw


@inlined
def picked_chance(odds: Odds, odd: int, level: Any) -> float:
    at = odd * _ODD + _CHANCES + (level if level < LEVELS else LEVELS)
    chance = np.float64(retyped(odds.table, np.float32)[np.uint64(at)])
    while level > LEVELS and chance > 2.0**-32:
        chance, level = chance * odds.ratio, level - 1
    return chance
