"""Kinds of input that trip annealers."""

import itertools
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from reference import all_energies, all_states, glass, glass_problem

import coldspin as cs
from coldspin import Problem

every_method = pytest.mark.parametrize(
    "method", ["auto", "annealing", "mean-field", "genetic", "greedy", "exhaustive"]
)


def anneal(problem, **options):
    return cs.solve(problem, "annealing", seed=1, **options)


def assert_no_worse(energies, baseline):
    error = np.sqrt(np.var(energies) / len(energies) + np.var(baseline) / len(baseline))
    assert np.mean(energies) <= np.mean(baseline) + 4 * error + 1e-9


def test_weak_fields():
    assert (anneal(Problem.from_ising([0.002] * 50, {})).states == -1).all()


def test_fields_over_many_decades():
    assert (anneal(Problem.from_ising(np.geomspace(1e-6, 1e3, 300), {})).states == -1).all()


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e9, 1e200])
def test_scale_does_not_matter(scale, gaussian):
    couplings = glass(200, gaussian=gaussian)
    plain = anneal(Problem.from_ising({}, couplings))
    scaled = anneal(Problem.from_ising({}, {key: w * scale for key, w in couplings.items()}))
    assert_no_worse(scaled.energies / scale, plain.energies)
    assert scaled.schedule.values / scale == pytest.approx(plain.schedule.values, rel=0.06)


@pytest.mark.parametrize("gaussian", [False, True])
def test_vartype_does_not_matter(gaussian):
    problem = glass_problem(200, gaussian=gaussian)
    spins, bits = anneal(problem), anneal(problem.to_binary())
    assert bits.schedule.values == pytest.approx(spins.schedule.values)
    assert_no_worse(bits.energies, spins.energies)
    assert_no_worse(spins.energies, bits.energies)


@pytest.mark.parametrize("unit", [0, 7, 100, 200])
def test_a_tiny_term_changes_nothing(unit):
    plain = anneal(Problem.from_ising({unit: 0}, glass(200)))
    tinted = anneal(Problem.from_ising({unit: 1e-15}, glass(200)))
    assert tinted.schedule.values == pytest.approx(plain.schedule.values, rel=0.1)
    assert_no_worse(tinted.energies, plain.energies)


@pytest.mark.parametrize("large", [1e6, 1e6 + 0.123, 1e13])
def test_one_large_coupling_leaves_the_rest_optimised(large):
    plain = glass_problem(300)
    result = anneal(Problem.from_ising({}, glass(300) | {(300, 301): large}))
    assert (result.states[:, 300] != result.states[:, 301]).all()
    assert_no_worse(plain.energy(result.states[:, :300]), anneal(plain).energies)


def test_a_hard_part_at_each_of_two_scales():
    part = glass_problem(60)
    large = {(i + 60, j + 60): 1e6 * w for (i, j), w in glass(60).items()}
    states = anneal(Problem.from_ising({}, glass(60) | large)).states
    half_the_sweeps = cs.solve(part, cs.Annealing(400), seed=1).energies
    assert_no_worse(part.energy(states[:, :60]), half_the_sweeps)
    assert_no_worse(part.energy(states[:, 60:]), half_the_sweeps)


def test_penalties_on_an_independent_set():
    def independent_set(penalty):
        return Problem.from_qubo(
            dict.fromkeys(glass(150), penalty) | {(i, i): -1 for i in range(150)}
        )

    stiff, mild = (anneal(independent_set(penalty), num_reads=128) for penalty in (100, 2))
    assert stiff.energy == mild.energy
    assert stiff.energies.mean() == pytest.approx(mild.energies.mean(), rel=0.02)


def test_penalties_on_one_hot_groups():
    costs = np.random.default_rng(0).uniform(size=(30, 4))
    one_hot = np.kron(np.eye(30), 100 * (np.ones((4, 4)) - 2 * np.eye(4)))
    result = anneal(Problem.from_qubo(one_hot + np.diag(costs.ravel()), offset=3000))
    assert result.energy == pytest.approx(costs.min(axis=1).sum())


def test_a_penalty_on_a_count():
    costs = np.random.default_rng(0).uniform(size=60)
    result = anneal(Problem.from_qubo(100 + np.diag(costs - 2000), offset=10_000))
    assert result.energy == pytest.approx(np.sort(costs)[:10].sum())


def test_the_cold_end_is_cold_enough():
    assert (anneal(Problem.from_ising(np.ones(5000), {})).energies == -5000).all()


