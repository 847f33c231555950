"""Softmax groups within rows of log-odds. `groups` has the first unit and the size of each."""

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel


@Kernel
def lower_groups(odds: Array, groups: Array, tops: Array) -> None:
    """Subtract from each group its largest log-odds, which go to `tops`."""
    for row in range(len(odds)):
        for number in range(len(groups)):
            members = odds[row, groups[number, 0] :][: groups[number, 1]]
            top = members[0]
            for k in range(len(members)):
                top = max(top, members[k])
            # Lower ones would make subnormal numbers, which are slow.
            for k in range(len(members)):
                members[k] = max(members[k] - top, -80)
            tops[row, number] = top


@Kernel
def normalise_groups(weights: Array, groups: Array, totals: Array) -> None:
    """Divide the weights in each group by their sum, which goes to `totals`."""
    for row in range(len(weights)):
        for number in range(len(groups)):
            members = weights[row, groups[number, 0] :][: groups[number, 1]]
            total = members[0]
            for k in range(1, len(members)):
                total += members[k]
            for k in range(len(members)):
                members[k] /= total
            totals[row, number] = total


@Kernel
def choose_in_groups(shares: Array, groups: Array, uniform: Array, bits: Array) -> None:
    """Set one bit of each group. The rows of `uniform` repeat if they are fewer."""
    for row in range(len(shares)):
        for number in range(len(groups)):
            first, size = groups[number, 0], groups[number, 1]
            left, chosen = uniform[row % len(uniform), number], first
            for unit in range(first, first + size - 1):
                left -= shares[row, unit]
                chosen += np.int64(left > 0)
            bits[row, first : first + size] = False
            bits[row, chosen] = True
