"""Colours and axes that the pictures share. No colour is the only sign of anything."""

from typing import Any

from matplotlib.axes import Axes

from ..checks import printable, shown
from ..errors import InputError

# From Okabe and Ito's palette for colour-blind readers.
BLUE, ORANGE, VERMILION, SKY, GREY = "#0072B2", "#E69F00", "#D55E00", "#56B4E9", "#777777"
SERIES = BLUE, VERMILION, "#009E73", "#CC79A7", ORANGE, SKY, "#000000"
MARKERS = "osD^vP*"


def axes(ax: Axes | None, size: tuple[float, float] = (7, 4)) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # It picks a backend, which saving a figure does not need.

        return plt.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be Matplotlib axes, not {shown(ax)}.")
    return ax


def legend_above(ax: Axes, handles: Any = None, columns: int = 4) -> None:
    """Put the legend above the axes, where it hides no data."""
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
    ax.legend(handles=handles, ncols=columns, frameon=False, columnspacing=1.2, **place)


def plain(label: object, most: int = 16) -> str:
    """Shorten a user's text. Draw it with parse_math=False, or dollar signs start a formula."""
    text = printable(str(label))
    return text if len(text) <= most else text[: most - 1] + "…"
