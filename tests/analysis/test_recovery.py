"""Structure is found in shuffled coefficients, and each reformulation keeps the energy."""

import json

import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import all_energies, glass_problem
from typer.testing import CliRunner

import coldspin as cs
from coldspin.analysis.recovery.signs import may_have_penalties
from coldspin.analysis.recovery.structure import structure_of
from coldspin.analysis.subspace import subspace_of
from coldspin.cli import app
from coldspin.dimod import ColdspinSampler
from coldspin.search.auto import forms

SEEDS = st.integers(0, 10**6)


@pytest.fixture(autouse=True)
def _no_short_cut(monkeypatch):
    monkeypatch.setattr(forms, "is_enumerable", lambda instance, _: instance.n == 0)


def instance_of(problem):
    return subspace_of(problem, None).instance


def shuffled(Q, offset=0):
    order = np.random.default_rng(0).permutation(len(Q))
    return cs.Problem.from_qubo(Q[np.ix_(order, order)], offset)


def square(row, total):
    """The matrix of (row'x - total)^2, without its constant."""
    return np.outer(row, row) - 2 * total * np.diag(row)


def assignment(flow, distance, weight):
    n = len(flow)
    rows = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    Q = np.kron(flow, distance) + weight * sum(square(row, 1) for row in rows)
    return shuffled(Q, 2 * n * weight)


def colouring(seed, n, colours, weight):
    edges = np.triu(np.random.default_rng(seed).random((n, n)) < 0.3, 1)
    one_hot = np.kron(np.eye(n), square(np.ones(colours), 1))
    return shuffled(np.kron(weight * edges, np.eye(colours)) + one_hot, n)


def knapsack(seed, n, scale=1):
    generator = np.random.default_rng(seed)
    profits = np.triu(generator.integers(20, size=(n, n)))
    row = np.append(generator.integers(3, 9, n), [1, 2, 4, 8, 5])
    return shuffled(scale * (500 * square(row, 20) - np.pad(profits, (0, 5))), scale * 500 * 400)


def assert_keeps_energies(problem, form):
    """On the feasible states among some random ones, there and back."""
    instance, generator = form.instance, np.random.default_rng(0)
    if not instance.is_bits:
        states = instance.domains.random(generator, 50)
    else:
        states = (generator.random((2000, instance.n)) < 0.25).astype(np.int8)
        states = states[instance.constraints.distances(states) == 0]
    lifted = form.lift(states.copy())
    assert len(states)
    assert instance.model.evaluate(states) == pytest.approx(problem.model.evaluate(lifted))
    assert np.array_equal(form.project(lifted), states)


@given(SEEDS, st.sampled_from(["symmetric", "skew", "tour", "real"]))
def test_a_permutation_is_recovered_with_its_flows(seed, kind):
    flow, distance = np.random.default_rng(seed).integers(1, 9, (2, 5, 5)) * (1 - np.eye(5))
    if kind == "symmetric":
        flow, distance = flow + flow.T, distance + distance.T
    flow = np.roll(np.eye(5), 1, axis=1) if kind == "tour" else flow
    problem = assignment(flow, distance / (np.pi if kind == "real" else 1), 5000)
    seen = structure_of(instance_of(problem))
    assert may_have_penalties(instance_of(problem))
    assert seen.found == ["10 one-hot groups", "a permutation of 5"]
    assert_keeps_energies(problem, seen.choices)


@pytest.mark.parametrize("weight", [0.3, 1, 2, 10])
@pytest.mark.parametrize("vartype", ["binary", "spin"])
def test_a_colouring_is_recovered_whatever_its_conflicts_cost(weight, vartype):
    problem = colouring(1, 20, 7, weight)
    problem = problem.to_spin() if vartype == "spin" else problem
    seen = structure_of(instance_of(problem))
    assert seen.found == ["20 one-hot groups", "20 categorical variables"]
    assert_keeps_energies(problem, seen.choices)


@given(SEEDS, st.sampled_from([1, 0.1, 1e-9, 1e9]))
def test_a_squared_sum_loses_its_slack_bits(seed, scale):
    seen = structure_of(instance_of(problem := knapsack(seed, 10, scale)))
    assert seen.found == ["1 squared sum", "5 slack bits"]
    assert_keeps_energies(problem, seen.rows)


