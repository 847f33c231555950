"""The sections and statements of an LP file, as an algebraic model."""

import math
import re
from functools import cached_property

from ...checks import shown
from ...errors import InputError
from ...problem.algebraic import Extremum, Model, OrderedSet, Row, exact
from ..rounding import LargeNumbers
from ..text import error_at
from .expressions import Cursor
from .names import restore
from .tokens import (
    ARROW,
    COLON,
    COLONS,
    COMPARISONS,
    END_OF_FILE,
    EQUAL,
    LESS,
    MORE,
    Symbol,
    Tokens,
)

_COMMENT = re.compile(r"\\.*")
_SENSE = r"(?:min|max)(?:imi[sz]e|imum)?"
# A title may come first, and may itself start like an objective: "Max cut of a ring".
_START = re.compile(
    rf"^[^\S\n]*{_SENSE}(?![^-+\[\s])(?![^\n<>]*\n\s*{_SENSE}[^\S\n]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_NO_OBJECTIVE = re.compile(r"\s*(?:subject\s+to|such\s+that|s\.?t)\b", re.IGNORECASE)
_EXTREMA = {"and": False, "min": False, "or": True, "max": True}


def parse(whole: str, large: LargeNumbers) -> Model:
    source = _COMMENT.sub("", whole)
    start = _NO_OBJECTIVE.match(source) or _START.search(source)
    if start is None:
        raise InputError(
            "an LP file starts with Minimize or Maximize, with no colon after it. This one may be "
            "in another format."
        )
    if stray := re.search("[<>]", source[: start.start()]):
        line = 1 + source.count("\n", 0, stray.start())
        raise error_at(line, "a constraint or a bound comes before Minimize or Maximize.")
    model = _Parser(tokens := Tokens(source, start.start(), large)).file()
    for name in model.variables:  # Otherwise "(x + y)" would pass for two new variables.
        if name not in model.integers and name.count("(") != name.count(")"):
            raise model.refusal(name, "has half of a bracket. An LP file cannot group terms.")
    restore(model, tokens, whole)
    return model


class _Parser(Cursor):
    def file(self) -> Model:
        statements = {
            "constraints": self._row,
            "more constraints": self._row,
            "general constraints": self._general_constraint,
            "bounds": self._bound,
            "binaries": self._binary,
            "generals": self._integer,
            "semi-continuous": self._semi_continuous,
            "sos": self._ordered_set,
        }
        seen = set[str]()
        while heading := self.section_at(place := self.at):
            section, self.at = heading
            if section == "end":
                if self.items[self.at] is not END_OF_FILE:
                    raise self.tokens.unexpected(self.at, "nothing after End")
                self.model.variables = dict.fromkeys(map(str, self.model.variables), 0)
                return self.model
            if section == "unsupported":
                raise self._unknown_section(place)
            part = section if section in statements else "an objective"
            if part in seen and part in ("an objective", "constraints"):
                raise self.tokens.error(place, f"the file already has a section for {part}.")
            seen.add(part)
            if section not in statements:
                self._objective(section == "maximize")
                continue
            if section == "more constraints":
                self._laziness()
            listing = section in ("binaries", "generals")
            while not self.section_at(self.at) or (listing and self._awaits_its_type()):
                statements[section]()
        raise self.tokens.unexpected(self.at, "a sign, or a section such as Subject To")

    def _unknown_section(self, place: int) -> InputError:
        name = shown(str(self.items[place]))
        return self.tokens.error(place, f"a section named {name} is not supported.")

    def _objective(self, maximize: bool) -> None:
        if [self.tokens.word(self.at + k) for k in range(3)] == ["multi", "-", "objectives"]:
            raise self.tokens.error(self.at, "multi-objectives are not supported. Add them up.")
        if not self.section_at(self.at):
            self.label()
        self.model.maximize, self.model.objective = maximize, self.expression(objective=True)

    def _laziness(self) -> None:
        """Skip the level that Gurobi may put after the heading to guide its own search."""
        starts_line, at = self.tokens.starts_line, self.at
        self.at += self.items[at] in (1, 2, 3) and not starts_line(at) and starts_line(at + 1)

    def _row(self) -> None:
        start, name = self.at, self.label()
        row = self._comparisons(name)
        if self.items[self.at] is ARROW:
            self.at += 1
            values = [*row.terms.values(), *row.products]
            if values != [1] or row.lower != row.upper or row.lower not in (0, 1):
                raise self.tokens.error(start, "an indicator starts 'x = 1 ->' or 'x = 0 ->'.")
            condition = next(iter(row.terms)), int(row.lower)
            row = self._comparisons(name)._replace(condition=condition)
        # Without this rule, the rest of 'x <= 1 - z' would pass for the start of the next row.
        if not self.tokens.starts_line(self.at) and self.items[self.at + 1] is not COLON:
            raise self.tokens.unexpected(self.at, "a new line after the number that ends a row")
        self.model.rows.append(row)

    def _comparisons(self, name: str | None) -> Row:
        """Read 'sum <= 5' or '2 <= sum <= 5'."""
        items, start = self.items, self.at
        may_be_range = items[start + 1] in COMPARISONS or items[start + 2] in COMPARISONS
        opening = self._start_of_range() if may_be_range else None
        terms, products, constant = self.expression()
        products = products and [product for product in products if product[2]]
        if self.items[self.at] not in COMPARISONS and self._is_lone_word(start):
            raise self._unknown_section(start)
        sense, bound = self.comparison(), self.number()
        lower, upper = -math.inf if sense is LESS else bound, math.inf if sense is MORE else bound
        if opening is not None:
            before, first = opening
            if first is not sense or sense is EQUAL:
                raise self.tokens.error(start, "a range is written as in '2 <= x + y <= 5'.")
            lower, upper = (before, upper) if sense is LESS else (lower, before)
        if constant:
            return Row(
                name, terms, exact(lower) - constant, exact(upper) - constant, None, products
            )
        return Row(name, terms, lower, upper, None, products)

    def _start_of_range(self) -> tuple[float, Symbol] | None:
        """Read a number and a comparison, unless they are the whole sum, as in '0 <= 1'."""
        start, bound = self.at, self.optional_number()
        if bound is not None and self.items[self.at] in COMPARISONS:
            sense, after = self.comparison(), self.at
            if self.optional_number() is None or not self.tokens.starts_line(self.at):
                self.at = after
                return bound, sense
        self.at = start
        return None

    def _is_lone_word(self, place: int) -> bool:
        tokens = self.tokens
        alone = tokens.starts_line(place) and tokens.starts_line(place + 1)
        return alone and tokens.is_name(place) and self.items[place + 1] is not END_OF_FILE

    def _bound(self) -> None:
        start, limits = self.at, []
        if (value := self.optional_number()) is not None:
            sense = self.comparison()
            limits.append((MORE if sense is LESS else LESS if sense is MORE else EQUAL, value))
        name = self.variable()
        if self.items[self.at] in COMPARISONS:
            limits.append((self.comparison(), self.number()))
        elif not limits and self.tokens.word(self.at) == "free":
            limits, self.at = [(MORE, -math.inf), (LESS, math.inf)], self.at + 1
        elif not limits:
            if self._is_lone_word(start):
                raise self._unknown_section(start)
            raise self.tokens.unexpected(self.at, "a comparison or 'free'")
        if len(limits) == 2 and {limits[0][0], limits[1][0]} != {LESS, MORE}:
            raise self.tokens.error(start, "two bounds are written as in '0 <= x <= 1'.")
        for sense, value in limits:
            if sense is not LESS:
                self.model.lower[name] = value
            if sense is not MORE:
                self.model.upper[name] = value

    def _awaits_its_type(self) -> bool:
        """Tell whether the keyword here is a variable, such as one called bin or end, in a list."""
        name, is_last = self.items[self.at], self.items[self.at + 1] is END_OF_FILE
        return name in self.model.variables and name not in self.model.integers and not is_last

    def _integer(self) -> str:
        # A list may declare a variable that nothing uses, but then not where a heading would be.
        tokens, at = self.tokens, self.at
        new = self.items[at] not in self.model.variables and tokens.is_name(at)
        if new and tokens.starts_line(at) and tokens.lines[at] in self._unindented:
            line = slice(at, at + 1 if tokens.starts_line(at + 1) else at + 2)
            if not any(word in self.model.variables for word in self.items[line]):
                cause = "is neither a supported section nor a variable that the model uses."
                raise tokens.error(at, f"{shown(str(self.items[at]))} {cause}")
        self.model.integers.add(name := self.variable())
        return name

    @cached_property
    def _unindented(self) -> set[int]:
        return self.tokens.unindented_lines()

    def _binary(self) -> None:
        self.model.binaries.add(self._integer())

    def _semi_continuous(self) -> None:
        self.model.semis.add(self.variable())

    def _ordered_set(self) -> None:
        start, name, kind = self.at, self.label(), self.tokens.word(self.at)
        if kind not in ("s1", "s2") or self.items[self.at + 1] is not COLONS:
            raise self.tokens.unexpected(self.at, "a set such as 'S1:: x:1 y:2'")
        self.at += 2
        weights: dict[str, float] = {}
        while self.items[self.at + 1] is COLON and self.items[self.at + 3] is not COLONS:
            member, self.at = self.variable(), self.at + 1
            if member in weights:
                raise self.tokens.error(self.at - 1, f"the set has {shown(member)} twice.")
            weights[member] = self.number()
        if kind == "s2" and len(set(weights.values())) < len(weights):
            raise self.tokens.error(start, "the weights of a set give its order, so must differ.")
        members = sorted(weights, key=weights.__getitem__)
        self.model.sets.append(OrderedSet(name, int(kind[1]), members))

    def _general_constraint(self) -> None:
        start, name = self.at, self.label()
        function = self.tokens.word(self.at + 2)
        if self.items[self.at + 1] is not EQUAL or not self.tokens.is_name(self.at + 2):
            self.at = start
            return self._row()  # An indicator may stand here too.
        if function not in _EXTREMA:
            raise self.tokens.error(
                start,
                f"the function {shown(str(self.items[self.at + 2]))} is not supported. Those that "
                "are have the form 'r = AND ( x , y )', with AND, OR, MIN or MAX.",
            )
        result, self.at = self.variable(), self.at + 2
        operands, constants, mark = [], [], self.expect("'('", "(")
        while mark != ")":
            if function in ("min", "max") and (value := self.optional_number()) is not None:
                constants.append(value)
            else:
                operands.append(self.variable())
            mark = self.expect("',' or ')' with spaces around it", ",", ")")
        if not operands:
            raise self.tokens.error(start, "the function needs a variable among its operands.")
        largest, logical = _EXTREMA[function], function in ("and", "or")
        self.model.extrema.append(Extremum(name, largest, result, operands, constants, logical))
