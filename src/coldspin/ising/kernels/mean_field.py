"""Deterministic mean-field annealing, s = tanh(l / T) unit by unit, for 64 reads at once."""

from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.circuit import Circuit
from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.vectors import Vector, below, clip, convert, load, select, splat, store
from ...replicas.kernels.chains import Chains
from .lanes import field_of, record_lanes

_ONE = np.uint64(1)
# Exact arithmetic never reaches zero, from which no temperature could move the values again.
_FLOOR = 1e-6


class Means(NamedTuple):
    """`values[block, signal]` holds a value from -1 to 1 in each lane.

    `centres` is twice each unit's field when all values are zero. A block has converged, at the
    sweep in `converged`, once its `live` lanes stay within `tolerance` of one corner.
    """

    values: Array
    centres: Array
    live: Array
    tolerance: float
    converged: Array


@inlined
def tanh(x: Vector) -> Vector:
    """Return tanh(x) within 4e-7, by Lambert's continued fraction at x / 2 and then doubling."""
    half = clip(x, 9.0) * 0.5
    square = half * half
    p = half * (((square + 378.0) * square + 17325.0) * square + 135135.0)
    q = ((square * 28.0 + 3150.0) * square + 62370.0) * square + 135135.0
    return clip(p * q * 2.0 / (p * p + q * q), 1.0)


@inlined
def _value(values: Array, code: Any) -> Vector:
    negation = np.int64(code) >> 63
    return load(values, (code ^ negation) * LANES, LANES) * (1 + 2 * negation)


@inlined
def _product(values: Array, a: Any, b: Any, parity: bool) -> Vector:
    first, second = _value(values, a), _value(values, b)
    if parity:
        return 0.0 - first * second
    return (first + 1.0) * (second + 1.0) * 0.5 - 1.0


@inlined
def _doubled_field(
    rows: Rows, circuit: Circuit | None, values: Array, unit: Any, centre: float
) -> Vector:
    field = splat(centre, np.float32, LANES)
    for k in range(np.uint64(rows.starts[unit]), np.uint64(rows.starts[unit + _ONE])):
        field = field + load(values, rows.neighbours[k] * np.uint64(LANES), LANES) * rows.weights[k]
    if circuit is not None:
        gate_starts, gates, tap_starts, taps, weights, _, parity = circuit
        for k in range(np.uint64(gate_starts[unit]), np.uint64(gate_starts[unit + _ONE])):
            store(values, gates[k, 0] * LANES, _product(values, gates[k, 1], gates[k, 2], parity))
        for k in range(np.uint64(tap_starts[unit]), np.uint64(tap_starts[unit + _ONE])):
            field = field + _product(values, taps[k, 0], taps[k, 1], parity) * weights[k]
    return field


@Kernel
def relax_lanes(
    rows: Rows,
    circuit: Circuit | None,
    reach: Array,
    chains: Chains,
    best_lanes: Array,
    means: Means,
    temperatures: Array,
    first_sweep: int,
    first_block: int,
    end_block: int,
    lowest: Array,
) -> None:
    """Sweep some blocks. The states and their energies follow the signs of the values."""
    for block in range(first_block, end_block):
        words, values = chains.states[block], means.values[block]
        energies = load(chains.energies, block * LANES, LANES)
        for step in range(len(temperatures)):
            # The field of a bit is minus twice the force on its spin.
            scale, restless = -0.25 / temperatures[step], np.uint64(0)
            for unit in range(np.uint64(0 if means.converged[block] else len(reach))):
                old, at = words[unit], unit * np.uint64(LANES)
                value = tanh(
                    _doubled_field(rows, circuit, values, unit, means.centres[unit]) * scale
                )
                signs = below(0.0, value) | (old & ~below(value, 0.0))
                size = select(signs, value, 0.0 - value)
                size = select(below(size, _FLOOR), _FLOOR, size)
                store(values, at, select(signs, size, 0.0 - size))
                if reach[unit]:
                    restless |= below(size, 1.0 - means.tolerance) | (signs ^ old)
                field = field_of(rows, circuit, words, unit, rows.weights.dtype)
                deltas = select(signs ^ old, select(old, 0 - field, field), 0)
                energies = energies + convert(deltas, np.int64)
                words[unit] = signs
            if not means.converged[block] and not restless & means.live[block]:
                means.converged[block] = first_sweep + step + 1
            lowest[step] = min(lowest[step], record_lanes(chains, best_lanes, block, energies))
