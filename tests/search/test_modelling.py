"""All that `solve` offers, on problems stated in expressions, against enumeration."""

import _thread
import itertools
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint

import coldspin as cs
from coldspin.search.auto import forms

METHODS = {
    "auto": "auto",
    "auto, searching": "searching",
    "annealing": cs.Annealing(200),
    "gibbs": cs.Annealing(200, cs.Linear(), rule="gibbs", order="random"),
    "genetic": cs.Genetic(num_generations=5),
    "greedy": cs.Greedy(),
    "exhaustive": cs.Exhaustive(),
}
COLOURS = ["red", "green", "blue"]
from_expression = cs.Problem.from_expression


@pytest.fixture(params=METHODS.values(), ids=METHODS)
def method(request, monkeypatch):
    if request.param != "searching":
        return request.param
    monkeypatch.setattr(forms, "is_enumerable", lambda instance, _: instance.n == 0)
    return "auto"


class Mixed:
    """A small model of every kind of variable, as expressions and in plain NumPy."""

    def __init__(self, seed, maximize=False):
        rng = np.random.default_rng(seed)
        self.table, self.w = rng.integers(-5, 6, (3, 3)), rng.integers(-4, 5, 6)
        self.w = self.w * [1, 0.3][seed % 2]
        self.x, self.s, self.n = cs.binary("x", 2), cs.spin("s"), cs.integer("n", (), -2, 2)
        self.c, self.p = cs.categorical("c", 2, COLOURS), cs.permutation("p", 3)
        self.cost, rules = self.parts(self.x, self.s, self.n, self.c, self.p, cs.lookup, cs.maximum)
        self.chosen = [name for name in rules if rng.random() < 0.5]
        self.problem = from_expression(self.cost, maximize)
        self.problem = self.problem.subject_to(**{name: rules[name] for name in self.chosen})

    def parts(self, x, s, n, c, p, lookup, maximum):
        w = self.w
        cost = w[0] * (x[0] + x[1] - n) ** 2 + w[1] * s * n + w[2] * (c[0] == c[1]) + w[5] * x[0]
        cost += w[3] * abs(n - p[0]) + w[4] * maximum(c[0], p[1]) + lookup(self.table, c[1], p[2])
        rules = {"sum": x[0] + n + p[0] == 2, "square": n * n + s <= 2, "apart": c[0] != p[2]}
        return cost, rules | {"real": 0.1 * c[1] + 0.2 * x[1] < 0.25}

    def feasible(self):
        """The objective of each feasible state."""
        found, three = {}, range(3)
        values = (0, 1), (0, 1), (-1, 1), range(-2, 3), three, three, itertools.permutations(three)
        for x0, x1, s, n, c0, c1, p in itertools.product(*values):
            cost, rules = self.parts((x0, x1), s, n, (c0, c1), p, lambda t, i, j: t[i, j], max)
            if all(rules[name] for name in self.chosen):
                found[x0, x1, s, n, c0, c1, *p] = cost
        return found


def larger(size=5):
    """Too large to be solved by its start states, and small enough to enumerate."""
    rng = np.random.default_rng(0)
    p, c, n = cs.permutation("p", size), cs.categorical("c", 4, COLOURS), cs.integer("n", 2, -3, 3)
    cost = cs.lookup(rng.normal(size=(size, size)), p, np.roll(p, 1)).sum() + 0.1 * p @ range(size)
    cost += (c[1:] == c[:-1]).sum() + 0.3 * abs(n - c[:2] - p[:2]).sum() + n[0] * n[1] * c[3] / 7
    return from_expression(cost).subject_to(limit=n.sum() + c[2] <= 2), cost


PROBLEM, COST = larger()


def assert_same(a, b):
    assert np.array_equal(a.states, b.states)
    assert (a.assignment, a.objective) == (b.assignment, b.objective)


