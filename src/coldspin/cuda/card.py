"""The card that one call works on, and the memory that it borrows there."""

from collections import defaultdict
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numba import cuda

from ..arrays import Array
from ..errors import InputError
from .driver import SIMULATED, write
from .rows import CardRows

T = TypeVar("T")


class Settings:
    # Kernels over rows have at most this many blocks for each multiprocessor.
    blocks_per_processor = 16
    # Of the free memory: the rest is for code, and for the driver's rounding.
    usable_share = 0.9


class Card:
    """The current CUDA device. Allocating there is slow, so buffers are used again."""

    def __init__(self) -> None:
        if not cuda.is_available():
            raise InputError(
                'device="cuda" needs an NVIDIA card and its driver, and none was found. See '
                'whether nvidia-smi lists one, or use device="cpu".'
            )
        device = cuda.current_context().device
        self.processors = 1 if SIMULATED else int(device.MULTIPROCESSOR_COUNT)
        self._spare: defaultdict[int, list[Any]] = defaultdict(list)
        self._posts: dict[tuple[int, np.dtype[Any]], Any] = {}

    @cached_property
    def room(self) -> float:
        """The bytes that the call may take."""
        context = cuda.current_context()
        if not SIMULATED:
            context.deallocations.clear()  # Numba puts off freeing what earlier calls have left.
        return Settings.usable_share * float(context.get_memory_info().free)

    def blocks_for(self, rows: int) -> int:
        return min(rows, Settings.blocks_per_processor * self.processors)

    @staticmethod
    def empty(shape: int | tuple[int, ...], dtype: Any) -> Array:
        return cuda.device_array(shape, dtype)

    @classmethod
    def uploaded(cls, value: T) -> T:
        """Return an array, or a named tuple with arrays at any depth, with those on the card."""
        if isinstance(value, tuple):
            return type(value)(*map(cls.uploaded, value))
        return cuda.to_device(value) if isinstance(value, np.ndarray) else value

    def posted(self, values: Array) -> Any:
        """Copy a few numbers to the start of a buffer that the next such call may use again."""
        if (key := (_rounded_up(values.size), values.dtype)) not in self._posts:
            self._posts[key] = self.empty(*key)
        write(self._posts[key], values)
        return self._posts[key]

    def borrow(self, words: int) -> Any:
        spare = self._spare[size := _rounded_up(words)]
        return spare.pop() if spare else self.empty(size, np.uint32)

    def take_back(self, buffer: Any) -> None:
        self._spare[buffer.size].append(buffer)

    def random_states(self, size: int, n: int, generator: np.random.Generator) -> Any:
        return CardRows.random(self, size, n, generator)


def _rounded_up(size: int) -> int:
    return 1 << (max(size, 64) - 1).bit_length()
