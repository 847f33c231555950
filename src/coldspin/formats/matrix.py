"""A square matrix in a table, a NumPy file or a MatrixMarket file."""

import io
import re
import tokenize
from typing import Any

import numpy as np

from ..checks import choice, printable, shown
from ..errors import InputError
from ..problem import Problem
from ..problem.graphs import adjacency_edges
from ..problem.labels import Labels
from ..problem.polynomial import Terms, check_size
from ..problem.problem import from_edges, from_pieces, from_symmetric
from ..problem.tables import number_units, read_table
from .coo import fields_and_couplings
from .grid import grid_lines, read_grid
from .output import Output, qubo_entries
from .text import MAX_BYTES, Text, error_at
from .triplets import NUMBER

KINDS = "qubo", "ising", "weights", "graph"

_BANNER = re.compile(r"^[^\S\n]*%%MatrixMarket(.*)", re.IGNORECASE | re.MULTILINE)
_REMARK = re.compile(r"%.*")
_WHOLE = r"[-+]?[0-9]+"


def read_matrix(
    text: Text, maximize: bool | None, *, kind: str = "qubo", named: bool = True
) -> Problem:
    choice("kind", kind, KINDS)
    if text.extension in (".npy", ".mtx"):
        stored = _read_npy(text) if text.extension == ".npy" else _read_mtx(text)
        labels, (entries,) = number_units(read_table(stored, "the matrix", 2))
    else:
        labels, entries = read_grid(text, named)
    return _as_problem(labels, entries, kind, maximize)


def _as_problem(labels: Labels, entries: Terms, kind: str, maximize: bool | None) -> Problem:
    if kind == "graph":
        return from_edges(labels, adjacency_edges(labels, entries), maximize is not False)
    if kind == "weights":
        return from_symmetric(labels, entries, [], bool(maximize))
    if kind == "ising":
        return from_pieces(labels, "spin", fields_and_couplings(entries), bool(maximize))
    return from_pieces(labels, "binary", [entries], bool(maximize))


def _read_npy(text: Text) -> Any:
    content = io.BytesIO(text.read_bytes())
    try:
        return np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, MemoryError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(printable(f"it is no NumPy array of numbers ({error}).")) from None


def _read_mtx(text: Text) -> Any:
    import scipy.io  # Slow to import.

    source = text.read_all()
    if (banner := _BANNER.search(source)) is None:
        raise InputError("it has no '%%MatrixMarket' line.")
    first, words = source.count("\n", 0, banner.end()) + 1, banner[1].lower().split()
    body = _REMARK.sub("", source[banner.end() :]).replace("+", "").replace("\t", " ")
    # SciPy reads as much of a value as it can, so it would take 1,5 for 1.
    value = "" if "pattern" in words else f" *{_WHOLE if 'integer' in words else NUMBER.pattern}"
    entry = value if "array" in words else f" *[0-9]+ +[0-9]+(?![0-9.]){value}"
    sizes = re.match(r"\s*([0-9]{1,18}) +([0-9]{1,18})(?: +([0-9]{1,18}))? *$", body, re.MULTILINE)
    stray = sizes and re.compile(rf"^(?!(?:{entry})? *$).*", re.MULTILINE).search(body, sizes.end())
    if sizes is None:
        raise error_at(first, "the numbers of rows, columns and entries must follow this line.")
    if stray:
        line = first + body.count("\n", 0, stray.start())
        raise error_at(
            line, f"{shown(stray[0])} is not an entry of a {' '.join(words[1:3])} matrix."
        )
    rows, columns, count = (int(size or 0) for size in sizes.groups())
    check_size(max(rows, columns), count)
    declared, found = (
        count if sizes[3] else rows * columns,
        len(re.findall(r"\S *$", body, re.M)) - 1,
    )
    if (declared != found) if sizes[3] else (declared > 2 * found + rows):
        raise InputError(f"the header declares {declared} entries, but the file has {found}.")
    try:
        # Entries keep their lines, so that SciPy's errors name the right ones.
        padding = "%\n" * (first - 1 + body.count("\n", 1, sizes.start(1)))
        cleaned = f"%%MatrixMarket {' '.join(words)}\n{padding}{body[sizes.start(1) :].rstrip()}\n"
        return scipy.io.mmread(io.BytesIO(cleaned.encode()))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InputError(printable(f"it is no MatrixMarket matrix: {error}")) from None


def write_matrix(problem: Problem, out: Output) -> None:
    import scipy.io
    import scipy.sparse

    (units, values), n, stream = qubo_entries(problem), problem.n, io.BytesIO()
    if out.extension in (".npy", ".mtx") and values.dtype == object:
        raise InputError("it holds 64-bit numbers, which would round these integers. Use csv.")
    if out.extension == ".mtx":
        matrix = scipy.sparse.coo_array((values, tuple(units.T.astype(np.int64))), (n, n))
        scipy.io.mmwrite(stream, matrix, symmetry="general")
        return out.write(stream.getvalue())
    if not 0 < 8 * n * n <= MAX_BYTES:
        raise InputError(f"a dense matrix has 1 to 11,585 variables, not {n:,}. Use .mtx.")
    dense = np.zeros((n, n), values.dtype)
    dense[units[:, 0], units[:, 1]] = values
    if out.extension == ".npy":
        np.save(stream, dense)
        return out.write(stream.getvalue())
    out.lines(grid_lines(problem.labels, dense, "\t" if out.extension == ".tsv" else ","))
