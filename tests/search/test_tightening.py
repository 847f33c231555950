"""A largest value as the objective, brought down by ever tighter bounds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coldspin as cs
from coldspin.analysis.peaks import peaks_of
from coldspin.analysis.subspace import subspace_of


def planted(declare, n=90, colours=4, seed=0):
    """A graph that needs just so many colours, as it has a clique of them."""
    pairs = np.random.default_rng(seed).integers(n, size=(7 * n, 2))
    pairs = np.vstack([pairs, np.argwhere(np.ones((colours, colours)))])
    u, v = pairs[pairs[:, 0] % colours != pairs[:, 1] % colours].T
    colour = declare("colour", n)
    return cs.Problem.from_expression(2 * colour.max() + 1).subject_to(colour[u] != colour[v])


KINDS = [
    lambda name, n: cs.categorical(name, n, 12),
    lambda name, n: cs.integer(name, n, upper=11),
]


@pytest.mark.parametrize("declare", KINDS)
def test_the_fewest_colours_are_found(declare):
    result = cs.solve(planted(declare), seed=0)
    assert (result.objective, result.feasible, result.proven_optimal) == (7, True, False)
    assert "tightening" in result.stages


def test_a_clamp_sets_a_floor():
    result = cs.solve(planted(KINDS[0]), clamp={("colour", 50): 6}, seed=0)
    assert (result.objective, result.state[50], result.feasible) == (13, 6, True)


def test_a_stopped_run_carries_on_to_the_same_end(tmp_path):
    problem, options = planted(KINDS[0]), {"seed": 0, "checkpoint": tmp_path / "run"}
    stopped = cs.solve(
        problem, callback=lambda seen: seen.sweep > 9, callback_interval=3, **options
    )
    assert stopped.stop_reason == "callback"
    assert np.array_equal(cs.solve(problem, **options).states, cs.solve(problem, seed=0).states)


@given(st.integers(2, 40), st.integers(0, 4))
def test_only_a_rising_function_of_one_maximum_has_peaks(n, case):
    x = cs.integer("x", n + 1, upper=5)
    costs = [x[1:].max(), -x.max(), x.max() + x[0], (x + np.arange(n + 1)).max(), x.min()]
    peaks = peaks_of(subspace_of(cs.Problem.from_expression(costs[case]), None).instance)
    assert peaks is None if case else peaks.tolist() == [*range(1, n + 1)]
