"""Matrix products, running sums, powers, quotients and `where` for expressions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError, WrongType
from .axes import mismatch, tidy
from .constants import numbers
from .expression import (
    Comparison,
    Expression,
    aligned,
    as_expression,
    broadcast,
    joined,
    operation,
    truth_of,
)
from .lookups import lookup
from .nodes import Ends, Op

# The powers of a number are a table, with an entry for each value of the exponent.
_MOST_POWERS = 10**7
# Running sums are written out up to this many terms, as a linear solver can then take them.
# Longer ones are written out within runs of this many elements.
_MOST_SUMMED, _RUN = 3_000_000, 16
# The least and the most that a whole difference can be where it compares so with zero.
_ALLOWED = {
    "<=": (-np.inf, 0),
    "<": (-np.inf, -1),
    ">=": (0, np.inf),
    ">": (1, np.inf),
    "==": (0, 0),
}


def matmul(left: Any, right: Any) -> Expression:
    a, b = (item if _is_sparse(item) else as_expression(item) for item in (left, right))
    inner = max(b.ndim - 2, 0)
    labels = [() if _is_sparse(each) else each.axes for each in (a, b)]
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[inner]:
        if all(labels) and (own := labels[0][-1]) and (other := labels[1][inner]):
            raise mismatch(own, other)
        raise InputError(f"The shapes {a.shape} and {b.shape} do not fit a matrix product.")
    if all(labels):
        (a, b), _ = aligned([a, b], [-1, inner])
    if max(a.ndim, b.ndim) == 2:
        first, second = (
            own or (None,) * each.ndim for own, each in zip(labels, (a, b), strict=True)
        )
        outer = tidy([*first[:-1], *second[1:]])
        if _is_sparse(a) or not (a.blocks or _is_sparse(b)):
            return _mapped(a, b).with_axes(outer)
        if _is_sparse(b) or not b.blocks:
            return _mapped(b.T, a.T).T.with_axes(outer)
    a, b = as_expression(a), as_expression(b)
    if b.ndim == 1:
        return (a * b).sum(axis=-1)
    return (a[..., None] * (b if a.ndim == 1 else b[..., None, :, :])).sum(axis=-2)


def _is_sparse(given: Any) -> bool:
    return hasattr(given, "tocsr")


def _mapped(a: Any, b: Expression) -> Expression:
    """Multiply `b` by a matrix of numbers as a sparse product, so that zeros cost nothing."""
    from scipy.sparse import csr_array, eye_array, kron  # Slow to import.

    matrix = a if _is_sparse(a) else a.forms.constants.reshape(a.shape)
    weights = csr_array(matrix.reshape(1, a.shape[0]) if a.ndim == 1 else matrix)
    entries = numbers(weights.data, "A sparse matrix"), weights.indices, weights.indptr
    weights = csr_array(entries, weights.shape)
    if (columns := math.prod(b.shape[1:])) != 1:
        weights = csr_array(kron(weights, eye_array(columns), "csr"))
    return Expression(b.forms.mapped(weights), (*a.shape[:-1], *b.shape[1:]), b.blocks)


def along(change: Callable[[Any], Any], given: Any, axis: int | None) -> Expression:
    """Apply a function of rows down one axis, and keep the labels."""
    whole = as_expression(given).ravel() if axis is None else as_expression(given)
    number = whole.axis_number(axis or 0)
    columns = whole.unlabelled.moveaxis(number, 0)
    return change(columns).moveaxis(0, number).with_axes(whole.axes)


def cumsum(given: Any, axis: int | None = None) -> Expression:
    return along(_running_sums, given, axis)


def _running_sums(columns: Any) -> Expression:
    """Sum down the first axis. A long one is cut into runs, each of which starts from a node."""
    from scipy.sparse import csr_array  # Slow to import.

    length, steps = len(columns), np.arange(len(columns))
    is_short = length <= 2 * _RUN or len(columns.forms.nodes) * length <= 2 * _MOST_SUMMED
    counts = steps + 1 if is_short else steps % _RUN + 1
    starts = np.append(0, np.cumsum(counts))
    places = np.arange(starts[-1]) - np.repeat(starts[1:] - steps - 1, counts)
    sums = _mapped(csr_array((np.ones(len(places)), places, starts), (length, length)), columns)
    if is_short:
        return sums
    carried = _running_sums(sums[_RUN - 1 :: _RUN].as_nodes).as_nodes
    return sums + np.concatenate([0 * carried[:1], carried])[steps // _RUN]


def check_divisor(lower: Array, upper: Array) -> None:
    if (zero := (lower <= 0) & (upper >= 0)).any():
        raise InputError(
            f"A divisor must stay on one side of zero, but it runs from {lower[zero][0]:g} to "
            f"{upper[zero][0]:g}."
        )


def divide(dividend: Any, divisor: Any) -> Expression:
    a, b = broadcast(dividend, divisor)
    if len(b.forms.nodes):
        return a * power(b, -1)
    if not (divisors := b.forms.constants).all():
        raise InputError("An expression is divided by zero.")
    values = a.forms.values / np.repeat(divisors, a.forms.lengths)
    forms = a.forms._replace(values=values, constants=a.forms.constants / divisors)
    return Expression(forms, a.shape, a.blocks, a.axes)


def power(base: Any, exponent: Any) -> Expression:
    base, exponent = as_expression(base), as_expression(exponent)
    if not (exponent.shape or exponent.blocks):
        return _raised(base, exponent.forms.constants.item())
    base, exponent = broadcast(base, exponent)
    if len(exponent.forms.nodes):
        return _exponential(base, exponent)
    exponents, flat = exponent.forms.constants, 1 * base.unlabelled.ravel()
    parts = [_raised(flat[exponents == each], each) for each in np.unique(exponents).tolist()]
    places = np.argsort(exponents, kind="stable").argsort()
    return joined([flat[:0], *parts])[places].reshape(base.shape).with_axes(base.axes)


def _raised(base: Expression, exponent: float) -> Expression:
    if exponent % 1 == 0 and exponent >= 0:
        if exponent < 2:
            return 1 * base if exponent else 0 * base + 1
        even = _raised(base * base, exponent // 2)
        return even * base if exponent % 2 else even
    lower, upper = (end.reshape(base.shape) for end in base.range()[:2])
    if exponent % 1 and (lower < 0).any():
        raise InputError(
            f"The power {exponent:g} needs values that are not negative, but one may be "
            f"{lower.min():g}. Use abs or coldspin.maximum(..., 0)."
        )
    if exponent < 0:
        check_divisor(lower, upper)
    signs = np.where(upper < 0, -1.0, 1.0)
    return operation(Op.POWER, base * signs, parameter=exponent) * signs**exponent


def _exponential(base: Expression, exponent: Expression) -> Expression:
    lower, upper, whole, _ = exponent.range()
    bases, rows = np.unique(base.forms.constants, return_inverse=True)
    least, most = lower.min(), upper.max()
    if len(base.forms.nodes) or not whole.all() or len(bases) * (most - least) > _MOST_POWERS:
        raise WrongType(
            "A variable exponent must be a whole number with narrow bounds, and its base a "
            "constant. For other powers, use lookup."
        )
    with np.errstate(all="ignore"):
        table: Array = bases[:, None] ** np.arange(least, most + 1)
    return lookup(numbers(table, "A power"), rows.reshape(base.shape), exponent - least)


def where(condition: Any, first: Any, second: Any) -> Expression:
    """Choose as `numpy.where` does, with bounds that know that only one branch is taken."""
    holds, first, second = broadcast(condition, first, second)
    holds = truth_of(holds)
    chosen = holds * first + (1 - holds) * second
    if not (len(first.forms.nodes) or len(second.forms.nodes)):
        return chosen
    test = holds if isinstance(holds, Comparison) else holds >= 1
    (a, b), (c, d) = _bounds_if(test, first), _bounds_if(~test, second)
    return chosen.copied(known=(np.minimum(a, c), np.maximum(b, d)))


def _bounds_if(test: Comparison, branch: Expression) -> Ends:
    """Bound a branch where its test holds, as i < 9 bounds i + 1. If never, lower > upper."""
    difference = test.difference
    (least, most), (low, high, whole, _) = branch.bounds(), difference.range()
    if not (whole.all() and branch.range().whole.all()):
        return least, most
    if test.sense == "!=":
        low, high = low + (low == 0), high - (high == 0)
    else:
        low = np.maximum(low, _ALLOWED[test.sense][0])
        high = np.minimum(high, _ALLOWED[test.sense][1])
    for rest, shift in (branch - difference, (low, high)), (branch + difference, (-high, -low)):
        lower, upper = rest.bounds()
        least, most = np.maximum(least, lower + shift[0]), np.minimum(most, upper + shift[1])
    return np.where(low > high, np.inf, least), np.where(low > high, -np.inf, most)
