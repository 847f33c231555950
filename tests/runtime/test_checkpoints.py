"""Runs that are broken off and carried on."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import as_black_box, glass_problem, random_products
from typer.testing import CliRunner

import coldspin as cs
from coldspin import archives
from coldspin.cli import app
from coldspin.replicas.population import Population
from coldspin.runtime import checkpoint
from coldspin.runtime.clock import Clock
from coldspin.runtime.steps import Once
from coldspin.search.auto.table import on_population

EXAMPLE = Path(__file__).parents[2] / "examples" / "torus.mc"
STORED = Path(__file__).parents[1] / "stored" / "checkpoint-1.ckpt"
TORUS = cs.read(EXAMPLE)
GLASS = glass_problem(120, degree=12, gaussian=True)
RANDOM = np.random.default_rng(0)
DENSE = cs.Problem.from_qubo(RANDOM.integers(-9, 9, (60, 60)))
WEIGHTS = RANDOM.integers(1, 20, 60)
LEVELS = cs.integer("level", 60, lower=-99, upper=99)


def assignment(n):
    place, (flow, distance) = cs.permutation("place", n), RANDOM.integers(9, size=(2, n, n))
    return cs.Problem.from_expression((flow * cs.lookup(distance, place[:, None], place)).sum())


def categories(n, weighted=True):
    colour, (u, v) = cs.categorical("colour", n, values=3), RANDOM.integers(n, size=(2, 4 * n))
    weights = RANDOM.normal(size=4 * n) if weighted else u != v
    return cs.Problem.from_expression((weights * (colour[u] == colour[v])).sum())


def one_hot_penalties(groups, size):
    within = np.kron(np.eye(groups), np.ones((size, size)) - 2 * np.eye(size))
    return 500 * within + RANDOM.integers(-9, 9, within.shape) * (within == 0)


def rows(matrix, sign=1, **bounds):
    kept = cs.Constraint(matrix[matrix.any(axis=1)], **bounds)
    return cs.Problem.from_qubo(np.diag(sign * WEIGHTS)).subject_to(kept)


def tour(n):
    order, distances = cs.permutation("order", n), RANDOM.integers(99, size=(n, n))
    return cs.Problem.from_expression(cs.lookup(distances, order, np.roll(order, 1)).sum())


class Break(Exception):
    pass


def broken_off(problem, method, sweep, **options):
    def callback(snapshot):
        if snapshot.sweep >= sweep:
            raise Break

    with pytest.raises(Break):
        cs.solve(problem, method, callback=callback, **options)


def carried_on(problem, method, **options):
    """The result, and the first sweep that the call makes."""
    sweeps = []
    result = cs.solve(problem, method, callback=lambda seen: sweeps.append(seen.sweep), **options)
    return result, sweeps[0] if sweeps else None


def assert_same(a, b):
    for name in "states", "energies", "state", "read_numbers", "means":
        assert np.array_equal(getattr(a, name), getattr(b, name)), name
    for name in (
        "energy",
        "stop_reason",
        "stages",
        "num_sweeps",
        "seed",
        "proven_optimal",
        "schedule",
    ):
        assert getattr(a, name) == getattr(b, name), name
    assert np.array_equal(a.trace.sweep, b.trace.sweep)
    assert np.array_equal(a.trace.energy, b.trace.energy)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Settings, "work_per_snapshot", 0)
    return tmp_path / "run.ckpt"


CASES = {
    "lanes": (GLASS, cs.Annealing(300)),
    "single replicas": (DENSE, cs.Annealing(120, order="random", sweeps_per_temperature=3)),
    "constraints": (DENSE.subject_to(cs.Constraint(np.ones(60), 9, 9)), cs.Annealing(200)),
    "momentum": (GLASS, cs.MeanField(200)),
    "tanh": (GLASS, cs.MeanField(200, update="tanh", tolerance=1e-30)),
    "memetic": (TORUS, cs.Genetic(num_generations=8)),
    "chapter's genetic": (GLASS, cs.Genetic(mutation="flip", num_generations=40)),
    "exhaustive": (glass_problem(30, degree=8), cs.Exhaustive()),
    "auto": (GLASS, "auto"),
    "auto on a plane": (TORUS, "auto"),
    "auto with products": (random_products(60, 200, [3]), "auto"),
    "auto on categories": (categories(40), "auto"),
    "auto on a colouring": (categories(40, weighted=False), "auto"),
    "auto on an assignment": (assignment(12), "auto"),
    "auto under constraints": (DENSE.subject_to(cs.Constraint(WEIGHTS, upper=150)), "auto"),
    "auto with penalties": (cs.Problem.from_qubo(one_hot_penalties(12, 4)), "auto"),
    "auto on a cover": (rows(RANDOM.random((90, 60)) < 0.06, lower=1), "auto"),
    "auto on knapsacks": (rows(RANDOM.integers(99, size=(4, 60)), -1, upper=900), "auto"),
    "auto on set partitions": (rows(np.tile(np.eye(12), 5), lower=1, upper=1), "auto"),
    "auto on a tour": (tour(30), "auto"),
    "auto on any expression": (cs.Problem.from_expression(abs(LEVELS @ WEIGHTS - 0.5)), "auto"),
    "black box": (as_black_box(glass_problem(14)), cs.Annealing(40)),
}


@pytest.mark.parametrize(("problem", "method"), CASES.values(), ids=CASES)
def test_an_untimed_run_ends_as_it_would_have_and_repeats_little(problem, method, path):
    whole = cs.solve(problem, method, seed=3)
    for share in 0.3, 0.7:
        broken_off(problem, method, share * whole.num_sweeps, seed=3, checkpoint=path)
    result, first = carried_on(problem, method, checkpoint=path, workers=1)
    assert first > 0.5 * whole.num_sweeps
    assert_same(result, whole)
    again, first = carried_on(problem, method, checkpoint=path)
    assert first is None
    assert_same(again, whole)


@settings(max_examples=3)
@given(sweeps=st.lists(st.integers(1, 600), min_size=1, max_size=3), seed=st.integers(0, 99))
def test_any_breaks_leave_the_solutions_as_they_were(path, sweeps, seed):
    path.unlink(missing_ok=True)
    options = {"seed": seed, "num_solutions": 4, "min_distance": 9}
    for sweep in sorted(sweeps):
        broken_off(GLASS, cs.Annealing(100), sweep, checkpoint=path, **options)
    result = cs.solve(GLASS, cs.Annealing(100), checkpoint=path, **options)
    assert_same(result, cs.solve(GLASS, cs.Annealing(100), **options))


def test_a_subsolver_that_is_one_step_takes_it_again(path):
    def start(population, mark, _):
        def work():
            temperature = 3.0
            while population.budget.steps_until(mark):
                temperature *= 0.99 + 0.01 * population.generator.random()
                yield population.sweep(np.full(1, temperature))

        return Once(work)

    class Extended(cs.Auto):
        subsolvers = (on_population("drift", start, lambda _: 1), *cs.Auto.subsolvers)

    broken_off(GLASS, Extended(), 900, seed=1, checkpoint=path)
    result, first = carried_on(GLASS, Extended(), checkpoint=path)
    assert ("drift" in result.stages, 128 < first < 300) == (True, True)
    assert_same(result, cs.solve(GLASS, Extended(), seed=1))


def test_the_state_of_another_search_is_done_without(path, monkeypatch):
    broken_off(GLASS, "auto", 1500, seed=1, checkpoint=path)
    monkeypatch.setattr(cs.Auto, "subsolvers", cs.Auto.subsolvers[::-1])
    assert_same(cs.solve(GLASS, checkpoint=path), cs.solve(GLASS, seed=1))


def test_a_fault_in_restoring_is_raised_and_keeps_the_file(path, monkeypatch):
    broken_off(GLASS, "auto", 1500, seed=1, checkpoint=path)
    before = path.read_bytes()
    monkeypatch.setattr(Population, "saved", (*Population.saved, "has_locked_units"))
    with pytest.raises(KeyError, match="has_locked_units"):
        cs.solve(GLASS, checkpoint=path)
    assert path.read_bytes() == before


def test_a_killed_process_is_carried_on(tmp_path):
    path = tmp_path / "run.ckpt"
    code = f"""import coldspin as cs, time
