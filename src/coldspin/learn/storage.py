"""Model files: a NumPy archive of plain arrays, one of which holds a header in JSON."""

import datetime
import importlib
import sys
from typing import Any

import numpy as np

from ..archives import read_archive, write_archive
from ..arrays import Array
from ..files import PathLike, checked_path
from ..problem.tables import is_sparse
from .chains import Chains
from .columns import Columns
from .linear import Gaussian
from .machine import Machine
from .masking import GapWeights
from .modes import Modes
from .scales import Scale
from .training import TrainingState
from .tuning import TUNING
from .units import BITS
from .wiring import Wiring

VERSION = 3
_FORMAT = "coldspin model"
_ESTIMATORS = "BoltzmannMachine", "BoltzmannClassifier", "RBM"
_GAPS = "weights", "squares", "counts", "trust"
_LABELS = "classes_", "feature_names_in_"
_SCALE = "edges", "shares", "means", "variances", "knots"


def save(model: Any, path: PathLike) -> None:
    state: TrainingState = model._state
    machine, wiring, settings = state.machine, state.machine.wiring, model.get_params()
    arrays: dict[str, Any] = {
        "links": wiring.links,
        "weights": machine.weights,
        "biases": machine.biases,
        "centres": machine.centres,
        "squares": state.squares,
        "chains": state.chains.states,
        "clusters": state.chains.modes.clusters,
        "counts": state.chains.modes.counts,
        "peaks": state.chains.modes.peaks,
        "curve": np.array(state.curve, np.float64),
    }
    if not isinstance(links := settings.get("connectivity", ""), str):
        arrays["connectivity"] = np.asarray(links.toarray() if is_sparse(links) else links, bool)
        del settings["connectivity"]
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None
    if isinstance(weights := settings.get("class_weight"), dict):
        settings["class_weight"] = list(weights.items())  # JSON would turn the keys into text.
    for name in "categorical_features", "real_features":
        settings[name] = np.asarray(settings[name], object).tolist()
    if gaps := state.gaps:
        arrays |= {f"gap_{name}": getattr(gaps, name) for name in _GAPS}
    kinds, scales = _stored_columns(model._columns, model.n_features_in_)
    header = {
        "format": _FORMAT,
        "version": VERSION,
        "estimator": next(c.__name__ for c in type(model).__mro__ if c.__name__ in _ESTIMATORS),
        "settings": settings,
        "units": [wiring.n_inputs, wiring.n_categories, wiring.n_hidden],
        "vartype": model.vartype_,
        "learning": model.learning_,
        "counters": [state.seed, state.steps, state.chains.jumps, *state.chains.pauses],
        **kinds,
    }
    for name in _LABELS:
        if (labels := getattr(model, name, None)) is not None:
            # An array of objects would need pickle.
            place, kept = (header, labels.tolist()) if labels.dtype == object else (arrays, labels)
            place[name] = kept
    write_archive(checked_path(path), header, arrays | scales)


def load(path: PathLike) -> Any:
    """Read a model that its `save` method wrote. No code in the file is ever run."""
    return read_archive(checked_path(path), _FORMAT, VERSION, _model)


def _model(header: Any, arrays: dict[str, Array]) -> Any:
    if header["estimator"] not in _ESTIMATORS:
        raise ValueError("its header names another format")
    settings = header["settings"] | {k: arrays[k] for k in ("connectivity",) if k in arrays}
    if isinstance(settings.get("class_weight"), list):
        settings["class_weight"] = dict(settings["class_weight"])
    model = getattr(importlib.import_module(__package__), header["estimator"])(**settings)
    inputs, categories, hidden = map(int, header["units"])
    if header["version"] == 1:
        arrays |= vars(Modes.none(inputs + categories + hidden))
        header |= {"columns": [inputs, []], "counters": [*header["counters"][:2], 0, 1, 1]}
    if header["version"] < 3:
        header |= {"reals": [], "has_levels": False, "linear": []}
    for name in arrays.keys() - _LABELS:
        if not np.isfinite(arrays[name]).all():
            raise ValueError(f"its {name} do not fit")
    model._columns = columns = _restored_columns(header, arrays, inputs)
    units = columns.units if columns else BITS
    wiring = Wiring(inputs, categories, hidden, arrays["links"].astype(bool), units)
    shapes = {
        "weights": wiring.links.shape,
        "biases": (wiring.n,),
        "centres": (wiring.n,),
        "squares": (wiring.links.size + wiring.n,),
        "chains": (len(arrays["chains"]), wiring.n),
        "clusters": (len(arrays["counts"]), wiring.n),
        "counts": (np.count_nonzero(arrays["counts"] > 0),),
        "peaks": (min(len(arrays["peaks"]), TUNING.peaks), wiring.n),
    }
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise ValueError(f"its {name} do not fit")
    if wiring.links.ndim != 2 or max(wiring.links.shape) > wiring.n or min(header["units"]) < 0:
        raise ValueError("its links do not fit")
    machine = Machine(wiring, arrays["weights"], arrays["biases"], arrays["centres"])
    seed, steps, jumps, first, second = map(int, header["counters"])
    squares, states, clusters, peaks = (
        arrays[name].astype(np.float32) for name in ("squares", "chains", "clusters", "peaks")
    )
    modes = Modes(clusters, arrays["counts"].astype(np.float64), peaks)
    chains = Chains(states, modes, [max(first, 1), max(second, 1)], jumps)
    state = seed, squares, chains, steps, arrays["curve"].tolist()
    model._state = TrainingState(machine.as_type(np.float64), *state)
    model.n_features_in_ = columns.count if columns else inputs
    if "gap_weights" in arrays:
        widths = columns.widths if columns else np.ones(inputs, np.intp)
        model._state.gaps = _gap_weights(machine, widths, arrays)
    model.vartype_, model.learning_ = header["vartype"], header["learning"]
    for name in _LABELS:
        if name in header or name in arrays:
            setattr(model, name, np.array(header[name], object) if name in header else arrays[name])
    if len(getattr(model, "classes_", ())) != categories:
        raise ValueError("its classes do not fit")
    return model


def _gap_weights(machine: Machine, widths: Array, arrays: dict[str, Array]) -> GapWeights:
    gaps = GapWeights.new(machine, widths)
    for name in _GAPS:
        if (found := arrays[f"gap_{name}"]).shape != getattr(gaps, name).shape:
            raise ValueError(f"its gap_{name} do not fit")
        getattr(gaps, name)[:] = found
    return gaps


def _stored_columns(columns: Columns | None, count: int) -> tuple[dict[str, Any], dict[str, Array]]:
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


def _restored_columns(header: Any, arrays: dict[str, Array], inputs: int) -> Columns | None:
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
