"""The states of an instance as a black box's methods see them, and moves among them."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from ..expression.domains import Domains
from .instance import Instance
from .kernels.moves import END, FIRST, MEMBER, PLACE, move_rows


class Settings:
    # A repair tries this many moves in a step, for each free variable and in all.
    tries, most_tries = 4, 256


def coded(units: Array, uniform: Array) -> Array:
    """Return the code of a move of each unit, which a uniform number chooses."""
    return units | (uniform * 2**31).astype(np.int64) << 32


class Space:
    """Symmetric moves on rows of bits, or of values with the clamped columns among them."""

    def __init__(self, instance: Instance) -> None:
        self._instance, self.n = instance, instance.n
        self.is_bits, self.dtype = instance.is_bits, instance.dtype
        self.is_constrained = instance.is_constrained

    @property
    def domains(self) -> Domains:
        return self._instance.domains

    @cached_property
    def free(self) -> Array:
        return np.flatnonzero(self.domains.sizes > 1)

    @cached_property
    def moves(self) -> Array:
        """The table that the kernels of moves take."""
        domains, table, first = self.domains, np.zeros((MEMBER + 1, self.n), np.int64), 0
        table[:PLACE] = domains.kinds, domains.lower, domains.strides, domains.sizes
        for columns, _ in domains.orders:
            end = first + len(columns)
            table[PLACE, columns], table[MEMBER, first:end] = np.arange(first, end), columns
            table[FIRST, columns], table[END, columns], first = first, end, end
        return table

    def random(self, generator: np.random.Generator, count: int) -> Array:
        return self.domains.random(generator, count).astype(self.dtype)

    def neighbours(self, rows: Array, generator: np.random.Generator) -> Array:
        """Return a copy in which a random variable of each row has moved."""
        moved = rows.copy()
        if len(self.free):
            units = self.free[generator.integers(len(self.free), size=len(rows))]
            self.move(moved, units, generator)
        return moved

    def mutate(self, rows: Array, places: Array, generator: np.random.Generator) -> None:
        """Change the units at these distinct places of the flattened rows."""
        if self.is_bits:
            rows.ravel()[places] ^= 1
            return
        for row, unit in zip(*np.divmod(places, self.n), strict=True):
            self.move(rows[row : row + 1], unit[None], generator)

    def move(self, rows: Array, units: Array, generator: np.random.Generator) -> None:
        """Change one unit of each row, in place."""
        if self.is_bits:
            rows[np.arange(len(rows)), units] ^= 1
        else:
            move_rows(self.moves, rows, coded(units, generator.random(len(units))))

    def repair(
        self, state: Array, generator: np.random.Generator, most: int, fixed: int | None = None
    ) -> None:
        """Bring one state nearer to feasible, in place, by up to `most` moves of other units."""
        if (constraints := self._instance.constraints) is not None:
            constraints.repair(state, generator.bit_generator.random_raw(), most, fixed)
        if (graph := self._instance.constraint_graph) is None:
            return
        excess = graph.excess(state[None]).sum()
        tries = min(Settings.tries * len(self.free) + 1, Settings.most_tries)
        for _ in range(most):
            if not excess:
                return
            near = self.neighbours(np.tile(state, (tries, 1)), generator)
            found = graph.excess(near).sum(axis=1)
            if fixed is not None:
                found[near[:, fixed] != state[fixed]] = np.inf
            if found.min() <= excess:
                state[:], excess = near[found.argmin()], found.min()
