"""A growing set of whole variables and constraints, in the terms of `kernels/literals.py`."""

from itertools import count
from typing import Any

import numpy as np

from ..arrays import Array
from ..expression.forms import Forms, difference, gathered, owners_of, starts_of
from .kernels.literals import (
    FALSE,
    LARGEST,
    SIDES,
    TRUE,
    at_least,
    at_most,
    highest,
    lowest,
    negation,
    negative,
    number_of,
    packed,
    side_of,
)
from .kernels.search import CHOICE


class TooLarge(Exception):
    """The encoding has passed its allowance, or the limits of a literal."""


def whole(values: Any) -> Array:
    return np.asarray(values).astype(np.int64)


def truth(bits: Any) -> Any:
    """Return the literals that say that views of bits are 1."""
    return at_least(bits, 1)


def forms_of(views: Array) -> Forms:
    sides = side_of(views)
    signs, constants = 1.0 - 2 * (sides & 1), number_of(views).astype(float)
    return Forms(np.arange(len(views) + 1), sides >> 1, signs, constants)


def shifted(forms: Forms, sign: int, amount: Any) -> Forms:
    return Forms(*forms[:2], sign * forms.values, sign * forms.constants + amount)


class Encoder:
    """Forms here are over its variables. Each method takes whole arrays."""

    def __init__(self, allowance: float) -> None:
        """`allowance` is the most literals and terms that may be added."""
        self._allowance, self.bounds, self.count = allowance, np.zeros(1024, np.int64), 1
        self.clauses: list[tuple[Array, Array]] = []
        """Literals, and the lengths of the clauses that they make."""
        self.rows: list[tuple[Forms, Array]] = []
        self.globals: list[tuple[Array, Array]] = []
        """The kinds and data of slower constraints, and the length of each."""
        self.wakers: list[Array] = []
        """Rows of a side that wakes one of those, its number, and a guard."""
        self.sums, self._definitions = dict[int, int](), [Forms.constant(np.empty(0))]
        """For a variable that stands for a sum, the number of that."""
        self.candidates: dict[int, Array] = {}
        """For a variable with holes in its range, an array that has all of its values."""
        self.tested, self._tests = set[int](), dict[int, int]()

    def spend(self, amount: float) -> None:
        self._allowance -= amount
        if self._allowance < 0 or 2 * self.count >= SIDES:
            raise TooLarge

    def new(self, lower: Any, upper: Any) -> Array:
        """Return views of new variables."""
        first, self.count = self.count, self.count + len(lower)
        self.spend(len(lower) if np.abs([lower, upper]).max(initial=0) < LARGEST else np.inf)
        if 2 * self.count > len(self.bounds):
            self.bounds = np.pad(self.bounds, (0, 2 * self.count))
        sides = 2 * np.arange(first, self.count)
        self.bounds[sides], self.bounds[sides + 1] = lower, -whole(upper)
        return sides

    def bits(self, size: int) -> Array:
        return self.new(np.zeros(size), np.ones(size))

    def ends(self, views: Any) -> tuple[Any, Any]:
        return lowest(self.bounds, views), highest(self.bounds, views)

    def narrow(self, views: Array, lower: Array, upper: Array) -> None:
        for literals in at_least(views, whole(lower)), at_most(views, whole(upper)):
            sides, before = side_of(literals), -self.bounds[side_of(literals) ^ 1]
            np.maximum.at(self.bounds, sides, np.minimum(number_of(literals), before))
            if (number_of(literals) > before).any():
                self.clause(np.array([FALSE]))

    def range_of(self, forms: Forms) -> tuple[Array, Array]:
        low, high = (end * forms.values for end in self.ends(2 * forms.nodes))
        least, most = forms.totals(np.minimum(low, high)), forms.totals(np.maximum(low, high))
        return forms.constants + least, forms.constants + most

    def expanded(self, forms: Forms, views: Array) -> Forms:
        """Return forms over variables, given the view of each of their entries."""
        low, high = self.ends(views)
        own, is_open = forms_of(views), low < high
        constants = forms.constants + forms.totals(
            forms.values * np.where(is_open, own.constants, low)
        )
        kept = np.flatnonzero(is_open)
        values = (forms.values * own.values)[kept]
        return Forms(
            np.searchsorted(kept, forms.starts), own.nodes[kept], values, constants
        ).merged()

    def views_of(self, forms: Forms) -> Array:
        """Return a view of each form. Most need a variable of their own."""
        firsts, is_empty = forms.starts[:-1], forms.lengths == 0
        nodes, values = (np.append(each, 0)[firsts] * ~is_empty for each in forms[1:3])
        views = packed(2 * nodes + (values < 0), whole(forms.constants))
        if len(long := np.flatnonzero(~is_empty & ((forms.lengths > 1) | (np.abs(values) != 1)))):
            sums = forms.taken(long)
            views[long] = self.new(*self.range_of(sums))
            self.equate(difference(sums, forms_of(views[long])))
            first = sum(each.size for each in self._definitions)
            self.sums.update(zip((views[long] >> 1).tolist(), count(first), strict=False))
            self._definitions.append(sums)
        return views

    def definitions(self, variables: Array) -> Forms:
        """Return the sum that each variable stands for, or else the variable."""
        self._definitions = [known := Forms.stacked(self._definitions)]
        numbers = [self.sums.get(each, known.size + k) for k, each in enumerate(variables.tolist())]
        return Forms.stacked([known, Forms.of_nodes(variables)]).taken(whole(numbers))

    def clause(self, *columns: Any) -> None:
        """Add a clause for each place in these arrays of literals, which broadcast."""
        table = np.stack(np.broadcast_arrays(*columns), axis=-1)
        self.spend(table.size)
        self.clauses.append((table.ravel(), np.full(table.size // len(columns), len(columns))))

    def support(self, heads: Array, owners: Array, literals: Array) -> None:
        """Make each of the `heads` imply one of the literals whose owner is its number."""
        owners = np.append(np.arange(len(heads)), owners)
        self.spend(len(owners))
        order = owners.argsort(kind="stable")
        self.clauses.append((np.append(negation(heads), literals)[order], np.bincount(owners)))

    def limit(self, forms: Forms, conditions: Any = TRUE) -> None:
        """Keep each form at or below 0 where its condition holds."""
        self.spend(len(forms.nodes))
        self.rows.append((forms, np.broadcast_to(conditions, forms.size)))

    def equate(self, forms: Forms, conditions: Any = TRUE) -> None:
        self.limit(forms, conditions)
        self.limit(shifted(forms, -1, 0), conditions)

    def add_globals(
        self,
        kind: int,
        data: Array,
        lengths: Any,
        wakers: Array,
        owners: Any = 0,
        guards: Any = TRUE,
    ) -> None:
        """Add constraints with data end to end. A side wakes its owner unless its guard fails."""
        self.spend(len(data))
        first, lengths = sum(len(each) for _, each in self.globals), np.atleast_1d(lengths)
        self.globals.append((np.insert(data, lengths.cumsum() - lengths, kind), lengths + 1))
        self.wakers.append(np.column_stack(np.broadcast_arrays(wakers, first + owners, guards)))

    def choice(self, results: Array, counts: Array, literals: Any, options: Array) -> None:
        """Keep each view at or below one of its so many options whose literal holds."""
        pairs, firsts = (
            np.column_stack(np.broadcast_arrays(literals, options)),
            2 * (counts.cumsum() - counts),
        )
        data, guards = np.insert(pairs.ravel(), firsts, results), pairs[:, :1] * [0, 1]
        wakers = np.insert(side_of(pairs).ravel() ^ 1, firsts, side_of(results))
        lengths = 1 + 2 * counts
        self.add_globals(
            CHOICE,
            data,
            lengths,
            wakers,
            owners_of(lengths),
            np.insert(guards.ravel(), firsts, TRUE),
        )

    def hull(
        self, results: Array, counts: Array, literals: Array, least: Array, most: Array
    ) -> None:
        self.choice(results, counts, literals, most)
        self.choice(negative(results), counts, literals, negative(least))

    def values_of(self, views: Array) -> tuple[Array, Array]:
        """Return how many values each view may have, and those end to end."""
        sides, numbers = np.unique(side_of(views) & ~1, return_inverse=True)
        low, high = self.ends(sides)
        own = [self.candidates.get(variable) for variable in (sides >> 1).tolist()]
        is_listed = np.array([each is not None for each in own], bool)
        self.spend((counts := (high - low + 1) * ~is_listed).sum())
        listed = [np.empty(0), *(each for each in own if each is not None)]
        owners = np.append(
            owners_of(counts), np.repeat(np.flatnonzero(is_listed), list(map(len, listed[1:])))
        )
        values = np.arange(counts.sum()) + np.repeat(high + 1 - counts.cumsum(), counts)
        values = np.append(values, whole(np.concatenate(listed)))
        keys = np.unique(packed(owners, values)[(values >= low[owners]) & (values <= high[owners])])
        keys, counts = (
            keys[side_of(keys).argsort(kind="stable")],
            np.bincount(side_of(keys), minlength=len(sides)),
        )
        self.spend((lengths := counts[numbers]).sum())
        _, places = gathered(starts_of(counts), numbers)
        signs, offsets = (
            np.repeat(each, lengths) for each in (1 - 2 * (views & 1), number_of(views))
        )
        return lengths, signs * number_of(keys[places]) + offsets

    def tests(self, views: Any, values: Any) -> Array:
        """Return views of the bits that say whether these views have these values."""
        views, values = np.broadcast_arrays(views, whole(values))
        sides = side_of(views) & ~1
        values = (values - number_of(views)) * (1 - 2 * (views & 1))
        low, high = self.ends(sides)
        found = np.where(values == high, packed(sides, 1 - high), packed(sides + 1, low + 1))
        is_inside = (low <= values) & (values <= high)
        found, is_wide = found * is_inside, is_inside & (high - low > 1)
        keys = packed(sides, values)[is_wide].tolist()
        if fresh := [key for key in dict.fromkeys(keys) if key not in self._tests]:
            self._tests.update(zip(fresh, self.bits(len(fresh)).tolist(), strict=True))
            self.tested.update((side_of(np.array(fresh)) >> 1).tolist())
        found[is_wide] = list(map(self._tests.__getitem__, keys))
        return found

    def link_tests(self) -> None:
        """Tie each test to the bounds of its variable. This follows the last call of `tests`."""
        keys, bits = (np.fromiter(each, np.int64) for each in (self._tests, self._tests.values()))
        sides, values = side_of(keys), number_of(keys)
        self.clause(negation(truth(bits)), [at_least(sides, values), at_most(sides, values)])
        self.clause(truth(bits), at_most(sides, values - 1), at_least(sides, values + 1))
