"""What every method promises. A new method gets a row in METHODS."""

import _thread
import pickle
import signal
import threading
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import (
    all_energies,
    black_boxes,
    formulas,
    glass,
    glass_problem,
    polynomials,
    problems,
)

import coldspin as cs
from coldspin.exact import presolve
from coldspin.search.auto import forms

METHODS = {
    "auto": "auto",
    "auto, searching": "searching",
    "annealing": cs.Annealing(200),
    "chapter's annealing": cs.Annealing(schedule=cs.Geometric(ratio=0.95), order="random"),
    "gibbs": cs.Annealing(200, cs.Linear(), rule="gibbs"),
    "pair moves": cs.Annealing(200, pair_moves=True),
    "mean field": cs.MeanField(200),
    "chapter's mean field": cs.MeanField(200, update="tanh"),
    "genetic": cs.Genetic(num_generations=5),
    "chapter's genetic": cs.Genetic(mutation="flip", num_generations=40),
    "greedy": cs.Greedy(),
    "exhaustive": cs.Exhaustive(),
}
pytestmark = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS, indirect=True)

PROBLEM = glass_problem(22, gaussian=True)


@pytest.fixture
def method(request, monkeypatch):
    if request.param != "searching":
        return request.param
    request.getfixturevalue("no_elimination")
    monkeypatch.setattr(forms, "is_enumerable", lambda instance, _: instance.n == 0)
    monkeypatch.setattr(presolve.Settings, "largest_component", 0)
    return "auto"


def assert_same(a, b):
    assert np.array_equal(a.states, b.states)
    assert np.array_equal(a.state, b.state)
    assert np.array_equal(a.trace.energy, b.trace.energy)


@given(problem=st.one_of(problems(), polynomials(), formulas(), black_boxes()))
def test_results_are_consistent(method, problem):
    if isinstance(method, cs.MeanField) and "black box" in repr(problem):
        return
    result = cs.solve(problem, method, seed=1)
    assert result.states.dtype == result.state.dtype == np.int8
    assert np.array_equal(result.energies, problem.energy(result.states))
    assert np.array_equal(result.objectives, problem.objective(result.states))
    assert result.energies.tolist() == sorted(result.energies)
    assert result.energy == problem.energy(result.assignment) <= result.energies[0]
    assert result.objective == problem.objective(result.state)
    assert (result.stop_reason, result.feasible, result.seed) == ("completed", True, 1)
    if result.proven_optimal:
        assert result.energy == pytest.approx(min(all_energies(problem)), rel=0, abs=1e-9)


@pytest.mark.parametrize("reads", [1, 5, 64, 70])
def test_one_row_for_each_read(method, reads):
    assert cs.solve(PROBLEM, method, num_reads=reads, seed=1).states.shape == (reads, 22)


def test_the_trace_ends_at_the_result(method):
    result = cs.solve(PROBLEM, method, seed=1)
    trace = result.trace
    assert {len(array) for array in vars(trace).values()} == {len(trace.time)}
    assert (np.diff(trace.time) >= 0).all()
    assert (np.diff(trace.best_energy) <= 0).all()
    assert (trace.best_energy <= trace.energy).all()
    assert (trace.sweep[-1], trace.time[-1]) == (result.num_sweeps, result.elapsed)
    assert trace.best_energy[-1] == result.energy


def test_clamped_units_hold_and_the_rest_adapt(method):
    problem = cs.Problem.from_ising({}, {(i, i + 1): -(9 - i) for i in range(8)})
    for value in -1, 1:
        result = cs.solve(problem, method, clamp={0: value}, seed=1)
        assert (result.states[:, 0] == value).all()
        assert result.state.tolist() == [value] * 9


def test_a_clamp_replaces_values_of_the_start_state(method):
    problem = cs.Problem.from_ising({"a": 1, "b": 1}, {})
    for start in {"b": 1}, [-1, 1]:
        result = cs.solve(problem, method, clamp={"a": 1}, initial_states=start, seed=1)
        assert result.assignment == {"a": 1, "b": -1}


def test_a_start_state_counts_as_seen(method):
    best = cs.solve(PROBLEM, "exhaustive")
    result = cs.solve(PROBLEM, method, initial_states=best.state, target=best.objective)
    assert (result.stop_reason, result.num_sweeps, result.energy) == ("target", 0, best.energy)


