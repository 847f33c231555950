"""Digests that tell whether a checkpoint belongs to this problem, call and release."""

import hashlib
import secrets
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache, partial
from itertools import chain
from pathlib import PurePath
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from ..expression.domains import Domains
from ..expression.graph import Graph
from ..jit.cache import PACKAGE, fingerprint
from ..problem import Problem
from ..problem.blackbox import UserFunction
from ..schedule import Tabulated

# Listing a million labels would take seconds, and the coefficients tell problems apart anyway.
_SAMPLED_LABELS = 200
# How far to follow what a user's function refers to.
_MOST_DEPTH = 12
# These follow from the rest of a graph, and the digests in users' checkpoints do not cover them.
_IMPLIED = {Domains: "lists", Graph: "groups"}


@cache
def build() -> str:
    """Return a digest of coldspin's source, on which the saved state of a search depends."""
    return fingerprint(PACKAGE)


def digest(*values: Any) -> str:
    """Return a digest of the data that the values hold. It is the same in every process."""
    hashed = hashlib.sha256()
    for chunk in _chunks(values, 0, None):
        hashed.update(chunk)
    return hashed.hexdigest()


def problem_digest(problem: Problem) -> str:
    """Digest a problem. For a black box, that covers the function's code and the data it uses."""
    names = problem.variables.names
    labels = [names[k] for k in range(0, len(names), len(names) // _SAMPLED_LABELS + 1)]
    return digest(problem.model, problem.vartype, problem.goal, tuple(problem.constraints), labels)


def _chunks(value: Any, depth: int, seen: dict[int, Any] | None) -> Iterator[Any]:
    """Yield bytes to hash. `seen` is set within a user's function, which may hold any cycle."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | bytes | int | float | range | None):
        yield f"{value!r},".encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif depth >= _MOST_DEPTH and seen is not None:
        yield secrets.token_bytes()  # What lies deeper may have changed.
    elif depth < _MOST_DEPTH and id(value) not in (seen or ()):
        seen = {} if seen is None and isinstance(value, UserFunction) else seen
        if seen is not None:
            seen[id(value)] = value
        contents = _contents(value)
        if contents is None:
            contents = () if seen is None else _references(value)
        yield f"{type(value).__name__}(".encode()
        for item in contents:
            yield from _chunks(item, depth + 1, seen)
        yield b")"


def _contents(value: Any) -> Any:
    """Return the items of a container or of one of coldspin's own values, and otherwise None."""
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(digest, value))
    if isinstance(value, dict):
        return [*value.keys(), *value.values()]
    if isinstance(value, np.ndarray):
        return value.ravel()
    if isinstance(value, type) or not type(value).__module__.startswith("coldspin."):
        return None
    if is_dataclass(value):
        # The names of constraints change no energy, and there may be millions.
        idle = "names", _IMPLIED.get(type(value))
        return [getattr(value, each.name) for each in fields(value) if each.name not in idle]
    return [value.values] if isinstance(value, Tabulated) else ()


def _references(value: Any) -> Any:
    """Return what a value refers to that a function's answers may depend on."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, FunctionType):
        cells = [_held(cell) for cell in value.__closure__ or ()]
        names = _names(value.__code__)
        used = [*cells, *(value.__globals__.get(name) for name in names)]
        # Data may be kept in a module or a class of settings.
        spaces = [vars(each) for each in used if isinstance(each, type | ModuleType)]
        data = [space[n] for space in spaces for n in names if not callable(space.get(n, id))]
        return value.__code__, value.__defaults__, value.__kwdefaults__, *used, *data
    if is_jitted(value):
        return [value.py_func]
    if isinstance(value, MethodType | BuiltinFunctionType):
        return getattr(value, "__func__", value.__name__), value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, type | ModuleType | np.ufunc):
        return [value.__name__]
    if isinstance(value, PurePath):
        return [str(value)]
    if type(value).__module__.startswith("pandas") and hasattr(value, "to_numpy"):
        return [value.to_numpy(), *(axis.to_numpy() for axis in getattr(value, "axes", ()))]
    # What cannot be looked into may have changed, so it matches nothing.
    attributes = getattr(value, "__dict__", None) or secrets.token_hex()
    return attributes, vars(type(value)).get("__call__")


def _names(code: CodeType) -> list[str]:
    inner = (_names(item) for item in code.co_consts if isinstance(item, CodeType))
    return [*code.co_names, *chain.from_iterable(inner)]


def _held(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None
