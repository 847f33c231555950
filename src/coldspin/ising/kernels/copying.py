"""Copying one read over another, where both are lanes of packed words."""

import numpy as np

from ...arrays import LANES, Array
from ...jit.kernel import Kernel
from ...jit.simd.vectors import load, store

_WIDTH = 8


@Kernel
def copy_lanes(states: Array, n: int, sources: Array, targets: Array) -> None:
    """Copy source lanes over target lanes. Rows of `states` need seven spare words after `n`."""
    for k in range(len(sources)):
        source, target = states[sources[k] // LANES], states[targets[k] // LANES]
        taken, given = sources[k] % LANES, targets[k] % LANES
        for at in range(0, n, _WIDTH):
            old = load(target, at, _WIDTH)
            differs = ((load(source, at, _WIDTH) >> taken) ^ (old >> given)) & np.uint64(1)
            store(target, at, old ^ (differs << given))
