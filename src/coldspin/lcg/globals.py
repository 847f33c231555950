"""The constraints on many variables at once: all different, resources and circuits."""

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms, difference
from .encoder import Encoder, forms_of, truth, whole
from .kernels.literals import fails, negation, negative, packed, side_of
from .kernels.search import CIRCUIT, TIMETABLE


class Settings:
    # Values are counted one by one if there are at most this many for each variable, and this more.
    values_per_variable, spare_values = 8, 256
    # Up to this many pairs of tasks that exclude each other get a bit for their order.
    most_pairs = 10_000


def members_of(pairs: Forms) -> Array | None:
    """Return views that all differ if none of these differences is 0, if they are just those."""
    if (pairs.lengths != 2).any() or (pairs.values[::2] * pairs.values[1::2] != -1).any():
        return None
    variables, places = np.unique(pairs.nodes, return_inverse=True)
    (first, second), count = places.reshape(-1, 2).T, len(variables)
    gaps, offsets = whole(pairs.constants * pairs.values[::2]), np.zeros(count, np.int64)
    offsets[second[first == 0]] = -gaps[first == 0]
    is_complete = len(np.unique(first * count + second)) == count * (count - 1) // 2
    is_consistent = (offsets[first] - offsets[second] == gaps).all()
    return packed(2 * variables, offsets) if is_complete and is_consistent else None


def all_different(encoder: Encoder, views: Array) -> Array | None:
    """Return the tests as [view, value], or do nothing if there are too many values."""
    low, high = encoder.ends(views)
    if high.max() - low.min() > Settings.values_per_variable * len(views) + Settings.spare_values:
        return None
    encoder.spend(len(views) * (high.max() - low.min()))
    tests = encoder.tests(views[:, None], np.arange(low.min(), high.max() + 1))
    is_open = ~fails(encoder.bounds, truth(tests)).all(axis=0)
    takers = forms_of(tests.T[is_open].ravel()).grouped(is_open.sum())
    takers = takers._replace(constants=takers.constants - 1)
    (encoder.equate if is_open.sum() <= len(views) else encoder.limit)(takers)
    encoder.clauses.append((truth(tests).ravel(), np.full(len(views), tests.shape[1])))
    return tests


def cumulative(encoder: Encoder, tasks: Array, capacity: int) -> Array:
    """Share a capacity among tasks, whose rows have views of a start, an end and a demand.

    Return the bits that order two tasks, with the starts of both.
    """
    starts, ends, demands = (tasks := tasks[encoder.ends(tasks[:, 2])[1] > 0]).T
    # An end may stand for a sum of which the start is a part.
    own = forms_of(ends)
    sums = encoder.definitions(own.nodes).scaled(own.values).plus(Forms.constant(own.constants))
    lasts = np.logical_or(
        *(
            encoder.range_of(difference(each, forms_of(starts)).merged())[0] > 0
            for each in (own, sums)
        )
    )
    encoder.spend(len(tasks) ** 2 / 8)
    least = np.where(lasts, encoder.ends(demands)[0], 0).clip(0)
    clashes = (
        (least[:, None] + least > encoder.ends(capacity)[1]) & (least > 0) & (least[:, None] > 0)
    )
    a, b = np.nonzero(np.triu(clashes, 1))
    a, b = (a, b) if len(a) <= Settings.most_pairs else (a[:0], b[:0])
    bits = encoder.bits(len(a))
    for literals, first, second in (truth(bits), a, b), (negation(truth(bits)), b, a):
        encoder.limit(difference(forms_of(ends[first]), forms_of(starts[second])), literals)
    is_settled = 2 * len(a) == len(tasks) * (len(tasks) - 1) and lasts.all()
    if not (is_settled and (encoder.ends(demands)[1] <= encoder.ends(capacity)[0]).all()):
        data = np.concatenate([[capacity], tasks.ravel(), np.arange(2 * len(tasks))])
        wakers = np.concatenate(
            [[negative(capacity)], tasks.ravel(), negative(tasks[:, :2]).ravel()]
        )
        encoder.add_globals(TIMETABLE, data, len(data), side_of(wakers))
    return np.column_stack([bits, starts[a], starts[b]])


def circuit(encoder: Encoder, successors: Array, is_optional: bool) -> None:
    """Put the nodes on one cycle through the last. If optional, a node may follow itself."""
    arcs = all_different(encoder, successors)
    assert arcs is not None
    if not is_optional:
        encoder.clause(negation(truth(np.diagonal(arcs))))
    data = np.concatenate([[len(arcs)], successors, truth(arcs).ravel()])
    encoder.add_globals(
        CIRCUIT, data, len(data), np.append(side_of(successors), side_of(successors) ^ 1)
    )
