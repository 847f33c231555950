"""Pictures of units and the links between them."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ..arrays import Array
from ..errors import InputError
from ..extras import require
from ..problem import Problem
from ..problem.polynomial import Terms
from ..problem.problem import checked_problem
from ..problem.states import read_states
from ..result import Result
from .style import BLUE, GREY, ORANGE, SKY, VERMILION, axes, legend_above, plain

_MOST_UNITS, _MOST_LINKS = 20_000, 200_000
_MOST_LABELLED = 50
# Springs cost the square of the number of nodes.
_MOST_ON_SPRINGS = 1000


def _positions(problem: Problem, edges: Array, given: Mapping[Any, Any] | None) -> Array:
    if given is None:
        networkx = require("networkx")
        graph = networkx.empty_graph(problem.n)
        graph.add_edges_from(edges.tolist())
        if problem.n > _MOST_ON_SPRINGS:
            found = networkx.circular_layout(graph)
        elif problem.n > 1 and networkx.is_connected(graph):
            found = networkx.kamada_kawai_layout(graph)
        else:
            found = networkx.spring_layout(graph, seed=0)
        return np.array([found[unit] for unit in range(problem.n)]).reshape(-1, 2)
    try:
        return np.array([given[label] for label in problem.labels], float).reshape(problem.n, 2)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"positions must map every label to (x, y): {error!r}.") from None


def _links(problem: Problem) -> Terms:
    """Return the couplings over spins."""
    model = checked_problem(problem).formula("A picture of a network")
    if model.degree > 2 or model.n > _MOST_UNITS or model.num_terms > _MOST_LINKS + model.n:
        raise InputError(
            f"A picture of a network takes pairwise terms, up to {_MOST_UNITS:,} units and "
            f"{_MOST_LINKS:,} links, not {problem!r}."
        )
    units, values = model.over("spin").of_degree(2)
    return Terms(units.astype(np.intp), values.astype(float))


def _draw_links(
    ax: Axes, ends: Array, sizes: Array, label: str, colour: str, dashes: Any
) -> Line2D:
    """Draw links with `sizes` from 0 to 1, and return their legend entry."""
    widths = (0.5 + 1.7 * sizes) * min(1, 12 / max(len(ends), 1) ** 0.5 + 0.15)
    lines = LineCollection(
        list(ends), colors=colour, linewidths=widths, linestyles=dashes, zorder=1
    )
    ax.add_collection(lines)
    return Line2D([], [], color=colour, linestyle=dashes, label=label)


def _draw_units(
    ax: Axes, problem: Problem, places: Array, second: Array, names: tuple[str, str]
) -> list[Line2D]:
    """Draw units as circles, or as squares for the `second` kind."""
    labelled, handles = problem.n <= _MOST_LABELLED, []
    size = 17 if labelled else max(min(90 / problem.n**0.5, 10), 1)
    for chosen, name, colour, marker in zip(
        (~second, second), names, (SKY, ORANGE), "os", strict=True
    ):
        look: dict[str, Any] = {"marker": marker, "color": colour, "mec": "black", "ls": "none"}
        edge, clips = min(size / 15, 0.8), not chosen.any()
        ax.plot(*places[chosen].T, markersize=size, mew=edge, zorder=2, clip_on=clips, **look)
        handles += [Line2D([], [], label=name, markersize=9, **look)] * bool(chosen.any())
    for label, (x, y) in zip(problem.labels if labelled else (), places, strict=False):
        ax.text(x, y, plain(label), ha="center", va="center", fontsize=8, parse_math=False)
    ax.margins(0.07)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return handles


def network(
    source: Any,
    ax: Axes | None = None,
    *,
    hidden: Iterable[Hashable] = (),
    positions: Mapping[Any, Any] | None = None,
) -> Axes:
    """Draw the units and weights of a pairwise `Problem` or a fitted `coldspin.learn` model.

    A positive weight pulls two spins together. `hidden` lists the labels of a problem's hidden
    units, and `positions` maps labels to (x, y); by default they lie on a circle.
    """
    problem = source.to_problem() if hasattr(source, "to_problem") else source
    (units, couplings), n = _links(problem), problem.n
    is_hidden = np.arange(n) >= n - getattr(source, "n_hidden_", 0)
    is_hidden[problem.variables.columns(hidden, "hidden")] = True
    angles = 2 * np.pi * np.argsort(is_hidden, kind="stable").argsort() / max(n, 1)
    places = np.column_stack([np.sin(angles), np.cos(angles)])
    if positions is not None:
        places = _positions(problem, units, positions)
    ax, sizes = axes(ax, (6, 6)), np.abs(couplings) / np.abs(couplings).max(initial=1e-300)
    kinds = (
        (couplings < 0, "positive weight", BLUE, "-"),
        (couplings > 0, "negative weight", VERMILION, "--"),
    )
    handles = [_draw_links(ax, places[units[k]], sizes[k], *look) for k, *look in kinds if k.any()]
    legend_above(
        ax, _draw_units(ax, problem, places, is_hidden, ("visible", "hidden")) + handles, 2
    )
    return ax


def cut(
    problem: Problem,
    state: Any,
    ax: Axes | None = None,
    *,
    positions: Mapping[Any, Any] | None = None,
) -> Axes:
    """Draw the two sides that a state or `Result` makes of a graph, and the edges between them.

    `positions` maps labels to (x, y), as NetworkX's layouts do. By default neighbours lie close.
    """
    units, weights = _links(problem)
    given = state.state if isinstance(state, Result) else state
    sides = read_states(given, problem.variables, problem.vartype, "state") > 0
    if sides.ndim != 1:
        raise InputError(f"cut takes one state, not {len(sides)} rows.")
    ax, places = axes(ax, (6, 6)), _positions(problem, units, positions)
    crossing = sides[units[:, 0]] != sides[units[:, 1]]
    sizes = np.abs(weights) / np.abs(weights).max(initial=1e-300)
    kinds = (~crossing, "not cut", GREY, ":"), (crossing, "cut", "black", "-")
    handles = [
        _draw_links(ax, places[units[k]], sizes[k], f"{name}: {k.sum()} edges", *look)
        for k, name, *look in kinds
    ]
    names = "side 1", f"side {-1 if problem.vartype == 'spin' else 0}"
    legend_above(ax, _draw_units(ax, problem, places, ~sides, names) + handles, 2)
    return ax
