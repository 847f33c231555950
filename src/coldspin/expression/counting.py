"""Counting by value and telling values apart, by a test for each pair."""

import math
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import whole_number
from ..errors import InputError
from .expression import Comparison, Expression, as_expression, broadcast

# A test takes some hundreds of bytes while a problem is built.
MOST_PAIRS = 10_000_000


def check_pairs(count: float, purpose: str) -> None:
    if count > MOST_PAIRS:
        raise InputError(
            f"This {purpose} needs {count:,.0f} comparisons, and the limit is {MOST_PAIRS:,}."
        )


def single_nodes(given: Expression) -> Expression:
    """Return long sums as nodes, so that their terms are not copied for each test."""
    plain = 1 * given.unlabelled
    return plain.as_nodes if len(plain.forms.nodes) > 2 * plain.size else plain


def loads(places: Expression, weights: Any, values: Array) -> Expression:
    """Sum weights down the first axis, apart for each of the values that their places may have."""
    tests = single_nodes(places)[:, None] == values.reshape(-1, *[1] * (places.ndim - 1))
    return (tests * as_expression(weights).unlabelled[:, None]).sum(axis=0)


def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Expression:
    """Count as `numpy.bincount` does, with a bin for every value that `x` may have."""
    places, weights = broadcast(x, 1 if weights is None else weights)
    if places.ndim != 1:
        raise InputError(f"bincount takes one axis, not the shape {places.shape}. Use .ravel().")
    lower, upper = places.bounds()
    if not places.range().whole.all() or (lower < 0).any():
        raise InputError("bincount takes whole numbers that cannot be negative.")
    bins = max(int(upper.max(initial=-1)) + 1, whole_number("minlength", minlength, 0))
    if not len(places.forms.nodes):
        from scipy.sparse import csr_array  # Slow to import.

        entries = places.forms.constants.astype(np.int64), np.arange(places.size)
        return csr_array((np.ones(places.size), entries), (bins, places.size)) @ weights.unlabelled
    check_pairs(places.size * bins, "bincount")
    return loads(places, weights, np.arange(bins))


def all_different(values: Any, axis: int | None = None) -> Comparison:
    """Return a comparison that holds where no two of the values are equal.

    It covers all the elements or, given an `axis`, each line along that axis.
    """
    whole = as_expression(values).codes
    runs, shape, axes = whole.runs(axis, False)
    lines = runs.unlabelled.reshape(math.prod(shape), whole.size // max(math.prod(shape), 1))
    check_pairs(lines.size * (lines.shape[1] - 1) / 2, "all_different")
    (first, second), lines = np.triu_indices(lines.shape[1], 1), single_nodes(lines)
    clashes = (lines[:, first] == lines[:, second]).sum(axis=1)
    return clashes.reshape(shape).with_axes(axes) <= 0
