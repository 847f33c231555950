"""An instance as a mixed-integer linear program."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from ..analysis.instance import Instance
from ..analysis.quadratic import is_whole, matrix_of
from ..analysis.recovery.linearisation import Linearised
from ..analysis.views import cached_view
from ..arrays import Array, row_sums
from ..expression.domains import Kind
from ..expression.forms import Forms
from ..expression.graph import Graph
from ..expression.tolerance import EPSILON, common_denominators, is_real
from ..expression.variables import as_infinite
from ..problem.polynomial import Terms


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
    # Branch and bound proves what is false on some programs whose integers can add up to 3e8 in a
    # row, whether through their bounds or their coefficients.
    largest_sum = 5e7
    # An integer with more values than these is treated as an amount.
    widest_choice = 32


class Program(NamedTuple):
    """A mixed-integer program that minimises offset + costs'x.

    It has lower <= x <= upper and floors <= matrix x <= ceilings. The first `n` columns and the
    first rows are the instance's. Further columns follow from those: each of the `products` of
    literals has one, and so has each operation of a linearised graph.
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
    """Whether it has the objective and all rows. If not, it tells only about feasibility."""
    is_real: Any = False
    """Whether each column is continuous."""

    @property
    def is_amount(self) -> Array:
        """Whether each column is continuous, or a wide integer beside bits."""
        widths = self.upper - self.lower
        return self.is_real | ((widths > Settings.widest_choice) & (widths == 1).any())

    def rounded(self, values: Array) -> Array:
        return (
            np.clip(np.where(self.is_real, values, np.rint(values)), self.lower, self.upper) + 0.0
        )

    def extended(self, state: Array) -> Array:
        truths = (state[literals >> 1] ^ literals & 1 for literals, _ in self.products)
        return np.concatenate([state, *(truth.all(axis=1) for truth in truths)], dtype=float)

    def without_objective(self) -> "Program":
        return self._replace(costs=0 * self.costs, offset=0.0, is_complete=False)

    @property
    def step(self) -> float:
        """A number that all differences in energy are multiples of, or 0."""
        is_even = is_whole(self.costs) and not (self.costs * self.is_real).any()
        return float(np.gcd.reduce(self.costs.astype(np.int64))) if is_even else 0.0

    @property
    def is_well_scaled(self) -> bool:
        """Whether branch and bound by HiGHS can be trusted, as its proofs cannot be checked."""
        sizes, rows = np.abs(self.costs[self.costs != 0]), abs(self.matrix)
        largest, reach = rows.max(axis=1).toarray().ravel(), np.maximum(-self.lower, self.upper)
        spans = np.repeat(largest, np.diff(rows.indptr)) / rows.data, sizes.max(initial=0) / sizes
        is_fine = (2 * largest >= Settings.largest_value) | (
            row_sums(rows.indptr, is_real(rows.data).astype(int)) > 0
        )
        # A continuous column can make up what rounding leaves in its row.
        is_fine &= rows @ (self.is_real * np.ones(len(reach))) == 0
        reach = np.where(self.is_real, 0, reach)
        return bool(
            np.concatenate(spans).max(initial=0) <= Settings.widest_range
            and not (is_fine & (self.ceilings - self.floors < 1e-6 * largest)).any()
            and (rows @ (reach * (reach > 1))).max(initial=0) <= Settings.largest_sum
        )


@cached_view
def program_of(instance: Instance) -> Program | None:
    """Return the instance as a program, or None if it has no linear rows or too many entries."""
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
    parts = [
        ((scipy.sparse.diags_array(scales) @ matrix).tocsr(), floors * scales, ceilings * scales)
    ]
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
    bounds, matrix = (np.zeros(columns), np.ones(columns)), scipy.sparse.vstack(matrices, "csr")
    return Program(
        n, costs, offset, *bounds, matrix, floors, ceilings, products, groups is not None
    )


def _literal_terms(instance: Instance) -> tuple[Terms, ...] | None:
    """Return the energy as products of literals, if they are few enough."""
    model = instance.formula
    if model is None or model.dtype == object or (model.vartype == "spin" and model.degree > 2):
        return None
    long = [group.units for group in model.groups if group.degree > 1]
    if sum(map(len, long)) > Settings.products_per_unit * instance.n + Settings.few_products:
        return None
    return (model.over("binary") if model.vartype == "spin" else model).over_literals()


