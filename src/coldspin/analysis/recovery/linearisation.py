"""A graph of expressions as a linear one over more variables, where that loses nothing.

A category becomes a one-hot group. An operation becomes an integer, with rows that bound it from
the side to which the model pushes it. That serves convex costs, concave gains and logic on bits.
Anything else would need rows with a large M, whose relaxation says too little to be of use.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from ...arrays import Array
from ...expression.domains import Domains, Kind
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.nodes import Op, Range, apply
from ...expression.tolerance import is_real
from ..instance import Instance
from .columns import columns_of
from .reformulation import Reformulation


class Settings:
    # A function of one sum has a chord between each two of its values, of which it may have these.
    most_values = 1000
    # The rows of a comparison are the looser, the more values its sum has.
    widest_test = 8
    # With more operations or levels, the relaxation takes longer than a search.
    most_operations, most_levels = 100_000, 32
    # Each product of two bits loosens the relaxation. With more for each bit, it says little.
    products_per_column = 2
    # Past this, a solver's tolerances no longer tell two whole values apart.
    largest_value = 1e7


class _NotLinear(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Linearised(Graph):
    """A graph without operations. Its first `decisions` variables determine the others."""

    decisions: int = 0


def linearised(graph: Graph) -> Reformulation | None:
    """Restate a graph, whose rows keep their numbers and whose optimum stays the same."""
    is_large = len(graph.ops) > Settings.most_operations or len(graph.levels) > Settings.most_levels
    if (
        is_large
        or graph.is_compound
        or np.isin(graph.domains.kinds, (Kind.SPIN, Kind.PERMUTATION)).any()
    ):
        return None
    try:
        return _Builder(graph).form()
    except _NotLinear:
        return None


def _require(holds: Any) -> None:
    if not np.all(holds):
        raise _NotLinear


def _own(nodes: Array) -> Forms:
    return Forms.identity(0, len(nodes))._replace(nodes=nodes)


def _ranges(counts: Array) -> tuple[Array, Array]:
    """Return the owner and the rank of each item of some lists that lie end to end."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


