"""How a search advances: by steps, between which its whole state is explicit.

A step is a generator, which yields to the loop after each piece of its work. Its locals are lost
in a break, so a step should be no longer than one would mind doing again.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .state import State, Stateful


class Progress(NamedTuple):
    """The temperature and the lowest current energy after each sweep of a piece of work."""

    temperatures: Array
    energies: Array
    best_energy: float = math.inf
    """The lowest energy seen, where that may not be among `energies`."""

    @classmethod
    def at(cls, energy: float, sweeps: int = 1) -> "Progress":
        """Report sweeps that have no temperature, and the lowest energy so far."""
        return cls(np.zeros(sweeps), np.full(sweeps, energy, float), energy)

    @property
    def lowest(self) -> float:
        return self.energies.min(initial=self.best_energy)


NO_PROGRESS = Progress.at(math.inf, 0)

Work = Iterator[Progress]
"""Pieces of work, each of at most `budget.piece` sweeps or other units."""


class Stepper(Stateful, ABC):
    """An algorithm that moves the states of a run, a step at a time.

    After a break it is built again from the same arguments, and then restored. So whatever its
    constructor takes from the budget or the states has to be `saved`.
    """

    @property
    @abstractmethod
    def is_done(self) -> bool: ...

    @abstractmethod
    def step(self) -> Work: ...

    def work(self) -> Work:
        """Take all the steps that are left."""
        while not self.is_done:
            yield from self.step()


class Until(Stepper):
    """A stepper that repeats a step until it is done. Its state lies elsewhere, as in an engine."""

    def __init__(self, is_done: Callable[[], object], step: Callable[[], Work]) -> None:
        self._is_done, self._step = is_done, step

    @property
    def is_done(self) -> bool:
        return bool(self._is_done())

    def step(self) -> Work:
        return self._step()


class Once(Until):
    """A stepper that takes a single step."""

    saved = ("_is_taken",)

    def __init__(self, step: Callable[[], Work]) -> None:
        super().__init__(lambda: self._is_taken, step)
        self._is_taken = False

    def step(self) -> Work:
        yield from self._step()
        self._is_taken = True


class Series(Stepper):
    """Steppers that follow each other. Each is built when its time comes."""

    saved = "_number", "_current"

    def __init__(self, *builders: Callable[[], Stepper]) -> None:
        self._builders, self._number = builders, 0
        self._current: Stepper | None = None

    @property
    def is_done(self) -> bool:
        return self._number == len(self._builders)

    def step(self) -> Work:
        self._current = self._current or self._builders[self._number]()
        if not self._current.is_done:
            yield from self._current.step()
        if self._current.is_done:
            self._number, self._current = self._number + 1, None

    def restore(self, state: State) -> None:
        if state["_current"] is not None:
            self._current = self._builders[state["_number"]]()
        super().restore(state)
