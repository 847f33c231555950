"""Constraints on tasks that share a resource. A task runs from its start until just before its
end, and takes up nothing if its duration is 0."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..checks import shown, strict_keywords
from ..errors import InputError
from .axes import axes_of
from .constants import as_numpy
from .expression import Comparison, Expression, as_expression, broadcast, holds_expressions, maximum
from .nodes import Op, Range
from .recurrences import grouped, joined_to


class Occupancy(Comparison):
    """One comparison that, as a constraint, has a row for each task, so that a breach names it."""

    def __init__(self, overloads: Expression) -> None:
        super().__init__(maximum(overloads, 0).sum(), "<=")
        self._overloads = overloads

    def named(self, names: Sequence[Hashable]) -> Comparison:
        """Return the comparison with a name for each task, which `violations` then uses."""
        return (self._overloads <= 0).named(names)

    def as_rows(self) -> tuple[Expression, float, float]:
        return self._overloads, -np.inf, 0


def _tasks(**given: Any) -> list[Expression]:
    """Bring the parts to the shape of the starts, and refuse amounts that are always negative."""
    parts = {name: as_expression(part) for name, part in given.items()}
    start = parts["start"]
    for name, part in parts.items():
        pairs = zip(part.shape[::-1], start.shape[::-1], strict=False)
        if part.ndim > start.ndim or any(own not in (1, length) for own, length in pairs):
            raise InputError(
                f"There are starts of shape {start.shape}, but the {name} has the shape "
                f"{part.shape}. Give one for each task."
            )
        most = part.bounds()[1] if name in ("duration", "demand") else np.empty(0)
        for task in np.flatnonzero(most < 0)[:1].tolist():
            raise InputError(f"The {name} of task {task} is negative.")
    return broadcast(*parts.values())


def _loads(tasks: list[Expression]) -> Expression:
    """Return the demand on each task's resource as it starts."""
    if not tasks[0].size:
        return 0 * tasks[0]
    start, duration, demand, resource = (1 * part.unlabelled.ravel() for part in tasks)
    _, most, whole, _ = demand.range()
    ends = 0.0, np.maximum(most, 0).sum(), whole.all(), 0.0
    joined = as_expression(np.concatenate([start, start + duration, demand, resource]))
    parts = grouped(Op.TASK, [joined])
    loads = grouped(Op.LOAD, [start], Range(*(np.full(start.size, end) for end in ends)))
    return joined_to(parts, loads).reshape(tasks[0].shape).with_axes(tasks[0].axes)


def _resource_numbers(given: Any) -> Expression:
    if isinstance(given, Expression) or holds_expressions(given):
        if not (codes := as_expression(given).codes).range().whole.all():
            raise InputError("A resource that is an expression must be a category or whole.")
        return codes
    names, numbers = as_numpy(given, "resource"), dict[Any, int]()
    for task, name in enumerate(names.ravel().tolist()):
        if name is None or (name == name) is not True:
            raise InputError(f"The resource of task {task} is missing: it is {shown(name)}.")
        numbers.setdefault(name, len(numbers))
    found = np.reshape([numbers[name] for name in names.ravel().tolist()], names.shape)
    return as_expression(found).with_axes(axes_of(given))


@strict_keywords
def no_overlap(start: Any, duration: Any, resource: Any = None) -> Comparison:
    """Return a comparison that holds where no two tasks of one resource run at the same time.

    Args:
        start: When each task starts, in any shape.
        duration: How long each takes. A task whose duration is 0 takes up nothing.
        resource: The name or number of each task's resource. By default all share one.

    Each may be an expression.
    """
    resource = _resource_numbers(0 if resource is None else resource)
    return Occupancy(
        _loads(_tasks(start=start, duration=duration, demand=1, resource=resource)) - 1
    )


@strict_keywords
def cumulative(start: Any, duration: Any, demand: Any, capacity: Any) -> Comparison:
    """Return a comparison that holds where the running tasks never demand more than the capacity.

    Args:
        start: When each task starts, in any shape.
        duration: How long each takes.
        demand: How much each takes while it runs.
        capacity: One amount, or one for each of several resources. `demand` then has a last axis
            for those.

    Each may be an expression.
    """
    capacity, demand = as_expression(capacity), as_expression(demand)
    if (
        capacity.ndim > 1
        or (capacity.ndim and demand.shape[-1:] != capacity.shape)
        or (capacity.ndim and demand.ndim <= as_expression(start).ndim)
    ):
        raise InputError(
            f"A capacity of shape {capacity.shape} does not fit demands of shape {demand.shape}. "
            "Give one capacity, or a column of demands for each."
        )
    if (capacity.bounds()[1] < 0).any():
        raise InputError("A capacity is negative.")
    columns = [demand[..., k] for k in range(capacity.size)] if capacity.ndim else [demand]
    each = [_loads(_tasks(start=start, duration=duration, demand=d, resource=0)) for d in columns]
    if not capacity.ndim:
        return Occupancy(each[0] - capacity)
    loads = as_expression(each).moveaxis(0, -1) if each else 0 * demand
    if demand.axes and demand.axes[-1]:
        loads = loads.with_axes((*(each[0].axes or (None,) * each[0].ndim), demand.axes[-1]))
    return Occupancy(loads - capacity)
