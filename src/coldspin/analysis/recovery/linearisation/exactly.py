"""Rows for the operations of a graph with continuous variables, however loose they have to be."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from ....arrays import Array
from ....expression.domains import ENDLESS
from ....expression.forms import Forms, difference, owners_of
from ....expression.graph import Graph
from ....expression.nodes import Op, apply
from ....expression.tolerance import is_real
from ....problem.algebraic.propagation import implied_bounds
from ...subgraph import needed
from .builder import Builder, Settings
from .sheet import LARGEST_WHOLE, NotLinear, ranges

_LINEARLY = " It may enter only linearly once the discrete variables are fixed."
_USES = {
    Op.PRODUCT: "is multiplied by a continuous value." + _LINEARLY,
    Op.POWER: "is in a power or a divisor." + _LINEARLY,
    Op.MAXIMUM: "is in a maximum that the problem gains by raising, or a minimum that it gains by "
    "lowering. That is not convex. Choose the side with a bit.",
    Op.ABS: "is in an absolute value that the problem gains by raising. That is not convex. Choose "
    "the side with a bit.",
    Op.AT_MOST: "is in a comparison that the problem wants to hold strictly, as in x > 0, or to "
    "fail at its edge. No amount is then the best. Require x >= a least amount, and charge for "
    "x > a level.",
    Op.EQUAL: "has to differ from a value, and no amount is then the best. Require a least gap.",
}
_UNBOUNDED = (
    "is in a comparison or a product with a discrete variable, and needs bounds for that. Its rows "
    "imply none. Give it `lower` and `upper`, as tight as you can."
)
_TOO_MUCH = (
    "Beside the continuous variable {}, the discrete part must be written as linear rows, and "
    "this one cannot: it has %s. Use integers for the amounts."
)


class ExactBuilder(Builder):
    def __init__(self, graph: Graph) -> None:
        self._some_amount = int(graph.domains.is_real.argmax())
        if graph.is_compound:
            raise self._too_much("sequences, no_overlap or cumulative")
        indices = graph.forms.taken(graph.first[np.isin(graph.ops, (Op.LOOKUP, Op.POWER))])
        lone = indices.nodes[indices.starts[:-1][indices.lengths == 1]]
        lone = lone[lone < graph.n]
        try:
            narrow = lone[graph.domains.sizes[lone] <= Settings.most_values]
            super().__init__(_with_implied_bounds(graph), narrow)
        except NotLinear:
            raise self._too_much("too many values of categories") from None
        # Whether each node moves with the amounts, and whether it is always whole.
        self._is_amount = np.pad(graph.domains.is_real, (0, len(graph.ops)))
        self._is_whole = ~self._is_amount
        reals = np.append(0, is_real(graph.tables).cumsum())
        for level in range(len(graph.levels) - 1):
            for op, k in graph.alike(level):
                if op not in (Op.EQUAL, Op.AT_MOST):
                    a, b = self._operands(k)
                    self._is_amount[graph.n + k] = self._has_amount(a) | self._has_amount(b)
                    is_whole = self._are_whole(a) & self._are_whole(b) & (op != Op.POWER)
                    if op == Op.LOOKUP:
                        first, last = (graph.form_bounds(graph.first[k]) + graph.params[k]).astype(
                            int
                        )
                        is_whole = reals[first] == reals[last + 1]
                    self._is_whole[graph.n + k] = is_whole | (op == Op.QUOTIENT)

    def _has_amount(self, forms: Forms) -> Array:
        return forms.totals(self._is_amount[forms.nodes]) > 0

    def _are_whole(self, forms: Forms) -> Array:
        is_off = ~self._is_whole[forms.nodes] | is_real(forms.values)
        return (forms.totals(is_off) == 0) & ~is_real(forms.constants)

    def _too_much(self, what: str) -> NotLinear:
        return NotLinear(_TOO_MUCH % what, self._some_amount)

    def _refuse(self, k: Array, cause: str) -> None:
        """Blame the widest continuous variable of the first of these operations, if any."""
        graph = self._graph
        for node in graph.n + k[:1]:
            is_read = needed(graph, np.array([node]), np.arange(len(self._is_whole)) < graph.n)
            widths = (graph.domains.upper - graph.domains.lower + 1) * graph.domains.is_real
            if not (widths := widths * is_read[: graph.n]).any():
                raise self._too_much("values that are too large")
            raise NotLinear("The continuous variable {} " + cause, int(widths.argmax()))

    def _are_integers(self, steps: Array) -> Array:
        return np.isin(self._graph.ops[steps], (Op.EQUAL, Op.AT_MOST))

    def _check_size(self) -> None:
        pass

    def _bound(self, op: Op, k: Array) -> None:
        graph, (down, up) = self._graph, self._wanted(k)
        a, b = self._operands(k)
        moves = self._has_amount(a) | self._has_amount(b)
        if op in (Op.MAXIMUM, Op.ABS):
            self._refuse(k[moves & up], _USES[op])
            self._largest(op, k)
        elif op == Op.AT_MOST:
            self._refuse(k[moves & down], _USES[op])
            # Real sums of discrete values come in steps of eight tolerances.
            is_whole, least = self._are_whole(a), graph.params[k]
            levels = np.where(is_whole, np.floor(least), least * ~moves)
            self._refuse(k[self._is_endless(graph.first[k], down, up)], _UNBOUNDED)
            self._test(k, levels, np.where(is_whole, 1, np.maximum(6 * least, 1e-6)))
        elif op == Op.EQUAL:
            self._refuse(k[moves & down], _USES[op])
            self._zero(k[~down])
            self._by_value(op, k[down])
        elif op == Op.PRODUCT:
            self._refuse(k[self._has_amount(a) & self._has_amount(b)], _USES[op])
            is_square = (graph.first[k] == graph.second[k]) & self._are_whole(a) & ~up
            is_square &= np.ptp(graph.form_bounds(graph.first[k]), axis=0) < Settings.most_values
            is_square &= np.abs(graph.form_bounds(graph.first[k])).max(axis=0) ** 2 <= LARGEST_WHOLE
            self._chords(op, k[is_square])
            self._product(k[~is_square])
        else:
            self._refuse(k[moves], _USES[Op.POWER])
            self._by_value(op, k)

    def _is_endless(self, numbers: Array, below: Any = True, above: Any = True) -> Array:
        lower, upper = self._graph.form_bounds(numbers)
        return (below & (lower < -(ENDLESS**0.5))) | (above & (upper > ENDLESS**0.5))

    def _largest(self, op: Op, k: Array) -> None:
        """Bound a maximum from below, and from above by a bit that says which side is larger."""
        graph, sheet, (down, up), (a, b) = (
            self._graph,
            self._sheet,
            self._wanted(k),
            self._operands(k),
        )
        b = b.scaled(np.full(len(k), -1.0)) if op == Op.ABS else b
        for side, number in (a, graph.first), (b, graph.second):
            sheet.add(down, (1, Forms.of_nodes(graph.n + k)), (-1, side))
            self._push(number[k], np.array([down, up]) | (op == Op.ABS))
        a, b, nodes = (
            a.taken(chosen := np.flatnonzero(up)),
            b.taken(chosen),
            Forms.of_nodes(graph.n + k[up]),
        )
        lead = difference(a, b)
        least, most = graph.bounds(lead)
        is_a = sheet.helpers((0 * least, 1), True, lead, lambda values: values >= 0)
        sheet.add(
            True,
            (1, a),
            (-1, nodes),
            (least.clip(max=0), is_a),
            (-1, Forms.constant(least.clip(max=0))),
        )
        sheet.add(True, (1, b), (-1, nodes), (most.clip(0), is_a))

    def _zero(self, k: Array) -> None:
        """Let a test for zero hold only where it does."""
        graph, total = self._graph, self._operands(k)[0]
        self._refuse(k[self._is_endless(graph.first[k])], _UNBOUNDED)
        for sign, end in zip((1, -1), graph.form_bounds(graph.first[k]), strict=True):
            room = np.maximum(-sign * end, 0)
            self._sheet.add(
                True, (sign, total), (-room, Forms.of_nodes(graph.n + k)), (1, Forms.constant(room))
            )
        self._push(graph.first[k], np.ones((2, len(k)), bool))

    def _by_value(self, op: Op, k: Array) -> None:
        """Write any function of a whole sum, with a bit for each of the sum's values."""
        graph, sheet, total = self._graph, self._sheet, self._operands(k)[0]
        lower, upper = graph.form_bounds(graph.first[k])
        if not self._are_whole(total).all():
            raise self._too_much("a root, a quotient or an equality of real numbers")
        if (upper - lower + 1).sum() > Settings.most_bits:
            raise self._too_much("tables or tests with too many values")
        owners, ranks = ranges((upper - lower + 1).astype(np.int64))
        points = lower[owners] + ranks
        bits = sheet.helpers(
            (0 * points, 1), True, total, lambda found: np.rint(found)[:, owners] == points
        )
        values = apply(op, points, points, graph.params[k][owners], graph.tables)
        for weights, equal in (
            (1, Forms.constant(np.ones(len(k)))),
            (points, total),
            (values, Forms.of_nodes(graph.n + k)),
        ):
            sheet.add(True, (1, _summed(bits, weights, owners, len(k))), (-1, equal), ceiling=0)
        self._push(graph.first[k], np.ones((2, len(k)), bool))

    def _product(self, k: Array) -> None:
        """Write one factor in binary digits, and each digit times the other by McCormick's rows."""
        graph, sheet, columns, pushes = self._graph, self._sheet, self._columns, self._wanted(k)
        numbers = np.array([graph.first[k], graph.second[k]])
        sizes = [np.ptp(graph.form_bounds(each), axis=0) for each in numbers]
        costs = [
            np.where(self._has_amount(f), np.inf, s)
            for f, s in zip(self._operands(k), sizes, strict=True)
        ]
        discrete, other = np.where(costs[0] <= costs[1], numbers, numbers[::-1])
        factor, value, (least, most) = (
            graph.forms.taken(discrete),
            graph.forms.taken(other),
            graph.form_bounds(other),
        )
        self._refuse(k[self._is_endless(other) & (factor.lengths > 0)], _UNBOUNDED)
        # The factor goes over the columns, where a category is bits, and the other operations.
        kept = np.append(np.zeros(graph.n), ~columns.is_tabled)
        parts = factor.matrix(len(kept)) @ scipy.sparse.hstack(
            [scipy.sparse.diags_array(kept), columns.meanings], "csr"
        )
        parts.eliminate_zeros()
        nodes, owners = parts.indices.astype(np.int64), owners_of(np.diff(parts.indptr))
        ends = np.array(graph.bounds(Forms.of_nodes(np.arange(len(kept)))))
        low, high = np.hstack(
            [ends, np.where(columns.is_choice, [[0], [1]], ends[:, columns.owners])]
        )[:, nodes]
        if not self._is_whole[nodes[nodes < len(kept)]].all() or (high - low > LARGEST_WHOLE).any():
            raise self._too_much("a product of real numbers, or of very wide integers")
        entries, places = ranges(np.frexp(high - low)[1])
        above, steps = Forms.of_nodes(nodes)._replace(constants=-low), owners[entries]
        digits = sheet.helpers(
            (0 * places, 1), True, above, lambda x: np.rint(x)[:, entries] // 2**places % 2
        )
        sheet.add(
            True, (1, _summed(digits, 2.0**places, entries, len(nodes))), (-1, above), ceiling=0
        )
        each, least, most = value.taken(steps), least[steps], most[steps]
        shares = sheet.helpers(
            (least.clip(max=0), most.clip(0)),
            False,
            Forms.stacked([digits, each]),
            lambda x: np.multiply(*np.hsplit(x, 2)),
        )
        for sign, near, far in (1, least, most), (-1, most, least):
            sheet.add(True, (sign, shares), (-sign * near, digits))
            sheet.add(
                True,
                (sign, shares),
                (-sign, each),
                (-sign * far, digits),
                (sign, Forms.constant(far)),
            )
        base = factor.constants + np.bincount(owners, parts.data * low, len(k))
        total = _summed(shares, parts.data[entries] * 2.0**places, steps, len(k))
        sheet.add(True, (1, total), (base, value), (-1, Forms.of_nodes(graph.n + k)), ceiling=0)
        for side, opposite in (discrete, other), (other, discrete):
            lower, upper = graph.form_bounds(opposite)
            self._push(side, (pushes & (upper > 0)) | (pushes[::-1] & (lower < 0)))


def _summed(nodes: Forms, weights: Any, owners: Array, size: int) -> Forms:
    """Add up weighted nodes by their owners, which are in order."""
    starts = np.searchsorted(owners, np.arange(size + 1))
    return Forms(starts, nodes.nodes, nodes.values * weights, np.zeros(size))


def _with_implied_bounds(graph: Graph) -> Graph:
    """Give each continuous variable without a bound the one that the rows imply."""
    rows, domains, size = graph.forms.taken(graph.rows), graph.domains, len(graph.node_lower)
    bounds = np.column_stack(graph.bounds(Forms.of_nodes(np.arange(size))))
    ends = np.column_stack([graph.lower, graph.upper]) - rows.constants[:, None]
    found = implied_bounds(
        rows.matrix(size), np.empty((0, 2), int), ends, bounds, np.zeros(size, bool)
    )
    lower, upper = np.clip(found[: graph.n].T, domains.lower, domains.upper)
    return replace(graph, domains=replace(domains, lower=lower, upper=upper))
