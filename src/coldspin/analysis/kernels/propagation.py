"""Keeping every node and form of a graph up to date as variables change, with a way back.

Only what a change reaches is recomputed, level by level. A slot is a node or, after those, a form.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import inlined
from ...jit.simd.vectors import lane_total, load, splat
from ...jit.spans import span
from .groups import RECEIVE, SEND, TASK, TERM, demand_on, fill_targets, load_of, task_at

PRODUCT, MAXIMUM, ABS, POWER, EQUAL, AT_MOST, LOOKUP, QUOTIENT, REMAINDER = range(9)
LENGTH, STAMP, WORSENED, QUEUED, SHALLOWEST, WORK = range(6)
MOST_WORSENED, DOT_WIDTH = 64, 16


class DenseForms(NamedTuple):
    """For each dense quadratic form, its slot, first variable, number of variables, and place in
    the `tables` of its derivatives."""

    places: Array
    tables: Array


class Wiring(NamedTuple):
    """A graph as arrays. `operands` has the slots of each operation's forms, and `readers` the
    operation that reads each form. The slots after `objective` are the rows'."""

    use_starts: Array
    use_slots: Array
    use_values: Array
    starts: Array
    nodes: Array
    values: Array
    constants: Array
    readers: Array
    ops: Array
    operands: Array
    params: Array
    tables: Array
    depths: Array
    levels: Array
    lower: Array
    upper: Array
    """`lower` and `upper` bound each node and each row, by slot."""
    n: int
    objective: int
    drifts: bool
    """Whether huge terms can leave a running sum too far off to judge a state by."""
    groups: Array | None = None
    """Without any, the helpers that take this first are compiled to nothing."""
    dense: DenseForms | None = None


class Journal(NamedTuple):
    """The slots that the current move has changed, with their old values, and the rows that it has
    made worse. `counts` has the lengths of the two lists and the number that stamps this move. It
    also has the number of queued operations, their least depth, and the slots of earlier moves."""

    stamps: Array
    olds: Array
    slots: Array
    worsened: Array
    counts: Array
    queue: Array
    queued: Array
    waiting: Array


@inlined
def excess(wiring: Wiring, slot: Any, total: float) -> float:
    over, under = total - wiring.upper[slot], wiring.lower[slot] - total
    return float(over if over > 0 else under if under > 0 else 0.0)


@inlined
def divided(op: int, a: float, p: float) -> float:
    quotient = float(np.floor(a / p))
    return quotient if op == QUOTIENT else a - p * quotient


@inlined
def applied(op: int, a: float, p: float) -> float:
    """Apply an operation that needs neither a second operand nor a table."""
    if op >= QUOTIENT:
        return divided(op, a, p)
    if op == POWER:
        return math.sqrt(max(a, 0.0)) if p == 0.5 else float(max(a, 0.0) ** p)
    return abs(a) if op == ABS else 1.0 if (abs(a) if op == EQUAL else a) <= p else 0.0


@inlined
def operate(wiring: Wiring, memory: Array, k: Any) -> float:
    op, p = wiring.ops[k], wiring.params[k]
    a: float = memory[wiring.operands[k, 0]]
    if op == PRODUCT:
        return a * float(memory[wiring.operands[k, 1]])
    if op == MAXIMUM:
        return max(a, float(memory[wiring.operands[k, 1]]))
    if op == LOOKUP:
        return float(wiring.tables[int(p + a + 0.5)])
    return _other(wiring.groups, wiring, memory, k, a)


@inlined
def _other(groups: Array | None, wiring: Wiring, memory: Array, k: Any, a: float) -> float:
    op, p, node = wiring.ops[k], wiring.params[k], wiring.n + k
    if groups is not None and op >= SEND:
        if op != RECEIVE:  # Totals and loads are changed by their sources.
            return a if op < RECEIVE else float(memory[node])
        is_sent = a < groups[int(p), 2]
        value = memory[groups[int(p), 0] + int(a)] if is_sent else memory[wiring.operands[k, 1]]
        return float(min(max(value, wiring.lower[node]), wiring.upper[node]))
    return applied(op, a, p)


@inlined
def add_up(wiring: Wiring, memory: Array, slot: Any) -> None:
    form = slot - len(wiring.use_starts) + 1
    total = wiring.constants[form]
    for entry in span(wiring.starts, form):
        total += wiring.values[entry] * memory[wiring.nodes[entry]]
    memory[slot] = total


