"""Linear programs, their conflicts, and HiGHS beside the searches."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from reference import all_states, knapsack, random_clauses

import coldspin as cs
from coldspin.analysis.subspace import subspace_of
from coldspin.mip import highs
from coldspin.mip.conflicts import propagated_conflict
from coldspin.mip.program import program_of
from coldspin.search.auto import forms

SEEDS = st.integers(0, 10**6)


@pytest.fixture(autouse=True)
def _no_short_cut(monkeypatch):
    monkeypatch.setattr(forms, "is_enumerable", lambda instance, _: instance.n == 0)


@pytest.fixture
def children(monkeypatch):
    """The processes that are started."""
    started, start = [], subprocess.Popen
    monkeypatch.setattr(
        highs.subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1]
    )
    return started


@given(SEEDS)
def test_the_program_has_the_energy_and_the_feasible_states(seed):
    generator = np.random.default_rng(seed)
    clauses = random_clauses(6, 8, (1, 2, 3), seed)
    problem = cs.Problem.from_clauses(clauses, generator.integers(1, 9, len(clauses)))
    problem = (
        problem if seed % 2 else cs.Problem.from_qubo(generator.integers(-9, 9, (6, 6))).to_spin()
    )
    problem = problem.subject_to(cs.Constraint(generator.normal(size=problem.n), -0.5, 1))
    program, states = program_of(subspace_of(problem, None).instance), np.array(all_states(problem))
    points = np.array([program.extended(state) for state in (states > 0).astype(np.int8)])
    sums = points @ program.matrix.T
    holds = ((program.floors <= sums) & (sums <= program.ceilings)).all(axis=1)
    assert np.array_equal(holds, problem.infeasibility(states) == 0)
    assert program.offset + points @ program.costs == pytest.approx(problem.energy(states))


@given(SEEDS)
def test_a_propagated_conflict_cannot_hold(seed):
    generator, x = np.random.default_rng(seed), cs.integer("x", 3, lower=-1, upper=2)
    matrix, bounds = generator.integers(-2, 3, (6, 3)), generator.integers(-3, 3, 6)
    problem = cs.Problem.from_expression(x.sum()).subject_to(matrix @ x <= bounds)
    found = propagated_conflict(program_of(subspace_of(problem, None).instance), lambda _: True)
    rows = found and list(found.rows)
    holds = np.array(list(itertools.product(range(-1, 3), repeat=3))) @ matrix.T <= bounds
    assert rows is None or not holds[:, rows].all(axis=1).any()
    assert rows is not None or holds.any(axis=0).all()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_bound_proves_the_optimum_and_ends_the_run(workers, children):
    problem = knapsack(0, 40, rows=3)
    program = program_of(subspace_of(problem, None).instance)
    limits = scipy.optimize.LinearConstraint(program.matrix, ub=program.ceilings)
    best = scipy.optimize.milp(
        program.costs, constraints=limits, integrality=1, bounds=(0, 1), options={"mip_rel_gap": 0}
    )
    result = cs.solve(problem, time_limit=30, seed=0, workers=workers)
    assert (result.proven_optimal, result.stop_reason) == (True, "completed")
    assert result.energy == result.bound == round(best.fun)
    assert "HiGHS" in result.stages
    assert {child.poll() is None for child in children} == {False}


def test_integers_get_a_bound_in_the_sense_of_the_objective():
    x = cs.integer("x", 12, upper=1000)
    values = np.arange(11.5, 23)
    problem = cs.Problem.from_expression(values @ x, True).subject_to(np.arange(7, 19) @ x <= 703)
    result = cs.solve(problem, time_limit=30, seed=0)
    assert (result.proven_optimal, result.bound, result.objective) == (True, 1153, 1153)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_no_child_outlives_a_broken_run(error, children):
    def fail(_):
        raise error

    with pytest.raises(error):
        cs.solve(knapsack(0, 300, rows=30), time_limit=60, workers=2, callback=fail)
    assert {child.poll() is None for child in children} == {False}


@pytest.mark.parametrize("program", ["/no/such/python", "false"])
def test_the_search_goes_on_without_highs(monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    result = cs.solve(knapsack(0, 100), time_limit=0.3, workers=2)
    assert (result.feasible, "HiGHS" in result.stages) == (True, False)


@pytest.mark.parametrize("limit", [None, 30])
@pytest.mark.parametrize("form", ["bits", "categories"])
def test_a_short_staffed_day_is_named(form, limit):
    needed, rules = np.array([[2, 2], [3, 3], [2, 1]]), {}
    if form == "bits":
        x = cs.binary("x", (5, 3, 2))
        rules["one"] = x.sum(axis=2) <= 1
    else:
        x = cs.categorical("x", (5, 3), 3)[:, :, None] == np.arange(2)
    problem = cs.Problem.from_expression(((x.sum(axis=(1, 2)) - 2) ** 2).sum())
    result = cs.solve(problem.subject_to(**rules, cover=x.sum(axis=0) == needed), time_limit=limit)
    assert (result.proven_infeasible, result.bound, result.stop_reason) == (True, None, "completed")
    ones = [f"one[{nurse}, 1]" for nurse in range(5) if rules]
    assert result.conflict == (*ones, "cover[1, 0]", "cover[1, 1]")


def test_parity_needs_branch_and_bound():
    x = cs.binary("x", 30)
    rules = {name: x[k] + x[(k + 1) % 3] == 1 for k, name in enumerate("abc")}
    result = cs.solve(cs.Problem.from_expression(x.sum()).subject_to(**rules, d=x.sum() >= 5))
    assert result.conflict == ("a", "b", "c")


def test_enumeration_proves_it_too(monkeypatch):
    monkeypatch.undo()
    x = cs.binary("x", 4)
    rules = {"few": x.sum() <= 1, "other": x[2] <= x[3], "many": x[:2].sum() >= 2}
    problem = cs.Problem.from_expression(0).subject_to(**rules)
    assert cs.solve(problem).conflict == ("few", "many")
    assert cs.solve(problem, "exhaustive").proven_infeasible
    assert not cs.solve(problem, "annealing").proven_infeasible
