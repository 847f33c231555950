"""Checks on settings, with errors that name the cause."""

import difflib
import functools
import inspect
import math
import numbers
import reprlib
from collections.abc import Callable, Collection
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .errors import InputError, WrongType

P = ParamSpec("P")
R = TypeVar("R")
C = TypeVar("C", bound=type)

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 60


def shown(value: object) -> str:
    """Return a short, printable form of a user's value."""
    return _BRIEF.repr(value.item() if isinstance(value, np.generic) else value)


def printable(text: str) -> str:
    """Escape the text's control characters, so that a terminal shows it and does no more."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _unknown(what: str, value: object, allowed: Collection[str]) -> str:
    nearest = difflib.get_close_matches(str(value).lower(), allowed, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    options = f"Choose from: {', '.join(allowed)}." if allowed else "None is taken."
    return f"Unknown {what} {shown(value)}.{hint} {options}"


def choice(what: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(_unknown(what, value, allowed))
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {shown(value)}.")
    return bool(value)


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {shown(value)}.")
    if most is not None and value > most:
        raise InputError(f"{name} is {shown(value)}, above the limit of {most:,}.")
    return int(value)


def finite_number(name: str, value: Any) -> float:
    """Return the value as a float, or as an int if it is one, so that no digit is lost."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not real or not (
        value.bit_length() < 1000 if isinstance(value, int) else math.isfinite(value)
    ):
        raise InputError(f"{name} must be a finite number, not {shown(value)}.")
    return int(value) if isinstance(value, int | np.integer) else float(value)


def positive_number(name: str, value: object) -> float:
    number = float(finite_number(name, value))
    if number <= 0:
        raise InputError(f"{name} must be above zero, not {shown(value)}.")
    return number


def strict_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """Answer a misspelt keyword with the nearest valid one."""
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    owner = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        for keyword in kwargs:
            if keyword not in names:
                raise WrongType(_unknown(f"{owner}() keyword", keyword, names))
        return function(*args, **kwargs)

    return checked


def strict_settings(settings: C) -> C:
    """Apply `strict_keywords` to a dataclass's constructor."""
    settings.__init__ = strict_keywords(settings.__init__)  # type: ignore[misc]
    return settings
