"""Series and DataFrames are matched by label."""

import dimod
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coldspin as cs
from coldspin.dimod import ColdspinSampler, SimulatedAnnealingSampler
from coldspin.expression.forms import Forms

NAMES = st.sampled_from([["a", "b", "c", "d"], [0, 1, 2, 3], [1, 2, 3, 4]])
ORDERS = st.permutations(range(4))
MATRIX = np.random.default_rng(0).integers(1, 99, (4, 4))
SYMMETRIC = np.triu(MATRIX, 1) + np.triu(MATRIX, 1).T


def pairs(matrix, names):
    return {(a, b): matrix[i, j] for i, a in enumerate(names) for j, b in enumerate(names)}


@given(NAMES, ORDERS, ORDERS)
def test_coefficients(names, rows, columns):
    def frame(matrix):
        return pd.DataFrame(matrix, names, names).iloc[rows, columns]

    field = dict(zip(names, MATRIX[0], strict=True))
    series, build = pd.Series(field).iloc[columns], cs.Problem
    assert build.from_qubo(frame(MATRIX)) == build.from_qubo(pairs(MATRIX, names))
    assert build.from_qubo(frame(MATRIX).stack()) == build.from_qubo(pairs(MATRIX, names))
    assert build.from_ising(series, frame(MATRIX)) == build.from_ising(field, pairs(MATRIX, names))
    expected = build.from_weights(pairs(SYMMETRIC, names), field)
    assert build.from_weights(frame(SYMMETRIC), series) == expected
    cut = build.from_maxcut(pairs(np.triu(SYMMETRIC), names))
    assert build.from_maxcut(frame(SYMMETRIC)) == cut
    triangle = pd.DataFrame(np.triu(SYMMETRIC), names, names).iloc[rows, rows]
    assert build.from_maxcut(triangle) == cut


@given(NAMES, ORDERS)
def test_states_and_clamps(names, order):
    problem = cs.Problem.from_qubo(pairs(MATRIX, names))
    states = np.array([[1, 0, 0, 0], [1, 1, 0, 1]])
    frame = pd.DataFrame(states, columns=names).iloc[:, order]
    energies = problem.energy(states).tolist()
    assert problem.energy(frame).tolist() == energies
    assert problem.energy(frame.astype("Int64")).tolist() == energies
    assert problem.objective([frame.iloc[0], frame.iloc[1]]).tolist() == energies
    assert problem.energy(frame.iloc[1].astype(bool)) == energies[1]
    held = pd.Series({names[2]: 1})
    starts = frame.drop(columns=names[2])
    result = cs.solve(problem, cs.Annealing(0), initial_states=starts, clamp=held)
    assert result.states.tolist() == [[1, 0, 1, 0], [1, 1, 1, 1]]


@given(ORDERS, ORDERS)
def test_constraints_and_their_bounds(columns, rows):
    problem = cs.Problem.from_qubo(pairs(MATRIX, "abcd"))
    frame = pd.DataFrame(MATRIX, list("wxyz"), list("abcd")).iloc[:, columns]
    upper = pd.Series([10, 20, 30, 40], list("wxyz"))
    expected = problem.subject_to(cs.Constraint(MATRIX, upper=upper.tolist()))
    found = problem.subject_to(cs.Constraint(frame, upper=upper.iloc[rows]))
    state = pd.Series([1, 0, 1, 0], list("abcd")).iloc[columns]
    assert found.violations(state) == expected.violations([1, 0, 1, 0]) != {}
    single = problem.subject_to(cs.Constraint(frame.loc["w"], upper=0))
    assert single.violations(state) == {"constraint 0": MATRIX[0, 0] + MATRIX[0, 2]}


def test_tables_of_edges_and_clauses():
    edges = [("a", "b", 2), ("b", "c", 3), ("a", "c", 5)]
    for names in ["source", "target", "weight"], ["u", "v", "weight"], ["source", "target", "w"]:
        table = pd.DataFrame(edges, columns=names).iloc[:, [2, 0, 1]]
        assert cs.Problem.from_maxcut(table) == cs.Problem.from_maxcut(edges)
    assert cs.Problem.from_maxcut(pd.DataFrame(edges)) == cs.Problem.from_maxcut(edges)
    clauses, weights = pd.Series({"p": [1, 2], "q": [-1]}), pd.Series({"q": 7, "p": 3})
    expected = cs.Problem.from_clauses([[1, 2], [-1]], [3, 7])
    assert cs.Problem.from_clauses(clauses, weights) == expected


def test_the_samplers():
    bqm, start = dimod.BQM({"a": 1, "b": 2}, {}, 0, "BINARY"), pd.Series({"b": 1, "a": 0})
    first = SimulatedAnnealingSampler().sample(bqm, initial_states=start, num_sweeps=0)
    second = ColdspinSampler().sample(bqm, initial_states=start, method=cs.Annealing(0))
    assert first.first.sample == second.first.sample == {"a": 0, "b": 1}


AB = cs.Problem.from_qubo({("a", "b"): 1})
SQUARE = pd.DataFrame(np.ones((2, 2)), ["a", "b"], ["a", "b"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AB.energy(pd.Series([0, 1])), "names 0"),
        (lambda: AB.energy(SQUARE[["a"]]), "no value for variable 'b'"),
        (lambda: AB.energy(SQUARE[["a", "b", "a"]]), "'a' comes 2 times"),
        (lambda: AB.energy(pd.Series({"a": 1, "b": None}, dtype="Int64")), "to 'b'"),
        (lambda: AB.energy(SQUARE.astype("Int64").shift(axis=1)), "to variable 'a'"),
        (lambda: cs.Problem.from_qubo(SQUARE.rename(columns={"b": "c"})), "same labels"),
        (lambda: cs.Problem.from_qubo(SQUARE.shift()), r"Q\['a', 'a'\] is nan"),
        (lambda: cs.Constraint(SQUARE, upper=pd.Series({"a": 1, "c": 1})), "must match"),
        (lambda: cs.Constraint(np.eye(2), upper=pd.Series({1: 1, 0: 2})), "out of order"),
    ],
)
def test_labels_that_do_not_match_are_refused(call, message):
    with pytest.raises(cs.InputError, match=message):
        call()


def test_adding_series_in_a_loop_copies_each_term_once(monkeypatch):
    names, copied, added = ["a", "b", "c"], [], Forms.added
    monkeypatch.setattr(Forms, "added", lambda parts: copied.append(len(parts)) or added(parts))
    x = cs.binary("x", names)
    total = x * 1
    for k in range(50):
        total = total + pd.Series([k, 0, 1], names) + abs(x - k)
    assert max(copied) == 2  # Only the operands of abs have been added up.
    matched = (total + pd.Series([1, 2, 3], names[::-1]) - total)[0]
    assert cs.Problem.from_expression(matched).objective([0, 0, 0]) == 3
    assert cs.Problem.from_expression(total.sum()).objective([0, 0, 0]) == 4 * 1225 + 50
