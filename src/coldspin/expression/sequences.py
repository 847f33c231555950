"""Ordered lists that share some items, as the stops of vehicles or the jobs of machines are."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import flag, shown, strict_keywords
from ..errors import InputError
from .axes import Axes
from .domains import Kind
from .expression import Expression, as_expression, broadcast
from .lists import Lists, Role
from .lookups import lookup
from .nodes import Op, Range
from .recurrences import grouped, joined_to, recurrence, relayed
from .variables import Variables, frame_of

MAX_ITEMS = 10_000
"""A search keeps the cost of each pair of items. With its copies, that then takes some 5 GB."""


class ListVariables(Variables):
    """The columns of some lists. A label is the name, the role, and the item or the list."""

    def __init__(
        self, name: str, items: Sequence[Hashable], owners: Sequence[Hashable], optional: bool
    ) -> None:
        self.lists: Lists = Lists(0, len(items), len(owners), optional)
        self._items, self._owners, upper = items, owners, self.lists.upper
        super().__init__(name, [range(len(upper))], Kind.SEQUENCE, 0, upper)

    def label(self, place: int) -> tuple[Any, ...]:
        role = Role(int(np.searchsorted(self.lists.widths.cumsum(), place, "right")))
        names = self._items if role < Role.FIRST else self._owners
        return self.name, role.name.lower(), names[place - self.lists.of(role).start]

    def labels(self) -> Iterable[Hashable]:
        for role in Role:
            names = self._items if role < Role.FIRST else self._owners
            yield from ((self.name, role.name.lower(), name) for name in names)

    def listed(self, columns: Array) -> list[list[Hashable]]:
        """Return the labels of each list's items, given the values of these variables."""
        return [[self._items[k] for k in own.tolist()] for own in self.lists.items(columns)]

    def title(self, place: int) -> str:
        return "{}.{}[{}]".format(*self.label(place))

    def subject(self, place: int) -> str:
        thing = "item" if place < self.lists.of(Role.FIRST).start else "list"
        return f"{thing} {self.label(place)[2]} of {self.name}"

    def is_like(self, other: Variables) -> bool:
        return other.lists == self.lists and list(self.labels()) == list(other.labels())

    def __str__(self) -> str:
        _, n, count, optional = self.lists
        return f"sequences {self.name}, {n} {'optional ' * optional}items in {count} lists"


class Links(Expression):
    """A whole run of columns that name items. Indexing an array by it needs no test of each."""

    lists: "Sequences"
    role: Role

    def picked(self, table: Expression) -> Expression:
        """Return `table[self]`, for a vector with an entry for each item and one for the depot."""
        lists, n, table = self.lists, self.lists.n, 1 * table.unlabelled
        before, after = lists.previous.unlabelled, lists.next.unlabelled
        if self.role in (Role.PREVIOUS, Role.NEXT):
            links = (before, after) if self.role == Role.PREVIOUS else (after, before)
            return relayed(table[:n], *links, table[n]).with_axes(self.axes)
        is_end = (before if self.role == Role.FIRST else after) == n
        found = lists.sum(table[:n] * is_end) + table[n] * (self == n)
        least, most = table.bounds()
        return found.copied(known=(np.full(self.size, least.min()), np.full(self.size, most.max())))


