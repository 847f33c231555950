"""A checkpoint's content, and its file. docs/formats.md describes the format."""

import math
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from ..archives import read_archive, write_archive
from ..arrays import Array
from ..errors import InputError
from ..problem import Problem
from ..problem.states import read_states
from ..result import StopReason, Trace
from ..schedule import Geometric, Linear, Schedule, Tabulated
from .state import State

FORMAT, VERSION = "coldspin checkpoint", 1
_SCHEDULES = {kind.__name__: kind for kind in (Geometric, Linear)}
_MOST_POINTS = 4001


class SavedState(NamedTuple):
    """The whole state of a search between two of its steps."""

    layout: list[Any]
    states: list[State]
    seconds: float = 0.0
    """The time on the search's clock when it broke off."""


@dataclass(frozen=True)
class Standing:
    """What a run has to show. States are whole rows of the problem's own values."""

    best: Array
    """The best state, and then any others that are wanted for `num_solutions`."""
    energy: float | None
    """The energy of the best state."""
    reads: Array
    means: Array | None
    points: Array
    """The trace, as the recorder gives it."""
    schedule: Schedule | None
    facts: dict[str, Any]
    stop_reason: StopReason | None


@dataclass(frozen=True)
class Saved:
    problem: dict[str, Any]
    """The problem's size, vartype and sense."""
    digests: list[str]
    build: str
    call: dict[str, Any]
    """The arguments that have to stay the same."""
    time_limit: float | None
    elapsed: float
    leg: dict[str, Any]
    """The digests, limits and progress of the search that was under way."""
    standing: Standing
    snapshot: SavedState | None
    questions: Array
    """The states that a black box has been asked about. `answers` has their energies."""
    answers: list[float]
    calls: int


_IN_HEADER = [f.name for f in fields(Saved) if f.name not in ("standing", "snapshot", "questions")]


def outline(problem: Problem) -> dict[str, Any]:
    return {"n": problem.n, "vartype": problem.vartype, "maximize": problem.maximize}


def write_saved(saved: Saved, path: Path) -> None:
    standing, schedule = saved.standing, saved.standing.schedule
    header = {"format": FORMAT, "version": VERSION} | {k: getattr(saved, k) for k in _IN_HEADER}
    header |= {name: getattr(standing, name) for name in ("energy", "facts", "stop_reason")}
    arrays = {"best": standing.best, "reads": standing.reads, "questions": saved.questions}
    if saved.problem["vartype"] != "discrete":
        arrays = {name: np.packbits(rows > 0, axis=1) for name, rows in arrays.items()}
    arrays["trace"] = standing.points
    if standing.means is not None:
        arrays["means"] = standing.means
    if isinstance(schedule, Tabulated):
        arrays["temperatures"] = schedule.values
    elif isinstance(schedule, Geometric | Linear):
        header["schedule"] = type(schedule).__name__, asdict(schedule)
    if saved.snapshot is not None:
        header["snapshot"] = saved.snapshot.layout, _encoded(saved.snapshot.states, arrays)
    write_archive(path, header, arrays)


def read_saved(path: Path, problem: Problem) -> Saved:
    """Read a checkpoint. Its states fit the problem, but may be another's of the same size."""

    def parse(header: Any, arrays: dict[str, Array]) -> Saved:
        if (its := header["problem"]) != outline(problem):
            sense = "maximises" if its["maximize"] else "minimises"
            raise InputError(
                f"it belongs to another problem, which {sense} over {its['n']} {its['vartype']} "
                "variables. Use another file."
            )
        best, reads, questions = (
            _states(arrays[name], problem) for name in ("best", "reads", "questions")
        )
        points, reason, snapshot = arrays["trace"].astype(np.float64), header["stop_reason"], None
        if (
            len(points) != len(fields(Trace))
            or not 0 < points.shape[1] <= _MOST_POINTS
            or not 0 <= header["elapsed"] < np.inf
            or reason not in (None, *get_args(StopReason))
            or len(questions) != len(header["answers"])
        ):
            raise ValueError("its parts do not fit")
        schedule: Schedule | None = None
        if "temperatures" in arrays:
            schedule = Tabulated(arrays["temperatures"])
        elif "schedule" in header:
            schedule = _SCHEDULES[header["schedule"][0]](**header["schedule"][1])
        if "snapshot" in header:
            snapshot = SavedState(header["snapshot"][0], _decoded(header["snapshot"][1], arrays))
        shown = best, header["energy"], reads, arrays.get("means"), points, schedule
        standing = Standing(*shown, dict(header["facts"]), reason)
        plain = {name: header[name] for name in _IN_HEADER}
        return Saved(**plain, standing=standing, snapshot=snapshot, questions=questions)

    return read_archive(path, FORMAT, VERSION, parse, sealed=True)


def _states(rows: Array, problem: Problem) -> Array:
    if problem.vartype in ("spin", "binary"):
        rows = np.unpackbits(rows, axis=1)[:, : problem.n].view(np.int8)
        rows = 2 * rows - 1 if problem.vartype == "spin" else rows
    try:
        return read_states(rows, problem.variables, problem.vartype, "a saved state")
    except InputError as error:
        raise InputError(f"it belongs to another problem: {error}") from None


def _encoded(value: Any, arrays: dict[str, Array]) -> Any:
    """Return a state as JSON can hold it, and add its arrays to the archive's."""
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"objects": _encoded(value.tolist(), arrays)}
        is_bits = value.dtype == np.int8 and bool(value.view(np.uint8).max(initial=0) <= 1)
        arrays[name := f"state{len(arrays)}"] = np.packbits(value) if is_bits else value
        return {"bits": [name, value.shape]} if is_bits else {"array": name}
    if isinstance(value, dict):
        return {"dict": {name: _encoded(item, arrays) for name, item in value.items()}}
    if isinstance(value, tuple | list):
        return {type(value).__name__: [_encoded(item, arrays) for item in value]}
    return value


def _decoded(node: Any, arrays: dict[str, Array]) -> Any:
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "array":
        return arrays[content]
    if kind == "bits":
        name, shape = content
        return np.unpackbits(arrays[name])[: math.prod(shape)].view(np.int8).reshape(shape)
    if kind == "objects":
        return np.array(_decoded(content, arrays), object)
    if kind == "dict":
        return {name: _decoded(item, arrays) for name, item in content.items()}
    return {"tuple": tuple, "list": list}[kind](_decoded(item, arrays) for item in content)
