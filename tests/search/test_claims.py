"""No proof, bound, name or remembered answer enters a result unless it can be vouched for."""

import itertools
import math
import multiprocessing
import os
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coldspin as cs
from coldspin.analysis.subspace import subspace_of
from coldspin.mip import solver
from coldspin.mip.certificates import safe_bound
from coldspin.mip.program import program_of
from coldspin.problem.verdict import Claims, verdict
from coldspin.runtime import checkpoint


@pytest.mark.parametrize("seed", range(6))
def test_wide_integers_get_no_false_proof(seed):
    generator, upper = np.random.default_rng(seed), (10**7, 2 * 10**9)[seed % 2]
    x, planted = cs.integer("x", 7, upper=upper), generator.integers(upper, size=7)
    matrix, costs = generator.integers(-9, 10, (5, 7)), generator.integers(-9, 10, 7)
    problem = cs.Problem.from_expression(costs @ x).subject_to(matrix @ x == matrix @ planted)
    result = cs.solve(problem, time_limit=0.7, seed=1)
    assert not result.proven_infeasible
    assert result.bound <= costs @ planted


@given(st.integers(0, 2**32))
def test_any_multipliers_give_a_valid_bound(seed):
    generator, x = np.random.default_rng(seed), cs.integer("x", 3, lower=-2, upper=2)
    matrix, costs = generator.normal(size=(4, 3)), generator.normal(size=3)
    problem = cs.Problem.from_expression(costs @ x + 5).subject_to(matrix @ x <= 1)
    states = np.array(list(itertools.product(range(-2, 3), repeat=3)))
    lowest = problem.energy(states[(states @ matrix.T <= 1).all(axis=1)]).min()
    program = program_of(subspace_of(problem, None).instance)
    assert safe_bound(program, generator.normal(size=4)) <= lowest


def test_the_units_of_a_row_change_nothing():
    small, large = cs.integer("bytes", upper=2 * 10**9), cs.integer("megabytes", upper=10**5)
    cost = cs.Problem.from_expression(small + 3_000_000 * large)
    for row in 1e-9 * small + 1e-3 * large >= 20, small + 10**6 * large >= 2 * 10**10:
        result = cs.solve(cost.subject_to(row), time_limit=30, seed=1)
        assert (result.objective, result.proven_optimal) == (56 * 10**9, True)


@pytest.mark.parametrize("limit", [None, 0.6])
def test_highs_knows_nothing_of_permutations(limit):
    order, generator = cs.permutation("p", 14), np.random.default_rng(0)
    matrix, start = generator.integers(1, 50, (4, 14)), cs.Problem.from_expression(order[0])
    for rows in matrix @ order == matrix @ generator.permutation(14), order[:3] <= 1:
        result = cs.solve(start.subject_to(rows), time_limit=limit, seed=1)
        assert sorted(result.state) == list(range(14))
    assert not result.feasible


@pytest.mark.parametrize("place", range(3))
def test_a_broken_row_has_its_own_name(place):
    x = cs.binary("x", 50)
    rows = [("a", x.sum() == 20), ("b", x @ (np.arange(50) % 3) == 21)]
    rows.insert(place, ("real", 0.1 * x.sum() >= 5.5))
    result = cs.solve(cs.Problem.from_expression(x[0]).subject_to(**dict(rows)), seed=1)
    assert "real" in result.violations
    assert (result.conflict, result.conflict_unfinished) == (("real",), False)


def test_a_conflict_that_was_cut_short_says_so(monkeypatch):
    x = cs.integer("x", 30, upper=28)
    problem = cs.Problem.from_expression(0).subject_to(rise=x[1:] >= x[:-1] + 1)
    assert not cs.solve(problem, seed=1).conflict_unfinished
    monkeypatch.setattr(solver.Settings, "untimed_tries", 3)
    result = cs.solve(problem, seed=1)
    assert (result.proven_infeasible, result.conflict_unfinished) == (True, True)
    assert "unfinished" in repr(result)
    assert "unfinished" in result._repr_html_()


def test_claims_that_the_best_state_refutes_are_dropped():
    x = cs.binary("x", 2)
    problem = cs.Problem.from_expression(x.sum()).subject_to(some=x.sum() >= 1)
    good, bad, nothing = np.array([1, 0]), np.array([0, 0]), (False, None, False, (), False)
    assert verdict(problem, good, 1, Claims(True), True)[1:3] == (True, 1)
    assert verdict(problem, good, 1, Claims(True, bound=2), True)[1:] == nothing
    assert verdict(problem, good, 1, Claims(proven_infeasible=True), True)[1:] == nothing
    assert verdict(problem, bad, 0, Claims(True), True)[1:] == nothing


def test_highs_is_not_confused_by_its_host(monkeypatch):
    x, weights = cs.binary("x", 60), np.arange(60) * 37 % 89 + 10
    problem = cs.Problem.from_expression(-(weights % 13) @ x).subject_to(weights @ x <= 700)
    monkeypatch.setattr(sys, "path", [*sys.path, Path("somewhere")])
    assert cs.solve(problem, time_limit=60).proven_optimal
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr("subprocess.Popen", lambda *_, **__: pytest.fail("It started itself."))
    assert cs.solve(problem, time_limit=0.3).feasible


SHARED = cs.integer("x", 4, upper=6)


