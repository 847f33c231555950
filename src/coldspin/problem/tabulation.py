"""States and values as pandas DataFrames."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..expression.expression import Expression
from ..extras import require
from .labels import Labels


def frame_of_states(states: Array, variables: Labels, **figures: Array) -> Any:
    """Tabulate states, one in each row, with categories by name. A figure whose name a variable has
    taken gets an underscore."""
    pd, names = require("pandas"), list(variables.names)
    # int8 would overflow in the user's sums of products.
    frame = pd.DataFrame(states.astype(np.int64))
    for column, values in variables.layout.categories.items() if variables.layout else ():
        frame.isetitem(column, _categorical(states[:, column], values))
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
