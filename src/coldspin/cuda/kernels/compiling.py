"""How kernels for the card are compiled and launched, on a card or in Numba's simulator."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numba import cuda

from ...jit.cache import BUILD, fingerprint, writable_folder
from ...jit.timing import off_the_clock

P = ParamSpec("P")
R = TypeVar("R")

SIMULATED = bool(cuda.config.ENABLE_CUDASIM)

# Numba's cache ignores edits to inlined modules, so a kernel's name carries a hash of them.
_SOURCE = fingerprint(Path(__file__).parent)[:12] + BUILD[0][:12]


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper that is compiled into the kernels that call it."""
    return function if SIMULATED else cuda.jit(forceinline=True, fastmath=True)(function)


def pasted(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper that returns an array, which Numba allows only if it pastes the helper in."""
    return function if SIMULATED else cuda.jit(inline="always")(function)


class Launcher:
    """A kernel that is compiled, off the clock, at its first launch with each kind of argument."""

    simulated_threads = 1
    """The most threads in a simulated block. Each is a thread of Python, so more are slow."""

    def __init__(self, function: Callable[..., None], most_threads: int) -> None:
        function.__qualname__ += f"_{_SOURCE}"
        if SIMULATED:
            # The simulator computes with NumPy, which would warn where a hash wraps around.
            self.dispatcher = cuda.jit(np.errstate(over="ignore")(function))
            return
        options = {"fastmath": True, "launch_bounds": most_threads}
        self.dispatcher = cuda.jit(cache=writable_folder() is not None, **options)(function)
        self.dispatcher.compile = off_the_clock()(self.dispatcher.compile)

    def __call__(self, blocks: int, threads: int, shared_bytes: int, *arguments: Any) -> None:
        threads = min(threads, Launcher.simulated_threads) if SIMULATED else threads
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # Few replicas are the user's choice.
            configured = self.dispatcher[blocks, threads, 0, shared_bytes]
        configured(*arguments)


def kernel(most_threads: int) -> Callable[[Callable[..., None]], Launcher]:
    """Mark a kernel, and leave it the registers that a block of so many threads can have."""
    return lambda function: Launcher(function, most_threads)
