"""A result as JSON or CSV, and its state read back."""

import json
import re
from collections.abc import Hashable, Sequence
from functools import cache
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..archives import is_archive
from ..arrays import Array
from ..checks import printable, shown
from ..errors import InputError
from ..files import PathLike, checked_path, replacing
from ..problem import Problem
from ..problem.problem import checked_problem
from ..problem.states import read_states
from ..result import Result, checked_result
from ..runtime.checkpoint import best_state
from .cells import CellTable, as_cell, is_number, quoted, tidy
from .text import Text, error_at, open_text, read_json


def check_result_name(path: Path) -> None:
    if path.suffix.lower() not in (".json", ".csv"):
        raise InputError(printable(f"{path}: a result's name must end in .json or .csv."))


def _plain(label: object) -> object:
    return label.item() if isinstance(label, np.generic) else str(label)


def result_facts(result: Result) -> dict[str, Any]:
    """Return the figures of a run, without its states."""
    names = "objective", "energy", "feasible", "proven_optimal", "method", "stages", "stop_reason"
    facts = {name: getattr(result, name) for name in (*names, "elapsed", "seed")}
    facts |= {"solutions" if result.has_solutions else "reads": len(result.states)}
    facts |= {"sweeps": result.num_sweeps}
    facts |= {"bound": result.bound, "gap": None if result.gap == np.inf else result.gap}
    if result.proven_infeasible:
        facts |= {"proven_infeasible": True, "conflict": tuple(map(str, result.conflict))}
        facts |= {"conflict_unfinished": result.conflict_unfinished}
    if result.schedule is not None:
        facts["temperatures"] = result.schedule.temperatures(2).tolist()
    return facts


def state_facts(result: Result) -> dict[str, Any]:
    violations = {str(name): by for name, by in result.violations.items()}
    facts = {"violations": violations, "labels": list(result.labels)}
    facts["state"] = result.state.tolist()
    if lists := result.lists:
        facts["lists"] = lists
    if result.has_solutions:
        facts |= {"objectives": result.objectives.tolist(), "states": result.states.tolist()}
    if result.variables is not None and (layout := result.variables.layout) and layout.categories:
        facts["values"] = result.variables.named_values(result.state)
    return facts | ({"eliminated": dict(result.eliminated)} if result.eliminated else {})


def write_result(result: Result, path: PathLike) -> None:
    """Write the best state with its labels, as .json or .csv. JSON also has the run's figures.

    Further solutions are rows of "states" in JSON, and columns in CSV.
    """
    checked_result(result)
    check_result_name(file := checked_path(path))
    if file.suffix.lower() == ".json":
        content = json.dumps(result_facts(result) | state_facts(result), default=_plain) + "\n"
    else:
        columns = [result.assignment, *(result.assignments[1:] if result.has_solutions else ())]
        lines = [["label", "value", *(f"value {k + 1}" for k in range(1, len(columns)))]]
        for label in columns[0]:
            lines.append([quoted(as_cell(label)), *(_value_cell(each[label]) for each in columns)])
        content = "".join(",".join(cells) + "\n" for cells in lines)
    with replacing(file) as draft:
        # Without the mark, Excel garbles labels that are not ASCII.
        encoding = "utf-8" if content.isascii() else "utf-8-sig"
        draft.write_text(content, encoding, "backslashreplace", newline="")


def _value_cell(value: Hashable) -> str:
    return str(value) if isinstance(value, Real) else quoted(as_cell(value))


def read_state(path: PathLike, problem: Problem) -> Array:
    """Read the state that `write_result` wrote, or a checkpoint's best, in the problem's order."""
    labels, file = checked_problem(problem).labels, checked_path(path)
    if is_archive(file):
        return best_state(file, problem)
    with open_text(file) as text:
        as_json = text.extension == ".json"
        key = _json_key if as_json else _cell_key
        known = {key(label): label for label in labels}
        if len(known) < len(labels):
            raise InputError("two of the problem's labels look the same in this file. Use JSON.")
        pairs = (
            _from_json(text, list(known)) if as_json else _from_table(text, _categories(problem))
        )
        settled = set(map(key, problem.variables.eliminated))
        pairs = [pair for pair in pairs if pair[0] not in settled]
        for name, _ in pairs:
            if name not in known:
                raise InputError(
                    f"the state names {shown(name)}, which is not a variable of the problem. "
                    f"The labels are {shown(list(labels[:7]))}."
                )
        state = {known[name]: value for name, value in pairs}
        if len(state) < len(pairs):
            raise InputError("a label has more than one value.")
        for label, names in _named(problem).items() if as_json else ():
            # The list "state" has each category's number.
            if label in state and (number := state[label]) in range(len(names)):
                state[label] = names[int(number)]
        return read_states(state, problem.variables, problem.vartype, "the state")


def _named(problem: Problem) -> dict[Hashable, Sequence[Hashable]]:
    """Return the value names of each variable that has some."""
    layout = problem.variables.layout
    return {problem.labels[k]: names for k, names in layout.categories.items()} if layout else {}


def _categories(problem: Problem) -> dict[str, dict[str, Hashable]]:
    """Return `_named` with its labels and values keyed as they stand in a table."""
    cells = cache(lambda names: {_cell_key(name): name for name in names})
    return {_cell_key(label): cells(tuple(names)) for label, names in _named(problem).items()}


def _json_key(label: Hashable) -> str:
    return json.dumps(label, default=_plain)


def _cell_key(label: Hashable) -> str:
    """Spell a label as it is read from a table, which drops some spaces around a line end."""
    return re.sub(r"\s*[\r\n]\s*", "\n", tidy(as_cell(label)))


def _from_json(text: Text, keys: list[str]) -> list[tuple[str, Any]]:
    stored = read_json(text.read_bytes())
    state = stored.get("state") if isinstance(stored, dict) else None
    if not isinstance(state, list) or not isinstance(labels := stored.get("labels", keys), list):
        raise InputError('it must be an object with the lists "labels" and "state".')
    if len(state) != len(labels):
        raise InputError(f"it has {len(state)} values for {len(labels)} labels.")
    return list(zip(keys if labels is keys else map(_json_key, labels), state, strict=True))


def _from_table(text: Text, categories: dict[str, dict[str, Hashable]]) -> list[tuple[str, Any]]:
    table, pairs = CellTable(text), list[tuple[str, Any]]()
    has_solutions = False
    for line, cells in chain(table.head, table.rest):
        has_solutions |= not pairs and cells[:3] == ["label", "value", "value 2"]
        cells = cells[:2] if has_solutions else cells
        names = categories.get(cells[0]) if len(cells) == 2 else None
        if names and cells[1] in names:
            pairs.append((cells[0], names[cells[1]]))
        elif len(cells) == 2 and is_number(cells[1]):
            pairs.append((cells[0], table.number(cells[1], line)))
        elif names and (pairs or cells != ["label", "value"]):
            raise error_at(
                line, f"{shown(cells[1])} is not among the categories {shown(list(names))}."
            )
        elif pairs:
            raise error_at(line, f"expected 'label, value', but found {shown(cells)}.")
    table.check_decimals()
    return pairs
