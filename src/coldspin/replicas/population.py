"""Replicas that share what they find, and the form of a stage that advances them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..analysis.instance import Instance
from ..analysis.network import Network
from ..arrays import Array
from ..ising.dense import DenseReplicas
from ..runtime.run import NO_STEPS, Job, Steps, Work
from ..runtime.workers import Workers
from ..search.kinds import cheapest, default_size, new_replicas, random_starts, setup_of
from ..search.probe import probe
from ..search.temperatures import automatic_schedule
from .base import Moves, Replicas
from .cooling import rounding_tolerance
from .reads import Reads


class Settings:
    # Where replicas are not lanes, a timed run has as many as leave each about this many sweeps
    # for every unit, within these bounds for each worker.
    sweeps_per_unit, sizes_per_worker = 8, (2, 32)
    # A large dense problem needs no more sweeps than this, and its replicas share their rows.
    ample_dense_sweeps = 16_000
    # General replicas share nothing, so each needs far more.
    lone_sweeps_per_unit = 400
    # The most members that come from another island at a time.
    immigrants = 8


class Members(NamedTuple):
    states: Array
    scores: Array


class Population(Reads):
    """The reads are the best members, and always include the best state seen."""

    def __init__(self, job: Job, size: int | None, sweeps: int | None) -> None:
        """`sweeps` is the whole effort, or None to use the time limit."""
        gaps, timed = probe(job.instance), sweeps is None
        self.cooling, self.has_locked_units = automatic_schedule(gaps), len(gaps.paired) > 0
        moves = Moves(pairs=self.has_locked_units or None, loose=True)
        setup = setup_of(job, moves=moves, tolerance=lambda: rounding_tolerance(self.cooling))
        self._setup, self.generator = setup, setup.generator
        if size is None:
            each = cheapest(setup, 1).cost(setup, 1) / (1 + self.has_locked_units)
            afforded = (job.budget.time_limit or 0) / each / max(job.instance.n, 1)
            wanted: float = Settings.sweeps_per_unit
            if cheapest(setup, 1) is DenseReplicas:
                wanted = min(wanted, Settings.ample_dense_sweeps / job.instance.n)
            per_worker = np.clip(afforded / wanted, *Settings.sizes_per_worker)
            if cheapest(setup, 1).name == "general":
                per_worker = np.clip(afforded / Settings.lone_sweeps_per_unit, 1, per_worker)
            size = max(default_size(job, setup, timed, int(per_worker)), job.num_reads or 0)
        super().__init__(job, new_replicas(job, setup, size))
        self.open_budget(sweeps, timed)
        self._best = self.replicas.best_score, self.replicas.best()
        self._parents: Members | None = None
        self._immigrants: Members | None = None

    @property
    def network(self) -> Network:
        """For stages that suit only a formula."""
        return self._setup.network

    def helper(self, instance: Instance | None, starts: Array, seed: int) -> Replicas:
        """Replicas for one thread, of this problem or of another at the same temperatures."""
        setup = replace(self._setup, generator=np.random.default_rng(seed), workers=Workers(1))
        if instance is None:
            vars(setup)["network"] = self.network
        else:
            setup = replace(setup, instance=instance)
        return cheapest(setup, len(starts))(setup, starts)

    def scatter(self) -> None:
        """Put the replicas in random states."""
        self.replicas.load(random_starts(self._setup, self.replicas.size))

    def members(self) -> Members:
        """In new arrays."""
        if self._parents is None:
            return Members(self.replicas.states(), self.replicas.scores)
        return Members(self._parents.states.copy(), self._parents.scores.copy())

    def set_aside(self) -> Members:
        """Until `restore`, these arrays are the members, and the replicas are free for children."""
        self._parents = self.members()
        return self._parents

    def restore(self) -> None:
        assert self._parents is not None
        self.replicas.load(*self._parents)
        self._parents = None

    @property
    def incumbent(self) -> tuple[float, Array]:
        """The best score so far, and its state."""
        self._best = self._leader()
        return self._best

    def _leader(self) -> tuple[float, Array]:
        """The loop looks through this. Keeping it then would decide ties by when it looked."""
        if self.replicas.best_score < self._best[0]:
            return self.replicas.best_score, self.replicas.best()
        return self._best

    def note(self, members: Members) -> Steps:
        """Keep the best of some states that no replica holds."""
        if (lowest := members.scores.min()) < self.incumbent[0]:
            self._best = lowest.item(), members.states[members.scores.argmin()].copy()
        return NO_STEPS._replace(best_energy=self.replicas.energy_of(self._best[0]))

    def welcome(self, best: Array, members: Array | None) -> None:
        rows = best[None] if members is None else np.vstack([best, members])
        self._customs.load(rows[np.arange(self._customs.size) % len(rows)])
        states, scores = self._customs.states()[: len(rows)], self._customs.scores[: len(rows)]
        self.note(Members(states[:1], scores[:1]))
        # Members that came earlier in an epoch would be far behind the parents.
        self._immigrants = None if self._parents is None else Members(states[1:], scores[1:])

    @cached_property
    def _customs(self) -> Replicas:
        """They score other searches' states in the units of this one."""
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


@dataclass(frozen=True)
class Features:
    """What a stage may go by in one epoch."""

    kind: str
    """The name of the kind of replica."""
    timed: bool
    constrained: bool
    dense: bool
    clauses: bool
    """It has products of three or more bits."""
    locked: bool
    """Penalty terms block single flips."""
    clustered: bool
    """Good states differ in many small clusters, as on a plane."""
    ample: bool
    """The epoch has enough sweeps for a second, independent population."""
    first: bool
    mesh: bool = False
    """Its weights are local, as on a lattice in any dimension."""
    lone: bool = False
    """It is sparse, and so large for its time that each thread has one replica."""
    hubs: bool = False
    """A few units have far more neighbours than the rest, and the weights have both signs."""
    sweeps: int = 0
    seconds: float = 0.0
    """The length of the epoch, in both measures if it is timed."""


class Stage(NamedTuple):
    name: str
    """What `result.stages` calls it."""
    share: Callable[[Features], float]
    """How much it should get of what is left of an epoch: 0 where it does not suit."""
    advance: Callable[[Population, float, Features], Work]
    """Its work until a mark of the budget."""
