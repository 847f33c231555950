"""Tables as spreadsheets, pandas, R and NetworkX save them."""

import csv
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from ..checks import shown
from ..errors import InputError
from .text import Text, check_decoded, error_at
from .triplets import NUMBER, number

SAMPLE = 50
"""How many lines decide the delimiter, and may hold a title or a header."""

_NO_ROW = re.compile(r'\s*#(?:\s|#|$)|[\s,;"]*$')
# NetworkX ends a line with a dict, of which only the weight counts.
_ATTRIBUTES = re.compile(r"\{(?:(?=')[^{}]*?(?:'weight': (?:np\.\w+\()?([^,)}]*)[^{}]*)?)?\}$")
# Such a line is split by spaces, though it may hold a tab or a decimal comma.
_SPACED = re.compile(
    r"[-+.,0-9]*[0-9] +[-+.0-9]+(?:,[0-9]+)?(\s|$)|([^\s,;]+ +){2}[-+0-9]+,[0-9]+$"
)
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
_WHOLE_AS_REAL = re.compile(r"-?[0-9]{1,15}\.0+|-?[0-9]\.[0-9]{15,}e\+[01][0-9]")
# A spreadsheet would run such a cell as a formula. An apostrophe before it makes it text.
_FORMULA = re.compile(r"'*\s*[-=+@]")
MATRIX_MARKET = re.compile(r"^[^\S\n]*%+ ?MatrixMarket[^\S\n]+(matrix\b.*)", re.I | re.M)
# The marks by which other formats name themselves, so that none is misread as a table.
_SIGNATURES = {
    "a DIMACS formula: name the format cnf or wcnf": r"p\s+w?cnf\s+\d+\s+\d",
    "a qbsolv file: name the format qbsolv": r"p\s+qubo\s+\S+\s+\d",
    "a DIMACS graph: name the format graph": (
        r"p\s+[a-z]+\s+\d+\s+\d|\A(c\b.*\n)*(e \d+ \d+\s*\n){3}"
    ),
    "a Matrix Market file: name the format matrix": MATRIX_MARKET.pattern,
    "a coo file: name the format coo": r"#\s*vartype\s*=",
    "a qs file: name the format qs": r"#\s*ObjectiveOffset\b",
    "an LP file: name the format lp": r"(m(in|ax)imi[sz]e|subject to)\s*$",
    "a UAI file: name the format uai": r"\A(MARKOV|BAYES)\s+\d+\s*$",
    "a Pajek network": r"\*(vertices|edges|arcs)\b",
    "a GML graph": r"graph\s*\[",
    "a Graphviz graph": r"(strict\s+)?(di)?graph\b[^\n{,]*\{\s*$",
    "a TSPLIB file: name the format tsplib": r"(NODE_COORD|EDGE_WEIGHT|EDGE_DATA)_SECTION",
    "an XML file, such as GraphML": r"<(\?xml|graphml|gexf)\b",
    "a JSON file": r'\A(\{\s*"|\[\s*[\[{])',
}


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells, less the empty ones on the right that spreadsheets may save."""
        return max((place + 1 for place, cell in enumerate(self.cells) if cell), default=1)


class CellTable:
    """A table's rows: the first in `head`, then `rest`. `delimiter` is " " for any white space."""

    def __init__(self, text: Text) -> None:
        lines = (
            (place, _ATTRIBUTES.sub(lambda found: found[1] or "1", line.strip(" ")))
            for place, line in text.lines()
            if not _NO_ROW.match(line)
        )
        sample = list(islice(lines, SAMPLE))
        self.delimiter = _delimiter([re.sub(r'"[^"]*"', "x", line) for _, line in sample])
        self.starts_quoted = all(line.startswith('"') for _, line in sample[-2:])
        self.rest = self._rows(chain(sample, lines))
        self.head = list(islice(self.rest, SAMPLE))
        self._point = self._comma = self._doubt = 0
        self._large = text.large

    def _rows(self, lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
        place, spaced = 0, self.delimiter == " "

        def contents() -> Iterator[str]:
            nonlocal place
            for place, line in lines:
                if not (spaced and line.lstrip().startswith(("#", "%"))):
                    check_decoded(line, place)
                    bare = line.replace("\t", " ").partition(" #")[0].strip() if spaced else line
                    yield bare + "\n"

        try:
            for cells in csv.reader(contents(), delimiter=self.delimiter, skipinitialspace=True):
                yield Row(place, [tidy(cell) for cell in cells])
        except csv.Error as error:
            raise error_at(place, f"{error}. A quote may be left open.") from None

    def number(self, cell: str, line: int) -> float:
        """Parse a cell, reading a comma as a decimal mark unless it may separate thousands."""
        if "," in cell and is_number(cell):
            certain = self.delimiter == ";" or not _THOUSANDS.fullmatch(cell)
            self._comma, self._doubt = self._comma or line * certain, self._doubt or line
            cell = cell.replace(",", ".")
        elif "." in cell:
            self._point = self._point or line
        return self._large.noted(number(cell, line), line)

    def check_decimals(self) -> None:
        if self._doubt and (self._point or not self._comma):
            raise error_at(
                max(self._doubt, self._point),
                "a comma or a point may mark decimals here, or thousands. Save the numbers with "
                "one decimal mark, a point, and no separator of thousands.",
            )


def _delimiter(lines: list[str]) -> str:
    """Return the first delimiter that is in the last line and most others: a title may lack it."""
    if lines and not _SPACED.match(lines[-1]):
        for mark in "\t;,":
            if mark in lines[-1] and 2 * sum(mark in line for line in lines) >= len(lines):
                return mark
    return " "


def tidy(cell: str) -> str:
    """Strip and normalise a cell, since an accent may be stored in its letter or after it."""
    return unicodedata.normalize("NFC", cell.strip())


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell.replace(",", ".", 1)) is not None


def as_labels(cells: Sequence[str]) -> list[Hashable]:
    """Return the cells as whole numbers if all are, and otherwise as text."""
    if all(
        _WHOLE.fullmatch(c) or (_WHOLE_AS_REAL.fullmatch(c) and float(c) % 1 == 0) for c in cells
    ):
        return [int(cell) if _WHOLE.fullmatch(cell) else int(float(cell)) for cell in cells]
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def as_cell(label: Hashable) -> str:
    text = str(label)
    return f"'{text}" if _FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def label_cells(labels: Sequence[Hashable]) -> list[str]:
    """Return quoted cells that will be read as distinct labels."""
    cells = [as_cell(label) for label in labels]
    for cell in cells:
        if not cell or cell != tidy(cell) or not cell.isprintable() or "\ufffd" in cell:
            raise InputError(f"a table would not keep the label {shown(cell)}.")
    if len(set(as_labels(cells))) < len(cells):
        raise InputError("two labels would look the same in a table.")
    return list(map(quoted, cells))


def quoted(cell: str) -> str:
    """Quote a label that could pass for a delimiter or a comment."""
    return cell if cell.isalnum() or _WHOLE.fullmatch(cell) else '"' + cell.replace('"', '""') + '"'


def refuse_other_formats(text: Text) -> None:
    start = text.peek()
    for kind, signature in _SIGNATURES.items():
        if found := re.search(rf"^[^\S\n]*(?:{signature})", start, re.I | re.M):
            line = 1 + start.count("\n", 0, found.start())
            raise error_at(line, f"this is no plain table but {kind}.")
