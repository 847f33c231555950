"""Removing the units of a pairwise problem whose best value follows from three others or fewer.

With its neighbours given, a bit adds min(0, field) to the energy. That is zero or the whole field
for a dominated unit, and a pairwise function for a leaf, for a link in a chain, and for a unit with
three neighbours if it has no field of its own as a spin. Each round removes an independent set.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..problem.polynomial import Polynomial, Terms

SLOTS = 3
_SUBSETS = (np.arange(2**SLOTS)[:, None] >> np.arange(SLOTS) & 1).astype(np.int8)
# Real coefficients this far below a unit's largest are what is left of a sum that should cancel.
_RESIDUE = 1e-15


class Round(NamedTuple):
    """One round of removals, after which `kept` of the `n` units remain. Removed unit `units[k]` is
    set if `rules[k, j]`, where j has the bits of `inputs[k]`."""

    n: int
    kept: Array
    units: Array
    inputs: Array
    rules: Array

    def expand(self, words: Array) -> Array:
        """Expand packed states of the kept units into states of all the units."""
        whole = np.zeros((len(words), self.n), np.uint64)
        whole[:, self.kept] = words
        options = [np.where(rule, ~np.uint64(0), np.uint64(0)) for rule in self.rules.T]
        for inputs in self.inputs.T:
            bits = whole[:, inputs]
            options = [
                a ^ ((a ^ b) & bits) for a, b in zip(options[::2], options[1::2], strict=True)
            ]
        whole[:, self.units] = options[0]
        return whole


def fixed(model: Polynomial, units: Array, values: Array) -> tuple[Polynomial, Round]:
    """Return the model with some units held at these bits, and the round that restores them."""
    bits, free = np.zeros(model.n, np.int8), np.ones(model.n, bool)
    bits[units], free[units] = values, False
    kept = np.flatnonzero(free)
    rules = values.astype(bool)[:, None]
    return model.restricted(kept, bits), Round(
        model.n, kept, units, np.empty((len(units), 0), int), rules
    )


def _sums(n: int, units: Array, values: Array) -> Array:
    sums = np.zeros(n, values.dtype)
    np.add.at(sums, units, values)
    return sums


def without_dominated(model: Polynomial, least: int) -> tuple[Polynomial, Round] | None:
    """Fix the bits whose field never changes sign, if there are at least `least`."""
    (units, linear), (pairs, couplings) = model.of_degree(1), model.of_degree(2)
    biases = _sums(model.n, units[:, 0], linear)
    lowest, highest = (
        biases + _sums(model.n, pairs[:, 0], part) + _sums(model.n, pairs[:, 1], part)
        for part in (np.minimum(couplings, 0), np.maximum(couplings, 0))
    )
    dominated = np.flatnonzero((lowest >= 0) | (highest <= 0))
    return fixed(model, dominated, lowest[dominated] < 0) if len(dominated) >= least else None


def without_thin(model: Polynomial, least: int) -> tuple[Polynomial, Round] | None:
    """Eliminate bits that have few neighbours, if there are at least `least`."""
    (units, linear), (pairs, couplings) = model.of_degree(1), model.of_degree(2)
    degrees = np.bincount(pairs.ravel(), minlength=model.n)
    thin = np.flatnonzero(degrees <= SLOTS)
    if len(thin) < least:
        return None
    entries = np.flatnonzero((degrees <= SLOTS)[pairs.ravel()])
    entries = entries[np.argsort(pairs.ravel()[entries], kind="stable")]
    used = np.arange(SLOTS) < degrees[thin, None]
    # An empty slot holds the unit itself, with a weight of zero.
    inputs, weights = np.repeat(thin[:, None], SLOTS, axis=1), np.zeros(used.shape, model.dtype)
    inputs[used], weights[used] = pairs.ravel()[entries ^ 1], couplings[entries >> 1]
    fields = _sums(model.n, units[:, 0], linear)[thin, None] + weights @ _SUBSETS.T
    gains = _coefficients(np.minimum(fields, 0))

    # A scrambled order lets about a third of a chain go in each round.
    turn = np.full(model.n, 2**32)
    turn[thin] = np.where(gains[:, -1] == 0, thin * 2654435761 % 2**32, 2**32)
    chosen = (turn[thin] < 2**32) & (turn[thin, None] <= turn[inputs]).all(axis=1)
    if np.count_nonzero(turn < 2**32) < least:
        return None
    thin, inputs, gains = thin[chosen], inputs[chosen], gains[chosen]
    stays = np.ones(model.n, bool)
    stays[thin] = False
    pieces = [
        Terms(u[inside], c[inside]) for u, c in model.groups for inside in [stays[u].all(axis=1)]
    ]
    for subset, values in zip(_SUBSETS.astype(bool), gains.T, strict=True):
        pieces.append(Terms(inputs[values != 0][:, subset], values[values != 0]))
    numbers, kept = np.cumsum(stays) - 1, np.flatnonzero(stays)
    smaller = Polynomial.collect(len(kept), "binary", (Terms(numbers[u], c) for u, c in pieces))
    return smaller, Round(model.n, kept, thin, inputs, fields[chosen] < 0)


def _coefficients(tables: Array) -> Array:
    """Turn each row of values over the subsets into coefficients of products of their bits."""
    scales = np.abs(tables).max(axis=1, keepdims=True)
    for slot in range(SLOTS):
        halves = tables.reshape(len(tables), -1, 2, 2**slot)
        halves[:, :, 1] -= halves[:, :, 0]
    is_real = tables.dtype.kind == "f"
    return np.where(np.abs(tables) <= _RESIDUE * scales, 0, tables) if is_real else tables
