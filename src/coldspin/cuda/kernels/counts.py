"""Metropolis sweeps of a sparse network whose weights are a few steps each, by bit-sliced counts.

A thread decides one unit in a warp's worth of replicas. A weight of k steps is k links, and the
field on a spin is links to unit n. With d links of which u are broken, a flip costs d - 2u half
steps. So it is made if 2u plus its threshold exceeds d, which is the carry out of a sum of planes.

Each thread draws one threshold, and the warp deals them out so that every replica gets each once.
Each replica thus follows the exact rule, but those of a block are not quite independent.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from . import block
from .chains import Chains, Piece, begin, finish, record, unpack, words_of
from .compiling import inlined, kernel
from .rules import Heat, heat_of, threshold
from .tasks import Tasks, first_task, lane, leads, next_task, seat_of

THREADS, CHUNK = 1024, 4
"""The most threads of a block, and the links that a thread reads at a time."""
DEPTHS = 3, 4, 6, 14
"""The numbers of planes that a task may count in. Each serves up to 2^depth - 2 links."""
MOST_LINKS = 2**25 - 1
PERIOD = 32
"""The sweeps between two readings of the energies, each of which costs about a sweep."""

_u32, _f32 = np.uint32, np.float32
_TOTAL_DEPTH = MOST_LINKS.bit_length() + 1


class Links(NamedTuple):
    """A link is twice its other unit, plus 1 if equal bits break it. The last class is unit n."""

    tasks: Tasks
    links: Array
    degrees: Array
    """The number of links of each thread's unit."""
    depths: Array
    step: int
    broken_at_zero: int
    """The sum over all units of their broken links, in the state whose energy is zero."""


@inlined
def _majority(a: Any, b: Any, c: Any) -> Any:
    return _u32(a & b | c & (a | b))


@inlined
def _broken(links: Links, words: Array, own: Any, at: Any, k: int) -> Any:
    link = _u32(links.links[np.uint64(at) + np.uint64(k * block.WARP)])
    return _u32(words[link >> _u32(1)] ^ own ^ (_u32(0xFFFFFFFF) if link & _u32(1) else _u32(0)))


@inlined
def _count(links: Links, task: Any, words: Array, own: Any, planes: Array, depth: int) -> Any:
    """Add twice this thread's broken links to the planes, and return the lanes that overflow."""
    starts, over = links.tasks.starts, _u32(0)
    at, end = _u32(starts[task] + lane()), starts[task + _u32(1)]
    while at < end:
        a, b = _broken(links, words, own, at, 0), _broken(links, words, own, at, 1)
        c, d = _broken(links, words, own, at, 2), _broken(links, words, own, at, 3)
        first, ones = _majority(a, b, planes[1]), _u32(a ^ b ^ planes[1])
        second, planes[1] = _majority(c, d, ones), c ^ d ^ ones
        carry, planes[2] = _majority(first, second, planes[2]), first ^ second ^ planes[2]
        for k in range(3, depth):
            carry, planes[k] = _u32(carry & planes[k]), carry ^ planes[k]
        over, at = _u32(over | carry), _u32(at + _u32(CHUNK * block.WARP))
    return over


@inlined
def _join(planes: Array, over: Any, team: Any, depth: int) -> Any:
    """Add up the counts of a team, and return the lanes that overflow."""
    distance = _u32(1)
    while distance < team:
        carry = _u32(0)
        for k in range(1, depth):
            own, other = planes[k], _u32(block.traded(np.int32(planes[k]), distance))
            carry, planes[k] = _majority(own, other, carry), own ^ other ^ carry
        over = _u32(over | carry | _u32(block.traded(np.int32(over), distance)))
        distance = _u32(distance + distance)
    return over


