"""Building a graph one node at a time, for a file that states its model so.

An `Expression` for each would cost a block of arrays. Here a node is a few tuples, equal ones are
made once, and those of one depth and operation become a block at the end.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from .constants import LookupTable
from .expression import Expression
from .forms import Forms
from .nodes import Block, Op, Operation


class Scalar(NamedTuple):
    """A constant plus some pairs of a node and its weight, in the order of the nodes."""

    terms: tuple[tuple[int, float], ...] = ()
    constant: float = 0

    def plus(self, amount: float) -> "Scalar":
        return Scalar(self.terms, self.constant + amount)

    def times(self, factor: float) -> "Scalar":
        terms = [(node, weight * factor) for node, weight in self.terms] if factor else ()
        return Scalar(tuple(terms), self.constant * factor)

    def minus(self, other: "Scalar") -> "Scalar":
        return total((self, other), (1, -1)) if other.terms else self.plus(-other.constant)

    @property
    def is_node(self) -> bool:
        """Whether it is one node plus a constant."""
        return len(self.terms) == 1 and self.terms[0][1] == 1


ONE = Scalar((), 1)


def total(parts: Iterable[Scalar], weights: Iterable[float] | None = None) -> Scalar:
    sums, constant = dict[int, float](), 0.0
    pairs = ((part, 1) for part in parts) if weights is None else zip(parts, weights, strict=True)
    for (terms, own), factor in pairs:
        constant += own * factor
        for node, weight in terms:
            sums[node] = sums.get(node, 0) + weight * factor
    return Scalar(tuple(sorted([term for term in sums.items() if term[1]])), constant)


class _Node(NamedTuple):
    op: Op
    operands: tuple[Scalar, ...]
    parameter: float


class Scalars:
    def __init__(self) -> None:
        self._nodes: list[_Node | None] = []
        self._ends: list[tuple[float, float]] = []
        self._depths: list[int] = []
        self._is_whole: list[bool] = []
        self._made: dict[_Node, Scalar] = {}
        self._tables: dict[bytes, Any] = {}
        self._spans: dict[tuple[int, int, int], Any] = {}
        self._entries = 0

    def _add(
        self, node: _Node | None, ends: tuple[float, float], depth: int, whole: bool
    ) -> Scalar:
        self._nodes.append(node)
        self._ends.append(ends)
        self._depths.append(depth)
        self._is_whole.append(whole)
        return Scalar(((len(self._nodes) - 1, 1),))

    def variable(self, lower: float, upper: float, is_whole: bool = True) -> Scalar:
        """Return a new variable. `expression` is told which column it is."""
        return self._add(None, (lower, upper), 0, is_whole)

    def bounds(self, form: Scalar) -> tuple[float, float]:
        lower = upper = form.constant
        for node, weight in form.terms:
            low, high = self._ends[node] if weight > 0 else self._ends[node][::-1]
            lower, upper = lower + weight * low, upper + weight * high
        return lower, upper

    def is_whole(self, form: Scalar) -> bool:
        terms = (self._is_whole[node] and weight % 1 == 0 for node, weight in form.terms)
        return form.constant % 1 == 0 and all(terms)

    def _node(
        self,
        op: Op,
        operands: tuple[Scalar, ...],
        ends: tuple[float, float],
        parameter: float = 0,
        whole: bool | None = None,
    ) -> Scalar:
        if ends[0] == ends[1]:
            return Scalar((), ends[0])
        if (made := self._made.get(node := _Node(op, operands, parameter))) is None:
            depth = max([self._depths[each] for form in operands for each, _ in form.terms])
            whole = all(map(self.is_whole, operands)) if whole is None else whole
            made = self._made[node] = self._add(node, ends, depth + 1, whole)
        return made

    def kept(self, form: Scalar, ends: tuple[float, float] | None = None) -> Scalar:
        """Return a sum as one node, so that its readers do not each copy it."""
        if form.is_node or not form.terms:
            return form
        return self._node(Op.PRODUCT, (form, ONE), ends or self.bounds(form))

    def is_zero(self, form: Scalar) -> Scalar:
        low, high = self.bounds(
            form := form.times(-1) if form.terms and form.terms[0][1] < 0 else form
        )
        if not self.is_whole(form):
            return (
                self._node(Op.EQUAL, (form,), (0, 1), whole=True)
                if form.terms
                else Scalar((), low == 0)
            )
        if low >= 0 or high <= 0:
            if high - low <= 1 or len(form.terms) > 1:
                return self.is_at_most_zero(form if low >= 0 else form.times(-1))
            if low > 0 or high < 0:
                return Scalar()
        return self._node(Op.EQUAL, (form,), (0, 1), whole=True)

    def is_at_most_zero(self, form: Scalar) -> Scalar:
        low, high = self.bounds(form)
        if high <= 0 or low > 0:
            return Scalar((), int(high <= 0))
        if self.is_whole(form):
            if high - low == 1:
                return ONE.minus(form)
            if form.terms[0][1] < 0:
                return ONE.minus(self.is_at_most_zero(form.times(-1).plus(1)))
        return self._node(Op.AT_MOST, (form,), (0, 1), whole=True)

    def product(self, a: Scalar, b: Scalar) -> Scalar:
        if not (a.terms and b.terms):
            return a.times(b.constant) if a.terms else b.times(a.constant)
        corners = [x * y for x in self.bounds(a) for y in self.bounds(b)]
        if a == b:
            return self._node(Op.PRODUCT, (a,), (max(min(corners), 0), max(corners)))
        return self._node(Op.PRODUCT, (min(a, b), max(a, b)), (min(corners), max(corners)))

    def maximum(self, forms: Sequence[Scalar]) -> Scalar:
        if len(forms) == 1:
            return forms[0]
        a, b = self.maximum(forms[: len(forms) // 2]), self.maximum(forms[len(forms) // 2 :])
        (low, high), (least, most) = self.bounds(a), self.bounds(b)
        if low >= most or least >= high:
            return a if low >= most else b
        return self._node(Op.MAXIMUM, (a, b), (max(low, least), max(high, most)))

    def minimum(self, forms: Sequence[Scalar]) -> Scalar:
        return self.maximum([form.times(-1) for form in forms]).times(-1)

    def clipped(self, form: Scalar, lower: float, upper: float) -> Scalar:
        low, high = self.bounds(form)
        if lower <= low and high <= upper:
            return form
        return self.minimum([self.maximum([self.kept(form), Scalar((), lower)]), Scalar((), upper)])

    def absolute(self, form: Scalar) -> Scalar:
        low, high = self.bounds(form)
        if low >= 0 or high <= 0:
            return form if low >= 0 else form.times(-1)
        return self._node(Op.ABS, (form,), (0, max(-low, high)))

    def quotient(self, form: Scalar, divisor: int) -> Scalar:
        """Return the floor of a whole form by a positive number."""
        low, high = (math.floor(end) // divisor for end in self.bounds(form))
        return form if divisor == 1 else self._node(Op.QUOTIENT, (form,), (low, high), divisor)

    def remainder(self, form: Scalar, divisor: int) -> Scalar:
        if not (quotient := self.quotient(form, divisor)).terms or divisor == 1:
            return form.minus(quotient.times(divisor))
        return self._node(Op.REMAINDER, (form,), (0, divisor - 1), divisor)

    def lookup(self, table: Array, index: Scalar) -> Scalar:
        """Return the entry at an index whose bounds lie within the table."""
        low, high = map(int, self.bounds(index))
        # The table is kept with what is known of it, so that no other gets its id.
        if (key := (id(table), low, high)) not in self._spans:
            self._spans[key] = table, *self._survey(np.asarray(table[low : high + 1], np.float64))
        _, first, slope, ends, place, whole = self._spans[key]
        if slope is not None:
            return index.plus(-low).times(slope).plus(first)
        return self._node(Op.LOOKUP, (index.plus(-low),), ends, place, whole)

    def _survey(self, entries: Array) -> tuple[float, float | None, tuple[float, float], int, bool]:
        """Return the first entry, any common step, the ends, a place, and whether all are whole."""
        if (key := entries.tobytes()) not in self._tables:
            steps, ends = entries[1:] - entries[:-1], (float(entries.min()), float(entries.max()))
            slope = float(steps[:1].sum()) if (steps == steps[:1]).all() else None
            self._tables[key] = (
                float(entries[0]),
                slope,
                ends,
                self._entries,
                not (entries % 1).any(),
            )
            self._entries += len(entries)
        return self._tables[key]

    def element(self, options: Sequence[Scalar], index: Scalar) -> Scalar:
        """Return the option at an index whose bounds lie within their list."""
        low, high = map(int, self.bounds(index))
        if not any(option.terms for option in options[low : high + 1]):
            return self.lookup(np.array([option.constant for option in options]), index)
        if low == high:
            return options[low]
        index, products, ends = self.kept(index), list[Scalar](), list[float]()
        for place in range(low, high + 1):
            test = self._node(Op.EQUAL, (index.plus(-place),), (0, 1), whole=True)
            ends += self.bounds(option := options[place])
            # A product that is 0, or that another element shares, would hide the pattern.
            node, whole = _Node(Op.PRODUCT, (test, option), 0), self.is_whole(option)
            depth = max(self._depths[each] for each, _ in test.terms + option.terms)
            products.append(self._add(node, (min(ends[-2], 0), max(ends[-1], 0)), depth + 1, whole))
        return self.kept(total(products), (min(ends), max(ends)))

    def expression(
        self, forms: Sequence[Scalar], columns: dict[int, int], blocks: frozenset[Block]
    ) -> Expression:
        """Return a vector of forms, given the number that each variable has in these blocks."""
        needed, waiting = set[int](), [node for form in forms for node, _ in form.terms]
        runs = defaultdict[tuple[int, Op, int, bool], list[int]](list)
        while waiting:
            if (number := waiting.pop()) not in needed and (node := self._nodes[number]):
                needed.add(number)
                runs[
                    self._depths[number], node.op, len(node.operands), self._is_whole[number]
                ].append(number)
                waiting += [each for form in node.operands for each, _ in form.terms]
        numbers, owners = np.zeros(len(self._nodes), np.int64), np.zeros(len(self._nodes), np.int64)
        numbers[list(columns)], made = (
            list(columns.values()),
            sorted(blocks, key=lambda block: block.first),
        )
        owners[list(columns)] = (
            np.searchsorted([block.first for block in made], list(columns.values()), "right") - 1
        )
        table = LookupTable(np.frombuffer(b"".join(self._tables)))

        def joined(parts: Sequence[Scalar]) -> tuple[Forms, frozenset[Block]]:
            terms = np.array(
                list(chain.from_iterable(part.terms for part in parts)), float
            ).reshape(-1, 2)
            nodes, starts = (
                terms[:, 0].astype(np.int64),
                np.cumsum([0, *(len(part.terms) for part in parts)]),
            )
            constants = np.array([part.constant for part in parts], float)
            inputs = frozenset(made[owner] for owner in np.unique(owners[nodes]).tolist())
            return Forms(starts, numbers[nodes], terms[:, 1].copy(), constants), inputs

        for (_, op, _, whole), own in sorted(runs.items()):
            _, operands, parameters = zip(
                *filter(None, map(self._nodes.__getitem__, sorted(own))), strict=True
            )
            sides, inputs = zip(*map(joined, zip(*operands, strict=True)), strict=True)
            block = Operation(op, sides, frozenset().union(*inputs), np.array(parameters), table)
            if op not in (Op.EQUAL, Op.AT_MOST):  # Those allow for a tolerance.
                block.lower, block.upper = np.array(
                    [self._ends[number] for number in sorted(own)], float
                ).T.copy()
            block.whole |= whole
            numbers[sorted(own)], owners[own] = block.first + np.arange(block.size), len(made)
            made.append(block)
        vector, read = joined(forms)
        return Expression(vector, (len(forms),), read | blocks)
