"""Evolutionary multilevel partitioning (Sanders and Schulz, 2012): a child's coarse levels keep
the cuts of both parents open, so it can take the better of each stretch."""

import math
from collections.abc import Generator
from functools import partial

import numpy as np

from ...analysis.partitioning import partitioning_of
from ...arrays import Array
from ...runtime.budget import Budget
from ...runtime.engine import Engine, Features
from ...runtime.run import Job
from ...runtime.state import State
from ...runtime.steps import Once, Progress, Stepper, Until, Work
from .multilevel import Cut, Cycle, cycle


class Settings:
    # The cuts that are kept, and the share of later cycles that start afresh all the same.
    size, fresh_share = 10, 0.3
    # The sweeps on each level at first, and what each cycle adds.
    first_sweeps, more_sweeps = 24, 3
    # Each cycle draws these from a range: meshes want less of both than graphs with hubs.
    heats, coarsest = (0.3, 1.5), (50, 1200)
    least_per_part = 10
    # A step takes about this long. An untimed run begins this many cycles, on two streams.
    step_seconds, untimed_cycles = 1e-3, 14


class Partitions(Engine):
    """A pool of cuts, which carries on from turn to turn. A break loses the cycles under way."""

    saved, start_energy = ("_generator", "_cycles", "_cuts"), math.inf

    def __init__(self, job: Job) -> None:
        problem = partitioning_of(job.instance)
        assert problem is not None
        self._problem, self._generator, self._cycles = problem, job.generator(), 0
        parts = np.arange(len(problem.sizes), dtype=np.int32) % len(problem.lower)
        self._cuts = [Cut(math.inf, parts)]
        self._running: list[Generator[None, None, Cut]] = []
        some = slice(64 * len(problem.lower))
        tiny = problem._replace(edges=problem.edges[some, some], sizes=problem.sizes[some])
        _advance(64, cycle(tiny, Cycle([], 1, 1.0, 32, 0)))  # Compiles on this thread.

    def restore(self, state: State) -> None:
        super().restore(state)
        self._cuts = list(map(Cut._make, self._cuts))

    def open(self, budget: Budget) -> None:
        self._budget, self._streams = budget, budget.workers.count if budget.time_limit else 2
        budget.open(self._streams * Settings.step_seconds, self._streams, None, True)

    def turn(self, mark: float, seen: Features) -> Stepper:
        if seen.timed:
            return Until(lambda: self._budget.spent >= mark, self._piece)
        # An untimed run must not lose a cycle, so all of it is one step.
        return Once(Until(lambda: self._cycles >= Settings.untimed_cycles, self._piece).work)

    def _piece(self) -> Work:
        while len(self._running) < self._streams:
            self._running.append(cycle(self._problem, self._plan()))
        steps = self._budget.piece
        cycles = self._running[: self._streams]
        workers = self._budget.workers
        found = workers.map(partial(_advance, steps), cycles, steps * Settings.step_seconds)
        for running, cut in zip(cycles, found, strict=True):
            if cut is not None:
                self._running.remove(running)
                self._admit(cut)
        yield Progress.at(self._problem.constant + self._cuts[0].weight, steps)

    def _plan(self) -> Cycle:
        generator, self._cycles = self._generator, self._cycles + 1
        is_fresh = len(self._cuts) < Settings.size or generator.random() < Settings.fresh_share
        ranks = np.sort(generator.integers(len(self._cuts), size=0 if is_fresh else 3))[::2]
        sizes = np.minimum(Settings.coarsest, len(self._problem.sizes) / 2)
        coarsest = round(math.exp(generator.uniform(*np.log(sizes))))
        return Cycle(
            [self._cuts[rank].parts for rank in ranks],
            int(Settings.first_sweeps + Settings.more_sweeps * self._cycles),
            math.exp(generator.uniform(*np.log(Settings.heats))),
            max(coarsest, Settings.least_per_part * len(self._problem.lower)),
            int(generator.integers(2**62)),
        )

    def _admit(self, cut: Cut) -> None:
        """Add a cut. A full pool gives up the most similar of the cuts that are no better."""
        cuts, edges = self._cuts, self._problem.edges.tocoo()
        worse = [k for k, other in enumerate(cuts) if other.weight >= cut.weight]
        if len(cuts) < Settings.size:
            cuts.append(cut)
        elif worse:
            ends = np.array(edges.coords)[:, cut.parts[edges.row] != cut.parts[edges.col]]
            shared = [np.not_equal(*cuts[k].parts[ends]).sum() for k in worse]
            cuts[worse[-1 if cuts[-1].weight == math.inf else np.argmax(shared)]] = cut
        cuts.sort(key=lambda each: each.weight)

    def states(self) -> Array:
        return self._problem.to_states(np.array([cut.parts for cut in self._cuts]))

    def best(self) -> Array:
        return self._problem.to_states(self._cuts[0].parts[None])[0]


def _advance(steps: int, running: Generator[None, None, Cut]) -> Cut | None:
    try:
        for _ in range(steps):
            next(running)
    except StopIteration as end:
        return end.value
    return None
