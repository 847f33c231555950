"""Linear constraints as running sums, and the moves that a replica proposes under them.

A group is a set of units of which a fixed number is set. Moves swap within it, so it always holds.
Every other constraint is a row with a running sum, and breaking it has a penalty.
"""

from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.linear import Linear, excess
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.simd.random import draw

_ONE = np.uint64(1)
# Enough to find a partner in most rows, and few enough to keep a hopeless visit cheap.
_PARTNER_TRIES = 6
# Set units are scarce in the rows that cross groups.
_HOLDER_TRIES = 64
_LONGEST_CHAIN = 16


class Tally(NamedTuple):
    """One replica's sums, the sums of the numbers of each row's set units, and each row's penalty.

    `order` lists each group's units with the set ones first, and `places` is its inverse.
    """

    sums: Array
    holders: Array
    penalties: Array
    order: Array
    places: Array


@inlined
def count_unit(linear: Linear, tally: Tally, unit: Any, sign: int) -> tuple[float, int]:
    """Add a unit to its rows or take it out. Return the changes in penalty and in broken rows."""
    penalty, broken, unit = 0.0, 0, np.uint64(unit)
    for k in range(np.uint64(linear.unit_starts[unit]), np.uint64(linear.unit_starts[unit + _ONE])):
        row = linear.unit_rows[k]
        before = excess(linear, row, tally.sums[row])
        tally.sums[row] += sign * linear.unit_values[k]
        tally.holders[row] += sign * np.int64(unit)
        after = excess(linear, row, tally.sums[row])
        penalty += tally.penalties[row] * (after - before)
        broken += int(after > 0) - int(before > 0)
    return penalty, broken


@inlined
def exchange(tally: Tally, a: Any, b: Any) -> None:
    order, places = tally.order, tally.places
    order[places[a]], order[places[b]] = b, a
    places[a], places[b] = places[b], places[a]


@inlined
def _crossing(linear: Linear, group: int, line: int) -> int:
    """Return the unit of a group on a line, or -1."""
    first, end = linear.group_starts[group], linear.group_starts[group + 1]
    low, size = first, end - first
    while size > 1:
        half = size >> 1
        low += half * (linear.lines[linear.group_units[low + half]] <= line)
        size -= half
    unit: int = linear.group_units[low]
    return unit if linear.lines[unit] == line else -1


@inlined
def _swap(linear: Linear, tally: Tally, state: Array, unit: int, seed: Any, move: Array) -> int:
    """Trade values within a group. If that crowds a line, its holder takes the line left free."""
    group = linear.groups[unit]
    first, count = linear.group_starts[group], linear.group_counts[group]
    unset = linear.group_starts[group + 1] - first - count
    if count == 0 or unset == 0:
        return 0
    pick = draw(seed, unset if state[unit] else count)[1]
    other = tally.order[first + pick + count * state[unit]]
    on, off = (other, unit) if state[unit] else (unit, other)
    move[0], move[1] = on, off
    line = linear.lines[on]
    if line < 0 or tally.sums[line] != 1 or linear.lines[off] == line:
        return 2
    holder = tally.holders[line]
    if linear.groups[holder] < 0 or linear.groups[holder] == group:
        return 2
    refuge = _crossing(linear, linear.groups[holder], linear.lines[off])
    if refuge < 0 or state[refuge]:
        return 2
    move[2], move[3] = refuge, holder
    return 4


@inlined
def _eject(linear: Linear, tally: Tally, state: Array, seed: Any, move: Array) -> int:
    """Extend a swap: a set unit makes room in a row of the new one, and its group moves to a row
    of the old one if it can. So two jobs trade machines."""
    on, off = move[0], move[1]
    first, count = linear.unit_starts[on], linear.unit_starts[on + 1] - linear.unit_starts[on]
    if count == 0 or linear.unit_starts[off] == linear.unit_starts[off + 1]:
        return 0
    seed, pick = draw(seed, count)
    row = linear.unit_rows[first + pick]
    refuge = linear.unit_rows[min(linear.unit_starts[off] + pick, linear.unit_starts[off + 1] - 1)]
    first, size = linear.row_starts[row], linear.row_starts[row + 1] - linear.row_starts[row]
    for _ in range(_HOLDER_TRIES):
        seed, pick = draw(seed, size)
        holder = linear.row_units[first + pick]
        group = linear.groups[holder]
        if state[holder] and group >= 0 and group != linear.groups[on]:
            first, end = linear.group_starts[group], linear.group_starts[group + 1]
            if end - first > _HOLDER_TRIES:
                return 0
            other = linear.group_units[first + draw(seed, end - first)[1]]
            for at in range(first, end):
                unit = linear.group_units[at]
                for k in range(linear.unit_starts[unit], linear.unit_starts[unit + 1]):
                    other = unit if linear.unit_rows[k] == refuge else other
            move[2], move[3] = other, holder
            return 0 if state[other] else 4
    return 0


