"""A row is allowed the rounding of its terms at the state, and that of a file's writer."""

import itertools
import math
from fractions import Fraction

import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coldspin as cs
from coldspin.dimod import ColdspinSampler

METHODS = pytest.mark.parametrize("method", ["auto", "annealing"])


def most(objective, *constraints):
    return cs.Problem.from_expression(objective, maximize=True).subject_to(*constraints)


@METHODS
@pytest.mark.parametrize(
    "stated",
    [
        lambda x: most(x, 1.5**x <= 1000),
        lambda x: most(x, 1.5**x < 1000),
        lambda x: most(x, (1.5**x <= 1000) | (x <= 3)),
        lambda x: most(x - 200 * (1.5**x > 1000)),
        lambda x: most(x, cs.maximum(1.5**x - 1000, 0) == 0),
    ],
)
def test_wide_bounds_do_not_widen_the_tolerance(stated, method):
    assert cs.solve(stated(cs.integer("x", upper=100)), method, seed=1).objective == 17


@pytest.mark.parametrize("scale", [1, math.pi, 1e-9])
def test_a_quadratic_limit_on_wide_integers(scale):
    x, covariances = cs.integer("x", 20, upper=10**6), scale * (0.04 * np.eye(20) + 0.01)
    result = cs.solve(most(x.sum(), x @ covariances @ x <= 6 * scale), seed=1)
    assert (result.objective, result.feasible) == (22, True)


@pytest.mark.parametrize("closed", [1e15, 1e30])
@pytest.mark.parametrize(("n", "leg"), [(4, 10.5), (12, 10.3), (12, math.pi), (12, 7)])
def test_closed_roads_hide_no_length(n, leg, closed):
    order, apart = cs.permutation("order", n), np.subtract.outer(range(n), range(n)) % n
    roads = np.where(np.minimum(apart, n - apart) <= 2, leg, closed)
    length = cs.lookup(roads, order, np.roll(order, 1)).sum()
    assert cs.solve(most(0, length <= n * leg), seed=1).feasible
    assert not cs.solve(most(0, length <= n * leg - 0.01), seed=1).feasible


@METHODS
@pytest.mark.parametrize("huge", [1e15, 1e40])
def test_a_huge_coefficient_hides_no_other_bits(huge, method):
    x, weights = cs.binary("x", 30), [10.3] * 29 + [huge]
    for row in x @ weights <= 30.8, cs.Constraint(weights, upper=30.8):
        result = cs.solve(most(x.sum(), row), method, seed=1)
        assert (result.objective, result.feasible) == (2, True)
    assert cs.solve(most(x.sum(), x @ weights <= 30.9), method, seed=1).objective == 3


def test_a_big_m_that_is_switched_off_hides_nothing():
    start, first = cs.integer("start", 2, upper=9), cs.binary("first")
    row = start[0] + 2.5 <= start[1] + 1e15 * (1 - first)
    assert cs.solve(most(start[0] - start[1], row, first == 1)).objective == -3


@given(st.integers(0, 2**31 - 9), st.integers(-2, 2), st.sampled_from([10, 3, 7, 100]))
def test_rounding_is_forgiven_at_any_size_and_no_more(size, gap, parts):
    x = cs.integer("x", 3, lower=-9, upper=2**31 - 1)
    difference, state = x @ [1 / parts, 2 / parts, -3 / parts], [size + gap, size, size]
    rows = {"a": difference == 0, "b": abs(difference) <= 1 / parts, "c": difference > 0}
    holds = {"a": gap == 0, "b": abs(gap) <= 1, "c": gap > 0}
    broken = most(0).subject_to(**rows).violations(state)
    assert set(broken) == {name for name, kept in holds.items() if not kept}


def test_rounding_of_any_real_numbers_is_followed_through_operations():
    x, weights = cs.integer("x", 3, upper=10**9), np.array([math.e, math.pi, -math.e - math.pi])
    problem = most(0, abs(x @ weights) <= 0, (x @ weights) ** 2 == 0)
    for size in 7, 12345, 987654321:
        assert not problem.violations([size] * 3)
        assert len(problem.violations([size + 1, size, size])) == 2


def test_whole_numbers_beyond_2_to_the_53_are_judged_exactly():
    x = cs.integer("x", 2, upper=2 * 10**9)
    pell = x[0] ** 2 - 61 * x[1] ** 2
    problem = most(0).subject_to(one=pell == 1, none=pell == 0, other=pell != 1)
    assert problem.violations([1766319049, 226153980]) == {"none": 1, "other": 1}


def test_z_counts_the_states_that_hold():
    x = cs.integer("x", 2, upper=60)
    problem = cs.Problem.from_expression(0).subject_to((1.9**x).sum() <= 1000.5)
    count = sum(1.9**a + 1.9**b <= 1000.5 for a, b in itertools.product(range(61), repeat=2))
    assert cs.log_partition(problem).value == pytest.approx(math.log(count))
    estimate = cs.log_partition(problem, exact=False, seed=1)
    assert abs(estimate.value - math.log(count)) < 4 * estimate.stderr + 1e-3


