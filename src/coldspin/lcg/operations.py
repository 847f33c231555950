"""The constraints that define each operation of a graph. Results are views, and operands forms."""

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms
from .encoder import Encoder, difference, forms_of, shifted, truth, whole
from .kernels.literals import TRUE, ZERO, fails, negation, negative, packed, side_of
from .kernels.search import PRODUCT


class Settings:
    # Two variables are compared value by value if they have at most this many.
    few_values = 48


def _some(forms: Forms, chosen: Array) -> Forms:
    return forms.taken(np.flatnonzero(chosen))


def at_most_zero(encoder: Encoder, results: Array, forms: Forms) -> None:
    encoder.limit(forms, truth(results))
    encoder.limit(shifted(forms, -1, 1), negation(truth(results)))


def is_zero(encoder: Encoder, results: Array, forms: Forms) -> None:
    low, high = encoder.ends(2 * forms.nodes)
    is_pair = forms.totals((np.abs(forms.values) != 1) | (high - low > Settings.few_values)) == 0
    is_pair &= forms.lengths == 2
    pairs = _some(forms, is_pair)
    views = 2 * pairs.nodes + (pairs.values < 0)
    _same_value(
        encoder, results[is_pair], views[::2], negative(packed(views[1::2], whole(pairs.constants)))
    )
    forms, holds = _some(forms, ~is_pair), truth(results[~is_pair])
    encoder.equate(forms, holds)
    below, above = (truth(encoder.bits(forms.size)) for _ in range(2))
    for sign, literals in (1, below), (-1, above):
        encoder.limit(shifted(forms, sign, 1), literals)
        encoder.limit(shifted(forms, -sign, 0), negation(literals))
    encoder.clause(holds, below, above)


def _same_value(encoder: Encoder, results: Array, a: Array, b: Array) -> None:
    for own, other in (a, b), (b, a):
        low, high = encoder.ends(own)
        owners = np.repeat(np.arange(len(own)), counts := high - low + 1)
        values = np.arange(len(owners)) + (high + 1 - counts.cumsum())[owners]
        has, also = (truth(encoder.tests(views[owners], values)) for views in (own, other))
        encoder.clause(negation(truth(results[owners])), negation(has), also)
    encoder.clause(truth(results[owners]), negation(has), negation(also))


def maximum(encoder: Encoder, results: Array, a: Array, b: Array) -> None:
    """Here the operands are views."""
    for views in a, b:
        encoder.limit(difference(forms_of(views), forms_of(results)))
    for result, options in zip(results.tolist(), np.column_stack([a, b]), strict=True):
        encoder.choice(result, TRUE, options)


def element(encoder: Encoder, result: int, tests: Array, options: Array) -> None:
    """Make a view equal to the option whose test is 1. Exactly one is."""
    is_open = ~fails(encoder.bounds, truth(tests))
    literals, options, (low, high) = truth(tests[is_open]), options[is_open], encoder.ends(result)
    least, most = encoder.ends(options)
    if low == high and (most - least).max(initial=0) < Settings.few_values**2:
        encoder.clause(negation(literals), truth(encoder.tests(options, low)))
        return
    encoder.equate(difference(forms_of(options), forms_of(np.full(len(options), result))), literals)
    encoder.hull(result, literals, options, options)


def product(encoder: Encoder, results: Array, a: Array, b: Array) -> None:
    """Here the operands are views. One with two values picks a multiple of the other."""
    spans = [high - low for low, high in map(encoder.ends, (a, b))]
    a, b = np.where(spans[0] <= spans[1], [a, b], [b, a])
    is_switch = np.minimum(*spans) <= 1
    switches, others, own = a[is_switch], forms_of(b[is_switch]), forms_of(results[is_switch])
    (low, high), (least, most) = encoder.ends(switches), encoder.ends(b[is_switch])
    # Where the other keeps its sign, one side of each equality holds in any case.
    for values, sign in (low, 1), (high, -1):
        gaps, is_so = difference(others.scaled(values), own), truth(encoder.tests(switches, values))
        encoder.limit(shifted(gaps, sign, 0), np.where(least >= 0, TRUE, is_so))
        encoder.limit(shifted(gaps, -sign, 0), np.where(most <= 0, TRUE, is_so))
    results, a, b = results[~is_switch], a[~is_switch], b[~is_switch]
    low, high = encoder.ends(a)
    if len(squares := np.flatnonzero((a == b) & (low < 0))):
        sizes = encoder.new(0 * squares, np.maximum(-low, high)[squares])
        maximum(encoder, sizes, a[squares], negative(a[squares]))
        a[squares] = b[squares] = sizes
    for data in np.column_stack([results, a, b]):
        encoder.add_global(PRODUCT, data, np.append(side_of(data), side_of(data) ^ 1))


def division(
    encoder: Encoder, results: Array, forms: Forms, divisors: Array, is_rest: Array
) -> None:
    """Each result is a floor quotient or, if `is_rest`, what that leaves."""
    quotients = np.sort(np.array(encoder.range_of(forms)) // divisors, axis=0)
    rests = np.minimum(divisors + 1, 0), np.maximum(divisors - 1, 0)
    others = encoder.new(*np.where(is_rest, quotients, rests))
    quotient, rest = map(forms_of, np.where(is_rest, [others, results], [results, others]))
    encoder.equate(difference(forms, quotient.scaled(divisors).plus(rest)))


def with_none(encoder: Encoder, tests: Array, options: Array) -> tuple[Array, Array]:
    """Add the option 0, for when none of the tests is 1."""
    tests = np.append(tests, encoder.bits(1))
    encoder.equate(shifted(forms_of(tests).grouped(1), 1, -1))
    return tests, np.append(options, ZERO)
