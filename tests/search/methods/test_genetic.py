import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import all_states, glass_problem, problems

import coldspin as cs
from coldspin.analysis.network import Network
from coldspin.replicas.crossover import from_father
from coldspin.replicas.kernels.clusters import recombine


def traps(bits):
    """Blocks of four in which every slope leads away from the best."""
    ones = bits.reshape(*bits.shape[:-1], -1, 4).sum(axis=-1)
    return np.where(ones == 4, 4, 3 - ones).sum(axis=-1)


@given(problems(st.integers(-9, 9), max_n=7), st.booleans(), st.integers(0, 3), st.data())
def test_cluster_crossover_tracks_the_energy_and_beats_both_parents(problem, mirrored, weak, data):
    network, n = Network.of(problem.model), problem.n
    states = st.sampled_from((all_states(problem) > 0).tolist())
    kept, offered = (np.array([data.draw(states)], np.int8).reshape(1, n) for _ in range(2))
    before = problem.model.evaluate(np.vstack([kept, offered]))
    change, scratch = np.zeros(1, np.int64), (np.empty(n, np.int8), np.empty(n + 1, np.uint32))
    recombine(
        network.rows, weak, kept, change, offered, mirrored, np.uint64(1), *scratch, change.copy()
    )
    after = problem.model.evaluate(kept)[0]
    assert after == before[0] + network.quantum * change[0]
    assert after <= (before[0] if weak else before.min())


@pytest.mark.parametrize(("kind", "most"), [("one-point", 1), ("two-point", 2), ("uniform", 19)])
def test_blind_crossovers_take_stretches_from_each_parent(kind, most):
    children = from_father(kind, 500, 20, np.random.default_rng(0))
    assert most / 2 < np.count_nonzero(np.diff(children), axis=1).max() <= most


@pytest.mark.parametrize("vectorized", [False, True])
def test_it_beats_random_search_on_traps_at_equal_evaluations(vectorized):
    calls = []

    def counted(bits):
        calls.append(len(np.atleast_2d(bits)))
        return traps(bits)

    problem = cs.Problem.from_function(counted, 40, "binary", maximize=True, vectorized=vectorized)
    result = cs.solve(problem, "genetic", seed=1)
    guesses = np.random.default_rng(1).integers(2, size=(sum(calls), 40))
    assert result.objective >= 38 > traps(guesses).max()
    assert len(np.unique(result.states, axis=0)) > 50


@pytest.mark.parametrize(
    "method", [cs.Genetic(), cs.Genetic(elite=0), cs.Genetic(crossover="one-point")]
)
def test_the_state_that_met_the_target_is_returned(method):
    problem = glass_problem(60)
    target = cs.solve(problem, "greedy", seed=1).energy
    result = cs.solve(problem, method, target=target, seed=1)
    assert result.stop_reason == "target"
    assert result.energies[0] == result.energy <= target


def test_the_elite_is_never_lost():
    method = cs.Genetic(population_size=10, num_generations=50, mutation_rate=0.5, elite=1)
    result = cs.solve(glass_problem(60), method, seed=1)
    assert (np.diff(result.trace.energy) <= 0).all()
    assert (result.num_sweeps, len(result.states)) == (50, 10)


def test_replication_alone_makes_nothing_new():
    starts = np.random.default_rng(0).choice([-1, 1], (8, 30))
    method = cs.Genetic(8, 30, mutation_rate=0, crossover_rate=0)
    result = cs.solve(glass_problem(30), method, initial_states=starts, seed=1)
    assert all((starts == state).all(axis=1).any() for state in result.states)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"population_size": 1}, "at least 2"),
        ({"mutation_rate": 2}, "from 0 to 1"),
        ({"crossover": "unifrom"}, "Did you mean 'uniform'"),
        ({"crossover": "cluster", "elite": 2}, "belong to the chapter's"),
        ({"population_size": 4, "elite": 4}, "less than population_size"),
        ({"mutation": "anneal"}, "a black box has none"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.solve(cs.Problem.from_function(sum, 3, "spin"), cs.Genetic(**settings))
