"""An array of expressions, held as one linear form of nodes for each element."""

import math
import operator
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from numbers import Number
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError, WrongType
from .alignment import aligned
from .constants import Table, as_numpy
from .constants import numbers as numbers
from .forms import Forms
from .nodes import Block, LabelOrders, Op, Operation, Range, range_of, united
from .text import formulas

MAX_ELEMENTS = 200_000_000
# A form of more terms than this is long. Copies of long forms may have this many terms in all.
_LONG, _MOST_COPIED = 32, 4_000_000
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


def as_expression(given: Any) -> "Expression":
    if isinstance(given, Expression):
        return given
    if isinstance(given, list | tuple) and any(isinstance(item, Expression) for item in given):
        parts = broadcast(*given)
        return joined(parts).reshape(len(parts), *parts[0].shape)
    array = as_numpy(given, "A constant")
    if array.dtype == object and any(isinstance(item, Expression) for item in array.flat):
        return as_expression(list(array.flat)).reshape(array.shape)
    values = numbers(array if array.ndim else given)
    return Expression(Forms.constant(values.ravel()), values.shape, _NO_BLOCKS)


def joined(parts: Sequence["Expression"]) -> "Expression":
    """All their elements, as one vector."""
    forms, names = Forms.stacked([part.forms for part in parts]), parts[0].categories
    alike = all(part.categories == names for part in parts)
    return Expression(forms, (forms.size,), _blocks(parts), names if alike else None)


def _blocks(parts: Sequence["Expression"]) -> frozenset[Block]:
    return united([part.blocks for part in parts])


def broadcast(*given: Any) -> list["Expression"]:
    if len(given) == 2:
        given = aligned(*given), aligned(given[1], given[0])
    parts = [as_expression(item) for item in given]
    shapes = list(dict.fromkeys(part.shape for part in parts))
    if len(shapes) == 1:
        return parts
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise InputError(f"The shapes {listed} do not broadcast together.") from None
    if math.prod(shape) > MAX_ELEMENTS:
        raise InputError(f"The shape {shape} has more elements than the limit of {MAX_ELEMENTS:,}.")
    return [p if p.shape == shape else p.rearranged(np.broadcast_to, shape) for p in parts]


def operation(op: Op, *parts: "Expression", **options: Any) -> "Expression":
    block = Operation(op, tuple(part.forms for part in parts), _blocks(parts), **options)
    if not any(len(forms.nodes) for forms in block.operands):
        return Expression(Forms.constant(block.upper), parts[0].shape, block.inputs)
    return Expression(Forms.identity(block.first, block.size), parts[0].shape, frozenset([block]))


