"""Weighted mini-buckets (Liu and Ihler, 2011), for problems too wide for variable elimination.

A bucket that is too large is split, so its messages only bound the truth from above. They still
tell a sequential sampler which values lead somewhere, and weights make up for the difference.
"""

import math
from collections.abc import Iterator

import numpy as np

from .. import costs
from ..arrays import Array
from .buckets import Bucket, Table, draw_values
from .elimination import Elimination, batches, constant_of

# A probability that underflows must not be taken for an impossible one.
_TINY = 1e-300


class MiniBuckets:
    """No bucket adds up more than `most_cells`, unless one table does."""

    def __init__(self, plan: Elimination, temperature: float, most_cells: float) -> None:
        self._plan, self._workers = plan, plan.session.budget.workers
        self._buckets: list[list[Bucket]] = []
        tables = plan.tables(temperature)
        for turn in range(len(plan.sizes)):
            parts = [
                Bucket(turn, some, plan.sizes) for some in self._split(tables[turn], most_cells)
            ]
            if len(parts) > 1:
                self._match(parts)
            for bucket in parts:
                bucket.forward(self._workers, len(parts))
                tables[min(bucket.message.turns, default=-1)].append(bucket.message)
            self._buckets.append(parts)
        self.bound = constant_of(tables)
        """On ln Z, from above."""

    def _split(self, tables: list[Table], most_cells: float) -> list[list[Table]]:
        """The largest first, each into the part that it enlarges least."""
        sizes, parts, scopes = self._plan.sizes, list[list[Table]](), list[set[int]]()
        for table in sorted(tables, key=lambda table: -len(table.logs)):
            growths = []
            for number, scope in enumerate(scopes):
                growth = math.prod(sizes[turn] for turn in table.turns if turn not in scope)
                if growth == 1 or growth * math.prod(sizes[turn] for turn in scope) <= most_cells:
                    growths.append((growth, number))
            if growths:
                parts[number := min(growths)[1]].append(table)
                scopes[number].update(table.turns)
            else:
                parts.append([table])
                scopes.append(set(table.turns))
        return parts or [[]]

    def _match(self, parts: list[Bucket]) -> None:
        """Shift weight among the parts until they agree on the variables that they share."""
        turns = parts[0].turn, *sorted(set.intersection(*(set(p.message.turns) for p in parts)))
        cells, power = math.prod(self._plan.sizes[turn] for turn in turns), len(parts)
        shifts, beliefs = [Table(turns, np.zeros(cells)) for _ in parts], []
        for bucket, shift in zip(parts, shifts, strict=True):
            bucket.forward(self._workers, power)
            if (top := bucket.message.logs.max()) == -math.inf:
                return
            bucket.backward(
                self._workers, np.exp(power * (bucket.message.logs - top)), [shift], power
            )
            assert shift.belief is not None
            beliefs.append(np.log(shift.belief + _TINY))
        for bucket, shift, own in zip(parts, shifts, beliefs, strict=True):
            shift.logs, shift.belief = (np.mean(beliefs, axis=0) - own) / power, None
            bucket.add(shift)

    def steps(self, values: Array, logs: Array, generator: np.random.Generator) -> Iterator[None]:
        """Draw one variable after another for each column of `values`, and add to its log-weight.
        The caller may resample wherever this pauses."""
        pieces = batches(0, len(logs))
        for parts in reversed(self._buckets):
            uniform = generator.random(len(logs))

            def work(some: slice, parts: list[Bucket] = parts, uniform: Array = uniform) -> None:
                logs[some] += draw_values(parts, values, some, uniform[some])

            work(pieces[0])  # Compiles on this thread.
            self._workers.map(work, pieces[1:], pieces[0].stop * costs.GUIDED_VALUE)
            if len(parts) > 1:
                yield
