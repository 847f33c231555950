"""Linear constraints: as users state them, and as rows over a problem's columns."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, row_sums
from ..checks import shown, strict_keywords
from ..errors import InputError
from ..expression import Expression
from ..expression.forms import Forms, gathered
from ..expression.tolerance import (
    EPSILON,
    ROUNDING,
    common_denominators,
    is_real,
    rounding_errors,
    row_tolerances,
    settled,
)
from .coefficients import as_array, checked, magnitude, unified
from .frames import by_row, distinct, is_keyed
from .labels import Labels
from .polynomial import Vartype
from .tables import entries_of, is_sparse

LARGEST_WHOLE = 2**59
# Real rows are scaled to whole numbers that add up to about this many bits. Fractions are scaled
# without loss if their own rounding then stays far below 1.
_ROW_BITS, _FRACTION_BITS = 56, 44


class Inequalities(NamedTuple):
    """Sparse rows: r says lower <= sum of values * bits <= upper, over `starts[r]:starts[r+1]`."""

    starts: Array
    units: Array
    values: Array
    lower: Array
    upper: Array

    @property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.lower)), np.diff(self.starts))

    def sums(self, values: Array) -> Array:
        """Return the total of each row, for a value at each entry."""
        return row_sums(self.starts, values)

    @property
    def extremes(self) -> tuple[Array, Array]:
        """The least and the most that each row's sum can be."""
        return self.sums(np.minimum(self.values, 0)), self.sums(np.maximum(self.values, 0))

    @property
    def out_of_reach(self) -> Array:
        least, most = self.extremes
        return (least > self.upper) | (most < self.lower)

    def taken(self, rows: Array) -> "Inequalities":
        """Return the rows that an array of numbers or a mask picks."""
        starts, entries = gathered(self.starts, np.arange(len(self.lower))[rows])
        bounds = self.lower[rows], self.upper[rows]
        return Inequalities(starts, self.units[entries], self.values[entries], *bounds)

    def restricted(self, free: Array, values: Array) -> "Inequalities":
        """Fix all units but `free`, whose `values` are 0, and renumber those in that order."""
        numbers = np.full(len(values), -1)
        numbers[free] = np.arange(len(free))
        kept, held = numbers[self.units] >= 0, self.sums(self.values * (values[self.units] > 0))
        starts = np.append(0, np.cumsum(kept))[self.starts]
        entries = numbers[self.units[kept]], self.values[kept]
        return Inequalities(starts, *entries, self.lower - held, self.upper - held)

    def from_spins(self) -> "Inequalities":
        """Restate rows whose values multiply spins over bits, with s = 2x - 1."""
        totals = self.sums(self.values)
        return Inequalities(*self[:2], 2 * self.values, self.lower + totals, self.upper + totals)


