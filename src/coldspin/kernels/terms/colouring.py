"""Sorting the units into classes that share no weight, and renumbering them."""

import numpy as np

from ...arrays import Array
from ..jit import Kernel
from .rows import Rows

_ONE = np.uint64(1)


@Kernel
def colour_units(rows: Rows, in_order: bool, colours: Array, marks: Array) -> None:
    """Give each unit the first colour that no earlier neighbour has. All start at zero.

    `in_order` asks for one above all of theirs, so that neighbours keep their turns.
    """
    starts, neighbours, _, _ = rows
    for unit in range(len(colours)):
        highest = 0
        for k in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            seen = colours[neighbours[k]]
            marks[seen] = unit + 1
            highest = seen if seen > highest else highest
        colour = highest + 1 if in_order else 1
        while marks[colour] == unit + 1:
            colour += 1
        colours[unit] = colour


@Kernel
def renumber(rows: Rows, order: Array, places: Array, out: Rows) -> None:
    """Row i of `out` is row `order[i]`, and `places` is the inverse of `order`."""
    at = np.uint64(0)
    for place in range(len(order)):
        unit = order[place]
        for k in range(np.uint64(rows.starts[unit]), np.uint64(rows.starts[unit + 1])):
            out.neighbours[at] = places[rows.neighbours[k]]
            out.weights[at] = rows.weights[k]
            at += _ONE
        out.starts[place + 1] = at
        out.biases[place] = rows.biases[unit]
