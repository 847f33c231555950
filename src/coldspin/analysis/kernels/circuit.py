"""Terms of degree three and more, as a circuit that a sweep runs through in order.

A term's share of a unit's field is its weight times the product of its other literals. That is the
product of two signals: the literals before the unit, and those after it. Gates build these from
shorter products, so a term of degree d costs about 3d operations in a sweep and not d squared.

A signal is a unit's value, or a slot after the units that a gate writes. `~signal` is its negation.
"""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.vectors import Vector, select

_ONE = np.uint64(1)


class Circuit(NamedTuple):
    """The gates to run before each unit is visited, and the taps to add to its field.

    A gate is a row (slot, a, b), and a tap is a row (a, b) with a weight. With `parity` the product
    is the exclusive or of bits, which is how spins multiply; otherwise it is their conjunction.
    """

    gate_starts: Array
    gates: Array
    tap_starts: Array
    taps: Array
    weights: Array
    biases: Array
    parity: bool


@inlined
def _signal(words: Array, code: Any) -> Any:
    negation = np.int64(code) >> 63
    return words[np.uint64(code ^ negation)] ^ np.uint64(negation)


@inlined
def _add_taps(circuit: Circuit, words: Array, unit: Any, field: Vector, parity: bool) -> Vector:
    gate_starts, gates, tap_starts, taps, weights, _, _ = circuit
    for k in range(np.uint64(gate_starts[unit]), np.uint64(gate_starts[unit + _ONE])):
        if parity:
            word = words[np.uint64(gates[k, 1])] ^ words[np.uint64(gates[k, 2])]
        else:
            word = _signal(words, gates[k, 1]) & _signal(words, gates[k, 2])
        words[np.uint64(gates[k, 0])] = word
    for k in range(np.uint64(tap_starts[unit]), np.uint64(tap_starts[unit + _ONE])):
        if parity:
            word = words[np.uint64(taps[k, 0])] ^ words[np.uint64(taps[k, 1])]
        else:
            word = _signal(words, taps[k, 0]) & _signal(words, taps[k, 1])
        field = select(word, field + weights[k], field)
    return field


@inlined
def add_products(circuit: Circuit | None, words: Array, unit: Any, field: Vector) -> Vector:
    """Add the long terms to a unit's field in 64 lanes. Units must be visited in order."""
    if circuit is None:
        return field
    if circuit.parity:
        return _add_taps(circuit, words, unit, field + circuit.biases[unit], True)
    return _add_taps(circuit, words, unit, field, False)


@inlined
def _code(literal: Any) -> int:
    return int(np.int64(literal >> 1) ^ -np.int64(literal & 1))


@inlined
def _add_gate(circuit: Circuit, literal: Any, slot: int, a: int, b: int) -> None:
    unit = literal >> 1
    gate = circuit.gates[circuit.gate_starts[unit + 1]]
    gate[0], gate[1], gate[2] = slot, a, b  # Numba 0.61 cannot assign a row without allocating.
    circuit.gate_starts[unit + 1] += 1


@Kernel
def wire(literals: Array, values: Array, first_slot: int, circuit: Circuit) -> None:
    """Add terms of one degree d, which use d - 2 slots each if d is above 3.

    Entry i + 1 of the starts is the next free row of unit i, so that they end up in place.
    """
    last = literals.shape[1] - 1
    for term in range(len(values)):
        row = literals[term]
        # Slot `base + j` holds the product after place j, and `base` the one before this place.
        base = first_slot + term * (last - 1)
        after, before = _code(row[last]), _code(row[0])
        for place in range(last - 2, 0, -1):
            _add_gate(circuit, row[0], base + place, _code(row[place + 1]), after)
            after = base + place
        for place in range(last + 1):
            if 2 <= place < last:
                _add_gate(circuit, row[place], base, before, _code(row[place - 1]))
                before = base
            if place == 0:
                a, b = _code(row[1]), after
            elif place == last:
                a, b = before, _code(row[last - 1])
            else:
                a, b = before, base + place if place < last - 1 else _code(row[last])
            unit = row[place] >> 1
            k = circuit.tap_starts[unit + 1]
            circuit.tap_starts[unit + 1] += 1
            tap = circuit.taps[k]
            tap[0], tap[1] = a, b
            if circuit.parity:
                circuit.biases[unit] += values[term]
                circuit.weights[k] = -2 * values[term]
            else:
                circuit.weights[k] = -values[term] if row[place] & 1 else values[term]
