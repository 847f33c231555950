"""Time goes where progress was measured, and every subsolver can be broken off and carried on."""

import json

import numpy as np
import pytest
from reference import glass_problem

import coldspin as cs
from coldspin.runtime.steps import Until
from coldspin.search.auto.table import on_population


def rows(*names):
    return [row for row in cs.Auto.subsolvers if row.name in ("opening", *names)]


def test_a_subsolver_that_ends_behind_loses_its_time_whatever_it_claims(
    simulated_time, monkeypatch
):
    sweeps = []

    def boil(population, mark, _):
        def step():
            sweeps.append(min(population.budget.piece, population.budget.steps_until(mark)))
            yield population.sweep(np.full(sweeps[-1], 1e3))

        return Until(lambda: not population.budget.steps_until(mark), step)

    useless = on_population("boiling", boil, lambda _: 9)
    monkeypatch.setattr(cs.Auto, "subsolvers", [useless, *rows("population annealing")])
    simulated_time.sweep_seconds = 1e-5
    result = cs.solve(problem := glass_problem(100, degree=12), time_limit=1, seed=0)
    assert 0 < sum(sweeps) < 0.15 * result.num_sweeps
    assert result.energy == cs.solve(problem, seed=0).energy


@pytest.mark.parametrize("name", [row.name for row in cs.Auto.subsolvers if row.when == "rounds"])
def test_no_subsolver_is_needed_for_a_feasible_answer(name, monkeypatch):
    monkeypatch.setattr(cs.Auto, "subsolvers", [r for r in cs.Auto.subsolvers if r.name != name])
    values, weights = np.random.default_rng(0).integers(1, 30, (2, 40))
    problem = cs.Problem.from_qubo(np.diag(-values)).subject_to(cs.Constraint(weights, upper=200))
    best = np.zeros(201, int)
    for value, weight in zip(values, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    result = cs.solve(problem, seed=0)
    assert (result.feasible, result.energy) == (True, -best[-1])


class Break(Exception):
    pass


@pytest.mark.parametrize("name", ["thermal cycling", "renormalisation", "hub search"])
def test_a_subsolver_of_timed_runs_goes_on_from_its_state(
    name, tmp_path, simulated_time, monkeypatch
):
    monkeypatch.setattr("coldspin.runtime.checkpoint.Settings.work_per_snapshot", 0)
    monkeypatch.setattr(cs.Auto, "subsolvers", [r._replace(share=lambda _: 1) for r in rows(name)])
    generator, path, seen = np.random.default_rng(0), tmp_path / "run.ckpt", []
    earlier = (np.arange(1, 300) * generator.random((4, 299)) ** 3).astype(int)
    pairs = zip(earlier.ravel().tolist(), list(range(1, 300)) * 4, strict=True)
    problem = cs.Problem.from_ising({}, {pair: generator.normal() for pair in pairs})
    options = {"time_limit": 0.6, "seed": 1, "checkpoint": path, "callback_interval": 10}

    def stop(snapshot):
        if snapshot.time > 0.3:
            raise Break(snapshot.sweep)

    with pytest.raises(Break) as broken:
        cs.solve(problem, callback=stop, **options)
    result = cs.solve(problem, callback=seen.append, **options)
    assert json.loads(np.load(path)["header"].tobytes())["leg"]["number"] == 0
    assert (result.stages[-1], seen[0].sweep > 0.8 * broken.value.args[0]) == (name, True)
    assert result.energy == pytest.approx(cs.solve(problem, "annealing", seed=0).energy, rel=0.01)
