"""The core of a problem with a linear energy and a few long rows: the bits that the linear
relaxation leaves in doubt (Puchinger, Raidl and Pferschy, 2010)."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ...analysis.instance import Instance
from ...analysis.quadratic import matrix_of
from ...analysis.views import cached_view
from ...arrays import LANES, Array
from ...runtime.clock import loaded


class Settings:
    # A move looks at every row, and the relaxation is solved at once, so it must be small.
    most_rows, most_entries, least_density = 100, 60_000, 0.25
    units_per_second = 40_000
    # The core has whole vectors of columns, with at least this many for each tight row.
    columns_per_row = 2
    # A row that the relaxation does not need is priced at this share of the usual.
    least_price = 0.2


class Knapsack(NamedTuple):
    """The rows values'x <= bounds over the `units` of the core, where the last row is the score
    less the `offset`. Other bits are as in `base`."""

    values: Array
    bounds: Array
    prices: Array
    relaxation: Array
    units: Array
    base: Array
    offset: int


def is_knapsack(instance: Instance, limit: float | None) -> bool:
    """Tell whether the energy is linear under a few long rows, with time for its relaxation."""
    if limit is not None and instance.n > Settings.units_per_second * limit:
        return False
    if instance.constraints is None or instance.formula is None or instance.formula.degree != 1:
        return False
    rows = instance.constraints.simplified
    cells, is_few = len(rows.lower) * instance.n, 0 < len(rows.lower) <= Settings.most_rows
    is_weighted = len(rows.lower) == 1 or bool((np.abs(rows.values) > 1).any())
    is_full = Settings.least_density * cells <= len(rows.units) <= Settings.most_entries
    return is_few and is_weighted and is_full


@cached_view
def core_of(instance: Instance) -> Knapsack | None:
    """Solve the relaxation and return its core, or None if it has no solution."""
    assert instance.constraints is not None
    rows, costs = instance.constraints.simplified, instance.network.rows.biases.astype(np.int64)
    values = np.vstack([matrix := matrix_of(rows, instance.n).toarray(), -matrix])
    bounds = np.append(rows.upper, -rows.lower)
    binding = np.maximum(values, 0).sum(axis=1) > bounds
    values, bounds = values[binding], bounds[binding]
    sizes, size = np.abs(values).max(axis=1), np.abs(costs).max()
    # HiGHS's presolve takes minutes on one long row.
    found = loaded("scipy.optimize").linprog(
        costs / size,
        values / sizes[:, None],
        bounds / sizes,
        bounds=(0, 1),
        options={"presolve": False},
    )
    if not found.success:
        return None
    prices = -found.ineqlin.marginals
    doubts = np.abs(found.lower.marginals + found.upper.marginals)
    count = Settings.columns_per_row * int(np.count_nonzero(prices)) + 1
    units = np.argsort(doubts, kind="stable")[: count + -count % LANES - 1]
    base = np.rint(found.x).astype(np.int8)
    base[units] = 0
    prices = np.maximum(prices, Settings.least_price * (prices.mean() or 1))
    return Knapsack(
        np.vstack([values, costs])[:, units],
        np.append(bounds - values @ base, 0),
        np.append(prices / sizes, 1 / size),
        found.x[units],
        units,
        base,
        int(costs @ base),
    )


def greedy_state(instance: Instance) -> Array:
    """Set the bits that gain most for their share of the rows, for as long as all fit. With few
    rows and very many bits, no search gets as near in the same time."""
    state, model = np.zeros(instance.n, np.int8), instance.formula
    if instance.constraints is None or model is None or model.degree != 1:
        return state
    rows, costs = instance.constraints.simplified, instance.network.rows.biases
    if len(rows.lower) > Settings.most_rows or rows.values.min(initial=0) < 0:
        return state
    fractions = rows.values / np.maximum(rows.upper, 1)[rows.owners]
    shares = np.bincount(rows.units, fractions, instance.n)
    order = np.argsort(costs / (shares + 1e-100))[: np.count_nonzero(costs < 0)]
    matrix = matrix_of(rows, instance.n)

    def overflows(count: int) -> bool:
        state[order[:count]], state[order[count:]] = 1, 0
        return bool((matrix @ state > rows.upper).any())

    overflows(max(bisect_left(range(len(order) + 1), True, key=overflows) - 1, 0))
    return state
