"""Finding the penalties weight * (row'x - total)^2 that have slack bits or a linear objective.

Two bits that occur in one such square and in no other product have proportional couplings, and
those couplings spell out the row.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy

from ...arrays import Array
from ..quadratic import ROUNDING, Quadratic, owners_of, with_entries


class Settings:
    # The smallest coefficient of a row in lowest terms is at most this. With slack bits it is 1.
    largest_step = 1000
    # A total that is not read off two slack bits must be this near to what most bits imply.
    agreement = 0.25
    # Each row costs a few NumPy calls.
    most_rows = 5000


class Squares(NamedTuple):
    rows: Any
    totals: Array
    weights: Array

    @classmethod
    def joined(cls, parts: "list[Squares]") -> "Squares":
        rows, totals, weights = zip(*parts, strict=True)
        return cls(
            scipy.sparse.vstack(rows, "csr"), np.concatenate(totals), np.concatenate(weights)
        )


def find_squares(energy: Quadratic) -> Squares | None:
    couplings = energy.couplings
    twins = with_entries(couplings, _are_twins(couplings))
    labels = scipy.sparse.csgraph.connected_components(twins, directed=False)[1]
    members = np.flatnonzero(np.diff(twins.indptr))
    members = members[np.argsort(labels[members], kind="stable")]
    classes = np.split(members, np.flatnonzero(np.diff(labels[members])) + 1)
    if not len(members) or len(classes) > Settings.most_rows:
        return None
    found = {}
    for alike in classes:
        if (square := _square(energy, alike)) is not None:
            found[square.rows.indices.tobytes(), square.rows.data.tobytes()] = square
    return Squares.joined(list(found.values())) if found else None


def _are_twins(couplings: Any) -> Array:
    """Mark each entry whose two bits have proportional couplings with all the others, as two
    random projections show."""
    first, second, degrees = owners_of(couplings), couplings.indices, np.diff(couplings.indptr)
    twins = np.flatnonzero((degrees[first] == degrees[second]) & (degrees[first] > 2))
    first, second, shared = first[twins], second[twins], couplings.data[twins]
    views = np.random.default_rng(0).uniform(-1, 1, (2, couplings.shape[0]))
    (a, b), (c, d) = (
        (totals[first] - shared * view[second], totals[second] - shared * view[first])
        for view, totals in zip(views, views @ couplings, strict=True)
    )
    sizes, flags = abs(couplings).sum(axis=1), np.zeros(couplings.nnz, bool)
    flags[twins] = np.abs(a * d - b * c) <= ROUNDING / 1000 * sizes[first] * sizes[second]
    return flags


def _square(energy: Quadratic, alike: Array) -> Squares | None:
    """Return the penalty that some twins share, or None if there is none."""
    one, other = energy.couplings[alike[:2]].toarray()
    units = np.flatnonzero((one != 0) | (other != 0))
    third = units[~np.isin(units, alike[:2])][0]
    if one[third] * other[third] * (shared := one[alike[1]]) <= 0:
        return None
    one[alike[0]] = shared * one[third] / other[third]
    if (values := _in_lowest_terms(one[units])) is None:
        return None
    own = values[np.searchsorted(units, alike).clip(max=len(units) - 1)]
    weight = shared / (2 * own[0] * own[1])
    # A bit that the objective leaves alone gives the total exactly.
    implied = (own - energy.linear[alike] / (weight * own)) / 2
    exact = np.rint(implied)[np.abs(implied - np.rint(implied)) < 1e-6]
    totals, votes = np.unique(exact, return_counts=True)
    total = totals[votes.argmax()] if votes.max(initial=0) > 1 else np.rint(np.median(implied))
    is_vague = votes.max(initial=0) < 2 and np.median(np.abs(implied - total)) > Settings.agreement
    if is_vague or not np.minimum(values, 0).sum() <= total <= np.maximum(values, 0).sum():
        return None
    row = scipy.sparse.csr_array((values, units, [0, len(units)]), (1, energy.n))
    return Squares(row, np.array([total]), np.array([weight]))


def _in_lowest_terms(values: Array) -> Array | None:
    """Return whole numbers in the same proportions, the first of them positive, or None."""
    if not values.all():
        return None
    ratios, steps = values / np.abs(values).min(), np.arange(1, Settings.largest_step + 1)
    for some in ratios[:8], ratios:
        scaled = np.outer(steps, some)
        is_whole = np.abs(scaled - np.rint(scaled)) <= ROUNDING * np.abs(scaled)
        steps = steps[is_whole.all(axis=1)][:8]
    return np.rint(ratios * steps[0] * np.sign(ratios[0])) if len(steps) else None
