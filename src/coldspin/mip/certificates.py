"""Bounds on a linear program that hold whatever errors its solver made.

Any multipliers for the rows give a valid bound, since every column has finite bounds (Neumaier and
Shcherbina, 2004). Good ones give a tight bound.
"""

import numpy as np

from ..arrays import Array
from .program import Program

# The share of the sizes of its terms that the sum below may lose to rounding.
_ERROR = 1e-13


def safe_bound(program: Program, multipliers: Array) -> float:
    """Return an energy that no state which keeps the program's rows can go below."""
    sides = np.where(multipliers > 0, program.floors, program.ceilings)
    is_used = np.isfinite(sides) & np.isfinite(multipliers)
    multipliers, sides = np.where(is_used, multipliers, 0), np.where(is_used, sides, 0)
    prices = program.costs - multipliers @ program.matrix
    best = np.where(prices > 0, program.lower, program.upper)
    sizes = np.abs(program.costs) + np.abs(multipliers) @ abs(program.matrix)
    # A price whose sign is in doubt might have chosen the column's other bound.
    reach = np.maximum(np.abs(program.lower), np.abs(program.upper))
    reach = np.where(np.abs(prices) > _ERROR * sizes, np.abs(best), reach)
    error = _ERROR * (np.abs(multipliers) @ np.abs(sides) + sizes @ reach)
    return float(program.offset + (multipliers @ sides + prices @ best - error))


def refutes(program: Program, ray: Array | None, rows: Array | None = None) -> bool:
    """Tell whether a Farkas ray shows that no state keeps these `rows`, by default all."""
    if ray is None:
        return False
    if rows is not None:
        ray = np.where(np.isin(np.arange(len(ray)), rows), ray, 0)
    return safe_bound(program.without_objective(), ray) > 0
