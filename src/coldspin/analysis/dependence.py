"""How the nodes of a graph depend on its variables."""

from typing import NamedTuple

import numpy as np
import scipy

from ..arrays import Array
from ..expression.forms import Forms
from ..expression.graph import Graph
from ..expression.nodes import Op
from .subgraph import operands_of

NONE, SEVERAL = -1, -2
# Forms are traced to their variables through this many levels, and up to this many entries.
_MOST_LEVELS, _MOST_ENTRIES = 16, 5_000_000


def supports_of(graph: Graph, forms: Forms) -> "scipy.sparse.csr_array":
    """Return a matrix with the variables that each of some forms depends on."""
    nodes = graph.n + len(graph.ops)
    own = abs(graph.forms.matrix(nodes)) > 0
    variables = scipy.sparse.eye_array(graph.n, nodes, dtype=bool)
    reads = scipy.sparse.vstack([variables, own[graph.first] + own[graph.second]]).tocsr()
    rows, lengths = abs(forms.matrix(nodes)) > 0, np.diff(reads.indptr)
    for _ in range(min(len(graph.levels) - 1, _MOST_LEVELS)):
        if lengths[rows.indices].sum() <= _MOST_ENTRIES:
            rows = rows @ reads
    return rows[:, : graph.n]


def sole_of(forms: Forms, sources: Array) -> Array:
    """Return the one source that each form's nodes have, or `NONE`, or `SEVERAL`."""
    owners, own = np.repeat(np.arange(forms.size), forms.lengths), sources[forms.nodes]
    found = np.full(forms.size, NONE)
    np.maximum.at(found, owners, own)
    found[owners[(own != NONE) & (own != found[owners])]] = SEVERAL
    return found


def sources_of(graph: Graph, is_marked: Array) -> Array:
    """Return the one marked variable that each node depends on, or `NONE`, or `SEVERAL`."""
    found = np.append(np.where(is_marked, np.arange(graph.n), NONE), np.full(len(graph.ops), NONE))
    for first, end in zip(graph.levels, graph.levels[1:], strict=False):
        steps = np.arange(first, end)
        sides = graph.forms.taken(
            np.column_stack([graph.first[steps], graph.second[steps]]).ravel()
        )
        own = sole_of(sides.grouped(len(steps)), found)
        found[graph.n + steps] = np.where(graph.ops[steps] >= Op.SEND, SEVERAL, own)
    return found


class Trends(NamedTuple):
    """For each node, whether its rise may make the objective or a row worse, and better."""

    may_harm: Array
    may_help: Array


def trends_of(graph: Graph) -> Trends:
    found = np.zeros((2, len(graph.node_lower)), bool)

    def spread(forms: Forms, harms: Array, helps: Array) -> None:
        own = np.repeat([harms, helps], forms.lengths, axis=1)
        for target, flags in zip(found, np.where(forms.values > 0, own, own[::-1]), strict=True):
            target[forms.nodes[flags]] = True

    outputs = graph.forms.taken(np.append(graph.objective, graph.rows))
    spread(outputs, np.append(True, graph.upper < np.inf), np.append(False, graph.lower > -np.inf))
    for first, end in zip(graph.levels[-2::-1], graph.levels[::-1], strict=False):
        steps = np.arange(first, end)
        ops, own = graph.ops[steps], found[:, graph.n + steps]
        own = np.where(ops == Op.AT_MOST, own[::-1], own)
        is_rising = np.isin(ops, (Op.MAXIMUM, Op.AT_MOST))
        is_rising |= np.isin(ops, (Op.POWER, Op.QUOTIENT)) & (graph.params[steps] > 0)
        for side, other in zip(
            operands_of(graph, graph.n + steps), (graph.second, graph.first), strict=True
        ):
            is_kept = is_rising | ((ops == Op.PRODUCT) & (graph.form_bounds(other[steps])[0] >= 0))
            spread(side, *(np.where(is_kept, own, own.any(axis=0)) | (ops >= Op.SEND)))
    return Trends(*found)
