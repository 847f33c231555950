"""A quick look at a few units, which spares most problems the search for penalties."""

import numpy as np

from ...arrays import Array
from ..instance import Instance
from ..kernels.rows import Rows


class Settings:
    # The units to look at, and the shares of them that must show each sign.
    sample, crowded, balanced = 48, 0.8, 0.9
    # About so many are looked at together, however long a row is.
    entries = 2**16


def _entries(rows: Rows, units: Array) -> tuple[Array, Array]:
    """Return the neighbours and weights of some units, padded with zero weights to one length."""
    firsts, ends = (rows.starts[units + k].astype(np.intp)[:, None] for k in (0, 1))
    places = firsts + np.arange((ends - firsts).max())
    weights = rows.weights.take(places, mode="clip") * (places < ends)
    return rows.neighbours.take(places, mode="clip"), weights.astype(float)


def _signs(rows: Rows, units: Array) -> tuple[float, int]:
    """Return how the fields of some units lean, and how many are in a balanced triangle."""
    (neighbours, weights), biases = _entries(rows, units), rows.biases[units].astype(float)
    least, most = weights.min(axis=1), weights.max(axis=1)
    leaning = (most >= -least) & ((most >= -4 * least) | (np.abs(biases) >= most))
    lean = np.sign(2 * biases + weights.sum(axis=1))[leaning].sum()
    strongest = np.arange(len(units))[:, None], np.argpartition(-np.abs(weights), 1)[:, :2]
    first, second = neighbours[strongest].T
    beyond, closing = _entries(rows, first)
    third = (closing * (beyond == second[:, None])).sum(axis=1)
    return lean, int(np.count_nonzero(weights[strongest].prod(axis=1) * third > 0))


def may_have_penalties(instance: Instance) -> bool:
    """Look for signs of penalties. With half of the bits set, one-hot groups and at-most-one pairs
    give most fields one sign. In a squared sum, a triangle's couplings have a positive product."""
    if instance.formula is None or instance.formula.degree != 2:
        return False
    rows = instance.network.rows
    degrees = np.diff(rows.starts)
    if not len(linked := np.flatnonzero(degrees)):
        return False
    units = linked[:: len(linked) // Settings.sample + 1]
    size = Settings.entries // int(degrees.max()) + 1
    parts = [_signs(rows, units[first : first + size]) for first in range(0, len(units), size)]
    lean, balanced = np.sum(parts, axis=0) / len(units)
    return bool(abs(lean) > Settings.crowded or balanced > Settings.balanced)
