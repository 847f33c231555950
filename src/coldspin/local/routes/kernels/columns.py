"""Writing lists into the columns of a state, and into the part of the graph that no table holds."""

from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import Journal, Wiring, assign, begin, propagate
from ....analysis.routes.guide import Guide
from ....arrays import Array
from ....jit.kernel import inlined
from .links import LOGGED, TOUCHED, WORK, Rings


class Rest(NamedTuple):
    """The rest of the graph, for one replica."""

    wiring: Wiring
    journal: Journal
    memory: Array
    penalties: Array


@inlined
def column(guide: Guide, role: Any, subject: Any) -> Any:
    """Return a column of the state, for a role as `Role` numbers them."""
    offset, n, count, _ = guide.lists
    return offset + min(role, 5) * n + max(role - 5, 0) * count + np.int64(subject)


@inlined
def read_links(guide: Guide, state: Array, links: Array) -> None:
    for node in range(len(links)):
        is_item = node < guide.lists.n
        links[node] = state[
            column(guide, 3, node) if is_item else column(guide, 5, node - guide.lists.n)
        ]


@inlined
def _values(guide: Guide, rings: Rings, node: Any, position: int) -> tuple[Any, ...]:
    """Return a node's columns in the order of their roles. A list has only three."""
    n, owner = guide.lists.n, np.int64(rings.owners[min(node, guide.lists.n - 1)])
    before, after = min(np.int64(rings.before[node]), n), min(np.int64(rings.after[node]), n)
    if node >= n:
        return after, before, position, 0, 0
    if owner == guide.lists.count:
        return owner, 0, np.int64(node), np.int64(node), 0
    return owner, position, before, after, 1


@inlined
def store(guide: Guide, rings: Rings, state: Array) -> None:
    _, n, count, _ = guide.lists
    for start in range(n + count):
        node = start if start < n else np.int64(rings.after[start])
        is_due = start >= n or rings.owners[start] == count
        for position in range((1 if start < n else rings.lengths[start - n] + 1) * is_due):
            values = _values(guide, rings, node, position)
            for role in range(5 if node < n else 3):
                state[column(guide, role + 5 * (node >= n), node - n * (node >= n))] = values[role]
            node = np.int64(rings.after[node])


@inlined
def tell(guide: Guide, rings: Rings, rest: Rest, only: Any) -> float:
    """Bring the graph up to date with one list, or with all that this move has touched if `only`
    is -1. Return the rise in its energy and penalties."""
    (wiring, journal, memory, penalties), (_, n, count, optional) = rest, guide.lists
    added, lists = -memory[wiring.objective], rings.counts[TOUCHED] if only < 0 else 1
    begin(journal)
    for turn in range(lists + (rings.counts[LOGGED] if only < 0 else 0)):
        if turn < lists:
            route = np.int64(rings.touched[turn]) if only < 0 else only
            node, length = np.int64(rings.after[n + route]), rings.lengths[route] + 1
        else:
            node = np.int64(rings.log[turn - lists, 0])
            length = np.int64(rings.owners[node] == count)
        rings.counts[WORK] += 2 * length
        for position in range(length):
            values = _values(guide, rings, node, position)
            # An item that must come back keeps its owner, as tables have no entry for none.
            for role in range(turn >= lists and not optional, 5 if node < n else 3):
                slot = column(guide, role + 5 * (node >= n), node - n * (node >= n))
                if memory[slot] != values[role]:
                    added += assign(wiring, journal, memory, penalties, slot, float(values[role]))
            node = np.int64(rings.after[node])
    added += propagate(wiring, journal, memory, penalties)
    rings.counts[WORK] += 4 * journal.counts[0]
    return float(added + memory[wiring.objective])
