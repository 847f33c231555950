"""Sweeps of a sum of small tables in 64 lanes, by heat bath or by swaps, with each lane's weight.

Within a call, `values[variable, lane]` holds the number of each value, from 0.
"""

from typing import Any

import numpy as np

from ...analysis.kernels.sites import Sites
from ...arrays import LANES, Array
from ...jit.kernel import Kernel, inlined
from ...jit.simd.random import Generator, draw, scalar_seed, seeded
from ...jit.simd.softplus import exp_of_minus
from ...jit.simd.vectors import Vector, below, equal, gather, select, splat
from ...jit.spans import span
from .graph import get, put
from .metropolis import Walk, accepted, uniform

# This many terms give a probability to seven digits.
_EXP_TERMS = 6


@inlined
def _coupling(
    sites: Sites, values: Array, variable: Any, own: Vector, first: Any, picks: Array
) -> Vector:
    """Add up a variable's terms at its `own` values, if they have no variable before `first`."""
    total = splat(0, np.float64, LANES)
    for k in span(sites.starts, variable):
        if sites.neighbours[k] >= first:
            total = select(
                equal(get(values, sites.neighbours[k]), own), total + sites.prices[k], total
            )
    for k in span(sites.use_starts, variable):
        table = sites.uses[k]
        if sites.scopes[table, 0] >= first:
            cells = splat(sites.places[table], np.int32, LANES)
            for column in range(sites.scopes.shape[1]):
                member, stride = sites.scopes[table, column], sites.strides[table, column]
                if member == variable:
                    cells = cells + own * stride
                elif member >= 0:
                    cells = cells + get(values, member) * stride
            put(picks, 0, cells)
            total = total + gather(sites.entries, picks, 0, LANES)
    return total


@inlined
def _local(
    sites: Sites, values: Array, variable: Any, own: Vector, first: Any, picks: Array
) -> Vector:
    total, slot = _coupling(sites, values, variable, own, first, picks), sites.slots[variable]
    for value in range(sites.slots[variable + 1] - slot):
        if sites.fields[slot + value] != 0:
            total = select(equal(own, value), total + sites.fields[slot + value], total)
    return total


@inlined
def _redraw(
    sites: Sites,
    values: Array,
    variable: Any,
    beta: float,
    generator: Generator,
    work: tuple[Array, Array],
) -> tuple[Generator, Vector]:
    """Draw a variable given the others, and return the change in energy."""
    (picks, costs), slot, old = work, sites.slots[variable], get(values, variable)
    size, least = sites.slots[variable + 1] - slot, splat(np.inf, np.float64, LANES)
    before = total = splat(0, np.float64, LANES)
    for value in range(size):
        own = splat(value, np.int32, LANES)
        cost = _coupling(sites, values, variable, own, 0, picks) + sites.fields[slot + value]
        least, before = (
            select(below(cost, least), cost, least),
            select(equal(old, own), cost, before),
        )
        put(costs, value, cost)
    for value in range(size):
        total = total + exp_of_minus((get(costs, value) - least) * beta, _EXP_TERMS)
        put(costs, size + value, total)
    generator, shares = uniform(generator)
    new, after, mark = splat(0, np.int32, LANES), get(costs, 0), shares * total
    for value in range(1, size):
        is_past = below(get(costs, size + value - 1), mark)
        new, after = select(is_past, value, new), select(is_past, get(costs, value), after)
    put(values, variable, new)
    return generator, after - before


@inlined
def _swap(
    sites: Sites,
    values: Array,
    pair: tuple[Any, Any],
    beta: float,
    generator: Generator,
    picks: Array,
) -> tuple[Generator, Vector]:
    a, b, added = get(values, pair[0]), get(values, pair[1]), splat(0, np.float64, LANES)
    for variable, old, new in (pair[0], a, b), (pair[1], b, a):
        added = added + _local(sites, values, variable, new, 0, picks)
        added = added - _local(sites, values, variable, old, 0, picks)
        put(values, variable, new)
    generator, taken = accepted(generator, added * beta)
    put(values, pair[0], select(taken, b, a))
    put(values, pair[1], select(taken, a, b))
    return generator, select(taken, added, 0.0)


@Kernel
def temper_sites(
    sites: Sites,
    swaps: bool,
    states: Array,
    totals: tuple[Array, Array],
    walk: Walk,
    first_block: int,
    end_block: int,
    work: tuple[Array, Array],
) -> None:
    """Reweight and sweep some blocks. `totals` gets each replica's energy and log-weight."""
    points, free = walk.points, sites.free
    for block in range(first_block, end_block):
        values, weights = states[block], get(totals[1], block)
        for variable in range(len(sites.lower)):
            put(
                values,
                variable,
                (get(values, variable) - sites.lower[variable]) >> sites.steps[variable] - 1,
            )
        energy = splat(sites.constant, np.float64, LANES)
        for variable in range(len(sites.lower)):
            energy = energy + _local(
                sites, values, variable, get(values, variable), variable, work[0]
            )
        for step in range(1, len(points)):
            beta = points[step, 0]
            weights = weights - (energy - walk.zero) * (beta - points[step - 1, 0])
            generator = seeded(walk.key, block, walk.first_sweep + step)
            seed = scalar_seed(~walk.key, block, walk.first_sweep + step)
            for place in range(len(free)):
                if swaps:
                    seed, other = draw(seed, len(free) - 1)
                    pair = free[place], free[other + (other >= place)]
                    generator, added = _swap(sites, values, pair, beta, generator, work[0])
                else:
                    generator, added = _redraw(sites, values, free[place], beta, generator, work)
                energy = energy + added
        for variable in range(len(sites.lower)):
            put(
                values,
                variable,
                get(values, variable) * sites.steps[variable] + sites.lower[variable],
            )
        put(totals[0], block, energy)
        put(totals[1], block, weights)
