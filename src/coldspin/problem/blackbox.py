"""An energy that only a Python function knows."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression.expression import Expression
from ..expression.graph import Graph
from ..expression.variables import Layout, Variables
from .coefficients import as_array, checked, unified
from .polynomial import Vartype

# The usual types of an answer, which need no further check, and the Python type of each.
_PLAIN: dict[type, type] = {float: float, np.float64: float, int: int, np.int64: int}


class Argument(NamedTuple):
    """An array of variables: its first column, its shape and the names of its categories."""

    first: int
    shape: tuple[int, ...]
    names: tuple[Hashable, ...] | None = None

    @property
    def _table(self) -> Array:
        """The names as an array: of numbers if they are all whole or all real."""
        names = self.names or ()
        is_plain = set(map(type, names)) in ({int}, {float})
        return np.array(names) if is_plain else np.fromiter(names, object)

    def of_rows(self, states: Array) -> Array:
        values = states[:, self.first : self.first + math.prod(self.shape)]
        values = values if self.names is None else self._table[values]
        return values.reshape(len(states), *self.shape)

    def reader(self) -> Callable[[Array], Any]:
        """Return a function for the array's values in one state, which Numba can compile too. A
        single value is a Python scalar."""
        (first, shape, names), end = self, self.first + math.prod(self.shape)
        if not shape:
            return (lambda s: int(s[first])) if names is None else lambda s: names[s[first]]
        if names is None and len(shape) == 1:
            return lambda s: s[first:end]
        if names is None:
            return lambda s: s[first:end].reshape(shape)
        table = self._table
        return lambda s: table[s[first:end]].reshape(shape)


def answers_of(values: Any, where: Callable[[int], str] = str, what: str = "energies") -> Array:
    """Return a function's values in a type that holds them exactly, or as floats if some failed."""
    if isinstance(values, np.ndarray) and values.dtype.kind != "O":
        failed = ~np.isfinite(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)
    else:
        failed = np.array(
            [isinstance(v, float | np.floating) and not math.isfinite(v) for v in values], bool
        )
    if not failed.any():
        return unified([checked(values, where, what)])[0]
    given = np.array(values, object)
    return np.where(failed, given, checked(np.where(failed, 0, given), where, what)).astype(float)


def declared(given: Any) -> list[Variables]:
    """Return the arrays of variables that a function takes."""
    arrays, blocks = given if isinstance(given, list | tuple) else [given], []
    for array in arrays:
        if not isinstance(array, Expression) or not isinstance(array.declared, Variables):
            raise InputError(
                "A function takes whole arrays of variables, as binary, spin, integer, categorical "
                f"and permutation return them, not {shown(array)}."
            )
        blocks.append(array.declared)
    return blocks


def arguments_in(layout: Layout, blocks: Sequence[Variables]) -> tuple[Argument, ...]:
    return tuple(
        Argument(layout.offset_of(b), b.shape, None if b.categories is None else (*b.categories,))
        for b in blocks
    )


@dataclass(frozen=True)
class UserFunction:
    """A wrapper that calls the user's function on bits or discrete values and checks the result.

    It gets the whole state, or else its `arguments`. NaN and infinities pass, as failures.
    """

    function: Callable[..., Any]
    vartype: Any
    vectorized: bool
    sign: int
    arguments: tuple[Argument, ...] | None = None

    def values_of(self, bits: Array) -> Array:
        # With int8, a harmless np.dot(s, s) ** 2 in the function would overflow.
        states = bits.astype(np.int64)
        return 2 * states - 1 if self.vartype == "spin" else states

    def _as_given(self, bits: Array) -> list[Any]:
        values = self.values_of(bits)
        if self.arguments is None:
            return [values]
        return [a.of_rows(values) if bits.ndim > 1 else a.reader()(values) for a in self.arguments]

    def caller(self) -> Callable[[Array], Any]:
        """Return the quickest way to call the function on the values of one state."""
        function, arguments = self.function, self.arguments or ()
        if [(len(a.shape), a.names) for a in arguments] in ([], [(1, None)]):
            return function
        readers = [each.reader() for each in arguments]
        return lambda values: function(*[read(values) for read in readers])

    def place(self, bits: Array) -> str:
        """Return the start of a sentence about the function's answer for one state."""
        given = (a.tolist() if isinstance(a, np.ndarray) else a for a in self._as_given(bits))
        return f"The function's value at {', '.join(map(shown, given))}"

    def of_one(self, bits: Array) -> float:
        return self.energy_of(self.function(*self._as_given(bits)), bits)

    def energy_of(self, value: Any, bits: Array) -> float:
        """Check the function's answer for one state."""
        if (plain := _PLAIN.get(type(value))) and -1e300 < (value := plain(value)) < 1e300:
            return self.sign * value
        array = as_array(value, "the function's value")
        if array.size != 1:
            raise InputError(
                f"{self.place(bits)} is {shown(value)}, but it must be one number. If the "
                "function takes rows of states, set vectorized=True."
            )
        return self.sign * answers_of(array.ravel(), lambda _: self.place(bits)).item()

    def of_rows(self, bits: Array) -> Array:
        array = as_array(self.function(*self._as_given(bits)), "the function's value")
        if array.shape not in ((len(bits),), (len(bits), 1)):
            raise InputError(
                f"A vectorized function must return one number for each of the {len(bits)} rows "
                f"that it is given, but it returned shape {array.shape}."
            )
        return self.sign * answers_of(array.ravel(), lambda k: self.place(bits[k]))


@dataclass(frozen=True)
class BlackBox:
    """A function of `n` units. If `free` is set, they are those columns of the bits `rest`.

    A `graph` has the domains and the constraints where bits and linear rows cannot state them.
    States are then values, not bits.
    """

    n: int
    user: UserFunction
    graph: Graph | None = None
    free: Array | None = field(default=None, compare=False)
    rest: Array | None = field(default=None, compare=False)

    num_terms = 0

    @property
    def vartype(self) -> Vartype:
        return self.user.vartype

    def restricted(self, free: Array, values: Array) -> "BlackBox":
        return replace(self, n=len(free), free=free, rest=(values > 0).view(np.int8))

    def _whole(self, bits: Array) -> Array:
        if self.rest is None:
            return bits
        whole = np.tile(self.rest, (*bits.shape[:-1], 1))
        whole[..., self.free] = bits
        return whole

    def conversion(self) -> Array:
        """Return the sources, scales and offsets that turn a state into the function's values."""
        zeros = self.user.values_of(self._whole(np.zeros(self.n, np.int8)))
        sources = np.zeros(len(zeros), np.int64)
        sources[slice(None) if self.free is None else self.free] = np.arange(self.n)
        ones = self.user.values_of(self._whole(np.ones(self.n, np.int8)))
        return np.array([sources, ones - zeros, zeros])

    def of_bits(self, bits: Array) -> float:
        """Return the energy of one state as methods hold it, if the function is not vectorised."""
        return self.user.of_one(self._whole(bits))

    def evaluate(self, states: Array) -> Array:
        bits = states if self.graph else (states > 0).view(np.int8)
        if self.user.vectorized and len(bits):
            return self.user.of_rows(self._whole(bits))
        return answers_of([self.of_bits(row) for row in bits])

    def failure(self, bits: Array, energy: float) -> str:
        """Return a sentence about a state whose energy is not finite."""
        return f"{self.user.place(self._whole(bits))} is {self.user.sign * energy}"
