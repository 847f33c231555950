"""The constraints that define each operation of a graph. Results are views, and operands forms."""

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms, difference, owners_of
from .encoder import Encoder, forms_of, shifted, truth, whole
from .kernels.literals import TRUE, fails, negation, negative, packed, side_of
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
        counts, values = encoder.values_of(own)
        owners = owners_of(counts)
        has, also = (truth(encoder.tests(views[owners], values)) for views in (own, other))
        encoder.clause(negation(truth(results[owners])), negation(has), also)
    encoder.clause(truth(results[owners]), negation(has), negation(also))


def maximum(encoder: Encoder, results: Array, a: Array, b: Array) -> None:
    """Here the operands are views."""
    for views in a, b:
        encoder.limit(difference(forms_of(views), forms_of(results)))
    encoder.choice(results, np.full(len(a), 2), TRUE, np.column_stack([a, b]).ravel())


def element(encoder: Encoder, results: Array, owners: Array, tests: Array, options: Array) -> None:
    """Make each view equal to that one of its options whose test is 1. Exactly one is."""
    (low, high), (least, most) = encoder.ends(results), encoder.ends(options)
    is_wide = np.bincount(owners, most - least >= Settings.few_values**2, len(results)) > 0
    is_known, literals = (low == high) & ~is_wide, truth(tests)
    own = is_known[owners]
    encoder.clause(negation(literals[own]), truth(encoder.tests(options[own], low[owners[own]])))
    own = np.flatnonzero(~own & ~fails(encoder.bounds, literals))
    own = own[owners[own].argsort(kind="stable")]
    encoder.equate(
        difference(forms_of(options[own]), forms_of(results[owners[own]])), literals[own]
    )
    counts = np.bincount(owners[own], minlength=len(results))[~is_known]
    encoder.hull(results[~is_known], counts, literals[own], options[own], options[own])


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
    data, lengths = np.column_stack([results, a, b]).ravel(), np.full(len(a), 3)
    wakers = np.column_stack([side_of(data), side_of(data) ^ 1]).ravel()
    encoder.add_globals(PRODUCT, data, lengths, wakers, owners_of(2 * lengths))


def division(
    encoder: Encoder, results: Array, forms: Forms, divisors: Array, is_rest: Array
) -> None:
    """Each result is a floor quotient or, if `is_rest`, what that leaves."""
    quotients = np.sort(np.array(encoder.range_of(forms)) // divisors, axis=0)
    rests = np.minimum(divisors + 1, 0), np.maximum(divisors - 1, 0)
    others = encoder.new(*np.where(is_rest, quotients, rests))
    quotient, rest = map(forms_of, np.where(is_rest, [others, results], [results, others]))
    encoder.equate(difference(forms, quotient.scaled(divisors).plus(rest)))
