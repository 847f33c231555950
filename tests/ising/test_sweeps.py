"""The kernels that sweep by colour classes, by panels and in teams, on problems of many tiles."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from reference import glass_problem

import coldspin as cs
from coldspin import costs
from coldspin.analysis.instance import Instance
from coldspin.ising.classes import Colouring
from coldspin.ising.continuous import Oscillators, bifurcation_schedule
from coldspin.ising.counts import CountReplicas
from coldspin.ising.dense import DenseReplicas
from coldspin.ising.lanes import LaneReplicas
from coldspin.ising.planes import PlaneReplicas
from coldspin.ising.scalar import ScalarReplicas
from coldspin.ising.sparse import SparseReplicas
from coldspin.replicas.base import Moves, Setup
from coldspin.runtime.workers import Workers
from coldspin.search.kinds import cheapest

KINDS, OF_SIGNS = (LaneReplicas, SparseReplicas, DenseReplicas), (CountReplicas, PlaneReplicas)


@pytest.fixture(autouse=True)
def counts_of_any_size(monkeypatch):
    monkeypatch.setattr("coldspin.ising.counts.Settings.least_units", 0)


def random_problem(n, degree, largest=3, seed=0):
    generator = np.random.default_rng(seed)
    pairs = tuple(generator.integers(n, size=(2, n * degree // 2)))
    weights = generator.integers(-largest, largest + 1, len(pairs[0]))
    return cs.Problem.from_qubo(scipy.sparse.coo_array((weights, pairs), shape=(n, n)))


def signs_problem(n, degree, largest_field=2, seed=0):
    """Weights of one size, with a few hubs, and whole fields."""
    generator = np.random.default_rng(seed)
    pairs = np.sort(
        generator.integers(n, size=(n * degree // 2, 2)) // [1, 1 + seed % 3 * n // 4], axis=1
    )
    pairs = np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)
    weights = scipy.sparse.coo_array(
        (generator.choice([-1, 1], len(pairs)), tuple(pairs.T)), (n, n)
    )
    fields = generator.integers(-largest_field, largest_field + 1, n)
    return cs.Problem.from_ising(fields, weights).to_binary()


def replicas_of(kind, problem, size, workers=None):
    setup = Setup(Instance(problem.model), np.random.default_rng(1), workers or Workers(1))
    return kind(setup, setup.random_starts(size))


def assert_tracked(replicas, problem):
    energies = [replicas.energy_of(score) for score in replicas.scores]
    assert energies == problem.energy(replicas.states()).tolist()
    assert replicas.best_energy == problem.energy(replicas.best()) <= min(energies)


@given(st.integers(1, 700), st.integers(0, 30), st.integers(0, 9))
def test_a_colour_class_shares_no_weight(n, degree, seed):
    n *= 10 if seed == 9 else 1
    problem = random_problem(n, degree, seed=seed)
    colouring = Colouring.of(Instance(problem.model).network)
    assert sorted(colouring.order) == list(range(n))
    colours = np.searchsorted(colouring.classes, colouring.places, "right")
    first, second = colours[problem.model.of_degree(2).units].T
    assert (first < second if n <= 256 else first != second).all()


@given(st.sampled_from(KINDS), st.integers(1, 256), st.integers(0, 40), st.integers(0, 20))
def test_a_cold_sweep_of_a_small_problem_visits_the_units_in_turn(kind, n, degree, bits):
    problem = random_problem(n, degree, 2**bits)
    fast, slow = (replicas_of(each, problem, 35) for each in (kind, ScalarReplicas))
    assert np.array_equal(fast.sweep(np.zeros(3)), slow.sweep(np.zeros(3)))
    assert np.array_equal(fast.states(), slow.states())


@given(st.sampled_from(OF_SIGNS), st.integers(8, 256), st.integers(3, 99), st.integers(0, 9))
def test_a_cold_sweep_of_signs_visits_the_units_in_turn(kind, n, degree, seed):
    problem = signs_problem(n, degree, seed**2, seed)
    fast, slow = (replicas_of(each, problem, 35) for each in (kind, ScalarReplicas))
    assert np.array_equal(fast.sweep(np.zeros(3)), slow.sweep(np.zeros(3)))
    assert np.array_equal(fast.states(), slow.states())


@pytest.mark.parametrize(
    ("kind", "problem"),
    [(kind, random_problem(333, 60, most)) for kind in KINDS for most in (1, 100, 10**6)]
    + [(kind, signs_problem(1100, 9, most, most)) for kind in OF_SIGNS for most in (0, 2, 400)]
    + [(CountReplicas, random_problem(333, 60, 5))],
)
def test_energies_stay_exact_through_every_kind_of_work(kind, problem):
    replicas, generator = replicas_of(kind, problem, 99), np.random.default_rng(0)
    network = Instance(problem.model).network
    temperatures = bifurcation_schedule(network).temperatures(9)
    for work in (
        lambda: replicas.sweep(temperatures),
        lambda: replicas.copy(np.array([0, 0]), np.array([3, 98])),
        lambda: Oscillators(replicas, network, generator).sweep(temperatures),
        lambda: replicas.sweep(temperatures),
        lambda: replicas.load(1 - replicas.states()),
        lambda: replicas.sweep(temperatures / 10),
    ):
        work()
        assert_tracked(replicas, problem)


def test_bifurcation_by_panels_follows_that_of_single_units():
    problem = random_problem(150, 80, 1000)
    network, means = Instance(problem.model).network, []
    for kind in DenseReplicas, ScalarReplicas:
        values = Oscillators(replicas_of(kind, problem, 3), network, np.random.default_rng(0))
        values.sweep(bifurcation_schedule(network).temperatures(5))
        means.append(values.means())
    assert means[0] == pytest.approx(means[1], abs=1e-3)


class InTurn(Workers):
    """Each member of a team comes only when the one before has left."""

    def map(self, work, items, seconds):
        return [work(item) for item in reversed(items)]


@pytest.mark.parametrize("kind", [LaneReplicas, CountReplicas, SparseReplicas])
@pytest.mark.parametrize("workers", [Workers(2), Workers(3), InTurn(4)])
def test_a_team_does_what_one_thread_does(kind, workers, monkeypatch):
    monkeypatch.setattr(costs, "TEAM_SHARE", 1e-9)
    problem = random_problem(9000, 6)
    alone, team = (replicas_of(kind, problem, kind.lanes, w) for w in (None, workers))
    assert team._flips.largest_team >= workers.count
    for temperatures in np.linspace(3, 0.1, 400).reshape(2, -1):
        assert np.array_equal(alone.sweep(temperatures), team.sweep(temperatures))
    workers.close()
    assert np.array_equal(alone.states(), team.states())
    assert_tracked(team, problem)


def one_flip(kind, changes, temperature, blocks):
    """Which of some lone spins flip in one sweep, as [read, unit]. The last two are a couple."""
    fields, n = [*(-changes / 2), 0, 0], len(changes) + 2
    problem = cs.Problem.from_ising(fields, {(n - 2, n - 1): 1})
    setup = Setup(Instance(problem.model), np.random.default_rng(2), Workers(1))
    replicas = kind(setup, np.ones((64 * blocks, n), np.int8))
    replicas.sweep(np.array([temperature]))
    return replicas.states()[:, :-2] == 0


@pytest.mark.parametrize("temperature", [0.19, 0.6, 1.8, 3.5, 7.6, 9])
def test_counts_flip_with_metropolis_probabilities(temperature):
    """From chances that only picked lanes have, through each size of table, to thresholds."""
    kinds = np.arange(-4, 84, 2)
    changes = np.resize(kinds, 2200)
    flips = one_flip(CountReplicas, changes, temperature, 400).sum(axis=0)
    for change in kinds:
        chance = np.exp(-0.05) if change == 0 else min(1, np.exp(-change / temperature))
        trials = 64 * 400 * np.count_nonzero(changes == change)
        deviation = np.sqrt(trials * chance * (1 - chance))
        assert abs(flips[changes == change].sum() - trials * chance) <= 5 * deviation + 2


@pytest.mark.parametrize("kind", OF_SIGNS)
def test_the_flips_of_signs_are_independent(kind):
    """Among the lanes and units of two groups."""
    blocks = 2000
    flips = one_flip(kind, np.full(16, 2), 3.0, blocks).reshape(blocks, -1)
    assert np.abs(np.corrcoef(flips.T) - np.eye(64 * 16)).max() < 6 / np.sqrt(blocks)


def test_signs_get_their_own_kernels():
    def kind(problem, **choices):
        setup = Setup(Instance(problem.model), np.random.default_rng(0), Workers(1), **choices)
        return cheapest(setup, 64)

    sparse, dense = signs_problem(2000, 6, 0), signs_problem(300, 300)
    assert (kind(sparse), kind(dense)) == (CountReplicas, PlaneReplicas)
    assert kind(sparse, moves=Moves(gibbs=True)) is kind(dense, purpose="tanh") is LaneReplicas
    assert kind(random_problem(2000, 6, 50)) is LaneReplicas


@pytest.mark.parametrize("kind", [*KINDS, CountReplicas])
def test_a_long_chain_has_its_exact_correlations(kind):
    """Each bond of an open chain is an independent coin."""
    n = 600 if kind is DenseReplicas else 5000
    weights = np.resize([1, -2, 1, 3], n - 1)
    problem = cs.Problem.from_ising({}, scipy.sparse.diags_array(weights, offsets=1, dtype=int))
    replicas = replicas_of(kind, problem, 64)
    replicas.sweep(np.full(300, 3.0))
    spins = 2 * replicas.states() - 1
    for weight in 1, -2, 3:
        products, mean = (spins[:, 1:] * spins[:, :-1])[:, weights == weight], np.tanh(-weight / 3)
        assert abs(products.mean() - mean) < 5 * np.sqrt((1 - mean**2) / products.size)


def test_colour_classes_keep_each_value_with_its_label():
    problem = glass_problem(700)
    starts = np.random.default_rng(0).choice([-1, 1], (64, 700))
    for given_starts in starts, starts[:1]:
        result = cs.solve(problem, cs.Annealing(1, [1e-9]), initial_states=given_starts)
        assert np.mean(result.states[result.read_numbers.argsort()] == given_starts) > 0.55
