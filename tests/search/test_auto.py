import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import (
    REAL,
    all_energies,
    all_states,
    glass,
    glass_problem,
    is_broken,
    random_clauses,
)

import coldspin as cs
from coldspin import Problem
from coldspin.analysis.instance import Instance
from coldspin.arrays import pack, unpack
from coldspin.exact.reduction import without_dominated, without_thin
from coldspin.ising.renormalisation import Contraction


def torus(size, seed=0):
    signs = iter(np.random.default_rng(seed).choice([-1, 1], 2 * size**2).tolist())
    sites = itertools.product(range(size), repeat=2)
    steps = (((i, j), to) for i, j in sites for to in (((i + 1) % size, j), (i, (j + 1) % size)))
    return Problem.from_ising({}, {bond: next(signs) for bond in steps})


def cube(size):
    sites, generator = np.arange(size**3).reshape(size, size, size), np.random.default_rng(0)
    ends = (zip(sites.flat, np.roll(sites, 1, axis).flat, strict=True) for axis in range(3))
    return Problem.from_ising({}, {bond: generator.normal() for bond in itertools.chain(*ends)})


@st.composite
def sparse_problems(draw):
    values = draw(st.sampled_from([st.integers(-4, 4), st.integers(-(2**50), 2**50), REAL]))
    pairs = draw(st.dictionaries(st.tuples(*[st.integers(0, 7)] * 2), values, max_size=16))
    return Problem.from_ising(draw(st.dictionaries(st.integers(0, 7), values)), pairs).to_binary()


@given(sparse_problems(), st.sampled_from([without_dominated, without_thin]))
def test_a_reduction_gives_the_removed_units_their_best_values(problem, reduce):
    reduced = reduce(problem.model, 1)
    if reduced is not None:
        model, step = reduced
        kept = np.array(list(itertools.product([0, 1], repeat=model.n)), np.int8)
        energies = problem.energy(unpack(step.expand(pack(kept)), len(kept)))
        assert model.evaluate(kept) == pytest.approx(energies, rel=1e-13, abs=1e-10)
        assert energies.min() == pytest.approx(min(all_energies(problem)), rel=1e-13, abs=1e-10)


def test_a_tiny_problem_is_proven_at_once():
    result = cs.solve(glass_problem(20, degree=10), time_limit=60, num_reads=3)
    assert (result.proven_optimal, result.stages, len(result.states)) == (True, ("exhaustive",), 3)
    assert len(cs.solve(glass_problem(2), num_reads=9).states) == 9


@pytest.mark.parametrize("gaussian", [False, True])
def test_a_tree_is_solved_by_reduction(gaussian):
    generator = np.random.default_rng(0)
    weights = generator.normal(size=5000) if gaussian else generator.integers(1, 9, 5000)
    tree = Problem.from_ising(
        {}, {(int(generator.integers(k + 1)), k + 1): w for k, w in enumerate(weights)}
    )
    result = cs.solve(tree)
    assert result.energy == pytest.approx(-np.abs(weights).sum())
    assert (result.proven_optimal, result.stages) == (True, ("reduction to 0 of 5001 variables",))


def test_separate_components_are_solved_one_by_one():
    parts = [glass(14, degree=12, seed=seed) for seed in range(30)]
    whole = {((k, i), (k, j)): w for k, part in enumerate(parts) for (i, j), w in part.items()}
    result = cs.solve(Problem.from_ising({}, whole))
    assert result.energy == sum(cs.solve(Problem.from_ising({}, part)).energy for part in parts)
    assert result.proven_optimal


def test_a_lower_bound_ends_the_run():
    planted = [c for c in random_clauses(100, 400) if not is_broken(c, [1] * 100)]
    result = cs.solve(Problem.from_clauses(planted), time_limit=60, seed=1)
    assert (result.energy, result.proven_optimal, result.stop_reason) == (0, True, "completed")


def test_the_plan_follows_the_structure(simulated_time):
    dense = Problem.from_ising({}, np.triu(np.random.default_rng(0).normal(size=(200, 200)), 1))
    plane, expander, matrix = (
        cs.solve(problem, time_limit=0.3, seed=1, workers=2)
        for problem in (torus(40), glass_problem(500, degree=8), dense)
    )
    assert plane.stages == ("annealing", "genetic search")
    assert "population annealing" in expander.stages
    assert matrix.stages[:2] == ("annealing", "population annealing")
    for result in plane, expander, matrix:
        assert (result.stop_reason, result.proven_optimal) == ("time_limit", False)
        assert 0.28 < result.elapsed < 0.302
        assert result.energies[0] == result.energy


def test_lattices_are_meshes_and_random_graphs_are_not():
    problems = torus(20), cube(10), glass_problem(1000, degree=4), glass_problem(1000, degree=12)
    assert [Instance(p.model).network.is_mesh for p in problems] == [True, True, False, False]


@given(sparse_problems().filter(lambda p: p.n), st.integers(1, 5), st.integers(0, 99))
def test_a_contraction_keeps_the_energy_of_flipping_blocks(problem, parents, seed):
    generator = np.random.default_rng(seed)
    states = generator.integers(2, size=(parents, problem.n), dtype=np.int8)
    instance, blocks = Contraction(Instance(problem.model).network).of(states)
    flips = generator.integers(2, size=(9, instance.n), dtype=np.int8)
    changes = np.diff(problem.energy(flips[:, blocks] ^ states[0]))
    error = 1e-13 * sum(map(abs, problem.terms.values()))
    assert np.diff(instance.model.evaluate(flips)) == pytest.approx(changes, abs=error)
    assert len(set(zip(blocks, *(states ^ states[0]), strict=True))) == instance.n


