"""Building a schedule by giving each time in turn the first moment at which its tasks fit.

This is the serial scheme of Kelley (1963). A backward pass is the same in mirrored time.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.tasks.project import BEGIN, DEMANDS, END, LINE, Times
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.spans import span


class Timelines(NamedTuple):
    """The steps of each resource's load. The first is at minus infinity and the last is empty."""

    moments: Array
    loads: Array
    lasts: Array


@inlined
def _whole(amount: float) -> float:
    return float(np.ceil(amount - 1e-12 * abs(amount)))


@inlined
def use_at(times: Times, amounts: Array, use: Any, side: int) -> tuple[Any, Any, float, float]:
    """Return the place of a use's demands, its timeline, and its begin and end."""
    row = np.uint64(times.arcs.others.shape[1] + np.int64(use) * (DEMANDS + 2 * times.width))
    begin, end = -_whole(-amounts[row + np.uint64(BEGIN)]), _whole(amounts[row + np.uint64(END)])
    line = np.uint64(amounts[row + np.uint64(LINE)] + 0.5)
    return row + np.uint64(DEMANDS), line, -end if side else begin, -begin if side else end


@inlined
def _step_at(lines: Timelines, line: Any, moment: float) -> Any:
    step = lines.lasts[line]
    while lines.moments[step] > moment:
        step -= np.uint64(1)
    return step


@inlined
def _first_fit(
    times: Times, amounts: Array, lines: Timelines, use: Any, side: int, time: float
) -> float:
    (row, line, begin, end), width = use_at(times, amounts, use, side), np.uint64(times.width)
    step, last = _step_at(lines, line, time + begin), lines.lasts[line]
    while step < last and lines.moments[step] < time + end and begin < end:
        is_full = False
        for kind in range(width):
            demand = amounts[row + kind]
            is_full |= (lines.loads[step, kind] + demand > amounts[row + width + kind]) & (
                demand > 0
            )
        step += np.uint64(1)
        time = lines.moments[step] - begin if is_full else time
    return time


@inlined
def _occupy(
    times: Times, amounts: Array, lines: Timelines, use: Any, side: int, time: float
) -> float:
    """Add a task to its timeline, and return by how much it overloads that."""
    (row, line, begin, end), width = use_at(times, amounts, use, side), np.uint64(times.width)
    moments, loads, one, over = lines.moments, lines.loads, np.uint64(1), 0.0
    if end <= begin:
        return over
    begin, end, last = time + begin, time + end, lines.lasts[line]
    high = _step_at(lines, line, end)
    low = high
    while moments[low] > begin:
        low -= one
    opens, closes = np.uint64(moments[low] < begin), np.uint64(moments[high] < end)
    lines.lasts[line] = target = last + opens + closes
    # Going down, each step is copied to its new place, and those that are cut are copied twice.
    source, top = last, high + opens + closes
    while target >= low + opens:
        is_inside = target < top
        moments[target] = end if target == top else max(moments[source], begin)
        for kind in range(width):
            added = max(amounts[row + kind], 0.0) * is_inside
            loads[target, kind] = load = loads[source, kind] + added
            over = max(over, (load - amounts[row + width + kind]) * (added > 0))
        source -= one - closes * np.uint64(target == top)
        target -= one
    return over


@inlined
def build(
    times: Times, amounts: Array, lines: Timelines, order: Array, wishes: Array, side: int
) -> float:
    """Replace each wish by the first moment from then on that is possible. Return how far that
    oversteps bounds and capacities."""
    arcs, sign, size, over = times.arcs, 1.0 - 2 * side, len(order), 0.0
    for line in range(len(lines.lasts)):
        lines.lasts[line] = first = times.lines[line]
        lines.moments[first] = -math.inf
    for time in range(size):  # Those that cannot move go in before all others.
        if times.lower[time] == times.upper[time]:
            wishes[time] = times.lower[time]
            for use in span(times.uses, time):
                over += _occupy(times, amounts, lines, use, side, sign * wishes[time])
    for place in range(1, size):
        time = order[np.uint64(size - place if side else place)]
        least, most = times.lower[time], times.upper[time]
        moment = sign * min(max(wishes[time], least), most)
        for arc in span(arcs.starts[side], time):
            lag = _whole(amounts[arcs.values[side, arc]])
            moment = max(moment, sign * wishes[arcs.others[side, arc]] + lag)
        first, end = times.uses[time], times.uses[time + 1]
        use, settled, count = first, 0, (end - first) * (least < most)
        while settled < count:
            fit = _first_fit(times, amounts, lines, use, side, moment)
            settled, moment = settled + 1 if fit == moment else 1, fit
            use = use + 1 if use + 1 < end else first
        for use in range(first, first + count):
            over += _occupy(times, amounts, lines, use, side, moment)
        over += max(sign * moment - most, 0.0)
        wishes[time] = sign * moment if least < most else least
    return over
