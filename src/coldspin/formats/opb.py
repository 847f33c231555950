"""OPB, the format of the pseudo-Boolean competition, with products and `~x` anywhere."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array, uncollected
from ..checks import shown
from ..errors import InputError
from ..expression.constants import EXACT, numbers
from ..expression.domains import Kind
from ..expression.expression import Expression
from ..expression.variables import labelled
from ..problem import Problem
from ..problem.algebraic import Row, exact, plain
from ..problem.algebraic.building import linear_parts
from ..problem.algebraic.model import ends_of
from ..problem.coefficients import checked
from ..problem.conjunctions import Conjunctions
from ..problem.formulation import Rows
from ..problem.labels import Labels
from ..problem.polynomial import by_degree, check_size
from ..problem.problem import from_pieces, goal_of
from .rounding import LargeNumbers
from .text import Text, check_decoded, error_at, miscounted
from .triplets import NUMBER, number

_COMMENT = re.compile(r"^[^\S\n]*\*.*", re.MULTILINE)
_DECLARED = re.compile(r"#(variable|constraint)=\s*([0-9]{1,30})")
_START = re.compile(r"\s*(?:(min|max)\s*:|@(\S+))?", re.IGNORECASE)
_RELATION = re.compile(r"([<>]?=)")
_LITERAL = re.compile(r"(~?)([^\W\d][\w\[\](),.#]*)")
_NUMBERED = re.compile(r"x[1-9][0-9]{0,17}")

Products = list[tuple[Any, list[int]]]
"""Pairs of a coefficient and its literals. Literal 2k is variable k, and 2k + 1 its negation."""


class _File:
    def __init__(self, source: str, large: LargeNumbers) -> None:
        self.declared = {
            k: int(v) for k, v in _DECLARED.findall(source.lstrip().partition("\n")[0])
        }
        check_size(self.declared.get("variable", 0), self.declared.get("constraint", 0))
        check_decoded(source := _COMMENT.sub("", source), 1)
        self.variables: dict[str, int] = {}
        self.objective: Products = []
        self.sense: str | None = None
        self.large, self.lines = large, dict[str | None, int]()
        """The line where each row starts, with the objective's under None."""
        self.rows: dict[str, tuple[Products, float, float]] = {}
        self._words: dict[str, tuple[Any, int]] = {}
        *statements, rest = source.split(";")
        self._line = 1
        for self._statement in statements:
            self._read()
            self._line += self._statement.count("\n")
        self._statement = rest
        if rest.strip():
            raise self._error(rest.split()[0], "the statement has no ';'. It may be truncated.")
        if self.sense is None and not self.rows and "constraint" not in self.declared:
            raise InputError("found neither an objective nor a constraint.")
        if (count := self.declared.get("constraint", len(self.rows))) != len(self.rows):
            raise miscounted(count, "constraints", len(self.rows))

    def _line_of(self, word: str) -> int:
        return self._line + self._statement.count("\n", 0, max(self._statement.find(word), 0))

    def _error(self, word: str, cause: str) -> InputError:
        return error_at(self._line_of(word), cause)

    def _read(self) -> None:
        start: Any = _START.match(self._statement)
        left, *right = _RELATION.split(self._statement[start.end() :])
        first = (self._statement.split(None, 1) or [""])[0]
        if start[1] and not right and self.sense is None:
            self.sense, self.objective = start[1].lower(), self._products(left)
            self.lines[None] = self._line_of(first)
            return
        products = self._products(left)
        if start[1] or len(right) != 2 or len(right[1].split()) != 1:
            wanted = "one objective, or a row such as '+1 x1 +2 x2 >= 1 ;'"
            raise self._error(
                first, f"expected {wanted}, but found {shown(self._statement.strip())}."
            )
        relation, word = right[0], right[1].strip()
        bound = number(word, self._line_of(relation))
        name = start[2] or f"constraint {len(self.rows)}"
        self.large.noted(bound, self._line_of(word))
        if name in self.rows:
            raise self._error(first, f"two constraints are named {shown(name)}.")
        self.rows[name] = products, *ends_of(relation, bound)
        self.lines[name] = self._line_of(first)

    def _products(self, text: str) -> Products:
        products, known = Products(), self._words
        for word in text.replace("*", " ").replace("+ ", "+").replace("- ", "-").split():
            value, literal = known.get(word) or self._word(word)
            if value is not None:
                products.append((value, []))
            elif products:
                products[-1][1].append(literal)
            else:
                raise self._error(word, f"expected a coefficient before {shown(word)}.")
        return products

    def _word(self, word: str) -> tuple[Any, int]:
        if NUMBER.fullmatch(word):
            # Only an error needs the line, which is slow to find.
            line = self._line_of(word) if abs(float(word)) >= EXACT else 0
            return self._words.setdefault(word, (self.large.noted(number(word, line), line), 0))
        if not (found := _LITERAL.fullmatch(word)):
            raise self._error(word, f"{shown(word)} is neither a number nor a literal such as ~x1.")
        variable = self.variables.setdefault(found[2], len(self.variables))
        return self._words.setdefault(word, (None, 2 * variable + len(found[1])))

    def check_exact(self, has_products: bool) -> None:
        """Refuse sums that would be rounded. With a product in a row, all are held in floats."""
        where = "a file with products in its rows" if has_products else None
        sums: dict[Any, Any] = {None: (self.objective,), **self.rows}
        for name, (products, *bounds) in sums.items() if where or self.large.lines else ():
            reach = sum(map(abs, values := [value for value, _ in products]))
            self.large.check_sum(values, bounds, reach, where)
            if where and isinstance(reach, int) and reach > EXACT:
                raise error_at(
                    self.lines[name],
                    f"the sizes of the coefficients add up to more than 2^53, so {where} would "
                    "round their sum. Scale the problem down.",
                )

    def labels(self) -> Labels:
        """Return x1 to xn in that order, or other names in the order of their first use."""
        names, n = list(self.variables), self.declared.get("variable")
        if all(map(_NUMBERED.fullmatch, names)):
            names.sort(key=lambda name: int(name[1:]))
            if n is not None and all(int(name[1:]) <= n for name in names[-1:]):
                names = [f"x{k}" for k in range(1, n + 1)]
        if n is not None and len(names) > n:
            raise InputError(f"the header declares {n} variables, but the file has {len(names)}.")
        return Labels(names)


