"""The removal of a model's fixed variables and slacks."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from operator import itemgetter

from ..labels import Eliminated
from .model import Model, Name, Number, Row, Sum, exact, plain


class Elimination:
    """A model's variables, sorted into columns, fixed ones and slacks.

    Where a continuous variable needs a column anyway, the slacks keep theirs.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.bounds: dict[Name, tuple[float, float]] = {}
        """The bounds of the variables that get a column."""
        self.bound_rows: list[Row] = []
        """A row for each bit that its bounds fix."""
        self._others: dict[Name, tuple[float, float]] = {}
        for name in model.variables:
            lower, upper = model.bounds(name)
            if name in model.integers and lower >= 0 and upper <= 1:
                self.bounds[name] = 0, 1
                if lower == upper:
                    self.bound_rows.append(Row(f"bounds of {name}", {name: 1}, lower, upper))
            elif name in model.integers and (lower < upper or model.keeps_fixed_integers):
                self.bounds[name] = lower, upper
            else:
                self._others[name] = lower, upper
        self._fixed = {n: exact(low) for n, (low, high) in self._others.items() if low == high}
        for row in model.rows if self._others else ():
            if len(row.terms) == 1 and row.lower == row.upper and row.is_plain:
                self._fix_by(row)
        self._slacks: dict[Name, Eliminated] = {}
        if (loose := self._others.keys() - self._fixed.keys()) and not _are_slacks(model, loose):
            every = self.bounds | {name: self._others.pop(name) for name in loose}
            self.bounds = {name: every[name] for name in model.variables if name in every}
        self.columns = {name: column for column, name in enumerate(self.bounds)}

    def _fix_by(self, row: Row) -> None:
        """Fix a variable by a row, like older Pyomo's 'ONE_VAR_CONSTANT = 1'. The row stays."""
        ((name, coefficient),) = row.terms.items()
        is_plain = name in self._others and name not in self._model.semis
        if is_plain and coefficient and math.isfinite(row.lower):
            lower, upper = map(exact, self._others[name])
            value = Fraction(exact(row.lower)) / exact(coefficient)
            self._fixed.setdefault(name, min(max(value, lower), upper))

    def is_bit(self, name: Name) -> bool:
        return self.bounds.get(name) == (0, 1) and name in self._model.integers

    def are_bits(self, names: Iterable[Name]) -> bool:
        return all(self.is_bit(n) or self._fixed.get(n) in (0, 1) for n in names)

    def value(self, name: Name) -> Number:
        """Return the value of a fixed variable."""
        return self._fixed[name]

    def substituted(self, given: Sum) -> Sum:
        """Return the sum with the values of fixed variables in their place."""
        if not self._others:
            return given
        terms, products, constant = given
        linear, kept = {n: v for n, v in terms.items() if n in self.columns}, []
        mixed = [([name], value) for name, value in terms.items() if name in self._others]
        for first, second, value in products:
            if first in self.columns and second in self.columns:
                kept.append((first, second, value))
            else:
                mixed.append(([first, second], value))
        for names, value in mixed:
            factors = [self.value(name) for name in names if value and name in self._others]
            scaled = math.prod(factors, start=exact(value))
            if left := [name for name in names if name in self.columns]:
                linear[left[0]] = plain(exact(linear.get(left[0], 0)) + scaled)
            else:
                constant += scaled
        return Sum(linear, kept, constant)

    def row(self, row: Row) -> Row:
        """Restate a row over the columns alone."""
        if not self._others or (self._others.keys().isdisjoint(row.terms) and not row.products):
            return row
        slacks = {n: v for n, v in row.terms.items() if n in self._others and n not in self._fixed}
        rest = {name: value for name, value in row.terms.items() if name not in slacks}
        terms, products, shift = self.substituted(Sum(rest, row.products, 0))
        lower, upper = exact(row.lower) - shift, exact(row.upper) - shift
        slacks = {name: value for name, value in slacks.items() if value}
        for name, value in slacks.items():
            parts = [((self.columns[each],), v) for each, v in terms.items()]
            pairs = [((self.columns[a], self.columns[b]), v) for a, b, v in products]
            bounds, ends = self._others[name], (plain(lower), plain(upper))
            self._slacks[name] = Eliminated(*bounds, value, (*parts, *pairs), *ends)
            least, most = sorted(exact(value) * exact(bound) for bound in bounds)
            lower, upper = lower - most, upper - least
        return row._replace(terms=terms, products=products, lower=lower, upper=upper)

    def eliminated(self, vartype: str) -> dict[Name, Eliminated]:
        """Return the variables that have no column. Call this after `row` has seen every row."""
        found = {name: self._slacks.get(name) or self._constant(name) for name in self._others}
        return {name: variable._replace(vartype=vartype) for name, variable in found.items()}

    def _constant(self, name: Name) -> Eliminated:
        return Eliminated(value := plain(self.value(name)), value)


def _are_slacks(model: Model, loose: set[Name]) -> bool:
    """Tell whether each of these is in one row that has no other, and is used nowhere else."""
    used, rows = list[Name](), model.rows
    for row in rows:
        used += (own := [name for name, value in row.terms.items() if value and name in loose])
        if len(own) > 1:
            return False
    products = filter(
        itemgetter(2), chain(model.objective.products, *(row.products for row in rows))
    )
    elsewhere = chain(
        (name for name, value in model.objective.terms.items() if value),
        (name for *names, _ in products for name in names),
        (row.condition[0] for row in rows if row.condition),
        *(each.members for each in model.sets),
        *([each.result, *each.operands] for each in model.extrema),
        model.semis,
    )
    return len(used) == len(set(used)) == len(loose) and loose.isdisjoint(elsewhere)
