"""States and values as pandas DataFrames."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..expression.expression import Expression
from ..extras import require
from .labels import Labels


def frame_of_states(states: Array, variables: Labels, **figures: Array) -> Any:
    """A row for each state, with categories by name. A figure whose name a variable has taken gets
    an underscore."""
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
    """The last of several axes runs across, and the others down."""
    pd, values = require("pandas"), np.atleast_1d(values)
    axes = [*map(_index, expression.labelled_axes() or map(range, values.shape))]
    across = axes.pop() if len(axes) > 1 else _index(["value"])
    down = pd.MultiIndex.from_product(axes) if len(axes) > 1 else axes[0]
    if expression.categories is not None:
        values = np.fromiter(expression.categories, object)[values]
    return pd.DataFrame(values.reshape(len(down), len(across)), down, across)


def _index(labels: Any) -> Any:
    """A tuple stays one label."""
    return require("pandas").Index(list(labels), tupleize_cols=False)


def _categorical(codes: Array, names: Any) -> Any:
    """pandas takes None for a gap, not for a category."""
    if (index := _index(names)).hasnans:
        return require("pandas").Series(np.fromiter(names, object)[codes], dtype=object)
    return require("pandas").Categorical.from_codes(codes, index)
