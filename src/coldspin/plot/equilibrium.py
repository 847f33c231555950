"""Pictures of the Boltzmann distribution."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import equilibrium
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
    """P(state) at each temperature, for up to 16 free variables. The legend has the mean energy."""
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


def density_of_states(
    source: Problem | equilibrium.DensityOfStates, ax: Axes | None = None
) -> Axes:
    """The number of states on each energy level, or in each of 100 ranges if there are more."""
    if not isinstance(source, equilibrium.DensityOfStates):
        source = equilibrium.density_of_states(source)
    if not len(source.counts):
        raise InputError("No state is feasible, so there is nothing to draw.")
    ax, energies, counts = axes(ax), source.energies.astype(float), source.counts
    label, width = "number of states", 0.8 * np.diff(energies).min() if len(counts) > 1 else 1
    if len(energies) > _MOST_BARS:
        counts, edges = np.histogram(energies, _MOST_BARS, weights=counts)
        energies, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
        label = f"number of states in a range of {width:.2g}"
    ax.bar(energies, counts, width, color=BLUE, edgecolor=BLUE, linewidth=0.8, log=True)
    ax.set(xlabel="energy", ylabel=label, ylim=(0.5, 2 * counts.max()))
    return ax
