"""Adaptive large neighbourhood search (Hendel, 2022): which part of a program to solve next, and
how large."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..runtime.shares import Share
from .highs import Answer, Task
from .neighbourhoods import NEIGHBOURHOODS, Outlook, blocks, core
from .program import Program


class Settings:
    # A subproblem has this share of the time limit, within these seconds.
    share, least_seconds, most_seconds = 0.07, 0.1, 2.0
    # It has this many times as long until a state is feasible.
    first_patience = 4
    # One that finds nothing adds this share of its time to that of the next ones.
    patience = 0.04
    # The first has this many columns, and for each that the relaxation splits, these more: in a
    # core, and in any other.
    first_size, per_split = 40, (2, 0.25)
    # Among amounts, which split many more, any but a core begins with no more than these.
    first_amounts = 600
    # The next is this much larger if it was solved in a tenth of its time, solved, or not.
    resizing, least_size = (1.8, 1.2, 0.75), 8
    # A neighbourhood's recent seconds follow its share. This is how much they still count after
    # each of its turns, and the spread of the noise on its claim to the next.
    memory, luck = 0.9, 0.3
    # Its columns are chosen among this many of least reduced cost, which is quick.
    most_considered = 20_000


@dataclass(eq=False)
class Neighbourhood:
    order: Callable[[Outlook], Array]
    size: float = Settings.first_size
    share: Share = field(default_factory=Share)
    seconds: float = 0.0
    is_busy: bool = False


class Subproblem(NamedTuple):
    neighbourhood: Neighbourhood
    make: Callable[[], Task]
    is_all: bool
    """Whether it has all columns that reduced costs leave in doubt, so that it bounds the whole."""


class Subproblems:
    def __init__(self, program: Program, limit: float, generator: np.random.Generator) -> None:
        self._program, self._generator = program, generator
        self._has_amounts = bool(program.is_amount.any())
        self.unrounded: Array | None = None
        """A point with fractions, from which the next subproblem is to make a state."""
        orders = *NEIGHBOURHOODS, *[blocks] * self._has_amounts
        self._neighbourhoods = [Neighbourhood(order) for order in orders]
        self._seconds = min(
            max(Settings.share * limit, Settings.least_seconds), Settings.most_seconds
        )
        self._has_core = self._is_tight = False
        self.relaxation: tuple[Array, Array] | None = None
        """The values and the reduced costs of the linear relaxation."""

    def follow(self, values: Array, prices: Array, is_tight: bool) -> None:
        """Take in the relaxation. If it `is_tight`, its few split choices are worth a search."""
        self.relaxation, self._is_tight = (values, prices), is_tight
        if self._has_amounts and self.unrounded is None:
            self.unrounded = values
        split = int(
            (
                np.abs(values - self._program.rounded(values))[: _chosen_among(self._program)]
                > 1e-6
            ).sum()
        )
        for each in self._neighbourhoods:
            each.size = Settings.first_size + split * Settings.per_split[each.order is not core]
            if self._has_amounts and each.order is not core:
                each.size = min(each.size, Settings.first_amounts)

    def next(self, whole: Task) -> Subproblem | None:
        """Return a part of a task, if there is a relaxation or a start to go by."""
        if self.unrounded is not None:
            task = whole._replace(
                seconds=min(Settings.first_patience * self._seconds, whole.seconds)
            )
            make, self.unrounded = partial(_rounded, task, self.unrounded, self._is_tight), None
            return Subproblem(Neighbourhood(blocks), make, False)
        if (chosen := self._choose(whole.start is not None)) is None:
            return None
        program, chosen.is_busy = self._program, True
        is_free = program.lower < program.upper
        if self.relaxation is not None:
            values, prices = self.relaxation
            gap = whole.cutoff - program.offset - program.costs @ values
            is_free &= program.is_real | (
                np.abs(prices) <= gap + 1e-6 * np.abs(program.costs).max()
            )
        columns = np.flatnonzero(is_free[: _chosen_among(program)])
        chosen.size = min(chosen.size, len(columns))
        seconds = self._seconds * (Settings.first_patience if whole.start is None else 1)
        task = whole._replace(seconds=min(seconds, whole.seconds))
        make = partial(_part, task, chosen.order, int(chosen.size), columns, self.relaxation)
        return Subproblem(chosen, make, int(chosen.size) == len(columns))

    def _choose(self, has_start: bool) -> Neighbourhood | None:
        first, *others = self._neighbourhoods
        cores = [first] if self.relaxation is not None and not first.is_busy else []
        if cores and not (self._has_core or (self._has_amounts and has_start)):
            return first  # It grows until it has a state, which is often the best by far.

        def promise(each: Neighbourhood) -> float:
            rate = each.share.weight / (each.seconds + self._seconds / 10)
            return rate * self._generator.lognormal(0, Settings.luck)

        return max(cores + others * has_start, key=promise, default=None)

    def learn(self, own: Neighbourhood, answer: Answer, seconds: float, is_better: bool) -> None:
        own.share.record(is_behind=not is_better)
        own.seconds, own.is_busy = Settings.memory * own.seconds + seconds, False
        outcome = int(answer.seconds > self._seconds / 10) if answer.is_solved else 2
        # Pieces gain little from being solved together, for as long as they gain at all.
        outcome = 2 if own.order is blocks and is_better and outcome else outcome
        own.size = max(own.size * Settings.resizing[outcome], Settings.least_size)
        self._has_core |= own.order is core and (is_better or not answer.is_solved)
        self._seconds += Settings.patience * seconds * (not is_better)


def _chosen_among(program: Program) -> int:
    """Count the first columns, which a subproblem may hold. The others follow from those."""
    return len(program.costs) if program.is_amount.any() else program.n


def _rounded(task: Task, values: Array, chooses: bool) -> Task:
    """Set the amounts, with each split choice rounded up unless the subproblem `chooses` those."""
    program = task.program
    base = np.where(program.is_amount, values, np.ceil(values - 1e-6))
    is_free = program.is_amount | (chooses & (base > values + 1e-6))
    return task._replace(free=np.flatnonzero(is_free), base=base, start=None)


def _part(
    task: Task,
    order: Callable[[Outlook], Array],
    size: int,
    columns: Array,
    relaxation: tuple[Array, Array] | None,
) -> Task:
    program, start = task.program, task.start
    values, prices = relaxation or (start, np.zeros(len(program.costs)))
    assert values is not None
    base = program.rounded(values) if start is None or order is core else start
    if size < len(columns):
        if relaxation and order is not core:
            doubts = np.where(base == program.rounded(values), np.abs(prices), -1)[columns]
            columns = columns[np.argsort(doubts)[: max(Settings.most_considered, 4 * size)]]
        seen = Outlook.of(program, columns, (base, values, prices), task.seed)
        columns = columns[np.lexsort((seen.generator.random(len(columns)), order(seen)))[:size]]
    free = np.append(np.sort(columns), np.arange(_chosen_among(program), len(base)))
    fits = start is not None and np.delete(start == base, free).all()
    return task._replace(free=free, base=base, start=start if fits else None)
