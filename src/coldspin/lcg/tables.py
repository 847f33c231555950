"""Functions of a few small variables, as clauses over their values."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms
from .encoder import Encoder, truth, whole
from .kernels.literals import ZERO, at_least, at_most, negation, packed, side_of


class Settings:
    # A sum is taken apart if its variables have at most this many joint values for each of its own.
    joint_values = 4
    # What the calls for one table cost, in literals.
    overhead = 1500


def _is_index(encoder: Encoder, form: Forms) -> bool:
    """Tell whether a sum is like an index into a table, which few joint values share."""
    (low, high), (least, most) = encoder.ends(2 * form.nodes), encoder.range_of(form)
    with np.errstate(over="ignore"):
        return bool(np.prod(high - low + 1.0) <= Settings.joint_values * (most - least + 1)[0])


def _factors(encoder: Encoder, form: Forms) -> tuple[list[int], list[float]]:
    """Return two views and their weights, whose sum is the form less its constant."""
    size = len(form.nodes)
    if size <= 1 or (size == 2 and _is_index(encoder, form)):
        return [*(2 * form.nodes), ZERO, ZERO][:2], [*form.values, 0, 0][:2]
    order = np.argsort(-np.abs(form.values), kind="stable")
    rest, last = (order[:-1], order[-1:]) if _is_index(encoder, form) else (order, order[:0])
    rest, unit = np.sort(rest), np.gcd.reduce(whole(form.values[rest]))
    part = Forms(np.array([0, len(rest)]), form.nodes[rest], form.values[rest] / unit, np.zeros(1))
    views = [encoder.views_of(part)[0], *(2 * form.nodes[last]), ZERO]
    return views[:2], [unit, *form.values[last], 0][:2]


def tabulate(
    encoder: Encoder, result: int, form: Forms, function: Callable[[Array], Array]
) -> None:
    """Make a view equal to a function of one form."""
    views, weights = _factors(encoder, form)
    xs, ys = map(encoder.values_of, views)
    encoder.spend(Settings.overhead + len(xs) * len(ys))
    table = whole(function(weights[0] * xs[:, None] + weights[1] * ys + form.constants[0]))
    both = truth(encoder.tests(np.repeat(views, [len(xs), len(ys)]), np.append(xs, ys)))
    tests, (low, high) = (both[: len(xs)], both[len(xs) :]), encoder.ends(result)
    is_allowed = (table >= low) & (table <= high)
    places, values = np.nonzero(is_allowed), table[is_allowed]
    axes = range(1 + (len(ys) > 1))
    for axis in () if is_allowed.all() else axes:
        encoder.support(tests[axis], places[axis], tests[1 - axis][places[1 - axis]])
    if low == high or not len(values):
        return
    others = [negation(tests[axis][places[axis]]) for axis in axes]
    if high - low == 1 or side_of(result) >> 1 in encoder.tested:
        outcomes = encoder.values_of(result)
        outcomes = np.union1d(outcomes, values)
        results, numbers = truth(encoder.tests(result, outcomes)), np.searchsorted(outcomes, values)
        encoder.clause(*others, results[numbers])
        for axis in axes:
            own, outcome = np.divmod(np.unique(places[axis] * len(results) + numbers), len(results))
            encoder.support(results, outcome, tests[axis][own])
            if len(axes) > 1:
                encoder.support(tests[axis], own, results[outcome])
        return
    for axis in axes:
        least = np.where(is_allowed, table, high).min(axis=1 - axis)
        most = np.where(is_allowed, table, low).max(axis=1 - axis)
        encoder.clause(negation(tests[axis]), [at_least(result, least), at_most(result, most)])
        encoder.hull(result, tests[axis], packed(ZERO, least), packed(ZERO, most))
    if len(axes) > 1:
        encoder.clause(*others, [at_least(result, values), at_most(result, values)])


def link_sums(encoder: Encoder, families: dict[int, int]) -> None:
    """Tie the tests of sums to those of their terms, which bounds alone would do late.

    At most one bit of each of the `families` is set.
    """
    while waiting := sorted(encoder.tested & encoder.sums.keys()):
        for variable in waiting:
            forms, number = encoder.sums.pop(variable)
            form = forms.taken(np.array([number]))
            own = {families.get(node) for node in form.nodes.tolist()}
            if len(own) == 1 and None not in own and len(set(form.values)) == len(form.values):
                tests = truth(encoder.tests(2 * variable, form.values + form.constants))
                bits = truth(2 * form.nodes)
                encoder.clause(negation(np.array([tests, bits])), [bits, tests])
            elif _is_index(encoder, form):
                tabulate(encoder, 2 * variable, form, lambda values: values)
