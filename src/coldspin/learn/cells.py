"""A user's table as columns of cells, and which of them hold categories or real numbers."""

import sys
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..problem.tables import is_sparse
from .tuning import TUNING

# MinMaxScaler can overshoot by a rounding error.
SLACK = 1e-6
_MOST_CELLS = 2**28
_ROWS_LOOKED_AT = 2000


def is_frame(table: Any) -> bool:
    return "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame)


def names_of(table: Any, count: int) -> list[Any]:
    return list(table.columns if is_frame(table) else range(count))


def columns_of(table: Any) -> list[Array]:
    """Return each column as numbers if it has a numeric type, or else objects. Gaps are NaN."""
    if is_frame(table):
        return [_cells_of_series(column) for _, column in table.items()]
    if is_sparse(table) and np.prod(table.shape, dtype=float) > _MOST_CELLS:
        raise InputError(
            f"A sparse table with categories or real numbers may have {_MOST_CELLS:,} cells, and "
            f"this has the shape {table.shape}. Turn its values into bits."
        )
    table = table.toarray() if is_sparse(table) else table
    is_plain = isinstance(table, np.ndarray) and table.dtype.kind in "biuf"
    cells = np.asarray(table, None if is_plain else object)
    if cells.ndim != 2 or not cells.size:
        raise InputError(f"X must be a table of rows and columns, but its shape is {cells.shape}.")
    if not is_plain:
        pandas = sys.modules.get("pandas")
        cells = np.where(pandas.isna(cells) if pandas else np.equal(cells, None), np.nan, cells)  # type: ignore[call-overload]
    return list(cells.T)


def _cells_of_series(column: Any) -> Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    return np.where(column.isna(), np.nan, column.to_numpy(object))


def as_numbers(column: Array, name: Any) -> Array:
    try:
        numbers = column.astype(np.float64)
    except (ValueError, TypeError):
        row = next(k for k, cell in enumerate(column) if not _is_number(cell))
        raise InputError(
            f"Column {shown(name)} holds {shown(column[row])} in row {row}, which is not a number. "
            "If the column has categories, name it in categorical_features."
        ) from None
    for row in np.flatnonzero(np.abs(numbers) > 1e150)[:1]:
        raise InputError(
            f"Column {shown(name)} holds {numbers[row]:g} in row {row}, but values must be finite "
            "and within 1e150. Use NaN for a missing one."
        )
    return numbers


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (ValueError, TypeError):
        return False
    return True


def text_columns(table: Any) -> list[int]:
    """List a frame's text and category columns. Text mixed with numbers is taken for a slip."""
    if not is_frame(table):
        return []
    infer = sys.modules["pandas"].api.types.infer_dtype
    kinds = (infer(column, skipna=True) for _, column in table.items())
    return [number for number, kind in enumerate(kinds) if kind in ("string", "categorical")]


def chosen_columns(chosen: Any, names: list[Any], setting: str) -> list[int]:
    """Number the columns `chosen` by names, numbers, or a boolean for each or for all."""
    if isinstance(chosen, bool | np.bool_):
        return list(range(len(names) * bool(chosen)))
    listed = [] if chosen is None else np.atleast_1d(np.asarray(chosen, object)).tolist()
    if len(listed) == len(names) and all(isinstance(item, bool | np.bool_) for item in listed):
        return np.flatnonzero(listed).tolist()
    numbers = []
    for item in listed:
        is_number = isinstance(item, int | np.integer) and not isinstance(item, bool)
        if is_number and -len(names) <= item < len(names):
            numbers.append(int(item) % len(names))
        elif isinstance(item, str) and item in names:
            numbers.append(names.index(item))
        else:
            raise InputError(
                f"{setting} holds {shown(item)}, which is none of the {len(names)} "
                "columns. Give their names, their numbers, or a boolean for each."
            )
    return numbers


def real_columns(table: Any) -> Array:
    """Tell which columns of a numeric table hold real values, and not bits or grey levels."""
    stored = table.data if is_sparse(table) else table
    lowest, highest = (float(f.reduce(stored, None, initial=0)) for f in (np.fmin, np.fmax))
    none, is_unit = np.zeros(table.shape[1], bool), -SLACK <= lowest <= highest <= 1 + SLACK
    if is_unit and (is_sparse(table) or table.dtype.kind != "f" or _is_grey(table)):
        return none
    cells = np.column_stack(columns_of(table)) if is_sparse(table) else table
    known = cells == cells
    if lowest == -1 and ((np.abs(cells) == 1) == known).all():
        return none
    return ((cells != 0) & (cells != 1) & known).any(axis=0)


def _is_grey(table: Array) -> bool:
    """Tell whether values from 0 to 1 look like pixels or probabilities, not measurements."""
    rows = table[:: len(table) // _ROWS_LOOKED_AT + 1]
    rows = rows[:, ((rows > 0) & (rows < 1)).any(axis=0)]
    values, (some, many) = rows[rows == rows], TUNING.grey_columns
    if rows.shape[1] < some:
        return bool(len(values)) and ((values <= 0) | (values >= 1)).mean() >= 1 / 2
    is_stark = (np.abs(values - 0.5) > 0.49).mean() >= 1 / 3
    return rows.shape[1] >= many or is_stark or len(np.unique(values)) <= 256 < len(values) / 4
