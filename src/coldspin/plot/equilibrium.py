"""Pictures of the Boltzmann distribution."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import equilibrium
from ..checks import choice, shown
from ..errors import InputError
from ..problem import Problem
from .style import BLUE, MARKERS, SERIES, axes, legend_above

_MOST_STATES = 2**16
_MOST_BARS = 100


def probabilities(
    problem: Problem,
    temperatures: Any = 1.0,
    ax: Axes | None = None,
    *,
    clamp: Mapping[Any, int] | None = None,
) -> Axes:
    """Draw P(state) at each temperature for up to 16 free variables, with the mean energies."""
    exact = [equilibrium.distribution(problem, t, clamp=clamp) for t in np.ravel(temperatures)]
    if not exact or len(exact[0].states) > _MOST_STATES:
        raise InputError(
            f"Give at least one temperature and at most {_MOST_STATES:,} states. For more states, "
            "draw the density of states."
        )
    ax, order = axes(ax), np.argsort(exact[0].energies, kind="stable")
    for found, colour, marker in zip(exact, cycle(SERIES), cycle(MARKERS)):
        ax.plot(
            np.arange(1, len(order) + 1),
            found.probabilities[order],
            color=colour,
            marker=marker,
            markersize=4,
            markevery=0.04 if len(order) > 64 else 1,
            linewidth=1,
            label=f"T = {found.temperature:g}, mean energy {found.mean_energy:.3g}",
        )
    ax.set(xlabel="state, from the lowest energy up", ylabel="probability", yscale="log")
    highest = max(found.probabilities.max() for found in exact)
    ax.set_ylim(max(ax.get_ylim()[0], 1e-3 / len(order)), 2 * highest)
    legend_above(ax, columns=2)
    return ax


def observable(
    samples: Sequence[equilibrium.Samples],
    what: Any = "heat_capacity",
    ax: Axes | None = None,
    *,
    per_variable: bool = False,
    label: str | None = None,
) -> Axes:
    """Draw an average against the temperature, with bars of two standard errors.

    Args:
        samples: What `sample` gives for a list of temperatures. Those that have not converged get
            hollow markers.
        what: "mean_energy", "heat_capacity", or an expression or function for `Samples.mean`.
        ax: Each call on the same axes adds a curve in another colour.
        per_variable: Divide by the number of variables, to compare sizes.
        label: The curve's name in the legend.
    """
    runs: list[Any] = list(samples) if isinstance(samples, list | tuple) else [samples]
    if not runs or not all(isinstance(run, equilibrium.Samples) for run in runs):
        raise InputError(f"samples must be a list that comes from sample, not {shown(samples)}.")
    runs, name = sorted(runs, key=lambda run: run.temperature), "average"
    if isinstance(what, str):
        name = choice("observable", what, ("mean_energy", "heat_capacity"))
    figures = [getattr(run, what) if isinstance(what, str) else run.mean(what) for run in runs]
    if np.size(figures[0].value) != 1:
        raise InputError(f"Draw one number for each draw, not {np.size(figures[0].value)}.")
    values, errors = np.reshape(figures, (-1, 2)).T / (len(runs[0].labels) if per_variable else 1)
    ax, heats = axes(ax), np.array([run.temperature for run in runs])
    number, doubtful = len(ax.containers), np.array([not run.converged for run in runs])
    style: dict[str, Any] = {
        "color": SERIES[number % len(SERIES)],
        "marker": MARKERS[number % len(MARKERS)],
        "markersize": 4,
    }
    ax.errorbar(heats, values, 2 * errors, linewidth=1, label=label, **style)
    ax.plot(heats[doubtful], values[doubtful], linestyle="", markerfacecolor="w", zorder=3, **style)
    ax.set(xlabel="temperature", ylabel=name.replace("_", " ") + " per variable" * per_variable)
    if label is not None:
        legend_above(ax)
    return ax


def density_of_states(
    source: Problem | equilibrium.DensityOfStates, ax: Axes | None = None
) -> Axes:
    """Draw the number of states at each energy, or in 100 ranges if there are more levels.

    An estimate is drawn as a curve of logarithms.
    """
    if not isinstance(source, equilibrium.DensityOfStates):
        source = equilibrium.density_of_states(source)
    if not len(source.counts):
        raise InputError("No state is feasible, so there is nothing to draw.")
    ax, energies, counts = axes(ax), source.energies.astype(float), source.counts
    if not source.exact:  # Its counts may be beyond any float.
        ax.plot(energies, source.log_counts, color=BLUE)
        ax.set(xlabel="energy", ylabel="ln of the number of states")
        return ax
    label, width = "number of states", 0.8 * np.diff(energies).min() if len(counts) > 1 else 1
    if len(energies) > _MOST_BARS:
        counts, edges = np.histogram(energies, _MOST_BARS, weights=counts)
        energies, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
        label = f"number of states in a range of {width:.2g}"
    ax.bar(energies, counts, width, color=BLUE, edgecolor=BLUE, linewidth=0.8, log=True)
    ax.set(xlabel="energy", ylabel=label, ylim=(0.5, 2 * counts.max()))
    return ax
