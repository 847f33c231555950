"""OR-Library QUBOs: a count of problems, then each in the Biq Mac layout. They are maximised."""

from ..checks import whole_number
from ..errors import InputError
from ..problem import Problem
from ..problem.problem import from_pieces
from .biqmac import both_triangles, one_triangle
from .output import Output, qubo_entries
from .text import Text
from .triplets import Header, counts, read_entries, read_header


def _count(tokens: list[str]) -> Header | None:
    numbers = counts(tokens)
    return Header(0, numbers[0]) if numbers and len(numbers) == 1 and numbers[0] else None


def read_orlib(text: Text, maximize: bool, *, index: int | None = None) -> Problem:
    count = read_header(text, _count, "the number of problems").entries
    wanted = 0 if index is None else whole_number("index", index, 0)
    if wanted >= count or (index is None and count > 1):
        raise InputError(
            f"the number of problems is {count}. Pick one with --index or index=, from 0 to "
            f"{count - 1}."
        )
    for number in range(count):
        text.large.lines.clear()
        header = read_header(text, expected=f"'n m' for problem {number + 1} of {count}")
        found = read_entries(text, header, 1, more_follows=number < count - 1)
        if number == wanted:
            labels, entries = found
    return from_pieces(labels, "binary", [both_triangles(entries)], maximize)


def write_orlib(problem: Problem, out: Output) -> None:
    entries = qubo_entries(problem)
    out.lines(["1"], one_triangle(problem.n, entries._replace(coefficients=-entries.coefficients)))
