"""Annealing over any graph, by ejection chains (Glover, 1996) under adaptive penalties.

A move starts with one variable. While it is not accepted, it goes on to mend a row that it has
broken, or to make up for a sum that it has shifted. So it finds the swaps and longer exchanges
that keep one-hot groups, counts and flows, however those are written.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import (
    LENGTH,
    WORSENED,
    Journal,
    Wiring,
    assign,
    begin,
    excess,
    propagate,
    recompute,
    set_alone,
    undo,
)
from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw, scalar_seed
from ....replicas.kernels.chains import Chains, Sweeps, keep_if_best
from ...kernels import COPIES_PER_SWEEP, adapted
from .moves import (
    CATEGORY,
    FAR_SHIFT,
    INTEGER,
    PERMUTATION,
    SPIN,
    SWAP,
    WAYS,
    Movers,
    find_shift,
    holder,
    log_uniform,
    other_value,
    reorder,
)

# Two people who trade two days, each with a one-hot choice, change eight variables.
MOST_LINKS = 10
# Long chains reach what short ones cannot, so they may pay this many times less, and always get
# some tries.
_PATIENCE, _LEAST_CHANCE = 2.0, 0.03
# Sums of real numbers drift, so they are recomputed after this many sweeps.
_FRESH_SWEEPS = 32
# Random steps take long to home in on one of this many values. So one visit in so many to such an
# integer fits a parabola.
_WIDE, _PARABOLA_VISITS = 64, 8


class Tallies(NamedTuple):
    """Each replica's slot values, row penalties and set of broken rows.

    Rows count from 1. `broken[0]` is the size of the set, and `places` is 0 outside it. `records`
    has, for each link of a chain, recent counts of tries and of successes, and its chance of a try.
    """

    memory: Array
    penalties: Array
    broken: Array
    places: Array
    records: Array


class Rules(NamedTuple):
    """`scales` is one over a typical coefficient of each row. A state that breaks rows scores
    `unscored` times one more than their number. A sweep makes so many `visits`, and the next begins
    `stride` variables further on."""

    scales: Array
    highest_penalty: float
    unscored: float
    compensates: bool
    at_random: bool
    visits: int
    stride: int


@inlined
def _note_row(wiring: Wiring, memory: Array, broken: Array, places: Array, slot: Any) -> None:
    row, is_broken = slot - wiring.objective, excess(wiring, slot, memory[slot]) > 0
    if is_broken and not places[row]:
        broken[0] += 1
        broken[broken[0]], places[row] = row, broken[0]
    elif places[row] and not is_broken:
        last = broken[broken[0]]
        broken[places[row]], places[last] = last, places[row]
        broken[0], places[row] = broken[0] - 1, 0


@inlined
def _score(wiring: Wiring, rules: Rules, memory: Array, broken: Array) -> float:
    return float(
        rules.unscored * (1 + min(broken[0], 1e6)) if broken[0] else memory[wiring.objective]
    )


@inlined
def breaches(wiring: Wiring, memory: Array, penalties: Array) -> tuple[int, float]:
    """Return the number of broken rows, and their penalty."""
    broken, penalty = 0, 0.0
    for slot in range(wiring.objective + 1, len(memory)):
        over = excess(wiring, slot, memory[slot])
        broken, penalty = broken + (over > 0), penalty + over * penalties[slot - wiring.objective]
    return broken, penalty


@inlined
def refresh(wiring: Wiring, state: Array, memory: Array, broken: Array, places: Array) -> None:
    recompute(wiring, state, memory)
    for slot in range(wiring.objective + 1, len(memory)):
        _note_row(wiring, memory, broken, places, slot)


@Kernel
def start_general(wiring: Wiring, rules: Rules, chains: Chains, tallies: Tallies) -> None:
    for k in range(len(chains.states)):
        refresh(wiring, chains.states[k], tallies.memory[k], tallies.broken[k], tallies.places[k])
        chains.energies[k, 0] = _score(wiring, rules, tallies.memory[k], tallies.broken[k])
        keep_if_best(chains, k, chains.energies[k, 0])


@inlined
def _regroup(
    wiring: Wiring,
    memory: Array,
    group: int,
    variable: int,
    released: float,
    seed: Any,
    changes: Array,
) -> tuple[Any, Any, float]:
    """Flip a bit of a group, and the one that keeps the group's row. A bit that is cleared hands
    over to the place that was last `released`. Return the place that is given up in turn."""
    form = group - len(wiring.use_starts) + 1
    first, size = wiring.starts[form], wiring.starts[form + 1] - wiring.starts[form]
    held, changes[0, 1] = holder(wiring, memory, group)[0], 1 - memory[variable]
    partner, places = held, size + (excess(wiring, group, wiring.constants[form]) == 0)
    if memory[variable]:
        seed, partner = draw(seed, places - 1)
        is_free = 0 <= released < places and released != held
        partner = int(released) if is_free else partner + (partner >= held)
    if partner == size or wiring.nodes[first + partner] == variable:
        return seed, 1, float(held)
    changes[1, 0], changes[1, 1] = wiring.nodes[first + partner], memory[variable]
    return seed, 2, float(held)


@inlined
def _next_form(
    wiring: Wiring, journal: Journal, memory: Array, compensates: bool, seed: Any
) -> tuple[Any, Any, float, bool]:
    """Return the slot to mend next or -1, the change that it needs, and whether it is soft."""
    while journal.counts[WORSENED]:
        seed, pick = draw(seed, journal.counts[WORSENED])
        slot = np.int64(journal.worsened[pick])
        if excess(wiring, slot, memory[slot]) > excess(wiring, slot, journal.olds[slot]):
            return seed, slot, _shortfall(wiring, memory, slot), False
        journal.counts[WORSENED] -= 1
        journal.worsened[pick] = journal.worsened[journal.counts[WORSENED]]
    for _ in range(4 * compensates):
        seed, pick = draw(seed, journal.counts[LENGTH])
        slot = np.int64(journal.slots[pick])
        form, change = slot - len(wiring.use_starts) + 1, journal.olds[slot] - memory[slot]
        if form >= 0 and slot != wiring.objective and change != 0:  # noqa: SIM102
            if wiring.starts[form + 1] - wiring.starts[form] > 2:
                return seed, slot, change, True
    return seed, -1, 0.0, False


@inlined
def _shortfall(wiring: Wiring, memory: Array, slot: Any) -> float:
    return float(min(max(memory[slot], wiring.lower[slot]), wiring.upper[slot]) - memory[slot])


@inlined
def _try_chain(
    wiring: Wiring,
    movers: Movers,
    journal: Journal,
    memory: Array,
    penalties: Array,
    start: tuple[int, int, int],
    threshold: float,
    seed: Any,
    changes: Array,
    records: Array,
) -> tuple[Any, bool, float]:
    """Try a chain from `start`: a variable or else a broken row's slot, and how many sums it may
    make up for. Return whether it is accepted, and its least rise in energy that broke nothing."""
    (variable, slot, spare), before = start, memory[wiring.objective]
    added, released, least, step = 0.0, -1.0, math.inf, 0.0
    change, careful = _shortfall(wiring, memory, max(slot, 0)), False
    begin(journal)
    for link in range(MOST_LINKS):
        seed, luck = draw(seed, 1024)
        if luck > 1024 * records[2, link]:
            break
        records[0, link] += 1
        if slot >= 0:
            seed, variable, step = find_shift(
                wiring, movers, journal, memory, slot, change, careful, seed
            )
        if variable < 0:
            break
        kind, old, count = movers.kinds[variable], memory[variable], 1
        changes[0, 0], total = variable, memory[max(slot, 0)]
        if kind == PERMUTATION:
            seed, way = draw(seed, WAYS)
            way, wanted = SWAP if way == FAR_SHIFT else way, old + step if step else -1.0
            seed, count = reorder(movers, memory, variable, wanted, way, seed, changes)
        elif movers.groups[variable] >= 0:
            group = movers.groups[variable]
            seed, count, old = _regroup(wiring, memory, group, variable, released, seed, changes)
        elif step and kind > SPIN:
            changes[0, 1] = old + step
        elif kind == CATEGORY and 0 <= released <= wiring.upper[variable] and released != old:
            changes[0, 1] = released  # Taking what the last one gave up makes a swap.
        else:
            seed, value = other_value(wiring, kind, variable, old, seed)
            changes[0, 1] = value
        for k in range(count):
            added += assign(wiring, journal, memory, penalties, int(changes[k, 0]), changes[k, 1])
        added, released = added + propagate(wiring, journal, memory, penalties), old
        if kind == INTEGER and step and memory[slot] != total:
            # A secant step, for a variable that also reaches the form through products.
            scaled = step * change / (memory[slot] - total)
            value = old + math.copysign(math.ceil(abs(scaled) - 1e-9), scaled)
            value = min(max(value, wiring.lower[variable]), wiring.upper[variable])
            if value != memory[variable]:
                added += assign(wiring, journal, memory, penalties, variable, value)
                added += propagate(wiring, journal, memory, penalties)
        delta = memory[wiring.objective] - before
        if added <= 0 < delta:
            least = min(least, delta)
        if delta + added < threshold:
            records[1, link] += 1
            return seed, True, least
        seed, slot, change, careful = _next_form(wiring, journal, memory, spare > 0, seed)
        spare -= careful
        if slot < 0:
            break
    undo(journal, memory)
    return seed, False, least


@inlined
def _try_parabola(
    wiring: Wiring,
    journal: Journal,
    memory: Array,
    penalties: Array,
    variable: int,
    threshold: float,
    seed: Any,
) -> tuple[Any, bool]:
    """Try a step each way, and then the lowest point of the parabola through their costs."""
    old, low, high = memory[variable], wiring.lower[variable], wiring.upper[variable]
    seed, step = log_uniform(seed, int(min(old - low, high - old)))
    up = set_alone(wiring, journal, memory, penalties, variable, old + step)
    undo(journal, memory)
    down = set_alone(wiring, journal, memory, penalties, variable, old - step)
    undo(journal, memory)
    if up + down <= 0:
        return seed, False
    value = min(max(old + np.rint(step * (down - up) / (2 * (up + down))), low), high)
    if set_alone(wiring, journal, memory, penalties, variable, value) < threshold:
        return seed, True
    undo(journal, memory)
    return seed, False


@inlined
def _is_wide(wiring: Wiring, movers: Movers, memory: Array, variable: int) -> bool:
    """Tell whether a variable is an integer with many values, and has room on both sides."""
    low, high = wiring.lower[variable], wiring.upper[variable]
    is_inside = low < memory[variable] < high
    return bool(movers.kinds[variable] == INTEGER and high - low >= _WIDE and is_inside)


@inlined
def adapt(rules: Rules, penalties: Array, broken: Array, places: Array, temperature: float) -> None:
    for row in range(1, len(penalties)):
        scale, highest = rules.scales[row], rules.highest_penalty
        penalties[row] = adapted(
            penalties[row], places[row] > 0, broken[0] == 0, temperature, scale, highest
        )


@inlined
def _review(records: Array) -> None:
    """Set each link's chance by how often chains succeed from there on, relative to new starts."""
    tries = wins = 1e-3
    for link in range(MOST_LINKS):
        tries, wins = tries + records[0, link], wins + records[1, link]
    usual, chance = wins / tries, 1.0
    for link in range(1, MOST_LINKS):
        tries, wins = tries - records[0, link - 1], wins - records[1, link - 1]
        wanted = min(max(_PATIENCE * (wins + usual) / (tries + 1) / usual, _LEAST_CHANCE), chance)
        records[2, link], chance = wanted / chance, wanted
    for link in range(MOST_LINKS):
        records[0, link], records[1, link] = 0.9 * records[0, link], 0.9 * records[1, link]


