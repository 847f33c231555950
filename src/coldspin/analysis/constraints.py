"""Constraints over the free bits, with their structure: hard clauses, groups and lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, row_sums
from ..expression.forms import gathered
from ..problem.conjunctions import Conjunctions
from ..problem.constraints import Inequalities
from .kernels.linear import Linear
from .kernels.repair import repair


@dataclass(frozen=True, eq=False)
class Constraints:
    n: int
    rows: Inequalities
    clauses: Conjunctions | None = None
    """The number of broken rows as an energy, if all of them are hard clauses."""

    @cached_property
    def simplified(self) -> Inequalities:
        """The rows that can be broken, each in lowest terms and with a positive first value."""
        return _simplified(self.rows)

    @cached_property
    def grouped(self) -> Linear:
        """The rows for the kernels, with one-hot groups and fixed counts left to swaps."""
        return _for_kernels(self.simplified, self.n, with_groups=True)

    @cached_property
    def ungrouped(self) -> Linear:
        return _for_kernels(self.simplified, self.n, with_groups=False)

    @property
    def has_weighted_equality(self) -> bool:
        """Whether a row is so narrow, beside its coefficients, that a flip seldom lands in it."""
        linear = self.grouped
        sizes = np.abs(linear.row_values)
        weighted = row_sums(linear.row_starts, sizes) > np.diff(linear.row_starts)
        return bool((weighted & ((linear.upper - linear.lower) * linear.scales < 1)).any())

    def _sums(self, bits: Array) -> Array:
        linear = self.ungrouped
        return row_sums(linear.row_starts, bits[..., linear.row_units] * linear.row_values)

    def distances(self, states: Array) -> Array:
        """Return how far each state is from feasible, in its broken rows' typical coefficients."""
        linear, found = self.ungrouped, [np.empty(0)]
        batch = max(2**20 // (len(linear.row_units) + len(linear.lower) + 1), 1)
        for first in range(0, len(states), batch):
            sums = self._sums(states[first : first + batch])
            excess = np.maximum(sums - linear.upper, linear.lower - sums)
            found.append(np.maximum(excess, 0) @ linear.scales)
        return np.concatenate(found)

    def repair(self, bits: Array, seed: int, most: int, fixed: int | None = None) -> None:
        """Bring one state nearer to feasible, in place, by up to `most` flips of other units."""
        barred = np.zeros(self.n, bool)
        if fixed is not None:
            barred[fixed] = True
        repair(self.ungrouped, bits, self._sums(bits), barred, most, np.uint64(seed))


def _simplified(rows: Inequalities) -> Inequalities:
    owners, factors = rows.owners, np.zeros(len(rows.lower), np.int64)
    np.gcd.at(factors, owners, rows.values)
    factors = np.maximum(factors, 1)
    turned = np.append(rows.values, 1)[rows.starts[:-1]] < 0
    turned &= np.diff(rows.starts) > 0
    lower = np.where(turned, -rows.upper, rows.lower)
    upper = np.where(turned, -rows.lower, rows.upper)
    values = rows.values // np.where(turned, -factors, factors)[owners]
    rows = Inequalities(rows.starts, rows.units, values, -(-lower // factors), upper // factors)
    least, most = rows.extremes
    return rows.taken((rows.lower > least) | (rows.upper < most))


def disjoint_rows(rows: Inequalities, candidates: Array, n: int) -> Array:
    """Return each unit's row among the candidates that share no unit with an earlier one."""
    owner = np.full(n, -1, np.int64)
    # Where the first rows are disjoint, as one-hot groups are, they need no loop.
    starts, entries = gathered(rows.starts, candidates)
    units, firsts = rows.units[entries], np.empty(n, np.int64)
    firsts[units[::-1]] = np.arange(len(units))[::-1]
    clash = np.flatnonzero(firsts[units] < np.arange(len(units))).min(initial=len(units))
    count = int(np.searchsorted(starts, clash, "right")) - 1
    owner[units[: starts[count]]] = np.repeat(candidates[:count], np.diff(starts[: count + 1]))
    for row in candidates[count:].tolist():
        units = rows.units[rows.starts[row] : rows.starts[row + 1]]
        if owner[units].max(initial=-1) < 0:
            owner[units] = row
    return owner


def _for_kernels(rows: Inequalities, n: int, with_groups: bool) -> Linear:
    lengths = np.diff(rows.starts)
    counting = rows.sums((rows.values != 1).astype(np.int64)) == 0
    fixed = counting & (rows.lower == rows.upper) & (rows.lower >= 0) & (rows.lower <= lengths)
    candidates = np.flatnonzero(fixed & (lengths > 0) & with_groups)
    # A row over everything would otherwise shut out all the small groups that it overlaps.
    owner = disjoint_rows(rows, candidates[np.argsort(lengths[candidates], kind="stable")], n)
    kept, groups = np.unique(np.append(-1, owner), return_inverse=True)
    groups, counts, soft = groups[1:] - 1, rows.lower[kept[1:]], np.ones(len(lengths), bool)
    soft[kept[1:]] = False

    rows, candidates = rows.taken(soft), np.flatnonzero((counting & (rows.upper == 1))[soft])
    lengths = np.diff(rows.starts)
    longest_first = candidates[np.argsort(-lengths[candidates], kind="stable")]
    lines = disjoint_rows(rows, longest_first if len(counts) else longest_first[:0], n)
    members = np.lexsort((lines, groups))[np.count_nonzero(groups < 0) :]
    by_unit = np.argsort(rows.units, kind="stable")
    return Linear(
        unit_starts=np.searchsorted(rows.units[by_unit], np.arange(n + 1)),
        unit_rows=rows.owners[by_unit].astype(np.uint32),
        unit_values=rows.values[by_unit],
        row_starts=rows.starts,
        row_units=rows.units.astype(np.int64),
        row_values=rows.values,
        lower=rows.lower,
        upper=rows.upper,
        scales=np.maximum(lengths, 1) / np.maximum(rows.sums(np.abs(rows.values)), 1),
        groups=groups,
        lines=lines,
        group_starts=np.searchsorted(groups[members], np.arange(len(counts) + 1)),
        group_units=members,
        group_counts=counts,
    )
