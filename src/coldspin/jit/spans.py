"""One row of a sparse matrix, or of each of several arrays."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..arrays import Array
from .kernel import inlined


@inlined
def span(starts: Array, row: Any) -> range:
    """Return a row's range of entries, unsigned to spare each index a test for a negative."""
    return range(np.uint64(starts[np.uint64(row)]), np.uint64(starts[np.uint64(row + 1)]))


@intrinsic  # type: ignore[untyped-decorator]
def rows_at(_: Any, arrays: Any, number: Any) -> Any:
    """Return a named tuple like `arrays`, with one row of each."""
    rows = types.BaseTuple.from_types(
        [a.copy(ndim=a.ndim - 1) for a in arrays], arrays.instance_class
    )

    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        getters = [
            context.get_function(operator.getitem, row(array, number))
            for row, array in zip(rows, arrays, strict=True)
        ]
        items = [
            get(builder, (builder.extract_value(args[0], k), args[1]))
            for k, get in enumerate(getters)
        ]
        return context.make_tuple(builder, rows, items)

    return rows(arrays, number), lower
