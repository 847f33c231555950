"""The best states that several searches have found, by the instance's own energy."""

import math

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array

Rank = tuple[float, float]
"""How far a state is from feasible, and its energy."""

UNRANKED: Rank = math.inf, math.inf


class Elite:
    """Up to `size` distinct states, the best first. If one is feasible, all are."""

    def __init__(self, instance: Instance, size: int) -> None:
        self._instance, self._size = instance, size
        self._dtype = np.int32 if instance.graph else np.int8
        self.states, self._ranks = np.empty((0, instance.n), self._dtype), list[Rank]()

    def offer(self, states: Array) -> Rank:
        """It returns the best rank among these."""
        if not len(states):
            return UNRANKED
        ranks = self._instance.ranks(states)
        rows, every = [*self.states, *states.astype(self._dtype)], self._ranks + ranks
        kept, is_lost = dict[bytes, int](), min(every)[0] > 0
        for k in sorted(range(len(rows)), key=every.__getitem__):
            if len(kept) < self._size and (is_lost or not every[k][0]):
                kept.setdefault(rows[k].tobytes(), k)
        self.states = np.array([rows[k] for k in kept.values()])
        self._ranks = [every[k] for k in kept.values()]
        return min(ranks)

    @property
    def rank(self) -> Rank:
        return self._ranks[0] if self._ranks else UNRANKED

    @property
    def energy(self) -> float:
        """Of the best state, or infinity if that is infeasible."""
        return math.inf if self.rank[0] else self.rank[1]
