"""A graph of whole numbers as variables and constraints that propagate.

Every node first gets a view. Many share a variable, so that a bound on one is a bound on all. The
operations are stated afterwards, when the rows have narrowed those variables.
"""

import numpy as np

from ..analysis.subgraph import ops_of
from ..arrays import Array
from ..expression.constants import EXACT
from ..expression.domains import Kind
from ..expression.forms import Forms, difference, owners_of
from ..expression.graph import Graph
from ..expression.lists import Role
from ..expression.nodes import Op, apply
from . import operations
from .encoder import Encoder, forms_of, shifted, whole
from .globals import all_different, circuit, cumulative, members_of
from .kernels.literals import ZERO, at_least, at_most, lowest, negative, packed, side_of
from .network import start_of
from .patterns import (
    are_circuits,
    capacities_of,
    elements_of,
    narrowed,
    row_limits,
    twins_of,
)
from .tables import link_sums, tabulate

_UNSET = -1


class Settings:
    # A division of one variable with up to this many values is tabulated.
    tabulated_values = 256
    # A variable whose lower bound is beyond this is first tried at 0.
    endless = 2**24


def can_encode(graph: Graph) -> bool:
    numbers = graph.forms.values, graph.forms.constants, graph.tables, graph.params
    is_whole = all((np.rint(each) == each).all() for each in numbers) and Op.POWER not in graph.ops
    is_small = graph.is_whole and not graph.is_wide and graph.outputs.size.max() < EXACT / 4
    return is_whole and is_small and are_circuits(graph) and capacities_of(graph) is not None


