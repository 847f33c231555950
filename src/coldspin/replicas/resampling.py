"""Systematic resampling: each member gets its expected number of copies, give or take one."""

import math
from typing import Protocol

import numpy as np

from ..arrays import Array
from ..runtime.state import Stateful


def copy_counts(log_weights: Array, total: int, generator: np.random.Generator) -> Array:
    """Draw how many of `total` copies each member of each row gets."""
    cumulative = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True)).cumsum(axis=-1)
    shifts = generator.random((*log_weights.shape[:-1], 1))
    bounds = np.minimum(cumulative / cumulative[..., -1:] * total + shifts, total)
    return np.diff(bounds.astype(np.int64), axis=-1, prepend=0)


class Copyable(Protocol):
    size: int

    def copy(self, sources: Array, targets: Array) -> None: ...


class Weights(Stateful):
    """Importance weights of replicas, in independent groups of equal size that lie together."""

    saved = ("logs",)

    def __init__(self, replicas: Copyable, groups: int, generator: np.random.Generator) -> None:
        self._replicas, self._generator = replicas, generator
        self.logs = np.zeros((groups, replicas.size // groups))

    def _scaled(self) -> tuple[Array, Array]:
        top = self.logs.max(axis=1)
        return np.exp(self.logs - top[:, None]), top

    @property
    def group_logs(self) -> Array:
        """The logarithm of each group's mean weight."""
        weights, top = self._scaled()
        return np.log(weights.mean(axis=1)) + top

    def resample(self, least_efficiency: float = math.inf) -> None:
        """Replace light replicas by copies of heavy ones, within each group.

        That loses variety, so it waits until the effective sample size falls below this share.
        """
        weights = self._scaled()[0]
        if np.mean(weights.mean(axis=1) ** 2 / (weights**2).mean(axis=1)) < least_efficiency:
            counts = copy_counts(self.logs, self.logs.shape[1], self._generator).ravel()
            sources = np.repeat(np.arange(len(counts)), np.maximum(counts - 1, 0))
            self._replicas.copy(sources, np.flatnonzero(counts == 0))
            self.logs[:] = self.group_logs[:, None]
