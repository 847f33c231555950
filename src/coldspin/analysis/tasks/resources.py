"""The resources of a graph: its `no_overlap` and `cumulative`, and its "or" for each two tasks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.domains import Kind
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.nodes import Op
from ..subgraph import operands_of, ops_of


class Resources(NamedTuple):
    """Tasks that share some resources, and the `rows` that say so.

    A task runs from `begins` to `ends` after its variable, or after 0 if that is -1. It takes each
    of the `demands` from the resource that it names.
    """

    rows: Array
    variables: Array
    begins: Forms
    ends: Forms
    names: Forms
    demands: tuple[Forms, ...]
    capacities: tuple[Forms, ...]

    @property
    def forms(self) -> Forms:
        return Forms.stacked([self.begins, self.ends, self.names, *self.demands, *self.capacities])


def less(forms: Forms, nodes: Array) -> Forms:
    """Subtract one node from each form, or none where it is -1."""
    own = Forms.of_nodes(nodes)
    return forms.plus(own.scaled(-1.0 * (nodes >= 0))).merged()


def chosen_nodes(forms: Forms, merits: Array) -> Array:
    """Return the node of each form whose entry has the most merit, or -1 if none has any."""
    found, order = np.full(forms.size, -1), np.argsort(merits)
    order = order[merits[order] > 0]
    found[np.repeat(np.arange(forms.size), forms.lengths)[order]] = forms.nodes[order]
    return found


def widths_of(graph: Graph) -> Array:
    """Return the number of values of each node that is an integer variable, and else 0."""
    widths = (graph.node_upper - graph.node_lower + 1)[: graph.n]
    return np.pad(widths * (graph.domains.kinds == Kind.INTEGER), (0, len(graph.ops)))


def _are_equal(a: Forms, b: Forms) -> bool:
    return all(map(np.array_equal, a, b))


def declared(graph: Graph) -> list[Resources]:
    """Return the groups whose loads have a limit. Those with the same tasks are joined."""
    found, rows, widths = list[Resources](), graph.forms.taken(graph.rows), widths_of(graph)
    loads = chosen_nodes(rows, (ops_of(graph)[rows.nodes] == Op.LOAD) & (rows.values == 1))
    loads[graph.lower > -np.inf] = -1
    for source, target, n in graph.groups:
        own, firsts = np.unique(np.where((loads >= target) & (loads < target + n), loads, -1), True)
        if len(numbers := firsts[own >= 0]) < n:
            continue
        limits = less(rows.taken(numbers), loads[numbers]).scaled(np.full(n, -1.0))
        limits = limits.plus(Forms.constant(graph.upper[numbers]))
        if not _are_equal(limits, limits.taken(np.zeros(n, np.intp))):
            continue
        limits = limits.plus(Forms.constant(np.full(n, graph.tolerances[numbers].min())))
        starts, ends, demands, names = (
            operands_of(graph, source + k * n + np.arange(n))[0] for k in range(4)
        )
        variables = chosen_nodes(starts, widths[starts.nodes] * (starts.values == 1))
        tasks = less(starts, variables), less(ends, variables), names
        new = Resources(numbers, variables, *tasks, (demands,), (limits,))
        old = found[-1] if found else new
        if (
            found
            and np.array_equal(old.variables, variables)
            and all(map(_are_equal, old[2:5], tasks))
        ):
            both = old.demands + new.demands, old.capacities + new.capacities
            found[-1] = Resources(np.append(old.rows, numbers), variables, *tasks, *both)
        else:
            found.append(new)
    return found


def from_pairs(graph: Graph) -> list[Resources]:
    """Find the rows (a + p <= b) | (b + q <= a), and the machines that they add up to."""
    rows, is_test = graph.forms.taken(graph.rows), ops_of(graph) == Op.AT_MOST
    is_or = (rows.lengths == 2) & (rows.totals(is_test[rows.nodes] & (rows.values == 1)) == 2)
    numbers = np.flatnonzero(is_or & (graph.lower - rows.constants == 1) & (graph.upper == np.inf))
    tests, widths = rows.taken(numbers).nodes, widths_of(graph)
    sides = operands_of(graph, tests)[0]
    early, late = (
        chosen_nodes(sides, widths[sides.nodes] * (sides.values == sign)).reshape(-1, 2)
        for sign in (1, -1)
    )
    durations = np.ceil(sides.constants - graph.params[tests - graph.n]).reshape(-1, 2)
    is_pair = (early == late[:, ::-1]) & (early >= 0) & (sides.lengths == 2).reshape(-1, 2)
    kept = np.flatnonzero((is_pair & (durations > 0)).all(axis=1))
    ends = np.column_stack([early[kept].ravel(), durations[kept].ravel()])
    tasks, edges = np.unique(ends, axis=0, return_inverse=True)
    if len(kept) < max(len(np.unique(tasks[:, 0])), 1):  # A few such rows are no machine.
        return []
    cliques = list(_cliques(edges.reshape(-1, 2)))
    variables, lengths = tasks[np.concatenate(cliques)].T
    names = np.repeat(np.arange(float(len(cliques))), list(map(len, cliques)))
    *timing, one = map(Forms.constant, (0 * names, lengths, names, 0 * names + 1))
    return [Resources(numbers[kept], variables.astype(np.int64), *timing, (one,), (one,))]  # type: ignore[call-arg, arg-type]


def _cliques(edges: Array) -> Iterator[list[int]]:
    """Cover the edges of a graph with cliques, greedily."""
    neighbours, covered = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for a, b in edges.tolist():
        neighbours[a].add(b)
        neighbours[b].add(a)
    for a, b in edges.tolist():
        if b not in covered[a]:
            clique, common = [a, b], neighbours[a] & neighbours[b]
            while common:
                clique.append(min(common))
                common &= neighbours[clique[-1]]
            for member in clique:
                covered[member].update(clique)
            yield clique
