"""The core of a problem: the bits that its linear relaxation leaves in doubt."""

import numpy as np

from ...arrays import Array
from ..constraints import Constraints
from ..instance import Instance
from .reformulation import Reformulation


class Settings:
    # A core has these more than a multiple of the bits that have no reduced cost.
    spare_units = 30
    # It is no gain if it holds more than this share of all.
    largest_share = 0.5


def as_core(
    instance: Instance, values: Array, prices: Array, factor: float
) -> Reformulation | None:
    """Fix the bits outside the core at the relaxation's `values`. `prices` are reduced costs."""
    n, doubts = instance.n, np.abs(prices[: instance.n])
    size = int(factor * np.count_nonzero(doubts <= 1e-9 * doubts.max())) + Settings.spare_units
    if instance.constraints is None or size > Settings.largest_share * n:
        return None
    free, base = np.sort(np.argsort(doubts)[:size]), np.rint(values[:n]).astype(np.int8)
    base[free] = 0
    rows = instance.constraints.simplified.restricted(free, base)

    def lift(states: Array) -> Array:
        whole = np.tile(base, (len(states), 1))
        whole[:, free] = states
        return whole

    core = Instance(instance.terms.restricted(free, base), Constraints(size, rows))
    return Reformulation(core, ("linear relaxation",), lift, lambda states: states[:, free])
