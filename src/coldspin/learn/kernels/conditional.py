"""Sweeps of a dense network in which every lane has its own clamp, as learning needs."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import LANES, Array
from ...ising.kernels.mean_field import tanh
from ...jit.kernel import Kernel, inlined
from ...jit.simd.acceptance import TILE, Rule, fill_thresholds
from ...jit.simd.random import seeded
from ...jit.simd.vectors import Vector, below, load, select, splat, store

_GIBBS = Rule(gibbs=True, damping=0.0)


class Lanes(NamedTuple):
    """Rows in lanes: `values` and `odds` are [block, unit, lane]; `free` has masks [block, unit].

    At beta, a free unit's log-odds are beta * field + (1 - beta) * odds.
    """

    values: Array
    odds: Array
    free: Array
    log_weights: Array


class Draws(NamedTuple):
    """The random streams, k % period for block k. Unless `sampled`, units take their means."""

    sampled: bool
    key: np.uint64
    period: int


@Kernel
def fill_logistic(key: np.uint64, stream: int, out: Array) -> None:
    """Fill whole vectors with logistic noise. A bit is set if its log-odds exceed its noise."""
    generator = seeded(key, stream, 0)
    for at in range(0, len(out), TILE * LANES):
        count = min(TILE, (len(out) - at) // LANES)
        generator = fill_thresholds(generator, _GIBBS, 1.0, count, out[at:])


@inlined
def _add_inputs(field: Vector, weights: Array, values: Array, units: Any) -> Vector:
    for unit in units:
        field = field + load(values, unit * np.uint64(LANES), LANES) * weights[unit]
    return field


@inlined
def _choose(odds: Array, size: int, noise: Array, sampled: bool) -> None:
    """Turn a softmax group's log-odds [member, lane] into its means, or into one draw."""
    for lane in range(LANES):
        top, total = odds[0, lane], 0.0
        for member in range(size):
            top = max(top, odds[member, lane])
        for member in range(size):
            odds[member, lane] = math.exp(max(odds[member, lane] - top, np.float32(-50)))
            total += odds[member, lane]
        left = total / (1 + math.exp(noise[lane])) if sampled else 0.0
        for member in range(size):
            weight = odds[member, lane]
            is_drawn = left >= 0 and (left < weight or member == size - 1)
            odds[member, lane] = 1.0 * is_drawn if sampled else weight / total
            left -= weight


@Kernel
def settle_lanes(
    weights: Array,
    biases: Array,
    sizes: Array,
    lanes: Lanes,
    betas: Array,
    draws: Draws,
    order: Array,
    held_fields: Array,
    noise: Array,
    group: Array,
) -> None:
    """Sweep at each of `betas[1:]`. The log-weights are of importance sampling, counted from the
    first states. `sizes` has the size of each unit's softmax group, or 0 for a bit."""
    n = len(biases)
    for block in range(len(lanes.values)):
        values, free, count = lanes.values[block], lanes.free[block], 0
        for unit in range(n):
            order[count if free[unit] else n - 1 - unit + count] = unit
            count += free[unit] != 0
        moving = order[:count]
        for unit in moving:
            field = splat(biases[unit], np.float32, LANES)
            store(held_fields[unit], 0, _add_inputs(field, weights[unit], values, order[count:]))
        gain, logs = splat(0, np.float32, LANES), splat(0, np.float32, LANES)
        for step in range(1, len(betas)):
            logs = logs + gain * (betas[step] - betas[step - 1])
            generator = seeded(draws.key, block % draws.period, step)
            fill_thresholds(generator, _GIBBS, 1.0, count * draws.sampled, noise)
            member = 0
            for place in range(count):
                unit = moving[place]
                odds, old = load(lanes.odds[block, unit], 0, LANES), load(values[unit], 0, LANES)
                pull = load(held_fields[unit], 0, LANES) - odds
                pull = _add_inputs(pull, weights[unit], values, moving)
                odds = odds + pull * betas[step]
                if sizes[unit]:  # A group has no links inside, and moves at its last member.
                    store(group[0, member], 0, odds)
                    store(group[1, member], 0, pull)
                    member += 1
                    if member == sizes[unit]:
                        _choose(group[0], member, noise[place], draws.sampled)
                        for k in range(member):
                            row = values[moving[place + 1 - member + k]]
                            old = load(row, 0, LANES)
                            new = select(free[unit], load(group[0, k], 0, LANES), old)
                            store(row, 0, new)
                            gain = gain + (new - old) * load(group[1, k], 0, LANES)
                        member = 0
                    continue
                if draws.sampled:
                    ones = splat(1, np.float32, LANES)
                    new = select(below(load(noise[place], 0, LANES), odds), ones, 0.0)
                else:
                    new = tanh(odds * 0.5) * 0.5 + 0.5
                new = select(free[unit], new, old)
                store(values[unit], 0, new)
                gain = gain + (new - old) * pull
        store(lanes.log_weights[block], 0, logs)
