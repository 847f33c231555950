"""Exhaustive search: every state, in constant memory. A step is a block of states."""

import numpy as np

from ..analysis.kernels.linear import INFEASIBLE
from ..arrays import Array, repeated
from ..runtime.budget import Budget
from ..runtime.engine import Engine
from ..runtime.oracle import as_energy
from ..runtime.run import Job
from ..runtime.steps import Progress, Stepper, Until, Work
from .enumerator import Enumerator, scan_seconds
from .kernels.enumeration import BLOCK_SIZE
from .shortlist import Shortlist


class Settings:
    # Blocks are independent, so pieces may be as long as those of this many streams of sweeps.
    streams = 4
    # A plain function is asked about this many states between two turns of the loop.
    plain_block = 256


class Scan(Engine):
    """An enumeration, whose reads are the lowest states."""

    saved = "_done", "_shortlist", "_oracle", "proven_optimal"
    fills_reads = False
    """Whether states are repeated if there are fewer than the reads."""

    def __init__(self, job: Job) -> None:
        self._job, self._enumerator = job, Enumerator(job.instance)
        self._reads = min(job.num_reads or 1, int(job.instance.count))
        self._shortlist = Shortlist(self._enumerator, self._reads)
        self._starts = job.instance.numbered(np.zeros(1, int)) if job.starts is None else job.starts
        self._oracle, self._done, self._total = job.oracle, 0, int(job.instance.count)
        job.oracle.scores(self._starts)
        self.start_energy = float(job.oracle.best_energy)

    def open(self, budget: Budget) -> None:
        self._budget, enumerator, instance = budget, self._enumerator, self._job.instance
        if instance.formula is None:
            self._block = BLOCK_SIZE if self._oracle.is_vectorized else Settings.plain_block
            return budget.open(1.0, 1, max(self._total // self._block, 1))
        self._total, self._unit = enumerator.blocks, 2.0 ** enumerator.exponents[0]
        budget.open(enumerator.size * scan_seconds(instance), Settings.streams, self._total)
        largest = instance.terms.extremes[1] * instance.terms.num_terms
        self.rounding = enumerator.slack * self._unit + 1e-14 * largest

    def turn(self, *_: object) -> Stepper:
        step = self._scan if self._job.instance.formula else self._ask
        return Until(lambda: self._done == self._total, step)

    def _scan(self) -> Work:
        first, self._done = self._done, min(self._done + self._budget.piece, self._total)
        minima = self._shortlist.scan(first, self._done, self._budget.workers)
        self.proven_optimal = self._done == self._total
        energies = np.where(minima < INFEASIBLE, minima * self._unit, np.inf)
        yield Progress(np.zeros(len(minima)), energies)

    def _ask(self) -> Work:
        instance = self._job.instance
        numbers = np.arange(self._done, min(self._done + self._block, self._total))
        scores = self._oracle.scores(instance.numbered(numbers))
        self._done += len(scores)
        self._shortlist.add(numbers[: len(scores)], scores)
        self._shortlist.trim()
        is_exact = instance.graph is None or instance.graph.is_exact
        self.proven_optimal = self._done == self._total and is_exact
        yield Progress(np.zeros(1), np.array([as_energy(scores.min())]), self._oracle.best_energy)

    def states(self) -> Array:
        numbers, reads = self._shortlist.ranked()[0], self._job.num_reads
        states = (
            self._job.instance.numbered(numbers) if len(numbers) else self._starts[: reads or 1]
        )
        return repeated(states, (self.fills_reads and reads) or len(states))

    def best(self) -> Array:
        lowest = self._job.instance.numbered(self._shortlist.ranked()[0][:1])
        if self.proven_optimal:
            return lowest[0]
        if len(lowest):
            self._job.oracle.scores(lowest)
        return self._job.oracle.best.copy()
