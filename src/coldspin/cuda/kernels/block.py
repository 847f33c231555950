"""What the threads of a block do together. No other module of kernels names Numba's `cuda`.

The simulator has no warps. There a warp is one thread, which has nobody to vote or trade with.
"""

from typing import Any

import numpy as np
from numba import cuda

from ...arrays import Array
from ..driver import SIMULATED
from .compiling import inlined, pasted

WARP = 1 if SIMULATED else 32

_ALL = 0xFFFFFFFF
_primitive, _memory = inlined, pasted
if SIMULATED:  # The simulator lets a function see its thread only if it is marked.
    _primitive = _memory = cuda.jit(device=True)


@_primitive
def number() -> Any:
    return np.uint32(cuda.blockIdx.x)


@_primitive
def count() -> Any:
    return np.uint32(cuda.gridDim.x)


@_primitive
def thread() -> Any:
    return np.uint32(cuda.threadIdx.x)


@_primitive
def threads() -> Any:
    return np.uint32(cuda.blockDim.x)


@_memory
def registers(size: int, dtype: Any) -> Array:
    """Return a thread's own small array, which stays in registers if its loops unroll."""
    return cuda.local.array(size, dtype)


@_memory
def shared(dtype: Any) -> Array:
    """Return all of the block's shared memory, as an array of this type."""
    return cuda.shared.array(0, np.dtype(dtype))


@_primitive
def sync() -> None:
    cuda.syncthreads()


@_primitive
def sync_and_count(flag: Any) -> Any:
    return np.uint32(cuda.syncthreads_count(np.int32(flag)))


@_primitive
def set_bits(word: Any) -> Any:
    return cuda.popc(word)


@_primitive
def add(array: Array, index: Any, value: Any) -> Any:
    """Add atomically, and return the old value."""
    return cuda.atomic.add(array, index, value)


@_primitive
def lower(array: Array, index: Any, value: Any) -> None:
    cuda.atomic.min(array, index, value)


@_primitive
def toggle(array: Array, index: Any, mask: Any) -> None:
    cuda.atomic.xor(array, index, mask)


@_primitive
def replace(array: Array, index: Any, expected: Any, value: Any) -> Any:
    """Store a value if the `expected` one is still there, and return what was there."""
    return cuda.atomic.cas(array, index, expected, value)


@inlined
def ballot(flag: Any) -> Any:
    """Return a word with a bit for the flag of each thread of the warp."""
    return np.uint32(cuda.ballot_sync(_ALL, flag) if WARP > 1 else flag)


@inlined
def traded(value: Any, distance: Any) -> Any:
    """Return the value of the thread whose number differs from this one's by these bits."""
    return cuda.shfl_xor_sync(_ALL, value, np.int32(distance))
