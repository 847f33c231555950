"""The two ways to use a solver: on the whole problem, and on neighbourhoods of a good solution."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .encoding import Encoding
from .kernels.literals import TRUE, at_most, lowest
from .kernels.search import ACTIVE, EARLIEST, IN_ORDER, NARROWEST
from .kernels.trail import EXHAUSTED, RUNNING, SOLVED, SPOILT
from .neighbourhoods import Neighbourhood, Structure, choose
from .solver import NO_TARGETS, Solver


class Settings:
    # The work between two looks at the clock, which takes a few milliseconds.
    piece = 500_000
    # The conflicts of a spell on the whole problem before and after a first solution, and of a
    # neighbourhood. The last grow by this many for each that has gained nothing.
    first_conflicts, later_conflicts, local_conflicts, patience = 300, 1000, 25, 0.02
    # The chance that a neighbourhood looks for an equal solution, so as to cross a plateau.
    sideways = 0.25
    # After so many tries without a record, that may be worse by about so many of the last gains.
    # The allowance falls to nothing over a cycle of tries, and then it returns to the record.
    calm, wander, remembered_gains, cycle = 50, 8.0, 8, 500


class Solution(NamedTuple):
    energy: int
    bounds: Array


class Board:
    """What the workers of one problem tell each other."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.best: Solution | None = None
        self.ceiling: float = np.inf
        """The energy of the best state that any search has found."""
        self.bound: float = -np.inf
        self.hint: Array | None = None
        """A good state from another search, which no worker has taken up yet."""
        self.near: Array | None = None
        """A state that breaks few constraints."""

    def offer(self, solution: Solution) -> None:
        with self._lock:
            if self.best is None or solution.energy <= self.best.energy:
                self.best, self.ceiling = solution, min(self.ceiling, solution.energy)


