"""Weights that are small multiples of one step, laid out so that neighbours can be counted."""

from typing import NamedTuple

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import Array
from ...jit.kernel import Kernel

GROUP = 8
"""The number of units in a group, which are of one colour class and fill a vector."""


class Slots(NamedTuple):
    """A slot has a neighbour for each unit of a group, and a weight of k steps takes k slots.

    A field on a unit's spin counts as a weight to word n, which is always zero. A slot is content
    if the two bits differ where the sign is 0, or agree where it is -1. The level of a flip is the
    number of content slots less half of all. Slots to the unit itself, with signs in turn, pad a
    group to an even number.
    """

    step: int
    firsts: Array
    """The first unit of each group, and then n."""
    odd: Array
    """Whether a group's flips cost half a step more than their levels."""
    starts: Array
    neighbours: Array
    signs: Array
    tiles: Array
    """The first group of each tile, and then the number of groups."""
    depths: Array
    """How many more planes than four each tile's counts need."""


@Kernel
def fill_slots(rows: Rows, centres: Array, slots: Slots) -> None:
    """Set the neighbours and the signs. A unit's field follows the last entry of its row."""
    for group in range(len(slots.odd)):
        for place in range(GROUP):
            unit, at = slots.firsts[group] + place, slots.starts[group] + place
            k, last = np.int64(0), np.int64(-1)
            if unit < slots.firsts[group + 1]:
                k, last = np.int64(rows.starts[unit]), np.int64(rows.starts[unit + 1])
            while k <= last:
                weight = np.int64(rows.weights[k]) if k < last else -centres[unit]
                other = np.int64(rows.neighbours[k]) if k < last else len(centres)
                left = abs(weight)
                while left > 0:
                    slots.neighbours[np.uint64(at)] = other
                    slots.signs[np.uint64(at)] = weight >> 63
                    at, left = at + GROUP, left - slots.step
                k += 1
            sign = 0
            while at < slots.starts[group + 1]:
                slots.neighbours[np.uint64(at)], slots.signs[np.uint64(at)] = unit, sign
                at, sign = at + GROUP, ~sign
