"""Expressions in scalar form: numbered nodes, each a variable or an operation on earlier ones."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .constants import EXACT, LookupTable
from .domains import Domains
from .evaluation import Evaluator
from .expression import Expression
from .forms import Forms
from .groups import Group
from .nodes import (
    Ends,
    Grouped,
    Op,
    Operation,
    Range,
    bounds_of,
    comparison_bounds,
    range_of,
    reachable,
)
from .tolerance import (
    EPSILON,
    common_denominators,
    least_tolerances,
    row_tolerances,
)
from .variables import Layout, Variables

# A running sum may drift by this share of the largest value that it has had.
_DRIFT = 64 * EPSILON
# The sources that each member of a group has.
SOURCES = {Op.RECEIVE: 1, Op.TOTAL: 2, Op.LOAD: 4}


@dataclass(frozen=True, eq=False)
class Graph:
    """Expressions as nodes. Nodes 0 to n - 1 are the variables. Node n + k is `ops[k]` of the forms
    `first[k]` and `second[k]`, which are the same for a square or a unary operation.

    `levels` cuts the operations into runs that use earlier runs only. The last forms are the
    outputs: the `objective`, which is minimised, and `rows`, which must lie from `lower` to
    `upper`, give or take their `tolerances`. That of a comparison is among the `params`.
    """

    domains: Domains
    forms: Forms
    ops: Array
    first: Array
    second: Array
    params: Array
    tables: Array
    levels: Array
    node_lower: Array
    node_upper: Array
    outputs: Range
    lower: Array
    upper: Array
    tolerances: Array
    is_wide: bool = False
    """Whether sums can be so large that their rounding exceeds `tolerances`."""
    groups: tuple[Group, ...] = ()

    @classmethod
    def of(
        cls,
        layout: Layout,
        outputs: Sequence[Expression],
        lower: Any = (),
        upper: Any = (),
        allowances: Any = 0.0,
    ) -> "Graph":
        """Build the graph of `outputs`. A row's tolerance is at least its allowance."""
        blocks = reachable(block for output in outputs for block in output.blocks)
        steps = [block for block in blocks if isinstance(block, Operation)]
        ends = len(layout) + np.cumsum([0, *(step.size for step in steps)])
        places = {b.first: layout.offset_of(b) for b in blocks if isinstance(b, Variables)}
        places |= {step.first: end for step, end in zip(steps, ends.tolist(), strict=False)}
        tables, offsets = _joined_tables(step.table for step in steps)
        parts, first, second, params, count = list[Forms](), [], [], [], 0
        groups, numbers = _groups(steps, places)
        for step in steps:
            first.append(count + np.arange(step.size))
            second.append(first[-1] + step.size * (len(step.operands) - 1))
            parts += step.operands
            count += step.size * len(step.operands)
            shift = offsets[step.table] if step.op == Op.LOOKUP else numbers.get(step.first, 0)
            params.append(step.params + shift)
        results = Forms.stacked([output.forms for output in outputs]).merged()
        forms, olds = Forms.stacked([*parts, results]), np.array(sorted(places), np.int64)
        shifts = np.array([places[old] - old for old in olds.tolist()], np.int64)
        nodes = forms.nodes + shifts[np.searchsorted(olds, forms.nodes, "right") - 1]
        depths, domains = np.array([0, *(step.depth for step in steps), -1]), layout.domains

        def joined(arrays: Any, dtype: type) -> Array:
            return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype)

        graph = cls(
            domains,
            forms._replace(nodes=nodes).merged(),
            joined((np.full(step.size, step.op) for step in steps), np.int64),
            joined(first, np.int64),
            joined(second, np.int64),
            joined(params, np.float64),
            tables,
            ends[np.flatnonzero(np.diff(depths))] - len(layout),
            joined([domains.lower, *(step.lower for step in steps)], np.float64),
            joined([domains.upper, *(step.upper for step in steps)], np.float64),
            range_of(results, blocks),
            np.asarray(lower, np.float64),
            np.asarray(upper, np.float64),
            np.zeros(len(lower)) + allowances,
            groups=groups,
        )
        return _with_tolerances(graph, steps)

    @property
    def n(self) -> int:
        return len(self.domains.kinds)

    @property
    def is_compound(self) -> bool:
        """Whether it has sequences or groups, which most views and kernels know nothing of."""
        return bool(self.groups or self.domains.lists)

    @property
    def num_terms(self) -> int:
        return len(self.forms.nodes)

    @property
    def objective(self) -> int:
        return self.forms.size - len(self.outputs.lower)

    @property
    def rows(self) -> Array:
        return np.arange(self.objective + 1, self.forms.size)

    @cached_property
    def is_whole(self) -> bool:
        """Whether float64 holds every output exactly."""
        ends = (
            np.abs([self.node_lower, self.node_upper]).max(initial=0),
            self.outputs.size.max(initial=0),
        )
        return bool(self.outputs.whole[0] and max(ends) < EXACT)

    @cached_property
    def is_exact(self) -> bool:
        """Whether float64 keeps at least six digits of the smallest term beside the largest."""
        sizes = np.abs(np.concatenate([self.forms.values, self.tables]))
        return self.is_whole or bool(self.outputs.size[0] < 2**33 * sizes[sizes > 0].min(initial=1))

    def bounds(self, forms: Forms) -> Ends:
        """Return the least and the most that forms of its nodes can be, given the clamps."""
        return _form_bounds(forms, *self._node_bounds)

    def form_bounds(self, numbers: Array) -> Ends:
        """Return the `bounds` of some of its own forms."""
        return self.bounds(self.forms.taken(numbers))

    @cached_property
    def _node_bounds(self) -> Ends:
        n, lower, upper = self.n, self.node_lower.copy(), self.node_upper.copy()
        if (self.domains.lower == lower[:n]).all() and (self.domains.upper == upper[:n]).all():
            return lower, upper
        lower[:n] = self.domains.lower
        upper[:n] = self.domains.upper
        table = LookupTable(self.tables)
        for level in range(len(self.levels) - 1):
            for op, k in self.alike(level):
                if op >= Op.SEND:
                    continue
                operands = [self.forms.taken(numbers[k]) for numbers in (self.first, self.second)]
                a, b = (_form_bounds(forms, lower, upper) for forms in operands)
                if op in (Op.EQUAL, Op.AT_MOST):
                    size = _sizes(operands[0], lower, upper)
                    least, most = comparison_bounds(op, a, self.params[k], size)
                else:
                    pair = b if op in (Op.PRODUCT, Op.MAXIMUM) else None
                    least, most = bounds_of(op, a, pair, self.params[k], table)
                lower[n + k] = np.maximum(lower[n + k], least)
                upper[n + k] = np.minimum(upper[n + k], most)
        return lower, upper

    @property
    def out_of_reach(self) -> Array:
        """Whether each row is broken in every state that the clamps allow."""
        rows = self.forms.taken(self.rows)
        lower, upper = _form_bounds(rows, *self._node_bounds)
        slack = self.tolerances + self.is_wide * _DRIFT * _sizes(rows, *self._node_bounds)
        return (lower > self.upper + slack) | (upper < self.lower - slack)

    def alike(self, level: int) -> Iterator[tuple[Op, Array]]:
        """Yield each kind of operation in a level, with the numbers of those of that kind."""
        begin, end = self.levels[level : level + 2]
        for op in np.unique(self.ops[begin:end]):
            yield Op(op), begin + np.flatnonzero(self.ops[begin:end] == op)

    def with_outputs(self, forms: Forms) -> Self:
        """Return a graph of the same nodes with these forms as its outputs, and no rows."""
        inner, ends = self.forms.taken(np.arange(self.objective)), self._node_bounds
        outputs = Range(
            *_form_bounds(forms, *ends), np.zeros(forms.size, bool), _sizes(forms, *ends)
        )
        shown, none = replace(self, forms=Forms.stacked([inner, forms])), np.empty(0)
        return replace(shown, outputs=outputs, lower=none, upper=none, tolerances=none)

    def clamped(self, columns: Array, values: Array) -> "Graph":
        return replace(self, domains=self.domains.clamped(columns, values))

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self)

    def values(self, states: Array) -> Array:
        """Return the value of each output in each state, as [state, output]."""
        return self._evaluator.outputs(states)[0]

    def evaluate(self, states: Array) -> Array:
        """Return the energy of each state, as int64 if it is always whole."""
        energies = self.values(states)[:, 0]
        return energies.astype(np.int64) if self.is_whole else energies

    def excess(self, states: Array) -> Array:
        """Return by how much each constraint is broken, or 0, as [state, row]."""
        sums, errors = (each[:, 1:] for each in self._evaluator.outputs(states))
        excess = np.maximum(self.lower - sums, sums - self.upper)
        return np.where(excess > np.maximum(self.tolerances, errors), excess, 0)

    def distances(self, states: Array) -> Array:
        """Count the constraints that each state breaks."""
        return np.count_nonzero(self.excess(states), axis=1)

    def __eq__(self, other: object) -> bool:
        def arrays(graph: Graph) -> list[Array]:
            own = graph.ops, graph.first, graph.second, graph.params, graph.tables
            bounds = graph.lower, graph.upper, graph.node_lower, graph.node_upper
            return [*graph.forms, *own, *bounds, graph.domains.kinds, graph.domains.permutations]

        return isinstance(other, Graph) and all(map(np.array_equal, arrays(self), arrays(other)))


