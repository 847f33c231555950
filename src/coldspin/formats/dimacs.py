"""DIMACS formulas: cnf, and wcnf with a `p` line or, as written since 2022, without one."""

import re
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..checks import shown
from ..errors import InputError
from ..expression.variables import MAX_VARIABLES
from ..problem import Problem
from ..problem.clauses import Clauses, HardClauses
from ..problem.coefficients import checked
from ..problem.conjunctions import Conjunctions
from ..problem.problem import from_formula
from .output import Output, decimal
from .rounding import LargeNumbers
from .text import Text, error_at, miscounted
from .triplets import SPARE_CHARACTERS, check_header, counts, number

MAX_LITERALS = 200_000_000

_LITERAL = re.compile(r"[-+]?[0-9]{1,30}")
_STARTS_A_CLAUSE = re.compile(r"[-+]?[0-9]|[hH]$")
_CHARACTERS_PER_TOKEN = 128


class _Header(NamedTuple):
    n: int
    clauses: int
    weighted: bool
    top: float | None


def _header(tokens: list[str], line: int) -> _Header:
    kind, numbers = " ".join(tokens[1:2]).lower(), counts(tokens[2:4])
    lengths = {"cnf": (4,), "wcnf": (4, 5)}.get(kind, ())
    if numbers is None or len(tokens) not in lengths:
        found = shown(" ".join(tokens))
        raise error_at(line, f"expected 'p cnf n m' or 'p wcnf n m [top]', but found {found}.")
    check_header(numbers[0], numbers[1], line)
    top = number(tokens[4], line) if len(tokens) == 5 else None
    return _Header(numbers[0], numbers[1], kind == "wcnf", top)


class _Formula:
    """A collector of clauses from lines of tokens. A 0 ends a clause; a line end does not."""

    def __init__(self, weighted: bool, large: LargeNumbers) -> None:
        self.header: _Header | None = None
        self.weighted, self.large = weighted, large
        self.literals, self.ends = array("i"), array("q")
        self.weights: list[float | None] = []
        """The weight of each clause, or None for a hard one."""
        self.open_since: int | None = None

    def add(self, tokens: list[str], line: int) -> None:
        limit = MAX_VARIABLES if self.header is None else self.header.n
        for token in tokens:
            if self.open_since is None:
                self.open_since = line
                self.weights.append(self._weight(token, line) if self.weighted else 1)
                if self.weighted:
                    continue
            if not _LITERAL.fullmatch(token):
                raise error_at(line, f"{shown(token)} is not a literal, such as 7 or -7.")
            literal = int(token)
            if abs(literal) > limit:
                bound = "the limit is" if self.header is None else "the header declares"
                raise error_at(line, f"variable {abs(literal)} is out of range: {bound} {limit}.")
            if literal:
                self.literals.append(literal)
            else:
                self.ends.append(len(self.literals))
                self.open_since = None

    def _weight(self, token: str, line: int) -> float | None:
        if token in ("h", "H"):
            return None
        weight = number(token, line)
        if weight < 0:
            raise error_at(line, f"the weight {shown(weight)} is negative.")
        top = None if self.header is None else self.header.top
        return None if top is not None and weight >= top else self.large.noted(weight, line)

    def problem(self, maximize: bool) -> Problem:
        found = len(self.ends)
        if self.header is not None and found != self.header.clauses:
            raise miscounted(self.header.clauses, "clauses", found, " that end in 0")
        if self.open_since is not None:
            raise error_at(
                self.open_since, "the last clause does not end in 0. It may be truncated."
            )
        clauses = Clauses(
            np.array(self.literals, np.int64), np.diff(self.ends, prepend=0).astype(int)
        )
        hard = np.array([weight is None for weight in self.weights], bool)
        weights = checked([weight for weight in self.weights if weight is not None], str)
        self.large.check_terms(weights)
        n = clauses.last_variable if self.header is None else self.header.n
        required = HardClauses(n, clauses.chosen(hard), np.flatnonzero(hard) + 1)
        return from_formula(clauses.chosen(~hard), weights, required, maximize)


