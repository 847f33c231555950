"""Tables on learning, beside scikit-learn. Settings were chosen on held-out MNIST training rows."""

import math
import time
from collections.abc import Iterator
from itertools import product

import networkx as nx
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline

import coldspin as cs
from coldspin.learn import RBM, BoltzmannClassifier, BoltzmannMachine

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


def clusters(_: Instances) -> Iterator[tuple]:
    yield "model, ten seeds", "largest error in a share", "lowest score", "seconds for a fit"
    generator = np.random.default_rng(0)
    centres, shares = generator.integers(2, size=(3, 100)), [0.7, 0.2, 0.1]
    X = centres[generator.choice(3, 5000, p=shares)] ^ (generator.random((5000, 100)) < 0.05)
    for model in RBM(16), RBM(100), BoltzmannMachine(0):
        name, rows = f"`{model}`", []
        for seed in range(10):
            seconds = _fit(model.set_params(random_state=seed), X)
            nearest = (model.sample(4000)[:, None] != centres).sum(axis=2).argmin(axis=1)
            rows.append(
                (np.abs(np.bincount(nearest) / 4000 - shares).max(), model.score(X), seconds)
            )
        errors, scores, seconds = np.transpose(rows)
        yield name, f"{errors.max():.3f}", f"{scores.min():.1f}", f"{seconds.mean():.1f}"


def inverse_ising(_: Instances) -> Iterator[tuple]:
    yield "relative error in the couplings", "BoltzmannMachine(0)", "LogisticRegression by spin"
    BoltzmannMachine(0).fit(np.eye(30))  # Compiles.
    for n, strength in (50, 0.8), (200, 0.25):
        links = np.triu(nx.to_numpy_array(nx.random_regular_graph(4, n, seed=1)))
        links *= np.random.default_rng(1).choice([-strength, strength], links.shape)
        truth, theirs = links + links.T, np.zeros((n, n))
        spins = cs.sample(cs.Problem.from_weights(truth), num_samples=20_000, seed=0).states * 1.0
        ours, peer = BoltzmannMachine(0, random_state=0), LogisticRegression(max_iter=500)
        seconds = [_fit(ours, spins), 0.0]
        for unit, others in enumerate(~np.eye(n, dtype=bool)):
            seconds[1] += _fit(peer, spins[:, others], spins[:, unit])
            theirs[unit, others] = peer.coef_ / 2
        errors = (np.linalg.norm(w - truth) for w in (ours.couplings_, (theirs + theirs.T) / 2))
        cells = zip(errors, seconds, strict=True)
        label = f"{n} spins, 4 links each of ±{strength}, 20,000 draws"
        yield label, *(f"{e / np.linalg.norm(truth):.3f} in {s:.1f} s" for e, s in cells)


def many_clusters(_: Instances) -> Iterator[tuple]:
    yield "model", "seconds for a fit", "for `sample(3000)`", "draws in a cluster; 60 are due"
    generator = np.random.default_rng(1)
    centres = generator.integers(2, size=(50, 100))
    X = centres[np.arange(5000) % 50] ^ (generator.random((5000, 100)) < 0.05)
    for model in RBM(64), RBM():
        name, seconds = f"`{model}`", _fit(model.set_params(random_state=0), X)
        began = time.perf_counter()
        draws, drawing = model.sample(3000), time.perf_counter() - began
        counts = np.bincount((draws[:, None] != centres).sum(axis=2).argmin(axis=1), minlength=50)
        yield name, f"{seconds:.1f}", f"{drawing:.1f}", f"{counts.min()} to {counts.max()}"


