"""Gradients and inference against enumeration."""

import itertools

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logsumexp, softmax

import coldspin as cs
from coldspin.learn import RBM, BoltzmannClassifier, BoltzmannMachine
from coldspin.learn.arithmetic import multiplier, product

NAN = np.nan
ROWS = np.array([[0, 0, 1], [1, 1, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1], [1, 1, 1], [0, 0, 1.0]])
GAPS = np.array([[0, NAN, 1], [NAN, NAN, NAN], [1, 0, 1], [NAN, 1, NAN], [0, NAN, 1]])
ODD_LINKS = np.triu(np.random.default_rng(1).random((7, 7)) < 0.6, 1)


def scrambled(model, X, y=None, scale=0.7):
    """A fitted model with weights well away from zero."""
    machine = model.set_params(n_iter=0, random_state=0).fit(X, y)._machine
    generator = np.random.default_rng(0)
    machine.weights[:] = scale * generator.normal(size=machine.weights.shape) * machine.wiring.links
    machine.biases[:] = generator.normal(size=len(machine.biases))
    return model


def clamped(model, row, category=None):
    """The states that agree with a row, and their log-weights."""
    states = np.array(list(itertools.product((0, 1), repeat=len(model.biases_))))
    states = states[((states[:, : len(row)] == row) | np.isnan(row)).all(axis=1)]
    for first, size in model._machine.wiring.units.groups:
        states = states[states[:, first : first + size].sum(axis=1) == 1]
    if hasattr(model, "classes_"):
        units = states[:, len(row) : len(row) + len(model.classes_)]
        states = states[(units.sum(axis=1) == 1) & (category is None or units[:, category] == 1)]
    return states, ((states @ model.weights_) * states).sum(axis=1) / 2 + states @ model.biases_


def products(model, row, category=None):
    states, logs = clamped(model, row, category)
    return (states.T * softmax(logs)) @ states


def assert_step(model, expected, tolerance, *data):
    def parameters():
        return model.weights_ + np.diag(model.biases_)

    before, linked = parameters(), parameters() != 0
    model.set_params(optimizer="plain", learning_rate=0.5).partial_fit(*data)
    assert np.abs((parameters() - before) / 0.5 - expected * linked).max() < tolerance


# A product of bits has a standard deviation of at most 1/2, and each phase has 40,000 samples.
WAYS = [("exact", 3e-4), ("stochastic", 5 * 0.5 * (2 / 40_000) ** 0.5)]


@pytest.mark.parametrize(("learning", "tolerance"), WAYS)
@pytest.mark.parametrize("X", [ROWS, ROWS[:1], GAPS], ids=["whole", "one row", "missing"])
@pytest.mark.parametrize(
    ("hidden", "links"), [(3, "full"), (0, "full"), (2, "restricted"), (4, ODD_LINKS)]
)
def test_the_machines_gradient(hidden, links, X, learning, tolerance):
    model = BoltzmannMachine(hidden, learning=learning, connectivity=links, n_chains=40_000)
    scrambled(model, X)
    expected = np.mean([products(model, row) for row in X], 0) - products(model, GAPS[1])
    assert_step(model, expected, tolerance, X)


def test_persistent_chains_give_the_gradient():
    model = scrambled(RBM(3, n_chains=40_000, n_sweeps=20), ROWS)
    expected = np.mean([products(model, row) for row in ROWS], 0) - products(model, GAPS[1])
    assert_step(model, expected, WAYS[1][1], ROWS)


@pytest.mark.parametrize(("learning", "tolerance"), [("exact", 2e-3), WAYS[1]])
@pytest.mark.parametrize("links", ["full", "restricted"])
@pytest.mark.parametrize("hidden", [0, 3])
def test_the_classifiers_gradient(hidden, links, learning, tolerance):
    X, y = np.vstack([ROWS[:2], GAPS]), [0, 1, 2, 1, 0, 2, 1]
    model = BoltzmannClassifier(
        hidden, learning=learning, connectivity=links, generative=0, n_chains=40_000
    )
    scrambled(model, X, y)
    slopes = [products(model, row, k) - products(model, row) for row, k in zip(X, y, strict=True)]
    assert_step(model, np.mean(slopes, axis=0), tolerance, X, y)


def test_deterministic_learning_takes_products_of_mean_field_values():
    model = scrambled(BoltzmannMachine(3, learning="deterministic"), ROWS, scale=0.4)

    def settled(row):
        values = np.append(np.nan_to_num(row), np.zeros(3))
        for unit in np.tile(np.flatnonzero(np.isnan(np.append(row, [NAN] * 3))), 100):
            values[unit] = expit(model.weights_[unit] @ values + model.biases_[unit])
        return np.outer(values, values) + np.diag(values - values**2)

    assert_step(model, np.mean([settled(row) for row in ROWS], 0) - settled(GAPS[1]), 1e-4, ROWS)


@given(
    st.integers(0, 4),
    st.sampled_from(["full", "restricted"]),
    st.lists(st.lists(st.sampled_from([0, 1, NAN]), min_size=3, max_size=3), min_size=1),
)
def test_answers_agree_with_enumeration(hidden, links, rows):
    X = np.array(rows, float)
    machine = scrambled(BoltzmannMachine(hidden, connectivity=links), ROWS)
    sums = [logsumexp(clamped(machine, row)[1]) for row in (*X, GAPS[1])]
    assert machine.score_samples(X) == pytest.approx(np.subtract(sums[:-1], sums[-1]), abs=1e-9)
    means = np.array([products(machine, row).diagonal() for row in X])
    assert np.hstack([machine.complete(X, means=True), machine.transform(X)]) == pytest.approx(
        means
    )

    model = scrambled(BoltzmannClassifier(hidden, connectivity=links), ROWS[:3], [0, 1, 2])
    expected = np.array([products(model, row).diagonal()[3:6] for row in X])
    assert model.predict_proba(X) == pytest.approx(expected)
    expected[:, 1] = 0
    assert model.predict_proba(X, [1]) == pytest.approx(expected / expected.sum(1, keepdims=True))


