"""Continuous variables, against an enumeration of the discrete ones with a linear program each."""

import itertools
import pickle

import dimod
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

import coldspin as cs
from coldspin.analysis.instance import Instance
from coldspin.analysis.recovery.linearisation import mixed_form
from coldspin.dimod import ColdspinSampler
from coldspin.expression.variables import as_infinite
from coldspin.mip.paths import with_paths
from coldspin.mip.program import program_of

X = cs.continuous("x", 2, lower=-2, upper=4)
BIT, LOTS = cs.binary("bit", 2), cs.integer("lots", lower=-1, upper=3)
SIZE, ORDER = cs.categorical("size", values=[0.5, 2, 3.25]), cs.permutation("order", 2)
TABLE = np.array([3, -1, 2.5, 0, 1])


def entry(index):
    return cs.lookup(TABLE, index) if isinstance(index, cs.Expression) else TABLE[index]


# Each is linear in x for given discrete values.
TERMS = {
    "a bit times an amount": lambda x, bit, lots, size, order: (bit * x) @ [-2, 1.5],
    "an integer times one": lambda x, bit, lots, size, order: lots * (x[0] - x[1]) * 0.4,
    "a category times one": lambda x, bit, lots, size, order: size * x[1] - size,
    "a choice": lambda x, bit, lots, size, order: np.where(lots >= 2, x[0], 1 - x[1]),
    "an order": lambda x, bit, lots, size, order: order @ x,
    "a table": lambda x, bit, lots, size, order: (entry(lots + 1) + lots % 3) * x[0],
    "concave parts": lambda x, bit, lots, size, order: -abs(lots - 2 * bit[0]) - lots**2 / 4 + x[1],
    "tests": lambda x, bit, lots, size, order: (
        2 * (lots == bit.sum()) - 1 * (size + lots <= 2.5) - x[0]
    ),
    "a square": lambda x, bit, lots, size, order: (lots + bit[1] - 2) ** 2 - np.maximum(lots, 1),
}


def least(cost, row):
    best, points = np.inf, np.array([[0, 0], [1, 0], [0, 1]])
    choices = itertools.product((0, 1), (0, 1), range(-1, 4), (0.5, 2, 3.25), (0, 1))
    for a, b, lots, size, first in choices:
        rest = np.array([a, b]), lots, size, np.array([first, 1 - first])
        (c, *costs), (r, *rows) = ([float(f(x, *rest)) for x in points] for f in (cost, row))
        matrix = [np.subtract(rows, r), [-1, -1]]
        found = linprog(np.subtract(costs, c), matrix, [0.7 - r, -1.3], bounds=(-2, 4))
        best = min(best, found.fun + c if found.success else np.inf)
    return best


@settings(max_examples=14)
@given(names=st.permutations(list(TERMS)), sign=st.sampled_from([1, -1]))
def test_the_optimum_is_that_of_enumeration(names, sign):
    def cost(*values):
        return sum(sign * TERMS[name](*values) for name in names[:3])

    variables, row = (X, BIT, LOTS, SIZE, ORDER), TERMS[names[3]]
    problem = cs.Problem.from_expression(cost(*variables))
    result = cs.solve(problem.subject_to(row(*variables) <= 0.7, X.sum() >= 1.3), seed=0)
    best = least(cost, row)
    assert result.feasible == result.proven_optimal == (best < np.inf) != result.proven_infeasible
    assert not result.feasible or result.objective == pytest.approx(best, abs=1e-5)


def lots_problem(made):
    demand = np.array([20, 0, 35.0, 10, 40, 5])
    stock = np.cumsum(made) - np.cumsum(demand)
    cost = stock.sum() + 45 * (made > 0).sum()
    problem = cs.Problem.from_expression(cost).subject_to(stock >= 0, made + 3 * (made > 0) <= 53)
    best = np.inf
    for is_on in itertools.product((0, 1), repeat=6):
        bounds = [(0, 50 * on) for on in is_on]
        found = linprog(np.arange(6, 0, -1), -np.tri(6), -demand.cumsum(), bounds=bounds)
        best = min(best, found.fun + 45 * sum(is_on) if found.success else np.inf)
    return problem, best - demand.cumsum().sum()


@pytest.mark.parametrize("made", [cs.continuous("made", 6), cs.integer("made", 6, upper=500)])
def test_fixed_charges_are_solved_and_proven(made):
    problem, best = lots_problem(made)
    result = cs.solve(problem, time_limit=60, seed=0)
    assert result.objective == pytest.approx(best)
    assert (result.proven_optimal, result.gap) == (True, 0)


def test_convex_costs_need_no_bounds():
    x, points = cs.continuous("x", lower=None), np.array([-7.5, -2.25, 30])
    for cost, wanted in (abs(x - points).sum(), -2.25), (abs(x - points).max(), 11.25):
        assert cs.solve(cs.Problem.from_expression(cost)).value(x) == pytest.approx(wanted)


def test_clamps_starts_frames_and_checkpoints_keep_the_amounts(tmp_path):
    problem = cs.Problem.from_expression(X @ [1, 2] + LOTS).subject_to(X.sum() + LOTS >= 4.5)
    options = {"clamp": {X[0]: 0.25}, "initial_states": {X: [4, 4], LOTS: 3}}
    for _ in range(2):
        result = cs.solve(pickle.loads(pickle.dumps(problem)), checkpoint=tmp_path / "c", **options)
        assert result.assignment == {("x", 0): 0.25, ("x", 1): 1.25, "lots": 3}
    assert type(result.assignment["lots"]) is int
    assert result.to_frame()["x", 1].tolist() == [1.25]
    cs.write_result(result, tmp_path / "plan.csv")
    assert np.array_equal(cs.read_state(tmp_path / "plan.csv", problem), result.state)
    assert problem.violations([0.25, 1.2499, 3])
    assert not problem.violations([0.25, 1.25 - 1e-9, 3])


