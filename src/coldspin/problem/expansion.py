"""The multiplying out of a graph's objective, where that is a polynomial of modest size."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..expression.constants import EXACT
from ..expression.forms import Forms, gathered
from ..expression.graph import Graph
from ..expression.nodes import Op
from .polynomial import Terms, by_degree

# A flip costs a vector operation for this many multiplied-out terms, and about as much for one
# entry of the graph. Small problems are multiplied out anyway, as they can then be sampled.
_GROWTH, _SMALL = 32, 100_000
# Beyond this many terms, which take half a gigabyte on the way, the growth must be smaller.
_LARGE, _LARGE_GROWTH = 5_000_000, 4
# Deeper products would make monomials too long to pad.
_MOST_LEVELS = 6


class _Runs(NamedTuple):
    """Polynomials end to end. A monomial is a row of units, with -1 for padding."""

    starts: Array
    units: Array
    values: Array


class _TooLarge(Exception):
    pass


def expanded(graph: Graph) -> list[Terms] | None:
    """Multiply out the objective, or return None if it should keep its form."""
    if (graph.ops != Op.PRODUCT).any() or len(graph.levels) > _MOST_LEVELS + 1:
        return None
    try:
        terms = _Expansion(graph, exact=False).objective()
        if (
            graph.outputs.whole[0]
            and len(graph.ops)
            and np.abs(terms.values).max(initial=0) >= EXACT
        ):
            terms = _Expansion(graph, exact=True).objective()
    except _TooLarge:
        return None
    used = terms.units >= 0
    return by_degree(terms.units[used], used.sum(axis=1), terms.values)


class _Expansion:
    """A graph's nodes multiplied out: in Python's integers if `exact`, as squares may be huge."""

    def __init__(self, graph: Graph, exact: bool) -> None:
        self.graph, self.exact, n, size = graph, exact, graph.n, graph.num_terms
        self.most = min(_GROWTH * size, max(_LARGE, _LARGE_GROWTH * size)) + _SMALL
        # The variables, then the constant 1, and then the operations so far.
        units = np.append(np.arange(n), -1).astype(np.int32)[:, None]
        self.nodes = _Runs(np.arange(n + 2), units, self._typed(np.ones(n + 1)))

    def _typed(self, values: Array) -> Array:
        return np.array([*map(int, values)], object) if self.exact else values

    def _check(self, count: float, width: int) -> None:
        if count * max(width / 4, 1) > self.most:
            raise _TooLarge

    def _substituted(self, numbers: Array) -> _Runs:
        forms = self.graph.forms.taken(numbers)
        n = self.graph.n
        starts, units, values = self.nodes
        ones = Forms.identity(0, forms.size)._replace(nodes=np.full(forms.size, n))
        forms = forms._replace(nodes=forms.nodes + (forms.nodes >= n))
        forms = forms.plus(ones.scaled(forms.constants)) if forms.constants.any() else forms
        if starts[-1] == len(starts) - 1 and np.diff(starts).all():  # One monomial for each node.
            factors = self._typed(forms.values)
            return _Runs(forms.starts, units.take(forms.nodes, 0), values[forms.nodes] * factors)
        self._check(np.diff(starts)[forms.nodes].sum(dtype=float), units.shape[1])
        ends, places = gathered(starts, forms.nodes)
        factors = np.repeat(self._typed(forms.values), np.diff(ends))
        return _Runs(ends[forms.starts], units[places], values[places] * factors)

    def _add_products(self, a: _Runs, b: _Runs) -> None:
        (starts, units, values), lengths = self.nodes, np.diff(a.starts)
        count = len(values) + lengths @ np.diff(b.starts).astype(float)
        self._check(count, 2 * units.shape[1])
        ends, right = gathered(b.starts, np.repeat(np.arange(len(lengths)), lengths))
        left = np.repeat(np.arange(len(a.values)), np.diff(ends))
        padded = np.hstack([units, np.full_like(units, -1)])
        self.nodes = _Runs(
            np.append(starts, starts[-1] + ends[a.starts[1:]]),
            np.vstack([padded, np.hstack([a.units[left], b.units[right]])]),
            np.append(values, a.values[left] * b.values[right]),
        )

    def objective(self) -> _Runs:
        graph = self.graph
        for begin, end in pairwise(graph.levels):
            operands = graph.first[begin:end], graph.second[begin:end]
            self._add_products(*map(self._substituted, operands))
        return self._substituted(np.array([graph.objective]))
