"""What the readers of LP and MPS files do between parsing a model and building its problem."""

import math
from collections.abc import Iterator

from ..expression.variables import MAX_VALUE
from ..problem import Problem
from ..problem.algebraic import Model, Row, Sum, plain
from ..problem.algebraic.model import Name
from ..problem.problem import as_problem
from .rounding import ENDLESS, LargeNumbers


def built(model: Model, large: LargeNumbers, maximize: bool | None) -> Problem:
    _fix_unused(model)
    if large.lines:
        _check_exact(model, large)
    return as_problem(model, maximize)


def _sums(model: Model) -> list[Row | Sum]:
    return [model.objective, *model.rows]


def _entries(part: Row | Sum) -> Iterator[tuple[float, list[Name]]]:
    yield from ((value, [name]) for name, value in part.terms.items())
    yield from ((value, names) for *names, value in part.products)


def _fix_unused(model: Model) -> None:
    """Fix each unused continuous variable at its value nearest to 0, as a slack is fixed."""
    unused = {name for name in model.variables if name not in model.integers}
    for part in _sums(model):
        if not unused:
            return
        unused.difference_update(*(names for value, names in _entries(part) if value))
    unused -= {row.condition[0] for row in model.rows if row.condition}
    unused.difference_update(*(each.members for each in model.sets))
    unused.difference_update(*([each.result, *each.operands] for each in model.extrema))
    for name in filter(unused.__contains__, model.variables):
        lower, upper = model.bounds(name)
        model.lower[name] = model.upper[name] = min(max(0, lower), upper)


def _check_exact(model: Model, large: LargeNumbers) -> None:
    """Refuse integers that would be rounded. Only linear rows over bits are held exactly."""
    ends = {name: model.bounds(name) for name in model.variables}
    columns = {name for name in model.integers if ends[name][0] < ends[name][1]}
    are_bits = all(ends[name] == (0, 1) for name in columns)
    is_linear = not any(row.products for row in model.rows)
    where = None if are_bits and is_linear else "a model with general integers or quadratic rows"

    def size(name: Name) -> float:
        return min(max(map(abs, ends[name])), MAX_VALUE if name in columns else math.inf)

    for part in _sums(model):
        entries = [(value, names) for value, names in _entries(part) if value]
        values = [value for value, _ in entries]
        reach = sum(abs(value) * math.prod(map(float, map(size, n))) for value, n in entries)
        # The bounds of an eliminated variable go into the sums that have it.
        others = (name for _, names in entries for name in names if name not in columns)
        values += [end for name in others for end in ends[name] if abs(end) < ENDLESS]
        if isinstance(part, Row):
            large.check_sum(values, (part.lower, part.upper), reach, where)
        else:
            large.check_sum([*values, plain(part.constant)], (), reach, where)