class Constraint:
    """A constraint lower <= sum of coefficient * variable <= upper, in the problem's vartype.

    Args:
        coefficients: A dict or Series from labels to numbers; or a vector with one for each
            variable; or a matrix or DataFrame with a row for each of several constraints.
        lower: A number, one for each row, or None for no lower bound.
        upper: The same for the upper bound. Equal bounds make an equality.
        name: What `result.violations` calls it. Rows are called "name[0]" and so on.
    """

    @strict_keywords
    def __init__(
        self, coefficients: Any, lower: Any = None, upper: Any = None, name: Hashable | None = None
    ) -> None:
        self.name, self._labels, self._width, self._single = name, None, 0, True
        title = "a constraint" if name is None else f"constraint {shown(name)}"
        if is_keyed(coefficients) and not is_sparse(coefficients):
            self._labels = labels = distinct(coefficients.keys(), title)
            given = [value for _, value in coefficients.items()]
            values = checked(given, lambda k: f"In {title}, {shown(labels[k])}")
            starts, columns = np.array([0, len(labels)]), np.arange(len(labels))
        else:
            starts, columns, values = self._read_matrix(coefficients, title)
        (values,) = unified([values])
        if not values.all():
            kept = np.flatnonzero(values)
            starts, columns, values = np.searchsorted(kept, starts), columns[kept], values[kept]
        if lower is None and upper is None:
            raise InputError(f"Give {title} a lower bound, an upper bound or both.")
        smallest = float(np.abs(values).min()) if values.dtype.kind == "f" else None

        def read(given: Any, absent: float, what: str) -> list[Any]:
            count, what = len(starts) - 1, f"the {what} bound of {title}"
            given = given if self._single else by_row(given, coefficients, count, what)
            return [settled(bound, smallest) for bound in _read_bounds(given, absent, count, what)]

        lower, upper = read(lower, -np.inf, "lower"), read(upper, np.inf, "upper")
        lower = [_uncrossed(low, high, title) for low, high in zip(lower, upper, strict=True)]
        self._rows = Inequalities(
            starts, columns, values, np.array(lower, object), np.array(upper, object)
        )

    def _read_matrix(self, given: Any, title: str) -> tuple[Array, Array, Array]:
        """Return where each row starts, and the column and the value of each entry."""
        array = given if is_sparse(given) else as_array(given, title)
        if array.ndim not in (1, 2):
            raise InputError(
                f"The coefficients of {title} must be a dict, a vector or a matrix, "
                f"not {shown(given)}."
            )
        if hasattr(given, "columns"):  # A data frame names its columns.
            self._labels = distinct(given.columns, title)
        self._single, self._width = array.ndim == 1, array.shape[-1]
        matrix: Any = array.reshape(1, self._width) if self._single else array
        if is_sparse(matrix):
            matrix = matrix.tocsr(copy=True)
            matrix.sum_duplicates()
        (rows, columns), values = entries_of(matrix)
        values = checked(values, lambda k: f"In {title}, entry [{rows[k]}, {columns[k]}]")
        return np.searchsorted(rows, np.arange(matrix.shape[0] + 1)), columns, values

    def bound_to(self, labels: Labels, vartype: Vartype, number: int) -> "LinearRows":
        """Return the rows over a problem's columns. `number` names an unnamed constraint."""
        name = f"constraint {number}" if self.name is None else self.name
        rows, title = self._rows, f"Constraint {shown(number if self.name is None else name)}"
        if self._labels is not None:
            rows = rows._replace(units=labels.columns(self._labels, title)[rows.units])
        elif self._width != len(labels):
            raise InputError(
                f"{title} has {self._width} coefficients in a row, but the problem has "
                f"{len(labels)} variables."
            )
        if rows.values.dtype.kind != "f" and magnitude(rows.values) > LARGEST_WHOLE:
            raise InputError(
                f"The whole coefficients of {title} add up to more than 2^59. Scale it down."
            )
        count = len(rows.lower)
        names = (name,) if self._single else tuple(f"{name}[{row}]" for row in range(count))
        return LinearRows(len(labels), rows, vartype, names)

    def __repr__(self) -> str:
        rows = self._rows
        return f"<Constraint {self.name!r}: {len(rows.lower)} rows, {rows.starts[-1]} coefficients>"


class OneHot(Constraint):
    def bound_to(self, labels: Labels, vartype: Vartype, number: int) -> "LinearRows":
        return super().bound_to(labels, "binary", number)


