"""What a round has at one temperature: independent groups of states, and ln Z by their weights."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..replicas.resampling import copy_counts

NO_WEIGHT = -1e200
"""A log-weight of minus infinity that arithmetic can still handle."""


class Settings:
    # Student's t with few groups, and skewed weights, make two plain errors cover less than 95%.
    error_margin = 1.15
    # Above this error, one group outweighs the rest.
    lopsided = 0.5
    # Rounding the coefficients may shift a log-probability by about this much.
    rounding = 1e-3


class Estimate(NamedTuple):
    """A figure and its standard error: numbers, or arrays of one shape."""

    value: Any
    stderr: Any


def agree(a: Estimate, b: Estimate, errors: float = 3.0, slack: float = Settings.rounding) -> bool:
    slack += errors * math.hypot(a.stderr, b.stderr) + 1e-12 * abs(a.value)
    return bool(abs(a.value - b.value) <= slack)


class Stop:
    """A round's weighted reads at one temperature. `logs[group, read]` are log-weights, whose mean
    exponential times exp(`log_scale`) is Z. `excess` has the energies above `lowest`, and
    `rows(group)` the states, for as long as the round stands at this stop."""

    is_chains = False

    def __init__(
        self,
        logs: Array,
        log_scale: float,
        lowest: float,
        excess: Array,
        rows: Callable[[int], Array],
        generator: np.random.Generator,
    ) -> None:
        self._logs, self._log_scale, self._excess, self._rows = logs, log_scale, excess, rows
        self.lowest, self._generator, (self.groups, self.size) = lowest, generator, logs.shape
        top = logs.max(axis=1)
        self.group_logs = top + np.log(np.exp(logs - top[:, None]).mean(axis=1))
        self.is_alive = self.group_logs > NO_WEIGHT / 2
        """Whether each group has a feasible state."""
        self.shares = np.exp(self.group_logs - self.group_logs.max())
        self.shares /= self.shares.sum()

    @cached_property
    def log_z(self) -> Estimate:
        if self.is_chains:
            return Estimate(0.0, 0.0)
        if not self.is_alive.any():
            return Estimate(-math.inf, math.inf)
        mean = float(np.logaddexp.reduce(self.group_logs)) - math.log(self.groups)
        error = float(self.shares.std(ddof=1)) * math.sqrt(self.groups)
        if error > Settings.lopsided:  # The weights then understate it, and their logs do not.
            error = max(error, mean - float(self.group_logs[self.is_alive].mean()))
        value = float(mean + self._log_scale)
        # Groups of equal weight still share the rounding of their sums.
        return Estimate(value, max(Settings.error_margin * error, 1e-14 * abs(value)))

    @cached_property
    def _picks(self) -> Array | None:
        """Reads of each group that stand for it with equal weights."""
        if (self._logs == self._logs[:, :1]).all():
            return None
        counts = copy_counts(self._logs, self.size, self._generator).ravel()
        return np.repeat(np.arange(len(counts)) % self.size, counts).reshape(self._logs.shape)

    @cached_property
    def energies(self) -> Array:
        """The energies, less `lowest`, of the states that `states` returns."""
        picks = self._picks
        return self._excess if picks is None else np.take_along_axis(self._excess, picks, 1)

    def states(self, group: int) -> Array:
        """Return a group's states, resampled to equal weights."""
        return self._rows(group) if self._picks is None else self._rows(group)[self._picks[group]]

    def draws(self, count: int) -> tuple[Array, Array]:
        """Return states in random order, and the group of each. None comes twice without need."""
        generator, states, groups = self._generator, None, np.empty(count, np.int64)
        counts = copy_counts(self.group_logs, count, generator)
        for group, places in enumerate(
            np.split(generator.permutation(count), counts.cumsum()[:-1])
        ):
            if len(places):
                order = generator.permutation(self.size)
                copies = copy_counts(self._logs[group, order], len(places), generator)
                own = self._rows(group)[np.repeat(order, copies)]
                states = np.empty((count, own.shape[1]), own.dtype) if states is None else states
                states[places], groups[places] = own, group
        assert states is not None
        return states, groups


class ChainStop(Stop):
    """A stop whose groups are Markov chains, so Z is unknown. Its states outlast the round: they
    are rows of `pool`, at random `places[group, draw]`."""

    is_chains = True

    def __init__(self, stop: Stop, pool: Array, places: Array) -> None:
        vars(self).update(vars(stop))
        self._pool, self._places = pool, places

    def draws(self, count: int) -> tuple[Array, Array]:
        """Return states and their groups, with no copy if the pool's first rows will do."""
        if self._logs.any() or not len(self._pool) / 2 < count <= len(self._pool):
            return super().draws(count)
        return self._pool[:count], np.argsort(self._places, axis=None)[:count] // self.size
