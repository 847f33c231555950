"""A stopwatch that stands still while kernels compile."""

import time

from ..kernels.jit import compilation_seconds
from ..kernels.jit import off_the_clock as off_the_clock


def _now() -> float:
    return time.perf_counter() - compilation_seconds()


class Clock:
    def __init__(self) -> None:
        self._began = _now()

    @property
    def elapsed(self) -> float:
        return _now() - self._began

    def set(self, elapsed: float) -> None:
        self._began = _now() - elapsed