def _visitor(depth: int) -> Callable[..., None]:
    """Make the function that decides a task. A constant depth keeps its planes in registers."""

    @inlined
    def visit(links: Links, task: Any, words: Array, heat: Heat, n: Any) -> None:
        planes, seat = block.registers(depth, np.uint32), seat_of(task)
        unit, team = _u32(links.tasks.units[seat]), _u32(links.tasks.teams[task])
        own = words[unit]
        start = _u32(~_u32(links.degrees[seat])) if leads(team) else _u32(0)
        for k in range(depth):
            planes[k] = _u32(0xFFFFFFFF) if start & _u32(1 << k) else _u32(0)
        over = _count(links, task, words, own, planes, depth)
        over = _join(planes, over, team, depth) if depth > DEPTHS[1] else over
        level = _u32(min(_f32(math.ceil(threshold(heat, seat))), _f32(2**depth - 1)))
        carry = _u32(0)
        for k in range(depth):
            plane = np.uint64(block.ballot(level & _u32(1 << k) != 0))
            dealt = (plane << np.uint64(block.WARP) | plane) >> np.uint64(lane())
            carry = _majority(planes[k], _u32(dealt & np.uint64(0xFFFFFFFF)), carry)
        if unit < n and leads(team):
            words[unit] = own ^ (over | carry)

    return visit


_visit_0, _visit_1, _visit_2, _visit_3 = map(_visitor, DEPTHS)


@inlined
def _score(links: Links, words: Array) -> None:
    planes, energies = block.registers(_TOTAL_DEPTH, np.uint32), block.shared(np.int64)
    for k in range(_TOTAL_DEPTH):
        planes[k] = 0
    if block.thread() < block.WARP:
        energies[block.thread()] = -links.broken_at_zero
    block.sync()
    task = first_task(_u32(0))
    while task < len(links.depths):
        _count(links, task, words, words[links.tasks.units[seat_of(task)]], planes, _TOTAL_DEPTH)
        task = next_task(task)
    _join(planes, _u32(0), _u32(block.WARP), _TOTAL_DEPTH)
    broken = _u32(0)
    for k in range(1, _TOTAL_DEPTH):
        broken = _u32(broken | (planes[k] >> lane() & _u32(1)) << _u32(k - 1))
    block.add(energies, lane(), np.int64(broken))
    block.sync()
    if block.thread() < block.WARP:
        # A link is counted at both ends, and costs half a step more broken than kept.
        energies[block.thread()] = energies[block.thread()] * links.step >> 2


@kernel(THREADS)
def sweep_counts(links: Links, spill: Array | None, chains: Chains, piece: Piece) -> None:
    words, n, phases = words_of(spill, np.uint32, 4), _u32(chains.states.n), links.tasks.phases
    best = begin(chains, piece, block.WARP)
    unpack(chains, block.WARP, words)
    for sweep in range(max(piece.sweeps, 1)):
        heat = heat_of(chains, piece, sweep)
        # In half steps. Less damping is as exact, and keeps each threshold above minus one.
        temperature = heat.temperature * _f32(2 / links.step)
        damping = heat.damping if heat.damping * temperature < 0.9 else _f32(0.9) / temperature
        heat = Heat(temperature, False, damping, heat.seed)
        for phase in range(_u32(len(phases) - 2 if piece.sweeps else 0)):
            task, end = first_task(phases[phase]), phases[phase + _u32(1)]
            while task < end:
                depth = links.depths[task]
                if depth == DEPTHS[0]:
                    _visit_0(links, task, words, heat, n)
                elif depth == DEPTHS[1]:
                    _visit_1(links, task, words, heat, n)
                elif depth == DEPTHS[2]:
                    _visit_2(links, task, words, heat, n)
                else:
                    _visit_3(links, task, words, heat, n)
                task = next_task(task)
            block.sync()
        if sweep + 1 >= piece.sweeps or (sweep + 1) % PERIOD == 0:
            _score(links, words)
            best = record(chains, block.WARP, words, min(sweep + 1, piece.sweeps), best)
    finish(chains, block.WARP, words, best)
