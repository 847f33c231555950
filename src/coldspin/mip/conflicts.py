"""Proving by propagation that some rows cannot all hold, and finding few that cannot."""

from collections.abc import Callable

import numpy as np

from ..analysis.quadratic import owners_of
from ..arrays import Array
from ..problem.verdict import Conflict
from .program import Program


class Settings:
    # Each round reads every row. Longer chains are left to the linear relaxation.
    most_rounds = 50


def propagated_conflict(program: Program, has_time: Callable[[int], bool]) -> Conflict | None:
    """Find a conflict, and try it without each row while `has_time` allows a try of that number."""
    if (rows := _blamed(program, np.arange(len(program.floors)))) is None:
        return None
    for number, row in enumerate(rows if len(rows) > 1 else ()):
        if not has_time(number):
            return Conflict(tuple(rows.tolist()), is_finished=False)
        if row in rows and (fewer := _blamed(program, rows[rows != row])) is not None:
            rows = fewer
    return Conflict(tuple(rows.tolist()), is_finished=True)


def _blamed(program: Program, rows: Array) -> Array | None:
    """Tighten the bounds until a row is out of reach, and trace the rows that led to that."""
    matrix, floors, ceilings = program.matrix[rows], program.floors[rows], program.ceilings[rows]
    owners, columns, values = owners_of(matrix), matrix.indices, matrix.data
    lower, upper, reasons = program.lower.copy(), program.upper.copy(), list[tuple[Array, Array]]()
    slack = 1e-9 * (abs(matrix) @ np.maximum(np.abs(lower), np.abs(upper)))
    for _ in range(Settings.most_rounds):
        ends = values * lower[columns], values * upper[columns]
        least, most = (
            np.bincount(owners, pick(*ends), len(rows)) for pick in (np.minimum, np.maximum)
        )
        rise, fall = ceilings + slack - least, most - floors + slack
        if len(blamed := np.flatnonzero(np.minimum(rise, fall) < 0)[:1]):
            for changed, by in reversed(reasons):
                blamed = np.union1d(blamed, by[np.isin(changed, matrix[blamed].indices)])
            return rows[blamed]
        up, down = (
            np.where(values > 0, a[owners], b[owners]) // np.abs(values)
            for a, b in _both(rise, fall)
        )
        tight = np.flatnonzero(np.minimum(up, down) < (upper - lower)[columns])
        if not len(tight):
            break
        # One row for each column in a round keeps its bounds from crossing, and its cause known.
        changed, firsts = np.unique(columns[tight], return_index=True)
        tight, old = tight[firsts], lower[changed]
        lower[changed] = np.maximum(old, upper[changed] - down[tight])
        upper[changed] = np.maximum(np.minimum(upper[changed], old + up[tight]), lower[changed])
        reasons.append((changed, owners[tight]))
    return None


def _both(rise: Array, fall: Array) -> tuple[tuple[Array, Array], ...]:
    rise, fall = np.minimum(rise, 1e300), np.minimum(fall, 1e300)
    return (rise, fall), (fall, rise)
