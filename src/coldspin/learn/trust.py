"""How far a classifier's mean field may be trusted to sum out missing inputs.

Where inputs follow from each other, as pixels do, it reads far more than a mean in each gap does.
With many gaps it loses the classes' shares. So the two answers are pooled, as a trial decides.
"""

import numpy as np
from scipy.special import log_softmax

from ..arrays import Array
from .batches import TrainingSet
from .inference import Inference
from .machine import Machine
from .masking import GapWeights
from .tuning import TUNING

_TRIED = np.linspace(0, 1, 5)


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
