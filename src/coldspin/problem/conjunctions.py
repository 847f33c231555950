"""An energy as a sum of products of literals, which is how clauses are held without expanding."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..arrays import Array, pack
from .polynomial import Polynomial, SumOfTerms, Terms, Vartype, check_expansion


@dataclass(frozen=True)
class Conjunctions(SumOfTerms):
    """A polynomial over 2n literals: literal 2u is bit u, and literal 2u + 1 is 1 minus bit u."""

    vartype: ClassVar[Vartype] = "binary"

    products: Polynomial

    @classmethod
    def collect(cls, n: int, pieces: Iterable[Terms]) -> "Conjunctions":
        products = Polynomial.collect(2 * n, "binary", pieces)
        groups = []
        for literals, values in products.groups:
            possible = (literals[:, 1:] ^ literals[:, :-1] != 1).all(axis=1)
            if possible.any():
                groups.append(Terms(literals[possible], values[possible]))
        return cls(Polynomial(2 * n, "binary", tuple(groups)))

    @property
    def n(self) -> int:
        return self.products.n // 2

    @property
    def groups(self) -> tuple[Terms, ...]:  # type: ignore[override]
        return self.products.groups

    @property
    def limbs(self) -> list[tuple["Conjunctions", int]]:
        return [(Conjunctions(limb), exponent) for limb, exponent in self.products.limbs]

    def evaluate(self, states: Array) -> Array:
        words = pack(states)
        literals = np.stack([words, ~words], axis=2).reshape(len(words), 2 * self.n)
        return self.products.evaluate_words(literals)[: len(states)]

    def restricted(self, free: Array, values: Array) -> "Conjunctions":
        literals = np.stack([2 * free, 2 * free + 1], axis=1).ravel()
        truths = np.stack([values > 0, values <= 0], axis=1).ravel()
        return Conjunctions(self.products.restricted(literals, truths))

    def over_literals(self) -> tuple[Terms, ...]:
        return self.products.groups

    def split(self) -> tuple[Polynomial, list[Terms]]:
        """Return the pairwise part multiplied out, and the longer terms over literals."""
        short = _multiplied_out(self.n, [group for group in self.groups if group.degree <= 2])
        return short, [group for group in self.groups if group.degree > 2]

    def over(self, vartype: Vartype) -> Polynomial:
        """Return the same function as a plain polynomial."""
        check_expansion([(literals & 1).sum(axis=1) for literals, _ in self.products.groups])
        return _multiplied_out(self.n, self.products.groups).over(vartype)


def _multiplied_out(n: int, groups: Iterable[Terms]) -> Polynomial:
    pending, plain = list(groups), []
    while pending:
        literals, values = pending.pop()
        negated = (literals & 1).astype(bool)
        done = ~negated.any(axis=1)
        plain.append(Terms(literals[done] >> 1, values[done]))
        if not done.all():
            # (1 - x) * rest = rest - x * rest, for the first negated literal of each term.
            literals, values, negated = literals[~done], values[~done], negated[~done]
            first = np.arange(literals.shape[1]) == negated.argmax(axis=1)[:, None]
            rest = literals[~first].reshape(len(values), -1)
            pending += [Terms(rest, values), Terms(literals ^ first, -values)]
    return Polynomial.collect(n, "binary", plain)
