"""Sweeps of one replica at a time, with every field kept up to date.

A poll costs one comparison and only a flip touches the neighbours, which suits few reads and dense
problems. The fields are integers, so they never drift.
"""

from typing import Any, NamedTuple

import numpy as np

from .acceptance import TILE, fill_thresholds
from .generator import Generator, draw_words, seeded
from .jit import Array, Kernel, inlined
from .rows import Rows
from .vectors import LANES, convert, load, store
from .walk import Chains, Sweeps, keep_if_best

_BATCH = TILE * LANES


class Polling(NamedTuple):
    """A sweep polls each unit in turn, or n units that each replica draws at random. With `pairs`
    it also polls each unit together with a random neighbour."""

    at_random: bool = False
    pairs: bool = False


@inlined
def _spread(rows: Rows, matrix: Array, fields: Array, unit: Any, sign: int) -> None:
    """Add `sign` times a unit's weights to the fields, from the dense matrix if there is one."""
    if len(matrix) == 0:
        for k in range(np.uint64(rows.starts[unit]), np.uint64(rows.starts[unit + np.uint64(1)])):
            fields[rows.neighbours[k]] += sign * rows.weights[k]
        return
    row = matrix[unit]
    for j in range(0, len(row), LANES):
        weights, old = convert(load(row, j, LANES), fields.dtype), load(fields, j, LANES)
        store(fields, j, old + weights if sign > 0 else old - weights)


@Kernel
def start_replicas(rows: Rows, matrix: Array, chains: Chains, all_fields: Array) -> None:
    """Work out the fields and the energies of the states."""
    for replica in range(len(chains.states)):
        state, fields = chains.states[replica], all_fields[replica]
        for i in range(len(rows.biases)):
            fields[i] = rows.biases[i]
        energy = 0
        for unit in range(np.uint64(len(rows.biases))):
            if state[unit]:
                energy += fields[unit]
                _spread(rows, matrix, fields, unit, 1)
        chains.energies[replica, 0] = energy
        keep_if_best(chains, replica, energy)


@inlined
def _flip(rows: Rows, matrix: Array, state: Array, fields: Array, unit: Any) -> None:
    _spread(rows, matrix, fields, unit, 1 - 2 * state[unit])
    state[unit] ^= 1


@inlined
def _fill_picks(generator: Generator, count: int, picks: Array) -> Generator:
    for k in range(count):
        generator, bits = draw_words(generator)
        store(picks, k * LANES, bits)
    return generator


@inlined
def _below(pick: np.uint32, end: Any) -> Any:
    """A uniform uint32 as a number below `end`."""
    return (pick * np.uint64(end)) >> np.uint64(32)


@inlined
def _poll_pair(
    rows: Rows, matrix: Array, state: Array, fields: Array, unit: Any, pick: Any, threshold: float
) -> int:
    """Offer to flip a unit together with a random neighbour, and return the change in energy."""
    first, end = rows.starts[unit], rows.starts[unit + np.uint64(1)]
    entry = first + _below(pick, end - first)
    if first == end or rows.weights[entry] == 0:
        return 0
    other = np.uint64(rows.neighbours[entry])
    sign, other_sign = 1 - 2 * state[unit], 1 - 2 * state[other]
    rise: int = sign * fields[unit] + other_sign * (fields[other] + sign * rows.weights[entry])
    if not np.float32(rise) < threshold:
        return 0
    for flipped in (unit, other):
        _flip(rows, matrix, state, fields, flipped)
    return rise


@Kernel
def sweep_replicas(
    rows: Rows,
    matrix: Array,
    chains: Chains,
    all_fields: Array,
    sweeps: Sweeps,
    polling: Polling,
    first_replica: int,
    end_replica: int,
    thresholds: Array,
    picks: Array,
    lowest: Array,
) -> None:
    """Sweep some replicas, lowering `lowest` to the least energy after each sweep."""
    n, rule = len(rows.biases), sweeps.rule
    for replica in range(first_replica, end_replica):
        state, fields = chains.states[replica], all_fields[replica]
        energy = chains.energies[replica, 0]
        for step in range(len(sweeps.temperatures)):
            temperature = sweeps.temperatures[step]
            generator = seeded(sweeps.key, replica, sweeps.first + step)
            for first in range(0, n, _BATCH):
                size = min(_BATCH, n - first)
                polls, count = np.uint64(size), (size + LANES - 1) // LANES
                generator = fill_thresholds(generator, rule, temperature, count, thresholds)
                generator = _fill_picks(generator, count * polling.at_random, picks)
                for poll in range(polls):
                    unit = _below(picks[poll], n) if polling.at_random else np.uint64(first) + poll
                    rise = (1 - 2 * state[unit]) * fields[unit]
                    if np.float32(rise) < thresholds[poll]:
                        energy += rise
                        _flip(rows, matrix, state, fields, unit)
                if polling.pairs:
                    generator = fill_thresholds(generator, rule, temperature, count, thresholds)
                    generator = _fill_picks(generator, count, picks)
                    for poll in range(polls):
                        unit, pick, limit = np.uint64(first) + poll, picks[poll], thresholds[poll]
                        energy += _poll_pair(rows, matrix, state, fields, unit, pick, limit)
            keep_if_best(chains, replica, energy)
            lowest[step] = min(lowest[step], energy)
        chains.energies[replica, 0] = energy
