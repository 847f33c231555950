"""Clause learning as a subsolver: one prover and some improvers, on threads of their own."""

import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import cycle

from ..analysis.instance import Instance
from ..analysis.views import cached_view
from ..arrays import Array
from ..runtime.budget import Budget
from ..runtime.engine import Companion, Features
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
    # The seconds between two reports, and for which a thread keeps to one worker.
    step_seconds = 0.01
    # The turns of a single thread: the prover has one, and an improver has two.
    lone_turns = 0, 1, 1
    # More would mostly find the same improvements, and wait for Python's lock.
    most_threads = 8


@cached_view
def suits_learning(instance: Instance) -> bool:
    return bool(instance.graph and instance.is_constrained and can_encode(instance.graph))


class Learning(Companion):
    """A break keeps the best state, and loses what has been learnt."""

    saved, start_energy = ("_best", "energy", "proven_optimal"), math.inf

    def __init__(self, job: Job) -> None:
        self._job, self._board, self._generator = job, Board(), job.generator()
        self._best = job.instance.domains.random(self._generator, 1)[0]
        self._workers: dict[int, Iterator[None]] = {}
        self._tasks: list[Future[None]] = []
        self._stop, self._is_too_large = threading.Event(), False
        assert job.instance.graph is not None
        allowance = Settings.literals_per_second * (job.budget.run_limit or 0)
        try:
            self._encoding = Encoding(job.instance.graph, min(allowance, Settings.most_literals))
        except TooLarge:
            self._is_too_large = True
            return
        compile_kernel(self._encoding)
        self._structure = Structure(self._encoding)
        self._options = neighbourhoods_of(self._structure)
        self._seeds = self._generator.integers(2**62, size=2 * Settings.most_threads)

    def open(self, budget: Budget) -> None:
        self._budget = budget
        budget.open(Settings.step_seconds, 1, None, True)

    @property
    def is_spent(self) -> bool:
        return self._is_too_large or self.proven_optimal

    def turn(self, mark: float, _: Features) -> Stepper:
        def step() -> Work:
            self.tend(self._budget.workers.local.count)
            wait(self._tasks, min(Settings.step_seconds, max(mark - self._budget.spent, 0)))
            self.tend(len(self._tasks) * (self._budget.spent < mark))
            yield Progress.at(self.energy)

        return Until(lambda: self.is_spent or self._budget.spent >= mark, step)

    def welcome(self, best: Array, members: Array | None) -> None:
        ((distance, energy),), board = self._job.instance.ranks(best[None]), self._board
        if distance:
            board.near = best.copy() if self._workers else None  # The first is a random one.
        elif energy <= self.energy and energy < board.ceiling:
            self._best, self.energy, board.hint, board.ceiling = best.copy(), energy, best, energy

    def tend(self, threads: int) -> None:
        threads, board = min(threads, Settings.most_threads) * (not self.is_spent), self._board
        if threads != len(self._tasks):
            self._stop.set()
            wait(self._tasks)
        for task in self._tasks:
            if task.done():
                task.result()
        if threads != len(self._tasks):
            self._stop.clear()
            executor = ThreadPoolExecutor(max(threads, 1), "coldspin")
            self._tasks = [executor.submit(self._serve, k, threads) for k in range(threads)]
            executor.shutdown(wait=False)
        bound = board.bound  # A proof must not be seen before the solution that it rests on.
        if (best := board.best) is not None and best.energy < self.energy:
            self._best, self.energy = self._encoding.state(best.bounds), best.energy
        self.proven_optimal |= bound >= self.energy
        if self._job.pool is not None and math.isfinite(bound):
            self._job.pool.bounds["clause learning"] = int(bound)

    def _serve(self, thread: int, threads: int) -> None:
        """Even numbers are provers. All threads have one until there is a solution."""
        for turn in cycle(Settings.lone_turns):
            number = max(2 * thread - 1, 0) if threads > 1 else turn
            number = 2 * thread if self._board.ceiling == math.inf else number
            end = time.perf_counter() + Settings.step_seconds
            for _ in self._work(number):
                if self._stop.is_set() or time.perf_counter() > end:
                    break
            else:
                self._stop.wait(Settings.step_seconds)
            if self._stop.is_set() or self._board.bound >= self._board.ceiling:
                return

    def _work(self, number: int) -> Iterator[None]:
        if number not in self._workers:
            given = self._encoding, self._board, int(self._seeds[number])
            if number % 2:
                self._workers[number] = Improver(*given).work(self._structure, self._options)
            else:
                self._workers[number] = Prover(*given).work(7 * number)
        return self._workers[number]

    def states(self) -> Array:
        return self._best[None].copy()

    def best(self) -> Array:
        return self._best.copy()
