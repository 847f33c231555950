"""An energy in the form that the sweep kernels take: bits and whole numbers.

Integers keep ties exact and fields free of drift, and narrow ones fill a vector with more lanes.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..arrays import Array, chunks, converted, row_squares, row_sums
from ..problem.coefficients import largest, magnitude
from ..problem.polynomial import Terms
from ..problem.problem import Formula
from .kernels.circuit import Circuit, wire
from .kernels.connections import survey
from .kernels.incidence import Incidence
from .kernels.linear import INFEASIBLE
from .kernels.rows import Rows, count_entries, fill_rows

# Rewriting spins as bits can multiply the total by eight, and int64 must still hold twice that.
_TOTAL_BITS = 58
_INT32_REACH = 2**30 - 1
# Finer common steps than this would not make the fields any narrower.
_MAX_DENOMINATOR = 2**15
_MOST_MESH_DEGREE = 32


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


@dataclass(frozen=True)
class Network:
    """The problem's energy is `offset + quantum * e`, and e that of `rows` plus `products`."""

    rows: Rows
    reach: Array
    """Each unit's largest possible |field|."""
    quantum: float
    offset: float
    products: Products | None = None
    step_error: float = 0.0
    """The most by which rounding has moved one coefficient."""
    ceiling: float = math.inf
    """Where constraints are penalty terms, a state with an energy above this is infeasible."""

    @classmethod
    def of(cls, model: Formula) -> "Network":
        """Convert a model: exactly if its numbers are multiples of one step, else to 58 bits."""
        short, long = model.split()
        constant, (units, linear), (pairs, couplings) = map(short.of_degree, range(3))
        spin = model.vartype == "spin"
        # A product of d spins is (-1)^d times (1 - 2 * the parity of their bits).
        signed = [g.coefficients * (-1) ** (g.degree * spin) for g in long]
        (values, weights, *rest), step, error = _as_integers([linear, couplings, *signed])
        of_long = np.concatenate(rest) * (-2 if spin else 1) if long else values[:0]
        biases, starts = np.zeros(model.n, np.int64), np.zeros(model.n + 1, np.uint32)
        biases[units[:, 0]] = values
        count_entries(pairs, starts)
        wide = 4 * largest(weights) > _INT32_REACH
        entries = np.zeros(starts[-1], np.int64 if wide else np.int32)
        rows = Rows(starts, np.empty(starts[-1], np.uint32), entries.view(np.int32), biases)
        reach, factor = np.empty(model.n, np.int64), int(np.gcd.reduce(of_long)) if long else 0
        factor = fill_rows(pairs, weights, spin, factor, rows, wide, starts.copy(), reach)
        rows = rows._replace(weights=entries)
        offset, products = sum(constant.coefficients.tolist()), None
        if spin:
            offset += sum(part.sum(keepdims=True).item() for part in (couplings, -linear, *signed))
        else:
            offset += sum(sum(g.coefficients[(g.units & 1).all(axis=1)].tolist()) for g in long)
        if long:
            products = Products(model.n, tuple(long), spin).with_values(of_long // factor)
            reach += products.reach()
        network = cls(rows, reach, step * factor, float(offset), products, error)
        return network._stored_as(np.int32 if network.max_reach <= _INT32_REACH else np.int64)

    @property
    def n(self) -> int:
        return len(self.reach)

    @cached_property
    def max_reach(self) -> int:
        return int(self.reach.max(initial=0))

    @cached_property
    def max_weight(self) -> int:
        return int(largest(self.rows.weights))

    @cached_property
    def step(self) -> int:
        """The greatest common divisor of the weights."""
        if (step := int(np.gcd.reduce(self.rows.weights[:64]))) == 1:
            return 1
        # A power of two needs no divisions.
        if step.bit_count() == 1 and not np.bitwise_or.reduce(self.rows.weights) & step - 1:
            return step
        return int(np.gcd.reduce(self.rows.weights))

    @cached_property
    def spin_step(self) -> int:
        """The greatest common divisor of the weights and of the fields on the spins."""
        return 1 if self.step == 1 else math.gcd(self.step, int(np.gcd.reduce(self.centres)))

    @property
    def is_plain(self) -> bool:
        """Whether the network is pairwise and fits int32, as the fastest kernels need."""
        return self.products is None and self.rows.weights.itemsize == 4

    @property
    def circuit(self) -> Circuit | None:
        return None if self.products is None else self.products.circuit

    @property
    def incidence(self) -> Incidence | None:
        return None if self.products is None else self.products.incidence

    @property
    def long_entries(self) -> int:
        """The total length of the terms of degree three and more."""
        return 0 if self.products is None else int(self.products.degrees.sum())

    @cached_property
    def centres(self) -> Array:
        """Twice each unit's field when every signal is half set."""
        rows, circuit = self.rows, self.circuit
        # No sum of a row's weights overflows their type, as it is the difference of two fields.
        centres = 2 * rows.biases.astype(np.int64) + row_sums(rows.starts, rows.weights)
        if circuit is not None:
            centres += 2 * circuit.biases.astype(np.int64)
            centres += row_sums(circuit.tap_starts, circuit.weights.astype(np.int64))
        return centres

    def _survey(self, few: int) -> tuple[int, int, int]:
        scratch = np.ones(self.n, np.int8), np.empty(self.n + 1, np.uint32)
        return survey(self.rows.starts, self.rows.neighbours, few, *scratch)

    def looseness(self, few: int) -> tuple[int, int, int]:
        """Count the units of a pairwise network whose field never changes sign, those with `few`
        neighbours or fewer, and those of the least component."""
        return int(np.count_nonzero(np.abs(self.centres) >= self.reach)), *self._survey(few)[:2]

    @cached_property
    def is_mesh(self) -> bool:
        """Whether the network is pairwise, and more than twice as far across as a random graph."""
        degree = len(self.rows.weights) / max(self.n, 1)
        if self.products is not None or not 2 < degree < _MOST_MESH_DEGREE:
            return False
        return self._survey(0)[2] > 2 + 2 * math.log(self.n) / math.log(max(degree - 1, 2))

    def is_narrow(self, width: int) -> bool:
        """Tell whether it is pairwise, and so long that a front across it may have few units."""
        is_sparse = self.products is None and len(self.rows.weights) < width * self.n
        return is_sparse and self.n < width * self._survey(0)[2] / 2

    @cached_property
    def spreads(self) -> tuple[Array, float]:
        """The standard deviation of each unit's field over random states, and a typical one."""
        squares = row_squares(self.rows.starts, self.rows.weights)
        if (circuit := self.circuit) is not None:
            squares += row_squares(circuit.tap_starts, circuit.weights)
        spreads = np.where(squares > 0, np.sqrt(squares) / 2, np.abs(self.rows.biases) / 2)
        typical = float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0
        return np.where(spreads > 0, spreads, typical), typical

    def mirror_weights(self) -> Array | None:
        """Return the weights that price a flip of all units, or None if its price is not linear.

        The flip adds half their sum over the clear bits, less half that over the set ones.
        """
        products = self.products
        if products is None or (
            products.parity and all(g.degree % 2 == 0 for g in products.groups)
        ):
            return self.centres
        return None

    def energy(self, energies: Any) -> Any:
        """Convert the kernels' energies to the problem's units, with infinity if infeasible."""
        values = self.offset + self.quantum * energies
        return np.where((energies < INFEASIBLE) & (values <= self.ceiling), values, math.inf)

    @property
    def rounding(self) -> float:
        """The most by which `energy` may differ from the problem's own."""
        error = 1e-13 * (abs(self.offset) + self.quantum * self.reach.sum(dtype=np.float64))
        return float(
            error + self.step_error * (self.n + len(self.rows.weights) + self.long_entries)
        )

    def narrowed(self, tolerance: float) -> "Network":
        """Round to int32, which is twice as fast, if a field's error is within `tolerance`."""
        if self.rows.weights.dtype == np.int32:
            return self
        products = self.products
        degrees = np.diff(self.rows.starts) + (0 if products is None else products.degrees)
        shift = (self.max_reach // _INT32_REACH).bit_length()
        quantum = self.quantum * 2**shift
        if quantum * math.sqrt(degrees.max() + 1) > tolerance:
            return self
        half = 1 << (shift - 1)
        weights, biases = (
            converted(lambda part: (part + half) >> shift, values, np.int32)
            for values in self.rows[2:]
        )
        rows = self.rows._replace(weights=weights, biases=biases)
        reach = np.where(self.reach > 0, (self.reach >> shift) + degrees + 2, 0)
        if products is not None:
            products = products.with_values((products.values + half) >> shift)
        error = self.step_error + quantum
        network = Network(rows, reach, quantum, self.offset, products, error, self.ceiling)
        return network._stored_as(np.int32)

    def _stored_as(self, dtype: type) -> "Network":
        stored: list[Array] = [values.astype(dtype, copy=False) for values in self.rows[2:]]
        weights, biases = stored
        rows, products = self.rows._replace(weights=weights, biases=biases), self.products
        if products is not None:
            products = products.with_values(products.values.astype(dtype))
        return replace(self, rows=rows, products=products)


def _as_integers(parts: list[Array]) -> tuple[list[Array], float, float]:
    """Return whole numbers, the step that they count, and the most that rounding moved one."""
    total = sum(map(magnitude, parts))
    if total == 0 or (all(part.dtype.kind != "f" for part in parts) and total < 2**_TOTAL_BITS):
        return [part.astype(np.int64, copy=False) for part in parts], 1.0, 0.0
    parts = [part.astype(np.float64, copy=False) for part in parts]
    step, error = _common_step(parts), 0.0
    if step is None:
        step = error = math.ldexp(1, max(math.frexp(total)[1] - _TOTAL_BITS, -1074))
    return [converted(lambda v: np.rint(v / step), part, np.int64) for part in parts], step, error


def _common_step(arrays: list[Array]) -> float | None:
    """Find a step that all values are small multiples of, as with 0.25, 0.1 or 1e-9."""
    top, parts = max(map(largest, arrays)), 1
    while True:
        for tried in chain.from_iterable(map(chunks, arrays)):
            counts = np.abs(tried) / top * parts
            misfits = np.abs(counts - np.rint(counts)) > 1e-14 * counts
            if misfits.any():
                break
        else:
            return top / parts
        misfit = float(counts[misfits.argmax()])
        nearest = Fraction(misfit).limit_denominator(_MAX_DENOMINATOR // parts)
        if nearest.denominator == 1 or abs(float(nearest) - misfit) > 1e-14 * misfit:
            return None
        parts *= nearest.denominator
