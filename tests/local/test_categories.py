"""Sums of small tables: their lowering, sweeps, mean field and the search for colourings."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import chisquare

import coldspin as cs
from coldspin.analysis.instance import Instance
from coldspin.local.categories.colouring import cross_partitions
from coldspin.local.categories.replicas import CategoryReplicas, Shares
from coldspin.local.categories.tabu import Colourings
from coldspin.replicas.base import Moves, Setup
from coldspin.runtime.workers import Workers
from coldspin.search.kinds import cheapest


def mixed(seed, constrained=False):
    """Every sort of variable and term, with 1,944 states. Odd seeds have real numbers."""
    generator = np.random.default_rng(seed)

    def draw(*shape):
        return generator.normal(size=shape) if seed % 2 else generator.integers(-3, 4, shape)

    c, k = cs.categorical("c", 4, values=3), cs.integer("k", lower=-2, upper=3)
    s, x = cs.spin("s"), cs.binary("x")
    u, v = np.triu_indices(4, 1)
    cost = (
        (draw(6) * (c[u] == c[v])).sum()
        + cs.lookup(draw(3, 3), c[u], c[v]).sum()
        + cs.lookup(draw(3, 2, 3), c[2], x, c[0])
        + cs.lookup(2 * np.eye(3) - 1, c[3], c[0]) * (seed % 3 - 1)
        + draw(1)[0] * (c[1] == 2) * (c[3] != 0) * s
        + abs(k - c[1])
        + cs.maximum(k * s, x)
        + 500 * (seed % 4 == 0) * (c[0] == c[1] + 1)
        + draw(1)[0] * k
        + 7
    )
    problem = cs.Problem.from_expression(cost, maximize=seed % 5 == 4)
    forbidden = generator.random((3, 3, 2)) < 0.3
    rows = c[:2] != c[2:], cs.lookup(forbidden, c[0], c[1], x) == 0, k + x <= 2
    return problem.subject_to(*rows) if constrained else problem


def planted(n=120, colours=5, degree=13):
    """Edges near the density at which a hidden colouring is hardest to find."""
    u, v = np.random.default_rng(0).integers(n, size=(2, n * degree * 5 // 8))
    u, v = u[u % colours != v % colours], v[u % colours != v % colours]
    return cs.categorical("colour", n, values=colours), u, v


def replicas_of(graph, size=4, moves=None):
    setup = Setup(Instance(graph), np.random.default_rng(0), Workers(1), moves or Moves())
    return CategoryReplicas(setup, setup.random_starts(size))


def all_states(graph):
    return graph.domains.numbered(np.arange(graph.domains.count))


def energies(graph, states):
    return np.where(graph.distances(states), np.inf, graph.evaluate(states))


@pytest.mark.parametrize("seed", range(12))
def test_tables_give_every_state_its_energy_and_feasibility(seed):
    graph = mixed(seed, constrained=seed >= 4).model
    if seed % 3 == 2:
        graph = graph.clamped(np.array([0, 4]), np.array([2, 1]))
    states = all_states(graph)
    setup = Setup(Instance(graph), np.random.default_rng(0), Workers(1))
    replicas = CategoryReplicas(setup, states)
    found = [replicas.energy_of(score) for score in replicas.scores]
    assert found == pytest.approx(energies(graph, states), abs=1e-9 * (seed % 2))


@pytest.mark.parametrize("seed", range(8))
def test_kept_energies_equal_fresh_ones(seed):
    graph = mixed(seed, constrained=seed >= 2).model
    replicas = replicas_of(graph)
    for temperature in 100, 3, 1, 0.3, 0, 2:
        replicas.sweep(np.full(50, float(temperature)))
        kept = [replicas.energy_of(score) for score in replicas.scores]
        assert kept == pytest.approx(energies(graph, replicas.states()))
        assert replicas.best_energy == pytest.approx(energies(graph, replicas.best()[None])[0])


@pytest.mark.parametrize("seed", [0, 1, 8])
@pytest.mark.parametrize("moves", [Moves(), Moves(gibbs=True), Moves(at_random=True)])
def test_sweeps_keep_the_boltzmann_distribution(seed, moves):
    graph, temperature, count = mixed(seed).model, 4.0, 10_000
    states, replicas = all_states(graph), replicas_of(graph, count, moves)
    replicas.sweep(np.geomspace(1000, temperature, 30))
    replicas.sweep(np.full(50, temperature))
    weights = np.exp(-(graph.evaluate(states) - graph.evaluate(states).min()) / temperature)
    both = np.unique(np.vstack([states, replicas.states()]), axis=0, return_inverse=True)[1].ravel()
    seen = np.bincount(both[len(states) :], minlength=len(states))[both[: len(states)]]
    expected = count * weights / weights.sum()
    bins = np.unique(np.where(expected < 5, -1, np.arange(len(states))), return_inverse=True)[1]
    assert chisquare(np.bincount(bins, seen), np.bincount(bins, expected)).pvalue > 1e-4


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("method", ["annealing", "genetic", "mean-field"])
def test_methods_find_the_optimum(seed, method):
    problem = mixed(seed, constrained=seed >= 2)
    result = cs.solve(problem, method, seed=seed)
    best = energies(problem.model, all_states(problem.model))
    # Mean field is deterministic once hot, so it may settle for a state that is nearly best.
    assert result.energy <= np.sort(best)[20 * (method == "mean-field")] + 1e-9
    assert result.feasible


@pytest.mark.parametrize("seed", range(6))
def test_greedy_search_ends_at_feasible_local_minima(seed):
    graph = (problem := mixed(seed, constrained=seed >= 2)).model
    result, states = cs.solve(problem, "greedy", num_reads=8, seed=seed), all_states(graph)
    assert result.feasible
    for state, energy in zip(result.states, energies(graph, result.states), strict=True):
        near = states[(states != state).sum(axis=1) == 1]
        assert energy == np.inf or energy <= energies(graph, near).min() + 1e-9


def test_mean_field_settles_where_each_softmax_agrees_with_the_others():
    c, generator = cs.categorical("c", 3, values=2), np.random.default_rng(0)
    table = generator.normal(size=(2, 2, 2))
    cost = cs.lookup(table, c[0], c[1], c[2]) + 0.7 * (c[0] == c[1])
    shares = Shares(replicas_of(cs.Problem.from_expression(cost).model, 1))
    shares.sweep(np.full(100, 1.5))
    table, means = table + 0.7 * np.eye(2)[:, :, None], shares.means()[0]
    for i in range(3):
        a, b = np.delete(np.stack([1 - means, means], axis=1), i, axis=0)
        off, on = np.moveaxis(table, i, 0) @ b @ a
        assert means[i] == pytest.approx(1 / (1 + np.exp((on - off) / 1.5)), abs=1e-3)


def test_other_structures_are_left_to_other_kinds():
    c, k = cs.categorical("c", 40, values=3), cs.integer("k", 40, lower=0, upper=1000)
    conflicts = cs.Problem.from_expression((c[1:] == c[:-1]).sum())
    for problem in (
        conflicts.subject_to(c[:3].sum() == 2),
        conflicts.subject_to((c == 0).sum() <= 5),
        cs.Problem.from_expression((c == 0).sum() ** 2),
        cs.Problem.from_expression(abs(k[1:] - k[:-1]).sum()),
        cs.Problem.from_expression((cs.permutation("p", 40) * np.arange(40)).sum()),
    ):
        setup = Setup(Instance(problem.model), np.random.default_rng(0), Workers(1))
        assert cheapest(setup, 1) is not CategoryReplicas
        with pytest.raises(cs.InputError, match="a table over a few variables"):
            cs.solve(problem, "mean-field")


def test_a_colouring_is_recognised_however_it_is_written():
    c, u, v = planted()
    nothing, colours = cs.Problem.from_expression(0 * c.sum()), np.arange(5)
    for problem in (
        cs.Problem.from_expression((c[u] == c[v]).sum()),
        cs.Problem.from_expression((c[u] != c[v]).sum(), maximize=True),
        cs.Problem.from_expression(cs.lookup(np.eye(5), c[u], c[v]).sum()),
        cs.Problem.from_expression(((c[u, None] == colours) * (c[v, None] == colours)).sum()),
        nothing.subject_to(c[u] != c[v]),
        nothing.subject_to(abs(c[u] - c[v]) >= 1),
    ):
        assert replicas_of(problem.model).name == "colouring"
        result = cs.solve(problem, seed=0)
        assert (result.state[u] != result.state[v]).all()
        assert result.proven_optimal


@pytest.mark.parametrize("hard", [False, True])
def test_tabu_search_removes_conflicts_and_scores_them_truly(hard):
    c, u, v = planted()
    problem = cs.Problem.from_expression((np.linspace(1, 2, len(u)) * (c[u] == c[v])).sum())
    graph = cs.Problem.from_expression(0 * c.sum()).subject_to(c[u] != c[v]) if hard else problem
    replicas = replicas_of(graph.model, 2)
    searches = Colourings(replicas, 2, 0, Workers(1))
    searches.start(searches.from_states(replicas.states()), np.array([10, 80]))
    for steps in 1, 1 + 200_000 // searches.moves:
        searches.advance(steps)
        colours, ranks = searches.best()
        state, score = searches.scored(colours[ranks.argmin()])
        assert replicas.energy_of(score) == pytest.approx(energies(graph.model, state[None])[0])
    assert score == ranks.min() == 0


def test_a_child_takes_the_largest_classes_of_its_parents_in_turn():
    parents = np.array([[0, 0, 0, 0, 1, 1, 2, 2, 2], [0, 1, 2, 2, 1, 1, 1, 0, 0]])
    child = cross_partitions(parents, 3, np.random.default_rng(0))
    assert child.tolist() == [0, 0, 0, 0, 1, 1, 1, 2, 2]


@pytest.mark.parametrize("method", ["auto", "annealing", "mean-field"])
def test_a_seed_fixes_the_result_for_any_workers(method):
    c, u, v = planted(80, 5, 16)
    u, v = np.append(u, np.triu_indices(6, 1)[0]), np.append(v, np.triu_indices(6, 1)[1])
    soft = cs.Problem.from_expression((c[u] == c[v]).sum())
    hard = cs.Problem.from_expression(c.sum()).subject_to(c[u[:200]] != c[v[:200]])
    with ThreadPoolExecutor(2) as executor:
        for problem in soft, hard:
            ways = {"workers": 1}, {"workers": 3}, {"executor": executor}
            results = [cs.solve(problem, method, seed=1, num_reads=3, **way) for way in ways]
            for one, other in itertools.pairwise(results):
                assert np.array_equal(one.states, other.states)
                assert np.array_equal(one.state, other.state)
            assert ("tabu search" in results[0].stages) == (method == "auto" and problem is soft)


def test_heavy_prices_are_guided_like_constraints():
    c, u, v = planted(200, 5, 11)
    wishes = np.random.default_rng(0).random((200, 5)).round(1) / 100
    cost = 1e6 * (c[u] == c[v]).sum() + cs.lookup(wishes, np.arange(200), c).sum()
    assert cs.solve(cs.Problem.from_expression(cost), "annealing", num_reads=2, seed=0).energy < 2
