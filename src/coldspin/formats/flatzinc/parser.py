"""The grammar of FlatZinc, from the MiniZinc handbook's "FlatZinc specification"."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...checks import shown
from ...errors import InputError
from ..text import error_at

_NUMBER = r"[-+]?(?:0x[0-9a-fA-F]+|0o[0-7]+|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)"
_IGNORED = r"%.*|:: ?(?:var_is_introduced|is_defined_var)\b"
_STRING = r'"(?:[^"\\\n]|\\.)*"'
# A flat list of names and whole numbers is one token, as most of a file is such lists.
_TOKEN = re.compile(
    rf"\n|{_IGNORED}|[A-Za-z_]\w*|\[[\w, -]*\]|{_NUMBER}|::|\.\.|{_STRING}|\S", re.ASCII
)
_NAME, _LITERAL = re.compile(r"[A-Za-z_]\w*", re.ASCII), re.compile(_NUMBER, re.ASCII)
_END, _DEEPEST, _LARGEST = "the end of the file", 50, 2**53


class Interval(NamedTuple):
    """The real numbers between two ends."""

    lower: float
    upper: float


Domain = range | frozenset[Any] | Interval
DOMAINS = range, frozenset, Interval


@dataclass(eq=False, slots=True)
class Variable:
    name: str
    kind: str
    domain: Domain | None
    line: int


class Call(NamedTuple):
    """A constraint or an annotation."""

    name: str
    arguments: list[Any]
    line: int
    defines: Variable | None = None


class Output(NamedTuple):
    """Variables or constants to show. A single one has no `axes`."""

    name: str
    kind: str
    axes: list[range] | None
    items: list[Any]


@dataclass
class Model:
    variables: list[Variable] = field(default_factory=list)
    constraints: list[Call] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    sets: list[Output] = field(default_factory=list)
    """The outputs that are fixed sets."""
    goal: str = ""
    objective: Any = 0
    annotations: list[Any] = field(default_factory=list)


class _Names(dict[str, Any]):
    """What each name or number stands for."""

    def __missing__(self, token: str) -> Any:
        if token != token.strip():
            return self[token.strip()]
        if not _LITERAL.fullmatch(token):
            what = "has not been declared" if _NAME.fullmatch(token) else "is no value"
            raise InputError(f"{shown(token)} {what}.")
        is_based = token.lstrip("+-")[:2] in ("0x", "0o")
        is_real = not is_based and not token.lstrip("+-").isdecimal()
        value = float(token) if is_real or len(token) > 99 else int(token, 0 if is_based else 10)
        if not (math.isfinite(value) if is_real else abs(value) < _LARGEST):
            raise InputError(f"{shown(token)} is too large: whole numbers must be below 2^53.")
        self[token] = value
        return value


class _Parser:
    def __init__(self, text: str) -> None:
        self.line, self.model, self._names = 1, Model(), _Names(true=1, false=0)
        self._tokens = self._scan(text)
        self._next = next(self._tokens)

    def _scan(self, text: str) -> Iterator[str]:
        for token in _TOKEN.findall(text):
            if token == "\n":
                self.line += 1
            elif token[0] != "%" and not (token[0] == ":" and len(token) > 2):
                yield token
        while True:
            yield _END

    def _take(self) -> str:
        token, self._next = self._next, next(self._tokens)
        return token

    def _skip(self, token: str) -> bool:
        if self._next != token:
            return False
        self._next = next(self._tokens)
        return True

    def _expect(self, *tokens: str) -> str:
        if self._next not in tokens:
            raise self._unexpected(" or ".join(map(repr, tokens)))
        return self._take()

    def _unexpected(self, wanted: str) -> InputError:
        found = f"{_END}. It may be truncated" if self._next == _END else shown(self._next)
        return InputError(f"expected {wanted}, but found {found}.")

    def _name(self) -> str:
        if not _NAME.fullmatch(self._next):
            raise self._unexpected("a name")
        return self._take()

    def _list(self, end: str, depth: int, is_note: bool) -> list[Any]:
        items = []
        while not self._skip(end):
            items.append(self._value(depth + 1, is_note))
            if not self._skip(",") and self._next != end:
                raise self._unexpected(f"',' or {end!r}")
        return items

    def _value(self, depth: int = 0, is_note: bool = False) -> Any:
        """Read an expression. In an annotation, a name that is not declared stays text."""
        if depth > _DEEPEST or self._next == _END:
            raise self._unexpected("a value")
        line, token, names = self.line, self._take(), self._names
        if self._next in ",)" and token in names:
            return names[token]
        if token[0] == "[" and len(token) > 1:
            items = token[1:-1].rstrip(", ").split(",") if token[1:-1].strip() else []
            if is_note:
                return [self._noted(item.strip()) for item in items]
            return list(map(names.__getitem__, items))
        if token == "[":
            return self._list("]", depth, is_note)
        if token == "{":
            members = self._list("}", depth, False)
            if not all(isinstance(member, int | float) for member in members):
                raise InputError("a set must hold numbers.")
            return frozenset(members)
        if is_note and self._skip("("):
            return Call(token, self._list(")", depth, True), line)
        value = self._noted(token) if is_note else names[token]
        if self._next[0] == "[" and isinstance(value, list):
            match self._value(depth + 1):
                case [int(place)] if 1 <= place <= len(value):
                    return value[place - 1]
            raise InputError(f"an index of {shown(token)} must be from 1 to {len(value)}.")
        return self._range(value, names[self._take()]) if self._skip("..") else value

    def _noted(self, token: str) -> Any:
        is_text = token not in self._names and (token[:1] == '"' or _NAME.fullmatch(token))
        return token if is_text else self._names[token]

    @staticmethod
    def _range(lower: Any, upper: Any) -> Domain:
        if not (isinstance(lower, int | float) and isinstance(upper, int | float)):
            raise InputError("a range must run between numbers.")
        if isinstance(lower, int) and isinstance(upper, int):
            return range(lower, upper + 1)
        return Interval(lower, upper)

    def _annotations(self) -> list[Any]:
        found = []
        while self._skip("::"):
            found.append(self._value(0, True))
        return found

    def _type(self) -> tuple[bool, str, Domain | None]:
        is_variable = self._skip("var")
        if self._skip("set"):
            self._expect("of")
            self._type_of_number()
            return is_variable, "set", None
        return is_variable, *self._type_of_number()

    def _type_of_number(self) -> tuple[str, Domain | None]:
        if self._next in ("bool", "int", "float"):
            kind = self._take()
            return kind, range(2) if kind == "bool" else None
        if self._next != "{" and not _LITERAL.fullmatch(self._next):
            raise self._unexpected("a type, 'constraint' or 'solve'")
        if not isinstance(domain := self._value(), DOMAINS):
            raise self._unexpected("'..'")
        is_real = not isinstance(domain, range) and float in map(type, domain)
        return "float" if is_real else "int", domain

    def _declaration(self) -> None:
        line, length = self.line, None
        if self._skip("array"):
            match self._value():
                case [range(start=1) as axis]:
                    length = len(axis)
                case _:
                    raise InputError("an array's indices must be one range from 1.")
            self._expect("of")
        is_variable, kind, domain = self._type()
        self._expect(":")
        if (name := self._name()) in self._names:
            raise InputError(f"{shown(name)} is declared twice.")
        notes = self._annotations()
        if is_variable and kind == "set" and self._next != "=":
            raise InputError(
                f"{shown(name)} is a set variable. Compile with coldspin's solver library, which "
                "turns sets into booleans."
            )
        if is_variable and length is None and self._next != "=":
            self.model.variables.append(value := Variable(name, kind, domain, line))
            items: list[Any] = [value]
        else:
            self._expect("=")
            value = self._value()
            items = [value] if length is None else value
            allowed = DOMAINS if kind == "set" else (int, float, Variable)
            is_whole = isinstance(items, list) and len(items) == (1 if length is None else length)
            if not (is_whole and all(isinstance(item, allowed) for item in items)):
                raise InputError(f"the value of {shown(name)} does not fit its type.")
            if domain is not None and kind != "bool":
                self.model.constraints += (Call("set_in", [item, domain], line) for item in items)
        self._names[name] = value
        outputs = self.model.sets if kind == "set" else self.model.outputs
        for note in notes:
            if note == "output_var" and length is None:
                outputs.append(Output(name, kind, None, items))
            elif isinstance(note, Call) and note.name == "output_array":
                outputs.append(Output(name, kind, _axes(note, len(items)), items))

    def _constraint(self) -> None:
        line, name = self.line, self._name()
        self._expect("(")
        arguments, defined = self._list(")", 0, False), None
        for note in self._annotations():
            match note:
                case Call("defines_var", [Variable() as variable]):
                    defined = variable
        self.model.constraints.append(Call(name, arguments, line, defined))

    def _solve(self) -> None:
        model = self.model
        model.annotations = self._annotations()
        model.goal = self._expect("satisfy", "minimize", "maximize")
        model.objective = 0 if model.goal == "satisfy" else self._value()
        if not isinstance(model.objective, int | float | Variable):
            raise InputError("the objective must be a variable or a number.")

    def parse(self) -> Model:
        while not self.model.goal:
            if self._skip("predicate"):
                while self._next not in (";", _END):
                    self._take()
            elif self._skip("constraint"):
                self._constraint()
            elif self._skip("solve"):
                self._solve()
            else:
                self._declaration()
            self._expect(";")
        if self._next != _END:
            raise self._unexpected("nothing after the solve item")
        return self.model


def _axes(note: Call, length: int) -> list[range]:
    match note.arguments:
        case [list(given)] if given:
            axes = [range(1, 1) if axis == frozenset() else axis for axis in given]
            if all(type(a) is range for a in axes) and math.prod(map(len, axes)) == length:
                return axes
    raise InputError("the ranges of output_array do not fit its array.")


def parse(text: str) -> Model:
    parser = _Parser(text)
    try:
        return parser.parse()
    except InputError as error:
        raise error_at(parser.line, str(error)) from None
