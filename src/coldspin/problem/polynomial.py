"""An energy as a sum of products of numbered units, in one canonical form."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from ..arrays import LANES, Array, chunks, pack
from ..errors import InputError
from ..expression.variables import MAX_VARIABLES
from .coefficients import WIDE, divided, exact_sum, limbs_of, times, unified
from .kernels import add_terms

Vartype = Literal["spin", "binary"]

MAX_TERMS = 1_000_000_000

_MAX_EXPANSION = 2**21


class Terms(NamedTuple):
    """Terms of one degree: a row of units and a coefficient for each."""

    units: Array
    coefficients: Array

    @property
    def degree(self) -> int:
        return int(self.units.shape[1])

    @classmethod
    def constant(cls, value: Array) -> "Terms":
        return cls(np.empty((len(value), 0), np.uint32), value)


class SortedTerms(Terms):
    """Terms that are in canonical form already, in arrays that nobody else holds."""


def check_size(variables: int, terms: int = 0) -> None:
    for count, limit, what in (variables, MAX_VARIABLES, "variables"), (terms, MAX_TERMS, "terms"):
        if count > limit:
            raise InputError(f"{count:,} {what} are more than the limit of {limit:,}.")


def check_expansion(doublings: list[Array]) -> None:
    """Refuse to multiply out terms that would each become 2**doublings, if that is too many."""
    counts = np.concatenate([[], *doublings])
    if np.exp2(np.minimum(counts, 64)).sum() > _MAX_EXPANSION + 16 * len(counts):
        raise InputError(
            f"Multiplying out this problem's products would turn one of them into "
            f"2^{int(counts.max())} terms. It can be solved and evaluated as it is."
        )


def by_degree(units: Array, lengths: Array, values: Array) -> list[Terms]:
    """Group by degree the terms whose units are given end to end."""
    starts = np.cumsum(lengths) - lengths
    order = np.argsort(lengths, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1) if len(order) else []
    return [
        Terms(units[starts[rows, None] + np.arange(lengths[rows[0]])], values[rows])
        for rows in groups
    ]


def symmetric_matrix(n: int, pairs: Array, values: Array) -> Any:
    """Return the sparse matrix that has each pair's value on both sides of the diagonal."""
    from scipy.sparse import csr_array  # Slow to import.

    upper = csr_array((values, tuple(pairs.T)), (n, n))
    return (upper + upper.T).tocsr()


