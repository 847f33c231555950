"""TSPLIB's symmetric and asymmetric tours, with the distances that Reinelt's TSPLIB 95 defines."""

import math
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np

from ..analysis.points import MAX_TABLE
from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..expression import lookup
from ..expression.domains import Kind
from ..expression.expression import Expression, operation
from ..expression.nodes import Op
from ..expression.variables import labelled
from ..problem import Problem
from .text import Text
from .triplets import NUMBER, counts
from .words import Words

MAX_CITIES = 100_000
# With more cities than these, working a distance out is quicker than fetching it from a table.
_MOST_CACHED = 1500


def _floor(values: Any) -> Any:
    return (
        operation(Op.QUOTIENT, values, parameter=1)
        if isinstance(values, Expression)
        else np.floor(values)
    )


def _nearest(values: Any) -> Any:
    return _floor(values + 0.5)


def _geographical(a: Array, b: Array) -> Array:
    """Measure GEO distances from DDD.MM. Published optima need this pi and truncated degrees."""
    a, b = (3.141592 * (np.trunc(c) + 5 * (c - np.trunc(c)) / 3) / 180 for c in (a, b))
    q1, q2, q3 = np.cos(a[1] - b[1]), np.cos(a[0] - b[0]), np.cos(a[0] + b[0])
    return np.floor(6378.388 * np.arccos((0.5 * ((1 + q1) * q2 - (1 - q1) * q3)).clip(-1, 1)) + 1)


# Each takes coordinates along the first axis. All but the last work on expressions too.
_METRICS: dict[str, Callable[[Any, Any], Any]] = {
    "EUC": lambda a, b: _nearest(((a - b) ** 2).sum(axis=0) ** 0.5),
    "MAN": lambda a, b: _nearest(abs(a - b).sum(axis=0)),
    "MAX": lambda a, b: _nearest(abs(a - b).max(axis=0)),
    "CEIL": lambda a, b: -_floor(-(((a - b) ** 2).sum(axis=0) ** 0.5)),
    "ATT": lambda a, b: -_floor(-((((a - b) ** 2).sum(axis=0) / 10) ** 0.5)),
    "GEO": _geographical,
}
_CHOICES = {
    "TYPE": ("TSP", "ATSP"),
    "EDGE_WEIGHT_TYPE": (
        *("EXPLICIT", "ATT", "GEO", "CEIL_2D"),
        *(f"{name}_{axes}D" for name in ("EUC", "MAN", "MAX") for axes in (2, 3)),
    ),
    "EDGE_WEIGHT_FORMAT": (
        *("FUNCTION", "FULL_MATRIX"),
        *(
            f"{h}{d}_{by}"
            for h in ("UPPER", "LOWER")
            for d in ("", "_DIAG")
            for by in ("ROW", "COL")
        ),
    ),
    "NODE_COORD_TYPE": ("TWOD_COORDS", "THREED_COORDS", "NO_COORDS"),
}
_REMARKS = "NAME", "COMMENT", "DISPLAY_DATA_TYPE", "CAPACITY", "BEST_KNOWN", "OPTIMUM", "EOF"


