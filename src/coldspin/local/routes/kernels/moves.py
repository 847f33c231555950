"""The moves of lists: a ruin, and then each item goes back to its cheapest place.

The guide proposes the places. A careful move has the rest of the graph price a few of those, and
any other asks it only about the outcome.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import undo
from ....analysis.routes.guide import Guide
from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.simd.random import draw
from .columns import Rest, tell
from .insertion import Manner, Shortlist, cheapest
from .links import (
    OPEN,
    Rings,
    put,
    retime,
    shift,
    take,
)
from .ruin import ruin, splice

NEAR, SCATTERED, REOPEN, SPLICE, CAREFUL_NEAR, CAREFUL_SCATTERED, WAYS = range(7)
SHORTLIST = 6
# The places that an item may try in full: after a ruin near one item, and after any other.
_REACH, _FAR_REACH = 96, 400
# Of 1,024 places, so many are overlooked, as in SISR.
_BLINKS = 10


class Plan(NamedTuple):
    """A sweep makes so many `moves`. `orders` has keys by which items go back, and `twins` gives
    lists that the guide cannot tell apart one number. `scales` has one over a typical amount of
    each load and clock, and `rates` the least cost of lateness. `held` lists clamped columns.
    `favour` weighs the wins of each way."""

    moves: int
    orders: Array
    twins: Array
    scales: Array
    rates: Array
    favour: Array
    held: Array
    has_rest: bool
    least_rest: float
    unit: float


@inlined
def _sort(plan: Plan, pool: Array, size: int, seed: Any) -> Any:
    seed, order = draw(seed, len(plan.orders))
    for k in range(size):
        seed, other = draw(seed, k + 1)
        pool[k], pool[other] = pool[other], pool[k]
    keys = plan.orders[order]
    for k in range(1, min(size, 100)):
        while k and keys[pool[k]] < keys[pool[k - 1]]:
            pool[k], pool[k - 1], k = pool[k - 1], pool[k], k - 1
    return seed


@inlined
def _shortlist(
    guide: Guide,
    rings: Rings,
    found: tuple[Shortlist, Shortlist],
    manner: Manner,
    item: Any,
    mate: Any,
    seed: Any,
) -> tuple[Any, int]:
    """Fill the first shortlist. If another item is the `mate`, add what that would then cost."""
    own, size, k = found[0], 0, -1
    several, one = (
        Manner(SHORTLIST, manner[1], manner[2], manner[3], manner[4]),
        Manner(1, 0, _BLINKS, False, manner[4]),
    )
    while k < size * (mate != item):
        route, place = own.places[k, 0], own.places[k, 1]
        if k >= 0:
            shift(guide, rings, item, route, place)
        retime(guide, rings)
        way = manner if mate == item else several if k < 0 else one
        seed, count = cheapest(
            guide, rings, own if k < 0 else found[1], way, item if k < 0 else mate, seed
        )
        if k >= 0:
            own.costs[k] += found[1].costs[0]
            shift(guide, rings, item, route, place)
        size, k = count if k < 0 else size, k + 1
    return seed, size


@inlined
def _recreate(
    guide: Guide,
    rings: Rings,
    rest: Rest,
    found: tuple[Shortlist, Shortlist],
    manner: Manner,
    pool: Array,
    seed: Any,
) -> tuple[Any, float]:
    """Put each item in its cheapest place. Return the rise in the rest, if that has been told."""
    count, (places, costs, _, _, _), rise = guide.lists.count, found[0], 0.0
    # A first stop seldom pays for its trip alone, nor does leaving out one of several.
    seed, whim = draw(seed, 8 * guide.lists.optional)
    seed, swayed = draw(seed, (len(pool) + 1) * (0 < whim < 4))
    for turn in range(len(pool)):
        item, mate = pool[turn], np.uint32(guide.mates[pool[turn], 0])
        if guide.mates[item, 2] == mate:  # A pickup alone would overload all that follows it.
            item, mate = mate, item
        for is_second in range(1 + (mate != item)):
            item, mate = (mate, item) if is_second else (item, mate)
            is_led = rings.owners[mate] < count
            if rings.owners[item] < count or (is_second and not is_led):
                continue
            awaited = item if is_led or is_second else mate
            seed, size = _shortlist(guide, rings, found, manner, item, awaited, seed)
            best, least = -1, guide.absent[item] + (guide.absent[mate] if awaited != item else 0.0)
            if turn < swayed or is_led:
                least = math.inf if whim > 1 or is_led else -math.inf
            is_careful = manner.size > 1 and awaited == item
            for k in range(-1 if is_careful else 0, size):
                cost, route, place = costs[k], places[k, 0], places[k, 1]
                if is_careful:
                    if k >= 0:
                        shift(guide, rings, item, route, place)
                    change = tell(guide, rings, rest, -1 if k < 0 else np.int64(route))
                    if k < 0:
                        rise += change
                        continue
                    undo(rest.journal, rest.memory)
                    shift(guide, rings, item, route, place)
                    cost += change
                if cost < least or (best < 0 and least == math.inf):
                    best, least = k, cost
            if best >= 0:
                put(guide, rings, item, places[best, 0], places[best, 1])
    return seed, rise


@inlined
def _reopen(guide: Guide, rings: Rings, pool: Array, size: int, seed: Any) -> Any:
    """Start an empty list or two. One with a fixed cost would never be the cheapest place."""
    seed, first = draw(seed, rings.counts[OPEN])
    seed, left = draw(seed, 4)
    for k in range(rings.counts[OPEN]):
        route = rings.open[(first + k) % rings.counts[OPEN]]
        seed, pick = draw(seed, size)
        if (
            left > 0
            and size
            and not rings.lengths[route]
            and rings.owners[pool[pick]] == guide.lists.count
        ):
            put(guide, rings, pool[pick], route, np.uint32(guide.lists.n + route))
            left -= 2
    return seed


@inlined
def make_move(
    guide: Guide,
    plan: Plan,
    rings: Rings,
    rest: Rest,
    found: tuple[Shortlist, Shortlist],
    pool: Array,
    choice: tuple[int, int, int, float],
    seed: Any,
) -> tuple[Any, float]:
    """Move in some way about an item. The way -1 builds all lists anew."""
    (way, centre, used, weight), n, size = choice, guide.lists.n, guide.lists.n
    if way == SPLICE:
        return splice(guide, rings, np.uint32(centre), pool, seed), 0.0
    is_near, is_careful = way in (NEAR, REOPEN, CAREFUL_NEAR), way > SPLICE
    for item in range(n if way < 0 else 0):
        pool[item] = item
        if rings.owners[item] < guide.lists.count:
            take(guide, rings, np.uint32(item))
    if way >= 0:
        seed, size = ruin(guide, rings, centre, is_near, way == REOPEN, used, pool, seed)
    seed, whim = draw(_sort(plan, pool, size, seed), 16)
    if way == REOPEN:
        seed = _reopen(guide, rings, pool, size, seed)
    # Where the guide sees little of the energy, its advice is often ignored.
    is_doubted = (is_careful or (plan.has_rest and guide.hint > 0)) and whim >= 8
    spreads, reach = whim % 4 > 0 and guide.lists.count > 1, _REACH if is_near else _FAR_REACH
    blinks = 64 * whim - 128 if is_doubted else _BLINKS
    manner = Manner(SHORTLIST if is_careful else 1, reach, blinks, spreads, weight)
    return _recreate(guide, rings, rest, found, manner, pool[:size], seed)
