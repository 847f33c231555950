"""A square matrix in a table, a NumPy file or a MatrixMarket file."""

import io
import math
import tokenize
from typing import Any

import numpy as np

from ..checks import choice, printable
from ..errors import InputError
from ..expression.constants import EXACT
from ..problem import Problem
from ..problem.graphs import adjacency_edges
from ..problem.labels import Labels
from ..problem.polynomial import Terms
from ..problem.problem import from_edges, from_pieces, from_symmetric
from ..problem.tables import number_units, read_table
from .cells import MATRIX_MARKET
from .coo import fields_and_couplings
from .grid import grid_lines, read_grid
from .matrix_market import read_matrix_market
from .output import Output, qubo_entries
from .rounding import is_rounded
from .text import MAX_BYTES, Text

KINDS = "qubo", "ising", "weights", "graph"
_MARKET = ".mtx", ".mm"


def read_matrix(
    text: Text, maximize: bool | None, *, kind: str = "qubo", named: bool = True
) -> Problem:
    choice("kind", kind, KINDS)
    is_npy = text.extension == ".npy"
    if is_npy or text.extension in _MARKET or MATRIX_MARKET.search(text.peek()):
        stored = _read_npy(text) if is_npy else read_matrix_market(text)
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
