"""Only feasible states count, in every figure that a run reports."""

import _thread
import threading
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from reference import glass_problem, random_clauses, random_products

import coldspin as cs
from coldspin import Constraint, Problem
from coldspin.analysis.network import Network
from coldspin.runtime.recorder import Recorder
from coldspin.runtime.steps import Progress


def knapsack(n=40):
    generator = np.random.default_rng(0)
    profits = np.triu(generator.integers(20, size=(n, n))) * (generator.random((n, n)) < 0.1)
    return Problem.from_qubo(profits, maximize=True).subject_to(
        Constraint(generator.integers(1, 30, n), upper=4 * n)
    )


@pytest.mark.parametrize(
    ("problem", "method"),
    [
        (knapsack(), cs.Genetic(num_generations=4, crossover="cluster")),
        (random_products(60, 200, (1, 2, 3)), "auto"),
        (Problem.from_clauses(random_clauses(60, 400, (1, 2, 3))), "auto"),
        (Problem.from_clauses(random_clauses(30, 90), hard=[[1], [-1]]), cs.MeanField(50)),
    ],
)
def test_callbacks_and_traces_report_only_what_the_result_has(problem, method):
    seen = []
    result = cs.solve(problem, method, seed=1, callback=lambda s: seen.append(s.best_energy))
    expected = result.energy if result.feasible else np.inf
    assert min(seen) == result.trace.best_energy.min() == result.trace.best_energy[-1] == expected


def test_the_trace_shows_a_false_best():
    recorder = Recorder(0.0)
    recorder.add(Progress(np.ones(3), np.array([-1.0, -9.0, -5.0 + 1e-12])), 0, 1)
    trace = recorder.trace(1, -5.0, rounding=1e-9)
    assert (trace.energy.tolist(), trace.best_energy.tolist()) == ([-1, -9, -5], [-1, -9, -9])


@pytest.mark.parametrize("method", ["auto", "annealing", "genetic", "greedy"])
@pytest.mark.parametrize("bounds", [(None, 10), (5, 10), (4990, None)])
def test_a_count_far_from_half_is_met_with_no_time_to_search(method, bounds):
    problem = Problem.from_qubo(scipy.sparse.diags(np.random.default_rng(0).normal(size=5000)))
    result = cs.solve(
        problem.subject_to(Constraint(np.ones(5000), *bounds)), method, time_limit=1e-9
    )
    assert result.feasible
    assert result.feasible_rows.all()


def test_infeasible_rows_and_results_are_marked():
    problem = Problem.from_qubo(-np.eye(2)).subject_to(Constraint([1, 1], upper=1))
    result = cs.solve(problem, "exhaustive", num_reads=4)
    assert result.feasible_rows.tolist() == [True, True, True, False]
    assert "infeasible" not in repr(result)
    impossible = cs.solve(problem.subject_to(Constraint([1, 1], lower=2)))
    assert "infeasible, 1 broken constraint," in repr(impossible)
    assert not impossible.feasible_rows.any()


@pytest.mark.parametrize(("pair_moves", "escapes"), [(True, True), (False, False)])
@pytest.mark.parametrize("linked_by", ["a coupling", "a row"])
def test_pair_moves_are_honoured_under_constraints(linked_by, pair_moves, escapes):
    """From (1, 0), only flipping both reaches the best state, (0, 1)."""
    coupled = linked_by == "a coupling"
    problem = Problem.from_qubo([[-100, 300 * coupled, 0], [0, -101, 0], [0, 0, 0]])
    row = Constraint([0, 0, 1], upper=0) if coupled else Constraint([1, 1, 0], upper=1)
    method = cs.Annealing(schedule=[1e-3], pair_moves=pair_moves)
    result = cs.solve(
        problem.subject_to(row), method, initial_states=[1, 0, 0], num_reads=99, seed=1
    )
    assert result.energy == (-101 if escapes else -100)


def test_a_black_box_with_many_short_constraints_takes_little_memory():
    n = 5000
    rows = scipy.sparse.eye(n) + scipy.sparse.eye(n, k=1)
    problem = Problem.from_function(np.sum, n, "binary").subject_to(Constraint(rows, upper=1))
    cs.solve(problem, time_limit=1e-9)
    tracemalloc.start()
    try:
        assert cs.solve(problem, time_limit=1e-9).feasible
        assert tracemalloc.get_traced_memory()[1] < 2000 * n
    finally:
        tracemalloc.stop()


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("call", [cs.solve, lambda p: cs.log_partition(p, exact=False)])
def test_ctrl_c_during_preparation_is_interrupted_with_no_result(call, monkeypatch):
    lower, threads = Network.of, threading.active_count()
    monkeypatch.setattr(Network, "of", lambda model: (_thread.interrupt_main(), lower(model))[1])
    with pytest.raises(cs.Interrupted) as caught:
        call(glass_problem(300, degree=8))
    assert (caught.value.result, threading.active_count()) == (None, threads)
