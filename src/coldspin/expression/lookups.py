"""Lookups in a table of numbers, at indices that are expressions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..checks import shown
from ..errors import InputError
from .axes import axes_of
from .constants import LookupTable
from .expression import Expression, as_expression, maximum, minimum, operation
from .nodes import Op


def lookup(table: Any, *indices: Any) -> Expression:
    """Return `table[indices]`, given a table of numbers and an expression or array for each axis.

    A dict or a pandas table that has the names of an index's categories is read by name.
    """
    if isinstance(table, Expression):
        return table[indices]
    table, given = _by_names(table, list(map(as_expression, indices)))
    values, flat = LookupTable.of(table), as_expression(0)
    if len(values.shape) != len(given) or not given:
        raise InputError(
            f"A lookup needs an index for each axis of its table, which has the shape "
            f"{values.shape}, but it has {len(given)}."
        )
    for axis, (index, length) in enumerate(zip(given, values.shape, strict=True)):
        flat = flat * length + inside(index, length, axis)
    return operation(Op.LOOKUP, flat, table=values)


def inside(index: Expression, length: int, axis: int) -> Expression:
    """Return the index in a form whose bounds show that it stays inside the table."""
    lower, upper, whole, _ = index.range()
    hint = " For the place of a category among its values, use .codes." * bool(index.categories)
    if not whole.all():
        raise InputError(f"Index {axis} must be a whole number.{hint}")
    if ((lower >= 0) & (upper < length)).all():
        return index
    lower, upper = index.bounds()
    for k in np.flatnonzero((lower < 0) | (upper >= length))[:1]:
        raise InputError(
            f"Index {axis} runs from {lower[k]:g} to {upper[k]:g}, which is "
            f"outside the table: that axis has the indices 0 to {length - 1}.{hint}"
        )
    return minimum(maximum(index, 0), length - 1)


def _by_names(table: Any, indices: list[Expression]) -> tuple[Any, Sequence[Expression]]:
    """Order the table as the categories that index it, and replace those by their codes."""
    if isinstance(table, Mapping) and len(indices) == 1 and (names := indices[0].categories):
        for name in (name for name in names if name not in table):
            raise InputError(f"A lookup's table has no entry for {shown(name)}.")
        return [table[name] for name in names], [indices[0].codes]
    axes = [axis for axis in axes_of(table) if axis is not None]
    # A position must mean the same label along both axes of a square table.
    is_square = len(axes) == 2 and axes[0].places.keys() == axes[1].places.keys()
    if is_square and not axes[0].equals(axes[1]) and all(axis.is_distinct for axis in axes):
        table = table.reindex(columns=table.index)
    for number, (axis, index) in enumerate(zip(axes, indices, strict=False)):
        if (names := index.categories) is None:
            continue
        if not (missing := [name for name in names if name not in axis.places]):
            if not axis.is_distinct:
                raise InputError(f"A lookup's table has a label twice on axis {number}.")
            if tuple(table.axes[number]) != names:
                table = table.reindex(list(names), axis=number)
            indices[number] = index.codes
        elif not axis.is_numbering:
            raise InputError(
                f"A lookup's table has no entry for {shown(missing[0])} on axis {number}. To go "
                "by position, use .to_numpy() on it."
            )
    return table, indices
