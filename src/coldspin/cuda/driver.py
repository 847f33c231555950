"""Launches and copies, straight through NVIDIA's bindings.

numba-cuda's own take a millisecond for each piece of work, which is as long as a short anneal.
"""

from pathlib import Path
from typing import Any

import numba_cuda
import numpy as np
from cuda import core
from cuda.bindings import driver
from numba import cuda

from ..arrays import Array
from ..jit.cache import KernelFiles, fingerprint
from ..jit.timing import off_the_clock

SIMULATED = bool(cuda.config.ENABLE_CUDASIM)

_SCALARS = int, float, np.generic
_BUILD = fingerprint(Path(__file__).parent / "kernels"), numba_cuda.__version__


def _address(array: Any, first: int = 0) -> int:
    return (array.device_ctypes_pointer.value or 0) + first * array.dtype.itemsize


def _flatten(values: tuple[Any, ...], words: list[Any], kinds: list[object]) -> None:
    """List arguments as Numba's calling convention has them, and what decides their types."""
    for value in values:
        kinds.append(type(value))
        if isinstance(value, tuple):
            _flatten(value, words, kinds)
        elif value is None or isinstance(value, _SCALARS):
            words.append(0 if value is None else value)
        else:
            kinds.append((value.dtype, value.ndim))
            words += 0, 0, value.size, value.dtype.itemsize, _address(value)
            words += *value.shape, *value.strides


class Compiled:
    """A dispatcher's kernels. Each is loaded or compiled, off the clock, at its first launch."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher
        self._kernels: dict[tuple[object, ...], Any] = {}

    def machine_code(self, types: tuple[Any, ...]) -> bytes:
        """Return a line with the kernel's name, and then its code for the current card."""
        files = KernelFiles(self._dispatcher.py_func)
        target = tuple(cuda.get_current_device().compute_capability), _BUILD
        if (payload := next(files.read(types, target), None)) is None:
            kernel = self._dispatcher.compile(types)
            payload = kernel.entry_name.encode() + b"\n" + bytes(kernel.library.get_cubin().code)
            files.write(types, target, payload)
        return payload

    def launch(self, blocks: int, threads: int, shared: int, arguments: tuple[Any, ...]) -> None:
        words: list[Any] = []
        kinds: list[object] = []
        _flatten(arguments, words, kinds)
        if (key := tuple(kinds)) not in self._kernels:
            with off_the_clock():
                types = tuple(map(self._dispatcher.typeof_pyval, arguments))
                name, _, code = self.machine_code(types).partition(b"\n")
                self._kernels[key] = core.ObjectCode.from_cubin(code).get_kernel(name.decode())
        config = core.LaunchConfig(grid=int(blocks), block=int(threads), shmem_size=int(shared))
        core.launch(core.LEGACY_DEFAULT_STREAM, config, self._kernels[key], *words)


def _check(status: Any) -> None:
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"The card has failed with {status.name}.")


def write(array: Any, values: Array, first: int = 0) -> None:
    """Copy values into a flat array on the card, from its item `first` on."""
    values = np.ascontiguousarray(values, array.dtype)
    if SIMULATED:
        array[first : first + values.size] = values.ravel()
    elif values.size:
        _check(*driver.cuMemcpyHtoD(_address(array, first), values.ctypes.data, values.nbytes))


def read(array: Any, count: int, first: int = 0) -> Array:
    """Return some items of a flat array on the card, once the work before has ended."""
    values = np.empty(count, array.dtype)
    if SIMULATED:
        values[:] = array[first : first + count]
    elif count:
        _check(*driver.cuMemcpyDtoH(values.ctypes.data, _address(array, first), values.nbytes))
    return values
