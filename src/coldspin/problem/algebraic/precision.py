"""The allowances by which a row may miss its bounds because its writer rounded the numbers.

PuLP writes a sixth as 0.166666666667, and six of those must still be at most 1.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...expression.forms import Forms
from ...expression.tolerance import EPSILON, is_real

# A number with fewer significant digits was typed as it is meant. One with more lost nothing.
_FEWEST_DIGITS, _MOST_DIGITS = 7, 14
# A float32 that takes at least this many decimal digits stands for a number that it has rounded.
_FLOAT32_DIGITS, _FLOAT32_ERROR = 12, 2.0**-24
# Long decimals may be amounts of money, so their last digits never count for more than this.
_MOST_DECIMAL_ERROR = 1e-6


class Leeway(NamedTuple):
    """The most that a format's own tools let a row miss by: a number and a share of the bound."""

    absolute: float
    relative: float


OF_SOLVERS, OF_DIMOD = Leeway(1e-6, 0), Leeway(1e-8, 1e-6)


def allowances(forms: Forms, reach: Array, ends: Array, leeway: Leeway) -> Array:
    """Return by how much each row may miss its two `ends`. `reach` bounds each node's size."""
    ends = np.where(np.isfinite(ends), np.abs(ends), 0)
    decimal, binary = (
        forms.totals(of_terms * reach[forms.nodes]) + of_ends.reshape(-1, 2).max(axis=1)
        for of_terms, of_ends in zip(_errors(forms.values), _errors(ends.ravel()), strict=True)
    )
    bounds = np.where(ends.all(axis=1), ends.min(axis=1), ends.max(axis=1))
    # A row of tiny numbers gets a tiny allowance, so that its units do not matter.
    scales = np.minimum(forms.totals(np.abs(forms.values)) + bounds, 1)
    most = leeway.absolute * scales + leeway.relative * bounds
    return np.minimum(np.minimum(decimal, _MOST_DECIMAL_ERROR) + binary, most)


def _errors(values: Array) -> tuple[Array, Array]:
    """Return how far each number may have been rounded to decimal digits, and to a float32."""
    decimal, binary = np.zeros((2, len(values)))
    places = np.flatnonzero(is_real(values) & (np.abs(values) > 1e-30))
    sizes = np.abs(values[places])
    first_places = 10.0 ** np.floor(np.log10(sizes))
    digits = np.full(len(sizes), _MOST_DIGITS + 1)
    for count in range(_MOST_DIGITS, _FEWEST_DIGITS - 2, -1):
        scaled = sizes / first_places * 10.0 ** (count - 1)
        digits[np.abs(np.rint(scaled) - scaled) <= 2 * EPSILON * scaled] = count
    is_float32 = (digits >= _FLOAT32_DIGITS) & (sizes.astype(np.float32) == sizes)
    is_decimal = (digits >= _FEWEST_DIGITS) & (digits <= _MOST_DIGITS) & ~is_float32
    decimal[places] = is_decimal * first_places * 10.0 ** (1 - digits) / 2
    binary[places] = is_float32 * sizes * _FLOAT32_ERROR
    return decimal, binary
