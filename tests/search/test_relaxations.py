"""A few idle rows or terms leave a structure its own search, and never change the truth."""

import numpy as np
import pytest

import coldspin as cs
from coldspin.analysis.recovery.relaxation import relaxation_of
from coldspin.analysis.subspace import subspace_of

of = cs.Problem.from_expression
GENERATOR = np.random.default_rng(0)
ORDER, X, K = cs.permutation("order", 30), cs.binary("x", 60), cs.integer("k", upper=9)
WHOLE, COLOUR = cs.integer("x", 60, upper=1), cs.categorical("colour", 60, 3)
POINTS = GENERATOR.integers(1000, size=(30, 2))
TOUR = cs.lookup(abs(POINTS[:, None] - POINTS).sum(axis=2), ORDER, np.roll(ORDER, -1)).sum()
U = GENERATOR.integers(60, size=200)
V = (U + GENERATOR.integers(1, 60, 200)) % 60
CUT, CLASHES = -abs(X[U] - X[V]).sum(), (COLOUR[U] == COLOUR[V]).sum()
COVERS = X[U] + X[V] >= 1

# Each has the plain problem, the changed one, and what "auto" must then use.
IDLE = {
    "a fixed start": (of(TOUR), of(TOUR).subject_to(ORDER[0] == 4), "iterated local search"),
    "a barred place": (of(TOUR), of(TOUR).subject_to(ORDER[0] != 3), "iterated local search"),
    "a cap": (of(CUT), of(CUT).subject_to(X.sum() <= 45), "a relaxation without 1 row"),
    "a soft cap": (of(CUT), of(CUT + cs.maximum(X.sum() - 45, 0)), "a relaxation without 1 term"),
    "a cap on a colour": (of(CLASHES), of(CLASHES).subject_to(COLOUR.sum() <= 99), "tabu search"),
    "a contrary clause": (
        of(X.sum()).subject_to(COVERS),
        of(X.sum()).subject_to(COVERS, X[:30].sum() <= 29),
        "set covering",
    ),
    "integers for bits": (
        of(X.sum()).subject_to(COVERS),
        of(WHOLE.sum()).subject_to(WHOLE[U] + WHOLE[V] >= 1),
        "set covering",
    ),
    "an unrelated integer": (
        of(X.sum()).subject_to(COVERS),
        of(X.sum() + (K - 4) ** 2).subject_to(COVERS),
        "set covering",
    ),
}


@pytest.mark.parametrize("name", IDLE)
def test_an_idle_addition_keeps_the_search_and_the_answer(name, no_elimination):
    plain, changed, stage = IDLE[name]
    result = cs.solve(changed, seed=0)
    assert stage in result.stages
    assert result.feasible
    assert result.objective == changed.objective(result.state) == cs.solve(plain, seed=0).objective


@pytest.mark.parametrize("name", IDLE)
def test_a_relaxation_has_the_energy_of_the_whole_where_the_rest_is_spared(name):
    instance = subspace_of(IDLE[name][1], None).instance
    guess = instance.domains.clamped(np.flatnonzero(instance.domains.sizes == 10), 4).lower
    form, spares = relaxation_of(instance, lambda: guess)
    states = form.instance.domains.random(np.random.default_rng(1), 200).astype(form.instance.dtype)
    lifted = form.lift(states)
    kept = spares(lifted)
    assert kept.sum() > 100
    assert np.array_equal(
        form.instance.model.evaluate(states)[kept], instance.model.evaluate(lifted)[kept]
    )
    assert np.array_equal(
        form.instance.distances(states)[kept] > 0, instance.distances(lifted)[kept] > 0
    )
    assert np.array_equal(form.lift(form.project(lifted)), lifted)


@pytest.mark.parametrize(
    "problem", [of(CUT).subject_to(X.sum() <= 5), of(CUT + 99 * cs.maximum(X.sum() - 5, 0))]
)
def test_a_part_that_binds_is_not_left_out(problem):
    result = cs.solve(problem, seed=0)
    assert not any("relaxation" in stage for stage in result.stages)
    assert result.value(X).sum() == 5


def test_a_row_that_binds_only_at_the_optimum_is_still_kept():
    best = cs.solve(of(TOUR), seed=0)
    result = cs.solve(of(TOUR).subject_to(best.objective + 50 <= TOUR), seed=0)
    assert result.feasible
    assert result.objective >= best.objective + 50
    assert not result.proven_optimal


def test_rows_that_contradict_each_other_stay_infeasible():
    result = cs.solve(of(TOUR).subject_to(ORDER[0] == 4, ORDER[1] == 4), seed=0)
    assert not result.feasible
    assert sorted(result.state) == [*range(30)]


def test_a_row_that_a_fixing_breaks_overflows_no_table():
    problem = of(CLASHES).subject_to(COLOUR.sum() <= 99, COLOUR[0] == 1, COLOUR[0] != 1)
    assert not cs.solve(problem, seed=0).feasible
