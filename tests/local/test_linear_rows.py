"""The searches for linear rows, each alone against enumeration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import knapsack, linear, random_clauses

import coldspin as cs
from coldspin.analysis.recovery.reformulation import Reformulation
from coldspin.search.auto import forms

SEEDS = st.integers(0, 10**6)


@pytest.fixture(autouse=True)
def _no_short_cut(monkeypatch):
    monkeypatch.setattr(forms, "is_enumerable", lambda instance, _: instance.n == 0)


def alone(name):
    def stated(forms):
        """A relaxation may have no rows left."""
        return [Reformulation(forms.instance, is_exact=True)] * forms.instance.is_constrained

    class Alone(cs.Auto):
        subsolvers = tuple(
            row._replace(forms=stated) for row in cs.Auto.subsolvers if row.name == name
        )

    return Alone()


def assert_optimal(problem, method):
    result, best = cs.solve(problem, method, seed=0), cs.solve(problem, "exhaustive")
    assert result.feasible == best.feasible
    if best.feasible:
        assert result.energy == best.energy == result.trace.best_energy[-1]
    return result


@given(SEEDS, st.sampled_from(["cover", "packing"]))
def test_covering_finds_the_optimum(seed, kind):
    generator = np.random.default_rng(seed)
    matrix = np.array([generator.permutation(14) < size for size in generator.integers(2, 5, 16)])
    costs = generator.integers(1, generator.choice([2, 30]), 14)
    problem = linear(costs, matrix, 1) if kind == "cover" else linear(-costs, matrix, upper=1)
    assert_optimal(problem, alone("set covering"))


@given(SEEDS)
def test_weighting_finds_the_optimum_of_any_terms(seed):
    generator = np.random.default_rng(seed)
    clauses = random_clauses(10, 12, (1, 2, 3), seed)
    problem = cs.Problem.from_clauses(clauses, generator.integers(1, 9, len(clauses)))
    matrix = generator.integers(-3, 4, (3, problem.n))
    sums = matrix @ generator.integers(2, size=problem.n)
    assert_optimal(
        problem.subject_to(cs.Constraint(matrix, sums - 2, sums + 2)), alone("constraint weighting")
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_core_search_finds_the_optimum(seed):
    assert_optimal(knapsack(seed, 18), alone("tabu search of the core"))


@pytest.mark.parametrize("seed", range(8))
def test_bidding_finds_the_optimum(seed):
    generator = np.random.default_rng(seed)
    matrix = np.hstack([np.eye(6, dtype=int), generator.random((6, 14)) < 0.4])
    costs = 10 * matrix.sum(axis=0) + generator.integers(5, 20, 20)
    assert_optimal(linear(costs, matrix, 1, 1), alone("Lagrangian search"))


@given(SEEDS, st.integers(8, 17))
def test_meeting_in_the_middle_is_exact(seed, n):
    generator = np.random.default_rng(seed)
    matrix = generator.integers(-50, 50, (2, n))
    sums = matrix @ generator.integers(2, size=n) + generator.integers(2)
    result = assert_optimal(
        linear(generator.integers(-9, 9, n), matrix, sums, sums), alone("meeting in the middle")
    )
    assert result.proven_optimal == result.feasible != result.proven_infeasible


def test_a_market_split_of_forty_bits_is_solved():
    generator = np.random.default_rng(0)
    matrix = generator.integers(100, size=(5, 40))
    sums = matrix @ generator.integers(2, size=40)
    result = cs.solve(linear(np.zeros(40, int), matrix, sums, sums), seed=0)
    assert (result.feasible, result.stages) == (True, ("meeting in the middle",))


@pytest.mark.parametrize("form", ["spins", "bits", "categories"])
def test_a_grid_is_cut_straight(form):
    sites = np.random.default_rng(0).permutation(24 * 24).reshape(24, 24)
    u, v = np.hstack(
        [[sites[1:].ravel(), sites[:-1].ravel()], [sites[:, 1:].ravel(), sites[:, :-1].ravel()]]
    )
    if form == "spins":
        s = cs.spin("s", 576)
        cut, rules, least = (1 - s[u] * s[v]).sum() / 2, [s.sum() == 0], 24
    elif form == "bits":
        x = cs.binary("x", (576, 4))
        cut, least = ((x[u] - x[v]) ** 2).sum() / 2, 48
        rules = [x.sum(axis=1) == 1, x.sum(axis=0) == 144]
    else:
        part = cs.categorical("part", 576, 4)
        cut, least = (part[u] != part[v]).sum(), 48
        rules = [(part[:, None] == np.arange(4)).sum(axis=0) == 144]
    problem = cs.Problem.from_expression(cut).subject_to(rules)
    one, two = (cs.solve(problem, seed=0, workers=workers) for workers in (1, 2))
    assert (one.feasible, one.stages[1:]) == (True, ("multilevel partitioning",))
    assert least <= one.energy <= 1.1 * least
    assert np.array_equal(one.states, two.states)
