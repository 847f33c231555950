"""A graph of expressions as a sum of small tables, if it is one.

Each term of the objective and each row is evaluated in all states of its variables, so it does not
matter how it was written.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..expression.domains import Domains, Kind
from ..expression.forms import Forms, gathered
from ..expression.graph import Graph
from ..expression.nodes import Op
from .instance import Instance
from .kernels.tabulation import tabulate
from .views import Remainder, View, cached_view, without
from .wiring import wiring_of


class Settings:
    # Following a deeper graph would take long, and a table of a few variables is never so deep.
    most_levels = 256
    # A longer range of integers is better searched in steps than value by value.
    most_integer_values = 64
    # These keep the tables to some hundred megabytes and their making to about a second.
    most_values, most_entries, most_evaluations, most_members = 2**22, 2**23, 2**26, 16


class Potts(NamedTuple):
    """Pairs of variables, and what it costs if they are equal: infinity for a constraint."""

    ends: Array
    prices: Array


class Tables(NamedTuple):
    """A sum of tables. Table t is over `scopes[t]`, which -1 pads, the last changing fastest. Its
    entries run from `places[t]`: energies, or where it `is_hard`, counts of broken rows."""

    scopes: Array
    is_hard: Array
    places: Array
    entries: Array
    potts: Potts
    constant: float
    domains: Domains

    @property
    def n(self) -> int:
        return len(self.domains.kinds)

    @property
    def num_terms(self) -> int:
        return len(self.entries) + len(self.potts.prices)

    def evaluate(self, states: Array) -> Array:
        """Return the energy of each state, which is infinite if the state breaks a row."""
        numbers = np.pad((states - self.domains.lower) // self.domains.strides, ((0, 0), (0, 1)))
        sizes, cells = np.append(self.domains.sizes, 1), np.zeros((len(states), 1), np.int64)
        for variables in self.scopes.T:
            cells = cells * sizes[variables] + numbers[:, variables]
        entries, (ends, prices) = self.entries[self.places[:-1] + cells], self.potts
        tabled = np.where(self.is_hard & (entries > 0), np.inf, entries).sum(axis=1)
        is_equal = numbers[:, ends[:, 0]] == numbers[:, ends[:, 1]]
        return self.constant + tabled + np.where(is_equal, prices, 0).sum(axis=1)


@cached_view
def tables_view(instance: Instance) -> View[Tables]:
    """Describe all but the long linear rows, whose tables would not say how nearly they hold."""
    graph, model = instance.graph, instance.model
    if graph is None:
        return View(lambda: model if isinstance(model, Tables) else None)
    rows = graph.forms.taken(graph.rows)
    remainder = Remainder(np.flatnonzero(rows.totals(rows.nodes < graph.n) > 2))
    return View(lambda: tables_of(without(graph, remainder)), remainder)


def tables_of(graph: Graph) -> Tables | None:
    domains, sizes, nodes = graph.domains, graph.domains.sizes, graph.n + len(graph.ops)
    rows, terms = graph.forms.taken(graph.rows), graph.forms.taken(np.array([graph.objective]))
    if (
        (domains.permutations >= 0).any()
        or graph.is_compound
        or sizes[domains.kinds == Kind.INTEGER].max(initial=0) > Settings.most_integer_values
        or sizes.sum(dtype=float) > Settings.most_values
    ):
        return None
    # Equalities are not tabulated, as a colouring has very many.
    ends = equalities(graph)
    is_soft, is_hard = ends[terms.nodes, 0] >= 0, _forbid_equality(graph, rows, ends)
    pairs = ends[np.append(terms.nodes[is_soft], rows.nodes[rows.starts[:-1][is_hard]])]
    potts = Potts(pairs, np.append(terms.values[is_soft], np.full(is_hard.sum(), np.inf)))
    others = terms.nodes[~is_soft]
    priced = Forms.of_nodes(others)
    parts = [priced, rows.taken(np.flatnonzero(~is_hard))]
    if (needs := needs_of(graph, Forms.stacked(parts))) is None:
        return None
    free = needs[:, : graph.n].multiply(sizes > 1).tocsr()
    free.eliminate_zeros()
    free.sort_indices()
    lengths, cells = np.diff(free.indptr), 2 ** np.minimum(free @ np.log2(sizes), 62)
    if (
        lengths.max(initial=0) > Settings.most_members
        or cells @ np.diff(needs.indptr) > Settings.most_evaluations
    ):
        return None
    # Parts over the same variables share a table. The first column tells rows from terms.
    keys = np.full((len(lengths), 1 + lengths.max(initial=2)), -1)
    keys[:, 0] = np.arange(len(keys)) >= len(others)
    keys[:, 1:][np.arange(keys.shape[1] - 1) < lengths[:, None]] = free.indices
    keys, owners = np.unique(keys, axis=0, return_inverse=True)
    places = np.append(0, np.cumsum(np.append(sizes, 1)[keys[:, 1:]].prod(axis=1)))
    if places[-1] > Settings.most_entries:
        return None
    entries = np.zeros(places[-1])
    if len(keys):
        roots, wiring = np.append(others, nodes + graph.rows[~is_hard]), wiring_of(graph)
        lists = needs.indptr.astype(np.int64), needs.indices.astype(np.int64)
        work = roots, terms.values[~is_soft], places[owners.ravel()], *lists
        tabulate(wiring, np.zeros(nodes + graph.forms.size), sizes, domains.strides, work, entries)
    scopes, constant = keys[:, 1:], terms.constants.item()
    return with_diagonals_as_potts(
        Tables(scopes, keys[:, 0] == 1, places, entries, potts, constant, domains)
    )


def equalities(graph: Graph) -> Array:
    """Return for each node the two variables with like values that it says are equal, or -1."""
    ends, forms, domains = np.full((graph.n + len(graph.ops), 2), -1), graph.forms, graph.domains
    steps = np.flatnonzero((graph.ops == Op.EQUAL) & (forms.lengths[graph.first] == 2))
    places = forms.starts[graph.first[steps], None] + np.arange(2)
    pairs, (a, b) = forms.nodes[places], forms.values[places].T
    fits = (pairs < graph.n).all(axis=1) & (a == -b) & (np.abs(a) > graph.params[steps])
    fits &= forms.constants[graph.first[steps]] == 0
    steps, pairs = steps[fits], pairs[fits]
    alike = np.all(
        [np.equal(*x[pairs].T) for x in (domains.lower, domains.upper, domains.sizes)], 0
    )
    ends[graph.n + steps[alike]] = pairs[alike]
    return ends


def _forbid_equality(graph: Graph, rows: Forms, ends: Array) -> Array:
    """Tell whether each row says just that two variables differ."""
    tolerance = graph.tolerances
    apart, equal = (
        (graph.lower - tolerance <= total) & (total <= graph.upper + tolerance)
        for total in (rows.constants, rows.constants + rows.totals(rows.values))
    )
    return (rows.lengths == 1) & (rows.totals(ends[rows.nodes, 0] >= 0) == 1) & apart & ~equal


def needs_of(graph: Graph, parts: Forms) -> Any:
    """Return a sparse matrix of the nodes that each form depends on, or None if too many."""
    nodes, forms = graph.n + len(graph.ops), graph.forms
    found = newest = parts.matrix(nodes).astype(bool)
    if parts.size == 0:
        return found
    if len(graph.levels) > Settings.most_levels:
        return None
    none, sides = Forms.constant(np.zeros(graph.n)), (graph.first, graph.second)
    a, b = (Forms.stacked([none, forms.taken(side)]).matrix(nodes).astype(bool) for side in sides)
    operands, work = a + b, 0
    while newest.nnz:
        if (work := work + np.diff(operands.indptr)[newest.indices].sum()) > Settings.most_entries:
            return None
        newest = newest @ operands
        found = found + newest
    found.sort_indices()
    return found


def with_diagonals_as_potts(tables: Tables) -> Tables:
    """Turn each table that only tells equal values from unequal ones into a Potts term."""
    scopes, is_hard, places, entries, potts, constant, domains = tables
    sizes = domains.sizes
    is_pair = (scopes >= 0).sum(axis=1) == 2
    square = np.flatnonzero(is_pair & (sizes[scopes[:, 0]] == sizes[scopes[:, 1]]))
    starts, cells = gathered(places, square)
    owners = np.repeat(square, np.diff(starts))
    apart = (cells - places[owners]) % (sizes[scopes[owners, 0]] + 1) > 0
    plain = np.setdiff1d(square, owners[entries[cells] != entries[places[owners] + apart]])
    equal, base = entries[places[plain]], entries[places[plain] + 1]
    fits = ~is_hard[plain] | ((base == 0) & (equal > 0))
    plain, prices = plain[fits], np.where(is_hard[plain], np.inf, equal - base)[fits]
    potts = Potts(np.concatenate([potts.ends, scopes[plain, :2]]), np.append(potts.prices, prices))
    rest = np.setdiff1d(np.arange(len(scopes)), plain)
    places, cells = gathered(places, rest)
    constant += base[fits].sum()
    return Tables(scopes[rest], is_hard[rest], places, entries[cells], potts, constant, domains)
