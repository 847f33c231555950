"""Problem files: one module for each format."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..checks import choice, flag, shown, strict_keywords
from ..errors import InputError
from ..problem import Problem
from .biqmac import read_biqmac
from .dimacs import read_cnf, read_wcnf
from .lp import read_lp
from .maxcut import read_maxcut
from .qbsolv import read_qbsolv
from .qs import read_qs
from .text import COMPRESSIONS, Text, open_text
from .uai import read_uai


class Format(NamedTuple):
    reader: Callable[[Text, Any], Problem]
    extensions: tuple[str, ...]
    maximize: bool | None
    """None if each file says."""


FORMATS = {
    "maxcut": Format(read_maxcut, (".mc", ".rud"), maximize=True),
    "biqmac": Format(read_biqmac, (".sparse",), maximize=False),
    "qs": Format(read_qs, (".qs",), maximize=False),
    "qbsolv": Format(read_qbsolv, (".qubo",), maximize=False),
    "cnf": Format(read_cnf, (".cnf",), maximize=False),
    "wcnf": Format(read_wcnf, (".wcnf",), maximize=False),
    "uai": Format(read_uai, (".uai",), maximize=False),
    "lp": Format(read_lp, (".lp",), maximize=None),
}


def format_of(path: Path, format: str | None) -> str:
    """The format that was named, or else the one that the extension settles."""
    if format is not None:
        return choice("format", format.lower() if isinstance(format, str) else format, FORMATS)
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    for name, known in FORMATS.items():
        if plain.suffix.lower() in known.extensions:
            return name
    candidates = ", ".join(f"{name} ({' '.join(f.extensions)})" for name, f in FORMATS.items())
    raise InputError(
        "The extension does not settle the format, and formats that look alike mean different "
        f"things. Name it with --format or format=. The candidates are {candidates}."
    )


@strict_keywords
def read(
    path: str | os.PathLike[str], format: str | None = None, maximize: bool | None = None
) -> Problem:
    """Read a problem file, which may be compressed (.gz, .bz2, .xz).

    Args:
        path: The file. Its variables keep their numbers as labels.
        format: Its name, such as "maxcut", if the extension does not settle it.
        maximize: Overrides the format's own sense.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the name of a file, not {shown(path)}.")
    if maximize is not None:
        maximize = flag("maximize", maximize)
    with open_text(Path(path)) as text:
        known = FORMATS[format_of(Path(path), format)]
        return known.reader(text, known.maximize if maximize is None else maximize)
