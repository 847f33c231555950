"""An array of expressions, held as one linear form of nodes for each element."""

import math
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import repeat
from typing import Any, Self

import numpy as np

from ..arrays import Array
from ..errors import InputError, WrongType
from .axes import Axes, Axis, axes_of, matched, mismatch, moved_axes, tidy
from .constants import as_numpy, infinities_in, numbers
from .forms import Forms
from .grouping import Groups
from .indexing import Locator, selection
from .nodes import Block, Ends, Op, Operation, Range, range_of, reachable, restored, united
from .text import formulas

MAX_ELEMENTS = 200_000_000
# A form of more terms than this is long. Copies of long forms may have this many terms in all.
_LONG, _MOST_COPIED = 32, 4_000_000
# Pickle takes a few frames of the stack for each block, so it can follow chains of this depth.
_DEEP = 30
_NO_BLOCKS = frozenset[Block]()
_NO_VALUE = (
    "An expression has no value until it is solved, and then result.value gives it. To index a "
    "table with one, use coldspin.lookup."
)
_OPPOSITES = {"==": "!=", "!=": "==", "<=": ">", ">": "<=", ">=": "<", "<": ">="}
_BOUNDS: dict[str, tuple[float, float]] = {
    **{"==": (0, 0), "<=": (-math.inf, 0), ">=": (0, math.inf)},
    **{"<": (-math.inf, -1), ">": (1, math.inf)},  # For whole numbers.
}
Shape = tuple[int, ...]
# The implementation of each NumPy function by its name. `numpy_calls` fills this in.
NUMPY_CALLS: dict[str, Callable[..., Any]] = {}


def holds_expressions(given: Any) -> bool:
    """Return whether a list, an array of objects or a pandas object has expressions in it."""
    if isinstance(given, list | tuple):
        kinds = set(map(type, given))
        if any(issubclass(kind, Expression) for kind in kinds):
            return True
        is_nested = any(issubclass(kind, list | tuple) for kind in kinds)
        return is_nested and any(map(holds_expressions, given))
    items = np.asarray(given) if isinstance(given, np.ndarray) or axes_of(given) else np.empty(0)
    return items.dtype == object and any(isinstance(item, Expression) for item in items.flat)


def as_expression(given: Any) -> "Expression":
    if isinstance(given, Expression):
        return given
    if not isinstance(given, int | float) and holds_expressions(given):
        if not isinstance(given, list | tuple):
            items = np.asarray(given)
            return as_expression(list(items.flat)).reshape(items.shape).with_axes(axes_of(given))
        first, *_ = parts = broadcast(*given)
        stacked = joined(parts).reshape(len(parts), *first.shape)
        return stacked.with_axes(first.axes and (None, *first.axes))
    array = as_numpy(given, "A constant")
    values = numbers(array if array.ndim else given)
    return Expression(Forms.constant(values.ravel()), values.shape, _NO_BLOCKS, axes_of(given))


def joined(parts: Sequence["Expression"]) -> "Expression":
    """Concatenate all the elements of the parts into one vector."""
    check_size((sum(part.size for part in parts),))
    return parts[0]._joined(parts)


def _blocks(parts: Sequence["Expression"]) -> frozenset[Block]:
    return united([part.blocks for part in parts])


def check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise InputError(
            f"The shape {tuple(shape)} has more elements than the limit of {MAX_ELEMENTS:,}."
        )


def aligned(
    parts: Sequence["Expression"], axes: Sequence[int]
) -> tuple[list["Expression"], Axis | None]:
    """Match the labels along one axis of each part. It also returns the labels that they share.

    Data take the order of the variables, and later parts that of earlier ones.
    """
    found, shared, is_data = list(parts), None, False
    labelled = [k for k, part in enumerate(parts) if part.axes and part.axes[axes[k]]]
    for k in sorted(labelled, key=lambda k: parts[k].is_data):
        own, is_data = parts[k].axes[axes[k]], is_data or parts[k].is_data
        assert own is not None
        order, shared = (None, own) if shared is None else matched(shared, own, is_data)
        if order is not None:
            labels = list(parts[k].axes)
            labels[axes[k]] = shared
            places = parts[k]._places.take(order, axes[k])
            found[k] = parts[k]._taken(places).with_axes(tuple(labels))
    return found, shared


