"""Recognising the length of a round trip through points, which needs no table of distances."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..expression import lookup, permutation
from ..expression.graph import Graph
from ..expression.nodes import Op
from ..expression.variables import Layout, Variables
from .instance import Instance
from .subgraph import subgraph
from .views import Remainder, cached_view, without

ROUNDINGS = EXACT, NEAREST, UP, DOWN = range(4)
# The second is that of TSPLIB's pseudo-Euclidean distance.
_DIVISORS = 1.0, 10.0
_TRIED_TOURS = 3
MAX_TABLE = math.isqrt(2**27)
"""The distances between so many points fill a gibibyte."""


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
    """Return the points, if their round trip is the whole problem."""
    graph = instance.graph
    is_free = graph and not len(graph.rows) and graph.domains.sizes.min(initial=graph.n) == graph.n
    return round_trip(graph) if graph and is_free else None


def round_trip(graph: Graph) -> Points | None:
    """Take what the places of a lone permutation look up for coordinates, and find the distance
    that gives the energy of some tours, however it is written."""
    n, orders = graph.n, graph.domains.orders
    if graph.is_compound or len(orders) != 1 or graph.domains.permutations.min() < 0:
        return None
    graph = subgraph(without(graph, Remainder(np.arange(len(graph.rows)))))[0]
    steps = np.flatnonzero(graph.ops == Op.LOOKUP)
    forms = graph.forms.taken(graph.first[steps])
    if not len(steps) or (forms.lengths != 1).any() or forms.nodes.max() >= n:
        return None
    axes = np.unique(np.column_stack([graph.params[steps] + forms.constants, forms.values]), axis=0)
    if len(axes) not in (2, 3):
        return None
    coordinates = graph.tables[(axes[:, 0] + axes[:, 1] * np.arange(n)[:, None]).astype(np.intp)]
    tours = np.random.default_rng(0).permuted(np.tile(np.arange(n), (_TRIED_TOURS, 1)), axis=1)
    tours[0] = spatial_order(coordinates)  # Short legs may be treated otherwise.
    energies = graph.values(tours)[:, 0]
    for measure in itertools.product((2.0, 1.0, math.inf), _DIVISORS, ROUNDINGS):
        points = Points(coordinates, *measure)
        if np.allclose(points.between(tours, np.roll(tours, 1, 1)).sum(axis=1), energies, 1e-13, 0):
            return points
    return None


def tabled(graph: Graph, points: Points) -> Graph:
    """Return the round trip with a table of distances, and with the graph's clamps."""
    cities, order = np.arange(graph.n), permutation("order", graph.n)
    table = np.array([points.between(cities[k], cities) for k in cities])
    length = lookup(table, order, order[np.roll(cities, -1)]).sum()
    return replace(
        Graph.of(Layout(b for b in order.blocks if isinstance(b, Variables)), [length]),
        domains=graph.domains,
    )


def spatial_order(coordinates: Array) -> Array:
    """Return an order in which most points are close to the next."""
    from scipy.spatial import KDTree  # Slow to import.

    return KDTree(coordinates, leafsize=2).indices
