"""No proof and no exact figure rests on rounded coefficients. The reference uses fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import all_states

import coldspin as cs
from coldspin import Problem
from coldspin.exact.routes import Routes
from coldspin.runtime.session import open_session

SIZES = st.sampled_from([1e-20, 0.1, 0.3, 0.5, 7.0, 1e16, 3e16, 1e40])
VALUES = st.tuples(SIZES, st.sampled_from([-1, 1])).map(math.prod)
TERMS = st.dictionaries(
    st.frozensets(st.integers(0, 5), min_size=1, max_size=3), VALUES, min_size=1
)


def exact_energies(problem, terms, states):
    rows = (dict(zip(problem.labels, state.tolist(), strict=True)) for state in states)
    return [
        sum(Fraction(value) * math.prod(row[u] for u in key) for key, value in terms.items())
        for row in rows
    ]


@given(TERMS, st.sampled_from(["spin", "binary"]), st.booleans())
def test_proofs_and_distributions_hold_across_sixty_orders_of_magnitude(terms, vartype, clamped):
    problem = Problem.from_terms(terms, vartype)
    clamp = {problem.labels[0]: 1} if clamped else None
    exact = cs.distribution(problem, clamp=clamp)
    energies = exact_energies(problem, terms, exact.states)
    result = cs.solve(problem, clamp=clamp)
    assert result.proven_optimal
    assert exact_energies(problem, terms, [result.state]) == [min(energies)]
    assert result.energy == pytest.approx(float(min(energies)), rel=1e-14)
    weights = np.array([math.exp(-min(energy - min(energies), 800)) for energy in energies])
    assert exact.probabilities == pytest.approx(weights / weights.sum(), abs=1e-5)
    assert exact.means == pytest.approx(weights @ exact.states / weights.sum(), abs=1e-5)


def lopsided(n):
    """Each of n bits is best set, at a cost of 0.1. One more must be set."""
    clauses = [[n + 1], *([-i] for i in range(1, n + 1)), *([i] for i in range(1, n + 1))]
    return Problem.from_clauses(clauses, [1e16] + [0.1] * n + [0.5] * n)


@pytest.mark.parametrize("n", [6, 20, 200])
def test_a_huge_clause_does_not_hide_the_small_ones(n):
    found = cs.log_partition(lopsided(n))
    assert found.exact
    assert found.value == pytest.approx(n * math.log(math.exp(-0.1) + math.exp(-0.5)))
    result = cs.solve(lopsided(n), seed=1)
    assert result.energy == pytest.approx(0.1 * n)
    assert result.trace.best_energy[-1] == result.energy


def test_small_levels_are_counted_beside_huge_ones():
    levels = cs.density_of_states(lopsided(6))
    assert levels.energies[:7] == pytest.approx(0.6 + 0.4 * np.arange(7))
    assert levels.counts[:7].tolist() == [math.comb(6, k) for k in range(7)]


def test_sums_that_would_round_are_not_called_exact():
    chain = Problem.from_ising({0: 1e18}, {(k, k + 1): 0.3 for k in range(60)})
    with pytest.raises(cs.InputError, match="within ten digits"):
        cs.sample(chain, num_samples=1, exact=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n", [24, 27])
def test_a_planted_equality_with_large_weights_is_met(n, seed):
    generator = np.random.default_rng(seed)
    weights, planted = generator.integers(1, 10**5, n), generator.integers(2, size=n)
    problem = Problem.from_qubo(generator.integers(-9, 9, (n, n)))
    total = int(weights @ planted)
    result = cs.solve(problem.subject_to(cs.Constraint(weights, total, total)))
    assert (result.feasible, result.proven_optimal) == (True, True)
    assert result.energy <= problem.energy(planted)


def test_many_temperatures_cost_a_black_box_one_enumeration():
    problem = Problem.from_function(lambda x: x.sum(axis=1), 22, "binary", vectorized=True)
    temperatures = np.linspace(1, 2, 100)
    with open_session("", problem, None, None, False) as session:
        assert Routes(session, None, temperatures, "sum").exact() is not None
    small = Problem.from_function(lambda x: x.sum(axis=1), 13, "binary", vectorized=True)
    assert cs.log_partition(small, temperatures).value == pytest.approx(
        13 * np.log1p(np.exp(-1 / temperatures))
    )


@given(st.integers(1, 40), st.integers(0, 10))
def test_the_lowest_states_are_the_same_for_any_pieces(reads, seed):
    values = np.random.default_rng(seed).choice([-0.3, 0.1, 0.2], 91)
    problem = Problem.from_ising(
        {}, dict(zip(itertools.combinations(range(14), 2), values, strict=True))
    )
    whole = cs.solve(problem, "exhaustive", num_reads=reads)
    pieces = cs.solve(
        problem, "exhaustive", num_reads=reads, callback=lambda _: None, callback_interval=1
    )
    assert np.array_equal(whole.states, pieces.states)
    assert whole.energies == pytest.approx(np.sort(problem.energy(all_states(problem)))[:reads])


@pytest.mark.parametrize("method", ["auto", "annealing", "mean-field", "genetic", "greedy"])
def test_clause_weights_beyond_int64(method):
    clauses = [[k, k + 1, k + 2] for k in range(1, 40)] + [[-1], [1]]
    problem = Problem.from_clauses(clauses, [10**19] * 40 + [3 * 10**19])
    assert cs.solve(problem, method, seed=1).energy == 10**19