@pytest.mark.parametrize("reads", [3, 200])
@pytest.mark.parametrize("target", [None, -20])
def test_a_seed_fixes_the_result_for_any_workers_and_term_order(method, reads, target):
    couplings = glass(24, gaussian=True)
    forward = cs.Problem.from_ising({}, couplings)
    backward = cs.Problem.from_ising({}, {key[::-1]: couplings[key] for key in reversed(couplings)})
    options = {"seed": 2**40, "num_reads": reads, "target": target}
    first = cs.solve(forward, method, workers=1, **options)
    for workers in 2, 3:
        assert_same(first, cs.solve(backward, method, workers=workers, **options))


def test_term_order_does_not_matter_for_labels_with_no_order(method):
    labels = [i if i % 2 else f"x{i}" for i in range(16)]
    couplings = {(labels[i], labels[j]): w for (i, j), w in glass(16).items()}
    first, second = (
        cs.solve(cs.Problem.from_ising({}, dict(items)), method, seed=1)
        for items in (couplings.items(), reversed(couplings.items()))
    )
    assert first.assignment == second.assignment


def test_the_reported_seed_repeats_a_run(method):
    result = cs.solve(PROBLEM, method)
    assert_same(result, cs.solve(PROBLEM, method, seed=result.seed))
    assert_same(result, pickle.loads(pickle.dumps(result)))


def test_a_target_is_an_objective(method):
    problem = cs.Problem.from_maxcut([(i, (i + 1) % 20) for i in range(20)])
    met, missed = (cs.solve(problem, method, target=target, seed=1) for target in (16, 21))
    assert met.stop_reason == "target"
    assert met.objective >= 16
    assert missed.stop_reason == "completed"


def test_a_callback_sees_each_sweep_and_stops_the_run(method):
    seen = []

    def callback(snapshot):
        seen.append(snapshot)
        return len(seen) == 2

    result = cs.solve(PROBLEM, method, seed=1, callback=callback, callback_interval=1)
    assert (result.stop_reason, result.proven_optimal) == ("callback", False)
    assert [snapshot.sweep for snapshot in seen] == [1, 2]
    assert seen[-1].best_energy == pytest.approx(result.energy)
    assert sorted(PROBLEM.energy(seen[-1].states)) == result.energies.tolist()


def test_a_callback_does_not_change_the_result(method):
    def meddle(snapshot):
        snapshot.states[:] = 1

    watched = cs.solve(PROBLEM, method, seed=1, callback=meddle, callback_interval=7)
    assert np.array_equal(watched.states, cs.solve(PROBLEM, method, seed=1).states)


def test_a_callbacks_exception_reaches_the_caller(method):
    with pytest.raises(ZeroDivisionError):
        cs.solve(PROBLEM, method, callback=lambda _: 1 / 0)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_gives_the_best_so_far(method):
    threads = threading.active_count()
    with pytest.raises(cs.Interrupted) as caught:
        cs.solve(PROBLEM, method, callback=lambda _: _thread.interrupt_main(), callback_interval=1)
    result = caught.value.result
    assert isinstance(caught.value, KeyboardInterrupt)
    assert (result.stop_reason, result.proven_optimal) == ("interrupted", False)
    assert result.energy == PROBLEM.energy(result.state)
    assert threading.active_count() == threads


def test_a_spent_time_limit_still_gives_an_answer(method):
    result = cs.solve(PROBLEM, method, time_limit=1e-9, seed=1)
    assert (result.stop_reason, result.proven_optimal) == ("time_limit", False)
    assert result.energy == PROBLEM.energy(result.state) < 0


def test_nothing_is_printed_and_no_global_state_changes(method, capfd):
    def state():
        legacy = pickle.dumps(np.random.get_bit_generator().state)
        return legacy, np.geterr(), signal.getsignal(signal.SIGINT), list(warnings.filters)

    cs.solve(PROBLEM, method)  # Numba's own imports add warnings filters.
    before = state()
    cs.solve(PROBLEM, method)
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_progress_goes_to_standard_error(method, capsys):
    cs.solve(PROBLEM, method, progress=True)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "100%" in printed.err