@pytest.mark.parametrize("reads", [1, 64])
@pytest.mark.parametrize("noise", [0, 1e-9])
def test_ties_let_domain_walls_meet(reads, noise):
    weights = -1 + noise * np.random.default_rng(0).normal(size=2000)
    ring = Problem.from_ising({}, {(i, (i + 1) % 2000): w for i, w in enumerate(weights)})
    states = anneal(ring, num_reads=reads).states
    assert (states != np.roll(states, 1, axis=1)).sum(axis=1).max() < 50


@every_method
@pytest.mark.parametrize("time_limit", [None, 0.02])
@pytest.mark.parametrize(
    ("problem", "clamp", "energy"),
    [
        (Problem.from_qubo({}), None, 0),
        (Problem.from_maxcut([]), None, 0),
        (Problem.from_weights(np.zeros((0, 0))), None, 0),
        (Problem.from_ising({}, {}, 7), None, 7),
        (Problem.from_ising({"a": 2}, {}), None, -2),
        (Problem.from_qubo(np.zeros((4, 4))), None, 0),
        (Problem.from_ising({}, {(0, 1): 3}), {0: 1, 1: 1}, 3),
    ],
)
def test_degenerate_problems(problem, clamp, energy, method, time_limit):
    result = cs.solve(problem, method, clamp=clamp, time_limit=time_limit)
    assert result.energy == energy
    assert result.state.shape == (problem.n,)


@every_method
def test_an_int8_matrix_does_not_overflow(method):
    problem = Problem.from_qubo(np.full((20, 20), 100, np.int8), maximize=True)
    assert cs.solve(problem, method, seed=1).objective == 40_000


@pytest.mark.parametrize("reads", [1, 64])
def test_a_hub_does_not_overflow(reads):
    star = Problem.from_maxcut([(0, leaf) for leaf in range(1, 40_001)])
    result = cs.solve(star, cs.Annealing(30), num_reads=reads, seed=1)
    assert (result.objectives == 40_000).all()


@every_method
@pytest.mark.parametrize("base", [2**53, 2**62, 2**80])
def test_huge_weights_give_exact_energies(method, base):
    couplings = {pair: base + k for k, pair in enumerate(itertools.combinations(range(6), 2))}
    problem = Problem.from_ising({0: 1.0}, couplings)
    assert problem.terms[0, 2] == base + 1
    expected = dict(zip(map(bytes, all_states(problem)), all_energies(problem), strict=True))
    result = cs.solve(problem, method, seed=1)
    assert result.energies.tolist() == [expected[bytes(state)] for state in result.states]
    assert method != "exhaustive" or result.energy == min(expected.values())


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_what_is_not_finite_is_refused_by_place(bad):
    matrix = np.array([[0, 1], [bad, 0]])
    for build, place in [
        (lambda: Problem.from_qubo(matrix), r"Q\[1, 0\]"),
        (lambda: Problem.from_weights(scipy.sparse.csr_array(matrix)), r"w\[1, 0\]"),
        (lambda: Problem.from_ising({"a": bad}, {}), r"h\['a'\]"),
        (lambda: Problem.from_ising({}, {}, bad), "offset"),
        (lambda: Problem.from_maxcut([("a", "b", bad)]), r"edge \('a', 'b'\)"),
        (lambda: cs.Annealing(schedule=[2, bad]), r"schedule\[1\]"),
        (lambda: cs.Geometric(stop=bad), "stop"),
    ]:
        with pytest.raises(cs.InputError, match=place):
            build()


def test_triangles_add_up():
    problem = Problem.from_qubo([[-5, 4], [0, -3]])
    assert problem == Problem.from_qubo([[-5, 2], [2, -3]])
    assert problem == Problem.from_qubo({(0, 0): -5, (0, 1): 1, (1, 0): 3, (1, 1): -3})
    assert problem.energy([[0, 0], [1, 0], [0, 1], [1, 1]]).tolist() == [0, -5, -3, -4]


def test_a_repeated_unit_is_one_for_spins_and_itself_for_bits():
    assert Problem.from_ising({}, {("a", "a"): 2}).terms == {(): 2}
    assert Problem.from_qubo({("a", "a"): 2}).terms == {("a",): 2}


@every_method
def test_values_stay_with_their_labels(method):
    wanted = {"x10": 1, "x2": -1, (0, 1): -1, np.int64(3): 1}
    problem = Problem.from_ising({label: -value for label, value in wanted.items()}, {})
    assert problem.labels == tuple(wanted)
    assert cs.solve(problem, method).assignment == wanted
    assert cs.solve(problem, method, clamp={3: -1}).assignment == wanted | {3: -1}


