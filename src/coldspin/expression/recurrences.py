"""Values that pass from each item of a list to the next.

A user's function is traced once on a symbol for the values that are carried in. What it builds
is an ordinary array of expressions, and the loop is closed by sending each element on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .expression import Expression, as_expression
from .forms import Forms
from .nodes import Block, Grouped, Op, Operation, Range, range_of, reachable, united

# The bounds of a carried value for as long as nothing is known of its growth.
_WIDE = 1e30


def grouped(op: Op, parts: list[Expression], bounds: Range | None = None) -> Expression:
    """Return a vector of new nodes of a group. Without `bounds`, each has its first operand's."""
    blocks = united([part.blocks for part in parts])
    block = Grouped(op, tuple(part.forms for part in parts), blocks, bounds or parts[0].range())
    return Expression(Forms.identity(block.first, block.size), (block.size,), frozenset([block]))


def block_of(vector: Expression) -> Grouped:
    (block,) = vector.blocks
    assert isinstance(block, Grouped)
    return block


def joined_to(source: Expression, target: Expression) -> Expression:
    """Make the `target` read the `source`, and return it."""
    block, other = block_of(target), block_of(source)
    block.source, block.inputs = other.first, block.inputs | {other}
    block.depth = max(block.depth, other.depth + 1)
    return target


def _hull(*ranges: Range) -> Range:
    """Return one range that holds all of these, for each element of the first."""
    lower, upper, whole, _ = map(np.concatenate, zip(*ranges, strict=True))
    each = lower.min(), upper.max(), whole.all(), 0.0
    return Range(*(np.full(len(ranges[0].lower), value) for value in each))


def relayed(
    values: Expression, senders: Expression, receivers: Expression, rest: Any
) -> Expression:
    """Return `values[senders]`, or `rest` past the last. `receivers` inverts `senders`."""
    sent, rest = grouped(Op.SEND, [values, receivers]), rest + 0 * senders
    return joined_to(
        sent, grouped(Op.RECEIVE, [senders, rest], _hull(values.range(), rest.range()))
    )


class _Growth(NamedTuple):
    """Some values, each of which is at most `slope` times the size of the value that is carried
    into its `item`, plus `rest`. The item is -1 if it depends on none."""

    item: Array
    slope: Array
    rest: Array


def _mixed() -> InputError:
    return InputError(
        "The function of accumulate must work element by element: an item's value may depend on "
        "the value that is carried into it, and not on those of other items."
    )


def _one_item(owners: Array, items: Array, size: int) -> Array:
    found = np.full(size, -1)
    np.maximum.at(found, owners, items)
    if ((items >= 0) & (items != found[owners])).any():
        raise _mixed()
    return found


def _of_forms(forms: Forms, blocks: frozenset[Block], known: dict[Block, _Growth]) -> _Growth:
    entries = len(forms.nodes)
    lower, upper, *_ = range_of(Forms.of_nodes(forms.nodes), blocks)
    each = _Growth(np.full(entries, -1), np.zeros(entries), np.maximum(-lower, upper))
    for block in blocks & known.keys():
        own = (forms.nodes >= block.first) & (forms.nodes < block.first + block.size)
        for target, source in zip(each, known[block], strict=True):
            target[own] = source[forms.nodes[own] - block.first]
    owners, sizes = np.repeat(np.arange(forms.size), forms.lengths), np.abs(forms.values)
    rest = np.abs(forms.constants) + forms.totals(sizes * each.rest)
    return _Growth(_one_item(owners, each.item, forms.size), forms.totals(sizes * each.slope), rest)


def _of_operation(step: Operation, known: dict[Block, _Growth]) -> _Growth:
    a, b = (_of_forms(step.operands[side], step.inputs, known) for side in (0, -1))
    item = _one_item(np.tile(np.arange(step.size), 2), np.append(a.item, b.item), step.size)
    if step.op in (Op.MAXIMUM, Op.ABS):
        slope, rest = np.maximum(a.slope, b.slope), np.maximum(a.rest, b.rest)
    elif step.op == Op.PRODUCT:
        slope = a.slope * b.rest + b.slope * a.rest + _WIDE * a.slope * b.slope
        rest = a.rest * b.rest
    elif step.op == Op.QUOTIENT:
        slope, rest = a.slope / np.abs(step.params), a.rest / np.abs(step.params) + 1
    else:
        slope, rest = np.zeros(step.size), np.full(step.size, np.inf)
    reach = np.maximum(-step.lower, step.upper)
    is_bounded = (reach <= rest) | (reach < _WIDE**0.5)
    return _Growth(item, np.where(is_bounded, 0, slope), np.where(is_bounded, reach, rest))


def _body(carried: Block, value: Expression) -> tuple[list[Operation], float]:
    """Return the steps that depend on what is carried, and how much a whole list may add to its
    size."""
    n = carried.size
    known: dict[Block, _Growth] = {carried: _Growth(np.arange(n), np.ones(n), np.zeros(n))}
    for step in reachable(value.blocks):
        if isinstance(step, Operation) and step.inputs & known.keys():
            if isinstance(step, Grouped):
                raise _mixed()
            known[step] = _of_operation(step, known)
    found = _of_forms(value.forms.merged(), value.blocks, known)
    if ((found.item >= 0) & (found.item != np.arange(n))).any():
        raise _mixed()
    steps = [step for step in list(known)[1:] if isinstance(step, Operation)]
    return steps, found.rest.sum() if found.slope.max() <= 1 else _WIDE


def recurrence(
    function: Callable[[Expression], Any],
    initial: Expression,
    before: Expression,
    after: Expression,
) -> Expression:
    """Return each item's `function` of the value of the item `before` it, or of its `initial`."""
    n, start = before.size, _hull(initial.range())
    wide = start._replace(lower=np.full(n, -_WIDE), upper=np.full(n, _WIDE))
    symbol = grouped(Op.RECEIVE, [before, initial], wide)
    carried, value = block_of(symbol), as_expression(function(symbol))
    steps, growth = _body(carried, value)

    def measured() -> Range:
        for step in steps:
            step.measure()
        return _hull(start, value.range())

    reach = min(max(-start.lower[0], start.upper[0]) + growth, _WIDE)
    carried.lower, carried.upper = np.full(n, -reach), np.full(n, reach)
    carried.whole = measured().whole
    if start.lower[0] >= 0:  # By induction, if the function keeps it so.
        carried.lower = np.zeros(n)
        carried.lower -= reach * (measured().lower[0] < 0)
    found = measured()
    carried.lower = np.maximum(carried.lower, found.lower)
    carried.upper = np.minimum(carried.upper, found.upper)
    for step in steps:
        if step.op == Op.LOOKUP and not range_of(step.operands[0], step.inputs).whole.all():
            raise InputError("An index must be a whole number, and the accumulated value is not.")
    # Adding nothing of the symbol keeps it in the graph even if the function has no use for it.
    sent = grouped(Op.SEND, [value + 0 * symbol, after])
    carried.source = block_of(sent).first
    return sent
