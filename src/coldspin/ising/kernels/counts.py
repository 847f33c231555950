"""Metropolis sweeps of 64 replicas that count each unit's neighbours with bit-sliced adders.

A plane holds one word for each unit of a group, so an instruction serves 512 lanes. A count starts
so that its top plane is set where the flip's level is 0 or more. That plane and the lowest three
stay in registers, and the `depth` middle ones that high degrees need are in memory.
"""

from typing import Any

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import inlined, variant_of
from ...jit.simd.acceptance import TILE, Rule, fill_thresholds
from ...jit.simd.random import Generator, seeded
from ...jit.simd.sliced import (
    LEVELS,
    Odds,
    accept_by_digits,
    add,
    draw_pick,
    new_odds,
    picked_chance,
)
from ...jit.simd.vectors import (
    Vector,
    after,
    convert,
    flags_below,
    gather,
    join,
    lane_numbers,
    load,
    retyped,
    select,
    smallest,
    splat,
    store,
    view,
)
from .lanes import Units, prepare, sweep_planned, tile_by_threshold
from .slots import GROUP, Slots

MOST_GROUPS = 32
"""The most groups in a tile, so that their changes add up within five more planes."""

Count = tuple[Vector, Vector, Vector, Vector]
"""A count's planes of ones, twos and fours, and its top plane."""
Sums = tuple[Vector, ...]
"""The planes of the changes in half steps: four below the middle planes, and six above."""
Dice = tuple[tuple[Generator, Generator], int, float]
"""Two generators, the next lane that is picked, and its draw."""

_ONE, _GROUP = np.uint64(1), np.uint64(GROUP)
# Three planes overflow at most once in this many entries.
_CHUNK = np.uint64(8 * GROUP)
# Where the scratch memory has a count's planes, their sums, the flips, and room for other uses.
_COUNT, _SUMS, _FLIPS, _SPARE = (GROUP * plane for plane in (0, 32, 64, 65))
_MIDDLE, _MIDDLE_SUMS = _COUNT + 3 * GROUP, _SUMS + 4 * GROUP


@inlined
def _plane(number: Any, digit: int) -> Vector:
    return splat(-(number >> digit & 1), np.uint64, GROUP)


@inlined
def _slot(slots: Slots, words: Array, own: Vector, at: Any) -> Vector:
    signs = view(convert(load(slots.signs, at, GROUP), np.int64), np.uint64)
    return gather(words, slots.neighbours, at, GROUP) ^ signs ^ own


@inlined
def _count(slots: Slots, words: Array, group: Any, depth: int, scratch: Array) -> Count:
    at, last = np.uint64(slots.starts[group]), np.uint64(slots.starts[group + _ONE])
    own, start = load(words, slots.firsts[group], GROUP), -np.int64((last - at) >> np.uint64(4))
    ones, twos, fours = _plane(start, 0), _plane(start, 1), _plane(start, 2)
    top = ones ^ ones
    for digit in range(depth):
        store(scratch, _MIDDLE + digit * GROUP, _plane(start, digit + 3))
    while at < last:
        end, eights = at + _CHUNK if at + _CHUNK < last else last, top ^ top
        while at < end:
            a, b = _slot(slots, words, own, at), _slot(slots, words, own, at + _GROUP)
            ones, carry = add(ones, a, b)
            twos, carry = twos ^ carry, twos & carry
            fours, eights, at = fours ^ carry, eights | (fours & carry), at + _GROUP + _GROUP
        for digit in range(depth):
            plane = load(scratch, _MIDDLE + digit * GROUP, GROUP)
            store(scratch, _MIDDLE + digit * GROUP, plane ^ eights)
            eights = plane & eights
        top = top | eights
    return ones, twos, fours, top


@inlined
def _decide_pick(odds: Odds, odd: Any, lane: int, draw: float, depth: int, scratch: Array) -> None:
    """Decide a picked lane's flip. Its count and the flips are in `scratch`."""
    word, bit, level = np.uint64(lane >> 6), np.uint64(lane & 63), np.int64(0)
    for digit in range(depth + 3):
        level |= np.int64(scratch[np.uint64(_COUNT + digit * GROUP) + word] >> bit & _ONE) << digit
    at, passes = np.uint64(_FLIPS) + word, np.uint64(draw < picked_chance(odds, odd, level))
    scratch[at] = scratch[at] & ~(_ONE << bit) | passes << bit


@inlined
def _decide(
    dice: Dice, odds: Odds, odd: Any, count: Count, depth: int, scratch: Array
) -> tuple[Dice, Vector]:
    (generators, lane, draw), (ones, twos, fours, top) = dice, count
    planes, spare = (ones, twos, fours, load(scratch, _MIDDLE, GROUP)), after(scratch, _SPARE)
    (first, second), flips = accept_by_digits(generators, odds, odd, planes, spare)
    for digit in range(1, depth):
        flips = flips & (load(scratch, _MIDDLE + digit * GROUP, GROUP) ^ -1)
    while lane < GROUP * LANES:
        store(scratch, _COUNT, join(ones, twos))
        store(scratch, _COUNT + 2 * GROUP, fours)
        store(scratch, _FLIPS, flips)
        _decide_pick(odds, odd, lane, draw, depth, scratch)
        second, gap, draw = draw_pick(second, spare)
        flips, lane = load(scratch, _FLIPS, GROUP), lane + 1 + gap
    return ((first, second), lane - GROUP * LANES, draw), flips | (top ^ -1)


