"""Whole anneals of a problem of up to 64 spins, straight from its coefficients.

At this size, preparing for the other kernels would take longer than the anneal.
"""

import numpy as np

from ...arrays import LANES, Array
from ...jit.kernel import Kernel
from ...jit.simd.acceptance import Rule, fill_thresholds
from ...jit.simd.random import scalar_seed, seeded

BATCH = 8
"""The number of vectors of thresholds that are drawn together."""


@Kernel
def anneal_small(
    matrix: Array,
    biases: Array,
    temperatures: Array,
    rule: Rule,
    key: np.uint64,
    states: Array,
    fields: Array,
    thresholds: Array,
) -> None:
    """Give each row of `states` the end of one anneal from random spins.

    The energy is that of the `biases` and of half the symmetric `matrix`.
    """
    n = len(biases)
    for read in range(len(states)):
        coins, used = scalar_seed(key, read, -1), BATCH * LANES
        for i in range(n):
            states[read, i] = 2 * np.int64((coins >> np.uint64(i)) & np.uint64(1)) - 1
        for i in range(n):
            fields[i] = biases[i]
            for j in range(n):
                fields[i] += matrix[i, j] * states[read, j]
        for step in range(len(temperatures)):
            if used + n > BATCH * LANES:
                fill_thresholds(seeded(key, read, step), rule, 1.0, BATCH, thresholds)
                used = 0
            heat = temperatures[step]
            for i in range(np.uint64(n)):
                change = -2.0 * states[read, i]
                if change * fields[i] < heat * thresholds[np.uint64(used) + i]:
                    states[read, i] = -states[read, i]
                    for j in range(np.uint64(n)):
                        fields[j] += change * matrix[i, j]
            used += n
