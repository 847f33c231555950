"""Replicas that share what they find: the engine of every subsolver that cools or breeds."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..analysis.instance import Instance
from ..analysis.network import Network
from ..arrays import Array, repeated
from ..runtime.engine import Engine
from ..runtime.run import Job
from ..runtime.steps import NO_PROGRESS, Progress
from ..runtime.workers import Workers
from ..schedule import Tabulated
from .base import Replicas, Setup
from .reads import Reads


class Settings:
    # The most members that come from another island at a time.
    immigrants = 8
    # A copy needs this many sweeps to drift apart from its source.
    least_sweeps = 4


Chooser = Callable[[Setup, int], type[Replicas]]
"""A function that picks the kind of replica for a number of them."""


class Members(NamedTuple):
    states: Array
    scores: Array


class Population(Reads, Engine):
    """An engine whose reads are its best members, and always include the best state seen."""

    saved, carries_on = ("generator", "_best", "_parents"), False

    def __init__(
        self, job: Job, setup: Setup, replicas: Replicas, cooling: Tabulated, choose: Chooser
    ) -> None:
        super().__init__(job, replicas)
        self._setup, self._choose, self.cooling = setup, choose, cooling
        self.generator, self.has_locked_units = setup.generator, bool(setup.moves.pairs)
        self._best = self.replicas.best_score, self.replicas.best()
        self._parents: tuple[Array, Array] | None = None
        self._immigrants: Members | None = None

    @property
    def network(self) -> Network:
        """The network, for subsolvers that suit only a formula."""
        return self._setup.network

    def helper(self, instance: Instance | None, starts: Array, seed: int) -> Replicas:
        """Make replicas for one thread, of this problem or of another at the same temperatures."""
        setup = replace(self._setup, generator=np.random.default_rng(seed), workers=Workers(1))
        if instance is None:
            vars(setup)["network"] = self.network
        else:
            setup = replace(setup, instance=instance)
        return self._choose(setup, len(starts))(setup, starts)

    def scatter(self) -> None:
        """Put the replicas in random states."""
        self.replicas.load(self._setup.random_starts(self.replicas.size))

    def spacing(self, sweeps: int, least_seconds: float) -> int:
        """Return the sweeps between two looks at the scores: those wanted, unless too few."""
        least = int(least_seconds / self.replicas.sweep_seconds), Settings.least_sweeps
        return max(sweeps, *least, self.budget.least_steps)

    def members(self) -> Members:
        """Return the members in new arrays."""
        if self._parents is None:
            return Members(self.replicas.states(), self.replicas.scores)
        return Members(*(array.copy() for array in self._parents))

    def set_aside(self) -> None:
        """Keep the members as `parents` until `put_back`, which frees the replicas for children."""
        self._parents = self.members()[:]

    @property
    def parents(self) -> Members:
        assert self._parents is not None
        return Members(*self._parents)

    def put_back(self) -> None:
        self.replicas.load(*self.parents)
        self._parents = None

    @property
    def incumbent(self) -> tuple[float, Array]:
        """The best score so far, and its state."""
        self._best = self._leader()
        return self._best

    def _leader(self) -> tuple[float, Array]:
        """Return the incumbent but do not keep it, or a look from outside would decide ties."""
        if self.replicas.best_score < self._best[0]:
            return self.replicas.best_score, self.replicas.best()
        return self._best

    def note(self, members: Members) -> Progress:
        """Keep the best of some states that no replica holds."""
        if (lowest := members.scores.min()) < self.incumbent[0]:
            self._best = lowest.item(), members.states[members.scores.argmin()].copy()
        return NO_PROGRESS._replace(best_energy=self.replicas.energy_of(self._best[0]))

    def welcome(self, best: Array, members: Array | None) -> None:
        rows = best[None] if members is None else np.vstack([best, members])
        self._scorer.load(repeated(rows, self._scorer.size))
        states, scores = self._scorer.states()[: len(rows)], self._scorer.scores[: len(rows)]
        self.note(Members(states[:1], scores[:1]))
        # Members that came before breeding began would be far behind the parents.
        self._immigrants = None if self._parents is None else Members(states[1:], scores[1:])

    @cached_property
    def _scorer(self) -> Replicas:
        """Replicas that score other searches' states in the units of this one."""
        rows = np.tile(self.best(), (1 + Settings.immigrants, 1))
        return type(self.replicas)(self._setup, rows)

    def admit(self, parents: Members) -> None:
        """Let the members that have come from elsewhere replace the worst of these."""
        if (come := self._immigrants) is not None:
            count = min(len(come.scores), len(parents.scores) // 2)
            worst = np.argsort(parents.scores)[len(parents.scores) - count :]
            for own, new in zip(parents, come, strict=True):
                own[worst] = new[:count]
        self._immigrants = None

    def states(self) -> Array:
        (states, scores), (lowest, best) = self.members(), self._leader()
        if lowest < scores.min():
            worst = scores.argmax()
            states[worst], scores[worst] = best, lowest
        if self.job.num_reads in (None, len(states)):
            return states
        return states[np.resize(np.argsort(scores, kind="stable"), self.job.num_reads or 0)]

    def best(self) -> Array:
        return self._leader()[1].copy()

    def found(self) -> Array:
        states, scores = self.members()
        return states[scores.argmin()]