@inlined
def _add_changes(
    sums: Sums, odd: Any, count: Count, flips: Vector, depth: int, scratch: Array
) -> Sums:
    """Add the flips' changes to the sums, plus a top plane's worth to keep those positive."""
    (halves, s1, s2, s4, t1, t2, t4, t8, t16, t32), (ones, twos, fours, top) = sums, count
    halves, carry = halves ^ (flips & -odd), halves & flips & -odd
    s1, carry = add(s1, ones & flips, carry)
    s2, carry = add(s2, twos & flips, carry)
    s4, carry = add(s4, fours & flips, carry)
    for digit in range(depth):
        plane, at = load(scratch, _MIDDLE + digit * GROUP, GROUP), _MIDDLE_SUMS + digit * GROUP
        plane, carry = add(load(scratch, at, GROUP), plane & flips, carry)
        store(scratch, at, plane)
    t1, carry = add(t1, top | (flips ^ -1), carry)
    t2, carry = t2 ^ carry, t2 & carry
    t4, carry = t4 ^ carry, t4 & carry
    t8, carry = t8 ^ carry, t8 & carry
    return halves, s1, s2, s4, t1, t2, t4, t8, t16 ^ carry, t32 | (t16 & carry)


@inlined
def _total(sums: Sums, depth: int, scratch: Array) -> Vector:
    """Return each lane's sum over the units of a group."""
    halves, s1, s2, s4, t1, t2, t4, t8, t16, t32 = sums
    store(scratch, _SUMS, join(join(halves, s1), join(s2, s4)))
    store(scratch, _MIDDLE_SUMS + depth * GROUP, join(join(t1, t2), join(t4, t8)))
    store(scratch, _MIDDLE_SUMS + (depth + 4) * GROUP, join(t16, t32))
    total = splat(0, np.int32, LANES)
    for plane in range(depth + 9, -1, -1):
        count = splat(0, np.int8, LANES)
        for unit in range(GROUP):
            count = select(scratch[np.uint64(_SUMS + plane * GROUP + unit)], count + 1, count)
        total = total + total + convert(count, np.int32)
    return total


@inlined
def _sweep_tile(
    slots: Slots, tile: int, words: Array, generator: Generator, odds: Odds, scratch: Array
) -> Vector:
    first, end, depth = slots.tiles[tile], slots.tiles[tile + 1], slots.depths[tile]
    other, lane, draw = draw_pick(seeded(smallest(generator[0]), 0, 0), after(scratch, _SPARE))
    dice, zero = ((generator, other), lane, draw), splat(0, np.uint64, GROUP)
    sums = zero, zero, zero, zero, zero, zero, zero, zero, zero, zero
    for digit in range(depth + 1):
        store(scratch, _MIDDLE + digit * GROUP, zero)
        store(scratch, _MIDDLE_SUMS + digit * GROUP, zero)
    for group in range(np.uint64(first), np.uint64(end)):
        count, odd = _count(slots, words, group, depth, scratch), np.int64(slots.odd[group])
        dice, flips = _decide(dice, odds, odd, count, depth, scratch)
        # A short group ends a class. The units after it are at rest, and are rewritten as they are.
        at, size = slots.firsts[group], slots.firsts[group + _ONE] - slots.firsts[group]
        flips = flips & view(flags_below(lane_numbers(GROUP), size), np.uint64)
        store(words, at, load(words, at, GROUP) ^ flips)
        sums = _add_changes(sums, odd, count, flips, depth, scratch)
    half_steps = _total(sums, depth, scratch) - ((end - first) * GROUP << depth + 4)
    return convert(half_steps * slots.step >> 1, np.int64)


@variant_of(prepare, Slots)
def _(slots: Slots, rule: Rule, temperature: float, scratch: Array) -> Odds:
    return new_odds(rule, temperature, slots.step, scratch)


@variant_of(sweep_planned, Slots)
def _(
    slots: Slots,
    problem: tuple[Rows, None],
    tile: tuple[int, Units],
    words: Array,
    generator: Generator,
    setting: tuple[Rule, float, Odds],
    thresholds: Array,
) -> Vector:
    """Sweep a tile by counts, or by thresholds if it is too hot for the digits."""
    (rule, temperature, odds), (number, (first, end)), (rows, _) = setting, tile, problem
    if odds.levels <= LEVELS and rule.damping * temperature < slots.step / 2:
        return _sweep_tile(slots, number, words, generator, odds, retyped(thresholds, np.uint64))
    change = splat(0, np.int64, LANES)
    for low in range(first, end, TILE):
        units = low, low + TILE if low + TILE < end else end
        generator = fill_thresholds(generator, rule, temperature, units[1] - low, thresholds)
        change = change + tile_by_threshold(
            rows, None, words, units, thresholds, np.int16, np.int16
        )
    return change
