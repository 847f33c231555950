"""The time that each thread spends compiling, which counts against no time limit."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _Ledger(threading.local):
    seconds = 0.0
    frozen: float | None = None
    """The time, less earlier compilation, at which this thread began to compile, or None."""


_compilation = _Ledger()


def compilation_seconds() -> float:
    """Return the time this thread has spent compiling kernels or loading them from the cache."""
    return _compilation.seconds


def compilation_meter() -> Callable[[], float]:
    """Return a function that tells any thread how long this one has compiled, even mid-way."""
    own = vars(_compilation)
    return lambda: time.perf_counter() - at if (at := own.get("frozen")) else own.get("seconds", 0)


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Count the time inside as compilation, for when other processes compile."""
    began = time.perf_counter() - _compilation.seconds
    outer, _compilation.frozen = _compilation.frozen, _compilation.frozen or began
    try:
        yield
    finally:
        _compilation.seconds, _compilation.frozen = time.perf_counter() - began, outer
