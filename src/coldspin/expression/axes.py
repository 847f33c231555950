"""The labels along the axes of an expression, and how those of two operands are matched."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..extras import require

# A sum of many shifted slices remembers the labels of this many.
_MOST_READINGS = 4
_POSITIONS = (
    "To go by position, use .to_numpy() on a pandas object or .unlabelled on an expression."
)


class Origin:
    """The full list of an axis's labels, as they were declared or as a pandas `index` has them."""

    def __init__(self, labels: Sequence[Hashable] | None, index: Any = None) -> None:
        self.index = index
        if labels is not None:
            self.labels = labels

    @cached_property
    def labels(self) -> Sequence[Hashable]:
        return tuple(self.index)

    def is_run_of(self, other: "Origin") -> bool:
        """Return whether `other` has these labels side by side, in the same order."""
        if self is other or not self.labels:
            return True
        first = other.labels.index(self.labels[0]) if self.labels[0] in other.labels else 0
        return tuple(other.labels[first : first + len(self.labels)]) == tuple(self.labels)


@dataclass(frozen=True, eq=False)
class Axis:
    """The labels of `origin` at some `positions`, or all of them."""

    origin: Origin
    positions: Array | None = None
    others: tuple["Axis", ...] = ()
    """The labels of other slices that this axis has been matched with by position."""
    is_numbering: bool = False
    """Whether the labels are only the row numbers that pandas gives by default."""
    is_picked: bool = False
    """Whether an array of positions chose the elements."""
    is_rolled: bool = False
    """Whether the labels might be meant to stay behind when the elements were rolled."""

    @classmethod
    def of(cls, labels: Any) -> "Axis":
        """Make an axis from a pandas Index, or from any other sequence of labels."""
        return cls(Origin(None, labels) if hasattr(labels, "get_loc") else Origin(labels))

    @cached_property
    def labels(self) -> tuple[Hashable, ...]:
        every = self.origin.labels
        return tuple(every if self.positions is None else map(every.__getitem__, self.positions))

    @cached_property
    def places(self) -> dict[Hashable, int]:
        return {label: place for place, label in enumerate(self.labels)}

    @property
    def is_distinct(self) -> bool:
        return len(self.places) == len(self.labels)

    @property
    def readings(self) -> tuple["Axis", ...]:
        return self, *self.others

    def index(self) -> Any:
        """Return the labels as a pandas Index. A tuple is one label, unless from a MultiIndex."""
        if (index := self.origin.index) is None:
            return require("pandas").Index(list(self.labels), tupleize_cols=False)
        return index if self.positions is None else index.take(self.positions)

    def taken(self, places: Array, **flags: bool) -> "Axis":
        positions = places if self.positions is None else self.positions[places]
        others = tuple(other.taken(places, **flags) for other in self.others)
        return replace(self, positions=positions, others=others, **flags)  # type: ignore[arg-type]

    def equals(self, other: "Axis") -> bool:
        if self.origin is other.origin and self.positions is other.positions:
            return True
        return self.labels == other.labels

    def beside(self, other: "Axis") -> "Axis":
        """Return this axis with a record of the labels of `other`, which it met by position."""
        new = [a for a in other.readings if not any(map(a.equals, self.readings))]
        if not new or len(self.readings) >= _MOST_READINGS:
            return self
        return replace(self, others=(*self.others, *(replace(a, others=()) for a in new)))


Axes = tuple[Axis | None, ...]
"""The labels of each axis (None where it has none), or () if no axis has labels."""


def tidy(axes: Sequence[Axis | None]) -> Axes:
    return tuple(axes) if any(axes) else ()


def axes_of(given: Any) -> Axes:
    """Return the axes of a pandas Series or DataFrame, or () for anything else."""
    if not hasattr(given, "reindex") or not hasattr(given, "axes"):
        return ()
    return tuple(
        replace(Axis.of(index), is_numbering=_is_default_index(index)) for index in given.axes
    )


def _is_default_index(index: Any) -> bool:
    return (getattr(index, "start", None), getattr(index, "step", None)) == (0, 1)


