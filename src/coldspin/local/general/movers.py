"""The variables of a graph as its moves see them: which are free, and which go together."""

import numpy as np

from ...arrays import Array
from ...expression.domains import Kind
from ...expression.graph import Graph
from .kernels.moves import Movers


def movers_of(graph: Graph) -> Movers:
    domains = graph.domains
    free = np.flatnonzero((domains.sizes > 1) & (domains.kinds != Kind.SEQUENCE))
    spans = np.zeros((graph.n, 2), np.int64)
    for columns, _ in domains.orders:
        if len(columns):
            spans[columns] = np.searchsorted(free, [columns[0], columns[-1] + 1])
    return Movers(domains.kinds.astype(np.int8), free, spans, _groups(graph))


def _groups(graph: Graph) -> Array:
    """Give each bit at most one row that allows one set bit. It is a category in disguise."""
    rows, domains = graph.forms.taken(graph.rows), graph.domains
    free_bits = np.append(
        (domains.kinds == Kind.BINARY) & (domains.sizes == 2), np.zeros(len(graph.ops), bool)
    )
    counting = rows.totals((rows.values != 1) | ~free_bits[rows.nodes]) == 0
    found = np.flatnonzero(counting & (graph.upper - rows.constants == 1) & (rows.lengths > 1))
    exact = (graph.lower - rows.constants)[found] == 1
    # Exact rows win, and then early ones, by being written last.
    found = found[np.lexsort((-found, exact))]
    chosen, groups = rows.taken(found), np.full(graph.n, -1)
    groups[chosen.nodes] = np.repeat(found, chosen.lengths)
    whole = np.bincount(groups + 1, minlength=rows.size + 1)[1:] == rows.lengths
    first = graph.n + len(graph.ops) + graph.objective + 1
    return np.where(np.append(whole, False)[groups], first + groups, -1)
