"""QOBLIB QUBOs: the Biq Mac layout, with the constant in a comment, `# ObjectiveOffset 3`."""

import re

from ..problem import Problem
from ..problem.coefficients import unified
from ..problem.problem import from_pieces
from ..problem.tables import constant
from .biqmac import both_triangles, one_triangle
from .output import Output, as_entries, decimal, pairwise
from .text import Text, error_at
from .triplets import number, read_entries, read_header

_OFFSET = re.compile(r"#[^\S\n]*ObjectiveOffset(?![a-z])[^\S\n]*[:=]?([^#\n]*)", re.IGNORECASE)


def read_qs(text: Text, maximize: bool) -> Problem:
    offsets: set[float] = set()

    def find_offset(lines: str, line: int) -> None:
        seen = 0
        for match in _OFFSET.finditer(lines):
            line, seen = line + lines.count("\n", seen, match.start()), match.start()
            offsets.add(text.large.noted(number(match[1].strip(), line), line))
            if len(offsets) > 1:
                raise error_at(line, "this ObjectiveOffset differs from an earlier one.")

    header = read_header(text, on_comments=find_offset)
    labels, entries = read_entries(text, header, 1, on_comments=find_offset)
    pieces = [both_triangles(entries), *(constant(offset, "ObjectiveOffset") for offset in offsets)]
    if text.large.lines:
        text.large.check_terms(unified([piece.coefficients for piece in pieces])[0])
    return from_pieces(labels, "binary", pieces, maximize)


def write_qs(problem: Problem, out: Output) -> None:
    energy = pairwise(problem, "binary")
    offset = decimal(sum(energy.of_degree(0).coefficients.tolist()))
    out.lines([f"# ObjectiveOffset {offset}"], one_triangle(problem.n, as_entries(energy)))
