"""Machines with several modes: their shares, their Z, their samples and their couplings."""

import itertools

import networkx as nx
import numpy as np
import pytest
import reference
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

import coldspin as cs
from coldspin.learn import RBM, BoltzmannMachine
from coldspin.learn.chains import Chains
from coldspin.learn.equilibrium import FreeBits, draw, mode_means
from coldspin.learn.sweeps import RandomKey

SHARES = [0.6, 0.3, 0.1]
_GENERATOR = np.random.default_rng(0)
CENTRES = _GENERATOR.integers(2, size=(3, 60))
X = CENTRES[_GENERATOR.choice(3, 2000, p=SHARES)] ^ (_GENERATOR.random((2000, 60)) < 0.05)
TRUE_SCORE = 60 * np.log([0.05, 0.95]) @ [0.05, 0.95] + np.log(SHARES) @ SHARES


def shares(rows):
    return np.bincount((rows[:, None] != CENTRES).sum(axis=2).argmin(axis=1)) / len(rows)


@pytest.mark.parametrize(
    "model", [RBM(12), RBM(40), BoltzmannMachine(0), BoltzmannMachine(3, n_iter=40)], ids=str
)
def test_clusters_get_their_shares(model):
    model.set_params(random_state=0).fit(X)
    assert shares(model.sample(2000)) == pytest.approx(shares(X), abs=0.05)
    assert model.score(X) == pytest.approx(TRUE_SCORE, abs=1)
    if model.n_hidden_:
        assert model.learning_curve_[-1] == pytest.approx(-model.score(X), abs=1)


def test_the_curve_shows_a_model_that_goes_wrong():
    model = RBM(12, optimizer="plain", learning_rate=2, n_iter=10, random_state=0).fit(X)
    assert min(model.learning_curve_[-1], -model.score(X)) > 5 - TRUE_SCORE


def deep_modes():
    """Two modes in 60 inputs that no anneal from fair coins weighs, and that no chain leaves."""
    model = RBM(4, n_iter=1, random_state=0).fit(X)
    model.components_ = np.repeat(5.0 * (CENTRES[0] - CENTRES[1])[None], 4, axis=0) / 4
    model.intercept_visible_ = 2.5 * (2 * CENTRES[1] - 1)
    model.intercept_hidden_ = -model.components_ @ (CENTRES[0] + CENTRES[1]) / 2 + 0.2
    return model


@pytest.mark.parametrize("with_data", [True, False])
def test_anneals_from_the_modes_give_z_and_independent_samples(with_data):
    model = deep_modes()
    chains = model._state.chains if with_data else Chains.none(64)
    bits, (truth, _) = FreeBits(model._machine, np.full(64, np.nan)), model.log_partition_
    means = chains.modes.starts(model._machine.as_type(np.float32), chains.states)
    options = {"starts": np.log(means + 0.01) - np.log(1.01 - means), "exact": False}
    for seed in range(3):
        found = cs.log_partition(bits.problem, tolerance=0.05, seed=seed, **options)
        assert abs(found.value - truth) < 4 * found.stderr <= 0.2
    drawn = cs.sample(bits.problem, num_samples=2000, seed=0, **options).states
    exact = model.complete([[np.nan] * 60], means=True)[0]
    assert drawn[:, :60].mean(axis=0) == pytest.approx(exact, abs=5 * 0.5 / 2000**0.5)


@pytest.mark.parametrize("starts", [np.zeros(3), np.zeros((2, 4)), [[0, np.inf, 0]]])
def test_bad_starts(starts):
    problem = cs.Problem.from_qubo(np.eye(3))
    with pytest.raises(cs.InputError, match="starts"):
        cs.log_partition(problem, starts=starts)
    with pytest.raises(cs.InputError, match="clamp"):
        cs.sample(problem, num_samples=1, clamp={0: 1}, starts=np.zeros((1, 3)))


@pytest.mark.parametrize("links", ["full", "restricted"])
def test_jumps_keep_the_distribution(links):
    rows = np.array(list(itertools.product(range(3), range(2), range(2))))
    model = BoltzmannMachine(3, connectivity=links, categorical_features=[0], n_iter=30)
    model.set_params(random_state=0).fit(rows, sample_weight=np.arange(12) ** 2)
    machine, modes = model._machine.as_type(np.float32), model._state.chains.modes
    states = draw(model._machine, model._state.chains, 20_000, 0)
    chains = Chains(states.astype(np.float32), modes)
    for step in range(3):
        chains.move(machine, [0, 1][: 1 + (links == "restricted")], 1, RandomKey(step))
    numbers = (chains.states[:, :5] @ [0, 4, 8, 2, 1]).astype(int)
    reference.assert_distributed(numbers, np.exp(model.score_samples(rows)))


def test_a_false_peak_is_found():
    model = deep_modes()
    machine, modes = model._machine.as_type(np.float32), Chains.none(64).modes
    modes.scout(machine, RandomKey(0))
    assert np.array_equal(modes.peaks[:2, :60].round(), CENTRES[:2])


def test_z_of_many_softmax_units_is_estimated_within_its_error():
    generator = np.random.default_rng(0)
    codes = generator.integers(4, size=(3, 15))[generator.choice(3, 600, p=SHARES)]
    codes = np.where(
        generator.random(codes.shape) < 0.1, generator.integers(4, size=(600, 15)), codes
    )
    model = RBM(14, categorical_features=range(15), n_iter=60, random_state=0).fit(codes)
    hidden = np.array(list(itertools.product((0, 1), repeat=14)))
    fields = (hidden @ model.components_ + model.intercept_visible_).reshape(len(hidden), 15, 4)
    truth = logsumexp(hidden @ model.intercept_hidden_ + logsumexp(fields, axis=2).sum(axis=1))
    bits = FreeBits(model._machine, np.full(74, np.nan))
    starts = bits._odds(mode_means(model._machine, model._state.chains))
    found = cs.log_partition(bits.problem, starts=starts, exact=False, tolerance=0.05, seed=0)
    assert abs(found.value + bits.offset - truth) < 4 * found.stderr <= 0.2


def ising(strengths, field):
    links = np.triu(nx.to_numpy_array(nx.random_regular_graph(4, 30, seed=0)))
    weights = links * np.random.default_rng(0).choice(strengths, links.shape)
    problem = cs.Problem.from_weights(weights + weights.T, np.full(30, field))
    return weights + weights.T, cs.sample(problem, num_samples=5000, seed=0).states


def test_a_ferromagnet_keeps_its_mean_spin():
    _, spins = ising([0.5], 0.015)
    model = BoltzmannMachine(0, random_state=0).fit(spins)
    assert model.sample(20_000).mean() == pytest.approx(spins.mean(), abs=0.05)


def test_couplings_are_as_good_as_logistic_regressions_and_l1_finds_the_graph():
    weights, spins = ising([-0.5, 0.5], 0)
    theirs = np.zeros((30, 30))
    for unit, others in enumerate(~np.eye(30, dtype=bool)):
        theirs[unit, others] = LogisticRegression().fit(spins[:, others], spins[:, unit]).coef_ / 2
    ours = BoltzmannMachine(0, random_state=0).fit(spins).couplings_
    assert np.linalg.norm(ours - weights) < np.linalg.norm((theirs + theirs.T) / 2 - weights)
    for settings in {}, {"learning": "stochastic", "n_iter": 15}:
        sparse = BoltzmannMachine(0, l1=0.03, random_state=0, **settings).fit(spins).couplings_
        assert np.array_equal(np.sign(sparse)[weights != 0], np.sign(weights)[weights != 0])
        assert np.mean(sparse[weights == 0] == 0) > 2 / 3
