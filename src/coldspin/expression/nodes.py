"""Blocks of nodes. A node is a variable, or an operation on one or two linear forms of nodes."""

import os
import secrets
import threading
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from functools import reduce
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .constants import LookupTable
from .forms import Forms

T = TypeVar("T")

_NO_TABLE = LookupTable(np.empty(0))
# No tolerance is more than this share of the size of a sum, unless its terms cancel far within.
_DOUBT = 1e-9


def united(sets: Sequence[frozenset[T]]) -> frozenset[T]:
    """Return the union. If the largest set has the rest, return it and spare a loop the copy."""
    largest = max(sets, key=len, default=frozenset())
    more = [each for each in sets if not (each is largest or each <= largest)]
    return largest.union(*more) if more else largest


class Op(IntEnum):
    """The operations that a node can apply to the forms a and b, with a parameter p."""

    PRODUCT = 0
    MAXIMUM = 1
    ABS = 2
    POWER = 3
    """The power a ** p."""
    EQUAL = 4
    """The test |a| <= p."""
    AT_MOST = 5
    """The test a <= p."""
    LOOKUP = 6
    """The entry tables[p + a]."""
    QUOTIENT = 7
    """The floor of a / p."""
    REMAINDER = 8
    """What is left of a by that quotient, with the sign of p."""
    # The rest come in groups, which p numbers. Each source is worth a, and its targets read it.
    SEND = 9
    """A source for the target number b."""
    TERM = 10
    """A source. Those of a group are n values, and then the numbers of their targets."""
    TASK = 11
    """A source. Those of a group are n starts, n ends, n demands and n resources."""
    RECEIVE = 12
    """The source number a, or b if that is past the last. The source may be a later node."""
    TOTAL = 13
    """The sum of the values for this target."""
    LOAD = 14
    """The demand on a task's resource as it starts."""


def apply(op: Op, a: Array, b: Array, p: Array | float, tables: Array) -> Array:
    if op == Op.LOOKUP:
        return tables[np.rint(p + a).astype(np.intp)]
    if op in (Op.EQUAL, Op.AT_MOST):
        return ((np.abs(a) if op == Op.EQUAL else a) <= p).astype(np.float64)
    if op in (Op.QUOTIENT, Op.REMAINDER):
        quotient = np.floor(a / p)
        return quotient if op == Op.QUOTIENT else a - p * quotient
    if op == Op.POWER:
        return np.sqrt(np.maximum(a, 0)) if np.all(p == 0.5) else np.maximum(a, 0) ** p
    return np.abs(a) if op == Op.ABS else a * b if op == Op.PRODUCT else np.maximum(a, b)


Ends = tuple[Array, Array]


def bounds_of(op: Op, a: Ends, b: Ends | None, p: Array, table: LookupTable) -> Ends:
    """Bound an operation, given the bounds of its operands. Without `b`, both operands are `a`."""
    if op == Op.LOOKUP:
        return table.bounds(a[0] + p, a[1] + p)
    if op == Op.REMAINDER:
        low, high = (apply(op, x, x, p, table.values) for x in a)
        wraps = high - low != a[1] - a[0]
        least, most = np.minimum(p + 1, 0), np.maximum(p - 1, 0)
        return np.where(wraps, least, low), np.where(wraps, most, high)
    # Each of the others is monotonic in each operand, apart from a turn at zero if it has one.
    turn = [np.minimum(np.maximum(a[0], 0), a[1])] if b is None else []
    pairs = [(x, x) for x in (*a, *turn)] if b is None else [(x, y) for x in a for y in b]
    with np.errstate(over="ignore", invalid="ignore"):
        corners = [apply(op, x, y, p, table.values) for x, y in pairs]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def comparison_bounds(op: Op, a: Ends, least: Array, size: Array) -> Ends:
    """Bound a comparison, whose tolerance may grow from the `least` with the `size` of its sum."""
    strict, lenient = (bounds_of(op, a, None, p, _NO_TABLE) for p in (least, least + _DOUBT * size))
    return strict[0], lenient[1]


class Range(NamedTuple):
    """Bounds on some values, whether each is whole, and the sum of the sizes of its terms."""

    lower: Array
    upper: Array
    whole: Array
    size: Array


class Block:
    """A run of nodes with the numbers from `first` on, which no other block has."""

    # A random start keeps apart the blocks that were pickled in different processes.
    _next, _lock = secrets.randbits(60), threading.Lock()

    def __init__(self, lower: Array, upper: Array, whole: Array) -> None:
        self.lower, self.upper, self.whole = lower, upper, whole
        self.size, self.depth = len(lower), 0
        self.inputs: frozenset[Block] = frozenset()
        with Block._lock:
            self.first, Block._next = Block._next, Block._next + self.size + 1

    def __hash__(self) -> int:
        return hash(self.first)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and self.first == other.first

    def __reduce__(self) -> tuple[object, ...]:
        return restored, ((), type(self), vars(self))


