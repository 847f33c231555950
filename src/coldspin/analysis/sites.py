"""A sum of tables listed by variable, for kernels that price one variable at a time."""

import numpy as np

from ..arrays import Array
from ..expression.forms import starts_of
from ..problem.polynomial import symmetric_matrix
from .kernels.sites import Sites
from .tables import Potts, Tables

_NO_PAIRS = np.empty((0, 2), np.int64)


def sites_of(tables: Tables, pairs: Array = _NO_PAIRS, weights: Array = _NO_PAIRS[:, 0]) -> Sites:
    """A broken row costs more than all other terms together. `pairs` are more products of bits."""
    scopes, is_hard, places, entries, (ends, prices), constant, domains = tables
    is_hard = np.repeat(is_hard, np.diff(places))
    heavy = 1 + 2 * (np.abs(entries[~is_hard]).sum() + np.abs(prices[prices < np.inf]).sum())
    entries, potts = (
        np.where(is_hard, heavy * entries, entries),
        Potts(ends, prices.clip(max=heavy)),
    )
    n, slots, lengths = tables.n, starts_of(domains.sizes), np.diff(places)
    # The product of two bits is half of their sum and of their equality, less a half.
    potts = Potts(np.concatenate([potts.ends, pairs]), np.append(potts.prices, weights / 2))
    fields = np.bincount(slots[pairs.ravel()] + 1, np.repeat(weights / 2, 2), slots[-1]).astype(
        float
    )
    members = (scopes >= 0).sum(axis=1)
    cells = np.flatnonzero(np.repeat(members == 1, lengths))
    fields[
        cells + np.repeat((slots[scopes[:, 0]] - places[:-1])[members == 1], lengths[members == 1])
    ] += entries[cells]
    constant += (
        entries[places[:-1][members == 0]].sum() - weights.sum() / 2 + fields[slots[:-1]].sum()
    )
    fields -= np.repeat(fields[slots[:-1]], domains.sizes)  # Most are then 0, which saves time.
    links, scopes = symmetric_matrix(n, potts.ends, potts.prices), scopes[members > 1]
    sizes = np.append(domains.sizes, 1)[scopes]
    strides = (sizes[:, ::-1].cumprod(axis=1)[:, ::-1] // sizes).astype(np.int32)
    users, variables = np.nonzero(scopes >= 0)[0], scopes[scopes >= 0]
    return Sites(
        domains.lower.astype(np.int32),
        domains.strides.astype(np.int32),
        np.flatnonzero(domains.sizes > 1),
        slots,
        fields,
        links.indptr.astype(np.int64),
        links.indices.astype(np.int64),
        links.data.astype(np.float64),
        starts_of(np.bincount(variables, minlength=n)),
        users[variables.argsort(kind="stable")],
        np.ascontiguousarray(scopes),
        np.ascontiguousarray(strides),
        places[:-1][members > 1],
        entries,
        float(constant),
    )
