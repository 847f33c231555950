"""Sorting the units into classes that share no weight, and renumbering them."""

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import Array
from ...jit.kernel import Kernel

_ONE = np.uint64(1)
# A key is the colour, the window, the degree and the place in the window, from the highest bit.
# Sorting by degree only within windows keeps the neighbours in a mesh close.
_PLACE_BITS, _DEGREE_BITS = 11, 15
_WINDOW_AT, COLOUR_AT = _PLACE_BITS + _DEGREE_BITS, 47
_PLACES, _DEGREES = 2**_PLACE_BITS - 1, 2**_DEGREE_BITS - 1


@Kernel
def colour_units(rows: Rows, in_order: bool, keys: Array, marks: Array) -> None:
    """Give each unit the first colour that no earlier neighbour has, in a key to sort by.

    `in_order` asks for one above all of theirs, so that neighbours keep their turns. The keys and
    the marks start at zero.
    """
    starts, neighbours, _, _ = rows
    for unit in range(len(keys)):
        highest, degree = 0, np.int64(starts[unit + 1]) - starts[unit]
        for k in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            seen = keys[neighbours[k]] >> COLOUR_AT
            marks[np.uint64(seen)] = unit + 1
            highest = seen if seen > highest else highest
        colour = highest + 1 if in_order else 1
        while marks[colour] == unit + 1:
            colour += 1
        key = (degree if degree < _DEGREES else _DEGREES) << _PLACE_BITS | unit & _PLACES
        keys[unit] = colour << COLOUR_AT | unit >> _PLACE_BITS << _WINDOW_AT | key


@Kernel
def renumber(rows: Rows, keys: Array, places: Array, ends: Array, out: Rows) -> int:
    """Turn the sorted keys into units, find their `places` and the `ends` of the colours, and copy
    the rows in that order. Return the last colour."""
    at, colour = np.uint64(0), 0
    for place in range(len(keys)):
        key, colour = keys[place], keys[place] >> COLOUR_AT
        unit = (key - (colour << COLOUR_AT)) >> _WINDOW_AT << _PLACE_BITS | key & _PLACES
        keys[place], places[unit], ends[colour] = unit, place, place + 1
    for place in range(len(keys)):
        unit = keys[place]
        out.starts[place], out.biases[place] = at, rows.biases[unit]
        for k in range(np.uint64(rows.starts[unit]), np.uint64(rows.starts[unit + 1])):
            out.neighbours[at], out.weights[at] = places[rows.neighbours[k]], rows.weights[k]
            at += _ONE
    out.starts[len(keys)] = at
    return colour
