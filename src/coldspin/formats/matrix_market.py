"""Matrix Market files. SciPy reads them, but overlooks some damage, so they are checked first."""

import inspect
import io
import re
from typing import Any

from ..checks import printable, shown
from ..errors import InputError
from ..problem.polynomial import check_size
from .cells import MATRIX_MARKET
from .text import Text, error_at, miscounted
from .triplets import NUMBER, refuse_in_text

_REMARK = re.compile(r"%.*")
_SIZES = re.compile(r"\s*([0-9]{1,18}) +([0-9]{1,18})(?: +([0-9]{1,18}))? *$", re.MULTILINE)
_WHOLE = r"[-+]?[0-9]+"


def read_matrix_market(text: Text) -> Any:
    import scipy.io  # Slow to import.

    source = text.read_all()
    if (banner := MATRIX_MARKET.search(source)) is None:
        raise InputError("it has no '%%MatrixMarket matrix' line.")
    first, words = source.count("\n", 0, banner.end()) + 1, banner[1].lower().split()
    body = _REMARK.sub("", source[banner.end() :]).replace("\t", " ")
    start = _check_entries(body, words, first)
    if "integer" not in words:
        refuse_in_text(body, first, "a matrix of the type real")
    # Entries keep their lines, so that SciPy's errors name the right ones.
    padding = "%\n" * (first - 1 + body.count("\n", 1, start))
    entries = body[start:].replace("+", "").rstrip()
    cleaned = f"%%MatrixMarket {' '.join(words)}\n{padding}{entries}\n"
    # SciPy 1.18 warns unless it is told which sparse type to return. Before 1.15 it cannot be.
    options = dict.fromkeys(
        {"spmatrix"} & set(inspect.signature(scipy.io.mmread).parameters), False
    )
    try:
        return scipy.io.mmread(io.BytesIO(cleaned.encode()), **options)
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InputError(printable(f"it is no MatrixMarket matrix: {error}")) from None


def _check_entries(body: str, words: list[str], first: int) -> int:
    """Check the text after the banner on line `first`, and return where its sizes start."""
    sizes, is_array = _SIZES.match(body), "array" in words
    if sizes is None or is_array == bool(sizes[3]):
        wanted = "rows and columns" if is_array else "rows, columns and entries"
        raise error_at(first, f"the numbers of {wanted} must follow this line.")
    # SciPy reads as much of a value as it can, so it would take 1,5 for 1.
    value = "" if "pattern" in words else f" *{_WHOLE if 'integer' in words else NUMBER.pattern}"
    entry = value if is_array else f" *[0-9]+ +[0-9]+(?![^ \n]){value}"
    if stray := re.compile(rf"^(?!(?:{entry})? *$).*", re.MULTILINE).search(body, sizes.end()):
        cause = f"{shown(stray[0])} is not an entry of a {' '.join(words[1:3])} matrix."
        raise error_at(first + body.count("\n", 0, stray.start()), cause)
    n, columns, declared = (int(size or 0) for size in sizes.groups())
    check_size(max(n, columns), declared)
    if n != columns:
        raise error_at(first, f"the matrix must be square, but it is {n} by {columns}.")
    if is_array:  # SciPy would pad a short triangle with zeros.
        triangle = n * (n - 1) // 2 + n * ("skew-symmetric" not in words)
        declared = n * n if "general" in words else triangle
    if (found := len(re.findall(r"\S *$", body, re.MULTILINE)) - 1) != declared:
        raise miscounted(declared, "entries", found)
    return sizes.start(1)
