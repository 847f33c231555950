"""Tabu search on a shop's critical path.

A task moves to an end of its block or from one (Zhang et al., 2007), or to another machine
(Mastrolilli and Gambardella, 2000). Moves are priced by the paths through the shifted tasks.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....analysis.kernels.propagation import Wiring, recompute
from ....analysis.tasks.project import Times
from ....analysis.tasks.shop import Shop
from ....arrays import Array
from ....jit.kernel import Kernel, inlined
from ....jit.simd.random import draw, scalar_seed
from ....jit.spans import span
from ....replicas.kernels.chains import Chains, Sweeps, copy_units, keep_if_best
from ...general.kernels.sweeps import Rules, Tallies, breaches
from .machines import Paths, load, may_pass, move
from .orders import Ordering
from .sweeps import scored, write

MEMORY = 2**14
# What a move's price is raised by while it is tabu.
_FORBIDDEN = 1e15
# From inside a block, a task passes no more others than these, or long blocks would cost too much.
_FARTHEST = 64


class Tabu(NamedTuple):
    """A sweep has so many `iterations`. A change stays for `tenure` to twice as many. A task's
    longer duration counts `thrift` times beside the path."""

    iterations: int
    tenure: int
    thrift: float


class Walks(NamedTuple):
    """Where each replica's walk is, while its state is the best that the walk has seen. `until`
    says, by a hash, when one task may come before another again, or have an option again."""

    states: Array
    until: Array
    ages: Array
    records: Array


@inlined
def _hash(a: Any, b: Any, side: int) -> Any:
    first, second = (np.int64(b), np.int64(a)) if side else (np.int64(a), np.int64(b))
    return np.uint64((first * 10125 + second) & (MEMORY - 1))


@inlined
def _critical_path(shop: Shop, links: Array, paths: Paths, seed: Any) -> tuple[Any, int]:
    """List the tasks of a longest path, from the last back."""
    time, size, (starts, others, gaps) = np.int64(shop.last), 0, shop.arcs
    while time > 0:
        paths.critical[size], size = time, size + 1
        start, found, ties = paths.reach[0, time] - paths.durations[time], np.int64(0), 0
        if paths.reach[0, links[0, time]] == start:
            found, ties = np.int64(links[0, time]), 1
        for arc in span(starts[0], time):
            if paths.reach[0, others[0, arc]] + gaps[0, arc] == start:
                seed, pick = draw(seed, ties + 1)
                found, ties = found if pick else np.int64(others[0, arc]), ties + 1
        time = found
    return seed, size


@inlined
def _best_move(
    shop: Shop,
    tabu: Tabu,
    links: Array,
    paths: Paths,
    until: Array,
    now: int,
    record: float,
    seed: Any,
) -> tuple[Any, int, int, int, int]:
    """Return a task or 0, its option, the node that it is to pass, and the side."""
    seed, size = _critical_path(shop, links, paths, seed)
    _, durations, reach, own, _, critical = paths
    least, n = math.inf, len(durations)
    best: tuple[Any, Any, Any, int] = 0, 0, 0, 0
    for k in range(size):
        time = critical[k]
        for side in range(2):
            far, step = 1 - side, 2 * side - 1
            is_first = not 0 <= k - step < size or critical[k - step] != links[side, time]
            length, longest, is_tabu = reach[side, links[side, time]], -math.inf, False
            j, other = k + step, links[far, time]
            while 0 <= j < size and critical[j] == other and (is_first or abs(j - k) <= _FARTHEST):
                if not may_pass(shop, paths, time, other, side):
                    break
                length = max(length, own[side, other]) + durations[other]
                longest = max(longest, length + own[far, other])
                is_tabu |= until[_hash(other, time, side)] > now
                j, following = j + step, links[far, other]
                is_last = not 0 <= j < size or critical[j] != following
                if (is_first or is_last) and not (side and j == k + 2):
                    price = max(length, own[side, time]) + durations[time]
                    price = max(longest, price + max(own[far, time], reach[far, following]))
                    seed, luck = draw(seed, 1024)
                    price = (
                        _FORBIDDEN + luck if is_tabu and price >= record else price + luck / 2048
                    )
                    if price < least:
                        least, best = (
                            price,
                            (np.int64(time), np.int64(paths.options[time]), np.int64(other), side),
                        )
                other = following
        for option in range(shop.options[time], shop.options[time + 1]):
            before, duration = np.uint32(n + shop.machines[option]), shop.durations[option]
            is_tabu, extra = (
                until[_hash(time, n + option, 0)] > now,
                tabu.thrift * (duration - durations[time]),
            )
            while option != paths.options[time]:
                after = links[1, before] if links[1, before] != time else links[1, time]
                start = max(own[0, time], reach[0, before]) + duration
                if start + own[1, time] + extra >= least:
                    break
                price = start + max(own[1, time], reach[1, after])
                if price + extra < least:
                    seed, luck = draw(seed, 1024)
                    price = (
                        _FORBIDDEN + luck
                        if is_tabu and price >= record
                        else price + extra + luck / 2048
                    )
                    is_safe = price < least and (
                        before >= n or may_pass(shop, paths, time, before, 0)
                    )
                    if is_safe and (after >= n or may_pass(shop, paths, time, after, 1)):
                        least, best = price, (np.int64(time), option, np.int64(before), 0)
                if after >= n:
                    break
                before = after
    return seed, best[0], best[1], best[2], best[3]


@inlined
def _write(
    times: Times, shop: Shop, paths: Paths, least: Array, starts: Array, state: Array
) -> float:
    """Write the schedule into a state, and return how far it oversteps its bounds."""
    over = 0.0
    for time in range(len(starts)):
        starts[time], mode = paths.reach[0, time] - paths.durations[time], shop.modes[time]
        over += max(starts[time] - times.upper[time], 0.0)
        if mode >= 0:
            state[mode] = least[mode] + paths.options[time] - shop.options[time]
    write(times, starts, state)
    return over


@Kernel
def sweep_shop(
    times: Times,
    shop: Shop,
    tabu: Tabu,
    wiring: Wiring,
    rules: Rules,
    chains: Chains,
    tallies: Tallies,
    walks: Walks,
    sweeps: Sweeps,
    first_replica: int,
    end_replica: int,
    ordering: Ordering,
    paths: Paths,
    lowest: Array,
) -> None:
    links, n = ordering.links, len(ordering.order)
    for number in range(first_replica, end_replica):
        state, walk, until = chains.states[number], walks.states[number], walks.until[number]
        memory, penalties = tallies.memory[number], tallies.penalties[number]
        for step in range(len(sweeps.temperatures)):
            seed, age = scalar_seed(sweeps.key, number, sweeps.first + step), walks.ages[number]
            if not age:
                walks.records[number] = math.inf
                for k in range(MEMORY):
                    until[k] = 0
            load(times, shop, ordering, paths, wiring.lower, walk if age else state)
            copy_units(state, walk, 0, wiring.n)
            is_told = chains.energies[number, 0] < rules.unscored and not shop.is_pure
            if is_told:  # Other variables may have moved.
                recompute(wiring, state, memory)
                chains.energies[number, 0] = scored(
                    rules, wiring, memory, breaches(wiring, memory, penalties)[0], 0.0
                )
            for now in range(age, age + tabu.iterations + 1):
                length, record = paths.reach[0, shop.last], walks.records[number]
                is_last = now == age + tabu.iterations
                if (
                    length < record
                    or is_last
                    or (length == record and not (shop.is_pure or now % 8))
                ):
                    walks.records[number] = record = min(length, record)
                    over = _write(times, shop, paths, wiring.lower, ordering.keys, walk)
                    recompute(wiring, walk, memory)
                    score = scored(
                        rules, wiring, memory, breaches(wiring, memory, penalties)[0], over
                    )
                    if score <= chains.energies[number, 0]:
                        chains.energies[number, 0] = score
                        copy_units(walk, state, 0, wiring.n)
                        keep_if_best(chains, number, score)
                if is_last:
                    break
                seed, time, option, other, side = _best_move(
                    shop, tabu, links, paths, until, now, record, seed
                )
                seed, tenure = draw(seed, tabu.tenure + 1)
                tenure, node = now + 1 + tabu.tenure + tenure, time
                if option != paths.options[time]:
                    until[_hash(time, n + paths.options[time], 0)] = tenure
                while node != other and option == paths.options[time]:
                    node = int(np.int64(links[1 - side, node]))
                    until[_hash(time, node, side)] = tenure
                if time:
                    move(
                        times,
                        shop,
                        ordering,
                        paths,
                        time,
                        option,
                        np.int64(links[0, other]) if side else other,
                    )
            walks.ages[number] = (age + tabu.iterations) % 2**30
            lowest[step] = min(lowest[step], chains.energies[number, 0])
