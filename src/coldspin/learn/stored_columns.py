"""The kinds of a model's columns, as the header and the arrays of its file."""

import datetime
import sys
from typing import Any

import numpy as np

from ..arrays import Array
from .columns import Columns
from .linear import Gaussian
from .scales import Scale

_SCALE = "edges", "shares", "means", "variances", "knots"


def stored(columns: Columns | None, count: int) -> tuple[dict[str, Any], dict[str, Array]]:
    columns = columns or Columns(count, {})
    listed = [[k, [_tagged(value) for value in values]] for k, values in columns.categories.items()]
    header = {
        "columns": [count, listed],
        "reals": [[k, scale.is_whole] for k, scale in columns.scales.items()],
        "has_levels": columns.has_levels,
        "linear": columns.linear,
    }
    arrays = {f"{name}_{k}": getattr(s, name) for k, s in columns.scales.items() for name in _SCALE}
    if gaussian := columns.gaussian:
        arrays |= {"gaussian_means": gaussian.means, "gaussian_precision": gaussian.precision}
    return header, arrays


def restored(header: Any, arrays: dict[str, Array], inputs: int) -> Columns | None:
    """Restore the columns, or None if each is one unit. They must make `inputs` units in all."""
    count, gaussian = int(header["columns"][0]), None
    listed = {int(k): [_untagged(value) for value in values] for k, values in header["columns"][1]}
    scales = {
        int(k): _scale([arrays[f"{name}_{k}"] for name in _SCALE], bool(is_whole))
        for k, is_whole in header["reals"]
    }
    if "gaussian_means" in arrays:
        gaussian = Gaussian(arrays["gaussian_means"], arrays["gaussian_precision"])
    linear = tuple(map(int, header["linear"]))
    columns = Columns(count, listed, scales, bool(header["has_levels"]), linear, gaussian)
    if (
        count > inputs
        or not all(0 <= k < count for k in [*listed, *scales, *linear])
        or not all(listed.values())
        or listed.keys() & scales.keys()
        or columns.widths.sum() != inputs
    ):
        raise ValueError("its columns do not fit")
    size = int(columns.feature_sizes.sum())
    shapes = (gaussian.means.shape, gaussian.precision.shape) if gaussian else ((0,), (0, 0))
    if shapes != ((size,), (size, size)):
        raise ValueError("its Gaussian does not fit")
    return columns if listed or scales else None


def _scale(parts: list[Array], is_whole: bool) -> Scale:
    edges, shares, means, variances, knots = (part.astype(np.float64) for part in parts)
    shapes = {part.shape for part in (shares, means, variances)}
    if shapes != {(len(edges) + 1,)} or edges.ndim != 1 or knots.ndim != 1 or not len(knots):
        raise ValueError("its bins do not fit")
    return Scale(edges, shares, means, variances, knots, is_whole)


def _tagged(value: Any) -> Any:
    """Turn a category that JSON has no type for into an object that names its kind."""
    if pandas := sys.modules.get("pandas"):
        if isinstance(value, pandas.Interval):
            return {"interval": [_tagged(value.left), _tagged(value.right), value.closed]}
        if isinstance(value, pandas.Period):
            return {"period": [value.ordinal, value.freqstr]}
        if isinstance(value, pandas.Timestamp):
            return {"timestamp": [value.isoformat(), value.tz and str(value.tz)]}
        if isinstance(value, pandas.Timedelta):
            return {"timedelta": [value.isoformat()]}
    if type(value) in (datetime.date, datetime.time, datetime.datetime):
        return {type(value).__name__: [value.isoformat()]}
    return {"tuple": [_tagged(part) for part in value]} if isinstance(value, tuple) else value


def _untagged(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, parts),) = value.items()
    parts = [_untagged(part) for part in parts]
    if kind == "tuple":
        return tuple(parts)
    if kind in ("date", "time", "datetime"):
        return getattr(datetime, kind).fromisoformat(*parts)
    import pandas  # type: ignore[import-untyped]

    if kind == "period":
        return pandas.Period(ordinal=parts[0], freq=parts[1])
    if kind == "timestamp":
        return pandas.Timestamp(parts[0], tz=parts[1])
    return {"interval": pandas.Interval, "timedelta": pandas.Timedelta}[kind](*parts)
