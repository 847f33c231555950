"""Replicas that follow a path of distributions and gather importance weights on the way. This is
annealed importance sampling (Neal, 2001).

A point of a path is a beta, in the units of the scores, and a penalty on each step of violation.
"""

from abc import ABC, abstractmethod

import numpy as np

from ... import costs
from ...arrays import LANES, Array, aligned_zeros
from ...expression.domains import Domains
from ...replicas.base import Setup
from ..kernels.clusters import Bonds, Forest
from .tilts import Tilts, log_count

HARD = 1e30
"""A penalty that no gain can pay."""


class Walkers(ABC):
    """Replicas that start at the point (0, 0), in states drawn from the `Tilts` or else uniformly.
    The tilts fade linearly until `last_beta`. Their rows share the blocks evenly, in order."""

    size: int
    sweep_seconds: float
    point: Array
    log_scale: float
    """The logarithm of the factor that all the weights share."""

    @abstractmethod
    def temper(self, points: Array, log_weights: Array) -> None:
        """Reweight and sweep at each point in turn."""

    @abstractmethod
    def move_clusters(self, moves: int = 1, sweeps: int = 0) -> None:
        """Make cluster moves, about `sweeps` sweeps apart. There must be bonds, and no tilt."""

    @property
    @abstractmethod
    def scores(self) -> Array:
        """Energies in the kind's own units, in a new array."""

    @property
    def violations(self) -> Array:
        return np.zeros(self.size)

    @abstractmethod
    def rows(self, first: int, end: int) -> Array:
        """Return the states of a range of replicas."""

    @abstractmethod
    def load(self, states: Array) -> None:
        """Put the replicas in these states."""

    @abstractmethod
    def copy(self, sources: Array, targets: Array) -> None:
        """Put some replicas in the states of others."""


class WalkerKind(ABC):
    """How an instance is tempered. An energy is `offset + unit * score`."""

    domains: Domains
    unit: float
    offset: float
    reach: float
    """About the most that one move can change a score."""
    is_faithful: bool
    """False if the coefficients span so many digits that the kernels lose the small ones."""
    block_seconds: float
    """A rough cost of a sweep of 64 replicas."""
    block_bytes: int
    is_constrained = False
    swaps = False
    """Whether its moves keep a composition by swapping values."""

    def __init__(self, setup: Setup, bonds: Bonds | None) -> None:
        self.setup, self.bonds, self._forests = setup, bonds, dict[int, Forest]()
        self.cluster_seconds = bonds and costs.cluster_move(
            len(bonds.fields), len(bonds.neighbours)
        )
        """A rough cost of a cluster move of 64 replicas, where those help."""

    @property
    def log_count(self) -> float:
        """The logarithm of the number of states that new replicas are drawn from."""
        return log_count(self.domains)

    def forest(self, worker: int) -> Forest:
        assert self.bonds is not None
        if worker not in self._forests:
            n, links = len(self.bonds.fields), len(self.bonds.neighbours)
            rows = (aligned_zeros(((n + 1) * LANES,), dtype) for dtype in (np.uint32, np.uint8))
            self._forests[worker] = Forest(next(rows), next(rows), np.empty(links + n, np.uint64))
        return self._forests[worker]

    @abstractmethod
    def new(self, blocks: int, last_beta: float, tilts: Tilts | None) -> Walkers:
        """Return `blocks` blocks of 64 new replicas."""