class Sequences:
    """Ordered lists that share the items 0 to n - 1, from `sequences`.

    Each attribute is an expression, in which n stands for the depot. An item that is left out has
    the owner `count` and the position 0, and is its own `previous` and `next`.
    """

    owner: Expression
    """The list that each item is in."""
    position: Expression
    """The place of each item in its list, from 0."""
    previous: Expression
    """The item before each item, or n."""
    next: Expression
    """The item after each item, or n."""
    included: Expression
    """Whether each item is in a list."""
    first: Expression
    """The first item of each list, or n."""
    last: Expression
    """The last item of each list, or n."""
    length: Expression
    """The number of items in each list."""

    def __init__(self, block: ListVariables, item_axes: Axes, list_axes: Axes) -> None:
        self.block, self.n, self.count = block, block.lists.n, block.lists.count
        for role in Role:
            own = block.codes()[block.lists.of(role)]
            axes = item_axes if role < Role.FIRST else list_axes
            if role in (Role.PREVIOUS, Role.NEXT, Role.FIRST, Role.LAST):
                own = Links(own.forms, own.shape, own.blocks)
                own.lists, own.role = self, role
            setattr(self, role.name.lower(), own.with_axes(axes))
        self._is_listed = self.included.unlabelled
        if not block.lists.optional:
            self.included = 0 * self.included + 1

    def _each(self, given: Any, like: Expression, what: str) -> Expression:
        """Return a value for each element of `like`, matched by label if both have labels."""
        if (values := as_expression(given)).shape not in ((), like.shape):
            thing = "item" if like is self.owner else "list"
            hint = " Leave the depot out." * (values.shape == (like.size + 1,) and thing == "item")
            raise InputError(
                f"{what} must have a value for each {thing} of {self.block.name!r}, which has "
                f"{like.size}, but the shape is {values.shape}.{hint}"
            )
        return 1 * broadcast(like, values)[1].unlabelled

    def sum(self, values: Any) -> Expression:
        """Return each list's sum of the `values` of its items, which are numbers or expressions."""
        values = self._each(values, self.owner, "The argument of sum")
        owners = self.owner.unlabelled
        if not self.block.lists.optional:  # A search takes items out for a moment.
            owners = owners + self.count * (1 - self._is_listed)
        lower, upper, whole, _ = values.range()
        ends = np.minimum(lower, 0).sum(), np.maximum(upper, 0).sum(), whole.all(), 0.0
        terms = grouped(Op.TERM, [as_expression(np.concatenate([values, owners]))])
        bounds = Range(*(np.full(self.count, end) for end in ends))
        totals = grouped(Op.TOTAL, [self.first.unlabelled], bounds)
        return joined_to(terms, totals).with_axes(self.first.axes)

    @strict_keywords
    def accumulate(self, function: Callable[..., Any], initial: Any = 0) -> Expression:
        """Return a value for each item that follows from that of the item before it.

        Args:
            function: It is called once, as `function(value, before, item)`, with vectors that
                have an element for each item. `value` is the result for the item `before` it, and
                `item` is `numpy.arange(n)`. For the first of a list, `before` is n.
            initial: The `value` for the first item: one for all lists, or one for each. It may be
                an expression.

        An item that is left out has the result 0.
        """
        if not callable(function):
            raise InputError(
                f"accumulate takes a function of (value, before, item), not {shown(function)}."
            )
        before, after, owners = (e.unlabelled for e in (self.previous, self.next, self.owner))
        if (start := as_expression(initial)).shape:
            start = as_expression(np.append(self._each(start, self.first, "initial"), 0))
            start = lookup(start.forms.constants, owners) if start.is_data else start[owners]

        def step(value: Expression) -> Expression:
            found = function(value, before, np.arange(self.n))
            return self._is_listed * self._each(found, self.owner, "The function of accumulate")

        return recurrence(step, start + 0 * before, before, after).with_axes(self.owner.axes)

    def assigned(self, given: Any, source: str) -> tuple[Array, Array]:
        """Return the places among the columns that these lists of items settle, and their values.

        Lists that lack some of the items, where none is optional, are the beginnings.
        """
        lists, name = self.block.lists, f"{source} for {self.block.name!r}"
        try:
            rows = [np.asarray(row) for row in given]
        except (TypeError, ValueError):
            rows = [np.asarray(None)]
        if any(row.ndim != 1 or (row.size and row.dtype.kind not in "iu") for row in rows):
            raise InputError(f"{name} must be lists of items' numbers, not {shown(given)}.")
        if len(rows) > self.count:
            raise InputError(f"{name} has {len(rows)} lists, but there are {self.count}.")
        items = np.concatenate([np.empty(0), *rows]).astype(np.int64)
        for item in items[(items < 0) | (items >= self.n)][:1].tolist():
            raise InputError(f"{name} has the item {item}, but they run from 0 to {self.n - 1}.")
        for item in np.flatnonzero(np.bincount(items) > 1)[:1].tolist():
            raise InputError(f"{name} has the item {item} more than once.")
        owners, keys = np.full((2, 1, self.n), self.count)
        owners[0, items] = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        keys[0, items] = np.arange(len(items))
        (values,) = lists.arranged(owners, keys)
        if lists.optional or len(items) == self.n:
            return np.arange(len(values)), values
        places = np.append(items, self.n + items)
        return places, values[places]

    def __repr__(self) -> str:
        return f"<Variables: {self.block}>"


@strict_keywords
def sequences(name: str, items: Any, count: Any = 1, optional: bool = False) -> Sequences:
    """Declare `count` ordered lists that share some `items`. Both are a number or labels.

    Each item is in exactly one list or, if `optional`, in one at most.
    """
    frames = [frame_of(name, (axis,)) for axis in (items, count)]
    for (labels, _), what in zip(frames, ("items", "lists"), strict=True):
        if not 1 <= len(labels[0]) <= MAX_ITEMS:
            raise InputError(
                f"{name!r} has {len(labels[0]):,} {what}, but sequences take 1 to {MAX_ITEMS:,}."
            )
    block = ListVariables(name, *(f.labels[0] for f in frames), flag("optional", optional))  # type: ignore[call-arg, arg-type]
    return Sequences(block, frames[0].axes, frames[1].axes)