@inlined
def _next_step(
    groups: Array | None, wiring: Wiring, memory: Array, k: int, old: float, is_unsettled: bool
) -> tuple[int, bool]:
    """Go back to the receivers of a loop if any of its senders has changed."""
    if groups is not None and wiring.ops[k] >= SEND:
        group, node = groups[int(wiring.params[k])], wiring.n + k
        if wiring.ops[k] > RECEIVE and node == group[1]:
            fill_targets(memory, group, wiring.ops[k])
        if wiring.ops[k] == SEND and group[1] < group[0]:
            is_unsettled |= old != memory[node]
            if node == group[0] + group[2] - 1:
                return group[1] - wiring.n if is_unsettled else k + 1, False
    return k + 1, is_unsettled


@inlined
def recompute(wiring: Wiring, state: Array, memory: Array) -> None:
    for variable in range(wiring.n):
        memory[variable] = state[variable]
    k, is_unsettled = 0, False
    while k < len(wiring.ops):
        for side in range(2):
            add_up(wiring, memory, wiring.operands[k, side])
        old, memory[wiring.n + k] = memory[wiring.n + k], operate(wiring, memory, k)
        k, is_unsettled = _next_step(wiring.groups, wiring, memory, k, old, is_unsettled)
    for slot in range(wiring.objective, len(memory)):
        add_up(wiring, memory, slot)


@inlined
def begin(journal: Journal) -> None:
    journal.counts[WORK] += journal.counts[LENGTH]
    journal.counts[LENGTH] = journal.counts[WORSENED] = 0
    journal.counts[STAMP] += 1


@inlined
def is_changed(journal: Journal, slot: Any) -> bool:
    return bool(journal.stamps[slot] == journal.counts[STAMP])


@inlined
def _write(journal: Journal, memory: Array, slot: Any, value: float) -> None:
    # Without a branch, which would be mispredicted.
    fresh, length = not is_changed(journal, slot), journal.counts[LENGTH]
    journal.olds[slot] = memory[slot] if fresh else journal.olds[slot]
    journal.stamps[slot], journal.slots[np.uint64(length)] = journal.counts[STAMP], slot
    journal.counts[LENGTH] = length + fresh
    memory[slot] = value


@inlined
def undo(journal: Journal, memory: Array) -> None:
    for k in range(journal.counts[LENGTH]):
        memory[journal.slots[k]] = journal.olds[journal.slots[k]]


@inlined
def _enqueue(wiring: Wiring, journal: Journal, k: Any) -> None:
    if not journal.queued[k]:
        depth, journal.queued[k] = wiring.depths[k], True
        journal.queue[wiring.levels[depth] + journal.waiting[depth]] = k
        journal.waiting[depth] += 1
        journal.counts[QUEUED] += 1
        journal.counts[SHALLOWEST] = min(journal.counts[SHALLOWEST], np.int64(depth))


@inlined
def _shift(
    wiring: Wiring, journal: Journal, memory: Array, penalties: Array, slot: Any, change: float
) -> float:
    """Add to a form, and queue its reader. Return the added penalty."""
    old = memory[slot]
    _write(journal, memory, slot, old + change)
    if slot > wiring.objective:
        more = excess(wiring, slot, old + change) - excess(wiring, slot, old)
        if more > 0 and journal.counts[WORSENED] < MOST_WORSENED:
            journal.worsened[journal.counts[WORSENED]] = slot
            journal.counts[WORSENED] += 1
        return float(more * penalties[np.uint64(slot - wiring.objective)])
    if slot < wiring.objective:
        _enqueue(wiring, journal, wiring.readers[slot])
    return 0.0


@inlined
def _shift_dense(
    dense: DenseForms | None,
    wiring: Wiring,
    journal: Journal,
    memory: Array,
    penalties: Array,
    node: Any,
    change: float,
) -> float:
    """Update the dense forms of a variable that has just changed."""
    added = 0.0
    if dense is not None:
        for k in range(len(dense.places)):
            slot, first, count = dense.places[k, 0], dense.places[k, 1], dense.places[k, 2]
            if first <= node < first + count:
                width, lanes = count + -count % DOT_WIDTH, splat(0.0, np.float64, DOT_WIDTH)
                row = dense.places[k, 3] + (node - first) * (width + 1)
                # The last load reads the slots after the variables, and the table has 0 for those.
                for at in range(0, width, DOT_WIDTH):
                    lanes = lanes + load(dense.tables, row + at, DOT_WIDTH) * load(
                        memory, first + at, DOT_WIDTH
                    )
                slope = lane_total(lanes) + dense.tables[row + width]
                slope -= change * dense.tables[row + node - first] / 2
                added += _shift(wiring, journal, memory, penalties, slot, change * slope)
    return added


