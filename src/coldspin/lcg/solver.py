"""One solver of an encoding, with the arrays that its kernel works in."""

import math

import numpy as np

from ..arrays import Array
from .encoding import Encoding
from .kernels import trail
from .kernels.activity import Activity
from .kernels.clauses import ROOM, START
from .kernels.conflicts import Notes
from .kernels.literals import TRUE, side_of
from .kernels.search import ACTIVE, FURTHER, NEW, Plan, search
from .kernels.trail import Store

NO_TARGETS = np.empty(0, np.int64)


class Settings:
    # Room for events, for stored reasons and for learnt literals, beyond what grows with the
    # problem. Pages that are never touched take no memory.
    events, reasons, literals = 2**20, 2**22, 2**22
    # It forgets half of what it has learnt when it first has this many clauses.
    first_clauses = 2000


def _padded(given: Array, more: int) -> Array:
    padded = np.empty(len(given) + more, np.int64)
    padded[: len(given)] = given
    return padded


class Solver:
    def __init__(self, encoding: Encoding) -> None:
        start, self._ordered = encoding.start, side_of(encoding.views[encoding.decisions]) >> 1
        sides, constraints = len(start.bounds), len(start.constraints)
        counts, lists = np.zeros(trail.COUNTS, np.int64), np.zeros((sides, 4), np.int64)
        lists[:, ROOM], lists[1:, START] = start.watch_counts, start.watch_counts.cumsum()[:-1]
        counts[trail.WATCHED], counts[trail.FILLED] = start.watch_counts.sum(), len(start.clauses)
        rows, queues = len(start.network.limits), np.zeros((2, constraints + 1), np.int64)
        for lane, own in enumerate([range(rows), range(rows, constraints)]):
            queues[lane, : len(own)], counts[trail.TAILS + lane] = own, len(own)
        counts[trail.FORGET_AT], events = Settings.first_clauses, Settings.events + 4 * sides
        longest = sides + 2 * len(start.globals) + len(start.clauses) + 64
        self._network, self._counts = start.network, counts
        self._store = Store(
            counts,
            start.bounds.copy(),
            start.bounds.copy(),
            np.full(sides, -1),
            np.zeros((events, trail.NEED + 2), np.int64),
            np.zeros((2 * sides + 16, 3), np.int64),
            np.empty(Settings.reasons + longest, np.int64),
            start.constraints.copy(),
            queues,
            start.globals.copy(),
            _padded(start.clauses, Settings.literals + 8 * sides),
            lists,
            np.empty((2 * len(start.clauses) + 4 * sides + Settings.literals, 3), np.int64),
            np.empty(longest, np.int64),
        )
        # Until there are conflicts to go by, the problem's own variables come first, in order.
        count, scores = sides // 2, np.zeros(sides // 2 + 1)
        scores[self._ordered], scores[-1] = np.linspace(0.5, 0.25, len(self._ordered)), 1
        self.phases = encoding.leanings.copy()
        self._activity = Activity(
            scores, np.zeros(count - 1, np.int64), np.full(count, -1), self.phases
        )
        self._notes = Notes(
            np.empty(longest, np.int64), np.empty(events, np.int64), np.zeros(sides, np.int64)
        )
        self.begin(np.array([TRUE]), 0)

    def begin(
        self,
        assumptions: Array,
        floor: int,
        targets: Array = NO_TARGETS,
        rule: int = ACTIVE,
        probe: int = TRUE,
    ) -> None:
        """Start on a new `Plan`."""
        self._plan = Plan(assumptions, floor, int(probe), rule, self._ordered, targets)
        self._counts[trail.PHASE] = NEW

    def go_further(self, limit: int, targets: Array, probe: int) -> None:
        """Add one assumption to those of the plan."""
        self.begin(np.array([limit]), self._plan.floor, targets, probe=probe)
        self._counts[trail.PHASE] = FURTHER

    def run(self, work: int, conflicts: float = 2**62) -> int:
        """Do about so much work, or stop at this count of conflicts, and return the status."""
        parts = self._network, self._store, self._activity, self._notes, self._plan
        search(*parts, self.work + work, math.ceil(conflicts))
        return int(self._counts[trail.STATUS])

    @property
    def work(self) -> int:
        return int(self._counts[trail.WORK])

    @property
    def conflicts(self) -> int:
        return int(self._counts[trail.CONFLICTS])

    @property
    def bounds(self) -> Array:
        return self._store.bounds

    @property
    def facts(self) -> Array:
        return self._store.facts


def compile_kernel(encoding: Encoding) -> None:
    """Compile on this thread, whose clock stops for that."""
    Solver(encoding).run(-1)
