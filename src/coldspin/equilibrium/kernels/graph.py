"""Any graph of expressions in 64 lanes at once, kept up to date as variables change.

All lanes change the same variables, so they share the list of what to recompute. `memory` has 64
values for each slot of the wiring.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.propagation import (
    ABS,
    EQUAL,
    LOOKUP,
    MAXIMUM,
    POWER,
    PRODUCT,
    Wiring,
    divided,
)
from ...arrays import LANES, Array
from ...jit.kernel import inlined
from ...jit.simd.softplus import magnitude
from ...jit.simd.vectors import Vector, below, convert, load, select, splat, store, view
from ...jit.spans import span

LENGTH, STAMP = range(2)

# Adding this to a float64 rounds it to a whole number.
_ROUNDER = 1.5 * 2**52
# In steps of a row's violation. A row that is further out counts as this far, so sums stay exact.
_FURTHEST = 2.0**30


class Pairs(NamedTuple):
    """Energy terms that need no nodes: weights[k] * x[v] * x[neighbours[k]], listed both ways."""

    starts: Array
    neighbours: Array
    weights: Array


class Workspace(NamedTuple):
    """One thread's memory. The current move has changed `slots`, whose values were `olds`.
    `counts` has the length of that list, and the number that marks its slots in `stamps`."""

    memory: Array
    olds: Array
    slots: Array
    stamps: Array
    counts: Array
    queue: Array
    queued: Array
    waiting: Array


@inlined
def get(array: Array, slot: Any) -> Vector:
    return load(array, np.int64(slot) * LANES, LANES)


@inlined
def put(array: Array, slot: Any, values: Vector) -> None:
    store(array, np.int64(slot) * LANES, values)


@inlined
def rounded(values: Vector) -> Vector:
    return (values + _ROUNDER) - _ROUNDER


@inlined
def as_int32(wholes: Vector) -> Vector:
    return convert(view(wholes + _ROUNDER, np.int64), np.int32)


@inlined
def _operate(wiring: Wiring, memory: Array, k: Any) -> Vector:
    op, p, first = wiring.ops[k], wiring.params[k], np.int64(wiring.operands[k, 0])
    own = get(memory, first)
    if op >= LOOKUP or op == POWER:
        spare, tables = memory[len(wiring.readers) * LANES :], wiring.tables
        if op == LOOKUP:
            store(spare, 0, own + (p + 0.5))
            for lane in range(np.uint64(LANES)):
                spare[lane] = tables[np.uint64(np.int64(spare[lane]))]
        else:
            store(spare, 0, own)
            for lane in range(np.uint64(LANES)):
                a = spare[lane]
                spare[lane] = math.pow(max(a, 0.0), p) if op == POWER else divided(op, a, p)
        return load(spare, 0, LANES)
    if op == PRODUCT:
        return own * get(memory, wiring.operands[k, 1])
    if op == MAXIMUM:
        other = get(memory, wiring.operands[k, 1])
        return select(below(own, other), other, own)
    if op == ABS:
        return magnitude(own)
    above = below(p, magnitude(own) if op == EQUAL else own)
    return select(above, 0.0, splat(1, np.float64, LANES))


@inlined
def _add_up(wiring: Wiring, memory: Array, slot: Any) -> None:
    form = np.int64(slot) - len(wiring.use_starts) + 1
    total = splat(wiring.constants[form], np.float64, LANES)
    for entry in span(wiring.starts, form):
        total = total + get(memory, wiring.nodes[entry]) * wiring.values[entry]
    put(memory, slot, total)


@inlined
def pair_field(pairs: Pairs, memory: Array, variable: Any) -> Vector:
    field = splat(0, np.float64, LANES)
    for k in span(pairs.starts, variable):
        field = field + get(memory, pairs.neighbours[k]) * pairs.weights[k]
    return field


@inlined
def violation(wiring: Wiring, scales: Array, slot: Any, totals: Vector) -> Vector:
    """Return a row's violation in whole steps, which is zero only if the row holds."""
    over, under = totals - wiring.upper[slot], wiring.lower[slot] - totals
    excess = select(below(over, under), under, over)
    steps = excess * scales[slot - wiring.objective]
    steps = rounded(select(below(steps, _FURTHEST), steps, _FURTHEST))
    return select(below(0.0, excess), select(below(steps, 1.0), 1.0, steps), 0.0)


