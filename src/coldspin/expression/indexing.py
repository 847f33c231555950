"""Indexing by position and by label: NumPy's key for each, and the labels of what it selects."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError, WrongType
from ..extras import require
from .axes import Axes, Axis, axes_of, in_order_of, matched, tidy

E = TypeVar("E")


class Picks(NamedTuple):
    """An array of positions, with the labels that the elements at those are to have."""

    positions: Array
    axis: Axis | None


def spans_of(keys: Sequence[Any], ndim: int) -> list[int]:
    """Return how many axes each key uses up."""
    spans = [
        0 if key is None or key is ... else np.ndim(key) if _is_mask(key) else 1 for key in keys
    ]
    if sum(spans) > ndim:
        raise InputError(f"An index has {sum(spans)} axes, and the expression has only {ndim}.")
    return [
        ndim - sum(spans) if key is ... else span for key, span in zip(keys, spans, strict=True)
    ]


def _is_mask(key: Any) -> bool:
    if isinstance(key, list):
        return bool(key) and np.asarray(key, object).ravel()[0].__class__ in (bool, np.bool_)
    kinds = np.atleast_1d(getattr(key, "dtypes", getattr(key, "dtype", ())))
    return isinstance(key, bool) or (len(kinds) > 0 and all(d.kind == "b" for d in kinds))


def _place(axis: Axis | None, number: int, label: Any) -> int:
    if isinstance(label, Hashable) and axis is not None and label in axis.places:
        if not axis.is_distinct and axis.labels.count(label) > 1:
            raise InputError(f"Axis {number} has the label {shown(label)} more than once.")
        return axis.places[label]
    known = f", {shown(list(axis.labels[:7]))}" if axis else ": it has none"
    raise InputError(f"{shown(label)} is not among the labels of axis {number}{known}.")


def _position(axis: Axis | None, number: int, key: Any) -> Any:
    """Convert a key to positions. A whole number is a position, and anything else a label."""
    if isinstance(key, list | range) and set(map(type, key)) <= {int}:
        return np.array(key, np.intp)
    if not isinstance(key, list | tuple) and np.asarray(key).dtype.kind in "iu":
        return np.asarray(key)
    is_label = isinstance(key, tuple) and axis is not None and key in axis.places
    if is_label or np.asarray(key, object).ndim == 0:
        return _place(axis, number, key)
    return np.array([_position(axis, number, each) for each in key], np.intp)


def selection(key: Any, axes: Axes, shape: tuple[int, ...]) -> tuple[tuple[Any, ...], Axes]:
    """Return NumPy's key for an index, and the labels of its result if that has the usual axes."""
    keys, every = key if type(key) is tuple else (key,), axes or (None,) * len(shape)
    plain, kept, first = list[Any](), list[Axis | None](), 0
    arrays: list[tuple[int, Array, Axis | None, bool]] = []
    advanced: list[int] = []
    for number, (each, span) in enumerate(zip(keys, spans_of(keys, len(shape)), strict=True)):
        own, first = every[first : first + span], first + span
        if each is None or each is ... or isinstance(each, slice):
            kept += [None] if each is None else own
            if isinstance(each, slice) and each != slice(None) and own[0] is not None:
                kept[-1] = own[0].taken(np.arange(shape[first - 1])[each])
        else:
            advanced.append(number)
            each, axis, is_given = _advanced(each, own, first - span)
            if np.ndim(each):
                arrays.append((number, each, axis, is_given))
            at = len(kept)
        plain.append(each)
    kept += every[first:]
    if arrays:
        given = [(number, axis) for number, _, axis, is_given in arrays if is_given and axis]
        axis = given[0][1] if given else arrays[0][2] if len(arrays) == 1 else None
        for number, other in given[1:]:
            assert axis is not None
            if len(axis.labels) == len(other.labels):
                order, axis = matched(axis, other, is_data=True)
                plain[number] = plain[number] if order is None else plain[number][order]
        dimensions = max(1 if each.dtype == bool else each.ndim for _, each, *_ in arrays)
        # NumPy puts these axes first if other keys stand between the arrays.
        at = at if advanced[-1] - advanced[0] < len(advanced) else 0
        kept[at:at] = [axis] if dimensions == 1 else [None] * dimensions
    return tuple(plain), tidy(kept)


