"""The best values of a random forest of variables, given the rest (Hamze and de Freitas, 2004)."""

from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.sites import Sites
from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw
from ....jit.spans import span

_OUTSIDE, _ROOT, _UNREACHED = -3, -1, -2


class Growth(NamedTuple):
    """Scratch. `leaders` are those of union-find, and `beliefs` has a cost for each slot."""

    parents: Array
    leaders: Array
    marks: Array
    order: Array
    near: Array
    beliefs: Array


@inlined
def _neighbours(sites: Sites, growth: Growth, variable: Any) -> int:
    """List a variable's neighbours in the forest. Return their number, or -1 if a table has two."""
    count = 0
    for k in span(sites.starts, variable):
        growth.near[count] = sites.neighbours[k]
        count += growth.parents[sites.neighbours[k]] != _OUTSIDE
    for k in span(sites.use_starts, variable):
        before = count
        for member in sites.scopes[sites.uses[k]]:
            growth.near[count] = member
            count += member >= 0 and member != variable and growth.parents[member] != _OUTSIDE
        if count > before + 1:
            return -1
    return count


@inlined
def _leader(leaders: Array, variable: Any) -> Any:
    while leaders[variable] != variable:
        leaders[variable] = leaders[leaders[variable]]
        variable = leaders[variable]
    return variable


@inlined
def _grow(sites: Sites, growth: Growth, candidates: Array) -> int:
    """Take each candidate that closes no cycle. List them with parents first, and count them."""
    parents, leaders, marks, order, near, _ = growth
    for variable in range(len(parents)):
        parents[variable], leaders[variable], marks[variable] = _OUTSIDE, variable, -1
    for variable in candidates:
        count = _neighbours(sites, growth, variable)
        for k in range(count):
            marks[_leader(leaders, near[k])] = near[k]
        fits = count >= 0
        for k in range(count):  # Two neighbours in one tree have written over each other.
            fits &= marks[_leader(leaders, near[k])] == near[k]
        for k in range(count * fits):
            leaders[_leader(leaders, near[k])] = variable
        parents[variable] = _UNREACHED if fits else _OUTSIDE
    size = done = 0
    for root in candidates:
        if parents[root] == _UNREACHED:
            parents[root], order[size], size = _ROOT, root, size + 1
        while done < size:
            for k in range(_neighbours(sites, growth, order[done])):
                if parents[near[k]] == _UNREACHED:
                    parents[near[k]], order[size], size = order[done], near[k], size + 1
            done += 1
    return size


@inlined
def _cost(sites: Sites, parents: Array, values: Array, variable: Any, partner: Any) -> float:
    """Add up a variable's terms whose other variable in the forest is the `partner`, or none."""
    total = 0.0
    for k in span(sites.starts, variable):
        other = sites.neighbours[k]
        is_own = (other if parents[other] != _OUTSIDE else _ROOT) == partner
        total += sites.prices[k] * (is_own and values[other] == values[variable])
    for k in span(sites.use_starts, variable):
        table, other = sites.uses[k], _ROOT
        cell = sites.places[table]
        for column in range(sites.scopes.shape[1]):
            member = sites.scopes[table, column]
            if member >= 0:
                cell += values[member] * sites.strides[table, column]
                other = member if member != variable and parents[member] != _OUTSIDE else other
        total += sites.entries[cell] * (other == partner)
    return total


@inlined
def _settle(sites: Sites, growth: Growth, values: Array, variable: Any, first: Any) -> float:
    """Give a variable its best value beside its parent's, trying them from the `first`."""
    slot, parent, least, best = sites.slots[variable], growth.parents[variable], np.inf, 0
    size = sites.slots[variable + 1] - slot
    for k in range(first, first + size):
        value = values[variable] = k - size * (k >= size)
        cost = growth.beliefs[slot + value]
        if parent != _ROOT and cost < np.inf:
            cost += _cost(sites, growth.parents, values, variable, parent)
        if cost < least:
            least, best = cost, value
    values[variable] = best
    return least


@Kernel
def descend_forest(
    sites: Sites, values: Array, candidates: Array, seed: Any, growth: Growth
) -> None:
    """`values` has the number of each variable's value. Ties are broken at random."""
    size, slots, parents = _grow(sites, growth, candidates), sites.slots, growth.parents
    for variable in growth.order[:size]:
        for slot in range(slots[variable], slots[variable + 1]):
            values[variable] = slot - slots[variable]
            growth.beliefs[slot] = sites.fields[slot] + _cost(
                sites, parents, values, variable, _ROOT
            )
    for k in range(size - 1, -1, -1):
        variable = growth.order[k]
        parent = parents[variable]
        for slot in range(slots[parent], slots[parent + 1]) if parent != _ROOT else range(0):
            values[parent] = slot - slots[parent]
            growth.beliefs[slot] += _settle(sites, growth, values, variable, 0)
    for variable in growth.order[:size]:
        seed, first = draw(seed, slots[variable + 1] - slots[variable])
        _settle(sites, growth, values, variable, first)
