"""The names of a problem's variables: those in columns, and those that the others settle."""

import math
from collections.abc import Hashable, Iterable, Sequence, Sized
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression.variables import Layout


class Eliminated(NamedTuple):
    """A variable between `lower` and `upper`, which are equal if it is fixed.

    A slack also has a row: row_lower <= coefficient * it + sum of terms <= row_upper. A term
    is the columns of a product and its weight, and `vartype` is the one that it was written for.
    """

    lower: float
    upper: float
    coefficient: float = 1
    terms: Sequence[tuple[Sequence[int], float]] = ()
    row_lower: float = -math.inf
    row_upper: float = math.inf
    vartype: str = "binary"

    def value(self, state: Array) -> float:
        """Return the value nearest to 0 that keeps the row, or else one that breaks it least."""

        def factor(column: int) -> int:
            if self.vartype == "discrete":
                return int(state[column])
            return 1 if state[column] > 0 else -1 if self.vartype == "spin" else 0

        total = sum(weight * math.prod(map(factor, columns)) for columns, weight in self.terms)
        ends = [(end - total) / self.coefficient for end in (self.row_lower, self.row_upper)]
        value = min(max(min(max(0, min(ends)), max(ends)), self.lower), self.upper)
        return int(value) if value % 1 == 0 else value


class Labels:
    def __init__(self, names: Sequence[Hashable], *, as_first_seen: bool = False) -> None:
        self.names = names
        self._as_first_seen = as_first_seen
        self.eliminated: dict[Hashable, Eliminated] = {}
        """The variables of a model file that have a name but no column."""

    @classmethod
    def gather(cls, seen: Iterable[Any]) -> "Labels":
        """Collect distinct labels: sorted if they compare, and otherwise as first seen."""
        try:
            names = list(dict.fromkeys(seen))
        except TypeError as error:
            raise InputError(
                f"Labels must be hashable, like strings or tuples ({error})."
            ) from None
        try:
            ordered = sorted(names)
            if all(a < b for a, b in pairwise(ordered)):  # Sets sort without having an order.
                return cls(ordered)
        except (TypeError, ValueError):
            pass
        if any(isinstance(name, float | np.floating) and np.isnan(name) for name in names):
            raise InputError("A label is NaN, which equals nothing. Fill in or drop its terms.")
        return cls(names, as_first_seen=True)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _columns(self) -> dict[Hashable, int]:
        return {name: column for column, name in enumerate(self.names)}

    def columns(self, names: Iterable[Hashable], source: str) -> Array:
        """Return the column of each name. `source` says where the names came from."""
        if isinstance(names, Sized) and not len(names):  # Spares building the index of labels.
            return np.empty(0, np.int64)
        try:
            return np.fromiter(map(self._columns.__getitem__, names), np.int64)
        except KeyError as error:
            raise InputError(
                f"{source} names {shown(error.args[0])}, which is not a variable of the problem. "
                f"The labels are {shown(list(self.names[:7]))}."
            ) from None

    @property
    def layout(self) -> Layout | None:
        """The arrays of variables, if the problem came from expressions."""
        return self.names if isinstance(self.names, Layout) else None

    def named_values(self, state: Array) -> list[Any]:
        """Return a state's values, with each category as its name."""
        values = state.tolist()
        if self.layout and self.layout.domains.has_real:
            for column in np.flatnonzero(~self.layout.domains.is_real).tolist():
                values[column] = int(values[column])
        for column, names in self.layout.categories.items() if self.layout else ():
            values[column] = names[values[column]]
        return values

    def eliminated_values(self, state: Array) -> dict[Hashable, float]:
        return {name: variable.value(state) for name, variable in self.eliminated.items()}

    def search_order(self) -> Array | None:
        """Return a column order that ignores the terms' order, or None if the present one does."""
        if not self._as_first_seen:
            return None
        texts = [repr(n.item() if isinstance(n, np.generic) else n) for n in self.names]
        return np.array(sorted(range(len(texts)), key=texts.__getitem__), np.int64)