def _plain_potts(X: np.ndarray, letters: int) -> np.ndarray:
    """The pseudo-likelihood in NumPy and SciPy, with plmDCA's usual penalty of 0.01."""
    units = np.eye(letters, dtype=np.float32)[X].reshape(len(X), -1)
    n, apart = units.shape[1], np.kron(1 - np.eye(X.shape[1]), np.ones((letters, letters)))

    def loss(point):
        weights, biases = point[n:].reshape(n, n).astype(np.float32), point[:n].astype(np.float32)
        logs = log_softmax((units @ weights + biases).reshape(*X.shape, letters), axis=2)
        errors = (np.exp(logs := logs.reshape(units.shape)) - units) / len(X)
        slopes = (units.T @ errors + 0.02 * weights) * apart
        total = -np.sum(units * logs, dtype=float) / len(X) + 0.01 * point[n:] @ point[n:]
        return total, np.append(errors.sum(axis=0), slopes)

    found = minimize(loss, np.zeros(n + n * n), (), "L-BFGS-B", True, options={"ftol": 1e-4})
    return (weights := found.x[n:].reshape(n, n)) + weights.T


def potts(_: Instances) -> Iterator[tuple]:
    yield "true links among the strongest 200", "BoltzmannMachine(0)", "plain pseudo-likelihood"
    generator, length, letters = np.random.default_rng(7), 100, 21
    pairs = np.transpose(np.triu_indices(length, 1))
    ours = BoltzmannMachine(0, categorical_features=True, random_state=0)
    for spread in 0.15, 0.6:
        links = generator.choice(len(pairs), 200, replace=False)
        x = cs.categorical("x", length, values=letters)
        tables = generator.normal(0, spread, (200, letters, letters))
        terms = zip(tables, pairs[links], strict=True)
        energy = sum(cs.lookup(table, x[i], x[j]) for table, (i, j) in terms)
        energy += sum(cs.lookup(generator.normal(0, 0.7, letters), each) for each in x)
        X, cells = (
            cs.sample(cs.Problem.from_expression(energy), num_samples=5000, seed=0).states,
            [],
        )
        for fit in lambda X: ours.fit(X).weights_, lambda X: _plain_potts(X, letters):
            began = time.perf_counter()
            blocks, seconds = fit(X).reshape((length, letters) * 2), time.perf_counter() - began
            for axis in 1, 3:
                blocks -= blocks.mean(axis, keepdims=True)
            strongest = np.argsort(-np.linalg.norm(blocks, axis=(1, 3))[tuple(pairs.T)])[:200]
            cells.append(f"{np.isin(strongest, links).sum()} in {seconds:.1f} s")
        yield f"couplings with a spread of {spread}", *cells


def _exact_score(peer: BernoulliRBM, rows: np.ndarray) -> float:
    scorer = RBM()
    for name in "components_", "intercept_hidden_", "intercept_visible_":
        setattr(scorer, name, getattr(peer, name))
    return scorer.score(rows)


def rbm(instances: Instances) -> Iterator[tuple]:
    yield "binarised MNIST", "RBM", "BernoulliRBM"
    train, test = _binarized(instances)
    single = train.astype(np.float32)
    for seed in range(2):
        seconds, tried = _fit(ours := RBM(16, random_state=seed), train), []
        for rate, size in product((0.003, 0.01, 0.03, 0.1), (20, 100)):
            peer = BernoulliRBM(
                16, learning_rate=rate, batch_size=size, n_iter=1, random_state=seed
            )
            spent = _fit(peer.set_params(n_iter=math.ceil(seconds / _fit(peer, single))), single)
            tried.append((_exact_score(peer, test), spent, rate, size))
        theirs = "{:.1f} in {:.1f} s (rate {}, batch {})".format(*max(tried))
        label = f"16 hidden units, seed {seed}: exact test log-likelihood"
        yield label, f"{ours.score(test):.1f} in {seconds:.1f} s", theirs
    seconds = _fit(brief := RBM(16, time_limit=6, random_state=0), train)
    yield "the same with `time_limit=6`, seed 0", f"{brief.score(test):.1f} in {seconds:.1f} s", ""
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
    model = BoltzmannClassifier(time_limit=300, random_state=0)
    seconds = _fit(model, train, stored["train_labels"])
    error = 100 - 100 * model.score(test, stored["test_labels"])
    yield "`BoltzmannClassifier(time_limit=300)`", model.n_iter_, f"{seconds:.0f}", f"{error:.2f}"