class Encoding:
    """`views` has a view for each node, and the `objective` is a view of the last variable.

    `decisions` are the columns that settle all others, and `circuits` those of each list's
    successors. A row of `orders` has a bit that compares two views, and those.
    """

    def __init__(self, graph: Graph, allowance: float) -> None:
        self.graph, self._encoder = graph, (encoder := Encoder(allowance))
        self._elements, ops = elements_of(graph), ops_of(graph)
        self.views = np.full(len(ops), _UNSET)
        self._is_stated = (ops < 0) | (ops >= Op.SEND)
        self.circuits = [
            np.r_[lists.of(Role.NEXT), lists.of(Role.FIRST)] for lists in graph.domains.lists
        ]
        self._give_views()
        self._state_rows()
        self.orders, families = self._state_resources(), self._state_distinctions()
        self._state_operations()
        link_sums(encoder, families)
        energy = self._forms(np.array([graph.objective]))
        self.objective = int(encoder.new(*encoder.range_of(energy))[0])
        encoder.limit(difference(energy, forms_of(np.array([self.objective]))))
        self.start = start_of(encoder)
        low, high = encoder.ends(self.views[: graph.n])
        self.decisions = np.flatnonzero(low < high)
        self.is_discrete = self.start.bounds[::2] + self.start.bounds[1::2] >= -1
        """Whether a variable is a bit or is tested for its values, and so is no mere amount."""
        self.is_discrete[list(encoder.tested)] = True
        self.leanings = self.start.bounds[::2].copy()
        """The value of each variable that is tried first: the one that the objective prefers."""
        is_endless = self.leanings < -Settings.endless
        self.leanings[is_endless] = np.minimum(-self.start.bounds[1::2], 0)[is_endless]
        rising = energy.nodes[energy.values < 0]
        self.leanings[rising] = -self.start.bounds[2 * rising + 1]
        del self._encoder

    def state(self, bounds: Array) -> Array:
        """Return the state that a solver's bounds have settled."""
        state = lowest(bounds, self.views[: self.graph.n]).astype(np.int32)
        for lists, columns in zip(self.graph.domains.lists, self.circuits, strict=True):
            after, positions = state[columns].tolist(), np.full((1, lists.n), -1)
            item, position = after[-1], 0
            while item != lists.n:
                positions[0, item], item, position = position, after[item], position + 1
            state[lists.columns] = lists.arranged(whole(positions < 0), positions)[0]
        return state

    def literals_of(self, state: Array) -> Array:
        views, values = self.views[self.decisions], whole(state[self.decisions])
        return np.append(at_least(views, values), at_most(views, values))

    def _over_variables(self, forms: Forms) -> Forms:
        return self._encoder.expanded(forms, self.views[forms.nodes])

    def _forms(self, numbers: Array) -> Forms:
        return self._over_variables(self.graph.forms.taken(numbers))

    def _give_views(self) -> None:
        graph, encoder, views, n = self.graph, self._encoder, self.views, self.graph.n
        lower, upper = narrowed(graph)
        for each in self._elements:  # The first product stands for the sum of all.
            ends = graph.node_lower[each.products].min(), graph.node_upper[each.products].max()
            lower[each.products] = upper[each.products] = 0
            lower[each.products[0]], upper[each.products[0]] = ends
            self._is_stated[each.products] = True
        is_idle = np.append(graph.domains.kinds == Kind.SEQUENCE, graph.ops >= Op.SEND)
        for columns in self.circuits:
            is_idle[columns], lower[columns], upper[columns] = False, 0, len(columns) - 1
        lower[is_idle] = upper[is_idle] = 0
        views[:n] = encoder.new(lower[:n], upper[:n])
        spins = views[:n][graph.domains.kinds == Kind.SPIN]
        encoder.clause(at_most(spins, -1), at_least(spins, 1))
        twins, offsets = twins_of(graph)
        twins[np.isin(twins, [each.products[0] for each in self._elements])] = -1
        for first, end in zip(graph.levels, graph.levels[1:], strict=False):
            nodes = n + np.arange(first, end)
            self._share_views(nodes[~self._is_stated[nodes]] - n)
            paired = nodes[(twins[nodes] >= 0) & (views[twins[nodes]] != _UNSET)]
            paired = paired[~self._is_stated[twins[paired]] | (twins[paired] < n)]
            views[paired] = views[twins[paired]] + packed(0, whole(offsets[paired]))
            encoder.tested.update((side_of(views[paired]) >> 1).tolist())
            fresh = nodes[views[nodes] == _UNSET]
            views[fresh[lower[fresh] == upper[fresh]]] = packed(
                ZERO, whole(lower[fresh][lower[fresh] == upper[fresh]])
            )
            fresh = fresh[lower[fresh] < upper[fresh]]
            views[fresh] = encoder.new(lower[fresh], upper[fresh])
            encoder.narrow(views[nodes], lower[nodes], upper[nodes])
            steps = fresh[graph.ops[fresh - n] == Op.LOOKUP] - n
            spans = (
                whole(graph.params[steps] + graph.form_bounds(graph.first[steps]))
                if len(steps)
                else ((), ())
            )
            for view, low, high in zip(views[n + steps].tolist(), *spans, strict=True):
                encoder.candidates[view >> 1] = graph.tables[low : high + 1]

    def _share_views(self, steps: Array) -> None:
        """Give views to the operations that only copy a form, or test one variable."""
        graph, encoder, ops = self.graph, self._encoder, self.graph.ops[steps]

        def give(chosen: Array, views: Array) -> None:
            self.views[graph.n + chosen], self._is_stated[graph.n + chosen] = views, True

        if len(own := steps[(ops == Op.PRODUCT) & (graph.forms.lengths[graph.second[steps]] == 0)]):
            factors = graph.forms.constants[graph.second[own]]
            give(own, encoder.views_of(self._forms(graph.first[own]).scaled(factors)))
        if len(own := steps[ops == Op.MAXIMUM]):
            ends = [
                encoder.range_of(self._forms(side[own])) for side in (graph.first, graph.second)
            ]
            is_first, is_second = ends[0][0] >= ends[1][1], ends[1][0] >= ends[0][1]
            winners = np.where(is_first, graph.first[own], graph.second[own])[is_first | is_second]
            give(own[is_first | is_second], encoder.views_of(self._forms(winners)))
        if len(own := steps[ops == Op.EQUAL]):
            forms = self._forms(graph.first[own])
            single = np.flatnonzero(forms.lengths == 1)
            forms = forms.taken(single)
            values = -forms.constants / forms.values
            give(own[single], encoder.tests(2 * forms.nodes, values) * (values % 1 == 0))

    def _state_rows(self) -> None:
        graph, (floors, ceilings) = self.graph, row_limits(self.graph)
        rows = self._forms(graph.rows)  # A load counts as 0 here.
        for sign, limits in (1, ceilings), (-1, floors):
            own = np.flatnonzero(np.isfinite(limits))
            self._encoder.limit(
                shifted(rows.taken(own), sign, -sign * limits[own].clip(-EXACT / 2, EXACT / 2))
            )

    def _state_resources(self) -> Array:
        graph, encoder, orders = self.graph, self._encoder, [np.empty((0, 3), np.int64)]
        for (source, _, n), capacity in zip(graph.groups, capacities_of(graph) or (), strict=True):
            parts = self._forms(graph.first[source - graph.n :][: 4 * n])
            starts, ends, demands, resources = encoder.views_of(parts).reshape(4, n)
            (limit,), (low, high) = (
                encoder.views_of(self._over_variables(capacity)),
                encoder.ends(resources),
            )
            if (low < high).any():
                encoder.spend(n * (high.max() - low.min()))
            for resource in (
                np.unique(low) if (low == high).all() else range(low.min(), high.max() + 1)
            ):
                own = np.flatnonzero((low <= resource) & (resource <= high))
                tasks = np.column_stack([starts, ends, demands])[own]
                if len(chosen := np.flatnonzero((low < high)[own])):
                    least, most = encoder.ends(given := tasks[chosen, 2])
                    tasks[chosen, 2] = taken = encoder.new(least.clip(max=0), most.clip(0))
                    operations.product(
                        encoder, taken, encoder.tests(resources[own[chosen]], resource), given
                    )
                orders.append(cumulative(encoder, tasks, limit))
        steps = np.flatnonzero((graph.ops == Op.AT_MOST) & (graph.forms.lengths[graph.first] == 2))
        forms = graph.forms.taken(graph.first[steps])
        compared = np.column_stack([graph.n + steps, forms.nodes.reshape(-1, 2)])
        return np.concatenate(
            [*orders, self.views[compared[(compared[:, 1:] < graph.n).all(axis=1)]]]
        )

    def _state_distinctions(self) -> Array:
        """State permutations, circuits and rows that keep values apart. Return a number for each
        of their tests, which those of one value share."""
        graph, encoder, views, found = self.graph, self._encoder, self.views, []
        for number in np.unique(graph.domains.permutations[graph.domains.permutations >= 0]):
            found.append(
                all_different(encoder, views[: graph.n][graph.domains.permutations == number])
            )
        for lists, columns in zip(graph.domains.lists, self.circuits, strict=True):
            circuit(encoder, views[columns], lists.optional)
        is_clash = (ops_of(graph) == Op.EQUAL) & ~self._is_stated & (views == ZERO)
        rows = graph.forms.taken(graph.rows)
        for row in np.flatnonzero(rows.totals(is_clash[rows.nodes]) >= 3):
            nodes = rows.nodes[rows.starts[row] : rows.starts[row + 1]]
            members = members_of(self._forms(graph.first[nodes[is_clash[nodes]] - graph.n]))
            if members is not None and (tests := all_different(encoder, members)) is not None:
                self._is_stated[nodes[is_clash[nodes]]] = True
                found.append(tests)
        families, first = np.zeros(encoder.count, np.int64), 1
        for tests in (tests for tests in found if tests is not None):
            is_own = (tests > 0) & (tests == side_of(tests) & ~1)
            families[tests[is_own] >> 1], first = (
                first + np.nonzero(is_own)[1],
                first + tests.shape[1],
            )
        return families

    def _state_operations(self) -> None:
        graph, encoder, n = self.graph, self._encoder, self.graph.n

        def parts(*ops: Op) -> tuple[Array, Array, Forms]:
            steps = np.flatnonzero(np.isin(graph.ops, ops) & ~self._is_stated[n:])
            return steps, self.views[n + steps], self._forms(graph.first[steps])

        operations.at_most_zero(encoder, *parts(Op.AT_MOST)[1:])
        operations.is_zero(encoder, *parts(Op.EQUAL)[1:])
        for op, state in (
            (Op.ABS, operations.maximum),
            (Op.MAXIMUM, operations.maximum),
            (Op.PRODUCT, operations.product),
        ):
            steps, results, forms = parts(op)
            a = encoder.views_of(forms)
            b, differs = (
                negative(a) if op == Op.ABS else a.copy(),
                graph.first[steps] != graph.second[steps],
            )
            b[differs] = encoder.views_of(self._forms(graph.second[steps[differs]]))
            state(encoder, results, a, b)
        self._state_elements()
        steps, results, forms = parts(Op.LOOKUP, Op.QUOTIENT, Op.REMAINDER)
        (low, high), ops = encoder.range_of(forms), graph.ops[steps]
        is_table = (ops == Op.LOOKUP) | (
            (forms.lengths == 1) & (high - low < Settings.tabulated_values)
        )
        rest = np.flatnonzero(~is_table)
        operations.division(
            encoder,
            results[rest],
            forms.taken(rest),
            graph.params[steps[rest]],
            ops[rest] == Op.REMAINDER,
        )
        own = np.flatnonzero(is_table)
        ops, params = ops[own], graph.params[steps[own]]

        def function(tables: Array, sums: Array) -> Array:
            for op in np.unique(ops):
                chosen = ops[tables] == op
                sums[chosen] = apply(op, sums[chosen], sums, params[tables[chosen]], graph.tables)
            return sums

        tabulate(encoder, results[own], forms.taken(own), function)

    def _state_elements(self) -> None:
        graph, encoder = self.graph, self._encoder
        if not self._elements:
            return
        products, nodes, tested = zip(*self._elements, strict=True)
        owners, selectors = (
            owners_of(np.array(list(map(len, products)))),
            self.views[list(nodes)],
        )
        options = encoder.views_of(self._forms(graph.second[np.concatenate(products) - graph.n]))
        (low, high), values = encoder.ends(selectors), np.concatenate(tested)
        tests = encoder.tests(selectors[owners], values)
        # Where some value has no product, a further bit chooses 0.
        partial = np.flatnonzero(
            np.bincount(owners, (low[owners] <= values) & (values <= high[owners])) <= high - low
        )
        others, starts = (
            encoder.bits(len(partial)),
            np.searchsorted(owners, np.arange(len(low) + 1)),
        )
        own = forms_of(tests)
        sums = Forms(starts, own.nodes, own.values, np.bincount(owners, own.constants) - 1)
        encoder.equate(sums.taken(partial).plus(forms_of(others)))
        given = (
            np.append(owners, partial),
            np.append(tests, others),
            np.append(options, ZERO * others),
        )
        operations.element(encoder, self.views[[each[0] for each in products]], *given)