def matched(own: Axis, other: Axis, is_data: bool) -> tuple[Array | None, Axis]:
    """Return the order in which to take `other` to match `own` (None to leave it), and the labels
    that the two then have. `is_data` says that one of them belongs to a pandas object."""
    pairs = [(a, b) for a in own.readings for b in other.readings]
    if any(a.equals(b) for a, b in pairs):
        return None, other if own.is_numbering and not other.is_numbering else own
    a, b = own.origin, other.origin
    if not is_data and (a.is_run_of(b) or b.is_run_of(a)):
        return None, own.beside(other)
    alike = [(a, b) for a, b in pairs if a.places.keys() == b.places.keys()]
    if len(alike) == 1 and all(axis.is_distinct and not axis.is_rolled for axis in alike[0]):
        return np.array([alike[0][1].places[label] for label in alike[0][0].labels]), own
    if alike:
        raise InputError(
            f"The labels {_listed(own)} and {_listed(other)} can be matched in more than one way, "
            f"as some are repeated or have been shifted. {_POSITIONS}"
        )
    if any(axis.is_numbering or (axis.is_picked and not is_data) for axis in (own, other)):
        return None, other if own.is_numbering or own.is_picked else own
    raise mismatch(own, other)


def in_order_of(axes: Sequence[Axis | None], values: Array, labels: Axes) -> Array:
    """Reorder the values of a pandas object with these `labels` to match the last of `axes`."""
    for k in range(-min(len(axes), len(labels)), 0):
        if (own := axes[k]) and (other := labels[k]):
            if len(own.labels) != len(other.labels):
                raise mismatch(own, other)
            if (order := matched(own, other, is_data=True)[0]) is not None:
                values = values.take(order, k)
    return values


def mismatch(own: Axis, other: Axis) -> InputError:
    odd = [
        f"{shown(label)} is only among the {which}"
        for a, b, which in ((own, other, "first"), (other, own, "second"))
        for label in [label for label in a.labels if label not in b.places][:1]
    ]
    cause = f": {', and '.join(odd)}" if odd else ""
    return InputError(
        f"The labels {_listed(own)} and {_listed(other)} do not match{cause}. {_POSITIONS}"
    )


def _listed(axis: Axis) -> str:
    return shown(list(axis.labels[:7]))


def moved_axes(axes: Axes, shape: tuple[int, ...], places: Array, **flags: bool) -> Axes:
    """Return the labels after a rearrangement that put the element numbered `places[i]` at i.

    An axis keeps its labels if it still runs along one axis, with no element twice.
    """
    found: list[Axis | None] = [None] * places.ndim
    for source, axis in enumerate(axes if places.size else ()):
        if axis is None or shape[source] == 1:
            continue
        coordinates = places // math.prod(shape[source + 1 :]) % shape[source]
        for k in (k for k, length in enumerate(places.shape) if length > 1 and not found[k]):
            lines = np.moveaxis(coordinates, k, -1)
            line = lines[(0,) * (places.ndim - 1)]
            if (lines == line).all() and len(np.unique(line)) == len(line):
                is_same = np.array_equal(line, np.arange(shape[source]))
                found[k] = axis if is_same else axis.taken(line, **flags)
    singles = [
        [k for k, length in enumerate(each) if length == 1] for each in (shape, places.shape)
    ]
    if len(singles[0]) == len(singles[1]) == 1:
        found[singles[1][0]] = axes[singles[0][0]]
    return tidy(found)


def element_name(name: Any, axes: Axes, shape: tuple[int, ...], place: int) -> str:
    """Name an element, as in cover[Mon, 2], by position on axes without distinct labels."""
    parts: list[Any] = []
    for k, at in enumerate(np.unravel_index(place, shape)):
        label = axis.labels[at] if axes and (axis := axes[k]) and axis.is_distinct else int(at)
        parts += label if isinstance(label, tuple) else [label]
    return f"{name}[{', '.join(map(str, parts))}]"
