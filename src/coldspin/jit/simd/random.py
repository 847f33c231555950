"""Random bits in vector registers: eight RomuDuoJr generators (Overton, 2020) side by side.

A generator is seeded afresh from (key, stream, sweep). Kernels therefore keep no random state,
and a run's numbers do not depend on how it is cut into pieces or shared among threads.
"""

from typing import Any

import numpy as np

from ..kernel import inlined
from .vectors import Vector, join, lane_numbers, view

Generator = tuple[Vector, Vector]

_WIDTH = 8
_MULTIPLIER = np.uint64(15241094284759029579)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _scramble(x: Any) -> Any:
    """Apply SplitMix64's output function to a scalar or a vector."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def scalar_seed(key: np.uint64, stream: int, sweep: int) -> Any:
    return _scramble(_scramble(key + np.uint64(stream) * _GOLDEN) + np.uint64(sweep) * _GOLDEN)


@inlined
def seeded(key: np.uint64, stream: int, sweep: int) -> Generator:
    base = scalar_seed(key, stream, sweep)
    a = _scramble(lane_numbers(_WIDTH) * _GOLDEN + base)
    return a, _scramble(a + _GOLDEN)


def key_from_stream(key: np.uint64, first: int) -> np.uint64:
    """Return a key whose streams are those of `key` from number `first` on."""
    return np.uint64((int(key) + first * int(_GOLDEN)) % 2**64)


@inlined
def draw_bytes(generator: Generator) -> tuple[Generator, Vector]:
    """Return the advanced generator, and 64 lanes of uniform uint8."""
    x, y = generator
    mixed = y - x
    return (y * _MULTIPLIER, (mixed << 27) | (mixed >> 37)), view(x, np.uint8)


@inlined
def draw_words(generator: Generator) -> tuple[Generator, Vector]:
    """Return the advanced generator, and 64 lanes of uniform uint32."""
    generator, a = draw_bytes(generator)
    generator, b = draw_bytes(generator)
    generator, c = draw_bytes(generator)
    generator, d = draw_bytes(generator)
    return generator, view(join(join(a, b), join(c, d)), np.uint32)


@inlined
def draw(seed: Any, end: Any) -> tuple[Any, Any]:
    """Return a 64-bit congruential generator's next state, and a number below `end`."""
    seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return seed, np.int64(((seed >> np.uint64(32)) * np.uint64(end)) >> np.uint64(32))
