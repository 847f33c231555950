"""Variable elimination in `solve`, whole and on forests."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coldspin as cs
from coldspin.search.auto import forms


def hidden_chain(seed, steps, values):
    """Return a hidden Markov chain and its lowest energy, by Viterbi's method."""
    generator, z = np.random.default_rng(seed), cs.categorical("z", steps, values)
    moves, sights = 3 * generator.random((values, values)), generator.random((steps, values))
    cost = cs.lookup(moves, z[:-1], z[1:]).sum() + cs.lookup(sights, np.arange(steps), z).sum()
    best = sights[0]
    for sight in sights[1:]:
        best = (best[:, None] + moves).min(axis=0) + sight
    return cs.Problem.from_expression(cost), best.min()


def test_a_long_chain_is_solved_with_a_proof():
    problem, lowest = hidden_chain(0, 800, 12)
    result = cs.solve(problem, seed=0)
    assert (result.stages, result.proven_optimal) == (("variable elimination",), True)
    assert result.energy == pytest.approx(lowest)


def test_forests_reach_the_optimum_that_annealing_misses(no_elimination):
    problem, lowest = hidden_chain(0, 800, 12)
    assert cs.solve(problem, "annealing", seed=0).energy > lowest + 1e-6
    assert cs.solve(problem, seed=0).energy == pytest.approx(lowest)


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.booleans())
def test_tables_with_constraints_agree_with_enumeration(monkeypatch, seed, maximize):
    monkeypatch.setattr(forms, "is_enumerable", lambda instance, _: instance.n == 0)
    generator, x = np.random.default_rng(seed), cs.integer("x", 8, lower=1, upper=3)
    u, v, w = np.array([generator.permutation(8)[:3] for _ in range(6)]).T
    cost = cs.lookup(generator.integers(-9, 9, (4, 4, 4)), x[u], x[v], x[w]).sum()
    problem = cs.Problem.from_expression(cost + x.sum(), maximize).subject_to(x[u[:2]] != x[v[:2]])
    result = cs.solve(problem, seed=0)
    assert (result.feasible, result.proven_optimal) == (True, True)
    assert result.objective == cs.solve(problem, "exhaustive").objective
