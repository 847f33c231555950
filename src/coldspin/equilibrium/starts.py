"""Anneals that begin in different modes, pooled by multiple importance sampling."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..problem.coefficients import finite_array
from ..runtime.session import Session
from .walkers.tilts import Tilts

# Among half of the groups, this many may have reached a cell by luck alone.
_LUCKY_GROUPS = 3


class Starts(NamedTuple):
    """Anneals begin in each of the `tilts`. A state belongs to the cell of the nearest centre."""

    tilts: Tilts
    centres: Tilts


def checked_starts(given: Any, session: Session, temperatures: int = 1) -> Starts | None:
    if given is None:
        return None
    starts, n = finite_array(given, "starts"), session.problem.n
    if starts.ndim != 2 or starts.shape[1] != n or not len(starts):
        raise InputError(f"starts must be rows of {n} log-odds, one for each variable.")
    if not session.instance.is_bits:
        session.problem.formula("starts")
    if session.instance.n != n or temperatures > 1:
        raise InputError("starts cannot be used with a clamp, or with several temperatures.")
    tilts = Tilts(np.ones(starts.shape, np.int64), starts.astype(np.float64))
    return Starts(tilts, tilts)


def pooled_log_weights(logs: Array, cells: Array) -> Array:
    """Turn log-weights [start, group, read] that estimate Z per start into a joint estimate.

    An anneal sees only the modes that it reaches. So the states are split into a cell for each
    start, and each cell is shared among the starts as their reads visit and weigh it. The shares
    add up to one and come from the other groups, which keeps each group's estimate unbiased.
    """
    count, groups, _ = logs.shape
    tops = np.full(count, -np.inf)
    np.maximum.at(tops, cells, logs)
    places = np.arange(count)[:, None, None], np.arange(groups)[:, None], cells
    visits, masses = np.zeros((2, count, groups, count))
    np.add.at(visits, places, 1)
    np.add.at(masses, places, np.exp(logs - tops[cells]))
    claims = _of_other_groups(visits) * _of_other_groups(masses)
    # A cell that no other group has visited goes to its own start.
    claims += 1e-100 * np.eye(count)[:, None] + 1e-300
    return logs + np.log(claims / claims.sum(axis=0))[places]


def _of_other_groups(values: Array) -> Array:
    """Sum [start, group, cell] values over the other groups, with the largest capped.

    One lucky read must not win a cell for a start whose other groups never get there.
    """
    sums = np.empty(values.shape)
    for half in 0, 1:
        cap = np.sort(values[:, 1 - half :: 2], axis=1)[:, -_LUCKY_GROUPS - 1 :][:, :1]
        capped = np.minimum(values, cap)
        sums[:, half::2] = (capped.sum(axis=1, keepdims=True) - capped)[:, half::2]
    return np.maximum(sums, 0)