from coldspin.runtime import checkpoint
checkpoint.Settings.seconds = checkpoint.Settings.first_seconds = 0
checkpoint.Settings.work_per_save = 0
wait = lambda seen: seen.sweep > 2000 and (print(flush=True), time.sleep(99))
cs.solve(cs.read({str(EXAMPLE)!r}), cs.Annealing(4000), checkpoint={str(path)!r}, callback=wait)"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
    result, first = carried_on(TORUS, cs.Annealing(4000), checkpoint=path)
    assert first > 125
    assert_same(result, cs.solve(TORUS, cs.Annealing(4000), seed=result.seed))


@pytest.mark.parametrize("method", ["annealing", "auto", "genetic"])
def test_a_timed_run_goes_on_where_it_was(method, path, simulated_time):
    options = {"time_limit": 1, "seed": 1, "checkpoint": path, "callback_interval": 100}
    whole = cs.solve(GLASS, method, time_limit=1, seed=1)
    broken_off(GLASS, method, 7000, **options)
    began, seen = simulated_time.now, []
    result = cs.solve(GLASS, method, callback=seen.append, **options)
    assert 0.2 < simulated_time.now - began < 0.32
    assert (result.stop_reason, result.elapsed) == ("time_limit", pytest.approx(1, abs=0.02))
    assert seen[0].sweep > 6500
    assert seen[0].temperature < whole.trace.temperature[0] / 1.2  # It does not melt again.
    assert (np.diff(result.trace.time) >= 0).all()


