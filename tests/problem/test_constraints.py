"""Constraints, against enumeration with a plain check of each."""

import itertools
import math
from fractions import Fraction

import dimod
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from reference import all_states, as_black_box, glass_problem, polynomials, problems

import coldspin as cs
from coldspin import Constraint, Problem
from coldspin.search.auto import forms

METHODS = {
    "auto": cs.Auto(),
    "annealing": cs.Annealing(300),
    "random order": cs.Annealing(300, order="random", rule="gibbs"),
    "genetic": cs.Genetic(num_generations=3),
    "chapter's genetic": cs.Genetic(mutation="flip", num_generations=8),
    "greedy": cs.Greedy(),
    "exhaustive": cs.Exhaustive(),
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
SMALL = st.integers(-9, 9)


@pytest.fixture(autouse=True)
def _no_short_cut(monkeypatch):
    monkeypatch.setattr(forms, "is_enumerable", lambda instance, _: instance.n == 0)


@st.composite
def constrained(draw):
    """A problem, and a function that gives the names of the constraints that a state breaks."""
    problem = draw(st.one_of(problems(SMALL), polynomials(SMALL, max_n=6)).filter(lambda p: p.n))
    rows, step = [], draw(st.sampled_from([1, Fraction(1, 10)]))
    for _ in range(draw(st.integers(1, 3))):
        values = draw(st.sampled_from([st.just(1), st.integers(-3, 3)]))
        row = draw(st.dictionaries(st.sampled_from(problem.labels), values))
        lower, width = draw(st.integers(-3, 3)), draw(st.sampled_from([0, 1, 9]))
        rows.append((row, lower, lower + width))

    def broken(state):
        value = dict(zip(problem.labels, map(int, state), strict=True))
        totals = [sum(c * value[label] for label, c in row.items()) for row, _, _ in rows]
        return [
            f"constraint {k}"
            for k, (_, low, high) in enumerate(rows)
            if not low <= totals[k] <= high
        ]

    scaled = (
        ({k: float(c * step) for k, c in row.items()}, float(a * step), float(b * step))
        for row, a, b in rows
    )
    return problem.subject_to(Constraint(*given) for given in scaled), broken


@every_method
@given(case=constrained())
def test_search_agrees_with_enumeration(method, case):
    problem, broken = case
    feasible = [state for state in all_states(problem) if not broken(state)]
    result = cs.solve(problem, method, seed=1, num_reads=32)
    assert sorted(result.violations) == broken(result.state)
    assert result.feasible == bool(feasible)
    assert np.array_equal(result.energies, problem.energy(result.states))
    ranks = [(len(broken(state)), problem.energy(state)) for state in result.states]
    assert ranks == sorted(ranks)
    assert result.proven_optimal <= result.feasible
    if feasible and not isinstance(method, cs.Greedy):
        assert result.energy == min(map(problem.energy, feasible))
        assert result.trace.best_energy[-1] == result.energy


@given(constrained())
def test_the_distribution_and_both_vartypes_keep_the_constraints(case):
    problem, broken = case
    states = all_states(problem)
    feasible = np.array([not broken(state) for state in states])
    for same in (
        problem.to_spin(),
        problem.to_binary(),
        Problem.from_dimod(problem.to_dimod()) if problem.model.degree <= 2 else problem,
    ):
        assert [not same.violations(state) for state in all_states(same)] == feasible.tolist()
    if feasible.any():
        assert np.array_equal(cs.distribution(problem).states, states[feasible])


@pytest.mark.parametrize("vartype", ["spin", "binary"])
def test_exhaustive_search_over_many_blocks(vartype):
    plain = glass_problem(17) if vartype == "spin" else glass_problem(17).to_binary()
    matrix = np.random.default_rng(0).integers(-3, 4, (3, 17))
    states = all_states(plain)
    energies = plain.energy(states[(np.abs(states @ matrix.T - 1) <= 1).all(axis=1)])
    result = cs.solve(plain.subject_to(Constraint(matrix, 0, 2)), "exhaustive", num_reads=50)
    assert result.energies.tolist() == sorted(energies)[:50]


def assignment(size):
    flows, distances = np.random.default_rng(0).integers(9, size=(2, size, size))
    problem = Problem.from_qubo(np.kron(flows, distances))
    places = np.arange(size**2).reshape(size, size).tolist()
    orders = itertools.permutations(range(size))
    best = min((flows * distances[np.ix_(order, order)]).sum() for order in orders)
    return problem.subject_to(map(cs.one_hot, [*places, *zip(*places, strict=True)])), best


@pytest.mark.parametrize("method", ["auto", "annealing", "genetic"])
def test_a_permutation_is_kept_by_every_move(method):
    (problem, best), seen = assignment(7), []
    result = cs.solve(problem, method, seed=1, callback=seen.append)
    assert (result.energy, result.feasible) == (best, True)
    assert not problem.infeasibility(seen[-1].states).any()


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("method", ["auto", "annealing"])
def test_a_knapsack_at_any_scale(method, scale):
    profits, weights = np.random.default_rng(0).integers(1, 100, (2, 60))
    limit = scipy.optimize.LinearConstraint(weights, ub=1000)
    best = -scipy.optimize.milp(-profits, constraints=limit, integrality=1, bounds=(0, 1)).fun
    problem = Problem.from_qubo(np.diag(profits * scale), maximize=True)
    result = cs.solve(
        problem.subject_to(Constraint(weights / scale, upper=1000 / scale)), method, seed=1
    )
    assert result.objective / scale == pytest.approx(best)


def test_a_puzzle_with_no_objective_is_solved():
    cells = list(itertools.product(range(9), repeat=3))
    lines = [
        [cell for cell in cells if cell[:axis] + cell[axis + 1 :] == rest]
        for axis in range(3)
        for rest in itertools.product(range(9), repeat=2)
    ]
    latin = Problem.from_terms({(cell,): 0 for cell in cells}, "binary").subject_to(
        map(cs.one_hot, lines)
    )
    result = cs.solve(latin, time_limit=60, seed=1)
    assert (result.feasible, result.proven_optimal) == (True, True)


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("method", ["annealing", "genetic", "greedy", "exhaustive"])
def test_a_black_box_is_asked_about_feasible_states_only(method, vectorized):
    costs = np.random.default_rng(0).normal(size=10)

    def cost(bits):
        assert (bits.sum(axis=-1) == 3).all()
        return bits @ costs

    problem = Problem.from_function(cost, 10, "binary", vectorized=vectorized)
    few = {"annealing": cs.Annealing(20), "genetic": cs.Genetic(16, 10)}.get(method, method)
    result = cs.solve(problem.subject_to(Constraint(np.ones(10), 3, 3)), few, num_reads=8, seed=1)
    assert result.feasible
    assert (
        result.energy
        <= np.sort(costs)[[0, 1, 2] if method != "greedy" else [1, 2, 3]].sum() + 1e-12
    )


@every_method
def test_constraints_that_cannot_hold_together_are_named(method):
    pair = {0: 1, 1: 1}
    problem = glass_problem(6).to_binary()
    problem = problem.subject_to(
        Constraint(pair, upper=0, name="none"), Constraint(pair, 2, name="both")
    )
    result = cs.solve(problem, method, target=100, seed=1)
    assert (result.feasible, result.proven_optimal, result.stop_reason) == (
        False,
        False,
        "completed",
    )
    assert result.violations in ({"none": 2}, {"both": 2}, {"none": 1, "both": 1})


@every_method
def test_a_clamp_shifts_the_constraints_or_is_refused(method):
    problem = Problem.from_ising([1, 2, 3, 4], {}).subject_to(cs.one_hot(range(4), "pick"))
    assert cs.solve(problem, method, clamp={0: -1}).state.tolist() == [-1, 1, -1, -1]
    assert cs.solve(problem, method, clamp={2: 1}).state.tolist() == [-1, -1, 1, -1]
    with pytest.raises(cs.InputError, match="The clamp breaks 'pick'"):
        cs.solve(problem, method, clamp={0: 1, 1: 1})


@every_method
def test_the_seed_fixes_the_result_for_any_workers(method):
    problem = glass_problem(20).subject_to(Constraint(np.arange(20), -5, 5), cs.one_hot([0, 1, 2]))
    first, second = (cs.solve(problem, method, seed=1, workers=w) for w in (1, 2))
    assert np.array_equal(first.states, second.states)


def test_zero_sweeps_return_even_an_infeasible_start_state():
    problem = Problem.from_qubo(np.eye(3)).subject_to(cs.one_hot(range(3)))
    result = cs.solve(problem, cs.Annealing(0), initial_states=[1, 1, 1])
    assert (result.state.tolist(), result.violations) == ([1, 1, 1], {"constraint 0": 2})


def test_every_form_gives_the_same_rows():
    plain, matrix = Problem.from_qubo(np.eye(3)), np.array([[1, 0, 2], [0, 3, 0]])
    forms = [
        Constraint(matrix, [1, None], 2),
        Constraint(scipy.sparse.coo_array(matrix), [1, -math.inf], [2, 2]),
        scipy.optimize.LinearConstraint(matrix, [1, -np.inf], 2),
    ]
    for form in forms:
        assert plain.subject_to(form) == plain.subject_to(forms[0]) != plain
        assert plain.subject_to(form).violations([0, 1, 0]) == {
            "constraint 0[0]": 1,
            "constraint 0[1]": 1,
        }


def test_whole_numbers_are_compared_exactly():
    big = 2**55
    problem = Problem.from_qubo(-np.eye(2)).subject_to(Constraint([big, big + 1], upper=2 * big))
    assert problem.violations([1, 1]) == {"constraint 0": 1}
    assert cs.solve(problem, "annealing").energy == -1


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda p: p.subject_to(Constraint({"z": 1}, 0)), "names 'z', which is not a variable"),
        (lambda p: p.subject_to(Constraint([1, 2], 0)), "2 coefficients in a row.*4 variables"),
        (lambda p: p.subject_to(cs.one_hot([0], "a"), cs.one_hot([1], "a")), "named 'a'"),
        (
            lambda p: p.subject_to(scipy.optimize.NonlinearConstraint(sum, 0, 1)),
            "NonlinearConstraint is not",
        ),
        (lambda _: Constraint({0: 1}), "a lower bound, an upper bound or both"),
        (lambda _: Constraint({0: 1}, 2, 1), "lower bound 2 is above the upper bound 1"),
        (lambda _: Constraint({0: math.nan}, 1), "0 is nan"),
        (lambda _: Constraint({0: 1}, math.nan), "lower bound of a constraint is nan"),
        (lambda _: Constraint(np.eye(3), [1, 2]), "one for each of its 3 rows"),
        (lambda _: cs.one_hot([1, 1]), "each once"),
        (lambda p: cs.solve(p.subject_to(cs.one_hot([0])), "mean-field"), "cannot honour"),
        (
            lambda p: cs.solve(as_black_box(p).subject_to(cs.one_hot([0])), "mean-field"),
            "a black box cannot give",
        ),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(cs.InputError, match=cause):
        build(glass_problem(4))


def test_what_a_constrained_model_may_not_hold_is_refused_by_name():
    x = dimod.Binary("x")
    for objective, constraint, options, cause in [
        (x + dimod.Integer("k"), x <= 1, {}, "'k' is an unbounded integer"),
    ]:
        model = dimod.CQM()
        model.set_objective(objective)
        model.add_constraint(constraint, label="c", **options)
        with pytest.raises(cs.InputError, match=cause):
            Problem.from_dimod(model)
