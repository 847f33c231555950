"""Learning a clause from a conflict, at its first unique implication point.

An event is marked with the weakest bound that is needed of it, which makes the clause stronger.
"""

from typing import Any, NamedTuple

from ...arrays import Array
from ...jit.kernel import inlined
from .activity import Activity, bump
from .arithmetic import SIDE, WEIGHT
from .clauses import GLUE, HEADER, LENGTH, USED
from .literals import TRUE, holds, negation, number_of, packed, side_of
from .trail import (
    CLAUSE,
    CONDITION,
    DECISION,
    DEPTH,
    EVENTS,
    FAILED,
    FAILED_REASON,
    FILLED,
    FLOOR,
    LITERAL,
    MARK,
    NEED,
    OLD,
    PREVIOUS,
    REASON,
    ROW_CONDITION,
    ROW_TERM,
    STAMP,
    STORED,
    WORK,
    Network,
    Store,
)

_NEEDED, _IMPLIED, _ESSENTIAL = 1, 2, 3
# Showing that a literal is redundant looks at no longer row, and at no more events.
_LONGEST_ROW, _MOST_EVENTS = 24, 200


class Notes(NamedTuple):
    """Scratch for the literals of a reason, the marked events, and an event of each side."""

    causes: Array
    marked: Array
    by_side: Array


@inlined
def _bound_before(store: Store, side: Any, moment: Any) -> Any:
    event = store.latest[side]
    while event >= moment:
        event = store.events[event, PREVIOUS]
    return store.facts[side] if event < 0 else number_of(store.events[event, LITERAL])


@inlined
def _event_of(store: Store, literal: Any) -> Any:
    """Return the event that first made a literal hold, which is not a fact."""
    event = store.latest[side_of(literal)]
    while store.events[event, OLD] >= number_of(literal):
        event = store.events[event, PREVIOUS]
    return event