def _flattened(products: Products, codes: Array) -> tuple[Array, Array, Array]:
    """Return the literals end to end, the length of each product, and its coefficient."""
    literals = codes[[literal for _, factors in products for literal in factors]]
    lengths = np.array([len(factors) for _, factors in products], np.int64)
    return literals, lengths, checked([value for value, _ in products], lambda _: "A coefficient")


def _linear_row(products: Products, lower: Any, upper: Any, names: list[str]) -> Row:
    terms, shift = dict[Any, Any](), exact(0)
    for value, factors in products:
        value = exact(value)
        if not factors or factors[0] & 1:
            shift, value = shift + value, -value
        for name in (names[literal >> 1] for literal in factors):
            terms[name] = terms.get(name, 0) + value
    terms = {name: plain(value) for name, value in terms.items()}
    return Row(None, terms, exact(lower) - shift, exact(upper) - shift)


def _sums(x: Expression, parts: list[Products], codes: Array) -> Expression:
    from scipy.sparse import csr_array  # Slow to import.

    literals, lengths, values = _flattened([each for part in parts for each in part], codes)
    owners, values = np.repeat(np.arange(len(parts)), list(map(len, parts))), numbers(values, "It")
    total = x.sum() * np.zeros(len(parts))
    for factors, places in by_degree(literals, lengths, np.arange(len(values))):
        factors, nodes = np.unique(np.sort(factors), axis=0, return_inverse=True)
        truths = x[factors >> 1] * (1 - 2 * (factors & 1)) + (factors & 1)
        degree, true = factors.shape[1], truths.sum(axis=1)
        products = (
            truths[:, 0] * truths[:, 1] if degree == 2 else true if degree == 1 else true >= degree
        )
        entries = values[places], (owners[places], nodes.ravel())
        total += csr_array(entries, (len(parts), len(factors))) @ products
    return total


def _problem(file: _File, maximize: bool) -> Problem:
    labels, names = file.labels(), list(file.variables)
    codes = (2 * labels.columns(names, "The file")[:, None] + [0, 1]).ravel()
    has_products = any(len(factors) > 1 for row in file.rows.values() for _, factors in row[0])
    file.check_exact(has_products)
    if has_products:
        parts, lower, upper = zip(*file.rows.values(), strict=True)
        sums = _sums(labelled(labels.names, Kind.BINARY, 0, 1), [file.objective, *parts], codes)
        rows = Rows(sums[1:], np.array(lower, float), np.array(upper, float), None, list(file.rows))
        return Problem.from_expression(sums[0], maximize).subject_to(rows)
    literals, lengths, values = _flattened(file.objective, codes)
    if (literals & 1).any():  # A long product of negations is never multiplied out.
        pieces = by_degree(literals, lengths, -values if maximize else values)
        energy = Conjunctions.collect(len(labels), pieces)
        model = energy if energy.degree > 2 else energy.over("binary")
        problem = Problem(model, labels, "binary", goal_of(maximize))
    else:
        problem = from_pieces(labels, "binary", by_degree(literals >> 1, lengths, values), maximize)
    linear: Any = {name: _linear_row(*row, names) for name, row in file.rows.items()}
    return replace(problem, constraints=linear_parts(linear, labels, "binary"))


def read_opb(text: Text, maximize: bool | None) -> Problem:
    with uncollected():
        file = _File(text.read_long_lines(), text.large)
        return _problem(file, file.sense == "max" if maximize is None else maximize)
