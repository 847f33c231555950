"""A function from `numba.njit` as machine code that the kernels can call."""

import math
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import numba
import numpy as np
from numba import extending

from ..jit.pointers import SIGNATURE
from ..jit.timing import off_the_clock
from ..problem.blackbox import UserFunction
from .kernels import RAISED

# What a function may return. From here on, the answer is checked in Python.
_LARGEST = 1e300


def _extended(before: Any, reader: Callable[..., Any]) -> Any:
    read = numba.njit(reader)
    if before is None:
        return numba.njit(lambda values: (read(values),))
    return numba.njit(lambda values: (*before(values), read(values)))


@lru_cache(maxsize=16)
def _wrapped(user: UserFunction) -> Any:
    function, sign = user.function, user.sign
    readers = [each.reader() for each in user.arguments or ()] or [lambda values: values]
    arguments = reduce(_extended, readers, None)
    answer = numba.njit(lambda values: float(function(*arguments(values))))

    def wrapper(pointer: Any, count: int) -> float:
        try:
            energy = sign * answer(numba.carray(pointer, count))
        except Exception:
            return RAISED
        if not np.isfinite(energy):
            return math.inf
        return energy if abs(energy) < _LARGEST else RAISED

    try:
        return numba.cfunc(SIGNATURE)(wrapper)
    except numba.errors.NumbaError:
        return None  # Calls from Python then work, or say what is wrong in the user's own terms.


def _is_thread_safe() -> bool:
    """Numba's own pool of threads ends the process if two threads start parallel loops at once."""
    try:
        return bool(numba.threading_layer() != "workqueue")
    except ValueError:  # Nothing parallel has been compiled.
        return True


def compiled_form(user: UserFunction) -> Any:
    """Return an object that has the energy's `address`, or None if Python has to call it."""
    if user.vectorized or not extending.is_jitted(user.function):
        return None
    with off_the_clock():
        wrapped = _wrapped(user)
    return wrapped if _is_thread_safe() else None
