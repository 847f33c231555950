"""Time-table propagation of a resource, with reasons at single moments (Schutt et al., 2011).

The data are the capacity, the start, end and demand of each task, and then the order of the ends
of the parts that the tasks must cover. It is kept, as it changes little between calls.
"""

from typing import Any

from ...arrays import Array
from ...jit.kernel import inlined
from .literals import at_least, at_most, highest, lowest, negative
from .trail import STATUS, TOP, WORK, Store, conclude, enforce, note


@inlined
def _profile(store: Store, data: Array, n: int) -> int:
    """Fill the scratch with the ends and demands of the parts, and the times and heights of the
    profile. Return its number of steps."""
    scratch, order, steps, height = store.scratch, data[1 + 3 * n :], 0, 0
    for task in range(n):
        begin, end = (
            highest(store.bounds, data[1 + 3 * task]),
            lowest(store.bounds, data[2 + 3 * task]),
        )
        scratch[2 * task], scratch[2 * task + 1] = begin, end
        scratch[2 * n + task] = max(lowest(store.bounds, data[3 + 3 * task]), 0) * (begin < end)
    for k in range(1, 2 * n):
        place, item = k, order[k]
        while place and scratch[order[place - 1]] > scratch[item]:
            order[place], place = order[place - 1], place - 1
        order[place] = item
    for item in order:
        demand = scratch[2 * n + (item >> 1)]
        if demand:
            height += -demand if item & 1 else demand
            steps += steps == 0 or scratch[3 * n + steps - 1] != scratch[item]
            scratch[3 * n + steps - 1], scratch[5 * n + steps - 1] = scratch[item], height
    return steps


@inlined
def _note_load(store: Store, data: Array, n: int, moment: Any, spared: int, load: Any) -> None:
    """Say why the tasks but one take at least this `load` at a moment."""
    scratch = store.scratch
    store.counts[WORK] += n
    for task in range(n):
        is_running = scratch[2 * task] <= moment < scratch[2 * task + 1]
        demand = scratch[2 * n + task]
        if load > 0 and is_running and task != spared and demand:
            note(store, at_most(data[1 + 3 * task], moment))
            note(store, at_least(data[2 + 3 * task], moment + 1))
            note(store, at_least(data[3 + 3 * task], min(demand, load)))
            load -= demand


@inlined
def _keep_out(store: Store, data: Array, n: int, task: int, step: int, is_back: bool) -> None:
    """Push a task past a step of the profile, or with time reversed, before it."""
    bounds, capacity = store.bounds, highest(store.bounds, data[0])
    start, end, demand = data[1 + 3 * task], data[2 + 3 * task], data[3 + 3 * task]
    first, last = store.scratch[3 * n + step], store.scratch[3 * n + step + 1]
    if is_back:
        start, end, first, last = negative(end), negative(start), -last, -first
    while not store.counts[STATUS]:
        after = min(last, lowest(bounds, end))
        if after <= max(first, lowest(bounds, start)):
            return
        top, own = store.counts[TOP], lowest(bounds, demand)
        _note_load(store, data, n, -after if is_back else after - 1, task, capacity - own + 1)
        note(store, at_most(data[0], capacity))
        note(store, at_least(demand, own))
        note(store, at_least(end, after))
        enforce(store, at_least(start, after), conclude(store, top))


@inlined
def propagate_timetable(store: Store, data: Array) -> None:
    bounds, scratch, n = store.bounds, store.scratch, (len(data) - 1) // 5
    steps, peak, moment = _profile(store, data, n), 0, 0
    times, heights, capacity = scratch[3 * n :], scratch[5 * n :], highest(bounds, data[0])
    for step in range(steps):
        if heights[step] > peak:
            peak, moment = heights[step], times[step]
    if peak > lowest(bounds, data[0]):
        top, load = store.counts[TOP], min(peak, capacity + 1)
        _note_load(store, data, n, moment, -1, load)
        enforce(store, at_least(data[0], load), conclude(store, top))
    for task in range(n):
        start, end, demand = data[1 + 3 * task], data[2 + 3 * task], data[3 + 3 * task]
        begin, finish, own = scratch[2 * task], scratch[2 * task + 1], scratch[2 * n + task]
        least, most = lowest(bounds, demand), highest(bounds, demand)
        early, late = lowest(bounds, start), highest(bounds, end)
        if (
            store.counts[STATUS]
            or most + peak <= capacity
            or (late - early == finish - begin and own == most)
        ):
            continue
        store.counts[WORK] += steps >> 1
        for step in range(steps - 1):
            rest = heights[step] - own * (begin <= times[step] < finish)
            if times[step + 1] <= early or rest + most <= capacity:
                continue
            if times[step] >= late:
                break
            moment = max(times[step], begin)
            if moment < min(times[step + 1], finish) and highest(bounds, demand) > capacity - rest:
                top = store.counts[TOP]
                _note_load(store, data, n, moment, task, rest)
                note(store, at_most(data[0], capacity))
                note(store, at_most(start, moment))
                note(store, at_least(end, moment + 1))
                enforce(store, at_most(demand, capacity - rest), conclude(store, top))
            for turn in range(2 * (least > 0 and rest + least > capacity)):
                _keep_out(store, data, n, task, step, turn == 1)
