"""Gset and rudy graphs: `n m`, then an edge `u v [weight]` on each line, numbered from 1."""

from ..problem import Problem
from ..problem.problem import from_edges
from .output import Output, cut_edges, entry_lines
from .text import Text
from .triplets import read_entries, read_header


def read_maxcut(text: Text, maximize: bool) -> Problem:
    return from_edges(*read_entries(text, read_header(text), 1, value_optional=True), maximize)


def write_maxcut(problem: Problem, out: Output) -> None:
    edges = cut_edges(problem)
    out.lines([f"{problem.n} {len(edges.units)}"], entry_lines(edges, 1))
