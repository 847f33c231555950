"""Exhaustive search: every state, in constant memory."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..checks import strict_settings
from ..errors import InputError
from ..kernels.enumeration import BLOCK_BITS, BLOCK_SIZE, WIDTH, BlockTerms, keep_lowest
from ..kernels.jit import Array
from ..kernels.packing import aligned_zeros
from ..problem.coefficients import magnitude
from ..problem.polynomial import Polynomial
from ..runtime.run import Job, Method, Run, Steps

MAX_UNITS = 40

_SECONDS_PER_STATE = 5e-10
# States kept beyond the reads, in case the exact energies rank them otherwise.
_SPARE_STATES = {"i": 0, "f": 16, "O": 4096}


@strict_settings
@dataclass(frozen=True)
class Exhaustive(Method):
    """Visit every state of up to 40 free variables. The reads are the lowest states."""

    name: ClassVar[str] = "exhaustive"

    def start(self, job: Job) -> Run:
        if job.model.n > MAX_UNITS:
            raise InputError(
                f"Exhaustive search of {job.model.n} free variables would visit 2^{job.model.n} "
                f"states and cannot finish; the limit is {MAX_UNITS} variables. Use annealing, or "
                "clamp some variables."
            )
        return _Enumeration(job)


def _block_terms(model: Polynomial, shift: int) -> BlockTerms:
    groups = model.groups or [model.of_degree(0)]
    masks = np.concatenate([(1 << group.units.astype(np.int64)).sum(axis=1) for group in groups])
    values = np.concatenate([group.coefficients for group in groups])
    if model.dtype == object:
        values = (values >> shift).astype(np.int64)
    rows = masks % BLOCK_SIZE // WIDTH
    order = np.argsort(rows, kind="stable")
    row_starts = np.searchsorted(rows[order], np.arange(BLOCK_SIZE // WIDTH + 1))
    masks, values = masks[order], values[order, None]
    in_lanes = masks[:, None] % WIDTH
    active, spin = in_lanes & np.arange(WIDTH), model.vartype == "spin"
    by_lane = aligned_zeros(active.shape, values.dtype.type)
    if spin:
        by_lane[:] = np.where(np.bitwise_count(active) & 1, -values, values)
    else:
        by_lane[:] = np.where(active == in_lanes, values, 0)
    return BlockTerms(row_starts.astype(np.uint64), masks >> BLOCK_BITS, by_lane, spin)


class _Enumeration(Run):
    """A step is a block of states. Each thread keeps a heap of the lowest that it has seen."""

    def __init__(self, job: Job) -> None:
        self._job, self._model = job, job.model
        self._num_states = 2**job.model.n
        self.reads = min(job.num_reads or 1, self._num_states)
        self._kept = min(self.reads + _SPARE_STATES[job.model.dtype.kind], self._num_states)
        # Only integers whose sum overflows int64 lose their lowest bits.
        self._shift = 0
        if job.model.dtype == object:
            self._shift = (
                int(sum(magnitude(g.coefficients) for g in job.model.groups)).bit_length() - 61
            )
        self._terms = _block_terms(job.model, self._shift)
        self._blocks = self.total_steps = max(self._num_states >> BLOCK_BITS, 1)
        self._blocks_done = 0
        self.step_seconds = BLOCK_SIZE * _SECONDS_PER_STATE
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
        octets = numbers.astype("<u8").view(np.uint8).reshape(len(numbers), 8)
        bits = np.unpackbits(octets, axis=1, count=self._model.n, bitorder="little").view(np.int8)
        return 1 - bits if self._model.vartype == "spin" else bits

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