@inlined
def _offset(linear: Linear, tally: Tally, state: Array, unit: int, seed: Any, move: Array) -> int:
    """Propose a flip with one that makes up for it in a row, preferably a row that it breaks."""
    first, end = linear.unit_starts[unit], linear.unit_starts[unit + 1]
    if first == end:
        return 0
    seed, chosen = draw(seed, end - first)
    chosen += first
    sign, at = 1 - 2 * state[unit], chosen
    for _ in range(end - first):
        row = linear.unit_rows[at]
        if excess(linear, row, tally.sums[row] + sign * linear.unit_values[at]):
            chosen = at
            break
        at = at + 1 if at + 1 < end else first
    row, rising = linear.unit_rows[chosen], sign * linear.unit_values[chosen] > 0
    first, size = linear.row_starts[row], linear.row_starts[row + 1] - linear.row_starts[row]
    for _ in range(_PARTNER_TRIES):
        seed, pick = draw(seed, size)
        other = linear.row_units[first + pick]
        falling = (1 - 2 * state[other]) * linear.row_values[first + pick] < 0
        if other != unit and falling == rising and linear.groups[other] < 0:
            move[0], move[1] = unit, other
            return 2
    return 0


@inlined
def _broken_row(linear: Linear, tally: Tally, move: Array, size: int) -> Any:
    """Return a broken row of the move's latest unit that is in one, or -1."""
    for back in range(size):
        unit = move[size - 1 - back]
        for k in range(linear.unit_starts[unit], linear.unit_starts[unit + 1]):
            if excess(linear, linear.unit_rows[k], tally.sums[linear.unit_rows[k]]):
                return np.int64(linear.unit_rows[k])
    return np.int64(-1)


@inlined
def chain(linear: Linear, tally: Tally, state: Array, unit: int, seed: Any, move: Array) -> int:
    """Flip a unit, and then others that mend what the last ones broke, as when a path is rerouted.
    Return how many there are, or 0 if the chain does not close."""
    size, row = 0, np.int64(0)
    while unit >= 0 and size < _LONGEST_CHAIN:
        move[size], size = unit, size + 1
        count_unit(linear, tally, unit, 1 - 2 * state[unit])
        row, unit, least = _broken_row(linear, tally, move, size), -1, 2**30
        if row < 0:
            break
        first, length = linear.row_starts[row], linear.row_starts[row + 1] - linear.row_starts[row]
        seed, place = draw(seed, length)
        for _ in range(min(length, _PARTNER_TRIES)):
            place = place + 1 if place + 1 < length else 0
            other = linear.row_units[first + place]
            sign = 1 - 2 * state[other]
            fits = (sign * linear.row_values[first + place] > 0) == (
                tally.sums[row] < linear.lower[row]
            )
            for k in range(size):
                fits &= move[k] != other
            if fits and linear.groups[other] < 0:
                broken = count_unit(linear, tally, other, sign)[1]
                count_unit(linear, tally, other, -sign)
                unit, least = (other, broken) if broken < least else (unit, least)
    for k in range(size):
        count_unit(linear, tally, move[k], 2 * state[move[k]] - 1)
    return size if row < 0 else 0


@inlined
def propose(
    linear: Linear, tally: Tally, state: Array, unit: int, paired: bool, seed: Any, move: Array
) -> int:
    """Put the units of a move in `move`, and return how many there are."""
    if linear.groups[unit] >= 0:
        if paired and linear.group_counts[linear.groups[unit]] > 1:
            return 0
        size = _swap(linear, tally, state, unit, seed, move)
        if paired:
            return _eject(linear, tally, state, draw(seed, 1)[0], move) if size == 2 else 0
        return size
    if paired:
        return _offset(linear, tally, state, unit, seed, move)
    move[0] = unit
    return 1
