"""A problem as an algebraic model, for writers. Errors complete "it cannot hold this: ..."."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...expression.domains import Kind
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.nodes import Op
from ...expression.variables import as_infinite
from ..accumulation import Part
from ..conjunctions import Conjunctions
from ..constraints import Inequalities, LinearRows
from ..labels import Labels
from ..polynomial import Polynomial, Vartype
from .model import Model, Row, Sum

_MOST_PRODUCTS = 50_000_000  # Each is a Python tuple, and then a line of a file.
_OPERATIONS = {
    Op.PRODUCT: "products of more than two variables",
    Op.MAXIMUM: "maxima or minima",
    Op.ABS: "absolute values",
    Op.POWER: "roots or quotients",
    Op.EQUAL: "comparisons as values",
    Op.AT_MOST: "comparisons as values",
    Op.LOOKUP: "lookups",
    Op.QUOTIENT: "floor divisions",
    Op.REMAINDER: "remainders",
    Op.TASK: "no_overlap or cumulative",
}


def model_of(
    energy: Polynomial | Conjunctions | Graph,
    parts: Sequence[Part],
    labels: Labels,
    vartype: Vartype,
) -> Model:
    """State a problem as a model whose variables are column numbers and objective the energy.

    A problem that has only bits or only spins, and no graph, is given over `vartype`.
    """
    columns = range(len(labels))
    model = Model(variables=dict.fromkeys(columns, 0), integers=set(columns))
    if isinstance(energy, Graph):
        graph = _written_out(energy)
        _check(labels, graph)
        kinds, lower, upper = graph.domains.kinds, graph.domains.lower, graph.domains.upper
        if graph.domains.has_real:
            model.integers -= set(np.flatnonzero(graph.domains.is_real).tolist())
            lower, upper = as_infinite(lower), as_infinite(upper)
        model.lower, model.upper = dict(enumerate(lower.tolist())), dict(enumerate(upper.tolist()))
        model.objective, *sums = _outputs(graph)
        names = [name for part in parts for name in part.names]
        ends = zip(names, sums, graph.lower.tolist(), graph.upper.tolist(), strict=True)
        for name, (terms, products, shift), low, high in ends:
            model.rows.append(Row(name, terms, low - shift, high - shift, None, products))
    else:
        kinds = np.full(len(labels), Kind.SPIN if vartype == "spin" else Kind.BINARY)
        model.objective, model.rows = _energy(energy, vartype), list(_rows(parts, vartype))
    model.binaries = set(np.flatnonzero(kinds == Kind.BINARY).tolist())
    model.spins = set(np.flatnonzero(kinds == Kind.SPIN).tolist())
    return model


def _energy(formula: Polynomial | Conjunctions, vartype: Vartype) -> Sum:
    if formula.degree > 2:
        raise InputError(f"it has no terms of degree {formula.degree}.")
    (_, offset), (units, values), (pairs, weights) = map(formula.over(vartype).of_degree, range(3))
    terms = dict(zip(units.ravel().tolist(), values.tolist(), strict=True))
    return Sum(terms, _products(*pairs.T, weights), sum(offset.tolist()))


def _products(*arrays: Array) -> list[Any]:
    return list(zip(*(array.tolist() for array in arrays), strict=True))


def _rows(parts: Sequence[Part], vartype: Vartype) -> Iterator[Row]:
    for part in parts:
        starts, units, values, lowers, uppers = (a.tolist() for a in _rows_over(part, vartype))
        for name, first, end, *ends in zip(
            part.names, starts, starts[1:], lowers, uppers, strict=False
        ):
            yield Row(name, dict(zip(units[first:end], values[first:end], strict=True)), *ends)


def _written_out(graph: Graph) -> Graph:
    """Put the terms of each long sum back in place of the node that it was kept in."""
    forms, n = graph.forms, graph.n
    is_sum = (graph.ops == Op.PRODUCT) & (forms.lengths[graph.second] == 0)
    sums = forms.taken(graph.first[is_sum]).scaled(forms.constants[graph.second[is_sum]])
    count, kept = n + len(graph.ops), n + np.flatnonzero(is_sum)
    sources = np.arange(count)
    sources[kept] = count + np.arange(len(kept))
    meanings = Forms.stacked([Forms.identity(0, count), sums]).taken(sources)
    while np.isin(forms.nodes, kept).any():
        if meanings.lengths[forms.nodes].sum() > _MOST_PRODUCTS:
            raise InputError(f"written out, it would have more than {_MOST_PRODUCTS:,} terms.")
        weights = forms.matrix(count)
        forms = Forms.of(
            weights @ meanings.matrix(count), forms.constants + weights @ meanings.constants
        )
    return replace(graph, forms=forms)


def _check(labels: Labels, graph: Graph) -> None:
    for column in np.flatnonzero((graph.domains.kinds > Kind.INTEGER) & ~graph.domains.is_real)[
        :1
    ].tolist():
        kind = ("categories", "permutations", "sequences")[
            graph.domains.kinds[column] - Kind.CATEGORY
        ]
        assert labels.layout is not None
        raise InputError(f"it has no {kind}, such as {labels.layout.title(column)}.")
    for op in graph.ops[graph.ops != Op.PRODUCT][:1].tolist():
        raise InputError(f"it has no {_OPERATIONS[Op(op)]}.")
    if (graph.forms.nodes[: graph.forms.starts[graph.objective]] >= graph.n).any():
        raise InputError(f"it has no {_OPERATIONS[Op.PRODUCT]}.")


def _outputs(graph: Graph) -> Iterator[Sum]:
    """Yield the objective and each row, multiplied out."""
    n, forms, kinds = graph.n, graph.forms, graph.domains.kinds
    for number in range(graph.objective, forms.size):
        entries = slice(*forms.starts[number : number + 2])
        nodes = forms.nodes[entries]
        values = forms.values[entries]
        constant = forms.constants[number]
        products, inner = [], nodes >= n
        if inner.any():
            a = forms.taken(graph.first[nodes[inner] - n]).scaled(values[inner])
            u, v, weights = _multiplied(a, forms.taken(graph.second[nodes[inner] - n]), n)
            # The square of a spin is 1, which is column n, and that of a bit is the bit.
            squared = np.where((u == v) & (u < n), kinds[u.clip(max=n - 1)], Kind.INTEGER)
            u, v = np.where(squared == Kind.SPIN, n, u), np.where(squared <= Kind.SPIN, n, v)
            products = _products(u[v < n], v[v < n], weights[v < n])
            nodes, places = np.unique(np.append(nodes[~inner], u[v == n]), return_inverse=True)
            values = np.bincount(places, np.append(values[~inner], weights[v == n]))
        terms = dict(zip(nodes.tolist(), values.tolist(), strict=True))
        yield Sum(terms, products, float(constant) + terms.pop(n, 0))


def _multiplied(a: Forms, b: Forms, n: int) -> tuple[Array, Array, Array]:
    """Sum the products of the forms, as entries with u <= v, where column n is 1."""
    from scipy.sparse import triu  # Slow to import.

    ones = Forms(np.arange(a.size + 1), np.full(a.size, n), np.ones(a.size), np.zeros(a.size))
    a, b = (forms.plus(ones.scaled(forms.constants)) for forms in (a, b))
    used, places = np.unique(np.append(a.nodes, b.nodes), return_inverse=True)
    if min(a.lengths @ b.lengths.astype(float), len(used) ** 2) > _MOST_PRODUCTS:
        raise InputError(f"multiplied out, it would have more than {_MOST_PRODUCTS:,} products.")
    a, b = a._replace(nodes=places[: len(a.nodes)]), b._replace(nodes=places[len(a.nodes) :])
    square = a.matrix(len(used)).T @ b.matrix(len(used))
    entries = (triu(square) + triu(square.T, 1)).tocoo()
    return used[entries.coords[0]], used[entries.coords[1]], entries.data


def _rows_over(part: Part, vartype: Vartype) -> Inequalities:
    """Restate constraints as sums of the values of this vartype."""
    if isinstance(part, LinearRows):
        rows, own = part.rows, part.vartype
    else:
        rows, own = part.over_bits()._replace(upper=np.full(len(part), np.inf)), "binary"
    if own == vartype:
        return rows
    if vartype == "binary":
        return rows.from_spins()
    totals = rows.sums(rows.values)
    return rows._replace(lower=2 * rows.lower - totals, upper=2 * rows.upper - totals)
