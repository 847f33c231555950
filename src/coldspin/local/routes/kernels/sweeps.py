"""Annealing of lists by ruin and recreate, under adaptive penalties.

Each way to move gets time as it has earned it.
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
from .insertion import Shortlist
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
    retime,
)
from .moves import SPLICE, Plan, make_move

# One move in so many goes to another region.
_STAYS = 16


class Habits(NamedTuple):
    """Each replica's penalties for loads and clocks, and its record of the ways to move."""

    penalties: Array
    ways: Array


@inlined
def _open_lists(
    guide: Guide, plan: Plan, rings: Rings, spare: Array, is_all: bool, seed: Any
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
        if is_used or spare[twin] <= 2 or is_all:
            seed, other = draw(seed, size + 1)
            rings.open[size], size, used = rings.open[other], size + 1, used + is_used
            rings.open[other] = route
    rings.counts[OPEN] = size
    return seed, used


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
def _sweep(
    guide: Guide,
    plan: Plan,
    rings: Rings,
    rest: Rest,
    found: tuple[Shortlist, Shortlist],
    pool: Array,
    ways: Array,
    gaps: Array,
    record: Array,
    setting: tuple[float, float, bool],
    seed: Any,
) -> bool:
    """Make the moves of a sweep. Tell whether `record` then has the links of a new best state."""
    (temperature, best, is_first), (wiring, journal, memory, _) = setting, rest
    tiny, has_record = 1e-9 * plan.unit, False
    owed = breaches(wiring, memory, rest.penalties)[1]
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
            int(np.int64(guide.neighbours[centre, step // _STAYS]))
            if step % _STAYS and move
            else anywhere
        )
        seed, bits = draw(seed, 2**31)
        threshold, rings.sums[PENALTY] = -temperature * math.log((bits + 0.5) / 2**31), 0.0
        before, work = _total(rings, weight), rings.counts[WORK]
        old, was = memory[wiring.objective], _energy(guide, rings, rest)
        choice = way, centre, used, weight
        seed, rise = make_move(guide, plan, rings, rest, found, pool, choice, seed)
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
    found: tuple[Shortlist, Shortlist],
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
                    found[0].rates[clock] = min(plan.rates[clock], penalty)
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
