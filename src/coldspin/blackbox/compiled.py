"""Replicas of a function from `numba.njit`, which sweep inside a kernel on all threads."""

import math
import time

import numpy as np

from ..arrays import Array
from ..jit.simd.acceptance import Rule
from ..replicas.base import Setup
from ..replicas.compiled import GAP_BYTES
from ..replicas.kernels.chains import Chains, Sweeps
from ..runtime.budget import Pace
from ..runtime.oracle import UNSCORED
from ..signals import postponed_signals
from .kernels import Function, visit_function
from .replicas import FunctionReplicas
from .wrapping import compiled_form


class Settings:
    # A kernel cannot be interrupted, so it gets visits for this many seconds at a time, and at most
    # this many times as many as it has been timed on.
    seconds, growth = 0.02, 8


class CompiledReplicas(FunctionReplicas):
    saved = "_sweeps", "_key"

    def __init__(self, setup: Setup, starts: Array) -> None:
        super().__init__(setup, starts)
        assert setup.instance.box is not None
        self._code, self._workers = compiled_form(setup.instance.box.user), setup.workers
        self._sweeps, self._key = 0, int(setup.generator.bit_generator.random_raw())
        self._pace, self.streams = Pace(1.0), self.size

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        box, oracle = setup.instance.box, setup.oracle
        if box is None or oracle is None or not oracle.is_free or setup.moves.pairs:
            return math.inf
        # A probe needs the cost of each move, and comes after compiling so as not to time that.
        if compiled_form(box.user) is None or setup.purpose == "probe":
            return math.inf
        return super().cost(setup, size) / 2

    @classmethod
    def default_size(cls, setup: Setup, timed: int | None) -> int:
        return super().default_size(setup, timed) if timed is None else setup.workers.count

    def sweep(self, temperatures: Array) -> Array:
        oracle, space, moves, n = self._oracle, self._space, self._moves, self.n
        if not len(space.free):
            return super().sweep(temperatures)
        tables = space.moves, self._conversion, space.free
        function = Function(self._code.address, *tables, UNSCORED, moves.at_random)
        rule = Rule(moves.gibbs, self._damping)
        sweeps = Sweeps(np.array(temperatures, float), self._sweeps, np.uint64(self._key), rule)
        # Padding keeps two threads off one cache line.
        states = np.pad(self._states, ((0, 0), (0, GAP_BYTES)))
        energies = np.repeat(self._scores.astype(float)[:, None], GAP_BYTES // 8, axis=1)
        best = self._states.copy(), np.full(self.size, float(min(oracle.best_energy, UNSCORED)))
        chains = Chains(states, energies, *best)
        lowest = np.full((self._workers.threads, len(temperatures)), math.inf)
        try:
            self._share_out(function, chains, sweeps, lowest)
        finally:
            self._sweeps += len(temperatures)
            self._states, self._scores = states[:, :n].copy(), energies[:, 0].astype(object)
            if best[1].min() < min(oracle.best_energy, UNSCORED):
                oracle.score(best[0][best[1].argmin()])
        reached = lowest.min(axis=0)
        reached[reached == math.inf] = energies[:, 0].min()  # The sweeps that a limit cut short.
        return np.where(reached < UNSCORED, reached, math.inf)

    def _share_out(self, function: Function, chains: Chains, sweeps: Sweeps, lowest: Array) -> None:
        oracle, pace, faults = self._oracle, self._pace, list[Array]()
        visits, total = (0, 0), len(sweeps.temperatures) * len(function.free)

        def work(worker: int, first: int, end: int) -> None:
            trial = np.empty(self.n + GAP_BYTES, self._states.dtype)[: self.n]
            values = np.empty(len(function.conversion[0]) + GAP_BYTES, np.int64)[:-GAP_BYTES]
            given = function, chains, sweeps, visits, (first, end), trial, values, lowest[worker]
            if not visit_function(*given):
                faults.append(trial)

        work(0, 0, 0)  # Compiles on this thread.
        while visits[1] < total and not oracle.is_done():
            count = max(
                min(int(Settings.seconds / pace.seconds), int(Settings.growth * pace.work)), 1
            )
            visits, began = (visits[1], min(visits[1] + count, total)), time.perf_counter()
            count = visits[1] - visits[0]
            with postponed_signals():
                self._workers.share(
                    self.size, count * pace.seconds * min(self.size, self._workers.count), work
                )
                oracle.calls += count * self.size
            pace.record(count, time.perf_counter() - began)
            if faults:
                oracle.score(faults[0])  # Called from Python, the function raises its exception.
                raise RuntimeError("The function raised an exception for a state only once.")
