"""Annealing of lists by ruin and recreate, under adaptive penalties.

The guide proposes a place for each item. A careful move has the rest of the graph price a few of
those, and any other asks it only about the outcome. Each way gets time as it has earned it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import Journal, Wiring, undo
from ....analysis.routes.guide import Guide
from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw, scalar_seed
from ....replicas.kernels.chains import Chains, Sweeps, copy_units, keep_if_best
from ...general.kernels.sweeps import Rules, Tallies, adapt, breaches, refresh
from ...kernels import adapted, chosen_way, note_way, review_ways
from .columns import Rest, read_links, store, tell
from .insertion import Manner, Shortlist, cheapest
from .links import (
    ARCS,
    BROKEN,
    COST,
    LOGGED,
    OPEN,
    PENALTY,
    WORK,
    Rings,
    forget,
    go_back,
    load,
    put,
    retime,
    shift,
    take,
)
from .ruin import ruin, splice

NEAR, SCATTERED, SPLICE, CAREFUL_NEAR, CAREFUL_SCATTERED, WAYS = range(6)
SHORTLIST = 6
# The places that an item may try in full: after a ruin near one item, and after any other.
_REACH, _FAR_REACH = 96, 400
_STAYS = 16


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


class Habits(NamedTuple):
    """Each replica's penalties for loads and clocks, and its record of the ways to move."""

    penalties: Array
    ways: Array


@inlined
def _open_lists(
    guide: Guide, plan: Plan, rings: Rings, spare: Array, all_: bool, seed: Any
) -> tuple[Any, int]:
    """Offer the lists that are in use and a few empty ones of each kind. Count the first."""
    count, size, used = guide.lists.count, 0, 0
    seed, first = draw(seed, count)
    for route in range(count):
        spare[route] = 0
    for turn in range(count):
        route = (first + turn) % count
        is_used, twin = rings.lengths[route] > 0, plan.twins[route]
        spare[twin] += not is_used
        if is_used or spare[twin] <= 2 or all_:
            seed, other = draw(seed, size + 1)
            rings.open[size], size, used = rings.open[other], size + 1, used + is_used
            rings.open[other] = route
    rings.counts[OPEN] = size
    return seed, used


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
def _recreate(
    guide: Guide,
    rings: Rings,
    rest: Rest,
    found: Shortlist,
    manner: Manner,
    pool: Array,
    seed: Any,
) -> tuple[Any, float]:
    """Put each item in its cheapest place. Return the rise in the rest, if that has been told."""
    is_careful, rise = manner.size > 1, 0.0
    # A first stop seldom pays for its trip alone, nor does leaving out one of several.
    seed, whim = draw(seed, 8 * guide.lists.optional)
    seed, swayed = draw(seed, (len(pool) + 1) * (0 < whim < 4))
    for turn in range(len(pool)):
        item = pool[turn]
        retime(guide, rings)
        seed, size = cheapest(guide, rings, found, manner, item, seed)
        best, least = -1, guide.absent[item]
        if turn < swayed:
            least = math.inf if whim > 1 else -math.inf
        for k in range(-1 if is_careful else 0, size):
            cost, route, place = found.costs[max(k, 0)], found.places[k, 0], found.places[k, 1]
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
            put(guide, rings, item, found.places[best, 0], found.places[best, 1])
    return seed, rise


@inlined
def _total(rings: Rings, weight: float) -> float:
    return float(weight * rings.sums[ARCS] + rings.sums[COST] + rings.sums[PENALTY])


@inlined
def _energy(guide: Guide, rings: Rings, rest: Rest) -> float:
    arcs = 0.0 if guide.hint else rings.sums[ARCS]
    return float(arcs + rings.sums[COST] + rest.memory[rest.wiring.objective])


@inlined
def _score(guide: Guide, rules: Rules, rings: Rings, rest: Rest) -> float:
    energy = _energy(guide, rings, rest)
    broken = (
        rings.sums[BROKEN]
        + breaches(rest.wiring, rest.memory, rest.penalties)[0]
        + np.rint(energy / guide.barred)
    )
    return float(rules.unscored * (1 + min(broken, 1e6)) if broken > 0 else energy)


