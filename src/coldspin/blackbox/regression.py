"""A Bayesian model of a function from few of its values: a sparse quadratic, a smooth remainder and
noise.

Each term is present or absent, and gets a Gaussian prior as wide as it is likely to be present. The
whole is then a Gaussian process. Each fit updates those chances and the variances by one step, from
where the last one left them.
"""

from typing import ClassVar, NamedTuple

import numpy as np
import scipy

from ..arrays import Array
from ..runtime.state import Names, Stateful


class Settings:
    # With more features than this, their pairs are left to the remainder. They would take seconds
    # to fit, and thousands of calls to learn.
    most_paired = 128
    # At first a model has this share of the linear terms, and this many pairs for each feature.
    linear_share, pairs_each = 0.5, 2.0
    # The first shares of the variance: linear terms and pairs; two remainders and noise.
    term_shares, other_shares = (0.4, 0.3), (0.2, 0.1, 0.01)
    # Answers near one minimum fit a quadratic too well. These floors keep some doubt of the rest.
    least_shares = 0.02, 0.01, 1e-4
    # The first guesses count as this many observations, so that no part is ruled out early.
    prior_weight = 1.0
    # All terms move at once, so full steps oscillate.
    damping = 0.5
    # The share of the distance between states that all features have alike. The rest goes by how
    # much each matters to the quadratic.
    even_share = 0.3


class Draw(NamedTuple):
    """One function: the weights of its features, of their pairs and of the known rows' kernels."""

    linear: Array
    matrix: Array
    duals: Array


