"""Pictures of a fitted model from `coldspin.learn`."""

import math
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..checks import shown, whole_number
from ..errors import InputError
from .style import SERIES, axes, legend_above


def _fitted(model: Any, name: str) -> Any:
    if not hasattr(model, name):
        raise InputError(f"model must be fitted, and from coldspin.learn, not {shown(model)}.")
    return getattr(model, name)


def learning_curve(model: Any, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """Draw the training loss by epoch. Several curves may share axes, with a `label` for each."""
    curve, ax = _fitted(model, "learning_curve_"), axes(ax)
    look: dict[str, Any] = {
        "color": SERIES[len(ax.lines) % len(SERIES)],
        "linestyle": ("-", "--", ":", "-.")[len(ax.lines) % 4],
        "marker": "o" if len(curve) < 30 else "",
    }
    ax.plot(np.arange(1, len(curve) + 1), curve, label=label and label.replace("$", r"\$"), **look)
    loss = f"negative log-{'pseudo-' * (model.learning_ == 'pseudolikelihood')}likelihood"
    ax.set(xlabel="epoch", ylabel=f"{'log loss' if hasattr(model, 'classes_') else loss}, nats")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if label and ax.get_legend_handles_labels()[0]:
        legend_above(ax)
    return ax


def filters(
    model: Any, shape: tuple[int, int] | None = None, ax: Axes | None = None, *, count: int = 64
) -> Axes:
    """Draw the weights of the `count` strongest hidden units, each as an image of this `shape`.

    By default the image is square if the features allow that, and otherwise one row.
    """
    weights = _fitted(model, "filters_")
    (units, n), count = weights.shape, whole_number("count", count, 1)
    side = math.isqrt(n)
    height, width = shape or ((side, side) if side**2 == n else (1, n))
    if height * width != n or not units:
        raise InputError(f"{units} hidden units of {n} features make no images of shape {shape}.")
    strongest = weights[np.argsort(-np.square(weights).sum(axis=1))[:count]]
    columns = max(round((len(strongest) * (height + 1) / (width + 1)) ** 0.5), 1)
    rows = -(-len(strongest) // columns)
    tiles = np.full((rows * columns, height + 1, width + 1), np.nan)
    tiles[: len(strongest), 1:, 1:] = strongest.reshape(-1, height, width)
    sheet = tiles.reshape(rows, columns, height + 1, width + 1).swapaxes(1, 2)
    ax, limit = axes(ax, (6, 5)), np.quantile(np.abs(strongest), 0.995) or 1
    colours = matplotlib.colormaps["RdBu"].with_extremes(bad="#444444")
    framed = np.pad(sheet.reshape(rows * (height + 1), -1), (0, 1), constant_values=np.nan)
    image = ax.imshow(framed, colours, vmin=-limit, vmax=limit, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="weight", shrink=0.8, extend="both")
    ax.set_title(f"{len(strongest)} of {units} hidden units", fontsize="medium")
    ax.set_axis_off()
    return ax
