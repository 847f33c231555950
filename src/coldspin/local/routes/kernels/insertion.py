"""Finding the cheapest places for an item, by the guide."""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.routes.guide import Guide
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.simd.random import draw
from .links import (
    CLEAN,
    LATEST,
    OPEN,
    READY,
    TIME,
    TRIP,
    WORK,
    Rings,
    fixed_cost,
    lateness,
    stepped,
)

# Where there are too many places to try all, an item tries those beside so many neighbours.
_NEAR = 16


class Shortlist(NamedTuple):
    """The cheapest `places` so far, as (list, node before), in no order. `prices` has the penalty
    for the item's load in each list, and `rates` the least cost of lateness by each clock."""

    places: Array
    costs: Array
    lists: Array
    prices: Array
    rates: Array


class Manner(NamedTuple):
    """How to look: for so many places, among at most `reach` unless they are near, overlooking
    `blinks` in 1,024. If `spreads`, no list has two. Arcs count `weight` times."""

    size: int
    reach: int
    blinks: int
    spreads: bool
    weight: float


@inlined
def _delay(
    guide: Guide, rings: Rings, rates: Array, route: Any, place: Any, item: Any, most: float
) -> float:
    """Return what lateness an item would add after a place, or else something above `most`."""
    added, layer, n = 0.0, guide.layers[route], guide.lists.n
    for clock in range(len(guide.steps)):
        times, penalty = rings.times[clock], rings.penalties[guide.demands.shape[1] + clock]
        time = stepped(guide, clock, layer, times[place, TIME], place, item)
        cost, overshoot = lateness(guide, clock, item, time)
        added += cost + penalty * overshoot
        node = rings.after[place]
        if node < n and added < most:
            time = stepped(guide, clock, layer, time, item, node)
        is_late = rings.late[clock, route, 0] + rings.late[clock, route, 1] > 0
        while node < n and added < most:
            old = times[node, TIME]
            over = time - times[node, LATEST]
            if over <= 0 and (time >= old or not is_late):
                break
            if over > 0 and added + rates[clock] * over >= most:
                return math.inf
            new, had = lateness(guide, clock, node, time), lateness(guide, clock, node, old)
            added += new[0] - had[0] + penalty * (new[1] - had[1])
            node = rings.after[node]
            time = max(time + times[node, TRIP], times[node, READY])
            rings.counts[WORK] += 3
    return added


@inlined
def _note(found: Shortlist, manner: Manner, size: int, route: Any, place: Any, cost: float) -> Any:
    """Enter a place. Return the new size, and the cost that the next must beat."""
    worst, slot = 0, size
    for k in range(size):
        worst = k if found.costs[k] > found.costs[worst] else worst
        if found.places[k, 0] == route and (manner.spreads or found.places[k, 1] == place):
            slot = k
    slot = worst if slot == manner.size else slot
    if slot == size or cost < found.costs[slot]:
        found.places[slot, 0], found.places[slot, 1], found.costs[slot] = route, place, cost
    size, bar = max(size, slot + 1), -math.inf
    for k in range(size):
        bar = max(bar, found.costs[k])
    return size, bar if size == manner.size else math.inf


@inlined
def _beside_mates(guide: Guide, rings: Rings, item: Any) -> tuple[Any, Any, int]:
    """Return the list of an item's mates, and the first and the number of its places there."""
    (_, n, count, _), mate = guide.lists, guide.mates[item, 0]
    while mate != item and rings.owners[mate] == count:
        mate = guide.mates[mate, 0]
    route, leader, follower = rings.owners[mate], guide.mates[item, 1], guide.mates[item, 2]
    if route == count:
        return route, route, 0
    first = np.uint32(leader if leader >= 0 and rings.owners[leader] == route else n + route)
    node, places = rings.after[first], 1
    while node < n and node != follower:
        node, places = rings.after[node], places + 1
    return route, first, places


@inlined
def _choose_lists(
    guide: Guide, rings: Rings, found: Shortlist, reach: int, item: Any, extra: Any
) -> int:
    """Price the overload in each list, and return the number of `lists` to look through.

    Those are the ones with room or, if they have too many places, the ones that this move has
    touched and the empty ones. The `extra` one comes last.
    """
    prices, size, places = found.prices, np.uint64(0), 0
    for route in range(np.uint64(len(prices))):
        prices[route] = 0
    for kind in range(guide.demands.shape[1]):
        demand, penalty, over = guide.demands[item, kind], rings.penalties[kind], rings.over[kind]
        for route in range(np.uint64(len(prices))):
            prices[route] += penalty * (max(over[route] + demand, 0.0) - max(over[route], 0.0))
    for k in range(np.uint64(rings.counts[OPEN])):
        found.lists[size] = route = rings.open[k]
        has_room = prices[route] <= 0
        size, places = size + np.uint64(has_room), places + (rings.lengths[route] + 1) * has_room
    if places > reach:
        roomy, size = size, np.uint64(0)
        for k in range(roomy):
            found.lists[size] = route = found.lists[k]
            size += np.uint64((rings.marks[route] != CLEAN) | (rings.lengths[route] == 0))
    found.lists[size] = extra
    return int(size) + 1


@inlined
def cheapest(
    guide: Guide, rings: Rings, found: Shortlist, manner: Manner, item: Any, seed: Any
) -> tuple[Any, int]:
    """Fill the shortlist for an item, and return its size."""
    (_, n, count, _), prices = guide.lists, found.prices
    seed, pick = draw(seed, rings.counts[OPEN])
    lists = _choose_lists(guide, rings, found, manner.reach, item, rings.open[pick])
    bound, first, places = _beside_mates(guide, rings, item)
    size, bar, near = 0, math.inf, min(_NEAR, guide.neighbours.shape[1])
    work = near + rings.counts[OPEN] // 2
    # The turns go through the chosen lists and then the neighbours.
    for turn in range(1 if places else lists + near):
        if places:
            route, place, steps = bound, first, places
        elif turn < lists:
            route, place = found.lists[turn], np.uint32(n + found.lists[turn])
            steps = rings.lengths[route] + 1
            if steps > (manner.reach if turn + 1 < lists else 2):  # Only its two ends.
                place, steps = rings.before[place], 2
        else:
            other = guide.neighbours[item, turn - lists]
            route, place, steps = rings.owners[other], rings.before[other], 2
        if route == count or (prices[route] > 0 and prices[route] >= bar and size):
            continue
        price = prices[route] + fixed_cost(guide, route, item, rings.lengths[route])
        if steps > rings.lengths[route]:
            prices[route] = math.inf  # It has no more to offer.
        layer, site, work = guide.layers[route], guide.sites[place], work + steps
        out, into = guide.arcs[layer, guide.sites[item]], guide.into[layer, guide.sites[item]]
        for _ in range(steps):
            node = rings.after[place]
            detour = into[site] - rings.legs[place]
            site = guide.sites[node]
            cost = price + manner.weight * (detour + out[site])
            if guide.hint:  # Many places may tie.
                seed, luck = draw(seed, 1024)
                cost += manner.weight * guide.hint * luck / 2**14
            if cost < bar:
                if len(guide.steps):
                    cost += _delay(guide, rings, found.rates, route, place, item, bar - cost)
                    work += 3
                seed, luck = draw(seed, 1024)
                if not size or (cost < bar and luck >= manner.blinks):
                    size, bar = _note(found, manner, size, route, place, cost)
            place = node
    rings.counts[WORK] += work
    return seed, size
