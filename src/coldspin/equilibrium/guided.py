"""Sequential Monte Carlo under the guidance of mini-buckets, in place of an anneal.

Tight constraints, as in a pedigree, leave moves nowhere to go. Here each state is built one
variable at a time. The groups and their weights mean what they do in population annealing.
"""

import math
from collections.abc import Iterator

import numpy as np

from .. import costs
from ..arrays import LANES, Array
from ..exact.elimination import Elimination
from ..exact.minibuckets import MiniBuckets
from ..replicas.resampling import Weights
from .ladders import Ladder
from .rounds import Rounds
from .rounds import Settings as RoundSettings
from .stops import NO_WEIGHT, Stop


class Settings:
    # A split bucket is passed over three times.
    cost_per_cell = 3 * costs.TABLE_CELL
    # They bound the memory, at about a gigabyte.
    most_cells, most_values = 2**28, 2**27
    # A trial of both ways is this many times as long as a first round.
    trial = 4
    # The rest of the time is for judging the states.
    time_share = 0.6


class _Columns:
    """States as columns, which `Weights` can copy."""

    def __init__(self, values: Array) -> None:
        self.values, self.size = values, values.shape[1]

    def copy(self, sources: Array, targets: Array) -> None:
        for row in self.values:
            row[targets] = row[sources]


class Guide:
    def __init__(self, rounds: Rounds, plan: Elimination) -> None:
        self._rounds, self._plan = rounds, plan

    def __call__(self, temperatures: Array, blocks: int, cost: float) -> Iterator[Stop]:
        """Yield each stop. Half the cost goes to tables, and half to `blocks` or more of states."""
        rounds = self._rounds
        plan = self._plan
        n = len(self._plan.sizes)
        groups = RoundSettings.groups
        for number, temperature in enumerate(temperatures):
            affordable = rounds.seconds_left / rounds.seconds(1) / (len(temperatures) - number)
            each = max(min(cost / len(temperatures), Settings.time_share * affordable), 0) / 2 / n
            cells = min(n * each / Settings.cost_per_cell, Settings.most_cells)
            reads = min(max(each / costs.GUIDED_VALUE, blocks * LANES), Settings.most_values / n)
            with rounds.working(cells * Settings.cost_per_cell + n * reads * costs.GUIDED_VALUE):
                buckets = MiniBuckets(plan, temperature, cells)
                columns = _Columns(plan.new_values(groups * math.ceil(reads / groups)))
                weights = Weights(columns, groups, rounds.generator)
                for _ in buckets.steps(columns.values, weights.logs.ravel(), rounds.generator):
                    np.maximum(weights.logs, NO_WEIGHT, out=weights.logs)
                    weights.resample(RoundSettings.least_efficiency / 2)
                stop = self._stop(temperature, columns.values, weights.logs, buckets.bound)
            yield stop

    def _stop(self, temperature: float, values: Array, logs: Array, bound: float) -> Stop:
        rounds, states = self._rounds, self._plan.states(values)
        energies = rounds.session.instance.model.evaluate(states).astype(np.float64)
        reads = logs if bound > -math.inf else logs + NO_WEIGHT, energies, np.zeros(logs.size)
        return rounds.stop(temperature, reads, bound, states.reshape(*logs.shape, -1).__getitem__)


def guided_if_better(rounds: Rounds, ladder: Ladder, plan: Elimination | None) -> Ladder:
    """Return the ladder with a guide, if a short trial at its last temperature favours that."""
    if plan is None or not rounds.kind.is_constrained or ladder.starts is not None:
        return ladder
    size = rounds.first_blocks(ladder), Settings.trial * ladder.first_sweeps
    with rounds.sharing_time(8):
        plain = list(rounds.run(ladder, *size))[-1].log_z
    guide = Guide(rounds, plan)
    with rounds.sharing_time(8):
        rival = next(guide(ladder.temperatures[-1:], size[0], rounds.cost(*size))).log_z
    # An estimate that has missed something is too low, whatever its error says.
    is_better = rival.stderr < plain.stderr and rival.value > plain.value - 2 * plain.stderr
    return ladder._replace(guide=guide) if is_better or plain.value == -math.inf else ladder
