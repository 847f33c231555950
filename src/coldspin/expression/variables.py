"""Arrays of variables, and the columns that they take in a problem's states."""

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import shown, strict_keywords, whole_number
from ..errors import InputError
from ..extras import require
from .axes import Axes, Axis, Origin, axes_of, in_order_of, tidy
from .categories import Categorical
from .constants import as_numpy, infinities_in, numbers
from .domains import ENDLESS, Domains, Kind
from .expression import Expression
from .forms import Forms
from .lists import Lists
from .nodes import Block

MAX_VARIABLES = 100_000_000
MAX_VALUE = 2**31 - 1


class Variables(Block):
    """An array of variables. A label is `name` plus one from each axis or, unnamed, its axis's.

    `categories` has the names of the values: for all variables, or by place for some.
    """

    lists: Lists | None = None

    def __init__(
        self,
        name: Hashable | None,
        axes: Sequence[Sequence[Hashable]],
        kinds: Any,
        lower: Any,
        upper: Any,
        categories: Sequence[Hashable] | Mapping[int, Sequence[Hashable]] | None = None,
    ) -> None:
        self.name, self.axes, self.categories = name, axes, categories
        self.shape = tuple(map(len, axes))
        if (size := math.prod(self.shape)) > MAX_VARIABLES:
            raise InputError(f"{size:,} variables are more than the limit of {MAX_VARIABLES:,}.")
        try:
            kinds, lower, upper = (
                np.broadcast_to(a, self.shape).reshape(-1) for a in (kinds, lower, upper)
            )
        except ValueError:
            raise InputError(
                f"The bounds of {shown(name)} do not broadcast to its shape {self.shape}."
            ) from None
        is_whole = kinds != Kind.CONTINUOUS
        fits = np.maximum(np.abs(lower), np.abs(upper)) <= MAX_VALUE
        for place in np.flatnonzero(is_whole & ~fits)[:1]:
            raise InputError(
                f"The integer {self.title(place)} is unbounded, or has a bound beyond the limit of "
                f"{MAX_VALUE:,}. Give it a lower and an upper bound."
            )
        # A bound that misses a whole number by rounding alone means that number.
        least, most = (
            np.where(is_whole, inward(np.round(end.clip(-MAX_VALUE, MAX_VALUE), 9)), _endless(end))
            for end, inward in ((lower.astype(float), np.ceil), (upper.astype(float), np.floor))
        )
        for place in np.flatnonzero(~(least <= most) | (least == ENDLESS) | (most == -ENDLESS))[:1]:
            raise InputError(
                f"{self.title(place)} has empty bounds: no {'whole ' * bool(is_whole[place])}"
                f"number lies from {lower[place]:g} to {upper[place]:g}."
            )
        dtype = np.int64 if is_whole.all() else np.float64
        super().__init__(least.astype(dtype), most.astype(dtype), is_whole)
        self.kinds = kinds

    def label(self, place: int) -> Hashable:
        index = np.unravel_index(place, self.shape) if self.shape else ()
        parts = tuple(axis[int(k)] for axis, k in zip(self.axes, index, strict=True))
        return parts[0] if self.name is None else (self.name, *parts) if parts else self.name

    def labels(self) -> Iterable[Hashable]:
        if self.name is None or not self.axes:
            return self.axes[0] if self.axes else [self.name]
        return itertools.product([self.name], *self.axes)

    def title(self, place: int) -> str:
        """Name one variable as a user would write it."""
        label = self.label(place)
        if self.name is None or not isinstance(label, tuple) or not self.axes:
            return str(label)
        return f"{self.name}[{', '.join(map(str, label[1:]))}]"

    def subject(self, place: int) -> str:
        """Name what a constraint on one variable is about."""
        return self.title(place)

    def codes(self, axes: Axes = ()) -> Expression:
        """Return the values that these variables have in a state."""
        return Expression(
            Forms.identity(self.first, self.size), self.shape, frozenset([self]), axes
        )

    def expression(self, axes: Axes = ()) -> Expression:
        made = self.codes(axes)
        if isinstance(self.categories, tuple):
            made = Categorical.of(made, self.categories)
        made.declared = self
        return made

    def is_like(self, other: "Variables") -> bool:
        """Return whether both declare the same variables, with the same values in one order."""
        return (
            list(map(tuple, self.axes)) == list(map(tuple, other.axes))
            and self.categories == other.categories
            and all(map(np.array_equal, (self.lower, self.upper), (other.lower, other.upper)))
        )

    def __str__(self) -> str:
        kinds = [Kind(kind).name.lower() for kind in np.unique(self.kinds)]
        text = " or ".join(kinds).replace("category", "categorical")
        text = f"{text} {self.name or ''}".strip() + f", shape {self.shape}" * bool(self.shape)
        if isinstance(self.categories, tuple):
            return f"{text}, values {shown(list(self.categories))}"
        if "continuous" in kinds:
            least, most = as_infinite(np.array([self.lower.min(), self.upper.max()]))
            return f"{text}, from {least:g} to {most:g}"
        if {"integer", "category"} & {*kinds}:
            return f"{text}, from {self.lower.min()} to {self.upper.max()}"
        return text


