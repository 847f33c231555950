"""The implementations of NumPy's functions for expressions. Importing this registers them."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError, WrongType
from .algebra import cumsum, divide, matmul, power, where
from .axes import tidy
from .counting import bincount
from .division import floor_divide, remainder
from .elements import element
from .expression import (
    NUMPY_CALLS,
    Expression,
    aligned,
    as_expression,
    check_size,
    joined,
    maximum,
    minimum,
    truth_of,
)
from .ordering import accumulate, argsort, sort

_FLAGS = {np.roll: {"is_rolled": True}, np.take: {"is_picked": True}}


def _moved(move: Callable[..., Any], a: Any, *arguments: Any, **options: Any) -> Expression:
    flags = _FLAGS.get(move, {})
    return as_expression(a).rearranged(lambda places: move(places, *arguments, **options), **flags)


def _tile(A: Any, reps: Any) -> Expression:
    check_size((as_expression(A).size, *np.ravel(reps).tolist()))
    return _moved(np.tile, A, reps)


def _repeat(a: Any, repeats: Any, axis: int | None = None) -> Expression:
    total = int(as_expression(a).size * np.ravel(repeats).sum(dtype=float))
    check_size((total // max(np.size(repeats), 1),))
    return _moved(np.repeat, a, repeats, axis)


def _concatenate(arrays: Any, axis: int | None = 0) -> Expression:
    """Concatenate along an axis, which loses its labels. The other axes are matched by label."""
    parts = [
        as_expression(item).ravel() if axis is None else as_expression(item) for item in arrays
    ]
    ends = np.cumsum([part.size for part in parts])
    check_size(ends[-1:].tolist())
    places = [np.arange(e - p.size, e).reshape(p.shape) for p, e in zip(parts, ends, strict=True)]
    try:
        order = np.concatenate(places, axis or 0)
    except ValueError as error:
        raise InputError(f"The expressions cannot be joined: {error}.") from None
    axes = []
    for k in range(order.ndim):
        parts, shared = (
            (parts, None) if k == (axis or 0) % order.ndim else aligned(parts, [k] * len(parts))
        )
        axes.append(shared)
    return joined(parts)[order].with_axes(tidy(axes))


def _stack(arrays: Any, axis: int = 0) -> Expression:
    parts = [as_expression(item) for item in arrays]
    return _concatenate(
        [part[(*[slice(None)] * (axis % (part.ndim + 1)), None)] for part in parts], axis
    )


def _hstack(tup: Any) -> Expression:
    parts = [part if part.ndim else part[None] for part in map(as_expression, tup)]
    return _concatenate(parts, int(parts[0].ndim > 1))


def _vstack(tup: Any) -> Expression:
    return _concatenate(
        [part[(*[None] * (2 - part.ndim), ...)] for part in map(as_expression, tup)]
    )


def _column_stack(tup: Any) -> Expression:
    return _concatenate(
        [part[(..., *[None] * (2 - part.ndim))] for part in map(as_expression, tup)], 1
    )


def _compared(compare: Callable[..., Any], mirror: Callable[..., Any], a: Any, b: Any) -> Any:
    """Compare with the expression on the left, so that a category can read names on its right."""
    return compare(a, b) if isinstance(a, Expression) else mirror(b, a)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for extreme, bound in (maximum, a_min), (maximum, min), (minimum, a_max), (minimum, max):
        a = a if bound is None else extreme(a, bound)
    return a


def _diff(a: Expression, n: int = 1, axis: int = -1) -> Expression:
    before = [slice(None)] * a.axis_number(axis)
    for _ in range(n):
        a = a[(*before, slice(1, None))] - a[(*before, slice(-1))]
    return a


def _dot(a: Any, b: Any) -> Expression:
    if max(np.ndim(a), np.ndim(b)) > 2:
        raise WrongType("numpy.dot takes vectors and matrices of expressions. Use @.")
    return matmul(a, b) if np.ndim(a) and np.ndim(b) else as_expression(a) * b


_MOVES = (
    *("reshape", "ravel", "transpose", "swapaxes", "moveaxis", "squeeze", "expand_dims", "take"),
    *("broadcast_to", "roll", "flip", "delete", "diagonal"),
)
_MIRRORS = {
    "equal": (operator.eq, operator.eq),
    "not_equal": (operator.ne, operator.ne),
    "less": (operator.lt, operator.gt),
    "greater": (operator.gt, operator.lt),
    "less_equal": (operator.le, operator.ge),
    "greater_equal": (operator.ge, operator.le),
    "bitwise_and": (operator.and_, operator.and_),
    "bitwise_or": (operator.or_, operator.or_),
    "bitwise_xor": (operator.xor, operator.xor),
}
NUMPY_CALLS |= {
    **{name: partial(_moved, getattr(np, name)) for name in _MOVES},
    "tile": _tile,
    "repeat": _repeat,
    "concatenate": _concatenate,
    "append": lambda arr, values, axis=None: _concatenate([arr, values], axis),
    "stack": _stack,
    "hstack": _hstack,
    "vstack": _vstack,
    "column_stack": _column_stack,
    **{name: partial(_compared, *pair) for name, pair in _MIRRORS.items()},
    **{
        name: getattr(Expression, name)
        for name in ("sum", "mean", "max", "min", "prod", "any", "all")
    },
    **{name: operator.attrgetter(name) for name in ("shape", "ndim", "size")},
    "add": lambda a, b: as_expression(a) + b,
    "subtract": lambda a, b: as_expression(a) - b,
    "multiply": lambda a, b: as_expression(a) * b,
    "divide": divide,
    "power": power,
    "matmul": matmul,
    "dot": _dot,
    "outer": lambda a, b: as_expression(a).ravel()[:, None] * as_expression(b).ravel(),
    "trace": lambda a: np.diagonal(a).sum(axis=-1),
    "negative": operator.neg,
    "absolute": abs,
    "square": lambda a: a * a,
    "sqrt": lambda a: a**0.5,
    "maximum": maximum,
    "minimum": minimum,
    "clip": _clip,
    "where": where,
    "diff": _diff,
    "cumsum": cumsum,
    "add.accumulate": lambda a, axis=0: cumsum(a, axis),
    "maximum.accumulate": partial(accumulate, maximum),
    "minimum.accumulate": partial(accumulate, minimum),
    "sort": sort,
    "argsort": argsort,
    "floor_divide": floor_divide,
    "remainder": remainder,
    "divmod": lambda a, b: (floor_divide(a, b), remainder(a, b)),
    "bincount": bincount,
    "count_nonzero": lambda a, axis=None: truth_of(a).sum(axis),
    "invert": operator.invert,
    "logical_not": lambda a: ~truth_of(a),
    "logical_and": lambda a, b: truth_of(a) & truth_of(b),
    "logical_or": lambda a, b: truth_of(a) | truth_of(b),
    "logical_xor": lambda a, b: truth_of(a) ^ truth_of(b),
    "__getitem__": element,
}
