"""Functions of a few small variables, as clauses over their values."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms, owners_of
from .encoder import Encoder, truth, whole
from .kernels.literals import FALSE, ZERO, at_least, at_most, negation, number_of, packed, side_of


class Settings:
    # A sum is taken apart if its variables have at most this many joint values for each of its own.
    joint_values = 4


def _are_indices(encoder: Encoder, forms: Forms) -> Array:
    """Tell whether each sum is like an index into a table, which few joint values share."""
    (low, high), (least, most) = encoder.ends(2 * forms.nodes), encoder.range_of(forms)
    return forms.totals(np.log(high - low + 1)) <= np.log(
        Settings.joint_values * (most - least + 1)
    )


def _factors(encoder: Encoder, forms: Forms) -> tuple[Array, Array]:
    """Return two views and two weights for each form, whose sum is the form less its constant."""
    owners, (views, weights) = owners_of(forms.lengths), np.zeros((2, 2, forms.size), np.int64)
    split = np.flatnonzero((forms.lengths > 1) & _are_indices(encoder, forms))
    lightest = np.lexsort((np.abs(forms.values), owners))[forms.starts[split]]
    views[1, split], weights[1, split] = 2 * forms.nodes[lightest], forms.values[lightest]
    kept = np.delete(np.arange(len(owners)), lightest)
    np.gcd.at(weights[0], owners[kept], whole(forms.values[kept]))
    values = forms.values[kept] / weights[0, owners[kept]]
    rest = Forms(
        np.searchsorted(kept, forms.starts), forms.nodes[kept], values, 0 * forms.constants
    )
    views[0] = encoder.views_of(rest)
    return views, weights


def tabulate(
    encoder: Encoder, results: Array, forms: Forms, function: Callable[[Array, Array], Array]
) -> None:
    """Make each view equal to a function of its number and of the value of its form."""
    views, weights = _factors(encoder, forms)
    counts, values = encoder.values_of(views.ravel())
    tests, (xs, ys) = truth(encoder.tests(np.repeat(views, counts), values)), counts.reshape(2, -1)
    encoder.spend(xs.astype(float) @ ys)
    # An entry has the number of its table, and the places of its two values among all.
    tables, firsts = owners_of(xs * ys), (counts.cumsum() - counts).reshape(2, -1)
    numbers = np.arange(len(tables)) - ((xs * ys).cumsum() - xs * ys)[tables]
    places = firsts[:, tables] + np.divmod(numbers, ys[tables])
    sums = (weights[:, tables] * values[places]).sum(axis=0) + forms.constants[tables]
    outcomes, (low, high) = whole(function(tables, sums)), encoder.ends(results)
    is_allowed = (outcomes >= low[tables]) & (outcomes <= high[tables])
    has_gaps = np.bincount(tables[~is_allowed], minlength=len(results)) > 0
    tables, places, outcomes = tables[is_allowed], places[:, is_allowed], outcomes[is_allowed]
    owners, is_pair = owners_of(counts) % max(len(results), 1), ys > 1
    is_axis = np.repeat(np.append(np.ones(len(xs), bool), is_pair), counts)

    def heads(chosen: Array) -> Array:
        return np.where(chosen[owners] & is_axis, tests, FALSE)

    own = places[:, has_gaps[tables]]
    encoder.support(heads(has_gaps), own.ravel(), tests[own[::-1].ravel()])
    is_tested = (high - low == 1) | np.isin(side_of(results) >> 1, list(encoder.tested))
    is_tested, is_bounded = is_tested & (low < high), ~is_tested & (low < high)
    own, chosen = is_tested[tables], np.flatnonzero(is_tested)
    lengths, known = encoder.values_of(results[chosen])
    keys = np.append(packed(tables[own], outcomes[own]), packed(np.repeat(chosen, lengths), known))
    keys, numbers = np.unique(keys, return_inverse=True)
    are_so, numbers = (
        truth(encoder.tests(results[side_of(keys)], number_of(keys))),
        numbers[: own.sum()],
    )
    encoder.clause(*negation(tests[places[:, own]]), are_so[numbers])
    for axis, each in enumerate(places[:, own]):
        each, found = np.divmod(np.unique(each * len(keys) + numbers), max(len(keys), 1))
        encoder.support(
            np.where(is_pair[side_of(keys)] | (axis == 0), are_so, FALSE), found, tests[each]
        )
        if len(each):
            is_own = (np.arange(len(tests)) >= xs.sum()) == axis
            encoder.support(
                np.where(is_own, heads(is_tested & is_pair), FALSE), each, are_so[found]
            )
    own, (least, most) = is_bounded[tables], (high[owners], low[owners])
    for each in places[:, own]:
        np.minimum.at(least, each, outcomes[own])
        np.maximum.at(most, each, outcomes[own])
    shown = np.flatnonzero(is_bounded[owners] & is_axis)
    bounded, least, most = results[owners[shown]], least[shown], most[shown]
    encoder.clause(negation(tests[shown]), [at_least(bounded, least), at_most(bounded, most)])
    axes = np.flatnonzero(np.append(is_bounded, is_bounded & is_pair))
    encoder.hull(
        np.tile(results, 2)[axes],
        counts[axes],
        tests[shown],
        packed(ZERO, least),
        packed(ZERO, most),
    )
    own &= is_pair[tables]
    exact = (
        at_least(results[tables[own]], outcomes[own]),
        at_most(results[tables[own]], outcomes[own]),
    )
    encoder.clause(*negation(tests[places[:, own]]), exact)


def link_sums(encoder: Encoder, families: Array) -> None:
    """Tie the tests of sums to those of their terms, which bounds alone would do late.

    At most one bit of each of the `families` is set. They go by variable, and 0 is none.
    """
    while waiting := sorted(encoder.tested & encoder.sums.keys()):
        forms, views = encoder.definitions(np.array(waiting)), 2 * np.array(waiting)
        for variable in waiting:
            del encoder.sums[variable]
        owners, own = (
            owners_of(forms.lengths),
            np.append(families, 0)[forms.nodes.clip(max=len(families))],
        )
        is_choice = forms.totals((own == 0) | (own != own[forms.starts[owners]])) == 0
        distinct = side_of(np.unique(packed(owners, whole(forms.values))))
        is_choice &= np.bincount(distinct, minlength=forms.size) == forms.lengths
        values, own = forms.values + forms.constants[owners], is_choice[owners]
        tests, bits = (
            truth(encoder.tests(views[owners[own]], values[own])),
            truth(2 * forms.nodes[own]),
        )
        encoder.clause(negation(np.array([tests, bits])), [bits, tests])
        own = np.flatnonzero(~is_choice & _are_indices(encoder, forms))
        tabulate(encoder, views[own], forms.taken(own), lambda _, sums: sums)
