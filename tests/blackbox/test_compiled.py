"""Functions from `numba.njit`, which run inside the kernels."""

import itertools
import math
import os
import signal
import subprocess
import sys

import numba
import numpy as np
import pytest
from reference import assert_distributed

import coldspin as cs
from coldspin import Problem
from coldspin.blackbox import compiled
from coldspin.runtime import checkpoint
from coldspin.runtime.identity import problem_digest

WEIGHTS = np.random.default_rng(0).normal(size=(30, 30))


@numba.njit
def quadratic(state):
    total = 0.0
    for i in range(len(state)):
        for j in range(i):
            total += WEIGHTS[i, j] * state[i] * state[j]
    state[:] = 7  # A function may spoil its argument.
    return total


@numba.njit
def mixed(depth, kind, rate, order, signs):
    return (depth - 2) ** 2 / 3 + (kind != "b") + rate.sum() * signs[1, 0] + order[0] - order[2] / 2


VARIABLES = [
    cs.integer("depth", lower=-1, upper=3),
    cs.categorical("kind", values=["a", "b", "c"]),
    cs.categorical("rate", 1, values=[0.5, 0.25]),
    cs.permutation("order", 3),
    cs.spin("signs", (2, 1)),
]


def ran_in_kernels(result):
    return result.num_evaluations > 3 * len(result.evaluations)


@pytest.mark.parametrize("vartype", ["spin", "binary"])
@pytest.mark.parametrize("maximize", [False, True])
def test_the_optimum_is_found_under_a_clamp(vartype, maximize):
    problem, clamp = Problem.from_function(quadratic, 14, vartype, maximize), {3: 1, 9: 1}
    result = cs.solve(problem, clamp=clamp, seed=1)
    assert result.objective == cs.solve(problem, "exhaustive", clamp=clamp).objective
    assert ran_in_kernels(result)


@pytest.mark.parametrize("function", [mixed, mixed.py_func])
@pytest.mark.parametrize("settings", [{}, {"rule": "gibbs", "order": "random"}])
def test_one_temperature_gives_the_boltzmann_distribution_of_every_kind(function, settings):
    problem, clamp = Problem.from_function(function, VARIABLES), {("signs", 0, 0): 1}
    every = cs.solve(problem, "exhaustive", clamp=clamp, num_reads=360)
    method = cs.Annealing(schedule=[2.0] * 16, **settings)
    drawn = cs.solve(problem, method, clamp=clamp, num_reads=4000, seed=1)
    numbers = {(*state,): k for k, state in enumerate(every.states.tolist())}
    weights = np.exp(-every.energies / 2)
    assert len(numbers) == 360
    assert_distributed([numbers[*state] for state in drawn.states.tolist()], weights / sum(weights))
    assert ran_in_kernels(drawn) == (function is mixed)


def test_a_decoder_finds_the_best_order():
    length, due = np.array([3, 9, 4, 7, 2, 8, 5, 6]), np.array([9, 12, 7, 30, 25, 14, 20, 11])

    def lateness(order):
        return np.maximum(length[order].cumsum() - due[order], 0).sum()

    best = min(lateness(np.array(order)) for order in itertools.permutations(range(8)))
    for function in lateness, numba.njit(lateness):
        assert (
            cs.solve(Problem.from_function(function, cs.permutation("p", 8)), seed=0).energy == best
        )


def test_a_seed_fixes_the_result_whatever_the_threads_and_the_speed(monkeypatch):
    problem = Problem.from_function(quadratic, 30, "spin")
    first = cs.solve(problem, cs.Annealing(20), seed=5, workers=1)
    monkeypatch.setattr(compiled.Settings, "seconds", 0)
    second = cs.solve(problem, cs.Annealing(20), seed=5, workers=3)
    assert np.array_equal(first.states, second.states)
    assert np.array_equal(first.trace.energy, second.trace.energy)
    assert first.num_evaluations == second.num_evaluations