@settings(max_examples=12)
@given(seed=st.integers(0, 1000), maximize=st.booleans())
def test_results_agree_with_enumeration(method, seed, maximize):
    model = Mixed(seed, maximize)
    problem, objectives = model.problem, model.feasible()
    result = cs.solve(problem, method, seed=seed, num_reads=32)
    assert result.feasible
    assert result.objective == pytest.approx(objectives[tuple(result.state)])
    assert result.objective == problem.objective(result.assignment)
    assert result.objective == pytest.approx(result.value(model.cost))
    assert np.array_equal(result.energies, problem.energy(result.states))
    assert result.feasible_rows.tolist() == [tuple(row) in objectives for row in result.states]
    if result.proven_optimal or not isinstance(method, cs.Greedy):
        assert result.objective == pytest.approx((max if maximize else min)(objectives.values()))


def test_values_labels_and_names():
    x, c = cs.binary("x", (["ann", "bo"], 2)), cs.categorical("c", values=COLOURS)
    result = cs.solve(from_expression((x * [1, -1]).sum() + (c != "blue")))
    assert result.assignment == {
        **{("x", name, k): k for name in ("ann", "bo") for k in (0, 1)},
        "c": "blue",
    }
    assert result.state.tolist() == [0, 1, 0, 1, 2]
    assert result.value(x).tolist() == result.value(x == 1).tolist() == [[0, 1], [0, 1]]
    assert (result.value(c), result.value(c / 4), result.value(x[:0]).shape) == (2, 0.5, (0, 2))
    with pytest.raises(cs.InputError, match="'y' is not a variable"):
        result.value(cs.binary("y"))
    with pytest.raises(cs.InputError, match="another shape or bounds"):
        result.value(cs.integer("c", upper=7))


def test_bits_and_spins_stay_int8(method):
    x, s = cs.binary("x", 3), cs.spin("s", 3)
    for cost, best in (x @ s, -3), (abs(x.sum() - 2), 0), (cs.maximum(s, 0).sum(), 0):
        result = cs.solve(from_expression(cost), method, seed=1)
        assert (result.states.dtype, result.objective) == (np.int8, best)


@pytest.mark.parametrize(
    "clamp",
    [
        {("c", 0): "blue", "n": -1},
        {("p", 1): 0, "s": -1},
        {("p", 0): 2, ("p", 2): 0},
        {("x", 0): 1, ("x", 1): 0, "s": 1, "n": 1, ("c", 0): "red", ("c", 1): "green"}
        | {("p", 0): 0, ("p", 1): 2, ("p", 2): 1},
    ],
)
@pytest.mark.parametrize("start", [None, [1, 1, 1, 2, 1, 1, 1, 2, 0]])
def test_clamped_variables_hold_and_the_rest_adapt(method, clamp, start):
    model = Mixed(3)
    held = {
        model.problem.labels.index(label): COLOURS.index(value) if value in COLOURS else value
        for label, value in clamp.items()
    }
    allowed = {s: v for s, v in model.feasible().items() if all(s[k] == held[k] for k in held)}
    result = cs.solve(model.problem, method, clamp=clamp, initial_states=start, seed=1)
    assert clamp.items() <= result.assignment.items()
    assert (result.states[:, list(held)] == list(held.values())).all()
    assert (np.sort(result.states[:, -3:]) == [0, 1, 2]).all()
    if not isinstance(method, cs.Greedy):
        assert result.objective == pytest.approx(min(allowed.values()))


def test_a_start_state_may_leave_out_what_is_clamped():
    problem = from_expression(cs.permutation("p", 3) @ [1, 2, 3] + cs.integer("n", (), 5, 9))
    start, clamp = {("p", 0): 0, ("p", 2): 1}, {("p", 1): 0, "n": 7}
    result = cs.solve(problem, cs.Annealing(0), initial_states=start, clamp=clamp)
    assert result.state.tolist() == [2, 0, 1, 7]


def test_a_start_state_counts_as_seen(method):
    best = cs.solve(PROBLEM, "exhaustive")
    best.state.flags.writeable = False
    for start in best.state, best.assignment:
        result = cs.solve(PROBLEM, method, initial_states=start, target=best.objective)
        assert (result.stop_reason, result.num_sweeps, result.energy) == ("target", 0, best.energy)