@inlined
def _adapt_own(guide: Guide, plan: Plan, rules: Rules, rings: Rings, heat: float, ok: bool) -> None:
    loads = guide.demands.shape[1]
    for kind in range(len(rings.penalties)):
        is_broken = False
        for route in range(guide.lists.count):
            if kind < loads:
                is_broken |= rings.over[kind, route] > 0
            else:
                is_broken |= rings.late[kind - loads, route, 1] > 0
        limits = plan.scales[kind], rules.highest_penalty
        rings.penalties[kind] = adapted(rings.penalties[kind], is_broken, ok, heat, *limits)


@inlined
def _make_move(
    guide: Guide,
    plan: Plan,
    rings: Rings,
    rest: Rest,
    found: Shortlist,
    pool: Array,
    choice: tuple[int, int, int, float],
    seed: Any,
) -> tuple[Any, float]:
    """Move in some way about an item. The way -1 builds all lists anew."""
    (way, centre, used, weight), n, size = choice, guide.lists.n, guide.lists.n
    if way == SPLICE:
        return splice(guide, rings, np.uint32(centre), pool, seed), 0.0
    is_near, is_careful = way in (NEAR, CAREFUL_NEAR), way > SPLICE
    for item in range(n if way < 0 else 0):
        pool[item] = item
        if rings.owners[item] < guide.lists.count:
            take(guide, rings, np.uint32(item))
    if way >= 0:
        seed, size = ruin(guide, rings, centre, is_near, used, pool, seed)
    seed, whim = draw(_sort(plan, pool, size, seed), 16)
    blinks = (
        10 if not (is_careful or (plan.has_rest and guide.hint)) or whim < 8 else 64 * whim - 128
    )
    spreads, reach = whim % 4 > 0 and guide.lists.count > 1, _REACH if is_near else _FAR_REACH
    manner = Manner(SHORTLIST if is_careful else 1, reach, blinks, spreads, weight)
    return _recreate(guide, rings, rest, found, manner, pool[:size], seed)


