"""Digests that tell whether a checkpoint belongs to this problem, call and release."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..kernels.cache import fingerprint
from ..lowering.instance import Instance
from ..problem import Problem

# Listing a million labels would take seconds, and the coefficients tell problems apart anyway.
_SAMPLED_LABELS = 1000
# How far to follow what a user's function refers to.
_MOST_DEPTH = 12

_KNOWN: "WeakKeyDictionary[Instance, str]" = WeakKeyDictionary()


@cache
def build() -> str:
    """Of coldspin's source, on which the inner memory of a search depends."""
    return fingerprint(Path(__file__).parents[1])


def digest(*values: Any) -> str:
    """Of the data that the values hold. It is the same in every process."""
    hashed = hashlib.sha256()
    for chunk in _chunks(values, 0, {}):
        hashed.update(chunk)
    return hashed.hexdigest()


def problem_digest(problem: Problem) -> str:
    """For a black box, it covers the function's code and the data that this refers to."""
    names = problem.variables.names
    labels = [names[k] for k in range(0, len(names), len(names) // _SAMPLED_LABELS + 1)]
    return digest(problem.model, problem.vartype, problem.goal, tuple(problem.constraints), labels)


def instance_digest(instance: Instance) -> str:
    if instance not in _KNOWN:
        _KNOWN[instance] = digest(instance.n if instance.box else instance.model)
    return _KNOWN[instance]


def _chunks(value: Any, depth: int, functions: dict[int, Any]) -> Iterator[Any]:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | bytes | int | float | range | None):
        yield f"{value!r},".encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif depth < _MOST_DEPTH and id(value) not in functions:
        if callable(value):
            functions[id(value)] = value
        yield f"{type(value).__name__}(".encode()
        for item in _contents(value):
            yield from _chunks(item, depth + 1, functions)
        yield b")"


def _held(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None


def _contents(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(digest, value))
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, np.ndarray):
        return value.ravel()
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, FunctionType):
        cells = [_held(cell) for cell in value.__closure__ or ()]
        used = [value.__globals__.get(name) for name in value.__code__.co_names]
        return value.__code__, value.__defaults__, value.__kwdefaults__, cells, used
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, type):
        return [value.__qualname__]
    if is_dataclass(value):
        # The names of constraints change no energy, and there may be millions.
        return [getattr(value, field.name) for field in fields(value) if field.name != "names"]
    if type(value).__module__.startswith("coldspin."):
        return getattr(value, "__dict__", {}).items()
    return [getattr(value, "__name__", None)]
