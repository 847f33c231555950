"""A quick look at a few units, which spares most problems the search for penalties."""

import numpy as np

from ..instance import Instance


class Settings:
    # The units to look at, and the shares of them that must show each sign.
    sample, crowded, balanced = 48, 0.8, 0.9


def may_have_penalties(instance: Instance) -> bool:
    """Under one-hot groups and at-most-one pairs, most fields have one sign when half of the bits
    are set. In a squared sum, the product of the couplings round a triangle is positive."""
    if instance.formula is None or instance.formula.degree != 2:
        return False
    starts, neighbours, weights, biases = instance.network.rows
    linked = np.flatnonzero(np.diff(starts))
    units = linked[:: len(linked) // Settings.sample + 1]
    lean = balanced = 0
    for unit in units.tolist():
        own = slice(starts[unit], starts[unit + 1])
        row = weights[own].astype(float)
        if row.min() >= 0 or row.max() >= -4 * row.min() or abs(biases[unit]) >= row.max():
            lean += int(np.sign(2 * float(biases[unit]) + row.sum())) * (row.max() >= -row.min())
        a, b = np.argpartition(-np.abs(row), 1)[:2]
        first, second = neighbours[own][[a, b]].tolist()
        across = slice(starts[first], starts[first + 1])
        balanced += row[a] * row[b] * weights[across][neighbours[across] == second].sum() > 0
    return bool(
        abs(lean) > Settings.crowded * len(units) or balanced > Settings.balanced * len(units)
    )