def test_a_race_of_searches_goes_on_with_the_turn_that_was_under_way(path, simulated_time):
    problem, seen = CASES["auto with penalties"][0], []
    options = {"time_limit": 0.2, "seed": 1, "checkpoint": path, "callback_interval": 10}
    broken_off(problem, "auto", 1200, **options)
    result = cs.solve(problem, callback=seen.append, **options)
    assert (result.stop_reason, result.elapsed) == ("time_limit", pytest.approx(0.2, abs=0.05))
    assert 1000 < seen[0].sweep <= 1210
    assert json.loads(np.load(path)["header"].tobytes())["leg"]["number"] == 0


def test_a_larger_limit_extends_a_finished_run(path, simulated_time):
    first = cs.solve(GLASS, time_limit=0.1, checkpoint=path, num_reads=5)
    assert_same(cs.solve(GLASS, time_limit=0.1, checkpoint=path, num_reads=5), first)
    began = simulated_time.now
    longer = cs.solve(GLASS, time_limit=0.3, checkpoint=path, num_reads=5)
    assert simulated_time.now - began == pytest.approx(0.2, abs=0.02)
    assert longer.elapsed == pytest.approx(0.3, abs=0.02)
    assert (longer.energy <= first.energy, len(longer.states), longer.seed) == (True, 5, first.seed)
    assert longer.num_sweeps > 2 * first.num_sweeps
    assert (np.diff(longer.trace.best_energy) <= 0).all()


def test_a_short_extension_keeps_the_best_state(path, simulated_time):
    first = cs.solve(GLASS, "annealing", time_limit=0.2, checkpoint=path, seed=1)
    longer = cs.solve(GLASS, "annealing", time_limit=0.205, checkpoint=path)
    assert longer.energies[0] > longer.energy == first.energy == GLASS.energy(longer.state)


def test_fixed_work_that_a_limit_cut_short_is_finished(path, simulated_time):
    method = cs.Annealing(3000)
    assert cs.solve(GLASS, method, time_limit=0.2, seed=1, checkpoint=path).num_sweeps < 3000
    result, first = carried_on(GLASS, method, time_limit=5, checkpoint=path)
    assert first > 1500
    assert_same(result, cs.solve(GLASS, method, seed=1))


