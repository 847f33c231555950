"""The fields of given states of a pairwise problem, and greedy descent from them."""

import numpy as np

from ...arrays import Array
from ..jit import Kernel
from ..simd.vectors import retyped
from ..terms.rows import Rows


@Kernel
def descend(
    rows: Rows, wide: bool, starts: Array, sweeps: int, states: Array, fields: Array, ends: Array
) -> None:
    """Set the `states`, which are zero, to `starts`, and sweep them at a temperature of zero.

    The `fields` hold the biases at first. `ends` gets the energies. If the weights are `wide`,
    they are int64 and are given as pairs of int32, so that this is compiled only once.
    """
    firsts, neighbours, narrow, _ = rows
    weights = retyped(narrow, np.int64)
    for number in range(len(starts)):
        energy = 0
        for sweep in range(sweeps + 1):
            for unit in range(starts.shape[1]):
                sign = 1 - 2 * states[number, unit]
                delta = sign * fields[number, unit]
                if delta < 0 if sweep else starts[number, unit] > 0:
                    energy += delta
                    states[number, unit] += sign
                    for k in range(np.uint64(firsts[unit]), np.uint64(firsts[unit + 1])):
                        fields[number, neighbours[k]] += sign * (weights[k] if wide else narrow[k])
        ends[number] = energy
