"""How ordered lists of items lie in a state.

An item's owner and position say everything. The other columns follow from those and are kept in
the state too, so that an expression of them is as cheap as one of any variable.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Array


class Role(IntEnum):
    """The runs of columns. The first five have one for each item, and the rest for each list."""

    OWNER = 0
    POSITION = 1
    PREVIOUS = 2
    NEXT = 3
    INCLUDED = 4
    FIRST = 5
    LAST = 6
    LENGTH = 7


class Lists(NamedTuple):
    """`count` lists that share `n` items, in the columns from `offset` on.

    An item that is left out has the owner `count` and the position 0, and follows itself.
    """

    offset: int
    n: int
    count: int  # type: ignore[assignment]
    optional: bool

    @property
    def widths(self) -> Array:
        return np.repeat([self.n, self.count], [Role.FIRST, len(Role) - Role.FIRST])

    @property
    def columns(self) -> slice:
        return slice(self.offset, self.offset + int(self.widths.sum()))

    def of(self, role: Role) -> slice:
        first = self.offset + int(self.widths[:role].sum())
        return slice(first, first + int(self.widths[role]))

    @property
    def upper(self) -> Array:
        """The highest value of each column. The lowest is 0."""
        n = self.n
        return np.repeat([self.count - 1 + self.optional, n - 1, n, n, 1, n, n, n], self.widths)

    def arranged(self, owners: Array, keys: Array) -> Array:
        """Return the columns of states whose lists hold their items in the order of the keys."""
        n, count, order = self.n, self.count, np.lexsort((keys, owners), axis=1)
        owners, places = np.take_along_axis(owners, order, 1).astype(np.int64), np.arange(n)
        opens = np.diff(owners, axis=1, prepend=-1) != 0
        closes, included = np.roll(opens, -1, 1), owners < count
        positions = places - np.maximum.accumulate(np.where(opens, places, 0), axis=1)
        before = np.where(included, np.where(opens, n, np.roll(order, 1, 1)), order)
        after = np.where(included, np.where(closes, n, np.roll(order, -1, 1)), order)
        by_item = np.empty((Role.FIRST, *order.shape), np.int32)
        values = np.array([owners, positions * included, before, after, included])
        np.put_along_axis(by_item, order[None], values, 2)
        by_list = np.zeros((3, len(order), count + 1), np.int32)
        by_list[:2] = n
        parts = (opens, order), (closes, order), (closes, positions + 1)
        for target, (ends, source) in zip(by_list, parts, strict=True):
            target[np.nonzero(ends)[0], owners[ends]] = source[ends]
        return np.concatenate([*by_item, *by_list[:, :, :count]], axis=1)

    def rearranged(self, states: Array) -> Array:
        """Return the columns that follow from the owners and positions in these states."""
        return self.arranged(states[:, self.of(Role.OWNER)], states[:, self.of(Role.POSITION)])

    def items(self, state: Array) -> list[Array]:
        """Return the items of each list."""
        order = np.lexsort((state[self.of(Role.POSITION)], state[self.of(Role.OWNER)]))
        return np.split(order, np.cumsum(state[self.of(Role.LENGTH)]))[:-1]

    def random(self, generator: np.random.Generator, size: int) -> Array:
        owners = generator.integers(self.count + self.optional, size=(size, self.n))
        return self.arranged(owners, generator.random((size, self.n)))

    def crossed(self, mothers: Array, fathers: Array, from_father: Array) -> Array:
        """Give each child some of its father's lists. The other items stay as its mother has them,
        after his where a list has both."""
        owner, position = self.of(Role.OWNER), self.of(Role.POSITION)
        given = np.pad(from_father[:, self.of(Role.FIRST)].astype(bool), ((0, 0), (0, 1)))
        his = np.take_along_axis(given, fathers[:, owner], 1)
        keys = np.where(his, fathers[:, position], self.n + mothers[:, position])
        return self.arranged(np.where(his, fathers[:, owner], mothers[:, owner]), keys)

    def _ways(self) -> list[list[int]]:
        """Count the ways to place the items from j on once m are in lists, as [j][m]."""
        ways = [[1] * (self.n + 1)]
        for j in reversed(range(self.n)):
            later = ways[0]
            own = [self.optional * later[m] + (self.count + m) * later[m + 1] for m in range(j + 1)]
            ways.insert(0, own)
        return ways

    @property
    def size(self) -> float:
        """The number of states, or infinity if n! alone is beyond 2^62."""
        return self._ways()[0][0] if self.n <= 20 else math.inf

    def numbered(self, numbers: Array) -> Array:
        """Return the columns of state k for each k given, by inserting one item after another
        into a row that has a mark between each two lists."""
        n, marks = self.n, self.count - 1
        places = np.tile(np.append(np.full(n, -1), np.arange(marks)), (len(numbers), 1))
        placed = np.zeros(len(numbers), np.int64)
        for item, counts in enumerate(map(np.array, self._ways()[1:])):
            is_in = numbers >= (without := self.optional * counts[placed])
            gaps, rest = np.divmod(numbers - without, counts[placed + 1])
            places += is_in[:, None] & (places >= gaps[:, None])
            places[:, item], numbers = np.where(is_in, gaps, -1), np.where(is_in, rest, numbers)
            placed += is_in
        owners = (places[:, :n, None] > places[:, None, n:]).sum(axis=2)
        return self.arranged(np.where(places[:, :n] < 0, self.count, owners), places[:, :n])

    def relocations(self, state: Array) -> Array:
        """Return the columns of the states in which one item has moved, with some repeats."""
        n, owners, keys = self.n, state[self.of(Role.OWNER)], state[self.of(Role.POSITION)]
        heads = np.arange(self.count + self.optional)
        gaps = np.append(owners, heads), np.append(keys + 0.5, np.full(len(heads), -1))
        items, chosen = np.divmod(np.arange(n * len(gaps[0])), len(gaps[0]))
        moved = [np.tile(values.astype(float), (len(items), 1)) for values in (owners, keys)]
        for values, targets in zip(moved, gaps, strict=True):
            values[np.arange(len(items)), items] = targets[chosen]
        return self.arranged(*moved)
