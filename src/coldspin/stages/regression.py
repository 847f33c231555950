"""A Bayesian model of a function from few of its values: a sparse quadratic, a smooth remainder and
noise.

The terms have spike-and-slab priors, which expectation propagation replaces by Gaussian ones. The
whole is then a Gaussian process. Each fit takes one step of that, and of the variances' updates,
from where the last one ended.
"""

import numpy as np
from scipy.special import expit, logit

from ..arrays import Array


class Settings:
    # With more features than this, their pairs are left to the remainder. They would take seconds
    # to fit, and thousands of calls to learn.
    most_paired = 128
    # At first a model has this share of the linear terms, and this many pairs for each feature.
    linear_share, pairs_each = 0.5, 2.0
    # The first shares of the variance: linear, pairs, a wide and a narrow remainder, and noise.
    shares = 0.4, 0.3, 0.2, 0.1, 0.01
    # The first guesses count as this many observations, so that no part is ruled out early.
    prior_weight = 1.0
    # Larger steps of expectation propagation oscillate.
    damping = 0.5
    # The most variance of a term's Gaussian, over its slab's. A term in doubt asks for infinity.
    widest = 4.0
    # float32 products leave errors below this share of the variance.
    least_noise = 1e-4
    # The share of the distance between states that all features have alike. The rest goes by how
    # much each matters to the quadratic.
    even_share = 0.3


class Regression:
    """Of values with a mean of 0 and a variance of 1. Features with one of the `owners` interact
    with those of other owners."""

    def __init__(self, size: int, owners: Array) -> None:
        owners = owners[: len(owners) * (len(owners) <= Settings.most_paired)]
        self._size, self._paired = size, len(owners)
        self._pairs = np.nonzero(owners[:, None] < owners)
        counts = np.array([size, len(self._pairs[0])])
        self._kinds = np.repeat([0, 1], counts)
        share = min(Settings.pairs_each * len(owners) / max(counts[1], 1), 0.5)
        self._first_shares = self._shares = np.array([Settings.linear_share, share or 0.5])
        self._scales = np.array(Settings.shares[2:])
        self._site_means = np.zeros(counts.sum())
        self._site_variances = np.empty(0)
        self._relevance = np.ones(size, np.float32)

    def _terms(self, features: Array) -> Array:
        """[term, row]"""
        columns = np.ascontiguousarray(features.T)
        return np.vstack([columns, columns[self._pairs[0]] * columns[self._pairs[1]]])

    def _nearness(self, features: Array) -> Array:
        """[row, known row]: the wide remainder's kernel. The narrow one's is its fourth power."""
        scaled = features * self._stretch
        found = scaled @ self._known.T - (scaled * scaled).sum(axis=1)[:, None] / 2
        found -= self._lengths
        return np.exp(found, out=found)

    def fit(self, features: Array, values: Array) -> None:
        terms, spreads = self._terms(features), features.var(axis=0) + 1e-3
        if not len(self._site_variances):
            sizes = np.bincount(self._kinds, (terms**2).mean(axis=1), 2) + 1e-3
            self._first_slabs = self._slabs = Settings.shares[:2] / (self._shares * sizes)
            self._site_variances = (self._slabs * self._shares)[self._kinds]
            self._spreads = spreads
        self._stretch = np.sqrt(self._relevance / (self._relevance @ self._spreads), dtype="f4")
        self._known = features * self._stretch
        self._lengths = (self._known**2).sum(axis=1) / 2
        wide = self._nearness(features).astype(np.float64)
        parts = wide, np.square(wide * wide), np.eye(len(values))
        self._roots = np.sqrt(self._site_variances, dtype="f4")[:, None]
        self._scaled_terms, self._fitted_scales = terms * self._roots, self._scales
        covariance = 1.0 + (self._scaled_terms.T @ self._scaled_terms).astype(np.float64)
        floor = Settings.least_noise * covariance.diagonal().mean()
        for scale, part in zip(np.add(self._scales, [0, 0, floor]), parts, strict=True):
            covariance += scale * part
        self._inverse = np.linalg.inv(covariance)
        duals = self._inverse @ (values - self._site_means.astype(np.float32) @ terms)
        pulls = terms @ duals.astype(np.float32)
        weights = (self._site_means + self._site_variances * pulls).astype(np.float32)
        self._duals, self._constant = duals.astype(np.float32), float(duals.sum())
        self._linear, self._matrix = weights[: self._size], np.zeros((self._paired,) * 2, "f4")
        self._matrix[self._pairs] = weights[self._size :]
        explained = np.array([duals @ part @ duals for part in parts])
        expected = np.array([np.vdot(self._inverse, part) for part in parts])
        prior = Settings.prior_weight
        self._scales = (
            self._scales
            * (self._scales * explained + prior * 0.5)
            / (self._scales * expected + prior * 0.5)
        )
        sharpness = np.einsum("ij,ij->i", terms @ self._inverse.astype(np.float32), terms)
        self._propagate(pulls, np.maximum(sharpness, 1e-6))

    def _propagate(self, pulls: Array, sharpness: Array) -> None:
        """Match each term's Gaussian to its prior, given what the data and the others say of it."""
        kinds, variances = self._kinds, self._site_variances
        precision = sharpness / np.maximum(1 - variances * sharpness, 1e-4)
        centre, slab = self._site_means + pulls / sharpness, self._slabs[kinds]
        kept = slab * precision / (1 + slab * precision)
        evidence = (centre**2 * precision * kept - np.log1p(slab * precision)) / 2
        present = expit(logit(self._shares)[kinds] + evidence)
        mean, square = present * kept * centre, present * ((kept * centre) ** 2 + kept / precision)
        wanted = 1 / (square - mean**2 + 1e-9 * slab) - precision
        wanted = 1 / np.maximum(wanted, 1 / (Settings.widest * slab))
        means = mean + wanted * precision * (mean - centre)
        self._site_means = self._site_means + Settings.damping * (means - self._site_means)
        self._site_variances = variances + Settings.damping * (wanted - variances)

        prior, found = Settings.prior_weight, np.bincount(kinds, present, 2)
        self._slabs = (np.bincount(kinds, square, 2) + prior * self._first_slabs) / (found + prior)
        self._shares = (found + prior) / (
            np.bincount(kinds, minlength=2) + prior / self._first_shares
        )
        matters = square[: self._size].copy()
        for side in self._pairs:
            matters += np.bincount(side, square[self._size :], self._size)
        self._relevance = Settings.even_share + (1 - Settings.even_share) * matters / matters.mean()

    def _remainder(self, features: Array) -> Array:
        wide = self._nearness(features)
        first, second, _ = self._fitted_scales.tolist()
        return first * wide + second * np.square(wide * wide)

    def means(self, features: Array) -> Array:
        paired = features[:, : self._paired]
        quadratic = features @ self._linear + np.einsum("ij,ij->i", paired @ self._matrix, paired)
        return self._constant + quadratic + self._remainder(features) @ self._duals

    def covariances(self, features: Array) -> Array:
        """Between the values at these rows, with noise."""
        terms, scaled = self._terms(features) * self._roots, features * self._stretch
        lengths, (first, second, noise) = (scaled**2).sum(axis=1) / 2, self._fitted_scales
        wide = np.exp(scaled @ scaled.T - lengths - lengths[:, None])
        own = 1 + terms.T @ terms + first * wide + second * wide**4 + noise * np.eye(len(wide))
        shared = 1 + (terms.T @ self._scaled_terms + self._remainder(features)).astype(np.float64)
        return own - shared @ self._inverse @ shared.T