def test_a_target_that_was_met_ends_the_run_until_it_is_raised(path):
    first = cs.solve(TORUS, "annealing", target=380, seed=1, checkpoint=path)
    assert_same(cs.solve(TORUS, "annealing", target=380, checkpoint=path), first)
    assert_same(cs.solve(TORUS, "annealing", checkpoint=path), cs.solve(TORUS, "annealing", seed=1))


def test_ctrl_c_saves(path):
    def interrupt(snapshot):
        if snapshot.sweep >= 500:
            raise KeyboardInterrupt

    with pytest.raises(cs.Interrupted) as caught:
        cs.solve(GLASS, "annealing", callback=interrupt, seed=1, checkpoint=path)
    assert np.array_equal(cs.read_state(path, GLASS), caught.value.result.state)
    assert_same(cs.solve(GLASS, "annealing", checkpoint=path), cs.solve(GLASS, "annealing", seed=1))


@pytest.mark.parametrize("method", ["auto", "annealing", "genetic"])
def test_a_black_box_is_never_asked_again(method, path):
    inner, asked, fails = glass_problem(20), [], [25]

    def energy(state):
        if len(asked) in fails:
            raise Break(fails.clear())
        asked.append(tuple(state))
        return inner.energy(state)

    problem = cs.Problem.from_function(energy, 20, "spin")
    options = {"max_evaluations": 40, "seed": 1}
    with pytest.raises(Break):
        cs.solve(problem, method, checkpoint=path, **options)
    for _ in range(2):
        result = cs.solve(problem, method, checkpoint=path, **options)
        assert len(asked) == len(set(asked)) == result.num_evaluations == 40
    more = cs.solve(problem, method, checkpoint=path, max_evaluations=50)
    assert len(asked) == len(set(asked)) == more.num_evaluations == len(more.evaluations) == 50
    assert more.energy <= result.energy
    assert_same(result, cs.solve(problem, method, **options))


def test_a_slow_function_is_saved_between_its_calls(path, monkeypatch):
    saved, now = [], time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: now() + 100 * len(saved))

    def energy(state):
        saved.append(path.exists() and len(np.load(path)["questions"]))
        return state @ np.arange(30)

    cs.solve(
        cs.Problem.from_function(energy, 30, "spin"),
        "annealing",
        max_evaluations=9,
        checkpoint=path,
    )
    assert saved == list(range(9))


def refused(path, match, *given, **options):
    before = path.read_bytes()
    with pytest.raises(cs.InputError, match=match):
        cs.solve(*given, checkpoint=path, **options)
    assert path.read_bytes() == before


def test_another_problem_or_call_is_refused(path):
    matrix = RANDOM.integers(-9, 9, (20, 20))
    problem = cs.Problem.from_qubo(matrix).subject_to(cs.Constraint(np.ones(20), upper=18))
    cs.solve(problem, "greedy", seed=1, checkpoint=path, clamp={3: 1})
    changed = matrix + np.diag(np.arange(20) == 7)
    for other in (
        TORUS,
        cs.Problem.from_qubo(matrix),
        cs.Problem.from_qubo(matrix, maximize=True),
        cs.Problem.from_qubo(matrix).subject_to(cs.Constraint(np.ones(20), upper=19)),
        cs.Problem.from_qubo(changed).subject_to(cs.Constraint(np.ones(20), upper=18)),
    ):
        refused(path, "another problem", other, "greedy")
    refused(path, "other clamps", problem, "greedy", clamp={3: 0})
    refused(path, "method='greedy'", problem, clamp={3: 1})
    refused(path, "seed=1", problem, "greedy", clamp={3: 1}, seed=2)
    refused(path, "num_reads=None", problem, "greedy", clamp={3: 1}, num_reads=2)


def test_another_function_is_refused_and_an_edited_one_is_not(path):
    def problem(function):
        return cs.Problem.from_function(function, 12, "spin")

    first = cs.solve(problem(lambda s: s[0] + s[1]), "greedy", checkpoint=path)
    refused(path, "another problem", problem(lambda s: s[0] * s[1]), "greedy")
    assert (
        cs.solve(problem(lambda s: s[:2].sum()), "greedy", checkpoint=path).energy == first.energy
    )


