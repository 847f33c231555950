"""The parts of an LP statement: labels, names, numbers and sums."""

import math
from typing import Any

from ...problem.algebraic import Model, Number, Sum, exact, plain
from ..rounding import halved
from .tokens import (
    CLOSE,
    COLON,
    COMPARISONS,
    INFINITIES,
    MINUS,
    OPEN,
    OVER,
    PLUS,
    POWER,
    TIMES,
    Keyword,
    Symbol,
    Tokens,
)


class Cursor:
    """A reader of tokens, whose methods start at `at` and leave it after what they read."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.items, self.at = tokens, tokens.items, 0
        self.model = Model(tokens.line_of)

    def expect(self, wanted: str, *tokens: Any) -> Any:
        if (token := self.items[self.at]) not in tokens:
            raise self.tokens.unexpected(self.at, wanted)
        self.at += 1
        return token

    def comparison(self) -> Symbol:
        if (sense := self.items[self.at]) not in COMPARISONS:
            raise self.tokens.unexpected(self.at, "a sign, or a comparison such as <=")
        self.at += 1
        return sense

    def section_at(self, place: int) -> tuple[str, int] | None:
        """Return the heading here, unless what follows shows it to name a row or a variable."""
        if type(self.items[place]) is not Keyword or not (heading := self.tokens.heading(place)):
            return None
        section, end = heading
        if self.items[end] is COLON:
            return (section, end + 1) if end > place + 1 else None
        in_use = self.items[place] in self.model.variables and not self.tokens.starts_line(end)
        goes_on = type(self.items[end]) is Symbol or self.tokens.word(end) == "free"
        return None if in_use and goes_on else heading

    def label(self) -> str | None:
        token = self.items[self.at]
        if self.items[self.at + 1] is not COLON or type(token) is Symbol:
            return None
        self.at += 2
        return str(token)

    def variable(self) -> str:
        if not self.tokens.is_name(self.at):
            raise self.tokens.unexpected(self.at, "the name of a variable")
        self.model.variables[name := str(self.items[self.at])] = 0
        self.at += 1
        return name

    def sign(self) -> int:
        sign = 1
        while (token := self.items[self.at]) is PLUS or token is MINUS:
            sign, self.at = -sign if token is MINUS else sign, self.at + 1
        return sign

    def optional_number(self) -> float | None:
        """Read a signed number, which may be infinite, or return None."""
        start = self.at
        sign = self.sign() if type(self.items[start]) is Symbol else 1
        value = self.items[self.at]
        if isinstance(value, str):
            is_variable = self.at == start and value in self.model.variables
            if is_variable or value.lower() not in INFINITIES:
                self.at = start
                return None
            value = math.inf
        self.at += 1
        return sign * value

    def number(self) -> float:
        if (value := self.optional_number()) is None:
            self.sign()
            raise self.tokens.unexpected(self.at, "a number")
        return value

    def expression(self, *, objective: bool = False) -> Sum:
        """Read a sum, which may be empty. The loop is the reader's hot spot, so makes few calls."""
        items = self.items
        start = at = self.at
        terms: dict[str, float] = {}
        products: list[tuple[str, str, float]] = []
        constant: Number = 0
        while True:
            token, value, first = items[at], 1, at
            while token is PLUS or token is MINUS:
                value, at = -value if token is MINUS else value, at + 1
                token = items[at]
            if at == first != start:
                break
            if (kind := type(token)) is int or kind is float:
                if token > 1e300:
                    raise self.tokens.error(at, "a number is above the limit of 1e300.")
                value, at = value * token, at + 1
                token = items[at]
                if type(token) is not str and (type(token) is not Keyword or self.section_at(at)):
                    constant += exact(value)
                    continue
            elif token is OPEN:
                self.at = at + 1
                self.model.variables.update(terms)
                products += self._products(value, objective)
                at = self.at
                continue
            elif kind is not str and (kind is Symbol or (at == first and self.section_at(at))):
                if at == first:
                    break
                raise self.tokens.unexpected(at, "a number or a variable after the sign")
            terms[token] = plain(exact(terms[token]) + exact(value)) if token in terms else value
            at += 1
        self.at = at
        self.model.variables.update(terms)
        return Sum(terms, products, constant)

    def _products(self, sign: float, objective: bool) -> list[tuple[str, str, float]]:
        """Read the products in brackets. An objective states its products at twice their size."""
        items, products = self.items, list[tuple[str, str, float]]()
        while items[self.at] is not CLOSE:
            if products and items[self.at] is not PLUS and items[self.at] is not MINUS:
                raise self.tokens.unexpected(self.at, "a sign or ']'")
            value: float = sign * self.sign()
            if not isinstance(factor := items[self.at], str):
                if factor > 1e300:
                    raise self.tokens.error(self.at, "a number is above the limit of 1e300.")
                value, self.at = value * factor, self.at + 1
            first = second = self.variable()
            if self.expect("'*' or '^ 2', as brackets hold products", TIMES, POWER) is TIMES:
                second = self.variable()
            else:
                self.expect("the power 2", 2)
            if objective:
                value = halved(value, self.tokens.lines[self.at - 1])
            products.append((first, second, value))
        self.at += 1
        if objective:
            self.expect("'/ 2' after the products of an objective", OVER)
            self.expect("'/ 2' after the products of an objective", 2)
        return products
