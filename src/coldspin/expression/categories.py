"""Arrays of categories, which compare by name and are worth their values if those are numbers."""

from collections.abc import Hashable, Sequence
from numbers import Number
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from .axes import axes_of
from .constants import numbers
from .expression import Comparison, Expression, as_expression, holds_expressions, joined
from .lookups import lookup


def worths_of(names: Sequence[Hashable]) -> Array | None:
    """Return each category's worth in arithmetic: its value, or its code if none is a number.

    A mixture such as [None, 3, 5] has no worth.
    """
    if not any(isinstance(name, Number | np.bool_) for name in names):
        return np.arange(len(names), dtype=np.float64)
    try:
        return numbers(np.fromiter(names, object))
    except InputError:
        return None


class Categorical(Expression):
    """An array of categories, held as their `codes` and as their worth in arithmetic."""

    categories: Sequence[Hashable]

    def __init__(
        self, codes: Expression, names: Sequence[Hashable], worth: Expression | None
    ) -> None:
        self._codes, self.categories, self._worth = codes, names, worth
        self.shape, self.axes = codes.shape, codes.axes

    @classmethod
    def of(cls, codes: Expression, names: Sequence[Hashable]) -> "Categorical":
        if (worths := worths_of(names)) is None:
            return cls(codes, names, None)
        step = worths[min(1, len(worths) - 1)] - worths[0]
        if np.array_equal(worths, np.arange(len(worths))):
            return cls(codes, names, codes)
        if np.array_equal(worths, worths[0] + step * np.arange(len(worths))):
            return cls(codes, names, worths[0] + step * codes)  # Then rows stay linear.
        return cls(codes, names, lookup(worths, codes))

    def _evaluated(self) -> Expression:
        if self._worth is None:
            raise InputError(
                f"The categories {shown(list(self.categories))} are not all finite numbers, so "
                "they have no worth. Use == or a lookup in a dict, or .codes for their places."
            )
        return self._worth

    @property
    def codes(self) -> Expression:
        return self._codes.with_axes(self.axes)

    source = codes

    @property
    def shown_as(self) -> Expression:
        return self.codes if self._worth is None else self

    def _taken(self, places: Array) -> "Categorical":
        codes, worth = self._codes._taken(places), self._worth
        if worth is not None:
            worth = codes if worth is self._codes else worth._taken(places)
        return Categorical(codes, self.categories, worth)

    def _joined(self, parts: Sequence[Expression]) -> Expression:
        alike = [p for p in parts if isinstance(p, Categorical) and p.categories == self.categories]
        if len(alike) < len(parts):
            return super()._joined(parts)
        codes = joined([part._codes for part in alike])
        if (worth := self._worth) is not None:
            worth = codes if worth is self._codes else super()._joined(parts)
        return Categorical(codes, self.categories, worth)

    def codes_of(self, given: Any) -> Any:
        """Return the codes of some names as an array. If no name is a number, numbers are codes."""
        known: dict[Any, int] = {name: code for code, name in enumerate(self.categories)}
        single = isinstance(given, tuple) and given in self.categories
        names = np.fromiter([given], object).reshape(()) if single else np.asarray(given, object)
        if not any(isinstance(name, Number) for name in known):
            known |= {code: code for code in range(len(known))}
        for name in names.flat:
            if not isinstance(name, Hashable) or name not in known:
                listed = shown(list(self.categories))
                raise InputError(f"{shown(name)} is not among the categories {listed}.")
        return np.array([known[name] for name in names.flat], np.int64).reshape(names.shape)

    def _compared(self, other: Any, sense: str) -> Comparison:
        is_equality = sense in ("==", "!=")
        has_numbers = any(isinstance(name, Number | np.bool_) for name in self.categories)
        if not isinstance(other, Expression) and not (
            isinstance(other, tuple) and other in self.categories
        ):
            other = as_expression(other) if holds_expressions(other) else other
        if has_numbers and not is_equality:
            return super()._compared(other, sense)
        if not isinstance(other, Expression):
            other = as_expression(self.codes_of(other)).with_axes(axes_of(other))
        elif other.categories is None:
            return super()._compared(other, sense)
        elif other.categories == self.categories:
            other = other.codes
        else:
            known = {name: code for code, name in enumerate(self.categories)}
            other = lookup([known.get(name, -1) for name in other.categories or ()], other.codes)
        return Comparison(self.codes - other, sense)
