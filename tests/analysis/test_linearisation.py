"""A linearised graph has the states, the energies and the optimum of the graph."""

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st

import coldspin as cs
from coldspin.analysis.recovery.linearisation import linearised
from coldspin.analysis.subspace import as_written, subspace_of
from coldspin.mip.program import program_of

of = cs.Problem.from_expression
X, K, C = cs.binary("x", 3), cs.integer("k", 2, lower=-2, upper=2), cs.categorical("c", 2, 3)


def random_model(seed):
    """Add convex costs, and a few terms of any shape, which may spoil that."""
    generator = np.random.default_rng(seed)
    atoms = np.concatenate([X, K, C == 1, cs.lookup([4, -1, 2], C)])

    def total():
        return generator.integers(-2, 3, 9) @ atoms + generator.integers(-2, 3)

    convex = [
        lambda: abs(total()),
        lambda: total() ** 2,
        lambda: cs.maximum(total(), total()),
        lambda: cs.maximum(total(), 0) ** 2,
        lambda: -cs.minimum(total(), 1 - abs(total())),
        lambda: cs.lookup([9, 4, 1, 0, 2], K[0] + 2),
        lambda: generator.choice([-3, 3]) * (X[0] & (C[0] == 2)),
        lambda: generator.choice([-3, 3]) * (X[1] | ~X[2] | (C[1] == 0)),
    ]
    others = [lambda: total() <= 0, lambda: K[0] * K[1], lambda: total() % 3, lambda: total() // 2]

    def term():
        if generator.random() < 0.1:
            return generator.choice([-1, 1]) * generator.choice(convex + others)()
        return generator.choice(convex)()

    cost = 0.5 * term() + term() + total() + 0 * atoms.sum()
    return of(cost).subject_to(term() <= generator.integers(1, 9), total() >= -3)


@given(st.integers(0, 10**6), st.sampled_from([None, {("k", 0): 1, ("c", 1): 2}]))
def test_the_program_has_the_states_and_the_optimum_of_the_graph(seed, clamp):
    problem = random_model(seed)
    try:
        instance = subspace_of(problem, clamp).instance
    except cs.InputError:  # The clamp breaks a row.
        return
    if (form := linearised(instance.graph)) is None:
        return
    program, states = program_of(form.instance), instance.numbered(np.arange(instance.count))
    points, energies = form.project(states), problem.energy(states)
    assert np.array_equal(form.lift(points), states)
    assert ((program.lower <= points) & (points <= program.upper)).all()
    sums, feasible = points @ program.matrix.T, problem.infeasibility(states) == 0
    assert np.array_equal(((program.floors <= sums) & (sums <= program.ceilings)).all(1), feasible)
    assert program.offset + points @ program.costs == pytest.approx(energies)
    rows = scipy.optimize.LinearConstraint(program.matrix, program.floors, program.ceilings)
    bounds = program.lower, program.upper
    best = scipy.optimize.milp(program.costs, constraints=rows, integrality=1, bounds=bounds)
    assert best.success == feasible.any()
    assert not best.success or program.offset + best.fun == pytest.approx(energies[feasible].min())


def test_most_of_those_models_are_linearised():
    assert sum(linearised(random_model(seed).model) is not None for seed in range(20)) >= 12


REAL = [abs(K.sum() / 3), abs(cs.lookup([0.5, -1, 2], C).sum())]


@pytest.mark.parametrize("cost", [-abs(K.sum()), -(K.sum() ** 2), K[0] * K[1], K.sum() % 3, *REAL])
def test_a_cost_that_is_not_convex_in_a_whole_sum_is_left_alone(cost):
    assert linearised(of(cost).subject_to(K.sum() <= 3).model) is None


def shifts(x):
    wishes = np.random.default_rng(0).integers(10, size=x.shape)
    cost = (wishes * x).sum() + 5 * ((x.sum(axis=(1, 2)) - 12) ** 2).sum()
    return of(cost).subject_to(x.sum(axis=2) <= 1, x.sum(axis=0) == 3)


def test_a_multiplied_out_problem_is_known_as_it_was_written():
    problem = shifts(cs.binary("x", (10, 20, 2)))
    instance = subspace_of(problem, {("x", 0, 1, 1): 1, ("x", 4, 0, 0): 0}).instance
    form, bits = as_written(instance), np.random.default_rng(0).integers(2, size=(9, instance.n))
    states = form.project(bits.astype(np.int8))
    assert np.array_equal(form.lift(states), bits)
    assert np.array_equal(form.instance.model.evaluate(states), instance.model.evaluate(bits))


def test_squares_of_sums_get_a_proof_in_either_form():
    forms = cs.binary("x", (10, 20, 2)), cs.categorical("x", (10, 20, 1), 3) == np.arange(2)
    results = [cs.solve(shifts(x), time_limit=60, seed=0) for x in forms]
    assert [result.proven_optimal for result in results] == [True, True]
    assert results[0].objective == results[1].objective
