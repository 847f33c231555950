"""The search: propagate, learn from a conflict or else decide, and restart now and then."""

from typing import Any, NamedTuple

from ...arrays import Array
from ...jit.kernel import Kernel, inlined
from .activity import Activity, decay, insert, is_fixed, most_active, refill
from .arithmetic import propagate_choice, propagate_pair, propagate_product, propagate_row
from .circuit import propagate_circuit
from .clauses import HEADER, LENGTH, attach, forget, visit_watches
from .conflicts import Notes, learn
from .literals import fails, holds, number_of, packed, side_of
from .timetable import propagate_timetable
from .trail import (
    CLAUSE,
    CONDITION,
    CONFLICT,
    CONFLICTS,
    CURSOR,
    DECISION,
    EVENTS,
    EXHAUSTED,
    FILLED,
    FLOOR,
    FORGET_AT,
    FULL,
    LEARNT,
    LEVEL,
    LITERAL,
    LUBY_RUN,
    LUBY_STEP,
    OLD,
    PHASE,
    PREVIOUS,
    REACH,
    RESTART_AT,
    RUNNING,
    SEEN,
    SLACK,
    SOLVED,
    SPOILT,
    STATUS,
    TOP,
    WORK,
    Network,
    Store,
    enforce,
    next_awake,
    open_level,
    wake,
)

CHOICE, PRODUCT, TIMETABLE, CIRCUIT = range(4)
# How a variable is chosen: by activity, as the first that is open, or as the one among the next
# few with the least range or the least value.
ACTIVE, IN_ORDER, NARROWEST, EARLIEST = range(4)
# The phases of a plan. It begins as `NEW`, or as `FURTHER` if it keeps the last one's assumptions.
NEW, FURTHER, ASSUMING, ASSUMED, SEARCHING = range(5)
_LOOKAHEAD = 128
# The conflicts of the shortest run between restarts, and what each leaves of earlier activity.
_RESTART_CONFLICTS, _DECAY = 50, 0.94
# After each time that it forgets, it keeps so many more clauses.
_MORE_CLAUSES = 300


class Plan(NamedTuple):
    """A search under some `assumptions`.

    With a `floor` of 0 they stay for good, and with 1 they go when the next plan begins, with all
    that was learnt. After a restart it first tries the `probe`. Then it chooses among the `ordered`
    variables by a `rule`, and aims at the `targets`, or at the last values if there are none.
    """

    assumptions: Array
    floor: int
    probe: int
    rule: int
    ordered: Array
    targets: Array


@inlined
def _follow(network: Network, store: Store, event: Any) -> None:
    literal, old = store.events[event, LITERAL], store.events[event, OLD]
    side, new = side_of(literal), number_of(literal)
    first, end = network.use_starts[side], network.use_starts[side + 1]
    store.counts[WORK] += 8 + end - first
    for use in range(first, end):
        number = network.uses[use, 0]
        row = store.constraints[number]
        slack = row[SLACK] = row[SLACK] - network.uses[use, 1] * (new - old)
        if slack < row[REACH]:
            condition = row[CONDITION]
            if not fails(store.bounds, condition) if slack < 0 else holds(store.bounds, condition):
                wake(store, number, 0)
    visit_watches(store, side, old, new)
    if store.bounds[side] == new:  # Otherwise a later event will do this.
        first, end = network.pair_starts[side], network.pair_starts[side + 1]
        for use in range(first, end):
            propagate_pair(store, network.pairs[use])
        for use in range(network.waker_starts[side], network.waker_starts[side + 1]):
            if not fails(store.bounds, network.wakers[use, 1]):
                wake(store, network.wakers[use, 0], 1)
        store.counts[WORK] += end - first


@inlined
def _propagate(network: Network, store: Store, most_work: int) -> bool:
    """Return whether it has come to an end, and not just to the end of its work."""
    counts, rows = store.counts, len(network.limits)
    while not counts[STATUS]:
        if counts[SEEN] < counts[EVENTS]:
            counts[SEEN] += 1
            _follow(network, store, counts[SEEN] - 1)
            continue
        if counts[LEVEL] == 0:  # These events are never undone.
            counts[SEEN] = counts[EVENTS] = 0
        if counts[WORK] > most_work:
            return False
        number = next_awake(store)
        if number < 0:
            break
        if number < rows:
            propagate_row(network, store, number)
            continue
        first = network.global_starts[number - rows]
        kind, data = (
            store.globals[first],
            store.globals[first + 1 : network.global_starts[number - rows + 1]],
        )
        counts[WORK] += 4 + (
            4 * data[0] if kind == CIRCUIT else len(data) * (1 + (kind == TIMETABLE)) // 2
        )
        if kind == CHOICE:
            propagate_choice(store, data)
        elif kind == PRODUCT:
            propagate_product(store, data)
        elif kind == TIMETABLE:
            propagate_timetable(store, data)
        else:
            propagate_circuit(store, data)
    return True


@inlined
def _backtrack(network: Network, store: Store, activity: Activity, level: Any) -> None:
    counts = store.counts
    if level >= counts[LEVEL]:
        return
    first, is_searching = store.levels[level + 1, 0], level >= counts[FLOOR]
    for event in range(counts[EVENTS] - 1, first - 1, -1):
        row = store.events[event]
        side, change = side_of(row[LITERAL]), number_of(row[LITERAL]) - row[OLD]
        if is_searching and is_fixed(store, side >> 1):
            activity.phases[side >> 1] = store.bounds[side & ~1]
            insert(activity, store, side >> 1)
        store.bounds[side], store.latest[side] = row[OLD], row[PREVIOUS]
        store.facts[side] = min(store.facts[side], row[OLD])
        if event < counts[SEEN]:
            for use in range(network.use_starts[side], network.use_starts[side + 1]):
                store.constraints[network.uses[use, 0], SLACK] += network.uses[use, 1] * change
    while next_awake(store) >= 0:
        pass
    counts[EVENTS] = counts[SEEN] = first
    counts[LEVEL], counts[TOP], counts[CURSOR] = level, store.levels[level + 1, 1], 0


