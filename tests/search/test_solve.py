"""The arguments of `solve`."""

import numpy as np
import pytest
from reference import glass_problem

import coldspin as cs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problem": {(0, 1): 1}}, "must be a Problem"),
        ({"method": cs.Greedy}, r"Greedy\(\)"),
        ({"time_limit": 0}, "time_limit must be above zero"),
        ({"time_limit": "2"}, "time_limit must be a finite number"),
        ({"target": np.nan}, "target must be a finite number"),
        ({"num_reads": 0}, "num_reads.*at least 1"),
        ({"num_reads": True}, "num_reads must be a whole number"),
        ({"num_reads": 10**12}, "limit"),
        ({"problem": glass_problem(1000), "num_reads": 10**7}, "at most 4,294,967 reads"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"callback": 3}, "callback must be a function"),
        ({"callback_interval": 3}, "no callback"),
        ({"clamp": {9: 1}}, "clamp names 9"),
        ({"clamp": {0: 0}}, "clamp gives 0 to variable 0"),
        ({"clamp": {0: "1"}}, "clamp gives '1'"),
        ({"clamp": [1, 1, 1]}, "clamp must be a dict"),
        ({"initial_states": [1, 1]}, "3 values"),
        ({"initial_states": [1, 257, 1]}, "gives 257"),
        ({"initial_states": {0: 1, 2: 1}}, "no value for variable 1"),
        ({"initial_states": np.ones((2, 3)), "num_reads": 5}, "2 rows, but num_reads is 5"),
        ({"initial_states": np.ones((0, 3))}, "no rows"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(cs.InputError, match=message):
        cs.solve(**{"problem": glass_problem(3)} | arguments)


def test_a_target_may_differ_in_its_last_digit():
    problem = cs.Problem.from_ising([0.1, 0.7], {})
    assert problem.energy([-1, -1]) > -0.8
    assert cs.solve(problem, target=-0.8).stop_reason == "target"


def test_a_whole_target_is_exact():
    problem = cs.Problem.from_qubo([[2**55]], maximize=True)
    assert cs.solve(problem, target=2**55 + 1).stop_reason == "completed"
