"""Pictures of routes and of schedules."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from ..arrays import Array
from ..errors import InputError
from .style import GREY, SERIES, axes, legend_above, plain

_MOST_IN_LEGEND, _MOST_ROWS, _MOST_LABELLED = 8, 60, 400
_MARKERS = "osDPX*"  # A triangle would look like an arrow.
_TINTS = "#56B4E9", "#E69F00", "#6FCFB0", "#F0E442", "#E3A9C9", "#F29466", "#BBBBBB"


def _places(positions: Any, keys: Iterable[Any]) -> Array:
    try:
        own = positions.loc if hasattr(positions, "loc") else positions
        found = [np.asarray(own[key], float).reshape(2) for key in keys]
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"positions must give (x, y) for every item: {error!r}.") from None
    return np.reshape(found, (-1, 2))


def routes(lists: Any, positions: Any, ax: Axes | None = None, *, depot: Any = None) -> Axes:
    """Draw routes, with an arrow on the first leg of each. Items in none are crosses.

    Args:
        lists: The items of each route, as `result.value(routes)` or `result.lists` gives them.
        positions: Each item's (x, y): an array, a dict or a DataFrame.
        ax: The axes to draw on.
        depot: The (x, y) of the depot, or of each route's. By default it is the last row of an
            array that has one row more than the items need, and otherwise there is none.
    """
    try:
        stops = [
            np.asarray(own).tolist() if isinstance(own, np.ndarray) else list(own) for own in lists
        ]
        listed = {item for own in stops for item in own}
        keys = list(
            positions.index
            if hasattr(positions, "loc")
            else positions.keys()
            if hasattr(positions, "keys")
            else range(len(positions))
        )
        if depot is None and not hasattr(positions, "keys") and keys and keys[-1] not in listed:
            depot = positions[keys.pop()]
        homes = (
            None if depot is None else np.broadcast_to(np.asarray(depot, float), (len(stops), 2))
        )
    except (TypeError, ValueError):
        raise InputError(
            "routes takes lists of items, their positions, and one depot or one for each list."
        ) from None
    paths = [_places(positions, own) for own in stops]
    ax, used = axes(ax, (6.5, 6.5)), [k for k, own in enumerate(stops) if own]
    size = float(np.clip(50 / max(len(keys), 1) ** 0.5, 1.5, 6))
    for turn, number in enumerate(used):
        path = (
            paths[number]
            if homes is None
            else np.vstack([homes[number], paths[number], homes[number]])
        )
        colour, marker = (
            SERIES[turn % len(SERIES)],
            _MARKERS[turn % len(_MARKERS)],
        )
        label = f"route {number}" if len(used) <= _MOST_IN_LEGEND else None
        ax.plot(*path.T, color=colour, marker=marker, ms=size, lw=size / 4 + 0.2, label=label)
        if len(path) > 1:
            arrow = {"arrowstyle": "-|>", "color": colour, "lw": 0, "mutation_scale": 6 + 2 * size}
            ax.annotate("", path[:2].mean(axis=0), path[0], arrowprops=arrow)
    left = _places(positions, (key for key in keys if key not in listed))
    if homes is not None:
        ax.plot(*homes.T, "s", ms=10, color="white", mec="black", mew=2, label="depot", zorder=4)
        left = left[~(left[:, None] == np.unique(homes, axis=0)).all(axis=2).any(axis=1)]
    if len(left):
        ax.plot(*left.T, "x", color=GREY, ms=size + 1, label="left out")
    ax.set_aspect("equal", adjustable="datalim")
    if ax.get_legend_handles_labels()[0]:
        legend_above(ax, columns=5)
    return ax


def _numbered(given: Any, shape: tuple[int, ...], what: str) -> tuple[list[Any], Array]:
    """Return the distinct names in order, and the number of each task's."""
    try:
        names = np.broadcast_to(np.asarray(given, object), shape).ravel().tolist()
        distinct = list(dict.fromkeys(names))
    except (TypeError, ValueError):
        raise InputError(f"{what} must name one for each task, in the shape {shape}.") from None
    if all(isinstance(name, int | float) for name in distinct):
        distinct.sort()
    numbers = {name: k for k, name in enumerate(distinct)}
    return distinct, np.array([numbers[name] for name in names], np.intp)


def gantt(
    start: Any, duration: Any, resource: Any = None, ax: Axes | None = None, *, job: Any = None
) -> Axes:
    """Draw a Gantt chart from numbers, such as `result.value(start)`.

    Args:
        start: When each task starts, in any shape.
        duration: How long each takes.
        resource: The name of each task's row. By default, tasks go in the first row that is free.
        ax: The axes to draw on.
        job: What each task belongs to, which gives its colour and its label.
    """
    try:
        begins = np.asarray(start, float)
        lengths = np.broadcast_to(np.asarray(duration, float), begins.shape).ravel()
    except (TypeError, ValueError):
        raise InputError(
            "gantt takes numbers: a start and a duration for each task. For an expression, use "
            "result.value."
        ) from None
    shape, begins = begins.shape, begins.ravel()
    if not np.isfinite(ends := begins + lengths).all():
        raise InputError("A start or a duration is not finite.")
    names, rows = _numbered(
        _free_rows(begins, ends).reshape(shape) if resource is None else resource, shape, "resource"
    )
    jobs, kinds = _numbered(
        np.arange(len(begins)).reshape(shape) if job is None else job, shape, "job"
    )
    ax = axes(ax, (9, float(np.clip(1.2 + 0.35 * len(names), 2.5, 12))))
    corners = np.array([[begins, begins, ends, ends], np.add.outer([-0.4, 0.4, 0.4, -0.4], rows)]).T
    edge, tints = 0.6 if len(rows) <= _MOST_LABELLED else 0.1, np.take(_TINTS, kinds, mode="wrap")
    ax.add_collection(
        PolyCollection(list(corners), facecolors=tints, edgecolors="black", linewidths=edge)
    )
    span = float(np.ptp([begins, ends])) if len(rows) else 0.0
    for k in range(len(rows) * (len(rows) <= _MOST_LABELLED)):
        if 0 < len(text := plain(jobs[kinds[k]])) * span / 110 <= lengths[k]:
            middle = begins[k] + lengths[k] / 2
            ax.text(middle, rows[k], text, ha="center", va="center", fontsize=8, parse_math=False)
    ticks = range(0, len(names) * (resource is not None), len(names) // _MOST_ROWS + 1)
    ax.set_yticks(ticks, [plain(names[k]) for k in ticks], parse_math=False)
    ax.margins(x=0.01)
    ax.autoscale_view()
    ax.set(xlabel="time", ylim=(max(len(names), 1) - 0.4, -0.6))
    return ax


def _free_rows(begins: Array, ends: Array) -> Array:
    rows, free = np.zeros(len(begins), np.intp), np.empty(0)
    for task in np.lexsort((ends, begins)):
        free = free if (free <= begins[task]).any() else np.append(free, -np.inf)
        rows[task] = row = (free <= begins[task]).argmax()
        free[row] = ends[task]
    return rows
