"""States as real features, in which a model of a black box is a quadratic."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial.legendre import legvander

from ..analysis.space import Space
from ..arrays import Array
from ..expression.domains import Kind


class Settings:
    # The spread of each Legendre polynomial of an integer. Most functions have a slope or a bowl.
    spreads = 0.75, 0.55, 0.3, 0.2
    # Categories beyond these share features. Few calls could not tell more of them apart.
    most_categories = 256
    # Longer permutations have too many pairs of neighbours to learn.
    longest_chain = 64


class Encoding:
    """A map from states to features, which have a total variance of about 1 for each variable.

    `owners` has the variable of each of the first features, which interact. The rest only add up.
    """

    def __init__(self, space: Space) -> None:
        domains = space.domains
        self._parts = list[Callable[[Array], Array]]()
        owners = [list[int]()]
        free = space.free[domains.kinds[space.free] != Kind.PERMUTATION]
        named = (domains.kinds[free] == Kind.CATEGORY) & (domains.sizes[free] > 2)
        widths = np.where(named, Settings.most_categories, len(Settings.spreads))
        widths = np.minimum(widths, domains.sizes[free] - ~named)
        for is_named, width in sorted(set(zip(named.tolist(), widths.tolist(), strict=True))):
            columns = free[(named == is_named) & (widths == width)]
            ends = domains.lower[columns], domains.upper[columns]
            coder = _one_hot if is_named else partial(_curves, *ends)
            self._parts.append(partial(coder, columns, width))
            owners.append(np.repeat(columns, width).tolist())
        self.owners = np.concatenate(owners).astype(np.intp)
        self._parts += [
            partial(_order, columns) for columns, _ in domains.orders if len(columns) > 1
        ]
        self.size = self(space.random(np.random.default_rng(0), 1)).shape[1]

    def __call__(self, rows: Array) -> Array:
        parts = (part(rows).reshape(len(rows), -1) for part in self._parts)
        return np.concatenate([np.empty((len(rows), 0)), *parts], axis=1, dtype=np.float32)


def _one_hot(columns: Array, width: int, rows: Array) -> Array:
    is_taken = rows[:, columns, None] % width == np.arange(width)
    return (is_taken - 1 / width) / (1 - 1 / width) ** 0.5


def _curves(lower: Array, upper: Array, columns: Array, degree: int, rows: Array) -> Array:
    scaled = (rows[:, columns] - lower) * (2 / (upper - lower)) - 1
    if degree == 1:
        return scaled
    scales = np.sqrt(2 * np.arange(degree) + 3) * Settings.spreads[:degree]
    return legvander(scaled, degree)[..., 1:] * scales


def _order(columns: Array, rows: Array) -> Array:
    """Encode each item's place and neighbours, as a function may read a permutation either way."""
    length, each, parts = len(columns), np.arange(len(rows))[:, None], []
    inverse, places = rows[:, columns].argsort(axis=1), np.arange(length)
    for order in inverse, inverse.argsort(axis=1):
        parts.append(_curves(places[0], places[-1], places, 2, order).reshape(len(rows), -1) / 2)
        if length <= Settings.longest_chain:
            following = np.roll(order, 1, axis=1)
            high, low = np.maximum(order, following), np.minimum(order, following)
            parts.append(np.zeros((len(rows), length * (length - 1) // 2), np.float32))
            parts[-1][each, high * (high - 1) // 2 + low] = 1
    return np.hstack(parts)
