"""Rows that bound each operation of a graph from the side to which the model pushes it."""

from typing import Any

import numpy as np

from ....arrays import Array
from ....expression.forms import Forms
from ....expression.graph import Graph
from ....expression.nodes import Op, apply
from ....expression.tolerance import is_real
from ...subgraph import operands_of
from ..columns import columns_of
from ..reformulation import Reformulation
from .sheet import LARGEST_WHOLE, NotLinear, Sheet, ranges


class Settings:
    # A function of one sum has a chord between each two of its values, of which it may have these.
    most_values = 1000
    # The rows of a comparison are the looser, the more values its sum has.
    widest_test = 8
    # Each product of two bits loosens the relaxation. With more for each bit, it says little.
    products_per_column = 2
    # Functions that are written out value by value may have this many bits in all.
    most_bits = 2_000_000


def _require(holds: Any) -> None:
    if not np.all(holds):
        raise NotLinear


class Builder:
    """A builder for whole numbers, which gives up where the rows would be loose."""

    def __init__(self, graph: Graph, choices: Any = ()) -> None:
        """The variables in `choices` get a bit for each value, as categories do."""
        if (columns := columns_of(graph, choices)) is None:
            raise NotLinear
        self._graph, self._columns, self._sheet = graph, columns, Sheet(graph, columns)
        # Whether the model may gain if a node were below its value, and if it were above.
        self._pushes = np.zeros((2, len(graph.node_lower)), bool)
        self._products, self._has_amounts = 0, graph.domains.has_real

    def form(self) -> Reformulation:
        graph, columns = self._graph, self._columns
        sides = np.append(True, graph.upper < np.inf), np.append(False, graph.lower > -np.inf)
        self._push(np.append(graph.objective, graph.rows), np.array(sides))
        for level in reversed(range(len(graph.levels) - 1)):
            for op, k in graph.alike(level):
                if len(k := k[~columns.is_tabled[k] & self._wanted(k).any(axis=0)]):
                    self._bound(op, k)
        self._check_size()
        rows = graph.forms.taken(graph.rows)
        rows = self._sheet.unrolled(rows) if self._has_amounts else rows
        steps = np.flatnonzero(self._pushes[:, graph.n :].any(axis=0) & ~columns.is_tabled)
        return self._sheet.form(rows, steps, self._are_integers(steps))

    def _check_size(self) -> None:
        _require(self._products <= Settings.products_per_column * len(self._columns.owners))

    def _are_integers(self, steps: Array) -> Array:
        graph = self._graph
        _require(np.abs([graph.node_lower, graph.node_upper])[:, graph.n + steps] <= LARGEST_WHOLE)
        return np.ones(len(steps), bool)

    def _operands(self, k: Array) -> tuple[Forms, Forms]:
        return operands_of(self._graph, self._graph.n + k)

    def _wanted(self, k: Array) -> Array:
        return self._pushes[:, self._graph.n + k]

    def _push(self, numbers: Array, pushes: Array) -> None:
        """Pass the pushes on some forms down to their nodes."""
        forms = self._graph.forms.taken(numbers)
        each = np.repeat(pushes, forms.lengths, axis=1)
        for flags, chosen in zip(
            self._pushes, np.where(forms.values > 0, each, each[::-1]), strict=True
        ):
            flags[forms.nodes[chosen]] = True

    def _bound(self, op: Op, k: Array) -> None:
        graph = self._graph
        operands = graph.forms.taken(np.append(graph.first[k], graph.second[k]))
        ends = np.array(graph.form_bounds(np.append(graph.first[k], graph.second[k])))
        _require(~is_real(np.append(operands.values, operands.constants)))
        _require(~is_real(self._columns.meanings[np.unique(operands.nodes)].data))
        _require(np.abs(ends) <= LARGEST_WHOLE)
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
            self._sheet.add(
                down, (1, Forms.of_nodes(graph.n + k)), (sign, graph.forms.taken(graph.first[k]))
            )
        self._push(graph.first[k], np.ones((2, len(k)), bool))

    def _threshold(self, k: Array) -> None:
        """Bound a test of a short sum, such as whether any of a few bits is set, or a fixed charge
        on one variable."""
        graph, total = self._graph, self._operands(k)[0]
        is_wide = np.ptp(graph.form_bounds(graph.first[k]), axis=0) > Settings.widest_test
        is_charge = (total.lengths == 1) & (total.totals(total.nodes < graph.n) == 1)
        _require(~is_wide | (is_charge & ~self._wanted(k)[0]))
        self._has_amounts |= bool(is_wide.any())
        self._test(k, np.floor(graph.params[k]), 1)

    def _test(self, k: Array, level: Array, step: Any) -> None:
        """Bound a test that a sum is at most a level. One that is not is a `step` above it."""
        graph, (down, up), total = self._graph, self._wanted(k), self._operands(k)[0]
        (lower, upper), nodes = graph.form_bounds(graph.first[k]), Forms.of_nodes(graph.n + k)
        below, above = np.maximum(level + step - lower, 0), np.maximum(upper - level, 0)
        self._sheet.add(down, (below, nodes), (1, total), (-1, Forms.constant(level + step)))
        self._sheet.add(up, (-above, nodes), (-1, total), (1, Forms.constant(level + above)))
        self._push(graph.first[k], np.array([up, down]))

    def _pair(self, op: Op, k: Array) -> None:
        """Bound a maximum from below, and logic on bits from both sides."""
        if not len(k):
            return
        graph, (down, up) = self._graph, self._wanted(k)
        numbers, nodes = (graph.first[k], graph.second[k]), Forms.of_nodes(graph.n + k)
        (a, b), ends = map(graph.forms.taken, numbers), np.array([*map(graph.form_bounds, numbers)])
        are_bits = ((ends >= 0) & (ends <= 1)).all(axis=(0, 1))
        _require(are_bits | ((op == Op.MAXIMUM) & ~up))
        if op == Op.MAXIMUM:
            self._sheet.add(down, (1, nodes), (-1, a))
            self._sheet.add(down, (1, nodes), (-1, b))
            self._sheet.add(up, (-1, nodes), (1, a), (1, b))
        else:
            self._sheet.add(up, (-1, nodes), (1, a))
            self._sheet.add(up, (-1, nodes), (1, b))
            self._sheet.add(
                down, (1, nodes), (-1, a), (-1, b), (1, Forms.constant(np.ones(len(k))))
            )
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
        owners, ranks = ranges(np.maximum(upper - lower, 1).astype(np.int64))
        points = lower[owners] + ranks
        values, following = (
            apply(op, x, x, graph.params[k][owners], graph.tables)
            for x in (points, np.minimum(points + 1, upper[owners]))
        )
        both = np.append(values, following)
        _require(~is_real(both) & (np.abs(both) <= LARGEST_WHOLE))
        slopes = following - values
        bends = np.diff(slopes, prepend=0) * (ranks > 0)
        stated = self._operands(k)[0]
        sums = self._sheet.helpers((lower, upper), True, stated)  # They keep the chords short.
        nodes, operand = Forms.of_nodes(graph.n + k[owners]), sums.taken(owners)
        terms = (1, nodes), (-slopes, operand), (1, Forms.constant(slopes * points - values))
        for sign, wanted in zip((1, -1), pushes[:, owners], strict=True):
            _require(sign * bends[wanted] >= 0)
            is_new = wanted & ((bends != 0) | (ranks == 0))
            self._sheet.add(is_new, *((sign * factor, forms) for factor, forms in terms))
        self._sheet.add(True, (1, sums), (-1, stated), ceiling=0)
        rises, falls = (np.bincount(owners, sign * slopes > 0) > 0 for sign in (1, -1))
        self._push(graph.first[k], (pushes & rises) | (pushes[::-1] & falls))
