"""Problem files: one module for each format."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..checks import choice, flag, printable, strict_keywords
from ..errors import InputError
from ..files import PathLike, checked_path, replacing
from ..problem import Problem
from ..problem.problem import checked_problem
from .biqmac import read_biqmac, write_biqmac
from .bqm import read_bqm, write_bqm
from .coo import read_coo, write_coo
from .dimacs import read_cnf, read_wcnf, write_cnf, write_wcnf
from .edges import read_edges, write_edges
from .flatzinc import read_flatzinc
from .graph import read_graph
from .lp import read_lp, write_lp
from .matrix import read_matrix, write_matrix
from .maxcut import read_maxcut, write_maxcut
from .mps import read_mps
from .opb import read_opb
from .orlib import read_orlib, write_orlib
from .output import Output
from .psplib import read_psplib
from .qaplib import read_qaplib
from .qbsolv import read_qbsolv, write_qbsolv
from .qs import read_qs, write_qs
from .results import read_state, write_result
from .shops import read_flexible_shop, read_job_shop
from .solomon import read_solomon
from .text import extension, open_text, opened
from .tsplib import read_tsplib
from .uai import read_uai, write_uai
from .vrplib import read_vrplib

__all__ = ["FORMATS", "format_of", "read", "read_state", "write", "write_result"]


class Format(NamedTuple):
    reader: Callable[..., Problem]
    """The reader takes a `Text`, the sense, and any options by keyword."""
    writer: Callable[[Problem, Output], None] | None
    extensions: tuple[str, ...]
    maximize: bool | None = False
    """The format's own sense, or None if each file says."""


FORMATS = {
    "maxcut": Format(read_maxcut, write_maxcut, (".mc", ".rud"), maximize=True),
    "biqmac": Format(read_biqmac, write_biqmac, (".sparse",)),
    "orlib": Format(read_orlib, write_orlib, (), maximize=True),
    "qs": Format(read_qs, write_qs, (".qs",)),
    "qbsolv": Format(read_qbsolv, write_qbsolv, (".qubo",)),
    "coo": Format(read_coo, write_coo, (".coo",)),
    "bqm": Format(read_bqm, write_bqm, (".bqm", ".cqm", ".dqm", ".json")),
    "lp": Format(read_lp, write_lp, (".lp",), maximize=None),
    "mps": Format(read_mps, None, (".mps",), maximize=None),
    "flatzinc": Format(read_flatzinc, None, (".fzn",), maximize=None),
    "opb": Format(read_opb, None, (".opb",), maximize=None),
    "cnf": Format(read_cnf, write_cnf, (".cnf",)),
    "wcnf": Format(read_wcnf, write_wcnf, (".wcnf",)),
    "uai": Format(read_uai, write_uai, (".uai",)),
    "graph": Format(read_graph, None, (".col", ".clq", ".gph"), maximize=None),
    "qaplib": Format(read_qaplib, None, ()),
    "tsplib": Format(read_tsplib, None, (".tsp", ".atsp")),
    "vrplib": Format(read_vrplib, None, (".vrp",)),
    "solomon": Format(read_solomon, None, ()),
    "jobshop": Format(read_job_shop, None, (".jsp",)),
    "fjs": Format(read_flexible_shop, None, (".fjs",)),
    "psplib": Format(read_psplib, None, (".sm",)),
    "matrix": Format(
        read_matrix, write_matrix, (".csv", ".tsv", ".npy", ".mtx", ".mm"), maximize=None
    ),
    "edges": Format(read_edges, write_edges, (), maximize=True),
}


def format_of(path: Path, format: str | None, option: str = "--format") -> str:
    """Return the format that was named, or else the one that the extension settles."""
    if format is not None:
        return choice("format", format.lower() if isinstance(format, str) else format, FORMATS)
    for name, known in FORMATS.items():
        if extension(path) in known.extensions:
            return name
    candidates = (f"{name} ({' '.join(f.extensions)})" for name, f in FORMATS.items())
    raise InputError(
        "The extension does not settle the format, and formats that look alike mean different "
        f"things. Name it with {option} or format=. The candidates are "
        f"{', '.join(candidates).replace(' ()', '')}."
    )


@strict_keywords
def read(
    path: PathLike,
    format: str | None = None,
    maximize: bool | None = None,
    *,
    index: int | None = None,
    kind: str | None = None,
    vartype: Any = None,
    header: bool | None = None,
    parts: int | None = None,
    evidence: PathLike | None = None,
    rounding: str | None = None,
) -> Problem:
    """Read a problem file, which may be compressed (.gz, .bz2, .xz).

    Args:
        path: The file. Its variables keep their numbers or names as labels.
        format: Its name, such as "maxcut", if the extension does not settle it.
        maximize: Overrides the format's own sense.
        index: Which problem of an orlib file, from 0.
        kind: What a matrix holds: "qubo" by default, "ising", "weights" or "graph". Or what to
            solve on a graph: "max-cut", "clique", "independent-set", "colouring" or "partition".
        vartype: That of a coo file that does not say.
        header: Whether the first row of an edge list names the columns, where that is unclear.
        parts: The number of colours of a colouring, or of parts of a partition.
        evidence: The .evid file of a uai network.
        rounding: That of the distances in a routing file: "nearest", "tenths" or "exact".
    """
    file = checked_path(path)
    if maximize is not None:
        maximize = flag("maximize", maximize)
    given = {"index": index, "kind": kind, "vartype": vartype, "header": header}
    given |= {"parts": parts, "evidence": evidence, "rounding": rounding}
    options = {name: value for name, value in given.items() if value is not None}
    with open_text(file) as text:
        known = FORMATS[name := format_of(file, format)]
        for option in options.keys() - inspect.signature(known.reader).parameters.keys():
            raise InputError(f"{option} does not apply to the {name} format.")
        if name == "matrix":
            options["named"] = format is not None or kind is not None
        return known.reader(text, known.maximize if maximize is None else maximize, **options)


@strict_keywords
def write(problem: Problem, path: PathLike, format: str | None = None) -> None:
    """Write a file that gives every state the same energy, or refuse and leave the path alone.

    The file has the format's own vartype and sense, and a numbered format keeps the order of the
    labels but not their names. A name that ends in .gz, .bz2 or .xz is compressed.
    """
    problem, file = checked_problem(problem), checked_path(path)
    name = format_of(file, format)
    if problem.has_priorities:
        raise InputError(printable(f"{file}: no format is written with several objectives."))
    if (writer := FORMATS[name].writer) is None:
        raise InputError(printable(f"{file}: the {name} format is read, but not written. Use lp."))
    with replacing(file) as draft, opened(draft, "wb") as stream:
        try:
            writer(problem, Output(stream, extension(file)))
        except InputError as error:
            refusal = f"{file}: the {name} format cannot hold this problem: {error}"
            raise InputError(printable(refusal)) from None
