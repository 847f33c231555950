"""Lists as rings of links, with their costs by the guide kept up to date, and a way back."""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.routes.guide import Guide
from ....arrays import Array
from ....jit.kernel import inlined

ARCS, COST, PENALTY, BROKEN = range(4)
LOGGED, TOUCHED, OPEN, WORK = range(4)
DUE, RATE, DEADLINE = range(3)
TIME, LATEST, TRIP, READY = range(4)
CLEAN, RETIMED, CHANGED = range(3)


class Rings(NamedTuple):
    """One thread's lists. An item that is in none has the owner `count`.

    `over` is [load, list], less the capacity. `times` is [clock, node], with the time, the latest
    that adds no lateness, and the step that leads there. `late` is [clock, list], with the cost and
    the overshoot of deadlines. `log` has the item, its list and the node before it for each change
    of this move. `penalties` are those of the loads and the clocks.
    """

    before: Array
    after: Array
    owners: Array
    legs: Array
    lengths: Array
    over: Array
    times: Array
    late: Array
    sums: Array
    counts: Array
    log: Array
    touched: Array
    marks: Array
    open: Array
    penalties: Array


@inlined
def fixed_cost(guide: Guide, route: Any, item: Any, length: Any) -> float:
    """Return what an item costs wherever it stands in a list that has `length` others."""
    home = np.uint64(guide.sites[guide.lists.n + route] - guide.lists.n)
    return float(
        guide.own[home, item] + guide.lengths[home, length + 1] - guide.lengths[home, length]
    )


@inlined
def _join(guide: Guide, rings: Rings, route: Any, a: Any, b: Any) -> None:
    leg = guide.arcs[guide.layers[route], guide.sites[a], guide.sites[b]]
    rings.sums[ARCS] += leg - rings.legs[a]
    rings.after[a], rings.before[b], rings.legs[a] = b, a, leg
    for clock in range(len(guide.steps) * (b < guide.lists.n)):
        step = guide.steps[clock, guide.layers[route], guide.sites[b], guide.sites[a]]
        rings.times[clock, b, TRIP], rings.times[clock, b, READY] = step[0], step[1]


@inlined
def shift(guide: Guide, rings: Rings, item: Any, route: Any, place: Any) -> None:
    """Put an item after the node `place` of a list, or take it out if it is there."""
    is_in = rings.owners[item] < guide.lists.count
    sign, others = 1.0 - 2 * is_in, np.int64(rings.lengths[route]) - is_in
    absent = guide.absent[item] if guide.lists.optional else 0.0
    rings.sums[COST] += sign * (fixed_cost(guide, route, item, others) - absent)
    for kind in range(guide.demands.shape[1]):
        old = rings.over[kind, route]
        rings.over[kind, route] = new = old + sign * guide.demands[item, kind]
        rings.sums[PENALTY] += rings.penalties[kind] * (max(new, 0.0) - max(old, 0.0))
        rings.sums[BROKEN] += int(new > 0) - int(old > 0)
    rings.lengths[route], rings.owners[item] = (
        others + 1 - is_in,
        guide.lists.count if is_in else route,
    )
    if is_in:
        rings.sums[ARCS] -= rings.legs[item]
        rings.legs[item] = 0
    else:
        _join(guide, rings, route, item, rings.after[place])
    _join(guide, rings, route, place, rings.after[item] if is_in else np.uint32(item))
    if rings.marks[route] == CLEAN:
        rings.touched[rings.counts[TOUCHED]] = route
        rings.counts[TOUCHED] += 1
    rings.marks[route] = CHANGED


@inlined
def put(guide: Guide, rings: Rings, item: Any, route: Any, place: Any) -> None:
    entry = rings.log[rings.counts[LOGGED]]
    entry[0], entry[1], entry[2] = item, route, place
    rings.counts[LOGGED] += 1
    shift(guide, rings, entry[0], entry[1], entry[2])


@inlined
def take(guide: Guide, rings: Rings, item: Any) -> None:
    put(guide, rings, item, rings.owners[item], rings.before[item])


