"""Annealing of lists by ruin and recreate, under adaptive penalties.

The guide proposes a place for each item. A careful move has the rest of the graph price a few of
those, and any other asks it only about the outcome. Each way gets time as it has earned it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import Journal, Wiring, excess, undo
from ....analysis.routes.guide import Guide
from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw, scalar_seed
from ....replicas.kernels.chains import Chains, Sweeps, keep_if_best
from ...general.kernels.sweeps import Rules, Tallies, adapt, refresh
from ...kernels import adapted, chosen_way, note_way, review_ways
from .columns import Rest, store, tell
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


class Plan(NamedTuple):
    """A sweep makes so many `moves`. `orders` has keys by which items go back, and `twins` gives
    lists that the guide cannot tell apart one number. `scales` has one over a typical amount of
    each load and clock, and `rates` the least cost of lateness. `held` lists clamped columns."""

    moves: int
    orders: Array
    twins: Array
    scales: Array
    rates: Array
    held: Array
    has_rest: bool
    least_rest: float
    unit: float


class Habits(NamedTuple):
    """Each replica's penalties for loads and clocks, and its record of the ways to move."""

    penalties: Array
    ways: Array


@inlined
def _open_lists(guide: Guide, plan: Plan, rings: Rings, spare: Array, seed: Any) -> tuple[Any, int]:
    """Offer the lists that are in use and a few empty ones of each kind. Count the first."""
    count, size, used = guide.lists.count, 0, 0
    seed, first = draw(seed, count)
    for route in range(count):
        spare[route] = 0
    for turn in range(count):
        route = (first + turn) % count
        is_used, twin = rings.lengths[route] > 0, plan.twins[route]
        spare[twin] += not is_used
        if is_used or spare[twin] <= 2:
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
def _breaches(rest: Rest) -> tuple[int, float]:
    """Return the number of the rest's broken rows, and their penalty."""
    (wiring, _, memory, penalties), broken, penalty = rest, 0, 0.0
    for slot in range(wiring.objective + 1, len(memory)):
        over = excess(wiring, slot, memory[slot])
        broken, penalty = broken + (over > 0), penalty + over * penalties[slot - wiring.objective]
    return broken, penalty


@inlined
def _energy(guide: Guide, rings: Rings, rest: Rest) -> float:
    arcs = 0.0 if guide.hint else rings.sums[ARCS]
    return float(arcs + rings.sums[COST] + rest.memory[rest.wiring.objective])


@inlined
def _score(guide: Guide, rules: Rules, rings: Rings, rest: Rest) -> float:
    energy = _energy(guide, rings, rest)
    broken = rings.sums[BROKEN] + _breaches(rest)[0] + np.rint(energy / guide.barred)
    return float(rules.unscored * (1 + min(broken, 1e6)) if broken > 0 else energy)


@inlined
def _adapt_own(guide: Guide, plan: Plan, rules: Rules, rings: Rings, heat: float, ok: bool) -> None:
    loads = guide.demands.shape[1]
    for kind in range(len(rings.penalties)):
        is_broken = False
        for route in range(guide.lists.count):
            if kind < loads:
                is_broken |= rings.loads[route, kind] > guide.capacities[route, kind]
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
    lowest: Array,
) -> None:
    """With no temperatures, this only scores the states.

    If there are `gaps`, each item's is lowered to the least rise of a move that broke nothing.
    """
    tiny = 1e-9 * plan.unit
    for number in range(first_replica, end_replica):
        state, ways = chains.states[number], habits.ways[number]
        rest = Rest(wiring, journal, tallies.memory[number], tallies.penalties[number])
        memory, broken, places = rest.memory, tallies.broken[number], tallies.places[number]
        for step in range(max(len(sweeps.temperatures), 1)):
            moves = plan.moves if len(sweeps.temperatures) else 0
            temperature = sweeps.temperatures[step] if moves else 0.0
            seed = scalar_seed(sweeps.key, number, sweeps.first + step)
            for kind in range(len(rings.penalties)):
                rings.penalties[kind] = habits.penalties[number, kind]
            for clock in range(len(guide.steps)):
                penalty = rings.penalties[guide.demands.shape[1] + clock]
                found.rates[clock] = min(plan.rates[clock], penalty)
            # Hints stay as warm as ever, so that they fade as the search cools.
            weight = max(temperature, 1e-6 * plan.unit) / guide.hint if guide.hint else 1.0
            is_stale, used, owed = True, 0, 0.0
            for move in range(moves + 1):
                if is_stale or move == moves:
                    if move:
                        store(guide, rings, state)
                    load(guide, rings, state)
                    if move in (0, moves):
                        refresh(wiring, state, memory, broken, places)
                    score, owed = _score(guide, rules, rings, rest), _breaches(rest)[1]
                    keep_if_best(chains, number, score)
                    seed, used = _open_lists(guide, plan, rings, pool, seed)
                    if move == moves:
                        break
                seed, way = chosen_way(ways, seed)
                seed, centre = draw(seed, guide.lists.n)
                seed, bits = draw(seed, 2**31)
                threshold = -temperature * math.log((bits + 0.5) / 2**31)
                if not (sweeps.first + step or move):
                    way, rings.counts[OPEN] = -1, guide.lists.count
                    for route in range(guide.lists.count):
                        rings.open[route] = route
                before, work, had = _total(rings, weight), rings.counts[WORK], rings.sums[PENALTY]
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
                more, gap = (
                    rise - (memory[wiring.objective] - old),
                    _energy(guide, rings, rest) - was,
                )
                is_clean = more <= 0 and rings.sums[PENALTY] <= had and is_told == plan.has_rest
                if len(gaps) and is_clean and tiny < gap < guide.barred / 2:
                    slot = guide.lists.offset + centre
                    gaps[number, slot] = min(gaps[number, slot], gap)
                spent = rings.counts[WORK] - work + 12 * rings.counts[LOGGED] + 20
                if way >= 0:
                    note_way(ways, way, spent, is_kept and delta + rise < -tiny)
                if is_kept:
                    owed = max(owed + more, 0.0)
                else:
                    go_back(guide, rings)
                    retime(guide, rings)
                    if way > SPLICE:
                        tell(guide, rings, rest, -1)
                    elif is_told:
                        undo(journal, memory)
                forget(rings)
                # A record is summed afresh and kept, unless the next moves may well beat it.
                lead = chains.best_energies[number] - (was + gap)
                is_sound = is_kept and not rings.sums[BROKEN] and owed <= tiny
                is_stale = way < 0 or (is_sound and tiny < lead < 2 * temperature)
            chains.energies[number, 0] = score
            if moves:
                lowest[step] = min(lowest[step], score)
                is_feasible = score < rules.unscored
                _adapt_own(guide, plan, rules, rings, temperature, is_feasible)
                for kind in range(len(rings.penalties)):
                    habits.penalties[number, kind] = rings.penalties[kind]
                adapt(rules, rest.penalties, broken, places, temperature)
                review_ways(ways, WAYS if plan.has_rest else CAREFUL_NEAR)
