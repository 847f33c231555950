"""A square matrix in a table, a NumPy file or a MatrixMarket file."""

import inspect
import io
import math
import re
import tokenize
from typing import Any

import numpy as np

from ..checks import choice, printable, shown
from ..errors import InputError
from ..expression.constants import EXACT
from ..problem import Problem
from ..problem.graphs import adjacency_edges
from ..problem.labels import Labels
from ..problem.polynomial import Terms, check_size
from ..problem.problem import from_edges, from_pieces, from_symmetric
from ..problem.tables import number_units, read_table
from .cells import MATRIX_MARKET
from .coo import fields_and_couplings
from .grid import grid_lines, read_grid
from .output import Output, qubo_entries
from .rounding import is_rounded
from .text import MAX_BYTES, Text, error_at, miscounted
from .triplets import NUMBER, refuse_in_text

KINDS = "qubo", "ising", "weights", "graph"
_MARKET = ".mtx", ".mm"
_REMARK = re.compile(r"%.*")
_SIZES = re.compile(r"\s*([0-9]{1,18}) +([0-9]{1,18})(?: +([0-9]{1,18}))? *$", re.MULTILINE)
_WHOLE = r"[-+]?[0-9]+"


def read_matrix(
    text: Text, maximize: bool | None, *, kind: str = "qubo", named: bool = True
) -> Problem:
    choice("kind", kind, KINDS)
    is_npy = text.extension == ".npy"
    if is_npy or text.extension in _MARKET or MATRIX_MARKET.search(text.peek()):
        stored = _read_npy(text) if is_npy else _read_market(text)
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
    content, npy = io.BytesIO(stored := text.read_bytes()), np.lib.format
    try:
        # NumPy would allocate whatever shape the header declares.
        is_first = npy.read_magic(content) == (1, 0)
        header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = header(content)
        size = math.prod(max(abs(length), 1) for length in shape) * max(dtype.itemsize, 1)
        if size > len(stored):
            raise ValueError("its header declares more than the file holds")
        array = npy.read_array(io.BytesIO(stored), allow_pickle=False)
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
        raise InputError(printable(f"it is no NumPy array of numbers ({error}).")) from None
    if array.dtype.kind == "f" and array.dtype.itemsize > 8:
        for value in array[(np.abs(array) >= EXACT) & (np.abs(array) <= 1e300)]:
            if is_rounded(int(value)):
                raise InputError(
                    f"float64 would round its entry {int(value)}. Save it as integers."
                )
    return array


def write_matrix(problem: Problem, out: Output) -> None:
    import scipy.io
    import scipy.sparse

    (units, values), n, stream = qubo_entries(problem), problem.n, io.BytesIO()
    if out.extension in (".npy", *_MARKET) and values.dtype == object:
        raise InputError("it holds 64-bit numbers, which would round these integers. Use csv.")
    if out.extension in _MARKET:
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


def _read_market(text: Text) -> Any:
    """Read with SciPy, which overlooks some damage, so the file is checked first."""
    import scipy.io  # Slow to import.

    source = text.read_all()
    if (banner := MATRIX_MARKET.search(source)) is None:
        raise InputError("it has no '%%MatrixMarket matrix' line.")
    first, words = source.count("\n", 0, banner.end()) + 1, banner[1].lower().split()
    body = _REMARK.sub("", source[banner.end() :]).replace("\t", " ")
    start = _check_entries(body, words, first)
    if "integer" not in words:
        refuse_in_text(body, first, "a matrix of the type real")
    # Entries keep their lines, so that SciPy's errors name the right ones.
    padding = "%\n" * (first - 1 + body.count("\n", 1, start))
    entries = body[start:].replace("+", "").rstrip()
    cleaned = f"%%MatrixMarket {' '.join(words)}\n{padding}{entries}\n"
    # SciPy 1.18 warns unless it is told which sparse type to return. Before 1.15 it cannot be.
    options = dict.fromkeys(
        {"spmatrix"} & set(inspect.signature(scipy.io.mmread).parameters), False
    )
    try:
        return scipy.io.mmread(io.BytesIO(cleaned.encode()), **options)
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InputError(printable(f"it is no MatrixMarket matrix: {error}")) from None


def _check_entries(body: str, words: list[str], first: int) -> int:
    """Check the text after the banner on line `first`, and return where its sizes start."""
    sizes, is_array = _SIZES.match(body), "array" in words
    if sizes is None or is_array == bool(sizes[3]):
        wanted = "rows and columns" if is_array else "rows, columns and entries"
        raise error_at(first, f"the numbers of {wanted} must follow this line.")
    # SciPy reads as much of a value as it can, so it would take 1,5 for 1.
    value = "" if "pattern" in words else f" *{_WHOLE if 'integer' in words else NUMBER.pattern}"
    entry = value if is_array else f" *[0-9]+ +[0-9]+(?![^ \n]){value}"
    if stray := re.compile(rf"^(?!(?:{entry})? *$).*", re.MULTILINE).search(body, sizes.end()):
        cause = f"{shown(stray[0])} is not an entry of a {' '.join(words[1:3])} matrix."
        raise error_at(first + body.count("\n", 0, stray.start()), cause)
    n, columns, declared = (int(size or 0) for size in sizes.groups())
    check_size(max(n, columns), declared)
    if n != columns:
        raise error_at(first, f"the matrix must be square, but it is {n} by {columns}.")
    if is_array:  # SciPy would pad a short triangle with zeros.
        triangle = n * (n - 1) // 2 + n * ("skew-symmetric" not in words)
        declared = n * n if "general" in words else triangle
    if (found := len(re.findall(r"\S *$", body, re.MULTILINE)) - 1) != declared:
        raise miscounted(declared, "entries", found)
    return sizes.start(1)
