"""Clause learning within the default search."""

import threading

import numpy as np
import pytest

import coldspin as cs


def golomb(marks):
    x, (a, b) = cs.integer("x", marks, upper=marks * marks), np.triu_indices(marks, 1)
    rows = x[0] == 0, x[1:] > x[:-1], cs.all_different(x[b] - x[a])
    return cs.Problem.from_expression(x[-1]).subject_to(*rows)


@pytest.mark.parametrize("workers", [1, 2, 4])
def test_it_proves_an_optimum_and_leaves_no_thread_at_work(workers):
    before = set(threading.enumerate())
    result = cs.solve(golomb(7), time_limit=600, workers=workers, seed=0)
    assert (result.objective, result.bound, result.proven_optimal) == (25, 25, True)
    assert "clause learning" in result.stages
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


def test_it_proves_that_nothing_is_feasible():
    problem = golomb(7)
    result = cs.solve(problem.subject_to(problem.formulation.energy < 25), time_limit=600)
    assert result.proven_infeasible


def test_on_solution_hears_ever_better_feasible_states_and_can_stop_the_run():
    problem, heard = golomb(7), []
    result = cs.solve(problem, time_limit=600, on_solution=heard.append)
    objectives = [snapshot.best_objective for snapshot in heard]
    assert objectives == sorted(set(objectives), reverse=True)
    assert objectives[-1] == result.objective
    for snapshot in heard:
        assert not problem.violations(snapshot.states[0])
        assert snapshot.states[0, -1] == snapshot.best_objective
    stopped = cs.solve(golomb(12), time_limit=600, on_solution=lambda _: True)
    assert (stopped.stop_reason, stopped.feasible) == ("callback", True)


def test_a_checkpoint_carries_on_with_the_companion(tmp_path):
    options = {"time_limit": 2, "checkpoint": tmp_path / "run", "workers": 2}
    first = cs.solve(golomb(12), callback=lambda now: now.time > 0.8, **options)
    assert first.stop_reason == "callback"
    assert cs.solve(golomb(12), **options).objective <= first.objective