@inlined
def assign(
    wiring: Wiring, journal: Journal, memory: Array, penalties: Array, node: Any, value: float
) -> float:
    """Set a node, update its forms and queue their readers. Return the added penalty."""
    change, added = value - memory[node], 0.0
    _write(journal, memory, node, value)
    for use in span(wiring.use_starts, node):
        slot, weight = wiring.use_slots[use], wiring.use_values[use]
        added += _shift(wiring, journal, memory, penalties, slot, change * weight)
    return added + _shift_dense(wiring.dense, wiring, journal, memory, penalties, node, change)


@inlined
def _pass_on(
    groups: Array | None,
    wiring: Wiring,
    journal: Journal,
    memory: Array,
    penalties: Array,
    k: Any,
    value: float,
) -> float:
    """Tell the targets of a source that it is about to have this value."""
    added = 0.0
    if groups is not None and SEND <= wiring.ops[k] <= TASK:
        op, node, group = wiring.ops[k], wiring.n + k, groups[int(wiring.params[k])]
        n, old = group[2], memory[node]
        member = (
            (node - group[0]) % n if op == TASK else node - group[0] - n * (node >= group[0] + n)
        )
        if op == SEND:
            if memory[wiring.operands[k, 1]] < n:
                _enqueue(wiring, journal, group[1] + int(memory[wiring.operands[k, 1]]) - wiring.n)
            return added
        # A term leaves one total and joins one. A task may change the load of any other.
        before = after = (memory[group[0] + member], memory[group[0] + n + member], 0.0, 0.0)
        if op == TASK:
            before = task_at(memory, group, member)
            memory[node] = value
            after = task_at(memory, group, member)
        else:
            after = (
                (value, before[1], 0.0, 0.0)
                if node < group[0] + n
                else (before[0], value, 0.0, 0.0)
            )
        for turn in range(2 if op == TERM else n):
            if op == TERM:
                target, change = (int(after[1]), after[0]) if turn else (int(before[1]), -before[0])
            elif turn == member:
                target, change = turn, load_of(memory, group, turn) - memory[group[1] + turn]
            else:
                other = task_at(memory, group, turn)
                target, change = turn, demand_on(after, other) - demand_on(before, other)
            if change != 0 and target < group[3]:
                total = memory[group[1] + target] + change
                added += assign(wiring, journal, memory, penalties, group[1] + target, total)
        memory[node] = old
    return added


@inlined
def propagate(wiring: Wiring, journal: Journal, memory: Array, penalties: Array) -> float:
    """Recompute the queued operations. Return the added penalty."""
    added, depth = 0.0, journal.counts[SHALLOWEST]
    while journal.counts[QUEUED]:  # In a deep graph, most changes die out within a few levels.
        journal.counts[SHALLOWEST] = depth + 1
        for place in range(wiring.levels[depth], wiring.levels[depth] + journal.waiting[depth]):
            k = journal.queue[place]
            journal.queued[k], value = False, operate(wiring, memory, k)
            if value != memory[wiring.n + k]:
                added += _pass_on(wiring.groups, wiring, journal, memory, penalties, k, value)
                added += assign(wiring, journal, memory, penalties, wiring.n + k, value)
        journal.counts[QUEUED] -= journal.waiting[depth]
        journal.waiting[depth] = 0
        depth = journal.counts[SHALLOWEST]  # A loop may have sent a value back.
    journal.counts[SHALLOWEST] = len(journal.waiting)
    return added


@inlined
def set_alone(
    wiring: Wiring, journal: Journal, memory: Array, penalties: Array, variable: int, value: float
) -> float:
    """Begin a move that sets one variable, and return what it costs with the penalties."""
    before = memory[wiring.objective]
    begin(journal)
    added = assign(wiring, journal, memory, penalties, variable, value)
    added += propagate(wiring, journal, memory, penalties)
    return float(memory[wiring.objective] - before + added)
