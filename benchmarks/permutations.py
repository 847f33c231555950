"""Tables on tours and quadratic assignments."""

import csv
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

import coldspin as cs

from .instances import Instances


def _gaps(instances: Instances, family: str, format: str, seconds: float) -> Iterator[tuple]:
    yield "instance", "size", "best known", f"gap after {seconds} s"
    folder = instances.folder / "families"
    if not folder.exists():
        return
    with (folder / "reference.csv").open() as file:
        rows = [row for row in csv.reader(file) if row[1] == family]
    for path, _, _, known in rows:
        result = cs.solve(cs.read(folder / path, format), time_limit=seconds, seed=0)
        gap = f"{result.energy / float(known) - 1:.2%}"
        yield path.split("/")[-1].split(".")[0], len(result.state), known, gap


def tours(instances: Instances) -> Iterator[tuple]:
    return _gaps(instances, "tsp", "tsplib", 2)


def large_tours(instances: Instances) -> Iterator[tuple]:
    return _gaps(instances, "large-tsp", "tsplib", 10)


def assignments(instances: Instances) -> Iterator[tuple]:
    return _gaps(instances, "qap", "qaplib", 10)


def long_tours(_: Instances) -> Iterator[tuple]:
    """Random cities in a unit square. The best figure falls towards 0.7124 as they grow many."""
    yield "cities", "length over root of cities: 2 s", "10 s", "60 s"
    for n in 1000, 5000:
        points, place = np.random.default_rng(n).random((n, 2)), cs.permutation("place", n)
        length = cs.lookup(cdist(points, points), place, place[np.roll(np.arange(n), -1)]).sum()
        problem = cs.Problem.from_expression(length)
        results = [cs.solve(problem, time_limit=seconds, seed=0) for seconds in (2, 10, 60)]
        yield n, *(f"{result.energy / n**0.5:.4f}" for result in results)
