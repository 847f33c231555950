"""How kernels for the card are compiled and launched, on a card or in Numba's simulator."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numba import cuda

from ..driver import SIMULATED, Compiled

P = ParamSpec("P")
R = TypeVar("R")


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper that is compiled into the kernels that call it."""
    return function if SIMULATED else cuda.jit(forceinline=True, fastmath=True)(function)


def pasted(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper that returns an array, which Numba allows only if it pastes the helper in."""
    return function if SIMULATED else cuda.jit(inline="always")(function)


class Launcher:
    """A kernel, which is called with its blocks, threads and shared bytes before its arguments."""

    simulated_threads = 1
    """The most threads in a simulated block. Each is a thread of Python, so more are slow."""

    def __init__(self, function: Callable[..., None], most_threads: int) -> None:
        if SIMULATED:
            # The simulator computes with NumPy, which would warn where a hash wraps around.
            self._simulated = cuda.jit(np.errstate(over="ignore")(function))
            return
        self._compiled = Compiled(cuda.jit(fastmath=True, launch_bounds=most_threads)(function))

    def __call__(self, blocks: int, threads: int, shared_bytes: int, *arguments: Any) -> None:
        if SIMULATED:
            threads = min(threads, Launcher.simulated_threads)
            self._simulated[blocks, threads, 0, shared_bytes](*arguments)
        else:
            self._compiled.launch(blocks, threads, shared_bytes, arguments)


def kernel(most_threads: int) -> Callable[[Callable[..., None]], Launcher]:
    """Mark a kernel, and leave it the registers that a block of so many threads can have."""
    return lambda function: Launcher(function, most_threads)
