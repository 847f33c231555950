"""The two halves of multilevel graph partitioning: matching, and annealing of the boundary."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...jit.kernel import Kernel, inlined
from ...jit.sets import add, clear, remove, size_of
from ...jit.simd.random import draw

CUT, BEST, STIFFNESS = range(3)
# One proposal in this many is of any vertex and any part, for graphs that are not connected.
_ANYWHERE = 16
# After each sweep, this share of a part's penalty passes into its price.
_PRICING = 0.05
# The stiffness of the balance changes by these, after a sweep that kept it at some point or not.
_EASING, _TIGHTENING = 0.97, 1.04


class Level(NamedTuple):
    """A graph with weights on its edges and sizes on its vertices, and bounds on each part."""

    starts: Array
    neighbours: Array
    weights: Array
    sizes: Array
    lower: Array
    upper: Array


class Division(NamedTuple):
    parts: Array
    best: Array
    """The best parts that keep the bounds."""
    foreign: Array
    """The number of each vertex's neighbours in other parts."""
    boundary: Array
    loads: Array
    prices: Array
    numbers: Array


@Kernel
def match(
    level: Level, classes: Array, order: Array, most: int, seed: np.uint64, owners: Array
) -> int:
    """Pair small vertices of one class along heavy edges, and number the pairs and singles."""
    count = 0
    for vertex in order:
        if owners[vertex] >= 0:
            continue
        mate, highest = vertex, 0.0
        for k in range(level.starts[vertex], level.starts[vertex + 1]):
            other = level.neighbours[k]
            seed, noise = draw(seed, 256)
            rating = level.weights[k] ** 2 / (level.sizes[other] + 0.5) * (1024 + noise)
            joined = level.sizes[other] + level.sizes[vertex]
            fits = classes[other] == classes[vertex] and joined <= most
            if fits and owners[other] < 0 and rating > highest:
                mate, highest = np.int64(other), rating
        owners[vertex] = owners[mate] = count
        count += 1
    return count


@Kernel
def start_division(level: Level, own: Division) -> None:
    clear(own.boundary)
    for vertex in range(len(own.parts)):
        own.loads[own.parts[vertex]] += level.sizes[vertex]
        for k in range(level.starts[vertex], level.starts[vertex + 1]):
            if own.parts[level.neighbours[k]] != own.parts[vertex]:
                own.foreign[vertex] += 1
                own.numbers[CUT] += level.weights[k] / 2
        if own.foreign[vertex]:
            add(own.boundary, vertex)


@inlined
def _excess(level: Level, part: Any, load: Any) -> Any:
    return max(load - level.upper[part], 0) + min(load - level.lower[part], 0)


@inlined
def _count_foreign(own: Division, vertex: Any, change: int) -> None:
    before = own.foreign[vertex]
    own.foreign[vertex] = before + change
    if change and not before:
        add(own.boundary, vertex)
    elif change and not before + change:
        remove(own.boundary, vertex)


@inlined
def _keep(own: Division, cut: float) -> None:
    own.numbers[BEST] = cut
    for vertex in range(len(own.best)):
        own.best[vertex] = own.parts[vertex]


@Kernel
def refine(
    level: Level, own: Division, temperatures: Array, softest: float, seed: np.uint64
) -> None:
    """Anneal the boundary, with as many proposals per sweep as it has vertices. Breaking a bound by
    e costs stiffness * T * e^2 and the part's price per unit. Only the finest level has `best`."""
    parts, loads, cut, wrong = own.parts, own.loads, own.numbers[CUT], 0
    for part in range(len(loads)):
        wrong += _excess(level, part, loads[part]) != 0
    for temperature in temperatures:
        stiffness = own.numbers[STIFFNESS] * temperature
        has_held, copies = False, 2 * (len(own.best) > 0)
        for _ in range(size_of(own.boundary) + 16):
            seed, luck = draw(seed, 2**24)
            if luck % _ANYWHERE and size_of(own.boundary):
                seed, pick = draw(seed, size_of(own.boundary))
                vertex = np.int64(own.boundary[0, pick])
                seed, pick = draw(seed, level.starts[vertex + 1] - level.starts[vertex])
                entry = level.starts[vertex] + pick
                while parts[level.neighbours[entry]] == parts[vertex]:
                    entry = (
                        entry + 1 if entry + 1 < level.starts[vertex + 1] else level.starts[vertex]
                    )
                new = np.int64(parts[level.neighbours[entry]])
            else:
                seed, vertex = draw(seed, len(parts))
                seed, new = draw(seed, len(loads))
            old, size, delta = parts[vertex], level.sizes[vertex], 0.0
            if old == new:
                continue
            first, end = np.uint64(level.starts[vertex]), np.uint64(level.starts[vertex + 1])
            for k in range(first, end):
                part = parts[level.neighbours[k]]
                delta += level.weights[k] * (int(part == old) - int(part == new))
            a, b = _excess(level, old, loads[old]), _excess(level, new, loads[new])
            c, d = _excess(level, old, loads[old] - size), _excess(level, new, loads[new] + size)
            squares = float(c - a) * (c + a) + float(d - b) * (d + b)
            cost = (
                delta + stiffness * squares + (own.prices[new] - own.prices[old]) * size
            ) / temperature
            if cost > 0 and (cost > 16 or luck >= 2**24 * math.exp(-cost)):
                continue
            if not wrong and copies and cut < own.numbers[BEST] and (delta > 0 or c or d):
                _keep(own, cut)
                copies -= 1
            wrong += int(c != 0) + int(d != 0) - int(a != 0) - int(b != 0)
            parts[vertex], cut, has_held, total = new, cut + delta, has_held or not wrong, 0
            loads[old] -= size
            loads[new] += size
            for k in range(first, end):
                part = parts[level.neighbours[k]]
                change = int(part == old) - int(part == new)
                _count_foreign(own, level.neighbours[k], change)
                total += change
            _count_foreign(own, vertex, total)
        for part in range(len(loads)):
            excess = _excess(level, part, loads[part])
            own.prices[part] += _PRICING * stiffness * excess
            own.prices[part] *= 1 if excess or level.lower[part] == level.upper[part] else _EASING
        if len(own.best):
            factor = _EASING if has_held or not wrong else _TIGHTENING
            own.numbers[STIFFNESS] = min(max(own.numbers[STIFFNESS] * factor, softest), 1e6)
            if not wrong and cut < own.numbers[BEST]:
                _keep(own, cut)
    own.numbers[CUT] = cut