@given(SEEDS)
def test_a_fixed_count_is_recovered_under_a_dense_objective(seed):
    gains = np.triu(np.random.default_rng(seed).integers(10, size=(14, 14)), 1)
    problem = shuffled(200 * square(np.ones(14), 4) - gains, 200 * 16)
    seen = structure_of(instance_of(problem))
    assert seen.found == ["1 fixed count"]
    assert_keeps_energies(problem, seen.rows)
    assert cs.solve(problem, seed=seed).energy == cs.solve(problem, "exhaustive").energy


@pytest.mark.parametrize("mirrored", [False, True])
def test_independent_sets_and_vertex_covers_are_covers(mirrored, no_elimination):
    edges = np.triu(np.random.default_rng(2).random((16, 16)) < 0.3, 1)
    degrees = np.diag((edges + edges.T).sum(axis=0))
    problem = shuffled(2 * edges + (np.eye(16) - 2 * degrees if mirrored else -np.eye(16)))
    result = cs.solve(problem, seed=0)
    assert {f"{edges.sum()} at-most-one pairs", "a set cover"} <= set(result.stages)
    assert_keeps_energies(problem, structure_of(instance_of(problem)).cover)
    assert result.energy == min(all_energies(problem))


@pytest.mark.parametrize("weight", [1, 2, 3, 100])
def test_the_lowest_state_wins_even_if_it_breaks_a_penalty(weight):
    distance = np.random.default_rng(3).integers(2, 9, (4, 4)) * (1 - np.eye(4))
    problem = assignment(np.roll(np.eye(4), 1, axis=1), distance, weight)
    result = cs.solve(problem, seed=0)
    assert result.energy == cs.solve(problem, "exhaustive").energy
    assert (result.state.sum() == 4) == (weight == 100) or weight == 3


@given(SEEDS)
def test_nothing_is_lost_on_a_problem_that_only_looks_like_penalties(seed):
    generator = np.random.default_rng(seed)
    n, values = generator.integers(3, 11), generator.choice([0, 1, 2, 4], 3)
    Q = np.triu(generator.choice(values, (n, n)), 1) - np.diag(generator.choice(values, n))
    problem = cs.Problem.from_qubo(Q)
    assert cs.solve(problem, seed=0).energy == min(all_energies(problem))


def test_a_spin_glass_is_not_searched_for_penalties():
    assert not may_have_penalties(instance_of(glass_problem(200)))


def test_one_hot_rows_with_tables_become_categories():
    generator, x = np.random.default_rng(4), cs.binary("x", 12)
    groups = [x[:3], x[3:7], x[7:]]
    problem = cs.Problem.from_expression(x @ generator.integers(-9, 9, (12, 12)) @ x)
    problem = problem.subject_to(group.sum() == 1 for group in groups)
    seen = structure_of(instance_of(problem))
    assert seen.found == ["3 categorical variables"]
    assert_keeps_energies(problem, seen.choices)


def test_dimod_users_get_it_from_cqm_to_bqm():
    generator, x = np.random.default_rng(5), list(dimod.Binaries(range(18)))
    cqm = dimod.ConstrainedQuadraticModel()
    cqm.set_objective(-dimod.quicksum(int(generator.integers(1, 9)) * a * b for a in x for b in x))
    for _ in range(2):
        cqm.add_constraint(dimod.quicksum(int(generator.integers(2, 30)) * a for a in x) <= 100)
    found = ColdspinSampler().sample(dimod.cqm_to_bqm(cqm)[0], seed=0)
    assert found.info["stages"][0] == "2 squared sums"
    assert found.first.energy == cs.solve(cs.Problem.from_dimod(cqm), "exhaustive").energy


def test_info_says_what_was_recovered(tmp_path):
    cs.write(knapsack(0, 10), path := tmp_path / "knapsack.lp")
    shown = CliRunner().invoke(app, ["info", str(path), "--json"]).stdout
    assert json.loads(shown)["recovered"] == "1 squared sum, 5 slack bits"


def test_a_rewarded_long_product_is_found():
    terms = {tuple(range(40)): -36, tuple(range(35, 70)): -50} | {(k,): 0.5 for k in range(80)}
    assert cs.solve(cs.Problem.from_terms(terms, "binary"), seed=0).energy == -86 + 35
    alone = cs.solve(cs.Problem.from_terms({tuple(range(40)): -36}, "binary"), seed=0)
    assert (alone.energy, alone.proven_optimal) == (-36, True)