@inlined
def _in_order(store: Store, plan: Plan) -> Any:
    ordered, cursor, bounds = plan.ordered, store.counts[CURSOR], store.bounds
    while cursor < len(ordered) and is_fixed(store, ordered[cursor]):
        cursor += 1
    store.counts[WORK] += cursor - store.counts[CURSOR]
    store.counts[CURSOR], chosen, least = cursor, -1, 2**62
    for k in range(
        cursor, min(cursor + (1 if plan.rule == IN_ORDER else _LOOKAHEAD), len(ordered))
    ):
        low, high = bounds[2 * ordered[k]], -bounds[2 * ordered[k] + 1]
        key = low if plan.rule == EARLIEST else high - low
        if low < high and key < least:
            chosen, least = ordered[k], key
    return chosen


@inlined
def _decision(store: Store, activity: Activity, plan: Plan) -> tuple[bool, Any]:
    """Return whether any variable is open, and a literal to try."""
    bounds = store.bounds
    if not (holds(bounds, plan.probe) or fails(bounds, plan.probe)):
        return True, plan.probe
    variable = -1 if plan.rule == ACTIVE else _in_order(store, plan)
    if variable < 0:
        variable = most_active(activity, store)
    if variable < 0:
        return False, 0
    target = plan.targets[variable] if len(plan.targets) else activity.phases[variable]
    target = min(target, -bounds[2 * variable + 1])
    if target > bounds[2 * variable]:
        return True, packed(2 * variable, target)
    return True, packed(2 * variable + 1, -bounds[2 * variable])


@inlined
def _plan_restart(counts: Array) -> None:
    """Follow Luby's sequence, by Knuth's reluctant doubling."""
    run, step = counts[LUBY_RUN], counts[LUBY_STEP]
    counts[RESTART_AT] = counts[CONFLICTS] + _RESTART_CONFLICTS * step
    counts[LUBY_RUN], counts[LUBY_STEP] = (run + 1, 1) if run & -run == step else (run, 2 * step)


@Kernel
def search(
    network: Network,
    store: Store,
    activity: Activity,
    notes: Notes,
    plan: Plan,
    most_work: int,
    most_conflicts: int,
) -> None:
    """Go on until the status says why not, or until a count has come to its limit."""
    counts, level, is_new = store.counts, store.counts[LEVEL], store.counts[PHASE] < ASSUMING
    kept, literal, reason = 1.0, 0, DECISION
    if is_new:
        level = counts[FLOOR] * (counts[PHASE] == FURTHER)
        kept, counts[STATUS] = 1.0 + level - counts[FLOOR], RUNNING
        counts[PHASE], counts[LUBY_RUN], counts[LUBY_STEP] = ASSUMING, 1, 1
        counts[RESTART_AT] = counts[CONFLICTS] + _RESTART_CONFLICTS
    # Each pass goes back to a level, tidies the clauses, and enforces one literal.
    while True:
        _backtrack(network, store, activity, level)
        counts[FLOOR] = min(counts[FLOOR], level)
        if kept < 1:
            forget(network, store, kept)
        attach(store)
        enforce(store, literal, reason)
        if not _propagate(network, store, most_work):
            return
        level, kept, literal, reason = counts[LEVEL], 1.0, 0, DECISION
        is_crowded = counts[FILLED] + 2 * (HEADER + len(store.bounds)) > len(store.clauses)
        if counts[STATUS] == CONFLICT:
            counts[CONFLICTS], counts[STATUS] = counts[CONFLICTS] + 1, RUNNING
            level = learn(network, store, activity, notes) if level > counts[FLOOR] else -1
            if level < 0:
                counts[STATUS] = EXHAUSTED
                return
            decay(activity, _DECAY)
            clause = counts[FILLED]
            literal, reason = store.clauses[clause + HEADER], 4 * clause + CLAUSE
            if is_crowded:
                level, kept, literal = counts[FLOOR], 0.5, 0
            elif store.clauses[clause + LENGTH] > 1:
                counts[FILLED] += HEADER + store.clauses[clause + LENGTH]
                counts[LEARNT] += 1
        elif counts[STATUS]:
            counts[STATUS] = SPOILT if counts[STATUS] == FULL and level == 0 else counts[STATUS]
            return
        elif counts[PHASE] == ASSUMING:
            if level < plan.floor:
                open_level(store)
                level = counts[FLOOR] = plan.floor
            for assumption in plan.assumptions:
                enforce(store, assumption, DECISION)
            counts[PHASE] = ASSUMED
        elif counts[PHASE] == ASSUMED:
            refill(activity, store)
            counts[PHASE], counts[WORK] = SEARCHING, counts[WORK] + len(activity.heap)
        elif counts[CONFLICTS] >= counts[RESTART_AT]:
            _plan_restart(counts)
            level, kept = counts[FLOOR], 0.5 if counts[LEARNT] > counts[FORGET_AT] else 1.0
            counts[FORGET_AT] += _MORE_CLAUSES * (kept < 1)
        elif counts[CONFLICTS] >= most_conflicts:
            return
        else:
            is_open, literal = _decision(store, activity, plan)
            if not is_open:
                counts[STATUS] = SOLVED
                return
            open_level(store)
            level, counts[WORK] = counts[LEVEL], counts[WORK] + 16
