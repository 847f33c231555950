"""Labels survive arithmetic, and are matched or refused. The reference is pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import coldspin as cs

PEOPLE, DAYS = ["ann", "bo", "cy", "di"], ["Mon", "Tue", "Wed"]
X, Y = cs.integer("x", PEOPLE, upper=9), cs.integer("y", PEOPLE[::-1], upper=9)
W = cs.integer("w", (PEOPLE, DAYS), upper=99)
XS, YS = pd.Series([1, 2, 4, 8], PEOPLE), pd.Series([3, 0, 7, 2], PEOPLE[::-1])
WS = pd.DataFrame(np.arange(12).reshape(4, 3) * 7 % 13, PEOPLE, DAYS)
PRICE = pd.Series([5, 1, 3, 6], PEOPLE)
SQUARE = pd.DataFrame(np.arange(16).reshape(4, 4) ** 2 % 11, PEOPLE, PEOPLE)
LANES = pd.DataFrame(
    {"warehouse": list("BABAB"), "shop": list("ppqrr"), "most": [4, 9, 2, 7, 5]}
).set_index(["warehouse", "shop"], drop=False)
ORDERS = st.permutations(range(4))


def held(values):
    """A result in which the variables have these values."""
    problem = cs.Problem.from_expression(sum(x.codes.sum() for x in values))
    return cs.solve(problem, clamp=values)


AT = held({X: XS, Y: YS, W: WS})


def same(expression, expected):
    found = AT.to_series(expression)
    if np.ndim(expected) == 0:
        assert found.item() == expected
    else:
        expected = expected.stack() if expected.ndim == 2 else expected
        assert found.to_dict() == pytest.approx(expected.astype(float).to_dict())


PROGRAMS = [
    lambda x, y, w, s, q: x * s + y,
    lambda x, y, w, s, q: np.multiply(s, x) - np.subtract(s, y),
    lambda x, y, w, s, q: s / (x + 1) + x**s,
    lambda x, y, w, s, q: x[::-1] * s,
    lambda x, y, w, s, q: (x - y <= 0) * s,
    lambda x, y, w, s, q: np.minimum(s, x) + np.maximum(y, s),
    lambda x, y, w, s, q: w.sum(axis=1) * s + w.max(axis=1) - w.T.mean(axis=0),
    lambda x, y, w, s, q: (w.T * s).T + WS.iloc[::-1, ::-1],
    lambda x, y, w, s, q: x @ q @ y,
    lambda x, y, w, s, q: (x @ q) * s,
    lambda x, y, w, s, q: s.to_frame().T.iloc[0] * (w @ WS.iloc[0, ::-1]),
    lambda x, y, w, s, q: np.cumsum(x) + abs(y - s),
    lambda x, y, w, s, q: x.loc[["cy", "ann"]] * s.loc[["ann", "cy"]],
    lambda x, y, w, s, q: w.loc["bo":"cy", ["Wed", "Mon"]],
    lambda x, y, w, s, q: w.loc["bo", "Tue"] + w.loc[:, "Mon"] + y,
    lambda x, y, w, s, q: w.loc[s > 2],
    lambda x, y, w, s, q: x[s > 2],
    lambda x, y, w, s, q: y.groupby(s > 2).sum(),
    lambda x, y, w, s, q: w.groupby(s % 2).max(),
]


@pytest.mark.parametrize("program", PROGRAMS)
@given(ORDERS, ORDERS)
def test_the_order_of_the_data_changes_nothing(program, rows, columns):
    expected = program(XS, YS, WS, PRICE, SQUARE)
    same(program(X, Y, W, PRICE.iloc[rows], SQUARE.iloc[rows, columns]), expected)


@given(ORDERS, ORDERS)
def test_functions_that_pandas_would_apply_by_position(rows, columns):
    s, q, y = PRICE.iloc[rows], SQUARE.iloc[rows, columns], YS[PEOPLE]
    same(cs.minimum(X, Y, s), np.minimum(np.minimum(XS, y), PRICE))
    same(np.clip(X, s - 2, s), XS.clip(PRICE - 2, PRICE))
    same(np.where(s > 2, X, Y), XS.where(PRICE > 2, y))
    same(np.where(X > 2, s, Y), PRICE.where(XS > 2, y))
    same(X @ q.T + np.dot(q, X), 2 * SQUARE @ XS)
    same(X <= Y, y >= XS)
    same(np.stack([X, Y]).sum(axis=0) + np.column_stack([Y, X])[:, 0], XS + 2 * y)
    same(W[(WS > 5).iloc[rows, ::-1]].sum(), WS[WS > 5].sum().sum())
    bounded = cs.integer("b", PEOPLE, s - 9, s)
    result = cs.solve(cs.Problem.from_expression(-bounded.sum()))
    assert result.to_series(bounded).to_dict() == PRICE.to_dict()
    order = cs.permutation("order", 4)
    at = held({order: [2, 0, 3, 1]})
    by_rows = q.loc[q.index, q.index].to_numpy()
    assert at.value(cs.lookup(q, order[0], order[1])) == by_rows[2, 0]


def test_slices_of_the_same_labels_meet_by_position():
    made, values = cs.integer("made", (PEOPLE, DAYS), upper=99), WS.to_numpy()
    at = held({W: WS, made: 2 * WS})
    assert np.array_equal(at.value(W[:, :-1] + made[:, 1:]), values[:, :-1] + 2 * values[:, 1:])
    assert np.array_equal(
        at.value(W[::-1] - np.roll(made, 1, 1)), values[::-1] - 2 * np.roll(values, 1, 1)
    )
    balance = W[:, :-1] + made[:, 1:] - WS.iloc[::-1, 1:]
    assert np.array_equal(at.value(balance), values[:, :-1] + values[:, 1:])
    stock = cs.integer("stock", ["start", *DAYS], upper=9)
    change = stock[1:] - stock[:-1] - W[0]
    assert (
        held({stock: [0, 1, 3, 7], W: WS}).value(change).tolist()
        == ([1, 2, 4] - values[0]).tolist()
    )


def test_positions_can_be_asked_for():
    backwards = PRICE.iloc[::-1]
    assert AT.value(X * backwards.to_numpy()).tolist() == (XS * backwards.to_numpy()).tolist()
    assert AT.value(X + Y.unlabelled).tolist() == (XS + YS.to_numpy()).tolist()
    assert AT.value(X * backwards.reset_index(drop=True)).tolist() == [6, 6, 4, 40]
    assert AT.value((backwards @ X.unlabelled) + X[[0, 2]] @ W[0][[1, 2]]) == 56 + 11
    assert AT.value(sparse.eye_array(4) @ X).tolist() == XS.tolist()


def test_series_pick_one_element_for_each_row_of_their_table():
    table = pd.DataFrame({"who": ["di", "ann", "di"], "day": DAYS, "pay": [1, 2, 3]}, [7, 5, 9])
    picked = WS.stack().loc[list(zip(table.who, table.day, strict=True))].to_numpy()
    same(W.loc[table.who, table.day] * table.pay.iloc[::-1], picked * table.pay)
    assert AT.value(X.loc[table.who] * table.pay.iloc[::-1]).tolist() == [8, 2, 24]
    assert AT.value(W.loc[table.who].sum(axis=1)).tolist() == WS.loc[table.who].sum(axis=1).tolist()


def test_a_table_of_lanes():
    ship = cs.integer("ship", LANES.index, upper=LANES.most.iloc[::-1])
    capacity = pd.Series({"B": 10, "A": 12})
    problem = cs.Problem.from_expression(ship.sum(), maximize=True).subject_to(
        capacity=ship.groupby(LANES.warehouse).sum() <= capacity, most=ship <= LANES.most - 1
    )
    result = cs.solve(problem)
    assert result.objective == 20
    assert result.to_series(ship).index.equals(LANES.index)
    assert result.to_series(ship.groupby(level="warehouse").sum()).to_dict() == {"A": 12, "B": 8}
    assert result.value(ship.loc["B", "q"]) == 1
    assert result.to_series(ship.loc["B"]).to_dict() == {"p": 3, "q": 1, "r": 4}
    assert problem.violations([0, 9, 0, 4, 0]) == {"capacity[A]": 1, "most[A, p]": 1}


def test_a_breach_is_named_by_its_labels():
    problem = cs.Problem.from_expression(0).subject_to(cover=W.sum(axis=0) >= [0, 1, 0])
    assert problem.violations(np.zeros(12)) == {"cover[Tue]": 1}
    mixed = cs.binary("m", (2, ["only"]))
    assert list(problem.subject_to(m=mixed.T >= [0, 1]).violations(np.zeros(14))) == [
        "cover[Tue]",
        "m[only, 1]",
    ]


def test_dates_may_be_written_as_text():
    dates = pd.date_range("2026-01-30", periods=4)
    on = cs.integer("on", dates, upper=9)
    at = held({on: [1, 2, 3, 4]})
    assert (at.value(on.loc["2026-01-31"]), at.value(on.loc["2026-02"].sum())) == (2, 7)
    assert at.to_series(on.groupby(dates.month).mean()).to_dict() == {1: 1.5, 2: 3.5}


def test_starts_and_clamps_by_array():
    shift = cs.categorical("shift", (PEOPLE, DAYS), ["off", "day", "night"])
    order = cs.permutation("order", 4)
    problem = cs.Problem.from_expression((shift == "off").sum() + order @ X.unlabelled)
    old = cs.solve(problem, cs.Annealing(0), seed=1)
    for values in old.value(shift), old.to_frame(shift).iloc[::-1], old.to_series(shift).iloc[::-1]:
        new = cs.solve(problem, cs.Annealing(0), initial_states={shift: values, order[1]: 0})
        assert np.array_equal(new.value(shift), old.value(shift))
        assert (new.value(order).tolist(), new.value(X).sum()) == ([1, 0, 2, 3], 0)
    clamp = {shift[:, :2]: "off", X.loc[["di", "bo"]]: XS[["bo", "di"]], ("x", "cy"): 3}
    best = cs.solve(problem, clamp=clamp, seed=1)
    assert ((best.value(shift) == 0).sum(axis=0) == [4, 4, 0]).all()
    assert best.value(X)[1:].tolist() == [2, 3, 8]


def test_labels_survive_pickling():
    same(pickle.loads(pickle.dumps(W.sum(axis=1)[::-1])) * PRICE, WS.sum(axis=1) * PRICE)


TYPO, SUM = PRICE.rename({"bo": "bob"}), cs.Problem.from_expression(X.sum())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: X * TYPO, "'bo' is only among the first, and 'bob' is only among the second"),
        (lambda: X.sum() * TYPO + X, "'bob'"),
        (lambda: X + PRICE.iloc[:3], "'di' is only among the first"),
        (lambda: X @ PRICE.iloc[:3], "'di' is only among the first"),
        (lambda: cs.minimum(X, TYPO), "'bob'"),
        (lambda: X[TYPO > 1], "'bob'"),
        (lambda: cs.integer("n", PEOPLE, upper=TYPO), "'bob'"),
        (lambda: X + cs.binary("z", TYPO.index), "'bob'"),
        (lambda: W[:3].T + W[:3], "do not match"),
        (lambda: np.roll(X, 1) * PRICE, "more than one way"),
        (lambda: X * PRICE.rename({"bo": "ann"}), "'bo'"),
        (lambda: SQUARE @ X, "x @ frame.T"),
        (lambda: PRICE @ (2 * X), "x @ series"),
        (lambda: SQUARE.mul(X, axis=0), "lose the expression's labels"),
        (lambda: X.loc["bob"], "'bob' is not among the labels"),
        (lambda: X.loc[0], "0 is not among the labels"),
        (lambda: W.loc["ann", "Mon", 1], "3 axes"),
        (lambda: X.groupby(TYPO), "'bob'"),
        (lambda: X.groupby(PRICE.iloc[1:]), "no key for the label 'ann'"),
        (lambda: X.groupby([1, 2]), "key for each of 4"),
        (lambda: cs.lookup(TYPO, cs.categorical("c", (), PEOPLE)), "no entry for 'bo'"),
        (lambda: cs.solve(SUM, clamp={X: TYPO}), "'bob'"),
        (lambda: cs.solve(SUM, clamp={X: [1, 2]}), r"shape \(2,\)"),
        (lambda: cs.solve(SUM, clamp={X: 10}), r"gives 10 to x\[ann\]"),
        (lambda: cs.solve(SUM, clamp={X + 1: 3}), "must be variables"),
        (lambda: cs.solve(SUM, clamp={X: 1, X[0]: 2}), r"two different values to x\[ann\]"),
        (lambda: cs.solve(SUM, clamp={Y: 1}), "'y' is not a variable"),
        (lambda: AT.value(cs.integer("x", PEOPLE[::-1], upper=9)), "other labels"),
    ],
)
def test_what_cannot_be_matched_is_refused(mistake, message):
    with pytest.raises(cs.InputError, match=message):
        mistake()


@pytest.mark.parametrize("values", [[0, 50, 100, 200], [64, 16, 32], [10, 20, 30], [0.5, -1]])
def test_numbers_are_worth_their_values(values):
    q, cap = cs.categorical("q", 2, values), 1.5 * sorted(values)[-2] + 20
    best = max(a + b for a in values for b in values if a + b <= cap)
    problem = cs.Problem.from_expression(q.sum(), maximize=True)
    assert cs.solve(problem.subject_to(q.sum() <= cap)).objective == best
    row = cs.Constraint({("q", 0): 1, ("q", 1): 1}, upper=cap)
    assert cs.solve(problem.subject_to(row)).objective == best
    for code, value in enumerate(values):
        at, prices = held({q: value}), {each: 3 * each for each in values}
        assert at.value(q).tolist() == at.to_series(q).tolist() == [value] * 2
        assert at.value(q.codes).tolist() == at.state.tolist() == [code] * 2
        assert at.value(q[0] <= values).tolist() == [value <= each for each in values]
        assert at.value(np.stack([q, q])[1, 0] == values).tolist() == [value == v for v in values]
        assert (
            at.value(cs.lookup(prices, q[0]))
            == at.value(cs.lookup(pd.Series(prices), q[1]))
            == 3 * value
        )


def test_a_mixture_of_numbers_and_names_has_no_worth():
    depth = cs.categorical("depth", values=[None, 8, 4])
    assert held({depth: 4}).value(depth == 4) == 1
    for mistake in lambda: depth + 1 <= 5, lambda: depth <= 5:
        with pytest.raises(cs.InputError, match="no worth"):
            mistake()
