"""Breadth-first searches that measure how loosely a pairwise energy's units are connected."""

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel


@Kernel
def survey(
    starts: Array, neighbours: Array, few: int, unseen: Array, queue: Array
) -> tuple[int, int, int]:
    """Return the number of units with at most `few` neighbours, the size of the smallest component,
    and the most steps from the first unit of a component to another.

    `unseen` starts as ones, and `queue` has room for one more than the units.
    """
    thin, least, deepest = 0, len(unseen), 0
    for root in range(len(unseen)):
        head, end, queue[0], unseen[root] = 0, 0 + unseen[root], root, 0
        depth, shell = 0, 1
        while head < end:
            if head == shell:
                depth, shell = depth + 1, end
            unit, degree = queue[head], 0
            for k in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
                other = neighbours[k]
                queue[np.uint64(end)] = other
                end, degree, unseen[other] = end + unseen[other], degree + (other != unit), 0
            head, thin = head + 1, thin + (degree <= few)
        least = end if 0 < end < least else least
        deepest = depth if depth > deepest else deepest
    return thin, least, deepest


@Kernel
def find_blocks(starts: Array, neighbours: Array, kinds: Array, blocks: Array, queue: Array) -> int:
    """Number the connected sets of units of one kind, and count them. `blocks` starts at -1."""
    count = 0
    for root in range(len(kinds)):
        if blocks[root] < 0:
            head, end, queue[0], blocks[root] = 0, 1, root, count
            while head < end:
                for k in range(np.uint64(starts[queue[head]]), np.uint64(starts[queue[head] + 1])):
                    other = neighbours[k]
                    if (blocks[other] < 0) & (kinds[other] == kinds[root]):
                        queue[end], blocks[other] = other, count
                        end += 1
                head += 1
            count += 1
    return count
