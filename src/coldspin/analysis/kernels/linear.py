"""Linear constraints on bits, as the kernels read them."""

from typing import Any, NamedTuple

from ...arrays import Array
from ...jit.kernel import inlined

INFEASIBLE = 2**62
"""A state that breaks k constraints ranks as if its energy were this plus k."""


class Linear(NamedTuple):
    """Rows are stored twice: by unit, and by row. A group's units are sorted by their `lines`.

    A line is a row that allows one of its units to be set, such as a column of a permutation.
    `groups` and `lines` are -1 for a unit that has none.
    """

    unit_starts: Array
    unit_rows: Array
    unit_values: Array
    row_starts: Array
    row_units: Array
    row_values: Array
    lower: Array
    upper: Array
    scales: Array
    """One over a typical coefficient of each row."""
    groups: Array
    lines: Array
    group_starts: Array
    group_units: Array
    group_counts: Array


@inlined
def excess(linear: Linear, row: Any, total: Any) -> Any:
    return max(total - linear.upper[row], linear.lower[row] - total, 0)
