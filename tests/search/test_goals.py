"""Gaps, and objectives in order of priority."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coldspin as cs

X = cs.integer("x", 4, upper=3)
STATES = np.array(list(itertools.product(range(4), repeat=4)))


@settings(max_examples=20)
@given(seed=st.integers(0, 999), scale=st.sampled_from([1e-9, 1, 1e14]), maximize=st.booleans())
def test_no_scale_of_a_later_objective_upsets_an_earlier_one(seed, scale, maximize):
    a, b, c = np.random.default_rng(seed).integers(-2, 3, (3, 4))

    def goals(x):
        return [abs(x @ a - 1), scale * (x @ b), x @ c]

    problem = cs.Problem.from_expression(goals(X), maximize).subject_to(X.sum() <= 7)
    result = cs.solve(pickle.loads(pickle.dumps(problem)), seed=0)
    best = (max if maximize else min)(goals(x) for x in STATES if x.sum() <= 7)
    assert goals(result.state) == best
    assert result.objective == problem.objective(result.state) == best[0]
    assert np.array_equal(result.objectives, problem.objective(result.states))
    assert result.proven_optimal


def test_priorities_take_amounts_variables_of_their_own_and_checkpoints(tmp_path):
    late, spend = cs.continuous("late"), cs.continuous("spend", upper=2.5)
    problem = cs.Problem.from_expression([late, 1e9 * spend + X.sum()])
    problem = problem.subject_to(late + spend >= 4, X[0] >= 1)
    for _ in range(2):
        result = cs.solve(problem, time_limit=60, checkpoint=tmp_path / "run")
        assert result.state == pytest.approx([1, 0, 0, 0, 1.5, 2.5])


def test_what_has_one_objective_refuses_several(tmp_path):
    problem = cs.Problem.from_expression([X[0], X[1]])
    for call in cs.log_partition, cs.Problem.to_dimod, lambda p: cs.write(p, tmp_path / "a.lp"):
        with pytest.raises(cs.InputError, match="several"):
            call(problem)


def test_a_run_stops_at_its_gap():
    generator, x = np.random.default_rng(0), cs.binary("x", 200)
    weights = generator.integers(1, 1000, (20, 200))
    values = weights.sum(axis=0) // 20 + generator.integers(0, 500, 200)
    problem = cs.Problem.from_expression(values @ x, maximize=True)
    result = cs.solve(problem.subject_to(weights @ x <= 25_000), time_limit=600, gap=0.05, seed=0)
    assert (result.stop_reason, result.feasible) == ("gap", True)
    assert 0 < result.gap == (result.bound - result.objective) / result.objective <= 0.05


@pytest.mark.parametrize("gap", [-0.1, 5, "1%"])
def test_a_gap_is_a_share(gap):
    with pytest.raises(cs.InputError, match="gap"):
        cs.solve(cs.Problem.from_expression(X.sum()), gap=gap)
