import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import WHOLE, all_energies, all_states, glass_problem, problems

import coldspin as cs


@given(problems(WHOLE), st.integers(1, 80))
def test_the_reads_are_the_lowest_states(problem, reads):
    result = cs.solve(problem, "exhaustive", num_reads=reads)
    assert result.proven_optimal
    assert result.energies.tolist() == sorted(all_energies(problem))[:reads]
    assert len(set(map(bytes, result.states))) == len(result.states)


@pytest.mark.parametrize("n", [11, 12, 13, 17])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("spin", [False, True])
def test_several_blocks(n, whole, spin):
    matrix = np.random.default_rng(n).normal(size=(n, n)) * 10
    matrix = matrix.round() if whole else matrix
    problem = cs.Problem.from_ising(matrix[0], matrix) if spin else cs.Problem.from_qubo(matrix)
    states = all_states(problem)
    energies = np.einsum("ki,ij,kj->k", states, matrix, states) + spin * states @ matrix[0]
    result = cs.solve(problem, "exhaustive", num_reads=50)
    assert result.energies == pytest.approx(np.sort(energies)[:50])


def test_a_huge_penalty_does_not_round_the_small_terms_away():
    small = np.random.default_rng(0).normal(size=(15, 15)) * 1e-3
    penalised = small + np.diag([1e30] + [0] * 13 + [1e30])
    result = cs.solve(cs.Problem.from_qubo(penalised), "exhaustive")
    expected = cs.solve(cs.Problem.from_qubo(small), "exhaustive", clamp={0: 0, 14: 0})
    assert np.array_equal(result.state, expected.state)


def test_near_ties_among_huge_integers_are_ranked_exactly():
    near_ties = {pair: 2**70 + k for k, pair in enumerate(itertools.combinations(range(14), 2))}
    problem = cs.Problem.from_ising({}, near_ties)
    result = cs.solve(problem, "exhaustive", num_reads=5)
    assert result.proven_optimal
    assert result.energies.tolist() == sorted(problem.energy(all_states(problem)))[:5]


def test_memory_does_not_grow_with_the_states():
    cs.solve(glass_problem(5), "exhaustive")
    tracemalloc.start()
    try:
        result = cs.solve(glass_problem(28), "exhaustive")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.proven_optimal
    assert peak < 3_000_000


def test_only_free_variables_count_against_the_limit():
    result = cs.solve(glass_problem(60), "exhaustive", clamp=dict.fromkeys(range(45), 1))
    assert result.proven_optimal
