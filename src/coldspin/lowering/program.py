"""An instance as a mixed-integer linear program."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from ..arrays import Array
from ..expression.domains import Kind
from ..expression.graph import Graph
from ..problem.polynomial import Terms
from .instance import Instance
from .quadratic import is_whole, matrix_of


class Settings:
    # Each product becomes a column. With many, the relaxation is slow and says little.
    products_per_unit, few_products = 2, 1000
    # A larger program takes a solver of linear programs minutes.
    most_entries = 5_000_000
    # Whole rows up to this size are passed as they are. Others are scaled down to it.
    largest_value = 2**20
    # The solver's tolerances are near 1e-7, so its proofs need numbers that are within this factor
    # of each other in a row and in the objective.
    widest_range = 1e7


class Program(NamedTuple):
    """Minimise offset + costs'x, with lower <= x <= upper and floors <= matrix x <= ceilings.

    The first `n` columns are the instance's variables, and the first rows are its rows. A further
    column stands for each of the `products` of literals.
    """

    n: int
    costs: Array
    offset: float
    lower: Array
    upper: Array
    matrix: Any
    floors: Array
    ceilings: Array
    products: tuple[Terms, ...]
    is_complete: bool
    """If not, it has no objective and may lack rows, so it tells only about feasibility."""

    def extended(self, state: Array) -> Array:
        truths = (state[literals >> 1] ^ literals & 1 for literals, _ in self.products)
        return np.concatenate([state, *(truth.all(axis=1) for truth in truths)], dtype=float)

    def without_objective(self) -> "Program":
        return self._replace(costs=0 * self.costs, offset=0.0, is_complete=False)

    @property
    def step(self) -> float:
        """A number that all differences in energy are multiples of, or 0."""
        return float(np.gcd.reduce(self.costs.astype(np.int64))) if is_whole(self.costs) else 0.0

    @property
    def is_well_scaled(self) -> bool:
        """Whether HiGHS's proofs can be trusted. On equalities of large numbers they cannot."""
        sizes, rows = np.abs(self.costs[self.costs != 0]), abs(self.matrix)
        largest = rows.max(axis=1).toarray().ravel()
        spans = np.repeat(largest, np.diff(rows.indptr)) / rows.data, sizes.max(initial=0) / sizes
        is_sharp = (self.ceilings - self.floors < 1e-6 * largest) & (
            2 * largest >= Settings.largest_value
        )
        return bool(
            np.concatenate(spans).max(initial=0) <= Settings.widest_range and not is_sharp.any()
        )


def program_of(instance: Instance) -> Program | None:
    """None if there are no linear rows, or too many."""
    if (graph := instance.graph) is not None:
        return _of_graph(graph)
    if instance.constraints is None or not instance.n:
        return None
    rows, n = instance.constraints.rows, instance.n
    if len(rows.units) > Settings.most_entries:
        return None
    matrix = matrix_of(rows, n).astype(float)
    exponents = np.frexp(abs(matrix).max(axis=1).toarray().ravel() / Settings.largest_value)[1]
    scales = 2.0 ** -np.maximum(exponents, 0)
    floors = np.where(rows.lower > rows.sums(np.minimum(rows.values, 0)), rows.lower, -np.inf)
    ceilings = np.where(rows.upper < rows.sums(np.maximum(rows.values, 0)), rows.upper, np.inf)
    groups = _literal_terms(instance)
    products = tuple(group for group in groups or () if group.degree > 1)
    columns = n + sum(len(group.units) for group in products)
    parts = [((diags_array(scales) @ matrix).tocsr(), floors * scales, ceilings * scales)]
    parts[0][0].resize(len(scales), columns)
    costs, offset, first = np.zeros(columns), 0.0, n
    for literals, values in groups or ():
        if literals.shape[1] > 1:
            costs[first : first + len(values)] = values
            parts += _linking_rows(literals, values > 0, first, columns)
            first += len(values)
        else:
            negated = (literals & 1).all(axis=1)
            offset += float(values[negated].sum())
            np.add.at(costs, literals >> 1, np.where(negated, -values, values)[:, None])
    matrices, *limits = zip(*parts, strict=True)
    floors, ceilings = map(np.concatenate, limits)
    bounds, matrix = (np.zeros(columns), np.ones(columns)), vstack(matrices, "csr")
    return Program(
        n, costs, offset, *bounds, matrix, floors, ceilings, products, groups is not None
    )


def _literal_terms(instance: Instance) -> tuple[Terms, ...] | None:
    """The energy as products of literals, if they are few enough."""
    model = instance.formula
    if model is None or model.dtype == object or (model.vartype == "spin" and model.degree > 2):
        return None
    long = [group.units for group in model.groups if group.degree > 1]
    if sum(map(len, long)) > Settings.products_per_unit * instance.n + Settings.few_products:
        return None
    return (model.over("binary") if model.vartype == "spin" else model).over_literals()


def _linking_rows(literals: Array, costly: Array, first: int, columns: int) -> list[Any]:
    """A costly product is at least 1 if all its literals hold, and any other at most each."""
    owns, degree = first + np.arange(len(literals)), literals.shape[1]
    each = literals[~costly].reshape(-1, 1), np.repeat(owns[~costly], degree)
    found = []
    for (some, own), sign, room in ((literals[costly], owns[costly]), 1, degree - 1), (each, -1, 0):
        negated = (some & 1).astype(float)
        values = sign * np.column_stack([1 - 2 * negated, -np.ones(len(own))])
        units, starts = np.column_stack([some >> 1, own]), values.shape[1] * np.arange(len(own) + 1)
        matrix = csr_array((values.ravel(), units.ravel(), starts), (len(own), columns))
        found.append((matrix, np.full(len(own), -np.inf), room - sign * negated.sum(axis=1)))
    return found


def _of_graph(graph: Graph) -> Program | None:
    """Rows that are not linear are left empty."""
    n, domains = graph.n, graph.domains
    forms = graph.forms.taken(np.append(graph.objective, graph.rows))
    is_linear = forms.totals(forms.nodes >= n) == 0
    if (
        not is_linear[1:].any()
        or len(forms.nodes) > Settings.most_entries
        or (domains.kinds == Kind.SPIN).any()
    ):
        return None
    is_complete = bool(is_linear.all() and (domains.permutations < 0).all())
    is_linear[0] = is_complete
    forms = forms.scaled(is_linear.astype(float))
    matrix, constants = forms.matrix(n), forms.constants
    floors = np.where(is_linear[1:], graph.lower - constants[1:], -np.inf)
    ceilings = np.where(is_linear[1:], graph.upper - constants[1:], np.inf)
    costs, bounds = (
        matrix[[0]].toarray()[0],
        (domains.lower.astype(float), domains.upper.astype(float)),
    )
    return Program(n, costs, constants[0], *bounds, matrix[1:], floors, ceilings, (), is_complete)
