"""The rows and the further variables that a linearisation gathers, and the graph that they make."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from ....arrays import Array
from ....expression.domains import Domains, Kind
from ....expression.forms import Forms, difference, owners_of, starts_of
from ....expression.graph import Graph
from ....expression.nodes import Range
from ...instance import Instance
from ..columns import Columns
from ..reformulation import Reformulation

LARGEST_WHOLE = 1e7
"""Past this, a solver's tolerances no longer tell two whole values apart."""


class NotLinear(Exception):
    """The `cause` is a message with a place for the name of the variable in a `column`."""

    def __init__(self, cause: str = "", column: int = -1) -> None:
        self.cause, self.column = cause, column


@dataclass(frozen=True, eq=False)
class Linearised(Graph):
    """A graph without operations. Its first `decisions` variables determine the others."""

    decisions: int = 0


def ranges(counts: Array) -> tuple[Array, Array]:
    """Return the owner and the rank of each item of some lists that lie end to end."""
    owners = owners_of(counts)
    return owners, np.arange(len(owners)) - starts_of(counts)[owners]


class _Helpers(NamedTuple):
    """Some variables, whose values are a `function` of those of some earlier `forms`."""

    lower: Array
    upper: Array
    is_whole: Array
    forms: Forms
    function: Callable[[Array], Array]


class Sheet:
    """Rows are forms over the graph's nodes, then over its columns, and then over helpers."""

    def __init__(self, graph: Graph, columns: Columns) -> None:
        self._graph, self._columns, self.first_column = graph, columns, len(graph.node_lower)
        self._height = self.first_column + len(columns.owners)
        self._helpers: list[_Helpers] = []
        self.rows: list[tuple[Forms, float]] = []
        """Forms that are at least zero, and at most the number beside them."""

    def add(self, chosen: Any, *terms: tuple[Any, Forms], ceiling: float = np.inf) -> None:
        """Add the chosen rows of a sum of scaled forms."""
        total = Forms.added([forms.scaled(np.zeros(forms.size) + k) for k, forms in terms])
        chosen = np.broadcast_to(chosen, total.size)
        self.rows.append((total.taken(np.flatnonzero(chosen)), ceiling))

    def helpers(
        self, ends: Any, is_whole: Any, forms: Forms, function: Callable[[Array], Array] = np.array
    ) -> Forms:
        """Declare variables from one of the `ends` to the other, and return them."""
        lower, upper, is_whole = np.broadcast_arrays(*ends, is_whole)
        self._helpers.append(_Helpers(lower, upper, is_whole, forms, function))
        self._height += len(lower)
        return Forms.identity(self._height - len(lower), len(lower))

    def unrolled(self, rows: Forms) -> Forms:
        """Give a variable to each of some rows that are running sums, as a stock is.

        Each then differs from the one before by a few terms, from which a solver finds its cuts.
        """
        long = np.flatnonzero(rows.lengths > 0)
        order = long[np.lexsort((rows.lengths[long], rows.nodes[rows.starts[long]]))]
        sums = rows.taken(order)._replace(constants=np.zeros(len(order)))
        places = np.arange(len(order))
        steps = difference(sums, sums.taken(np.roll(places, 1))).merged()
        follows = (steps.lengths == np.diff(sums.lengths, prepend=-1)) & (steps.lengths > 0)
        chains = np.cumsum(~follows)
        if not len(kept := np.flatnonzero(np.bincount(chains, minlength=1)[chains] > 3)):
            return rows
        sums, follows = sums.taken(kept), follows[kept]
        totals = self.helpers(self._graph.bounds(sums), False, sums)
        earlier = totals.taken(np.roll(np.arange(len(kept)), 1))
        terms = (1, totals), (-1.0 * follows, earlier), (-1.0 * follows, steps.taken(kept))
        self.add(True, *terms, (follows - 1.0, sums), ceiling=0)
        sources = np.arange(rows.size)
        sources[order[kept]] = rows.size + np.arange(len(kept))
        return Forms.stacked([rows, totals]).taken(sources)._replace(constants=rows.constants)

    def form(self, rows: Forms, steps: Array, is_whole: Array) -> Reformulation:
        """Assemble the graph's own `rows` and all others. Some of its `steps` become variables."""
        graph, columns, domains = self._graph, self._columns, self._graph.domains
        decisions, nodes = len(columns.owners), graph.n + steps
        added = np.arange(self.first_column + decisions, self._height)
        places = np.concatenate([self.first_column + np.arange(decisions), nodes, added])
        shape = self._height, len(places)
        meanings = columns.meanings.copy()
        meanings.resize(*shape)
        meanings += scipy.sparse.csr_array((np.ones(len(places)), (places, range(shape[1]))), shape)
        objective = graph.forms.taken(np.array([graph.objective]))
        stated = Forms.stacked([objective, rows, *(each for each, _ in self.rows)])
        matrix = stated.matrix(self._height) @ meanings
        matrix.eliminate_zeros()
        members = Forms.of(columns.members, np.zeros(count := columns.members.shape[0]))
        forms = Forms.stacked([Forms.of(matrix, stated.constants), members]).merged()
        ceilings = [np.full(each.size, ceiling) for each, ceiling in self.rows]
        floors = np.append(np.zeros(stated.size - 1 - rows.size), np.ones(count))
        definitions = graph.with_outputs(Forms.of_nodes(nodes))
        parts = (
            np.where(columns.is_choice, 0, domains.lower[columns.owners]),
            np.where(columns.is_choice, 1, domains.upper[columns.owners]),
            ~domains.is_real[columns.owners],
        )
        every = parts, (*definitions.outputs[:2], is_whole), *(each[:3] for each in self._helpers)
        linear = replace(
            _variables(*map(np.concatenate, zip(*every, strict=True))).with_outputs(forms),
            lower=np.append(graph.lower, floors),
            upper=np.concatenate([graph.upper, *ceilings, np.ones(count)]),
            tolerances=np.append(graph.tolerances, 0 * floors),
            decisions=decisions,
        )
        helpers = [(each, each.forms.matrix(self._height) @ meanings) for each in self._helpers]

        def project(states: Array) -> Array:
            found = np.hstack([columns.of(states), definitions.values(states)])
            for each, weights in helpers:
                values = (weights[:, : found.shape[1]] @ found.T).T + each.forms.constants
                found = np.hstack([found, each.function(values)])
            return found.astype(linear.domains.search_dtype)

        def lift(values: Array) -> Array:
            return columns.to_values(values).astype(domains.search_dtype, order="C")

        return Reformulation(Instance(linear), (), lift, project, is_exact=True)


def _variables(lower: Array, upper: Array, is_whole: Array) -> Linearised:
    """Return a graph with nothing but such variables."""
    kinds, reals = np.where(is_whole, Kind.INTEGER, Kind.CONTINUOUS), np.empty(0)
    ends = (end.astype(np.int64 if is_whole.all() else np.float64) for end in (lower, upper))
    domains, none = Domains(kinds, *ends, np.full(len(kinds), -1)), np.empty(0, np.int64)  # type: ignore[call-arg, arg-type]
    steps = none, none, none, reals, reals, np.zeros(1, np.int64)
    rows = Range(reals, reals, reals, reals), reals, reals, reals
    return Linearised(domains, Forms.constant(reals), *steps, lower, upper, *rows)