@inlined
def _explain_row(
    network: Network, store: Store, causes: Array, reason: Any, literal: Any, moment: Any
) -> int:
    """Any excess over the row's limit goes to leaving bounds out, and then to weakening them."""
    row, is_term, count = reason >> 2, (reason & 3) == ROW_TERM, 0
    first, end, excess = (
        network.row_starts[row],
        network.row_starts[row + 1],
        -1 - network.limits[row],
    )
    for entry in range(end - 1, first - 1, -1):
        side, weight = network.terms[entry, SIDE], network.terms[entry, WEIGHT]
        if is_term and side == side_of(literal) ^ 1:
            excess += weight * (1 - number_of(literal))
            continue
        bound = _bound_before(store, side, moment)
        excess += weight * bound
        causes[count], store.scratch[count] = packed(side, bound), weight
        count += bound > store.facts[side]
    for k in range(2 * count):
        place = k if k < count else k - count
        side, weight = side_of(causes[place]), store.scratch[place]
        room = number_of(causes[place]) - store.facts[side]
        if excess >= weight * (room if k < count else 1):
            given = min(room, excess // weight)
            causes[place], excess = causes[place] - packed(0, given), excess - weight * given
    causes[count] = store.constraints[row, CONDITION]
    store.counts[WORK] += end - first
    return count + is_term


@inlined
def _explain(
    network: Network, store: Store, causes: Array, reason: Any, literal: Any, moment: Any
) -> int:
    """List literals that held before an event and imply this one. Return their number."""
    place, kind, count = reason >> 2, reason & 3, 0
    if kind == STORED:
        while store.reasons[place + count] != TRUE:
            causes[count], count = store.reasons[place + count], count + 1
    elif kind == CLAUSE:
        store.clauses[place + USED] = 1
        for k in range(place + HEADER, place + HEADER + store.clauses[place + LENGTH]):
            causes[count] = negation(store.clauses[k])
            count += side_of(store.clauses[k]) != side_of(literal)
    else:
        count = _explain_row(network, store, causes, reason, literal, moment)
    store.counts[WORK] += 4 + 2 * count
    return count


@inlined
def _is_redundant(
    network: Network, store: Store, notes: Notes, event: Any, count: int
) -> tuple[bool, int]:
    """Tell whether other marked events imply this one. Return the new number of marked ones."""
    events, first, waiting = store.events, count, count
    literal, is_implied = packed(side_of(events[event, LITERAL]), events[event, NEED]), True
    while is_implied:
        reason = events[event, REASON]
        is_row = ROW_TERM <= reason & 3 <= ROW_CONDITION
        is_long = (
            is_row
            and network.row_starts[(reason >> 2) + 1] - network.row_starts[reason >> 2]
            > _LONGEST_ROW
        )
        is_implied = not (reason == DECISION or is_long or count - first > _MOST_EVENTS)
        for k in range(
            _explain(network, store, notes.causes, reason, literal, event) if is_implied else 0
        ):
            cause = notes.causes[k]
            if holds(store.facts, cause):
                continue
            earlier = _event_of(store, cause)
            row = events[earlier]
            if not row[MARK] and store.levels[row[DEPTH], 2] == store.counts[STAMP]:
                row[MARK], row[NEED] = _IMPLIED, number_of(row[LITERAL])
                notes.marked[count], count = earlier, count + 1
            elif not 0 < row[MARK] < _ESSENTIAL or row[NEED] < number_of(cause):
                is_implied = False
                break
        if waiting == count or not is_implied:
            break
        event, waiting = notes.marked[waiting], waiting + 1
        literal = events[event, LITERAL]
    if not is_implied and waiting > first:
        # Only the event that has failed is known not to be implied.
        for k in range(first, count):
            events[notes.marked[k], MARK] = 0
        events[event, MARK], notes.marked[first] = _ESSENTIAL, event
        return False, first + 1
    for k in range(first, first if is_implied else count):
        events[notes.marked[k], MARK] = 0
    return is_implied, count if is_implied else first


@inlined
def _resolve(network: Network, store: Store, activity: Activity, notes: Notes) -> tuple[Any, int]:
    """Mark events until one is left at the conflict's level. Return it, or -1 if the facts
    conflict, and the number of events that have been marked."""
    events, side, event = store.events, side_of(store.counts[FAILED]), store.counts[EVENTS]
    literal, reason = packed(side, 1 - store.bounds[side ^ 1]), store.counts[FAILED_REASON]
    count, pending, level = 0, 0, -1
    while True:
        size = _explain(network, store, notes.causes, reason, literal, event)
        notes.causes[size] = negation(literal)
        for k in range(size + (level < 0)):
            cause = notes.causes[k]
            if not holds(store.facts, cause):
                earlier = _event_of(store, cause)
                row = events[earlier]
                if not row[MARK]:
                    row[MARK], row[NEED] = _NEEDED, number_of(cause)
                    notes.marked[count], count = earlier, count + 1
                    pending += row[DEPTH] == level
                    bump(activity, side_of(cause) >> 1)
                row[NEED] = max(row[NEED], number_of(cause))
        if not count:
            return -1, 0
        for k in range(count * (level < 0)):
            depth = events[notes.marked[k], DEPTH]
            pending, level = 1 if depth > level else pending + (depth == level), max(level, depth)
        event -= 1
        while True:
            # It is about to be undone. A long run of events would otherwise be walked again.
            store.latest[side_of(events[event, LITERAL])] = events[event, PREVIOUS]
            if events[event, MARK]:
                break
            event -= 1
        if pending == 1:
            return event, count
        events[event, MARK], pending, reason = 0, pending - 1, events[event, REASON]
        literal = packed(side_of(events[event, LITERAL]), events[event, NEED])


@inlined
def learn(network: Network, store: Store, activity: Activity, notes: Notes) -> Any:
    """Write a clause after the last. Return the level at which its first literal follows, or -1."""
    last, count = _resolve(network, store, activity, notes)
    if last < 0:
        return -1
    events, clause, size = store.events, store.clauses[store.counts[FILLED] :], HEADER + 1
    store.counts[STAMP] += 1
    for k in range(count):
        store.levels[events[notes.marked[k], DEPTH], 2] = store.counts[STAMP]
    needed, notes.by_side[side_of(events[last, LITERAL])], clause[HEADER] = 0, last + 1, last
    for k in range(count):
        notes.marked[needed] = event = notes.marked[k]
        needed += events[event, MARK]
    count = needed
    for k in range(needed):
        event = notes.marked[k]
        if event == last:
            continue
        is_implied, count = _is_redundant(network, store, notes, event, count)
        side = side_of(events[event, LITERAL])
        if not is_implied:
            clause[size], size = event, size + (notes.by_side[side] == 0)
            notes.by_side[side] = max(notes.by_side[side], event + 1)
    for k in range(count):
        events[notes.marked[k], MARK] = 0
    store.counts[STAMP] += 1
    level, glue = store.counts[FLOOR], 0
    for k in range(HEADER, size):
        side = side_of(events[clause[k], LITERAL])
        row, notes.by_side[side] = events[notes.by_side[side] - 1], 0
        clause[k] = negation(packed(side, row[NEED]))
        glue += store.levels[row[DEPTH], 2] != store.counts[STAMP]
        store.levels[row[DEPTH], 2] = store.counts[STAMP]
        if k > HEADER and row[DEPTH] > level:
            level, clause[HEADER + 1], clause[k] = row[DEPTH], clause[k], clause[HEADER + 1]
    clause[LENGTH], clause[GLUE], clause[USED] = size - HEADER, glue, 1
    return level
