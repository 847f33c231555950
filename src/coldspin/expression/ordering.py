"""Running extremes and sorting, as shallow networks through which a change has a short way."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..arrays import Array
from .algebra import along
from .axes import tidy
from .counting import check_pairs, loads
from .expression import Expression, maximum, minimum


def _reordered(change: Callable[[Any], Any], given: Any, axis: int | None) -> Expression:
    """Apply a function down one axis, which loses its labels."""
    changed = along(change, given, axis)
    number = changed.axis_number(axis or 0)
    return changed.with_axes(tidy([None if k == number else a for k, a in enumerate(changed.axes)]))


def _merged(parts: list[Any], places: list[Array]) -> Any:
    """Put the rows of some parts in their places."""
    return np.concatenate(parts)[np.concatenate(places).argsort()]


def accumulate(join: Callable[..., Any], given: Any, axis: int = 0) -> Expression:
    """Return the running results of `join`, with two operations for each (Brent and Kung, 1982)."""

    def scan(rows: Any) -> Any:
        if (n := len(rows)) < 2:
            return rows
        odd = scan(join(rows[: n - 1 : 2], rows[1::2]))
        even = join(odd[: (n - 1) // 2], rows[2::2])
        return _merged([rows[:1], odd, even], [np.zeros(1), np.arange(1, n, 2), np.arange(2, n, 2)])

    return along(scan, given, axis)


def _comparators(n: int) -> Iterator[tuple[Array, Array]]:
    """Yield the stages of Batcher's odd-even merge sort, each as the places that it compares."""
    places = np.arange(n)
    for level in range(max(n - 1, 0).bit_length()):
        run = 1 << level
        for gap in (run >> k for k in range(level + 1)):
            leads = (places // gap % 2 == (gap != run)) & (places + gap < n)
            low = places[leads & (places // (2 * run) == (places + gap) // (2 * run))]
            yield low, low + gap


def sort(a: Any, axis: int | None = -1, kind: str | None = None) -> Expression:
    def network(rows: Any) -> Any:
        check_pairs(rows.size * (len(rows).bit_length() ** 2 // 2), "sort")
        for low, high in _comparators(len(rows)):
            rest = np.delete(np.arange(len(rows)), np.append(low, high))
            pair = rows[low], rows[high]
            rows = _merged([minimum(*pair), maximum(*pair), rows[rest]], [low, high, rest])
        return rows

    return _reordered(network, a, axis)


def argsort(a: Any, axis: int | None = -1, kind: str | None = None) -> Expression:
    """Return the places in sorted order. Equal values keep their order, whatever the `kind`."""

    def places(rows: Any) -> Any:
        n, rows = len(rows), 1 * rows
        check_pairs(2 * rows.size * n, "argsort")
        first, second = np.triu_indices(n, 1)
        is_ahead = (rows[first] <= rows[second]).reshape(len(first), rows.size // max(n, 1))
        pairs, signs = np.tile(np.arange(len(first)), 2), np.repeat([-1, 1], len(first))
        moves = csr_array((signs, (np.append(first, second), pairs)), (n, len(first)))
        ranks = (moves @ is_ahead + np.arange(n)[::-1, None]).as_nodes.reshape(rows.shape)
        found = loads(ranks, np.arange(n).reshape(-1, *[1] * (rows.ndim - 1)), np.arange(n))
        return found.copied(known=(np.zeros(found.size), np.full(found.size, n - 1.0)))

    from scipy.sparse import csr_array  # Slow to import.

    return _reordered(places, a, axis)
