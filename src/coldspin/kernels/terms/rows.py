"""A pairwise energy over bits with whole coefficients, stored unit by unit."""

from typing import NamedTuple

from ...arrays import Array
from ..jit import Kernel


class Rows(NamedTuple):
    """Setting bit i adds its field to the energy: biases[i] plus the weights of its set neighbours.

    Row i spans starts[i] to starts[i + 1]. A zero weight to the unit itself pads each row to an
    even length.
    """

    starts: Array
    neighbours: Array
    weights: Array
    biases: Array


@Kernel
def fill_rows(
    pairs: Array,
    couplings: Array,
    spin: bool,
    factor: int,
    rows: Rows,
    cursors: Array,
    reach: Array,
) -> int:
    """Fill in `rows`, whose starts are set and whose biases hold the linear coefficients.

    Spins are rewritten as bits, and the factor that the coefficients have in common with `factor`
    is divided out and returned. One function thus gives the same rows over spins and over bits.
    `reach` gets each unit's largest possible |field|.
    """
    starts, neighbours, weights, biases = rows
    for i in range(len(biases)):
        cursors[i] = starts[i]
        biases[i] *= 2 if spin else 1
    for k in range(len(couplings)):
        for side in range(2):
            i = pairs[k, side]
            neighbours[cursors[i]] = pairs[k, 1 - side]
            weights[cursors[i]] = couplings[k] * (4 if spin else 1)
            biases[i] -= 2 * couplings[k] if spin else 0
            cursors[i] += 1

    for k in range(len(biases) + len(couplings)):
        size = abs(
            biases[k] if k < len(biases) else couplings[k - len(biases)] * (4 if spin else 1)
        )
        while size != 0 and size != factor and factor != 1:
            factor, size = size, factor % size
    factor = max(factor, 1)

    for i in range(len(biases)):
        if cursors[i] < starts[i + 1]:
            neighbours[cursors[i]] = i
        biases[i] //= factor
        highest = lowest = biases[i]
        for k in range(starts[i], starts[i + 1]):
            if factor != 1:
                weights[k] //= factor
            highest += max(weights[k], 0)
            lowest += min(weights[k], 0)
        reach[i] = max(highest, -lowest)
    return factor
