"""The fields of given states of a pairwise problem, and greedy descent from them."""

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import Array
from ...jit.kernel import Kernel
from ...jit.simd.vectors import retyped


@Kernel
def descend(
    rows: Rows,
    wide: bool,
    starts: Array,
    sweeps: int,
    states: Array,
    fields: Array,
    energies: Array,
) -> None:
    """Move the `states` to `starts`, and sweep them at a temperature of zero.

    Their `fields` and `energies` are kept up to date. If the weights and the fields are `wide`,
    they are int64 and are given as pairs of int32, so that this is compiled only once.
    """
    firsts, neighbours, weights, _ = rows
    for number in range(len(starts)):
        own = fields[number]
        for sweep in range(sweeps + 1):
            for unit in range(starts.shape[1]):
                sign = 1 - 2 * states[number, unit]
                delta = sign * (retyped(own, np.int64)[np.uint64(unit)] if wide else own[unit])
                if delta < 0 if sweep else starts[number, unit] != states[number, unit]:
                    energies[number] += delta
                    states[number, unit] += sign
                    for k in range(np.uint64(firsts[unit]), np.uint64(firsts[unit + 1])):
                        if wide:
                            change = sign * retyped(weights, np.int64)[k]
                            retyped(own, np.int64)[neighbours[k]] += change
                        else:
                            own[neighbours[k]] += sign * weights[k]
