"""dimod's text form: `# vartype=SPIN`, then lines of `i j value` with labels from 0."""

import re
from typing import Any

import numpy as np

from ..errors import InputError
from ..problem import Problem
from ..problem.labels import Labels
from ..problem.polynomial import Terms, Vartype
from ..problem.problem import checked_vartype, from_pieces
from .output import Output, entry_lines, pairwise, without_constant
from .text import Text
from .triplets import NUMBER, read_undeclared

_VARTYPE = re.compile(r"#.{0,200}?vartype[^\S\n]*[:=][^\S\n]*(\w*)", re.IGNORECASE)
_MOST_TITLE_LINES = 1000


def read_coo(text: Text, maximize: bool, *, vartype: Any = None) -> Problem:
    kinds: set[Vartype] = set() if vartype is None else {checked_vartype(vartype)}

    def find_vartype(lines: str, _: int) -> None:
        for name in _VARTYPE.findall(lines):
            kinds.add(checked_vartype(name))

    while text.line < _MOST_TITLE_LINES and (line := text.read_line()):
        words = line.partition("#")[0].split()
        if words and (NUMBER.match(words[0]) or sum(map(bool, map(NUMBER.match, words))) > 1):
            text.unread(line)
            break
        find_vartype(line, text.line)
    units, values = read_undeclared(text, find_vartype)
    if len(kinds) != 1:
        raise InputError(
            "it needs one vartype. Start it with '# vartype=SPIN' or '# vartype=BINARY' or, if it "
            "has neither, name one with --vartype or vartype=."
        )
    names, numbers = np.unique(units.ravel(), return_inverse=True)
    pieces = fields_and_couplings(Terms(numbers.reshape(-1, 2), values))
    return from_pieces(Labels(names.tolist()), kinds.pop(), pieces, maximize)


def fields_and_couplings(entries: Terms) -> list[Terms]:
    """Split off the diagonal as linear terms, even over spins."""
    units, values = entries
    linear = units[:, 0] == units[:, 1]
    return [Terms(units[linear, :1], values[linear]), Terms(units[~linear], values[~linear])]


def write_coo(problem: Problem, out: Output) -> None:
    energy = without_constant(pairwise(problem, problem.vartype))
    kept = all(isinstance(name, int | np.integer) and 0 <= name < 2**32 for name in problem.labels)
    names = np.array(problem.labels if kept else range(problem.n), np.int64)
    (units, values), (pairs, couplings) = energy.of_degree(1), energy.of_degree(2)
    linear = np.zeros(problem.n, values.dtype)
    linear[units[:, 0]] = values
    out.lines(
        [f"# vartype={problem.vartype.upper()}"],
        entry_lines(Terms(np.stack([names, names], axis=1), linear), 0),
        entry_lines(Terms(names[pairs], couplings), 0),
    )
