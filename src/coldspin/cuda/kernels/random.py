"""Random words as a hash of a key and counters, so that no schedule of threads can change them."""

from typing import Any

import numpy as np

from .compiling import inlined

_u32, _u64 = np.uint32, np.uint64
_GOLDEN = _u64(0x9E3779B97F4A7C15)
_WIDE_FACTORS = _u64(0xBF58476D1CE4E5B9), _u64(0x94D049BB133111EB)


@inlined
def _mixed(x: Any) -> Any:
    """Apply the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    x = (x ^ (x >> _u64(30))) * _WIDE_FACTORS[0]
    x = (x ^ (x >> _u64(27))) * _WIDE_FACTORS[1]
    return x ^ (x >> _u64(31))


@inlined
def seeded(key: Any, stream: Any, sweep: Any) -> Any:
    return _mixed(_mixed(key + _u64(stream) * _GOLDEN) + _u64(sweep) * _GOLDEN)


@inlined
def draw(seed: Any, counter: Any) -> Any:
    """Return 32 bits. The last two factors are those of Wellons' lowbias32."""
    x = _u32(_u32(counter) * _u32(0x9E3779B9) + _u32(seed & _u64(0xFFFFFFFF)))
    x = _u32(_u32(x ^ (x >> _u32(16)) ^ _u32(seed >> _u64(32))) * _u32(0x7FEB352D))
    x = _u32(_u32(x ^ (x >> _u32(15))) * _u32(0x846CA68B))
    return _u32(x ^ (x >> _u32(16)))
