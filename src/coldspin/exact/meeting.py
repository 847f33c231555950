"""All solutions of some equalities over bits, by meeting in the middle.

The rows are mixed into one of 64 bits, which has their solutions and almost never another.
"""

import numpy as np

from .. import costs
from ..arrays import Array, numbered_bits
from ..problem.constraints import Inequalities
from .kernels.meeting import Half, HashTable, meet


class Settings:
    # With about 2^3 sums of a quarter in each class, the inner loops are worth entering and the
    # table stays in the cache.
    class_bits = 3
    # Classes are uneven, so a table has this many times the room that the mean needs.
    room = 4
    # Of one class. With more, equalities are not what makes a problem hard.
    most_matches = 1024


def _class_bits(n: int) -> int:
    return max(n // 4 - Settings.class_bits, 0)


def meeting_seconds(n: int) -> float:
    return (2.0 ** (n // 2) + 2.0 ** (n - n // 2)) * costs.MET_SUM


class Meeting:
    def __init__(self, equalities: Inequalities, n: int) -> None:
        factors = np.random.default_rng(0).bit_generator.random_raw(
            len(equalities.lower)
        ) | np.uint64(1)
        weights = np.zeros(n, np.uint64)
        hashed = equalities.values.astype(np.uint64) * factors[equalities.owners]
        np.add.at(weights, equalities.units, hashed)
        self._target = factors @ equalities.lower.astype(np.uint64)
        self.classes = 2 ** _class_bits(n)
        self._bits, lists, starts = [], [], []
        for quarter in np.array_split(weights, 4)[::-1]:
            bits = numbered_bits(np.arange(2 ** len(quarter)), len(quarter))
            residues = (sums := bits.astype(np.uint64) @ quarter) % np.uint64(self.classes)
            order = np.argsort(residues, kind="stable")
            self._bits.append(bits[order])
            lists.append(sums[order])
            starts.append(
                np.searchsorted(residues[order], np.arange(self.classes + 1)).astype(np.uint32)
            )
        self._halves = Half(lists[0], lists[1], starts[1]), Half(lists[2], lists[3], starts[3])
        self._mean, self.is_complete = len(lists[0]) * len(lists[1]) // self.classes, True

    def solutions(self, residues: range) -> Array:
        """Return the solutions in some classes of residues, as rows of bits."""
        room = Settings.room * self._mean + 2
        table = HashTable(
            np.empty(Settings.room * self._mean, np.uint32),
            np.empty((room, 3), np.uint32),
            np.empty(room, np.uint64),
            np.empty((Settings.most_matches, 4), np.uint32),
        )
        matches = [table.matches[:0]]
        for residue in residues:
            count, is_whole = meet(*self._halves, self._target, np.uint64(residue), table)
            matches.append(table.matches[:count].copy())
            if not is_whole:
                self.is_complete = False
        places = np.concatenate(matches).T
        return np.hstack([bits[own] for bits, own in zip(self._bits, places, strict=True)][::-1])