class Expression:
    """Make one with `binary`, `spin`, `integer`, `categorical` or `permutation`.

    It indexes, broadcasts and combines with arrays on either side as a NumPy array does.
    """

    __pandas_priority__ = 5000

    def __init__(
        self,
        forms: Forms,
        shape: Shape,
        blocks: frozenset[Block],
        categories: Sequence[Hashable] | None = None,
    ) -> None:
        self.forms, self.shape, self.blocks, self.categories = forms, shape, blocks, categories

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def labelled_axes(self) -> Sequence[Sequence[Hashable]] | None:
        """The labels along each axis, which arithmetic and indexing do not keep."""
        return None

    @cached_property
    def label_orders(self) -> LabelOrders:
        return united([block.label_orders for block in self.blocks])

    def range(self) -> Range:
        return range_of(self.forms.merged(), self.blocks)

    def _with(self, forms: Forms, shape: Shape | None = None) -> "Expression":
        return Expression(forms, self.shape if shape is None else shape, self.blocks)

    def rearranged(self, move: Callable[..., Any], *arguments: Any) -> "Expression":
        """With its elements moved as a NumPy function would move them."""
        try:
            places = np.asarray(move(self._places, *arguments))
        except ValueError as error:
            raise InputError(f"For an expression of shape {self.shape}: {error}.") from None
        source = self
        if places.size > self.size:
            length = len(self.forms.nodes) / self.size
            if length > _LONG and length * (places.size - self.size) > _MOST_COPIED:
                source = self._as_nodes
        forms = source.forms.taken(places.ravel())
        return Expression(forms, places.shape, source.blocks, self.categories)

    @cached_property
    def _places(self) -> Array:
        """Kept, as indexing in a loop must not count the elements each time."""
        return np.arange(self.size).reshape(self.shape)

    @cached_property
    def _as_nodes(self) -> "Expression":
        """So that x - x.mean() holds the mean once, and not once for each element."""
        return operation(Op.PRODUCT, self, as_expression(np.ones(self.shape)))

    def __getitem__(self, key: Any) -> "Expression":
        if any(isinstance(k, Expression) for k in (key if isinstance(key, tuple) else [key])):
            raise WrongType("An index cannot be an expression. For a table of numbers, use lookup.")
        return self.rearranged(operator.getitem, key)

    def reshape(self, *shape: Any) -> "Expression":
        return self.rearranged(np.ndarray.reshape, *shape)

    def ravel(self) -> "Expression":
        return self.reshape(self.size)

    flatten = ravel

    def transpose(self, *axes: Any) -> "Expression":
        return self.rearranged(np.ndarray.transpose, *axes)

    @property
    def T(self) -> "Expression":
        return self.transpose()

    def __len__(self) -> int:
        if not self.shape:
            raise WrongType("A scalar expression has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator["Expression"]:
        return map(self.__getitem__, range(len(self)))

    def _runs(self, axis: Any, keepdims: bool) -> tuple["Expression", Shape]:
        """With the elements of each reduction side by side, and the shape of the result."""
        try:
            wanted = range(self.ndim) if axis is None else axis
            axes = np.lib.array_utils.normalize_axis_tuple(wanted, self.ndim)
        except ValueError as error:
            raise InputError(f"For an expression of shape {self.shape}: {error}.") from None
        order = [*(k for k in range(self.ndim) if k not in axes), *sorted(axes)]
        shape = tuple(
            1 if k in axes else n for k, n in enumerate(self.shape) if keepdims or k not in axes
        )
        return self if order == sorted(order) else self.transpose(order), shape

    def sum(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Expression":
        runs, shape = self._runs(axis, keepdims)
        return self._with(runs.forms.grouped(math.prod(shape)), shape)

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Expression":
        total = self.sum(axis, keepdims=keepdims)
        return total / (self.size // max(total.size, 1))

    def _reduced(self, join: Callable[..., Any], axis: Any, keepdims: bool) -> "Expression":
        """As a balanced tree, so that a change to one element has a short way to go."""
        runs, shape = self._runs(axis, keepdims)
        if self.size == 0:
            if math.prod(shape) and join is not operator.mul:
                raise InputError(f"An expression of shape {self.shape} has no largest or smallest.")
            return self._with(Forms.constant(np.ones(math.prod(shape))), shape)
        runs, spare = runs.reshape(math.prod(shape), -1), []
        while (width := runs.shape[1]) > 1:
            spare += [runs[:, -1]] * (width % 2)
            runs = join(runs[:, : width // 2], runs[:, width // 2 : width // 2 * 2])
        return reduce(join, spare, runs[:, 0]).reshape(shape)

    def max(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Expression":
        return self._reduced(maximum, axis, keepdims)

    def min(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Expression":
        return self._reduced(minimum, axis, keepdims)

    def prod(self, axis: Any = None, out: None = None, keepdims: bool = False) -> "Expression":
        return self._reduced(operator.mul, axis, keepdims)

    def __add__(self, other: Any) -> "Expression":
        return _Sum(*broadcast(self, other))

    def __mul__(self, other: Any) -> "Expression":
        a, b = broadcast(self, other)
        if len(a.forms.nodes) and len(b.forms.nodes):
            return operation(Op.PRODUCT, *([a] if other is self else [a, b]))
        varying, fixed = (a, b) if len(a.forms.nodes) else (b, a)
        return Expression(varying.forms.scaled(fixed.forms.constants), a.shape, _blocks([a, b]))

    __radd__ = __add__

    def __rmul__(self, other: Any) -> "Expression":
        if hasattr(other, "tocsr") and type(other).__name__.endswith("matrix"):
            raise WrongType("* is ambiguous after a sparse matrix. Use @, or a sparse array.")
        return self * other

    def __neg__(self) -> "Expression":
        return self._with(
            self.forms._replace(values=-self.forms.values, constants=0 - self.forms.constants)
        )

    def __pos__(self) -> "Expression":
        return self

    def __sub__(self, other: Any) -> "Expression":
        return self + -as_expression(aligned(other, self))

    def __rsub__(self, other: Any) -> "Expression":
        return -self + as_expression(aligned(other, self))

    def __truediv__(self, other: Any) -> "Expression":
        return _numpy("divide", self, other)

    def __rtruediv__(self, other: Any) -> "Expression":
        return _numpy("divide", other, self)

    def __pow__(self, exponent: Any) -> "Expression":
        return _numpy("power", self, exponent)

    def __rpow__(self, base: Any) -> "Expression":
        return _numpy("power", base, self)

    def __mod__(self, other: Any) -> "Expression":
        raise WrongType("Expressions have no % or //. Use coldspin.lookup with a table of values.")

    __floordiv__ = __mod__

    def __abs__(self) -> "Expression":
        return operation(Op.ABS, self)

    def __matmul__(self, other: Any) -> "Expression":
        return _numpy("matmul", self, other)

    def __rmatmul__(self, other: Any) -> "Expression":
        return _numpy("matmul", other, self)

    def dot(self, other: Any) -> "Expression":
        return _numpy("dot", self, other)

    def _less(self, other: Any) -> "Expression":
        """The difference, where names stand for the numbers of categories."""
        if self.categories is None:
            return self - other
        known = {name: number for number, name in enumerate(self.categories)}
        if isinstance(other, Expression):
            if other.categories in (None, self.categories):
                return self - other
            return self - lookup([known.get(name, -1) for name in other.categories or ()], other)
        other = aligned(other, self)
        single = isinstance(other, tuple) and other in self.categories
        names = np.fromiter([other], object).reshape(()) if single else np.asarray(other, object)
        if any(isinstance(name, Expression) for name in names.flat):
            return self._less(as_expression(other))
        if not any(isinstance(name, Number) for name in known):  # Then a number is no name.
            known |= {number: number for number in range(len(known))}
        for name in names.flat:
            if name not in known:
                listed = shown(list(self.categories))
                raise InputError(f"{shown(name)} is not among the categories {listed}.")
        return self - np.reshape([known[name] for name in names.flat], names.shape)

    def __eq__(self, other: Any) -> "Comparison":  # type: ignore[override]
        return Comparison(self._less(other), "==")

    def __ne__(self, other: Any) -> "Comparison":  # type: ignore[override]
        return Comparison(self._less(other), "!=")

    def __le__(self, other: Any) -> "Comparison":
        return Comparison(self._less(other), "<=")

    def __ge__(self, other: Any) -> "Comparison":
        return Comparison(self._less(other), ">=")

    def __lt__(self, other: Any) -> "Comparison":
        return Comparison(self._less(other), "<")

    def __gt__(self, other: Any) -> "Comparison":
        return Comparison(self._less(other), ">")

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

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> "Comparison":
        return _condition(self) == 0

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        """The elements as objects, which is all that the @ of pandas can work with."""
        if dtype not in (None, object):
            raise WrongType(_NO_VALUE)
        # SciPy's sparse arrays hand an operator over only if they get one opaque object.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("scipy.sparse"):
            return np.empty((), object)
        elements = self.ravel() if self.shape else [self]
        return np.fromiter(elements, object, self.size).reshape(self.shape)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        suffix = "" if method == "__call__" else f".{method}"
        return _numpy(ufunc.__name__ + suffix, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        return _numpy(function.__name__, *inputs, **options)

    def __repr__(self) -> str:
        return f"<Expression: {formulas(self.forms, self.shape, self.blocks)}>"


class _Sum(Expression):
    """Added up on first use, so that a loop of additions copies each term once."""

    categories = None

    def __init__(self, a: Expression, b: Expression) -> None:
        if _pending(a) < _pending(b):
            a, b = b, a
        self.shape, self._last = a.shape, Expression(b.forms, b.shape, b.blocks)
        self._earlier, self.pending = a, _pending(a) + 1
        self.label_orders = united([a.label_orders, b.label_orders])

    def __getattr__(self, name: str) -> Any:
        if name not in ("forms", "blocks"):
            raise AttributeError(name)
        parts, link = [self._last], self._earlier
        while isinstance(link, _Sum) and link.pending:
            parts.append(link._last)
            link = link._earlier
        parts = [link, *reversed(parts)]
        forms = Forms.added([part.forms for part in parts])
        # A recurrence such as s = s + s / 10 would otherwise double its terms at each step.
        self.forms = forms.merged() if len(forms.nodes) > _LONG * forms.size else forms
        self.blocks, self.pending = _blocks(parts), 0
        del self._earlier, self._last
        return vars(self)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.forms, self.shape, self.blocks)


def _pending(expression: Expression) -> int:
    return expression.pending if isinstance(expression, _Sum) else 0


class Comparison(Expression):
    """Worth 0 or 1 in an expression, and a constraint in `subject_to`. `&`, `|` and `~` join
    them."""

    def __init__(
        self, difference: Expression, sense: str, names: Sequence[Hashable] | None = None
    ) -> None:
        self.difference, self.sense, self.names = difference, sense, names
        self.shape, self.categories = difference.shape, None

    def __getattr__(self, name: str) -> Any:
        """Its nodes are made on first use, as a constraint mostly needs none."""
        if name not in ("forms", "blocks"):
            raise AttributeError(name)
        turned = -self.difference if self.sense in (">=", "<") else self.difference
        value = operation(Op.EQUAL if self.sense in ("==", "!=") else Op.AT_MOST, turned)
        value = 1 - value if self.sense in ("!=", "<", ">") else value
        self.forms, self.blocks = value.forms, value.blocks
        return vars(self)[name]

    def rearranged(self, move: Callable[..., Any], *arguments: Any) -> "Comparison":
        moved = Comparison(self.difference.rearranged(move, *arguments), self.sense)
        value = super().rearranged(move, *arguments)
        moved.forms, moved.blocks = value.forms, value.blocks
        if self.names is not None:
            moved.names = [self.names[k] for k in np.ravel(move(self._places, *arguments))]
        return moved

    def any(self, axis: Any = None) -> "Comparison":
        return self.sum(axis) >= 1

    def all(self, axis: Any = None) -> "Comparison":
        return (1 - self).sum(axis) <= 0

    def named(self, names: Sequence[Hashable]) -> "Comparison":
        """With a name for each element, which `violations` then uses."""
        if len(names) != self.size:
            raise InputError(f"{len(names)} names are given for {self.size} constraints.")
        return Comparison(self.difference, self.sense, names)

    def as_rows(self) -> tuple[Expression, float, float]:
        """An expression, and the bounds that it keeps just where this holds."""
        strict = self.sense in ("<", ">")
        if self.sense == "!=" or (strict and not self.difference.range().whole.all()):
            return 1 - self, 0, 0
        return self.difference, *_BOUNDS[self.sense]

    def __invert__(self) -> "Comparison":
        return Comparison(self.difference, _OPPOSITES[self.sense])

    def __repr__(self) -> str:
        left = self.difference
        return f"<Comparison: {formulas(left.forms, self.shape, left.blocks, self.sense)}>"


def _condition(given: Any) -> Any:
    plain = not isinstance(given, Expression) and np.asarray(given).dtype == bool
    if not (plain or isinstance(given, Comparison)):
        raise WrongType(
            "&, | and ~ take comparisons. Put each in brackets, as in (x == 1) | (y == 2)."
        )
    return given


def _numpy(name: str, *arguments: Any, **options: Any) -> Any:
    from .numpy_calls import call  # It builds on this module.

    return call(name, arguments, options)


def maximum(first: Any, second: Any, *others: Any) -> Expression:
    """The larger of expressions or numbers, element by element."""
    larger = operation(Op.MAXIMUM, *broadcast(first, second))
    return reduce(maximum, others, larger)


def minimum(first: Any, second: Any, *others: Any) -> Expression:
    """The smaller of expressions or numbers, element by element."""
    return -maximum(*(-as_expression(item) for item in (first, second, *others)))


def _by_names(table: Any, indices: Sequence[Any]) -> Any:
    """With its axes in the order of the categories that index them."""
    names = [getattr(index, "categories", None) for index in indices]
    if isinstance(table, Mapping) and len(names) == 1 and names[0] is not None:
        for name in (name for name in names[0] if name not in table):
            raise InputError(f"A lookup's table has no entry for {shown(name)}.")
        return [table[name] for name in names[0]]
    for axis, (labels, own) in enumerate(zip(getattr(table, "axes", ()), names, strict=False)):
        if own is not None and tuple(labels) != own and set(own) <= set(labels):
            table = table.reindex(list(own), axis=axis)
    return table


def lookup(table: Any, *indices: Any) -> Expression:
    """`table[indices]`, for a table of numbers and an expression or array for each of its axes.

    A dict or a pandas table that has the names of an index's categories is read by name.
    """
    if isinstance(table, Expression):
        raise WrongType("A lookup's table must hold numbers, not be an expression.")
    values, flat = Table.of(_by_names(table, indices)), as_expression(0)
    if len(values.shape) != len(indices) or not indices:
        raise InputError(
            f"A lookup needs an index for each axis of its table, which has the shape "
            f"{values.shape}, but it has {len(indices)}."
        )
    for axis, index in enumerate(map(as_expression, indices)):
        (lower, upper, whole, _), length = index.range(), values.shape[axis]
        if not whole.all():
            raise InputError(f"Index {axis} of a lookup must be a whole number.")
        for k in np.flatnonzero((lower < 0) | (upper >= length))[:1]:
            raise InputError(
                f"Index {axis} of a lookup runs from {lower[k]:g} to {upper[k]:g}, which is "
                f"outside the table: that axis has the indices 0 to {length - 1}."
            )
        flat = flat * length + index
    return operation(Op.LOOKUP, flat, table=values)