@strict_keywords
def one_hot(labels: Iterable[Hashable], name: Hashable | None = None) -> Constraint:
    """Require exactly one of these variables to be 1. The others are 0, or -1 if they are spins."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise InputError(f"one_hot takes a list of labels, not {shown(labels)}.")
    given = list(labels)
    if not given or len(Labels.gather(given)) < len(given):
        raise InputError(f"one_hot takes at least one label, and each once, not {shown(given)}.")
    return OneHot(dict.fromkeys(given, 1), 1, 1, name)


def as_constraints(given: Iterable[Any]) -> list[Constraint]:
    """Flatten Constraints, SciPy's LinearConstraints and lists of either into Constraints."""
    found: list[Constraint] = []
    for item in given:
        if isinstance(item, Constraint):
            found.append(item)
        elif all(hasattr(item, part) for part in ("A", "lb", "ub")):
            found.append(Constraint(item.A, item.lb, item.ub))
        elif isinstance(item, Expression):
            raise InputError("Only a problem from Problem.from_expression takes comparisons.")
        elif isinstance(item, Iterable) and not isinstance(item, str | bytes | Mapping):
            found += as_constraints(item)
        else:
            raise InputError(
                "A constraint must be a Constraint, a one_hot or SciPy's LinearConstraint; "
                f"{type(item).__name__} is not supported."
            )
    return found


