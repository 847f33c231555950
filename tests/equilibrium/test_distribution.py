"""The exact figures, against sums over a list of all states."""

import math
import tracemalloc
from collections import Counter

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from reference import (
    REAL,
    all_energies,
    all_states,
    as_black_box,
    boltzmann,
    formulas,
    glass,
    glass_problem,
    is_broken,
    polynomials,
    problems,
    random_clauses,
    random_products,
)

import coldspin as cs
from coldspin import Problem

SMALL = st.one_of(st.integers(-9, 9), REAL)
ANY = st.one_of(problems(SMALL), polynomials(SMALL), formulas(SMALL))


def assert_matches(found, states, energies, temperature):
    logs = -np.array(energies, float) / temperature
    chances, states = scipy.special.softmax(logs), np.array(states, float)
    close = {"rel": 1e-9, "abs": 1e-9}
    assert np.array_equal(found.states, states)
    assert found.probabilities == pytest.approx(chances, **close)
    assert found.log_partition == pytest.approx(scipy.special.logsumexp(logs), **close)
    assert found.means == pytest.approx(chances @ states, **close)
    assert found.marginals == pytest.approx(chances @ (states == 1), **close)
    assert found.correlations == pytest.approx(states.T * chances @ states, **close)
    assert found.mean_energy == pytest.approx(chances @ energies, **close)
    assert found.entropy == pytest.approx(scipy.special.entr(chances).sum(), **close)
    assert found.heat_capacity == pytest.approx(chances @ (logs - chances @ logs) ** 2, **close)


@given(ANY, st.sampled_from([0.3, 1, 50]))
def test_the_distribution_matches_enumeration(problem, temperature):
    found = cs.distribution(problem, temperature)
    assert_matches(found, all_states(problem), all_energies(problem), temperature)


@pytest.mark.parametrize("vartype", ["spin", "binary"])
def test_many_chunks_with_a_clamp_on_any_number_of_workers(vartype):
    problem = random_products(20, 60, range(1, 6), vartype)
    states = all_states(problem)
    states = states[states[:, 4] == 1]
    one, two = (cs.distribution(problem, 2, clamp={4: 1}, workers=workers) for workers in (1, 2))
    assert np.array_equal(one.correlations, two.correlations)
    logs = -problem.energy(states) / 2
    assert np.array_equal(one.states, states)
    assert np.allclose(one.correlations, states.T * scipy.special.softmax(logs) @ states)
    assert one.heat_capacity == pytest.approx(np.cov(logs, aweights=one.probabilities, ddof=0))


def test_labels_with_no_order_and_black_boxes():
    problem = Problem.from_ising({"z": 1, 3: -2, "a": 0.5}, {("z", "a"): 1})
    for same in problem, as_black_box(problem), as_black_box(problem, vectorized=True):
        assert_matches(cs.distribution(same), all_states(problem), all_energies(problem), 1)


def test_hard_clauses_leave_out_the_states_that_break_them():
    hard = random_clauses(7, 9, seed=1)
    problem = Problem.from_clauses(random_clauses(7, 20), hard=hard)
    states = [s for s in all_states(problem) if not any(is_broken(c, s) for c in hard)]
    energies = problem.energy(states)
    assert_matches(cs.distribution(problem), states, energies, 1)
    assert cs.density_of_states(problem).counts.sum() == len(states)
    assert cs.log_partition(problem).value == pytest.approx(scipy.special.logsumexp(-energies))
    drawn = cs.sample(problem, num_samples=500, seed=1).states
    assert not any(is_broken(clause, state) for clause in hard for state in drawn)
    with pytest.raises(cs.InputError, match="No state meets"):
        cs.distribution(Problem.from_clauses([], hard=[[1], [-1]]))


@pytest.mark.parametrize("temperature", [1e-300, 1e-6, 1e6, 1e300])
def test_extreme_temperatures(temperature):
    problem = glass_problem(18)
    levels, found = cs.density_of_states(problem), cs.distribution(problem, temperature)
    count = levels.counts[0] if temperature < 1 else 2**18
    assert found.entropy == pytest.approx(math.log(count))
    assert found.probabilities.max() == pytest.approx(1 / count, rel=1e-3)


def test_differences_survive_beside_huge_integers():
    problem = Problem.from_ising({0: 1}, {(0, 1): 2**70})
    assert cs.distribution(problem).means[0] == pytest.approx(-math.tanh(1))
    assert cs.density_of_states(problem).energies.tolist() == sorted(all_energies(problem))


@given(st.one_of(problems(st.integers(-9, 9)), polynomials(st.integers(-(10**9), 10**9))))
def test_levels_are_counted(problem):
    found = cs.density_of_states(problem)
    counted = list(zip(found.energies.tolist(), found.counts.tolist(), strict=True))
    assert counted == sorted(Counter(all_energies(problem)).items())


@pytest.mark.parametrize("field", [1, 0.1, 1e-9 / 3])
def test_free_units_give_binomial_coefficients_in_constant_memory(field):
    problem = Problem.from_ising([field] * 25, {})
    cs.density_of_states(Problem.from_ising([field], {}))
    tracemalloc.start()
    try:
        found, streamed = cs.density_of_states(problem, clamp={0: 1}), cs.distribution(problem)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.counts.tolist() == [math.comb(24, k) for k in range(25)]
    assert streamed.means == pytest.approx(-math.tanh(field), abs=1e-12)
    assert peak < 30e6
    with pytest.raises(cs.InputError, match="limit of 24 free variables"):
        _ = streamed.states


def test_what_cannot_finish_is_refused_with_the_alternative():
    problem = Problem.from_ising({}, glass(60))
    with pytest.raises(cs.InputError, match=r"60 free variables.*limit is 36.*log_partition"):
        cs.distribution(problem)
    with pytest.raises(cs.InputError, match=r"60 free variables.*limit is 36.*an estimate"):
        cs.density_of_states(problem, exact=True)


def test_the_probabilities_are_boltzmann_factors():
    problem = glass_problem(6, gaussian=True)
    assert cs.distribution(problem, 0.7).probabilities == pytest.approx(boltzmann(problem, 0.7))
