"""The buckets of variable elimination, with their forward pass, backward pass and draws."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .. import costs
from ..arrays import Array
from ..runtime.workers import Workers, even_ranges
from .kernels.elimination import WIDTH, look_up, sum_out, transfer

# A piece of cells fits the second-level cache, and the offsets of a run the first.
_PIECE, _RUN = 2**15, 2**9
# The backward pass is cut into this many parts at most, whatever the number of threads.
_PARTS = 4
# Tables are added up beforehand while their sum is this many times smaller than the message.
_SMALL = 16


class Factor:
    """Log-weights over variables that are named by their turn. The first to go changes slowest."""

    __slots__ = "belief", "logs", "turns"

    def __init__(self, turns: tuple[int, ...], logs: Array) -> None:
        self.turns, self.logs = turns, logs
        self.belief: Array | None = None
        """The probability of each cell, in the backward pass, for a table that a bucket left."""


def _padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


class Bucket:
    """Tables that all begin with the variable `turn`. Summing it out leaves `message`."""

    def __init__(self, turn: int, tables: list[Factor], sizes: Sequence[int]) -> None:
        self.turn, self.tables, self._sizes = turn, tables, sizes
        scope = sorted({other for table in tables for other in table.turns[1:]})
        self._axes = {other: axis for axis, other in enumerate(scope)}
        shape, self._run = [sizes[other] for other in scope], 1
        for size in reversed(shape):
            if self._run > 1 and self._run * size > _RUN:
                break
            self._run *= size
        self._shape, self.count = np.array(shape, np.int64), math.prod(shape)
        self._piece = max(_PIECE // (sizes[turn] * self._run), 1) * self._run
        self._seconds = self.count * sizes[turn] * costs.TABLE_CELL
        self._terms: list[tuple[Factor, Array]] = []
        for table in self._with_small_ones_added() if self.count > self._piece else tables:
            self.add(table)
        self.message = Factor(tuple(scope), np.empty(0))

    def _with_small_ones_added(self) -> list[Factor]:
        """Return the tables with the small ones added up, as each costs a pass over all cells."""
        first, *others = sorted(self.tables, key=lambda table: len(table.logs))
        while others:
            turns = sorted({*first.turns, *others[0].turns})
            if math.prod(self._sizes[turn] for turn in turns) > self.count / _SMALL:
                break
            a, b = (
                table.logs.reshape([self._sizes[t] if t in table.turns else 1 for t in turns])
                for table in (first, others.pop(0))
            )
            first = Factor(tuple(turns), (a + b).ravel())
        return [first, *others]

    def _strides_of(self, turns: Sequence[int]) -> Array:
        strides, stride = np.zeros(len(self._axes), np.int64), 1
        for other in reversed(turns):
            strides[self._axes[other]] = stride
            stride *= self._sizes[other]
        return strides

    def add(self, table: Factor) -> None:
        """Add a table over some of the bucket's variables."""
        self._terms.append((table, self._strides_of(table.turns[1:])))

    def _pieces(self, first: int, end: int, power: float) -> Iterator[tuple[slice, Array, Array]]:
        """Yield runs of the message's cells, with their log-weights and each value's share."""
        offsets = np.empty(self._run, np.uint32)
        for start in range(first, end, self._piece):
            stop = min(start + self._piece, end)
            sums = np.zeros((self._sizes[self.turn], _padded(stop - start)))
            for table, strides in self._terms:
                transfer(table.logs, strides, self._shape, start, stop, offsets, sums, False)
            if power != 1:
                sums *= power
            sum_out(sums, logs := np.empty(sums.shape[1]))
            yield slice(start, stop), logs[: stop - start], sums

    def forward(self, workers: Workers, power: float = 1) -> None:
        """Fill in the message. The weights are raised to `power`, and their sum to its inverse."""
        out = self.message.logs = np.empty(self.count)

        def work(_: int, first: int, end: int) -> None:
            span = first * self._piece, min(end * self._piece, self.count)
            for cells, logs, _shares in self._pieces(*span, power):
                out[cells] = logs if power == 1 else logs / power

        if self.count <= self._piece:
            return work(0, 0, 1)
        workers.share(-(-self.count // self._piece), self._seconds, work)

    def backward(
        self, workers: Workers, belief: Array, targets: Sequence[Factor], power: float = 1
    ) -> Array:
        """From the probability of each cell of the message, set the beliefs of tables over some
        of the same variables, and return the probability of each value."""
        strides = [self._strides_of(table.turns[1:]) for table in targets]
        parts = [(0, self.count)]
        if self.count > _PARTS * self._piece and self.count > self._run:
            step = self.count // self._shape[0]
            parts = [(a * step, b * step) for a, b in even_ranges(self._shape[0], _PARTS)]
        beliefs = [np.zeros(len(table.logs)) for table in targets]

        def work(part: tuple[int, int]) -> list[Array]:
            """Sum one range of the first variable. A table without it needs a sum per part."""
            sums = [
                np.zeros(len(shared)) if part[0] and not own[0] else shared
                for shared, own in zip(beliefs, strides, strict=True)
            ]
            offsets, marginal = np.empty(self._run, np.uint32), np.zeros(self._sizes[self.turn])
            for cells, logs, shares in self._pieces(*part, power):
                shares[:, : len(logs)] *= belief[cells]
                marginal += shares[:, : len(logs)].sum(axis=1)
                for total, own in zip(sums, strides, strict=True):
                    transfer(
                        total, own, self._shape, cells.start, cells.stop, offsets, shares, True
                    )
            return [*sums, marginal]

        first, *rest = workers.map(work, parts, self._seconds / len(parts))
        for others in rest:
            for total, other in zip(first, others, strict=True):
                if other is not total:
                    total += other
        for table, total in zip(targets, beliefs, strict=True):
            table.belief = total
        return first[-1]

    def _look_up(
        self, table: Factor, strides: Array, values: Array, some: slice, sums: Array
    ) -> None:
        places = np.empty(some.stop - some.start, np.uint32)
        scope = np.array(self.message.turns, np.int64)
        look_up(table.logs, strides, scope, values, some.start, places, sums)


def draw_values(buckets: Sequence[Bucket], values: Array, some: slice, uniform: Array) -> Array:
    """Draw the variable of these buckets in some columns of `values`, given all later ones.

    Return how far the logarithm of its total weight lies above what the messages promised. For one
    bucket that is zero.
    """
    turn, count = buckets[0].turn, some.stop - some.start
    sums, promised = np.zeros((buckets[0]._sizes[turn], _padded(count))), np.zeros((1, count))
    for bucket in buckets:
        for table, strides in bucket._terms:
            bucket._look_up(table, strides, values, some, sums)
        if len(buckets) > 1:
            strides = bucket._strides_of(bucket.message.turns)
            bucket._look_up(bucket.message, strides, values, some, promised)
    sum_out(sums, logs := np.empty(sums.shape[1]))
    for value in range(1, len(sums)):  # NumPy's own cumsum is slow along a short first axis.
        sums[value] += sums[value - 1]
    picks = (sums[:-1, :count] <= uniform * sums[-1, :count]).sum(axis=0, dtype=values.dtype)
    values[turn, some] = picks
    if len(buckets) == 1:
        return promised[0]
    return logs[:count] - np.where(np.isinf(promised[0]), 0, promised[0])
