"""Tours and quadratic assignments, against enumeration and fresh evaluations."""

from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest

import coldspin as cs
from coldspin.analysis.instance import Instance
from coldspin.replicas.base import Moves, Setup
from coldspin.runtime.workers import Workers
from coldspin.search.kinds import cheapest


def _pairs(table, p):
    return cs.lookup(table, p[:, None], p[None, :])


def _models(n, seed=0):
    """By name: the kind that should search it, its cost, and its clamps."""
    generator, p = np.random.default_rng(seed), cs.permutation("p", n)
    a, b, c = generator.integers(-9, 30, (3, n, n))
    even, real, ring = a + a.T, generator.random((n, n)), np.roll(np.arange(n), -1)
    shuffled = generator.permutation(n)
    following = shuffled[ring][np.argsort(shuffled)]
    u, v = generator.integers(n, size=(2, n))
    weights, path = generator.integers(1, 9, n), cs.lookup(even, p[:-1], p[1:]).sum()
    loop, one_way = (cs.lookup(table, p, p[ring]).sum() for table in (even, a))
    layout, linear = (b * _pairs(a, p)).sum(), cs.lookup(c, np.arange(n), p).sum()
    return {
        "ring": ("tour", loop, {}),
        "one-way": ("tour", one_way, {}),
        "shuffled": ("tour", cs.lookup(real, p, p[following]).sum(), {}),
        "longest": ("tour", 7 - 2.5 * loop, {}),
        "path": ("tour", path, {}),
        "one-way path": ("tour", cs.lookup(a, p[1:], p[:-1]).sum(), {}),
        "closed apart": ("tour", path + cs.lookup(even, p[0], p[-1]), {}),
        "toll": ("tour", loop + 2 * one_way, {}),
        "there and back": ("tour", 3 * one_way + cs.lookup(a, p[ring], p).sum(), {}),
        "as a matrix": ("tour", (np.eye(n)[ring] * _pairs(a, p)).sum(), {}),
        "ends": ("tour", path + cs.lookup(b[0], p[0]) + 3 * p[-1], {}),
        "depot": ("tour", loop, {2: 5}),
        "one-way depot": ("tour", one_way, {0: 0}),
        "from a depot": ("tour", path, {0: 3}),
        "between depots": ("tour", path, {0: 3, n - 1: 1}),
        "two stops": ("assignment", one_way, {1: 2, 4: 0}),
        "latency": ("assignment", (np.arange(n) * cs.lookup(a, p, p[ring])).sum(), {}),
        "layout": ("assignment", layout, {}),
        "even distances": ("assignment", (b * _pairs(even, p)).sum(), {}),
        "even flows": ("assignment", (even * _pairs(b, p)).sum() + linear, {}),
        "real": ("assignment", (real * _pairs(a, p)).sum() - linear / 3, {}),
        "large": ("assignment", 100_003 * layout, {}),
        "clamped": ("assignment", layout + linear + weights @ p, {0: 4, 3: 0, 5: 5}),
        "sparse": ("assignment", (weights * cs.lookup(a, p[u], p[v])).sum() + linear, {}),
        "arrangement": ("assignment", (weights * abs(p[u] - p[v])).sum(), {}),
        "linear": ("assignment", linear, {}),
        "two tables": ("general", layout + loop, {}),
        "bottleneck": ("general", cs.maximum(loop, one_way), {}),
    }


SPECIAL = [name for name, (kind, *_) in _models(9).items() if kind != "general"]


def _setup(cost, clamp, gibbs=False):
    graph = cs.Problem.from_expression(cost).model
    graph = graph.clamped(np.array(list(clamp), int), np.array(list(clamp.values()), int))
    return Setup(Instance(graph), np.random.default_rng(1), Workers(1), Moves(gibbs))


def _replicas(cost, clamp, size, gibbs=False):
    setup = _setup(cost, clamp, gibbs)
    return setup.instance.graph, cheapest(setup, size)(setup, setup.random_starts(size))


@pytest.mark.parametrize("name", _models(9))
def test_structure_is_recognised_however_it_is_written(name):
    kind, cost, clamp = _models(12)[name]
    assert cheapest(_setup(cost, clamp), 1).name == kind


@pytest.mark.parametrize("n", [9, 20, 130])
@pytest.mark.parametrize("name", SPECIAL)
def test_kept_energies_equal_fresh_evaluations(name, n):
    _, cost, clamp = _models(n, seed=n)[name]
    graph, replicas = _replicas(cost, clamp, 3)
    generator = np.random.default_rng(0)

    def check(lowest):
        states = np.vstack([replicas.states(), replicas.best()])
        assert (np.sort(states) == np.arange(n)).all()
        assert (states[:, list(clamp)] == list(clamp.values())).all()
        kept = [*replicas.scores, replicas.best_score]
        np.testing.assert_allclose(kept, graph.evaluate(states), rtol=1e-12, atol=1e-9)
        assert lowest[-1] == replicas.scores.min()
        return replicas.scores

    check(replicas.sweep(np.array([1e9, 20.0, 3.0])))
    mothers, taken = replicas.states(), generator.integers(2, size=(3, n), dtype=np.int8)
    replicas.load(replicas.cross(mothers, mothers[::-1], taken))
    np.testing.assert_array_equal(replicas.states()[1], mothers[1])
    scores = replicas.scores
    for move in [replicas.sweep, replicas.iterate][: 1 + ("large" not in replicas.name)] * 2:
        before, scores = scores, check(move(np.zeros(12)))
        assert (scores <= before + 1e-9).all()


