"""Replicas of a black box, which move single units in Python and on the calling thread."""

import math
from typing import Any

import numpy as np

from ..arrays import Array
from ..replicas.base import Replicas, Setup
from ..runtime.oracle import UNSCORED, as_energy


class Settings:
    # Black boxes often have wide plains, where refusing more ties gives a better random walk.
    tie_damping = 0.3
    # Calls may be costly, so a probe has few sweeps and at most this share of the time or calls.
    probe_sweeps, probe_share = 3, 0.25
    # Values move at random, so only many sweeps without a gain show a local minimum.
    quiet_sweeps = 16


class FunctionReplicas(Replicas):
    """Replicas that an oracle scores. The oracle may cut a sweep short."""

    saved = "_states", "_scores", "_oracle", "_generator"
    default_sweeps, trial_sweeps = 250, 16

    def __init__(self, setup: Setup, starts: Array) -> None:
        super().__init__(setup, starts)
        assert setup.oracle is not None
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
        return np.where(np.abs(self._deltas) < UNSCORED / 1e7, self._deltas, 0)

    def sweep(self, temperatures: Array) -> Array:
        return np.array([self._sweep(temperature) for temperature in temperatures], float)

    def _sweep(self, temperature: float) -> float:
        free, generator, moves = self._space.free, self._generator, self._moves
        n = len(free)
        shape = n, self.size
        units = generator.integers(n or 1, size=shape) if moves.at_random else np.indices(shape)[0]
        partners = np.full(shape, n)  # No partner.
        if moves.pairs and n > 1:
            others = (units + generator.integers(1, n, size=shape)) % n
            units, partners = np.vstack([units, units]), np.vstack([partners, others])
        limits = temperature * self._thresholds(generator.random(units.shape))
        visit = self._visit_together if self._oracle.takes_rows else self._visit_in_turn
        all(map(visit, free[units], np.append(free, -1)[partners], limits))
        return as_energy(self._scores.min())

    def _thresholds(self, uniform: Array) -> Array:
        """Return thresholds as in the kernels: a flip is made if it costs less than T times one."""
        x = -np.log1p(-uniform)
        if self._moves.gibbs:
            return x + np.log(np.maximum(uniform, math.ulp(0)))
        damping = 0 if self._moves.at_random else Settings.tie_damping
        return np.where(x < damping, x - damping, x)

    def _visit_in_turn(self, units: Array, partners: Array, limits: Array) -> bool:
        oracle, moves = self._oracle, (units.tolist(), partners.tolist(), limits.tolist())
        for replica, (unit, partner, limit) in enumerate(zip(*moves, strict=True)):
            if oracle.is_done(self._share):
                return False
            moved = self._states[replica].copy()
            for each in (unit,) if partner < 0 else (unit, partner):
                if self._space.is_bits:  # A tenth of the time of a call to `move`.
                    moved[each] ^= 1
                else:
                    self._space.move(moved[None], np.array([each]), self._generator)
            oracle.repair(moved, unit)
            score = oracle.score(moved)
            if (delta := score - self._scores[replica]) < limit:
                self._states[replica], self._scores[replica], delta = moved, score, -delta
            self._deltas[replica, unit] = delta
        return True

    def _visit_together(self, units: Array, partners: Array, limits: Array) -> bool:
        if self._oracle.is_done(self._share):
            return False
        moved, replicas = self._states.copy(), np.arange(self.size)
        for each in (units,) if partners[0] < 0 else (units, partners):
            self._space.move(moved, each, self._generator)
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
