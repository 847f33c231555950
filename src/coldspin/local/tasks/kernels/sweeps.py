"""Annealing of schedules. A move changes the order, a wish or a mode, and builds all anew.

A backward pass before the forward one closes gaps that no single move could (Valls et al., 2005).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import (
    Journal,
    Wiring,
    assign,
    begin,
    propagate,
    recompute,
    undo,
)
from ....analysis.tasks.project import Times
from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw, scalar_seed
from ....jit.spans import rows_at
from ....replicas.kernels.chains import Chains, Sweeps, copy_units, keep_if_best
from ...general.kernels.moves import (
    PERMUTATION,
    SWAP,
    Movers,
    holder,
    log_uniform,
    other_value,
    reorder,
)
from ...general.kernels.sweeps import Rules, Tallies, adapt, breaches, refresh
from ...kernels import adapted, chosen_way, note_way, review_ways
from .orders import Ordering, carry, sort_by_keys
from .passes import Timelines, build, use_at

FORWARD, BACKWARD, JUSTIFIED, PACKED, WAYS = range(5)


class Plan(NamedTuple):
    """A sweep makes so many `moves`. Each is of one of the `movable` times or of the `modes`, and
    `owners` has a time that each mode bears on. `favour` weighs the wins of each way."""

    moves: int
    movable: Array
    modes: Array
    owners: Array
    favour: Array
    unit: float


class Habits(NamedTuple):
    """Each replica's penalty for overstepping, and its record of the ways to move."""

    penalties: Array
    ways: Array


class Draft(NamedTuple):
    """One thread's schedule as it is `kept`, and as it is tried. `memory` is that of the modes."""

    kept: Array
    tried: Array
    memory: Array
    free: Array
    changes: Array


@inlined
def write(times: Times, values: Array, state: Array) -> None:
    for time in range(len(times.columns)):
        if times.columns[time] >= 0:
            state[times.columns[time]] = min(values[time], times.upper[time])


@inlined
def scored(rules: Rules, wiring: Wiring, memory: Array, broken: int, over: float) -> float:
    broken += over > 0
    return float(rules.unscored * (1 + min(broken, 1e6)) if broken else memory[wiring.objective])


@inlined
def _sort(
    times: Times,
    amounts: Array,
    ordering: Ordering,
    values: Array,
    side: int,
    is_afresh: Any,
    seed: Any,
) -> Any:
    """Order the times by when their tasks begin or, for a backward pass, end."""
    for time in range(len(values)):
        seed, luck = draw(seed, 2**20)
        ordering.keys[time] = values[time] + luck / 2**21
        if times.uses[time] < times.uses[time + 1]:
            ordering.keys[time] += (1 - 2 * side) * use_at(times, amounts, times.uses[time], side)[
                2
            ]
    sort_by_keys(times.arcs, ordering, is_afresh)
    return seed


@inlined
def _new_modes(
    wiring: Wiring,
    movers: Movers,
    plan: Plan,
    memory: Array,
    variable: int,
    changes: Array,
    seed: Any,
) -> tuple[Any, int]:
    """Fill `changes` with variables and new values, and return their number."""
    kind, value, group = movers.kinds[variable], memory[variable], movers.groups[variable]
    if kind == PERMUTATION:
        return reorder(movers, memory, variable, -1.0, SWAP, seed, changes)
    changes[0, 0] = variable
    seed, changes[0, 1] = other_value(wiring, kind, variable, value, seed)
    seed, pick = draw(seed, 3 * len(plan.modes))
    other = plan.modes[pick % len(plan.modes)]
    if group >= 0:  # One bit of a choice is set, and another is cleared.
        form, other = group - len(wiring.use_starts) + 1, holder(wiring, memory, group)[1]
        seed, pick = draw(seed, wiring.starts[form + 1] - wiring.starts[form])
        other = np.int64(wiring.nodes[wiring.starts[form] + pick]) if value else other
        changes[1, 0], changes[1, 1] = other, value
        return seed, 1 + int(
            other >= 0 and other != variable and wiring.lower[other] < wiring.upper[other]
        )
    if pick >= len(plan.modes) or other == variable or movers.kinds[other] != kind:
        return seed, 1
    changes[1, 0] = other
    seed, changes[1, 1] = other_value(wiring, kind, other, memory[other], seed)
    if memory[other] == changes[0, 1] and wiring.lower[other] <= value <= wiring.upper[other]:
        changes[1, 1] = value
    return seed, 2


@inlined
def _shift(times: Times, ordering: Ordering, tried: Array, time: int, seed: Any) -> tuple[Any, int]:
    """Give a time another place in the order, or another wish. Return the earlier of its places."""
    order, size, place = ordering.order, len(ordering.order), 0
    while order[place] != time:
        place += 1
    seed, whim = draw(seed, 8)
    seed, reach = log_uniform(seed, size - 1)
    target = min(max(place + reach * (1 - 2 * (whim & 1)), 1), size - 1)
    if not times.is_regular[time]:
        if whim < 4:
            tried[time] += ordering.keys[order[target]] - ordering.keys[time]
            tried[time] = np.rint(tried[time])
        else:
            seed, step = log_uniform(seed, int(min(times.upper[time] - times.lower[time], 2**30)))
            tried[time], target = tried[time] + step * (1 - 2 * (whim & 1)), place
    carry(times.arcs, ordering, place, target)
    return seed, min(place, target)


