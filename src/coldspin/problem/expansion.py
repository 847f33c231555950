"""The multiplying out of a graph's objective, where that is a polynomial of modest size."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..arrays import Array, numbered_bits
from ..expression.constants import EXACT
from ..expression.forms import Forms, gathered
from ..expression.graph import Graph
from ..expression.nodes import Op, apply
from .polynomial import Terms, by_degree

# A flip costs a vector operation for this many multiplied-out terms, and about as much for one
# entry of the graph. Small problems are multiplied out anyway, as they can then be sampled.
_GROWTH, _SMALL = 32, 100_000
# Beyond this many terms, which take half a gigabyte on the way, the growth must be smaller.
_LARGE, _LARGE_GROWTH = 5_000_000, 4
# Deeper products would make monomials too long to pad.
_MOST_LEVELS = 6
# Any other operation is a polynomial too, and a short one if it depends on up to this many units.
_MOST_UNITS = 3


class _Runs(NamedTuple):
    """Polynomials end to end. A monomial is a row of units, with -1 for padding."""

    starts: Array
    units: Array
    values: Array

    def taken(self, rows: Array) -> "_Runs":
        starts, places = gathered(self.starts, rows)
        return _Runs(starts, self.units[places], self.values[places])

    def followed_by(self, other: "_Runs") -> "_Runs":
        width = max(self.units.shape[1], other.units.shape[1])
        padded = [
            np.pad(units, ((0, 0), (0, width - units.shape[1])), constant_values=-1)
            for units in (self.units, other.units)
        ]
        starts = np.append(self.starts, self.starts[-1] + other.starts[1:])
        return _Runs(starts, np.vstack(padded), np.append(self.values, other.values))


class _TooLarge(Exception):
    pass


def expanded(graph: Graph) -> list[Terms] | None:
    """Multiply out the objective, or return None if it should keep its form."""
    others = graph.first[graph.ops != Op.PRODUCT]
    is_long = graph.forms.lengths[others].max(initial=0) > 2**_MOST_UNITS
    if is_long or len(graph.levels) > _MOST_LEVELS + 1:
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
        ones = Forms.of_nodes(np.full(forms.size, n))
        forms = forms._replace(nodes=forms.nodes + (forms.nodes >= n))
        forms = forms.plus(ones.scaled(forms.constants)) if forms.constants.any() else forms
        if starts[-1] == len(starts) - 1 and np.diff(starts).all():  # One monomial for each node.
            factors = self._typed(forms.values)
            return _Runs(forms.starts, units.take(forms.nodes, 0), values[forms.nodes] * factors)
        self._check(np.diff(starts)[forms.nodes].sum(dtype=float), units.shape[1])
        ends, places = gathered(starts, forms.nodes)
        factors = np.repeat(self._typed(forms.values), np.diff(ends))
        return _Runs(ends[forms.starts], units[places], values[places] * factors)

    def _products(self, a: _Runs, b: _Runs) -> _Runs:
        lengths = np.diff(a.starts)
        count = len(self.nodes.values) + lengths @ np.diff(b.starts).astype(float)
        self._check(count, 2 * self.nodes.units.shape[1])
        ends, right = gathered(b.starts, np.repeat(np.arange(len(lengths)), lengths))
        left = np.repeat(np.arange(len(a.values)), np.diff(ends))
        units = np.hstack([a.units[left], b.units[right]])
        return _Runs(ends[a.starts], units, a.values[left] * b.values[right])

    def _interpolated(self, op: Op, steps: Array, a: _Runs, b: _Runs) -> _Runs:
        """Return the polynomials that agree with operations in every state of their few units."""
        graph, count, both = self.graph, len(steps), a.followed_by(b)
        sides = np.repeat(np.arange(2 * count), np.diff(both.starts))
        is_used = both.units >= 0
        keys = ((sides % count)[:, None] * graph.n + both.units)[is_used]
        keys, numbers = np.unique(keys, return_inverse=True)
        owners = keys // graph.n
        ranks = np.arange(len(keys)) - owners.searchsorted(owners)
        if self.exact or graph.is_wide or (size := ranks.max(initial=0) + 1) > _MOST_UNITS:
            raise _TooLarge
        supports, places = np.full((count, size), -1, np.int32), np.full(is_used.shape, size)
        supports[owners, ranks], places[is_used] = keys % graph.n, ranks[numbers]
        bits, is_spin = numbered_bits(np.arange(2**size), size), graph.domains.vartype == "spin"
        # The last column is the 1 that padding stands for.
        states = np.pad(2 * bits - 1 if is_spin else bits, ((0, 0), (0, 1)), constant_values=1)
        sums = [np.bincount(sides, both.values * s[places].prod(axis=1), 2 * count) for s in states]
        first, second = np.hsplit(np.array(sums), 2)
        table = apply(op, first, second, graph.params[steps], graph.tables)
        for axis in range(size):
            clear, set_ = np.moveaxis(table.reshape(-1, 2, 2**axis, count), 1, 0)
            halves = ((set_ + clear) / 2, (set_ - clear) / 2) if is_spin else (clear, set_ - clear)
            table = np.stack(halves, axis=1)
        owners, subsets = np.nonzero(table := table.reshape(-1, count).T)
        units = np.where(bits[subsets], supports[owners], -1)
        return _Runs(owners.searchsorted(np.arange(count + 1)), units, table[owners, subsets])

    def objective(self) -> _Runs:
        graph = self.graph
        for level in range(len(graph.levels) - 1):
            parts, numbers = [], []
            for op, steps in graph.alike(level):
                a, b = (self._substituted(side[steps]) for side in (graph.first, graph.second))
                is_product = op == Op.PRODUCT
                parts.append(
                    self._products(a, b) if is_product else self._interpolated(op, steps, a, b)
                )
                numbers.append(steps)
            found = reduce(_Runs.followed_by, parts)
            found = found.taken(np.concatenate(numbers).argsort()) if len(parts) > 1 else found
            self.nodes = self.nodes.followed_by(found)
        return self._substituted(np.array([graph.objective]))
