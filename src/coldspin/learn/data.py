"""Users' tables, checked once and handed out in batches as the values of units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..problem.coefficients import finite_array
from ..problem.polynomial import Vartype
from ..problem.tables import is_sparse
from .cells import (
    SLACK,
    as_numbers,
    chosen_columns,
    columns_of,
    is_frame,
    names_of,
    real_columns,
)
from .columns import Columns

_VALUES_AT_ONCE = 2**20
# The units of a table of codes are kept if they are no more than this many.
_MOST_KEPT = 2**25


@dataclass(frozen=True)
class Data:
    """A checked `table`, kept dense or sparse as the user gave it so that it is never copied.

    With `columns` it is a table of codes, in which the cells that are `unseen` have become gaps.
    """

    table: Any
    vartype: Vartype
    columns: Columns | None = None
    unseen: Array | None = None
    float_type: type = np.float64

    def __len__(self) -> int:
        return int(self.table.shape[0])

    @cached_property
    def widths(self) -> Array:
        """The number of units of each column."""
        return self.columns.widths if self.columns else np.ones(self.table.shape[1], np.intp)

    @property
    def n_units(self) -> int:
        return int(self.widths.sum())

    @property
    def has_reals(self) -> bool:
        return bool(self.columns and self.columns.scales)

    def as_given(self, rows: Array | slice, dtype: Any) -> Array:
        part = self.table[rows]
        return np.asarray(part.toarray() if is_sparse(part) else part, dtype, order="C")

    def take(self, rows: Array | slice, dtype: Any = np.float32) -> Array:
        """Return the values of the input units, with NaN for gaps."""
        if self.columns is None:
            values = self.as_given(rows, dtype)
            return (values + 1) / 2 if self.vartype == "spin" else values
        if dtype is np.float32 and len(self) * self.n_units <= _MOST_KEPT:
            return self._units[rows]
        return self.columns.expand(self.codes(rows), dtype)

    def codes(self, rows: Array | slice) -> Array:
        """Return rows of a table of codes, with spins as bits."""
        assert self.columns is not None
        codes = self.as_given(rows, np.float64)
        return np.where(self.columns.is_plain & (self.vartype == "spin"), (codes + 1) / 2, codes)

    @cached_property
    def _units(self) -> Array:
        assert self.columns is not None
        return self.columns.expand(self.codes(slice(None)), np.float32)

    def ranges(self, count: int | None = None) -> Iterator[slice]:
        size = max(_VALUES_AT_ONCE // self.n_units, 1)
        return (slice(first, first + size) for first in range(0, count or len(self), size))


def checked_weights(given: Any, rows: int) -> Array:
    weights = np.ones(rows) if given is None else finite_array(given, "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight must have shape ({rows},), not {weights.shape}.")
    if (weights < 0).any():
        raise InputError("sample_weight cannot be negative.")
    return np.broadcast_to(weights, rows)


def first_data(estimator: Any, given: Any, sample_weight: Any, has_levels: bool) -> Data:
    """Read training rows, taking each column's kind from the estimator's settings and the rows."""
    columns = Columns.of_categories(given, estimator.categorical_features)
    table = _table(estimator, given, columns, afresh=True)[0]
    weights, names = checked_weights(sample_weight, table.shape[0]), names_of(given, table.shape[1])
    used = table if weights.all() or not weights.any() else table[weights > 0]
    others = np.flatnonzero(columns.is_plain if columns else np.ones(len(names), bool))
    wanted = estimator.real_features
    if wanted is None or (isinstance(wanted, str) and wanted == "auto"):
        reals = others[real_columns(used[:, others] if columns else used)].tolist()
    else:
        reals = _named_reals(wanted, names, others)
    plain = np.setdiff1d(others, reals)
    vartype = _vartype(used[:, plain] if len(plain) < len(names) else used)
    if reals and weights.any():
        if columns is None:
            columns = Columns(len(names), {})
            table = columns.encode(given if is_frame(given) else table, False)[0]
        codes = Data(table, vartype, columns).codes(weights > 0)
        codes[:, reals] = table[weights > 0][:, reals]  # `codes` took them for spins or bits.
        for number in (k for k in reals if np.isnan(codes[:, k]).all()):
            raise InputError(f"Column {shown(names[number])} has no values. Leave it out.")
        columns = columns.with_scales(codes, reals, weights[weights > 0], has_levels)
    return _checked(Data(table, vartype, columns), names, weights > 0)


def _named_reals(wanted: Any, names: list[Any], numeric: Array) -> list[int]:
    """List the columns that `real_features` names, where True means all the `numeric` ones."""
    chosen, allowed = set(chosen_columns(wanted, names, "real_features")), set(numeric.tolist())
    if wanted is not True and (wrong := chosen - allowed):
        raise InputError(f"real_features has {shown(names[min(wrong)])}, which holds categories.")
    return sorted(chosen & allowed)


def later_data(estimator: Any, given: Any, columns: Columns | None, unseen_are_gaps: bool) -> Data:
    given = in_fitted_order(estimator, given)
    table, unseen = _table(estimator, given, columns, False, unseen_are_gaps)
    kinds = given.dtypes if is_frame(given) else [getattr(given, "dtype", table.dtype)]
    floats = np.float32 if all(kind == np.float32 for kind in kinds) else np.float64
    data = Data(table, estimator.vartype_, columns, unseen, floats)
    # Beside real columns, what had only 0 and 1 in training may well be a count.
    return data if data.has_reals else _checked(data, names_of(given, table.shape[1]))


def in_fitted_order(estimator: Any, given: Any) -> Any:
    """Put a frame that has the columns of training in their order."""
    names = list(getattr(estimator, "feature_names_in_", ()))
    is_shuffled = is_frame(given) and list(given.columns) != names and given.columns.is_unique
    return given[names] if is_shuffled and set(given.columns) == set(names) else given


def _table(
    estimator: Any, given: Any, columns: Columns | None, afresh: bool, unseen_are_gaps: bool = False
) -> tuple[Any, Array | None]:
    options = {"accept_sparse": "csr", "ensure_all_finite": False, "dtype": "numeric"}
    try:
        if columns is not None:
            shaped = given if hasattr(given, "shape") else np.asarray(given, object)
            is_complex = not is_frame(shaped) and getattr(shaped.dtype, "kind", "") == "c"
            if len(shaped.shape) != 2 or 0 in shaped.shape or is_complex:
                # For scikit-learn's own errors.
                validate_data(estimator, given, reset=afresh, **options | {"dtype": None})
            validate_data(estimator, shaped, reset=afresh, skip_check_array=True)
            return columns.encode(shaped, unseen_are_gaps)
        table = validate_data(estimator, given, reset=afresh, **options)
        table = table.astype(np.float64) if table.dtype == object else table
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        if columns is None:
            _name_the_text(given)
        if isinstance(error, TypeError):
            raise
        raise InputError(str(error)) from None
    if is_sparse(table) and not table.has_canonical_format:
        table = table.copy()
        table.sum_duplicates()
    return table, None


def _name_the_text(given: Any) -> None:
    """Refuse the first word or date in a table, since scikit-learn names no column."""
    if is_sparse(given) or (whole := np.asarray(given, object)).ndim != 2 or not whole.size:
        return
    cells = columns_of(given)
    for name, column in zip(names_of(given, len(cells)), cells, strict=True):
        if is_frame(given) or any(isinstance(cell, str) for cell in column):
            as_numbers(column, name)


def _vartype(plain: Any) -> Vartype:
    stored = plain.data if is_sparse(plain) else plain
    spins = np.count_nonzero(stored == -1)
    zeros = spins and np.count_nonzero(stored == 0) + np.prod(plain.shape) - stored.size
    return "spin" if spins > zeros else "binary"


def _checked(data: Data, names: Sequence[Any], counted: Array | None = None) -> Data:
    """Check the columns of bits, spins or grey levels, in the rows that are `counted`."""
    is_plain = True if data.columns is None else data.columns.is_plain
    plain = data.table if data.columns is None else data.table[:, is_plain]
    stored = plain.data if is_sparse(plain) else plain
    lowest, highest = (float(f(stored, initial=0)) for f in (np.min, np.max))
    if data.vartype != "spin" and -SLACK <= lowest <= highest <= 1 + SLACK:
        return data
    for rows in data.ranges():
        values = data.as_given(rows, np.float64)
        valid = np.abs(values) == 1 if data.vartype == "spin" else abs(values - 0.5) <= 0.5 + SLACK
        valid |= np.isnan(values) | np.logical_not(is_plain)
        valid |= False if counted is None else ~counted[rows, None]
        for row, column in np.argwhere(~valid)[:1].tolist():
            value = values[row, column]
            remedy = "Name it in real_features or categorical_features when you fit."
            if value in (-1, 0):
                remedy = "Use bits or spins throughout, as in training, and NaN for missing values."
            allowed = "spins, -1 or +1" if data.vartype == "spin" else "bits or values from 0 to 1"
            raise InputError(
                f"Column {shown(names[column])} holds {value:g} in row {rows.start + row}, but it "
                f"must have {allowed}. {remedy}"
            )
    return data
