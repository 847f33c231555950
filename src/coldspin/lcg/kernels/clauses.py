"""Clauses, each watched at its first two literals.

A clause in `clauses` is its length, its glue, whether it has been of use lately, and its literals.
A watch lies in the list of the side whose rise makes the literal fail.
"""

from typing import Any

from ...jit.kernel import inlined
from .literals import fails, holds, negation, number_of, packed, side_of
from .trail import (
    ATTACHED,
    CLAUSE,
    FILLED,
    LEARNT,
    SPOILT,
    STATUS,
    WATCHED,
    WORK,
    Network,
    Store,
    enforce,
)

LENGTH, GLUE, USED, HEADER = range(4)
START, SIZE, ROOM, FILTERED = range(4)
# The clause of a watch is stored inverted if it has two literals, as the blocker is then the other.
THRESHOLD, BLOCKER, OWNER = range(3)
# Glue counts up to this, and this much more for a clause that has been idle.
_MOST_GLUE, _IDLE_GLUE = 40, 8


@inlined
def _watch(store: Store, literal: Any, blocker: Any, owner: Any) -> None:
    trigger, watches = negation(literal), store.watches
    own = store.watch_lists[side_of(trigger)]
    if own[SIZE] == own[ROOM]:
        start, room = store.counts[WATCHED], 2 * own[ROOM] + 2
        if start + room > len(watches):
            store.counts[STATUS] = SPOILT
            return
        for k in range(own[SIZE]):
            for column in range(3):
                watches[start + k, column] = watches[own[START] + k, column]
        own[START], own[ROOM], store.counts[WATCHED] = start, room, start + room
    watch, own[SIZE] = watches[own[START] + own[SIZE]], own[SIZE] + 1
    watch[THRESHOLD], watch[BLOCKER], watch[OWNER] = number_of(trigger), blocker, owner


@inlined
def attach(store: Store) -> None:
    """Watch the clauses that are not watched yet."""
    clauses, clause = store.clauses, store.counts[ATTACHED]
    while clause < store.counts[FILLED]:
        first, length = clause + HEADER, clauses[clause + LENGTH]
        if length == 1:
            enforce(store, clauses[first], 4 * clause + CLAUSE)
        for k in range(2 * (length > 1)):
            owner = ~clause if length == 2 else clause
            _watch(store, clauses[first + k], clauses[first + 1 - k], owner)
        clause = first + length
    store.counts[ATTACHED] = clause


@inlined
def visit_watches(store: Store, side: Any, old: Any, new: Any) -> None:
    """Propagate the clauses that lose a watched literal as a side rises from `old` to `new`."""
    bounds, clauses, watches, own = (
        store.bounds,
        store.clauses,
        store.watches,
        store.watch_lists[side],
    )
    place, end = own[START], own[START] + own[SIZE]
    store.counts[WORK] += own[SIZE] >> 1
    while place < end:
        watch, place = watches[place], place + 1
        if not old < watch[THRESHOLD] <= new or holds(bounds, watch[BLOCKER]):
            continue
        clause, other = ~watch[OWNER], watch[BLOCKER]
        if clause < 0:
            clause, lost = ~clause, negation(packed(side, watch[THRESHOLD]))
            first = clause + HEADER
            other = watch[BLOCKER] = clauses[first] ^ clauses[first + 1] ^ lost
            if holds(bounds, other):
                continue
            k, last = first + 2, first + clauses[clause + LENGTH]
            while k < last and fails(bounds, clauses[k]):
                k += 1
            store.counts[WORK] += 2 + ((k - first) >> 1)
            if k < last:
                found = clauses[k]
                clauses[first], clauses[first + 1], clauses[k] = other, found, lost
                if side_of(found) == side_of(lost):
                    watch[THRESHOLD] = number_of(negation(found))
                    continue
                _watch(store, found, other, clause)
                place, end = place - 1, end - 1
                for column in range(3):
                    watch[column] = watches[end, column]
                continue
        enforce(store, other, 4 * clause + CLAUSE)
        if store.counts[STATUS]:
            break
    own[SIZE] = end - own[START]


@inlined
def _score(store: Store, clause: Any) -> Any:
    glue = min(store.clauses[clause + GLUE], _MOST_GLUE)
    return glue if glue <= 2 or store.clauses[clause + USED] else glue + _IDLE_GLUE


@inlined
def forget(network: Network, store: Store, share: float) -> None:
    """Keep the best learnt clauses that fit this share of the room that they take. Only at the
    floor is none of them a reason."""
    clauses, counts, sizes = store.clauses, store.counts, store.scratch
    for score in range(_MOST_GLUE + _IDLE_GLUE + 1):
        sizes[score] = 0
    clause = network.first_learnt
    while clause < counts[FILLED]:
        for k in range(2):
            own = store.watch_lists[side_of(clauses[clause + HEADER + k]) ^ 1]
            place, end = own[START], own[START] + own[SIZE]
            while place < end and not own[FILTERED]:
                if (
                    max(store.watches[place, OWNER], ~store.watches[place, OWNER])
                    < network.first_learnt
                ):
                    place += 1
                    continue
                end -= 1
                for column in range(3):
                    store.watches[place, column] = store.watches[end, column]
            own[SIZE], own[FILTERED] = end - own[START], 1
        sizes[_score(store, clause)] += HEADER + clauses[clause + LENGTH]
        clause += HEADER + clauses[clause + LENGTH]
    room, worst = int(share * (counts[FILLED] - network.first_learnt)), 0
    while worst < _MOST_GLUE + _IDLE_GLUE and sizes[worst] <= room:
        room, worst = room - sizes[worst], worst + 1
    # Of the clauses with the worst score that is kept, the oldest go.
    clause = filled = network.first_learnt
    surplus, counts[LEARNT] = sizes[worst] - room, 0
    while clause < counts[FILLED]:
        size, score = HEADER + clauses[clause + LENGTH], _score(store, clause)
        for k in range(2):
            store.watch_lists[side_of(clauses[clause + HEADER + k]) ^ 1, FILTERED] = 0
        if score < worst or (score == worst and surplus <= 0):
            for k in range(size):
                clauses[filled + k] = clauses[clause + k]
            clauses[filled + USED], filled, counts[LEARNT] = 0, filled + size, counts[LEARNT] + 1
        surplus, clause = surplus - size * (score == worst), clause + size
    counts[ATTACHED], counts[FILLED] = min(counts[ATTACHED], network.first_learnt), filled