def term(k):
    return (SHARED[k] - k - 1) ** 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_terms_from_forked_workers_stay_apart():
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        terms = pool.map(term, range(3), chunksize=1)
    result = cs.solve(cs.Problem.from_expression(sum(terms) + term(3)))
    assert result.value(SHARED).tolist() == [1, 2, 3, 4]


def tuning(kinds, swapped=False):
    declare = [lambda: cs.categorical("kind", values=kinds), lambda: cs.integer("depth", upper=2)]
    made = {
        array.declared.name: array
        for array in (make() for make in declare[:: -1 if swapped else 1])
    }
    return cs.Problem.from_function(
        lambda kind, depth: 10 * "bca".index(kind) + (depth - 2) ** 2, [made["kind"], made["depth"]]
    )


def test_known_answers_are_matched_by_label_and_value():
    known = cs.solve(tuning(["a", "b", "c"])).evaluations
    for problem in tuning(["c", "a", "b"]), tuning(["a", "b", "c"], swapped=True):
        result = cs.solve(problem, known=known)
        assert (result.assignment, result.num_evaluations) == ({"kind": "b", "depth": 2}, 0)
    with pytest.raises(cs.InputError, match="known gives 'c' to kind"):
        cs.solve(tuning(["a", "b"]), known=known)


SETTINGS = types.ModuleType("settings")


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_checkpoint_does_not_outlive_its_functions_data(tmp_path, vectorized):
    SETTINGS.table = np.arange(16.0)
    problem = cs.Problem.from_function(
        lambda bits: SETTINGS.table[bits @ [1, 2, 4, 8]], 4, "binary", vectorized=vectorized
    )
    assert cs.solve(problem, checkpoint=tmp_path / "run").objective == 0
    SETTINGS.table[9] = -5
    if vectorized:  # It has kept no answers, so it starts again.
        assert cs.solve(problem, checkpoint=tmp_path / "run").objective == -5
    else:
        with pytest.raises(cs.InputError, match="data have changed"):
            cs.solve(problem, checkpoint=tmp_path / "run")


def test_answers_that_there_was_no_time_to_check_prove_nothing(tmp_path, monkeypatch):
    def solved(function):
        return cs.solve(
            cs.Problem.from_function(function, 6, "binary"), checkpoint=tmp_path / "run"
        )

    assert solved(np.sum).proven_optimal
    assert solved(lambda bits: bits.sum()).proven_optimal
    monkeypatch.setattr(checkpoint.Settings, "check_seconds", -1)
    for _ in range(2):
        assert not solved(lambda bits: sum(bits)).proven_optimal


def test_another_releases_proof_is_not_taken_over(tmp_path, monkeypatch):
    problem, path = cs.Problem.from_qubo(-np.eye(5)), tmp_path / "run"
    assert cs.solve(problem, time_limit=1e-9, checkpoint=path).proven_optimal
    monkeypatch.setattr(checkpoint, "build", lambda: "later")
    assert not cs.solve(problem, time_limit=1e-9, checkpoint=path).proven_optimal


def test_a_checkpoint_refuses_new_starts_and_a_second_run(tmp_path):
    problem, path = cs.Problem.from_qubo(-np.eye(3)), tmp_path / "run"

    def intrude(_):
        with pytest.raises(cs.InputError, match="another run is using it"):
            cs.solve(problem, cs.Annealing(5), checkpoint=path)
        return True

    options = {"method": cs.Annealing(5), "checkpoint": path}
    first = cs.solve(problem, initial_states=[0, 0, 0], callback=intrude, **options)
    assert first.stop_reason == "callback"
    for starts in None, [0, 0, 0]:
        assert cs.solve(problem, initial_states=starts, **options).objective == -3
    with pytest.raises(cs.InputError, match="other initial_states"):
        cs.solve(problem, initial_states=[1, 1, 1], **options)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "method", ["auto", "annealing", "genetic", "greedy", "surrogate", "exhaustive"]
)
@pytest.mark.parametrize(
    ("bad", "maximize"), [(math.nan, False), (-math.inf, False), (math.inf, True)]
)
@pytest.mark.parametrize("vectorized", [False, True])
def test_a_state_that_fails_does_not_end_the_run(method, bad, maximize, vectorized, tmp_path):
    def function(bits):
        return np.where(bits[..., 0] == 1, bad, (1 if maximize else -1) * bits.sum(axis=-1))[()]

    problem = cs.Problem.from_function(function, 6, "binary", maximize, vectorized)
    result = cs.solve(problem, method, max_evaluations=64, seed=1, checkpoint=tmp_path / "run")
    assert (result.energy, result.state.tolist()) == (-5, [0, 1, 1, 1, 1, 1])
    assert np.array_equal(result.feasible_rows, result.states[:, 0] == 0)
    assert cs.solve(problem, method, max_evaluations=64, checkpoint=tmp_path / "run").energy == -5
    assert cs.solve(problem, known=result.evaluations, max_evaluations=1).energy == -5


def test_a_state_that_fails_has_no_weight():
    problem = cs.Problem.from_function(lambda x: math.nan if x[0] else x[1], 2, "binary")
    assert cs.log_partition(problem).value == pytest.approx(math.log1p(math.exp(-1)))
    assert cs.distribution(problem).probabilities[2:].tolist() == [0, 0]
    assert not cs.sample(problem, num_samples=50, seed=1).states[:, 0].any()
