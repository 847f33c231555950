"""Exhaustive search: every state, in constant memory. A step is a block of states."""

import numpy as np

from ..analysis.kernels.linear import INFEASIBLE
from ..arrays import Array
from ..runtime.oracle import as_energy
from ..runtime.places import Place, resumable
from ..runtime.run import Job, Run, Steps, Work
from .enumerator import Enumerator, scan_seconds
from .kernels.enumeration import BLOCK_SIZE
from .shortlist import Shortlist


class Settings:
    # Blocks are independent, so pieces may be as long as those of this many streams of sweeps.
    streams = 4
    # A plain function is asked about this many states between two turns of the loop.
    plain_block = 256


class Scan(Run):
    """The reads are the lowest states."""

    def __init__(self, job: Job) -> None:
        self._job, self._enumerator = job, Enumerator(job.instance)
        self._reads = min(job.num_reads or 1, int(job.instance.count))
        self._shortlist = Shortlist(self._enumerator, self._reads)
        self._starts = job.instance.numbered(np.zeros(1, int)) if job.starts is None else job.starts
        job.oracle.scores(self._starts)
        self.start_energy = float(job.oracle.best_energy)

    def work(self) -> Work:
        return resumable(self._scan if self._job.instance.formula else self._ask)()

    def _scan(self, place: Place) -> Work:
        enumerator, budget, done = self._enumerator, self._job.budget, 0
        instance, unit = self._job.instance, 2.0 ** enumerator.exponents[0]
        budget.open(enumerator.size * scan_seconds(instance), Settings.streams, enumerator.blocks)
        largest = instance.terms.extremes[1] * instance.terms.num_terms
        self.rounding = enumerator.slack * unit + 1e-14 * largest
        while done < enumerator.blocks:
            (done,) = place.mark(done)
            first, done = done, min(done + budget.piece, enumerator.blocks)
            minima = self._shortlist.scan(first, done, budget.workers)
            self.proven_optimal = done == enumerator.blocks
            yield Steps(np.zeros(len(minima)), np.where(minima < INFEASIBLE, minima * unit, np.inf))

    def _ask(self, place: Place) -> Work:
        oracle, total, done = self._job.oracle, int(self._job.instance.count), 0
        block = BLOCK_SIZE if oracle.is_vectorized else Settings.plain_block
        graph = self._job.instance.graph
        self._job.budget.open(1.0, 1, max(total // block, 1))
        while done < total:
            (done,) = place.mark(done)
            scores = oracle.scores(
                self._job.instance.numbered(np.arange(done, min(done + block, total)))
            )
            self._shortlist.add(np.arange(done, done := done + len(scores)), scores)
            self._shortlist.trim()
            self.proven_optimal = done == total and (graph is None or graph.is_exact)
            yield Steps(np.zeros(1), np.array([as_energy(scores.min())]), oracle.best_energy)

    def states(self) -> Array:
        numbers = self._shortlist.ranked()[0]
        return (
            self._job.instance.numbered(numbers)
            if len(numbers)
            else self._starts[: self._reads].copy()
        )

    def best(self) -> Array:
        lowest = self._job.instance.numbered(self._shortlist.ranked()[0][:1])
        if self.proven_optimal:
            return lowest[0]
        if len(lowest):
            self._job.oracle.scores(lowest)
        return self._job.oracle.best.copy()
