"""The part of a graph that its outputs rest on."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..expression.domains import Domains, Kind
from ..expression.forms import Forms
from ..expression.graph import Graph
from ..expression.groups import Group
from ..expression.nodes import Op


def operands_of(graph: Graph, nodes: Array) -> tuple[Forms, Forms]:
    steps = nodes - graph.n
    return graph.forms.taken(graph.first[steps]), graph.forms.taken(graph.second[steps])


def ops_of(graph: Graph) -> Array:
    """Return the operation of each node, or -1 for a variable."""
    return np.append(np.full(graph.n, -1), graph.ops)


def needed(graph: Graph, nodes: Array, is_leaf: Array) -> Array:
    """Tell for each node whether these rest on it. A group is needed whole or not at all."""
    found, is_grouped = np.zeros(len(is_leaf), bool), graph.ops >= Op.SEND
    while len(nodes := np.unique(nodes[~found[nodes]])):
        found[nodes] = True
        steps = nodes[~is_leaf[nodes]] - graph.n
        numbers = graph.params[steps[is_grouped[steps]]]
        fellows = (
            np.flatnonzero(is_grouped & np.isin(graph.params, numbers))
            if len(numbers)
            else steps[:0]
        )
        sides = graph.forms.taken(np.append(graph.first[steps], graph.second[steps]))
        nodes = np.append(sides.nodes, graph.n + fellows)
    return found


def subgraph(graph: Graph, leaves: Array | None = None) -> tuple[Graph, Array]:
    """Return the graph without the operations that no output needs, and its variables' nodes.

    If `leaves` are given, its variables are those among these and the old ones that it reads.
    """
    is_leaf = np.arange(len(graph.node_lower)) < graph.n
    is_leaf[[] if leaves is None else leaves] = True
    outputs = np.arange(graph.objective, graph.forms.size)
    is_needed = needed(graph, graph.forms.taken(outputs).nodes, is_leaf)
    inputs = np.flatnonzero(is_leaf if leaves is None else is_leaf & is_needed)
    steps = np.flatnonzero(is_needed & ~is_leaf) - graph.n
    kept = np.append(inputs, graph.n + steps)
    places = np.zeros(len(is_leaf), np.int64)
    places[kept] = np.arange(len(kept))
    numbers = np.append(np.union1d(graph.first[steps], graph.second[steps]), outputs)
    forms, ops, params = graph.forms.taken(numbers), graph.ops[steps], graph.params[steps]
    used, params[ops >= Op.SEND] = np.unique(params[ops >= Op.SEND], return_inverse=True)
    groups = (graph.groups[int(number)] for number in used)
    lower, upper = graph.node_lower[kept], graph.node_upper[kept]
    domains, each = graph.domains, np.ones(len(inputs), np.int64)
    if leaves is not None:
        domains = Domains(Kind.INTEGER * each, lower[: len(each)], upper[: len(each)], -each)
    found = replace(
        graph,
        domains=domains,
        forms=forms._replace(nodes=places[forms.nodes]),
        ops=ops,
        first=np.searchsorted(numbers, graph.first[steps]),
        second=np.searchsorted(numbers, graph.second[steps]),
        params=params,
        levels=np.unique(np.searchsorted(steps, graph.levels)),
        node_lower=lower,
        node_upper=upper,
        groups=tuple(Group(int(places[g.source]), int(places[g.target]), g.n) for g in groups),
    )
    return found, inputs