@pytest.mark.parametrize("name", SPECIAL)
def test_searches_find_the_optimum_of_enumeration(name):
    n = 9 if _models(9)[name][2] else 8
    _, cost, clamp = _models(n, seed=2)[name]
    problem, free = cs.Problem.from_expression(cost), np.setdiff1d(range(n), list(clamp))
    orders = list(permutations(np.setdiff1d(range(n), list(clamp.values())).tolist()))
    states = np.empty((len(orders), n), int)
    states[:, free], states[:, list(clamp)] = orders, list(clamp.values())
    lowest, held = problem.model.evaluate(states).min(), {("p", k): v for k, v in clamp.items()}
    result = cs.solve(problem, cs.Annealing(num_sweeps=200), clamp=held, seed=0)
    assert result.energy == pytest.approx(lowest)
    replicas = _replicas(cost, clamp, 8)[1]
    if "large" not in replicas.name:
        replicas.iterate(np.zeros(300))
        assert replicas.best_score == pytest.approx(lowest)


@pytest.mark.parametrize("gibbs", [False, True])
def test_swaps_visit_states_by_their_boltzmann_weights(gibbs):
    generator, p, size = np.random.default_rng(3), cs.permutation("p", 4), 4000
    flow, distance = generator.integers(4, size=(2, 4, 4))
    graph, replicas = _replicas((flow * _pairs(distance, p)).sum(), {}, size, gibbs)
    replicas.sweep(np.full(40, 3.0))
    states = np.array(list(permutations(range(4))))
    weights = np.exp(-graph.evaluate(states) / 3)
    expected = size * weights / weights.sum()
    counts = (replicas.states()[:, None] == states).all(axis=2).sum(axis=0)
    assert (np.abs(counts - expected) < 4 * np.sqrt(expected) + 1).all()


def test_the_default_method_finds_a_planted_tour():
    """Cities on a circle are best visited in the order of their angles."""
    n, generator = 300, np.random.default_rng(4)
    points = np.exp(2j * np.pi * generator.random(n))
    p, around = cs.permutation("p", n), points[np.argsort(np.angle(points))]
    length = cs.lookup(np.abs(points[:, None] - points), p, p[np.roll(np.arange(n), 1)]).sum()
    result = cs.solve(cs.Problem.from_expression(length), seed=0)
    assert result.energy == pytest.approx(np.abs(around - np.roll(around, 1)).sum())
    assert "iterated local search" in result.stages


def test_the_default_method_finds_a_planted_assignment():
    """Minus a matrix times itself is least where the two line up."""
    generator, p = np.random.default_rng(5), cs.permutation("p", 24)
    flow, hidden = generator.integers(50, size=(24, 24)), generator.permutation(24)
    cost = -(flow[np.ix_(hidden, hidden)] * _pairs(flow, p)).sum()
    result = cs.solve(cs.Problem.from_expression(cost), seed=0)
    np.testing.assert_array_equal(result.value(p), hidden)
    assert "genetic tabu search" in result.stages


@pytest.mark.parametrize("name", ["ring", "one-way path", "real"])
def test_a_seed_gives_the_same_result_for_any_workers(name):
    problem = cs.Problem.from_expression(_models(21)[name][1])
    with ThreadPoolExecutor(2) as pool:
        choices = {"workers": 1}, {"workers": 3}, {"executor": pool, "workers": 2}
        first, *others = (cs.solve(problem, seed=6, **choice) for choice in choices)
    for other in others:
        np.testing.assert_array_equal(other.states, first.states)


@pytest.mark.parametrize("name", ["ring", "real"])
def test_a_run_does_not_depend_on_its_pieces(name):
    _, cost, clamp = _models(70)[name]
    whole, pieces = (_replicas(cost, clamp, 2)[1] for _ in range(2))
    temperatures = np.geomspace(30, 1, 200)
    for move in "sweep", "iterate":
        getattr(whole, move)(temperatures)
        for piece in np.split(temperatures, 40):
            getattr(pieces, move)(piece)
        np.testing.assert_array_equal(whole.states(), pieces.states())


def test_a_long_permutation_with_no_table_gets_none():
    p = cs.permutation("p", 50_000)
    assert cheapest(_setup(abs(p[1:] - p[:-1]).sum(), {}), 1).name == "general"


@pytest.mark.parametrize("method", ["greedy", "genetic"])
@pytest.mark.parametrize("name", ["one-way", "between depots", "clamped"])
def test_other_methods_improve_on_a_start_and_keep_clamps(name, method):
    _, cost, clamp = _models(14)[name]
    start = _replicas(cost, clamp, 1)[1]
    held = {("p", k): v for k, v in clamp.items()}
    problem = cs.Problem.from_expression(cost)
    result = cs.solve(problem, method, initial_states=start.best(), clamp=held, seed=0)
    assert result.energy == result.value(cost) < start.best_score
    assert (np.sort(result.states) == np.arange(14)).all()
    assert (result.states[:, list(clamp)] == list(clamp.values())).all()
