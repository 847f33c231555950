"""A shop as an order on each machine, with the longest paths through it.

Machine m is a ring of links through the node n + m, where n is the number of times.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.tasks.project import Times
from ....analysis.tasks.shop import Shop
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.spans import span
from .orders import Ordering, carry, sort_by_keys


class Paths(NamedTuple):
    """`reach` is [side, node]: the longest path from the beginning through a task, and from it to
    the end. `own` has the part before the task, or after it, by its arcs alone."""

    options: Array
    durations: Array
    reach: Array
    own: Array
    places: Array
    critical: Array


@inlined
def measure(
    times: Times, shop: Shop, ordering: Ordering, paths: Paths, low: int, high: int
) -> None:
    """Update the paths, given that nothing has changed outside these places of the order."""
    order, (starts, others, gaps), size = ordering.order, shop.arcs, len(ordering.order)
    for place in range(low, high + 1):
        paths.places[order[place]] = place
    for side in range(2):
        reach, own, links = paths.reach[side], paths.own[side], ordering.links[side]
        for turn in range(size - 1 - high if side else low, size):
            time = order[np.uint64(size - 1 - turn if side else turn)]
            length = (0.0 if time == shop.last else -math.inf) if side else times.lower[time]
            for arc in span(starts[side], time):
                length = max(length, reach[others[side, arc]] + gaps[side, arc])
            own[time] = length
            reach[time] = max(length, reach[links[time]]) + paths.durations[time]


@inlined
def _link(links: Array, time: Any, before: Any) -> None:
    after = links[1, before]
    links[0, time], links[1, time], links[1, before], links[0, after] = before, after, time, time


@inlined
def load(
    times: Times, shop: Shop, ordering: Ordering, paths: Paths, least: Array, state: Array
) -> None:
    """Take the orders from a state. `least` has the lowest value of each variable."""
    links, size = ordering.links, len(ordering.order)
    for time in range(size):
        mode, column = shop.modes[time], times.columns[time]
        option = shop.options[time] + (int(state[mode] - least[mode]) if mode >= 0 else 0)
        paths.options[time], paths.durations[time] = option, shop.durations[option]
        ordering.keys[time] = state[column] if column >= 0 else -math.inf
    sort_by_keys(shop.arcs, ordering, True)
    idle = links.shape[1] - 1
    for node in range(links.shape[1]):
        links[0, node] = links[1, node] = idle if node < size else node
    for time in ordering.order:
        if size + shop.machines[paths.options[time]] < idle:
            _link(links, time, links[0, size + shop.machines[paths.options[time]]])
    measure(times, shop, ordering, paths, 0, size - 1)


@inlined
def may_pass(shop: Shop, paths: Paths, time: Any, other: Any, side: int) -> bool:
    """Tell whether a task surely need not come before another or, for the side 1, after it."""
    reach, durations, far = paths.reach, paths.durations, 1 - side
    for arc in span(shop.arcs.starts[far], time):
        node = shop.arcs.others[far, arc]
        may_lead = reach[far, node] - durations[node] >= reach[far, other]
        may_lead &= reach[side, node] <= reach[side, other] - durations[other]
        if node == other or (may_lead and (paths.places[node] < paths.places[other]) != side):
            return False
    return True


@inlined
def move(
    times: Times, shop: Shop, ordering: Ordering, paths: Paths, time: Any, option: int, before: Any
) -> None:
    """Give a task an option, and a place after a node of that option's machine."""
    links, size, place = ordering.links, len(ordering.order), paths.places[time]
    links[1, links[0, time]], links[0, links[1, time]] = links[1, time], links[0, time]
    _link(links, time, before)
    paths.options[time], paths.durations[time], target = option, shop.durations[option], place
    if before < size:
        target = max(target, paths.places[before])
    if links[1, time] < size:
        target = min(target, paths.places[links[1, time]])
    carry(shop.arcs, ordering, place, target)
    measure(times, shop, ordering, paths, min(place, target), max(place, target))
