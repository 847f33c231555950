"""Indexing an expression by expressions: each element that may be chosen, times whether it is."""

import math
from typing import Any

import numpy as np

from ..checks import shown
from ..errors import InputError, WrongType
from .axes import Axis
from .categories import Categorical
from .counting import check_pairs, single_nodes
from .expression import Comparison, Expression, as_expression, broadcast
from .indexing import Picks, selection, spans_of
from .lookups import inside, lookup
from .sequences import Links


def _positions(index: Expression, axis: Axis | None, number: int) -> Expression:
    """Match an index's categories with the labels of an axis, where it has labels."""
    if isinstance(index, Comparison):
        raise WrongType("A comparison cannot be a mask, as the shape would vary. Multiply by it.")
    names = index.categories
    if names is None or axis is None or axis.is_numbering:
        return index
    for name in (name for name in names if name not in axis.places):
        raise InputError(
            f"{shown(name)} is not among the labels of axis {number}. To go by position, use "
            ".unlabelled."
        )
    return lookup([axis.places[name] for name in names], index.codes)


def element(table: Expression, keys: tuple[Any, ...]) -> Expression:
    """Return `table[keys]`, by NumPy's rules for arrays of indices."""
    if table.categories is not None:
        return Categorical.of(element(table.codes, keys), table.categories)
    if isinstance(links := keys[0], Links) and (len(keys), *table.shape) == (1, links.lists.n + 1):
        return links.picked(table)
    varying = [k for k, key in enumerate(keys) if isinstance(key, Expression)]
    plain = [0 if k in varying else key for k, key in enumerate(keys)]
    numbers = np.cumsum([0, *spans_of(plain, table.ndim)])[varying].tolist()
    labels, lengths = table.axes or (None,) * table.ndim, [table.shape[k] for k in numbers]
    given = (_positions(keys[k], labels[at], at) for k, at in zip(varying, numbers, strict=True))
    indices, choice = broadcast(*given), as_expression(0)
    for k, number, index in zip(varying, numbers, indices, strict=True):
        choice = choice * table.shape[number] + inside(index, table.shape[number], number)
        plain[k] = Picks(np.zeros(index.shape, int), index.axes[0] if index.axes else None)
    key, axes = selection(tuple(plain), table.axes, table.shape)
    places = np.arange(table.size).reshape(table.shape)
    firsts = np.asarray(places[key])
    offsets = places[tuple(slice(None) if k in numbers else 0 for k in range(table.ndim))].ravel()
    check_pairs(firsts.size * math.prod(lengths), "index")
    owners = _owners(table.shape, key, varying[0], numbers[0], choice.shape)
    tests = single_nodes(choice).reshape(-1, 1) == np.arange(len(offsets))
    options = single_nodes(table).ravel()[firsts[..., None] + offsets]
    chosen = (tests[owners] * options).sum(axis=-1)
    lower, upper = (end.reshape(firsts.size, len(offsets)) for end in options.bounds())
    axes = axes if len(axes) == firsts.ndim else ()
    return chosen.copied(known=(lower.min(axis=1), upper.max(axis=1)), axes=axes)


def _owners(
    shape: tuple[int, ...], key: tuple[Any, ...], at: int, axis: int, own: tuple[int, ...]
) -> Any:
    """Return which element of an index of the shape `own` chooses each element of the result."""
    numbers = np.arange(math.prod(own))
    spread = numbers.reshape(-1, *[1] * (len(shape) - axis - 1))
    table = np.broadcast_to(spread, (*shape[:axis], len(numbers), *shape[axis + 1 :]))
    return np.asarray(table[(*key[:at], numbers.reshape(own), *key[at + 1 :])])