def broadcast(*given: Any) -> list["Expression"]:
    """Bring the operands to one shape, with the same labels in the same order."""
    parts = [as_expression(item) for item in given]
    shapes = list(dict.fromkeys(part.shape for part in parts))
    try:
        shape = shapes[0] if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        labelled = [p.axes[-1] for p in parts if p.axes and p.axes[-1] and p.shape[-1] > 1]
        if len(labelled) == 2 and len(labelled[0].labels) != len(labelled[1].labels):
            raise mismatch(*labelled) from None
        listed = " and ".join(map(str, shapes))
        raise InputError(f"The shapes {listed} do not broadcast together.") from None
    check_size(shape)
    axes: list[Axis | None] = []
    for k in range(-len(shape), 0) if any(part.axes for part in parts) else ():
        full = [n for n, p in enumerate(parts) if p.ndim >= -k and p.shape[k] == shape[k]]
        moved, shared = aligned([parts[n] for n in full], [k] * len(full))
        axes.append(shared)
        for n, part in zip(full, moved, strict=True):
            parts[n] = part
    parts = [p if p.shape == shape else p._taken(np.broadcast_to(p._places, shape)) for p in parts]
    return [part.with_axes(tidy(axes)) for part in parts] if axes else parts


def operation(op: Op, *parts: "Expression", **options: Any) -> "Expression":
    block = Operation(op, tuple(part.forms for part in parts), _blocks(parts), **options)
    forms, blocks = Forms.identity(block.first, block.size), frozenset[Block]([block])
    if not any(len(forms.nodes) for forms in block.operands):
        forms, blocks = Forms.constant(block.upper), block.inputs
    return Expression(forms, parts[0].shape, blocks, parts[0].axes)


