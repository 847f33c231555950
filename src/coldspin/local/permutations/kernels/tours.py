"""Sweeps of a tour: Metropolis moves, 3-opt descent (Lin, 1965), and kicks with a descent after
each (Martin, Otto and Felten, 1991).

Cities are named as Lin and Kernighan name them: a move cuts t1-t2, t3-t4 and t5-t6, and joins
t2-t3, t4-t5 and t6-t1. Where direction matters, every edge runs from its even city to its odd one.
"""

from typing import Any, NamedTuple

import numpy as np

from ....analysis.points import EXACT, NEAREST, UP, Points
from ....arrays import LANES, Array
from ....jit.kernel import Kernel, inlined, variant_of
from ....jit.simd.acceptance import fill_thresholds
from ....jit.simd.random import Generator, draw_words, seeded
from ....jit.simd.vectors import store
from ....replicas.kernels.chains import Chains
from .cycle import Cycle, beside, flip, forget, has_room, pop, push, reorder, steps, turn, undo
from .slots import Slots, read, write

# A gain below this share of the edges that it cuts may be rounding, and taking it could cycle.
_ROUNDING = 1e-14


class Roads(NamedTuple):
    """A tour's distances. Cities past the slots are the ends of an open chain; two are tied."""

    slots: Slots
    table: Array | Points
    near: Array
    """The cities that may come after each city, nearest first."""
    lengths: Array
    """The lengths of the edges in `near`, which are quicker to read here than in a large table."""
    symmetric: bool
    constant: float
    moves: int
    """The number of batches of 64 Metropolis moves in a sweep."""
    kicks: int
    """The number of kicks that a sweep makes in place of Metropolis moves, if it is not zero."""
    walk: int


@inlined
def _leg(table: Any, a: Any, b: Any) -> Any:
    return table[a, b]


@variant_of(_leg, Points)
def _leg_between(table: Any, a: Any, b: Any) -> Any:
    places = table.coordinates
    x, y = abs(places[a, 0] - places[b, 0]), abs(places[a, 1] - places[b, 1])
    z = abs(places[a, 2] - places[b, 2]) if places.shape[1] > 2 else 0.0
    if table.norm == 2:
        square = x * x + y * y + z * z
        length = np.sqrt(square if table.divisor == 1 else square / table.divisor)
    else:
        length = x + y + z if table.norm == 1 else max(x, y, z)
    if table.rounding == EXACT:
        return length
    return (
        np.ceil(length)
        if table.rounding == UP
        else np.floor(length + (table.rounding == NEAREST) / 2)
    )


@inlined
def _exchange(
    cycle: Cycle, t2: int, t4: int, t6: int, t1: int, t3: int, t5: int, step: int
) -> None:
    """Let the segments from t2 to t5 and from t6 to t3 change places."""
    reorder(cycle, (t2, t6, t4) if step > 0 else (t1, t3, t5))


@inlined
def _improve(roads: Roads, cycle: Cycle, t2: int, step: int) -> float:
    """Make the first improving move that cuts the edge behind t2, and return its gain."""
    table, t1 = roads.table, beside(cycle, t2, -step)
    cut = _leg(table, t2, t1)
    for k in range(roads.near.shape[1]):
        t3, g1 = roads.near[t2, k], cut - roads.lengths[t2, k]
        if g1 <= 0:
            break
        span = steps(cycle, t2, t3, step)
        for closes in range(1 * roads.symmetric, -1, -1):
            t4 = beside(cycle, t3, -step if closes else step)
            if t4 == t2:
                continue
            g2 = g1 + _leg(table, t4, t3)
            least = _ROUNDING * (abs(cut) + abs(g2))
            gain = g2 - _leg(table, t1, t4) if closes else 0.0
            if gain > least:
                flip(cycle, t1, t2, t4, t3)
                for city in t1, t2, t3, t4:
                    push(cycle, city)
                return float(gain)
            for j in range(roads.near.shape[1]):
                t5, g3 = roads.near[t4, j], g2 - roads.lengths[t4, j]
                if g3 <= 0:
                    break
                inside = steps(cycle, t2, t5, step) < span
                if t5 in (t1, t3) or not (inside or closes):
                    continue
                for back in range(1 + (roads.symmetric and not closes and t5 != t2)):
                    t6 = beside(cycle, t5, step if inside and not back else -step)
                    gain = g3 + _leg(table, t6, t5) - _leg(table, t6, t1)
                    if t6 == t4 or gain <= least:
                        continue
                    if closes or back:
                        flip(cycle, t1, t2, t4 if closes else t6, t3 if closes else t5)
                        if closes:
                            flip(cycle, t1, t4, t6, t5)
                        else:
                            flip(cycle, t2, t5, t3, t4)
                    else:
                        _exchange(cycle, t2, t4, t6, t1, t3, t5, step)
                    for city in t1, t2, t3, t4, t5, t6:
                        push(cycle, city)
                    return float(gain)
    return 0.0


@inlined
def _descend(roads: Roads, cycle: Cycle) -> float:
    """Improve from the cities on the stack while the journal has room, and return the gain."""
    total = 0.0
    while cycle.counts[1]:
        city = pop(cycle)
        for step in range(-1, 2 * roads.symmetric, 2):
            if has_room(cycle):
                total += _improve(roads, cycle, city, step)
    return total


@inlined
def _below(bits: Any, count: int) -> Any:
    return np.uint32((np.uint64(bits) * np.uint64(count)) >> np.uint64(32))


