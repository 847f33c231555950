"""The four-list algorithm of Schroeppel and Shamir (1981), with sums sorted into classes by their
low bits (Howgrave-Graham and Joux, 2010). Sums wrap around at 2^64."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel, inlined


class Half(NamedTuple):
    """The sums of all subsets of two quarters. Those of class c in `inner` begin at `starts[c]`."""

    outer: Array
    inner: Array
    starts: Array


class HashTable(NamedTuple):
    """Chains of the sums of one half, and the four places in the lists of each match."""

    heads: Array
    links: Array
    sums: Array
    matches: Array


@inlined
def _slot(table: HashTable, total: np.uint64) -> np.uint64:
    return np.uint64((total >> np.uint64(40)) & np.uint64(len(table.heads) - 1))


@Kernel
def meet(
    left: Half, right: Half, target: np.uint64, residue: np.uint64, table: HashTable
) -> tuple[int, bool]:
    """Find the left sums of one class that a right sum brings to the target. Return how many, and
    whether the table had room for all."""
    mask, filled, found, is_whole = np.uint64(len(left.starts) - 2), 1, 0, True
    for k in range(len(table.heads)):
        table.heads[k] = 0
    for a in range(len(left.outer)):
        wanted = (residue - left.outer[a]) & mask
        for b in range(left.starts[wanted], left.starts[wanted + np.uint64(1)]):
            if filled == len(table.sums):
                is_whole = False
                break
            total = table.sums[filled] = left.outer[a] + left.inner[b]
            slot = _slot(table, total)
            table.links[filled, 0] = table.heads[slot]
            table.links[filled, 1], table.links[filled, 2] = a, b
            table.heads[slot], filled = filled, filled + 1
    for c in range(len(right.outer)):
        rest = target - right.outer[c]
        wanted = (rest - residue) & mask
        for d in range(right.starts[wanted], right.starts[wanted + np.uint64(1)]):
            total = rest - right.inner[d]
            entry = table.heads[_slot(table, total)]
            while entry:
                if table.sums[entry] == total:
                    if found == len(table.matches):
                        return found, False
                    match, found = table.matches[found], found + 1
                    match[0], match[1] = table.links[entry, 1], table.links[entry, 2]
                    match[2], match[3] = c, d
                entry = table.links[entry, 0]
    return found, is_whole
