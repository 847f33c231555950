"""The cities that may come after each city of a tour."""

from collections.abc import Callable

import numpy as np

from ...analysis.points import Points
from ...arrays import Array

# Up to this many lie in different directions. Without those, tours of clusters were 20% too long.
_SPREAD = 5
# The most neighbours of a point in a triangulation that are looked at.
_MOST_ADJACENT = 10


def _chosen(lengths: Array, onward: Callable[[Array], Array], count: int) -> Array:
    """Choose among each city's candidates, nearest first. One is preferred unless another that is
    already chosen is nearer to it, as in a relative neighbourhood graph (Toussaint, 1980).

    `onward` gives the lengths from one candidate of each city to all of them.
    """
    each, open_, ranks = np.arange(len(lengths)), lengths.copy(), lengths.copy()
    for _ in range(_SPREAD):
        chosen = open_.argmin(axis=1)
        if not (found := open_[each, chosen] < np.inf).any():
            break
        ranks[each[found], chosen[found]], open_[each, chosen] = -np.inf, np.inf
        np.putmask(open_, onward(chosen) < lengths, np.inf)
    kept = np.argpartition(ranks, count - 1, axis=1)[:, :count]
    order = np.take_along_axis(lengths, kept, 1).argsort(axis=1, kind="stable")
    return np.take_along_axis(kept, order, 1)


def near_in_table(table: Array, count: int) -> Array:
    near, block = np.empty((len(table), count), np.uint32), 2**15 // len(table) + 1
    for first in range(0, len(table), block):
        rows = table[first : first + block].copy()
        each = np.arange(len(rows))
        rows[each, first + each] = rows[rows == -np.inf] = np.inf
        near[first : first + block] = _chosen(rows, table.__getitem__, count)
    return near


def near_in_space(points: Points, count: int) -> Array:
    """Choose among the nearest points and, in a plane, the neighbours in a triangulation."""
    from scipy.spatial import Delaunay, KDTree  # Slow to import.

    places, each = points.coordinates, np.arange(len(points.coordinates))[:, None]
    is_flat = places.shape[1] == 2
    candidates = KDTree(places).query(places, min((count + 1) * (3 - 2 * is_flat), len(places)))[1]
    if is_flat:
        # Noise keeps points on a grid or a line in general position.
        noise = np.random.default_rng(0).normal(0, 1e-6, places.shape)
        shaken = (places - places.min(axis=0)) / (np.ptp(places, axis=0).max() or 1) + noise
        starts, others = Delaunay(shaken).vertex_neighbor_vertices
        adjacent = others[
            np.minimum(starts[:-1, None] + np.arange(_MOST_ADJACENT), starts[1:, None] - 1)
        ]
        candidates = np.sort(np.hstack([candidates, adjacent]))
    lengths = points.between(each, candidates)
    lengths[(candidates == each) | (np.diff(candidates, prepend=-1) == 0)] = np.inf

    def onward(chosen: Array) -> Array:
        return points.between(candidates[each, chosen[:, None]], candidates)

    return candidates[each, _chosen(lengths, onward, count)].astype(np.uint32)
