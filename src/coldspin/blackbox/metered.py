"""An anneal of a black box that is fitted to its calls, as others are to the clock."""

import numpy as np

from ..replicas.reads import Reads
from ..runtime.steps import Stepper, Work


class Settings:
    # A frozen read meets only states that it knows, which cost no calls. Each such sweep in a row
    # raises its temperature by this factor, and this many show that there are no other states.
    thaw, patience = 1.2, 100


class CoolByCalls(Stepper):
    saved = "_first", "_idle"

    def __init__(self, reads: Reads) -> None:
        self._reads, self._first, self._idle = reads, reads.job.oracle.calls, 0

    @property
    def is_done(self) -> bool:
        return self._idle >= Settings.patience

    def step(self) -> Work:
        reads, replicas, oracle = self._reads, self._reads.replicas, self._reads.job.oracle
        assert reads.schedule is not None
        # The share is that at the end of this sweep, so that the last one is cold.
        before, due = oracle.calls, oracle.calls - self._first + replicas.size * replicas.n
        done = max(due / (oracle.most_calls - self._first), reads.budget.fraction or 0)
        temperature = reads.schedule.at(np.array([min(done, 1.0)]), replicas.default_sweeps)
        yield reads.sweep(temperature * Settings.thaw**self._idle)
        self._idle = (self._idle + 1) * (oracle.calls == before)
