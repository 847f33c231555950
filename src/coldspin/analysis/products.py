"""Terms of degree three and more, with whole coefficients, in the forms that the kernels take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..problem.polynomial import Terms
from .kernels.circuit import Circuit, wire
from .kernels.incidence import Incidence


@dataclass(frozen=True)
class Products:
    """Each term adds its value when its literals all hold or, with `parity`, an odd number do."""

    n: int
    groups: tuple[Terms, ...]
    parity: bool

    def with_values(self, values: Array) -> "Products":
        parts = np.split(
            values, np.cumsum([len(group.units) for group in self.groups[:-1]], dtype=int)
        )
        groups = (Terms(g.units, part) for g, part in zip(self.groups, parts, strict=True))
        return Products(self.n, tuple(groups), self.parity)

    @cached_property
    def values(self) -> Array:
        return np.concatenate([group.coefficients for group in self.groups])

    @cached_property
    def _literals(self) -> Array:
        return np.concatenate([group.units.ravel() for group in self.groups])

    @cached_property
    def _owners(self) -> Array:
        """The term of each of the literals."""
        lengths = np.concatenate([np.full(len(g.units), g.degree) for g in self.groups])
        return np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)

    @cached_property
    def degrees(self) -> Array:
        """How many terms each unit is in."""
        return np.bincount(self._literals >> 1, minlength=self.n)

    def reach(self) -> Array:
        reach = np.zeros(self.n, np.int64)
        np.add.at(reach, self._literals >> 1, np.abs(self.values.astype(np.int64))[self._owners])
        return reach

    @property
    def slots(self) -> int:
        return sum(len(g.units) * (g.degree - 2) for g in self.groups if g.degree > 3)

    @cached_property
    def circuit(self) -> Circuit:
        gates = np.zeros(self.n, np.int64)
        for literals, _ in self.groups:
            np.add.at(gates, literals[:, 0] >> 1, literals.shape[1] - 3)
            np.add.at(gates, literals[:, 2:-1] >> 1, 1)
        gate_starts, tap_starts = np.zeros((2, self.n + 1), np.uint32)
        gate_starts[2:], tap_starts[2:] = np.cumsum(gates[:-1]), np.cumsum(self.degrees[:-1])
        taps, dtype = len(self._literals), self.values.dtype
        circuit = Circuit(
            gate_starts,
            np.empty((gates.sum(), 3), np.int32),
            tap_starts,
            np.empty((taps, 2), np.int32),
            np.empty(taps, dtype),
            np.zeros(self.n, dtype),
            self.parity,
        )
        slot = self.n
        for literals, values in self.groups:
            wire(literals, values, slot, circuit)
            slot += Products(self.n, (Terms(literals, values),), self.parity).slots
        return circuit

    @cached_property
    def incidence(self) -> Incidence:
        counted = (self._literals & 1) | np.uint32(self.parity)
        order = np.argsort(self._literals >> 1, kind="stable")
        starts = np.zeros(self.n + 1, np.uint32)
        starts[1:] = np.cumsum(self.degrees)
        at_zero = np.bincount(self._owners[counted == 0], minlength=len(self.values))
        entries = (2 * self._owners + counted)[order]
        return Incidence(starts, entries, self.values, at_zero.astype(np.int32), self.parity)
