"""Expressions against NumPy: the same program runs on variables and on their values."""

import pickle
import re
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import coldspin as cs
from coldspin.expression.graph import Graph, value_of

SHAPES = [(), (), (1,), (3,), (3,), (2, 3), (3, 3), (2, 1), (2, 2, 3), (0,), (2, 0)]


class Program:
    """Random steps on pairs of an expression and its value. Quarters keep most sums exact."""

    def __init__(self, seed, kinds):
        self.rng, self.pairs, self.state = np.random.default_rng(seed), [], []
        for number in range(3):
            self.declare(f"v{number}", self.pick(kinds), self.pick(SHAPES[: 9 + number]))

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def declare(self, name, kind, shape):
        draw = self.rng.integers
        if kind == "binary":
            pair = cs.binary(name, shape), draw(0, 2, shape)
        elif kind == "spin":
            pair = cs.spin(name, shape), 2 * draw(0, 2, shape) - 1
        elif kind == "integer":
            lower = draw(-4, 3, shape)
            pair = cs.integer(name, shape, lower, lower + 3), lower + draw(0, 4, shape)
        elif kind == "categorical":
            pair = cs.categorical(name, shape, 3), draw(0, 3, shape)
        else:
            rows = np.tile(np.arange(3), (*shape[:-1], 1))
            pair = cs.permutation(name, rows.shape), self.rng.permuted(rows, axis=-1)
        self.pairs.append((pair[0], np.array(pair[1], float)))
        self.state += np.ravel(pair[1]).tolist()

    def constant(self, shape):
        return self.rng.integers(-4, 5, shape) / self.pick([1, 1, 4])

    def partner(self, shape):
        """Another pair that broadcasts with this shape, or a constant."""
        other = self.pick(self.pairs)
        sizes = zip(shape[::-1], other[1].shape[::-1], strict=False)
        if self.rng.random() < 0.7 and all(a == b or 1 in (a, b) for a, b in sizes):
            return other
        value = self.constant(self.pick([(), shape, shape[-1:], (2, *shape)[-3:]]))
        return self.pick([value, value.tolist() if value.size else value]), value

    def key(self, length):
        places = self.rng.integers(-length, length, self.pick([(), (4,)])) if length else slice(0)
        masks = self.rng.random(length) < 0.7
        return self.pick([places, masks, slice(None, None, -1), slice(1, None), slice(None)])

    def index(self, e, v):
        key = (self.key(v.shape[0]),) if v.ndim else ()
        last = (..., self.key(v.shape[-1])) if v.ndim else (...,)
        key = self.pick([key, last, (None, *key), (..., None), (self.rng.random(v.shape) < 0.7,)])
        return e[key], v[key]

    def move(self, e, v):
        moves = [np.transpose, np.ravel, lambda a: a.T, lambda a: np.stack([a, 1 - a], axis=-1)]
        if v.ndim and v.size:
            moves += [lambda a: np.roll(a, 1, axis=0), np.diff, lambda a: np.cumsum(a, axis=0)]
            moves += [lambda a: np.concatenate([a, a[:1]]), lambda a: a.reshape(-1, 1)]
        move = self.pick(moves)
        return move(e), move(v)

    def arithmetic(self, e, v):
        f, w = self.partner(v.shape)
        join = self.pick([np.add, np.subtract, np.multiply, lambda a, b: a - b, lambda a, b: a * b])
        return (join(e, f), join(v, w)) if self.rng.random() < 0.5 else (join(f, e), join(w, v))

    def scale(self, e, v):
        exponents = self.rng.integers(0, 3, v.shape[-1:])
        step = self.pick([lambda a: -a / 4, lambda a: a**2, lambda a: a**3, lambda a: a**exponents])
        return step(e), step(v)

    def total(self, e, v):
        axis = self.pick([None, *range(-v.ndim, v.ndim), tuple(range(v.ndim))[::2]])
        options = {"axis": axis, "keepdims": self.pick([False, False, True])}
        return e.sum(**options), v.sum(**options)

    def matmul(self, e, v):
        if not v.ndim:
            return e, v
        left, length = self.pick([True, False]), self.pick([(), (2,), (0,)])
        w = self.constant(
            (*length, v.shape[max(v.ndim - 2, 0)]) if left else (v.shape[-1], *length)
        )
        forms = [np.asarray, np.asarray]
        if w.ndim == 2:
            forms += [sparse.csr_array, sparse.csc_matrix, sparse.coo_array]
        if w.size and v.size and (v.ndim == 1 or not left):
            forms += [pd.DataFrame if w.ndim == 2 else pd.Series]
        m = self.pick(forms)(w)
        return (0 * e.sum() + m @ e, w @ v) if left else (e @ m, v @ w)

    def gram(self, e, v):
        axes = -1, max(-2, -v.ndim)
        return (e @ np.swapaxes(e, *axes), v @ np.swapaxes(v, *axes)) if v.ndim else (e, v)

    def extreme(self, e, v):
        f, w = self.partner(v.shape)
        axis = self.pick([None, *range(v.ndim)])
        choices = [
            (cs.maximum(e, f), np.maximum(v, w)),
            (cs.minimum(f, e, 2), np.minimum(v, w).clip(max=2)),
        ]
        if v.size:
            choices += [(e.max(axis), v.max(axis)), (e.min(axis), v.min(axis))]
        return self.pick([*choices, (abs(e), abs(v))])

    def quotient(self, e, v):
        step = self.pick(
            [lambda a: 3 / (abs(a) + 1), lambda a: a / (-1 - abs(a)), lambda a: abs(a) ** 0.5]
        )
        return step(e), step(v)

    def compare(self, e, v):
        def one():
            (f, w), sense = self.partner(v.shape), self.pick(["eq", "ne", "le", "lt", "ge", "gt"])
            return getattr(e, f"__{sense}__")(f), getattr(v, f"__{sense}__")(w)

        (a, p), (b, q) = one(), (e >= 1, v >= 1)
        a, p = self.pick(
            [(a, p), (a, p), (~a, ~p), (a & b, p & q), (b | ~a, q | ~p), (q & a, q & p)]
        )
        self.conditions.append((a, p))
        return a, np.asarray(p, float)

    def look_up(self, e, v):
        lower, upper, whole, _ = e.range()
        if not (v.size and whole.all() and upper.max() - lower.min() < 1000):
            return e, v
        least, columns = lower.min(), self.rng.integers(0, 2, v.shape[-1:])
        table = self.constant((int(upper.max() - least) + 1, 2))
        places = (v - least).astype(int)
        if self.rng.random() < 0.5:
            return cs.lookup(table, e - least, columns), table[places, columns]
        return cs.lookup(table.T, e > 0, e - least), table.T[(v > 0) * 1, places]

    def divide(self, e, v):
        if not (e.range().whole.all() and v.size):
            return e, v
        fixed, sign = self.rng.choice([-3, -1, 2, 5], v.shape[-1:]), self.pick([-1, 1])
        step = self.pick([np.floor_divide, np.remainder, lambda a, b: a // b, lambda a, b: a % b])
        pick = self.pick([lambda a: (a, fixed), lambda a: (7 - 3 * a, sign * (1 + abs(a)))])
        return step(*pick(e)), step(*pick(v))

    def logic(self, e, v):
        (f, w), axis = self.partner(v.shape), self.pick([None, *range(v.ndim)])
        steps = [lambda a, b, join=join: join(a, b) for join in (np.logical_or, np.logical_xor)]
        steps += [lambda a, b: np.logical_and(b, np.logical_not(a)), lambda a, b: (a > 0) ^ (a < b)]
        steps += [lambda a, _, f=f: f(a, axis=axis) for f in (np.any, np.all, np.count_nonzero)]
        step = self.pick(steps)
        return step(e, f), 1.0 * step(v, w)

    def order(self, e, v):
        if not v.ndim:
            return e, v
        axis = self.pick(range(-v.ndim, v.ndim))
        steps = [np.maximum.accumulate, np.minimum.accumulate, np.sort]
        step = self.pick([*steps, lambda a, axis: np.argsort(a, axis=axis, kind="stable")])
        return step(e, axis=axis), 1.0 * step(v, axis=axis)

    def positions(self, length):
        """Some earlier whole numbers, folded into an index."""
        e, v = self.pick([(e, v) for e, v in self.pairs if e.range().whole.all() and v.size < 20])
        return e % length, v.astype(int) % length

    def count(self, e, v):
        if self.rng.random() < 0.5 or not v.size:
            axis = self.pick([None, *range(v.ndim)])
            ranked = np.sort(v, axis=axis)
            holds = np.diff(ranked, axis=axis or 0).all(axis=axis)
            self.conditions.append((cs.all_different(e, axis), holds))
            return self.conditions[-1][0], 1.0 * holds
        index, places = (each.ravel() for each in self.positions(4))
        weights = self.pick([None, np.arange(len(places)) % v.size])
        given = [None if weights is None else each.ravel()[weights] for each in (e, v)]
        return np.bincount(index, given[0], 5), 1.0 * np.bincount(places, given[1], 5)

    def choose(self, e, v):
        if not (v.ndim and v.size):
            return e, v
        (i, p), (j, q) = self.positions(v.shape[0]), self.positions(v.shape[-1])
        keys = [(i, p), ((..., j), (..., q)), ((None, i, ...), (None, p, ...))]
        if v.ndim > 1 and p.size and q.size:
            j, q = j.ravel()[0], q.ravel()[0]
            keys += [
                ((i, ..., j), (p, ..., q)),
                ((i, -1), (p, -1)),
                (([0, 0], ..., j), ([0, 0], ..., q)),
            ]
        key, plain = self.pick(keys)
        return e[key], v[plain]

    def run(self, steps, count):
        self.conditions = []
        for _ in range(count):
            e, v = self.pick(self.pairs[-3:])
            if v.size < 100 and v.ndim < 4 and e.range().size.max(initial=0) < 1000:
                e, v = getattr(self, self.pick(steps))(e, v)
                self.pairs.append((e, np.asarray(v)))
        return self

    def problem(self):
        """Its objective weighs every step, so it has all the variables."""
        weights = [self.constant(v.shape) for _, v in self.pairs]
        terms = [
            ((e * w).sum(), (v * w).sum()) for (e, v), w in zip(self.pairs, weights, strict=True)
        ]
        objective, value = map(sum, zip(*terms, strict=True))
        return cs.Problem.from_expression(objective, maximize=self.pick([False, True])), value


POLYNOMIAL = ["index", "move", "arithmetic", "arithmetic", "scale", "total", "matmul", "gram"]
ALL = [*POLYNOMIAL, "extreme", "compare", "compare", "look_up"]
COMPOUND = [*ALL, *["divide", "logic", "order", "count", "choose"] * 3]
KINDS = ["binary", "spin", "integer", "categorical", "permutation"]
seeds = st.integers(0, 2**32)


def check_values(program):
    problem, value = program.problem()
    state = np.array(program.state, int)
    assert problem.objective(state) == pytest.approx(value, rel=1e-9, abs=1e-6)
    for e, v in program.pairs:
        assert e.shape == v.shape
        (found,) = value_of(e, problem.variables.layout, state[None])
        np.testing.assert_allclose(found, v, rtol=1e-9, atol=1e-9)
        lower, upper, whole, _ = e.range()
        assert ((lower - 1e-9 <= v.ravel()) & (v.ravel() <= upper + 1e-9)).all()
        assert (v.ravel()[whole] % 1 == 0).all()
    return problem, state


@pytest.mark.parametrize("steps", [ALL, COMPOUND])
@settings(max_examples=150)
@given(seeds, st.sampled_from([KINDS, KINDS, ["binary"], ["spin"]]))
def test_programs_agree_with_numpy(steps, seed, kinds):
    program = Program(seed, kinds).run(steps, 8)
    problem, state = check_values(program)
    named = {f"c{k}": condition for k, (condition, _) in enumerate(program.conditions)}
    broken = {
        f"c{k}{list(map(int, index)) or ''}"
        for k, (_, holds) in enumerate(program.conditions)
        for index in np.argwhere(~holds)
    }
    assert set(problem.subject_to(**named).violations(state)) == broken


@given(seeds)
def test_quotients_and_roots_agree_with_numpy(seed):
    check_values(Program(seed, KINDS).run([*POLYNOMIAL, "quotient", "quotient"], 6))


@given(seeds, st.sampled_from(["binary", "spin"]))
def test_multiplying_out_keeps_the_function(seed, kind):
    program = Program(seed, [kind]).run(POLYNOMIAL, 5)
    problem, _ = check_values(program)
    graph = problem.formulation.graph()
    states = graph.domains.random(program.rng, 20)
    np.testing.assert_allclose(problem.energy(states), graph.evaluate(states), atol=1e-6)


@given(seeds)
def test_bounds_hold_under_a_clamp(seed):
    program = Program(seed, KINDS).run(ALL, 8)
    layout, state = program.problem()[0].variables.layout, np.array(program.state)
    graph = Graph.of(layout, [e for e, _ in program.pairs])
    held = np.flatnonzero(program.rng.random(len(state)) < program.pick([0.5, 1]))
    clamped = graph.clamped(held, state[held])
    lower, upper = clamped.form_bounds(np.arange(graph.objective, graph.forms.size))
    values = clamped.values(clamped.domains.random(program.rng, 20))
    assert ((lower <= values) & (values <= upper)).all()
    assert len(held) < len(state) or (lower == upper).all()


def at(expression, **values):
    """Its value where each named array has these values."""
    layout = cs.Problem.from_expression(expression.sum()).variables.layout
    state = np.concatenate([np.ravel(values[block.name]) for block in layout.blocks])
    return value_of(expression, layout, state[None])[0].tolist()


def test_lists_and_arrays_of_expressions_combine():
    x = cs.integer("x", 2, 0, 9)
    assert at(np.ones((2, 2)) * x[0] + [[x[0], 1], [2, x[1]]], x=[3, 5]) == [[6, 4], [5, 8]]
    assert at(np.sum([x[0], x[1], 1]), x=[3, 5]) == 9
    assert at(np.dot([1, 2], x) + np.trace(np.outer(x, x)), x=[3, 5]) == 47
    assert at(np.where(x > 4, x, -x) + np.clip(x, 4, 9), x=[3, 5]) == [1, 10]
    assert at(2**x + Fraction(1, 2) * x, x=[3, 5]) == [9.5, 34.5]
    assert at(x.prod() + x[:0].prod() + x.mean() + (x > 4).any() + (x > 4).all(), x=[3, 5]) == 21


def test_pandas_works_on_either_side():
    x, series = cs.integer("x", 2, 0, 9), pd.Series([2, 3], ["a", "b"])
    frame = pd.DataFrame([[1, 2], [3, 4]])
    assert at(series @ x + x @ series + x @ frame @ x + x @ (frame @ x), x=[1, 2]) == 70
    assert at(series * x + (series <= x) - frame, x=[2, 2]) == [[4, 4], [2, 2]]


def test_pandas_is_matched_to_labelled_variables():
    x, price = cs.integer("x", ["a", "b"], 0, 9), pd.Series({"b": 10, "a": 1})
    assert at(price * x + (x - price) + (price - x) + (x >= price), x=[1, 2]) == [2, 20]
    assert at(x @ price + np.dot(x, price), x=[1, 2]) == 42
    frame = pd.DataFrame({"p": {"b": 10, "a": 1}, "q": {"b": 0, "a": 5}})
    assert at(x @ frame, x=[1, 2]) == [21, 5]
    y = cs.integer("y", (["a", "b"], ["q", "p"]), 0, 9)
    assert at(frame * y, y=[1, 1, 1, 1]) == [[5, 1], [0, 10]]
    assert at(y.sum(axis=1) * price, y=[1, 1, 1, 1]) == [2, 20]


def test_labels_index_an_array_of_variables():
    x = cs.integer("x", (["ann", "bo"], ("mon", "tue")), 0, 9)
    assert at(x["bo", "mon"] + x[:, "tue"] + x[["bo", "ann"], 0], x=[1, 2, 3, 4]) == [8, 8]
    assert cs.binary("y", ("ann", "bo", "cy")).shape == (3,)


def test_categories_compare_by_name():
    a, b = cs.categorical("a", 2, ["red", "green"]), cs.categorical("b", 2, ["green", "blue"])
    assert at(a == "green", a=[0, 1]) == at(a == 1, a=[0, 1]) == [0, 1]
    assert at(np.array(["red", "green"]) == a[:, None], a=[1, 1]) == [[0, 1], [0, 1]]
    assert at(a == b, a=[0, 1], b=[0, 0]) == [0, 1]
    assert at(cs.categorical("c", (), [3, 1, 2]) == [1, 2, 3], c=1) == [1, 0, 0]
    assert at(cs.categorical("c", (), [(0, 1), (1, 0)]) == (1, 0), c=1) == 1


def test_a_labelled_table_is_read_by_the_names_of_categories():
    c, prices = cs.categorical("c", 2, ["red", "green"]), {"blue": 1, "green": 2, "red": 3}
    frame = pd.DataFrame({"green": prices, "red": dict.fromkeys(prices, 0)})
    for table in prices, pd.Series(prices), [3, 2], pd.Series([3, 2]):
        assert at(cs.lookup(table, c), c=[0, 1]) == [3, 2]
    assert at(cs.lookup(frame, c, c[::-1]), c=[0, 1]) == [3, 0]


def test_rounding_does_not_decide_a_comparison():
    x = cs.binary("x", 2)
    total = x @ [0.1, 0.2]
    assert [at(c, x=[1, 1]) for c in (total == 0.3, total <= 0.3, total > 0.3)] == [1, 1, 0]


def test_an_expression_keeps_no_view_of_the_users_arrays():
    x, weights = cs.categorical("x", 2, 2), np.array([1.0, 2.0])
    before = weights * x + cs.lookup(weights, x)
    weights[:] = 7
    assert at(before + cs.lookup(weights, x), x=[0, 1]) == [8, 11]


def test_long_chains_are_built_solved_and_pickled():
    x = cs.integer("x", 1500, 0, 1)
    level = balance = 0
    for k in range(1500):
        level = cs.maximum(level + x[k] - 0.5, 0)
    for k in range(100):
        balance = balance + balance / 100 + x[k]
    problem = cs.Problem.from_expression(level + balance).subject_to(level <= 1)
    copy = pickle.loads(pickle.dumps(problem))
    assert copy == problem
    assert copy.objective(np.ones(1500)) == pytest.approx(750 + (1.01**100 - 1) * 100)


def peak_bytes(build):
    build(4)  # Imports are not counted.
    tracemalloc.start()
    try:
        return build(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "objective",
    [
        lambda x: (x.sum() - 7) ** 2,
        lambda x: ((x - x.mean()) ** 2).sum(),
        lambda x: (x.sum() * x).sum(),
        lambda x: x.prod(),
    ],
)
def test_memory_is_in_proportion_to_the_variables(objective):
    def build(n=50_000):
        return cs.Problem.from_expression(objective(cs.binary("x", n))).model

    model, peak = peak_bytes(build)
    assert isinstance(model, Graph)
    assert peak < 1000 * 50_000


def test_lookups_in_a_loop_share_their_table():
    def build(n=300):
        place, distance = cs.permutation("place", n), np.ones((n, n))
        legs = [cs.lookup(distance, place[k - 1], place[k]) for k in range(n)]
        return cs.Problem.from_expression(sum(legs)).model

    model, peak = peak_bytes(build)
    assert len(model.tables) == 300**2
    assert peak < 10 * model.tables.nbytes


X, N = cs.binary("x", (2, 3)), cs.integer("n", 3, -1, 4)
COLOUR = cs.categorical("colour", 3, ["red", "green"])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: X + np.ones(2), r"shapes \(2, 3\) and \(2,\) do not broadcast"),
        (lambda: X.T - N, r"shapes \(3, 2\) and \(3,\) do not broadcast"),
        (lambda: cs.maximum(X.T, N), "do not broadcast"),
        (lambda: cs.lookup(np.ones((2, 2)), X, X.T), "do not broadcast"),
        (lambda: N @ X, r"\(3,\) and \(2, 3\) do not fit"),
        (lambda: sparse.eye_array(2) @ N, "do not fit"),
        (lambda: sparse.csr_matrix(np.eye(3)) * N, "Use @"),
        (lambda: X.sum(axis=2), r"shape \(2, 3\).*axis 2"),
        (lambda: X.reshape(4), r"shape \(2, 3\)"),
        (lambda: X[:0].max(), "no largest"),
        (lambda: np.concatenate([X, N]), "cannot be joined"),
        (lambda: cs.lookup([1, 2, 3], N), "runs from -1 to 4.*indices 0 to 2"),
        (lambda: cs.lookup(np.ones((2, 2)), X, 2), "Index 1 .* outside the table"),
        (lambda: cs.lookup([1, 2], X / 2), "whole number"),
        (lambda: cs.lookup(np.ones((2, 2)), X), "an index for each axis"),
        (lambda: cs.lookup([1, np.inf], X), r"inf at \[1\]"),
        (lambda: [1, 2][X[0, 0]], "lookup"),
        (lambda: N % 2.5, "whole numbers"),
        (lambda: N // 0, "one side of zero"),
        (lambda: 7 % N, "runs from -1 to 4"),
        (lambda: N * 2**50 // 3, "below 2\\^48"),
        (lambda: np.bincount(N), "cannot be negative"),
        (lambda: np.bincount(X), "one axis"),
        (lambda: np.bincount(cs.integer("wide", 9, upper=10**9)), "the limit is 10,000,000"),
        (lambda: N ^ N, "comparisons and bits"),
        (lambda: N[N > 0], "cannot be a mask"),
        (lambda: N[X / 2], "whole number"),
        (lambda: cs.lookup({"red": 1}, COLOUR), "no entry for 'green'"),
        (lambda: X[N], "runs from -1 to 4.*indices 0 to 1"),
        (lambda: np.exp(N), "numpy.exp.*lookup"),
        (lambda: X["ann"], "'ann' is not among the labels"),
        (lambda: X * [1, np.nan, 2], r"nan at \[1\]"),
        (lambda: X + "one", "real numbers"),
        (lambda: X + None, "real numbers"),
        (lambda: X * 1j, "real numbers"),
        (lambda: X + [[1, 2, 3], [4]], "different lengths"),  # noqa: RUF005
        (lambda: X * (2**53 + 1), "2\\^53"),
        (lambda: N**1000, "Scale it down"),
        (lambda: X / 0, "divided by zero"),
        (lambda: 1 / N, "divisor.*from -1 to 4"),
        (lambda: N**0.5, "not negative"),
        (lambda: N**N, "variable exponent"),
        (lambda: 0 <= N[0] <= 2, "two comparisons"),
        (lambda: max(N[0], N[1]), "coldspin.maximum"),
        (lambda: float(N[0]), "result.value"),
        (lambda: N == 1 | N, "brackets"),
        (lambda: ~N, "comparisons"),
        (lambda: COLOUR[0] == "blue", "'blue' is not among the categories"),
        (lambda: cs.categorical("c", (), [1, 2, 3]) == 0, "0 is not among the categories"),
        (lambda: cs.integer("n", 3), r"n\[0\] is unbounded"),
        (lambda: cs.integer("n", 3, 0, [1, 2, np.inf]), r"n\[2\] is unbounded"),
        (lambda: cs.integer("n", (), None, 3), "n is unbounded"),
        (lambda: cs.integer("n", (), 0, 2**31), "beyond the limit"),
        (lambda: cs.integer("n", 2, [0, 5], 4), r"n\[1\] has empty bounds"),
        (lambda: cs.integer("n", (), 0.2, 0.8), "n has empty bounds"),
        (lambda: cs.integer("n", 2, 0, [1, 2, 3]), "bounds of 'n' do not broadcast"),
        (lambda: cs.integer("n", 2, 0, np.nan), "bound of 'n' is nan"),
        (lambda: cs.integer("n", 2, uper=3), "Did you mean 'upper'"),
        (lambda: cs.categorical("c", 2, 0), "values of 'c'"),
        (lambda: cs.categorical("c", 2), "values of 'c'"),
        (lambda: cs.categorical("c", 2, ["a", "a"]), "'a' more than once"),
        (lambda: cs.binary("x", -1), "axis of 'x'"),
        (lambda: cs.binary("x", (10**6, 10**6)), "limit"),
        (lambda: cs.binary(3), "name must be text"),
        (lambda: cs.permutation("p", ()), "needs a length"),
    ],
)
def test_a_mistake_is_named_where_it_is_made(mistake, message):
    with pytest.raises(cs.InputError, match=message):
        mistake()


def test_an_empty_group_and_an_infinite_bound_are_constraints_too():
    x, start = cs.integer("x", 3, lower=-4, upper=5), cs.Problem.from_expression(0)
    problem = start.subject_to(
        sum([]) <= 1, np.zeros(2) <= 1, none=sum([]) >= 1, cap=x <= [1, np.inf, 1], low=x > -np.inf
    )
    assert problem.violations([1, 5, 2]) == {"none": 1, "cap[2]": 1}
    assert at(np.clip(x, 0, None) + np.clip(x, None, 0), x=[-3, 0, 4]) == [-3, 0, 4]
    assert at(np.clip(x, [0, -np.inf, 0], np.inf), x=[-3, -2, 4]) == [0, -2, 4]


@pytest.mark.parametrize(
    "index",
    [
        lambda b, i, j: np.where(b, i, j),
        lambda b, i, j: np.where(i < 4, i + 1, 0),
        lambda b, i, j: np.where(i + j >= 5, i + j - 5, i + j),
        lambda b, i, j: np.where(i > j, i - j, j - i),
        lambda b, i, j: np.where(i == 0, 4, i - 1),
        lambda b, i, j: 4 - np.where(b, np.where(i > j, i, 0), j),
    ],
)
def test_an_index_from_where_that_cannot_leave_its_table(index):
    table, v = np.array([3, 1, 4, 1, 5]), cs.integer("v", 3, upper=[1, 4, 4])
    looked_up = cs.lookup(table, index(*v))
    for state in np.ndindex(2, 5, 5):
        assert at(looked_up, v=state) == table[index(*state)]
    with pytest.raises(cs.InputError, match="outside the table"):
        cs.lookup(table[:4], index(*v))


def test_a_deep_expression_is_pickled():
    x, level = cs.integer("x", 1500, 0, 1), 0
    for k in range(1500):
        level = cs.maximum(level + x[k] - 0.5, 0)
    copy, holds = pickle.loads(pickle.dumps((level, level >= 750)))
    assert (at(copy, x=np.ones(1500)), at(holds, x=np.ones(1500))) == (750, 1)


def test_long_running_sums_take_memory_in_proportion():
    def build(n=8760):
        x = cs.integer("x", (2, n), -3, 3)
        return np.cumsum(x, axis=1)

    sums, peak = peak_bytes(build)
    assert peak < 2000 * sums.size
    values = np.random.default_rng(0).integers(-3, 4, (2, 8760))
    assert at(sums, x=values) == values.cumsum(axis=1).tolist()


def test_a_long_running_sum_is_still_written_as_a_row():
    x = cs.integer("x", 5000, upper=3)
    problem = cs.Problem.from_expression(x.sum()).subject_to(late=np.cumsum(x + 1)[4321] <= 5000)
    row = problem.to_dimod().constraints["late"]
    assert (list(row.lhs.linear.values()), row.rhs) == ([1] * 4322, 5000 - 4322)


@pytest.mark.parametrize(
    "grow",
    [
        lambda x: np.tile(x, (10**6, 10**5)),
        lambda x: np.repeat(x, 10**11),
        lambda x: np.broadcast_to(x, (10**11, 2, 3)),
        lambda x: x[np.zeros((10**6, 1), int), np.zeros(10**6, int)],
    ],
)
def test_a_huge_shape_is_refused_before_it_is_made(grow):
    with pytest.raises(cs.InputError, match="limit"):
        grow(X)


@pytest.mark.parametrize("value", [X, X + 1, X > 0, COLOUR, cs.Problem.from_expression(X.sum())])
def test_no_error_names_a_private_class(value):
    for mistake in round, lambda a: a << 1, lambda a: a.nothing, lambda a: np.cumsum(a, dtype=int):
        with pytest.raises((TypeError, AttributeError)) as caught:
            mistake(value)
        assert not re.search(r"\b_[A-Za-z]", str(caught.value))
