"""Weighted mini-buckets (Liu and Ihler, 2011), for problems too wide for variable elimination.

A bucket that is too large is split, so its messages only bound the truth from above. They still
tell a sequential sampler which values lead somewhere, and weights make up for the difference.
"""

import math
from collections.abc import Iterator

import numpy as np

from .. import costs
from ..arrays import Array
from .buckets import Bucket, Factor, draw_values
from .elimination import Elimination, batches, constant_of

# A probability that underflows must not be taken for an impossible one.
_TINY = 1e-300
# Most buckets are small, so the largest may have this many times an even share of the cells.
_FIRST_GUESS = 8


Scope = tuple[int, ...]


def _split(
    scopes: list[Scope], sizes: list[int], most_cells: float
) -> list[tuple[list[int], set[int]]]:
    """Split a bucket, and return each part's table places and variables. The largest tables go
    first, each into the part that it enlarges least."""
    parts: list[tuple[list[int], set[int]]] = []
    for place in sorted(range(len(scopes)), key=lambda place: -len(scopes[place])):
        growths = []
        for number, (_, joint) in enumerate(parts):
            growth = math.prod(sizes[turn] for turn in scopes[place] if turn not in joint)
            if growth == 1 or growth * math.prod(sizes[turn] for turn in joint) <= most_cells:
                growths.append((growth, number))
        if not growths:
            parts.append(([], set()))
        members, joint = parts[min(growths)[1] if growths else -1]
        members.append(place)
        joint.update(scopes[place])
    return parts or [([], set())]


def _total_cells(tables: list[list[Factor]], sizes: list[int], most_cells: float) -> int:
    scopes, total = [[table.turns for table in own] for own in tables], 0
    for turn in range(len(sizes)):
        for _, joint in _split(scopes[turn], sizes, most_cells):
            total += math.prod(sizes[other] for other in joint)
            left = tuple(sorted(joint - {turn}))
            scopes[min(left, default=-1)].append(left)
    return total


class MiniBuckets:
    """Buckets split to sum about `cells` cells at most, unless the tables alone have more."""

    def __init__(self, plan: Elimination, temperature: float, cells: float) -> None:
        self._plan, self._workers, sizes = plan, plan.session.budget.workers, plan.sizes
        self._buckets: list[list[Bucket]] = []
        tables, most = plan.tables(temperature), _FIRST_GUESS * cells / len(sizes)
        while most > 1 and (total := _total_cells(tables, sizes, most)) > cells:
            most *= min(cells / total, 0.5)
        for turn in range(len(sizes)):
            split = _split([table.turns for table in tables[turn]], sizes, most)
            parts = [Bucket(turn, [tables[turn][k] for k in places], sizes) for places, _ in split]
            if len(parts) > 1:
                self._match(parts)
            for bucket in parts:
                bucket.forward(self._workers, len(parts))
                tables[min(bucket.message.turns, default=-1)].append(bucket.message)
            self._buckets.append(parts)
        self.bound = constant_of(tables)
        """An upper bound on ln Z."""

    def _match(self, parts: list[Bucket]) -> None:
        """Shift weight among the parts until they agree on the variables that they share."""
        turns = parts[0].turn, *sorted(set.intersection(*(set(p.message.turns) for p in parts)))
        cells, power = math.prod(self._plan.sizes[turn] for turn in turns), len(parts)
        shifts, beliefs = [Factor(turns, np.zeros(cells)) for _ in parts], []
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
