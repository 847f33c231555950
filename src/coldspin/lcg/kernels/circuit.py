"""Propagation of one cycle through a depot, which every node is on unless it follows itself.

The data are the number of nodes, the view of each one's successor, and the literal of each arc.
The last node is the depot. Rows see to it that no two nodes have one successor.
"""

from ...arrays import Array
from ...jit.kernel import inlined
from .literals import fails, highest, lowest, negation
from .trail import TOP, Store, conclude, enforce, note

_OPEN, _ENTERED = -1, -2


@inlined
def propagate_circuit(store: Store, data: Array) -> None:
    """Forbid the arc that would close a path, unless that could be the whole cycle."""
    bounds, n = store.bounds, data[0]
    arcs, after, paths = data[1 + n :], store.scratch, store.scratch[n:]
    for node in range(n):
        value = lowest(bounds, data[1 + node])
        is_known = value == highest(bounds, data[1 + node]) and value != node
        after[node], paths[node] = value if is_known else -1, _OPEN
    for node in range(n):
        if after[node] >= 0:
            paths[after[node]] = _ENTERED
    # Paths are followed from their first nodes. What is left then lies on cycles.
    for turn in range(2 * n):
        first = last = turn if turn < n else turn - n
        if after[first] < 0 or paths[first] != (_OPEN if turn < n else _ENTERED):
            continue
        paths[first] = first
        while after[last] >= 0 and paths[after[last]] == _ENTERED:
            last = after[last]
            paths[last] = first
        if fails(bounds, arcs[last * n + first]):
            continue
        top = store.counts[TOP]
        if paths[n - 1] == first:
            other = 0
            while other < n and (paths[other] == first or not fails(bounds, arcs[other * (n + 1)])):
                other += 1
            if other == n:
                continue
            note(store, negation(arcs[other * (n + 1)]))
        node = first
        while node != last:
            note(store, arcs[node * n + after[node]])
            node = after[node]
        enforce(store, negation(arcs[last * n + first]), conclude(store, top))
