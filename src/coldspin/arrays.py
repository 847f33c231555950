"""NumPy helpers that every layer shares: aligned memory, and states packed 64 to a word."""

import gc
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LANES = 64
"""The number of states in a packed word, which is also the width of the kernels' vectors."""

_CHUNK = 2**15
_SHIFTS = np.arange(8, dtype=np.uint8)[:, None]


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> Array:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = np.dtype(dtype).itemsize * math.prod(shape)
    memory = np.zeros(size + 64, np.uint8)
    skip = -memory.__array_interface__["data"][0] % 64
    return memory[skip : skip + size].view(dtype).reshape(shape)


def aligned_copy(array: Array) -> Array:
    copy = aligned_zeros(array.shape, array.dtype.type)
    copy[...] = array
    return copy


def chunks(array: Array) -> Iterator[Array]:
    """Split an array into parts whose temporaries stay in the cache. Fresh memory is far slower."""
    if array.size <= _CHUNK:
        return iter((array,))
    rows = max(_CHUNK * len(array) // array.size, 1)
    return (array[first : first + rows] for first in range(0, len(array), rows))


def converted(change: Callable[[Array], Array], array: Array, dtype: type) -> Array:
    """Return `change(array)` as `dtype`, computed a chunk at a time."""
    result: Array = np.empty(array.shape, dtype)
    for part, out in zip(chunks(array), chunks(result), strict=True):
        out[...] = change(part)
    return result


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the garbage collector, which would keep scanning millions of new objects for cycles."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def reuse_freed_memory() -> None:
    """Free one large array, so that glibc stops handing smaller ones back to the system. A loop
    over large temporaries would otherwise spend most of its time on page faults."""
    np.empty(2**24, np.uint8)


def pack(states: Array) -> Array:
    """Return words [block, unit] whose bit k is set where state 64 * block + k is positive."""
    count, n = states.shape
    planes = np.zeros((-(-count // LANES) * 8, n), np.uint8)
    for bit in range(min(8, count)):
        rows = (states[bit::8] > 0).view(np.uint8)
        planes[: len(rows)] |= rows * np.uint8(1 << bit)
    by_unit = planes.reshape(len(planes) // 8, 8, n).transpose(0, 2, 1)
    return np.ascontiguousarray(by_unit).view("<u8")[:, :, 0]


def unpack(words: Array, count: int) -> Array:
    """Unpack the first `count` states in `words` into rows of int8 bits."""
    blocks, n = words.shape
    by_unit = np.ascontiguousarray(words).view(np.uint8).reshape(blocks, n, 8)
    planes = by_unit.transpose(0, 2, 1).reshape(8 * blocks, n)[: -(-count // 8)]
    bits = np.ascontiguousarray(planes)[:, None, :] >> _SHIFTS
    bits &= 1
    return bits.reshape(8 * len(planes), n)[:count].view(np.int8)


def random_bits(generator: np.random.Generator, reads: int, n: int) -> Array:
    return unpack(generator.bit_generator.random_raw((-(-reads // LANES), n)), reads)


def numbered_bits(numbers: Array, n: int) -> Array:
    """Return a row for each number, with its `n` lowest bits, lowest first."""
    octets = numbers.astype("<u8").view(np.uint8).reshape(len(numbers), 8)
    return np.unpackbits(octets, axis=1, count=n, bitorder="little").view(np.int8)


def row_sums(starts: Array, values: Array) -> Array:
    """Sum the entries from each start to the next, along the last axis."""
    sums = np.zeros((*values.shape[:-1], len(starts) - 1), values.dtype)
    filled = starts[1:] > starts[:-1]
    sums[..., filled] = np.add.reduceat(
        values, starts[:-1][filled].astype(np.intp), axis=-1, dtype=values.dtype
    )
    return sums


def row_squares(starts: Array, values: Array) -> Array:
    """Sum the squares of each row, a chunk at a time."""
    cuts = np.unique(starts.searchsorted([*range(0, len(values), _CHUNK), len(values)]))
    sums = np.zeros(len(starts) - 1)
    for first, end in pairwise(cuts.tolist()):
        squares = np.square(values[starts[first] : starts[end]], dtype=np.float64)
        sums[first:end] = row_sums(starts[first : end + 1] - starts[first], squares)
    return sums


def repeated(rows: Array, count: int) -> Array:
    """Return the first `count` rows, going round again if there are too few."""
    return rows[np.arange(count) % len(rows)]