def test_a_target_is_a_feasible_objective(method):
    n = cs.integer("n", 4, 0, 9)
    problem = from_expression(n.sum(), maximize=True).subject_to(n @ n <= 100)
    met, missed = (cs.solve(problem, method, target=target, seed=1) for target in (18, 21))
    assert (met.stop_reason, missed.stop_reason) == ("target", "completed")
    assert 18 <= met.objective <= 20
    assert met.feasible


def test_a_seed_fixes_the_result_for_any_workers_and_copies(method):
    options = {"seed": 2**40, "num_reads": 5}
    first = cs.solve(PROBLEM, method, workers=1, **options)
    assert_same(first, cs.solve(larger()[0], method, workers=3, **options))
    assert_same(first, cs.solve(pickle.loads(pickle.dumps(PROBLEM)), method, **options))
    assert_same(first, copy := pickle.loads(pickle.dumps(first)))
    assert copy.value(COST) == pytest.approx(first.objective)


@pytest.fixture(scope="module")
def pools():
    context = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(1, context) as processes:
        yield threads, processes


def test_an_executor_gives_the_same_result(method, pools):
    options = {"seed": 1, "num_reads": 4, "clamp": {("c", 0): "red"}}
    for executor in pools:
        result = cs.solve(PROBLEM, method, executor=executor, **options)
        assert_same(result, cs.solve(PROBLEM, method, **options))


def test_a_callback_sees_values_and_stops_the_run(method):
    seen = []
    result = cs.solve(
        PROBLEM, method, seed=1, callback=lambda s: seen.append(s) or True, callback_interval=1
    )
    assert (result.stop_reason, result.proven_optimal, len(seen)) == ("callback", False, 1)
    assert sorted(PROBLEM.energy(seen[0].states)) == sorted(result.energies)
    assert seen[0].best_objective == pytest.approx(result.objective)
    with pytest.raises(ZeroDivisionError):
        cs.solve(PROBLEM, method, callback=lambda _: 1 / 0)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_and_a_spent_time_limit_give_the_best_so_far(method):
    with pytest.raises(cs.Interrupted) as caught:
        cs.solve(PROBLEM, method, callback=lambda _: _thread.interrupt_main(), callback_interval=1)
    results = caught.value.result, cs.solve(PROBLEM, method, time_limit=1e-9, seed=1)
    assert [result.stop_reason for result in results] == ["interrupted", "time_limit"]
    assert all(result.objective == PROBLEM.objective(result.state) for result in results)


N, X = cs.integer("n", 3, -2, 5), cs.binary("x", 3)
DEGENERATE = {
    "no variables": (from_expression(7), 7),
    "empty arrays": (
        from_expression(cs.integer("n", 0, 0, 3).sum() + cs.permutation("p", 0).sum()),
        0,
    ),
    "all zeros": (from_expression(0 * N.sum() + 2.5), 2.5),
    "one value": (from_expression(cs.integer("n", 2, 4, 4).sum() + cs.permutation("p", 1)[0]), 8),
    "one category": (from_expression((cs.categorical("c", 2, 1) + X[:2]).sum(), True), 2),
    "one variable": (from_expression(abs(cs.integer("n", (), -50, 50) - 7)), 0),
    "constraints only": (from_expression(0).subject_to(N.sum() == 4, N[0] > N[1]), 0),
    "bits in constraints only": (from_expression(-X[0]).subject_to(cs.binary("y") >= X[0]), -1),
    "constant rows": (from_expression(N.sum()).subject_to(0 * N <= 1, N[:0] == 1), -6),
    "rounded bound": (from_expression(X.sum(), True).subject_to(X.sum() + 0.3 <= 2.3), 2),
    "rounded equality": (from_expression(N[0], True).subject_to((0.1 * N).sum() == 0.3), 5),
    "rounded integers": (from_expression(N.sum(), True).subject_to(N.sum() + 0.3 <= 2.3), 2),
    "strict": (from_expression(X.sum(), True).subject_to(X.sum() / 2 < 1, X[0] != X[1]), 1),
    "rows of permutations": (from_expression((cs.permutation("p", (2, 3)) @ [1, 2, 3]).sum()), 8),
}