@inlined
def go_back(guide: Guide, rings: Rings) -> None:
    for k in range(rings.counts[LOGGED] - 1, -1, -1):
        shift(guide, rings, rings.log[k, 0], rings.log[k, 1], rings.log[k, 2])


@inlined
def forget(rings: Rings) -> None:
    for k in range(rings.counts[TOUCHED]):
        rings.marks[rings.touched[k]] = CLEAN
    rings.counts[LOGGED] = rings.counts[TOUCHED] = 0


@inlined
def stepped(guide: Guide, clock: int, layer: Any, time: float, a: Any, b: Any) -> float:
    step = guide.steps[clock, layer, guide.sites[b], guide.sites[a]]
    return float(max(time + step[0], step[1]))


@inlined
def lateness(guide: Guide, clock: int, item: Any, time: float) -> tuple[float, float]:
    window = guide.windows[clock, item]
    return window[RATE] * max(time - window[DUE], 0.0), max(time - window[DEADLINE], 0.0)


@inlined
def retime(guide: Guide, rings: Rings) -> None:
    """Work out the clocks of the lists that have changed."""
    for k in range(rings.counts[TOUCHED] if len(guide.steps) else 0):
        route = rings.touched[k]
        end = np.uint32(guide.lists.n + route)
        for clock in range(len(guide.steps) if rings.marks[route] == CHANGED else 0):
            times, node, time, cost, overshoot = rings.times[clock], end, 0.0, 0.0, 0.0
            for _ in range(rings.lengths[route]):
                node = rings.after[node]
                times[node, TIME] = time = max(time + times[node, TRIP], times[node, READY])
                own = lateness(guide, clock, node, time)
                cost, overshoot = cost + own[0], overshoot + own[1]
            latest = math.inf
            while node != end:
                window = guide.windows[clock, node]
                latest = min(latest, max(min(window[DUE], window[DEADLINE]), times[node, TIME]))
                times[node, LATEST] = latest
                latest -= times[node, TRIP]
                node = rings.before[node]
            late, penalty = (
                rings.late[clock, route],
                rings.penalties[guide.demands.shape[1] + clock],
            )
            rings.sums[COST] += cost - late[0]
            rings.sums[PENALTY] += penalty * (overshoot - late[1])
            rings.sums[BROKEN] += int(overshoot > 0) - int(late[1] > 0)
            late[0], late[1] = cost, overshoot
            rings.counts[WORK] += 3 * rings.lengths[route]
        rings.marks[route] = RETIMED


@inlined
def load(guide: Guide, rings: Rings, links: Array) -> None:
    """Build the lists in which each node has this one after it, and sum their costs afresh."""
    _, n, count, optional = guide.lists
    cost, rings.sums[BROKEN] = guide.offset, 0
    for item in range(n):
        rings.owners[item], rings.legs[item] = count, 0
    for route in range(count):
        end, home = np.uint32(n + route), guide.sites[n + route] - n
        rings.legs[end] = rings.lengths[route] = 0
        _join(guide, rings, route, end, end)
        for kind in range(guide.demands.shape[1]):
            rings.over[kind, route] = -guide.capacities[route, kind]
            rings.sums[BROKEN] += rings.over[kind, route] > 0
        for clock in range(len(guide.steps)):
            rings.late[clock, route, 0] = rings.late[clock, route, 1] = 0
        item = links[end]
        while item < n:
            shift(guide, rings, item, np.uint32(route), rings.before[end])
            cost, item = cost + guide.own[home, item], links[item]
        cost += guide.lengths[home, rings.lengths[route]]
    for item in range(n * optional):
        cost += guide.absent[item] if rings.owners[item] == count else 0.0
    # Barred arcs have come and gone, and have taken digits with them.
    rings.sums[ARCS], rings.sums[COST] = 0, cost
    for node in range(n + count):
        rings.sums[ARCS] += rings.legs[node]
    retime(guide, rings)
    forget(rings)