@dataclass(frozen=True, eq=False)
class LinearRows:
    """Constraints in the user's own numbers, over variables with the values of `vartype`."""

    n: int
    rows: Inequalities
    vartype: Vartype
    names: Sequence[Hashable]
    allowances: Any = 0.0
    """The least tolerance of each row of real numbers."""

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, LinearRows)
            and (self.vartype, self.names) == (other.vartype, other.names)
            and all(map(np.array_equal, self.rows, other.rows))
        )

    @classmethod
    def joined(cls, parts: Sequence["LinearRows"]) -> "LinearRows":
        names = tuple(name for part in parts for name in part.names)
        allowances = np.concatenate([np.zeros(len(part)) + part.allowances for part in parts])
        rows = stacked([part.rows for part in parts])
        return cls(parts[0].n, rows, parts[0].vartype, names, allowances)

    @property
    def _is_real(self) -> bool:
        return self.rows.values.dtype.kind == "f"

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        """The bounds in the type of the sums. Whole ones are no further out than a sum reaches."""
        _, _, values, lower, upper = self.rows
        if self._is_real:
            return lower.astype(float), upper.astype(float)
        # Rows from a file have not been through a Constraint, and its writer may have rounded.
        beyond = (self.rows.sums(np.abs(values)) + 1).astype(object)
        settle = np.frompyfunc(settled, 1, 1)
        lower, upper = (np.clip(settle(bounds), -beyond, beyond) for bounds in (lower, upper))
        return (-(-lower // 1)).astype(np.int64), (upper // 1).astype(np.int64)

    @cached_property
    def _tolerances(self) -> Array:
        least = row_tolerances(_forms(self.rows), *self._limits, np.ones(self.n))
        return np.maximum(least, self.allowances)

    def _broken(self, states: Array) -> tuple[Array, Array]:
        """Return the sums, and whether each is out of bounds, as [row, state]."""
        from scipy.sparse import csr_array  # Slow to import, and most problems never need it.

        starts, units, values, _, _ = self.rows
        matrix = csr_array((values, units, starts), shape=(len(self), self.n))
        states = np.where(states.T > 0, 1, -1 if self.vartype == "spin" else 0)
        sums, (lower, upper) = matrix @ states, (side[:, None] for side in self._limits)
        excess, allowed = np.maximum(lower - sums, sums - upper), np.zeros(1, int)
        if self._is_real:
            errors, _ = rounding_errors(matrix, np.zeros(len(self)), states)
            allowed = np.maximum(self._tolerances[:, None], errors)
        return sums, excess > allowed

    def count_broken(self, states: Array) -> Array:
        batch = max(2**22 // (self.n + len(self) + 1), 1)
        parts = (states[first : first + batch] for first in range(0, max(len(states), 1), batch))
        return np.concatenate([self._broken(part)[1].sum(axis=0) for part in parts])

    def violations(self, state: Array) -> dict[Hashable, float]:
        sums, broken = self._broken(state[None])
        return {
            self.names[row]: max(self.rows.lower[row] - total, total - self.rows.upper[row])
            for row, total in zip(
                np.flatnonzero(broken).tolist(), sums[broken].tolist(), strict=True
            )
        }

    def over_bits(self) -> Inequalities:
        """Restate the rows over bits, in whole numbers throughout."""
        rows = self.rows._replace(lower=self._limits[0], upper=self._limits[1])
        if self._is_real:
            tamed = rows if self.vartype == "spin" else _tamed(rows, self._tolerances)
            rows = _in_whole_numbers(tamed, self._tolerances)
        return rows.from_spins() if self.vartype == "spin" else rows


def _forms(rows: Inequalities) -> Forms:
    return Forms(rows.starts, rows.units, rows.values, np.zeros(len(rows.lower)))


def _tamed(rows: Inequalities, tolerances: Array) -> Inequalities:
    """Cut down each coefficient that decides its row alone, so that it costs the rest no digits."""
    ends = np.abs([rows.lower, rows.upper])
    reach, values = np.where(ends < np.inf, ends, 0).max(axis=0) + tolerances, rows.values
    for _ in range(2):  # Once for each sign.
        caps = np.ldexp(1.0, np.frexp(reach + rows.sums(np.maximum(-values, 0)))[1] + 1)
        values = -np.minimum(values, caps[rows.owners])
    return rows._replace(values=values)


def _in_whole_numbers(rows: Inequalities, tolerances: Array) -> Inequalities:
    """Scale real rows by their common denominator or, if they have none, by a power of two."""
    sizes = rows.sums(np.abs(rows.values))
    real_sizes = rows.sums(np.abs(rows.values) * is_real(rows.values))
    factors = common_denominators(_forms(rows))
    is_exact = (sizes < 2.0**_ROW_BITS / factors) & (real_sizes < 2.0**_FRACTION_BITS / factors)
    factors = np.where(is_exact, factors, 1)
    shifts = np.where(is_exact, 0, _ROW_BITS - np.frexp(sizes)[1])
    values = np.rint(np.ldexp(rows.values * factors[rows.owners], shifts[rows.owners]))
    slack, beyond = np.maximum(tolerances, 2 * EPSILON * real_sizes), 2.0 ** (_ROW_BITS + 1)
    with np.errstate(over="ignore"):
        lower, upper = (
            np.ldexp(bounds * factors, shifts).clip(-beyond, beyond)
            for bounds in (rows.lower - slack, rows.upper + slack)
        )
    whole = (each.astype(np.int64) for each in (values, np.ceil(lower), np.floor(upper)))
    return Inequalities(rows.starts, rows.units, *whole)


def stacked(parts: Sequence[Inequalities]) -> Inequalities:
    lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    rest = (np.concatenate(arrays) for arrays in list(zip(*parts, strict=True))[1:])
    return Inequalities(np.cumsum(lengths), *rest)


def _read_bounds(given: Any, absent: float, count: int, what: str) -> list[Any]:
    """Read a bound for each row, as Python numbers, so that large integers stay exact."""
    bounds = [given]
    if not isinstance(given, int | float | None):
        array = np.array(given, object)
        if array.shape not in ((), (1,), (count,)):
            raise InputError(f"Give {what} as one number, or one for each of its {count} rows.")
        bounds = array.ravel().tolist()
    for place, bound in enumerate(bounds):
        if bound is None or (isinstance(bound, float | np.floating) and bound == absent):
            bounds[place] = absent
        elif type(bound) not in (int, float) or not abs(bound) < 1e300:
            bounds[place] = checked([bound], lambda _: what.capitalize(), "bounds").item()
    return bounds * count if len(bounds) == 1 else bounds


def _uncrossed(lower: float, upper: float, title: str) -> float:
    """Return the lower bound, or the upper one if only rounding puts it above that."""
    if lower <= upper:
        return lower
    if (lower % 1 or upper % 1) and lower - upper <= min(ROUNDING * abs(upper), 1e-3):
        return upper
    raise InputError(f"In {title}, the lower bound {lower} is above the upper bound {upper}.")
