"""Recognising balanced graph partitioning: in bits with one row, or in one-hot groups with a row
for each part."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..problem.constraints import Inequalities
from .constraints import Constraints
from .quadratic import ROUNDING, Quadratic
from .recovery.choices import Groups, Links, one_hot_family


class Partitioning(NamedTuple):
    """The energy is the constant plus the weight of the edges between parts. The `sizes` of the
    vertices of each part add up to between its bounds."""

    edges: Any
    sizes: Array
    lower: Array
    upper: Array
    constant: float
    to_bits: Callable[[Array], Array]


def partitioning_of(constraints: Constraints, energy: Quadratic) -> Partitioning | None:
    rows = constraints.simplified
    if not energy.couplings.nnz or rows.values.min(initial=0) < 0 or not len(rows.lower):
        return None
    return (_bisection if len(rows.lower) == 1 else _division)(rows, energy)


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
    links, (sizes, linear) = (
        Links.of(groups, energy.couplings),
        groups.spread(np.array([sizes, energy.linear])),
    )
    potts = links.potts(groups.sizes)
    if potts is None or np.ptp(sizes, axis=1).any() or np.ptp(linear, axis=1).any():
        return None
    if (weights := potts[1] - potts[0]).min(initial=np.inf) <= 0 or not len(weights):
        return None
    edges = csr_array((weights, tuple(links.pairs.T)), (count, count))
    constant = energy.constant + linear[:, 0].sum() + potts[0].sum()
    bounds = rows.lower[left], rows.upper[left]
    return Partitioning(
        edges + edges.T, sizes[:, 0].astype(np.int64), *bounds, constant, groups.to_bits
    )
