"""An LP file as a list of tokens: numbers, symbols, names, and words that may head a section."""

import math
import re
from functools import reduce
from itertools import chain, compress, repeat, starmap
from operator import iadd, is_not
from typing import Any

import numpy as np

from ...checks import shown
from ...errors import InputError
from ...expression.constants import EXACT
from ..rounding import LargeNumbers
from ..text import check_decoded, error_at
from ..triplets import number

SECTIONS = {
    tuple(heading.split()): section
    for section, headings in {
        "minimize": "minimize, minimise, minimum, min",
        "maximize": "maximize, maximise, maximum, max",
        "constraints": "subject to, such that, st, s.t., st., s.t",
        "more constraints": "lazy constraints, user cuts",
        "general constraints": "general constraints, general constraint, gencons, genconstrs, g.c.",
        "bounds": "bounds, bound",
        "binaries": "binaries, binary, bin",
        "generals": "generals, general, gen, integers, integer",
        "semi-continuous": "semi - continuous, semi - integer, semis, semi",
        "sos": "sos",
        "unsupported": "pwlobj, pwl, scenario",
        "end": "end",
    }.items()
    for heading in headings.split(",")
}
KEYWORDS = {heading[0] for heading in SECTIONS}
INFINITIES = "inf", "infinity"


class Symbol(str):
    """An operator or mark. Each has one object, so `is` compares them."""


class Keyword(str):
    """A word that heads a section or else is a name. Other names have the type `str` itself."""


_SYMBOLS = {text: Symbol(text) for text in (*"+-*^[]/:", "::", "->", "<=", ">=", "=")}
PLUS, MINUS, TIMES, POWER, OPEN, CLOSE, OVER, COLON, COLONS, ARROW, LESS, MORE, EQUAL = (
    _SYMBOLS.values()
)
_SYMBOLS |= {"<": LESS, "=<": LESS, ">": MORE, "=>": MORE, "==": EQUAL}
_BREAK = Symbol("the end of a line")
COMPARISONS = frozenset([LESS, MORE, EQUAL])
END_OF_FILE = Symbol("the end of the file")

# Anything goes between the brackets of x[a,-1], as Gurobi writes it.
NAME = re.compile(r"[^-+*^<>=:\[\]\\\s0-9./,;](?:[^-+*^<>=:\[\]\\\s]+|\[[^\[\]\\\s]*\])*+")
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# A colon marks a row's name, so that may start with a digit or hold a hyphen.
_LABEL = r"^(?:[^-+<>=:\[]|(?!^)-|\[[^\[\]]*\])++(?=:)"
_TOKEN = re.compile(rf"({_LABEL}|{NAME.pattern})|({_NUMBER})|(<?->|[<>=]=|=[<>]|::|.)")
_CHARACTERS_AT_ONCE = 2**15  # Their words stay in the processor's cache.


class _Words(dict[str, tuple[Any, ...]]):
    """The tokens in each word. Most words repeat, so this saves both time and memory."""

    def __missing__(self, word: str) -> tuple[Any, ...]:
        name = word.removesuffix(":")
        if name.isidentifier() and name.lower() not in KEYWORDS:  # The usual case, quickly.
            return self.setdefault(word, (name,)) if name == word else (name, COLON)
        return self.setdefault(word, tuple(starmap(_token, _TOKEN.findall(word))))


def _token(name: str, digits: str, symbol: str) -> Any:
    if name:
        return Keyword(name) if name.lower() in KEYWORDS else name
    if digits:  # Writers put the largest float for a missing bound.
        return math.inf if float(digits) > 1e300 else number(digits, 0)
    return _SYMBOLS.get(symbol) or Symbol(symbol)


def _is_large(token: Any) -> bool:
    return not isinstance(token, str) and EXACT <= token < math.inf


class Tokens:
    """A file's tokens. `items` ends with a few of END_OF_FILE, so that looking ahead is safe."""

    def __init__(self, source: str, start: int, large: LargeNumbers) -> None:
        self._source, self.items, words = source, list[Any](), _Words({"\0": (_BREAK,)})
        line, lines = 1 + source.count("\n", 0, start), []
        while start < len(source):
            end = source.find("\n", start + _CHARACTERS_AT_ONCE) + 1 or len(source)
            check_decoded(chunk := source[start:end], line)
            # NUL can mark the ends of lines, as `Text` lets none through.
            split = chunk.replace(" :", ":").replace("\n", " \0 ").split()
            found = reduce(iadd, map(words.__getitem__, split), list[Any]())
            kept = bytes(map(is_not, found, repeat(_BREAK)))
            self.items += compress(found, kept)
            mask = np.frombuffer(kept, bool)
            lines.append(line + np.cumsum(~mask, dtype=np.int32)[mask])
            start, line = end, line + chunk.count("\n")
        self.items += [END_OF_FILE] * 4
        self.lines = np.concatenate([*lines, [line + 1] * 4], dtype=np.int32).data
        if any(map(_is_large, chain.from_iterable(words.values()))):  # Few files have one.
            for token, line in compress(
                zip(self.items, self.lines, strict=True), map(_is_large, self.items)
            ):
                large.noted(token, line)

    def starts_line(self, place: int) -> bool:
        return place == 0 or self.lines[place] != self.lines[place - 1]

    def is_name(self, place: int) -> bool:
        return type(self.items[place]) in (str, Keyword)

    def word(self, place: int) -> str:
        return str(self.items[place]).lower()

    def heading(self, place: int) -> tuple[str, int] | None:
        """Return the section that the words here would open, and the place after them."""
        if self.starts_line(place):
            for end in range(place + 3, place, -1):
                section = SECTIONS.get(tuple(map(self.word, range(place, end))))
                if section and self.lines[end - 1] == self.lines[place]:
                    return section, end
        return None

    def unindented_lines(self) -> set[int]:
        return {k for k, line in enumerate(self._source.split("\n"), 1) if line[:1].strip()}

    def line_of(self, name: str) -> int:
        return self.lines[self.items.index(name)]

    def error(self, place: int, cause: str) -> InputError:
        if self.items[place] is END_OF_FILE:
            return InputError(
                "an LP file ends with End, and this one does not. It may be truncated."
            )
        line = self.lines[place]
        text = self._source.split("\n", line)[line - 1].strip()
        return error_at(line, f"{cause} The line is {shown(text)}.")

    def unexpected(self, place: int, wanted: str) -> InputError:
        token = self.items[place]
        found = shown(str(token) if isinstance(token, str) else token)
        return self.error(place, f"expected {wanted}, but found {found}.")