@pytest.mark.parametrize(("problem", "best"), DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_models_give_a_normal_result(method, problem, best):
    result = cs.solve(problem, method, seed=1)
    assert (result.objective, result.feasible, result.stop_reason) == (best, True, "completed")


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_scale_does_not_matter(method, scale):
    cost = (N - [1, 2, 3]) @ (N - [1, 2, 3]) + 1e6 * abs(X.sum() - 1) + X @ [3, 1, 2]
    problem = from_expression(scale * cost).subject_to(scale * N.sum() <= scale * 3)
    assert cs.solve(problem, method, seed=1, num_reads=16).state.tolist() == [0, 1, 2, 0, 1, 0]


@pytest.mark.parametrize("method", ["auto", "annealing", "greedy"])
def test_the_widest_integers_are_searched(method):
    n = cs.integer("n", 2, 1 - 2**31, 2**31 - 1)
    result = cs.solve(from_expression(abs(n[0] - 123_456_789) - n[1]), method, seed=1)
    assert result.state.tolist() == [123_456_789, 2**31 - 1]


def test_a_square_of_large_weights_stays_exact():
    weights, s = [10**12 + 1, 10**12 + 3, 2 * 10**12 + 5], cs.spin("s", 3)
    assert cs.solve(from_expression((s @ weights) ** 2)).objective == 1


@pytest.mark.parametrize("v", [X, cs.integer("x", 3, 0, 1)], ids=["bits", "integers"])
class TestConstraints:
    def test_none_can_be_met_together(self, method, v):
        problem = from_expression(v.sum()).subject_to(low=v.sum() <= 1, high=v[:2] >= 1)
        result = cs.solve(problem, method, seed=1)
        assert not any([result.feasible, *result.feasible_rows, result.proven_optimal])
        assert result.violations == problem.violations(result.state)
        assert len(result.violations) == 1

    def test_a_broken_one_has_its_name_and_index_or_its_variables(self, v):
        problem = from_expression(0).subject_to(
            v[0] + v[2] + 0.3 <= 1.3,
            {("own", 1): v[0] == 0},
            cover=v[:, None] + v[:2] == [2, 1],
            real=0.5 * v[0] <= 0.25,
            each=[v[0] >= 1, v[1:] < 1],
        )
        found = problem.violations([1, 0, 1])
        assert found == {
            "constraint 0 on x[0], x[2]": 1,
            ("own", 1): 1,
            "cover[1, 0]": 1,
            "cover[1, 1]": 1,
            "real": 0.25,
            "each[1][1]": 1,
        }
        assert sorted(type(by).__name__ for by in found.values()) == ["float", *["int"] * 5]
        assert problem.num_constraints == 12

    def test_classic_ones_join_them(self, v):
        problem = from_expression(v @ [3, 2, 1], maximize=True).subject_to(
            cs.one_hot([("x", 0), ("x", 1)], "one"),
            LinearConstraint([[1, 0, 1]], ub=1),
            cap=cs.Constraint({("x", 0): 2}, upper=1),
        )
        assert cs.solve(problem).state.tolist() == [0, 1, 1]
        assert problem.violations([1, 1, 1]) == {"one": 1, "constraint 1[0]": 1, "cap": 1}

    def test_adding_leaves_the_earlier_problem_alone(self, v):
        first = from_expression(v.sum()).subject_to(a=v[0] == 1)
        wider = first.subject_to(b=cs.binary("y") == v[0])
        with pytest.raises(cs.InputError, match="2 constraints are named 'a'"):
            first.subject_to(c=cs.binary("z") == 1, a=v[1] == 1)
        other = first.subject_to(b=cs.spin("y", 2) == 1, c=v[1] == 1)
        assert [(p.n, p.num_constraints) for p in (first, wider, other)] == [(3, 1), (4, 2), (5, 4)]


def test_one_hot_counts_spins_that_are_up():
    s = cs.spin("s", 3)
    problem = from_expression(s @ [1, 2, 3], True).subject_to(cs.one_hot([("s", 0), ("s", 2)]))
    assert cs.solve(problem).state.tolist() == [-1, 1, 1]


def test_a_polynomial_of_bits_is_the_same_problem_as_its_terms():
    problem = from_expression(10 * X.prod() - 3 * X.sum() + X[0] * X[0])
    labels = problem.labels
    terms = {labels: 10, labels[:1]: -2, labels[1:2]: -3, labels[2:]: -3}
    assert problem == cs.Problem.from_terms(terms, "binary")
    assert cs.solve(problem.to_spin()).objective == -6


C, P = cs.categorical("c", 2, COLOURS), cs.permutation("p", 3)
SMALL = from_expression(C.sum() + P[0]).subject_to(differ=C[0] != C[1], low=P[0] + C[0] <= 3)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: from_expression(N), r"shape \(3,\).*sum"),
        (lambda: from_expression("cost"), "real numbers"),
        (lambda: from_expression(X[0] + cs.spin("x")), "2 variables are named 'x'"),
        (lambda: SMALL.subject_to(cs.binary("c") == 1), "2 variables are named 'c'"),
        (lambda: SMALL.subject_to(low=P[0] <= 1), "2 constraints are named 'low'"),
        (lambda: SMALL.subject_to(cs.Constraint(np.ones(5), 1, name="low")), "named 'low'"),
        (lambda: SMALL.subject_to(P.sum()), "must compare"),
        (lambda: SMALL.subject_to(empty=sum([])), "'empty' must compare.*0"),
        (lambda: SMALL.subject_to(cs.one_hot(["z"])), "names 'z'"),
        (lambda: SMALL.subject_to(cs.one_hot([("p", 0), ("p", 1)])), "bits or spins"),
        (lambda: cs.Problem.from_qubo([[1]]).subject_to(X[0] == 1), "from_expression"),
        (lambda: cs.solve(SMALL, clamp={("c", 0): "pink"}), r"'pink' to c\[0\].*'red'"),
        (lambda: cs.solve(SMALL, clamp={("p", 0): 3}), r"3 to p\[0\].*from 0 to 2"),
        (lambda: cs.solve(SMALL, clamp={("p", 0): 1, ("p", 2): 1}), "1 twice"),
        (lambda: cs.solve(SMALL, clamp={"p": 1}), "names 'p'"),
        (lambda: cs.solve(SMALL, clamp={("c", 0): "blue", ("p", 0): 2}), "breaks 'low'"),
        (lambda: cs.solve(SMALL, clamp={("c", 0): "red", ("c", 1): "red"}), "breaks 'differ'"),
        (lambda: cs.solve(SMALL, initial_states=[0, 0, 1, 1, 2]), "1 twice"),
        (lambda: cs.solve(SMALL, initial_states=[0, 0.5, 0, 1, 2]), r"0.5 to c\[1\]"),
        (lambda: cs.solve(SMALL, initial_states=[0, np.nan, 0, 1, 2]), r"nan to c\[1\]"),
        (lambda: cs.solve(SMALL, initial_states={("c", 0): "red"}), "no value for"),
        (lambda: cs.solve(larger(30)[0], "exhaustive"), "(?i)exhaustive"),
        (lambda: cs.solve(SMALL, "mean_field"), "(?i)mean.field"),
        (lambda: cs.solve(SMALL, cs.Genetic(mutation="flip")), "polynomial of bits"),
        (lambda: SMALL.to_spin(), "polynomial of bits"),
    ],
)
def test_a_mistake_is_named_where_it_is_made(mistake, message):
    with pytest.raises(cs.InputError, match=message):
        mistake()