def test_what_needs_every_answer_gets_it():
    problem = Problem.from_function(quadratic, 14, "spin")
    counted = cs.solve(problem, "annealing", max_evaluations=500, seed=1)
    assert counted.num_evaluations == len(counted.evaluations) == 500
    listed = cs.solve(problem, num_solutions=3, seed=1)
    assert (
        listed.energies.tolist()
        == cs.solve(problem, "exhaustive", num_solutions=3).energies.tolist()
    )
    few = problem.subject_to(cs.Constraint(dict.fromkeys(range(14), 1), 0, 0))
    assert (cs.solve(few, cs.Annealing(9), seed=1).evaluations.states.sum(axis=1) == 0).all()


@pytest.mark.parametrize("failure", [math.nan, math.inf, -math.inf])
def test_a_failed_state_is_the_worst(failure):
    function = numba.njit(lambda s: failure if s[0] else -float(s.sum()))
    result = cs.solve(Problem.from_function(function, 40, "binary"), seed=1)
    assert (result.energy, result.state[0]) == (-39, 0)


def test_an_exception_reaches_the_caller_with_the_best_so_far():
    @numba.njit
    def fails(state):
        if state.sum() == 0:
            raise LookupError("mine")
        return state.sum()

    method = cs.Annealing(schedule=cs.Geometric(1, 0.01))
    with pytest.raises(LookupError, match="mine") as caught:
        cs.solve(Problem.from_function(fails, 60, "binary"), method, seed=1)
    assert caught.value.result.energy == 1


@pytest.mark.parametrize(
    ("function", "cause"), [(lambda s: s, "one number"), (lambda s: None, "is None")]
)
def test_an_answer_that_is_no_number_is_refused(function, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.solve(Problem.from_function(numba.njit(function), 40, "spin"))


@pytest.mark.usefixtures("interruptible")
def test_limits_and_ctrl_c_act_within_a_sweep(monkeypatch, simulated_time):
    problem, kernel, calls = (
        Problem.from_function(quadratic, 30, "spin"),
        compiled.visit_function,
        [],
    )
    method = cs.Annealing(schedule=[1.0] * 1000)

    def slow(*given):
        calls.append(given[3])
        simulated_time.now += 1
        if len(calls) == 20:
            signal.raise_signal(signal.SIGINT)
        return kernel(*given)

    monkeypatch.setattr(compiled, "visit_function", slow)
    monkeypatch.setattr(compiled.Settings, "seconds", 0)
    assert cs.solve(problem, method, time_limit=5, num_reads=1).elapsed == 5
    with pytest.raises(cs.Interrupted) as caught:
        cs.solve(problem, method, num_reads=1)
    assert max(end for _, end in calls) < 30
    assert caught.value.result.energy == problem.energy(caught.value.result.state)


def test_a_checkpoint_knows_the_function_and_carries_on(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Settings, "work_per_snapshot", 0)
    problem, method = Problem.from_function(quadratic, 30, "spin"), cs.Annealing(40)
    again = Problem.from_function(numba.njit(quadratic.py_func), 30, "spin")
    assert problem_digest(problem) == problem_digest(again)
    given = {"seed": 1, "checkpoint": tmp_path / "run", "callback_interval": 5}
    cs.solve(problem, method, callback=lambda seen: seen.sweep > 20, **given)
    sweeps = []
    resumed = cs.solve(problem, method, callback=lambda seen: sweeps.append(seen.sweep), **given)
    assert np.array_equal(resumed.states, cs.solve(problem, method, seed=1).states)
    assert sweeps[0] > 20


def test_a_parallel_function_does_not_end_the_process():
    code = """if True:
        import numba, numpy as np, coldspin as cs
        f = numba.njit(parallel=True)(lambda s: (s * np.arange(len(s))).sum())
        print(cs.solve(cs.Problem.from_function(f, 20, "binary"), workers=2, seed=0).energy)
    """
    variables = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=variables)
    assert done.stdout.strip() == b"0"
