import numpy as np
import pytest
from reference import glass_problem

import coldspin as cs

PROBLEM = glass_problem(40)


def temperatures(*settings, time_limit=None, **more):
    result = cs.solve(PROBLEM, cs.Annealing(*settings, **more), time_limit=time_limit, seed=1)
    return result.trace.temperature


@pytest.mark.parametrize("reads", [4, 64])
@pytest.mark.parametrize("degree", [3, 40])
@pytest.mark.parametrize("seed", range(3))
def test_defaults_find_the_optimum_of_small_problems(reads, degree, seed):
    problem = glass_problem(22, degree=degree, seed=seed, gaussian=seed > 0)
    optimum = cs.solve(problem, "exhaustive").energy
    assert cs.solve(problem, num_reads=reads, seed=1).energy == pytest.approx(optimum)


@pytest.mark.parametrize("largest", [1, 100, 10**5, 10**12])
def test_a_dense_problem_finds_its_planted_state(largest):
    generator = np.random.default_rng(0)
    planted = generator.choice([-1, 1], 203)
    weights = np.triu(generator.integers(1, largest + 1, (203, 203)), 1)
    result = cs.solve(cs.Problem.from_ising({}, -weights * np.outer(planted, planted)), num_reads=2)
    assert result.energies.tolist() == [-weights.sum()] * 2
    assert result.trace.energy[-1] == pytest.approx(result.energy)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ((None, [3, 1, 2.5]), [3, 1, 2.5]),
        ((3, cs.Linear(3, 1)), [3, 2, 1]),
        ((3, cs.Geometric(4, 1)), [4, 2, 1]),
        ((1, cs.Geometric(start=4)), [4]),
        ((1, cs.Linear(stop=0.1)), [0.1]),
        ((3, cs.Geometric(2, 2)), [2, 2, 2]),
        ((3, cs.Geometric(start=4, ratio=0.5)), [4, 2, 1]),
        ((3, cs.Geometric(stop=1, ratio=0.5)), [4, 2, 1]),
        ((None, cs.Geometric(4, 1, 0.5)), [4, 2, 1]),
        ((None, cs.Geometric(4, 0.6, 0.5)), [4, 2, 1]),
        ((3, cs.Geometric(4, 1, 0.5)), [4, 2, 1]),
        ((3, cs.Tabulated([4, 2])), [4, 3, 2]),
    ],
)
@pytest.mark.parametrize("time_limit", [None, 100])
def test_explicit_schedules_are_followed(settings, expected, time_limit):
    assert temperatures(*settings, time_limit=time_limit).tolist() == pytest.approx(expected)


def test_the_chapters_schedule_polls_several_times_at_each_temperature():
    used = temperatures(None, cs.Geometric(ratio=0.9), "random", sweeps_per_temperature=3)
    assert (used.reshape(-1, 3) == used[::3, None]).all()
    assert used[3::3] / used[:-3:3] == pytest.approx(0.9)


def test_an_automatic_end_yields_to_an_explicit_one():
    cold, hot = temperatures(9, cs.Geometric(start=1e-6)), temperatures(9, cs.Geometric(stop=1e6))
    assert cold[0] == pytest.approx(1e-6)
    assert hot[-1] == pytest.approx(1e6)
    assert (np.diff([cold, hot]) < 0).all()


@pytest.mark.parametrize("schedule", [None, cs.Geometric(), cs.Linear(), cs.Geometric(ratio=0.9)])
def test_the_reported_schedule_repeats_the_run(schedule):
    result = cs.solve(PROBLEM, cs.Annealing(schedule=schedule), seed=1)
    used = result.schedule.temperatures(result.num_sweeps)
    assert used == pytest.approx(result.trace.temperature)
    for again in cs.Annealing(schedule=used), cs.Annealing(result.num_sweeps, result.schedule):
        assert np.array_equal(cs.solve(PROBLEM, again, seed=1).states, result.states)


@pytest.mark.parametrize("reads", [1, 64])
@pytest.mark.parametrize("temperature", [1e-300, 1e300])
def test_extreme_temperatures_are_greedy_or_random(reads, temperature):
    problem, method = (
        cs.Problem.from_ising([1] * 4000, {}),
        cs.Annealing(None, [temperature], rule="gibbs"),
    )
    mean = cs.solve(problem, method, num_reads=reads, seed=1).states.mean()
    assert mean == -1 if temperature < 1 else abs(mean) < 5 / np.sqrt(4000 * reads)


