"""Exhaustive search: every state, in constant memory."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..checks import strict_settings
from ..engine.blocks import MAX_UNITS, SECONDS_PER_STATE, block_terms, numbered_bits
from ..errors import InputError
from ..kernels.enumeration import BLOCK_BITS, BLOCK_SIZE, keep_lowest
from ..kernels.jit import Array
from ..kernels.packing import aligned_zeros
from ..problem.blackbox import BlackBox
from ..problem.coefficients import magnitude
from ..problem.problem import Formula
from ..runtime.run import Job, Method, Run, Steps
from . import function_scan

# States kept beyond the reads, in case the exact energies rank them otherwise.
_SPARE_STATES = {"i": 0, "f": 16, "O": 4096}


@strict_settings
@dataclass(frozen=True)
class Exhaustive(Method):
    """Visit every state of up to 40 free variables. The reads are the lowest states."""

    name: ClassVar[str] = "exhaustive"

    def start(self, job: Job) -> Run:
        model, limit = job.model, MAX_UNITS
        if isinstance(model, BlackBox):
            limit = function_scan.MAX_UNITS[model.user.vectorized]
        if model.n > limit:
            raise InputError(
                f"Exhaustive search of {model.n} free variables would visit 2^{model.n} states "
                f"and cannot finish; the limit is {limit} variables. Use annealing, or clamp some "
                "variables."
            )
        if isinstance(model, BlackBox):
            return function_scan.FunctionScan(model, job)
        return _Enumeration(model, job)


class _Enumeration(Run):
    """A step is a block of states. Each thread keeps a heap of the lowest that it has seen."""

    def __init__(self, model: Formula, job: Job) -> None:
        self._job, self._model = job, model
        self._num_states = 2**model.n
        self.reads = min(job.num_reads or 1, self._num_states)
        self._kept = min(self.reads + _SPARE_STATES[model.dtype.kind], self._num_states)
        # Only integers whose sum overflows int64 lose their lowest bits.
        self._shift = 0
        if model.dtype == object:
            total = sum(magnitude(group.coefficients) for group in model.over_literals())
            self._shift = max(int(total).bit_length() - 61, 0)
        dtype = np.float64 if model.dtype.kind == "f" else np.int64
        self._terms = block_terms(model, dtype, self._shift)
        self._blocks = self.total_steps = max(self._num_states >> BLOCK_BITS, 1)
        self._blocks_done = 0
        self.step_seconds = BLOCK_SIZE * SECONDS_PER_STATE
        self.streams = 4
        self._memory: dict[int, tuple[Array, Array, Array]] = {}

        self._starts = self._bits(np.zeros(1, np.int64)) if job.starts is None else job.starts
        self.start_energy = float(self._model.evaluate(self._starts).min())
        self._visit(0, 0, np.empty(0, self._terms.by_lane.dtype))

    def _visit(self, worker: int, first_block: int, lowest: Array) -> None:
        if worker not in self._memory:
            dtype = self._terms.by_lane.dtype
            highest = np.inf if dtype.kind == "f" else np.iinfo(np.int64).max
            heap = np.full(self._kept, highest, dtype), np.full(self._kept, -1)
            self._memory[worker] = aligned_zeros((BLOCK_SIZE,), dtype.type), *heap
        keep_lowest(self._terms, self._num_states, first_block, *self._memory[worker], lowest)

    def advance(self, steps: int, affordable: int | None) -> Steps:
        done = self._blocks_done
        lowest = np.empty(min(steps, self._blocks - done), self._terms.by_lane.dtype)
        self._job.workers.share(
            len(lowest),
            len(lowest) * self.step_seconds,
            lambda worker, first, end: self._visit(worker, done + first, lowest[first:end]),
        )
        self._blocks_done += len(lowest)
        self.finished = self._blocks_done == self._blocks
        self.proven_optimal = self.finished and self._rounding_hides_nothing()
        return Steps(np.zeros(len(lowest)), lowest * 2.0**self._shift)

    def _lowest(self) -> tuple[Array, Array]:
        """The kept states as bits, and their energies as the kernel saw them, lowest first."""
        _, energies, numbers = (
            np.concatenate(arrays) for arrays in zip(*self._memory.values(), strict=True)
        )
        order = np.lexsort((numbers, energies))[: self._kept]
        order = order[numbers[order] >= 0]
        return self._bits(numbers[order]), energies[order]

    def _bits(self, numbers: Array) -> Array:
        return numbered_bits(numbers, self._model.n, self._model.vartype == "spin")

    def _rounding_hides_nothing(self) -> bool:
        if self._shift == 0 or self._kept == self._num_states:
            return True
        bits, energies = self._lowest()
        least_unkept = (int(energies[-1]) - self._model.num_terms) << self._shift
        return bool(self._model.evaluate(bits).min() <= least_unkept)

    def states(self) -> Array:
        bits = self._lowest()[0]
        if len(bits) == 0:
            return self._starts[: self.reads].copy()
        if len(bits) > self.reads:
            bits = bits[np.argsort(self._model.evaluate(bits), kind="stable")[: self.reads]]
        return bits

    def best(self) -> Array:
        bits = np.concatenate([self._lowest()[0], self._starts])
        return bits[self._model.evaluate(bits).argmin()].copy()
