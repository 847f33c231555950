"""Columns of categories and real numbers: from a user's cells to units, and back."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from .cells import as_numbers, chosen_columns, columns_of, names_of, text_columns
from .linear import Gaussian, explains
from .scales import Scale
from .tuning import TUNING
from .units import Units

# So many rows whose values are all new are a mistake, and not a rare category.
_TELLING_ROWS = 5


@dataclass(frozen=True, eq=False)
class Columns:
    """The values of each categorical column and the scale of each real one, by their numbers.

    In a table of codes, a categorical column holds the place of its value, and a real one the
    value. A real column's units are a softmax group of bins, or else its `Scale.levels`.
    `gaussian` is over the columns in `linear`.
    """

    count: int
    categories: dict[int, list[Any]]
    scales: dict[int, Scale] = field(default_factory=dict)
    has_levels: bool = False
    linear: tuple[int, ...] = ()
    gaussian: Gaussian | None = None

    @classmethod
    def of_categories(cls, table: Any, chosen: Any) -> "Columns | None":
        """Find the chosen columns and a frame's text or category ones, or return None."""
        chosen = None if isinstance(chosen, str) and chosen == "from_dtype" else chosen
        if not (typed := text_columns(table)) and (chosen is None or not np.size(chosen)):
            return None
        cells, categories = columns_of(table), {}
        names, kinds = names_of(table, len(cells)), getattr(table, "dtypes", None)
        for number in sorted({*typed, *chosen_columns(chosen, names, "categorical_features")}):
            name = names[number]
            declared = () if kinds is None else getattr(kinds.iloc[number], "categories", ())
            try:
                values = list(declared) or sorted({c for c in cells[number].tolist() if c == c})
            except TypeError:
                raise InputError(
                    f"Column {shown(name)} mixes values that cannot be compared, such as "
                    "text and numbers. Give it one type."
                ) from None
            if not values:
                raise InputError(f"Column {shown(name)} has no values. Leave it out.")
            categories[number] = values
        return cls(len(cells), categories)

    def with_scales(
        self, codes: Array, numbers: list[int], weights: Array, has_levels: bool
    ) -> "Columns":
        """Return a copy in which these columns are real, fitted to rows of codes."""
        rows = float(weights.sum() if (weights == weights.round()).all() else len(weights))
        bins = int(np.clip(rows ** (1 / 3), *TUNING.bins[has_levels]))
        scales = {k: Scale.of(codes[:, k], weights, bins) for k in numbers}
        made = replace(self, scales=scales, has_levels=has_levels)
        if not (made := replace(made, linear=made._linear(codes, weights, rows))).linear:
            return made
        is_real = np.repeat(made.is_real, made.feature_sizes)
        ridges = np.where(is_real, *TUNING.ridges) * len(is_real) / rows
        return replace(made, gaussian=Gaussian.fitted(made._features(codes), weights, ridges))

    def _linear(self, codes: Array, weights: Array, rows: float) -> tuple[int, ...]:
        """Return the columns that are worth a place in the Gaussian."""
        sizes, reals = np.where(self.is_real, 1, self.widths), codes[:, self.is_real]
        is_kept = sizes <= TUNING.widest_feature
        for k in np.flatnonzero(is_kept & (sizes > TUNING.narrow_feature)).tolist():
            is_kept[k] = explains(codes[:, k], reals, weights * rows / weights.sum())
        fitting = (own for own in (is_kept, self.is_real) if sizes @ own <= TUNING.most_features)
        return tuple(np.flatnonzero(next(fitting, [])).tolist())

    @cached_property
    def widths(self) -> Array:
        sizes = {k: len(v) for k, v in self.categories.items()}
        sizes |= {k: scale.size for k, scale in self.scales.items()}
        return np.array([sizes.get(k, 1) for k in range(self.count)])

    @cached_property
    def is_categorical(self) -> Array:
        return np.isin(np.arange(self.count), list(self.categories))

    @cached_property
    def is_real(self) -> Array:
        return np.isin(np.arange(self.count), list(self.scales))

    @cached_property
    def is_plain(self) -> Array:
        """Whether each column is one unit, with bits, spins or grey levels."""
        return ~(self.is_categorical | self.is_real)

    @cached_property
    def firsts(self) -> Array:
        return self.widths.cumsum() - self.widths

    def units_of(self, number: int) -> slice:
        return slice(self.firsts[number], self.firsts[number] + self.widths[number])

    @property
    def units(self) -> Units:
        grouped = np.flatnonzero(self.is_categorical | (self.is_real & (not self.has_levels)))
        return Units(tuple((int(self.firsts[k]), int(self.widths[k])) for k in grouped))

    def encode(self, table: Any, unseen_are_gaps: bool) -> tuple[Array, Array]:
        """Return the table of codes, and a mask of the categories that training has not seen."""
        cells = columns_of(table)
        codes, names = np.empty((len(cells[0]), len(cells))), names_of(table, len(cells))
        unseen = np.zeros(codes.shape, bool)
        for number, (name, column) in enumerate(zip(names, cells, strict=True)):
            if (values := self.categories.get(number)) is None:
                codes[:, number] = as_numbers(column, name)
                continue
            places = {value: code for code, value in enumerate(values)}
            codes[:, number] = [places.get(cell, np.nan) for cell in column.tolist()]
            unseen[:, number] = new = np.isnan(codes[:, number]) & (column == column)
            if new.any():
                _check_unseen(name, column, new, values, unseen_are_gaps)
        return codes, unseen

    def expand(self, codes: Array, dtype: Any) -> Array:
        """Turn codes into the values of units. A gap is NaN in all the units of its column."""
        values: Array = np.empty((len(codes), self.widths.sum()), dtype)
        values[:, self.firsts[self.is_plain]] = codes[:, self.is_plain].clip(0, 1)
        for k, names in self.categories.items():
            values[:, self.units_of(k)] = codes[:, k, None] == np.arange(len(names))
        for k, scale in self.scales.items():
            units = scale.levels if self.has_levels else scale.bins
            values[:, self.units_of(k)] = units(codes[:, k])
        values[np.repeat(np.isnan(codes), self.widths, axis=1)] = np.nan
        return values

    def collapse(self, values: Array) -> Array:
        """Reverse `expand`. Each group gives its most probable category or bin."""
        codes = values[:, self.firsts].astype(np.float64)
        for number in np.flatnonzero(~self.is_plain).tolist():
            codes[:, number] = values[:, self.units_of(number)].argmax(axis=1)
        return codes

    def with_drawn_values(self, codes: Array, generator: np.random.Generator) -> Array:
        """Put a real value in place of each bin."""
        for number, scale in self.scales.items():
            codes[:, number] = scale.drawn(codes[:, number].astype(np.intp), generator)
        return codes

    def log_densities(self, codes: Array) -> Array:
        """Return the log-density of each row's real values, given their bins."""
        logs = np.zeros(len(codes))
        for number, scale in self.scales.items():
            known = ~np.isnan(codes[:, number])
            logs[known] += scale.log_densities(codes[known, number])
        return logs

    @cached_property
    def feature_sizes(self) -> Array:
        """How many dimensions each column has in the Gaussian."""
        return np.where(self.is_real, 1, self.widths) * np.isin(np.arange(self.count), self.linear)

    def _features(self, codes: Array) -> Array:
        parts = []
        for number in self.linear:
            column = codes[:, number, None]
            if scale := self.scales.get(number):
                column = (column - scale.mean) / scale.spread
            elif number in self.categories:
                column = np.where(
                    np.isnan(column), np.nan, column == np.arange(self.widths[number])
                )
            parts.append(column)
        return np.hstack(parts)

    def estimates(self, codes: Array, means: Array) -> Array:
        """Estimate codes for gaps in rows with real columns, from the means of their units.

        A real value is pooled from its bins and the Gaussian, by their squared precisions. Levels
        have no distribution, so with those the Gaussian answers alone.
        """
        found, sizes = self.collapse(means), self.feature_sizes
        linear, doubts = (
            self.gaussian.filled(self._features(codes)) if self.gaussian else (means, means)
        )
        for number, first in enumerate((sizes.cumsum() - sizes).tolist()):
            own = linear[:, first : first + sizes[number]]
            if scale := self.scales.get(number):
                shares = (
                    np.tile(scale.shares, (len(codes), 1))
                    if self.has_levels
                    else means[:, self.units_of(number)]
                )
                value, variance = scale.moments(shares)
                if sizes[number]:
                    odds = (TUNING.pooling_caution * variance / scale.spread**2) ** 2 + 1e-24
                    weight = 1 if self.has_levels else odds / (odds + doubts[:, first] ** 2)
                    value += weight * (scale.mean + scale.spread * own[:, 0] - value)
                is_positive = scale.knots[0] >= 0
                found[:, number] = np.maximum(value, 0) if is_positive else value
            elif self.has_levels and sizes[number]:
                found[:, number] = (
                    own.argmax(axis=1) if number in self.categories else own[:, 0].clip(0, 1)
                )
        return found

    def decode(self, codes: Array, names: Any, like: Any = None) -> Any:
        """Turn codes into cells: with `names`, a frame with `like`'s index and category types."""
        cells = codes.astype(object) if self.categories else codes
        for number, values in self.categories.items():
            cells[:, number] = np.fromiter(values, object)[codes[:, number].astype(np.intp)]
        if names is None:
            listed = (value for values in self.categories.values() for value in values)
            numeric = all(isinstance(value, int | float | np.number) for value in listed)
            return cells.astype(np.float64) if numeric else cells
        import pandas  # type: ignore[import-untyped]

        frame = pandas.DataFrame(cells, getattr(like, "index", None), names).infer_objects()
        for name, kind in like.dtypes.items() if like is not None else ():
            if hasattr(kind, "categories"):
                added = pandas.Index(frame[name].unique()).difference(kind.categories)
                frame[name] = pandas.Categorical(
                    frame[name], [*kind.categories, *added], kind.ordered
                )
        return frame


def _check_unseen(
    name: Any, column: Array, is_new: Array, values: list[Any], are_gaps: bool
) -> None:
    row, known = int(is_new.argmax()), shown(values)
    is_other_type = all(isinstance(v, Number) != isinstance(column[row], Number) for v in values)
    is_telling = is_other_type or is_new.sum() >= _TELLING_ROWS or len(set(column[is_new])) > 1
    if is_telling and is_new.sum() == (column == column).sum():
        raise InputError(
            f"Every value in column {shown(name)} is new, such as {shown(column[row])}, and its "
            f"categories are {known}. Give it as in training, or fit without it if it has "
            "identifiers."
        )
    if not are_gaps:
        raise InputError(
            f"Column {shown(name)} holds {shown(column[row])} in row {row}, "
            f"which is not among its categories {known}. A pandas category column "
            "can declare values that the training rows lack."
        )
