"""The estimators as users meet them."""

import itertools
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import reference
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import coldspin as cs
from coldspin.learn import RBM, BoltzmannClassifier, BoltzmannMachine, load, training

_LIT = "abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg"
SEGMENTS = np.array([[int(s in lit) for s in "abcdefg"] for lit in _LIT.split()])
DIGITS = np.arange(10)
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"]
MODELS = [
    RBM(5, n_iter=20, random_state=0),
    BoltzmannMachine(3, learning="stochastic", n_iter=20, random_state=0),
    BoltzmannClassifier(5, n_iter=20, random_state=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


@parametrize_with_checks(
    [
        RBM(4, n_iter=3),
        BoltzmannMachine(3, n_iter=3),
        BoltzmannMachine(3, learning="deterministic", n_iter=3),
        BoltzmannClassifier(n_iter=20),
        BoltzmannClassifier(3, learning="stochastic", n_iter=20),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learning", ["exact", "stochastic", "deterministic"])
def test_xor(learning):
    model = BoltzmannClassifier(3, learning=learning, connectivity="full", random_state=0)
    assert model.fit(*XOR).predict(XOR[0]).tolist() == XOR[1]
    assert model.learning_curve_[-1] < 0.1 < model.learning_curve_[0]
    assert model.predict(XOR[0], exclude="odd").tolist() == ["even"] * 4
    assert model.predict(XOR[0][:2], np.eye(2, dtype=bool)).tolist() == ["odd", "even"]
    for bad, message in (["odd", "even"], "every class"), (["od"], "'od'"), ([[0, 1]], "booleans"):
        with pytest.raises(cs.InputError, match=message):
            model.predict(XOR[0], exclude=bad)


@pytest.mark.parametrize(
    "model",
    [BoltzmannMachine(), BoltzmannMachine(learning="stochastic"), RBM(16), BoltzmannClassifier()],
    ids=str,
)
def test_every_part_that_determines_a_digit_is_completed(model):
    # The classifier, which learns its inputs on the side, misses a few parts for one seed in six.
    model.set_params(random_state=1, **{"generative": 3} if hasattr(model, "predict") else {})
    model.fit(SEGMENTS, DIGITS)
    cases = [
        (np.where(known, digit, np.nan), digit)
        for known in np.array(list(itertools.product((False, True), repeat=7)))
        for digit in SEGMENTS
        if (digit == SEGMENTS)[:, known].all(axis=1).sum() == 1
    ]
    parts, digits = np.swapaxes(cases, 0, 1)
    assert np.array_equal(model.complete(parts), digits)
    assert model.complete([[np.nan] * 7])[0].tolist() in SEGMENTS.tolist()


def test_many_missing_features_are_inferred():
    generator = np.random.default_rng(0)
    patterns, y = generator.random((4, 60)) < 0.5, generator.integers(4, size=300)
    X = np.where(generator.random((300, 60)) < 0.6, np.nan, patterns[y])
    for model in BoltzmannMachine(n_iter=40), BoltzmannClassifier(16, n_iter=40):
        model.set_params(random_state=0).fit(X, y)
        assert (model.complete(X[:50]) == patterns[y[:50]]).mean() > 0.98
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize("spins", [False, True])
def test_the_problem_and_the_samples_follow_the_scores(spins):
    X = 2 * SEGMENTS[:, :4] - 1 if spins else SEGMENTS[:, :4]
    model = BoltzmannMachine(2, n_iter=50, random_state=0).fit(X)
    exact = cs.distribution(model.to_problem())
    visible = exact.probabilities.reshape(16, 4).sum(axis=1)
    assert np.exp(model.score_samples(exact.states[::4, :4])) == pytest.approx(visible)
    drawn = model.sample(20_000)
    assert set(drawn.ravel()) == set(X.ravel())
    reference.assert_distributed(reference.state_numbers(drawn), visible)


def test_a_classifiers_problem_has_one_category():
    model = clone(MODELS[2]).fit(*XOR)
    marginals = cs.distribution(model.to_problem(), clamp={0: 1, 1: 0}).marginals
    assert marginals[2:4] == pytest.approx(model.predict_proba([[1, 0]])[0])


@each_model
def test_every_form_of_the_data_gives_the_same_model(model):
    expected = clone(model).fit(SEGMENTS, DIGITS).weights_
    frame = pd.DataFrame(SEGMENTS, columns=list("abcdefg"))
    forms = SEGMENTS > 0, 2 * SEGMENTS - 1, scipy.sparse.coo_array(SEGMENTS), SEGMENTS.tolist()
    for X in *forms, frame, frame.astype({"a": bool, "b": "Int8", "c": "boolean"}):
        assert np.array_equal(clone(model).fit(X, DIGITS).weights_, expected)


@each_model
@pytest.mark.parametrize("value", [5, -2, -1, np.inf, "on"])
def test_other_data_is_refused_and_the_model_is_kept(model, value):
    frame = pd.DataFrame(SEGMENTS, columns=list("abcdefg"))
    model = clone(model).set_params(real_features=[]).fit(frame, DIGITS)
    before, damaged = model.complete(frame), frame.assign(c=[*SEGMENTS[:9, 2], value])
    for call in lambda: model.fit(damaged.iloc[:, :4], DIGITS), lambda: model.complete(damaged):
        with pytest.raises(cs.InputError, match="Column 'c' holds"):
            call()
    assert np.array_equal(model.complete(frame), before)
    with pytest.raises(cs.InputError, match="Column 2 holds"):
        clone(model).fit(damaged.to_numpy().tolist(), DIGITS)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BoltzmannMachine(learning="exat"), "Did you mean 'exact'"),
        (BoltzmannMachine(40, learning="exact"), "stochastic"),
        (BoltzmannMachine(connectivity=np.ones((3, 3))), "15 × 15"),
        (BoltzmannMachine(10**6), "limit"),
        (BoltzmannClassifier(40, learning="exact", connectivity="full"), "restricted"),
        (BoltzmannClassifier(generative=-1), "negative"),
        (BoltzmannClassifier(class_weight="balance"), "balanced"),
        (BoltzmannClassifier(class_weight={0: -1}), "negative"),
        (BoltzmannMachine(l1=-1), "negative"),
        (RBM(categorical_features=[7]), "none of the 7"),
        (RBM(batch_size=0), "batch_size"),
        (RBM(learning_rate=np.nan), "learning_rate"),
    ],
)
def test_bad_settings(model, message):
    with pytest.raises(cs.InputError, match=message):
        model.fit(SEGMENTS, DIGITS)


@each_model
def test_edges_of_training(model):
    seven = np.column_stack([SEGMENTS[:7], np.ones(7)])
    uneven = clone(model).set_params(batch_size=4).fit(seven, DIGITS[:7])
    assert uneven._state.steps == 2 * uneven.n_iter_ == 40
    assert uneven.complete([[*SEGMENTS[0], np.nan]])[0, -1] == 1
    assert clone(model).fit(seven[:1], [0]).complete([[np.nan] * 8]).tolist() == seven[:1].tolist()


def test_equal_rows_get_equal_scores():
    model = BoltzmannMachine(24, n_iter=20, random_state=0).fit(SEGMENTS)
    scores = model.score_samples(SEGMENTS[[3] * 5])
    assert scores == pytest.approx(np.full(5, model.score_samples(SEGMENTS)[3]), abs=1e-6)


@each_model
@pytest.mark.parametrize("rate", [1e4, 1e30])
def test_divergence_is_an_error_that_costs_nothing(model, rate):
    model = clone(model).fit(SEGMENTS, DIGITS)
    before = model.weights_
    with pytest.raises(cs.Diverged, match="learning_rate"):
        model.set_params(learning_rate=rate).partial_fit(SEGMENTS, DIGITS)
    assert np.array_equal(model.weights_, before)


@each_model
def test_ctrl_c_leaves_a_usable_model(model, monkeypatch, capsys):
    step, model = training._step, clone(model).set_params(verbose=1)

    def interrupting(progress, *rest):
        if progress.steps == 7:
            raise KeyboardInterrupt
        return step(progress, *rest)

    monkeypatch.setattr(training, "_step", interrupting)
    with pytest.raises(cs.Interrupted) as caught:
        model.fit(SEGMENTS, DIGITS)
    assert (caught.value.result, model.n_iter_) == (model, 7)
    assert np.array_equal(model.complete(SEGMENTS), SEGMENTS)
    assert "training" in capsys.readouterr().err


def test_rbm_stands_in_for_bernoulli_rbm():
    theirs = BernoulliRBM(6, learning_rate=0.05, batch_size=4, n_iter=3).fit(SEGMENTS)
    ours = RBM(**theirs.get_params()).fit(SEGMENTS)
    assert ours.h_samples_.shape == theirs.h_samples_.shape
    assert ours.gibbs(SEGMENTS).shape == SEGMENTS.shape
    stale, old, kept = ours.score(SEGMENTS), ours.components_, ours.components_.copy()
    for order in itertools.permutations(["components_", "intercept_hidden_", "intercept_visible_"]):
        for model in ours, RBM():
            for name in order:
                setattr(model, name, getattr(theirs, name))
            assert model.transform(SEGMENTS) == pytest.approx(theirs.transform(SEGMENTS))
            assert model.score(SEGMENTS) == ours.score(SEGMENTS) != stale
    assert np.array_equal(old, kept)
    with pytest.raises(cs.InputError, match=r"intercept_hidden_ must have shape \(6,\)"):
        ours.intercept_hidden_ = np.zeros(5)


@each_model
def test_numpys_seed_governs_a_model_without_its_own(model):
    def weights(seed):
        np.random.seed(seed)  # noqa: NPY002
        return clone(model).set_params(random_state=None).fit(SEGMENTS, DIGITS).weights_

    assert np.array_equal(weights(1), weights(1))
    assert not np.array_equal(weights(1), weights(2))


@each_model
def test_a_notebook_shows_a_model_without_costly_work(model, monkeypatch):
    model, calls = clone(model).fit(SEGMENTS, DIGITS), []
    for name in "symmetric", "between", "to_problem":
        monkeypatch.setattr(type(model._machine), name, lambda *_, name=name: calls.append(name))
    assert type(model).__name__ in model._repr_html_()
    assert ("n_iter_" in dir(model), calls) == (True, [])


@pytest.mark.parametrize("weights", [[7, 2, 1, 0], [0.7, 0.2, 0.1, 0], [7e8, 2e8, 1e8, 0]])
def test_sample_weights_set_the_probabilities(weights):
    model = BoltzmannMachine(0, n_iter=300 if weights[0] < 10 else 5, random_state=0)
    found = np.exp(model.fit(XOR[0], sample_weight=weights).score_samples(XOR[0]))
    assert found == pytest.approx([0.7, 0.2, 0.1, 0], abs=0.02)


@pytest.mark.parametrize(("weight", "share"), [(None, 0.1), ("balanced", 0.5), ({1: 3}, 0.25)])
def test_class_weights_set_the_odds(weight, share):
    model = BoltzmannClassifier(0, class_weight=weight, n_iter=300, random_state=0)
    model.fit(np.ones((100, 1)), np.arange(100) < 10)
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("weights", [[1, 1], [1, 1, 1, -1], [1, 1, 1, np.nan], [0] * 4, "abcd"])
def test_bad_sample_weights(weights):
    with pytest.raises(cs.InputError, match="weight"):
        BoltzmannClassifier().fit(*XOR, sample_weight=weights)


def test_probabilities_from_fractions_are_calibrated():
    X, y = load_wine(return_X_y=True)
    X = minmax_scale(X)
    ours, theirs = (
        log_loss(y[1::2], model.fit(X[::2], y[::2]).predict_proba(X[1::2]))
        for model in (BoltzmannClassifier(random_state=0), LogisticRegression(C=30))
    )
    assert ours < 1.25 * theirs


@pytest.mark.parametrize("spins", [False, True])
def test_the_manuals_textbook_settings_learn_xor(spins):
    X = 2 * np.array(XOR[0]) - 1 if spins else XOR[0]
    rule = {"learning": "stochastic", "optimizer": "plain", "learning_rate": 1, "generative": 0}
    models = [BoltzmannClassifier(3, n_iter=100, random_state=seed, **rule) for seed in range(8)]
    # About one start in 25 ends in a local minimum.
    assert sum(model.fit(X, XOR[1]).score(X, XOR[1]) == 1 for model in models) >= 6


def test_pipelines_and_grid_search():
    X, y = np.tile(SEGMENTS, (4, 1)), np.tile(DIGITS, 4)
    pipeline = make_pipeline(
        RBM(n_iter=200, random_state=0), LogisticRegression(C=100, max_iter=1000)
    )
    search = GridSearchCV(pipeline, {"rbm__n_components": [1, 16]}, cv=2).fit(X, y)
    assert (search.best_params_, search.best_score_) == ({"rbm__n_components": 16}, 1)
    assert GridSearchCV(MODELS[1], {"n_iter": [1, 50]}, cv=2).fit(X).best_params_["n_iter"] == 50


@each_model
def test_a_saved_model_carries_on_as_if_it_had_not_stopped(model, tmp_path):
    X, y = pd.DataFrame(2 * SEGMENTS - 1, columns=list("abcdefg")), pd.Series(_LIT.split())
    model = clone(model).fit(X, y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert np.array_equal(loaded.partial_fit(X, y).weights_, model.partial_fit(X, y).weights_)
    assert np.array_equal(loaded.learning_curve_, model.learning_curve_)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("name", ["machine", "classifier", "rbm"])
@pytest.mark.parametrize("version", [1, 2])
def test_stored_files_still_open(name, version, request):
    model = load(request.path.parents[1] / "stored" / f"{name}-{version}.npz")
    assert np.array_equal(model.complete(np.where(np.arange(7) == 3, np.nan, SEGMENTS)), SEGMENTS)
    with np.load(request.path.parents[1] / "stored" / "answers.npz") as stored:
        answer = model.predict_proba if name == "classifier" else model.score_samples
        assert answer(SEGMENTS) == pytest.approx(stored[f"{name}-{version}"], abs=1e-6)
    before = model.n_iter_
    labels = getattr(model, "classes_", None)
    assert model.partial_fit(SEGMENTS, labels).n_iter_ == before + 1


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "model.npz"
    clone(MODELS[0]).fit(SEGMENTS).save(path)
    with np.load(path) as archive:
        good, arrays = path.read_bytes(), dict(archive)
    header = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 4}).encode()
    for change, message in [
        ({"header": np.frombuffer(header, np.uint8)}, "version 4"),
        ({"biases": np.array([print], object)}, "damaged"),
        ({"biases": np.zeros(3)}, "biases do not fit"),
    ]:
        np.savez(path, **arrays | change)
        with pytest.raises(cs.InputError, match=message):
            load(path)
    for content in b"", good[:-30], good[:400] + bytes(9) + good[409:], pickle.dumps(MODELS[0]):
        path.write_bytes(content)
        with pytest.raises(cs.InputError, match=r"model\.npz: "):
            load(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("weights.npy", bytes(2**27))
    with pytest.raises(cs.InputError, match="unpack"):
        load(path)
