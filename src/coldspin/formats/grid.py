"""A square matrix in a table, with or without labels."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..problem.coefficients import checked, unified
from ..problem.labels import Labels
from ..problem.polynomial import Terms
from .cells import SAMPLE, CellTable, Row, as_labels, is_number, label_cells, refuse_other_formats
from .output import decimal
from .text import Text, error_at

_PLAIN = re.compile(r"[-+0-9.eE;]*")
_OR_EDGES = "If it is a list of edges, name the format edges."


def read_grid(text: Text, named: bool) -> tuple[Labels, Terms]:
    """Read a matrix, refusing what may be a list of edges unless the format was `named`."""
    refuse_other_formats(text)
    table = CellTable(text)
    if not (head := table.head):
        raise InputError("it holds no matrix.")
    while len(head) > 1 and _is_title(head[0].cells, len(head[-1].cells)):
        del head[0]
    # A lower triangle fills its columns on the right only after the first rows.
    growing = len(head) > SAMPLE // 2 and head[-3].width < head[-2].width < head[-1].width
    width = len(head[-1].cells) if growing else min(max(r.width for r in head), len(head[-1].cells))
    rows = (Row(k, c if any(c[width:]) else c[:width]) for k, c in chain(head, table.rest))
    # Only the count of rows tells numbered labels from values, so the first row and column wait.
    top, sides, parsed = next(rows), list[Row](), []
    for line, cells in rows:
        if len(cells) != width:
            raise error_at(line, f"this row has {len(cells)} cells, and others have {width}.")
        if len(sides) > width:
            raise error_at(line, f"a square matrix has no more rows than columns. {_OR_EDGES}")
        if width in (2, 3) and not all(is_number(cell) or not cell for cell in cells[1:]):
            raise error_at(line, f"{shown(cells)} is not a row of numbers. {_OR_EDGES}")
        sides.append(Row(line, cells[:1]))
        parsed.append(_entries(table, cells[1:], line))
    across, down = _which_labels(top, sides, width)
    nodes = (c.isdecimal() or not is_number(c or "0") for r in head[across:] for c in r.cells[:2])
    if not named and not (across and down) and width in (2, 3) and all(nodes):
        raise InputError("it may be a matrix or a list of edges. Name the format: matrix or edges.")
    if not across:
        sides.insert(0, Row(top.line, top.cells[:1]))
        parsed.insert(0, _entries(table, top.cells[1:], top.line))
    # Each piece is a row, the column where it starts, and its entries.
    pieces = [(row, 1 - down, *entries) for row, entries in enumerate(parsed)]
    if not down:
        pieces += [(row, 0, *_entries(table, s.cells, s.line)) for row, s in enumerate(sides)]
    table.check_decimals()
    _check_blanks([(row, start + blanks - row) for row, start, _, _, blanks in pieces], sides)
    labels, places = _labels(top.cells[-len(sides) :] if across else None, sides, down)
    units = [np.stack([np.full(len(k), places[r]), start + k], 1) for r, start, k, _, _ in pieces]
    text.large.check_terms(values := np.concatenate(unified([p[3] for p in pieces])))
    return labels, Terms(np.vstack(units), values)


def _is_title(cells: list[str], width: int) -> bool:
    is_text = bool(cells[0]) and not is_number(cells[0])
    return is_text and (not any(cells[1:]) or len(cells) not in (width - 1, width))


def _entries(table: CellTable, cells: list[str], line: int) -> tuple[Array, Array, Array]:
    """Return the columns that are not zero, their values, and the columns that are empty."""
    values, blanks = None, []
    if _PLAIN.fullmatch(";".join(cells)):
        with suppress(ValueError):
            values = np.array(cells, np.float64)
            table.number(next((cell for cell in cells if "." in cell), "0"), line)
    if values is None or np.abs(values).max(initial=0) >= 2**53:
        values = checked([table.number(cell or "0", line) for cell in cells], str)
        blanks = [column for column, cell in enumerate(cells) if not cell]
    return (columns := np.flatnonzero(values)), values[columns], np.array(blanks, np.int32)


def _check_blanks(blanks: list[tuple[int, Array]], sides: list[Row]) -> None:
    """Check that empty cells, given by their distance from the diagonal, fill it or a triangle."""
    n, signs = len(sides), np.concatenate([np.sign(distances) for _, distances in blanks])
    below, on, above = np.bincount(signs + 1, minlength=3)
    if on not in (0, n) or sorted([below, above]) not in ([0, 0], [0, n * (n - 1) // 2]):
        row = min(row for row, distances in blanks if len(distances))
        raise error_at(sides[row].line, "a cell is empty. Write 0 if that is meant.")


def _counts(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(base + k) for k in range(len(cells))] for base in (0, 1))


def _which_labels(top: Row, sides: list[Row], width: int) -> tuple[bool, bool]:
    """Tell whether the first row holds labels, and whether the first column does."""
    count, column = len(sides) + 1, [top.cells[0], *(side.cells[0] for side in sides)]
    if count == width > 1 and (len(top.cells) == width - 1 or not is_number(column[0])):
        return True, True
    across, down = count == width + 1, count == width - 1
    names = top.cells if across else column
    are_labels = all(names) and (_counts(names) or not any(map(is_number, names)))
    if len(top.cells) == width and (count == width or ((across or down) and are_labels)):
        return across, down
    raise error_at(
        top.line,
        f"the table that starts here has {count} rows of {width} cells, so it is not a square "
        f"matrix. It may be truncated. {_OR_EDGES}",
    )


def _labels(across: list[str] | None, sides: list[Row], down: bool) -> tuple[Labels, Array]:
    """Return the labels of the columns, and the place of each row among them."""
    firsts = [cells[0] for _, cells in sides]
    if across is None and not down:
        return Labels(range(len(sides))), np.arange(len(sides))
    names = as_labels(across or firsts)
    if len(set(names)) < len(names) or "" in names:
        raise InputError(f"each label must be given once, but they are {shown(names)}.")
    # pandas and R number the rows that have no names.
    numbered = _counts(firsts) and not any(map(is_number, across or firsts))
    rows, unused = as_labels(firsts) if down and not numbered else names, set(names)
    for (line, _), name in zip(sides, rows, strict=True):
        if name not in unused:
            raise error_at(line, f"each row needs a column's label, not {shown(name)}. {_OR_EDGES}")
        unused.remove(name)
    return Labels(names), Labels(names).columns(rows, "the rows")


def grid_lines(labels: Sequence[Hashable], matrix: Array, delimiter: str) -> Iterator[str]:
    """Format a matrix. A small one always has labels, which tell it from a list of edges."""
    rows = (delimiter.join(map(decimal, row.tolist())) for row in matrix)
    if len(labels) > 3 and tuple(labels) == tuple(range(len(labels))):
        return rows
    names = label_cells(labels)
    return chain(
        [delimiter.join(['""', *names])], map(delimiter.join, zip(names, rows, strict=True))
    )