class _Builder:
    """Rows are gathered as forms over the graph's nodes, and then over one more node for the
    operand of each operation, which keeps its chords short."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._nodes = graph, graph.n + len(graph.ops)
        if (columns := columns_of(graph)) is None:
            raise _NotLinear
        self._columns = columns
        self._rows: list[tuple[Forms, float]] = []
        """Forms that are at least zero, and at most the number beside them."""
        self._operands = np.zeros(len(graph.ops), bool)
        # Whether the model may gain if a node were below its value, and if it were above.
        self._pushes = np.zeros((2, self._nodes), bool)
        self._products = 0

    def form(self) -> Reformulation:
        graph = self._graph
        sides = np.append(True, graph.upper < np.inf), np.append(False, graph.lower > -np.inf)
        self._push(np.append(graph.objective, graph.rows), np.array(sides))
        for level in reversed(range(len(graph.levels) - 1)):
            for op, k in graph.alike(level):
                self._bound(op, k[~self._columns.is_tabled[k] & self._wanted(k).any(axis=0)])
        _require(self._products <= Settings.products_per_column * len(self._columns.owners))
        return self._assembled()

    def _wanted(self, k: Array) -> Array:
        return self._pushes[:, self._graph.n + k]

    def _push(self, numbers: Array, pushes: Array) -> None:
        """Pass the pushes on some forms down to their nodes."""
        forms = self._graph.forms.taken(numbers)
        each = np.repeat(pushes, forms.lengths, axis=1)
        for own, chosen in zip(
            self._pushes, np.where(forms.values > 0, each, each[::-1]), strict=True
        ):
            own[forms.nodes[chosen]] = True

    def _add(self, chosen: Array, *terms: tuple[Any, Forms], ceiling: float = np.inf) -> None:
        """Add the chosen rows of a sum of scaled forms."""
        total = Forms.added([forms.scaled(np.zeros(forms.size) + k) for k, forms in terms])
        self._rows.append((total.taken(np.flatnonzero(chosen)), ceiling))

    def _bound(self, op: Op, k: Array) -> None:
        if not len(k):
            return
        graph = self._graph
        operands = graph.forms.taken(np.append(graph.first[k], graph.second[k]))
        ends = np.array(graph.form_bounds(np.append(graph.first[k], graph.second[k])))
        _require(~is_real(np.append(operands.values, operands.constants)))
        _require(~is_real(self._columns.meanings[np.unique(operands.nodes)].data))
        _require(np.abs(ends) <= Settings.largest_value)
        is_single = graph.first[k] == graph.second[k]
        if op == Op.ABS:
            self._absolute(k)
        elif op == Op.AT_MOST:
            self._threshold(k)
        else:
            self._chords(op, k[is_single])
            self._pair(op, k[~is_single])

    def _absolute(self, k: Array) -> None:
        graph, (down, up) = self._graph, self._wanted(k)
        _require(~up)
        for sign in 1, -1:
            self._add(down, (1, _own(graph.n + k)), (sign, graph.forms.taken(graph.first[k])))
        self._push(graph.first[k], np.ones((2, len(k)), bool))

    def _threshold(self, k: Array) -> None:
        """Bound a test of a short sum, such as whether any of a few bits is set."""
        graph, (down, up) = self._graph, self._wanted(k)
        (lower, upper), level = graph.form_bounds(graph.first[k]), np.floor(graph.params[k])
        _require(upper - lower <= Settings.widest_test)
        own, total = _own(graph.n + k), graph.forms.taken(graph.first[k])
        below, above = np.maximum(level + 1 - lower, 0), np.maximum(upper - level, 0)
        self._add(down, (below, own), (1, total), (-1, Forms.constant(level + 1)))
        self._add(up, (-above, own), (-1, total), (1, Forms.constant(level + above)))
        self._push(graph.first[k], np.array([up, down]))

    def _pair(self, op: Op, k: Array) -> None:
        """Bound a maximum from below, and logic on bits from both sides."""
        if not len(k):
            return
        graph, (down, up) = self._graph, self._wanted(k)
        numbers, own = (graph.first[k], graph.second[k]), _own(graph.n + k)
        (a, b), ends = map(graph.forms.taken, numbers), np.array([*map(graph.form_bounds, numbers)])
        are_bits = ((ends >= 0) & (ends <= 1)).all(axis=(0, 1))
        _require(are_bits | ((op == Op.MAXIMUM) & ~up))
        if op == Op.MAXIMUM:
            self._add(down, (1, own), (-1, a))
            self._add(down, (1, own), (-1, b))
            self._add(up, (-1, own), (1, a), (1, b))
        else:
            self._add(up, (-1, own), (1, a))
            self._add(up, (-1, own), (1, b))
            self._add(down, (1, own), (-1, a), (-1, b), (1, Forms.constant(np.ones(len(k)))))
            self._products += len(k)
        for each in numbers:
            self._push(each, np.array([down, up]))

    def _chords(self, op: Op, k: Array) -> None:
        """Bound a convex function of one sum from below by its chords, and a concave one above."""
        if not len(k):
            return
        graph, pushes = self._graph, self._wanted(k)
        lower, upper = graph.form_bounds(graph.first[k])
        _require(upper - lower < Settings.most_values)
        owners, ranks = _ranges(np.maximum(upper - lower, 1).astype(np.int64))
        points = lower[owners] + ranks
        values, following = (
            apply(op, x, x, graph.params[k][owners], graph.tables)
            for x in (points, np.minimum(points + 1, upper[owners]))
        )
        both = np.append(values, following)
        _require(~is_real(both) & (np.abs(both) <= Settings.largest_value))
        slopes = following - values
        bends = np.diff(slopes, prepend=0) * (ranks > 0)
        own, operand = (_own(first + k[owners]) for first in (graph.n, self._nodes))
        terms = (1, own), (-slopes, operand), (1, Forms.constant(slopes * points - values))
        for sign, wanted in zip((1, -1), pushes[:, owners], strict=True):
            _require(sign * bends[wanted] >= 0)
            is_new = wanted & ((bends != 0) | (ranks == 0))
            self._add(is_new, *((sign * factor, forms) for factor, forms in terms))
        stated, every = graph.forms.taken(graph.first[k]), np.ones(len(k), bool)
        self._add(every, (1, _own(self._nodes + k)), (-1, stated), ceiling=0)
        self._operands[k] = True
        rises, falls = (np.bincount(owners, sign * slopes > 0) > 0 for sign in (1, -1))
        self._push(graph.first[k], (pushes & rises) | (pushes[::-1] & falls))

    def _assembled(self) -> Reformulation:
        graph, columns = self._graph, self._columns
        steps = np.flatnonzero(self._pushes[:, graph.n :].any(axis=0) & ~columns.is_tabled)
        operands, decisions = np.flatnonzero(self._operands), len(columns.owners)
        nodes = np.append(graph.n + steps, self._nodes + operands)
        width, height = decisions + len(nodes), self._nodes + len(graph.ops)
        entries = np.ones(len(nodes)), (nodes, decisions + np.arange(len(nodes)))
        meanings = columns.meanings.copy()
        meanings.resize(height, width)
        meanings = meanings + scipy.sparse.csr_array(entries, (height, width))
        outputs = graph.forms.taken(np.append(graph.objective, graph.rows))
        stated = Forms.stacked([outputs, *(rows for rows, _ in self._rows)])
        matrix = stated.matrix(height) @ meanings
        matrix.eliminate_zeros()
        members = Forms.of(columns.members, np.zeros(count := columns.members.shape[0]))
        forms = Forms.stacked([Forms.of(matrix, stated.constants), members]).merged()
        ceilings = [np.full(rows.size, ceiling) for rows, ceiling in self._rows]
        added = np.append(np.zeros(stated.size - outputs.size), np.ones(count))
        least, most = graph.form_bounds(graph.first[operands])
        ends = columns.owners, graph.n + steps
        lower = np.append(graph.node_lower[ends[1]], least)
        upper = np.append(graph.node_upper[ends[1]], most)
        _require(np.abs([lower, upper]) <= Settings.largest_value)
        lower = np.append(np.where(columns.is_choice, 0, graph.domains.lower[ends[0]]), lower)
        upper = np.append(np.where(columns.is_choice, 1, graph.domains.upper[ends[0]]), upper)
        linear = replace(
            _integers(lower, upper).with_outputs(forms),
            lower=np.append(graph.lower, added),
            upper=np.concatenate([graph.upper, *ceilings, np.ones(count)]),
            tolerances=np.append(graph.tolerances, 0 * added),
            decisions=decisions,
        )
        defined = [_own(graph.n + steps), graph.forms.taken(graph.first[operands])]
        definitions = graph.with_outputs(Forms.stacked(defined))

        def project(states: Array) -> Array:
            return np.hstack([columns.of(states), definitions.values(states)]).astype(np.int32)

        return Reformulation(Instance(linear), (), columns.to_values, project, is_exact=True)


def _integers(lower: Array, upper: Array) -> Linearised:
    """Return a graph with nothing but such variables."""
    kinds, reals, none = np.full(len(lower), Kind.INTEGER), np.empty(0), np.empty(0, np.int64)
    domains = Domains(
        kinds, lower.astype(np.int64), upper.astype(np.int64), np.full(len(kinds), -1)
    )
    steps = none, none, none, reals, reals, np.zeros(1, np.int64)
    rows = Range(reals, reals, reals, reals), reals, reals, reals
    return Linearised(domains, Forms.constant(reals), *steps, lower, upper, *rows)
