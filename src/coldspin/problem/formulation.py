"""A problem stated in expressions, and the model and constraints that it comes to."""

import copy
from bisect import bisect_right
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression.axes import element_name
from ..expression.constants import numbers
from ..expression.domains import Kind
from ..expression.expression import Comparison, Expression, as_expression
from ..expression.forms import Forms
from ..expression.graph import Graph
from ..expression.nodes import Block, Op, reachable, restored
from ..expression.tolerance import ROUNDING, settled
from ..expression.variables import Layout, Variables, named_twice
from .constraints import LARGEST_WHOLE, Constraint, Inequalities, LinearRows, as_constraints
from .expansion import expanded
from .labels import Labels
from .polynomial import Polynomial

_MOST_NAMED_VARIABLES = 4


class Rows(NamedTuple):
    """Constraints lower <= expression <= upper. `names` has a name for each, or `name` for all."""

    expression: Expression
    lower: Any
    upper: Any
    name: Hashable | None
    names: Sequence[Hashable] | None = None
    allowance: Any = 0.0
    """The amount by which each row may miss its bounds because a file has rounded its numbers."""


@dataclass
class _Ledger:
    """The blocks and names in a formulation, kept so that checking an addition skips the rest."""

    blocks: set[Block] = field(default_factory=set)
    variables: dict[Hashable, Variables] = field(default_factory=dict)
    names: set[Hashable] = field(default_factory=set)

    def add_variables(self, expression: Expression) -> None:
        for block in reachable(expression.blocks, self.blocks):
            self.blocks.add(block)
            if isinstance(block, Variables):
                if (name := block.name or block.first) in self.variables:
                    raise named_twice("variables", name)
                self.variables[name] = block

    def add(self, rows: Rows) -> None:
        self.add_variables(rows.expression)
        for name in rows.names if rows.names is not None else [rows.name] * bool(rows.name):
            if name in self.names:
                raise named_twice("constraints", name)
            self.names.add(name)


