"""The algebraic model that a reader fills in: named variables, an objective and constraints."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from ...checks import shown
from ...errors import InputError
from ...expression.tolerance import settled
from .precision import OF_SOLVERS, Leeway

Number = float | Fraction
Name = Any
"""A variable's or row's name, which is text in a file and any label in dimod."""


def exact(value: Number) -> Number:
    """Return the decimal that the file wrote, so that 2.3 - 0.3 is 2."""
    return Fraction(repr(value)) if isinstance(value, float) and math.isfinite(value) else value


def plain(value: Number) -> float:
    """Return a whole value as an int, and another as a float. A huge one raises OverflowError."""
    rounded = float(value)
    return int(value) if rounded.is_integer() and value % 1 == 0 else rounded


def ends_of(sense: str, bound: float) -> tuple[float, float]:
    """Return the bounds of a row with this sense: "<=", ">=" or else an equality."""
    return -math.inf if sense == "<=" else bound, math.inf if sense == ">=" else bound


class Sum(NamedTuple):
    terms: dict[Name, float]
    products: Sequence[tuple[Name, Name, float]]
    constant: Number


class Row(NamedTuple):
    """A constraint lower <= terms + products <= upper, perhaps only if a bit has a given value."""

    name: Name
    terms: dict[Name, float]
    lower: Number
    upper: Number
    condition: tuple[Name, int] | None = None
    products: Sequence[tuple[Name, Name, float]] = ()
    penalty: tuple[float, int] | None = None
    """The weight and power of a soft row, which costs weight * violation ** power."""

    @property
    def is_plain(self) -> bool:
        """Whether the row is linear and always required."""
        return not (self.condition or self.products or self.penalty)

    def sides(self) -> dict[str, Number]:
        """Return the row's finite bounds by their sense: "==", ">=" or "<="."""
        ends = (
            {"==": self.lower} if self.lower == self.upper else {">=": self.lower, "<=": self.upper}
        )
        return {sense: bound for sense, bound in ends.items() if abs(bound) != math.inf}


class Gap(NamedTuple):
    """A constraint that a variable is not strictly between `lower` and `upper`."""

    name: str
    variable: Name
    lower: float
    upper: float


class OrderedSet(NamedTuple):
    """A set in which at most `kind` members are not zero, and two such must be neighbours."""

    name: str | None
    kind: int
    members: list[str]


class Extremum(NamedTuple):
    """A constraint that `result` is the largest (OR) or least (AND) of operands and constants."""

    name: str | None
    largest: bool
    result: str
    operands: list[str]
    constants: list[float]
    logical: bool
    """Whether the file says OR or AND, which need bits."""


@dataclass
class Model:
    line_of: Callable[[str], int] | None = None
    """A function that gives the line on which the file first names a variable."""
    maximize: bool = False
    objective: Sum = field(default_factory=lambda: Sum({}, [], 0))
    variables: dict[Name, float] = field(default_factory=dict)
    """The variables' names as keys, in the order of their first use. The values mean nothing."""
    integers: set[Name] = field(default_factory=set)
    binaries: set[Name] = field(default_factory=set)
    spins: set[Name] = field(default_factory=set)
    """The variables that are -1 or +1. Like `binaries`, they are also in `integers`."""
    semis: set[Name] = field(default_factory=set)
    """The variables that may be 0 as well as within their bounds."""
    lower: dict[Name, float] = field(default_factory=dict)
    upper: dict[Name, float] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    sets: list[OrderedSet] = field(default_factory=list)
    extrema: list[Extremum] = field(default_factory=list)
    keeps_fixed_integers: bool = False
    """Whether an integer that its bounds fix gets a column all the same."""
    caps_integers: bool = False
    """Whether an integer without a bound gets the widest there is, and is not refused."""
    leeway: Leeway = OF_SOLVERS

    def bounds(self, name: Name) -> tuple[float, float]:
        lower, upper = self.stated_bounds(name)
        return (min(lower, 0), max(upper, 0)) if name in self.semis else (lower, upper)

    def stated_bounds(self, name: Name) -> tuple[float, float]:
        lower, upper = self.lower.get(name, 0), self.upper.get(name, math.inf)
        if name in self.binaries:
            if lower == 0 and upper >= 1:
                return 0, 1
            lower, upper = max(lower, 0), min(upper, 1)
        if name in self.integers:
            lower = math.ceil(settled(lower)) if math.isfinite(lower) else lower
            upper = math.floor(settled(upper)) if math.isfinite(upper) else upper
        if lower > upper or lower == math.inf or upper == -math.inf:
            raise self.refusal(name, "has no value within its bounds.")
        return lower, upper

    def refusal(self, name: Name, cause: str) -> InputError:
        start = f"line {self.line_of(name)}: variable" if self.line_of else "Variable"
        return InputError(f"{start} {shown(name)} {cause}")
