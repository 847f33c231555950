"""Small calls of the public interface that reach every kernel between them.

A kernel is compiled for the types that it is called with, so real calls are the one sure way to
compile it ahead. `tests/jit/test_other_cpus.py` checks that none is missed.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numba
import numpy as np

import coldspin as cs

from ..arrays import Array

_SEED = 0
_WEIGHTS = "signs", "whole", "real", "wide"


def _draw(shape: Any, weights: str = "whole") -> Array:
    values = np.random.default_rng(_SEED).normal(size=shape)
    if weights in ("real", "signs"):
        return values if weights == "real" else np.sign(values)
    return np.rint(values * (1e11 if weights == "wide" else 3000))


def _lattice(shape: tuple[int, ...], weights: str) -> cs.Problem:
    sites = np.arange(np.prod(shape)).reshape(shape)
    before = np.ravel([np.roll(sites, 1, axis) for axis in range(len(shape))])
    pairs = list(zip(sites.ravel().tolist() * len(shape), before.tolist(), strict=True))
    return cs.Problem.from_ising({}, dict(zip(pairs, _draw(len(pairs), weights), strict=True)))


def _products(n: int, weights: str) -> cs.Problem:
    keys = [(i, (i + 1) % n, (i + step) % n) for i, step in product(range(n), (3, 7))]
    return cs.Problem.from_terms(dict(zip(keys, _draw(2 * n, weights), strict=True)), "spin")


def _every_method(problem: cs.Problem) -> None:
    methods = cs.Annealing(3), cs.Annealing(3, order="random"), cs.MeanField(3), cs.Genetic(None, 1)
    for method, reads in product((*methods, cs.MeanField(3, update="tanh")), (1, 64)):
        cs.solve(problem, method, num_reads=reads, seed=_SEED)
    cs.solve(problem, seed=_SEED)


def sparse_problems() -> None:
    for weights in _WEIGHTS:
        _every_method(_lattice((8, 8), weights))
        cs.solve(_lattice((4, 4), weights))
    cs.solve(_lattice((10, 10, 10), "signs"), time_limit=1, seed=_SEED)


def dense_problems() -> None:
    for weights in _WEIGHTS:
        _every_method(cs.Problem.from_qubo(_draw((200, 200), weights)))
    _every_method(cs.Problem.from_qubo(_draw((200, 200)) // 100))
    _every_method(cs.Problem.from_ising({}, np.triu(_draw((200, 200), "signs"), 1)))


def long_products() -> None:
    for weights in _WEIGHTS[1:]:
        _every_method(_products(50, weights))
        cs.solve(_products(12, weights))


def linear_constraints() -> None:
    for weights in _WEIGHTS:
        dense = cs.Problem.from_qubo(_draw((64, 64), weights))
        for problem in _lattice((8, 8), weights), dense, _products(64, weights):
            cs.solve(problem.subject_to(cs.Constraint(np.arange(64), 0, 99)), cs.Annealing(3))


def structured_constraints() -> None:
    generator, x = np.random.default_rng(_SEED), cs.binary("x", 300)
    costs, sets = generator.integers(50, 99, 300), generator.random((100, 300)) < 0.04
    cheapest, dearest = (cs.Problem.from_expression(costs @ x, most) for most in (False, True))
    sizes, few = generator.integers(1, 999, (10, 300)), cs.binary("few", 40)
    side = cs.binary("side", (25, 25))
    cut = ((side[1:] - side[:-1]) ** 2).sum() + ((side[:, 1:] - side[:, :-1]) ** 2).sum()
    place = cs.binary("place", (8, 8))
    penalties = sum(((place.sum(axis) - 1) ** 2).sum() for axis in (0, 1))
    for problem in (
        cheapest.subject_to(sets @ x >= 1),
        cheapest.subject_to(sets[:60] @ x == 1),
        dearest.subject_to(sizes @ x <= 40_000),
        cs.Problem.from_expression(0).subject_to(sizes[:4, :40] @ few == sizes[:4, :20].sum(1)),
        cs.Problem.from_expression(cut).subject_to(side.sum() == 312),
        cs.Problem.from_expression((costs[:64].reshape(8, 8) * place).sum() + 999 * penalties),
    ):
        cs.solve(problem, time_limit=0.5, seed=_SEED)


def expressions() -> None:
    generator = np.random.default_rng(_SEED)
    colour, (u, v) = cs.categorical("colour", 40, values=3), generator.integers(40, size=(2, 200))
    colouring = cs.Problem.from_expression((colour[u] == colour[v]).sum())
    cs.solve(colouring, time_limit=0.2, seed=_SEED)
    cs.solve(colouring, cs.MeanField(3))
    label = cs.categorical("label", (20, 20), values=4)
    borders = (label[1:] != label[:-1]).sum() + (label[:, 1:] != label[:, :-1]).sum()
    image = ((label - _draw((20, 20), "real")) ** 2).sum() + borders
    cs.solve(cs.Problem.from_expression(image), seed=_SEED)
    cs.solve(colouring.subject_to(colour.sum() >= 1), cs.Annealing(3), num_solutions=2)
    lots, place = cs.integer("lots", 30, lower=0, upper=99), cs.permutation("place", 20)
    for energy in abs(lots @ _draw(30) - 1), lots @ _draw((30, 30)) @ lots:
        cs.solve(cs.Problem.from_expression(energy), cs.Annealing(3))
    for table in (abs(_draw((20, 20), weights)) for weights in _WEIGHTS):
        cs.solve(
            cs.Problem.from_expression(abs(cs.lookup(table[0] % 9, place).cumsum() - 40).sum())
        )
        for each in table, table + table.T:
            tour = cs.lookup(each, place, place[np.roll(np.arange(20), 1)])
            layout = each * cs.lookup(each, place[:, None], place[None, :])
            for cost in tour, layout:
                cs.solve(cs.Problem.from_expression(cost.sum()), time_limit=0.05, seed=_SEED)


def clause_learning() -> None:
    x = cs.integer("x", 30, upper=99)
    problem = cs.Problem.from_expression(x.max()).subject_to(cs.all_different(x))
    cs.solve(problem, time_limit=0.2, seed=_SEED)


def routes_and_tasks() -> None:
    places = abs(_draw((2, 13)))
    table, routes = np.hypot(*(places[:, None] - places[..., None])), cs.sequences("routes", 12, 3)
    length, extra = cs.lookup(table, routes.previous, np.arange(12)).sum(), cs.binary("extra")
    cs.solve(cs.Problem.from_expression(length + extra * routes.length[0]), cs.Annealing(3))
    start, tour = cs.integer("start", 12, upper=999), cs.permutation("tour", 13)
    apart, end = cs.no_overlap(start, 9, np.arange(12) % 3), (start + 9).max()
    for cost in end + extra, end + extra + 99 * apart:
        cs.solve(cs.Problem.from_expression(cost).subject_to(apart), time_limit=0.1, seed=_SEED)
    legs = np.diff(cs.lookup(places, [[0], [1]], np.append(tour, tour[0])))
    cs.solve(cs.Problem.from_expression(abs(legs).sum()), time_limit=0.05, seed=_SEED)


def black_boxes() -> None:
    for variables in cs.binary("x", 30), cs.permutation("order", 30):
        for function in np.argmax, numba.njit(lambda state: state.argmax()):
            problem = cs.Problem.from_function(function, variables)
            for method in cs.Annealing(2), cs.Genetic(8, 2):
                cs.solve(problem, method, seed=_SEED)


def sampling() -> None:
    colour, lots = cs.categorical("colour", (6, 6), values=3), cs.integer("lots", 9, 0, 99)
    unlike = (colour[1:] != colour[:-1]).sum() + (colour[:, 1:] != colour[:, :-1]).sum()
    ferromagnet = cs.Problem.from_ising({}, {(k, (k + 1) % 40): -1 for k in range(40)})
    layered = cs.Problem.from_qubo(np.pad(_draw((10, 40), "real"), ((0, 40), (10, 0))))
    tables = [cs.Problem.from_expression(cost) for cost in (unlike, abs(lots.sum() - 50))]
    tables.append(tables[0].subject_to([(colour == k).sum() == 12 for k in range(3)]))
    bits = cs.binary("bits", 40)
    tables.append(cs.Problem.from_expression(bits[1:] @ bits[:-1]).subject_to(bits.sum() == 20))
    polynomials = [_lattice((6, 6), w) for w in _WEIGHTS] + [_products(40, w) for w in _WEIGHTS[1:]]
    for problem in *polynomials, ferromagnet, layered, _lattice((14, 14), "signs"), *tables:
        for exact in None, False:
            cs.sample(problem, 2.0, num_samples=64, exact=exact, time_limit=0.2, seed=_SEED)
            cs.log_partition(problem, 2.0, exact=exact, time_limit=0.2, seed=_SEED)


def learning() -> None:
    from ..learn import RBM, BoltzmannClassifier, BoltzmannMachine

    rows = _draw((64, 12)) > 0
    for machine in RBM(8, n_iter=2), BoltzmannMachine(4, n_iter=2):
        machine.fit(rows).score_samples(rows)
        machine.transform(rows)
    RBM(256, n_iter=1, batch_size=64).fit(_draw((64, 256), "real") > 1)
    BoltzmannClassifier(n_iter=2).fit(rows, rows[:, 0]).predict(rows)
    BoltzmannMachine(0, learning="pseudolikelihood").fit(_draw((64, 64), "real") > 1.5)
    table = np.where(rows, _draw((64, 12), "real"), np.nan)
    RBM(8, n_iter=2).fit(table).complete(table)
    BoltzmannMachine(4, n_iter=2).fit(table).sample()
    BoltzmannClassifier(n_iter=2).fit(table, rows[:, 0]).predict(table)


def dimod_samplers() -> None:
    from ..dimod import SimulatedAnnealingSampler

    SimulatedAnnealingSampler().sample_ising({}, {(0, 1): 1})


EXERCISES: tuple[Callable[[], None], ...] = (
    linear_constraints,
    sampling,
    expressions,
    routes_and_tasks,
    sparse_problems,
    clause_learning,
    long_products,
    structured_constraints,
    dense_problems,
    learning,
    black_boxes,
    dimod_samplers,
)
