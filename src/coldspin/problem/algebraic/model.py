"""What a reader fills in: named variables, an objective and constraints."""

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
"""Text in a file, and any label in dimod."""


def exact(value: Number) -> Number:
    """The decimal that the file wrote, so that 2.3 - 0.3 is 2."""
    return Fraction(repr(value)) if isinstance(value, float) and math.isfinite(value) else value


def plain(value: Number) -> float:
    """An int if it is whole, and otherwise a float. Past a float's range, OverflowError."""
    rounded = float(value)
    return int(value) if rounded.is_integer() and value % 1 == 0 else rounded


class Sum(NamedTuple):
    terms: dict[Name, float]
    products: Sequence[tuple[Name, Name, float]]
    constant: Number


class Row(NamedTuple):
    """lower <= terms and products <= upper, perhaps only if a bit has a certain value."""

    name: Name
    terms: dict[Name, float]
    lower: Number
    upper: Number
    condition: tuple[Name, int] | None = None
    products: Sequence[tuple[Name, Name, float]] = ()
    penalty: tuple[float, int] | None = None
    """A soft row costs this weight times this power of the amount by which it is broken."""

    @property
    def is_plain(self) -> bool:
        """Linear, and always required."""
        return not (self.condition or self.products or self.penalty)

    def sides(self) -> dict[str, Number]:
        """As comparisons with one bound each."""
        ends = (
            {"==": self.lower} if self.lower == self.upper else {">=": self.lower, "<=": self.upper}
        )
        return {sense: bound for sense, bound in ends.items() if abs(bound) != math.inf}


class OrderedSet(NamedTuple):
    """At most `kind` members are not zero, and two that are not must be neighbours."""

    name: str | None
    kind: int
    members: list[str]


class Extremum(NamedTuple):
    """`result` is the largest, or the least, of the operands and constants: OR, or AND."""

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
    """Where the file first names a variable."""
    maximize: bool = False
    objective: Sum = field(default_factory=lambda: Sum({}, [], 0))
    variables: dict[Name, float] = field(default_factory=dict)
    """The keys, in the order of their first use. The values mean nothing."""
    integers: set[Name] = field(default_factory=set)
    binaries: set[Name] = field(default_factory=set)
    spins: set[Name] = field(default_factory=set)
    """Both are among the integers."""
    lower: dict[Name, float] = field(default_factory=dict)
    upper: dict[Name, float] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    sets: list[OrderedSet] = field(default_factory=list)
    extrema: list[Extremum] = field(default_factory=list)
    keeps_fixed_integers: bool = False
    """Whether an integer that its bounds fix gets a column all the same."""
    leeway: Leeway = OF_SOLVERS

    def bounds(self, name: Name) -> tuple[float, float]:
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
