"""Sweeps of 64 replicas at once, one in each vector lane.

A unit's 64 values are the bits of one word, so a million units fit in 8 MB. Fields are recomputed
from the neighbours, in the narrowest integers that the tile of units allows.
"""

from typing import Any

import numpy as np

from ...analysis.kernels.circuit import Circuit, add_products
from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.acceptance import (
    Rule,
    Setting,
    accept_by_table,
    fill_thresholds,
    make_table,
    new_dice,
    suits_table,
)
from ...jit.simd.native import add_where, has_wide_registers, in_lane_order
from ...jit.simd.random import Generator, scalar_seed, seeded
from ...jit.simd.vectors import (
    Vector,
    below,
    convert,
    flags_below,
    load,
    select,
    smallest,
    splat,
    store,
)
from ...replicas.kernels.chains import Chains, Sweeps, is_record, keep_if_best
from ...replicas.kernels.team import (
    Team,
    Tiling,
    change_at,
    keep_share,
    next_share,
    set_flag,
    tiles_of,
)

Units = tuple[int, int]
"""A range of units, as its first and its end."""

# Unsigned indices spare Numba's test for negative ones.
_ONE = np.uint64(1)


@inlined
def field_of(rows: Rows, circuit: Circuit | None, words: Array, unit: Any, dtype: Any) -> Vector:
    """Return a unit's field in each lane. Only the total, not partial sums, must fit `dtype`."""
    starts, neighbours, weights, biases = rows
    field = spare = splat(0, dtype, LANES)
    k, end = np.uint64(starts[unit]), starts[unit + _ONE]
    while k < end:
        field = add_where(words[neighbours[k]], field, weights[k])
        if has_wide_registers():  # Two sums then fit, and need not wait for each other.
            spare = add_where(words[neighbours[k + _ONE]], spare, weights[k + _ONE])
        else:
            field = add_where(words[neighbours[k + _ONE]], field, weights[k + _ONE])
        k += _ONE + _ONE
    return add_products(circuit, words, unit, in_lane_order(field + spare) + biases[unit])


@inlined
def set_word(rows: Rows, words: Array, unit: Any, word: Any) -> None:
    """Set a unit's word. Variants for other forms of `rows` may update more than the words."""
    words[unit] = word


@inlined
def deltas_of(rows: Rows, circuit: Circuit | None, words: Array, unit: Any, dtype: Any) -> Vector:
    field = field_of(rows, circuit, words, unit, dtype)
    return select(words[unit], 0 - field, field)


@inlined
def tile_by_threshold(
    rows: Any,
    circuit: Circuit | None,
    words: Array,
    units: Units,
    thresholds: Array,
    dtype: Any,
    total_dtype: Any,
) -> Vector:
    """Sweep up to 64 units, and return each lane's change in energy. The changes wrap around in
    `total_dtype`, and a sum of the high bits says how often, which is cheaper than widening."""
    total = high = splat(0, total_dtype, LANES)
    for unit in range(np.uint64(units[0]), np.uint64(units[1])):
        deltas = deltas_of(rows, circuit, words, unit, dtype)
        limits = load(thresholds, (np.int64(unit) - units[0]) * LANES, LANES)
        reals = convert(deltas, np.float32)
        set_word(rows, words, unit, words[unit] ^ below(reals, limits))
        taken = convert(deltas & convert(flags_below(reals, limits), dtype), total_dtype)
        total, high = total + taken, high + (taken >> 6)
    return (convert(high, np.int64) << 6) + convert(total - (high << 6), np.int64)


@inlined
def sweep_tile(
    rows: Rows, circuit: Circuit | None, words: Array, units: Units, thresholds: Array, reach: int
) -> Vector:
    """Sweep a tile whose fields are within `reach`, and return the change in each lane's energy."""
    if reach < 2**7:
        return tile_by_threshold(rows, circuit, words, units, thresholds, np.int8, np.int16)
    if reach < 2**15:
        return tile_by_threshold(rows, circuit, words, units, thresholds, np.int16, np.int16)
    wide = rows.weights.dtype
    return tile_by_threshold(rows, circuit, words, units, thresholds, wide, wide)


@inlined
def tile_by_table(
    rows: Rows,
    circuit: Circuit | None,
    words: Array,
    units: Units,
    generator: Generator,
    setting: Setting,
    reach: int,
) -> Vector:
    """Sweep a tile by table. A batch of units' changes adds up within int8, to save widening."""
    (rule, temperature, table), dice = setting, new_dice(generator)
    room = batch = 127 // reach
    change, recent = splat(0, np.int16, LANES), splat(0, np.int8, LANES)
    for unit in range(np.uint64(units[0]), np.uint64(units[1])):
        deltas = deltas_of(rows, circuit, words, unit, np.int8)
        dice, flips = accept_by_table(dice, rule, temperature, table, deltas)
        words[unit] ^= flips
        recent, room = select(flips, recent + deltas, recent), room - 1
        if room == 0:
            change, recent, room = change + convert(recent, np.int16), recent * 0, batch
    return convert(change + convert(recent, np.int16), np.int64)


