"""A graph as a table of `source, target[, weight]`, with any labels."""

import re
from array import array
from itertools import chain, compress

import numpy as np

from ..checks import flag, shown
from ..errors import InputError
from ..problem import Problem
from ..problem.coefficients import checked
from ..problem.labels import Labels
from ..problem.polynomial import Terms
from ..problem.problem import from_edges
from .cells import CellTable, Row, as_labels, is_number, label_cells, refuse_other_formats
from .output import Output, cut_edges, decimal
from .text import Text, error_at

_ENDS = [
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("head", "tail")),
    *(("source", "destination"), ("node1", "node2"), ("node_1", "node_2"), ("node 1", "node 2")),
]
_WEIGHTS = "weight", "w", "value"
# A third column with such a name shows that its row is a header, and no edge with a bad weight.
_QUANTITY = re.compile(
    r"(?!no |miss|unk)(.*[\W_]|edge)?(weight|value|cost|dist(ance)?|length|count|strength|score"
    r"|capacity|flow|amount|time|price|freq(uency)?|similarity|coupling|km|miles|wt|w)s?([\W_].*)?"
)


def read_edges(text: Text, maximize: bool, *, header: bool | None = None) -> Problem:
    refuse_other_formats(text)
    table, given = CellTable(text), None if header is None else flag("header", header)
    rows = table.head
    while len(rows) > 1 and given is not False and _is_title(rows):
        del rows[0]
    columns, width = [0, 1, 2], 3
    if (has_header := _is_header(rows) if rows and given is None else bool(given)) is None:
        raise _unclear(rows[0])
    if rows and has_header:
        line, names = rows[0].line, _names(rows.pop(0))
        if table.starts_quoted and rows and rows[0].width == len(names) + 1:
            names.insert(0, "")  # R writes no cell above its row names.
        columns, width = _columns(names, line), len(names)
    if not rows:
        raise InputError("it holds no edges.")
    numbers, ends, weights = dict[str, int](), array("q"), []
    for line, cells in chain(rows, table.rest):
        used = [cells[column] for column in columns if column < len(cells)]
        if len(used) < 2 or not all(used[:2]) or any(cells[width:]):
            raise error_at(line, f"expected 'source, target[, weight]', but found {shown(cells)}.")
        ends.extend(numbers.setdefault(name, len(numbers)) for name in used[:2])
        weights.append(table.number(used[2], line) if len(used) == 3 else 1)
    table.check_decimals()
    # Two words that never come again, as most nodes do, may be names. NetworkX writes none.
    if given is None and not has_header and rows[0].width == 2 and table.delimiter != " ":
        again = np.bincount(ends) > 1
        if not again[:2].any() and again.mean() > 0.5 and not is_number(rows[0].cells[0]):
            raise _unclear(rows[0])
    labels = Labels.gather(nodes := as_labels(list(numbers)))
    units = labels.columns(nodes, "edges")[np.array(ends).reshape(-1, 2)]
    text.large.check_terms(values := checked(weights, str))
    return from_edges(labels, Terms(units, values), maximize)


def _names(row: Row) -> list[str]:
    return [cell.lower().lstrip("#") for cell in row.cells[: row.width]]


def _ends(names: list[str]) -> list[int]:
    return next(([*map(names.index, pair)] for pair in _ENDS if set(pair) <= set(names)), [])


def _is_edge(rows: list[Row]) -> bool:
    """Tell whether the first row has a weight, or a node that comes again."""
    cells, nodes = rows[0].cells, {cell for row in rows[1:] for cell in row.cells[:2]}
    return any(map(is_number, cells[2:3])) or not nodes.isdisjoint(filter(None, cells[:2]))


def _is_title(rows: list[Row]) -> bool:
    """Tell whether the first row is text that lacks the table's shape or is above its header."""
    cells, width = list(filter(None, rows[0].cells)), rows[-1].width
    if _ends(_names(rows[0])) or not rows[0].cells[0] or is_number(cells[0]) or _is_edge(rows):
        return False
    numbered = all(is_number(cell) for row in rows[1:] for cell in row.cells[:2])
    misfit = len(cells) != width and (numbered or len(cells) not in (2, 3))
    return misfit or bool(_ends(_names(rows[1])))


def _is_header(rows: list[Row]) -> bool | None:
    """Tell whether the first row is a header, or return None if that is unclear."""
    names, later, is_edge = _names(rows[0]), [row.cells for row in rows[1:]], _is_edge(rows)
    numeric = [
        {any(map(is_number, cells[k : k + 1])) for cells in later} for k in range(len(names))
    ]
    if [name for name in names if name] in (["0", "1"], ["0", "1", "2"]):  # As pandas numbers them.
        return not names[0] or numeric[0] == numeric[1] == {False}
    above_numbers = [k == {True} and not is_number(n) for n, k in zip(names, numeric, strict=True)]
    quantity = any(map(_QUANTITY.fullmatch, compress(names, above_numbers)))
    known = bool(_ends(names)) and not any(map(is_number, names))
    if (len(names) > 2 and (known or quantity)) or (not is_edge and (known or all(above_numbers))):
        return True
    counts = len(names) == 2 and len(later) > 1 and {row.width for row in rows[1:]} == {3}
    return None if counts or (any(above_numbers) and not is_edge) else False


def _unclear(row: Row) -> InputError:
    return error_at(
        row.line,
        f"{shown(row.cells)} may be an edge, or a title or header. Say which with --header or "
        "--no-header, or with header=.",
    )


def _columns(names: list[str], line: int) -> list[int]:
    """Return the columns of the source, the target and any weight."""
    named = [place for place, name in enumerate(names) if name]  # pandas leaves its index unnamed.
    nodes = [k for k in named if names[k] == "w" or not _QUANTITY.fullmatch(names[k])]
    ends = _ends(names) or nodes[:2]
    others = [place for place in named if place not in ends]
    weights = [place for place in others if names[place] in _WEIGHTS] or others
    if len(ends) < 2 or len(weights) > 1:
        raise error_at(
            line,
            f"the columns {shown(names)} do not say which hold the edge. Call them source, target "
            "and weight.",
        )
    return ends + weights


def write_edges(problem: Problem, out: Output) -> None:
    (units, weights), names = cut_edges(problem), label_cells(problem.labels)
    row = ("\t" if out.extension == ".tsv" else ",").join
    edges = zip(units.tolist(), weights.tolist(), strict=True)
    # A loop is never cut, so it can stand for a node with no edges.
    isolated = np.setdiff1d(np.arange(problem.n), units).tolist()
    out.lines(
        [row(("source", "target", "weight"))],
        (row((names[i], names[j], decimal(weight))) for (i, j), weight in edges),
        (row((names[i], names[i], "0")) for i in isolated),
    )
