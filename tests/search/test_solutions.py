"""`num_solutions` and `min_distance`, against enumeration."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import as_black_box, formulas, glass_problem, polynomials, problems, random_clauses
from typer.testing import CliRunner

import coldspin as cs
from coldspin.cli import app
from coldspin.search import alternatives
from coldspin.search.auto import forms

EXAMPLE = Path(__file__).parents[2] / "examples" / "torus.mc"
RANDOM = np.random.default_rng(0)
N = 15


def every_state(problem):
    values = (-1, 1) if problem.vartype == "spin" else (0, 1)
    return np.array(list(itertools.product(values, repeat=problem.n)), int)


def lowest(problem, states, count, distance=1, mirrored=False):
    """The energies of a greedy choice."""
    states = states[problem.infeasibility(states) == 0]
    energies, found = problem.energy(states), []
    while len(states) and len(found) < count:
        found.append(energies.min())
        apart = (states != states[energies.argmin()]).sum(axis=1)
        far = (np.minimum(apart, problem.n - apart) if mirrored else apart) >= distance
        states, energies = states[far], energies[far]
    return found


def assert_solutions(problem, result, distance=1, mirrored=False):
    states = result.states
    assert np.array_equal(result.energies, problem.energy(states))
    assert result.energies.tolist() == sorted(result.energies)
    assert result.feasible_rows.all()
    assert not problem.infeasibility(states).any()
    assert np.array_equal(result.state, states[0])
    apart = (states[:, None] != states).sum(axis=2)[np.triu_indices(len(states), 1)]
    assert ((np.minimum(apart, problem.n - apart) if mirrored else apart) >= distance).all()


def cut(n):
    return cs.Problem.from_maxcut(np.triu(w := RANDOM.normal(size=(n, n)), 1) + np.triu(w, 1).T)


QUBO = cs.Problem.from_qubo(RANDOM.normal(size=(N, N)))
HALVES = cs.Constraint(np.ones(16), 0, 0)
CASES = {
    "dense": (QUBO, False),
    "a chain": (
        cs.Problem.from_ising(RANDOM.normal(size=N), np.diag(RANDOM.normal(size=N - 1), 1)),
        False,
    ),
    "a cut": (cut(N), True),
    "a cut over bits": (cut(N).to_binary(), True),
    "a bisection": (cut(16).subject_to(HALVES), True),
    "a knapsack": (QUBO.subject_to(cs.Constraint(RANDOM.integers(1, 30, N), upper=60)), False),
    "an equality": (QUBO.subject_to(cs.Constraint(np.arange(N) ** 2 % 31 + 1, 90, 90)), False),
    "clauses": (cs.Problem.from_clauses(random_clauses(N, 70)), False),
}


@pytest.fixture
def searching(monkeypatch):
    for module in forms, alternatives:
        monkeypatch.setattr(module, "is_enumerable", lambda instance, _: instance.n == 0)


@pytest.mark.parametrize("method", ["auto", "greedy"])
@pytest.mark.parametrize(("problem", "mirrored"), CASES.values(), ids=CASES)
def test_a_search_finds_the_true_best_twenty(problem, mirrored, method, searching):
    result = cs.solve(problem, method, num_solutions=20, seed=1)
    assert_solutions(problem, result, mirrored=mirrored)
    assert result.energies == pytest.approx(lowest(problem, every_state(problem), 20, 1, mirrored))


@pytest.mark.parametrize("method", ["exhaustive", "annealing"])
@pytest.mark.parametrize("name", ["dense", "a cut", "a knapsack"])
def test_each_solution_is_the_best_that_keeps_its_distance(name, method):
    problem, mirrored = CASES[name]
    result = cs.solve(problem, method, num_solutions=8, min_distance=4, seed=1)
    assert_solutions(problem, result, 4, mirrored)
    assert result.energies == pytest.approx(lowest(problem, every_state(problem), 8, 4, mirrored))


@settings(max_examples=15)
@given(
    problem=st.one_of(problems(), polynomials(), formulas()),
    count=st.integers(1, 9),
    method=st.sampled_from(["auto", cs.Annealing(10)]),
)
def test_any_small_problem_gives_its_lowest_states(problem, count, method):
    states, result = every_state(problem), cs.solve(problem, method, num_solutions=count, seed=0)
    mirrored = problem.n > 0 and np.array_equal(
        problem.energy(states), problem.energy(states[::-1])
    )
    assert result.energies == pytest.approx(lowest(problem, states, count, 1, mirrored))


def test_permutations_and_integers_have_solutions_too():
    place, (flow, distance) = cs.permutation("place", 7), RANDOM.integers(20, size=(2, 7, 7))
    layout = (flow * cs.lookup(distance, place[:, None], place)).sum()
    lots = cs.integer("lots", 5, lower=0, upper=6)
    blend = cs.Problem.from_expression(
        ((RANDOM.normal(size=(6, 5)) @ (lots - 3)) ** 2).sum() + lots[0]
    )
    for problem, states in (
        (cs.Problem.from_expression(layout), itertools.permutations(range(7))),
        (blend.subject_to(lots.sum() <= 14), itertools.product(range(7), repeat=5)),
    ):
        result = cs.solve(problem, "annealing", num_solutions=20, seed=1)
        assert_solutions(problem, result)
        assert result.energies == pytest.approx(lowest(problem, np.array(list(states)), 20))
    assert result.value(lots, row=3).tolist() == list(result.assignments[3].values())


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_black_box_gives_the_best_that_it_was_asked_about(vectorized):
    for inner, mirrored in (glass_problem(12, gaussian=True), False), (cut(8), True):
        box = as_black_box(inner, vectorized)
        result = cs.solve(box, "annealing", num_solutions=10, max_evaluations=200, seed=1)
        assert result.num_evaluations <= 200
        asked = result.evaluations.states
        assert result.energies == pytest.approx(lowest(box, asked, 10, 1, mirrored))


def test_a_clamp_or_one_long_clause_tells_mirror_images_apart():
    problem = cut(8)
    result = cs.solve(problem, num_solutions=200, clamp={0: 1})
    assert len(result.states) == 128 == len(cs.solve(problem, num_solutions=200).states)
    long = cs.Problem.from_clauses([[k * (-1) ** k for k in range(1, 15)]])
    assert len(cs.solve(long, num_solutions=2**14).states) == 2**14


def test_a_large_problem_gives_the_cheapest_changes_or_distant_states():
    fields = RANDOM.permutation(np.linspace(1, 300, 3000))
    result = cs.solve(cs.Problem.from_ising(fields, {}), num_solutions=8, seed=1)
    assert result.energies - result.energy == pytest.approx([0, *2 * np.sort(fields)[:7]])
    torus = cs.read(EXAMPLE)
    result = cs.solve(torus, num_solutions=10, min_distance=40, seed=1)
    assert_solutions(torus, result, 40, mirrored=True)
    assert (len(result.states), result.objective) == (10, 420)
    assert result.objectives.min() >= 410


def test_there_may_be_fewer_solutions_than_were_asked_for():
    few = QUBO.subject_to(cs.Constraint(np.ones(N), lower=N - 1))
    assert len(cs.solve(few, "annealing", num_solutions=50, seed=1).states) == N + 1
    none = few.subject_to(cs.Constraint(np.ones(N), upper=3))
    for method in "auto", "annealing":
        result = cs.solve(none, method, num_solutions=5, seed=1)
        assert (result.feasible, result.states.shape) == (False, (0, N))


def test_the_seed_fixes_the_solutions_and_limits_are_kept(simulated_time):
    problem, options = glass_problem(100), {"num_solutions": 6, "min_distance": 20, "seed": 2}
    one, two = (cs.solve(problem, cs.Annealing(200), workers=k, **options) for k in (1, 2))
    assert np.array_equal(one.states, two.states)
    timed = cs.solve(problem, time_limit=0.1, **options)
    assert (timed.stop_reason, timed.stages[-1]) == ("time_limit", "alternatives")
    assert timed.elapsed == pytest.approx(0.1, abs=0.005)
    met = cs.solve(problem, target=one.objective + 10, **options)
    assert (met.stop_reason, len(met.states)) == ("target", 6)


def test_ctrl_c_gives_the_solutions_so_far():
    def interrupt(snapshot):
        if snapshot.sweep >= 100:
            raise KeyboardInterrupt

    with pytest.raises(cs.Interrupted) as caught:
        cs.solve(QUBO, "annealing", num_solutions=5, callback=interrupt, seed=1)
    assert_solutions(QUBO, caught.value.result)
    assert len(caught.value.result.states) == 5


@pytest.mark.parametrize(
    "options", [{"num_solutions": 0}, {"min_distance": 2}, {"num_solutions": 2, "min_distance": 0}]
)
def test_bad_numbers_are_refused(options):
    with pytest.raises(cs.InputError, match=[*options][-1]):
        cs.solve(QUBO, **options)


def test_the_command_line_lists_and_saves_solutions(tmp_path):
    def run(*options):
        return CliRunner().invoke(app, ("solve", str(EXAMPLE), "--seed", "1", *options))

    options, table = ("--solutions", "3", "--min-distance", "5"), tmp_path / "best.csv"
    shown, torus = json.loads(run(*options, "--json").stdout), cs.read(EXAMPLE)
    assert torus.objective(shown["states"]).tolist() == shown["objectives"]
    assert "solution 3" in run(*options, "--output", str(table)).stdout
    assert np.loadtxt(table, delimiter=",", skiprows=1)[:, 1:].T.tolist() == shown["states"]
    assert cs.read_state(table, torus).tolist() == shown["state"]
    assert run("--min-distance", "5").exit_code == 2
