"""Sweeps of one replica of a sparse problem, which test 64 units at once and visit those that flip.

The units of a colour class do not feel each other, so one test settles all of them. Each share of a
team adds to its own copy of the fields, and a field is the sum of the copies.
"""

from typing import Any

import numpy as np

from ...arrays import LANES, Array
from ..jit import Kernel, inlined
from ..simd.acceptance import fill_thresholds
from ..simd.random import scalar_seed, seeded
from ..simd.vectors import below, convert, load, lowest_bit, select, store
from ..terms.rows import Rows
from .chains import Chains, Sweeps, is_record
from .team import Team, Tiling, change_at, keep_share, next_share, set_flag, tiles_of

_ONE = np.uint64(1)
_ALL = ~np.uint64(0)


@inlined
def _sweep_span(
    rows: Rows,
    opens: Array,
    state: Array,
    fields: tuple[Array, Array],
    first: int,
    size: int,
    limits: Any,
    deltas: Array,
) -> int:
    """Visit up to 64 units, and return the change in energy."""
    (starts, neighbours, weights, _), (copies, own) = rows, fields
    pending, change = _ALL >> np.uint64(LANES - size if size < LANES else 0), 0
    classes, bits = below(0, load(opens, first, LANES)), below(0, load(state, first, LANES))
    while pending:
        field = load(copies, first, LANES)
        for at in range(first + len(own), len(copies), len(own)):
            field = field + load(copies, at, LANES)
        field = select(bits, 0 - field, field)
        flips = below(convert(field, np.float32), limits) & pending
        if not flips:
            break
        store(deltas, 0, field)
        # The classes after that of the first flip have to be tested again.
        later = classes & ((_ALL - _ONE) << lowest_bit(flips))
        pending &= later | (~later + _ONE)
        flips &= ~pending
        while flips:
            lane = lowest_bit(flips)
            flips &= flips - _ONE
            unit, bit = np.uint64(first) + lane, np.int64((bits >> lane) & _ONE)
            state[unit] = 1 - bit
            change += deltas[lane]
            k, end, sign = np.uint64(starts[unit]), starts[unit + _ONE], 1 - 2 * bit
            while k < end:
                own[neighbours[k]] += sign * weights[k]
                own[neighbours[k + _ONE]] += sign * weights[k + _ONE]
                k += _ONE + _ONE
    return change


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
    deltas: Array,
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
                            count, change = (end - first + LANES - 1) // LANES, 0
                            fill_thresholds(generator, sweeps.rule, heat, count, thresholds)
                            for at in range(first, end, LANES):
                                limits = load(thresholds, at - first, LANES)
                                change += _sweep_span(
                                    rows, opens, state, fields, at, end - at, limits, deltas
                                )
                            board[change_at(share)] += change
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
