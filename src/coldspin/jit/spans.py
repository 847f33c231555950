"""Loops over the entries of one row of a sparse matrix."""

from typing import Any

import numpy as np

from ..arrays import Array
from .kernel import inlined


@inlined
def span(starts: Array, row: Any) -> range:
    """The range is unsigned, which spares each index a test for a negative number."""
    return range(np.uint64(starts[np.uint64(row)]), np.uint64(starts[np.uint64(row + 1)]))