def test_a_function_is_known_by_its_data_too(path):
    class Weighted:
        def __init__(self, weights):
            self.weights = weights

        def __call__(self, state):
            return state @ self.weights

    first, second = (cs.Problem.from_function(Weighted([k] * 12), 12, "spin") for k in (1, 2))
    cs.solve(first, "greedy", checkpoint=path)
    refused(path, "another problem", second, "greedy")


@settings(max_examples=25)
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 8))
def test_any_damage_is_refused(path, place, bit):
    content = bytearray(STORED.read_bytes())
    if bit == 8:
        del content[int(place * len(content)) :]
    else:
        content[int(place * len(content))] ^= 1 << bit
    path.write_bytes(content)
    refused(path, "run.ckpt", TORUS, time_limit=9)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The file ran code.",)


def test_foreign_and_later_files_are_refused(path, tmp_path):
    header = {"format": "coldspin checkpoint", "version": 1}
    archives.write_archive(path, header, {"best": np.array([Trap()])})
    refused(path, "damaged", TORUS)
    archives.write_archive(path, header | {"version": 2}, {})
    refused(path, "Upgrade", TORUS)
    shutil.copy(STORED.with_name("rbm-1.npz"), path)
    refused(path, "not a coldspin checkpoint", TORUS)
    for bad, message in (tmp_path, "plain file"), (tmp_path / "no" / "x", "written"), (3, "name"):
        with pytest.raises(cs.InputError, match=message):
            cs.solve(TORUS, checkpoint=bad)


def test_a_disk_that_fills_up_does_not_end_the_run(path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.warns(RuntimeWarning, match="No space"):
        assert cs.solve(TORUS, seed=1, checkpoint=path).objective == 420


def test_saves_are_spaced_by_what_they_cost(path, simulated_time, monkeypatch):
    write, times, clock = checkpoint.write_saved, [], Clock()

    def slow(*given):
        times.append(clock.elapsed)
        simulated_time.now += 0.1
        write(*given)

    monkeypatch.setattr(checkpoint, "write_saved", slow)
    simulated_time.sweep_seconds = 0.01
    cs.solve(TORUS, "annealing", time_limit=40, checkpoint=path)
    assert times[0] < 3
    assert 3 <= len(times) <= 40 * 0.02 / 0.1


def test_the_stored_checkpoint_of_version_1_is_carried_on(path):
    """It is a timed run of 0.05 s that reached a cut of 420, and no later release may fail it."""
    shutil.copy(STORED, path)
    assert TORUS.objective(cs.read_state(path, TORUS)) == 420
    other = cs.Problem.from_maxcut([(k, (k + 1) % TORUS.n) for k in range(TORUS.n)])
    refused(path, "another problem", other, time_limit=0.01)
    saved = json.loads(np.load(STORED)["header"].tobytes())
    shown, first = carried_on(TORUS, "auto", time_limit=0.01, checkpoint=path)
    assert (shown.objective, shown.seed, first) == (420, saved["call"]["seed"], None)
    for limit in 0.06, None:
        shutil.copy(STORED, path)
        result, first = carried_on(TORUS, "auto", time_limit=limit, checkpoint=path)
        assert (result.objective, result.seed) == (420, shown.seed)
        assert result.num_sweeps >= first > shown.num_sweeps > 0
        assert result.elapsed > saved["elapsed"]


def test_the_command_line_carries_on(path):
    def run(*options):
        arguments = "solve", str(EXAMPLE), "--json", "--checkpoint", str(path), *options
        return CliRunner().invoke(app, arguments)

    first, again = (json.loads(run("--sweeps", "50").stdout) for _ in range(2))
    assert (first["seed"], first["state"]) == (again["seed"], again["state"])
    assert run("--sweeps", "60").exit_code == 2
    assert "holds the problem" in run("--checkpoint", str(EXAMPLE)).stderr
    assert "--output" in run("--output", str(path)).stderr
