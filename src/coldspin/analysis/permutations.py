"""Recognising an energy over one permutation as a quadratic assignment, and that as a tour."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..expression.domains import Domains
from ..expression.graph import Graph
from ..expression.nodes import Op, apply
from .instance import Instance
from .points import MAX_TABLE, round_trip, tabled
from .views import Remainder, View, cached_view, without

# Each different function of two places costs a pass over its table, and few can be merged.
_MOST_TABLES = 8
# Tables of n^2 entries are made only if they are this small, or the model has one already. Terms
# of one variable each take a row, and may take this many times as much work.
_SMALL_TABLE, _ROW_WORK = 2**24, 4


class Chain(NamedTuple):
    """The energy is the constant plus the length of a round trip through the items of `slots`.

    For an open chain, the table has one more item, which comes after the last slot. If the ends
    differ in cost, a symmetric table stays so with two: the end, and then the start. The road
    between those is minus infinity, so that no move cuts it, and is left out of the length.
    """

    slots: Array
    table: Array
    symmetric: bool


@dataclass(frozen=True)
class Assignment:
    """Slot i, which is the free variable `variables[i]`, holds an item p[i], whose value is
    `values[p[i]]`. The energy is the constant, the sum of flow[i, j] * distance[p[i], p[j]], and
    `linear[k, p[priced[k]]]` for each k. `flow` is sparse, and has no diagonal."""

    domains: Domains
    variables: Array
    values: Array
    flow: Any
    distance: Array
    priced: Array
    linear: Array
    constant: float

    @property
    def n(self) -> int:
        return len(self.domains.kinds)

    @property
    def num_terms(self) -> int:
        return self.flow.nnz + len(self.priced)

    def evaluate(self, states: Array) -> Array:
        items, flow = np.searchsorted(self.values, states[:, self.variables]), self.flow.tocoo()
        priced = self.linear[np.arange(len(self.priced)), items[:, self.priced]].sum(axis=1)
        paired = self.distance[items[:, flow.row], items[:, flow.col]] @ flow.data
        return self.constant + priced + paired

    def without_flat_rows(self) -> "Assignment":
        """Move the linear costs that no item changes into the constant."""
        flat = np.ptp(self.linear, axis=1) == 0
        constant = float(self.constant + self.linear[flat, 0].sum())
        return replace(
            self, priced=self.priced[~flat], linear=self.linear[~flat], constant=constant
        )

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether the matrix of distances is symmetric."""
        from scipy.linalg import issymmetric  # Slow to import.

        return bool(issymmetric(self.distance))

    @cached_property
    def chain(self) -> Chain | None:
        """The tour, if equal flows form a line or a ring with linear costs only at its ends."""
        from scipy.sparse.csgraph import depth_first_order

        n, links = len(self.variables), abs(self.flow) + abs(self.flow.T)
        degrees = np.diff(links.indptr)
        if n < 3 or degrees.max() > 2:
            return None
        slots = depth_first_order(links, degrees.argmin(), return_predecessors=False)
        is_open = bool(degrees.min() < 2)
        if len(slots) < n or not np.isin(self.priced, slots[[0, -1]] if is_open else []).all():
            return None
        tails, heads = slots[: n - is_open], np.roll(slots, -1)[: n - is_open]
        on, back = self.flow[tails, heads], self.flow[heads, tails]
        if self.is_symmetric:
            on, back = on + back, 0 * back
        if np.ptp(on) or np.ptp(back):
            return None
        table = self.distance if on[0] == 1 else on[0] * self.distance
        table = table + back[0] * self.distance.T if back[0] else table
        symmetric = self.is_symmetric or bool(on[0] == back[0])
        if is_open:
            start, end = (self.linear[self.priced == slot].sum(axis=0) for slot in slots[[0, -1]])
            table = np.pad(table, (0, 1 + (symmetric and not np.array_equal(start, end))))
            table[:n, n], table[-1, :n] = end, start
            if len(table) > n + 1:
                table[n, :n], table[:n, -1], table[n, -1], table[-1, n] = end, start, *[-np.inf] * 2
        return Chain(slots, np.ascontiguousarray(table), symmetric)


@cached_view
def assignment_view(instance: Instance) -> View[Assignment]:
    """Describe the terms that depend on one or two places of a lone permutation directly."""
    graph, model = instance.graph, instance.model
    if isinstance(model, Assignment):
        return View(lambda: model)
    if (
        graph is None
        or len(graph.domains.orders) != 1
        or graph.domains.permutations.min() < 0
        or graph.groups
    ):
        return View(lambda: None)
    if points := round_trip(graph):  # Only a clamp needs the table.
        needs = graph.n <= MAX_TABLE and len(graph.domains.orders[0][0]) < graph.n
        rows = Remainder(np.arange(len(graph.rows)))
        return View(lambda: _described(tabled(graph, points)) if needs else None, rows)
    nodes = graph.forms.taken(np.array([graph.objective])).nodes
    steps = nodes[terms := np.flatnonzero(nodes >= graph.n)] - graph.n
    forms = graph.forms.taken(graph.first[steps])
    is_binary = graph.first[steps] != graph.second[steps]
    is_deep = is_binary | (forms.totals(forms.nodes >= graph.n) > 0)
    remainder = Remainder(np.arange(len(graph.rows)), terms[is_deep | (forms.lengths > 2)])
    return View(lambda: _described(without(graph, remainder)), remainder)