def _renumber_after_fork() -> None:
    """Skip ahead, or a forked worker would hand out the same numbers as its parent and siblings."""
    Block._next, Block._lock = Block._next + 2**48 + secrets.randbits(57), threading.Lock()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_renumber_after_fork)


def restored(_: Sequence[Block], kind: type[T], attributes: dict[str, Any]) -> T:
    """Unpickle a block or an expression, after the blocks that were to be pickled first."""
    made = object.__new__(kind)
    vars(made).update(attributes)
    return made


def _node_ranges(nodes: Array, blocks: Collection[Block]) -> tuple[Array, Array, Array]:
    if len(blocks) == 1:
        (block,) = blocks
        places = nodes - block.first
        return block.lower[places], block.upper[places], block.whole[places]
    ordered = sorted(blocks, key=attrgetter("first"))
    owners = np.searchsorted([block.first for block in ordered], nodes, "right") - 1
    lower, upper, whole = np.empty(len(nodes)), np.empty(len(nodes)), np.empty(len(nodes), bool)
    owners = owners.astype(np.min_scalar_type(len(ordered)))  # Small types sort in linear time.
    order, counts = owners.argsort(kind="stable"), np.bincount(owners)
    ends = counts.cumsum()
    for owner in counts.nonzero()[0].tolist():
        own = order[ends[owner] - counts[owner] : ends[owner]]
        lower[own], upper[own], whole[own] = _node_ranges(nodes[own], [ordered[owner]])
    return lower, upper, whole


def range_of(forms: Forms, blocks: Collection[Block]) -> Range:
    """Bound the forms by interval arithmetic, so the bounds may be wider than the values."""
    lower, upper, whole = _node_ranges(forms.nodes, blocks)
    whole &= np.rint(forms.values) == forms.values
    with np.errstate(over="ignore", invalid="ignore"):
        lower, upper = lower * forms.values, upper * forms.values
        size = np.abs(forms.constants) + forms.totals(np.maximum(np.abs(lower), np.abs(upper)))
    _check_finite(size)
    return Range(
        forms.constants + forms.totals(np.minimum(lower, upper)),
        forms.constants + forms.totals(np.maximum(lower, upper)),
        (forms.totals(~whole) == 0) & (np.rint(forms.constants) == forms.constants),
        size,
    )


def _check_finite(values: Array) -> None:
    if not (values < 1e300).all():
        raise InputError("An expression can reach more than 1e300. Scale it down.")


class Operation(Block):
    """A block with one node for each form of the `operands`, whose nodes lie in `inputs`."""

    def __init__(
        self,
        op: Op,
        operands: tuple[Forms, ...],
        inputs: frozenset[Block],
        parameter: Array | float = 0,
        table: LookupTable = _NO_TABLE,
    ) -> None:
        self.op, self.operands, self.table = op, tuple(f.merged() for f in operands), table
        size = operands[0].size
        self.params, self.real_size = np.full(size, parameter, np.float64), np.zeros(size)
        """For a comparison, `real_size` is the size of its sum unless that is whole."""
        super().__init__(*[self.real_size] * 3)
        self.inputs, self.depth = inputs, 1 + max((block.depth for block in inputs), default=0)
        self.measure()

    def measure(self) -> None:
        """Work out the bounds from those of the inputs."""
        a, *others = (range_of(forms, self.inputs) for forms in self.operands)
        op, b = self.op, others[0] if others else None
        if op in (Op.EQUAL, Op.AT_MOST):
            self.real_size, whole = np.where(a.whole, 0, a.size), np.ones(self.size, bool)
            lower, upper = comparison_bounds(op, a[:2], self.params, self.real_size)
        else:
            whole = a.whole & (b or a).whole & (self.table.whole and op != Op.POWER)
            whole |= op == Op.QUOTIENT
            lower, upper = bounds_of(op, a[:2], b[:2] if b else None, self.params, self.table)
        _check_finite(np.maximum(-lower, upper))
        self.lower, self.upper, self.whole = lower, upper, whole


class Grouped(Operation):
    """The sources or the targets of a group, whose bounds are given."""

    source: int | None = None
    """For targets, the first node of their sources. A link would make pickle go round a loop."""

    def __init__(
        self, op: Op, operands: tuple[Forms, ...], inputs: frozenset[Block], bounds: Range
    ) -> None:
        super().__init__(op, operands, inputs)
        self.lower, self.upper, self.whole = bounds[:3]

    def measure(self) -> None:
        pass


def reachable(blocks: Iterable[Block], known: Collection[Block] = ()) -> list[Block]:
    """List these blocks and all that they rest on: variables first, and each after its inputs.

    The search stops at those that are `known`.
    """
    found, waiting = set[Block](), list(blocks)
    while waiting:
        if (block := waiting.pop()) not in found and block not in known:
            found.add(block)
            waiting += block.inputs
    return sorted(found, key=lambda block: (block.depth, block.first))
