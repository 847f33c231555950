import math

import numpy as np
import pytest
from reference import descend, glass, glass_problem, random_clauses, random_products

import coldspin as cs

UPDATES = pytest.mark.parametrize("update", ["momentum", "tanh"])


def relax(problem, start, temperatures):
    """The chapter's deterministic annealing. The force on a spin is -dE/ds."""
    values = dict(zip(problem.labels, map(float, start), strict=True))
    for temperature in temperatures:
        for unit in problem.labels:
            force = -sum(
                c * math.prod(values[other] for other in key if other != unit)
                for key, c in problem.terms.items()
                if unit in key
            )
            values[unit] = math.tanh(force / temperature)
    return list(values.values())


@pytest.mark.parametrize(
    "problem",
    [
        cs.Problem.from_ising({0: 0.3, 5: -1}, glass(12, gaussian=True)),
        random_products(9, 40, range(1, 7)),
        random_products(9, 40, range(1, 7), "binary").to_spin(),
        cs.Problem.from_clauses(random_clauses(9, 50, range(1, 6))).to_spin(),
    ],
)
def test_the_chapters_update_matches_a_plain_reference(problem):
    start = np.random.default_rng(0).choice([-1, 1], problem.n)
    temperatures = np.geomspace(3, 0.7, 8)
    method = cs.MeanField(schedule=temperatures, update="tanh", polish=False)
    result = cs.solve(problem, method, initial_states=start)
    assert result.means[0] == pytest.approx(relax(problem, start, temperatures), abs=1e-4)
    assert (result.states == np.sign(result.means)).all()
    assert result.trace.energy[-1] == pytest.approx(result.energies[0])


def test_it_stops_on_convergence_whatever_the_size_of_the_pieces():
    ring = cs.Problem.from_ising({0: 0.1}, {(i, (i + 1) % 9): -1 for i in range(9)})
    method = cs.MeanField(5000, cs.Geometric(3, 1e-3), update="tanh", polish=False)
    whole = cs.solve(ring, method, seed=1)
    stepwise = cs.solve(ring, method, seed=1, callback=lambda _: False, callback_interval=1)
    assert whole.num_sweeps == stepwise.num_sweeps < 2500
    assert (whole.stop_reason, whole.energy) == ("completed", -9.1)
    assert np.abs(whole.means).min() > 1 - 1e-4


@UPDATES
def test_it_leaves_the_all_zero_fixed_point(update):
    problem = glass_problem(100, gaussian=True)
    hot = cs.MeanField(3000, cs.Geometric(1e6, 0.01), update=update, polish=False)
    result = cs.solve(problem, hot, seed=1)
    assert np.abs(result.means).mean() > 0.9
    assert result.energies.mean() < cs.solve(problem, "greedy", seed=1).energies.mean()


@UPDATES
@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize("reads", [2, 64])
def test_defaults_beat_greedy_search_and_end_in_local_minima(update, degree, reads):
    problem = random_products(60, 240, [degree])
    result = cs.solve(problem, cs.MeanField(update=update), num_reads=reads, seed=1)
    assert result.energies.mean() < cs.solve(problem, "greedy", seed=1).energies.mean()
    assert descend(problem, result.states[-1]) == result.states[-1].tolist()


@UPDATES
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_scale_does_not_matter(update, scale):
    couplings, method = glass(200, gaussian=True), cs.MeanField(update=update)
    plain = cs.solve(cs.Problem.from_ising({}, couplings), method, seed=1)
    scaled = {key: w * scale for key, w in couplings.items()}
    result = cs.solve(cs.Problem.from_ising({}, scaled), method, seed=1)
    assert result.energies.mean() / scale == pytest.approx(plain.energies.mean(), rel=0.005)


@UPDATES
def test_small_terms_beside_a_large_one_are_optimised(update):
    plain, method = glass_problem(300), cs.MeanField(update=update)
    mixed = cs.solve(cs.Problem.from_ising({}, glass(300) | {(300, 301): 1e6}), method, seed=1)
    assert (mixed.states[:, 300] != mixed.states[:, 301]).all()
    baseline = cs.solve(plain, method, seed=1).energies.mean()
    assert plain.energy(mixed.states[:, :300]).mean() == pytest.approx(baseline, rel=0.01)


def test_penalties_on_one_hot_groups():
    costs = np.random.default_rng(0).uniform(size=(30, 4))
    one_hot = np.kron(np.eye(30), 100 * (np.ones((4, 4)) - 2 * np.eye(4)))
    problem = cs.Problem.from_qubo(one_hot + np.diag(costs.ravel()), offset=3000)
    assert cs.solve(problem, "mean-field", seed=1).energy == pytest.approx(costs.min(axis=1).sum())


@UPDATES
def test_weak_fields_and_the_cold_end(update):
    problem = cs.Problem.from_ising(np.geomspace(0.002, 1000, 500), {})
    assert (cs.solve(problem, cs.MeanField(update=update)).states == -1).all()


@UPDATES
def test_means_follow_the_rows_the_vartype_and_the_clamp(update):
    problem, seen = glass_problem(40, gaussian=True).to_binary(), []
    method = cs.MeanField(50, update=update, polish=False)
    result = cs.solve(problem, method, clamp={3: 0}, seed=1, callback=seen.append)
    assert ((result.means >= 0) & (result.means <= 1)).all()
    assert (result.means[:, 3] == 0).all()
    assert (result.states == (result.means > 0.5)).all()
    assert seen[0].means.shape == result.states.shape


@UPDATES
def test_zero_sweeps_return_the_start_state(update):
    problem, start = cs.Problem.from_ising([1, 1, 0], {}), [1, -1, 1]
    assert (
        cs.solve(problem, cs.MeanField(0, update=update), initial_states=start).states == start
    ).all()


def test_a_time_limit_is_kept_with_a_cooled_and_polished_answer(simulated_time):
    result = cs.solve(glass_problem(50), "mean-field", time_limit=0.2, seed=1)
    assert result.stop_reason == "time_limit"
    assert 0.19 < result.elapsed <= 0.2
    assert result.trace.temperature[-1] == 0


def test_a_black_box_is_refused_with_the_reason():
    with pytest.raises(cs.InputError, match="values between the two states"):
        cs.solve(cs.Problem.from_function(sum, 3, "binary"), "mean-field")
