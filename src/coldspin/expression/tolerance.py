"""The tolerances by which a real sum may miss its bound, so that 0.1 + 0.2 <= 0.3 holds.

A sum is allowed the rounding of its terms at the state in question, and never that of the values
that its variables could have had. Kernels cannot afford to work that out, so they use a least
tolerance that is safe in every state. Whole sums are exact.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Array
from .forms import Forms

ROUNDING = 1e-12
"""The share of its size by which a real term may be off."""
EPSILON = 2.0**-52

# The last bit of numbers up to 1e9. Anything coarser is taken to be meant.
_COARSEST_BIT = 2.0**-23
# A coefficient is a fraction if it is within a few roundings of one with at most this denominator.
_FRACTION_ERROR, _LARGEST_DENOMINATOR = 8 * EPSILON, 2.0**40


def settled(bound: float, smallest: float | None = None) -> float:
    """Return the round number that a float misses only by rounding, as 2.3 - 0.3 misses 2.

    Round means whole, or else five digits finer than the `smallest` of real coefficients.
    """
    if not isinstance(bound, float) or math.isinf(bound):
        return bound
    unit = smallest or 1
    near = round(bound, 5 - math.floor(math.log10(smallest))) if smallest else round(bound)
    # A difference has only the precision of its operands, which its last set bit gives away.
    last_bit = 1 / bound.as_integer_ratio()[1]
    noise = max(
        4 * math.ulp(bound),
        4 * last_bit if last_bit <= _COARSEST_BIT * unit else 0,
        ROUNDING * min(abs(bound), 100 * unit),  # From a long sum.
    )
    return near if abs(near - bound) <= min(noise, unit / 8) else bound


def amount_errors(values: Array, widths: Array) -> Array:
    """Return by how much continuous values may be off, as a solver of linear programs leaves them.

    That is a share of their size, and a share of their range or of 1, whichever is less.
    """
    return 1e-9 * np.abs(values) + 1e-7 * np.minimum(widths, 1)


def is_real(values: Array) -> Array:
    """Return whether each number has a fractional part."""
    return np.rint(values) != values


def _is_off(values: Array) -> Array:
    return np.abs(np.rint(values) - values) > _FRACTION_ERROR * np.abs(values)


def _denominators(values: Array) -> Array:
    """Find the denominator of each number by its continued fraction, or infinity if it has none."""
    found, places = np.full(len(values), np.inf), np.arange(len(values))
    rest, earlier, last = values, np.zeros(len(values)), np.ones(len(values))
    with np.errstate(all="ignore"):
        while len(places):
            rest = 1 / (rest - np.rint(rest))
            earlier, last = last, np.rint(rest) * last + earlier
            fits = np.abs(last) <= _LARGEST_DENOMINATOR
            is_off = _is_off(values[places] * last)
            found[places[fits & ~is_off]] = np.abs(last[fits & ~is_off])
            places, rest, earlier, last = (a[fits & is_off] for a in (places, rest, earlier, last))
    return found


def common_denominators(forms: Forms, of_nodes: Array | None = None) -> Array:
    """Return a factor that makes each form whole in every state, or infinity if none is found.

    The nodes are whole, or else their own factors are `of_nodes`.
    """
    owners = np.append(np.repeat(np.arange(forms.size), forms.lengths), np.arange(forms.size))
    inner = np.ones(len(forms.nodes)) if of_nodes is None else of_nodes[forms.nodes]
    found = np.where(forms.totals(np.isinf(inner)) > 0, np.inf, 1)
    values = np.append(forms.values / inner, forms.constants)
    while True:
        with np.errstate(invalid="ignore", over="ignore"):
            scaled = values * found[owners]
            is_off = _is_off(scaled)
        if not is_off.any():
            return found
        owners, values, culprits = owners[is_off], values[is_off], np.zeros(forms.size)
        culprits[owners] = scaled[is_off]
        some = np.flatnonzero(culprits)
        found[some] *= _denominators(culprits[some])
        found[found > _LARGEST_DENOMINATOR] = np.inf


def least_tolerances(forms: Forms, reach: Array, denominators: Array | None = None) -> Array:
    """Return a tolerance that is safe in every state, for forms that are compared with zero.

    `reach` is the largest size of each node, and `denominators` has the factor that makes it whole.
    """
    sizes, is_whole = np.abs(forms.values), np.ones(len(forms.nodes), bool)
    if denominators is not None:
        is_whole = denominators[forms.nodes] == 1
    is_exact = is_whole & ~is_real(sizes)
    # On the edge, the real terms make up what the whole ones leave of the constant.
    needed = np.abs(forms.constants) - forms.totals(sizes * reach[forms.nodes] * is_exact)
    smallest = np.full(forms.size, np.inf)
    owners, is_counted = np.repeat(np.arange(forms.size), forms.lengths), is_whole & ~is_exact
    np.minimum.at(smallest, owners[is_counted], sizes[is_counted])
    found = ROUNDING * np.maximum(needed, np.where(smallest < np.inf, smallest, 0))
    only_exact = forms.totals(~is_exact) == 0
    constants, places = np.unique(forms.constants[only_exact], return_inverse=True)
    found[only_exact] = 2 * np.abs([settled(c) - c for c in constants.tolist()])[places]
    # A sum of cents that is not within its bound misses it by a whole cent, however large it is.
    return np.maximum(found, 1 / 8 / common_denominators(forms, denominators))


def rounding_errors(
    matrix: Any, constants: Array, values: Array, errors: Array | None = None
) -> tuple[Array, Array]:
    """Bound the rounding in `matrix @ values + constants`, and return the sums' sizes too.

    There is a column for each state. The values are exact, or else off by up to their `errors`.
    """
    weights, real, values = abs(matrix), abs(matrix), np.abs(values)
    real.data *= ROUNDING * is_real(real.data)
    found = real @ values if errors is None else real @ values + weights @ errors
    sizes = weights @ values + np.abs(constants)[:, None]
    return found + EPSILON * sizes * ((found > 0) | is_real(constants)[:, None]), sizes


def row_tolerances(
    forms: Forms, lower: Array, upper: Array, reach: Array, denominators: Array | None = None
) -> Array:
    """Return `least_tolerances` for forms that must lie from `lower` to `upper`."""
    first = np.where(np.isfinite(lower), lower, np.where(np.isfinite(upper), upper, 0))
    last = np.where(np.isfinite(upper), upper, first)
    sides = [first] if np.array_equal(first, last) else [first, last]
    shifted = (forms._replace(constants=forms.constants - side) for side in sides)
    return np.min([least_tolerances(each, reach, denominators) for each in shifted], axis=0)
