"""The rows and maxima of a graph that say that one time comes so long after another."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.nodes import Op
from ..dependence import NONE, sole_of
from ..subgraph import operands_of, ops_of
from .resources import chosen_nodes, less

# The maxima of an objective may have this many leaves for each node of the graph.
_LEAVES_PER_NODE = 4


class Precedences(NamedTuple):
    """Each node `after` is at least its lag later than the node `before`, or than 0 if that is -1.
    `rows` has the row that says so, or -1."""

    rows: Array
    before: Array
    after: Array
    lags: Forms

    def taken(self, kept: Array) -> "Precedences":
        numbers = np.flatnonzero(kept)
        return Precedences(*(part[numbers] for part in self[:3]), self.lags.taken(numbers))  # type: ignore[call-arg, arg-type]

    def joined(self, other: "Precedences") -> "Precedences":
        arrays = map(np.append, self[:3], other[:3])
        return Precedences(*arrays, Forms.stacked([self.lags, other.lags]))  # type: ignore[call-arg, arg-type]


def components(tails: Array, heads: Array, size: int, connection: str) -> Array:
    from scipy.sparse import coo_array, csgraph  # Slow to import.

    arcs = coo_array((np.ones(len(tails)), (tails, heads)), (size, size))
    return csgraph.connected_components(arcs, connection=connection)[1]


def linked(graph: Graph, seeds: Array, is_allowed: Array) -> Array:
    """Tell for each node whether rows with a difference of two allowed ones tie it to a seed."""
    rows = graph.forms.taken(graph.rows)
    is_own = is_allowed[rows.nodes]
    pairs = np.flatnonzero((rows.totals(is_own) == 2) & (rows.totals(is_own * rows.values) == 0))
    ends = rows.taken(pairs).nodes
    tails, heads = ends[is_allowed[ends]].reshape(-1, 2).T
    labels = components(tails, heads, len(is_allowed), "weak")
    return np.isin(labels, labels[seeds])


def stated(graph: Graph, is_time: Array, sources: Array) -> Precedences:
    """Return those of the rows' precedences that are on no cycle. `sources` says which nodes
    depend on times."""
    sides = [np.flatnonzero(np.isfinite(ends)) for ends in (graph.upper, graph.lower)]
    rows, signs = np.concatenate(sides), np.repeat([1.0, -1.0], list(map(len, sides)))
    limits = np.append(graph.upper[sides[0]], -graph.lower[sides[1]]) + graph.tolerances[rows]
    forms = graph.forms.taken(graph.rows[rows]).scaled(signs).plus(Forms.constant(-limits))
    is_own = is_time[forms.nodes]
    slopes = forms.totals(is_own * np.maximum(-forms.values, 0))
    forms = forms.scaled(1 / np.where(slopes > 0, slopes, 1))  # Each must now be at most 0.
    before, after = (chosen_nodes(forms, is_own & (forms.values == sign)) for sign in (1, -1))
    lags = less(less(forms, before).scaled(-np.ones(len(rows))), after).scaled(-np.ones(len(rows)))
    found = Precedences(rows, before, after, lags).taken(
        (after >= 0) & (sole_of(lags, sources) == NONE)
    )
    # Of a cycle, the arcs that point back in time go first.
    for is_spared in graph.bounds(found.lags)[0] >= 0, None:
        labels = components(found.before + 1, found.after + 1, graph.n + 1, "strong")
        is_free = labels[found.before + 1] != labels[found.after + 1]
        found = found.taken(is_free if is_spared is None else is_free | is_spared)
    return found


def of_peaks(graph: Graph, is_time: Array, sources: Array) -> Precedences:
    """Treat each term of the objective that is a maximum of times, as a makespan is, as a time."""
    is_peak, nodes = (
        ops_of(graph) == Op.MAXIMUM,
        graph.forms.taken(np.array([graph.objective])).nodes,
    )
    roots = nodes = nodes[is_peak[nodes] & (sources[nodes] != NONE)]
    peaks, leaves, room = (
        [roots[:0]],
        [Forms.constant(np.empty(0))],
        _LEAVES_PER_NODE * len(sources),
    )
    while len(nodes) and (room := room - len(nodes)) > 0:
        sides, roots = Forms.stacked(operands_of(graph, nodes)), np.tile(roots, 2)
        inner = chosen_nodes(
            sides, is_peak[sides.nodes] & (sides.values == 1) & (sources[sides.nodes] != NONE)
        )
        is_inner = (inner >= 0) & (sides.lengths == 1) & (sides.constants == 0)
        peaks.append(roots[~is_inner])
        leaves.append(sides.taken(np.flatnonzero(~is_inner)))
        roots, nodes = roots[is_inner], inner[is_inner]
    after, forms = np.concatenate(peaks), Forms.stacked(leaves)
    before = chosen_nodes(forms, is_time[forms.nodes] & (forms.values == 1))
    found = Precedences(np.full(len(after), -1), before, after, less(forms, before))
    spoilt = np.append(after[sole_of(found.lags, sources) != NONE], roots)
    return found.taken(~np.isin(after, spoilt))