def test_an_infeasible_problem_names_its_conflict():
    problem = cs.Problem.from_expression(X[0]).subject_to(a=X.sum() >= 3, b=X[0] <= 9, c=X <= 1)
    assert set(cs.solve(problem).conflict) == {"a", "c[0]", "c[1]"}


FREE = cs.continuous("free")


@pytest.mark.parametrize(
    ("cost", "options", "cause"),
    [
        (X[1] * X[1], {}, r"x\[1\] is multiplied by a continuous"),
        (FREE**0.5, {}, "free is in a power"),
        (-abs(X[0]), {}, r"x\[0\] is in an absolute value"),
        (cs.minimum(X[0], 1), {}, r"x\[0\] is in a maximum"),
        (X[0] >= 1, {}, "No amount is then the best"),
        (FREE > 0, {}, "free is in a comparison or a product .* needs bounds"),
        (-FREE + BIT[0], {}, "without end"),
        (FREE + cs.sequences("r", 3).length[0], {}, "it has sequences"),
        (FREE, {"method": "annealing"}, "free is continuous, and annealing"),
        (FREE, {"num_solutions": 2}, "free is continuous"),
        (FREE, {"clamp": {FREE: -1}}, "numbers from 0 to inf"),
    ],
)
def test_other_uses_are_refused_by_name(cost, options, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.solve(cs.Problem.from_expression(cost), **options)


def test_sampling_and_black_boxes_refuse_amounts():
    with pytest.raises(cs.InputError, match="such as 'free'"):
        cs.log_partition(cs.Problem.from_expression(FREE))
    with pytest.raises(cs.InputError, match="'free' is continuous"):
        cs.Problem.from_function(float, FREE)


LP = """Minimize
 obj: 2 a + 3.5 b + c + 4 on
Subject To
 need: a + b >= 1.5
 link: c - a >= -4
 {}
Bounds
 {}
 c free
 b <= 9
Binaries
 on
{}
End
"""


@pytest.mark.parametrize(
    ("parts", "best"),
    [
        (("", "", ""), 0.5),
        (("", "2 <= a <= 8", "Semi-continuous\n a"), 1.25),
        (("on = 0 -> a + b <= 1", "a <= 8", ""), 4.5),
        (("cap: a <= 1", "", "SOS\n S1:: a:1 b:2"), 1.25),
    ],
)
def test_lp_files_have_amounts(tmp_path, parts, best):
    (path := tmp_path / "plan.lp").write_text(LP.format(*parts))
    assert cs.solve(cs.read(path)).objective == pytest.approx(best)


def test_amounts_go_out_to_lp_and_dimod_and_come_back(tmp_path):
    (path := tmp_path / "plan.lp").write_text(LP.format("", "", ""))
    cs.write(problem := cs.read(path), tmp_path / "again.lp")
    assert cs.read(tmp_path / "again.lp") == problem
    cqm = problem.to_dimod()
    assert cqm.vartype("c") is dimod.REAL
    first = ColdspinSampler().sample_cqm(cqm).first
    assert (first.energy, first.is_feasible, first.sample["c"]) == (0.5, True, -2.5)


def test_an_mps_file_has_a_semi_continuous_variable(tmp_path):
    columns = "COLUMNS\n a obj 1 need 1\n b obj 1.5 need 1\nRHS\n rhs need {}\n"
    bounds = "BOUNDS\n LO B a 2\n SC B a 5\nENDATA\n"
    for need, best in (1, 1.5), (1.5, 2):
        (path := tmp_path / "plan.mps").write_text(
            f"NAME\nROWS\n N obj\n G need\n{columns.format(need)}{bounds}"
        )
        assert cs.solve(cs.read(path)).objective == pytest.approx(best)


@settings(max_examples=25)
@given(seed=st.integers(0, 9999), as_rows=st.booleans())
def test_path_inequalities_cut_off_no_plan(seed, as_rows):
    generator = np.random.default_rng(seed)
    demand, least = generator.integers(-2, 9, 5), generator.integers(0, 3, 5)
    made, bought, owed = (cs.continuous(name, 5, upper=30) for name in ("made", "bought", "owed"))
    change, is_on = made + bought * (seed % 2) - demand, made > 0
    if as_rows:
        stock, is_on = cs.continuous("stock", 5, lower=least), cs.binary("on", 5)
        rows = [np.diff(np.append(2, stock - owed * (seed % 3 == 0))) == change, made <= 30 * is_on]
    else:
        rows = [np.cumsum(change) >= least]
    problem = cs.Problem.from_expression(is_on.sum()).subject_to(*rows)
    program = program_of(mixed_form(Instance(problem.model)).instance)
    strong, bounds = with_paths(program), Bounds(program.lower, as_infinite(program.upper))
    assert strong is not program
    rows = LinearConstraint(program.matrix, program.floors, program.ceilings)
    for row in range(len(program.floors), len(strong.floors)):
        cut = strong.matrix[[row]].toarray()[0]
        # With presolve, SciPy's HiGHS sometimes rejects its own answer by a rounding error.
        given = {"integrality": ~program.is_real, "options": {"presolve": False}}
        assert milp(cut, constraints=rows, bounds=bounds, **given).fun >= strong.floors[row] - 1e-4
