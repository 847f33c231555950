"""The solver for PuLP: PuLP's own tests, and what those leave out."""

import numpy as np
import pulp
import pytest
from pulp.tests import test_pulp as theirs

from coldspin.pulp import COLDSPIN

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class TestAsPulpDoes(theirs.BaseSolverTest.PuLPTest):
    solveInst = COLDSPIN


def knapsack(n=60):
    generator, model = np.random.default_rng(n), pulp.LpProblem("knapsack", pulp.LpMaximize)
    x = [model.add_variable(f"x{k}", cat="Binary") for k in range(n)]
    values, sizes = generator.integers(10, 99, (2, n)).tolist()
    model += pulp.lpDot(values, x) + 7
    model += pulp.lpDot(sizes, x) <= 1000, "room"
    best = np.zeros(1001)
    for value, size in zip(values, sizes, strict=True):
        best[size:] = np.maximum(best[size:], best[:-size] + value)
    return model, x, best[-1] + 7


def test_without_a_limit_it_ends_with_a_proof_and_sets_slacks(tmp_path):
    model, _, best = knapsack()
    assert model.solve(COLDSPIN(msg=False, logPath="log")) == pulp.LpStatusOptimal
    assert (model.sol_status, pulp.value(model.objective)) == (pulp.LpSolutionOptimal, best)
    (room,) = model.constraints()
    assert 0 <= room.slack == 1000 - sum(v.varValue * size for v, size in room.items())
    assert f"objective={best:.0f}" in (tmp_path / "log").read_text()


def test_a_warm_start_is_never_lost_and_is_not_called_proven():
    model, _, best = knapsack(400)
    model.solve(COLDSPIN(msg=False))
    model.solve(COLDSPIN(msg=False, warmStart=True, timeLimit=1e-3))
    assert (model.status, model.sol_status) == (
        pulp.LpStatusOptimal,
        pulp.LpSolutionIntegerFeasible,
    )
    assert pulp.value(model.objective) == best


@pytest.mark.parametrize(("sense", "status"), [(1, "Optimal"), (-1, "Unbounded")])
def test_an_integer_needs_no_upper_bound(sense, status):
    model = pulp.LpProblem("open", sense)
    x, y = (model.add_variable(name, 0, cat="Integer") for name in "xy")
    model += 3 * x + 5 * y
    model += 7 * x + 12 * y >= 100
    assert pulp.LpStatus[model.solve(COLDSPIN(msg=False))] == status
    assert pulp.value(model.objective) == (42 if sense == 1 else None)


def test_a_copy_keeps_its_settings_and_an_option_is_refused():
    solver = COLDSPIN(timeLimit=3, gapRel=0.1, threads=1, seed=4)
    assert solver.copy().toDict() == solver.toDict()
    with pytest.raises(pulp.PulpSolverError, match="no options"):
        COLDSPIN(options=["cuts off"])