def assignment_of(instance: Instance) -> Assignment | None:
    return assignment_view(instance).whole


def _described(graph: Graph) -> Assignment | None:
    n, domains, objective = graph.n, graph.domains, graph.forms.taken(np.array([graph.objective]))
    bare, (variables, values) = objective.nodes < n, domains.orders[0]
    steps, weights = objective.nodes[~bare] - n, objective.values[~bare]
    forms = graph.forms.taken(graph.first[steps])
    if len(variables) < 2:
        return None
    # A term is a function of a * x + b * y + c. The row of a lookup has the larger factor.
    nodes, factors = np.append(forms.nodes, 0), np.append(forms.values, 0)
    ends = np.where(forms.lengths, [forms.starts[:-1], forms.starts[1:] - 1], -1)
    ends = np.take_along_axis(ends, np.argsort(-factors[ends], axis=0, kind="stable"), 0)
    (x, y), (a, b), paired = nodes[ends], factors[ends], forms.lengths == 2
    functions = np.stack([graph.ops[steps], graph.params[steps], a, b, forms.constants])
    allowed = max(_SMALL_TABLE, len(graph.tables))
    if n * n > allowed or n * np.count_nonzero(~paired) > _ROW_WORK * allowed:
        return None
    pairs = _merged(graph, functions[:, paired], x[paired], y[paired], weights[paired])
    if pairs is None:
        return None
    flow, distance = pairs
    # What depends on one free variable is a row of costs. What depends on none is constant.
    clamped = np.setdiff1d(np.arange(n), variables)
    held, outward, inward = domains.lower[clamped], flow[:, clamped], flow[clamped].T.tocsr()
    reaching = np.flatnonzero(np.diff(outward.indptr) + np.diff(inward.indptr))
    priced = np.unique(np.concatenate([reaching, objective.nodes[bare], x[~paired]]))
    linear = outward[priced] @ distance[:, held].T + inward[priced] @ distance[held]
    # The rows of clamped variables count each flow between two of them twice.
    inner = flow[clamped][:, clamped].tocoo()
    constant = objective.constants[0] - inner.data @ distance[held[inner.row], held[inner.col]]
    linear[np.searchsorted(priced, objective.nodes[bare])] += np.outer(
        objective.values[bare], range(n)
    )
    for k in np.flatnonzero(~paired):
        op, param, factor, _, shift = functions[:, k]
        sums = factor * np.arange(n) + shift
        linear[np.searchsorted(priced, x[k])] += weights[k] * apply(
            Op(int(op)), sums, sums, param, graph.tables
        )
    fixed = np.isin(priced, clamped)
    constant += linear[fixed, domains.lower[priced[fixed]]].sum()
    priced, linear = np.searchsorted(variables, priced[~fixed]), linear[np.ix_(~fixed, values)]
    if len(clamped):
        flow, distance = flow[variables][:, variables], distance[np.ix_(values, values)]
    found = Assignment(domains, variables, values, flow, distance, priced, linear, constant)
    return found.without_flat_rows()


def _merged(
    graph: Graph, functions: Array, x: Array, y: Array, weights: Array
) -> tuple[Any, Array] | None:
    """Merge all terms of two variables into one matrix of flows and one table, or return None."""
    from scipy.sparse import csr_array

    n, left, tables = graph.n, np.ones(len(x), bool), 0
    flow, distance = csr_array((n, n)), np.zeros((n, n))
    while left.any():
        function = functions[:, left.argmax()]
        same = (functions == function[:, None]).all(axis=0)
        left, tables = left & ~same, tables + 1
        more = csr_array((weights[same], (x[same], y[same])), (n, n))
        more.eliminate_zeros()
        table = _table(graph, *function)
        if tables > _MOST_TABLES:
            return None
        if not flow.nnz:
            flow, distance = more, table
        elif np.array_equal(table, distance):
            flow = flow + more
        elif np.array_equal(table.T, distance):
            flow = flow + more.T
        elif more.nnz and not (more * flow.data[0] != flow * more.data[0]).nnz:
            distance = distance + table * (more.data[0] / flow.data[0])
        else:
            return None
    return flow, distance


def _table(graph: Graph, op: float, param: float, a: float, b: float, c: float) -> Array:
    if op == Op.LOOKUP:
        # A view, since a table for thousands of cities is most of a run's memory.
        strides = [graph.tables.itemsize * int(factor) for factor in (a, b)]
        start = graph.tables[int(param + c) :]
        return np.lib.stride_tricks.as_strided(start, (graph.n, graph.n), strides)
    sums = np.add.outer(a * np.arange(graph.n) + c, b * np.arange(graph.n))
    return apply(Op(int(op)), sums, sums, param, graph.tables)
