"""Recognising the length of a round trip through points, which needs no table of distances."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..expression.nodes import Op
from .instance import Instance
from .views import cached_view

ROUNDINGS = EXACT, NEAREST, UP, DOWN = range(4)
# The second is that of TSPLIB's pseudo-Euclidean distance.
_DIVISORS = 1.0, 10.0
_TRIED_TOURS = 3


class Points(NamedTuple):
    """The distance of two rows of `coordinates` is a `norm` of their difference, then rounded. A
    Euclidean one is divided by the root of the `divisor` first."""

    coordinates: Array
    norm: float
    divisor: float
    rounding: int

    def between(self, a: Array, b: Array) -> Array:
        gaps = self.coordinates[a] - self.coordinates[b]
        if self.norm == 2:
            lengths = np.sqrt((gaps**2).sum(axis=-1) / self.divisor)
        else:
            lengths = np.linalg.norm(gaps, self.norm, axis=-1)
        if self.rounding == EXACT:
            return lengths
        return (
            np.ceil(lengths)
            if self.rounding == UP
            else np.floor(lengths + (self.rounding == NEAREST) / 2)
        )


@cached_view
def points_of(instance: Instance) -> Points | None:
    """Take what the places of a lone permutation look up for coordinates, and find the distance
    that gives the energy of some tours, however it is written."""
    if (graph := instance.graph) is None or len(graph.rows) or graph.is_compound:
        return None
    n, orders = graph.n, graph.domains.orders
    if len(orders) != 1 or len(orders[0][0]) < n:
        return None
    steps = np.flatnonzero(graph.ops == Op.LOOKUP)
    forms = graph.forms.taken(graph.first[steps])
    if not len(steps) or (forms.lengths != 1).any() or forms.nodes.max() >= n:
        return None
    axes = np.unique(np.column_stack([graph.params[steps] + forms.constants, forms.values]), axis=0)
    if len(axes) not in (2, 3):
        return None
    coordinates = graph.tables[(axes[:, 0] + axes[:, 1] * np.arange(n)[:, None]).astype(np.intp)]
    tours = graph.domains.random(np.random.default_rng(0), _TRIED_TOURS)
    tours[0] = spatial_order(coordinates)  # Short legs may be treated otherwise.
    energies = graph.values(tours)[:, 0]
    for measure in itertools.product((2.0, 1.0, math.inf), _DIVISORS, ROUNDINGS):
        points = Points(coordinates, *measure)
        if np.allclose(points.between(tours, np.roll(tours, 1, 1)).sum(axis=1), energies, 1e-13, 0):
            return points
    return None


def spatial_order(coordinates: Array) -> Array:
    """Return an order in which most points are close to the next."""
    from scipy.spatial import KDTree  # Slow to import.

    return KDTree(coordinates, leafsize=2).indices
