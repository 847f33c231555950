"""The classifier's dropout, and its defaults for many inputs."""

import numpy as np
import pytest

import coldspin as cs
from coldspin.learn import BoltzmannClassifier, load
from coldspin.learn.dropout import Dropout, _thinned
from coldspin.learn.machine import Machine
from coldspin.learn.phases import Phases
from coldspin.learn.sweeps import RandomKey
from coldspin.learn.wiring import Wiring

MACHINE = Machine.new(Wiring.of("restricted", 5, 3, 4), np.linspace(0.1, 0.9, 8), 2.0, 0)


def slopes(mixture):
    return mixture.values.T * mixture.weights @ mixture.values, mixture.weights @ mixture.values


def test_with_nothing_dropped_the_sampled_errors_average_to_the_exact_slope():
    generator, copies = np.random.default_rng(0), 4000
    inputs, labels = generator.random((6, 5), np.float32), np.arange(6) % 3
    exact = Phases("exact", 0, 1, None, 0).of_labelled(MACHINE, inputs, labels, RandomKey(0))
    many = np.tile(inputs, (copies, 1)), np.tile(labels, copies)
    errors, means, logs = Dropout(0, 0).errors(MACHINE, *many, 1, generator)
    for found, wanted in zip(slopes(errors), slopes(exact.mixture), strict=True):
        # Each row adds at most 1 to a slope.
        assert np.abs(found / (6 * copies) - wanted).max() < 2 / (6 * copies) ** 0.5
    assert -logs[range(len(logs)), many[1]].mean() == pytest.approx(exact.loss, rel=1e-4)
    assert means == pytest.approx(exact.clamped_means, abs=1e-3)


def test_dropping_keeps_the_means_of_the_units():
    generator, row = np.random.default_rng(0), np.float32([1, 0, np.nan, 0, 1])
    inputs, labels = np.tile(row, (20_000, 1)), np.zeros(20_000, int)
    thinned = _thinned(MACHINE, inputs, 0.5, generator)
    assert thinned.mean(axis=0) == pytest.approx(
        np.nan_to_num(row, nan=MACHINE.centres[2]), abs=0.03
    )
    assert thinned[:, 0].std() > 0.9
    whole, half = (Dropout(0, p).errors(MACHINE, inputs, labels, 1, generator) for p in (0, 0.5))
    assert half[1] == pytest.approx(whole[1], abs=0.03)
    assert np.mean(half[0].values[:, 8:] == 0) > 0.4


def test_a_class_that_hangs_on_two_of_many_inputs_is_learnt_and_sure():
    X = np.random.default_rng(0).integers(2, size=(2500, 64))
    y = X[:, 0] & X[:, 1]
    model = BoltzmannClassifier(32, n_iter=30, random_state=0).fit(X[:2000], y[:2000])
    assert model.predict_proba(X[2000:])[range(500), y[2000:]].mean() > 0.93


def test_dropout_keeps_a_machine_from_learning_its_rows_by_heart():
    generator = np.random.default_rng(0)
    y = generator.integers(2, size=1100)
    X = y[:, None] ^ (generator.random((1100, 40)) < 0.42)

    def held_out(share):
        # "auto" would guard against it too, with gaps and decay.
        settings = {"learning": "exact", "generative": 0, "n_iter": 200, "random_state": 0}
        model = BoltzmannClassifier(16, dropout=share, **settings)
        return model.fit(X[:100], y[:100]).predict_log_proba(X[100:])[range(1000), y[100:]].mean()

    assert held_out(0.5) > held_out(0) + 0.1


def test_a_loaded_model_carries_on_with_its_dropout(tmp_path):
    X, y = np.eye(130)[:6], [0, 1, 2] * 2
    model = BoltzmannClassifier(4, dropout=(0.1, 0.2), n_iter=3, random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model").partial_fit(X, y)
    assert np.array_equal(loaded.weights_, model.partial_fit(X, y).weights_)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dropout": 1}, "below 1"),
        ({"dropout": (0.1, 0.1, 0.1)}, "pair"),
        ({"dropout": -0.1}, "negative"),
        ({"dropout": "half"}, "dropout"),
        ({"dropout": 0.5, "connectivity": "full"}, "restricted"),
        ({"dropout": 0.5, "n_hidden": 0}, "hidden units"),
    ],
)
def test_bad_dropout_is_refused(options, cause):
    with pytest.raises(cs.InputError, match=cause):
        BoltzmannClassifier(**options).fit(np.eye(2), [0, 1])
