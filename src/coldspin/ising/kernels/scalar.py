"""Sweeps of one replica at a time, with every field kept up to date.

A visit costs one comparison and only a flip touches the neighbours, which suits few reads and dense
problems. The fields are integers, so they never drift.
"""

from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.incidence import Incidence, clear_counts, long_field, recount
from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.acceptance import TILE, fill_thresholds
from ...jit.simd.random import Generator, draw_words, seeded
from ...jit.simd.vectors import convert, load, store
from ...replicas.kernels.chains import Chains, Sweeps, keep_if_best

_BATCH = TILE * LANES


class Order(NamedTuple):
    """A sweep visits each unit in turn, or n units that each replica draws at random. With `pairs`
    it also visits each unit together with a random neighbour."""

    at_random: bool = False
    pairs: bool = False


class Replica(NamedTuple):
    """A replica's bits, the pairwise part of its fields, and the counts of its long terms."""

    state: Array
    fields: Array
    counts: Array


@inlined
def delta_of(incidence: Incidence | None, replica: Replica, unit: Any) -> int:
    bit = replica.state[unit]
    delta: int = (1 - 2 * bit) * (
        replica.fields[unit] + long_field(incidence, replica.counts, unit, bit)
    )
    return delta


@inlined
def flip(
    rows: Rows, matrix: Array, incidence: Incidence | None, replica: Replica, unit: Any
) -> None:
    """Flip a unit and update the fields, from the dense matrix if there is one."""
    state, fields, counts = replica
    recount(incidence, counts, unit, state[unit])
    sign = 1 - 2 * state[unit]
    state[unit] ^= 1
    if len(matrix) == 0:
        for k in range(np.uint64(rows.starts[unit]), np.uint64(rows.starts[unit + np.uint64(1)])):
            fields[rows.neighbours[k]] += sign * rows.weights[k]
        return
    row = matrix[unit]
    for j in range(0, len(row), LANES):
        weights, old = convert(load(row, j, LANES), fields.dtype), load(fields, j, LANES)
        store(fields, j, old + weights if sign > 0 else old - weights)


@Kernel
def start_replicas(
    rows: Rows,
    matrix: Array,
    incidence: Incidence | None,
    starts: Array,
    chains: Chains,
    all_fields: Array,
    all_counts: Array,
) -> None:
    """Set the states, which are zero, to `starts`, and work out their fields and energies."""
    for number in range(len(starts)):
        replica = Replica(chains.states[number], all_fields[number], all_counts[number])
        for i in range(len(rows.biases)):
            replica.fields[i] = rows.biases[i]
        clear_counts(incidence, replica.counts)
        energy = 0
        for unit in range(np.uint64(len(rows.biases))):
            if starts[number, unit]:
                energy += delta_of(incidence, replica, unit)
                flip(rows, matrix, incidence, replica, unit)
        chains.energies[number, 0] = energy
        keep_if_best(chains, number, energy)


@Kernel
def fill_deltas(
    incidence: Incidence, states: Array, all_fields: Array, all_counts: Array, deltas: Array
) -> None:
    for number in range(len(deltas)):
        replica = Replica(states[number], all_fields[number], all_counts[number])
        for unit in range(np.uint64(deltas.shape[1])):
            deltas[number, unit] = delta_of(incidence, replica, unit)


@inlined
def _fill_picks(generator: Generator, count: int, picks: Array) -> Generator:
    for k in range(count):
        generator, bits = draw_words(generator)
        store(picks, k * LANES, bits)
    return generator


@inlined
def _below(pick: np.uint32, end: Any) -> Any:
    """Map a uniform uint32 to a number below `end`."""
    return (pick * np.uint64(end)) >> np.uint64(32)


@inlined
def _try_pair(
    rows: Rows,
    matrix: Array,
    incidence: Incidence | None,
    replica: Replica,
    unit: Any,
    pick: Any,
    threshold: float,
) -> int:
    """Offer to flip a unit together with a random neighbour, and return the change in energy."""
    first, end = rows.starts[unit], rows.starts[unit + np.uint64(1)]
    entry = first + _below(pick, end - first)
    if first == end or rows.weights[entry] == 0:
        return 0
    other, bit = np.uint64(rows.neighbours[entry]), replica.state[unit]
    delta: int = delta_of(incidence, replica, unit)
    delta += (1 - 2 * bit) * (1 - 2 * replica.state[other]) * rows.weights[entry]
    recount(incidence, replica.counts, unit, bit)
    delta += delta_of(incidence, replica, other)
    recount(incidence, replica.counts, unit, 1 - bit)
    if not np.float32(delta) < threshold:
        return 0
    for flipped in (unit, other):
        flip(rows, matrix, incidence, replica, flipped)
    return delta


@Kernel
def sweep_replicas(
    rows: Rows,
    matrix: Array,
    incidence: Incidence | None,
    chains: Chains,
    all_fields: Array,
    all_counts: Array,
    sweeps: Sweeps,
    order: Order,
    first_replica: int,
    end_replica: int,
    thresholds: Array,
    picks: Array,
    lowest: Array,
) -> None:
    """Sweep some replicas, lowering `lowest` to the least energy after each sweep."""
    n, rule = len(rows.biases), sweeps.rule
    for number in range(first_replica, end_replica):
        replica = Replica(chains.states[number], all_fields[number], all_counts[number])
        energy = chains.energies[number, 0]
        for step in range(len(sweeps.temperatures)):
            temperature = sweeps.temperatures[step]
            generator = seeded(sweeps.key, number, sweeps.first + step)
            for first in range(0, n, _BATCH):
                size = min(_BATCH, n - first)
                visits, count = np.uint64(size), (size + LANES - 1) // LANES
                generator = fill_thresholds(generator, rule, temperature, count, thresholds)
                generator = _fill_picks(generator, count * order.at_random, picks)
                for visit in range(visits):
                    unit = _below(picks[visit], n) if order.at_random else np.uint64(first) + visit
                    delta = delta_of(incidence, replica, unit)
                    if np.float32(delta) < thresholds[visit]:
                        energy += delta
                        flip(rows, matrix, incidence, replica, unit)
                if order.pairs:
                    generator = fill_thresholds(generator, rule, temperature, count, thresholds)
                    generator = _fill_picks(generator, count, picks)
                    for visit in range(visits):
                        unit = np.uint64(first) + visit
                        pick, limit = picks[visit], thresholds[visit]
                        energy += _try_pair(rows, matrix, incidence, replica, unit, pick, limit)
            keep_if_best(chains, number, energy)
            lowest[step] = min(lowest[step], energy)
        chains.energies[number, 0] = energy
