"""What a constraint comes to: functions that may define a variable, and relations."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ...expression.scalars import Scalar
from .parser import Call, Variable

Item = Variable | float


class Relation(NamedTuple):
    """That a form lies between two ends or, if `is_denied`, does not."""

    form: Scalar
    lower: float = -math.inf
    upper: float = math.inf
    is_denied: bool = False


class Statement(NamedTuple):
    """A function of a `Builder` and the `arguments`, in which it sees each variable as its value.

    What it returns equals the `result`. A relation is worth 1 or 0, and None is for a function
    that has stated all that it has to.
    """

    function: Callable[..., Scalar | Relation | None]
    arguments: Sequence[Any]
    result: Item = 1


class Equation(NamedTuple):
    """A sum that equals a constant, and so may define any of its variables."""

    weights: Sequence[float]
    items: Sequence[Item]
    constant: float


class Arrangement(NamedTuple):
    """Items that all differ and, if `first` is given, are the successors on a circuit of nodes
    that are numbered from there. Variables of a suitable kind keep that by themselves."""

    items: Sequence[Item]
    first: int | None = None
    is_optional: bool = False


Part = Statement | Equation | Arrangement
Stated = tuple[Part, Call]


def variables_in(value: Any) -> Iterator[Variable]:
    """Yield the variables in an argument or an annotation."""
    for item in value:
        if type(item) is Variable:
            yield item
        elif type(item) is list or type(item) is Call:
            yield from variables_in(item)
