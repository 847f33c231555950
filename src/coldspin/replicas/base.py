"""The interface of a set of replicas: states of one problem that move by the same kernel."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ..analysis.instance import Instance
from ..analysis.network import Network
from ..arrays import Array, random_bits
from ..runtime.oracle import Oracle
from ..runtime.state import Stateful
from ..runtime.workers import Workers


class Moves(NamedTuple):
    """How a sweep proposes flips and accepts them. `pairs` is None where the kind may decide."""

    gibbs: bool = False
    at_random: bool = False
    pairs: bool | None = None
    loose: bool = False
    """Whether sweeps may give up the Boltzmann distribution to get past high prices."""


@dataclass(frozen=True)
class Setup:
    """All that a kind of replica is built from."""

    instance: Instance
    generator: np.random.Generator
    workers: Workers
    moves: Moves = Moves()  # noqa: RUF009
    tolerance: Callable[[], float] = lambda: 0.0
    """A function for how far rounding may move a field. Only kinds that round ask: it may probe."""
    purpose: Literal["search", "probe", "tanh", "few", "look"] = "search"
    """What the replicas are for. A "probe" is brief, "tanh" needs the chapter's mean field, "few"
    cannot pay for spare lanes, and a "look" never sweeps."""
    oracle: Oracle | None = None
    time_limit: float | None = None
    """The seconds of a run whose sweeps are fitted to the clock."""

    @cached_property
    def network(self) -> Network:
        return self.instance.network.narrowed(self.tolerance())

    @cached_property
    def kinds(self) -> dict[int, type["Replicas"]]:
        """The cheapest kind for each size that has been asked about."""
        return {}

    def random_starts(self, size: int) -> Array:
        """Draw states and repair them, since sweeps near the feasible region slowly."""
        if not self.instance.is_bits:
            return self.instance.domains.random(self.generator, size)
        starts = random_bits(self.generator, size, self.instance.n)
        if (constraints := self.instance.constraints) is not None:
            for bits in starts:
                constraints.repair(bits, self.generator.bit_generator.random_raw(), len(bits))
        return starts


class Replicas(Stateful, ABC):
    """States and their scores: energies in the kind's own units, and highest if infeasible."""

    name = "bits"
    """The name of the kind, by which a subsolver that suits only one kind recognises it."""
    is_loose = False
    """Whether each replica has penalties of its own for high prices, as for constraints."""
    is_hurried = False
    """Whether a probe has been cut short for its time limit."""
    unit = 1.0
    """The energy that a score of 1 stands for."""
    default_sweeps, trial_sweeps = 1000, 256
    """The length of an untimed anneal, and of the first short one of a timed run."""
    team = 1
    """The number of threads that could share one stream."""
    quiet_sweeps = 1
    """The number of sweeps at zero temperature that must change nothing to show a local minimum."""

    def __init__(self, setup: Setup, starts: Array) -> None:
        self.size, self.n = starts.shape
        self.streams, self.rounding = self.size, 0.0
        self.sweep_seconds = self.cost(setup, self.size)

    @classmethod
    @abstractmethod
    def cost(cls, setup: Setup, size: int) -> float:
        """Estimate the seconds of a sweep of this many on one thread, or infinity if unsuited."""

    @classmethod
    def default_size(cls, setup: Setup, timed: int | None) -> int:
        """Return how many a run has. In a timed one, a worker can afford `timed` single ones."""
        return 16 if timed is None else timed * setup.workers.count

    @abstractmethod
    def sweep(self, temperatures: Array) -> Array:
        """Sweep once at each temperature, and return the lowest energy after each sweep."""

    @abstractmethod
    def states(self, count: int | None = None) -> Array:
        """Return the state of each replica, or of the first `count`, in a new array."""

    @property
    @abstractmethod
    def scores(self) -> Array:
        """The score of each replica, in a new array."""

    @property
    @abstractmethod
    def best_score(self) -> Any:
        """The score of the state that `best` returns."""

    @abstractmethod
    def best(self) -> Array:
        """Return the best state that any replica has had, in a new array."""

    @abstractmethod
    def energy_of(self, score: Any) -> float:
        """Convert a score to the problem's units, with infinity for the infeasible."""

    @property
    def best_energy(self) -> float:
        return self.energy_of(self.best_score)

    @property
    def is_feasible(self) -> bool:
        """Whether all replicas are feasible."""
        return self.energy_of(self.scores.max()) < math.inf

    @abstractmethod
    def load(self, states: Array, scores: Array | None = None) -> None:
        """Put the replicas in these states. Their `scores`, if known, may save evaluating them."""

    def copy(self, sources: Array, targets: Array) -> None:
        """Put some replicas in the states of others."""
        states = self.states()
        states[targets] = states[sources]
        self.load(states)

    def cross(self, mothers: Array, fathers: Array, from_father: Array) -> Array:
        """Return children with their father's values where the bits of `from_father` are set."""
        return mothers ^ ((mothers ^ fathers) & from_father)

    def escape_costs(self) -> Array:
        """Descend, and return what it would then cost to change each unit of each replica.

        Only kinds that suit a "probe" need this.
        """
        raise NotImplementedError


class Continuous(Stateful, ABC):
    """Continuous values beside a set of replicas, whose states then follow those values."""

    cost: float
    """The time of a sweep, as a multiple of that of annealing."""

    @abstractmethod
    def sweep(self, temperatures: Array) -> Array:
        """Move the values once at each temperature, and return the lowest energy after each."""

    @abstractmethod
    def means(self) -> Array:
        """Return a row of values for each replica: from -1 to 1 for bits."""

    def converged_at(self) -> int | None:
        """Return the number of sweeps after which every replica had converged, if all have."""
        return None
