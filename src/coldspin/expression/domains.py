"""The values that each variable of a problem can take."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from .lists import Lists
from .pins import Pins


class Kind(IntEnum):
    BINARY = 0
    SPIN = 1
    INTEGER = 2
    CATEGORY = 3
    PERMUTATION = 4
    SEQUENCE = 5
    CONTINUOUS = 6


ENDLESS = 1e30
"""What stands for an infinite bound, so that arithmetic on bounds stays finite."""


@dataclass(frozen=True, eq=False)
class Domains:
    """The kind and bounds of each variable. Those of a permutation lie together and share a number
    in `permutations`, which is -1 for the others. A clamped variable has equal bounds. `lists`
    says where the columns of sequences lie."""

    kinds: Array
    lower: Array
    upper: Array
    permutations: Array
    lists: tuple[Lists, ...] = ()

    @property
    def vartype(self) -> str:
        """The common type: "binary" or "spin" if all variables are, and otherwise "discrete"."""
        if (self.kinds == Kind.BINARY).all():
            return "binary"
        return "spin" if (self.kinds == Kind.SPIN).all() else "discrete"

    @cached_property
    def dtype(self) -> type:
        """The type of the states that users get."""
        is_small = (self.kinds <= Kind.SPIN).all()
        return np.float64 if self.has_real else np.int8 if is_small else np.int64

    @property
    def search_dtype(self) -> type[np.number[Any]]:
        """The type of the states that methods hold."""
        return np.float64 if self.has_real else np.int32

    @cached_property
    def is_real(self) -> Array:
        return self.kinds == Kind.CONTINUOUS

    @cached_property
    def has_real(self) -> bool:
        """Whether any variable is continuous. All bounds and states are then float64."""
        return bool(self.is_real.any())

    def holds(self, values: Array, columns: Any = slice(None)) -> Array:
        """Tell whether each value is one that its variable can take."""
        lower, upper, strides = self.lower[columns], self.upper[columns], self.strides[columns]
        with np.errstate(invalid="ignore"):
            is_on_grid = ((values - lower) % strides == 0) | self.is_real[columns]
        return (values >= lower) & (values <= upper) & is_on_grid

    @cached_property
    def strides(self) -> Array:
        """The step from one value to the next."""
        return np.where(self.kinds == Kind.SPIN, 2, 1)

    @cached_property
    def sizes(self) -> Array:
        """The number of each variable's values. A continuous one counts as having very many."""
        steps = (self.upper - self.lower) // self.strides
        if self.has_real:
            steps = np.where(self.is_real, 2**32 * (self.lower < self.upper), steps).astype(
                np.int64
            )
        return steps + 1

    @cached_property
    def is_plain(self) -> Array:
        """Whether each variable can change by itself."""
        return (self.permutations < 0) & (self.kinds != Kind.SEQUENCE)

    @cached_property
    def pins(self) -> list[tuple[Lists, Pins]]:
        """The sequences that have clamps, and those."""
        found = []
        for lists in self.lists:
            held = np.where(self.sizes == 1, self.lower, -1)[lists.columns]
            if (held[lists.upper > 0] >= 0).any():
                found.append((lists, Pins(lists, held, "clamp")))
        return found

    def pinned(self, states: Array) -> Array:
        """Make the sequences of some states honour their clamps, in place."""
        for lists, pins in self.pins:
            states[:, lists.columns] = pins.conformed(states[:, lists.columns])
        return states

    @cached_property
    def orders(self) -> list[tuple[Array, Array]]:
        """For each permutation, its free variables and the values that are left for them."""
        members, found = np.flatnonzero(self.permutations >= 0), []
        for columns in np.split(members, np.flatnonzero(np.diff(self.permutations[members])) + 1):
            free = self.sizes[columns] > 1
            found += [
                (columns[free], np.setdiff1d(np.arange(len(columns)), self.lower[columns[~free]]))
            ]
        return found if len(members) else []

    def clamped(self, columns: Array, values: Array) -> "Domains":
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[columns] = upper[columns] = values
        return replace(self, lower=lower, upper=upper)

    def conformed(self, states: Array) -> Array:
        """Copy some states as methods hold them, with the clamped variables at their values."""
        values, held = (
            self.pinned(states.astype(self.search_dtype)),
            np.flatnonzero(self.sizes == 1),
        )
        for column in held[self.permutations[held] >= 0]:
            # The variable that had this value takes the one given up.
            first = self.permutations[column]
            fellows = values[:, first : first + np.count_nonzero(self.permutations == first)]
            rows, others = np.nonzero(fellows == self.lower[column])
            values[rows, first + others] = values[rows, column]
            values[:, column] = self.lower[column]
        values[:, held] = self.lower[held]
        return values

    def random(self, generator: np.random.Generator, count: int) -> Array:
        states = self.lower + self.strides * generator.integers(
            self.sizes, size=(count, len(self.kinds))
        )
        for columns, values in self.orders:
            states[:, columns] = generator.permuted(np.tile(values, (count, 1)), axis=1)
        for lists in self.lists:
            states[:, lists.columns] = lists.random(generator, count)
        if self.has_real:
            states = np.where(self.is_real, np.clip(0, self.lower, self.upper), states)
        return self.pinned(states.astype(self.search_dtype))

    def crossed(self, mothers: Array, fathers: Array, from_father: Array) -> Array:
        """Cross parents into children. In a permutation, the values that the mother gives up take
        the father's order."""
        children = np.where(from_father, fathers, mothers)
        for columns, _ in self.orders:
            for child, mother, father, taken in zip(
                children, mothers, fathers, from_father, strict=True
            ):
                places = columns[taken[columns].astype(bool)]
                child[places[np.argsort(father[places])]] = np.sort(mother[places])
        for lists in self.lists:
            children[:, lists.columns] = lists.crossed(mothers, fathers, from_father)
        return self.pinned(children)

    @cached_property
    def _radices(self) -> Array:
        radices = self.sizes.copy()
        for columns, _ in self.orders:
            radices[columns] = np.arange(len(columns), 0, -1)
        for lists in self.lists:
            is_free = (radices[lists.columns] > 1).any()
            radices[lists.columns] = 1
            radices[lists.offset] = min(lists.size, 2**62) if is_free else 1
        return radices

    @property
    def count(self) -> float:
        """The number of states, or infinity if that is beyond 2^62. Under clamps on sequences, some
        are counted more than once."""
        radices = self._radices[self._radices > 1]
        return math.prod(radices.tolist()) if np.log2(radices).sum() < 62 else math.inf

    def numbered(self, numbers: Array) -> Array:
        """Return state k for each k given, below `count`. Permutations go by their Lehmer code."""
        digits = np.zeros((len(self.kinds), len(numbers)), np.int64)
        for column in np.flatnonzero(self._radices > 1):
            numbers, digits[column] = np.divmod(numbers, self._radices[column])
        states = self.lower[:, None] + self.strides[:, None] * digits
        for columns, values in self.orders:
            ranks = digits[columns]
            for place in reversed(range(len(columns) - 1)):
                ranks[place + 1 :] += ranks[place + 1 :] >= ranks[place]
            states[columns] = values[ranks]
        for lists in self.lists:
            if (self.sizes[lists.columns] > 1).any():
                states[lists.columns] = lists.numbered(digits[lists.offset]).T
        return self.pinned(states.T.astype(np.int32, order="C"))