class Formulation:
    """An energy and its rows. It links to the `earlier` one that it adds to, and copies nothing."""

    def __init__(
        self, energy: Expression, added: Sequence[Rows] = (), earlier: "Formulation | None" = None
    ) -> None:
        self.energy = energy
        self.later: Sequence[Expression] = earlier.later if earlier else ()
        """The energies of lower priority, in order."""
        self._chain: Any = earlier and earlier._chain, added
        self.count: int = sum(rows.expression.size for rows in added)
        self._labels: Labels | None = None
        if earlier is not None:
            self.count, self._labels = self.count + earlier.count, earlier._labels

    @classmethod
    def of(cls, objective: Any, maximize: bool) -> "Formulation":
        given = objective if isinstance(objective, list | tuple) else [objective]
        if not (energies := list(map(as_expression, given))):
            raise InputError("The list of objectives is empty. Give 0 if only constraints matter.")
        for energy in (energy for energy in energies if energy.size != 1):
            raise InputError(
                f"The objective must be one number, but it has the shape {energy.shape}. Use "
                ".sum()."
            )
        first, *later = (-energy if maximize else energy for energy in energies)
        made = cls(first)
        made.later = later
        made._ledger = made._new_ledger()  # This call is the one that is wrong if two names clash.
        return made

    @cached_property
    def rows(self) -> list[Rows]:
        chain, backwards = self._chain, list[Rows]()
        while chain:
            chain, added = chain
            backwards += reversed(added)
        return backwards[::-1]

    def _new_ledger(self) -> _Ledger:
        ledger = _Ledger()
        for energy in self.energy, *self.later:
            ledger.add_variables(energy)
        for rows in self.rows:
            ledger.add(rows)
        return ledger

    _ledger = cached_property(_new_ledger)

    @cached_property
    def labels(self) -> Labels:
        return self._labels_for(self._ledger)

    def _labels_for(self, ledger: _Ledger) -> Labels:
        """Return the labels, reusing the last ones for as long as no variable is added."""
        last = self._labels
        if last is None or last.layout is None or len(last.layout.blocks) < len(ledger.variables):
            self._labels = Labels(Layout(ledger.variables.values()))
            self._labels.eliminated = {} if last is None else last.eliminated
        assert self._labels is not None
        return self._labels

    @property
    def layout(self) -> Layout:
        assert self.labels.layout is not None
        return self.labels.layout

    def subject_to(self, unnamed: Iterable[Any], named: Mapping[str, Any]) -> "Formulation":
        given = [*_flattened(unnamed, None), *_flattened(named, None)]
        # The ledger passes to the newest formulation. An older one that needs it makes another.
        ledger = vars(self).pop("_ledger", None) or self._new_ledger()
        for item, _ in given:
            if isinstance(item, Rows):
                ledger.add_variables(item.expression)
        added: list[Rows] = []
        made = Formulation(self.energy, added, self)
        for item, name in given:
            if not isinstance(item, Rows):
                item = _linear_rows(item, made._labels_for(ledger), name, made.count)
            ledger.add(item)
            added.append(item)
            made.count += item.expression.size
        made._ledger = ledger
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the blocks first, each after its inputs, or pickle would recurse down them."""
        blocks = reachable(self._ledger.blocks)
        rows = [(each.expression.parts(), *each[1:]) for each in self.rows]
        return _restored, (blocks, [self.energy, *self.later], rows, self.labels)

    def graph(self) -> Graph:
        def bounds(side: str) -> Array:
            each = (np.full(rows.expression.size, getattr(rows, side)) for rows in self.rows)
            return np.concatenate([np.empty(0), *each])

        outputs = [self.energy, *(rows.expression for rows in self.rows)]
        return Graph.of(self.layout, outputs, *map(bounds, ("lower", "upper", "allowance")))

    def build(
        self, keeps_form: bool = False
    ) -> tuple[Polynomial | Graph, tuple["LinearRows | GraphRows", ...]]:
        """Return the model and constraints. A modest polynomial with linear rows needs no graph."""
        names = _Names(self.rows, self.layout, graph := self.graph())
        if keeps_form or (found := as_terms(graph)) is None:
            return graph, (GraphRows(graph, names),) * bool(self.count)
        return found[0], tuple(replace(part, names=names.taken(some)) for part, some in found[1])


def as_terms(graph: Graph) -> tuple[Polynomial, list[tuple[LinearRows, Array]]] | None:
    """Convert a graph to a polynomial and unnamed rows with their numbers in it, or return None."""
    domains, rows = graph.domains, graph.forms.taken(graph.rows)
    plain = domains.vartype != "discrete" and (domains.sizes == 2).all()
    terms = expanded(graph) if plain and not graph.groups and (rows.nodes < graph.n).all() else None
    if terms is None:
        return None
    vartype: Any = domains.vartype
    # Whole rows are checked exactly and real ones with a tolerance, so they are kept apart.
    whole = rows.totals(np.rint(rows.values) != rows.values) == 0
    whole &= rows.totals(np.abs(rows.values)) < LARGEST_WHOLE
    parts = []
    for alike in True, False:
        if len(some := np.flatnonzero(whole == alike)):
            linear = _inequalities(graph, some, alike)
            parts.append((LinearRows(graph.n, linear, vartype, (), graph.tolerances[some]), some))
    return Polynomial.collect(graph.n, vartype, terms), parts


def _restored(_: list[Block], energies: list[Any], rows: list[Any], labels: Labels) -> Formulation:
    made = Formulation(energies[0], [Rows(restored((), *parts), *rest) for parts, *rest in rows])
    made._labels, made.later = labels, energies[1:]
    return made


def _inequalities(graph: Graph, some: Array, whole: bool) -> Inequalities:
    rows = graph.forms.taken(graph.rows[some])

    def bounds(side: Array) -> Array:
        """Return the bounds as Python numbers, so that a whole row is broken by a whole amount."""
        each, places = np.unique(side[some] - rows.constants, return_inverse=True)
        near = [settled(bound) if whole else bound for bound in each.tolist()]
        return np.array([int(b) if b % 1 == 0 else b for b in near], object)[places]

    values = rows.values.astype(np.int64) if whole else rows.values
    return Inequalities(rows.starts, rows.nodes, values, bounds(graph.lower), bounds(graph.upper))


def _flattened(given: Any, name: Any) -> Iterator[tuple[Rows | Constraint, Any]]:
    """Yield each constraint and its name. An item of a list or dict is named as it is indexed."""
    if isinstance(given, Comparison):
        yield Rows(*given.as_rows(), name, given.names), name
    elif _are_truths(given):  # A comparison of an empty sum, say, has no variables left.
        yield from _flattened(as_expression(given) >= 1, name)
    elif isinstance(given, Rows):  # From a reader.
        yield given, name
    elif isinstance(given, Constraint) or hasattr(given, "lb"):
        yield as_constraints([given])[0], name
    elif isinstance(given, Mapping):
        for key, item in given.items():
            yield from _flattened(item, key if name is None else f"{name}[{key!r}]")
    elif isinstance(given, Iterable) and not isinstance(given, Expression | str | bytes):
        for number, item in enumerate(given):
            yield from _flattened(item, name and f"{name}[{number}]")
    else:
        title = "A constraint" if name is None else f"Constraint {shown(name)}"
        raise InputError(
            f"{title} must compare an expression, as x.sum() <= 3 does, not be {shown(given)}."
        )


def _are_truths(given: Any) -> bool:
    return isinstance(given, bool) or getattr(given, "dtype", None) == np.dtype(bool)


def _linear_rows(constraint: Constraint, labels: Labels, name: Any, number: int) -> Rows:
    """Convert a `Constraint` or `one_hot` over the labels to rows of expressions."""
    layout = labels.layout
    assert layout is not None
    bound = constraint.bound_to(labels, "spin", number)
    starts, units, values, lower, upper = bound.rows
    columns, domains = layout.expression(units), layout.domains
    if bound.vartype == "binary":  # It counts the variables that are 1, even among spins.
        spins = domains.kinds[units] == Kind.SPIN
        if (spins | ((domains.lower[units] >= 0) & (domains.upper[units] <= 1))).all():
            columns = (columns + spins) / (1 + spins)
        else:
            raise InputError(
                f"one_hot takes bits or spins, but {shown(bound.names[0])} has others."
            )
    terms = columns * numbers(values, "A constraint")
    totals = Forms(starts, units, values, np.zeros(len(lower))).totals(terms.forms.constants)
    forms = terms.forms._replace(starts=terms.forms.starts[starts], constants=totals)
    sums = Expression(forms, (len(lower),), terms.blocks)
    if name is not None:
        sums = sums.reshape(()) if len(lower) == 1 else sums
    return Rows(sums, lower.astype(float), upper.astype(float), name, None if name else bound.names)


class _Names(Sequence[Hashable]):
    """Row names, made on demand as there may be millions. An unnamed row goes by its variables."""

    def __init__(self, parts: Sequence[Rows], layout: Layout, graph: Graph) -> None:
        self._parts = [
            (rows.name, rows.names, rows.expression.shape, rows.expression.axes) for rows in parts
        ]
        self._starts = np.cumsum([0, *(rows.expression.size for rows in parts)]).tolist()
        self._layout, self._graph = layout, graph
        self._rows: Array = np.arange(self._starts[-1])

    def taken(self, rows: Array) -> "_Names":
        some = copy.copy(self)
        some._rows = self._rows[rows]
        return some

    def __len__(self) -> int:
        return len(self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self.taken(np.arange(len(self))[index]))
        number = bisect_right(self._starts, row := int(self._rows[index])) - 1
        (name, names, shape, axes), place = self._parts[number], row - self._starts[number]
        if names is not None:
            return names[place]
        if name is not None:
            return element_name(name, axes, shape, place) if shape else name
        columns = self._first_variables(self._graph.objective + 1 + row)
        titles = [*dict.fromkeys(map(self._layout.subject, columns[:_MOST_NAMED_VARIABLES]))]
        titles += ["..."] * (len(columns) > _MOST_NAMED_VARIABLES)
        return f"constraint {row} on {', '.join(titles) or 'no variable'}"

    def _first_variables(self, form: int) -> list[int]:
        graph, columns, waiting, seen = self._graph, list[int](), deque([form]), set[int]()
        while waiting and len(columns) <= _MOST_NAMED_VARIABLES:
            first, end = graph.forms.starts[(form := waiting.popleft()) : form + 2]
            for node in graph.forms.nodes[first:end][: _MOST_NAMED_VARIABLES + 1].tolist():
                if node not in seen and node < graph.n:
                    columns.append(node)
                elif node not in seen and graph.ops[node - graph.n] == Op.SEND:
                    waiting.append(graph.second[node - graph.n])  # That names its item alone.
                elif node not in seen:
                    waiting += graph.first[node - graph.n], graph.second[node - graph.n]
                seen.add(node)
        return columns


@dataclass(frozen=True)
class GraphRows:
    """The constraints of a graph, as one entry of `Problem.constraints`."""

    graph: Graph
    names: Sequence[Hashable]

    def __len__(self) -> int:
        return len(self.names)

    def count_broken(self, states: Array) -> Array:
        return self.graph.distances(states)

    def violations(self, state: Array) -> dict[Hashable, float]:
        (excess,) = self.graph.excess(state[None])
        found: dict[Hashable, float] = {}
        for row in np.flatnonzero(excess).tolist():
            near = round(by := excess[row].item())
            found[self.names[row]] = near if abs(by - near) <= ROUNDING * by else by
        return found
