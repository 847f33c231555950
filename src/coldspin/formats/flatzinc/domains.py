"""The sets of values that FlatZinc gives its variables."""

import math
from collections.abc import Sequence

from ...expression.variables import MAX_VALUE
from .parser import Domain, Interval, Variable
from .statements import Item

UNBOUNDED = MAX_VALUE - 1
"""How far an integer without bounds may go each way, as in Gecode."""


def ends_of(domain: Domain) -> tuple[float, float]:
    """Return the least and the most of a set. Those of an empty one cross."""
    if isinstance(domain, range):
        return domain.start, domain.stop - 1
    return (
        domain if isinstance(domain, Interval) else (min(domain, default=1), max(domain, default=0))
    )


def domain_of(item: Item) -> Domain:
    if not isinstance(item, Variable):
        return frozenset([item])
    if item.domain is not None:
        return item.domain
    return (
        Interval(-math.inf, math.inf) if item.kind == "float" else range(-UNBOUNDED, UNBOUNDED + 1)
    )


def span_of(item: Item) -> float:
    lower, upper = ends_of(domain_of(item))
    return upper - lower


def runs_of(values: Sequence[float]) -> list[tuple[float, float]]:
    """Return the ends of each run of consecutive numbers among some sorted ones."""
    runs: list[tuple[float, float]] = []
    for value in values:
        is_next = runs and isinstance(value, int) and runs[-1][1] == value - 1
        runs.append((runs.pop()[0] if is_next else value, value))
    return runs
