"""The rule by which annealing adapts the penalty of each constraint.

After a sweep that ends infeasible, the broken rows' penalties grow; after a feasible one, all
decay. So a replica hovers at the edge of the feasible region, where the best states lie.
"""

from ..jit.kernel import inlined

_GROWTH, _DECAY, _SLOW_DECAY = 1.1, 0.96, 0.9995
# A lower penalty than this share of the temperature would hardly be felt.
_LEAST = 0.1

COPIES_PER_SWEEP = 32
"""The most copies of a best state per sweep. A large problem cannot afford one at every move."""


@inlined
def adapted(
    penalty: float,
    is_broken: bool,
    is_feasible: bool,
    temperature: float,
    scale: float,
    highest: float,
) -> float:
    """Return a row's next penalty. `scale` is one over a typical coefficient of the row."""
    decay = 1.0 if temperature == 0 else _DECAY if is_feasible else _SLOW_DECAY
    penalty = min(penalty * (_GROWTH if is_broken else decay), highest * scale)
    return max(penalty, _LEAST * temperature * scale)
