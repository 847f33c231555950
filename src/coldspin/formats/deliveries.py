"""The vehicle routing problem that a VRPLIB or Solomon file states."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import choice
from ..errors import InputError
from ..expression import lookup, maximum, sequences
from ..problem import Problem

ROUNDINGS = "nearest", "tenths", "exact"


class Deliveries(NamedTuple):
    """Sites by their `numbers` in the file, of which one is the `depot`. `windows` has when the
    service at each may start, and a route may take no more than `longest`, service included."""

    numbers: Sequence[int]
    depot: int
    distances: Array
    demands: Array
    capacity: float
    vehicles: int | None
    services: Array
    windows: Array | None = None
    longest: float = math.inf
    is_metric: bool = True


def euclidean(points: Array, rounding: str) -> Array:
    """Return the distances between points, whose coordinates lie along the first axis."""
    from scipy.spatial.distance import cdist  # Slow to import.

    exact = cdist(points.T, points.T)
    if choice("rounding", rounding, ROUNDINGS) == "exact":
        return exact
    return np.floor(exact + 0.5) if rounding == "nearest" else np.floor(10 * exact) / 10


def routing_problem(given: Deliveries, maximize: bool) -> Problem:
    order = np.append(np.delete(np.arange(len(given.numbers)), given.depot), given.depot)
    if not (n := len(order) - 1):
        raise InputError("it has no customers.")
    items, distances = np.arange(n), given.distances[np.ix_(order, order)]
    demands, services = given.demands[order[:n]], np.append(given.services[order[:n]], 0)
    count = min(given.vehicles or n, n)
    if given.is_metric and given.windows is None and given.longest == math.inf and given.capacity:
        # Two routes that are at most half full could be joined at no cost.
        count = min(count, 2 * math.ceil(demands.sum() / given.capacity) + 1)
    routes = sequences("routes", [given.numbers[k] for k in order[:n]], count)
    legs, back = lookup(distances, routes.previous, items), lookup(distances[:, n], routes.last)
    rows = {"capacity": routes.sum(demands) <= given.capacity}
    trips = distances + services[:, None]
    if given.longest < math.inf:
        spent = routes.accumulate(lambda time, before, item: time + lookup(trips, before, item))
        rows["duration"] = spent + trips[:n, n] <= given.longest
    if given.windows is not None:
        ready, due = given.windows[:, order]
        begin = routes.accumulate(
            lambda time, before, item: maximum(time + lookup(trips, before, item), ready[:n]),
            initial=ready[n],
        )
        rows |= {"due": begin <= due[:n], "return": begin + trips[:n, n] <= due[n]}
    return Problem.from_expression(legs.sum() + back.sum(), maximize).subject_to(rows)