class Worker:
    """Each method that yields does so after a piece of work."""

    def __init__(self, encoding: Encoding, board: Board, seed: int) -> None:
        self._encoding, self._board, self._solver = encoding, board, Solver(encoding)
        self._generator, self._status = np.random.default_rng(seed), RUNNING

    def _run(self, conflicts: float) -> Iterator[None]:
        solver, board, end = self._solver, self._board, self._solver.conflicts + conflicts
        while True:
            self._status = solver.run(Settings.piece, end)
            if self._status == SOLVED:
                solution = Solution(
                    int(lowest(solver.bounds, self._encoding.objective)), solver.bounds.copy()
                )
                self._last = solution
                board.offer(solution)
            elif self._status == SPOILT:
                self._solver = Solver(self._encoding)
            yield
            if self._status or solver.conflicts >= end:
                return

    def _below(self, energy: float) -> int:
        return TRUE if energy == np.inf else at_most(self._encoding.objective, int(energy) - 1)

    def _probe(self, energy: float, leap: int) -> tuple[int, int]:
        """Return a literal that leaps below an energy, at most half way down, and the leap."""
        leap = max(
            min(leap, int(energy - lowest(self._solver.facts, self._encoding.objective)) // 2), 0
        )
        return self._below(energy - leap) if leap else TRUE, leap

    def _targets(self, bounds: Array) -> Array:
        """Aim at a solution. Half of the time, amounts aim at their best end instead."""
        is_kept = self._encoding.is_discrete | (self._generator.random() < 0.5)
        return np.where(is_kept, bounds[::2], self._encoding.leanings)

    def _random_values(self, variables: Array) -> Array:
        bounds = self._encoding.start.bounds
        return self._generator.integers(bounds[2 * variables], 1 - bounds[2 * variables + 1])

    def _spell(self, number: int, limit: int) -> Iterator[None]:
        """Look for a first solution. Every other spell goes by activity, as most problems want."""
        solver, encoding = self._solver, self._encoding
        own, bounds = encoding.views[encoding.decisions] >> 1, encoding.start.bounds
        rule = ACTIVE if number % 2 else (IN_ORDER, EARLIEST, NARROWEST)[number // 2 % 3]
        targets = NO_TARGETS if rule == ACTIVE else encoding.leanings.copy()
        if rule != ACTIVE and number >= 6 and number // 6 % 3:
            targets[own] = (
                -bounds[2 * own + 1] if number // 6 % 3 == 1 else self._random_values(own)
            )
        if rule != ACTIVE and number // 2 % 2 and (near := self._board.near) is not None:
            targets[own] = near[encoding.decisions]
        solver.begin(np.array([limit]), 0, targets, rule)
        yield from self._run(Settings.first_conflicts * (1 + number / 2 * (rule == ACTIVE)))


class Prover(Worker):
    """A search of the whole problem for a better state. It ends with a proof if there is none."""

    def work(self, first_spell: int = 0) -> Iterator[None]:
        board, objective, leap = self._board, self._encoding.objective, 0
        for number in count(first_spell):
            best, ceiling, solver = board.best, board.ceiling, self._solver
            if best is None:
                yield from self._spell(number, self._below(ceiling))
            else:
                # Leaps that double keep it from creeping down by one at a time.
                probe, leap = self._probe(ceiling, leap)
                targets = self._targets(best.bounds) if leap or number % 3 else NO_TARGETS
                solver.begin(np.array([self._below(ceiling)]), 0, targets, probe=probe)
                yield from self._run(Settings.local_conflicts if leap else Settings.later_conflicts)
                leap = 2 * leap + 1 if self._status == SOLVED else 0
            least = np.inf if self._status == EXHAUSTED else lowest(solver.facts, objective)
            board.bound = max(board.bound, min(least, ceiling))
            if self._status == EXHAUSTED:
                return


class Improver(Worker):
    """Large neighbourhood search. It forgets what it has learnt in one before the next.

    While it gains nothing, it may wander a little above the record (Dueck, 1993).
    """

    def work(self, structure: Structure, options: list[Neighbourhood]) -> Iterator[None]:
        board, generator, failures, record = self._board, self._generator, 0, np.inf
        current, gains = board.best, deque([1.0], Settings.remembered_gains)
        while options or board.hint is not None:
            hint, board.hint = board.hint, None
            if hint is not None:
                self._solver.begin(self._encoding.literals_of(hint), 1)
                yield from self._run(Settings.first_conflicts)
            if (best := board.best) is None or not options:
                yield
                continue
            if best.energy < record or current is None:
                gains.extend([record - best.energy] * (record < np.inf))
                current, record, failures = best, best.energy, 0
            chosen, solver, limit = choose(options, generator), self._solver, current.energy - 1
            phase = failures % Settings.cycle / Settings.cycle
            current = current if phase else best
            if generator.random() < Settings.sideways:
                rise = (
                    Settings.wander
                    * float(np.median(gains))
                    * (failures > Settings.calm)
                    * (1 - phase)
                )
                limit = max(current.energy, int(record + rise * generator.exponential()))
            work, conflicts = solver.work, Settings.local_conflicts + Settings.patience * failures
            kept, freed = chosen.literals(structure, generator, current.bounds)
            reached = yield from self._search(current, kept, freed, limit, conflicts)
            chosen.record(
                self._status == EXHAUSTED, reached.energy < current.energy, solver.work - work + 1
            )
            current, failures = reached, failures + 1

    def _search(
        self, start: Solution, kept: Array, freed: Array, limit: int, conflicts: float
    ) -> Generator[None, None, Solution]:
        """Return the last solution that it finds in one neighbourhood, or else the start."""
        solver, generator, targets = self._solver, self._generator, self._targets(start.bounds)
        end, found, leap, rule = solver.conflicts + conflicts, start, 0, ACTIVE
        if limit >= start.energy:  # It would otherwise find the start again.
            targets[:], rule = self._encoding.leanings, (ACTIVE, IN_ORDER)[generator.integers(2)]
            targets[freed >> 1] = self._random_values(freed >> 1)
        solver.begin(np.append(self._below(limit + 1), kept), 1, targets, rule)
        while True:
            yield from self._run(end - solver.conflicts)
            if self._status != SOLVED:
                return found
            found = self._last
            if found.energy > start.energy:
                return found
            probe, leap = self._probe(found.energy, leap)
            solver.go_further(self._below(found.energy), self._targets(found.bounds), probe)
            leap = 2 * leap + (found.energy < start.energy)
