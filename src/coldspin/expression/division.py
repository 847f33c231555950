"""Floor division and remainders of whole numbers, with NumPy's signs."""

from typing import Any

import numpy as np

from ..errors import InputError
from .algebra import check_divisor, divide
from .expression import Expression, broadcast, operation
from .nodes import Op

# Below this, a quotient in float64 is too precise to fall on the wrong side of a whole number.
_LARGEST = 2**48


def _operands(dividend: Any, divisor: Any) -> list[Expression]:
    a, b = parts = broadcast(dividend, divisor)
    (lower, upper, whole, size), own = b.range(), a.range()
    if not (whole.all() and own.whole.all()):
        raise InputError("// and % take whole numbers. Scale both sides up, or use /.")
    if np.maximum(size, own.size).max(initial=0) >= _LARGEST:
        raise InputError("// and % take numbers below 2^48, but one may be larger.")
    check_divisor(lower, upper)
    return parts


def floor_divide(dividend: Any, divisor: Any) -> Expression:
    a, b = _operands(dividend, divisor)
    if not len(b.forms.nodes):
        return operation(Op.QUOTIENT, a, parameter=b.forms.constants)
    # The half keeps the rounded quotient away from a whole number.
    halves = np.sign(b.range().lower).reshape(b.shape) / 2
    return operation(Op.QUOTIENT, divide(a + halves, b), parameter=1)


def remainder(dividend: Any, divisor: Any) -> Expression:
    a, b = _operands(dividend, divisor)
    if not len(b.forms.nodes):
        return operation(Op.REMAINDER, a, parameter=b.forms.constants)
    lower, upper = b.range()[:2]
    known = np.minimum(lower + 1, 0), np.maximum(upper - 1, 0)
    return (a - b * floor_divide(a, b)).copied(known=known)