@Kernel
def sweep_general(
    wiring: Wiring,
    movers: Movers,
    rules: Rules,
    chains: Chains,
    tallies: Tallies,
    gaps: Array,
    sweeps: Sweeps,
    first_replica: int,
    end_replica: int,
    journal: Journal,
    changes: Array,
    lowest: Array,
) -> None:
    """A sweep starts a move from each free variable, or often from a broken row if there is one.

    If there are `gaps`, each variable's is lowered to the least rise of a move that broke nothing.
    """
    for number in range(first_replica, end_replica):
        state = chains.states[number]
        memory, penalties = tallies.memory[number], tallies.penalties[number]
        broken, places = tallies.broken[number], tallies.places[number]
        for step in range(len(sweeps.temperatures)):
            temperature = sweeps.temperatures[step]
            copies = 0 if wiring.drifts else COPIES_PER_SWEEP
            seed = scalar_seed(sweeps.key, number, sweeps.first + step)
            place = (sweeps.first + step) * rules.stride % max(len(movers.free), 1) - 1
            for _ in range(rules.visits):
                place = place + 1 if place + 1 < len(movers.free) else 0
                seed, anywhere = draw(seed, len(movers.free))
                seed, bits = draw(seed, 2**31)
                seed, pick = draw(seed, 2 * broken[0])
                uniform = (bits + 0.5) / 2**31
                threshold = -temperature * math.log(uniform / (1 - uniform * sweeps.rule.gibbs))
                variable = movers.free[anywhere if rules.at_random else place]
                slot = wiring.objective + broken[1 + pick] if pick < broken[0] else -1
                start, before = (
                    (variable, slot, (bits & 3) * rules.compensates // 2),
                    memory[wiring.objective],
                )
                is_due = (bits >> 2) % _PARABOLA_VISITS == 0 and slot < 0 and rules.compensates
                if is_due and _is_wide(wiring, movers, memory, variable):
                    seed, accepted = _try_parabola(
                        wiring, journal, memory, penalties, variable, threshold, seed
                    )
                    gap = math.inf
                else:
                    seed, accepted, gap = _try_chain(
                        wiring,
                        movers,
                        journal,
                        memory,
                        penalties,
                        start,
                        threshold,
                        seed,
                        changes,
                        tallies.records[number],
                    )
                if len(gaps) and slot < 0:
                    gaps[number, variable] = min(gaps[number, variable], gap)
                if not accepted:
                    continue
                if copies and not broken[0]:
                    worse = memory[wiring.objective] > before or journal.counts[WORSENED] > 0
                    copies -= worse and keep_if_best(chains, number, before)
                for k in range(journal.counts[LENGTH]):
                    slot = np.int64(journal.slots[k])
                    if slot < wiring.n:
                        state[slot] = np.int32(memory[slot])
                    elif slot > wiring.objective:
                        _note_row(wiring, memory, broken, places, slot)
            if wiring.drifts or (sweeps.first + step) % _FRESH_SWEEPS == _FRESH_SWEEPS - 1:
                refresh(wiring, state, memory, broken, places)
            adapt(rules, penalties, broken, places, temperature)
            _review(tallies.records[number])
            chains.energies[number, 0] = score = _score(wiring, rules, memory, broken)
            keep_if_best(chains, number, score)
            lowest[step] = min(lowest[step], score)
