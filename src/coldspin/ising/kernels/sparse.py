"""Sweeps of one replica of a sparse problem, which test 64 units at once and visit those that flip.

The units of a colour class do not feel each other, so one test settles all of them. Each share of a
team adds to its own copy of the fields, and a field is the sum of the copies.
"""

from typing import Any

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.acceptance import fill_thresholds
from ...jit.simd.random import scalar_seed, seeded
from ...jit.simd.vectors import below, convert, load, lowest_bit, prefetch, select, store
from ...replicas.kernels.chains import Chains, Sweeps, is_record
from ...replicas.kernels.team import (
    Team,
    Tiling,
    change_at,
    keep_share,
    next_share,
    set_flag,
    tiles_of,
)

_ONE = np.uint64(1)
_ALL = ~np.uint64(0)
# The scratch array has the energy changes of 64 units, and then the queue.
_QUEUE = np.uint64(LANES)


@inlined
def _spread(rows: Rows, queue: Array, end: Any, fields: Array) -> None:
    """Update the neighbours of the queued flips, each of which is 2 * unit + its old bit."""
    starts, neighbours, weights, _ = rows
    for entry in range(_QUEUE, end):
        unit, sign = np.uint64(queue[entry] >> 1), 1 - 2 * (queue[entry] & 1)
        k, last = np.uint64(starts[unit]), starts[unit + _ONE]
        while k < last:
            fields[neighbours[k]] += sign * weights[k]
            fields[neighbours[k + _ONE]] += sign * weights[k + _ONE]
            k += _ONE + _ONE


@inlined
def _sweep_tile(
    rows: Rows,
    opens: Array,
    state: Array,
    fields: tuple[Array, Array],
    first: int,
    end: int,
    thresholds: Array,
    scratch: Array,
) -> int:
    """Sweep a tile, and return the change in energy. Flips wait in a queue until their class ends,
    while their rows are prefetched."""
    (copies, own), change, queued, at, pending = fields, 0, _QUEUE, first, _ALL
    while True:
        classes = below(0, load(opens, at, LANES)) if at < end else _ALL
        if classes:
            _spread(rows, scratch, queued, own)
            queued = _QUEUE
        if at >= end:
            return change
        field, bits = load(copies, at, LANES), below(0, load(state, at, LANES))
        for other in range(at + len(own), len(copies), len(own)):
            field = field + load(copies, other, LANES)
        field = select(bits, 0 - field, field)
        store(scratch, 0, field)
        flips = below(convert(field, np.float32), load(thresholds, at - first, LANES)) & pending
        flips &= _ALL >> np.uint64(at + LANES - end if at + LANES > end else 0)
        # The classes after that of the first flip have to be tested again.
        later = classes & (flips ^ (~flips + _ONE))
        pending = later | (~later + _ONE)
        flips &= ~pending
        while flips:
            lane = lowest_bit(flips)
            unit, bit = np.uint64(at) + lane, (bits >> lane) & _ONE
            state[unit], scratch[queued] = bit ^ _ONE, unit + unit + bit
            change, queued, flips = change + scratch[lane], queued + _ONE, flips & (flips - _ONE)
            prefetch(rows.neighbours, rows.starts[unit])
            prefetch(rows.weights, rows.starts[unit])
        if not pending:
            at, pending = at + LANES, _ALL


@Kernel
def sweep_sparse(
    rows: Rows,
    tiling: Tiling,
    opens: Array,
    chains: Chains,
    all_fields: Array,
    sweeps: Sweeps,
    first_replica: int,
    end_replica: int,
    team: Team,
    thresholds: Array,
    scratch: Array,
    lowest: Array,
) -> None:
    """Sweep some replicas. `opens` marks the first unit of each class, and has the length of one
    copy of the fields, which like a state has room for 64 units more."""
    phases, turn, board = len(tiling.phases) - 1, 0, team.board
    for number in range(first_replica, end_replica):
        state, copies = chains.states[number], all_fields[number]
        for step in range(len(sweeps.temperatures)):
            seed = scalar_seed(sweeps.key, number, sweeps.first + step)
            for phase in range(phases + 2):
                share = next_share(team, turn, -1)
                while share >= 0:
                    if phase < phases:
                        fields = copies, copies[share * len(opens) : (share + 1) * len(opens)]
                        for tile in tiles_of(tiling, phase, team, share):
                            first, end = tiling.tiles[tile], tiling.tiles[tile + 1]
                            generator, heat = seeded(seed, tile, 0), sweeps.temperatures[step]
                            count = (end - first + LANES - 1) // LANES
                            fill_thresholds(generator, sweeps.rule, heat, count, thresholds)
                            board[change_at(share)] += _sweep_tile(
                                rows, opens, state, fields, first, end, thresholds, scratch
                            )
                    elif phase > phases:
                        keep_share(tiling, team, share, state, chains.best_states[number])
                    elif share == 0:
                        energy = chains.energies[number, 0]
                        for other in range(team.size):
                            energy += board[change_at(other)]
                            board[change_at(other)] = 0
                        chains.energies[number, 0] = energy
                        lowest[step] = min(lowest[step], energy)
                        set_flag(team, is_record(chains, number, energy))
                    share = next_share(team, turn, share)
                turn += 1