def test_the_best_state_may_be_one_seen_on_the_way():
    result = cs.solve(PROBLEM, cs.Annealing(schedule=[0.5] * 50 + [100] * 5), seed=1)
    assert result.energy == result.trace.energy.min() < result.energies[0]


def test_each_read_has_its_own_start():
    starts = np.random.default_rng(0).choice([-1, 1], (70, 40))
    result = cs.solve(PROBLEM, cs.Annealing(0), initial_states=starts)
    assert sorted(result.states.tolist()) == sorted(starts.tolist())


def test_a_long_trace_is_thinned():
    trace = cs.solve(PROBLEM, cs.Annealing(30_001), num_reads=1).trace
    assert 2000 <= len(trace.sweep) <= 4000
    assert len(set(np.diff(trace.sweep[:-1]))) == 1


@pytest.mark.parametrize("schedule", [None, cs.Linear(3, 0.1)])
@pytest.mark.parametrize("slowdown", [0.1, 1, 10])
def test_cooling_fits_a_time_limit_as_the_speed_changes(schedule, slowdown, simulated_time):
    def change_speed(snapshot):
        simulated_time.sweep_seconds = 1e-4 * (slowdown if snapshot.time > 0.3 else 1)

    method = cs.Annealing(schedule=schedule)
    result = cs.solve(PROBLEM, method, time_limit=1, callback=change_speed, callback_interval=100)
    assert result.elapsed == pytest.approx(1, abs=0.01)
    assert (np.diff(result.trace.temperature) <= 0).all()
    assert result.trace.temperature[-1] == result.schedule.stop


def test_a_time_limit_cuts_off_an_explicit_length(simulated_time):
    result = cs.solve(PROBLEM, cs.Annealing(10**6, cs.Linear(2, 1)), time_limit=0.1)
    assert result.stop_reason == "time_limit"
    assert result.elapsed == pytest.approx(0.1, abs=0.001)
    assert result.trace.temperature[-1] > 1.99


def test_an_easy_target_does_not_wait_for_a_long_anneal(simulated_time):
    problem = glass_problem(300)
    target = cs.solve(problem, cs.Annealing(300), seed=2).energy
    result = cs.solve(problem, "annealing", time_limit=1000, target=target, seed=1)
    assert result.stop_reason == "target"
    assert result.elapsed < 10


def test_a_missed_target_ends_cold_at_the_limit(simulated_time):
    result = cs.solve(PROBLEM, "annealing", time_limit=2, target=-1000)
    assert (result.stop_reason, result.elapsed) == ("time_limit", pytest.approx(2, abs=0.01))
    assert result.trace.temperature[-1] == result.schedule.stop


def test_a_long_run_that_is_stopped_early_has_a_cooled_answer(simulated_time):
    problem = glass_problem(300)
    result = cs.solve(problem, time_limit=3600, callback=lambda snapshot: snapshot.time > 0.2)
    assert result.energy <= cs.solve(problem, cs.Annealing(100), seed=1).energies.mean()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cs.Annealing(-1), "num_sweeps"),
        (lambda: cs.Annealing(2.5), "whole number"),
        (lambda: cs.Annealing(5, [1, 2]), "2 temperatures.*num_sweeps is 5"),
        (lambda: cs.Annealing(5, cs.Geometric(4, 1, 0.5)), "3 temperatures"),
        (lambda: cs.Annealing(5, sweeps_per_temperature=2), "multiple"),
        (lambda: cs.Annealing(schedule=[]), "list of temperatures"),
        (lambda: cs.Annealing(schedule="geometric"), r"Geometric\(...\)"),
        (lambda: cs.Annealing(schedule=[1, 0]), r"schedule\[1\] must be above zero"),
        (lambda: cs.Geometric(0.1, 10), "not their inverses"),
        (lambda: cs.Geometric(ratio=1.1), "between 0 and 1"),
        (lambda: cs.Linear(-1), "start must be above zero"),
        (lambda: temperatures(9999, cs.Geometric(stop=1, ratio=0.5)), "infinitely hot"),
    ],
)
def test_bad_settings_are_refused(build, message):
    with pytest.raises(cs.InputError, match=message):
        build()
