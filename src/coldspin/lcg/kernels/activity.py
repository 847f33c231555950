"""The choice of a variable: a heap by activity in recent conflicts (Moskewicz et al., 2001)."""

from typing import Any, NamedTuple

from ...arrays import Array
from ...jit.kernel import inlined
from .trail import HEAPED, Store

_HUGE = 1e100


class Activity(NamedTuple):
    """`scores` has the present bump last. `places` is -1 outside the `heap`, and `phases` has the
    value that each variable last had. The last variable is the objective, which is never chosen."""

    scores: Array
    heap: Array
    places: Array
    phases: Array


@inlined
def _lift(activity: Activity, variable: Any, place: Any) -> None:
    heap = activity.heap
    while place and activity.scores[heap[(place - 1) >> 1]] < activity.scores[variable]:
        heap[place] = heap[(place - 1) >> 1]
        activity.places[heap[place]], place = place, (place - 1) >> 1
    heap[place], activity.places[variable] = variable, place


@inlined
def insert(activity: Activity, store: Store, variable: Any) -> None:
    if activity.places[variable] < 0 and variable < len(activity.heap):
        store.counts[HEAPED] += 1
        _lift(activity, variable, store.counts[HEAPED] - 1)


@inlined
def bump(activity: Activity, variable: Any) -> None:
    activity.scores[variable] += activity.scores[-1]
    if activity.places[variable] >= 0:
        _lift(activity, variable, activity.places[variable])


@inlined
def decay(activity: Activity, factor: float) -> None:
    activity.scores[-1] /= factor
    if activity.scores[-1] > _HUGE:
        for variable in range(len(activity.scores)):
            activity.scores[variable] /= _HUGE


@inlined
def is_fixed(store: Store, variable: Any) -> Any:
    return store.bounds[2 * variable] + store.bounds[2 * variable + 1] == 0


@inlined
def refill(activity: Activity, store: Store) -> None:
    """Build the heap afresh, of the variables that are open."""
    store.counts[HEAPED] = 0
    for variable in range(len(activity.heap)):
        activity.places[variable] = -1
        if not is_fixed(store, variable):
            insert(activity, store, variable)


@inlined
def most_active(activity: Activity, store: Store) -> Any:
    """Return the most active open variable, or -1."""
    heap, scores = activity.heap, activity.scores
    while store.counts[HEAPED] and is_fixed(store, heap[0]):
        size = store.counts[HEAPED] = store.counts[HEAPED] - 1
        top, moved, place = heap[0], heap[size], 0
        while 2 * place + 1 < size:
            child = 2 * place + 1
            child += child + 1 < size and scores[heap[child + 1]] > scores[heap[child]]
            if scores[heap[child]] <= scores[moved]:
                break
            heap[place], activity.places[heap[child]], place = heap[child], place, child
        heap[place], activity.places[moved] = moved, place
        activity.places[top] = -1
    return heap[0] if store.counts[HEAPED] else -1