class Expression:
    """A symbolic array, built from `binary`, `spin`, `integer`, `categorical` or `permutation`.

    It indexes, broadcasts and combines with arrays on either side as a NumPy array does. Where
    both operands have labels on an axis, they are matched by label.
    """

    __pandas_priority__ = 5000
    # As a key of a dict, it names variables in `clamp` and `initial_states`.
    __hash__ = object.__hash__

    forms: Forms
    blocks: frozenset[Block]
    axes: Axes = ()
    categories: Sequence[Hashable] | None = None
    declared: Block | None = None
    """The block of variables, if this expression is one exactly as it was declared."""
    known: Ends | None = None
    """Bounds on the elements that are tighter than their terms would show."""

    def __init__(
        self, forms: Forms, shape: Shape, blocks: frozenset[Block], axes: Axes = ()
    ) -> None:
        self.forms, self.shape, self.blocks, self.axes = forms, shape, blocks, axes

    def __getattr__(self, name: str) -> Any:
        """Work out `forms` and `blocks` on first use, for the subclasses that put that off."""
        if name not in ("forms", "blocks"):
            raise AttributeError(f"An expression has no attribute {name!r}.")
        value = self._evaluated()
        self.forms, self.blocks = value.forms, value.blocks
        return vars(self)[name]

    def _evaluated(self) -> "Expression":
        return self

    def copied(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), declared=None, **changes)
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a deep expression's blocks first, or pickle would recurse down their chain."""
        blocks = self.source.blocks
        is_deep = max((block.depth for block in blocks), default=0) > _DEEP
        return restored, (reachable(blocks) if is_deep else (), *self.parts())

    def parts(self) -> tuple[type["Expression"], dict[str, Any]]:
        """Return the class and the attributes, without those that are only kept for speed."""
        return type(self), {k: v for k, v in vars(self).items() if k not in ("_places", "as_nodes")}

    @property
    def source(self) -> "Expression":
        """An expression of the same variables whose terms are at hand."""
        return self

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_data(self) -> bool:
        """Whether the expression has no variables at all."""
        return not self.source.blocks

    @property
    def codes(self) -> "Expression":
        """For categories, the place of each among its values, counted from 0."""
        return self

    def with_axes(self, axes: Axes) -> Self:
        return self if axes == self.axes else self.copied(axes=axes)

    @property
    def unlabelled(self) -> Self:
        """The expression without labels, so that it meets other operands by position."""
        return self.with_axes(())

    @property
    def loc(self) -> Locator["Expression"]:
        """An indexer by label, as in `x.loc["ann", "Mon"]` or `x.loc[frame.person]`."""
        return Locator(self)

    def groupby(self, by: Any = None, level: Any = None, axis: int = 0) -> Any:
        """Group the elements along an axis as pandas does, for `.sum()`, `.max()` and the like."""
        return Groups(self, by, level, axis)

    def axis_number(self, axis: Any) -> int:
        try:
            return np.lib.array_utils.normalize_axis_index(axis, self.ndim)
        except (ValueError, TypeError) as error:
            raise InputError(f"For an expression of shape {self.shape}: {error}.") from None

    def axis(self, number: int) -> Axis:
        """Return the labels along one axis, or else its positions."""
        return (self.axes and self.axes[number]) or Axis.of(range(self.shape[number]))

    def range(self) -> Range:
        return range_of(self.forms.merged(), self.blocks)

    def bounds(self) -> Ends:
        """Return the least and the most that each element can be, as far as is known."""
        (lower, upper), (least, most) = self.range()[:2], self.known or (-np.inf, np.inf)
        return np.maximum(lower, least), np.minimum(upper, most)

    def rearranged(self, move: Callable[..., Any], *arguments: Any, **flags: bool) -> "Expression":
        """Move the elements and their labels as the NumPy function `move` would move an array's."""
        try:
            places = np.asarray(move(self._places, *arguments))
        except ValueError as error:
            raise InputError(f"For an expression of shape {self.shape}: {error}.") from None
        moved = self._taken(places)
        return moved.with_axes(self.axes and moved_axes(self.axes, self.shape, places, **flags))

    def _taken(self, places: Array) -> "Expression":
        """Return the elements with these numbers, in the shape of `places` and with no labels."""
        source = self
        if places.size > self.size:
            check_size(places.shape)
            length = len(self.forms.nodes) / self.size
            if length > _LONG and length * (places.size - self.size) > _MOST_COPIED:
                source = self.as_nodes
        taken = Expression(source.forms.taken(flat := places.ravel()), places.shape, source.blocks)
        if self.known is not None:
            taken.known = self.known[0][flat], self.known[1][flat]
        return taken

    def _joined(self, parts: Sequence["Expression"]) -> "Expression":
        forms = Forms.stacked([part.forms for part in parts])
        return Expression(forms, (forms.size,), _blocks(parts))

    @cached_property
    def _places(self) -> Array:
        """The number of each element, cached so that indexing in a loop need not count them."""
        return np.arange(self.size).reshape(self.shape)

    @cached_property
    def as_nodes(self) -> "Expression":
        """The expression with one node for each element, so that x - x.mean() holds one mean."""
        return operation(Op.PRODUCT, self, as_expression(np.ones(self.shape)))

    def __getitem__(self, key: Any) -> "Expression":
        keys = key if type(key) is tuple else (key,)
        if all(type(each) is int for each in keys) and len(keys) == self.ndim:  # As in a loop.
            return self._taken(np.asarray(self._places[key]))
        if any(isinstance(each, Expression) for each in keys):
            return _numpy("__getitem__", self, keys)
        plain, axes = selection(key, self.axes, self.shape)
        arrays = [
            each.shape for each in plain if isinstance(each, np.ndarray) and each.dtype != bool
        ]
        try:
            check_size(np.broadcast_shapes(*arrays))
            places = np.asarray(self._places[plain])
        except (ValueError, TypeError) as error:
            raise InputError(f"For an expression of shape {self.shape}: {error}.") from None
        return self._taken(places).with_axes(axes if len(axes) == places.ndim else ())

    def __setitem__(self, key: Any, value: Any) -> None:
        raise WrongType("An expression cannot be changed. Use numpy.where, or give solve a clamp.")

    def reshape(self, *shape: Any) -> "Expression":
        return self.rearranged(np.ndarray.reshape, *shape)

    def ravel(self) -> "Expression":
        return self.reshape(self.size)

    flatten = ravel

    def transpose(self, *axes: Any) -> "Expression":
        return self.rearranged(np.ndarray.transpose, *axes)

    def moveaxis(self, source: int, destination: int) -> "Expression":
        return self.rearranged(np.moveaxis, source, destination)

    @property
    def T(self) -> "Expression":
        return self.transpose()

    def __len__(self) -> int:
        if not self.shape:
            raise WrongType("A scalar expression has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator["Expression"]:
        return map(self.__getitem__, range(len(self)))

    def runs(self, axis: Any, keepdims: bool) -> tuple["Expression", Shape, Axes]:
        """Put each reduction's elements side by side. Also return the result's shape and labels."""
        try:
            wanted = range(self.ndim) if axis is None else axis
            axes = np.lib.array_utils.normalize_axis_tuple(wanted, self.ndim)
        except (ValueError, TypeError) as error:
            raise InputError(f"For an expression of shape {self.shape}: {error}.") from None
        order = [*(k for k in range(self.ndim) if k not in axes), *sorted(axes)]
        kept = [k for k in range(self.ndim) if keepdims or k not in axes]
        shape = tuple(1 if k in axes else self.shape[k] for k in kept)
        labels = self.axes and tidy([None if k in axes else self.axes[k] for k in kept])
        runs = self if order == sorted(order) else self._taken(self._places.transpose(order))
        return runs, shape, labels

    def sum(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Expression":
        runs, shape, axes = self.runs(axis, keepdims)
        return Expression(runs.forms.grouped(math.prod(shape)), shape, runs.blocks, axes)

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Expression":
        total = self.sum(axis, keepdims=keepdims)
        return total / (self.size // max(total.size, 1))

    def _reduced(self, join: Callable[..., Any], axis: Any, keepdims: bool) -> "Expression":
        """Reduce as a balanced tree, so that a change to one element has a short way to go."""
        runs, shape, axes = self.runs(axis, keepdims)
        if self.size == 0:
            if math.prod(shape) and join is not operator.mul:
                raise InputError(f"An expression of shape {self.shape} has no largest or smallest.")
            return Expression(Forms.constant(np.ones(math.prod(shape))), shape, self.blocks, axes)
        runs, spare = runs.unlabelled.reshape(math.prod(shape), -1), []
        while (width := runs.shape[1]) > 1:
            spare += [runs[:, -1]] * (width % 2)
            runs = join(runs[:, : width // 2], runs[:, width // 2 : width // 2 * 2])
        return reduce(join, spare, runs[:, 0]).reshape(shape).with_axes(axes)

    def max(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Expression":
        return self._reduced(maximum, axis, keepdims)

    def min(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Expression":
        return self._reduced(minimum, axis, keepdims)

    def prod(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Expression":
        return self._reduced(operator.mul, axis, keepdims)

    def any(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Comparison":
        return truth_of(self).sum(axis, keepdims=keepdims) >= 1

    def all(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Comparison":
        return (1 - truth_of(self)).sum(axis, keepdims=keepdims) <= 0

    def cumsum(self, axis: int | None = None) -> "Expression":
        return _numpy("cumsum", self, axis)

    def argsort(self, axis: int | None = -1, kind: str | None = None) -> "Expression":
        return _numpy("argsort", self, axis)

    def __add__(self, other: Any) -> "Expression":
        a, b = broadcast(self, other)
        total = Sum(a, b)
        if a.known or b.known:
            total.known = tuple(map(np.add, a.bounds(), b.bounds()))  # type: ignore[assignment]
        return total

    def __mul__(self, other: Any) -> "Expression":
        a, b = broadcast(self, other)
        if len(a.forms.nodes) and len(b.forms.nodes):
            return operation(Op.PRODUCT, *([a] if other is self else [a, b]))
        varying, fixed = (a, b) if len(a.forms.nodes) else (b, a)
        factors = fixed.forms.constants
        product = Expression(varying.forms.scaled(factors), a.shape, _blocks([a, b]), a.axes)
        if varying.known:
            ends = factors * np.array(varying.known)
            product.known = ends.min(axis=0), ends.max(axis=0)
        return product

    __radd__ = __add__

    def __rmul__(self, other: Any) -> "Expression":
        if hasattr(other, "tocsr") and type(other).__name__.endswith("matrix"):
            raise WrongType("* is ambiguous after a sparse matrix. Use @, or a sparse array.")
        return self * other

    def __neg__(self) -> "Expression":
        forms = self.forms._replace(values=-self.forms.values, constants=0 - self.forms.constants)
        negated = Expression(forms, self.shape, self.blocks, self.axes)
        negated.known = self.known and (-self.known[1], -self.known[0])
        return negated

    def __pos__(self) -> "Expression":
        return self

    def __sub__(self, other: Any) -> "Expression":
        return self + -as_expression(other)

    def __rsub__(self, other: Any) -> "Expression":
        return -self + other

    def __truediv__(self, other: Any) -> "Expression":
        return _numpy("divide", self, other)

    def __rtruediv__(self, other: Any) -> "Expression":
        return _numpy("divide", other, self)

    def __pow__(self, exponent: Any) -> "Expression":
        return _numpy("power", self, exponent)

    def __rpow__(self, base: Any) -> "Expression":
        return _numpy("power", base, self)

    def __mod__(self, other: Any) -> "Expression":
        return _numpy("remainder", self, other)

    def __rmod__(self, other: Any) -> "Expression":
        return _numpy("remainder", other, self)

    def __floordiv__(self, other: Any) -> "Expression":
        return _numpy("floor_divide", self, other)

    def __rfloordiv__(self, other: Any) -> "Expression":
        return _numpy("floor_divide", other, self)

    def __abs__(self) -> "Expression":
        return operation(Op.ABS, self)

    def __matmul__(self, other: Any) -> "Expression":
        return _numpy("matmul", self, other)

    def __rmatmul__(self, other: Any) -> "Expression":
        return _numpy("matmul", other, self)

    def dot(self, other: Any) -> "Expression":
        return _numpy("dot", self, other)

    def _compared(self, other: Any, sense: str) -> "Comparison":
        return Comparison(self - self._with_finite(other, (-1, 1)), sense)

    def _with_finite(self, other: Any, signs: Sequence[int]) -> Any:
        """Replace `other`'s infinities of these signs by numbers that `self` cannot reach."""
        is_finite = isinstance(other, Expression | int) or holds_expressions(other)
        if is_finite or (values := infinities_in(other)) is None:
            return other
        beyond = 2 * np.ceil(np.abs(self.range()[:2]).max(initial=0)) + 1
        for sign in signs:
            values = np.where(values == sign * np.inf, sign * beyond, values)
        return as_expression(values).with_axes(axes_of(other))

    def __eq__(self, other: Any) -> "Comparison":  # type: ignore[override]
        return self._compared(other, "==")

    def __ne__(self, other: Any) -> "Comparison":  # type: ignore[override]
        return self._compared(other, "!=")

    def __le__(self, other: Any) -> "Comparison":
        return self._compared(other, "<=")

    def __ge__(self, other: Any) -> "Comparison":
        return self._compared(other, ">=")

    def __lt__(self, other: Any) -> "Comparison":
        return self._compared(other, "<")

    def __gt__(self, other: Any) -> "Comparison":
        return self._compared(other, ">")

    def __bool__(self) -> bool:
        raise WrongType(
            "An expression has no truth value until it is solved. Write a <= x <= b as two "
            "comparisons, use & and | for 'and' and 'or', and coldspin.maximum for max."
        )

    def __float__(self) -> float:
        raise WrongType(_NO_VALUE)

    def __index__(self) -> int:
        raise WrongType(_NO_VALUE)

    def __and__(self, other: Any) -> "Comparison":
        return _condition(self) + _condition(other) >= 2

    def __or__(self, other: Any) -> "Comparison":
        return _condition(self) + _condition(other) >= 1

    def __xor__(self, other: Any) -> "Comparison":
        return _condition(self) + _condition(other) == 1

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> "Comparison":
        is_clear, value = _condition(self) == 0, 1 - self
        is_clear.forms, is_clear.blocks = value.forms, value.blocks  # Then rows stay linear.
        return is_clear

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        """Return the elements as objects, which is all that the @ of pandas can work with."""
        if dtype not in (None, object):
            raise WrongType(_NO_VALUE)
        if self.axes:
            return np.broadcast_to(np.array(Unaligned()), self.shape).view(_Opaque)
        elements = np.fromiter(map(Element, repeat(self), range(self.size)), object, self.size)
        return elements.reshape(self.shape).view(_Opaque)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        suffix = "" if method == "__call__" else f".{method}"
        return _numpy(ufunc.__name__ + suffix, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        return _numpy(function.__name__, *inputs, **options)

    def __repr__(self) -> str:
        if self.declared is not None:
            return f"<Variables: {self.declared}>"
        shown = self.shown_as
        return f"<Expression: {formulas(shown.forms, self.shape, shown.blocks)}>"

    @property
    def shown_as(self) -> "Expression":
        """The expression that a result reports: this one, or its codes if it has no worth."""
        return self


class _Opaque(np.ndarray):
    """An array that looks like one object, so that SciPy's sparse arrays hand operators over.

    They keep this subclass, whereas pandas and `numpy.asarray` see the plain array beneath.
    """

    ndim = 0


class Element(Expression):
    """One element of an expression, as pandas computes with it. It is taken out on first use."""

    shape = ()

    def __init__(self, whole: Expression, place: int) -> None:
        self._whole, self._place = whole, place

    def _evaluated(self) -> Expression:
        return self._whole._taken(np.array(self._place))

    def _compared(self, other: Any, sense: str) -> "Comparison":
        return self._evaluated()._compared(other, sense)


class Unaligned:
    """A placeholder for a labelled expression's elements in a plain array. It refuses any use."""

    def __init__(self) -> None:
        self._error = WrongType(
            "pandas or NumPy would go by position here and lose the expression's labels. Put the "
            "expression first, as in x @ series or x @ frame.T, or else use x.unlabelled."
        )

    def refuse(self, *_: Any) -> Any:
        # NumPy's dot goes on calling after an error, which only a bare raise survives.
        raise self._error

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = refuse
    __truediv__ = __rtruediv__ = __eq__ = __le__ = __ge__ = __lt__ = __gt__ = __float__ = refuse


class Sum(Expression):
    """A sum that is added up on first use, so that a loop of additions copies each term once."""

    def __init__(self, a: Expression, b: Expression) -> None:
        self._is_data = a.is_data and b.is_data
        if _pending(a) < _pending(b):
            a, b = b, a
        self.shape, self.axes, self._last = a.shape, a.axes, Expression(b.forms, b.shape, b.blocks)
        self._earlier = a if _pending(a) else Expression(a.forms, a.shape, a.blocks)
        self.pending = _pending(a) + 1

    @property
    def is_data(self) -> bool:
        return self._is_data

    def _evaluated(self) -> Expression:
        parts, link = [self._last], self._earlier
        while isinstance(link, Sum) and link.pending:
            parts.append(link._last)
            link = link._earlier
        parts = [link, *reversed(parts)]
        forms = Forms.added([part.forms for part in parts])
        # A recurrence such as s = s + s / 10 would otherwise double its terms at each step.
        forms = forms.merged() if len(forms.nodes) > _LONG * forms.size else forms
        self.pending = 0
        del self._earlier, self._last
        return Expression(forms, self.shape, _blocks(parts))


def _pending(expression: Expression) -> int:
    return expression.pending if isinstance(expression, Sum) else 0


class Comparison(Expression):
    """A comparison of expressions: worth 0 or 1 in arithmetic, and a constraint in `subject_to`.
    `&`, `|`, `^` and `~` join comparisons and bits."""

    def __init__(
        self, difference: Expression, sense: str, names: Sequence[Hashable] | None = None
    ) -> None:
        self._difference, self.sense, self.names = difference, sense, names
        self.shape, self.axes = difference.shape, difference.axes

    @property
    def difference(self) -> Expression:
        """The expression that is compared with zero."""
        return self._difference.with_axes(self.axes)

    source = difference

    def _evaluated(self) -> Expression:
        """Make the comparison's nodes on first use, as a constraint mostly needs none."""
        turned = -self._difference if self.sense in (">=", "<") else self._difference
        value = operation(Op.EQUAL if self.sense in ("==", "!=") else Op.AT_MOST, turned)
        return 1 - value if self.sense in ("!=", "<", ">") else value

    def _taken(self, places: Array) -> "Comparison":
        moved = Comparison(self._difference._taken(places), self.sense)
        value = super()._taken(places)
        moved.forms, moved.blocks = value.forms, value.blocks
        if self.names is not None:
            moved.names = [self.names[k] for k in places.ravel()]
        return moved

    def named(self, names: Sequence[Hashable]) -> "Comparison":
        """Return the comparison with a name for each element, which `violations` then uses."""
        if len(names) != self.size:
            raise InputError(f"{len(names)} names are given for {self.size} constraints.")
        return Comparison(self.difference, self.sense, list(names))

    def as_rows(self) -> tuple[Expression, float, float]:
        """Return an expression, and bounds that it meets exactly where the comparison holds."""
        strict = self.sense in ("<", ">")
        if self.sense == "!=" or (strict and not self.difference.range().whole.all()):
            return 1 - self, 0, 0
        return self.difference, *_BOUNDS[self.sense]

    def __invert__(self) -> "Comparison":
        return Comparison(self.difference, _OPPOSITES[self.sense])

    def __repr__(self) -> str:
        left = self.difference
        return f"<Comparison: {formulas(left.forms, self.shape, left.blocks, self.sense)}>"


def _is_truth(given: Expression) -> bool:
    """Tell whether each element can only be 0 or 1."""
    if isinstance(given, Comparison):
        return True
    lower, upper = given.bounds()
    return bool((given.range().whole & (lower >= 0) & (upper <= 1)).all())


def truth_of(given: Any) -> Expression:
    """Return 1 where an element is not zero, as NumPy's logical functions take it."""
    given = as_expression(given)
    return given if _is_truth(given) else given != 0


def _condition(given: Any) -> Any:
    if isinstance(given, Expression):
        is_bit = given.categories is None and _is_truth(given)
    else:  # A number is refused, as it is what x == 1 | y would bring here.
        is_bit = np.asarray(given).dtype == bool
    if not is_bit:
        raise WrongType(
            "&, |, ^ and ~ take comparisons and bits. Put each comparison in brackets, as in "
            "(x == 1) | (y == 2)."
        )
    return given


def _numpy(name: str, *arguments: Any, **options: Any) -> Any:
    if "out" in options:
        raise WrongType("An array cannot hold an expression. Write a = a + x, not a += x.")
    if name not in NUMPY_CALLS:
        raise WrongType(
            f"numpy.{name} does not take an expression. For a function of a whole number, use "
            "coldspin.lookup with a table of its values."
        )
    try:
        return NUMPY_CALLS[name](*arguments, **options)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # The call itself was in order.
            raise
        raise WrongType(f"numpy.{name} does not take these arguments with an expression.") from None


def _extreme(sign: int, given: Sequence[Any]) -> Expression:
    """Return the largest of the operands for a sign of 1, and the smallest for -1."""
    first, *others = sorted(given, key=lambda item: not isinstance(item, Expression))
    found = as_expression(first)
    for other in others:
        a, b = broadcast(found, found._with_finite(other, (-sign,)))
        found = operation(Op.MAXIMUM, a, b) if sign > 0 else -operation(Op.MAXIMUM, -a, -b)
    return found


def maximum(first: Any, second: Any, *others: Any) -> Expression:
    """Return the larger of expressions or numbers, element by element."""
    return _extreme(1, (first, second, *others))


def minimum(first: Any, second: Any, *others: Any) -> Expression:
    """Return the smaller of expressions or numbers, element by element."""
    return _extreme(-1, (first, second, *others))
