"""Bounds that carry rounding, and constraints that are added one at a time."""

import pickle
from fractions import Fraction
from itertools import product

import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint

import coldspin as cs

THREE = cs.Problem.from_qubo(-np.eye(3))


def feasible(problem):
    values = (-1, 1) if problem.vartype == "spin" else (0, 1)
    return [not problem.violations(state) for state in product(values, repeat=problem.n)]


@given(
    st.sampled_from(["spin", "binary"]),
    st.sampled_from(["<=", ">=", "=="]),
    st.sampled_from([1, Fraction(1, 10), Fraction(1, 4)]),
    st.lists(st.integers(-3, 3), min_size=3, max_size=3),
    st.integers(-3, 3),
    st.sampled_from([0, 1, 1000, 10**6]),
    st.integers(1, 99),
)
def test_an_offset_on_both_sides_changes_nothing(vartype, sense, step, row, bound, whole, cents):
    offset, values = whole + Fraction(cents, 100), (-1, 1) if vartype == "spin" else (0, 1)
    sums = np.array(list(product(values, repeat=3))) @ row
    expected = {"<=": sums <= bound, ">=": sums >= bound, "==": sums == bound}[sense].tolist()
    row, rhs = [float(step * value) for value in row], float(step * bound + offset)
    rounded = rhs - float(offset)
    lower, upper = -np.inf if sense == "<=" else rounded, np.inf if sense == ">=" else rounded
    base = cs.Problem.from_terms({(k,): 1 for k in range(3)}, vartype)
    cqm = dimod.CQM.from_bqm(base.to_dimod())
    side = dimod.BQM(dict(enumerate(row)), {}, float(offset), vartype.upper())
    cqm.add_constraint_from_model(side, sense, rhs)
    problem = base.subject_to(cs.Constraint(row, lower, upper))
    for same in (
        problem,
        base.subject_to(LinearConstraint([row], lower, upper)),
        cs.Problem.from_dimod(cqm),
        cs.Problem.from_dimod(problem.to_spin().to_dimod()),
        cs.Problem.from_dimod(problem.to_binary().to_dimod()),
    ):
        assert feasible(same) == expected


@pytest.mark.parametrize(
    ("upper", "allowed"),
    [
        (2.3 - 0.3, 2),
        (0.29 * 100, 29),
        (sum([0.1] * 1000), 100),
        (0.3 - 0.1 - 0.2, 0),
        (0.29 * 1e12, 290 * 10**9),
        (2 - 1e-9, 1),
        (2.5, 2),
        (1e6 - 1e-6, 999_999),
        (1e15 + 0.75, 10**15),
        (2**58 - 1, 2**58 - 1),
    ],
)
def test_only_rounding_is_forgiven(upper, allowed):
    problem = THREE.subject_to(cs.Constraint([allowed, 1, 0], upper=upper))
    assert not problem.violations([1, 0, 0])
    assert problem.violations([1, 1, 0])
    mirrored = THREE.subject_to(cs.Constraint([-allowed, -1, 0], lower=-upper))
    assert feasible(mirrored) == feasible(problem)


def test_the_search_and_the_files_see_the_settled_bound(tmp_path):
    problem = THREE.subject_to(cs.Constraint(np.ones(3), upper=2.3 - 0.3))
    assert cs.solve(problem).objective == -2
    assert [row.rhs for row in problem.to_dimod().constraints.values()] == [2]
    cs.write(problem, tmp_path / "problem.lp")
    text = (tmp_path / "problem.lp").read_text()
    assert "<= 2\n" in text
    (tmp_path / "problem.lp").write_text(text.replace("<= 2", f"<= {2.3 - 0.3}"))
    assert cs.solve(cs.read(tmp_path / "problem.lp")).objective == -2


def test_bounds_may_cross_by_rounding_alone():
    for row, lower, upper in ([0.1, 0.2, 1], 0.1 + 0.2, 0.3), ([1 / 3, 1 / 3, 1], 1 - 1 / 3, 2 / 3):
        assert np.flatnonzero(feasible(THREE.subject_to(cs.Constraint(row, lower, upper)))) == [6]
    for lower, upper in (2**58 + 1, 2**58), (0.3 + 1e-9, 0.3):
        with pytest.raises(cs.InputError, match="above the upper"):
            cs.Constraint([1, 1, 1], lower, upper)


def test_constraints_added_one_by_one_equal_those_added_at_once():
    rows = [cs.Constraint({k % 3: 1 + k % 2 / 2}, upper=k % 5) for k in range(3000)]
    problem = THREE
    for row in rows:
        problem = problem.subject_to(row)
    assert pickle.loads(pickle.dumps(problem)) == problem == THREE.subject_to(rows)
    assert (problem.num_constraints, len(problem.constraints)) == (3000, 2)
    broken = {f"constraint {k}" for k in range(3000) if 1 + k % 2 / 2 > k % 5}
    assert set(problem.violations([1, 1, 1])) == broken


def test_copies_of_one_problem_keep_their_own_constraints():
    a, b = (cs.Constraint({0: 1}, upper=0, name=name) for name in "ab")
    base = THREE.subject_to(a)
    with pytest.raises(cs.InputError, match="named 'a'"):
        base.subject_to(b, a)
    first, second = base.subject_to(b), base.subject_to(b)
    assert list(base.violations([1, 1, 1])) == ["a"]
    assert list(first.violations([1, 1, 1])) == list(second.violations([1, 1, 1])) == ["a", "b"]
    with pytest.raises(cs.InputError, match="named 'b'"):
        first.subject_to(b)
