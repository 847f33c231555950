"""The general kind of replica: what it keeps is true, and its chains keep constraints."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import coldspin as cs
from coldspin.analysis.dense_forms import with_dense_forms
from coldspin.analysis.instance import Instance
from coldspin.analysis.recovery.smoothing import smoothed
from coldspin.analysis.wiring import wiring_of
from coldspin.local.general.replicas import GeneralReplicas
from coldspin.replicas.base import Moves, Setup
from coldspin.runtime.workers import Workers


def mixture(seed):
    generator = np.random.default_rng(seed)
    x, s, order = cs.binary("x", (4, 3)), cs.spin("s", 3), cs.permutation("order", 6)
    lots, kind = cs.integer("lots", 4, -3, 9), cs.categorical("kind", 4, 3)
    cost = (generator.normal(size=(4, 3)) * x * s).sum() + abs(lots @ [1, -2, 3, 1] - 4)
    cost += cs.lookup(generator.random((6, 6)), order[:-1], order[1:]).sum() + (lots + 4)[0] ** 0.5
    cost += (kind[1:] == kind[:-1]).sum() + cs.maximum(lots, kind).max() + (lots[1] < order[0])
    return cs.Problem.from_expression(cost).subject_to(
        x.sum(axis=1) == 1, lots @ lots <= 40, order[0] + kind[0] >= 3
    )


@pytest.mark.parametrize("seed", range(5))
def test_kept_energies_and_feasibility_equal_a_fresh_evaluation(seed):
    graph, generator = mixture(seed).model, np.random.default_rng(seed)
    replicas = GeneralReplicas(
        Setup(Instance(graph), generator, Workers(1)), graph.domains.random(generator, 20)
    )
    for temperature in 5, 1, 0.2, 0:
        replicas.sweep(np.full(13, float(temperature)))
        states, energies = (
            replicas.states(),
            [replicas.energy_of(score) for score in replicas.scores],
        )
        expected = np.where(graph.distances(states) > 0, np.inf, graph.evaluate(states))
        assert energies == pytest.approx(expected)
        assert (np.sort(states[:, 15:21]) == np.arange(6)).all()
        assert ((states >= graph.domains.lower) & (states <= graph.domains.upper)).all()
    assert replicas.best_energy == pytest.approx(graph.evaluate(replicas.best()[None])[0])


@pytest.mark.parametrize("form", ["at most one", "one-hot", "categories"])
def test_an_assignment_reaches_the_optimum_however_it_is_written(form):
    wishes = np.random.default_rng(0).integers(50, size=(15, 3))
    if form == "categories":
        x, choice = cs.categorical("x", 15, 4)[:, None] == np.arange(3), []
    else:
        options = cs.binary("x", (15, 3 + (form == "one-hot")))
        x, total = options[:, :3], options.sum(axis=1)
        choice = total == 1 if form == "one-hot" else total <= 1
    problem = cs.Problem.from_expression((wishes * x).sum()).subject_to(choice, x.sum(axis=0) == 4)
    places = np.repeat(wishes, 4, axis=1)
    assert cs.solve(problem, seed=1).objective == places[linear_sum_assignment(places)].sum()


def test_tasks_on_one_machine_are_packed_without_gaps():
    times = np.array([7, 3, 9, 4, 6, 5])
    start, (a, b) = cs.integer("start", 6, upper=1000), np.triu_indices(6, 1)
    end = start + times
    problem = cs.Problem.from_expression(end.max()).subject_to(
        (end[a] <= start[b]) | (end[b] <= start[a])
    )
    assert cs.solve(problem, cs.Annealing(5000), seed=1).objective == times.sum()


@pytest.mark.parametrize("seed", range(3))
def test_wide_integers_reach_the_exact_minimum_of_a_bowl(seed):
    x = cs.integer("x", 10, upper=10**9)
    wanted = np.random.default_rng(seed).integers(10**9, size=10)
    assert cs.solve(cs.Problem.from_expression(((x - wanted) ** 2).sum()), seed=seed).objective == 0


def test_a_sweep_too_long_for_the_limit_takes_the_variables_part_by_part():
    x = cs.integer("x", 5000, upper=1)
    graph = cs.Problem.from_expression(abs(x + 1).sum()).model
    setup = Setup(Instance(graph), np.random.default_rng(0), Workers(1), time_limit=0.01)
    replicas = GeneralReplicas(setup, np.ones((1, 5000), np.int32))
    cleared = []
    for _ in range(2):
        replicas.sweep(np.zeros(1))
        cleared.append(np.flatnonzero(replicas.states()[0] == 0).tolist())
    part = len(cleared[0])
    assert 0 < part < 500
    assert cleared == [[*range(part)], [*range(2 * part)]]
    replicas.sweep(np.zeros(5000 // part))
    assert replicas.best_energy == 5000


def test_a_change_goes_all_the_way_down_a_deep_chain_if_it_has_to():
    x, generator = cs.integer("x", 300, upper=9), np.random.default_rng(0)
    level = x[0]
    for k, floor in enumerate(generator.integers(9, size=299), 1):
        level = cs.maximum(level + x[k] - 3, floor - x[k])
    graph = cs.Problem.from_expression(abs(level - 200)).model
    setup = Setup(Instance(graph), generator, Workers(1))
    replicas = GeneralReplicas(setup, graph.domains.random(generator, 3))
    replicas.sweep(np.full(7, 30.0))
    assert replicas.scores.tolist() == graph.evaluate(replicas.states()).tolist()


def _recurrences(order, seed):
    """Energies of an order with every kind of operation, in single precision and in double."""
    generator = np.random.default_rng(seed)
    times, due = (cs.lookup(generator.integers(1, 30, len(order)), order) for _ in range(2))
    ends = times.cumsum() + np.maximum.accumulate(5 * due - times.cumsum())
    late = ends - 9 * due
    whole = (due * abs(late) // 7 + late % 5 + (late > 0) + (late == 3)).sum() + (late**2).max()
    return whole, cs.maximum(late, 0).sum(), (abs(late) ** 0.5 + abs(late) ** 1.5).sum()


@given(st.integers(0, 10**6), st.integers(0, 2))
def test_batches_keep_orders_valid_and_energies_right(seed, number):
    graph = cs.Problem.from_expression(_recurrences(cs.permutation("p", 12), seed)[number]).model
    instance, generator = Instance(graph.clamped([3], [7])), np.random.default_rng(seed)
    setup = Setup(instance, generator, Workers(1), Moves(loose=True))
    replicas = GeneralReplicas(setup, instance.domains.random(generator, 3))
    assert replicas._batches
    for temperature in 1e6, 5.0, 0.0:
        before = replicas.scores
        replicas.sweep(np.full(5, temperature))
        states = replicas.states()
        assert (np.sort(states) == np.arange(12)).all()
        assert (states[:, 3] == 7).all()
        assert replicas.scores == pytest.approx(graph.evaluate(states), rel=1e-12)
        assert temperature or (replicas.scores <= before + 1e-9).all()
        assert replicas.best_score == pytest.approx(graph.evaluate(replicas.best()[None])[0])


def test_a_count_of_bins_gets_a_slope_and_is_reported_without_it():
    sizes = np.random.default_rng(0).integers(20, 101, 60)
    loads = np.bincount(cs.categorical("place", 60, 36), weights=sizes)
    problem = cs.Problem.from_expression((loads > 0).sum()).subject_to(loads <= 150)
    result = cs.solve(problem, seed=0)
    assert "a slope for 36 tests" in result.stages
    assert result.feasible
    assert result.objective == np.count_nonzero(result.value(loads)) <= -(-sizes.sum() // 150) + 1


def test_a_slope_adds_to_a_test_only_where_that_costs():
    x, weights = cs.binary("x", 10), np.arange(10) - 3
    for test in weights @ x != 4, weights @ x > 4, weights @ x <= 4:
        graph = cs.Problem.from_expression(3 * test).model
        states = graph.domains.numbered(np.arange(1024))
        plain, guided = graph.evaluate(states), smoothed(graph).instance.model.evaluate(states)
        assert (guided[plain == 0] == 0).all()
        misses = np.abs(states @ weights - 4)[plain > 0]
        assert (np.diff(guided[plain > 0][np.argsort(misses)]) >= 0).all()
        assert guided.max() > guided[plain > 0].min() >= 3


@pytest.mark.parametrize("n", [21, 32])
def test_dense_quadratic_forms_follow_their_variables_without_their_sums(n):
    generator = np.random.default_rng(n)
    (a, b), shift = generator.integers(-3, 4, (2, n, n)), generator.integers(-2, 3, n)
    extra, q = cs.binary("extra"), cs.integer("q", n, -2, 5)
    cost = abs((q - shift) @ a @ (q + 1) - 40) + 3 * extra + q.sum()
    graph = cs.Problem.from_expression(cost).subject_to(q @ b @ q + 9 * extra <= 30).model
    assert len(with_dense_forms(graph, wiring_of(graph)).dense.places) == 2
    replicas = GeneralReplicas(
        Setup(Instance(graph), generator, Workers(1)), graph.domains.random(generator, 20)
    )
    replicas.sweep(np.full(9, 30.0))
    states = replicas.states()
    expected = np.where(graph.distances(states) > 0, np.inf, graph.evaluate(states))
    assert [replicas.energy_of(score) for score in replicas.scores] == expected.tolist()
    assert np.isfinite(expected).any()