def _advanced(key: Any, axes: Sequence[Axis | None], number: int) -> tuple[Any, Axis | None, bool]:
    """Return a non-slice key as positions or a mask, its labels, and whether they are its own."""
    if isinstance(key, Picks):
        return key.positions, key.axis, True
    if _is_mask(key):
        mask = in_order_of(axes, np.asarray(key, bool), axes_of(key))
        is_line = mask.ndim == 1 and axes[0] is not None and len(mask) == len(axes[0].labels)
        return mask, axes[0].taken(np.flatnonzero(mask)) if is_line and axes[0] else None, False
    positions, axis = _position(axes[0], number, key), axes[0]
    if np.ndim(positions) != 1:
        return positions, None, False
    if own := axes_of(key):
        return positions, own[0], True
    length = len(axis.labels) if axis else 0
    fits = axis is not None and ((positions >= -length) & (positions < length)).all()
    if not fits or len(np.unique(positions % max(length, 1))) < len(positions):
        return positions, None, False
    assert axis is not None
    return positions, axis.taken(positions, is_picked=True), False


class Locator(Generic[E]):
    """The indexer behind `expression.loc`: it takes a label, list, slice or mask for each axis.

    Lists select along their own axes, as in pandas. Several Series select one element for each of
    their rows.
    """

    def __init__(self, expression: E) -> None:
        self._expression = expression

    def __getitem__(self, key: Any) -> E:
        found: Any = self._expression
        is_split = isinstance(key, tuple) and (found.ndim != 1 or ... in map(_bare, key))
        keys = key if is_split else (key,)
        spans, by_rows = spans_of(keys, found.ndim), list[Any]()
        firsts = np.cumsum([0, *spans]).tolist()
        # From the last axis on, so that dropping one does not renumber those still to come.
        for each, number, span in reversed(list(zip(keys, firsts, spans, strict=False))):
            if each is ...:
                by_rows += [slice(None)] * span
                continue
            if each is None or not span:
                raise WrongType(f"loc takes labels, not {shown(each)}.")
            chosen = each if _is_mask(each) else _located(found.axis(number), number, each)
            if axes_of(each) and isinstance(chosen, Picks):
                by_rows.append((chosen, axes_of(each)[0]))
            else:
                earlier, found = found.ndim, found[(*[slice(None)] * number, chosen)]
                by_rows += [slice(None)] * (span + found.ndim - earlier)
        count = sum(isinstance(each, tuple) for each in by_rows)
        last = [
            _for_rows(each[0], each[1], count) if isinstance(each, tuple) else each
            for each in by_rows
        ]
        return found[tuple(reversed(last))] if count else found


def _bare(key: Any) -> Any:
    return key if key is ... else None


def _for_rows(picks: Picks, rows: Axis, count: int) -> Picks:
    """Label a Series' picks by its index and, if it is the only Series, by its values too."""
    assert picks.axis is not None
    return picks._replace(axis=rows if count > 1 else replace(picks.axis, others=(rows,)))


def _located(axis: Axis, number: int, key: Any) -> Any:
    """Convert a label, a list of labels or a slice that includes both its ends to positions."""
    if isinstance(key, slice) and key == slice(None):
        return key
    is_list = not isinstance(key, tuple | slice | str) and np.ndim(np.asarray(key, object)) > 0
    labels = [key.start, key.stop] if isinstance(key, slice) else list(key) if is_list else [key]
    is_known = all(isinstance(a, Hashable) and (a is None or a in axis.places) for a in labels)
    if not is_known and axis.origin.index is not None:
        # pandas reads dates written as text, and the first levels of a MultiIndex.
        numbers = require("pandas").Series(np.arange(len(axis.labels)), axis.index())
        with suppress(KeyError, TypeError, ValueError, IndexError):
            found = numbers.loc[labels if is_list else key]
            return Picks(found.to_numpy(), Axis.of(found.index)) if np.ndim(found) else int(found)
    if isinstance(key, slice):
        start, stop = (end if end is None else _place(axis, number, end) for end in labels)
        if stop is not None:
            stop = stop + 1 if (key.step or 1) > 0 else stop - 1 if stop else None
        return slice(start, stop, key.step)
    positions = np.array([_place(axis, number, label) for label in labels], np.intp)
    if not is_list:
        return int(positions[0])
    taken = axis.taken(positions)
    return Picks(positions, Axis.of(taken.labels if axis.origin.index is None else taken.index()))