@inlined
def _propose(roads: Roads, cycle: Cycle, t2: Any, bits: int, threshold: float) -> None:
    """Try a reversal or an exchange of segments that joins t2 to a neighbour."""
    table, count = roads.table, roads.near.shape[1]
    step = 1 if roads.symmetric and bits & 1 else -1
    t1, k = beside(cycle, t2, -step), _below(bits, count)
    t3, change = roads.near[t2, k], roads.lengths[t2, k] - _leg(table, t2, t1)
    if t3 == t1:
        return
    if roads.symmetric and bits & 2:
        t4 = beside(cycle, t3, -step)
        if change + _leg(table, t1, t4) - _leg(table, t3, t4) < threshold:
            flip(cycle, t1, t2, t4, t3)
        return
    t4, j = beside(cycle, t3, step), _below(np.uint32(bits << 14), count)
    t5 = roads.near[t4, j]
    if steps(cycle, t2, t5, step) < steps(cycle, t2, t3, step):
        t6 = beside(cycle, t5, step)
        change += (
            roads.lengths[t4, j] - _leg(table, t4, t3) + _leg(table, t6, t1) - _leg(table, t6, t5)
        )
        if change < threshold:
            _exchange(cycle, t2, t4, t6, t1, t3, t5, step)


@inlined
def _wander(roads: Roads, city: int, picks: Array, first: int) -> int:
    for k in range(first, first + roads.walk):
        city = roads.near[city, _below(picks[k], roads.near.shape[1])]
    return city


@inlined
def _kick(roads: Roads, cycle: Cycle, picks: Array) -> float:
    """Make a double bridge, which no 3-opt move can undo, among four cities a short random walk
    apart (Applegate, Cook and Rohe, 2003). Return the change in length."""
    a = _below(picks[0], len(cycle.order))
    b = _wander(roads, a, picks, 1)
    c = _wander(roads, b, picks, 22)
    d = _wander(roads, c, picks, 43)
    for _ in range(2):
        if steps(cycle, a, b, 1) > steps(cycle, a, c, 1):
            b, c = c, b
        if steps(cycle, a, c, 1) > steps(cycle, a, d, 1):
            c, d = d, c
    if a == b or b == c or c == d:
        return 0.0
    heads, change = (a, b, c, d), 0.0
    for k, head in enumerate(heads):
        tail = beside(cycle, head, -1)
        change += _leg(roads.table, tail, heads[(k + 2) % 4]) - _leg(roads.table, tail, head)
        push(cycle, tail)
        push(cycle, head)
    if not change < np.inf:
        return 0.0
    reorder(cycle, heads)
    return change


@inlined
def _step(roads: Roads, cycle: Cycle, generator: Generator, piece: Any, temperature: float) -> None:
    n, thresholds, picks = len(cycle.order), piece.scratch.thresholds, piece.scratch.picks
    if temperature > 0 and not roads.kicks:
        city = np.uint32(0)
        for _ in range(roads.moves):
            generator = fill_thresholds(generator, piece.sweeps.rule, 1.0, 1, thresholds)
            generator, words = draw_words(generator)
            store(picks, 0, words)
            for k in range(LANES):
                forget(cycle)
                _propose(roads, cycle, city, picks[k], temperature * thresholds[k])
                city = np.uint32((city + 1) * (city + 1 < n))
        return
    for number in range(roads.kicks or n):
        forget(cycle)
        change, threshold = 0.0, np.inf
        if roads.kicks:
            generator = fill_thresholds(generator, piece.sweeps.rule, 1.0, 1, thresholds)
            generator, words = draw_words(generator)
            store(picks, 0, words)
            change, threshold = _kick(roads, cycle, picks), temperature * thresholds[0]
        else:
            push(cycle, number)
        if change - _descend(roads, cycle) > threshold:
            undo(cycle)


@inlined
def _read(roads: Roads, state: Array, cycle: Cycle) -> None:
    for city in range(len(roads.slots.variables), len(cycle.order)):
        cycle.order[city] = city
    read(roads.slots, state, cycle.order)
    for place, city in enumerate(cycle.order):
        cycle.places[city] = place


@inlined
def _note(roads: Roads, chains: Chains, stream: int, cycle: Cycle, last: int) -> float:
    """Work out the energy afresh, and keep the tour if it is the best."""
    n, tied = len(cycle.order), len(cycle.order) == len(roads.slots.variables) + 2
    if tied and beside(cycle, last, 1) == n - 2:
        turn(cycle, 0, n)
    total, before, place = 0.0, last, np.int64(cycle.places[last])
    for _ in range(n - tied):
        place = (place + 1) * (place + 1 < n)
        total += _leg(roads.table, before, cycle.order[place])
        before = cycle.order[place]
    chains.energies[stream, 0] = energy = total + roads.constant
    if energy < chains.best_energies[stream]:
        chains.best_energies[stream] = energy
        write(roads.slots, cycle.order, cycle.places[last] + 1, chains.best_states[stream])
    return energy


@Kernel
def _sweep(roads: Roads, chains: Chains, piece: Any, cycle: Cycle) -> None:
    sweeps = piece.sweeps
    for stream in range(piece.first, piece.end):
        _read(roads, chains.states[stream], cycle)
        last = cycle.order[-1]
        _note(roads, chains, stream, cycle, last)
        for step, temperature in enumerate(sweeps.temperatures):
            _step(roads, cycle, seeded(sweeps.key, stream, sweeps.first + step), piece, temperature)
            piece.lowest[step] = min(piece.lowest[step], _note(roads, chains, stream, cycle, last))
        write(roads.slots, cycle.order, cycle.places[last] + 1, chains.states[stream])


def sweep(fixed: Any, chains: Any, piece: Any) -> None:
    _sweep(fixed[0], chains, piece, Cycle.new(len(fixed[0].near)))