def test_renormalising_a_mesh_beats_annealing_for_the_whole_time(simulated_time, monkeypatch):
    names = "opening", "annealing", "renormalisation"
    rows = [row for row in cs.Auto.subsolvers if row.name in names]
    monkeypatch.setattr(cs.Auto, "subsolvers", rows)
    result = cs.solve(problem := cube(12), time_limit=1, seed=1, workers=1)
    assert result.stages == ("annealing", "renormalisation")
    assert result.trace.best_energy[-2] == pytest.approx(result.energy)
    assert result.energy < cs.solve(problem, "annealing", time_limit=1, seed=1, workers=1).energy


@pytest.mark.parametrize("workers", [1, 2])
def test_a_large_problem_with_little_time_cycles_few_replicas(workers, simulated_time, monkeypatch):
    monkeypatch.setattr("coldspin.search.kinds._LANE_SWEEPS_PER_UNIT", 1e3)
    result = cs.solve(problem := cube(20), time_limit=0.3, seed=1, workers=workers)
    assert (result.stages[-1], len(result.states)) == ("thermal cycling", workers)
    assert result.trace.best_energy[-2] == pytest.approx(result.energy)
    plain = cs.solve(problem, cs.Annealing(result.num_sweeps), num_reads=workers, seed=1)
    assert result.energy < plain.energy


def test_two_threads_share_the_one_replica_of_a_huge_problem(simulated_time):
    result = cs.solve(problem := cube(38), time_limit=0.01, seed=1, workers=2)
    assert (len(result.states), problem.energy(result.state)) == (1, result.energy)


def test_hubs_are_searched_and_their_energies_kept(simulated_time):
    generator = np.random.default_rng(0)
    earlier = (np.arange(1, 900) * generator.random((4, 899)) ** 3).astype(int)
    pairs = zip(earlier.ravel().tolist(), list(range(1, 900)) * 4, strict=True)
    problem = Problem.from_ising({}, {pair: generator.choice([-1, 1]) for pair in pairs})
    result = cs.solve(problem, time_limit=3, seed=1, workers=2)
    assert "hub search" in result.stages
    assert result.trace.best_energy[-2] == result.energy
    assert result.energy <= cs.solve(problem, cs.Annealing(result.num_sweeps), seed=1).energy


def test_selection_beats_independent_reads_when_sweeps_are_few():
    problem = glass_problem(4000, degree=10)
    # One plain anneal in ten reaches the optimum too, so a single seed would prove nothing.
    results = [cs.solve(problem, seed=seed) for seed in range(1, 5)]
    plain = [cs.solve(problem, cs.Annealing(r.num_sweeps), seed=r.seed).energy for r in results]
    assert np.mean([r.energy for r in results]) < np.mean(plain)


def test_a_target_is_tried_for_in_short_epochs(simulated_time):
    problem = glass_problem(500, degree=8)
    target = cs.solve(problem, cs.Annealing(1000), seed=2).energy
    result = cs.solve(problem, time_limit=6, target=target, seed=1)
    assert (result.stop_reason, result.num_sweeps < 5000) == ("target", True)


@pytest.mark.parametrize("method", ["auto", "genetic"])
def test_sharing_beats_independent_reads_at_equal_sweeps(method):
    problem = torus(50)
    result = cs.solve(problem, method, seed=1)
    assert result.energy < cs.solve(problem, cs.Annealing(result.num_sweeps), seed=1).energy
    assert result.trace.best_energy[-2] == pytest.approx(result.energy, abs=4)


@pytest.mark.parametrize("method", ["auto", "genetic"])
@pytest.mark.parametrize("gaussian", [False, True])
def test_the_seed_fixes_a_search_for_any_workers(method, gaussian):
    problem = glass_problem(600, degree=5, gaussian=gaussian)
    first, second = (cs.solve(problem, method, seed=1, workers=workers) for workers in (1, 2))
    assert np.array_equal(first.states, second.states)


@pytest.mark.parametrize("method", ["auto", "genetic"])
@pytest.mark.parametrize("large", [1e6, 1e6 + 0.123])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_scales_do_not_matter(method, large, scale):
    couplings = glass(80, degree=8)
    best = cs.solve(Problem.from_ising({}, couplings), cs.Annealing(3000), seed=1).energy
    mixed = {key: w * scale for key, w in (couplings | {(80, 81): large}).items()}
    assert cs.solve(
        Problem.from_ising({}, mixed), method, seed=1
    ).energy / scale + large == pytest.approx(best)


@pytest.mark.parametrize("method", ["auto", "genetic"])
def test_penalties_on_one_hot_groups(method):
    costs = np.random.default_rng(0).uniform(size=(30, 4))
    one_hot = np.kron(np.eye(30), 100 * (np.ones((4, 4)) - 2 * np.eye(4)))
    problem = Problem.from_qubo(one_hot + np.diag(costs.ravel()), offset=3000)
    assert cs.solve(problem, method, seed=1).energy == pytest.approx(costs.min(axis=1).sum())


def test_a_start_state_survives_the_reduction():
    problem = glass_problem(400)
    start = cs.solve(problem, cs.Annealing(5000), seed=1).state
    assert cs.solve(problem, initial_states=start, time_limit=1e-9).energy <= problem.energy(start)
    assert len(all_states(glass_problem(2))) == len(cs.solve(problem, num_reads=4).states)
