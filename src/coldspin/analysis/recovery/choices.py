"""One-hot groups of bits as categories, and two crossing families of them as a permutation."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from ...arrays import Array
from ...expression.domains import Domains, Kind
from ...problem.constraints import Inequalities
from ...problem.polynomial import symmetric_matrix
from ..constraints import disjoint_rows
from ..instance import Instance
from ..permutations import Assignment
from ..quadratic import Quadratic, is_whole, quadratic_of
from ..tables import Potts, Tables, with_diagonals_as_potts
from .reformulation import Reformulation, counted


class Settings:
    # Of the tables between categories: 64 MB.
    most_entries = 2**23


class Groups(NamedTuple):
    """Bit i stands for the value `values[i]` of the variable `owners[i]`."""

    owners: Array
    values: Array

    @classmethod
    def ordered(cls, owners: Array, keys: Array) -> "Groups":
        """Number the values of each variable in the order of their bits' keys."""
        order, values = np.lexsort((keys, owners)), np.empty(len(owners), np.int64)
        values[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
        return cls(owners, values)

    @property
    def sizes(self) -> Array:
        return np.bincount(self.owners)

    def to_bits(self, states: Array) -> Array:
        return (states[:, self.owners] == self.values).astype(np.int8, order="C")

    def spread(self, rows: Array) -> Array:
        """Lay out rows with a number for each bit as [row, variable, value]."""
        table = np.zeros((len(rows), self.owners.max() + 1, self.values.max() + 1), rows.dtype)
        table[:, self.owners, self.values] = rows
        return table

    def to_values(self, states: Array) -> Array:
        return self.spread(states).argmax(axis=2).astype(np.int32)


class Links(NamedTuple):
    """Couplings between groups: `weights[k]` joins the `values[k]` of `pairs[owners[k]]`."""

    pairs: Array
    owners: Array
    values: Array
    weights: Array

    @classmethod
    def of(cls, groups: Groups, couplings: Any) -> "Links":
        entries = couplings.tocoo()
        ends, count = np.column_stack(entries.coords), len(groups.sizes)
        kept = np.less(*groups.owners[ends].T)
        ends = ends[kept]
        keys, owners = np.unique(groups.owners[ends] @ [count, 1], return_inverse=True)
        pairs = np.column_stack(np.divmod(keys, count))
        return cls(pairs, owners, groups.values[ends], entries.data[kept])

    def potts(self, sizes: Array) -> tuple[Array, Array] | None:
        """Return what each pair costs if equal and if not, or None if anything else matters."""
        size, costs = sizes[0], np.zeros((len(self.pairs), 2))
        places = 2 * self.owners + np.not_equal(*self.values.T)
        costs.ravel()[places] = self.weights
        counts = np.bincount(places, minlength=costs.size).reshape(-1, 2)
        is_full = (counts == 0) | (counts == [size, size * (size - 1)])
        fits = not np.ptp(sizes) and is_full.all() and (costs.ravel()[places] == self.weights).all()
        return (costs[:, 0], costs[:, 1]) if fits else None


def one_hot_family(rows: Inequalities, n: int, among: Array) -> tuple[Array, Array] | None:
    """Return each bit's group and the other rows, if one-hot rows `among` hold each bit once."""
    fits = among & (rows.lower == 1) & (rows.upper == 1) & (rows.sums(rows.values != 1) == 0)
    if np.diff(rows.starts)[fits].sum() < n:
        return None
    owners = disjoint_rows(rows, np.flatnonzero(fits), n)
    if owners.min() < 0:
        return None
    used, owners = np.unique(owners, return_inverse=True)
    return owners, among & ~np.isin(np.arange(len(among)), used)


def as_choices(instance: Instance, tables: bool) -> Reformulation | None:
    """Restate one-hot groups as values. Without `tables`, categories must be a colouring's."""
    energy = quadratic_of(instance)
    assert instance.constraints is not None
    assert energy is not None
    rows, n = instance.constraints.simplified, instance.n
    if (family := one_hot_family(rows, n, np.ones(len(rows.lower), bool))) is None:
        return None
    owners, left = family
    if (crossing := one_hot_family(rows, n, left)) is not None and not crossing[1].any():
        return _as_permutation(Groups(owners, crossing[0]), energy)
    is_pair = (np.diff(rows.starts) == 2) & (rows.sums(rows.values != 1) == 0) & (rows.lower <= 0)
    if (left & ~(is_pair & (rows.upper == 1))).any():
        return None
    # A pair that may not be set together costs more than any change of one value can gain.
    ends = rows.units[left[rows.owners]].reshape(-1, 2)
    price = 1 + 2 * (np.abs(energy.linear) + abs(energy.couplings).sum(axis=1)).max()
    couplings = energy.couplings + price * (symmetric_matrix(n, ends, np.ones(len(ends))) > 0)
    return _as_categories(owners, energy._replace(couplings=couplings), tables)


def _as_categories(owners: Array, energy: Quadratic, with_tables: bool) -> Reformulation | None:
    # In a colouring, the couplings join the bits of one colour, whatever their order.
    groups = Groups.ordered(
        owners, scipy.sparse.csgraph.connected_components(energy.couplings, directed=False)[1]
    )
    links, sizes = Links.of(groups, energy.couplings), groups.sizes
    count, most = len(sizes), sizes.max()
    potts = links.potts(sizes)
    if potts is None and not with_tables:
        return None
    if count * most + (potts is None) * len(links.pairs) * most**2 > Settings.most_entries:
        return None
    linear, pairs, zeros = groups.spread(energy.linear[None])[0], links.pairs, np.zeros_like(sizes)
    has_value, constant = np.arange(most) < sizes[:, None], energy.constant
    scopes, entries = np.column_stack([np.arange(count), zeros - 1]), linear[has_value]
    equalities = Potts(pairs[:0], np.empty(0))
    if potts is not None:
        prices, constant = potts[0] - potts[1], constant + potts[1].sum()
        equalities = Potts(pairs[prices != 0], prices[prices != 0])
    else:
        squares = np.zeros((len(pairs), most, most))
        squares[links.owners, *links.values.T] = links.weights
        has_cell = has_value[pairs[:, 0], :, None] & has_value[pairs[:, 1], None]
        scopes, entries = np.vstack([scopes, pairs]), np.append(entries, squares[has_cell])
    places = np.append(0, np.cumsum(np.append(sizes, 1)[scopes].prod(axis=1)))
    domains = Domains(zeros + Kind.CATEGORY, zeros, sizes - 1, zeros - 1)
    is_hard, found = np.zeros(len(scopes), bool), (counted(count, "categorical variable"),)
    tables = Tables(scopes, is_hard, places, entries, equalities, constant, domains)
    instance = Instance(with_diagonals_as_potts(tables))
    return Reformulation(instance, found, groups.to_bits, groups.to_values)


def _as_permutation(grid: Groups, energy: Quadratic) -> Reformulation | None:
    """Restate a grid as a permutation, if its couplings are products of a flow and a distance."""
    size = len(grid.sizes)
    if (
        size < 2
        or size**2 != energy.n
        or len(np.unique(grid.owners * size + grid.values)) < energy.n
    ):
        return None
    entries = energy.couplings.tocoo()
    (i, j), (a, b) = (part[np.array(entries.coords)] for part in grid)
    kept = (i != j) & (a != b)
    same, turned = (
        scipy.sparse.csr_array(
            (entries.data[kept], ((i * size + j)[kept], items[kept])), (energy.n, energy.n)
        )
        for items in (a * size + b, b * size + a)
    )
    even, odd = _factors((same + turned) / 2, size), _factors((same - turned) / 2, size)
    if even is None or odd is None:
        return None
    # The sparser matrix makes the flows, which is how a tour is recognised.
    if np.count_nonzero(even[0]) > np.count_nonzero(even[1]):
        grid, even, odd = Groups(*grid[::-1]), even[::-1], odd[::-1]
    (flow, distance), (skew, twist) = _balanced(*even), _balanced(*odd)
    # Each pair of slots counts twice in a sum over all flows.
    flows = scipy.sparse.csr_array((flow + skew) / 2 if skew.any() else np.triu(flow))
    places, zeros = np.arange(size), np.zeros(size, np.int64)
    domains = Domains(zeros + Kind.PERMUTATION, zeros, zeros + size - 1, zeros)
    costs = places, grid.spread(energy.linear[None])[0], energy.constant
    found = Assignment(domains, places, places, flows, distance + twist, *costs)

    def project(states: Array) -> Array:
        return grid.to_values(states).argsort(axis=1).argsort(axis=1).astype(np.int32)

    instance = Instance(found.without_flat_rows())
    return Reformulation(instance, (f"a permutation of {size:,}",), grid.to_bits, project)


def _factors(matrix: Any, size: int) -> Array | None:
    """Return two square tables whose outer product is the matrix, or None if there are none."""
    if not (entries := matrix.tocoo()).nnz:
        return np.zeros((2, size, size))
    pivot = np.abs(entries.data).argmax()
    column = matrix[:, [entries.col[pivot]]].toarray().ravel()
    row = matrix[[entries.row[pivot]]].toarray().ravel()
    step = np.gcd.reduce(row.astype(np.int64)) if is_whole(row) else 1
    column, row = column * step / entries.data[pivot], row / step
    error = np.abs(column[entries.row] * row[entries.col] - entries.data).sum()
    missing = np.abs(column).sum() * np.abs(row).sum() - np.abs(entries.data).sum()
    fits = error + abs(missing) <= 1e-9 * np.abs(entries.data).sum()
    return np.array([column, row]).reshape(2, size, size) if fits else None


def _balanced(flow: Array, distance: Array) -> tuple[Array, Array]:
    """Rescale the flows to small whole numbers if possible, so that kernels may use float32."""
    sizes = np.abs(flow[flow != 0])
    step = np.gcd.reduce(sizes.astype(np.int64)) if is_whole(sizes) else sizes.min()
    return flow / (step or 1), distance * (step or 1)
