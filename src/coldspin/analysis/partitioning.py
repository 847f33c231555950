"""Recognising balanced graph partitioning: in bits with one row, or in categories or one-hot
groups with a row for each part."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..expression.domains import Kind
from ..expression.graph import Graph
from ..expression.nodes import Op
from ..problem.constraints import Inequalities
from ..problem.polynomial import symmetric_matrix
from .instance import Instance
from .quadratic import ROUNDING, Quadratic, is_whole, quadratic_of
from .recovery.choices import Groups, Links, one_hot_family
from .tables import equalities
from .views import cached_view


class Partitioning(NamedTuple):
    """The energy is the constant plus the weight of the edges between parts. The `sizes` of the
    vertices of each part add up to between its bounds."""

    edges: Any
    sizes: Array
    lower: Array
    upper: Array
    constant: float
    to_states: Callable[[Array], Array]


@cached_view
def partitioning_of(instance: Instance) -> Partitioning | None:
    if instance.graph and instance.is_constrained:
        return _of_graph(instance.graph)
    if instance.constraints is None or (energy := quadratic_of(instance)) is None:
        return None
    rows = instance.constraints.simplified
    if not energy.couplings.nnz or rows.values.min(initial=0) < 0 or not len(rows.lower):
        return None
    return (_bisection if len(rows.lower) == 1 else _division)(rows, energy)


def _of_graph(graph: Graph) -> Partitioning | None:
    """Recognise a partition in categories, which is far quicker than a look at their bits."""
    n, domains, ends = graph.n, graph.domains, equalities(graph)
    cut, rows = graph.forms.taken(np.array([graph.objective])), graph.forms.taken(graph.rows)
    count, steps = int(domains.sizes.max()), rows.nodes - n
    is_cut = len(cut.nodes) and (ends[cut.nodes, 0] >= 0).all() and cut.values.max() < 0
    is_plain = (domains.sizes == count).all() and (domains.kinds == Kind.CATEGORY).all()
    if not (is_cut and is_plain) or (rows.lengths != n).any() or steps.min() < 0:
        return None
    tests = graph.forms.taken(graph.first[steps])
    if (graph.ops[steps] != Op.EQUAL).any() or (tests.lengths != 1).any() or tests.nodes.max() >= n:
        return None
    parts, sizes = (-tests.constants / tests.values).reshape(-1, n), np.zeros((rows.size, n))
    np.put_along_axis(sizes, tests.nodes.reshape(-1, n), rows.values.reshape(-1, n), 1)
    is_alike = not (np.ptp(parts, axis=1).any() or np.ptp(sizes, axis=0).any())
    if not (
        is_alike
        and is_whole(sizes)
        and sizes.min() > 0
        and np.isin(parts[:, 0], range(count)).all()
    ):
        return None
    lower = np.zeros(count)
    upper = np.full(count, sizes[0].sum())
    slack = graph.tolerances
    np.maximum.at(lower, parts[:, 0].astype(int), np.ceil(graph.lower - rows.constants - slack))
    np.minimum.at(upper, parts[:, 0].astype(int), np.floor(graph.upper - rows.constants + slack))
    edges = symmetric_matrix(n, ends[cut.nodes], -cut.values)
    whole = (array.astype(np.int64) for array in (sizes[0], lower, upper))
    return Partitioning._make([edges, *whole, cut.constants[0] + cut.values.sum(), np.copy])


def _bisection(rows: Inequalities, energy: Quadratic) -> Partitioning | None:
    edges, sizes = -energy.couplings / 2, np.zeros(energy.n, np.int64)
    sizes[rows.units], lower, upper = rows.values, rows.lower[0], rows.upper[0]
    fields = energy.linear - edges.sum(axis=1)
    # Fields in proportion to the sizes add a constant, where the row is an equality.
    price = fields[rows.units[0]] / rows.values[0] * (lower == upper)
    error = np.abs(fields - price * sizes).max()
    if edges.data.min() < 0 or error > ROUNDING * energy.n * edges.data.max():
        return None
    bounds = np.array([[sizes.sum() - upper, lower], [sizes.sum() - lower, upper]])
    constant = energy.constant + price * lower
    return Partitioning(edges, sizes, bounds[0], bounds[1], constant, lambda x: x.astype(np.int8))


def _division(rows: Inequalities, energy: Quadratic) -> Partitioning | None:
    if (family := one_hot_family(rows, energy.n, np.ones(len(rows.lower), bool))) is None:
        return None
    owners, left = family
    count, entries = owners.max() + 1, left[rows.owners]
    parts, sizes = np.full(energy.n, -1), np.zeros(energy.n, np.int64)
    parts[rows.units[entries]] = np.cumsum(left)[rows.owners[entries]] - 1
    sizes[rows.units[entries]] = rows.values[entries]
    is_grid = entries.sum() == energy.n == count * left.sum() and parts.min() == 0
    if not is_grid or len(np.unique(parts * count + owners)) < energy.n:
        return None
    groups = Groups(owners, parts)
    links = Links.of(groups, energy.couplings)
    sizes, linear = groups.spread(np.array([sizes, energy.linear]))
    potts = links.potts(groups.sizes)
    if potts is None or np.ptp(sizes, axis=1).any() or np.ptp(linear, axis=1).any():
        return None
    if (weights := potts[1] - potts[0]).min(initial=np.inf) <= 0 or not len(weights):
        return None
    edges = symmetric_matrix(count, links.pairs, weights)
    constant = energy.constant + linear[:, 0].sum() + potts[0].sum()
    bounds = rows.lower[left], rows.upper[left]
    return Partitioning(edges, sizes[:, 0].astype(np.int64), *bounds, constant, groups.to_bits)