class TsplibFile:
    """A TSPLIB file. Its sections are read last, as keywords may follow the data they describe."""

    choices: ClassVar[dict[str, tuple[str, ...]]] = _CHOICES
    amounts: ClassVar[tuple[str, ...]] = ()
    most_cities = MAX_CITIES

    def __init__(self, text: Text) -> None:
        self.words, self.facts, self.sections = Words(text), dict[str, str](), dict[str, Array]()
        keys = "|".join([*self.choices, *self.amounts, *_REMARKS])
        keyword = re.compile(rf"(\w+_SECTION|FIXED_EDGES|DIMENSION|{keys})(:|$)", re.IGNORECASE)
        readers = self.readers()
        waiting, ended = dict[str, Words](), False
        while self.words.more():
            word, _, value = (whole := self.words.word("")).partition(":")
            key = "FIXED_EDGES_SECTION" if word.upper() == "FIXED_EDGES" else word.upper()
            if key in waiting:
                raise self.words.error(f"the file already has {key}.")
            if key in readers:
                self.words.split_at_colon()
                waiting[key] = self.words.set_aside(keyword)
            elif key == "TOUR_SECTION" or (ended and not keyword.match(whole)):
                self.words.set_aside(keyword)
            elif keyword.match(whole) or self.facts or waiting:
                self._fact(word, f"{value} {self.words.rest_of_line()}".strip(": "))
            else:  # A title.
                self.words.rest_of_line()
            ended |= key == "EOF"
        for key, self.words in waiting.items():
            self.sections[key] = readers[key]()
            if self.words.more() and not keyword.match(word := self.words.word("")):
                raise self._unknown(word.partition(":")[0])

    def readers(self) -> dict[str, Callable[[], Array]]:
        return {
            "NODE_COORD_SECTION": self._coordinates,
            "DISPLAY_DATA_SECTION": lambda: self.numbered(2),
            "EDGE_WEIGHT_SECTION": self._weights,
            "FIXED_EDGES_SECTION": self._fixed_edges,
        }

    def _unknown(self, word: str) -> InputError:
        if self.sections and not word[:1].isalpha():
            return self.words.error(
                f"{shown(word)} follows all the entries that DIMENSION calls for."
            )
        return self.words.error(f"a section or keyword named {shown(word)} is not supported.")

    def _fact(self, word: str, given: str) -> None:
        key, value = word.upper(), given.partition(" ")[0].upper()  # si175 adds its author.
        if key == "DIMENSION":
            if not counts([given]) or not 1 <= int(given) <= self.most_cities:
                raise self.words.error(
                    f"DIMENSION is {shown(given)}; it may be 1 to {self.most_cities:,}."
                )
        elif key in self.choices:
            if value not in self.choices[key]:
                known = ", ".join(self.choices[key])
                raise self.words.error(
                    f"{key} {shown(given)} is not supported. These are: {known}."
                )
        elif key in self.amounts:
            if not NUMBER.fullmatch(given) or not 0 <= float(given) < math.inf:
                raise self.words.error(f"{key} is {shown(given)}; it must be a number from 0.")
        elif key in _REMARKS:
            return
        else:
            raise self._unknown(word)
        if self.facts.setdefault(key, value) != value:
            raise self.words.error(f"the file already has another {key}.")

    def fact(self, key: str) -> str:
        if key not in self.facts:
            raise InputError(f"a TSPLIB file gives {key}, and this one does not.")
        return self.facts[key]

    def section(self, key: str) -> Array:
        if key not in self.sections:
            raise InputError(f"it has no {key}. It may be truncated.")
        return self.sections[key]

    @property
    def n(self) -> int:
        return int(self.fact("DIMENSION"))

    def city(self, what: str) -> int:
        if not 1 <= (city := self.words.count(what)) <= self.n:
            raise self.words.error(f"city {city} is out of range: they go from 1 to {self.n}.")
        return city - 1

    def numbered(self, axes: int) -> Array:
        points = np.full((axes, self.n), np.nan)
        for _ in range(self.n):
            if not np.isnan(points[0, city := self.city(f"the next of {self.n} cities")]):
                raise self.words.error(f"city {city + 1} is listed twice.")
            points[:, city] = self.words.numbers(axes, f"city {city + 1}")
        return points

    def _coordinates(self) -> Array:
        solid = self.facts.get("NODE_COORD_TYPE") == "THREED_COORDS"
        return self.numbered(3 if solid or self.fact("EDGE_WEIGHT_TYPE").endswith("3D") else 2)

    def _weights(self) -> Array:
        n, layout = self._tabled(), self.fact("EDGE_WEIGHT_FORMAT")
        if self.fact("EDGE_WEIGHT_TYPE") != "EXPLICIT" or layout == "FUNCTION":
            raise self.words.error("a section of weights needs the type EXPLICIT, and a layout.")
        # No tour uses the diagonal, so a huge number there may be rounded.
        if layout == "FULL_MATRIX":
            values = self.words.numbers(n * n, "the weights", inexact=range(0, n * n, n + 1))
            return values.reshape(n, n)
        # One triangle by columns is the other by rows.
        diagonal, lower = "DIAG" in layout, ("LOWER" in layout) == ("ROW" in layout)
        count, ends = n * (n - 1) // 2 + n * diagonal, accumulate(range(1, n * diagonal + 1))
        unused = {end - 1 if lower else count - end for end in ends}
        values = self.words.numbers(count, "the weights", inexact=unused)
        listed, weights = np.tri(n, k=diagonal - 1, dtype=bool), np.zeros((n, n))
        weights[listed if lower else listed.T] = values
        return weights + weights.T

    def _fixed_edges(self) -> Array:
        edges: list[tuple[int, int]] = []
        while (city := self.words.word("the -1 that ends the fixed edges")) != "-1":
            if not counts([city]) or not 1 <= int(city) <= self.n or len(edges) == self.n:
                raise self.words.error(f"expected a fixed edge or -1, but found {shown(city)}.")
            edges.append((int(city) - 1, self.city("the end of a fixed edge")))
        return np.array(edges, np.int64).reshape(-1, 2)

    def _tabled(self) -> int:
        if self.n > MAX_TABLE:
            raise InputError(
                f"DIMENSION is {self.n:,}, but a file that needs a table of distances may have at "
                f"most {MAX_TABLE:,} cities."
            )
        return self.n

    @property
    def metric(self) -> str:
        return self.fact("EDGE_WEIGHT_TYPE").partition("_")[0]

    @property
    def points(self) -> Array:
        return self.section("NODE_COORD_SECTION")[
            : 2 + self.fact("EDGE_WEIGHT_TYPE").endswith("3D")
        ]

    def distances(self) -> Array:
        if self.metric == "EXPLICIT":
            found = self.section("EDGE_WEIGHT_SECTION")
        else:
            found, points = np.empty((self._tabled(), self.n)), self.points
            with np.errstate(over="ignore", invalid="ignore"):
                for row, city in zip(found, points.T, strict=True):
                    row[:] = _METRICS[self.metric](city[:, None], points)
        np.fill_diagonal(found, 0)  # No tour uses it, and some files put a huge number there.
        return found


def read_tsplib(text: Text, maximize: bool) -> Problem:
    file = TsplibFile(text)
    n, fixed = file.n, file.sections.get("FIXED_EDGES_SECTION", np.empty(0))
    place, onward = labelled(range(n), Kind.PERMUTATION, 0, n - 1), np.roll(np.arange(n), -1)
    if n > _MOST_CACHED and file.metric not in ("EXPLICIT", "GEO") and not (maximize or len(fixed)):
        points = lookup(file.points, np.arange(len(file.points))[:, None], place)
        return Problem.from_expression(_METRICS[file.metric](points, points[:, onward]).sum())
    distance, following, rows = file.distances(), place[onward], []
    if len(fixed):
        required, both_ways = np.zeros((n, n), bool), file.facts.get("TYPE") != "ATSP"
        required[tuple(fixed.T)] = True
        required |= required.T & both_ways
        count = int(required.sum()) // (1 + both_ways)
        rows = [(lookup(required, place, following).sum() >= count).named(["fixed edges"])]
    length = lookup(distance, place, following).sum()
    return Problem.from_expression(length, maximize).subject_to(*rows)
