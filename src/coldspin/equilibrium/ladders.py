"""Paths from a distribution whose Z is known to the Boltzmann distribution at some temperatures.

Constraints are a penalty that rises along the path, until most replicas break none. The others
stay, as they let replicas pass between feasible states, but no result counts them.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..replicas.resampling import Weights
from .starts import Starts
from .stops import Stop
from .walkers.paths import HARD, WalkerKind, Walkers
from .walkers.tilts import closeness


class Settings:
    # The spread of log-weights between two rungs, at which most replicas survive.
    rung = 0.7
    least_sweeps = 16
    # The penalty starts here, and rises while fewer than this share of the replicas are feasible.
    first_penalty, feasible_share = 0.01, 0.85
    # A penalty this many times any gain is as good as infinite.
    highest_penalty = 100
    # Where all replicas have one energy, others may still matter. So beta only doubles, until that
    # has happened this many times in a row.
    patience = 4
    # A step that proves too long is cut into this many at most.
    most_parts = 32
    # Measured on learnt machines: the extra rungs beside the others, and the shares of a tilt
    # between which they lie.
    lingering, first_trace, last_trace = 1.2, 0.08, 0.004


class Ladder(NamedTuple):
    """Each rung is a beta and a penalty. The rungs `stops` are those of the `temperatures`.

    A `guide` takes the place of the anneal. It gets temperatures, and a round's blocks and cost.
    """

    rungs: Array
    stops: list[int]
    temperatures: Array
    starts: Starts | None
    guide: Callable[[Array, int, float], Iterator[Stop]] | None = None

    @property
    def first_sweeps(self) -> int:
        return max(len(self.rungs), Settings.least_sweeps)

    def at(self, places: Array) -> Array:
        """Return the beta and penalty at each place, interpolating between rung numbers."""
        numbers = np.arange(len(self.rungs))
        return np.stack([np.interp(places, numbers, side) for side in self.rungs.T], axis=1)

    def lingering(self) -> "Ladder":
        """Return this ladder with more rungs, ever closer, toward its one stop. The last traces of
        a tilt shift the weights of whole modes, which the replicas are very slow to follow."""
        count, last = int(Settings.lingering * len(self.rungs)), self.rungs[-1, 0]
        gaps = np.geomspace(Settings.first_trace, Settings.last_trace, count) - Settings.last_trace
        betas, numbers = last * (1 - gaps[gaps > 1e-9]), np.arange(len(self.rungs))
        rungs = self.at(np.union1d(numbers, np.interp(betas, self.rungs[:, 0], numbers)))
        return self._replace(rungs=rungs, stops=[len(rungs) - 1])


def climb(
    kind: WalkerKind,
    pilot: Walkers,
    weights: Weights,
    betas: Array,
    starts: Starts | None,
    is_late: Callable[[], bool],
) -> tuple[Array, list[int]]:
    """Return rungs between which a small population's weights spread equally, and the stops."""
    rungs, stops, haste, flat = [np.zeros(2)], list[int](), 1.0, 0
    for target in betas:
        while True:
            (beta, penalty), violations = rungs[-1], pilot.violations
            by_start = violations.reshape(len(weights.logs), -1)
            is_loose = (by_start == 0).mean(axis=1).min() < Settings.feasible_share
            is_loose &= penalty < min(Settings.highest_penalty * (1 + beta * kind.reach), HARD)
            if beta >= target and not is_loose:
                break
            haste *= 2 if is_late() else 1
            growth = 2.0 ** min(2 ** max(flat - Settings.patience, 0), 64) * haste
            step = np.array(
                [
                    min(max(growth * beta, 1 / kind.reach), target) - beta,
                    is_loose * max((growth - 1) * penalty, Settings.first_penalty),
                ]
            )
            # A mode would drain into infeasible states if its tilt faded before they are barred.
            step[0] *= starts is None or not is_loose
            slopes = _slopes(kind, pilot, starts, betas[-1]), by_start
            deviations = np.array([slope.std(axis=1).mean() for slope in slopes])
            # The last step may have crossed a transition, of which its start showed no sign.
            if len(rungs) > 1 + (stops[-1] if stops else 0) and haste == 1:
                parts = int(
                    min(deviations[0] * (beta - rungs[-2][0]) / Settings.rung, Settings.most_parts)
                )
                rungs[-1:-1] = list(
                    np.linspace(rungs[-2], rungs[-1], max(parts, 1), endpoint=False)[1:]
                )
            spreads = step * deviations
            step /= np.maximum(spreads / (Settings.rung * haste), 1)
            both = (step[0] * slopes[0] + step[1] * slopes[1]).std(axis=1).mean()
            step /= max(both / (Settings.rung * haste), 1)
            flat = flat + 1 if both < 1e-3 else 0
            rung = np.minimum(np.maximum(rungs[-1] + step, rungs[-1] * (1 + 1e-6)), [target, HARD])
            rung[0] = target if rung[0] > target * (1 - 1e-9) else rung[0]
            if flat > Settings.patience and kind.is_constrained and rung[0] > 2 * beta:
                rung[1] = HARD  # After a leap, an infeasible state could outweigh all the rest.
            rungs.append(rung)
            pilot.temper(rung[None], weights.logs)
            weights.resample()
        stops.append(len(rungs) - 1)
    return np.array(rungs), stops


def _slopes(kind: WalkerKind, pilot: Walkers, starts: Starts | None, last_beta: float) -> Array:
    """Return how fast log-weights fall as beta rises, up to a constant, as [start, replica]."""
    scores = (pilot.scores - pilot.scores.min()).astype(np.float64)
    if starts is None:
        return scores[None]
    anchors, pulls = starts.tilts
    states = pilot.rows(0, pilot.size).reshape(len(pulls), -1, pulls.shape[1])
    sums = np.einsum("srv,sv->sr", closeness(states, anchors[:, None], kind.domains), pulls)
    return scores.reshape(sums.shape) + sums / last_beta
