import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from reference import all_states, descend, glass_problem, problems

import coldspin as cs


@given(problems(st.integers(-4, 4)))
def test_greedy_follows_the_chapter(problem):
    starts = np.repeat(all_states(problem), 2, axis=0)
    expected = [descend(problem, start.tolist()) for start in starts]
    in_lanes = cs.solve(problem, "greedy", initial_states=starts)
    assert sorted(in_lanes.states.tolist()) == sorted(expected)
    assert cs.solve(problem, "greedy", initial_states=starts[0]).states.tolist() == expected[:1]


def test_every_read_ends_in_a_local_minimum():
    problem = glass_problem(200, gaussian=True)
    result = cs.solve(problem, "greedy", seed=1)
    for state, energy in zip(result.states, result.energies, strict=True):
        assert problem.energy(state * (1 - 2 * np.eye(200))).min() > energy


def test_a_descent_goes_on_for_as_long_as_it_must():
    """Each sweep turns one more spin, against the direction of the sweep."""
    chain = cs.Problem.from_ising({299: -1000}, {(i, i + 1): -(i + 1) for i in range(299)})
    assert (cs.solve(chain, "greedy", initial_states=[-1] * 300).state == 1).all()
