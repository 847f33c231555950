"""Clause learning as a subsolver: one prover, and improvers on the other threads."""

import math
import time
from collections.abc import Iterator

from ..analysis.instance import Instance
from ..analysis.views import cached_view
from ..arrays import Array
from ..runtime.budget import Budget
from ..runtime.engine import Engine, Features
from ..runtime.run import Job
from ..runtime.steps import Progress, Stepper, Until, Work
from .encoder import TooLarge
from .encoding import Encoding, can_encode
from .neighbourhoods import Structure, neighbourhoods_of
from .solver import compile_kernel
from .workers import Board, Improver, Prover


class Settings:
    # The literals and terms that it can take in for each second of a time limit, and at most.
    literals_per_second, most_literals = 1.5e6, 5e7
    # The seconds between two reports.
    step_seconds = 0.01
    # A single thread gives the prover one step in so many, once there is a solution.
    prover_turn = 3


@cached_view
def suits_learning(instance: Instance) -> bool:
    return bool(instance.graph and instance.is_constrained and can_encode(instance.graph))


class Learning(Engine):
    """A break keeps the best state, and loses what has been learnt."""

    saved = "_best", "_energy", "proven_optimal"
    start_energy, follows_pool = math.inf, True

    def __init__(self, job: Job) -> None:
        self._job, self._board, self._generator = job, Board(), job.generator()
        self._best = job.instance.domains.random(self._generator, 1)[0]
        self._energy, self._steps, self._is_too_large = math.inf, 0, False
        self._workers: list[tuple[Prover | Improver, Iterator[None]]] = []
        assert job.instance.graph is not None
        allowance = min(
            Settings.literals_per_second * (job.budget.run_limit or 0), Settings.most_literals
        )
        try:
            self._encoding = Encoding(job.instance.graph, allowance)
        except TooLarge:
            self._is_too_large = True
            return
        compile_kernel(self._encoding)
        self._structure = Structure(self._encoding)
        self._options = neighbourhoods_of(self._structure)

    def open(self, budget: Budget) -> None:
        self._budget = budget
        budget.open(Settings.step_seconds, 1, None, True)

    @property
    def is_spent(self) -> bool:
        return self._is_too_large or self.proven_optimal

    def turn(self, mark: float, _: Features) -> Stepper:
        self._board.ceiling = min(self._board.ceiling, self._energy)
        return Until(lambda: self.is_spent or self._budget.spent >= mark, self._step)

    def welcome(self, best: Array, members: Array | None) -> None:
        ((distance, energy),) = self._job.instance.ranks(best[None])
        if not distance and energy < self._energy:
            self._best, self._energy = best.copy(), energy
            self._board.hint, self._board.ceiling = self._best, min(self._board.ceiling, energy)

    def _worker(self, number: int) -> Iterator[None]:
        """The even ones are provers, though only the first goes on once there is a solution."""
        while len(self._workers) <= number:
            given = self._encoding, self._board, int(self._generator.integers(2**62))
            if len(self._workers) % 2:
                self._workers.append(
                    (improver := Improver(*given), improver.work(self._structure, self._options))
                )
            else:
                self._workers.append(
                    (prover := Prover(*given), prover.work(7 * len(self._workers)))
                )
        return self._workers[number][1]

    def _step(self) -> Work:
        board, workers, self._steps = self._board, self._budget.workers.local, self._steps + 1
        if board.ceiling == math.inf:
            numbers = [2 * k for k in range(workers.count)]
        elif workers.count == 1:
            numbers = [int(self._steps % Settings.prover_turn > 0)]
        else:
            numbers = [0, *range(1, 2 * workers.count - 1, 2)]
        end = time.perf_counter() + min(Settings.step_seconds, max(self._budget.seconds_left, 0))

        def advance(work: Iterator[None]) -> None:
            for _ in work:
                if time.perf_counter() >= end:
                    return

        workers.map(advance, list(map(self._worker, numbers)), Settings.step_seconds)
        for worker, _ in self._workers:
            if worker.found is not None and worker.found.energy < self._energy:
                self._best, self._energy = (
                    self._encoding.state(worker.found.bounds),
                    worker.found.energy,
                )
        self.proven_optimal = board.bound >= self._energy
        if self._job.pool is not None and math.isfinite(board.bound):
            self._job.pool.bounds["clause learning"] = int(board.bound)
        yield Progress.at(self._energy)

    def states(self) -> Array:
        return self._best[None].copy()

    def best(self) -> Array:
        return self._best.copy()
