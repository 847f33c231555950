"""Distributions around one state that can be drawn from and summed exactly. Anneals start there."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.domains import Domains, Kind

# Fitted tilts must still allow the values that were never seen.
_RAREST = 0.005
_TRIED_ANCHORS = 5
# The pulls among which that of a permutation is chosen.
_ORDER_PULLS = np.linspace(0.05, 25, 500)


def log_count(domains: Domains) -> float:
    orders = sum(math.lgamma(len(free) + 1) for free, _ in domains.orders)
    return float(np.log(domains.sizes[domains.permutations < 0]).sum()) + orders


def closeness(states: Array, anchors: Array, domains: Domains) -> Array:
    """Return 1 for a variable at its anchor and else 0. An integer loses 1 per step away."""
    if not (is_integer := domains.kinds == Kind.INTEGER).any():
        return states == anchors.astype(states.dtype)
    return np.where(is_integer, 1 - np.abs(states - anchors), states == anchors)


class Tilts(NamedTuple):
    """Rows of distributions, each of whose log-weights is the sum of `pulls` times the `closeness`
    to the `anchors`. The variables of a permutation that have a pull all have the same one."""

    anchors: Array
    pulls: Array

    def plus(self, other: "Tilts") -> "Tilts":
        return Tilts(*map(np.concatenate, zip(self, other, strict=True)))

    def log_totals(self, domains: Domains) -> Array:
        """Return the logarithm of the sum of each row's weights, over all states."""
        with np.errstate(divide="ignore"):
            each = np.logaddexp(self.pulls, np.log(domains.sizes - 1))
        ints = domains.kinds == Kind.INTEGER
        anchors, pulls = self.anchors[:, ints], self.pulls[:, ints]
        sides = _side_weights(anchors, pulls, domains.lower[ints], domains.upper[ints])
        each[:, ints] = pulls + np.log(sides.sum(axis=0))
        totals = each[:, domains.permutations < 0].sum(axis=1)
        for free, _ in domains.orders:
            for row, own in enumerate(self.pulls[:, free]):
                logs = _log_weights_by_held(
                    len(free), int(np.count_nonzero(own)), own.max(initial=0)
                )
                totals[row] += np.logaddexp.reduce(logs)
        return totals

    def log_chances(self, states: Array, domains: Domains) -> Array:
        """Return the log-probability of each state under each row, as [state, row]."""
        if (self.anchors == self.anchors[0]).all():
            sums = closeness(states, self.anchors[0], domains) @ self.pulls.T
        else:
            rows = zip(self.anchors, self.pulls, strict=True)
            each = [np.einsum("sv,v->s", closeness(states, a, domains), p) for a, p in rows]
            sums = np.stack(each, axis=1)
        return sums - self.log_totals(domains)

    def drawn(
        self, row: int, domains: Domains, generator: np.random.Generator, count: int
    ) -> Array:
        anchors, pulls, shape = self.anchors[row], self.pulls[row], (count, len(domains.sizes))
        # Any other value, and then the anchor with its own probability.
        steps = generator.integers(1, np.maximum(domains.sizes, 2), shape)
        places = ((anchors - domains.lower) // domains.strides + steps) % domains.sizes
        near = generator.logistic(size=shape) < pulls - np.log(np.maximum(domains.sizes - 1, 1))
        states = np.where(near, anchors, domains.lower + domains.strides * places)
        if (ints := domains.kinds == Kind.INTEGER).any():
            given = anchors[ints], pulls[ints], domains.lower[ints], domains.upper[ints]
            states[:, ints] = _drawn_integers(*given, generator.random((2, count, ints.sum())))
        for free, values in domains.orders:
            states[:, free] = _drawn_orders(anchors[free], pulls[free], values, generator, count)
        return states

    @classmethod
    def fitted(cls, states: Array, domains: Domains) -> "Tilts":
        """Fit one row to these states. An anchor is the commonest of the first few values, and that
        of an integer is its median."""
        trials = states[:_TRIED_ANCHORS]
        shares = np.array([(states == trial).mean(axis=0) for trial in trials])
        anchors = np.choose(shares.argmax(axis=0), trials).astype(np.int64)
        shares = shares.max(axis=0)
        others = (1 - shares + _RAREST) / np.maximum(domains.sizes - 1, 1)
        pulls = np.log((shares + _RAREST) / others)
        ints = (domains.kinds == Kind.INTEGER) & (domains.sizes > 2)
        anchors[ints] = np.sort(states[:, ints], axis=0)[len(states) // 2]
        pulls[ints] = np.arcsinh(1 / (np.abs(states - anchors)[:, ints].mean(axis=0) + _RAREST))
        for free, _ in domains.orders:
            # No two variables can each have the same value more than half of the time.
            is_held = shares[free] > 0.5
            missed = (1 - shares[free[is_held]] + _RAREST).sum()
            pulls[free] = is_held * _order_pull(len(free), int(is_held.sum()), missed)
        return cls(anchors[None], pulls[None] * (domains.sizes > 1))


def _side_weights(anchors: Array, pulls: Array, lower: Array, upper: Array) -> Array:
    """Return the weight below an integer's anchor and that of the rest, if the anchor weighs 1."""
    pulls = np.where(pulls == 0, 1e-100, pulls)
    sums = np.expm1(-pulls * np.array([anchors - lower, upper - anchors + 1])) / np.expm1(-pulls)
    sums[0] *= np.exp(-pulls)
    return sums


def _drawn_integers(
    anchors: Array, pulls: Array, lower: Array, upper: Array, uniform: Array
) -> Array:
    """Choose a side of the anchor, and invert the geometric distribution that it has."""
    below, rest = _side_weights(anchors, pulls, lower, upper)
    is_below, pulls = uniform[0] * (below + rest) < below, np.where(pulls == 0, 1e-100, pulls)
    room = np.where(is_below, anchors - lower, upper - anchors + 1)
    steps = np.minimum(-np.log1p(uniform[1] * np.expm1(-pulls * room)) // pulls, room - 1)
    return anchors + np.where(is_below, -1 - steps, steps).astype(np.int64)


def _log_weights_by_held(n: int, pulled: int, pull: Array | float) -> Array:
    """Return the log-weight, along the last axis, of holding k pulled variables at their anchors
    and shuffling the rest. Each weighs 1 anywhere, and exp(pull) - 1 more at its anchor."""
    logs, k = np.append(0, np.log(np.arange(1, n + 1)).cumsum()), np.arange(pulled + 1)
    extra = np.log(np.expm1(np.maximum(pull, 1e-100)))[..., None]
    return logs[pulled] - logs[k] - logs[pulled - k] + logs[n - k] + k * extra


def _order_pull(n: int, pulled: int, missed: float) -> float:
    """Return the pull at which about `missed` of the pulled variables are off their anchors."""
    logs = _log_weights_by_held(n, pulled, _ORDER_PULLS)
    chances, k = np.exp(logs - np.logaddexp.reduce(logs, axis=1)[:, None]), np.arange(pulled + 1)
    misses = chances @ ((pulled - k) * (1 - 1 / np.maximum(n - k, 1)))
    return float(_ORDER_PULLS[np.abs(misses - missed).argmin()])


def _drawn_orders(
    anchors: Array, pulls: Array, values: Array, generator: np.random.Generator, count: int
) -> Array:
    pulled = np.flatnonzero(pulls)
    logs = _log_weights_by_held(len(values), len(pulled), pulls.max(initial=0))
    states = np.empty((count, len(values)), np.int64)
    for state in states:
        held = generator.permutation(pulled)[: (logs + generator.gumbel(size=len(logs))).argmax()]
        state[held] = anchors[held]
        rest = np.delete(np.arange(len(values)), held)
        state[rest] = generator.permutation(np.setdiff1d(values, anchors[held]))
    return states
