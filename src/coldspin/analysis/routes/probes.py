"""Tabulating parts of a graph. One evaluation puts every item in one list, beside one neighbour."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from ...arrays import Array
from ...expression.forms import Forms
from ...expression.lists import Role
from ...expression.nodes import Op
from ..subgraph import needed, operands_of, ops_of, subgraph
from .parts import Clock, Parts
from .support import NEXT, OWNER, PREVIOUS

_BATCH_VALUES = 2**20


class Probe:
    """Some forms, each of which is about one item or one list."""

    def __init__(self, parts: Parts, forms: Forms) -> None:
        graph, self._lists = parts.graph, parts.lists
        receivers = np.flatnonzero(ops_of(graph) == Op.RECEIVE)
        self._graph, inputs = subgraph(graph.with_outputs(forms), receivers)
        ends = self._lists.offset + self._lists.widths.cumsum()
        self._roles, self._items = (
            np.searchsorted(ends, inputs, "right"),
            parts.support.subjects[inputs],
        )

    def __call__(self, owners: Array, links: Array, carried: Any = 0.0) -> Array:
        """Return [case, form]. `links` stands for any neighbour, end or length."""
        roles, is_in = self._roles, owners[:, None] < self._lists.count
        states = np.where(is_in, links[:, None], self._items).astype(np.float64)
        states[:, roles == Role.OWNER], states[:, roles == Role.INCLUDED] = owners[:, None], is_in
        is_carried = roles == len(Role)
        states[:, is_carried] = carried[:, self._items[is_carried]] if np.ndim(carried) else carried
        return self._graph.values(states)


def batches(owners: Any, links: Any, width: int) -> Iterator[tuple[Array, Array]]:
    owners, links = np.broadcast_arrays(owners, links)
    size = max(_BATCH_VALUES // width, 1)
    for first in range(0, len(owners), size):
        yield owners[first : first + size], links[first : first + size]


class Table:
    """The terms and rows of one of the `TABLES`. Each breach of a row costs `barred`."""

    def __init__(self, parts: Parts, number: int, barred: float) -> None:
        graph, (_, n, count, _), support = parts.graph, parts.lists, parts.support
        self._size, self._barred = n if number < 3 else count, barred
        own = parts.table_of(support.bits[parts.terms.nodes]) == number
        nodes, values, subjects, weights = (each[own] for each in parts.terms)
        used, weights = np.unique(weights, return_inverse=True)
        self._weights, first = np.array(parts.weights)[used], n * (number >= 3)
        shape = len(used) * self._size, len(support.bits)
        terms = scipy.sparse.csr_array(
            (values, (weights * self._size + subjects - first, nodes)), shape
        )
        about = support.of(graph.forms.taken(graph.rows[parts.rows]))
        is_own = parts.table_of(about.bits) == number
        self.rows, subjects = parts.rows[is_own], about.subjects[is_own] - first
        self._ends = [
            (end + sign * graph.tolerances)[self.rows]
            for end, sign in ((graph.lower, -1), (graph.upper, 1))
        ]
        places = np.arange(len(subjects)), subjects
        self._subjects = scipy.sparse.csr_array(
            (np.ones(len(subjects)), places), (len(subjects), self._size)
        )
        forms = [Forms.of(terms, np.zeros(shape[0])), graph.forms.taken(graph.rows[self.rows])]
        self.forms, self.has_terms = Forms.stacked(forms), bool(len(nodes))
        self._probe = Probe(parts, self.forms) if self.forms.size else None

    def __call__(self, owners: Any, links: Any) -> Array:
        """Return the cost of each item or list, as [case, subject]."""
        found, first = np.zeros((np.broadcast(owners, links).size, self._size)), 0
        for own, linked in batches(owners, links, self.forms.size) if self._probe else ():
            assert self._probe is not None
            values, costs = self._probe(own, linked), found[first : first + len(own)]
            for k, weights in enumerate(self._weights):
                costs += weights[own, None] * values[:, k * self._size : (k + 1) * self._size]
            if len(self.rows):
                sums, (lower, upper) = values[:, -len(self.rows) :], self._ends
                excess = np.ceil(np.maximum(lower - sums, sums - upper)).clip(
                    0, self._size + len(found)
                )
                costs += self._barred * (excess @ self._subjects)
            first += len(own)
        return found


class Steps:
    """The a and b of a clock's max(t + a, b), as [case, item, 2]."""

    def __init__(self, parts: Parts, clock: Clock) -> None:
        graph = parts.graph
        source, target, self._n = graph.groups[clock.group]
        self.forms = operands_of(graph, source + np.arange(self._n))[0]
        self._sent = Probe(parts, self.forms)
        self._initial = Probe(parts, operands_of(graph, target + np.arange(self._n))[1])
        self._ends = graph.node_lower[target], np.ceil(graph.node_upper[target])

    def inner(self, owner: int) -> Array:
        found, (early, late) = [], self._ends
        for case in batches(owner, np.arange(self._n), self._n):
            found.append(np.stack([self._sent(*case, late) - late, self._sent(*case, early)], -1))
        return np.concatenate(found)

    def first(self, owners: Array) -> Array:
        """Return the value of each item if it is the first of each list."""
        cases = batches(owners, self._n, self._n)
        return np.concatenate([self._sent(*case, self._initial(*case)) for case in cases])


def kinds_of(parts: Parts, forms: list[Forms]) -> tuple[Array, Array]:
    """Sort the lists into kinds within which these forms treat neighbours alike.

    Return one list of each kind, and the kind of each list.
    """
    graph, bits, lists = parts.graph, parts.support.bits, np.arange(parts.lists.count)
    nodes, ops = np.concatenate([each.nodes for each in forms]), ops_of(graph)
    is_link = (bits & (PREVIOUS | NEXT)) > 0
    is_leaf = (ops < 0) | (ops == Op.RECEIVE) | ~is_link
    read = np.flatnonzero(needed(graph, nodes, is_leaf) & (bits == OWNER))
    marks = [
        np.array(parts.weights)[np.unique(parts.terms.weights[is_link[parts.terms.nodes]]), :-1].T
    ]
    if len(read):
        probe = Probe(parts, Forms.of_nodes(read))
        marks.append(np.concatenate([probe(*case) for case in batches(lists, 0, len(read))]))
    return alike(np.hstack(marks))


def alike(rows: Any) -> tuple[Array, Array]:
    """Return the first of each set of equal arrays, and the number of the set of each."""
    numbers: dict[bytes, int] = {}
    found = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])
    return np.unique(found, return_index=True)[1], found
