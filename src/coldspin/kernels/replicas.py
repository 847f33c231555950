"""Sweeps of one replica at a time, with every field kept up to date.

A poll costs one comparison and only a flip touches the neighbours, which suits few reads and dense
problems. The fields are integers, so they never drift.
"""

from typing import Any

import numpy as np

from .acceptance import TILE, fill_thresholds
from .generator import draw_words, seeded
from .jit import Array, Kernel, inlined
from .rows import Rows
from .vectors import LANES, convert, load, store
from .walk import Chains, Sweeps, keep_if_best

_BATCH = TILE * LANES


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


@Kernel
def sweep_replicas(
    rows: Rows,
    matrix: Array,
    chains: Chains,
    all_fields: Array,
    sweeps: Sweeps,
    random_order: bool,
    first_replica: int,
    end_replica: int,
    thresholds: Array,
    picks: Array,
    lowest: Array,
) -> None:
    """Sweep some replicas, lowering `lowest` to the least energy after each sweep.

    A sweep is n polls: of each unit in turn, or of units drawn at random by each replica.
    """
    n = len(rows.biases)
    for replica in range(first_replica, end_replica):
        state, fields = chains.states[replica], all_fields[replica]
        energy = chains.energies[replica, 0]
        for step in range(len(sweeps.temperatures)):
            temperature = sweeps.temperatures[step]
            generator = seeded(sweeps.key, replica, sweeps.first + step)
            for first in range(0, n, _BATCH):
                polls = min(_BATCH, n - first)
                count = (polls + LANES - 1) // LANES
                generator = fill_thresholds(generator, sweeps.rule, temperature, count, thresholds)
                for k in range(count if random_order else 0):
                    generator, bits = draw_words(generator)
                    store(picks, k * LANES, bits)
                for poll in range(np.uint64(polls)):
                    if random_order:
                        unit = (picks[poll] * np.uint64(n)) >> np.uint64(32)
                    else:
                        unit = np.uint64(first) + poll
                    sign = 1 - 2 * state[unit]
                    rise = sign * fields[unit]
                    if np.float32(rise) < thresholds[poll]:
                        state[unit] ^= 1
                        energy += rise
                        _spread(rows, matrix, fields, unit, sign)
            keep_if_best(chains, replica, energy)
            lowest[step] = min(lowest[step], energy)
        chains.energies[replica, 0] = energy