@inlined
def recompute(
    wiring: Wiring, pairs: Pairs, scales: Array, values: Array, memory: Array
) -> tuple[Vector, Vector]:
    """Return each lane's energy and violation."""
    for variable in range(wiring.n):
        put(memory, variable, convert(get(values, variable), np.float64))
    for k in range(len(wiring.ops)):
        for side in range(1 + (wiring.operands[k, 0] != wiring.operands[k, 1])):
            _add_up(wiring, memory, wiring.operands[k, side])
        put(memory, wiring.n + k, _operate(wiring, memory, k))
    broken = splat(0, np.float64, LANES)
    for slot in range(wiring.objective, len(wiring.readers)):
        _add_up(wiring, memory, slot)
        if slot > wiring.objective:
            broken = broken + violation(wiring, scales, slot, get(memory, slot))
    energy = get(memory, wiring.objective)
    for variable in range(wiring.n):
        energy = energy + pair_field(pairs, memory, variable) * get(memory, variable) * 0.5
    return energy, broken


@inlined
def _write(work: Workspace, slot: Any, old: Vector, new: Vector) -> None:
    if work.stamps[slot] != work.counts[STAMP]:
        length = work.counts[LENGTH]
        work.stamps[slot], work.slots[length] = work.counts[STAMP], slot
        work.counts[LENGTH] = length + 1
        put(work.olds, length, old)
    put(work.memory, slot, new)


@inlined
def assign(wiring: Wiring, work: Workspace, node: Any, new: Vector) -> Vector:
    """Set a node, update its forms and queue their readers. Return the objective's change."""
    old = get(work.memory, node)
    change, added = new - old, 0.0
    _write(work, node, old, new)
    for use in span(wiring.use_starts, node):
        slot = np.int64(wiring.use_slots[use])
        if slot == wiring.objective:
            added = wiring.use_values[use]
            continue
        total = get(work.memory, slot)
        _write(work, slot, total, total + change * wiring.use_values[use])
        if slot < wiring.objective and not work.queued[wiring.readers[slot]]:
            k = wiring.readers[slot]
            depth, work.queued[k] = wiring.depths[k], True
            work.queue[wiring.levels[depth] + work.waiting[depth]] = k
            work.waiting[depth] += 1
    return change * added


@inlined
def propagate(wiring: Wiring, work: Workspace) -> Vector:
    """Recompute the queued operations. Return the objective's change."""
    added = splat(0, np.float64, LANES)
    for depth in range(len(work.waiting)):
        for place in range(wiring.levels[depth], wiring.levels[depth] + work.waiting[depth]):
            k = np.int64(work.queue[place])
            work.queued[k] = False
            added = added + assign(wiring, work, wiring.n + k, _operate(wiring, work.memory, k))
        work.waiting[depth] = 0
    return added


@inlined
def added_violation(wiring: Wiring, scales: Array, work: Workspace) -> Vector:
    added = splat(0, np.float64, LANES)
    for k in range(work.counts[LENGTH]):
        slot = np.int64(work.slots[k])
        if slot > wiring.objective:
            added = added + violation(wiring, scales, slot, get(work.memory, slot))
            added = added - violation(wiring, scales, slot, get(work.olds, k))
    return added


@inlined
def settle(work: Workspace, accepted: Any) -> None:
    """Undo the move in the lanes that did not accept it, and begin the next."""
    for k in range(work.counts[LENGTH]):
        slot = work.slots[k]
        put(work.memory, slot, select(accepted, get(work.memory, slot), get(work.olds, k)))
    work.counts[LENGTH] = 0
    work.counts[STAMP] += 1
