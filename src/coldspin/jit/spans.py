"""Loops over the entries of one row of a sparse matrix."""

from typing import Any

import numpy as np

from ..arrays import Array
from .kernel import inlined


@inlined
def span(starts: Array, row: Any) -> range:
    """Return a row's range of entries, unsigned to spare each index a test for a negative."""
    return range(np.uint64(starts[np.uint64(row)]), np.uint64(starts[np.uint64(row + 1)]))
