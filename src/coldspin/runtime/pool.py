"""The best states and the bounds that all searches of a problem have found."""

import math

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array
from ..problem.verdict import Conflict
from .state import Stateful

Rank = tuple[float, float]
"""A state's distance from feasibility, and its energy."""

UNRANKED: Rank = math.inf, math.inf


def energy_of(rank: Rank) -> float:
    """Return the energy of a feasible state, and infinity for any other."""
    return math.inf if rank[0] else rank[1]


class Pool(Stateful):
    """Up to `size` distinct states, the best first, ranked by the instance's own energy.

    If one is feasible, all are.
    """

    saved = "states", "_ranks", "is_exhausted"

    def __init__(self, instance: Instance, size: int) -> None:
        self._instance, self.size = instance, size
        self.states: Array = np.empty((0, instance.n), instance.dtype)
        self._ranks: list[Rank] = []
        self.is_exhausted = False
        """Whether some search has accounted for every state."""
        self.bounds: dict[str, float] = {}
        """Lower bounds on the energy, by their source, which may take one back."""
        self.conflict: Conflict | None = None
        self.relaxation: tuple[Array, Array] | None = None
        """The values and the reduced costs of the linear relaxation."""

    def offer(self, states: Array, ranks: list[Rank] | None = None) -> Rank:
        """Keep those of the states that are good enough, and return the best rank among them."""
        if not len(states):
            return UNRANKED
        ranks = ranks or self._instance.ranks(states)
        rows, every = [*self.states, *states.astype(self.states.dtype)], self._ranks + ranks
        kept, is_lost = dict[bytes, int](), min(every)[0] > 0
        for k in sorted(range(len(rows)), key=every.__getitem__):
            if len(kept) < self.size and (is_lost or not every[k][0]):
                kept.setdefault(rows[k].tobytes(), k)
        self.states = np.array([rows[k] for k in kept.values()])
        self._ranks = [every[k] for k in kept.values()]
        return min(ranks)

    @property
    def rank(self) -> Rank:
        return self._ranks[0] if self._ranks else UNRANKED

    @property
    def energy(self) -> float:
        return energy_of(self.rank)

    @property
    def bound(self) -> float:
        return max(self.bounds.values(), default=-math.inf)
