"""Metropolis sweeps of any graph along a path of distributions, with each lane's weight.

Which variables a move changes never depends on their values, and each change is as likely as its
reverse. So detailed balance holds for every kind of variable and constraint.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...analysis.kernels.propagation import Wiring
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.acceptance import minus_log
from ...jit.simd.random import Generator, draw, draw_words, scalar_seed, seeded
from ...jit.simd.softplus import magnitude
from ...jit.simd.vectors import Vector, below, convert, select, splat, view
from ...local.general.kernels.moves import CATEGORY, INTEGER, PERMUTATION, SPIN, Movers, log_uniform
from .graph import (
    Pairs,
    Workspace,
    added_violation,
    as_int32,
    assign,
    get,
    pair_field,
    propagate,
    put,
    recompute,
    rounded,
    settle,
)

MOST_CHANGES = 32
"""The longest stretch of a permutation that is reversed."""

_ALL = ~np.uint64(0)
# Ties are taken half the time, or a free bit would only swing back and forth. See `Rule`.
_DAMPING = math.log(2)
_BITS_OF_96 = 0x42C00000


class Fellows(NamedTuple):
    """Sets of variables that one sum holds together, so that they are best changed in pairs.
    Variable v is in the sets `sets[set_starts[v]:set_starts[v + 1]]`."""

    set_starts: Array
    sets: Array
    starts: Array
    members: Array


class Model(NamedTuple):
    """A graph and its moves. `scales` has the violation steps per unit of each row, from row 1."""

    wiring: Wiring
    pairs: Pairs
    scales: Array
    movers: Movers
    fellows: Fellows


class Walk(NamedTuple):
    """At each row of `points` but the first, a lane is reweighted and then swept.

    A point has a beta, a penalty and a lean. The log-probability is -beta * (E - zero) - penalty *
    violation + lean * (the sum of `pulls` times the closeness of the variables to their `anchors`).
    """

    points: Array
    anchors: Array
    pulls: Array
    zero: float
    key: np.uint64
    first_sweep: int


@inlined
def uniform(generator: Generator) -> tuple[Generator, Vector]:
    generator, bits = draw_words(generator)
    return generator, (convert(view(bits >> 1, np.int32), np.float64) + 0.5) * 2.0**-31


@inlined
def _other_values(
    model: Model, memory: Array, variable: Any, seed: Any, generator: Generator
) -> tuple[Any, Generator, Vector]:
    """Propose another value of a variable in each lane. An integer's may be out of its range."""
    low, high = model.wiring.lower[variable], model.wiring.upper[variable]
    kind, old = model.movers.kinds[variable], get(memory, variable)
    if kind <= SPIN or high - low == 1:
        return seed, generator, (low + high) - old
    generator, share = uniform(generator)
    if kind == CATEGORY:
        new = old + rounded(share * (high - low) + 0.5)
        return seed, generator, select(below(high, new), new - (high - low + 1), new)
    seed, reach = log_uniform(seed, int(high - low))
    step = rounded(magnitude(share - 0.5) * (2 * reach) + 0.5)
    return seed, generator, old + select(below(share, 0.5), 0.0 - step, step)


@inlined
def _reorder(
    movers: Movers, memory: Array, own: int, seed: Any, picked: Array, news: Array
) -> tuple[Any, int]:
    """Swap two places of a permutation, or now and then reverse a stretch of it."""
    first, end = movers.spans[movers.free[own], 0], movers.spans[movers.free[own], 1]
    seed, way = draw(seed, 4)
    seed, other = draw(seed, end - first)
    count, step = 2 * (first + other != own), first + other - own
    if way == 0:
        seed, reach = log_uniform(seed, MOST_CHANGES - 1)
        count, step = min(reach + 1, end - own), 1
    for k in range(count):
        picked[k] = movers.free[own + k * step]
        put(news, k, get(memory, movers.free[own + (count - 1 - k) * step]))
    return seed, count


@inlined
def _fellow(fellows: Fellows, variable: Any, seed: Any) -> tuple[Any, Any]:
    first = fellows.set_starts[variable]
    seed, pick = draw(seed, fellows.set_starts[variable + 1] - first)
    chosen = fellows.sets[first + pick]
    seed, pick = draw(seed, fellows.starts[chosen + 1] - fellows.starts[chosen])
    return seed, fellows.members[fellows.starts[chosen] + pick]


