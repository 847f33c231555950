"""Biq Mac QUBOs: `n m`, then one triangle of a symmetric Q, numbered from 1."""

from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from ..problem import Problem
from ..problem.coefficients import divided, times
from ..problem.polynomial import Terms
from ..problem.problem import from_pieces
from .output import Output, entry_lines, qubo_entries
from .text import Text
from .triplets import read_entries, read_header


def both_triangles(entries: Terms) -> Terms:
    """Double each entry off the diagonal, as it also stands for its mirror image."""
    units, values = entries
    return Terms(units, np.where(units[:, 0] == units[:, 1], values, times(values, 2)))


def one_triangle(n: int, entries: Terms) -> Iterator[str]:
    """Yield the lines that `both_triangles` reads as these entries."""
    units, values = entries
    pairs = units[:, 0] != units[:, 1]
    halves = divided(values[pairs], 2)
    if times(halves, 2).tolist() != values[pairs].tolist():
        raise InputError("it halves each coupling, which would round some. Use coo or qbsolv.")
    yield f"{n} {len(values)}"
    yield from entry_lines(Terms(units[~pairs], values[~pairs]), 1)
    yield from entry_lines(Terms(units[pairs], halves), 1)


def read_biqmac(text: Text, maximize: bool) -> Problem:
    labels, entries = read_entries(text, read_header(text), 1)
    return from_pieces(labels, "binary", [both_triangles(entries)], maximize)


def write_biqmac(problem: Problem, out: Output) -> None:
    out.lines(one_triangle(problem.n, qubo_entries(problem)))
