"""Weight decay that keeps a classifier as sure of new rows as it has reason to be.

No one strength suits all tables: the best differs a hundredfold between tables of one size. So some
rows are held out for most of a run, and the decay rises while their loss is above the entropy of
the predictions, which is what the loss would be were the probabilities right.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .batches import TrainingSet
from .tuning import TUNING


@dataclass
class Calibration:
    """The decay and its evidence. `is_held` marks rows. `entropy` and `jitter` are running means.
    `jitter` is the training rows' excess loss from noisy steps, which no decay would cure."""

    is_held: Array
    limits: tuple[float, float]
    decay: float
    entropy: float = 1.0
    jitter: float = 0.0

    @classmethod
    def of(cls, rows: TrainingSet) -> "Calibration":
        least, most = np.array(TUNING.decay_limits) / rows.size
        # Few rows may hold no error by chance, so the least decay falls faster with more of them.
        least *= min(TUNING.small_table / rows.size, 1)
        return cls(rows.chosen(TUNING.held_share), (least, most), TUNING.first_decay / rows.size)

    def observe(self, logs: Array, labels: Array, held: Array) -> None:
        """Adjust the decay from a batch's ln P of each category, where some rows are `held` out."""
        if not held.any() or held.all():
            return
        entropies = -(np.exp(logs) * logs).sum(axis=1)
        excesses = -logs[range(len(labels)), labels] - entropies
        self.entropy += TUNING.centre_share * (entropies.mean() - self.entropy)
        self.jitter += TUNING.centre_share * (excesses[~held].mean() - self.jitter)
        change = min((excesses[held].mean() - max(self.jitter, 0)) / (self.entropy + 1e-6), 10)
        self.decay = float(np.clip(self.decay * np.exp(TUNING.decay_step * change), *self.limits))
