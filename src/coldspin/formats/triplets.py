"""The layout that several formats share: a header, then lines of `i j value`."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import shown
from ..errors import InputError
from ..problem.coefficients import checked, unified
from ..problem.labels import Labels
from ..problem.polynomial import Terms, check_size
from .rounding import LargeNumbers, is_rounded, refusal
from .text import Text, error_at, miscounted

NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_COMMENT = re.compile(r"#.*|^[^\S\n]*[cC].*", re.MULTILINE)
_LONG = re.compile(r"(?<![.0-9])[0-9]{16,}+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?")
_ANY_NODE = range(2**32)
_COUNT = re.compile(r"[0-9]{1,30}")

# Limits on what is not an entry, so that a file that never ends is refused.
_MAX_PREAMBLE_LINES = 100_000
SPARE_CHARACTERS = 2**24
_USUAL_CHARACTERS, CHARACTERS_PER_ENTRY = 20, 256

CommentReader = Callable[[str, int], None]
"""A function of some whole lines that may hold comments, and the number of the first."""


class Header(NamedTuple):
    n: int
    entries: int


def number(token: str, line: int) -> int | float:
    """Parse a decimal number, as an exact int if it is whole."""
    if not NUMBER.fullmatch(token):
        hint = " Use a point for decimals, and no commas." if "," in token else ""
        raise error_at(line, f"{shown(token)} is not a finite number.{hint}")
    value = float(token)
    if abs(value) > 1e300:
        raise error_at(line, f"{shown(token)} is above the limit of 1e300.")
    if abs(value) >= 2**53:  # It is a real number if an exponent stands for some of its digits.
        whole = int(given := Decimal(token))
        return whole if whole == given and int(given.as_tuple().exponent) <= 0 else value
    return int(value) if value.is_integer() else value


def refuse_in_text(text: str, first_line: int, where: str) -> None:
    """Refuse integers that a library would round by reading this text as floats."""
    for found in _LONG.finditer(text):
        if abs(float(found[0])) <= 1e300 and is_rounded(value := number(found[0], 0)):
            raise refusal(value, first_line + text.count("\n", 0, found.start()), where)


def counts(tokens: list[str]) -> list[int] | None:
    return [int(t) for t in tokens] if all(_COUNT.fullmatch(t) for t in tokens) else None


def plain_header(tokens: list[str]) -> Header | None:
    """Parse `n m`, and perhaps a stray word. A third number would make it an entry."""
    numbers = counts(tokens[:2])
    if numbers is None or len(numbers) < 2 or any(NUMBER.match(t) for t in tokens[2:3]):
        return None
    return Header(*numbers)


def check_header(n: int, entries: int, line: int) -> None:
    try:
        check_size(n, entries)
    except InputError as error:
        raise error_at(line, str(error)) from None


def read_header(
    text: Text,
    parse: Callable[[list[str]], Header | None] = plain_header,
    expected: str = "the numbers of variables and of entries, 'n m'",
    on_comments: CommentReader | None = None,
) -> Header:
    """Pass over comments, blank lines and a title, and parse the header."""
    complaint = None
    while text.line < _MAX_PREAMBLE_LINES and text.characters < SPARE_CHARACTERS:
        line = text.read_line()
        if not line:
            break
        if on_comments is not None:
            on_comments(line, text.line)
        tokens = _COMMENT.sub("", line).split()
        if not tokens:
            continue
        header = parse(tokens)
        if header is not None:
            check_header(*header, text.line)
            return header
        complaint = complaint or error_at(
            text.line, f"expected a header with {expected}, but found {shown(line.strip())}."
        )
        if NUMBER.match(tokens[0]):
            break
    raise complaint or InputError(f"found no header with {expected} in {text.line:,} lines.")


def read_entries(
    text: Text,
    header: Header,
    base: int,
    *,
    value_optional: bool = False,
    more_follows: bool = False,
    on_comments: CommentReader | None = None,
) -> tuple[Labels, Terms]:
    """Read the declared number of entries. Unless `more_follows`, they must end the file."""
    nodes, pieces, found = range(base, base + header.n), [], 0
    text.expect(_USUAL_CHARACTERS * header.entries)
    declared = f"the header declares {header.entries} entries, but the file has"
    for first_line, chunk in without_comments(text, on_comments):
        if more_follows:
            lines = chunk.split("\n")
            filled = [place for place, line in enumerate(lines) if line.strip()]
            for place in filled[header.entries - found :][:1]:
                text.unread("\n".join(lines[place:]))
                chunk = "\n".join(lines[:place])
        piece = parsed(chunk, first_line, nodes, value_optional, text.large)
        found += len(piece.coefficients)
        if found <= header.entries:
            pieces.append(piece)
        if more_follows and found == header.entries:
            break
        most = SPARE_CHARACTERS + CHARACTERS_PER_ENTRY * min(found, header.entries)
        if text.characters > most and not more_follows:
            more = f"at least {found}" if found > header.entries else "mostly comments and blanks"
            raise error_at(text.line, f"{declared} {more}, and goes on.")
    if found != header.entries:
        raise miscounted(header.entries, "entries", found)
    return Labels(nodes), joined(pieces, text.large)


def read_undeclared(text: Text, on_comments: CommentReader) -> Terms:
    """Read entries with no header, numbered from 0."""
    chunks = without_comments(text, on_comments)
    return joined(
        [parsed(lines, first, _ANY_NODE, False, text.large) for first, lines in chunks], text.large
    )


def without_comments(text: Text, on_comments: CommentReader | None) -> Iterator[tuple[int, str]]:
    for first_line, chunk in text.chunks():
        if "#" in chunk or "c" in chunk or "C" in chunk:
            if on_comments is not None:
                on_comments(chunk, first_line)
            chunk = _COMMENT.sub("", chunk)
        yield first_line, chunk


def parsed(
    chunk: str, first_line: int, nodes: range, value_optional: bool, large: LargeNumbers
) -> Terms:
    quick = None if not chunk or chunk.isspace() else _quickly(chunk, nodes, value_optional)
    return quick or _line_by_line(chunk.split("\n"), first_line, nodes, value_optional, large)


def joined(pieces: list[Terms], large: LargeNumbers) -> Terms:
    pieces = [Terms(np.empty((0, 2), np.uint32), np.empty(0, np.int64)), *pieces]
    values = np.concatenate(unified([piece.coefficients for piece in pieces]))
    large.check_terms(values)
    return Terms(np.concatenate([piece.units for piece in pieces]), values)


def _quickly(chunk: str, nodes: range, value_optional: bool) -> Terms | None:
    """Parse regular lines with NumPy, or return None if any needs a closer look."""
    dtype = np.float64 if any(mark in chunk for mark in ".eEnN") else np.int64
    try:
        table: Array = np.loadtxt(chunk.split("\n"), dtype, comments=None, ndmin=2)
    except (ValueError, OverflowError):
        return None
    if table.shape[1] != 3 and not (value_optional and table.shape[1] == 2):
        return None
    # NaN fails these comparisons too.
    if not (-(2**53) < table.min() <= table.max() < 2**53):
        return None
    ends = np.ascontiguousarray(table[:, :2])
    whole = dtype is np.int64 or (np.rint(ends) == ends).all()
    if ends.min() < nodes.start or ends.max() >= nodes.stop or not whole:
        return None
    values = table[:, 2].copy() if table.shape[1] == 3 else np.ones(len(table), dtype)
    return Terms((ends - nodes.start).astype(np.uint32), values)


def _line_by_line(
    lines: list[str], first_line: int, nodes: range, value_optional: bool, large: LargeNumbers
) -> Terms:
    ends, values = [], []
    for line_number, line in enumerate(lines, first_line):
        tokens = line.split()
        if not tokens:
            continue
        numbers = [number(token, line_number) for token in tokens[:4]]
        if len(tokens) != 3 and not (value_optional and len(tokens) == 2):
            raise error_at(line_number, f"expected 'i j value', but found {shown(line.strip())}.")
        for node in numbers[:2]:
            if not isinstance(node, int) or node not in nodes:
                bound = "the limit is" if nodes is _ANY_NODE else "the header declares"
                raise error_at(
                    line_number,
                    f"variable {shown(node)} is out of range: {bound} {len(nodes)} "
                    f"variables, and this format numbers them from {nodes.start}.",
                )
            ends.append(node - nodes.start)
        values.append(large.noted(numbers[2], line_number) if len(numbers) == 3 else 1)
    return Terms(np.array(ends, np.uint32).reshape(-1, 2), checked(values, str))
