"""The two kinds of unit: bits, and softmax groups in which exactly one bit is on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr, expit

from ..arrays import Array
from .arithmetic import compact, logistic, softplus
from .kernels.groups import choose_in_groups, lower_groups, normalise_groups
from .tuning import TUNING


@dataclass(frozen=True)
class Units:
    """The kinds of units: bits, except in softmax `groups`, each given by first unit and size.

    The methods take arrays whose last axis runs over the units, from the first.
    """

    groups: tuple[tuple[int, int], ...] = ()

    @cached_property
    def blocks(self) -> list[Array]:
        """The units as [group, member], in one array for each size of group."""
        firsts, sizes = np.array(self.groups, np.intp).reshape(-1, 2).T
        return [firsts[sizes == size, None] + np.arange(size) for size in np.unique(sizes)]

    @cached_property
    def _table(self) -> Array:
        return np.array(self.groups, np.int64).reshape(-1, 2)

    @cached_property
    def _members(self) -> Array | slice:
        return compact(np.sort(np.concatenate([block.ravel() for block in self.blocks])))

    def _softmax(self, odds: Array) -> tuple[Array, Array]:
        """Return rows that have the probabilities within the groups, and each group's ln Z."""
        shares = np.array(odds, order="C").reshape(-1, odds.shape[-1])
        tops, totals = np.empty((2, len(shares), len(self.groups)), shares.dtype)
        lower_groups(shares, self._table, tops)
        with np.errstate(over="ignore"):  # Of bits, which are not read.
            np.exp(shares, out=shares)
        normalise_groups(shares, self._table, totals)
        return shares, tops + np.log(totals)

    def sizes(self, n: int) -> Array:
        """Return the size of the group of each of `n` units, or 0 for a bit."""
        sizes = np.zeros(n, np.intp)
        for block in self.blocks:
            sizes[block] = block.shape[1]
        return sizes

    def among(self, units: Array) -> "Units":
        """Return the kinds of a rising list of units, which splits no group."""
        places = {unit: place for place, unit in enumerate(units.tolist())} if self.groups else {}
        return Units(tuple((places[first], size) for first, size in self.groups if first in places))

    def _are_all_grouped(self, odds: Array) -> bool:
        return bool(self.groups) and self._table[:, 1].sum() == odds.shape[-1]

    def means(self, odds: Array) -> Array:
        """Return the probabilities for these log-odds, which they may overwrite."""
        if not self.groups:
            return logistic(odds)
        shares = self._softmax(odds)[0].reshape(odds.shape)
        if self._are_all_grouped(odds):
            return shares
        means = logistic(odds)
        means[..., self._members] = shares[..., self._members]
        return means

    def normalised(self, odds: Array) -> tuple[Array, Array]:
        """Return the `means` of some rows, and the sum of each one's `log_sums`."""
        if self._are_all_grouped(odds):
            shares, logs = self._softmax(odds)
            return shares, logs.sum(axis=1)
        logs = self.log_sums(odds).sum(axis=1)
        return self.means(odds), logs

    def odds(self, means: Array, rarest: float = TUNING.rarest) -> Array:
        """Turn means into log-odds, reversing `means`."""
        means = means.clip(rarest, 1 - rarest)
        odds = np.log(means) - np.log1p(-means)
        for block in self.blocks:
            odds[..., block] = np.log(means[..., block])
        return odds

    def draw(self, odds: Array, noise: Array) -> Array:
        """Draw booleans with these log-odds from rows of logistic noise, which repeat if needed."""
        bits = np.ascontiguousarray(odds > noise)
        if self.groups:
            shares = self._softmax(odds)[0]
            uniform = np.ascontiguousarray(expit(noise[:, self._table[:, 0]], dtype=float))
            choose_in_groups(shares, self._table, uniform, bits.reshape(shares.shape))
        return bits

    def rounded(self, means: Array) -> Array:
        """Return the most probable value of each bit and group, as booleans."""
        bits = means > 0.5
        for block in self.blocks:
            chosen = means[..., block].argmax(axis=-1, keepdims=True)
            bits[..., block] = chosen == np.arange(block.shape[1])
        return bits

    def log_sums(self, odds: Array) -> Array:
        """Return each unit's part of ln Z, were they independent. A group's is spread evenly."""
        logs = np.empty_like(odds) if self._are_all_grouped(odds) else softplus(odds)
        if self.groups:
            sizes = self._table[:, 1]
            spread = np.repeat(self._softmax(odds)[1] / sizes.astype(odds.dtype), sizes, axis=1)
            logs[..., self._members] = spread.reshape(*odds.shape[:-1], sizes.sum())
        return logs

    def entropies(self, means: Array) -> Array:
        return entr(means) + entr(1 - means) * (self.sizes(means.shape[-1]) == 0)


BITS = Units()
