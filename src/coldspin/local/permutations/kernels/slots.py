"""Conversion between a state and the permutation of 0, 1, 2... that its free variables hold."""

from typing import NamedTuple

from ....arrays import Array
from ....jit.kernel import inlined


class Slots(NamedTuple):
    variables: Array
    """The variable in each slot."""
    values: Array
    """What a state holds for each item."""
    items: Array
    """The item for each value."""


@inlined
def read(slots: Slots, state: Array, order: Array) -> None:
    for slot, variable in enumerate(slots.variables):
        order[slot] = slots.items[state[variable]]


@inlined
def write(slots: Slots, order: Array, first: int, state: Array) -> None:
    """Give the slots the items from `order[first]` on, wrapping around."""
    for variable in slots.variables:
        first *= first < len(order)
        state[variable] = slots.values[order[first]]
        first += 1