@pytest.mark.parametrize("learning", ["stochastic", "deterministic"])
@pytest.mark.parametrize("links", ["full", "restricted"])
def test_estimated_probabilities_are_near_and_repeatable(links, learning):
    model = BoltzmannClassifier(4, learning=learning, connectivity=links)
    scrambled(model, ROWS[:3], [0, 1, 2], scale=0.5)
    found = model.predict_proba(GAPS)
    assert found == pytest.approx(
        np.array([products(model, r).diagonal()[3:6] for r in GAPS]), abs=0.03
    )
    assert model.predict_proba(GAPS[::-1])[::-1] == pytest.approx(found)


@pytest.mark.parametrize("decay", [0, 0.3])
def test_the_plain_rule_on_spins_is_the_chapters(decay):
    spins = 2 * ROWS - 1
    model = scrambled(BoltzmannMachine(2, weight_decay=decay), spins)
    weights, fields = model.couplings_, model.fields_
    states = np.array(list(itertools.product((-1, 1), repeat=5)))
    logs = ((states @ weights) * states).sum(axis=1) / 2 + states @ fields
    assert -cs.Problem.from_weights(weights, fields).energy(states) == pytest.approx(logs)
    held = [softmax(np.where((states[:, :3] == row).all(axis=1), logs, -np.inf)) for row in spins]
    contrast = np.mean(held, axis=0) - softmax(logs)
    model.set_params(optimizer="plain", learning_rate=0.1).partial_fit(spins)
    step = (states.T * contrast) @ states - decay * weights
    assert model.couplings_ == pytest.approx(weights + 0.1 * step, abs=1e-4)
    assert model.fields_ == pytest.approx(fields + 0.1 * contrast @ states, abs=1e-4)


CODES = np.array([[0, 1, 1], [1, 0, 0], [2, 1, 1], [NAN, 1, 0], [2, NAN, NAN], [NAN, NAN, NAN]])
ONE_HOT = np.column_stack([CODES[:, [0]] == range(3), CODES[:, 1], CODES[:, [2]] == range(2)])
ONE_HOT[np.isnan(CODES).repeat([3, 1, 2], axis=1)] = NAN
SOFTMAX = {"categorical_features": [0, 2]}


@pytest.mark.parametrize(("learning", "tolerance"), WAYS)
@pytest.mark.parametrize(("hidden", "links"), [(2, "full"), (0, "full"), (2, "restricted")])
def test_the_gradient_with_softmax_units(hidden, links, learning, tolerance):
    model = BoltzmannMachine(hidden, learning=learning, connectivity=links, n_chains=40_000)
    scrambled(model.set_params(**SOFTMAX), CODES)
    expected = np.mean([products(model, row) for row in ONE_HOT], 0) - products(model, ONE_HOT[-1])
    assert_step(model, expected, tolerance, CODES)


@pytest.mark.parametrize(("hidden", "links"), [(2, "full"), (1, "restricted"), (5, "restricted")])
def test_answers_with_softmax_units(hidden, links):
    model = scrambled(BoltzmannMachine(hidden, connectivity=links, **SOFTMAX), CODES)
    sums = np.array([logsumexp(clamped(model, row)[1]) for row in ONE_HOT])
    assert model.score_samples(CODES) == pytest.approx(sums - sums[-1], abs=1e-9)
    means = np.array([products(model, row).diagonal()[6:] for row in ONE_HOT])
    assert model.transform(CODES) == pytest.approx(means)
    rows = np.array(list(itertools.product(range(3), range(2), range(2))))
    drawn = (model.sample(20_000) @ [4, 2, 1]).astype(int)
    reference.assert_distributed(drawn, np.exp(model.score_samples(rows)))


@pytest.mark.parametrize(("learning", "tolerance"), [("exact", 1e-9), ("deterministic", 0.03)])
def test_a_classifier_with_softmax_units(learning, tolerance):
    model = BoltzmannClassifier(3, learning=learning, connectivity="full", **SOFTMAX)
    scrambled(model, CODES, [0, 1, 2] * 2, scale=0.5)
    expected = np.array([products(model, row).diagonal()[6:9] for row in ONE_HOT])
    assert model.predict_proba(CODES) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("depth", "width"), [(200, 128), (131, 333), (64, 500)])
def test_products_that_skip_zeros(depth, width, order):
    generator = np.random.default_rng(0)
    rows = generator.random((150, depth + 3), np.float32)
    rows = np.asarray(rows * (rows > 0.8), order=order)[:, :depth]
    matrix = np.asarray(generator.random((depth, width), np.float32), order=order)
    assert product(rows, matrix) == pytest.approx(rows @ matrix, rel=1e-5)


@pytest.mark.parametrize(("density", "width"), [(0.05, 64), (0.1, 150), (0.5, 150), (0.1, 9)])
def test_a_multiplier_is_a_product(density, width):
    generator = np.random.default_rng(0)
    bits, matrix = generator.random((40, 70)) < density, generator.random((70, width), np.float32)
    assert multiplier(bits, width)(matrix) == pytest.approx(bits @ matrix, rel=1e-5)
