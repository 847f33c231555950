"""A sum of tables as a list of terms, and what it would cost each variable to take each value.

A slot is one value of one variable, and a term has its price where all its slots are taken. So a
table's zeros cost no work. Prices are whole numbers, so no number of moves makes a sum drift.
"""

from typing import Any, NamedTuple

import numpy as np

from ....arrays import Array
from ....jit.kernel import inlined
from ....jit.spans import span

ENERGY, BROKEN, LISTED = range(3)
"""Places in `Kept.totals` for the energy, the number of constraints' terms that hold, and the
length of `Kept.listed`."""


class Terms(NamedTuple):
    """Variable i has the slots from `slots[i]`, and term t those in `members` from `starts[t]`.
    A Potts term holds where two variables are equal, and its members are their first slots.

    The search goes by weights, not prices, for the terms from `first_guided` on. Those from
    `first_hard` on break constraints, and their price is zero.

    `links` has a row of terms for each slot, and then a row of Potts terms for each variable.
    Beside a term of two members, `partners` has the other; beside any other term, -1.
    """

    slots: Array
    owners: Array
    starts: Array
    members: Array
    is_potts: Array
    prices: Array
    first_guided: int
    first_hard: int
    link_starts: Array
    links: Array
    partners: Array


class Kept(NamedTuple):
    """The search state of one replica, or of all with a row for each.

    `taken` has a flag and `costs` a sum for each slot. `weights` and `ranks` have an entry for each
    guided term, and `listed` names those that hold.
    """

    values: Array
    taken: Array
    costs: Array
    weights: Array
    listed: Array
    ranks: Array
    totals: Array


@inlined
def relist(listed: Array, ranks: Array, count: int, item: Any, belongs: bool) -> int:
    """Add or remove an item in a list with ranks (-1 if absent), and return the new length."""
    rank = ranks[item]
    if belongs and rank < 0:
        listed[count], ranks[item] = item, count
        return count + 1
    if not belongs and rank >= 0:
        listed[rank] = last = listed[count - 1]
        ranks[last] = rank
        ranks[item] = -1
        return count - 1
    return count


@inlined
def weight_of(terms: Terms, kept: Kept, term: Any) -> Any:
    if term < terms.first_guided:
        return terms.prices[term]
    return kept.weights[np.uint64(term - terms.first_guided)]


@inlined
def _count(terms: Terms, kept: Kept, term: Any, sign: int) -> None:
    """Update the totals for a term that has begun or ceased to hold."""
    totals, guided = kept.totals, term - terms.first_guided
    totals[ENERGY] += sign * terms.prices[term]
    if guided >= 0:
        totals[BROKEN] += sign * (term >= terms.first_hard)
        totals[LISTED] = relist(kept.listed, kept.ranks, totals[LISTED], guided, sign > 0)


@inlined
def _spread(terms: Terms, kept: Kept, term: Any, weight: Any, spared: Any) -> bool:
    """Charge each slot of a term whose other slots are all taken. Return whether it holds."""
    missing = -1
    for k in span(terms.starts, term):
        if not kept.taken[terms.members[k]]:
            if missing >= 0:
                return False
            missing = terms.members[k]
    if missing >= 0:
        kept.costs[missing] += weight
        return False
    for k in span(terms.starts, term):
        kept.costs[terms.members[k]] += weight * (terms.members[k] != spared)
    return True


@inlined
def add_weight(terms: Terms, kept: Kept, term: Any, weight: Any) -> bool:
    """Add a weight for a term to the costs alone, and return whether the term holds."""
    if not terms.is_potts[term]:
        return _spread(terms, kept, term, weight, -1)
    u, v = terms.members[terms.starts[term]], terms.members[terms.starts[term] + 1]
    a, b = kept.values[terms.owners[u]], kept.values[terms.owners[v]]
    kept.costs[u + b] += weight
    kept.costs[v + a] += weight
    return bool(a == b)


@inlined
def _toggle(terms: Terms, kept: Kept, slot: Any, sign: int) -> None:
    kept.taken[slot] = True
    for link in span(terms.link_starts, slot):
        term, partner = terms.links[link], terms.partners[link]
        weight = sign * weight_of(terms, kept, term)
        if partner >= 0:
            kept.costs[np.uint32(partner)] += weight
            holds = kept.taken[np.uint32(partner)]
        else:
            holds = _spread(terms, kept, term, weight, slot)
        if holds:
            _count(terms, kept, term, sign)
    kept.taken[slot] = sign > 0


@inlined
def move(terms: Terms, kept: Kept, variable: Any, value: Any) -> None:
    old, kept.values[variable] = kept.values[variable], value
    for sign in (-1, 1):
        _toggle(terms, kept, terms.slots[variable] + (value if sign > 0 else old), sign)
    for link in span(terms.link_starts, len(terms.owners) + variable):
        term, partner = terms.links[link], terms.partners[link]
        left, joined = np.uint64(partner + old), np.uint64(partner + value)
        weight = weight_of(terms, kept, term)
        kept.costs[left] -= weight
        kept.costs[joined] += weight
        if kept.taken[left] | kept.taken[joined]:
            _count(terms, kept, term, 1 if kept.taken[joined] else -1)


@inlined
def load(terms: Terms, kept: Kept) -> None:
    """Work out all that is kept from the values and the weights."""
    for variable in range(len(kept.values)):
        for slot in range(terms.slots[variable], terms.slots[variable + 1]):
            kept.taken[slot] = slot - terms.slots[variable] == kept.values[variable]
            kept.costs[slot] = 0
    for guided in range(len(kept.ranks)):
        kept.ranks[guided] = -1
    kept.totals[ENERGY] = kept.totals[BROKEN] = kept.totals[LISTED] = 0
    for term in range(len(terms.prices)):
        if add_weight(terms, kept, term, weight_of(terms, kept, term)):
            _count(terms, kept, term, 1)
