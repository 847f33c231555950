"""Matches a pandas object to the labelled axes of an expression."""

from collections.abc import Mapping
from typing import Any

from ..checks import shown
from ..errors import InputError


def aligned(given: Any, expression: Any, facing: Mapping[int, int] | None = None) -> Any:
    """`given`, in the order of the expression's labels if it has the same ones.

    `facing` maps its axes to those that they meet, counted from the end. The default is as in
    broadcasting. Only an array of variables knows its labels, so with any other expression a
    different order is refused.
    """
    if not hasattr(given, "reindex") or not hasattr(expression, "labelled_axes"):
        return given
    own = expression.labelled_axes()
    if own is None:
        known = list(expression.label_orders)
    for axis, index in enumerate(given.axes):
        if own is not None:
            other = axis - given.ndim if facing is None else facing.get(axis - given.ndim)
            known = [own[other]] if other is not None and -other <= len(own) else []
        alike = [list(a) for a in known if not isinstance(a, range) and len(a) == len(index)]
        alike = [labels for labels in alike if set(labels) == set(index)]
        if not alike or list(index) in alike:
            continue
        if own is None:
            raise InputError(
                f"A pandas object has the labels {shown(list(index))}, and the variables have them "
                f"in the order {shown(alike[0])}. Use its reindex, or to_numpy for positions."
            )
        given = given.reindex(alike[0], axis=axis)
    return given
