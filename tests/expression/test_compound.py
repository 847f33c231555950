"""Division, logic, counting, sorting and indexing by expressions, through search and sampling."""

import itertools

import numpy as np
import pandas as pd
import pytest
from reference import all_states, assert_distributed

import coldspin as cs
from coldspin.expression.graph import value_of

Q, ORDER = cs.integer("q", 3, lower=-2, upper=1), cs.permutation("order", 3)
WEIGHTS = np.array([1.0, -0.5, 0.75])
COSTS = {
    "quotients": lambda q, order: (q // [2, -3, 2] + (q + order) % 3) @ WEIGHTS,
    "a variable divisor": lambda q, order: ((q * 3) // (order + 1) - q % (order + 2)) @ WEIGHTS,
    "indexing": lambda q, order: abs(q[order] - order[q % 3]) @ WEIGHTS,
    "loads": lambda q, order: np.bincount(abs(q), weights=order + 1, minlength=3).max() * 0.5,
    "running maxima": lambda q, order: np.maximum.accumulate(q + order) @ WEIGHTS,
    "sorting": lambda q, order: (np.sort(q * order) + np.argsort(q, kind="stable")) @ WEIGHTS,
    "logic": lambda q, order: np.logical_xor(q, order > 0) @ WEIGHTS + np.all(q),
}
STATES = [
    (*q, *order)
    for q in itertools.product(range(-2, 2), repeat=3)
    for order in itertools.permutations(range(3))
]


@pytest.mark.parametrize("name", COSTS)
def test_search_and_sampling_agree_with_numpy(name):
    problem = cs.Problem.from_expression(COSTS[name](Q, ORDER))
    problem = problem.subject_to(cs.all_different([Q[0], Q[1], ORDER[0]]))
    energies = np.array([COSTS[name](*np.reshape(state, (2, 3))) for state in STATES])
    is_feasible = [len({state[0], state[1], state[3]}) == 3 for state in STATES]
    for method in "annealing", "exhaustive":
        result = cs.solve(problem, method, seed=0)
        assert result.energy == result.trace.best_energy[-1] == energies[is_feasible].min()
    weights, numbers = np.exp(-energies) * is_feasible, {s: k for k, s in enumerate(STATES)}
    for exact in True, False:
        drawn = cs.sample(problem, num_samples=4000, exact=exact, seed=0)
        assert_distributed([numbers[*s] for s in drawn.states.tolist()], weights / weights.sum())


@pytest.mark.parametrize("n", [*range(1, 14), 33])
def test_the_networks_serve_any_length(n):
    x = cs.integer("x", n, upper=9)
    layout = cs.Problem.from_expression(x.sum()).variables.layout
    states = np.random.default_rng(n).integers(10, size=(200, n))
    for function in np.sort, np.minimum.accumulate, lambda a: a.argsort(kind="stable"):
        assert np.array_equal(value_of(function(x), layout, states), [*map(function, states)])


@pytest.mark.parametrize("declare", [cs.binary, cs.spin])
@pytest.mark.parametrize(
    "cost",
    [
        lambda x: abs(x[1:] - x[:-1]) @ np.arange(4),
        lambda x: 0.3 * (x[1:] != x[:-1]).sum() + x[0] * x[4] - np.maximum(x[:2], 2 * x[3:]).sum(),
        lambda x: (((x[0] > 0) ^ (x[1] > 0)) | (x[2] == 1)) * x[3] + (x[:3].sum() // 2) * x[4],
    ],
)
def test_any_function_of_up_to_three_bits_becomes_plain_terms(declare, cost):
    problem = cs.Problem.from_expression(cost(declare("x", 5)))
    states = all_states(problem).astype(int)
    assert problem.terms
    assert problem.energy(states) == pytest.approx([cost(state) for state in states])


def test_three_ways_to_write_a_cut_are_one_problem():
    x = cs.binary("x", 9)
    a, b = x[np.arange(9)], x[np.arange(9) * 4 % 9 - 1]
    plain, *others = (
        cs.Problem.from_expression(c.sum()) for c in (a + b - 2 * a * b, abs(a - b), a != b, a ^ b)
    )
    assert all(other.terms == plain.terms for other in others)


def test_logic_of_bits_gives_linear_rows():
    x = cs.binary("x", 3)
    problem = cs.Problem.from_expression(x.sum()).subject_to(~x[0] | x[1], x[1] ^ x[2], x[:2].any())
    assert problem.terms
    assert cs.solve(problem).value(x).tolist() == [0, 1, 0]


def test_indexing_keeps_labels_and_matches_categories_by_name():
    load = cs.integer("load", ["red", "blue"], upper=3)
    paint = cs.categorical("paint", ["door", "wall"], values=["blue", "red"])
    pick = cs.integer("pick", upper=1)
    problem = cs.Problem.from_expression(load[paint].sum() + (paint[pick] == "red"))
    clamp = {load: [1, 3], paint: ["blue", "red"], pick: 1}
    result = cs.solve(problem, clamp=clamp)
    assert result.to_series(load[paint]).equals(pd.Series({"door": 3, "wall": 1}))
    assert result.objective == 5
    with pytest.raises(cs.InputError, match="'green' is not among the labels"):
        load[cs.categorical("other", values=["green"])]


def test_a_breach_of_all_different_names_its_line():
    grid = cs.integer("grid", (["top", "low"], 3), upper=2)
    problem = cs.Problem.from_expression(0).subject_to(row=cs.all_different(grid, axis=1))
    assert problem.violations([0, 1, 2, 1, 1, 1]) == {"row[low]": 3}
