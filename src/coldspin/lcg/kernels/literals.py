"""Bounds as literals, each packed into one integer. All of this serves arrays and kernels alike.

Side 2v is variable v, and side 2v + 1 is its negative, so every bound is a lower bound of a side.
A literal says that a side is at least some number. A view is a side plus some number.
"""

from typing import Any

from ...jit.kernel import inlined

SHIFT = 23
SIDES, LARGEST = 1 << SHIFT, 1 << 38
"""The limits on the number of sides, and on the size of a value."""
ZERO, TRUE, FALSE = 0, 0, 1 << SHIFT
"""Variable 0 is always 0. These are its view, and that it is at least 0 and at least 1."""


@inlined
def packed(side: Any, number: Any) -> Any:
    return (number << SHIFT) | side


@inlined
def side_of(item: Any) -> Any:
    return item & (SIDES - 1)


@inlined
def number_of(item: Any) -> Any:
    return item >> SHIFT


@inlined
def negation(literal: Any) -> Any:
    return packed(side_of(literal) ^ 1, 1 - number_of(literal))


@inlined
def negative(view: Any) -> Any:
    return packed(side_of(view) ^ 1, -number_of(view))


@inlined
def at_least(view: Any, value: Any) -> Any:
    return packed(side_of(view), value - number_of(view))


@inlined
def at_most(view: Any, value: Any) -> Any:
    return packed(side_of(view) ^ 1, number_of(view) - value)


@inlined
def lowest(bounds: Any, view: Any) -> Any:
    return bounds[side_of(view)] + number_of(view)


@inlined
def highest(bounds: Any, view: Any) -> Any:
    return number_of(view) - bounds[side_of(view) ^ 1]


@inlined
def holds(bounds: Any, literal: Any) -> Any:
    return bounds[side_of(literal)] >= number_of(literal)


@inlined
def fails(bounds: Any, literal: Any) -> Any:
    return bounds[side_of(literal) ^ 1] > -number_of(literal)