class Regression(Stateful):
    """A model of values with a mean of 0 and a variance of 1. Features that have one of the
    `owners` interact with those of other owners."""

    saved: ClassVar[Names] = "_shares", "_next_scales", "_variances", "_relevance"
    saved += "_first_slabs", "_slabs", "_spread"

    def __init__(self, size: int, owners: Array) -> None:
        owners = owners[: len(owners) * (len(owners) <= Settings.most_paired)]
        self._size, self._paired = size, len(owners)
        self._pairs = np.nonzero(owners[:, None] < owners)
        self._counts = np.array([size, len(self._pairs[0])])
        self._kinds = np.repeat([0, 1], self._counts)
        share = min(Settings.pairs_each * len(owners) / max(self._counts[1], 1), 0.5)
        self._first_shares = self._shares = np.array([Settings.linear_share, share or 0.5])
        self._next_scales = np.array(Settings.other_shares)
        self._variances, self._relevance = np.empty(0), np.ones(size)
        self._first_slabs, self._slabs, self._spread = np.empty(0), np.empty(0), 1.0

    def _terms_of(self, features: Array) -> Array:
        """Return the values of the linear terms and of the pairs, as [term, row]."""
        columns = np.ascontiguousarray(features.T)
        return np.vstack([columns, columns[self._pairs[0]] * columns[self._pairs[1]]])

    def _nearness(self, features: Array, others: Array) -> Array:
        """Return the wide remainder's kernel. The narrow one's is its fourth power."""
        first, second = features * self._stretch, others * self._stretch
        found = first @ second.T - (first * first).sum(axis=1)[:, None] / 2
        found -= (second * second).sum(axis=1) / 2
        return np.exp(found, out=found)

    def _remainder(self, features: Array, others: Array) -> Array:
        wide, (first, second, _) = self._nearness(features, others), self._scales.tolist()
        return first * wide + second * np.square(wide * wide)

    def fit(self, features: Array, values: Array) -> None:
        terms, self._known, self._scales = self._terms_of(features), features, self._next_scales
        if not len(self._variances):
            sizes = np.bincount(self._kinds, (terms**2).mean(axis=1), 2) + 1e-3
            self._first_slabs = self._slabs = Settings.term_shares / (self._shares * sizes)
            self._variances = (self._slabs * self._shares)[self._kinds]
            self._spread = float((features**2).mean(axis=0).sum())
        self._stretch = np.sqrt(self._relevance / self._spread, dtype="f4")
        wide = self._nearness(features, features).astype(np.float64)
        parts = wide, np.square(wide * wide), np.eye(len(values))
        self._roots = np.sqrt(self._variances, dtype="f4")
        self._terms = terms = terms * self._roots[:, None]
        covariance = 1.0 + (terms.T @ terms).astype(np.float64)
        # float32 products leave errors below this.
        covariance += 1e-5 * covariance.diagonal().mean() * parts[2]
        for scale, part in zip(self._scales, parts, strict=True):
            covariance += scale * part
        self._inverse = np.linalg.inv(covariance)
        self._duals = duals = self._inverse @ values
        explained = self._scales * [duals @ part @ duals for part in parts]
        expected = self._scales * [np.vdot(self._inverse, part) for part in parts]
        ratios = (explained + Settings.prior_weight / 2) / (expected + Settings.prior_weight / 2)
        self._next_scales = np.clip(self._scales * ratios, Settings.least_shares, 10)
        learnt = np.einsum("ij,ij->i", terms @ self._inverse.astype(np.float32), terms)
        self._weigh_terms(terms @ duals.astype(np.float32), learnt.clip(1e-6, 1 - 1e-4))

    def _weigh_terms(self, pulls: Array, learnt: Array) -> None:
        """Update each term's prior from the data and the other terms. `pulls` are the terms' means
        over their priors' deviations, and `learnt` the shares of their variances that are gone."""
        kinds, variances, slab = self._kinds, self._variances, self._slabs[self._kinds]
        precision, centre = learnt / (1 - learnt) / variances, pulls / learnt * self._roots
        kept = slab * precision / (1 + slab * precision)
        evidence = (centre**2 * precision * kept - np.log1p(slab * precision)) / 2
        present = scipy.special.expit(scipy.special.logit(self._shares)[kinds] + evidence)
        squares = present * ((kept * centre) ** 2 + kept / precision)
        self._variances = variances + Settings.damping * ((present + 1e-4) * slab - variances)

        prior, found = Settings.prior_weight, np.bincount(kinds, present, 2)
        slabs = (np.bincount(kinds, squares, 2) + prior * self._first_slabs) / (found + prior)
        self._slabs = np.minimum(slabs, 10)
        self._shares = (found + prior) / (self._counts + prior / self._first_shares)
        matters = squares[: self._size].copy()
        for side in self._pairs:
            matters += np.bincount(side, squares[self._size :], self._size)
        self._relevance = Settings.even_share + (1 - Settings.even_share) * matters / matters.mean()

    def draw(self, generator: np.random.Generator, spread: float) -> Draw:
        """Draw a function from the posterior, with its distance from the mean times `spread`."""
        prior = spread * generator.standard_normal(len(self._roots), np.float32)
        duals = (self._duals - self._inverse @ (prior @ self._terms)).astype(np.float32)
        weights = self._roots * (prior + self._terms @ duals)
        matrix = np.zeros((self._paired, self._paired), np.float32)
        matrix[self._pairs] = weights[self._size :]
        return Draw(weights[: self._size], matrix, duals)

    def values(self, features: Array, draw: Draw) -> Array:
        paired = features[:, : self._paired]
        quadratic = features @ draw.linear + np.einsum("ij,ij->i", paired @ draw.matrix, paired)
        return quadratic + (1 + self._remainder(features, self._known)) @ draw.duals

    def predict(self, features: Array) -> tuple[Array, Array]:
        """Return the means of the values at these rows, and their covariances."""
        terms, noise = self._terms_of(features) * self._roots[:, None], self._scales[2]
        own = terms.T @ terms + self._remainder(features, features) + noise * np.eye(len(features))
        shared = (terms.T @ self._terms + self._remainder(features, self._known)).astype(float) + 1
        return shared @ self._duals, 1 + own - shared @ self._inverse @ shared.T
