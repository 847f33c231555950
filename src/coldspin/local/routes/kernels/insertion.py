"""Finding the cheapest places for an item, by the guide."""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.routes.guide import Guide
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.simd.random import draw
from .links import LATEST, OPEN, TIME, WORK, Rings, fixed_cost, lateness, overload, stepped

# Where there are too many places to try all, an item tries those beside so many neighbours.
_NEAR = 20


class Shortlist(NamedTuple):
    """The cheapest `places` so far, as (list, node before), in no order. `prices` has what the
    item costs anywhere in each list, and `rates` the least cost of lateness by each clock."""

    places: Array
    costs: Array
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
        last, node = item, rings.after[place]
        is_late = rings.late[clock, route, 0] + rings.late[clock, route, 1] > 0
        while node < n and added < most:
            time, old = stepped(guide, clock, layer, time, last, node), times[node, TIME]
            over = time - times[node, LATEST]
            if over <= 0 and (time >= old or not is_late):
                break
            if over > 0 and added + rates[clock] * over >= most:
                return math.inf
            new, had = lateness(guide, clock, node, time), lateness(guide, clock, node, old)
            added += new[0] - had[0] + penalty * (new[1] - had[1])
            last, node = node, rings.after[node]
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
def cheapest(
    guide: Guide, rings: Rings, found: Shortlist, manner: Manner, item: Any, seed: Any
) -> tuple[Any, int]:
    """Fill the shortlist for an item, and return its size."""
    (_, n, count, _), lists, prices = guide.lists, rings.counts[OPEN], found.prices
    bound, first, places = _beside_mates(guide, rings, item)
    roomy = 0
    for k in range(lists):
        route = rings.open[k]
        prices[route, 0] = over = overload(guide, rings, route, item, 1.0)[0]
        prices[route, 1] = over + fixed_cost(guide, route, item, rings.lengths[route])
        roomy += (rings.lengths[route] + 1) * (over <= 0)
    is_full, size, bar, work = roomy <= manner.reach, 0, math.inf, 2 * lists
    near = min(_NEAR, guide.neighbours.shape[1]) * (roomy < n + lists or not is_full)
    # The turns go through the lists with room, the neighbours, and the ends of the other lists.
    for turn in range(1 if places else 2 * lists + near):
        if places:
            route, place, steps = bound, first, places
        elif lists <= turn < lists + near:
            other = guide.neighbours[item, turn - lists]
            route, place, steps = rings.owners[other], rings.before[other], 2
            if route == count or (is_full and prices[route, 0] <= 0):
                continue
        else:
            route = rings.open[turn if turn < lists else turn - lists - near]
            if (is_full and prices[route, 0] <= 0) != (turn < lists):
                continue
            place = np.uint32(n + route) if turn < lists else rings.before[n + route]
            steps = rings.lengths[route] + 1 if turn < lists else min(rings.lengths[route] + 1, 2)
        price = prices[route, 1]
        if price >= bar and prices[route, 0] > 0:
            continue
        layer, site, work = guide.layers[route], guide.sites[place], work + steps
        out, into = guide.arcs[layer, item], guide.into[layer, item]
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
    rings.counts[WORK] += work + near
    return seed, size
