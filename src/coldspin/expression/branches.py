"""`numpy.where` for expressions, with bounds that know that only one branch is taken."""

from typing import Any

import numpy as np

from .expression import Comparison, Expression, broadcast
from .nodes import Ends

# The least and the most that a whole difference can be where it compares so with zero.
_ALLOWED = {
    "<=": (-np.inf, 0),
    "<": (-np.inf, -1),
    ">=": (0, np.inf),
    ">": (1, np.inf),
    "==": (0, 0),
}


def where(condition: Any, first: Any, second: Any) -> Expression:
    holds, first, second = broadcast(condition, first, second)
    lower, upper, whole, _ = holds.range()
    holds = holds if (whole & (lower >= 0) & (upper <= 1)).all() else holds != 0
    chosen = holds * first + (1 - holds) * second
    if not (len(first.forms.nodes) or len(second.forms.nodes)):
        return chosen
    test = holds if isinstance(holds, Comparison) else holds >= 1
    (a, b), (c, d) = _bounds_if(test, first), _bounds_if(~test, second)
    return chosen.copied(known=(np.minimum(a, c), np.maximum(b, d)))


def _bounds_if(test: Comparison, branch: Expression) -> Ends:
    """Bound a branch where its test holds, as i < 9 bounds i + 1. If never, lower > upper."""
    difference = test.difference
    (least, most), (low, high, whole, _) = branch.bounds(), difference.range()
    if not (whole.all() and branch.range().whole.all()):
        return least, most
    if test.sense == "!=":
        low, high = low + (low == 0), high - (high == 0)
    else:
        low = np.maximum(low, _ALLOWED[test.sense][0])
        high = np.minimum(high, _ALLOWED[test.sense][1])
    for rest, shift in (branch - difference, (low, high)), (branch + difference, (-high, -low)):
        lower, upper = rest.bounds()
        least, most = np.maximum(least, lower + shift[0]), np.minimum(most, upper + shift[1])
    return np.where(low > high, np.inf, least), np.where(low > high, -np.inf, most)
