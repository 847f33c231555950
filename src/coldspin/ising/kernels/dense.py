"""Sweeps of a dense problem, 64 units at a time.

A flip updates the fields of its own 64 units at once, and is logged for the others. When a sweep
comes to 64 units, it first adds the logged rows of their panel of the matrix. Those sums stay in
registers and in narrow integers, and a batch of replicas uses a panel while it is in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.acceptance import draw_thresholds
from ...jit.simd.random import scalar_seed, seeded
from ...jit.simd.vectors import (
    Vector,
    below,
    convert,
    load,
    lowest_bit,
    retyped,
    select,
    splat,
    store,
)
from ...replicas.kernels.chains import Chains, Sweeps, keep_if_best
from .bifurcation import Particles, flip_limits, forces, move

_ONE = np.uint64(1)
_ALL = ~np.uint64(0)


class Panels(NamedTuple):
    """The matrix as [panel, row, 64 columns], in raw bytes. A weight has `width` of them, and
    `batch` weights add up within that."""

    data: Array
    width: int
    batch: int


class Logs(NamedTuple):
    """Row 2r + b lists where replica r of the batch has left the value b, in the last two sweeps.

    `marks[row, panel]` is the first entry that a panel has not added, and the last mark is the end.
    """

    entries: Array
    marks: Array


@Kernel
def fill_panels(rows: Rows, panels: Panels) -> None:
    starts, neighbours, weights, biases = rows
    for unit in range(len(biases)):
        for k in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
            other = np.int64(neighbours[k])
            at = np.uint64(((other >> 6) * len(biases) + unit) * LANES + (other & 63))
            if panels.width == 1:
                panels.data[at] = weights[k]
            elif panels.width == 2:
                retyped(panels.data, np.int16)[at] = weights[k]
            else:
                retyped(panels.data, np.int32)[at] = weights[k]


@inlined
def _sum_as(weights: Array, base: int, entries: Array, first: int, end: int) -> Vector:
    even, odd = splat(0, weights.dtype, LANES), splat(0, weights.dtype, LANES)
    if (end - first) & 1:
        odd = load(weights, base + entries[np.uint64(first)], LANES)
    for k in range(np.uint64(first + ((end - first) & 1)), np.uint64(end), np.uint64(2)):
        even = even + load(weights, base + entries[k], LANES)
        odd = odd + load(weights, base + entries[k + _ONE], LANES)
    return convert(even + odd, np.int32)


@inlined
def _caught_up(panels: Panels, base: int, logs: Logs, slot: int, panel: int) -> Vector:
    """Return what the flips that a panel has not seen add to its fields."""
    (data, width, batch), total = panels, splat(0, np.int32, LANES)
    for row in range(2 * slot, 2 * slot + 2):
        entries, last, total = logs.entries[row], logs.marks[row, -1], 0 - total
        for first in range(logs.marks[row, panel], last, batch):
            end = first + batch if first + batch < last else last
            if width == 1:
                total = total + _sum_as(data, base, entries, first, end)
            elif width == 2:
                total = total + _sum_as(retyped(data, np.int16), base, entries, first, end)
            else:
                total = total + _sum_as(retyped(data, np.int32), base, entries, first, end)
    return 0 - total


@inlined
def _row(panels: Panels, at: int) -> Vector:
    if panels.width == 1:
        return convert(load(panels.data, at, LANES), np.int32)
    if panels.width == 2:
        return convert(load(retyped(panels.data, np.int16), at, LANES), np.int32)
    return load(retyped(panels.data, np.int32), at, LANES)


@inlined
def _log(logs: Logs, row: Any, unit: Any) -> None:
    logs.entries[row, logs.marks[row, -1]] = unit * LANES
    logs.marks[row, -1] += 1


@inlined
def _forget(logs: Logs, row: int) -> None:
    """Drop the entries that every panel has added. The first panel is the furthest behind."""
    entries, marks = logs.entries[row], logs.marks[row]
    old = np.uint64(marks[0])
    for k in range(np.uint64(marks[-1] - marks[0])):
        entries[k] = entries[k + old]
    for panel in range(len(marks)):
        marks[panel] -= old


@Kernel
def sweep_dense(
    panels: Panels,
    chains: Chains,
    all_fields: Array,
    particles: Particles,
    sweeps: Sweeps,
    first_replica: int,
    end_replica: int,
    logs: Logs,
    deltas: Array,
    lowest: Array,
) -> None:
    """Sweep a batch of replicas, and bring their fields up to date with the logs.

    If there are `particles`, as [replica, positions and then velocities], they decide the flips.
    """
    n, steps = chains.best_states.shape[1], len(sweeps.temperatures)
    room, driven = all_fields.shape[1], len(particles.gains) > 0
    for step in range(steps + 1):
        heat = sweeps.temperatures[step] if step < steps else 0.0
        softening, pull = forces(particles, heat)
        for first in range(0, n, LANES):
            for number in range(first_replica, end_replica):
                slot, panel, at = number - first_replica, first // LANES, number * room + first
                field = load(all_fields, at, LANES)
                field = field + _caught_up(panels, first * n, logs, slot, panel)
                if step < steps:
                    state = chains.states[number]
                    bits, place = below(0, load(state, first, LANES)), at + number * room
                    if driven:
                        x = load(particles.motion, place, LANES)
                        velocity = load(particles.motion, place + room, LANES)
                        gains = load(particles.gains, first, LANES) * softening
                        limits = flip_limits(gains, pull, x, velocity, bits)
                    else:
                        seed = scalar_seed(sweeps.key, number, sweeps.first + step)
                        limits = draw_thresholds(seeded(seed, panel, 0), sweeps.rule, heat)
                    pending = _ALL >> np.uint64(first + LANES - n if first + LANES > n else 0)
                    felt, signs = field, select(bits, splat(-1, np.float32, LANES), 1)
                    flips = below(convert(field, np.float32) * signs, limits) & pending
                    while flips:
                        lane = lowest_bit(flips)
                        unit, bit = first + np.int64(lane), np.int64((bits >> lane) & _ONE)
                        store(deltas, 0, field)
                        chains.energies[number, 0] += (1 - 2 * bit) * deltas[lane]
                        state[unit], pending = 1 - bit, pending & ((_ALL - _ONE) << lane)
                        _log(logs, 2 * slot + bit, unit)
                        field = field + (_row(panels, first * n + unit * LANES) ^ -bit) + bit
                        felt = select(pending, field, felt)
                        flips = below(convert(field, np.float32) * signs, limits) & pending
                    if driven:
                        x = load(particles.motion, place, LANES)
                        velocity = load(particles.motion, place + room, LANES)
                        push = load(particles.gains, first, LANES) * softening
                        x, velocity = move(convert(felt, np.float32) * push, pull, x, velocity)
                        store(particles.motion, place, x)
                        store(particles.motion, place + room, velocity)
                store(all_fields, at, field)
                for row in range(2 * slot, 2 * slot + 2):
                    logs.marks[row, panel] = logs.marks[row, -1]
        for number in range(first_replica, end_replica if step < steps else 0):
            energy: Any = chains.energies[number, 0]
            keep_if_best(chains, number, energy)
            lowest[step] = energy if energy < lowest[step] else lowest[step]
            for side in range(2):
                _forget(logs, 2 * (number - first_replica) + side)
