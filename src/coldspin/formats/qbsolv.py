"""qbsolv QUBOs: a `p qubo` line, then entries of Q that each count once, numbered from 0."""

import numpy as np

from ..errors import InputError
from ..problem import Problem
from ..problem.problem import from_pieces
from .output import Output, entry_lines, qubo_entries
from .text import Text
from .triplets import Header, counts, read_entries, read_header


def read_qbsolv(text: Text, maximize: bool) -> Problem:
    diagonals = pairs = 0

    def parse(tokens: list[str]) -> Header | None:
        nonlocal diagonals, pairs
        numbers = counts(tokens[3:])
        opening = " ".join(tokens[:3]).lower()
        if opening not in ("p qubo 0", "p qubo unconstrained") or not numbers or len(numbers) != 3:
            return None
        n, diagonals, pairs = numbers
        return Header(n, diagonals + pairs)

    header = read_header(text, parse, "'p qubo 0 maxNodes nDiagonals nPairs'")
    labels, entries = read_entries(text, header, 0)
    found = np.count_nonzero(entries.units[:, 0] == entries.units[:, 1])
    if found != diagonals:
        raise InputError(
            f"the header declares {diagonals} diagonal entries and {pairs} pairs, but the file has "
            f"{found} and {header.entries - found}."
        )
    return from_pieces(labels, "binary", [entries], maximize)


def write_qbsolv(problem: Problem, out: Output) -> None:
    entries = qubo_entries(problem)
    pairs = np.count_nonzero(entries.units[:, 0] != entries.units[:, 1])
    header = f"p qubo 0 {problem.n} {len(entries.units) - pairs} {pairs}"
    out.lines([header], entry_lines(entries, 0))
