"""The state of a solver: its bounds, and the events that have tightened them, with their reasons.

The level `counts[FLOOR]` and those below it are taken as facts, so no reason mentions them.
"""

from typing import Any, NamedTuple

from ...arrays import Array
from ...jit.kernel import inlined
from .literals import TRUE, fails, holds, number_of, side_of

# The entries of `counts`.
STATUS, LEVEL, FLOOR, EVENTS, SEEN, TOP, WORK, CONFLICTS, FAILED, FAILED_REASON = range(10)
HEADS, TAILS, WATCHED, ATTACHED, FILLED, LEARNT, HEAPED, PHASE = 10, 12, *range(14, 20)
STAMP, CURSOR, RESTART_AT, LUBY_RUN, LUBY_STEP, FORGET_AT, COUNTS = range(20, 27)
# What `counts[STATUS]` may be. A solver that has lost a watch or a fact is spoilt for good.
RUNNING, CONFLICT, FULL, SPOILT, SOLVED, EXHAUSTED = range(6)
# The columns of `events`, and of `constraints`.
LITERAL, OLD, PREVIOUS, REASON, DEPTH, MARK, NEED = range(7)
SLACK, REACH, CONDITION, QUEUED = range(4)
# A reason is four times a place, plus one of these.
CLAUSE, ROW_TERM, ROW_CONDITION, STORED = range(4)
DECISION = -1


class Network(NamedTuple):
    """What all solvers of a problem share. A row's `terms` are sides, weights and spans, the
    widest first. Where its condition holds, they add up to at most its limit.

    For a rise of each side, `uses` has the rows to update, with its weight in them. `pairs` has
    whole the rows of two sides that weigh 1. `wakers` has the slower constraints, each with a
    literal that must not have failed.
    """

    use_starts: Array
    uses: Array
    pair_starts: Array
    pairs: Array
    waker_starts: Array
    wakers: Array
    row_starts: Array
    terms: Array
    limits: Array
    global_starts: Array
    first_learnt: int
    """Where the problem's own clauses end."""


class Store(NamedTuple):
    """What one solver changes. `facts` has the bounds at the floor, and `latest` each side's last
    event above it, or -1. A row of `levels` has its first event, the top of `reasons`
    then, and a stamp."""

    counts: Array
    bounds: Array
    facts: Array
    latest: Array
    events: Array
    levels: Array
    reasons: Array
    constraints: Array
    queues: Array
    globals: Array
    clauses: Array
    watch_lists: Array
    watches: Array
    scratch: Array


@inlined
def enforce(store: Store, literal: Any, reason: Any) -> None:
    """Make a literal hold, or note the conflict."""
    counts, side, event = store.counts, side_of(literal), store.counts[EVENTS]
    if counts[STATUS] or holds(store.bounds, literal):
        return
    if fails(store.bounds, literal):
        counts[STATUS], counts[FAILED], counts[FAILED_REASON] = CONFLICT, literal, reason
    elif event == len(store.events):
        counts[STATUS] = FULL
    else:
        row = store.events[event]
        row[LITERAL], row[OLD], row[PREVIOUS] = literal, store.bounds[side], store.latest[side]
        row[REASON], row[DEPTH] = reason, counts[LEVEL]
        store.bounds[side], counts[EVENTS] = number_of(literal), event + 1
        if counts[LEVEL] > counts[FLOOR]:
            store.latest[side] = event
        else:
            store.facts[side] = number_of(literal)


@inlined
def note(store: Store, literal: Any) -> None:
    """Add a literal that holds to the reason that is being stored."""
    top = store.counts[TOP]
    if top + 2 >= len(store.reasons):
        store.counts[STATUS] = store.counts[STATUS] or FULL
    elif store.counts[LEVEL] > store.counts[FLOOR] and not holds(store.facts, literal):
        store.reasons[top], store.counts[TOP] = literal, top + 1


@inlined
def conclude(store: Store, start: Any) -> Any:
    """End the reason that was begun when the top was at `start`, and return it."""
    top = store.counts[TOP]
    store.reasons[top] = TRUE
    is_kept = store.counts[LEVEL] > store.counts[FLOOR] and top + 2 < len(store.reasons)
    store.counts[TOP] = top + is_kept
    return 4 * start + STORED


@inlined
def open_level(store: Store) -> None:
    level = store.counts[LEVEL] + 1
    if level == len(store.levels):
        store.counts[STATUS] = FULL
    else:
        store.levels[level, 0], store.levels[level, 1] = store.counts[EVENTS], store.counts[TOP]
        store.counts[LEVEL] = level


@inlined
def wake(store: Store, constraint: Any, lane: int) -> None:
    """Queue a constraint. The rows have lane 0, and the slower constraints lane 1."""
    if not store.constraints[constraint, QUEUED]:
        tail, store.constraints[constraint, QUEUED] = store.counts[TAILS + lane], 1
        store.queues[lane, tail] = constraint
        store.counts[TAILS + lane] = tail + 1 if tail + 1 < store.queues.shape[1] else 0


@inlined
def next_awake(store: Store) -> Any:
    """Take a constraint off the queues, or return -1."""
    for lane in range(2):
        head = store.counts[HEADS + lane]
        if head != store.counts[TAILS + lane]:
            store.counts[HEADS + lane] = head + 1 if head + 1 < store.queues.shape[1] else 0
            store.constraints[store.queues[lane, head], QUEUED] = 0
            return store.queues[lane, head]
    return -1
