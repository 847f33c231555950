"""Black boxes whose calls are counted, and those over other variables than bits."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import assert_distributed

import coldspin as cs
from coldspin import Problem
from coldspin.analysis.space import Space
from coldspin.analysis.subspace import subspace_of
from coldspin.blackbox.regression import Regression
from coldspin.runtime import oracle

METHODS = ["auto", "annealing", "genetic", "greedy", "exhaustive", "surrogate"]
every_method = pytest.mark.parametrize("method", METHODS)
both_forms = pytest.mark.parametrize("vectorized", [False, True])


class Counted:
    """A hidden sparse QUBO, which fails once it has been asked about `most` states."""

    def __init__(self, n=20, most=np.inf):
        generator = np.random.default_rng(n)
        self.weights = generator.normal(size=(n, n)) * (generator.random((n, n)) < 1.5 / n)
        self.weights += np.diag(generator.normal(size=n))
        self.n, self.most, self.asked = n, most, []

    def value(self, states):
        return (states @ self.weights * states).sum(axis=-1)

    def __call__(self, states):
        if len(self.asked) >= self.most:
            raise LookupError("mine")
        self.asked += np.atleast_2d(states).tolist()
        return self.value(states)

    def problem(self, **options):
        return Problem.from_function(self, self.n, "binary", **options)


@settings(max_examples=40)
@given(
    st.sampled_from(METHODS),
    st.integers(1, 30),
    st.none() | st.integers(1, 40),
    st.booleans(),
    st.sampled_from([None, 3, 30]),
    st.integers(0, 99),
)
def test_the_limit_on_calls_is_never_passed(method, limit, reads, vectorized, count, seed):
    function = Counted()
    problem = function.problem(vectorized=vectorized)
    if count is not None:
        problem = problem.subject_to(cs.Constraint(dict.fromkeys(range(20), 1), count, count))
    options = {"max_evaluations": limit, "num_reads": reads, "seed": seed}
    # With no feasible state, nothing is called until all 2^20 have been tried.
    result = cs.solve(problem, method, **options, callback=lambda seen: seen.sweep > 10)
    assert len(function.asked) == result.num_evaluations <= limit
    assert result.evaluations.states.tolist() == function.asked
    assert np.allclose(result.energies, function.value(result.states))
    assert result.energy == pytest.approx(function.value(result.state))


@every_method
@both_forms
def test_all_calls_are_used_and_the_best_is_returned(method, vectorized):
    function = Counted()
    problem = function.problem(vectorized=vectorized, maximize=True)
    result = cs.solve(problem, method, max_evaluations=45, seed=1)
    assert (result.stop_reason, len(function.asked)) == ("max_evaluations", 45)
    assert len({*map(tuple, function.asked)}) == 45
    assert result.objective == result.evaluations.objectives.max()
    assert np.allclose(result.evaluations.objectives, function.value(np.array(function.asked)))


@pytest.mark.parametrize("method", ["annealing", "surrogate"])
def test_a_run_ends_when_no_state_is_left(method):
    result = cs.solve(Counted(4).problem(), method, max_evaluations=100, seed=1)
    assert (result.stop_reason, result.num_evaluations) == ("completed", 16)


def test_an_anneal_cools_over_its_calls():
    result = cs.solve(Counted(60).problem(), "annealing", max_evaluations=3000, seed=1)
    assert result.num_evaluations == 3000
    assert result.trace.temperature[0] > 5 * result.trace.temperature.min()


def test_a_probe_is_short_and_follows_the_seed():
    first, second = Counted(60), Counted(60)
    for seed, function in enumerate([first, second]):
        cs.solve(function.problem(), cs.Annealing(1), num_reads=1, seed=seed)
    assert len(first.asked) < 80
    assert not {*map(tuple, first.asked)} & {*map(tuple, second.asked)}


def test_auto_goes_by_the_calls_that_it_can_afford(simulated_time):
    def stages(n, seconds=0, **options):
        def function(state):
            simulated_time.now += seconds
            return float(np.sin(state @ np.arange(n)))

        problem = Problem.from_function(function, n, "binary")
        return cs.solve(problem, target=-0.9, seed=1, **options).stages

    assert stages(12, max_evaluations=4096) == ("exhaustive",)
    assert stages(8, max_evaluations=20) == stages(30, 0.3, time_limit=6) == ("surrogate",)
    assert stages(30, max_evaluations=5000) == stages(30, 1e-3, time_limit=1) == ("annealing",)
    assert stages(30, max_evaluations=2000, time_limit=1) == ("annealing",)


def test_a_surrogate_finds_the_optimum_of_a_sparse_qubo_in_few_calls():
    function = Counted(24)
    best = cs.solve(Problem.from_qubo(function.weights), "exhaustive").energy
    result = cs.solve(function.problem(), max_evaluations=110, num_reads=3, seed=1)
    assert result.energy == pytest.approx(best)
    assert result.energies.tolist() == sorted(result.evaluations.objectives)[:3]


def test_the_model_recovers_a_sparse_quadratic_from_fewer_values_than_terms():
    function, generator = Counted(20), np.random.default_rng(0)
    spins = generator.choice(np.float32([-1, 1]), (300, 20))
    values = function.value(spins)
    values = (values - values.mean()) / values.std()
    model = Regression(20, np.arange(20))
    for _ in range(30):
        model.fit(spins[:110], values[:110])
    means, covariances = model.predict(spins[110:])
    errors = means - values[110:]
    assert np.allclose(model.values(spins[110:], model.draw(generator, 0)), means, atol=0.01)
    assert errors.std() < 0.2
    assert np.abs(errors / covariances.diagonal() ** 0.5).max() < 4


@pytest.mark.parametrize(
    "warp",
    [
        lambda v: 1e-9 * v,
        lambda v: 1e200 * v,
        lambda v: 2**80 + int(9 * v),
        lambda v: v > 0,
        lambda v: 1e9 if v > 0.5 else v,
    ],
)
def test_a_surrogate_takes_any_scale(warp):
    function = Counted(12)
    problem = Problem.from_function(lambda x: warp(x @ function.weights.diagonal()), 12, "binary")
    best = problem.energy(function.weights.diagonal() < 0)
    assert cs.solve(problem, max_evaluations=60, seed=1).energy == best


def test_a_seed_fixes_a_surrogates_calls():
    first, second = Counted(), Counted()
    cs.solve(first.problem(), max_evaluations=25, seed=3, workers=1)
    with ThreadPoolExecutor(2) as pool:
        cs.solve(second.problem(), max_evaluations=25, seed=3, executor=pool)
    assert first.asked == second.asked


@every_method
@both_forms
@pytest.mark.parametrize("most", [2, 30])
def test_an_exception_keeps_what_was_paid_for(method, vectorized, most):
    function = Counted(most=most)
    problem = function.problem(vectorized=vectorized)
    with pytest.raises(LookupError, match="mine") as caught:
        cs.solve(problem, method, max_evaluations=200, seed=1)
    result, paid = caught.value.result, function.asked[:]
    assert (result.stop_reason, result.method) == ("error", method)
    assert result.evaluations.states.tolist() == paid
    assert result.energy == pytest.approx(function.value(np.array(paid)).min())

    function.most = np.inf
    later = cs.solve(problem, method, max_evaluations=5, known=result.evaluations, seed=1)
    assert len({*map(tuple, function.asked)}) == len(function.asked) == len(paid) + 5
    assert later.evaluations.states.tolist() == function.asked
    assert later.energy <= result.energy


def test_an_exception_keeps_the_best_of_a_vectorised_function_without_another_call():
    function = Counted(most=100)
    with pytest.raises(LookupError) as caught:
        cs.solve(function.problem(vectorized=True), seed=1)
    lowest = function.value(np.array(function.asked)).min()
    assert caught.value.result.energy == pytest.approx(lowest)


def test_a_first_call_that_fails_has_no_result():
    with pytest.raises(LookupError) as caught:
        cs.solve(Counted(most=0).problem(), max_evaluations=9)
    assert not hasattr(caught.value, "result")


@pytest.mark.parametrize("method", ["genetic", cs.Surrogate(3)])
def test_an_executor_keeps_the_limit_and_the_answers(method, monkeypatch):
    monkeypatch.setattr(oracle.Settings, "worth_a_trip", 0)
    whole, failing = Counted(), Counted(most=20)
    with ThreadPoolExecutor(3) as pool:
        cs.solve(whole.problem(), method, max_evaluations=31, executor=pool)
        with pytest.raises(LookupError) as caught:
            cs.solve(failing.problem(), method, max_evaluations=31, executor=pool)
    assert len(whole.asked) == 31
    assert len(caught.value.result.evaluations) >= 18


def test_the_best_answer_outlasts_a_full_memory(monkeypatch):
    monkeypatch.setattr(oracle.Settings, "memory_bytes", 0)
    function = Counted()
    result = cs.solve(function.problem(), "genetic", max_evaluations=200, seed=1)
    assert len(function.asked) == 200
    assert result.energy == pytest.approx(function.value(np.array(function.asked)).min())


def test_known_answers_are_objectives_and_give_way_to_a_clamp():
    problem = Problem.from_function(lambda s: s.sum(), 12, "spin", maximize=True)
    known = [[1] * 12, [-1] + [1] * 11], [12, 10]
    assert cs.solve(problem, max_evaluations=1, known=known).objective == 12
    assert cs.solve(problem, max_evaluations=1, known=known, clamp={0: -1}).objective == 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"max_evaluations": 2.5}, "max_evaluations"),
        ({"known": 3}, "pair of states"),
        ({"known": ([[0, 1]], [1, 2])}, "1 states, but 2"),
        ({"known": ([[0, 3]], [1])}, "known gives 3"),
        ({"known": ([[0, 1]], [np.nan])}, "Objective 0 of known"),
    ],
)
def test_bad_arguments_are_refused(options, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.solve(Counted(2).problem(), **options)


@pytest.mark.parametrize("options", [{"max_evaluations": 5}, {"method": "surrogate"}])
def test_a_known_energy_has_no_calls_to_count(options):
    with pytest.raises(cs.InputError, match="this energy is known"):
        cs.solve(Problem.from_qubo([[1]]), **options)


DEPTH = cs.integer("depth", lower=-2, upper=3)
KIND = cs.categorical("kind", values=["a", None, (1, 2)])
ORDER, SIGNS = cs.permutation("order", 3), cs.spin("signs", (2, 1))


def cost(depth, kind, order, signs):
    assert (type(depth), sorted(order), signs.shape) == (int, [0, 1, 2], (2, 1))
    prices = {"a": 2, None: 0, (1, 2): 1}
    return (depth - 2) ** 2 + prices[kind] + order @ [1, 3, 2] + signs[0, 0] - 2 * signs[1, 0]


CALLS = {"surrogate": 40, "genetic": 200, "annealing": 200}
MIXED = Problem.from_function(cost, [DEPTH, KIND, ORDER, SIGNS])


@every_method
def test_a_function_gets_an_argument_for_each_array(method):
    result = cs.solve(MIXED, method, max_evaluations=CALLS.get(method), seed=1)
    assert (result.objective, result.assignment["kind"]) == (1, None)
    assert result.value(ORDER).tolist() == [2, 0, 1]
    assert MIXED.objective(result.assignment) == 1


@every_method
def test_constraints_and_clamps_hold_in_every_call(method):
    problem = MIXED.subject_to(KIND != "a", level=DEPTH + ORDER[1] == 2)
    clamp = {("order", 0): 0, ("signs", 1, 0): -1}
    method = cs.Genetic(8, 5) if method == "genetic" else method
    result = cs.solve(problem, method, clamp=clamp, max_evaluations=8, seed=1)
    lowest = min(
        cost(2 - second, kind, np.array([0, second, 3 - second]), np.array([[sign], [-1]]))
        for second, kind, sign in itertools.product([1, 2], [None, (1, 2)], [-1, 1])
    )
    assert (result.objective, result.feasible) == (lowest, True)
    assert not any(map(problem.violations, result.evaluations.states))
    assert (result.evaluations.states[:, [2, 6]] == [0, -1]).all()


@every_method
def test_a_vectorised_function_gets_a_first_axis_of_rows(method):
    def rows(kind, depth):
        return (kind == "a") + depth

    problem = Problem.from_function(rows, [KIND, DEPTH], maximize=True, vectorized=True)
    method = cs.Genetic(8, 9) if method == "genetic" else method
    assert cs.solve(problem, method, seed=1).assignment == {"kind": "a", "depth": 3}


def test_the_lowest_state_of_mixed_arrays_is_drawn():
    assert cs.sample(MIXED, 0, num_samples=1).energies[0] == cs.solve(MIXED, "exhaustive").energy


def test_arrays_of_bits_keep_their_shape_and_can_be_sampled():
    x = cs.binary("x", (2, 3))
    problem = Problem.from_function(lambda x: -x[1].sum() - x[0, 2], x).subject_to(x.sum() == 4)
    assert cs.solve(problem).value(x).tolist() == [[0, 0, 1], [1, 1, 1]]
    assert (cs.sample(problem, num_samples=9, seed=1).states.sum(axis=1) == 4).all()


def test_a_problem_of_arrays_is_pickled():
    again = pickle.loads(pickle.dumps(MIXED.subject_to(DEPTH <= 0)))
    assert cs.solve(again).objective == 5


def test_moves_keep_every_state_equally_likely():
    problem = Problem.from_function(sum, [cs.integer("k", upper=4), cs.permutation("p", 4)])
    space, generator = Space(subspace_of(problem, None).instance), np.random.default_rng(0)
    states = np.tile(space.domains.numbered(np.zeros(1, int)), (6000, 1))
    for _ in range(40):
        states = space.neighbours(states, generator)
    numbers = {(*row,): k for k, row in enumerate(space.domains.numbered(np.arange(120)).tolist())}
    assert_distributed(np.array([numbers[*row] for row in states.tolist()]), np.full(120, 1 / 120))


def test_a_surrogate_learns_a_tour():
    angles = np.random.default_rng(0).permutation(9) * (2 * np.pi / 9)
    points = np.exp(1j * angles)

    def length(order):
        return np.abs(points[order] - points[np.roll(order, 1)]).sum()

    problem = Problem.from_function(length, cs.permutation("order", 9))
    result = cs.solve(problem, max_evaluations=70, seed=1)
    assert result.objective == pytest.approx(length(angles.argsort()))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Problem.from_function(sum, DEPTH + 1), "whole arrays"),
        (lambda: Problem.from_function(sum, [3]), "whole arrays"),
        (lambda: Problem.from_function(sum, DEPTH, "spin"), "Leave vartype out"),
        (lambda: Problem.from_function(sum, 3), "vartype"),
        (lambda: MIXED.to_spin(), "black box"),
        (lambda: cs.sample(MIXED, num_samples=1, exact=False), "black box"),
        (lambda: cs.solve(MIXED, "mean-field"), "black box"),
    ],
)
def test_what_arrays_cannot_do_is_refused(build, cause):
    with pytest.raises(cs.InputError, match=cause):
        build()
