"""Pictures of a search."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ..checks import choice, shown
from ..errors import InputError
from ..problem import Problem
from ..result import Result, Snapshot, checked_result
from ..search import MeanField, solve
from .style import BLUE, GREY, SKY, VERMILION, axes, legend_above

_MOST_UNITS = 200


def plain_ticks(axis: Any, low: float, high: float) -> None:
    """Put decimal labels on a logarithmic axis."""
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else range(1, 10)
    axis.set_major_locator(LogLocator(subs=tuple(steps)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def run(result: Result, ax: Axes | None = None, *, x: str = "time") -> Axes:
    """Draw a run's current and best energy and its temperature. `x` may be "sweep"."""
    checked_result(result)
    trace, along = result.trace, getattr(result.trace, choice("x", x, ("time", "sweep")))
    ax, marker = axes(ax), "o" if len(along) < 30 else ""
    lines = ax.plot(
        along, trace.energy, color=SKY, linewidth=0.8, marker=marker, label="current energy"
    )
    style: dict[str, Any] = {"color": BLUE, "marker": marker, "linewidth": 2}
    lines += ax.step(along, trace.best_energy, where="post", label="best energy", **style)
    ax.set(xlabel="seconds" if x == "time" else "sweep", ylabel="energy")
    ax.ticklabel_format(axis="y", useOffset=False)
    if not result.feasible:
        ax.text(0.5, 0.5, "No feasible state was found.", ha="center", transform=ax.transAxes)
    if (warm := trace.temperature[trace.temperature > 0]).size:
        right, heat = ax.twinx(), np.where(trace.temperature > 0, trace.temperature, np.nan)
        lines += right.semilogy(
            along, heat, "--", color=VERMILION, linewidth=1, label="temperature"
        )
        right.set_ylabel("temperature", color=VERMILION)
        plain_ticks(right.yaxis, warm.min(), warm.max())
        ax.set(zorder=right.get_zorder() + 1, facecolor="none")
    legend_above(ax, lines)
    return ax


def mean_field(
    problem: Problem, method: MeanField | None = None, ax: Axes | None = None, *, seed: int = 0
) -> Axes:
    """Run one read of mean-field annealing, and draw up to 200 of its values as T falls."""
    if method is None:
        method = MeanField(200, update="tanh", polish=False)
    if not isinstance(method, MeanField):
        raise InputError(f"method must be a MeanField, not {shown(method)}.")
    seen = []

    def record(snapshot: Snapshot) -> None:
        if snapshot.means is not None and snapshot.temperature > 0:
            stride = problem.n // (_MOST_UNITS + 1) + 1
            seen.append(np.append(snapshot.temperature, snapshot.means[0, ::stride]))

    interval = max((method.num_sweeps or 0) // 1000, 1)
    solve(problem, method, num_reads=1, seed=seed, callback=record, callback_interval=interval)
    if not seen:
        raise InputError("The method made no sweeps, so there is nothing to draw.")
    ax, heat, values = axes(ax), np.array(seen)[:, 0], np.array(seen)[:, 1:]
    low = -1 if problem.vartype == "spin" else 0
    high, handles = values[-1] > (1 + low) / 2, []
    for chosen, colour, dashes, end in (high, BLUE, "-", 1), (~high, VERMILION, "--", low):
        ax.plot(heat, values[:, chosen], dashes, color=colour, linewidth=1, alpha=0.8)
        handles.append(ax.plot([], [], dashes, color=colour, label=f"rounds to {end}")[0])
    ax.axhline((1 + low) / 2, color=GREY, linewidth=0.5)
    ax.set(xscale="log", xlabel="temperature, falling", ylabel="mean value of a unit")
    ax.xaxis.set_inverted(True)
    plain_ticks(ax.xaxis, heat.min(), heat.max())
    legend_above(ax, handles)
    return ax
