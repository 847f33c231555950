"""Answers where cells are missing, against exact marginals and Bayes' rule."""

import itertools

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

from coldspin.learn import RBM, BoltzmannClassifier, BoltzmannMachine
from coldspin.learn.equilibrium import mode_means
from coldspin.learn.population import Population
from coldspin.learn.sweeps import RandomKey


def two_modes(rows=2000, columns=40):
    generator = np.random.default_rng(0)
    return ((generator.random((rows, 1)) < 0.7) ^ (generator.random((rows, columns)) < 0.2)) * 1.0


def summed_over_hidden(model, row):
    """An RBM's ln Z with these inputs clamped, and their means."""
    hidden = np.array(list(itertools.product((0.0, 1.0), repeat=model.n_hidden_)))
    odds, gaps = hidden @ model.components_ + model.intercept_visible_, np.isnan(row)
    logs = hidden @ model.intercept_hidden_ + odds[:, ~gaps] @ row[~gaps]
    logs += np.logaddexp(0, odds[:, gaps]).sum(axis=1)
    return logsumexp(logs), np.where(gaps, softmax(logs) @ expit(odds), row)


@pytest.fixture(scope="module")
def rbm():
    return RBM(16, random_state=0).fit(two_modes())


@pytest.mark.parametrize("known", [1, 3, 10])
def test_gaps_get_the_exact_marginals_and_scores(rbm, known):
    rows = two_modes(6)
    rows[:, known:] = np.nan
    logs, means = zip(*(summed_over_hidden(rbm, row) for row in rows), strict=True)
    total = summed_over_hidden(rbm, np.full(40, np.nan))[0]
    assert np.abs(rbm.complete(rows, means=True) - means).max() < 0.03
    assert rbm.score_samples(rows) == pytest.approx(np.array(logs) - total, abs=0.1)


@pytest.mark.parametrize("model", [RBM(64), BoltzmannMachine(8)], ids=repr)
def test_one_known_column_weighs_both_modes(model):
    X, row = two_modes(), np.append(0, np.full(39, np.nan))
    found = model.set_params(random_state=0).fit(X).complete([row], means=True)
    assert found[0, 1:].mean() == pytest.approx(X[X[:, 0] == 0, 1:].mean(), abs=0.02)
    assert model.score_samples([np.full(40, np.nan)]).tolist() == [0]


def test_an_answer_does_not_depend_on_the_other_rows(rbm):
    rows = np.where(np.random.default_rng(1).random((8, 40)) < 0.8, np.nan, two_modes(8))
    together = rbm.complete(rows, means=True)
    assert rbm.complete(rows[5:6], means=True) == pytest.approx(together[5:6], abs=1e-3)


def test_a_population_has_the_exact_ln_z_and_marginals(rbm):
    machine, chains = rbm._machine.as_type(np.float32), rbm._state.chains
    found = Population.of(machine, mode_means(rbm._machine, chains), 4000, RandomKey(0))
    (value, error), (total, means) = (
        found.log_partition,
        summed_over_hidden(rbm, np.full(40, np.nan)),
    )
    assert abs(value - total) < 4 * error < 0.1
    draws = found.draw(machine, chains.modes, 4000, RandomKey(1))[:, :40]
    assert np.abs(draws.mean(axis=0) - means).max() < 0.035
    assert len(np.unique(draws, axis=0)) > 3950


def test_samples_cover_fifty_clusters():
    generator = np.random.default_rng(0)
    centres = generator.integers(2, size=(50, 100))
    X = centres[generator.integers(50, size=5000)] ^ (generator.random((5000, 100)) < 0.05)
    draws = RBM(64, random_state=0).fit(X).sample(3000)
    counts = np.bincount((draws[:, None] != centres).sum(axis=2).argmin(axis=1), minlength=50)
    assert 15 < counts.min() <= counts.max() < 150


def test_a_classifier_falls_back_on_the_prior_as_its_inputs_go():
    generator = np.random.default_rng(0)
    y = generator.random(10_000) < 0.1
    X = (generator.random((10_000, 100)) < np.where(y, 0.4, 0.25)[:, None]) * 1.0
    model = BoltzmannClassifier(random_state=0).fit(X[:6000], y[:6000])
    for share in 0.5, 0.9, 1:
        rows = np.where(generator.random((4000, 100)) < share, np.nan, X[6000:])
        evidence = np.nansum(rows * np.log(0.4 / 0.25) + (1 - rows) * np.log(0.6 / 0.75), axis=1)
        found, bayes = model.predict_proba(rows)[:, 1], expit(evidence - np.log(9))
        assert found.mean() == pytest.approx(0.1, abs=0.015)
        assert log_loss(y[6000:], found) < 1.25 * log_loss(y[6000:], bayes)


def test_a_classifier_reads_lost_pixels_from_their_neighbours():
    X, y = load_digits(return_X_y=True)
    model = BoltzmannClassifier(128, n_iter=40, random_state=0).fit(X[::2] > 7, y[::2])
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.5, np.nan, X > 7)[1::2]
    pooled = log_loss(y[1::2], model.predict_proba(rows))
    model._state.gaps.trust[:] = 0
    assert pooled < 0.9 * log_loss(y[1::2], model.predict_proba(rows))
