"""Variables of a model that have no column in a state, because the others settle their values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..arrays import Array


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