@inlined
def _propose(
    model: Model,
    memory: Array,
    place: int,
    paired: int,
    randomness: tuple[Any, Generator],
    picked: Array,
    news: Array,
) -> tuple[Any, Generator, int]:
    """List a move of the free variable at `place`, alone or `paired`, and return its length."""
    (seed, generator), kinds = randomness, model.movers.kinds
    picked[0] = picked[1] = variable = model.movers.free[place]
    if kinds[variable] == PERMUTATION:
        seed, count = _reorder(model.movers, memory, place, seed, picked, news)
        return seed, generator, count
    if paired:
        seed, other = _fellow(model.fellows, variable, seed)
        if other == variable:
            return seed, generator, 0
        picked[1] = other
    for k in range(1 + paired):
        seed, generator, new = _other_values(model, memory, picked[k], seed, generator)
        put(news, k, new)
    other = picked[1]
    if paired and kinds[variable] == kinds[other] and kinds[other] > SPIN:
        own, theirs = get(memory, variable), get(memory, other)
        seed, way = draw(seed, 4)
        if way >= 2 and kinds[other] == INTEGER:
            put(news, 1, theirs + (get(news, 0) - own) * (2 * way - 5))
        elif way:
            put(news, 0, theirs)
            put(news, 1, own)
    return seed, generator, 1 + paired


@inlined
def _pull(walk: Walk, movers: Movers, variable: Any, values: Vector) -> Vector:
    distance = magnitude(values - walk.anchors[variable])
    if movers.kinds[variable] != INTEGER:
        distance = select(below(distance, 1.0), distance, 1.0)
    return (1.0 - distance) * walk.pulls[variable]


@inlined
def accepted(generator: Generator, costs: Vector) -> tuple[Generator, Any]:
    generator, bits = draw_words(generator)
    limits = minus_log(convert(view((bits >> 1) | 1, np.int32), np.float32), 31)
    limits = select(below(limits, _DAMPING), limits - _DAMPING, limits)
    # Adding 96 leaves the limit in the lowest bits of the float32, which `convert` can widen.
    steps = convert(view(limits + 96.0, np.int32) - _BITS_OF_96, np.float64)
    return generator, below(costs, steps * 2.0**-17)


@inlined
def _store(wiring: Wiring, memory: Array, values: Array) -> None:
    for variable in range(wiring.n):
        put(values, variable, as_int32(get(memory, variable)))


@Kernel
def temper_graph(
    model: Model,
    states: Array,
    totals: tuple[Array, Array, Array],
    walk: Walk,
    first_block: int,
    end_block: int,
    work: Workspace,
    picked: Array,
    news: Array,
) -> None:
    """Reweight and sweep some blocks of `states`, which is [block, variable, lane]. `totals` gets
    each replica's energy, violation and log-weight, of which only the last is read."""
    wiring, pairs, scales, movers, fellows = model
    memory, points, zeros = work.memory, walk.points, splat(0, np.float64, LANES)
    for block in range(first_block, end_block):
        values, weights = states[block], get(totals[2], block)
        energy, broken = recompute(wiring, pairs, scales, values, memory)
        for step in range(1, len(points)):
            beta, penalty, lean = points[step, 0], points[step, 1], points[step, 2]
            weights = weights - (energy - walk.zero) * (beta - points[step - 1, 0])
            weights = weights - broken * (penalty - points[step - 1, 1])
            for variable in range(len(walk.pulls)):
                pull = _pull(walk, movers, variable, get(memory, variable))
                weights = weights + pull * (lean - points[step - 1, 2])
            generator = seeded(walk.key, block, walk.first_sweep + step)
            seed = scalar_seed(~walk.key, block, walk.first_sweep + step)
            for visit in range(2 * len(movers.free)):
                variable, paired = movers.free[visit >> 1], visit & 1
                if paired and fellows.set_starts[variable] == fellows.set_starts[variable + 1]:
                    continue
                seed, generator, count = _propose(
                    model, memory, visit >> 1, paired, (seed, generator), picked, news
                )
                valid, added, pulled = _ALL, zeros, zeros
                for k in range(count):
                    new, variable = get(news, k), picked[k]
                    valid &= ~(
                        below(new, wiring.lower[variable]) | below(wiring.upper[variable], new)
                    )
                for k in range(count):
                    variable = picked[k]
                    old = get(memory, variable)
                    new = select(valid, get(news, k), old)
                    added = added + pair_field(pairs, memory, variable) * (new - old)
                    added = added + assign(wiring, work, variable, new)
                    if len(walk.pulls):
                        pulled = pulled + _pull(walk, movers, variable, new)
                        pulled = pulled - _pull(walk, movers, variable, old)
                added = added + propagate(wiring, work)
                more = added_violation(wiring, scales, work)
                generator, taken = accepted(
                    generator, added * beta + more * penalty - pulled * lean
                )
                settle(work, taken)
                energy = select(taken, energy + added, energy)
                broken = select(taken, broken + more, broken)
            if wiring.drifts:
                _store(wiring, memory, values)
                energy, broken = recompute(wiring, pairs, scales, values, memory)
        _store(wiring, memory, values)
        put(totals[0], block, energy)
        put(totals[1], block, broken)
        put(totals[2], block, weights)
