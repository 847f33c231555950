"""MPS files, in free or fixed form, with the sections that CPLEX and Gurobi add."""

import math
import re
from collections.abc import Callable

from ..arrays import uncollected
from ..checks import shown
from ..errors import InputError
from ..problem import Problem
from ..problem.algebraic import Model, Number, OrderedSet, Row, Sum, exact
from .algebraic import built
from .rounding import ENDLESS, LargeNumbers, halved
from .text import Text, check_decoded, error_at
from .triplets import NUMBER, number

_FIXED = re.compile(r" (..) (.{8})  (.{8})  (.{12})   (.{8})  (.{12})")
_WITH_ARGUMENT = "NAME", "OBJSENSE", "OBJNAME", "QSECTION", "QCMATRIX"
_SENSES = {f"{s}{end}": s == "MAX" for s in ("MIN", "MAX") for end in ("", "IMIZE", "IMISE")}
_DOLLAR = re.compile(r"(?<!\S)\$[^\s:]*")
_ROW_SECTIONS = "ROWS", "LAZYCONS", "USERCUTS"
_VECTORS = "RHS", "RANGES", "BOUNDS"


def _is_endless(word: str) -> bool:
    large = NUMBER.fullmatch(word) and abs(float(word)) >= ENDLESS
    return bool(large) or word.lower().lstrip("+-") in ("inf", "infinity")


def _fixed_fields(line: str) -> list[str]:
    """Split a line in fixed form, the only one that allows a space in a name."""
    found = _FIXED.fullmatch(line.rstrip().ljust(61))
    return list(filter(None, map(str.strip, found.groups()))) if found else line.split()


