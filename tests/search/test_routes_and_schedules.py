"""What `solve` offers, on routes and on schedules."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest

import coldspin as cs

GENERATOR, N = np.random.default_rng(0), 14
D, SIZES = GENERATOR.integers(1, 99, (N + 1, N + 1)), GENERATOR.integers(1, 9, N)
ROUTES, START = cs.sequences("routes", N, 4), cs.integer("start", N, upper=SIZES.sum())
LENGTH = cs.lookup(D, ROUTES.previous, np.arange(N)).sum() + cs.lookup(D[:, N], ROUTES.last).sum()
ORDER, END = START[:-4] + SIZES[:-4] <= START[4:], (START + SIZES).max()
PROBLEMS = {
    "routes": cs.Problem.from_expression(LENGTH).subject_to(load=ROUTES.sum(SIZES) <= 25),
    "shop": cs.Problem.from_expression(END).subject_to(
        ORDER, cs.no_overlap(START, SIZES, D[0, 1:] % 3)
    ),
    "project": cs.Problem.from_expression(END + START[5]).subject_to(
        ORDER, cs.cumulative(START, SIZES, SIZES[::-1], 11)
    ),
}
every_problem = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)


@every_problem
@pytest.mark.parametrize("method", ["auto", cs.Annealing(40), cs.Genetic(6, 3), "greedy"])
def test_a_seed_fixes_the_result_on_any_workers(problem, method):
    first = cs.solve(problem, method, seed=3, workers=1)
    assert first.feasible
    assert first.energy == problem.energy(first.state) == first.trace.best_energy[-1]
    with ThreadPoolExecutor(2) as executor:
        for options in {"workers": 2}, {"executor": executor}:
            again = cs.solve(pickle.loads(pickle.dumps(problem)), method, seed=3, **options)
            assert np.array_equal(again.states, first.states)


@every_problem
def test_a_start_is_never_lost(problem):
    best = cs.solve(problem, seed=0)
    for method in cs.Annealing(0), cs.Annealing(2), "greedy":
        assert cs.solve(problem, method, initial_states=best.state, seed=1).energy <= best.energy


@every_problem
def test_solutions_are_distinct_and_feasible(problem):
    result = cs.solve(problem, num_solutions=4, seed=0)
    assert len(np.unique(result.states, axis=0)) == 4
    assert result.feasible_rows.all()


@every_problem
def test_a_run_that_is_stopped_carries_on_from_its_checkpoint(problem, tmp_path):
    whole, path, calls = cs.solve(problem, seed=5), tmp_path / "run.ckpt", []

    def interrupt(_):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        cs.solve(problem, seed=5, checkpoint=path, callback=interrupt)
    assert stopped.value.result.feasible
    assert np.array_equal(cs.solve(problem, seed=5, checkpoint=path).state, whole.state)


@every_problem
def test_samplers_and_mean_field_say_why_they_refuse(problem):
    for call in partial(cs.sample, num_samples=9), partial(cs.solve, method="mean-field"):
        with pytest.raises(cs.InputError, match=r"sequences|no_overlap"):
            call(problem)


def test_a_clamp_fixes_the_beginnings_of_lists_or_a_start():
    found = cs.solve(PROBLEMS["routes"], clamp={ROUTES: [[3, 1], [], [7]]}, seed=0)
    lists = found.lists["routes"]
    assert (lists[0][:2], lists[2][:1], found.feasible) == ([3, 1], [7], True)
    for name in "shop", "project":
        found = cs.solve(PROBLEMS[name], clamp={START[6]: 20}, seed=0)
        assert (found.value(START)[6], found.feasible) == (20, True)


def test_a_breach_names_its_route_stop_or_task():
    routes = cs.sequences("routes", ["mill", "dock"], ["van", "bike"])
    time = routes.accumulate(lambda time, *_: time + 5)
    problem = cs.Problem.from_expression(0).subject_to(load=routes.sum([2, 2]) <= 3, due=time <= 7)
    assert problem.violations({routes: [[], [1, 0]]}) == {"load[bike]": 1, "due[mill]": 3}
    start = cs.integer("start", pd.Index(["cut", "weld"]), upper=9)
    problem = cs.Problem.from_expression(0).subject_to(bench=cs.no_overlap(start, 3))
    assert problem.violations([0, 1]) == {"bench[weld]": 1}


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: cs.sequences("r", 0), "has 0 items"),
        (lambda: cs.sequences("r", 10_001), "1 to 10,000"),
        (lambda: ROUTES.sum(np.ones(N + 1)), "Leave the depot out"),
        (lambda: ROUTES.accumulate(lambda time, *_: time[::-1]), "element by element"),
        (lambda: cs.solve(PROBLEMS["routes"], clamp={ROUTES: [[1], [1]]}), "more than once"),
        (lambda: cs.no_overlap(START, [1, 2]), "one for each task"),
        (lambda: cs.no_overlap(START, -1), "duration of task 0 is negative"),
        (lambda: cs.cumulative(START, 1, SIZES, [3, 4]), "column of demands"),
    ],
)
def test_a_bad_model_is_refused_in_the_users_terms(build, cause):
    with pytest.raises(cs.InputError, match=cause):
        build()
