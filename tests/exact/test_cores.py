"""Core-guided search proves what enumeration finds, and ends when it is told to."""

import threading
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from reference import random_clauses

import coldspin as cs
from coldspin.analysis.subspace import subspace_of
from coldspin.exact.cores import _Attempt, suits_cores


def partial_maxsat(n, seed, hard_count, heaviest=9):
    soft, hard = (
        random_clauses(n, 2 * n, (1, 2, 3), seed),
        random_clauses(n, hard_count, seed=seed + 1),
    )
    weights = np.random.default_rng(seed).integers(1, heaviest + 1, len(soft))
    return cs.Problem.from_clauses(soft, weights, hard=hard)


@given(st.integers(0, 10**6), st.integers(1, 60), st.sampled_from([1, 9, 10**12]))
def test_an_attempt_ends_with_the_optimum(seed, hard_count, heaviest):
    problem = partial_maxsat(10, seed, hard_count, heaviest)
    instance, best = subspace_of(problem, None).instance, cs.solve(problem, "exhaustive")
    assert suits_cores(instance, 1)
    (attempt := _Attempt(instance)).run()
    assert attempt.is_proven == best.feasible == bool(attempt.found)
    assert not best.feasible or instance.ranks(attempt.found[-1][None]) == [(0, best.energy)]


def test_auto_proves_a_chain_of_parities():
    """Each bit is the exclusive or of the two before it, so there are only four states."""
    signs = [[-1, -1, -1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]]
    hard = [(np.arange(k, k + 3) * each).tolist() for k in range(1, 599) for each in signs]
    problem = cs.Problem.from_clauses([[k] for k in range(1, 601)], hard=hard)
    result = cs.solve(problem, time_limit=30, seed=0)
    assert (result.objective, result.proven_optimal) == (200, True)
    assert "core-guided search" in result.stages


def test_an_attempt_that_gets_nowhere_claims_nothing_and_leaves_no_thread():
    """No short proof shows that 15 pigeons need more than 14 holes."""
    holes = np.arange(1, 15 * 14 + 1).reshape(15, 14)
    hard = [[-int(a), -int(b)] for hole in holes.T for a, b in combinations(hole, 2)]
    hard += [[-1, 2, 3], [4, -20, 50]]
    problem = cs.Problem.from_clauses(holes.tolist(), hard=hard)

    class WithoutHighs(cs.Auto):
        subsolvers = tuple(row for row in cs.Auto.subsolvers if row.when != "beside")

    result = cs.solve(problem, WithoutHighs(), time_limit=0.5, seed=0)
    assert (result.objective, result.proven_optimal) == (1, False)
    assert "core-guided search" in result.stages
    for thread in (each for each in threading.enumerate() if isinstance(each, _Attempt)):
        thread.join(30)
        assert not thread.is_alive()
