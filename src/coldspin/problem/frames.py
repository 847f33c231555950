"""pandas Series and DataFrames: users' ones, told by their attributes and matched by label, and
those that results make."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression.expression import Expression
from ..extras import require
from .labels import Labels


def is_series(value: Any) -> bool:
    return hasattr(value, "index") and hasattr(value, "to_numpy") and value.ndim == 1


def is_frame(value: Any) -> bool:
    return hasattr(value, "index") and hasattr(value, "columns") and hasattr(value, "to_numpy")


def is_keyed(value: Any) -> bool:
    """Return whether `keys()` and `items()` give labels and their values."""
    return isinstance(value, Mapping) or is_series(value)


def distinct(labels: Any, source: str) -> list[Hashable]:
    names = list(labels)
    if len(set(names)) < len(names):
        [(name, count)] = Counter(names).most_common(1)
        raise InputError(f"The label {shown(name)} comes {count} times in {source}.")
    return names


def by_row(given: Any, owner: Any, count: int, source: str) -> Any:
    """Put a Series in the order of the `count` rows of `owner`. Leave anything else as it is."""
    if not is_series(given):
        return given
    labels = list(given.index)
    if not (is_series(owner) or is_frame(owner)):
        if labels != list(range(count)) and set(labels) == set(range(count)):
            raise InputError(
                f"The index of {source} is out of order, but the rows have no labels to match. "
                "Use sort_index() to go by its numbers, or to_numpy() to go by position."
            )
    elif labels != (rows := list(owner.index)):
        if odd := set(distinct(labels, source)) ^ set(rows):
            raise InputError(
                f"The index of {source} must match that of the rows, but only one of them has "
                f"{shown(min(odd, key=repr))}."
            )
        return given.loc[rows]
    return given


def frame_of_states(states: Array, variables: Labels, **figures: Array) -> Any:
    """Tabulate states, one in each row, with categories by name. A figure whose name a variable has
    taken gets an underscore."""
    pd, names = require("pandas"), list(variables.names)
    # int8 would overflow in the user's sums of products.
    frame = pd.DataFrame(states.astype(np.promote_types(states.dtype, np.int64)))
    for column, values in variables.layout.categories.items() if variables.layout else ():
        frame.isetitem(column, _categorical(states[:, column].astype(np.intp), values))
    taken = set(names)
    for name in figures:
        while name in taken:
            name += "_"
        names.append(name)
    frame = pd.concat([frame, pd.DataFrame(figures)], axis=1)
    return frame.set_axis(_index(names), axis=1)


def frame_of_values(expression: Expression, values: Array) -> Any:
    """Tabulate an expression's values. The last of several axes runs across, the others down."""
    indexes = _indexes(expression)
    across = indexes.pop() if len(indexes) > 1 else _index(["value"])
    down = _product(indexes)
    return require("pandas").DataFrame(values.reshape(len(down), len(across)), down, across)


def series_of_values(expression: Expression, values: Array) -> Any:
    """Return an expression's values as a Series. Several axes become a MultiIndex's levels."""
    name = getattr(expression.declared, "name", None)
    return require("pandas").Series(values.ravel(), index_of(expression), name=name)


def index_of(expression: Expression) -> Any:
    """Return a pandas Index with an entry for each element."""
    return _product(_indexes(expression))


def _indexes(expression: Expression) -> list[Any]:
    return [expression.axis(k).index() for k in range(expression.ndim)] or [_index([0])]


def _product(indexes: list[Any]) -> Any:
    if len(indexes) == 1:
        return indexes[0]
    places = np.indices(list(map(len, indexes))).reshape(len(indexes), -1)
    levels = [
        index.get_level_values(level).take(own)
        for index, own in zip(indexes, places, strict=True)
        for level in range(index.nlevels)
    ]
    return require("pandas").MultiIndex.from_arrays(levels)


def _index(labels: Any) -> Any:
    """Make a pandas Index in which a tuple stays one label."""
    return require("pandas").Index(list(labels), tupleize_cols=False)


def _categorical(codes: Array, names: Any) -> Any:
    """Make a pandas Categorical, or objects if a name is None, which pandas takes for a gap."""
    if (index := _index(names)).hasnans:
        return require("pandas").Series(np.fromiter(names, object)[codes], dtype=object)
    return require("pandas").Categorical.from_codes(codes, index)
