"""Propagators of sums, choices and products."""

from typing import Any

from ...arrays import Array
from ...jit.kernel import inlined
from .literals import (
    at_least,
    at_most,
    fails,
    highest,
    holds,
    lowest,
    negation,
    packed,
)
from .trail import (
    CONDITION,
    ROW_CONDITION,
    ROW_TERM,
    SLACK,
    TOP,
    WORK,
    Network,
    Store,
    conclude,
    enforce,
    note,
)

SIDE, WEIGHT, SPAN = range(3)


@inlined
def propagate_row(network: Network, store: Store, row: Any) -> None:
    """Its reasons are worked out only if a conflict needs them."""
    slack, condition = store.constraints[row, SLACK], store.constraints[row, CONDITION]
    if slack < 0:
        enforce(store, negation(condition), 4 * row + ROW_CONDITION)
    elif holds(store.bounds, condition):
        for entry in range(network.row_starts[row], network.row_starts[row + 1]):
            term = network.terms[entry]
            if term[SPAN] <= slack:
                break
            side, low = term[SIDE], store.bounds[term[SIDE]]
            store.counts[WORK] += 1
            if term[WEIGHT] * (-store.bounds[side ^ 1] - low) > slack:
                enforce(store, packed(side ^ 1, -low - slack // term[WEIGHT]), 4 * row + ROW_TERM)


@inlined
def propagate_pair(store: Store, pair: Array) -> None:
    """These are most rows, and they need neither a queue nor a running sum."""
    bounds, condition = store.bounds, pair[0]
    if fails(bounds, condition):
        return
    row, a, b, limit = pair[1], pair[2], pair[3], pair[4]
    if bounds[a] + bounds[b] > limit:
        enforce(store, negation(condition), 4 * row + ROW_CONDITION)
    elif holds(bounds, condition):
        for side, other in (a, b), (b, a):
            enforce(store, packed(side ^ 1, bounds[other] - limit), 4 * row + ROW_TERM)


@inlined
def _note_options(store: Store, data: Array, most: Any, spared: Any) -> None:
    """Say why no option but the `spared` one can exceed `most`."""
    for k in range(1, len(data), 2):
        if k != spared:
            low = at_most(data[k + 1], most)
            note(store, low if holds(store.bounds, low) else negation(data[k]))


@inlined
def propagate_choice(store: Store, data: Array) -> None:
    """A result is at most some option whose literal holds. The data are its view, and then the
    literal and view of each option. Maxima and elements come to this."""
    bounds, result = store.bounds, data[0]
    low = lowest(bounds, result)
    most, count, last = low - 1, 0, 0
    for k in range(1, len(data), 2):
        high = highest(bounds, data[k + 1])
        if high >= low and not fails(bounds, data[k]):
            most, count, last = max(most, high), count + 1, k
    if most < highest(bounds, result):
        start = store.counts[TOP]
        _note_options(store, data, most, 0)
        enforce(store, at_most(result, most), conclude(store, start))
    if count == 1 and not (holds(bounds, data[last]) and lowest(bounds, data[last + 1]) >= low):
        start = store.counts[TOP]
        _note_options(store, data, low - 1, last)
        note(store, at_least(result, low))
        reason = conclude(store, start)
        enforce(store, data[last], reason)
        enforce(store, at_least(data[last + 1], low), reason)


@inlined
def _imply(store: Store, literal: Any, causes: tuple[Any, ...]) -> None:
    if not holds(store.bounds, literal):
        start = store.counts[TOP]
        for cause in causes:
            note(store, cause)
        enforce(store, literal, conclude(store, start))


@inlined
def propagate_product(store: Store, data: Array) -> None:
    """The first view is the product of the other two."""
    bounds, result = store.bounds, data[0]
    for turn in range(2):
        a, b = data[1 + turn], data[2 - turn]
        low_a, high_a, low_b, high_b = (
            lowest(bounds, a),
            highest(bounds, a),
            lowest(bounds, b),
            highest(bounds, b),
        )
        box = at_least(a, low_a), at_least(b, low_b), at_most(a, high_a), at_most(b, high_b)
        corners = low_a * low_b, low_a * high_b, high_a * low_b, high_a * high_b
        if min(lowest(store.facts, a), lowest(store.facts, b)) < 0:
            _imply(
                store,
                at_most(result, max(corners)) if turn else at_least(result, min(corners)),
                box,
            )
            continue
        low, high = lowest(bounds, result), highest(bounds, result)
        if turn:
            _imply(store, at_most(result, corners[3]), (box[2], box[3]))
        else:
            _imply(store, at_least(result, corners[0]), (box[0], box[1]))
        if low_b > 0:
            _imply(store, at_most(a, high // low_b), (at_most(result, high), box[1]))
        if high_b > 0:
            _imply(store, at_least(a, -(-low // high_b)), (at_least(result, low), box[3]))
