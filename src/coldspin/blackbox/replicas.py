"""Replicas of a black box, which move single units in Python and on the calling thread."""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import Any, ClassVar

import numpy as np

from ..analysis.kernels.moves import UNIT, move_rows
from ..analysis.space import coded
from ..arrays import Array
from ..replicas.base import Replicas, Setup
from ..runtime.oracle import UNSCORED, as_energy
from ..runtime.state import Names
from .kernels import propose


class Settings:
    # Black boxes often have wide plains, where refusing more ties gives a better random walk.
    tie_damping = 0.3
    # Calls may be costly, so a probe has few sweeps and at most this share of the time or calls.
    probe_sweeps, probe_share = 3, 0.25
    # Values move at random, so only many sweeps without a gain show a local minimum.
    quiet_sweeps = 16
    # While the visits between two looks at the clock take less than these seconds, they double.
    check_seconds, most_unchecked = 1e-3, 64
    # The function's arguments for a sweep are made in one array, if that has up to so many values.
    most_fresh = 2**16


class FunctionReplicas(Replicas):
    """Replicas that an oracle scores. The oracle may cut a sweep short."""

    saved: ClassVar[Names] = "_states", "_scores", "_oracle", "_generator"
    default_sweeps, trial_sweeps = 250, 16

    def __init__(self, setup: Setup, starts: Array) -> None:
        super().__init__(setup, starts)
        assert setup.oracle is not None
        assert setup.instance.box is not None
        self._conversion, self._checked = setup.instance.box.conversion(), (-math.inf, 1)
        self._oracle, self._generator, self._moves = setup.oracle, setup.generator, setup.moves
        self._share = Settings.probe_share if setup.purpose == "probe" else 1
        self.streams, self._deltas, self._space = 1, np.zeros(starts.shape), setup.oracle.space
        if not self._space.is_bits:
            self.quiet_sweeps = Settings.quiet_sweeps
        self.load(starts)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        """Return a whole second, so that a piece is one sweep: its cost is unknown."""
        return 1.0 if setup.instance.box else math.inf

    @classmethod
    def default_size(cls, setup: Setup, timed: int | None) -> int:
        """Choose one read for a timed plain function, as costly calls do more in a long one."""
        assert setup.instance.box is not None
        return 64 if setup.instance.box.user.vectorized else 4 if timed is None else 1

    def load(self, states: Array, scores: Array | None = None) -> None:
        self._states = states.astype(self._space.dtype)
        for state in self._states if not self._space.is_bits else ():
            self._oracle.repair(state)
        self._scores = np.full(self.size, math.inf, object)
        known = self._oracle.scores(self._states)
        self._scores[: len(known)] = known

    def states(self, count: int | None = None) -> Array:
        return self._states[:count].copy()

    @property
    def scores(self) -> Array:
        return self._scores.copy()

    @property
    def best_score(self) -> float:
        return self._oracle.best_energy

    def best(self) -> Array:
        return self._oracle.best.copy()

    def energy_of(self, score: Any) -> float:
        return as_energy(score)

    def escape_costs(self) -> Array:
        self.sweep(np.zeros(Settings.probe_sweeps))
        return _scored(self._deltas)

    def changes(self, temperature: float) -> Array:
        """Sweep once, and return what each move would cost: negated, if it was made."""
        self._deltas[:] = 0
        self.sweep(np.array([temperature]))
        return _scored(self._deltas[:, self._space.free].ravel())

    def _draw(self, temperatures: Array) -> tuple[Array, Array, Array]:
        """Return the code, the partner's code or -1, and the limit of each [sweep, visit, replica].

        The numbers are drawn in one array, so that they do not depend on the pieces.
        """
        free, moves = self._space.free, self._moves
        n, rounds = len(free), 1 + bool(moves.pairs and len(free) > 1)
        uniform = self._generator.random((len(temperatures), rounds * n, self.size, 5))
        anywhere, seed, offset, other_seed, chance = np.moveaxis(uniform, -1, 0)
        visits = np.arange(rounds * n)[:, None]
        places = (anywhere * n).astype(np.int64) if moves.at_random else visits % max(n, 1)
        others = free[(places + 1 + (offset * (n - 1)).astype(np.int64)) % max(n, 1)]
        partners = np.where(visits < n, -1, coded(others, other_seed))
        limits = temperatures[:, None, None] * self._thresholds(chance)
        return coded(free[places], seed), partners, limits

    def sweep(self, temperatures: Array) -> Array:
        (codes, partners, limits), moves = self._draw(temperatures), self._moves
        if not (self._oracle.takes_rows or self._space.is_constrained or moves.pairs):
            return np.array([as_energy(score) for score in self._walk(codes, limits)])
        lowest = []
        for visits in zip(codes, partners, limits, strict=True):
            all(map(self._visit, *visits))
            lowest.append(as_energy(self._scores.min()))
        return np.array(lowest)

    @property
    def _damping(self) -> float:
        return 0.0 if self._moves.at_random else Settings.tie_damping

    def _thresholds(self, uniform: Array) -> Array:
        """Return thresholds as in the kernels: a flip is made if it costs less than T times one."""
        x = -np.log1p(-uniform)
        if self._moves.gibbs:
            return x + np.log(np.maximum(uniform, math.ulp(0)))
        return np.where(x < self._damping, x - self._damping, x)

    def _walk(self, codes: Array, limits: Array) -> list[Any]:
        """Do as `_visit` for a plain function, and return the lowest score after each sweep.

        A quick function takes no longer than these lines, so they do as little as they can.
        """
        oracle, moves, conversion = self._oracle, self._space.moves, self._conversion
        states, scores, lowest = list(self._states.copy()), self._scores.tolist(), list[Any]()
        trial, target, due = states[0].copy(), oracle.target, 0
        score_of, kernel, is_probe = oracle.score, propose.dispatcher, self._share < 1
        numbers = [*range(self.size)] * codes.shape[1]
        shape, fresh = (len(codes), len(numbers)), (len(numbers), conversion.shape[1])
        try:
            for sweep in zip(
                codes.reshape(shape).tolist(), limits.reshape(shape).tolist(), strict=True
            ):
                for code, limit, k, values in zip(
                    *sweep, numbers, _fresh_rows(*fresh), strict=True
                ):
                    if not due and not (due := self._visits_until_check()):
                        break
                    kernel(moves, conversion, states[k], trial, values, code)
                    score = score_of(trial, values)
                    delta, due = score - scores[k], due - 1 if score > target else 0
                    if delta < limit:
                        states[k], trial, scores[k], delta = trial, states[k], score, -delta
                    if is_probe:
                        self._deltas[k, code & UNIT] = delta
                lowest.append(min(scores))
        finally:
            self._states[:], self._scores[:] = states, scores
        return lowest

    def _visits_until_check(self) -> int:
        """Return how many visits may come before the next look at the limits, or 0 at one."""
        oracle, (then, count) = self._oracle, self._checked
        if oracle.is_done(self._share):
            return 0
        is_quick = (now := oracle.elapsed) - then < Settings.check_seconds
        self._checked = now, min(2 * count, Settings.most_unchecked) if is_quick else 1
        return math.ceil(min(self._checked[1], oracle.allowed(self._share) - oracle.calls))

    def _visit(self, codes: Array, partners: Array, limits: Array) -> bool:
        """Try a move in each replica. Return False once the oracle is done."""
        if self._oracle.is_done(self._share):
            return False
        moved, replicas, units = self._states.copy(), np.arange(self.size), codes & UNIT
        for each in (codes,) if partners[0] < 0 else (codes, partners):
            move_rows(self._space.moves, moved, each)
        for row, unit in zip(moved, units.tolist(), strict=True):
            self._oracle.repair(row, unit)
        scores = self._oracle.scores(moved)
        if len(scores) < self.size:
            return False
        deltas = (scores - self._scores).astype(np.float64)
        taken = deltas < limits
        self._states[taken], self._scores[taken] = moved[taken], scores[taken]
        self._deltas[replicas, units] = np.where(taken, -deltas, deltas)
        return True


def _fresh_rows(count: int, length: int) -> Iterator[Array]:
    """Return new arrays, since the function may keep or change what it gets."""
    if count * length <= Settings.most_fresh:
        return iter(np.empty((count, length), np.int64))
    return map(np.empty, repeat(length, count), repeat(np.int64))


def _scored(changes: Array) -> Array:
    """Put zero for the moves to or from a state that has no score."""
    return np.where(np.abs(changes) < UNSCORED / 1e7, changes, 0)
