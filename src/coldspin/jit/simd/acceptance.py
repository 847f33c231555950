"""The Metropolis and Gibbs rules, 64 decisions at a time.

In general a flip is made when its energy change is below a random threshold. Where deltas are small
whole numbers, a cheaper form looks their probabilities up in a table.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import LANES, Array
from ..kernel import inlined
from .native import lookup
from .random import Generator, draw_bytes, draw_words
from .vectors import (
    Vector,
    below,
    convert,
    equal,
    interleave,
    larger,
    load,
    rarely,
    select,
    store,
    view,
)

TILE = 64
"""The number of units whose thresholds are drawn together, to stay in the first-level cache."""
LAST_DELTA = 15
"""The largest energy change that has its own entry in a table."""

Dice = tuple[Generator, Vector, np.uint64]
"""A generator, a spare random byte for each lane, and the mask of those that have been used."""

_LN2 = math.log(2)
_ROOT_HALF_BITS = 0x3F3504F3
# Above this temperature, more than one draw in twenty would run off the table's end.
_HOTTEST_TABLE = 2.2


class Rule(NamedTuple):
    """How flips are accepted. Below, x is the energy change over the temperature.

    Gibbs flips with probability 1 / (1 + exp(x)). Metropolis flips with probability
    min(1, exp(-x)), except that a tie has exp(-damping) and moves with |x| < damping are
    damped to match. A move and its reverse are damped alike, so detailed balance holds exactly.
    """

    gibbs: bool
    damping: float


Setting = tuple[Rule, float, Any]
"""The rule, the temperature, and a table for them."""


@inlined
def minus_log(x: Vector, shift: int) -> Vector:
    """Return -ln(x / 2**shift) for positive float32, within 4e-6."""
    bits = view(x, np.int32) - (_ROOT_HALF_BITS + (shift << 23))
    f = view((bits & 0x7FFFFF) + _ROOT_HALF_BITS, np.float32) - 1.0
    # The minimax fit of -ln(1 + f) / f for 1 + f between sqrt(1/2) and sqrt(2).
    fit = ((f * 0.143198776 - 0.223300769) * f + 0.254724599) * f - 0.33225872
    fit = (fit * f + 0.499850516) * f - 1.00001278
    return fit * f - convert(bits >> 23, np.float32) * _LN2


@inlined
def _thresholds(bits: Vector, rule: Rule, temperature: float) -> Vector:
    """Turn uniform uint32 into thresholds; smaller bits give a higher threshold."""
    odd = view((bits >> 1) | 1, np.int32)
    uniform = convert(odd, np.float32)
    if rule.gibbs:
        return minus_log(uniform / convert(odd ^ 0x7FFFFFFE, np.float32), 0) * temperature
    x = minus_log(uniform, 31)
    return select(below(x, rule.damping), x - rule.damping, x) * temperature


@inlined
def draw_thresholds(generator: Generator, rule: Rule, temperature: float) -> Vector:
    return _thresholds(draw_words(generator)[1], rule, temperature)


@inlined
def fill_thresholds(
    generator: Generator, rule: Rule, temperature: float, count: int, out: Array
) -> Generator:
    """Put `count` vectors of thresholds in `out`."""
    for k in range(count):
        generator, bits = draw_words(generator)
        store(out, k * LANES, _thresholds(bits, rule, temperature))
    return generator


@inlined
def suits_table(rule: Rule, temperature: float, reach: int) -> bool:
    """Tell whether deltas up to `reach` in size can be decided by table."""
    is_covered = reach <= LAST_DELTA or (reach < 2**7 and temperature < _HOTTEST_TABLE)
    # A table damps ties only, so no other delta may lie within the damping.
    return is_covered and temperature > 0 and rule.damping * temperature < 1


@inlined
def make_table(rule: Rule, temperature: float, scratch: Array) -> tuple[Vector, Vector]:
    """Return the high and low bytes of 2**16 times the chance of refusing deltas 0 to 15."""
    factor = math.exp(-1.0 / temperature)
    power = 65536.0
    scaled = power * math.exp(-rule.damping)
    for delta in range(16):
        scaled = power / (1 + power / 65536) if rule.gibbs else scaled
        refusal = 65535 - np.int64(scaled if scaled < 65535.0 else 65535.0)
        scratch[delta], scratch[16 + delta] = refusal >> 8, refusal & 255
        power *= factor
        scaled = power
    return load(scratch, 0, 16), load(scratch, 16, 16)


@inlined
def new_dice(generator: Generator) -> Dice:
    generator, low = draw_bytes(generator)
    return generator, low, np.uint64(0)


@inlined
def _extended(
    generator: Generator, rule: Rule, temperature: float, high: Vector, low: Vector
) -> tuple[Generator, Vector]:
    """Make thresholds by extending the draws, not replacing them, so the chances stay exact."""
    generator, more = draw_words(generator)
    leading = view(convert(view(interleave(low, high), np.int16), np.int32), np.uint32)
    return generator, _thresholds(((leading ^ 0xFFFF) << 16) | (more >> 16), rule, temperature)


@inlined
def accept_by_table(
    dice: Dice, rule: Rule, temperature: float, table: tuple[Vector, Vector], deltas: Vector
) -> tuple[Dice, np.uint64]:
    """Return the mask of accepted int8 deltas. Eight random bits settle most, 16 nearly all.

    A low byte is kept until it has had a say.
    """
    (generator, low, spent), downhill = dice, np.uint64(0)
    if rule.gibbs:  # It refuses a fall as often as it accepts the same rise.
        downhill, deltas = below(deltas, 0), larger(deltas, 0 - deltas)
    generator, high = draw_bytes(generator)
    entries = select(below(deltas, LAST_DELTA), deltas, LAST_DELTA)
    table_high, table_low = lookup(table[0], entries), lookup(table[1], entries)
    level = equal(high, table_high)
    if rarely(level & spent):
        generator, low, spent = new_dice(generator)
    accepted = below(table_high, high) | (level & ~below(low, table_low))
    spent |= level
    if rarely((level & equal(low, table_low)) | (accepted & below(LAST_DELTA, deltas))):
        generator, limits = _extended(generator, rule, temperature, high, low)
        accepted = below(convert(deltas, np.float32), limits) | below(deltas, 0)
        generator, low, spent = new_dice(generator)
    return (generator, low, spent), accepted ^ downhill
