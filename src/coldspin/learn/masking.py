"""Gaps made in a restricted classifier's training rows, to teach it about missing inputs.

A machine that is trained on categories alone knows too little about its inputs to sum the missing
ones out. So a missing input stands at its mean, and its column has weights of its own that make up
for what that leaves out.

Where inputs follow from each other, as pixels do, mean field reads far more than a mean in each gap
does. With many gaps it loses the classes' shares. So the two answers are pooled, as a trial
decides.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from ..arrays import Array
from .arithmetic import summed_out
from .batches import TrainingSet
from .inference import Inference
from .kernels.descent import Pace, climb
from .machine import Machine
from .posterior import Mixture
from .tuning import TUNING

_TRIED = np.linspace(0, 1, 5)


@dataclass(frozen=True, eq=False)
class GapWeights:
    """The log-odds that a gap adds, as [column, category or hidden unit]. Many columns share one
    row, which gets their share of gaps.

    `squares` are the mean squares of the slopes, `widths` the units of each column, and `counts`
    the weights of the categories in the rows so far. `trust` is for `pooled_logs`.
    """

    weights: Array
    squares: Array
    widths: Array
    counts: Array
    trust: Array

    @classmethod
    def new(cls, machine: Machine, widths: Array) -> "GapWeights":
        rows = len(widths) if len(widths) <= TUNING.most_gap_rows else 1
        weights, squares = np.zeros((2, rows, machine.weights.shape[1]), np.float32)
        counts, trust = np.zeros(machine.wiring.n_categories), np.zeros(len(TUNING.trust_shares))
        return cls(weights, squares, widths, counts, trust)

    def marks(self, inputs: Array) -> Array:
        """Return the inputs of the gap weights, for rows of units."""
        is_plain = len(self.widths) == inputs.shape[1]
        gaps = np.isnan(inputs if is_plain else inputs[:, self.widths.cumsum() - self.widths])
        if len(self.weights) < len(self.widths):
            return gaps.mean(axis=1, keepdims=True, dtype=np.float32) * TUNING.shared_gap_gain
        return gaps.astype(np.float32)

    def masked(
        self, inputs: Array, share: float, generator: np.random.Generator
    ) -> tuple[Array, Array]:
        """Return a copy in which this share of the rows have lost from a few to all of their
        columns, and a mask of those rows."""
        chosen, inputs = generator.random(len(inputs)) < share, inputs.copy()
        rates = generator.random((count := chosen.sum(), 1))
        lost = generator.random((count, len(self.widths)), np.float32) < rates
        lost = lost if len(self.widths) == inputs.shape[1] else np.repeat(lost, self.widths, axis=1)
        inputs[chosen] = np.where(lost, np.float32(np.nan), inputs[chosen])
        return inputs, chosen

    def step(self, marks: Array, errors: Mixture, pace: Pace) -> None:
        """Update the weights from the `errors` of the rows of `marks`."""
        rows, columns = self.weights.shape
        slopes = (marks[errors.owners].T * errors.weights) @ errors.values[:, -columns:]
        none = np.zeros(rows, np.float32), np.zeros(columns, np.float32)
        links, steady = np.ones((rows, columns), bool), pace._replace(momentum=np.float32(0))
        climb(self.weights, links, slopes, *none, self.squares, self.squares, steady)

    def logs(self, machine: Machine, inputs: Array) -> Array:
        """Return ln P as [row, category], up to a constant in each row."""
        wiring, kinds, gaps = machine.wiring, machine.wiring.n_categories, np.isnan(inputs)
        given = np.where(gaps, machine.centres[wiring.inputs], inputs)
        fields = given @ machine.weights[wiring.inputs] + machine.biases[wiring.n_inputs :]
        fields += self.marks(inputs) @ self.weights
        logs = fields[:, :kinds] + summed_out(
            fields[:, kinds:], machine.weights[wiring.categories, kinds:]
        )
        logs[gaps.all(axis=1)] = np.log(self.counts + TUNING.rarest)
        return logs


def measure_trust(machine: Machine, gaps: GapWeights, rows: TrainingSet, work: float) -> None:
    """Set `gaps.trust` from training rows that are given gaps, reading up to `work` weights."""
    assert rows.labels is not None
    shares, (least, most) = TUNING.trust_shares, TUNING.trust_rows
    cost = len(shares) * machine.wiring.n_categories * TUNING.sweeps * machine.weights.size
    some, generator = rows.some(int(np.clip(work / cost, least, most))), np.random.default_rng(0)
    for number, share in enumerate(shares):
        inputs = rows.data.take(some)
        inputs = np.where(generator.random(inputs.shape) < share, np.float32(np.nan), inputs)
        direct, summed = gaps.logs(machine, inputs), _summed(machine, inputs)
        logs = log_softmax(direct + _TRIED[:, None, None] * (summed - direct), axis=2)
        fits = logs[:, range(len(some)), rows.labels[some]].mean(axis=1)
        gaps.trust[number] = _TRIED[fits.argmax()]


def pooled_logs(machine: Machine, gaps: GapWeights, inputs: Array) -> Array:
    """Pool both answers into ln P [row, category], up to a constant in each row."""
    logs, shares = gaps.logs(machine, inputs), np.isnan(inputs).mean(axis=1)
    trust = np.interp(shares, [*TUNING.trust_shares, 1], [*gaps.trust, 0]) * (shares > 0)
    if len(some := np.flatnonzero(trust)):
        logs[some] += trust[some, None] * (_summed(machine, inputs[some]) - logs[some])
    return logs


def _summed(machine: Machine, inputs: Array) -> Array:
    inference, rough, inputs = Inference(0), machine.as_type(np.float32), inputs.astype(np.float32)
    pieces = inference.pieces(machine.wiring, inputs)
    return np.concatenate([inference(rough, inputs[piece]).logs for piece in pieces])