@every_method
def test_start_states_are_checked_and_left_alone(method):
    problem = Problem.from_ising({"a": 1, "b": 1}, {})
    with pytest.raises(cs.InputError, match=r"0 to variable 'b', but a spin.*Convert bits"):
        cs.solve(problem, method, initial_states=[1, 0])
    with pytest.raises(cs.InputError, match="3 to variable 'a'"):
        cs.solve(problem, method, initial_states=[3, 1])
    start = np.ones((2, 2), np.int8)
    start.flags.writeable = False
    assert cs.solve(problem, method, initial_states=start).energy == -2
    assert (start == 1).all()


@pytest.mark.parametrize("reads", [None, 1, 64])
def test_zero_sweeps_return_the_start_state(reads):
    problem = Problem.from_ising([1, 1, 0], {})
    result = cs.solve(problem, cs.Annealing(0), initial_states=[1, -1, 1], num_reads=reads)
    assert (np.vstack([result.states, result.state]) == [1, -1, 1]).all()


@pytest.mark.parametrize("reads", [3, 130])
def test_reads_and_seeds_differ(reads):
    problem, start = glass_problem(300), np.ones(300)
    runs = [
        cs.solve(problem, "annealing", num_reads=reads, initial_states=start, seed=s)
        for s in (0, 2**40)
    ]
    assert len(np.unique(np.vstack([run.states for run in runs]), axis=0)) == 2 * reads


@pytest.mark.parametrize(
    ("call", "nearest"),
    [
        (lambda p: cs.solve(p, time_limt=1), "time_limit"),
        (lambda p: cs.solve(p, "anealing"), "annealing"),
        (lambda _: cs.Annealing(sweeps=5), "num_sweeps"),
        (lambda _: cs.Annealing(rule="gibs"), "gibbs"),
        (lambda _: cs.Geometric(rate=0.9), "ratio"),
        (lambda _: Problem.from_qubo({}, maximise=True), "maximize"),
    ],
)
def test_a_misspelling_gets_the_nearest_name(call, nearest):
    with pytest.raises(cs.InputError, match=f"Did you mean '{nearest}'"):
        call(glass_problem(5))


def test_nothing_sticks():
    problem, method = glass_problem(50), cs.Annealing(schedule=cs.Geometric())
    first = cs.solve(problem, method, seed=1)
    cs.solve(glass_problem(9, gaussian=True), method, time_limit=0.01, clamp={0: 1}, num_reads=2)
    assert method == cs.Annealing(schedule=cs.Geometric())
    assert np.array_equal(first.states, cs.solve(problem, method, seed=1).states)


@pytest.mark.parametrize("sweeps", [1, 2, 51])
@pytest.mark.parametrize("order", ["sweep", "random"])
@pytest.mark.parametrize("start", [None, [1, 1]])
def test_a_free_spin_is_a_fair_coin(sweeps, order, start):
    problem, method = Problem.from_ising([1, 0], {}), cs.Annealing(sweeps, order=order)
    states = cs.solve(problem, method, num_reads=10_000, initial_states=start, seed=1).states
    assert abs(states[:, 1].mean()) < 5 / np.sqrt(10_000)


@pytest.mark.parametrize(("n", "sweep_seconds"), [(10, 1e-6), (100_000, 3e-3)])
def test_a_time_limit_is_kept_with_a_cooled_answer(n, sweep_seconds, simulated_time):
    simulated_time.sweep_seconds = sweep_seconds
    problem = glass_problem(n)
    result = anneal(problem, time_limit=0.2, workers=2)
    assert result.stop_reason == "time_limit"
    assert 0.15 < result.elapsed <= 0.2 + sweep_seconds
    assert result.trace.temperature[-1] == result.schedule.stop
    assert result.energies.mean() < cs.solve(problem, "greedy", seed=1).energies.mean()


def test_a_long_chain_takes_memory_in_proportion():
    n = 1_000_000
    chain = scipy.sparse.diags_array(-np.ones(n - 1), offsets=1)
    tracemalloc.start()
    try:
        result = cs.solve(Problem.from_ising({}, chain), cs.Annealing(20), num_reads=2, seed=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.energy < -0.5 * n
    assert peak < 250 * n


def test_exhaustive_search_refuses_what_cannot_finish():
    with pytest.raises(cs.InputError, match=r"60 free variables.*limit is 40"):
        cs.solve(glass_problem(60), "exhaustive")
