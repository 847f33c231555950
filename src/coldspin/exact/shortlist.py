"""The lowest states of an enumeration, ranked by exact energy and then by number."""

import numpy as np

from ..analysis.kernels.linear import INFEASIBLE
from ..arrays import Array
from ..problem.coefficients import joined
from ..runtime.state import Stateful
from ..runtime.workers import Workers
from .enumerator import Enumerator

# This many blocks fit the second-level cache.
_BATCH = 16


class Shortlist(Stateful):
    saved = "_parts", "_waiting", "_bar"

    def __init__(self, enumerator: Enumerator, size: int) -> None:
        self._enumerator, self._size = enumerator, size
        self._parts, self._waiting = [(np.empty(0, np.int64), np.empty(0, np.int64))], 0
        self._bar: tuple[int, int] = np.iinfo(np.int64).max, 0
        """The first limb and the number that a state has to beat."""

    def add(self, numbers: Array, scores: Array) -> None:
        self._parts.append((numbers, scores))
        self._waiting += len(numbers)

    def ranked(self) -> tuple[Array, Array]:
        """Return the numbers and the scores, lowest first."""
        if len(self._parts) > 1:
            numbers, scores = (np.concatenate(arrays) for arrays in zip(*self._parts, strict=True))
            order = np.argsort(numbers)
            order = order[np.argsort(scores[order], kind="stable")[: self._size]]
            self._parts, self._waiting = [(numbers[order], scores[order])], 0
        return self._parts[0]

    def trim(self) -> bool:
        """Drop the states that cannot be among the lowest, once enough have come to be worth it."""
        return 4 * self._waiting >= self._size and len(self.ranked()[0]) == self._size

    def _admits(self, limbs: Array, numbers: Array) -> Array:
        least = np.where(limbs < INFEASIBLE, limbs - self._enumerator.slack, limbs)
        return (least < self._bar[0]) | ((least == self._bar[0]) & (numbers < self._bar[1]))

    def scan(self, first: int, end: int, workers: Workers) -> Array:
        """Scan a range of blocks whose terms are known. Return each one's least first limb."""
        minima, size = self._enumerator.minima(first, end, workers), self._enumerator.size
        # The best block sets a bar that few of the others pass.
        self._look_into(first + (best := np.array([minima.argmin()])))
        if len(minima) == 1:
            return minima
        waiting = np.flatnonzero(self._admits(minima, np.arange(first, end) * size))
        waiting = waiting[waiting != best]
        waiting = waiting[np.argsort(minima[waiting], kind="stable")]
        for at in range(0, len(waiting), _BATCH):
            batch = waiting[at : at + _BATCH]
            if not (admitted := self._admits(minima[batch], (first + batch) * size)).any():
                break
            self._look_into(first + batch[admitted])
        return minima

    def _look_into(self, blocks: Array) -> None:
        enumerator = self._enumerator
        limbs, exponents, feasible = enumerator.energies(blocks)
        numbers = enumerator.numbers(blocks)
        kept = np.flatnonzero(self._admits(limbs[0], numbers))
        if len(kept) > self._size:
            last = int(np.partition(limbs[0][kept], self._size - 1)[self._size - 1])
            kept = kept[limbs[0][kept] <= last + 2 * enumerator.slack * (last < INFEASIBLE)]
        scores = limbs[0][kept]
        if len(limbs) > 1:
            counts = True if feasible is None else feasible[kept]
            scores = joined([scores, *(limb[kept] * counts for limb in limbs[1:])], exponents)
        self.add(numbers[kept], scores)
        if self.trim():
            numbers, scores = self.ranked()
            self._bar = int(scores[-1]) >> (exponents[0] - exponents[-1]), int(numbers[-1])