def _lines(text: Text, formula: _Formula) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the tokens of each line that is not a comment."""
    for first, chunk in text.chunks():
        line = text.line
        for place, content in enumerate(chunk.split("\n"), first):
            tokens = content.split()
            if tokens and tokens[0][0] not in "cC#":
                yield place, tokens[: tokens.index("c")] if "c" in tokens else tokens
        size, header = len(formula.literals) + len(formula.ends), formula.header
        if size > MAX_LITERALS:
            raise error_at(line, f"there are more literals than the limit of {MAX_LITERALS:,}.")
        if text.characters > SPARE_CHARACTERS + _CHARACTERS_PER_TOKEN * size:
            raise error_at(line, "the file is mostly comments and blanks, and goes on.")
        if header is not None and len(formula.ends) > 2 * header.clauses + 10**6:
            raise error_at(
                line,
                f"the header declares {header.clauses} clauses, but the file has at least "
                f"{len(formula.ends)}, and goes on.",
            )


def _read(text: Text, maximize: bool, weighted: bool) -> Problem:
    formula, title = _Formula(weighted, text.large), None
    for line, tokens in _lines(text, formula):
        begun = formula.header is not None or bool(formula.weights)
        if tokens[0] == "%" and begun:  # SATLIB's files end with this and a stray 0.
            break
        if tokens[0] in ("p", "P"):
            if begun:
                raise error_at(line, "the 'p' line must come once, before the clauses.")
            formula.header = _header(tokens, line)
            formula.weighted = formula.header.weighted
        elif begun or (weighted and _STARTS_A_CLAUSE.match(tokens[0])):
            formula.add(tokens, line)
        else:
            title = title or error_at(
                line,
                f"expected the header 'p {'wcnf n m [top]' if weighted else 'cnf n m'}'"
                f"{' or a clause' if weighted else ''}, but found {shown(' '.join(tokens))}.",
            )
            if tokens[-1] == "0":  # It is a clause, and no title.
                raise title
    # Since 2022 a wcnf has no header, so one with no clauses has only comments, or nothing.
    if formula.header is None and not formula.weights and (title or not weighted):
        raise title or InputError("found neither a header nor a clause.")
    return formula.problem(maximize)


def read_cnf(text: Text, maximize: bool) -> Problem:
    return _read(text, maximize, weighted=False)


def read_wcnf(text: Text, maximize: bool) -> Problem:
    return _read(text, maximize, weighted=True)


def _as_clauses(problem: Problem) -> tuple[list[tuple[float, str]], list[str]]:
    """Return the weighted and the hard clauses. A product with a positive weight is a clause."""
    model, soft, hard = problem.formula("it"), list[tuple[float, str]](), []
    energy = model if isinstance(model, Conjunctions) else model.over("binary")
    for codes, weights in energy.over_literals():
        if (weights < 0).any():
            raise InputError(
                "the energy has a negative term, and clauses have no negative weights."
            )
        literals = ((codes >> 1).astype(np.int64) + 1) * np.where(codes & 1, 1, -1)
        soft += zip(weights.tolist(), map(_clause, literals.tolist()), strict=True)
    for part in problem.constraints:
        if not isinstance(part, HardClauses):
            raise InputError("it has no linear constraints. Use lp.")
        rows = np.split(part.clauses.literals, part.clauses.lengths.cumsum()[:-1])
        hard += [_clause(row.tolist()) for row in rows]
    return soft, hard


def _clause(literals: list[int]) -> str:
    """Format a clause, over several lines if it is long so that none is above the limit."""
    words = [*map(str, literals), "0"]
    return "\n".join(" ".join(words[at : at + 1000]) for at in range(0, len(words), 1000))


def write_cnf(problem: Problem, out: Output) -> None:
    soft, hard = _as_clauses(problem)
    total = sum(weight for weight, _ in soft)
    if hard or not isinstance(total, int) or total > 10 * len(soft):
        raise InputError("it has neither weights nor hard clauses. Use wcnf.")
    repeated = (clause for weight, clause in soft for _ in range(int(weight)))
    out.lines([f"p cnf {problem.n} {total}"], repeated)


def write_wcnf(problem: Problem, out: Output) -> None:
    soft, hard = _as_clauses(problem)
    top = 2 * int(sum(weight for weight, _ in soft)) + 2
    weighted = (f"{decimal(weight)} {clause}" for weight, clause in soft)
    header = f"p wcnf {problem.n} {len(soft) + len(hard)} {top}"
    out.lines([header], (f"{top} {clause}" for clause in hard), weighted)
