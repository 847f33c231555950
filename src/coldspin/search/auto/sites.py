"""Where subsolvers work: an engine on one form of the problem, with the record of each."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...analysis.recovery.reformulation import Reformulation
from ...arrays import Array
from ...runtime.budget import Part
from ...runtime.engine import Engine, Features, Subsolver
from ...runtime.pool import UNRANKED, Rank, energy_of
from ...runtime.run import Job
from ...runtime.shares import Share
from ...runtime.state import State, Stateful


class Settings:
    # A row that claims less than this share of its engine's time gets none.
    least_share = 0.02
    # A shorter turn says nothing about a search, unless all the time left gives it too few steps.
    least_steps, useful_steps = 50, 100
    # All later turns are expected to gain this many times what the last one has.
    further_gains = 3


class Entrant(Share):
    """A subsolver at one site, with what it reached there by itself."""

    saved = "rank", "_earlier", "_steps", "_seconds", "is_dropped"

    def __init__(self, subsolver: Subsolver) -> None:
        super().__init__()
        self.subsolver, self.is_dropped = subsolver, False
        self.rank = self._earlier = UNRANKED
        self._steps, self._seconds = 0, 0.0

    def finish(self, rank: Rank, steps: int = Settings.least_steps, seconds: float = 0.0) -> None:
        self._earlier, self.rank, self._steps, self._seconds = self.rank, rank, steps, seconds

    def may_reach(self, rank: Rank) -> bool:
        """Tell whether longer turns may bring it to a rank, as a companion has a head start."""
        gain = energy_of(self._earlier) - self.rank[1]
        return not self.rank[0] and self.rank[1] - Settings.further_gains * gain <= rank[1]

    def compare(self, lowest: Rank, seconds_left: float) -> None:
        """Judge its last turn against the lowest rank of the round."""
        could_make = self._steps * seconds_left / max(self._seconds, 1e-9)
        is_judged = self._steps >= Settings.least_steps or could_make < Settings.useful_steps
        self.record(is_behind=self.rank > lowest and not lowest[0] and is_judged)
        self.is_dropped = self.is_out(is_improving=self.rank < self._earlier)


class Site(Stateful):
    """An engine, which is built for its first turn, and the subsolvers that share it."""

    saved = "_seed", "_allowed", "entrants", "active", "budget", "engine"

    def __init__(self, job: Job, form: Reformulation, build: Callable[[Job], Engine]) -> None:
        self._job, self.form, self._build, self.budget = job, form, build, job.budget
        self.entrants: list[Entrant] = []
        self.active: list[int] = []
        """The numbers of the entrants that took part in its last round."""
        self.engine: Any = None
        self._seed = job.seed
        self._allowed: tuple[float | None, int] = None, 0

    def build(self, job: Job) -> None:
        """Build the engine for a job on the whole instance, and open its budget."""
        starts = None if job.starts is None else self.form.project(job.starts)
        own = replace(job, instance=self.form.instance, returned=job.instance, starts=starts)
        self.engine = self._build(replace(own, budget=self.budget, seed=self._seed))
        self.engine.open(self.budget)

    def enter(
        self, seconds: float | None, lent: int, seed: int, starts: Array | None = None
    ) -> None:
        """Get ready for a turn with a budget of its own, among other sites."""
        job, self._allowed = self._job, (seconds, lent)
        self.budget = Part(job.budget, seconds, lent)
        if self.engine is None:
            assert job.pool is not None
            self._seed, starts, kept = seed, job.starts if starts is None else starts, job.pool.size
            starts = None if starts is None else starts[:kept]
            self.build(replace(job, starts=starts, num_reads=job.num_reads and kept))
        else:
            self.engine.open(self.budget)
        self.budget.record(0)

    def restore(self, state: State) -> None:
        if self.engine is None and state["engine"] is not None:
            seconds, lent = state["_allowed"]
            self.enter(seconds, lent, state["_seed"])
        super().restore(state)

    def leave(self) -> None:
        """Let go of an engine that the next round would not use."""
        if not self.engine.carries_on:
            self.engine, self.budget = None, self._job.budget

    def due(self, when: str, seen: Features) -> list[tuple[int, float]]:
        """Return the numbers of the entrants that work at such a time, with their weights."""
        rows = [entrant.subsolver for entrant in self.entrants]
        shares = [float(row.when == when and row.share(seen)) for row in rows]
        least = Settings.least_share * sum(shares)
        due = [(k, s * self.entrants[k].weight) for k, s in enumerate(shares) if s > least]
        return [pair for pair in due if not self.entrants[pair[0]].is_dropped] or due

    @property
    def rivals(self) -> list[Entrant]:
        """The entrants of its last round that are still in the race."""
        return [self.entrants[k] for k in self.active if not self.entrants[k].is_dropped]

    def weight(self, seen: Features) -> float:
        """Return its claim on the next round, which is that of its best entrant."""
        if (self.engine is not None and self.engine.is_spent) or not self.due("rounds", seen):
            return 0
        return max((each.weight for each in self.rivals), default=not self.active)
