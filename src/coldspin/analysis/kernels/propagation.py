"""Keeping every node and form of a graph up to date as variables change, with a way back.

Only what a change reaches is recomputed, level by level. A slot is a node or, after those, a form.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import inlined
from ...jit.spans import span

PRODUCT, MAXIMUM, ABS, POWER, EQUAL, AT_MOST, LOOKUP, QUOTIENT, REMAINDER = range(9)
LENGTH, STAMP, WORSENED, QUEUED, SHALLOWEST, WORK = range(6)
MOST_WORSENED = 64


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
    return applied(op, a, p)


@inlined
def add_up(wiring: Wiring, memory: Array, slot: Any) -> None:
    form = slot - len(wiring.use_starts) + 1
    total = wiring.constants[form]
    for entry in span(wiring.starts, form):
        total += wiring.values[entry] * memory[wiring.nodes[entry]]
    memory[slot] = total


@inlined
def recompute(wiring: Wiring, state: Array, memory: Array) -> None:
    for variable in range(wiring.n):
        memory[variable] = state[variable]
    for k in range(len(wiring.ops)):
        for side in range(2):
            add_up(wiring, memory, wiring.operands[k, side])
        memory[wiring.n + k] = operate(wiring, memory, k)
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
def assign(
    wiring: Wiring, journal: Journal, memory: Array, penalties: Array, node: Any, value: float
) -> float:
    """Set a node, update its forms and queue their readers. Return the added penalty."""
    change, added = value - memory[node], 0.0
    _write(journal, memory, node, value)
    for use in span(wiring.use_starts, node):
        slot = wiring.use_slots[use]
        old = memory[slot]
        new = old + change * wiring.use_values[use]
        _write(journal, memory, slot, new)
        if slot > wiring.objective:
            more = excess(wiring, slot, new) - excess(wiring, slot, old)
            added += more * penalties[np.uint64(slot - wiring.objective)]
            if more > 0 and journal.counts[WORSENED] < MOST_WORSENED:
                journal.worsened[journal.counts[WORSENED]] = slot
                journal.counts[WORSENED] += 1
        elif slot < wiring.objective and not journal.queued[wiring.readers[slot]]:
            k = wiring.readers[slot]
            depth, journal.queued[k] = wiring.depths[k], True
            journal.queue[wiring.levels[depth] + journal.waiting[depth]] = k
            journal.waiting[depth] += 1
            journal.counts[QUEUED] += 1
            journal.counts[SHALLOWEST] = min(journal.counts[SHALLOWEST], np.int64(depth))
    return added


@inlined
def propagate(wiring: Wiring, journal: Journal, memory: Array, penalties: Array) -> float:
    """Recompute the queued operations. Return the added penalty."""
    added, depth = 0.0, journal.counts[SHALLOWEST]
    while journal.counts[QUEUED]:  # In a deep graph, most changes die out within a few levels.
        for place in range(wiring.levels[depth], wiring.levels[depth] + journal.waiting[depth]):
            k = journal.queue[place]
            journal.queued[k], value = False, operate(wiring, memory, k)
            if value != memory[wiring.n + k]:
                added += assign(wiring, journal, memory, penalties, wiring.n + k, value)
        journal.counts[QUEUED] -= journal.waiting[depth]
        journal.waiting[depth], depth = 0, depth + 1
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