@inlined
def record_lanes(chains: Chains, best_lanes: Array, block: int, energies: Vector) -> int:
    store(chains.energies, block * LANES, energies)
    lowest: int = smallest(energies)
    if keep_if_best(chains, block, lowest):
        best_lanes[block] = below(energies, lowest + 1)
    return lowest


@Kernel
def start_lanes(
    rows: Rows, circuit: Circuit | None, starts: Array, chains: Chains, best_lanes: Array
) -> None:
    """Set the states, which are zero, to `starts`, and add their energies to `chains.energies`."""
    for block in range(len(chains.states)):
        words = chains.states[block]
        energies = load(chains.energies, block * LANES, LANES)
        for unit in range(np.uint64(len(rows.biases))):
            field = convert(field_of(rows, circuit, words, unit, rows.biases.dtype), np.int64)
            set_word(rows, words, unit, starts[block, unit])
            energies = select(words[unit], energies + field, energies)
        record_lanes(chains, best_lanes, block, energies)


@inlined
def _tally(chains: Chains, best_lanes: Array, block: int, team: Team) -> int:
    """Collect the changes that the shares have made, and return the least energy."""
    energies = load(chains.energies, block * LANES, LANES)
    for share in range(team.size):
        energies = energies + load(team.board, change_at(share), LANES)
        store(team.board, change_at(share), splat(0, np.int64, LANES))
    store(chains.energies, block * LANES, energies)
    lowest: int = smallest(energies)
    is_best = is_record(chains, block, lowest)
    if is_best:
        best_lanes[block] = below(energies, lowest + 1)
    set_flag(team, is_best)
    return lowest


@inlined
def prepare(plan: Any, rule: Rule, temperature: float, scratch: Array) -> Any:
    """Return the table for the `Setting` of a sweep."""
    return make_table(rule, temperature, scratch)


@inlined
def sweep_planned(
    reaches: Array,
    problem: tuple[Rows, Circuit | None],
    tile: tuple[int, Units],
    words: Array,
    generator: Generator,
    setting: Setting,
    thresholds: Array,
) -> Vector:
    """Sweep a tile by a plan, and return the change in each lane's energy.

    The plain plan is a positive bound on the fields of each tile.
    """
    (rows, circuit), (number, units), (rule, temperature, _) = problem, tile, setting
    reach = reaches[number]
    if not rule.gibbs and suits_table(rule, temperature, reach):
        return tile_by_table(rows, circuit, words, units, generator, setting, reach)
    fill_thresholds(generator, rule, temperature, units[1] - units[0], thresholds)
    return sweep_tile(rows, circuit, words, units, thresholds, reach)


@Kernel
def sweep_lanes(
    rows: Rows,
    circuit: Circuit | None,
    tiling: Tiling,
    plan: Any,
    chains: Chains,
    best_lanes: Array,
    sweeps: Sweeps,
    first_block: int,
    end_block: int,
    team: Team,
    thresholds: Array,
    table_bytes: Array,
    lowest: Array,
) -> None:
    """Sweep some blocks in index order, lowering `lowest` to the least energy after each sweep."""
    rule, phases, turn = sweeps.rule, len(tiling.phases) - 1, 0
    for block in range(first_block, end_block):
        words, best = chains.states[block], chains.best_states[block]
        for step in range(len(sweeps.temperatures)):
            temperature = sweeps.temperatures[step]
            seed = scalar_seed(sweeps.key, block, sweeps.first + step)
            setting = rule, temperature, prepare(plan, rule, temperature, table_bytes)
            for phase in range(phases + 2):
                share = next_share(team, turn, -1)
                while share >= 0:
                    if phase < phases:
                        for number in tiles_of(tiling, phase, team, share):
                            tile = number, (tiling.tiles[number], tiling.tiles[number + 1])
                            generator, at = seeded(seed, number, 0), change_at(share)
                            change = sweep_planned(
                                plan, (rows, circuit), tile, words, generator, setting, thresholds
                            )
                            store(team.board, at, load(team.board, at, LANES) + change)
                    elif phase > phases:
                        keep_share(tiling, team, share, words, best)
                    elif share == 0:
                        lowest[step] = min(lowest[step], _tally(chains, best_lanes, block, team))
                    share = next_share(team, turn, share)
                turn += 1