class _Parser:
    """An MPS parser with a method for each section, which takes the fields of one line."""

    def __init__(self, large: LargeNumbers) -> None:
        self.line, self.heading, self.argument, self.large = 0, "", "", large
        self.lines: dict[str, int] = {}
        self.model = Model(self.lines.__getitem__)
        self.objective: str | None = None
        self.kinds: dict[str, str] = {}
        self.terms: dict[str, dict[str, float]] = {}
        self.products: dict[str, list[tuple[str, str, float]]] = {}
        self.sides: dict[str, dict[str, float]] = {"RHS": {}, "RANGES": {}}
        self.conditions: dict[str, tuple[str, int]] = {}
        self.sets: list[tuple[str | None, int, dict[str, float]]] = []
        self.vectors: dict[str, str] = {}
        self.bounded: set[str] = set()
        self.marked = False
        self.numbers: dict[str, float] = {}

    def parse(self, lines: list[str], split: Callable[[str], list[str]]) -> Model:
        sections: dict[str, Callable[[list[str]], None]] = {
            **{"NAME": self._title, "OBJSENSE": self._sense, "OBJNAME": self._objective_name},
            **dict.fromkeys(_ROW_SECTIONS, self._row),
            **{"COLUMNS": self._column, "RHS": self._side, "RANGES": self._side},
            **dict.fromkeys(("QUADOBJ", "QMATRIX", "QSECTION", "QCMATRIX"), self._product),
            **{"BOUNDS": self._bound, "SOS": self._set, "INDICATORS": self._indicator},
            "ENDATA": lambda _: None,  # Solvers stop here, so some files go on with notes.
        }
        statement: Callable[[list[str]], None] = self._title
        for self.line, line in enumerate(lines, 1):
            if "$" in line:
                line = self._without_comment(line, split)
            if line[:1] == "*" or not (fields := split(line)):
                if line.startswith("*SENSE:Maximize"):  # PuLP says it nowhere else.
                    self.model.maximize = True
                continue
            if "\ufffd" in line and self.heading != "ENDATA":
                check_decoded(line, self.line)
            if line[0].isspace():
                statement(fields)
            elif (word := fields[0].upper()) in _WITH_ARGUMENT or (
                word in sections and len(fields) <= 1 + (word in _VECTORS)
            ):
                self.heading, self.argument = word, line[len(word) :].strip()
                statement = sections[word]
                if word.startswith("OBJ") and self.argument:
                    statement([self.argument])
            elif self.kinds and len(fields) == 1 and self.heading not in ("OBJSENSE", "ENDATA"):
                raise self._error(f"a section named {shown(fields[0])} is not supported.")
            else:
                statement(fields)
        if self.heading != "ENDATA":
            raise InputError(
                "an MPS file ends with ENDATA, and this one does not. It may be truncated."
            )
        return self._finished()

    def _without_comment(self, line: str, split: Callable[[str], list[str]]) -> str:
        """Cut a line at the first field that starts with $ and is not a name."""
        for found in _DOLLAR.finditer(line):
            before, after = split(line[: found.start()]), line[found.end() :].split()
            known = found[0] in self.kinds or found[0] in self.lines
            if not known and (found[0] == "$" or not self._is_new_name(before, after)):
                return line[: found.start()]
        return line

    def _is_new_name(self, before: list[str], after: list[str]) -> bool:
        """Tell whether the field between `before` and `after` may introduce a name."""
        if not before:
            entry = len(after) > 1 and after[0] in self.kinds and NUMBER.match(after[1])
            unnamed = self.heading == "OBJNAME" and self.objective is None
            return bool(entry) or "'MARKER'" in after[:1] or (unnamed and not after)
        kind = before[0].upper()
        if self.heading == "BOUNDS" and len(kind) == 2:
            return len(before) == 1 or (len(before) == 2 and before[1] not in self.lines)
        is_row = self.heading in _ROW_SECTIONS and len(kind) == 1
        return len(before) == 1 and (is_row or kind == "OBJNAME")

    def _error(self, cause: str) -> InputError:
        return error_at(self.line, cause)

    def _unexpected(self, wanted: str, fields: list[str]) -> InputError:
        return self._error(f"expected {wanted}, but found {shown(' '.join(fields))}.")

    def _number(self, word: str) -> float:
        if word not in self.numbers:  # Most repeat. Fortran writes an exponent with D.
            fortran = word.upper().replace("D", "E")
            value = number(fortran if NUMBER.fullmatch(fortran) else word, self.line)
            self.numbers[word] = self.large.noted(value, self.line)
        return self.numbers[word]

    def _limit(self, word: str) -> float:
        if _is_endless(word):
            return -math.inf if word[0] == "-" else math.inf
        return self._number(word)

    def _known_row(self, name: str) -> str:
        if name not in self.kinds:
            raise self._error(f"row {shown(name)} is not in ROWS.")
        return name

    def _known_column(self, name: str) -> str:
        if name not in self.lines:
            raise self._error(f"variable {shown(name)} is not in COLUMNS.")
        return name

    def _declared(self, name: str) -> str:
        """Declare a variable if it is new: writers leave one with no linear term out of COLUMNS."""
        if name not in self.lines:
            self.lines[name], self.model.variables[name] = self.line, 0
        return name

    def _one_vector(self, name: str) -> None:
        if self.vectors.setdefault(self.heading, name) != name:
            first = shown(self.vectors[self.heading])
            raise self._error(f"{self.heading} has two sets, {first} and {shown(name)}. Keep one.")

    def _title(self, fields: list[str]) -> None:
        if self.heading:
            raise self._unexpected("a section such as ROWS, at the start of its line", fields)

    def _sense(self, fields: list[str]) -> None:
        if (sense := " ".join(fields).upper()) not in _SENSES:
            raise self._unexpected("MIN or MAX", fields)
        self.model.maximize = _SENSES[sense]

    def _objective_name(self, fields: list[str]) -> None:
        self.objective = " ".join(fields)

    def _row(self, fields: list[str]) -> None:
        if len(fields) != 2 or fields[0].upper() not in ("N", "L", "G", "E"):
            raise self._unexpected("N, L, G or E and the name of a row", fields)
        if (name := fields[1]) in self.kinds:
            raise self._error(f"two rows are named {shown(name)}.")
        self.kinds[name], self.terms[name] = fields[0].upper(), {}
        if self.objective is None and self.kinds[name] == "N":
            self.objective = name

    def _column(self, fields: list[str]) -> None:
        name = fields[0]
        if len(fields) > 1 and fields[-2] == "'MARKER'":
            if fields[-1] not in ("'INTORG'", "'INTEND'"):
                raise self._unexpected("the marker 'INTORG' or 'INTEND'", fields)
            self.marked = fields[-1] == "'INTORG'"
            return
        if len(fields) % 2 == 0:
            raise self._unexpected("a variable, and then rows with their values", fields)
        if name not in self.lines:
            self._declared(name)
            if self.marked:
                self.model.integers.add(name)
        for at in range(1, len(fields), 2):
            if name in (terms := self.terms[self._known_row(fields[at])]):
                raise self._error(f"variable {shown(name)} is in row {shown(fields[at])} twice.")
            terms[name] = self._number(fields[at + 1])

    def _side(self, fields: list[str]) -> None:
        if len(fields) < 2:
            raise self._unexpected("rows with their values", fields)
        if named := len(fields) % 2:
            self._one_vector(fields[0])
        for name, word in zip(fields[named::2], fields[named + 1 :: 2], strict=True):
            if self._known_row(name) in self.sides[self.heading]:
                raise self._error(f"row {shown(name)} is in {self.heading} twice.")
            read = self._number if name == self.objective else self._limit
            self.sides[self.heading][name] = read(word)

    def _starts_with_its_set(self, first: str, second: str) -> bool:
        """Tell whether two fields are a set and a variable, and not a variable and a value."""
        if first in self.lines or second in self.lines:
            return second in self.lines
        return first == self.vectors.get("BOUNDS") or not NUMBER.fullmatch(second)

    def _bound(self, fields: list[str]) -> None:
        kind, rest, model = fields[0].upper(), fields[1:], self.model
        valued = kind in ("LO", "UP", "FX", "LI", "UI", "SC", "SI")
        if not (valued or kind in ("FR", "MI", "PL", "BV")) or not 1 + valued <= len(rest) <= 3:
            raise self._unexpected("a bound such as 'UP BND x 4'", fields)
        # The name of the set may be missing, and a bound that needs no value may have one.
        bare = not valued and len(rest) == 2
        if len(rest) == 3 or (bare and self._starts_with_its_set(*rest)):
            self._one_vector(rest.pop(0))
        spaced = not valued and not all(map(NUMBER.match, rest[1:]))  # As fixed form allows.
        if spaced or rest[0] == self.vectors.get("BOUNDS"):  # This is no new variable.
            self._known_column(rest[0])
        name, value = self._declared(rest[0]), self._limit(rest[1]) if valued else 0
        self.bounded.add(name)
        if kind in ("LI", "UI", "BV", "SI"):
            model.integers.add(name)
        if kind in ("SC", "SI"):
            model.semis.add(name)
            kind, value = "UP", value or math.inf
        if kind in ("UP", "UI") and value < 0:
            model.lower.setdefault(name, -math.inf)
        if kind not in ("UP", "UI", "PL"):
            model.lower[name] = -math.inf if kind in ("FR", "MI") else value
        if kind not in ("LO", "LI", "MI"):
            model.upper[name] = math.inf if kind in ("FR", "PL") else 1 if kind == "BV" else value

    def _product(self, fields: list[str]) -> None:
        """Read x'Qx from QCMATRIX, or else half of it. QUADOBJ and QSECTION list one triangle."""
        if len(fields) not in (3, 5):
            raise self._unexpected("two variables and a value", fields)
        row = self._known_row(self.argument) if self.argument else self.objective or ""
        for second, word in zip(fields[1::2], fields[2::2], strict=True):
            value, pair = self._number(word), map(self._declared, (fields[0], second))
            if self.heading == "QMATRIX" or (self.heading != "QCMATRIX" and fields[0] == second):
                value = halved(value, self.line)
            self.products.setdefault(row, []).append((next(pair), next(pair), value))

    def _indicator(self, fields: list[str]) -> None:
        if len(fields) != 4 or fields[0].upper() != "IF" or self._number(fields[3]) not in (0, 1):
            raise self._unexpected("an indicator such as 'IF row x 1'", fields)
        if (row := self._known_row(fields[1])) in self.conditions or self.kinds[row] == "N":
            raise self._error(f"row {shown(row)} has an indicator already, or is no constraint.")
        self.conditions[row] = self._known_column(fields[2]), int(self._number(fields[3]))

    def _set(self, fields: list[str]) -> None:
        member = " ".join(fields).rsplit(":", 1) if ":" in fields[-1] else fields
        name, weight = ["", *member][-2].strip(), member[-1].strip()
        if self.sets and name in self.lines and NUMBER.fullmatch(weight) and fields[1:2] != ["SOS"]:
            if name in self.sets[-1][2]:
                raise self._error(f"the set has {shown(name)} twice.")
            self.sets[-1][2][name] = self._number(weight)
        elif fields[0].upper() in ("S1", "S2"):
            title = next((word for word in fields[1:] if word != "SOS"), None)
            self.sets.append((title, int(fields[0][1]), {}))
        else:
            raise self._unexpected("'S1 name', or a variable and its weight", fields)

    def _bounds_of(self, name: str) -> tuple[Number, Number]:
        kind, side = self.kinds[name], self.sides["RHS"].get(name, 0)
        if name not in self.sides["RANGES"] or math.isinf(side):
            return -math.inf if kind == "L" else side, math.inf if kind == "G" else side
        width = exact(self.sides["RANGES"][name])
        downward = kind == "L" or (kind == "E" and width < 0)
        size = max(width, -width)
        other = exact(side) - size if downward else exact(side) + size
        return min(exact(side), other), max(exact(side), other)

    def _finished(self) -> Model:
        model, goal = self.model, self.objective or ""
        if goal and self.kinds.get(goal) != "N":
            raise InputError(f"OBJNAME names {shown(goal)}, which is no row of type N.")
        constant = -self.sides["RHS"].get(goal, 0)
        model.objective = Sum(
            self.terms.get(goal, {}), self.products.get(goal, []), exact(constant)
        )
        model.binaries = model.integers - self.bounded  # As solvers read a marker with no bounds.
        for name, kind in self.kinds.items():
            if kind != "N":
                rest = self.conditions.get(name), self.products.get(name, ())
                model.rows.append(Row(name, self.terms[name], *self._bounds_of(name), *rest))
        for title, size, weights in self.sets:
            if size == 2 and len(set(weights.values())) < len(weights):
                raise InputError(
                    f"the weights of set {shown(title)} give its order, so must differ."
                )
            model.sets.append(OrderedSet(title, size, sorted(weights, key=weights.__getitem__)))
        return model


def _parse(source: str, large: LargeNumbers) -> Model:
    """Parse in free form, and else in fixed form, which only a name with a space needs."""
    lines, free, fixed = source.split("\n"), _Parser(large), _Parser(large)
    try:
        return free.parse(lines, str.split)
    except InputError as error:
        try:
            return fixed.parse(lines, _fixed_fields)
        except InputError as other:
            raise other if fixed.line > free.line else error from None


def read_mps(text: Text, maximize: bool | None) -> Problem:
    with uncollected():
        return built(_parse(text.read_all(), text.large), text.large, maximize)