@inlined
def _rebuild(
    times: Times,
    amounts: Array,
    lines: Timelines,
    ordering: Ordering,
    tried: Array,
    way: int,
    time: int,
    seed: Any,
) -> tuple[Any, float]:
    """Move a time, unless it is 0, and make the passes of a way. The way -1 moves nothing that is
    feasible."""
    passes, over = way + 1 if 0 <= way < PACKED else 1, 0.0
    for left in range(passes - 1, -1, -1):
        side, is_first = left & 1, left == passes - 1
        seed = _sort(times, amounts, ordering, tried, side, way < 0, seed)
        if time and is_first:
            seed, place = _shift(times, ordering, tried, time, seed)
            seed, reach = log_uniform(seed, len(tried))
            for k in range(place, min(place + 2 * reach, len(tried)) * (way == PACKED)):
                tried[ordering.order[k]] = -math.inf
        for other in range(len(tried)):
            if side and not times.is_read[other]:
                tried[other] = times.upper[other]
            elif (
                not side
                and times.is_regular[other]
                and (way >= 0 or times.uses[other] == times.uses[other + 1])
            ):
                tried[other] = -math.inf
        over = build(times, amounts, lines, ordering.order, tried, side)
    return seed, over


@Kernel
def sweep_tasks(
    times: Times,
    plan: Plan,
    modes: Wiring,
    wiring: Wiring,
    movers: Movers,
    rules: Rules,
    chains: Chains,
    tallies: Tallies,
    habits: Habits,
    gaps: Array,
    sweeps: Sweeps,
    first_replica: int,
    end_replica: int,
    journal: Journal,
    lines: Timelines,
    ordering: Ordering,
    draft: Draft,
    lowest: Array,
) -> None:
    """With no temperatures, this only scores the states. An infeasible one is repaired and packed.

    If `gaps` has columns, each variable's falls to the least rise of a move that broke nothing.
    """
    kept, tried, settings, free, changes = draft
    amounts, size, tiny = settings[modes.objective + 1 :], len(kept), 1e-9 * plan.unit
    for number in range(first_replica, end_replica):
        state, ways = chains.states[number], habits.ways[number]
        memory, penalties, broken, places, _ = rows_at(tallies, number)
        for step in range(max(len(sweeps.temperatures), 1)):
            moves = plan.moves * (len(sweeps.temperatures) > 0)
            temperature = sweeps.temperatures[step] if moves else 0.0
            seed = scalar_seed(sweeps.key, number, sweeps.first + step)
            recompute(modes, state, settings)
            for time in range(size):
                kept[time] = state[times.columns[time]] if times.columns[time] >= 0 else 0
            total, score, overstep, is_repaired = math.inf, math.inf, 0.0, False
            for move in range(-1, max(moves, 1)):
                if not (move or moves or is_repaired):
                    break
                copy_units(kept, tried, 0, size)
                seed, way = chosen_way(ways, seed)
                seed, pick = draw(seed, len(plan.movable) + len(plan.modes))
                seed, bits = draw(seed, 2**31)
                time, count, variable = 0, 0, 0
                if move < 0 or not moves:
                    way = -1 if move else JUSTIFIED
                elif pick < len(plan.movable):
                    time = plan.movable[pick]
                    variable = times.columns[time]
                else:
                    variable = plan.modes[pick - len(plan.movable)]
                    seed, count = _new_modes(wiring, movers, plan, memory, variable, changes, seed)
                    time = plan.owners[pick - len(plan.movable)] * (bits & 1)
                begin(journal)
                for k in range(count):
                    mode, value = int(changes[k, 0]), changes[k, 1]
                    assign(modes, journal, settings, free, mode, value)
                    changes[k, 1], state[mode] = state[mode], value
                propagate(modes, journal, settings, free)
                seed, over = _rebuild(times, amounts, lines, ordering, tried, way, time, seed)
                write(times, tried, state)
                recompute(wiring, state, memory)
                faults, penalty = breaches(wiring, memory, penalties)
                new = memory[wiring.objective] + penalty + habits.penalties[number] * over
                new_score = scored(rules, wiring, memory, faults, over)
                keep_if_best(chains, number, new_score)
                is_kept = new - total <= -temperature * math.log((bits + 0.5) / 2**31)
                for k in range(size * (move < 0)):
                    is_repaired |= tried[k] != kept[k] and times.uses[k] < times.uses[k + 1]
                if way >= 0 and moves:
                    note_way(ways, way, way + 1.5 if way < PACKED else 1.5, new < total - tiny)
                    if gaps.size and tiny < new_score - score < rules.unscored / 2:
                        gaps[number, variable] = min(gaps[number, variable], new_score - score)
                if is_kept:
                    total, score, overstep = new, new_score, over
                    copy_units(tried, kept, 0, size)
                else:
                    undo(journal, settings)
                    for k in range(count):
                        memory[int(changes[k, 0])] = state[int(changes[k, 0])] = changes[k, 1]
            write(times, kept, state)
            refresh(wiring, state, memory, broken, places)
            chains.energies[number, 0] = score
            if moves:
                lowest[step] = min(lowest[step], score)
                is_feasible, own = score < rules.unscored, habits.penalties[number]
                habits.penalties[number] = adapted(
                    own, overstep > 0, is_feasible, temperature, 1.0, rules.highest_penalty
                )
                adapt(rules, penalties, broken, places, temperature)
                review_ways(ways, plan.favour)