@inlined
def _sweep(
    guide: Guide,
    plan: Plan,
    rings: Rings,
    rest: Rest,
    found: Shortlist,
    pool: Array,
    ways: Array,
    gaps: Array,
    record: Array,
    setting: tuple[float, float, bool],
    seed: Any,
) -> bool:
    """Make the moves of a sweep. Tell whether `record` then has the links of a new best state."""
    (temperature, best, is_first), (wiring, journal, memory, _) = setting, rest
    tiny, owed, has_record = (
        1e-9 * plan.unit,
        breaches(rest.wiring, rest.memory, rest.penalties)[1],
        False,
    )
    # Hints stay as warm as ever, so that they fade as the search cools.
    weight = max(temperature, 1e-6 * plan.unit) / guide.hint if guide.hint else 1.0
    centre, used = 0, 0
    for move in range(plan.moves):
        if move <= is_first:
            seed, used = _open_lists(guide, plan, rings, pool, is_first and not move, seed)
        seed, way = chosen_way(ways, seed)
        way = -1 if is_first and not move else way
        # Moves that stay in one region for a while find its rows of the tables in the cache.
        seed, step = draw(seed, _STAYS * min(guide.neighbours.shape[1], 32))
        seed, anywhere = draw(seed, guide.lists.n)
        centre = (
            np.int64(guide.neighbours[centre, step // _STAYS])
            if step % _STAYS and move
            else anywhere
        )
        seed, bits = draw(seed, 2**31)
        threshold, rings.sums[PENALTY] = -temperature * math.log((bits + 0.5) / 2**31), 0.0
        before, work = _total(rings, weight), rings.counts[WORK]
        old, was = memory[wiring.objective], _energy(guide, rings, rest)
        choice = way, centre, used, weight
        seed, rise = _make_move(guide, plan, rings, rest, found, pool, choice, seed)
        retime(guide, rings)
        delta = _total(rings, weight) - before
        # The rest cannot gain more than it costs above its least.
        is_told = way > SPLICE or delta - (old - plan.least_rest + owed) <= threshold
        is_told &= plan.has_rest
        if is_told:
            rise += tell(guide, rings, rest, -1)
        is_kept = delta + rise <= threshold
        for k in range(len(plan.held) * is_kept):
            is_kept &= memory[plan.held[k, 0]] == plan.held[k, 1]
        more, gap = rise - (memory[wiring.objective] - old), _energy(guide, rings, rest) - was
        is_clean = more <= 0 and rings.sums[PENALTY] <= 0 and is_told == plan.has_rest
        if len(gaps) and is_clean and tiny < gap < guide.barred / 2:
            gaps[guide.lists.offset + centre] = min(gaps[guide.lists.offset + centre], gap)
        if way >= 0:
            spent = rings.counts[WORK] - work + 12 * rings.counts[LOGGED] + 20
            note_way(ways, way, spent, is_kept and delta + rise < -tiny)
        if is_kept:
            owed = max(owed + more, 0.0)
            if not rings.sums[BROKEN] and owed <= tiny and was + gap < best - tiny:
                best, has_record = was + gap, True
                copy_units(rings.after, record, 0, len(record))
        else:
            go_back(guide, rings)
            retime(guide, rings)
            if way > SPLICE:
                tell(guide, rings, rest, -1)
            elif is_told:
                undo(journal, memory)
        forget(rings)
    return has_record


@Kernel
def sweep_routes(
    guide: Guide,
    plan: Plan,
    wiring: Wiring,
    rules: Rules,
    chains: Chains,
    tallies: Tallies,
    habits: Habits,
    gaps: Array,
    sweeps: Sweeps,
    first_replica: int,
    end_replica: int,
    journal: Journal,
    rings: Rings,
    found: Shortlist,
    pool: Array,
    links: Array,
    lowest: Array,
) -> None:
    """With no temperatures, this only scores the states.

    If `gaps` has columns, each item's is lowered to the least rise of a move that broke nothing.
    """
    for number in range(first_replica, end_replica):
        state, ways, score = chains.states[number], habits.ways[number], 0.0
        rest = Rest(wiring, journal, tallies.memory[number], tallies.penalties[number])
        broken, places = tallies.broken[number], tallies.places[number]
        copy_units(habits.penalties[number], rings.penalties, 0, len(rings.penalties))
        read_links(guide, state, links[1])
        for step in range(-1, len(sweeps.temperatures)):
            has_record, temperature = False, 0.0
            if step >= 0:
                temperature, turn = sweeps.temperatures[step], sweeps.first + step
                for clock in range(len(guide.steps)):
                    penalty = rings.penalties[guide.demands.shape[1] + clock]
                    found.rates[clock] = min(plan.rates[clock], penalty)
                setting = temperature, chains.best_energies[number], turn == 0
                seed, own = scalar_seed(sweeps.key, number, turn), gaps[number]
                has_record = _sweep(
                    guide, plan, rings, rest, found, pool, ways, own, links[0], setting, seed
                )
                copy_units(rings.after, links[1], 0, len(rings.after))
            for which in range(1 - has_record, 2):  # Running sums drift, so each is scored afresh.
                load(guide, rings, links[which])
                store(guide, rings, state)
                refresh(wiring, state, rest.memory, broken, places)
                chains.energies[number, 0] = score = _score(guide, rules, rings, rest)
                keep_if_best(chains, number, score)
            if step >= 0:
                lowest[step] = min(lowest[step], score)
                _adapt_own(guide, plan, rules, rings, temperature, score < rules.unscored)
                adapt(rules, rest.penalties, broken, places, temperature)
                review_ways(ways, plan.favour)
        copy_units(rings.penalties, habits.penalties[number], 0, len(rings.penalties))
