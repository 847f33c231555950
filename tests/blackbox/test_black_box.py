import math

import numpy as np
import pytest
from reference import (
    all_energies,
    as_black_box,
    assert_distributed,
    boltzmann,
    descend,
    glass,
    glass_problem,
    state_numbers,
)

import coldspin as cs
from coldspin import Problem

every_method = pytest.mark.parametrize(
    "method", ["auto", "annealing", "genetic", "greedy", "exhaustive"]
)
both_forms = pytest.mark.parametrize("vectorized", [False, True])
WEIGHTS = np.triu(np.random.default_rng(0).normal(size=(12, 12)), 1)


def quadratic(scale=1, vectorized=False):
    return Problem.from_function(
        lambda s: scale * (s @ WEIGHTS * s).sum(axis=-1), 12, "spin", vectorized=vectorized
    )


@both_forms
@pytest.mark.parametrize("method", ["annealing", "exhaustive"])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_optimum_is_found_at_any_scale(method, scale, vectorized):
    best = cs.solve(Problem.from_ising({}, WEIGHTS), "exhaustive").energy
    result = cs.solve(quadratic(scale, vectorized), method, seed=1)
    assert result.energy / scale == pytest.approx(best)
    assert result.proven_optimal == (method == "exhaustive")


@both_forms
def test_exhaustive_search_returns_the_lowest_states(vectorized):
    problem = glass_problem(10)
    result = cs.solve(as_black_box(problem, vectorized), "exhaustive", num_reads=300)
    assert result.energies.tolist() == sorted(all_energies(problem))[:300]


@both_forms
def test_greedy_search_matches_the_reference(vectorized):
    problem, start = glass_problem(20, gaussian=True), [1] * 20
    result = cs.solve(as_black_box(problem, vectorized), "greedy", initial_states=start)
    assert result.state.tolist() == descend(problem, start)


@pytest.mark.parametrize(
    ("vectorized", "settings"),
    [
        (False, {}),
        (False, {"order": "random", "pair_moves": True}),
        (True, {}),
        (True, {"rule": "gibbs", "pair_moves": True}),
        (True, {"order": "random"}),
    ],
)
def test_one_temperature_gives_the_boltzmann_distribution(vectorized, settings):
    problem = Problem.from_ising({0: 1}, glass(3))
    method = cs.Annealing(schedule=[1.5] * 25, **settings)
    box = as_black_box(problem, vectorized)
    result = cs.solve(box, method, num_reads=1500, initial_states=[1, 1, 1], seed=1)
    assert_distributed(state_numbers(result.states), boltzmann(problem, 1.5))


@every_method
@both_forms
def test_maximising_with_a_clamp_over_the_other_vartype(method, vectorized):
    problem = Problem.from_function(
        lambda x: x @ [3, -2, 1, 5], 4, "binary", maximize=True, vectorized=vectorized
    )
    result = cs.solve(problem.to_spin(), method, clamp={3: -1})
    assert (result.objective, result.energy, result.state.tolist()) == (4, -4, [1, -1, 1, -1])


@every_method
def test_the_function_may_overflow_int8_and_change_its_argument(method):
    def careless(bits):
        value = -(np.dot(bits, bits) ** 2) * 2**40
        bits[:] = 7
        return value

    result = cs.solve(Problem.from_function(careless, 12, "binary"), method, seed=1)
    assert (result.energy, result.state.sum()) == (-144 * 2**40, 12)


@every_method
def test_huge_integers_stay_exact(method):
    problem = Problem.from_function(lambda x: 2**80 + int(x.sum()), 5, "binary")
    assert cs.solve(problem, method, seed=1).energy == 2**80


@every_method
@both_forms
def test_an_exception_reaches_the_caller(method, vectorized):
    def fails(_):
        raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"):
        cs.solve(Problem.from_function(fails, 3, "spin", vectorized=vectorized), method)


@every_method
@pytest.mark.parametrize("after", [6, 60])
def test_ctrl_c_inside_the_function_gives_the_best_so_far(method, after):
    seen = []

    def function(state):
        if len(seen) == after:
            raise KeyboardInterrupt
        seen.append(int(state @ np.arange(-13, 13) ** 3))
        return seen[-1]

    with pytest.raises(cs.Interrupted) as caught:
        cs.solve(Problem.from_function(function, 26, "spin"), method, seed=1)
    assert caught.value.result.energy == min(seen)


@every_method
def test_a_slow_function_keeps_the_time_limit(method, simulated_time):
    def slow(state):
        simulated_time.now += 0.1
        return float(np.sin(state @ np.arange(26)))

    result = cs.solve(Problem.from_function(slow, 26, "binary"), method, time_limit=3, seed=1)
    assert result.stop_reason == "time_limit"
    assert 2.5 < result.elapsed < 3.11


@every_method
def test_a_target_ends_the_evaluations_at_once(method):
    seen = []

    def count(state):
        seen.append(state.sum())
        return seen[-1]

    problem = Problem.from_function(count, 14, "binary", maximize=True)
    result = cs.solve(problem, method, target=12, num_reads=1, seed=1)
    assert (result.stop_reason, result.objective) == ("target", 12)
    assert seen.index(12) == len(seen) - 1


def test_the_seed_fixes_the_result():
    first, second = (cs.solve(quadratic(), "annealing", seed=2**40, workers=w) for w in (1, 2))
    assert np.array_equal(first.states, second.states)
    assert first.schedule == second.schedule


@every_method
@pytest.mark.parametrize(
    ("function", "vectorized", "cause"),
    [
        (lambda _: math.nan, False, r"value at \[-?1, -?1\] is nan"),
        (lambda _: None, False, "is None"),
        (lambda _: "3", False, "is '3'"),
        (lambda s: s, False, "one number.*vectorized=True"),
        (lambda s: np.full(len(s), np.inf), True, r"value at \[-?1, -?1\] is inf"),
        (lambda s: s.sum(), True, r"one number for each.*shape \(\)"),
    ],
)
def test_a_bad_value_is_refused_by_place(method, function, vectorized, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.solve(Problem.from_function(function, 2, "spin", vectorized=vectorized), method)


def test_what_a_black_box_cannot_do_is_refused():
    problem = Problem.from_function(sum, 60, "spin")
    with pytest.raises(cs.InputError, match="limit is 28"):
        cs.solve(problem, "exhaustive")
    with pytest.raises(cs.InputError, match="a black box has none"):
        _ = problem.terms
    with pytest.raises(cs.InputError, match="must be a function"):
        Problem.from_function(3, 2, "spin")
