"""Problems with a recognised structure, plain and with an addition that hardly changes them."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

import coldspin as cs

from . import family_problems, routing, scheduling
from .instances import Instances

_SECONDS, _FACTOR = 2, 3
_of = cs.Problem.from_expression


def _tours(cities: int) -> Iterator[tuple]:
    points, order = (
        np.random.default_rng(cities).random((cities, 2)),
        cs.permutation("order", cities),
    )
    distance, stops = np.rint(1e4 * cdist(points, points)), np.arange(cities)
    plain = _of(cs.lookup(distance, order, np.roll(order, -1)).sum())
    yield f"a tour of {cities:,}", plain
    yield "`order[0] == 0`", plain.subject_to(order[0] == 0)
    if cities < 1000:
        yield (
            "one stop before another",
            plain.subject_to((order == 3) @ stops <= (order == 7) @ stops),
        )


def _layout(path) -> Iterator[tuple]:
    n = int((given := family_problems.numbers(path))[0])
    (flow, distance), place = given[-2 * n * n :].reshape(2, n, n), cs.permutation("place", n)
    yield "sko100a", (plain := _of((flow * cs.lookup(distance, place[:, None], place)).sum()))
    yield "`place[0] != 3`", plain.subject_to(place[0] != 3)


def _independent_set(path) -> Iterator[tuple]:
    n, pairs = family_problems.edges(path)
    x = cs.binary("x", n)
    yield "frb59-26-2", (plain := _of(x.sum(), True).subject_to(x[pairs].sum(axis=1) <= 1))
    yield "`x[:100].sum() >= 1`", plain.subject_to(x[:100].sum() >= 1)


def _cut(problem: cs.Problem) -> Iterator[tuple]:
    x = cs.binary("x", problem.n)
    a, b = x[problem.model.of_degree(2).units.T.astype(int)]
    yield "G55", (plain := _of(cut := (a + b - 2 * a * b).sum(), True))
    yield "`x.sum() <= 3000`", plain.subject_to(x.sum() <= 3000)
    yield "the same as a penalty", _of(cut - 5 * cs.maximum(x.sum() - 3000, 0), True)
    yield "written with `abs`", _of(abs(a - b).sum(), True)


def _assignment(path) -> Iterator[tuple]:
    (m, n), rest = (given := family_problems.numbers(path))[:2].astype(int), given[2:]
    (costs, weights), x = rest[: 2 * m * n].reshape(2, m, n), cs.binary("x", (m, n))
    rows = x.sum(axis=0) == 1, (weights * x).sum(axis=1) <= rest[2 * m * n :]
    yield "d20200", _of(cost := (costs * x).sum()).subject_to(rows)
    yield (
        "a soft cap that never binds",
        _of(cost + 9 * cs.maximum(x[0].sum() - 60, 0)).subject_to(rows),
    )


def _cover(path) -> Iterator[tuple]:
    rows = family_problems.read(path, "cover").constraints[0].rows
    members, n = rows.units.reshape(len(rows.lower), -1).astype(int), rows.units.max() + 1
    x, whole, other = cs.binary("x", n), cs.integer("x", n, upper=1), cs.integer("k", upper=9)
    yield "scpcyc10", _of(x.sum()).subject_to(covers := x[members].sum(axis=1) >= 1)
    yield "integers from 0 to 1", _of(whole.sum()).subject_to(whole[members].sum(axis=1) >= 1)
    yield "one unrelated integer", _of(x.sum() + (other - 4) ** 2).subject_to(covers)


def _colouring(path) -> Iterator[tuple]:
    n, pairs = family_problems.edges(path)
    for name, count in ("le450_15c, its last colour", 15), ("`colour.max()`, from 25 colours", 25):
        colour = cs.categorical("colour", n, count)
        cost = colour.max() + 1 if count > 15 else count
        yield name, _of(cost).subject_to(colour[pairs[:, 0]] != colour[pairs[:, 1]])


def additions(instances: Instances) -> Iterator[tuple]:
    yield (
        "problem",
        f"plain, {_SECONDS} s",
        "addition",
        f"with it, {_FACTOR * _SECONDS} s",
        "worse by, %",
    )
    paths = {
        name: path for name, (path, *_) in family_problems.references(instances.folder).items()
    }
    families = [_tours(400), _tours(5000), _layout(paths["sko100a"]), _cut(instances["G55"])]
    families += [_independent_set(paths["frb59-26-2"]), _assignment(paths["d20200"])]
    families += [routing.additions(), scheduling.additions()]
    for family in [*families, _cover(paths["scpcyc10"]), _colouring(paths["le450_15c"])]:
        name, problem = next(family)
        plain = cs.solve(problem, time_limit=_SECONDS, seed=1)
        for addition, problem in family:
            found = cs.solve(problem, time_limit=_FACTOR * _SECONDS, seed=1)
            loss = 100 * (found.energy - plain.energy) / abs(plain.energy)
            shown = f"{found.objective:.0f}" if found.feasible else "infeasible"
            yield name, f"{plain.objective:.0f}", addition, shown, f"{loss:.2f}"