def lp(tmp_path, coefficient, row, count=8, section="Binaries"):
    names = [f"x{k}" for k in range(count)]
    terms = " + ".join(f"{coefficient} {name}" for name in names)
    bounds = "".join(f" {name} <= 3\n" for name in names if section == "Generals")
    text = f"Maximize\n {' + '.join(names)}\nSubject To\n {terms} {row}\nBounds\n{bounds}"
    (tmp_path / "model.lp").write_text(f"{text}{section}\n {' '.join(names)}\nEnd\n")
    return cs.read(tmp_path / "model.lp")


@pytest.mark.parametrize(("count", "section"), [(8, "Binaries"), (60, "Binaries"), (9, "Generals")])
@pytest.mark.parametrize(
    ("coefficient", "row", "best"),
    [
        ("0.166666666667", "<= 1", 6),
        ("0.166666666667", "= 1", 6),
        ("0.1666666667", "<= 1", 6),
        ("0.333333333333", "= 1", 3),
        ("1.41421356237", "= 4.24264068712", 3),
        ("0.10000000149011612", "<= 0.6", 6),
        ("0.1667", "<= 1", 5),
        ("0.1", "<= 0.5999999", 5),
        ("1234567.89", "<= 3703703.66", 2),
        ("1.66666666667e-10", "<= 9e-10", 5),
    ],
)
def test_the_rounding_of_a_writer(tmp_path, coefficient, row, best, count, section):
    result = cs.solve(lp(tmp_path, coefficient, row, count, section), seed=1)
    assert (result.objective, result.feasible) == (best, True)


def test_float32_in_dimod(tmp_path):
    cqm = dimod.CQM()
    cqm.set_objective(dimod.BQM(dict.fromkeys(range(8), -1), {}, 0, "BINARY"))
    row = dimod.BQM(dict.fromkeys(range(8), 0.1), {}, 0, "BINARY", dtype=np.float32)
    cqm.add_constraint_from_model(row, "<=", 0.6)
    best = ColdspinSampler().sample_cqm(cqm).first
    assert (best.energy, best.is_feasible) == (-6, True)
    model = dimod.QuadraticModel(dtype=np.float32)
    model.add_variable("INTEGER", "i", lower_bound=-3, upper_bound=4)
    model.add_variable("BINARY", "b")
    model.add_linear_from({"i": 0.1, "b": 0.7})
    model.add_quadratic("i", "b", 0.3)
    best = ColdspinSampler().sample(model).first
    assert best.sample == {"i": -3, "b": 1}
    assert best.energy == pytest.approx(model.energy(best.sample))
    with model.to_file() as stream:
        (tmp_path / "model.bqm").write_bytes(stream.read())
    assert cs.solve(cs.read(tmp_path / "model.bqm")).assignment == best.sample


@pytest.mark.parametrize("penalty", ["linear", "quadratic"])
@pytest.mark.parametrize("sense", ["==", "<=", ">="])
@pytest.mark.parametrize("gain", [-1, 1])
def test_a_soft_row_with_a_slack_keeps_its_penalty(gain, sense, penalty):
    cqm, bits = dimod.CQM(), list(dimod.Binaries(range(5)))
    slack = dimod.Real("s", lower_bound=0, upper_bound=0.5)
    cqm.set_objective(gain * sum(bits))
    # dimod takes a quadratic penalty only on bits, so the slack joins afterwards.
    label = cqm.add_constraint_from_model(sum(bits), sense, 2, weight=1.5, penalty=penalty)
    cqm.add_variable("REAL", "s", lower_bound=0, upper_bound=0.5)
    cqm.constraints[label].lhs.add_linear_from(slack.linear)
    states = [(*row, s) for row in itertools.product((0, 1), repeat=5) for s in (0, 0.5)]
    energies = dimod.SampleSet.from_samples_cqm((states, [*range(5), "s"]), cqm).record.energy
    assert cs.solve(cs.Problem.from_dimod(cqm)).objective == energies.min()
    assert ColdspinSampler().sample_cqm(cqm).first.energy == energies.min()


@given(
    st.lists(st.fractions(-5, 5, max_denominator=12), min_size=5, max_size=5), st.integers(0, 31)
)
def test_rows_of_fractions_are_searched_and_judged_alike(row, planted):
    states = np.array(list(itertools.product((0, 1), repeat=5)))
    sums = [sum(map(Fraction.__mul__, row, state.tolist())) for state in states]
    x = cs.binary("x", 5)
    problem = most(x @ 2 ** np.arange(5)[::-1], x @ np.array(row, float) == float(sums[planted]))
    result = cs.solve(problem)
    assert result.proven_optimal
    assert result.objective == max(k for k in range(32) if sums[k] == sums[planted])
