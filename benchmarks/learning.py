"""Tables on learning, beside scikit-learn. Settings were chosen on held-out MNIST training rows."""

import time
from collections.abc import Iterator

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline

from coldspin.learn import RBM, BoltzmannClassifier

from .instances import Instances


def _fit(model, *data) -> float:
    began = time.perf_counter()
    model.fit(*data)
    return time.perf_counter() - began


def _binarized(instances: Instances) -> list[np.ndarray]:
    stored = np.load(instances.folder / "mnist" / "binarized.npz")
    train, test = (np.unpackbits(stored[part], axis=1) for part in ("train", "test"))
    RBM(500, n_iter=1).fit(train[:300])  # Compiles.
    return [train, test]


def digits(_: Instances) -> Iterator[tuple]:
    yield "model", "accuracy, %", "with 30% of the test pixels missing", "seconds for a fit"
    X, y = load_digits(return_X_y=True)
    X, logistic = (X > 7) * 1.0, LogisticRegression(max_iter=5000)
    damaged = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
    features = BernoulliRBM(100, learning_rate=0.06, n_iter=20, random_state=0)
    models = {
        "BoltzmannClassifier": BoltzmannClassifier(random_state=0),
        "mean imputation, logistic regression": make_pipeline(SimpleImputer(), logistic),
        "the same on BernoulliRBM's 100 features": make_pipeline(
            SimpleImputer(), features, clone(logistic).set_params(C=100)
        ),
    }
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    for name, model in models.items():
        rows = [
            (_fit(model, X[a], y[a]), model.score(X[b], y[b]), model.score(damaged[b], y[b]))
            for a, b in folds
        ]
        seconds, whole, partial = np.mean(rows, axis=0)
        yield name, f"{100 * whole:.1f}", f"{100 * partial:.1f}", f"{seconds:.1f}"


def rbm(instances: Instances) -> Iterator[tuple]:
    yield "binarised MNIST", "RBM", "BernoulliRBM"
    train, test = _binarized(instances)
    for seed in range(2):
        ours, theirs = RBM(16, random_state=seed), BernoulliRBM(16, random_state=seed)
        seconds, scorer = [_fit(model, train) for model in (ours, theirs)], clone(ours)
        scorer.set_params(n_iter=0).fit(test)
        for name in "components_", "intercept_hidden_", "intercept_visible_":
            setattr(scorer, name, getattr(theirs, name))
        scores = zip((ours.score(test), scorer.score(test)), seconds, strict=True)
        label = f"16 hidden units, defaults, seed {seed}: exact test log-likelihood"
        yield label, *(f"{score:.1f} in {spent:.1f} s" for score, spent in scores)
    for dtype in "float64", "float32":
        models = (kind(500, batch_size=100, n_iter=1) for kind in (RBM, BernoulliRBM))
        data = train.astype(dtype)
        seconds = [min(_fit(model, data) for _ in range(3)) for model in models]
        yield f"500 hidden units: an epoch on {dtype} data", *(f"{s:.2f} s" for s in seconds)


def rbm_long(instances: Instances) -> Iterator[tuple]:
    yield "model", "epochs", "test log-likelihood", "published, by CD-25"
    train, test = _binarized(instances)
    model = RBM(500, time_limit=600, random_state=0).fit(train)
    found = f"{model.score(test):.2f} ± {model.log_partition_[1]:.2f}"
    yield "`RBM(500, time_limit=600)`", model.n_iter_, found, -86.34


def mnist(instances: Instances) -> Iterator[tuple]:
    yield "model", "epochs", "seconds", "test error, %"
    stored = np.load(instances.folder / "mnist" / "labelled.npz")
    train, test = (stored[part].astype(np.float32) / 255 for part in ("train", "test"))
    for limit in None, 300:
        model = BoltzmannClassifier(time_limit=limit, random_state=0)
        seconds = _fit(model, train, stored["train_labels"])
        error = 100 - 100 * model.score(test, stored["test_labels"])
        name = f"`BoltzmannClassifier({f'time_limit={limit}' if limit else ''})`"
        yield name, model.n_iter_, f"{seconds:.0f}", f"{error:.2f}"
