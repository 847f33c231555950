"""How loosely the units of a pairwise energy hang together."""

import numpy as np

from ...arrays import Array
from ..jit import Kernel


@Kernel
def survey(
    starts: Array, neighbours: Array, most: int, unseen: Array, queue: Array
) -> tuple[int, int]:
    """The number of units with at `most` so many neighbours, and the size of the least component.

    `unseen` starts as ones, and `queue` has room for one more than the units.
    """
    thin, least = 0, len(unseen)
    for root in range(len(unseen)):
        head, end, queue[0], unseen[root] = 0, 0 + unseen[root], root, 0
        while head < end:
            unit, degree = queue[head], 0
            for k in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
                other = neighbours[k]
                queue[np.uint64(end)] = other
                end, degree, unseen[other] = end + unseen[other], degree + (other != unit), 0
            head, thin = head + 1, thin + (degree <= most)
        least = end if 0 < end < least else least
    return thin, least