def _endless(bounds: Array) -> Array:
    """Take bounds from 1e20 on as infinite, as solvers and their files do."""
    return np.where(np.abs(bounds) >= 1e20, np.sign(bounds) * ENDLESS, bounds)


def as_infinite(bounds: Array) -> Array:
    return np.where(np.abs(bounds) >= 1e20, np.copysign(np.inf, bounds), bounds)


def _distinct(given: Any, what: str) -> Sequence[Hashable]:
    if isinstance(given, range):
        return given
    try:
        names = tuple(given.tolist() if isinstance(given, np.ndarray) else given)
        repeated = [name for name, count in Counter(names).items() if count > 1]
    except TypeError:
        names, repeated = None, []
    if names is None or isinstance(given, str | bytes | set | frozenset):
        raise InputError(f"{what} must be a count or a list of labels, not {shown(given)}.")
    if repeated:
        raise InputError(f"{what} has {shown(repeated[0])} more than once.")
    return names


class _Frame(NamedTuple):
    """The axes of a declaration: each one's labels or positions, and the labels to match by."""

    labels: list[Sequence[Hashable]]
    axes: Axes

    def declare(self, name: str, *description: Any) -> Expression:
        return Variables(name, self.labels, *description).expression(self.axes)


def frame_of(name: Any, shape: Any) -> _Frame:
    """Read a shape. A tuple has an entry for each axis, unless all text. All else is one axis."""
    if not isinstance(name, str) or not name:
        raise InputError(f"A variable's name must be text, not {shown(name)}.")
    given = () if shape is None else shape if isinstance(shape, tuple) else (shape,)
    if given is shape and given and all(isinstance(label, str) for label in given):
        given = (shape,)
    what, labels, axes = f"An axis of {name!r}", list[Sequence[Hashable]](), list[Axis | None]()
    for each in given:
        is_count = isinstance(each, int | float | np.number)
        labels.append(
            own := range(whole_number(what, each, 0, MAX_VARIABLES))
            if is_count
            else _distinct(each, what)
        )
        index = each if hasattr(each, "get_loc") else None
        if hasattr(each, "to_numpy") and index is None:  # A column's name names the axis.
            index = require("pandas").Index(each, tupleize_cols=False)
        axes.append(None if own == range(len(own)) else Axis(Origin(own, index)))
    return _Frame(labels, tidy(axes))


@strict_keywords
def binary(name: str, shape: Any = ()) -> Expression:
    """Declare bits. `shape` has a length or a list of labels for each axis; () makes a scalar."""
    return frame_of(name, shape).declare(name, Kind.BINARY, 0, 1)


