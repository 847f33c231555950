"""Integers that float64 would round. Where a reader cannot keep one exact, it refuses the file."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..checks import shown
from ..errors import InputError
from ..expression.constants import EXACT
from ..problem.coefficients import checked

AMONG_REALS = "a sum that has real numbers too"
ENDLESS = 1e20  # Solvers take a bound from here on for none.


def is_rounded(value: Any) -> bool:
    return abs(value) > EXACT and value % 1 == 0 and float(value) != value


def refusal(value: Any, line: int, where: str) -> InputError:
    return InputError(
        f"line {line}: the integer {shown(int(value))} would be rounded, as {where} is held in "
        "float64, which is exact only up to 2^53. Scale the problem down."
    )


def halved(value: float, line: int) -> float:
    if value % 2 and is_rounded(value):
        raise refusal(value, line, "half of an odd coefficient")
    return value / 2 if value % 2 else value // 2


class LargeNumbers:
    """The line on which a file first has each number from 2^53 on."""

    def __init__(self) -> None:
        self.lines: dict[float, int] = {}

    def noted(self, value: float, line: int) -> float:
        if abs(value) >= EXACT:
            self.lines.setdefault(abs(value), line)
        return value

    def refuse(self, values: Iterable[Any], where: str) -> None:
        """Refuse values that floats would round. A derived one cites the nearest number's line."""
        for value in filter(is_rounded, values if self.lines else ()):
            nearest = min(self.lines, key=lambda size: abs(size - abs(value)))
            raise refusal(value, self.lines[nearest], where)

    def check_terms(self, values: Any) -> None:
        """Refuse rounding in a file whose numbers are all terms of one sum, given as `values`."""
        if values.dtype.kind == "f":
            self.refuse(self.lines, AMONG_REALS)

    def check_sum(
        self, values: Sequence[Any], bounds: Sequence[Any], reach: float, where: str | None
    ) -> None:
        """Refuse rounding in a sum. `where` says why it is held in floats even with whole values.

        Writers put a huge bound for none. Rounding it changes nothing, beyond the sum's `reach`.
        """
        if where or checked(values, str).dtype.kind == "f":
            far = min(2 * reach, ENDLESS / 2)
            near = [end for end, side in zip(bounds, (-1, 1), strict=False) if side * end <= far]
            self.refuse([*values, *near], where or AMONG_REALS)
