"""Timed "auto" on an executor. Threads stand in for workers; test_executors has real ones."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from reference import glass_problem, random_clauses

import coldspin as cs
from coldspin.replicas.population import Population
from coldspin.runtime import island, remote
from coldspin.search import islands

TORUS = cs.read(Path(__file__).parents[2] / "examples" / "torus.mc")
RANDOM = np.random.default_rng(0)
DENSE = cs.Problem.from_qubo(RANDOM.integers(-9, 9, (60, 60)))
PLACE = cs.permutation("place", 12)
FLOW, DISTANCE = RANDOM.integers(9, size=(2, 12, 12))
COLOUR, (U, V) = cs.categorical("colour", 40, values=3), RANDOM.integers(40, size=(2, 160))

PROBLEMS = {
    "a cut": TORUS,
    "one that reduces": glass_problem(300, degree=3),
    "constraints": DENSE.subject_to(cs.Constraint(np.ones(60), 9, 9)),
    "clauses": cs.Problem.from_clauses(random_clauses(60, 400)),
    "a permutation": cs.Problem.from_expression(
        (FLOW * cs.lookup(DISTANCE, PLACE[:, None], PLACE)).sum()
    ),
    "categories": cs.Problem.from_expression((COLOUR[U] == COLOUR[V]).sum()),
}


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as pool:
        yield pool
    assert not remote._held


@pytest.fixture
def until(monkeypatch):
    """Options that end a run once a condition holds, however slow the machine is."""
    monkeypatch.setattr(islands.Settings, "visit_seconds", (0.05, 0.05))
    return lambda condition: {"time_limit": 100, "callback": condition}


@pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
def test_every_kind_of_problem_is_searched_on_islands(problem, pool):
    result = cs.solve(problem, time_limit=0.2, num_reads=5, executor=pool, seed=1)
    assert (result.method, result.feasible, len(result.states)) == ("auto", True, 5)
    assert np.array_equal(result.energies, problem.energy(result.states))
    assert result.energy == problem.energy(result.state) == result.energies[0]
    assert result.num_sweeps == result.trace.sweep[-1] > 0
    assert "islands" not in result.stages


def test_islands_take_in_each_others_states(pool, until, monkeypatch):
    arrivals, welcome = [], Population.welcome

    def recording(self, best, members):
        welcome(self, best, members)
        energy = self.job.instance.model.evaluate
        assert energy(self.best()[None]) <= energy(best[None])
        arrivals.extend([threading.current_thread()] * (members is not None))

    monkeypatch.setattr(Population, "welcome", recording)
    result = cs.solve(TORUS, executor=pool, **until(lambda _: len(set(arrivals)) == 2))
    assert result.stop_reason == "callback"


def test_immigrants_replace_the_worst_parents(monkeypatch):
    lowest, admitted = cs.solve(TORUS, seed=1).state, []
    admit = Population.admit

    def with_company(self, parents):
        bits = (lowest > 0).view(np.int8)
        self.welcome(bits, np.array([bits] * 3))
        admit(self, parents)
        energies = [self.replicas.energy_of(score) for score in parents.scores]
        assert energies == self.job.instance.model.evaluate(parents.states).tolist()
        admitted.append((parents.states == bits).all(axis=1).sum())

    monkeypatch.setattr(Population, "admit", with_company)
    assert cs.solve(TORUS, cs.Genetic(num_generations=1), seed=2).objective == 420
    assert admitted == [3]


def test_a_proof_or_a_target_ends_the_run(pool):
    small = glass_problem(14)
    result = cs.solve(small, time_limit=100, executor=pool)
    assert (result.stop_reason, result.proven_optimal) == ("completed", True)
    assert result.energy == result.bound == cs.solve(small).energy
    rows = [
        cs.Constraint(np.ones(60), lower=9, name="many"),
        cs.Constraint(np.ones(60), upper=8, name="few"),
    ]
    result = cs.solve(DENSE.subject_to(rows), time_limit=100, executor=pool)
    assert (result.proven_infeasible, set(result.conflict)) == (True, {"many", "few"})


def test_a_clamp_solutions_and_a_checkpoint_work_on_islands(pool, tmp_path):
    options = {
        "clamp": {1: -1},
        "num_solutions": 3,
        "checkpoint": tmp_path / "run",
        "executor": pool,
    }
    first, longer = (cs.solve(TORUS, time_limit=limit, **options) for limit in (0.2, 0.4))
    assert longer.assignment[1] == -1
    assert len(np.unique(longer.states, axis=0)) == 3
    assert longer.objective >= first.objective


def test_a_lost_island_is_replaced(until, monkeypatch):
    founded, visit = [], island.visit
    monkeypatch.setattr(islands.Settings, "silence", 0.1)

    def losing(fixed, errand):
        report = visit(fixed, errand)
        if report is not None and report.findings and report.number not in founded:
            founded.append(report.number)
            if len(founded) == 1:
                next(each for each in fixed[0].islands if each._number == report.number).close()
                raise ConnectionError
        return report

    monkeypatch.setattr(islands, "visit", losing)
    with ThreadPoolExecutor(2) as pool:
        result = cs.solve(TORUS, executor=pool, **until(lambda _: len(founded) >= 3))
    assert result.stop_reason == "callback"


class Breaking(ThreadPoolExecutor):
    """It does the roll call and the trial, and then answers with `fault`."""

    def __init__(self, fault):
        super().__init__(2)
        self._fault, self._good = fault, 4

    def submit(self, task):
        self._good -= 1
        return super().submit(task) if self._good >= 0 else self._fault()


def test_a_broken_or_silent_executor_leaves_the_run_to_this_process():
    with Breaking(lambda: 1 / 0) as pool, pytest.warns(RuntimeWarning, match="goes on"):
        assert cs.solve(TORUS, time_limit=100, target=420, executor=pool).objective == 420
    with Breaking(Future) as pool:
        assert cs.solve(TORUS, time_limit=0.1, executor=pool).objective > 300


def test_an_error_in_the_search_reaches_the_caller(pool, monkeypatch):
    monkeypatch.setattr(cs.Auto, "start", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError), pytest.warns(RuntimeWarning):
        cs.solve(TORUS, time_limit=100, executor=pool)


def test_an_island_that_nobody_visits_ends_itself(monkeypatch):
    monkeypatch.setattr(island.Settings, "lease", 0)
    monkeypatch.setattr(island.Settings, "lifetime", 0.2)
    monkeypatch.setattr(island.Harbour, "close", lambda _: None)  # As in a pool of processes.
    before = set(threading.enumerate())
    with ThreadPoolExecutor(1) as pool:
        assert cs.solve(TORUS, time_limit=1000, target=300, executor=pool).stop_reason == "target"
    for thread in set(threading.enumerate()) - before:
        thread.join(100)
        assert not thread.is_alive()