@strict_keywords
def spin(name: str, shape: Any = ()) -> Expression:
    """Declare variables that are -1 or +1."""
    return frame_of(name, shape).declare(name, Kind.SPIN, -1, 1)


@strict_keywords
def integer(name: str, shape: Any = (), lower: Any = 0, upper: Any = None) -> Expression:
    """Declare integers from `lower` to `upper`, which are numbers, arrays or pandas objects."""
    return _bounded(name, shape, Kind.INTEGER, lower, upper)


@strict_keywords
def continuous(name: str, shape: Any = (), lower: Any = 0, upper: Any = None) -> Expression:
    """Declare amounts, with bounds as for `integer`. None or infinity means no bound.

    They must enter linearly once the discrete variables are fixed. That includes `abs`, a convex
    maximum, a product with a discrete variable, and `amount > 0` as a fixed charge.
    """
    return _bounded(name, shape, Kind.CONTINUOUS, lower, upper)


def _bounded(name: str, shape: Any, kind: Kind, lower: Any, upper: Any) -> Expression:
    frame, bounds = frame_of(name, shape), []
    for bound, none in (lower, -math.inf), (upper, math.inf):
        given = as_numpy(none if bound is None else bound, what := f"A bound of {name!r}")
        given = in_order_of(frame.axes, given, axes_of(bound))
        # Infinite bounds pass, so that the error from `Variables` can name the element.
        bounds.append(numbers(given, what) if infinities_in(given) is None else given)
    return frame.declare(name, kind, *bounds)


@strict_keywords
def categorical(name: str, shape: Any = (), values: Any = None) -> Expression:
    """Declare choices among `values`: a count, or a list of names or numbers.

    A number is worth its value in arithmetic. Any other choice is worth its place in the list,
    which `.codes` gives for all.
    """
    frame, what = frame_of(name, shape), f"values of {name!r}"
    names = (
        None if isinstance(values, int | np.integer) else tuple(_distinct(values, f"The {what}"))
    )
    count = whole_number(
        f"The number of {what}", values if names is None else len(names), 1, MAX_VALUE
    )
    return frame.declare(name, Kind.CATEGORY, 0, count - 1, names)


@strict_keywords
def permutation(name: str, shape: Any) -> Expression:
    """Declare an ordering of 0 to length - 1. With several axes, the last is permuted."""
    if not (frame := frame_of(name, shape)).labels:
        raise InputError(f"The permutation {name!r} needs a length.")
    return frame.declare(name, Kind.PERMUTATION, 0, max(len(frame.labels[-1]) - 1, 0))


def labelled(
    labels: Sequence[Hashable],
    kinds: Any,
    lower: Any,
    upper: Any,
    categories: Mapping[int, Sequence[Hashable]] | None = None,
) -> Expression:
    """Declare a vector of variables with any labels, for files and other libraries' models.

    Kinds and bounds are single or one for each. `categories` names the values of some places.
    If the kind is PERMUTATION, the whole vector is one.
    """
    return Variables(None, [labels], kinds, lower, upper, categories).expression()


def named_twice(what: str, name: Hashable) -> InputError:
    return InputError(f"2 {what} are named {shown(name)}. Give each its own name.")