class SumOfTerms:
    """The facts that follow from `groups` of terms, by rising degree and of one type."""

    groups: tuple[Terms, ...]

    @property
    def dtype(self) -> np.dtype:
        return self.groups[0].coefficients.dtype if self.groups else np.dtype(np.int64)

    @property
    def num_terms(self) -> int:
        return sum(len(group.coefficients) for group in self.groups)

    @property
    def degree(self) -> int:
        return self.groups[-1].degree if self.groups else 0

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest size of a coefficient."""
        sizes = (np.abs(part) for group in self.groups for part in chunks(group.coefficients))
        least, greatest = zip(*[(s.min(), s.max()) for s in sizes] or [(1, 1)], strict=True)
        return float(min(least)), float(max(greatest))

    @property
    def is_wide(self) -> bool:
        """Whether sums in float64 would lose the small coefficients beside the large ones."""
        return self.extremes[1] > WIDE * self.extremes[0]


@dataclass(frozen=True, eq=False)
class Polynomial(SumOfTerms):
    """Groups of distinct non-zero terms, by rising degree and in sorted order.

    All coefficients have the type `dtype`, which also holds any energy.
    """

    n: int
    vartype: Vartype
    groups: tuple[Terms, ...]

    @classmethod
    def collect(cls, n: int, vartype: Vartype, pieces: Iterable[Terms]) -> "Polynomial":
        """Add up terms given in any order, with repeated units or not."""
        pieces = [piece for piece in pieces if len(piece.coefficients)]
        check_size(0, sum(len(piece.coefficients) for piece in pieces))
        alike: dict[int, list[Terms]] = {}
        for piece in _in_one_type(pieces):
            for simple in _without_repeated_units(piece, vartype):
                alike.setdefault(simple.degree, []).append(simple)
        groups = (_merged(alike[degree], n) for degree in sorted(alike))
        return cls(n, vartype, tuple(_in_one_type([g for g in groups if len(g.coefficients)])))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Polynomial)
            and (self.n, self.vartype, len(self.groups))
            == (other.n, other.vartype, len(other.groups))
            and all(
                np.array_equal(a.units, b.units) and np.array_equal(a.coefficients, b.coefficients)
                for a, b in zip(self.groups, other.groups, strict=True)
            )
        )

    def over_literals(self) -> tuple[Terms, ...]:
        """Return the terms, numbered as `Conjunctions` numbers them."""
        return tuple(Terms(2 * units, values) for units, values in self.groups)

    def split(self) -> tuple["Polynomial", list[Terms]]:
        """Return the pairwise part, and the longer terms over literals."""
        short = tuple(group for group in self.groups if group.degree <= 2)
        long = Polynomial(self.n, self.vartype, self.groups[len(short) :])
        return Polynomial(self.n, self.vartype, short), list(long.over_literals())

    def of_degree(self, degree: int) -> Terms:
        for group in self.groups:
            if group.degree == degree:
                return group
        return Terms(np.empty((0, degree), np.uint32), np.empty(0, self.dtype))

    def evaluate(self, states: Array) -> Array:
        """Return the energy of each state, in which a positive entry is a set bit or a +1 spin."""
        return self.evaluate_words(pack(states))[: len(states)]

    def evaluate_words(self, words: Array) -> Array:
        if self.dtype == object or (self.dtype.kind == "f" and self.is_wide):
            models, exponents = zip(*self.limbs, strict=True)
            return exact_sum([m.evaluate_words(words) for m in models], exponents, self.dtype)
        totals = np.zeros(len(words) * LANES, self.dtype)
        for units, coefficients in self.groups:
            add_terms(units, coefficients, self.vartype == "spin", words, totals)
        return totals

    @cached_property
    def limbs(self) -> list[tuple["Polynomial", int]]:
        """Polynomials in int64 with their exponents of two, which add up to this one exactly."""
        values = np.concatenate([np.empty(0, self.dtype), *(g.coefficients for g in self.groups)])
        ends, found = np.cumsum([len(group.units) for group in self.groups]), []
        for limb, exponent in limbs_of(values):
            groups = map(Terms, (group.units for group in self.groups), np.split(limb, ends))
            found.append((Polynomial(self.n, self.vartype, tuple(groups)), exponent))
        return found

    def over(self, vartype: Vartype) -> "Polynomial":
        """Return the same function, with s = 2x - 1."""
        if vartype == self.vartype:
            return self
        if self.degree > 2:
            check_expansion([np.full(len(g.units), g.degree) for g in self.groups])
        pieces = []
        for group in self.groups:
            for kept in product((False, True), repeat=group.degree):
                if vartype == "spin":
                    values = divided(group.coefficients, 2**group.degree)
                else:
                    values = times(group.coefficients, 2 ** sum(kept) * (-1) ** kept.count(False))
                pieces.append(Terms(group.units[:, np.array(kept, bool)], values))
        return Polynomial.collect(self.n, vartype, pieces)

    def restricted(self, free: Array, values: Array) -> "Polynomial":
        """Fix all units but `free` at `values`, and renumber the free ones in that order."""
        numbers = np.full(self.n, -1)
        numbers[free] = np.arange(len(free))
        factors = np.where((numbers >= 0) | (values > 0), 1, -1 if self.vartype == "spin" else 0)
        pieces: list[Terms] = []
        for units, coefficients in self.groups:
            scaled = coefficients * factors[units].prod(axis=1).astype(self.dtype)
            renumbered = numbers[units]
            pieces += _split(Terms(renumbered, scaled), renumbered >= 0)
        return Polynomial.collect(len(free), self.vartype, pieces)


def _in_one_type(pieces: list[Terms]) -> list[Terms]:
    values = unified([piece.coefficients for piece in pieces])
    return [type(piece)(piece.units, v) for piece, v in zip(pieces, values, strict=True)]


def _split(terms: Terms, kept: Array) -> Iterator[Terms]:
    """Yield the terms with only their kept units, by degree."""
    if kept.all():
        yield terms
        return
    degrees = sum(column.view(np.uint8).astype(np.int32) for column in kept.T)
    for degree in np.flatnonzero(np.bincount(degrees)):
        rows = np.flatnonzero(degrees == degree)
        units = terms.units[rows][kept[rows]].reshape(len(rows), degree)
        yield Terms(units, terms.coefficients[rows])


def _without_repeated_units(terms: Terms, vartype: Vartype) -> Iterator[Terms]:
    """Sort each term's units, and use s * s = 1 or x * x = x."""
    if isinstance(terms, SortedTerms):
        return iter([terms])
    units = terms.units.astype(np.uint32, order="C")
    if terms.degree == 2:  # Sorting millions of short rows is slow.
        units[:, 0], units[:, 1] = np.minimum(*units.T), np.maximum(*units.T)
    else:
        units.sort(axis=1)
    if terms.degree > 2 and (units[:, 1:] != units[:, :-1]).all():
        return iter([Terms(units, terms.coefficients)])
    kept = np.ones(units.shape, bool)
    for column in range(1, terms.degree):
        repeated = units[:, column] == units[:, column - 1]
        if vartype == "spin":
            repeated &= kept[:, column - 1]
            kept[:, column - 1] &= ~repeated
        kept[:, column] = ~repeated
    return _split(Terms(units, terms.coefficients), kept)


def _merged(pieces: list[Terms], n: int) -> Terms:
    """Sort terms of one degree and add up the equal ones."""
    if len(pieces) == 1 and isinstance(pieces[0], SortedTerms):
        return pieces[0]
    units = np.concatenate([piece.units for piece in pieces])
    values = np.concatenate([piece.coefficients for piece in pieces])
    keys = np.zeros(len(values), np.int64)
    for position, column in enumerate(units.T):
        if position >= 2:  # Ranks in place of keys leave room for another unit.
            distinct, keys = np.unique(keys, return_inverse=True)
            if len(distinct) == len(keys):
                break
        keys = keys * n + column
    if not (keys[1:] > keys[:-1]).all():
        order = np.argsort(keys)
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        if values.dtype.kind == "f" and (keys[2:] == keys[:-2]).any():
            # A sum of three floats depends on their order, which must not depend on the input's.
            order = order[np.lexsort((values[order], keys))]
        units, values = units.take(order[firsts], axis=0), np.add.reduceat(values[order], firsts)
    if not values.all():
        nonzero = np.flatnonzero(values)
        units, values = units.take(nonzero, axis=0), values[nonzero]
    return Terms(units, values)