def _groups(
    steps: Sequence[Operation], places: dict[int, int]
) -> tuple[tuple[Group, ...], dict[int, int]]:
    """Return the groups, and the number of the group of each block, by its first node."""
    sizes, groups, numbers = {step.first: step.size for step in steps}, list[Group](), {}
    for step in steps:
        if isinstance(step, Grouped) and step.op in SOURCES:
            if step.source not in sizes:
                raise InputError("The arguments of accumulate's function mean nothing outside it.")
            numbers[step.first] = numbers[step.source] = len(groups)
            size = sizes[step.source] // SOURCES[step.op]
            groups.append(Group(places[step.source], places[step.first], size))
    return tuple(groups), numbers


def _form_bounds(forms: Forms, lower: Array, upper: Array) -> Ends:
    ends = lower[forms.nodes] * forms.values, upper[forms.nodes] * forms.values
    least, most = forms.totals(np.minimum(*ends)), forms.totals(np.maximum(*ends))
    return forms.constants + least, forms.constants + most


def _sizes(forms: Forms, lower: Array, upper: Array) -> Array:
    """Return the most that the sizes of each form's terms can add up to."""
    reach = np.maximum(-lower[forms.nodes], upper[forms.nodes])
    return np.abs(forms.constants) + forms.totals(np.abs(forms.values) * reach)