def _linking_rows(literals: Array, costly: Array, first: int, columns: int) -> list[Any]:
    """Bound a costly product below by 1 if all its literals hold, and any other above by each."""
    owns, degree = first + np.arange(len(literals)), literals.shape[1]
    each = literals[~costly].reshape(-1, 1), np.repeat(owns[~costly], degree)
    found = []
    for (some, own), sign, room in ((literals[costly], owns[costly]), 1, degree - 1), (each, -1, 0):
        negated = (some & 1).astype(float)
        values = sign * np.column_stack([1 - 2 * negated, -np.ones(len(own))])
        units, starts = np.column_stack([some >> 1, own]), values.shape[1] * np.arange(len(own) + 1)
        matrix = scipy.sparse.csr_array(
            (values.ravel(), units.ravel(), starts), (len(own), columns)
        )
        found.append((matrix, np.full(len(own), -np.inf), room - sign * negated.sum(axis=1)))
    return found


def _of_graph(graph: Graph) -> Program | None:
    """Return a graph's program, in which rows that are not linear are left empty."""
    n, domains = graph.n, graph.domains
    forms = graph.forms.taken(np.append(graph.objective, graph.rows))
    is_linear = forms.totals(forms.nodes >= n) == 0
    is_large = len(forms.nodes) > Settings.most_entries
    if not domains.has_real and (is_large or not is_linear[1:].any()):
        return None
    if (domains.kinds == Kind.SPIN).any() or graph.is_compound:
        return None
    is_complete = bool(is_linear.all() and (domains.permutations < 0).all())
    is_linear[0] = is_complete
    forms = forms.scaled(is_linear.astype(float))
    rows, reach = forms.taken(np.arange(1, forms.size)), np.maximum(-domains.lower, domains.upper)
    is_mixed = rows.totals(domains.is_real[rows.nodes]) > 0
    real_sizes = rows.totals(np.abs(rows.values) * is_real(rows.values) * reach[rows.nodes])
    slack = np.maximum(graph.tolerances, 2 * EPSILON * real_sizes) * ~is_mixed
    floors = np.where(is_linear[1:], graph.lower - rows.constants - slack, -np.inf)
    ceilings = np.where(is_linear[1:], graph.upper - rows.constants + slack, np.inf)
    factors, is_made_whole = _factors(rows._replace(constants=0 * rows.constants), is_mixed)
    rows, floors, ceilings = rows.scaled(factors), floors * factors, ceilings * factors
    values = np.where(np.repeat(is_made_whole, rows.lengths), np.rint(rows.values), rows.values)
    return Program(
        graph.decisions if isinstance(graph, Linearised) else n,
        forms.taken(np.array([0])).matrix(n).toarray()[0],
        forms.constants[0],
        domains.lower.astype(float),
        domains.upper.astype(float),
        rows._replace(values=values).matrix(n),
        as_infinite(np.where(is_made_whole, np.ceil(floors), floors)),
        as_infinite(np.where(is_made_whole, np.floor(ceilings), ceilings)),
        (),
        is_complete,
        domains.is_real,
    )


def _factors(rows: Forms, is_mixed: Array) -> tuple[Array, Array]:
    """Return a factor for each row, and whether it makes the row whole or only centres it on 1.

    HiGHS drops entries below 1e-9, so a row's units must not reach it.
    """
    owners, sizes = np.repeat(np.arange(rows.size), rows.lengths), np.abs(rows.values)
    smallest, largest = np.where(rows.lengths, np.inf, 1), np.where(rows.lengths, 0.0, 1)
    np.minimum.at(smallest, owners, sizes)
    np.maximum.at(largest, owners, sizes)
    factors = common_denominators(rows)
    is_made_whole = ((factors == 1) | (factors * smallest <= Settings.largest_value)) & ~is_mixed
    centres = 2.0 ** -((np.frexp(smallest)[1] + np.frexp(largest)[1]) // 2)
    # The solver's tolerance is absolute, so it must not grow in a row of amounts.
    return np.where(is_made_whole, factors, np.maximum(centres, is_mixed)), is_made_whole
