"""A stopwatch that stands still while kernels compile, and the spacing of chores by it."""

import importlib
import time
from typing import Any

from ..jit.timing import compilation_seconds, off_the_clock


def _now() -> float:
    return time.perf_counter() - compilation_seconds()


class Spacing:
    """A timer for a recurring chore, which keeps it to a small share of the time."""

    def __init__(self, work_per_chore: float, least_seconds: float = 0.0, due: float = 0.0) -> None:
        self._ratio, self._least, self.due, self._seconds = work_per_chore, least_seconds, due, 0.0

    def record(self, began: float, ended: float) -> None:
        """Set `due` by the quicker of the last two chores, as a first or stalled one is slow."""
        seconds, self._seconds = min(self._seconds, ended - began), ended - began
        self.due = ended + max(self._least, self._ratio * seconds)


class Clock:
    def __init__(self) -> None:
        self.set(0)

    def _now(self) -> float:
        return _now()

    @property
    def elapsed(self) -> float:
        return self._now() - self._began

    def set(self, elapsed: float) -> None:
        self._began = self._now() - elapsed


def loaded(module: str) -> Any:
    """Import a module. Like compiling a kernel, that does not count against a time limit."""
    with off_the_clock():
        return importlib.import_module(module)
