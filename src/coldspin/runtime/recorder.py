"""The recording of a trace of bounded size from a run of any length."""

import math

import numpy as np

from ..arrays import Array
from ..result import Trace
from .state import Stateful
from .steps import Progress

_MAX_POINTS = 4000


class Recorder(Stateful):
    """The figures after the latest step, and an evenly thinned history of them."""

    saved = "sweep", "temperature", "energy", "best_energy", "_stride", "_points", "_count"

    def __init__(self, start_energy: float) -> None:
        self.sweep = 0
        self.temperature = 0.0
        self.energy = self.best_energy = start_energy
        self._stride = 1
        self._points, self._count = np.zeros((5, _MAX_POINTS)), 0

    @classmethod
    def after(cls, points: Array) -> "Recorder":
        """Return a recorder that goes on from these `points` of an earlier one."""
        recorder = cls(math.inf)
        sweep, _, recorder.temperature, recorder.energy, recorder.best_energy = points.T[
            -1
        ].tolist()
        recorder.sweep, recorder._count = int(sweep), points.shape[1] - 1
        recorder._points[:, : recorder._count] = points[:, :-1]
        recorder._make_room(0)
        return recorder

    def _make_room(self, count: int) -> None:
        while (self.sweep + count) // self._stride >= _MAX_POINTS:
            self._stride *= 2
            points = self._points[:, : self._count]
            points = points[:, points[0] % self._stride == 0]
            self._points[:, : points.shape[1]], self._count = points, points.shape[1]

    def add(self, steps: Progress, began: float, ended: float) -> None:
        count = len(steps.energies)
        best = np.minimum(np.minimum.accumulate(steps.energies), self.best_energy)
        best[-1:] = self.best_energy = min(
            float(best.min(initial=self.best_energy)), float(steps.best_energy)
        )
        if count == 0:
            return
        self._make_room(count)
        kept = np.arange((-self.sweep - 1) % self._stride, count, self._stride)
        if len(kept):
            times = began + (ended - began) * (kept + 1) / count
            figures = steps.temperatures[kept], steps.energies[kept], best[kept]
            first, self._count = self._count, self._count + len(kept)
            self._points[:, first : self._count] = self.sweep + 1 + kept, times, *figures
        self.sweep += count
        self.temperature = float(steps.temperatures[-1])
        self.energy = float(steps.energies[-1])

    def points(self, time: float) -> Array:
        """Return a row for each field of `Trace`. The last column is the present."""
        points = self._points[:, : self._count]
        last = np.array([self.sweep, time, self.temperature, self.energy, self.best_energy])
        return np.column_stack([points[:, points[0] < self.sweep], last])

    def trace(self, time: float, exact: float, rounding: float) -> Trace:
        """Return the history. Energies within `rounding` of the `exact` result read as that."""
        points = self.points(time)
        points[3:][np.abs(points[3:] - exact) <= rounding] = exact
        return Trace(points[0].astype(np.int64), *points[1:])