class Layout(Sequence[Hashable]):
    """The label of each column. Arrays of variables stand in the order in which they were made."""

    def __init__(self, blocks: Iterable[Variables]) -> None:
        self.blocks = sorted(blocks, key=lambda block: block.first)
        self.offsets = np.cumsum([0, *(block.size for block in self.blocks)])
        self._by_name = {block.name or block.first: k for k, block in enumerate(self.blocks)}
        if len(self.blocks) > 1 and any(block.name is None for block in self.blocks):
            for label, count in Counter(self).most_common(1):
                if count > 1:
                    raise named_twice("variables", label)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def __iter__(self) -> Iterator[Hashable]:
        return itertools.chain.from_iterable(block.labels() for block in self.blocks)

    def _locate(self, column: int) -> tuple[Variables, int]:
        number = int(np.searchsorted(self.offsets, column, "right")) - 1
        return self.blocks[number], column - int(self.offsets[number])

    def __getitem__(self, column: Any) -> Any:
        if isinstance(column, slice):
            return [self[k] for k in range(len(self))[column]]
        block, place = self._locate(range(len(self))[column])
        return block.label(place)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def title(self, column: int) -> str:
        block, place = self._locate(column)
        return block.title(place)

    def subject(self, column: int) -> str:
        block, place = self._locate(column)
        return block.subject(place)

    def offset_of(self, block: Variables) -> int:
        number = self._by_name.get(block.name or block.first)
        if number is None:
            raise InputError(f"{shown(block.name)} is not a variable of the problem.")
        own = self.blocks[number]
        if own != block and not own.is_like(block):
            raise InputError(
                f"The problem's {shown(block.name)} has another shape or bounds, or other labels "
                "or values."
            )
        return int(self.offsets[number])

    def expression(self, columns: Array) -> Expression:
        """Return a vector of what the variables in these columns are worth in arithmetic."""
        numbers = np.searchsorted(self.offsets, columns, "right") - 1
        forms = Forms.of_nodes(columns + self._shifts[numbers])
        blocks = {number: self.blocks[number] for number in np.unique(numbers).tolist()}
        found = Expression(forms, (len(columns),), frozenset(blocks.values()))
        for number, block in blocks.items():
            if isinstance(block.categories, tuple):
                own = numbers == number
                worths = block.expression().ravel()[
                    np.where(own, columns - self.offsets[number], 0)
                ]
                found = found * ~own + worths * own
        return found

    def columns_of(self, expression: Expression) -> Array | None:
        """Return the column of each element, or None unless each is one variable."""
        forms, blocks = expression.forms, sorted(expression.blocks, key=lambda block: block.first)
        if not ((forms.lengths == 1).all() and (forms.values == 1).all()) or forms.constants.any():
            return None
        owners = np.searchsorted([block.first for block in blocks], forms.nodes, "right") - 1
        columns = forms.nodes.copy()
        for owner in np.unique(owners).tolist():
            if not isinstance(block := blocks[owner], Variables):
                return None
            columns[owners == owner] += self.offset_of(block) - block.first
        return columns

    @cached_property
    def _shifts(self) -> Array:
        return np.array([block.first for block in self.blocks], np.int64) - self.offsets[:-1]

    @cached_property
    def domains(self) -> Domains:
        def joined(arrays: Iterable[Array]) -> Array:
            return np.concatenate([np.empty(0, np.int64), *arrays])

        kinds, lower, upper = (
            joined(getattr(b, a) for b in self.blocks) for a in ("kinds", "lower", "upper")
        )
        permutations = np.full(len(self), -1)
        for block, first in zip(self.blocks, self.offsets, strict=False):
            if block.size and block.kinds[0] == Kind.PERMUTATION:
                length = block.shape[-1]
                permutations[first : first + block.size] = (
                    first + np.arange(block.size) // length * length
                )
        placed = zip(self.blocks, self.offsets.tolist(), strict=False)
        lists = tuple(block.lists._replace(offset=first) for block, first in placed if block.lists)
        return Domains(kinds, lower, upper, permutations, lists)

    @cached_property
    def categories(self) -> dict[int, Sequence[Hashable]]:
        """The names of the values, for each column that has some."""
        found: dict[int, Sequence[Hashable]] = {}
        for block, first in zip(self.blocks, self.offsets.tolist(), strict=False):
            if isinstance(names := block.categories, Mapping):
                found |= {first + place: own for place, own in names.items()}
            elif names is not None:
                found |= dict.fromkeys(range(first, first + block.size), names)
        return found