def _with_tolerances(graph: Graph, steps: Sequence[Operation]) -> Graph:
    """Give each row and comparison of real numbers its least tolerance."""
    reach = np.maximum(-graph.node_lower, graph.node_upper)
    real_sizes = np.concatenate([np.empty(0), *(step.real_size for step in steps)])
    tests = np.flatnonzero(real_sizes)
    rows = np.flatnonzero(~graph.outputs.whole[1:][: len(graph.lower)])
    largest = _sizes(graph.forms, graph.node_lower, graph.node_upper)
    is_tested = len(graph.lower) > 0 or np.isin(graph.ops, (Op.EQUAL, Op.AT_MOST)).any()
    is_wide = is_tested and largest.max(initial=0) >= EXACT
    if len(tests) or len(rows):
        denominators, params = _denominators(graph, steps), graph.params.copy()
        params[tests] = least_tolerances(graph.forms.taken(graph.first[tests]), reach, denominators)
        sums = graph.forms.taken(graph.rows[rows]), graph.lower[rows], graph.upper[rows]
        tolerances = graph.tolerances.copy()
        tolerances[rows] = np.maximum(tolerances[rows], row_tolerances(*sums, reach, denominators))
        inner = largest[: graph.objective].max(initial=0)
        sizes = np.maximum(np.append(real_sizes[tests], largest[graph.rows[rows]]), inner)
        is_wide |= (np.append(params[tests], tolerances[rows]) < _DRIFT * sizes).any()
        graph = replace(graph, params=params, tolerances=tolerances)
    return replace(graph, is_wide=bool(is_wide) or graph.domains.has_real)


def _denominators(graph: Graph, steps: Sequence[Operation]) -> Array:
    """Return a factor for each node that makes it whole in every state, or infinity."""
    own = (np.full(s.size, s.table.denominator if s.op != Op.POWER else np.inf) for s in steps)
    found = np.concatenate([np.where(graph.domains.is_real, np.inf, 1), *own])
    # A loop's factor is found by induction. It is infinite if it grows at each pass.
    for passes in itertools.count():
        before = found.copy()
        for level in range(len(graph.levels) - 1):
            for op, k in graph.alike(level):
                _find_denominators(graph, op, k, found)
        if not any(source > target for source, target, _ in graph.groups):
            break
        if not (grown := found != before).any():
            break
        found[grown & (passes > len(graph.groups) + 1)] = np.inf
    return found


def _find_denominators(graph: Graph, op: Op, steps: Array, found: Array) -> None:
    if op in (Op.PRODUCT, Op.MAXIMUM, Op.ABS) or op >= Op.SEND:
        sides = graph.forms.taken(np.append(graph.first[steps], graph.second[steps]))
        a, b = common_denominators(sides, found).reshape(2, -1)
        with np.errstate(over="ignore"):
            own = a * b if op == Op.PRODUCT else _common_multiples(a, b)
        found[graph.n + steps] = 1 if op == Op.LOAD else own
    for number in np.unique(graph.params[steps]).astype(int) if op >= Op.RECEIVE else ():
        (source, _, n), nodes = graph.groups[number], graph.n + steps[graph.params[steps] == number]
        each = np.append(found[source + 2 * n * (op == Op.LOAD) :][:n], found[nodes])
        with np.errstate(over="ignore"):
            found[nodes] = reduce(_common_multiples, np.unique(each)[:, None])


def _common_multiples(a: Array, b: Array) -> Array:
    whole = (np.where(each < EXACT, each, 1).astype(np.int64) for each in (a, b))
    return a * b / np.gcd(*whole)


def _joined_tables(tables: Iterable[LookupTable]) -> tuple[Array, dict[LookupTable, int]]:
    """Concatenate the tables, with equal ones once, and return where each starts too."""
    starts, offsets, filled = dict[bytes, int](), dict.fromkeys(tables, 0), 0
    for table in offsets:
        if (key := table.values.tobytes()) not in starts:
            starts[key], filled = filled, filled + len(table.values)
        offsets[table] = starts[key]
    return np.frombuffer(b"".join(starts)).copy(), offsets


def value_of(expression: Expression, layout: Layout, states: Array) -> Array:
    """Evaluate an expression in its shape for each state, as integers if it is always whole."""
    graph = Graph.of(layout, [expression.shown_as])
    values = graph.values(states).reshape(len(states), *expression.shape)
    whole = graph.outputs.whole.all() and np.abs(values).max(initial=0) < EXACT
    return values.astype(np.int64) if whole else values
