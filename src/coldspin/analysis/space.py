"""The states of an instance as a black box's methods see them, and moves among them."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from ..expression.domains import Domains, Kind
from .instance import Instance


class Settings:
    # Of a permutation's moves, these shares swap two values and reverse the run between them. The
    # rest shift that run by one place. Each kind suits another kind of function.
    swaps, reversals = 0.4, 0.3
    # A repair tries this many moves in a step, for each free variable and in all.
    tries, most_tries = 4, 256


class Space:
    """Symmetric moves on rows of bits, or of values with the clamped columns among them."""

    def __init__(self, instance: Instance) -> None:
        self._instance, self.n = instance, instance.n
        self.is_bits, self.dtype = instance.is_bits, instance.dtype

    @property
    def domains(self) -> Domains:
        return self._instance.domains

    @cached_property
    def free(self) -> Array:
        return np.flatnonzero(self.domains.sizes > 1)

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
        each = np.arange(len(rows))
        if self.is_bits:
            rows[each, units] ^= 1
            return
        domains, uniform = self.domains, generator.random((2, len(rows)))
        sizes, lower, strides = domains.sizes[units], domains.lower[units], domains.strides[units]
        # An integer's steps are of every scale, and wrap round at its ends.
        steps = (sizes ** uniform[0]).astype(np.int64) * np.where(uniform[1] < 0.5, -1, 1)
        is_integer = domains.kinds[units] == Kind.INTEGER
        steps = np.where(is_integer, steps, 1 + (uniform[0] * (sizes - 1)).astype(np.int64))
        steps[domains.kinds[units] == Kind.PERMUTATION] = 0
        numbers = (rows[each, units] - lower) // strides
        rows[each, units] = lower + (numbers + steps) % sizes * strides
        for columns, _ in domains.orders:
            if len(columns) > 1 and len(own := np.flatnonzero(np.isin(units, columns))):
                first = columns.searchsorted(units[own])
                sources = _reordering(first, len(columns), uniform[:, own])
                rows[own[:, None], columns] = rows[own[:, None], columns[sources]]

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


def _reordering(first: Array, length: int, uniform: Array) -> Array:
    """Return each value's source as [row, place], in a move between `first` and another place."""
    first, kind, places = first[:, None], uniform[1, :, None], np.arange(length)
    second = (first + 1 + (uniform[0, :, None] * (length - 1)).astype(np.int64)) % length
    low, high = np.minimum(first, second), np.maximum(first, second)
    inside, ends = (places >= low) & (places <= high), (places == low) | (places == high)
    mirrored = np.where(np.where(kind < Settings.swaps, ends, inside), low + high - places, places)
    shifted = np.where(places == second, first, places + inside * np.sign(second - first))
    return np.where(kind < Settings.swaps + Settings.reversals, mirrored, shifted)
